// A square of 32x32 elements in shared memory, which a warp reads as a factor either way round.
#ifndef KERNELS_ENCODING_SHEET_CUH_
#define KERNELS_ENCODING_SHEET_CUH_

#include "kernels/encoding/product.cuh"

namespace dlo {

// Sheets give patches, and take products, as the instructions number them: a lane has one row and
// two neighbouring columns of each block of 8x8.
constexpr int kBlock = 8;
DLO_DEVICE int block_row(int i = 0) { return i * kBlock + lane_index() / kQuad; }
DLO_DEVICE int block_column(int j = 0) { return j * kBlock + lane_index() % kQuad * 2; }

DLO_DEVICE float2 &pair_at(float *aligned) { return *reinterpret_cast<float2 *>(aligned); }

// A patch of 16-bit elements: each word has two neighbours of a row.
template <class T>
struct HalfPatch {
  uint32_t words[2][kQuad];

  DLO_DEVICE Patch<float> widened() const {
    Patch<float> patch;
    each_of_patch([&](int i, int j) {
      const uint32_t word = words[j / 2][i];
      // One instruction for each, where a conversion of bfloat16 takes more.
      patch.at[i][j] = std::is_same_v<T, __half>
                           ? widen(Vector<T, 2>{word}[j % 2])
                           : bit_cast<float>(j % 2 == 0 ? word << 16 : word & 0xffff0000);
    });
    return patch;
  }
};

// The products of 16-bit factors are exact as they are.
template <class T>
DLO_DEVICE void add_exactly(Product<float> &sums, const HalfPatch<T> &left,
                            const HalfPatch<T> &right) {
#if __CUDA_ARCH__ < 800
  sums.add<true, true>(left.widened(), right.widened());
#else
#define DLO_MMA(type)                                                                              \
  asm("mma.sync.aligned.m16n8k8.row.col.f32." type "." type                                        \
      ".f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"                                          \
      : "+f"(sums.half[0].at[i][n]), "+f"(sums.half[1].at[i][n]), "+f"(sums.half[0].at[i + 1][n]), \
        "+f"(sums.half[1].at[i + 1][n])                                                            \
      : "r"(left.words[j][i]), "r"(left.words[j][i + 1]), "r"(right.words[j][n]))
  each_of_patch([&](int turn, int n) {
    const int j = turn / 2, i = turn % 2 * 2;
    if constexpr (std::is_same_v<T, __half>) {
      DLO_MMA("f16");
    } else {
      DLO_MMA("bf16");
    }
  });
#undef DLO_MMA
#endif
}

// Whether a sheet is filled by the matrix, in quads. Then its row stride fits an int.
template <class T>
DLO_DEVICE bool fills_sheet(const Matrix<T> &matrix) {
  return matrix.quads == DLO_QUADS_ACROSS && min(matrix.rows, matrix.columns) >= kSide;
}

// The elements of a product that a patch of this step has, where both cover the same square.
DLO_DEVICE float &element_of(Product<float> &product, int step, int i, int j) {
  return product.half[j % 2].at[i][2 * step + j / 2];
}

// Four blocks of 16-bit elements. Each lane names one row of one block.
template <bool kTransposed>
DLO_DEVICE void load_blocks(uint32_t (&words)[kQuad], const void *row) {
#define DLO_LDMATRIX(modifier)                                                             \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])            \
               : "r"(shared_address(row))                                                  \
               : "memory")
  if constexpr (kTransposed) {  // NOLINT(bugprone-branch-clone): it does not read assembly.
    DLO_LDMATRIX(".trans");
  } else {
    DLO_LDMATRIX("");
  }
#undef DLO_LDMATRIX
}

template <class T>
struct Sheet {
  int start;  // In elements of T.

  static DLO_DEVICE Sheet at_word(int word) { return {word * static_cast<int>(4 / sizeof(T))}; }

  // The blocks of a row are shuffled, so that no access below meets a bank twice.
  DLO_DEVICE T *address(int row, int column, int column_block = 0, int row_block = 0) const {
    const int shuffled = sizeof(T) == 2 ? row >> 1 & 3 : (row & 3) ^ (row >> 2 & 1);
    const int own = start + row * kSide + (column ^ shuffled * kBlock);
    return dynamic_shared<T>() + (own ^ column_block * kBlock) + row_block * kBlock * kSide;
  }

  // A factor's 16 terms of this step, which are columns of the sheet unless it is `transposed`.
  DLO_DEVICE Patch<float> patch(int step, bool transposed = false) const {
    if constexpr (sizeof(T) == 2) {
      return halves(step, transposed).widened();
    } else {
      return transposed ? read<true>(step) : read<false>(step);
    }
  }

  DLO_DEVICE HalfPatch<T> halves(int step, bool transposed = false) const {
    const int lane = lane_index();
    HalfPatch<T> patch;
    for (int j = 0; j < 2; ++j) {
      if (transposed) {
        load_blocks<true>(patch.words[j], address(lane % kBlock, 0, lane / kBlock, 2 * step + j));
      } else {
        load_blocks<false>(patch.words[j], address(lane, 0, 2 * step + j));
      }
    }
    return patch;
  }

  DLO_DEVICE void write(const Product<float> &product) const {
    each_of_patch([&](int i, int j) {
      pair_at(address(block_row(), block_column(), j, i)) = {product.half[0].at[i][j],
                                                             product.half[1].at[i][j]};
    });
  }

  // Starts to copy the corner of a matrix, as one group of the warp's pipeline.
  DLO_DEVICE void fetch(const Matrix<T> &matrix) const {
    __syncwarp();
    if (matrix.has_vectors && fills_sheet(matrix)) {
      copy_whole(matrix.data, static_cast<int>(matrix.row_stride));
    } else if (matrix.quads == DLO_QUADS_ACROSS) {
      copy<kQuad>(matrix);
    } else {
      copy<1>(matrix);
    }
    __pipeline_commit();
  }

 private:
  template <bool kTransposed>
  DLO_DEVICE Patch<float> read(int step) const {
    Patch<float> patch;
    each_of_four([&](int i) {
      for (int j = 0; j < 2; ++j) {
        const int terms = 2 * step + j;
        // An odd row is shuffled as the even one above it, but for the lowest bit.
        const float2 pair = kTransposed
                                ? float2{address(block_column(), block_row(), i, terms)[0],
                                         address(block_column(), block_row(), i ^ 1, terms)[kSide]}
                                : pair_at(address(block_row(), block_column(), terms, i));
        patch.at[i][2 * j] = pair.x;
        patch.at[i][2 * j + 1] = pair.y;
      }
    });
    return patch;
  }

  DLO_DEVICE void copy_whole(const T *corner, int pitch) const {
    constexpr int V = kVectorWidth<T>, kLanes = kSide / V;
    const int row = lane_index() / kLanes, column = lane_index() % kLanes * V;
    const T *own = corner + (row * pitch + column);
#pragma unroll
    for (int down = 0; down < kSide; down += V) {
      __pipeline_memcpy_async(address(row + down % kBlock, column, 0, down / kBlock),
                              own + int64_t{pitch} * down, DLO_VECTOR_BYTES);
    }
  }

  template <int V>
  DLO_DEVICE void copy(const Matrix<T> &matrix) const {
    constexpr int kLanes = kSide / V;  // Of a row.
    constexpr int kTurns = kSide / V, kAtOnce = sizeof(T) * V == 2 ? 2 * kBlock : kBlock;
    const int column = lane_index() % kLanes * V;
    const int rows = column < matrix.columns ? matrix.rows : 0;
    int row = lane_index() / kLanes;
    const T *source = &matrix(row, column);
#pragma unroll 1
    for (int turn = 0; turn < kTurns; turn += kAtOnce, row += kAtOnce * V) {
      Vector<T, V> held[kAtOnce] = {};  // What is too narrow to be copied asynchronously.
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i, source += V * matrix.row_stride) {
        if (row + i * V >= rows) continue;
        if constexpr (sizeof(T) * V == 2) {
          held[i] = load<V>(source);
        } else {
          __pipeline_memcpy_async(address(row + i * V, column), source, sizeof(T) * V);
        }
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (sizeof(T) * V == 2 || row + i * V >= rows) store(address(row + i * V, column), held[i]);
      }
    }
  }
};

// Waits for all groups of the warp's pipeline but the last few.
template <int kPending = 0>
DLO_DEVICE void await_sheets() {
  __pipeline_wait_prior(kPending);
  __syncwarp();
}

// Writes a product of sheets to the corner of a matrix.
template <class T>
DLO_DEVICE void store_product(const Matrix<T> &matrix, const Product<float> &product) {
  const auto value = [&](int h, int i, int j) {
    return static_cast<T>(finite_or_nan(product.half[h].at[i][j]));
  };
  if (fills_sheet(matrix)) {
    const auto pitch = static_cast<int>(matrix.row_stride);
    T *own = matrix.data + (block_row() * pitch + block_column());
    each_of_patch([&](int i, int j) {
      store(own + int64_t{pitch} * (i * kBlock) + j * kBlock,
            Vector<T, 2>::of([&](int h) { return value(h, i, j); }));
    });
    return;
  }
  const Matrix<T> own = matrix.from(block_row(), block_column());
  T *row = own.data;
  each_of_four([&](int i) {
    const int columns = i * kBlock < own.rows ? own.columns : 0;
    each_of_four([&](int j) {
      for (int h = 0; h < 2; ++h) {
        if (j * kBlock + h < columns) row[(j * kBlock + h) * own.column_stride] = value(h, i, j);
      }
    });
    row += kBlock * own.row_stride;
  });
}

}  // namespace dlo

#endif  // KERNELS_ENCODING_SHEET_CUH_
