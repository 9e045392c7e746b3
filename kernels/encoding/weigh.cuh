// Turns Q and H into A, V and the terms of the scale's gradient, or into a result for each pair.
//
// Eight lanes share a row. A `Row` is one lane's part: each(visit) visits its codewords, and these
// index its planes v, a and terms, and its scale(), bias_rest(), pull_bias_rest() and pair(slot).
// It may visit padding, for which has() is false and the planes' results are ignored.
#ifndef KERNELS_ENCODING_WEIGH_CUH_
#define KERNELS_ENCODING_WEIGH_CUH_

#include "kernels/encoding/matrix.cuh"

namespace dlo {

constexpr int kRowLanes = 8;

template <class C>
struct Largest {
  using State = C;
  static DLO_DEVICE C merge(C a, C b) { return fmax(a, b); }
};

// Q or H, from what depends on x and what does not.
template <bool kSquares, class C>
DLO_DEVICE C with_bias(C sum, C bias) {
  const C value = finite_or_nan(sum + bias);
  return kSquares && value < 0 ? 0 : value;
}

// TF32 has no bits below 2^-136. A weight must lose them in its row's total too, as in the product.
DLO_DEVICE float splittable(float weight) { return weight + 0x1p-113F - 0x1p-113F; }
DLO_DEVICE double splittable(double weight) { return weight; }

template <class T, class Row>
struct Weigher {
  using C = Compute<T>;

  Row &row;
  const dlo_encoding_steps &steps;

  DLO_DEVICE void forward() const {
    if (steps.formula == DLO_ENCODING) {
      softmax(row.v, [](int) {});
    } else if (steps.formula == DLO_SCALED_L2) {
      row.each([&](int k) {
        if (row.has(k)) row.pair(DLO_ENCODING_OUT, k) = static_cast<T>(row.scale(k) * row.v[k]);
      });
    } else {
      row.each([&](int k) { row.v[k] = given(DLO_ENCODING_FACTORS, k); });
    }
  }

  // Returns the row's sum of V.
  DLO_DEVICE C backward() const {
    if (steps.formula == DLO_ENCODING) return pull_back_softmax();
    if (steps.formula == DLO_SCALED_L2) {
      return pull_back_logits([&](int k) { return given(DLO_ENCODING_OUT, k); });
    }
    row.each([&](int k) { row.a[k] = given(DLO_ENCODING_FACTORS, k); });
    if (!steps.pulls) return 0;
    row.each([&](int k) {
      if (row.has(k)) row.pair(DLO_ENCODING_GRAD_FACTORS, k) = static_cast<T>(row.terms[k]);
    });
    return 0;
  }

 private:
  static DLO_DEVICE C total(C part) { return merge_in_warp<Addition<C>>(part, kRowLanes); }
  static DLO_DEVICE C largest(C part) { return merge_in_warp<Largest<C>>(part, kRowLanes); }

  DLO_DEVICE C given(int slot, int k) const { return row.has(k) ? widen(row.pair(slot, k)) : 0; }

  // V's plane holds Q. Calls at_peak(k) for the codewords with the largest logit.
  template <class AtPeak>
  DLO_DEVICE void softmax(C *assigned, AtPeak at_peak) const {
    constexpr C kMostRest = 0x1p-10;
    C peak = -INFINITY, sum = 0;
    row.each([&](int k) {
      const C logit = row.scale(k) * row.v[k];
      peak = fmax(peak, assigned[k] = row.has(k) ? logit : -INFINITY);
    });
    peak = largest(peak);
    row.each([&](int k) {
      if (assigned[k] == peak) at_peak(k);
      // It matters only beside small logits. The limits keep an infinite scale from giving NaN.
      const C rest = fmin(fmax(row.scale(k) * row.bias_rest(k), -kMostRest), kMostRest);
      sum += assigned[k] = std::exp(assigned[k] - peak + rest);
    });
    const C share = 1 / total(sum);
    row.each([&](int k) { assigned[k] = splittable(assigned[k] * share); });
  }

  DLO_DEVICE C pull_back_softmax() const {
    // Pulls are measured from that of the peak, which else would cancel against their mean.
    C origin = -INFINITY, mean_pull = 0;
    softmax(row.a, [&](int k) { origin = row.terms[k]; });
    origin = largest(origin);
    row.each([&](int k) {
      row.terms[k] = row.terms[k] - origin + row.pull_bias_rest(k);
      mean_pull += row.a[k] * row.terms[k];
    });
    mean_pull = total(mean_pull);
    return pull_back_logits([&](int k) { return row.a[k] * (row.terms[k] - mean_pull); });
  }

  // `grad_of(k)` is the gradient of the logit, and V's plane holds Q.
  template <class Grad>
  DLO_DEVICE C pull_back_logits(Grad grad_of) const {
    C sum = 0;
    row.each([&](int k) {
      const C grad = grad_of(k);
      if (steps.squares) row.terms[k] = grad * row.v[k];
      sum += row.v[k] = -2 * row.scale(k) * grad;
    });
    return total(sum);
  }
};

}  // namespace dlo

#endif  // KERNELS_ENCODING_WEIGH_CUH_
