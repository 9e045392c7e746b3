// What a block of the fused kernel keeps in shared memory, and the step that its warps share.
#ifndef KERNELS_ENCODING_DESK_CUH_
#define KERNELS_ENCODING_DESK_CUH_

#include "kernels/encoding/codebook.cuh"
#include "kernels/encoding/sheet.cuh"
#include "kernels/encoding/weigh.cuh"

namespace dlo {

template <class T>
DLO_DEVICE Matrix<T> matrix_of(const dlo_encoding_geometry &geometry, const dlo_encoding_head &head,
                               int slot) {
  T *data = static_cast<T *>(head.data[slot]);
  __builtin_assume(__isGlobal(data));
  return {geometry.layout[slot], data};
}

// A quad of codewords of one row, in registers.
template <class T>
struct QuadRow {
  const dlo_encoding_geometry &geometry;
  dlo_encoding_head &head;
  int row, first, count;
  float v[kQuad] = {}, a[kQuad] = {}, terms[kQuad] = {};

  template <class Visit>
  DLO_DEVICE void each(Visit visit) const {
    each_of_four(visit);
  }

  DLO_DEVICE bool has(int i) const { return i < count; }
  DLO_DEVICE float scale(int i) const { return quad_at(head.scales + first).at[i]; }
  DLO_DEVICE float bias_rest(int i) const { return quad_at(head.biases[1] + first).at[i]; }
  DLO_DEVICE float pull_bias_rest(int i) const {
    return quad_at(head.pull_biases[1] + first).at[i];
  }
  DLO_DEVICE T &pair(int slot, int i) const {
    return matrix_of<T>(geometry, head, slot)(row, first + i);
  }
};

template <class T, bool kBackward>
struct Desk {
  static constexpr int kPlanes = kBackward ? DLO_PLANE_COUNT : 1;

  const dlo_encoding_geometry &geometry;

  DLO_DEVICE dlo_encoding_head &head() const { return *dynamic_shared<dlo_encoding_head>(); }
  DLO_DEVICE Matrix<T> matrix(int slot) const { return matrix_of<T>(geometry, head(), slot); }
  DLO_DEVICE Sheet<float> plane(int which) const {
    return {DLO_ENCODING_HEAD_WORDS + which * DLO_ENCODING_SHEET_WORDS};
  }

  // Turns to an image, and starts the totals of the planes from `fresh` up to `end` anew.
  DLO_DEVICE void open(const Image &image, int fresh, int end) const {
    const Codebook<float> codebook{image};
    const dlo_encoding_steps &steps = geometry.steps;
    dlo_encoding_head &own = head();
    const int thread = static_cast<int>(threadIdx.x);
    __syncthreads();
    if (thread < geometry.side_d) own.centre[thread] = codebook.centre()[thread];
    for (int which = fresh; which < end && thread < kTotallers; ++which) totals(which, thread) = {};
    if (thread < kSide) {
      const bool exists = thread < geometry.layout[DLO_ENCODING_CODEWORDS].rows;
      own.scales[thread] = exists && steps.formula != DLO_AGGREGATE
                               ? widen(image.matrix<T>(DLO_ENCODING_FACTORS)(thread, 0))
                               : 0;
      own.biases[0][thread] = codebook.biases()[thread];
      own.biases[1][thread] = codebook.bias_rests()[thread];
      own.pull_biases[0][thread] = exists && steps.pulls ? codebook.pull_biases()[thread] : 0;
      own.pull_biases[1][thread] = exists && steps.pulls ? codebook.pull_bias_rests()[thread] : 0;
    }
    if (thread == 0) {
      own.centred = codebook.template centred<T>();
#pragma unroll
      for (int slot = 0; slot < DLO_MAX_OPERANDS; ++slot)
        own.data[slot] = image.matrix<T>(slot).data;
    }
    __syncthreads();
  }

  // Of a plane, over all rows so far, for the lane's codeword.
  DLO_DEVICE float total(int which) const {
    float sums[kQuad] = {};
#pragma unroll 1
    for (int thread = 0; thread < min(static_cast<int>(blockDim.x), kTotallers); thread += kWarp) {
      each_of_four([&](int i) {
        sums[i] +=
            totals(which, thread + i * kRowLanes + lane_index() / kQuad).at[lane_index() % kQuad];
      });
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  // Parks Q in its plane, so that the warps' sheets can take H.
  DLO_DEVICE void park_squares(int products) const {
    each_quad([&](int row, int k) {
      quad_at(plane(DLO_PLANE_V).address(row, k)) = add_slices<true>(products, row, k);
    });
  }

  // `products` is where each warp has left its part of H, or else of Q, among its own words.
  DLO_DEVICE void weigh(int products, int first_row) const {
    const dlo_encoding_steps &steps = geometry.steps;
    const bool pulls = kBackward && steps.pulls;
    each_quad([&](int row, int k) {
      const bool exists = row < geometry.layout[DLO_ENCODING_X].rows - first_row;
      QuadRow<T> own{geometry, head(), first_row + row, k,
                     exists ? geometry.layout[DLO_ENCODING_CODEWORDS].rows - k : 0};
      const auto take = [&](float *values, Quad<float> quad) {
        own.each([&](int i) { values[i] = quad.at[i]; });
      };
      const auto leave = [&](int which, float *values) {
        own.each([&](int i) { values[i] = own.has(i) ? values[i] : 0; });
        if (which != DLO_PLANE_SCALE_TERMS) {
          quad_at(plane(which).address(row, k)) = {values[0], values[1], values[2], values[3]};
        }
        Quad<float> sums = totals(which, static_cast<int>(threadIdx.x));
        each_of_four([&](int i) { sums.at[i] += values[i]; });
        totals(which, static_cast<int>(threadIdx.x)) = sums;
      };
      if (pulls) take(own.terms, add_slices<false>(products, row, k));
      if (steps.squares) {
        take(own.v, pulls ? quad_at(plane(DLO_PLANE_V).address(row, k))
                          : add_slices<true>(products, row, k));
      }
      const Weigher<T, QuadRow<T>> weigher{own, steps};
      if constexpr (kBackward) {
        const float sum = weigher.backward();
        if (k == 0) head().row_sums[row] = sum;
        leave(DLO_PLANE_A, own.a);
        leave(DLO_PLANE_SCALE_TERMS, own.terms);
      } else {
        weigher.forward();
      }
      leave(DLO_PLANE_V, own.v);
    });
  }

 private:
  static constexpr int kTotallers = DLO_ENCODING_SHEET_WORDS / kQuad;

  // A thread's running sums of a plane. They follow the planes that have a sheet.
  DLO_DEVICE Quad<float> &totals(int which, int thread) const {
    const int start = plane(kBackward ? DLO_PLANE_SCALE_TERMS : 1).start;
    const int threads = min(static_cast<int>(blockDim.x), kTotallers);
    return quad_at(dynamic_shared<float>() + start + (which * threads + thread) * kQuad);
  }

  template <class Visit>
  DLO_DEVICE void each_quad(Visit visit) const {
#pragma unroll 1
    for (int row = static_cast<int>(threadIdx.x / kRowLanes); row < kSide;
         row += static_cast<int>(blockDim.x / kRowLanes)) {
      visit(row, lane_index() % kRowLanes * kQuad);
    }
  }

  template <bool kSquares>
  DLO_DEVICE Quad<float> add_slices(int products, int row, int k) const {
    float *slice = Sheet<float>{geometry.desk_words + products}.address(row, k);
    Quad<float> sum = {};
#pragma unroll 4
    for (int d = 0; d < geometry.side_d; d += kSide, slice += DLO_ENCODING_WARP_WORDS) {
      const Quad<float> part = quad_at(slice);
      each_of_four([&](int i) { sum.at[i] += part.at[i]; });
    }
    const Quad<float> bias = quad_at((kSquares ? head().biases : head().pull_biases)[0] + k);
    each_of_four([&](int i) { sum.at[i] = with_bias<kSquares>(sum.at[i], bias.at[i]); });
    return sum;
  }
};

}  // namespace dlo

#endif  // KERNELS_ENCODING_DESK_CUH_
