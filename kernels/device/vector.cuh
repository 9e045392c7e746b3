// Accesses of up to 16 bytes to global memory, and copies between it and shared memory.
#ifndef KERNELS_DEVICE_VECTOR_CUH_
#define KERNELS_DEVICE_VECTOR_CUH_

#include <cuda_pipeline_primitives.h>

#include "kernels/device/element.cuh"

namespace dlo {

template <class T>
constexpr int kVectorWidth = DLO_VECTOR_BYTES / sizeof(T);

// Held as whole words, so that a load need not be unpacked, and so waited for, before its use.
template <class T, int V>
struct Vector {
  struct Bytes {
    char unused[sizeof(T) * V];
  };
  using Word = std::conditional_t<sizeof(Bytes) == DLO_VECTOR_BYTES, uint4, Bits<Bytes>>;
  struct Elements {
    T at[V];
  };

  Word word;

  DLO_DEVICE T operator[](int i) const { return bit_cast<Elements>(word).at[i]; }

  template <class Element>
  static DLO_DEVICE Vector of(Element element) {
    Elements elements;
#pragma unroll
    for (int i = 0; i < V; ++i) elements.at[i] = element(i);
    return {bit_cast<Word>(elements)};
  }
};

// The elements by which an address lies past the start of its vector.
template <int V, class T>
DLO_DEVICE int misalignment(const T *address) {
  return static_cast<int>(reinterpret_cast<uintptr_t>(address) / sizeof(T) % V);
}

// The elements before the first whole vector of a run.
template <int V, class T>
DLO_DEVICE int head_length(const T *run, int64_t length) {
  return static_cast<int>(dlo_min((V - misalignment<V>(run)) % V, length));
}

// For memory that the kernel does not write.
template <int V, class T>
DLO_DEVICE Vector<T, V> load(const T *aligned) {
  return {__ldg(reinterpret_cast<const typename Vector<T, V>::Word *>(aligned))};
}

DLO_DEVICE void prefetch_to_l2(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

template <int V, class T>
DLO_DEVICE void store(T *aligned, Vector<T, V> vector) {
  *reinterpret_cast<typename Vector<T, V>::Word *>(aligned) = vector.word;
}

// Loads each wanted vector u: V elements, `stride` apart, from first + u * jump. `first` has any
// alignment, which a jump keeps if the stride is 1. Chooses the widest loads once for them all.
template <class T, int V, int U, class Wanted>
DLO_DEVICE void gather_each(Vector<T, V> (&vectors)[U], const T *first, int64_t stride,
                            int64_t jump, Wanted wanted) {
  const auto load_all = [&](auto load_one) {
#pragma unroll
    for (int u = 0; u < U; ++u) {
      if (wanted(u)) vectors[u] = load_one(first + u * jump);
    }
  };
  const auto load_elements = [&](auto element) {
    load_all([&](const T *at) { return Vector<T, V>::of([&](int i) { return element(at, i); }); });
  };
  if (V == 1 || (stride == 1 && misalignment<V>(first) == 0)) {
    load_all([](const T *at) { return load<V>(at); });
  } else if (stride == 0) {
    load_elements([](const T *at, int) { return load<1>(at)[0]; });
  } else if (stride != 1) {
    load_elements([&](const T *at, int i) { return load<1>(at + i * stride)[0]; });
  } else if constexpr (sizeof(T) != 2 || V <= 2) {
    load_elements([](const T *at, int i) { return load<1>(at + i)[0]; });
  } else if (misalignment<2>(first) == 0) {
    load_elements([](const T *at, int i) { return load<2>(at + (i & ~1))[i & 1]; });
  } else {
    load_elements([](const T *at, int i) {
      return i == 0 || i == V - 1 ? load<1>(at + i)[0] : load<2>(at + ((i - 1) | 1))[~i & 1];
    });
  }
}

template <int V, class T>
DLO_DEVICE Vector<T, V> gather(const T *first, int64_t stride) {
  Vector<T, V> one[1];
  gather_each(one, first, stride, 0, [](int) { return true; });
  return one[0];
}

// The whole block covers a run: whole(i) for each aligned vector and single(i) for each element
// around them.
template <class T, class Count, class Whole, class Single>
DLO_DEVICE void cover(const T *run, Count length, Whole whole, Single single) {
  constexpr int V = kVectorWidth<T>;
  const int thread = static_cast<int>(threadIdx.x);
  const int head = head_length<V>(run, length);
  const int tail = static_cast<int>(length - head) & (V - 1);
#pragma unroll 1
  for (Count i = head + thread * V; i < length - tail; i += static_cast<int>(blockDim.x) * V) {
    whole(i);
  }
  if (thread < head + tail) single(thread < head ? thread : length - tail + (thread - head));
}

// The elements of a run that make up aligned vectors.
struct Vectors {
  int begin, end;
};

// The same, but it leaves the vectors to the caller.
template <class T, class Single>
DLO_DEVICE Vectors cover_ends(const T *run, int length, Single single) {
  cover(run, length, [](int) {}, single);
  const int head = head_length<kVectorWidth<T>>(run, length);
  return {head, head + ((length - head) & -kVectorWidth<T>)};
}

DLO_DEVICE uint32_t shared_address(const void *shared) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(shared));
}

template <class T>
DLO_DEVICE T *dynamic_shared() {
  extern __shared__ uint4 shared_words[];  // NOLINT(bugprone-dynamic-static-initializers)
  return reinterpret_cast<T *>(shared_words);
}

// Where to mirror a run in `shared` so that their vectors line up. Takes up to 16 more bytes.
template <class T>
DLO_DEVICE T *mirror(T *shared, const T *run) {
  return shared + misalignment<kVectorWidth<T>>(run);
}

// Starts to copy a run to its mirror, without passing through registers.
template <class T>
DLO_DEVICE void start_staging(T *mirrored, const T *run, int length) {
  cover(
      run, length, [&](int i) { __pipeline_memcpy_async(mirrored + i, run + i, DLO_VECTOR_BYTES); },
      [&](int i) { mirrored[i] = run[i]; });
  __pipeline_commit();
}

DLO_DEVICE void finish_staging() {
  __pipeline_wait_prior(0);
  __syncthreads();
}

// Writes back a mirror that the whole block has just filled. The block may end right after.
template <class T>
DLO_DEVICE void unstage(T *run, const T *mirrored, int length) {
  const auto single = [&](int i) { run[i] = mirrored[i]; };
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
  __syncthreads();
  const Vectors vectors = cover_ends(run, length, single);
  if (threadIdx.x != 0 || vectors.begin == vectors.end) return;
  asm volatile(
      "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"
      :
      : "l"(run + vectors.begin), "r"(shared_address(mirrored + vectors.begin)),
        "r"((vectors.end - vectors.begin) * static_cast<int>(sizeof(T)))
      : "memory");
#else
  __syncthreads();
  cover(
      run, length,
      [&](int i) {
        *reinterpret_cast<uint4 *>(run + i) = *reinterpret_cast<const uint4 *>(mirrored + i);
      },
      single);
#endif
}

}  // namespace dlo

#endif  // KERNELS_DEVICE_VECTOR_CUH_
