// A warp's product of a 32x16 matrix with the transpose of another, on the tensor cores.
//
// Each lane holds one patch of each factor, which it reads as four vectors whichever way the matrix
// lies. The instructions expect other elements in each lane, but that only renumbers the rows and
// the terms. So nothing passes through shared memory.
#ifndef KERNELS_ENCODING_PRODUCT_CUH_
#define KERNELS_ENCODING_PRODUCT_CUH_

#include "kernels/encoding/matrix.cuh"

namespace dlo {

DLO_DEVICE int lane_index() { return static_cast<int>(threadIdx.x % kWarp); }
DLO_DEVICE int warp_index() { return static_cast<int>(threadIdx.x / kWarp); }

// Where a lane's patch starts. The right factor's rows are dealt out so that the two halves of a
// product lie in the lanes as left factors do.
DLO_DEVICE int left_row(int lane = lane_index()) { return lane / kQuad * kQuad; }
DLO_DEVICE int right_row(int lane = lane_index()) { return (lane >> 3 | (lane & 4)) * kQuad; }
DLO_DEVICE int own_column(int lane = lane_index()) { return lane % kQuad * kQuad; }

// The lane that has this element of a right factor.
DLO_DEVICE int right_lane(int row, int column) {
  return (row / kQuad % 4) << 3 | (row / kQuad & 4) | column / kQuad % kQuad;
}

// The lane's part of a factor that starts at this row and column.
template <class T>
DLO_DEVICE Matrix<T> as_left(const Matrix<T> &matrix, int row, int column) {
  return matrix.from(row + left_row(), column + own_column());
}

template <class T>
DLO_DEVICE Matrix<T> as_right(const Matrix<T> &matrix, int row, int column) {
  return matrix.from(row + right_row(), column + own_column());
}

// Adds up what the four lanes of a row have.
template <class C>
DLO_DEVICE C row_total(C part) {
  return merge_in_warp<Addition<C>>(part, kQuad);
}

// TF32 holds 11 bits, and so any 16-bit float.
template <class T>
constexpr bool kFitsTf32 = sizeof(T) == 2;

DLO_DEVICE float rounded_to_tf32(float value) {
  constexpr uint32_t kDropped = (1 << 13) - 1;
  return bit_cast<float>((bit_cast<uint32_t>(value) + (kDropped + 1) / 2) & ~kDropped);
}

#if __CUDA_ARCH__ >= 800

// Rows i and i + 1 of `left` times row n of `right`, over their columns j and j + 1.
DLO_DEVICE void add_tf32_product(float (&sums)[4], const Patch<float> &left, int i,
                                 const Patch<float> &right, int n, int j) {
  const auto bits = [](float value) { return bit_cast<uint32_t>(value); };
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(bits(left.at[i][j])), "r"(bits(left.at[i + 1][j])), "r"(bits(left.at[i][j + 1])),
        "r"(bits(left.at[i + 1][j + 1])), "r"(bits(right.at[n][j])), "r"(bits(right.at[n][j + 1])));
}

DLO_DEVICE void add_f64_product(double &first, double &second, double left, double right) {
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
      : "+d"(first), "+d"(second)
      : "d"(left), "d"(right));
}

#endif

template <bool kFits>
struct SplitPatch {
  Patch<float> high, low;

  explicit DLO_DEVICE SplitPatch(const Patch<float> &whole) {
    each_of_patch([&](int i, int j) {
      high.at[i][j] = kFits ? whole.at[i][j] : rounded_to_tf32(whole.at[i][j]);
      low.at[i][j] = whole.at[i][j] - high.at[i][j];
    });
  }
};

template <class C>
struct Product {
  Patch<C> half[2] = {};  // Its first 16 columns, and the others.

  // A factor that does not fit TF32 is split in two. The whole warp calls it.
  // `kShort` is for a few steps towards a 16-bit result, which cannot show their truncations.
  template <bool kLeftFits, bool kRightFits, bool kShort = false>
  DLO_DEVICE void add(const Patch<C> &left, const Patch<C> &right) {
#if __CUDA_ARCH__ < 800
#pragma unroll 1
    for (int turn = 0; turn < kQuad; ++turn) {
      const Patch<C> terms = shuffle(left, left_row() + turn);
      for (int h = 0; h < 2; ++h) {
        const Patch<C> others = shuffle(right, right_lane(h * kStep + own_column(), turn * kQuad));
        each_of_patch([&](int i, int n) {
          C sum = 0;
          each_of_four([&](int j) { sum += terms.at[i][j] * others.at[n][j]; });
          half[h].at[i][n] += sum;
        });
      }
    }
#else
    if constexpr (std::is_same_v<C, double>) {
      each_of_four([&](int j) {
        each_of_patch([&](int i, int n) {
          add_f64_product(half[0].at[i][n], half[1].at[i][n], left.at[i][j], right.at[n][j]);
        });
      });
    } else {
      add_split<kShort>(SplitPatch<kLeftFits>(left), SplitPatch<kRightFits>(right));
    }
  }

  // The tensor cores truncate their sums, so each starts afresh and takes the small terms first.
  template <bool kShort, bool kLeftFits, bool kRightFits>
  DLO_DEVICE void add_split(const SplitPatch<kLeftFits> &left,
                            const SplitPatch<kRightFits> &right) {
    each_of_four([&](int n) {
      float sums[2][4] = {};
      const auto each_sum = [&](auto visit) {
        each_of_four([&](int i) {
          for (int h = 0; h < 2; ++h) visit(half[h].at[i][n], sums[i / 2][i % 2 * 2 + h]);
        });
      };
      if (kShort) each_sum([](float total, float &sum) { sum = total; });
      const auto take = [&](const Patch<float> &a, const Patch<float> &b) {
        each_of_four([&](int e) { add_tf32_product(sums[e % 2], a, e % 2 * 2, b, n, e / 2 * 2); });
      };
      if (!kLeftFits) take(left.low, right.high);
      if (!kRightFits) take(left.high, right.low);
      take(left.high, right.high);
      each_sum([](float &total, float sum) { total = kShort ? sum : total + sum; });
    });
#endif
  }
};

}  // namespace dlo

#endif  // KERNELS_ENCODING_PRODUCT_CUH_
