// Matrices in any layout, read and written in patches of 4x4 elements.
#ifndef KERNELS_ENCODING_MATRIX_CUH_
#define KERNELS_ENCODING_MATRIX_CUH_

#include "kernels/device/merge.cuh"
#include "kernels/device/vector.cuh"
#include "kernels/encoding/geometry.h"

namespace dlo {

constexpr int kSide = DLO_ENCODING_SIDE, kStep = DLO_ENCODING_STEP, kQuad = DLO_ENCODING_QUAD;

template <class Body>
DLO_DEVICE void each_of_four(Body body) {
#pragma unroll
  for (int i = 0; i < kQuad; ++i) body(i);
}

template <class Body>
DLO_DEVICE void each_of_patch(Body body) {
  each_of_four([&](int i) { each_of_four([&](int j) { body(i, j); }); });
}

template <class C>
struct Patch {
  C at[kQuad][kQuad];
};

template <class T>
struct alignas(sizeof(T) == 2 ? DLO_VECTOR_BYTES / 2 : DLO_VECTOR_BYTES) Quad {
  T at[kQuad];
};

template <class T>
DLO_DEVICE Quad<T> &quad_at(T *aligned) {
  return *reinterpret_cast<Quad<T> *>(aligned);
}

// A float32 infinity turns into NaN when it is split for the tensor cores. So all others do too.
template <class C>
DLO_DEVICE C finite_or_nan(C value) {
  return fma(value, C{0}, value);
}

// Reads patches along a matrix whose quads lie in a known direction, a step at a time.
template <class T, dlo_quads kQuads>
struct Cursor {
  static constexpr bool kAcross = kQuads == DLO_QUADS_ACROSS;

  const T *at;
  int pitch, rows, columns;

  DLO_DEVICE Patch<Compute<T>> next() {
    constexpr int V = sizeof(T) == 8 ? 2 : kQuad;
    Vector<T, V> raw[kQuad][kQuad / V] = {};
    each_of_four([&](int i) {
      if (kAcross ? i >= rows || columns <= 0 : i >= columns || rows <= 0) return;
      for (int v = 0; v < kQuad / V; ++v) {
        raw[i][v] = reinterpret_cast<const Vector<T, V> *>(at + i * pitch)[v];
      }
    });
    at += kAcross ? kStep : kStep * pitch;
    columns -= kStep;
    Patch<Compute<T>> patch;
    each_of_patch([&](int i, int j) {
      patch.at[i][j] = widen(kAcross ? raw[i][j / V][j % V] : raw[j][i / V][i % V]);
    });
    return patch;
  }

  // With one quad from each lane, this reaches every row and every column of a warp's patches.
  DLO_DEVICE void prefetch(int steps) const {
    const int i = static_cast<int>(kAcross ? threadIdx.x : threadIdx.x / kQuad) % kQuad;
    const int row = kAcross ? i : 0, column = steps * kStep + (kAcross ? 0 : i);
    if (row >= rows || column >= columns) return;
    prefetch_to_l2(kAcross ? at + row * pitch + column : at + int64_t{column} * pitch);
  }
};

// Elements beyond the rows and columns read as 0.
template <class T>
struct Matrix : dlo_matrix_layout {
  using C = Compute<T>;

  T *data;

  static DLO_DEVICE Matrix dense(T *data, int rows, int columns, int pitch) {
    return {{pitch, 1, rows, columns, DLO_QUADS_ACROSS}, data};
  }

  DLO_DEVICE T &operator()(int row, int column) const {
    return data[row * row_stride + column * column_stride];
  }

  DLO_DEVICE Matrix transposed() const { return {dlo_transposed_layout(this), data}; }

  DLO_DEVICE Matrix from(int row, int column) const {
    return {{row_stride, column_stride, rows - row, columns - column, quads, has_vectors},
            &(*this)(row, column)};
  }

  DLO_DEVICE Matrix first_rows(int count) const {
    return {{row_stride, column_stride, count, columns, quads, has_vectors}, data};
  }

  // For DLO_NO_QUADS it is the matrix itself, whichever way that lies.
  template <dlo_quads kQuads>
  DLO_DEVICE auto cursor() const {
    if constexpr (kQuads == DLO_NO_QUADS) {
      return *this;
    } else {
      const auto pitch = static_cast<int>(kQuads == DLO_QUADS_ACROSS ? row_stride : column_stride);
      return Cursor<T, kQuads>{data, pitch, rows, columns};
    }
  }

  // The patch at the origin.
  DLO_DEVICE Patch<C> load() const {
    if (quads == DLO_QUADS_ACROSS) return cursor<DLO_QUADS_ACROSS>().next();
    if (quads == DLO_QUADS_DOWN) return cursor<DLO_QUADS_DOWN>().next();
    T raw[kQuad][kQuad];
    each_of_patch([&](int i, int j) { raw[i][j] = i < rows && j < columns ? (*this)(i, j) : T{}; });
    Patch<C> patch;
    each_of_patch([&](int i, int j) { patch.at[i][j] = widen(raw[i][j]); });
    return patch;
  }

  DLO_DEVICE Patch<C> next() {
    const Patch<C> patch = load();
    *this = from(0, kStep);
    return patch;
  }

  DLO_DEVICE void store(const Patch<C> &patch) const {
    const auto value = [&](int i, int j) { return static_cast<T>(finite_or_nan(patch.at[i][j])); };
    if (rows <= 0 || columns <= 0) return;
    if (quads == DLO_QUADS_ACROSS) {
      each_of_four([&](int i) {
        if (i < rows)
          quad_at(&(*this)(i, 0)) = {value(i, 0), value(i, 1), value(i, 2), value(i, 3)};
      });
    } else if (quads == DLO_QUADS_DOWN) {
      each_of_four([&](int j) {
        if (j >= columns) return;
        quad_at(&(*this)(0, j)) = {value(0, j), value(1, j), value(2, j), value(3, j)};
      });
    } else {
      each_of_patch([&](int i, int j) {
        if (i < rows && j < columns) (*this)(i, j) = value(i, j);
      });
    }
  }

  DLO_DEVICE void prefetch(int steps) const {
    const int row = static_cast<int>(threadIdx.x) % kQuad;
    const int column = steps * kStep + static_cast<int>(threadIdx.x) / kQuad % kQuad;
    if (row < rows && column < columns) prefetch_to_l2(&(*this)(row, column));
  }
};

// Calls loop(a cursor on `any`, one on `other`), in a copy for each way that `any` may lie. That
// keeps the choice out of the loop if `other` lies as expected.
template <dlo_quads kExpected, class T, class U, class Loop>
DLO_DEVICE void with_cursors(const Matrix<T> &any, const Matrix<U> &other, Loop loop) {
  if (other.quads == kExpected && any.quads == DLO_QUADS_ACROSS) {
    loop(any.template cursor<DLO_QUADS_ACROSS>(), other.template cursor<kExpected>());
  } else if (other.quads == kExpected && any.quads == DLO_QUADS_DOWN) {
    loop(any.template cursor<DLO_QUADS_DOWN>(), other.template cursor<kExpected>());
  } else {
    loop(any, other);
  }
}

}  // namespace dlo

#endif  // KERNELS_ENCODING_MATRIX_CUH_
