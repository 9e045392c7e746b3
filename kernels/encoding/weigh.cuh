// Turns Q and H into A, V and the terms of the scale's gradient, or into a result for each pair.
#ifndef KERNELS_ENCODING_WEIGH_CUH_
#define KERNELS_ENCODING_WEIGH_CUH_

#include "kernels/encoding/tile.cuh"

namespace dlo {

template <class C>
struct Largest {
  using State = C;
  static DLO_DEVICE C merge(C a, C b) { return fmax(a, b); }
};

constexpr int kRowLanes = 8;

template <class T>
struct Row {
  using C = Compute<T>;

  const Tile<T> &tile;
  int row;
  int codewords;  // 0 past the tile's end.
  C *v, *a, *terms;

  template <class Visit>
  DLO_DEVICE void each(Visit visit) const {
#pragma unroll 4
    for (int k = static_cast<int>(threadIdx.x) % kRowLanes; k < codewords; k += kRowLanes) visit(k);
  }

  static DLO_DEVICE C total(C part) { return merge_in_warp<Addition<C>>(part, kRowLanes); }
  static DLO_DEVICE C largest(C part) { return merge_in_warp<Largest<C>>(part, kRowLanes); }

  DLO_DEVICE Matrix<T> scale() const { return tile.image.template matrix<T>(DLO_ENCODING_FACTORS); }
  DLO_DEVICE Matrix<T> pairs(int slot) const { return tile.rows_of(slot).from(row, 0); }

  // `grad_of(k)` is the gradient of the logit, and V's plane holds Q.
  template <class Grad>
  DLO_DEVICE void pull_back_logits(Grad grad_of) const {
    const Matrix<T> scales = scale();
    const bool has_squares = tile.image.geometry.steps.squares;
    C sum = 0;
    each([&](int k) {
      const C grad = grad_of(k);
      if (has_squares) terms[k] = grad * v[k];
      sum += v[k] = -2 * widen(scales(k, 0)) * grad;
    });
    sum = total(sum);
    if (threadIdx.x % kRowLanes == 0) tile.row_sums()[row] = sum;
  }

  DLO_DEVICE void scaled_l2() const {
    const Matrix<T> out = pairs(DLO_ENCODING_OUT);
    if (tile.image.geometry.steps.backward) {
      return pull_back_logits([&](int k) { return widen(out(0, k)); });
    }
    const Matrix<T> scales = scale();
    each([&](int k) { out(0, k) = static_cast<T>(widen(scales(k, 0)) * v[k]); });
  }

  DLO_DEVICE void aggregate_backward() const {
    const Matrix<T> weights = pairs(DLO_ENCODING_FACTORS);
    each([&](int k) { a[k] = widen(weights(0, k)); });
    if (!tile.image.geometry.steps.pulls) return;
    const Matrix<T> grad = pairs(DLO_ENCODING_GRAD_FACTORS);
    each([&](int k) { grad(0, k) = static_cast<T>(terms[k]); });
  }

  DLO_DEVICE void encoding() const {
    const bool backward = tile.image.geometry.steps.backward;
    const Matrix<T> scales = scale();
    constexpr C kMostRest = 0x1p-10;
    const Codebook<C> codebook{tile.image};
    C *assigned = backward ? a : v;
    C peak = -INFINITY, sum = 0;
    each([&](int k) { peak = fmax(peak, assigned[k] = widen(scales(k, 0)) * v[k]); });
    peak = largest(peak);
    // Pulls are measured from that of the peak, which else would cancel against their mean.
    C origin = -INFINITY, mean_pull = 0;
    each([&](int k) {
      if (backward && assigned[k] == peak) origin = terms[k];
      // It matters only beside small logits. The limits keep an infinite scale from giving NaN.
      const C rest =
          fmin(fmax(widen(scales(k, 0)) * codebook.bias_rests()[k], -kMostRest), kMostRest);
      sum += assigned[k] = std::exp(assigned[k] - peak + rest);
    });
    const C share = 1 / total(sum);
    if (!backward) return each([&](int k) { assigned[k] *= share; });
    origin = largest(origin);
    each([&](int k) {
      terms[k] = terms[k] - origin + codebook.pull_bias_rests()[k];
      mean_pull += (a[k] *= share) * terms[k];
    });
    mean_pull = total(mean_pull);
    pull_back_logits([&](int k) { return a[k] * (terms[k] - mean_pull); });
  }
};

template <class T, bool kFused>
DLO_DEVICE void weigh(const Tile<T> &tile) {
  using C = Compute<T>;
  const dlo_encoding_geometry &geometry = tile.image.geometry;
  const dlo_encoding_steps &steps = geometry.steps;
  const int codewords = static_cast<int>(tile.image.problem.extent[DLO_ENCODING_K]);
#pragma unroll 1
  for (int row = static_cast<int>(threadIdx.x) / kRowLanes; row < tile.bands() * kSide;
       row += static_cast<int>(blockDim.x) / kRowLanes) {
    const auto of_plane = [&](int which) { return &tile.plane(which)(row, 0); };
    const Row<T> own{tile,
                     row,
                     row < tile.rows ? codewords : 0,
                     of_plane(DLO_PLANE_V),
                     of_plane(DLO_PLANE_A),
                     of_plane(DLO_PLANE_SCALE_TERMS)};
    if (steps.formula == DLO_ENCODING) {
      own.encoding();
    } else if (steps.formula == DLO_SCALED_L2) {
      own.scaled_l2();
    } else if (!kFused) {
      own.aggregate_backward();
    }
    const int lane = static_cast<int>(threadIdx.x) % kRowLanes;
    if (const int k = codewords + ((lane - codewords) & (kRowLanes - 1)); k < geometry.quad_k) {
      own.v[k] = 0;
      if (steps.backward) own.a[k] = own.terms[k] = 0;
    }
    if (kFused || geometry.weights == nullptr || row >= tile.rows) continue;
    C *staged = &tile.image.template staged_weights<C>()(tile.first_band * kSide + row, 0);
    for (int k = lane; k < geometry.quad_k; k += kRowLanes) staged[k] = own.v[k];
  }
  __syncthreads();
}

}  // namespace dlo

#endif  // KERNELS_ENCODING_WEIGH_CUH_
