// The features of one input value.
#ifndef KERNELS_FREQ_ENCODE_VALUE_CUH_
#define KERNELS_FREQ_ENCODE_VALUE_CUH_

#include "kernels/freq_encode/band.cuh"

namespace dlo {

// Where a value's features lie. An odd derivative turns the sine feature into a cosine and the
// cosine into minus a sine, so they are named by what they are made of.
template <class W, class Index>
struct Features {
  W *with_sin, *with_cos;  // Of band 0.
  Index per_band;
  W *input;
};

template <class W, bool kExpand>
struct Value {
  using C = Compute<W>;

  Tables tables;
  C x, variance, narrow;

  // Expands to its features, or returns their contraction. Starts at band `first` and goes round;
  // that is 0 for all threads unless `skewed`.
  template <class Index, class BandAt>
  DLO_DEVICE C apply(const Features<W, Index> &features, bool skewed, int first,
                     BandAt band_at) const {
    const dlo_problem &problem = tables.problem;
    const int bands = static_cast<int>(problem.extent[DLO_FREQ_BANDS]);
    const int order = static_cast<int>(problem.attr[DLO_FREQ_ORDER].integer);
    const C signed_x = order & 1 ? -x : x;
    W *with_sin = features.with_sin;
    W *with_cos = features.with_cos;
    const Index per_band = features.per_band;

    C total = 0;
    const auto use = [&](int f, C gain, SinCos<C> angle) {
      if constexpr (kExpand) {
        with_sin[f * per_band] = static_cast<W>(gain * narrow * angle.sin);
        with_cos[f * per_band] = static_cast<W>(gain * narrow * angle.cos);
      } else {
        total += gain * (angle.sin * widen(with_sin[f * per_band]) +
                         angle.cos * widen(with_cos[f * per_band]));
      }
    };
    const bool damped = problem.data[DLO_FREQ_VARIANCE] != nullptr;
    const auto damped_gain = [&](const Band<C> &band) {
      const C per_scale = Band<C>::per_scale(tables.layout());
      constexpr auto kPowersOfTwo = static_cast<C>(-M_LOG2E / 2);
      return band.gain * std::exp2(per_scale * per_scale * kPowersOfTwo * variance * band.scale() *
                                   band.scale());
    };

    // Nearly every value is in the quick range of all bands. Any other is done again.
    bool done = false;
    if constexpr (std::is_same_v<C, float>) {
      float limit = INFINITY;
      const auto each_band = [&](auto next, auto gain_of) {
#pragma unroll 2
        for (int count = 0, f = first; count < bands; ++count, f = next(f)) {
          const Band<C> band = band_at(f);
          limit = fminf(limit, band.limit);
          use(f, gain_of(band), band.quickly_at(signed_x));
        }
      };
      const auto in_order = [](int f) { return f + 1; };
      const auto going_round = [&](int f) { return f + 1 == bands ? 0 : f + 1; };
      const auto plain_gain = [](const Band<C> &band) { return band.gain; };
      if (damped) {
        each_band(going_round, damped_gain);
      } else if (skewed) {
        each_band(going_round, plain_gain);
      } else {
        each_band(in_order, plain_gain);
      }
      done = fabsf(x) <= limit;
    }
    if (!done) {
      total = 0;
#pragma unroll 1
      for (int f = 0; f < bands; ++f) {
        const Band<C> band = band_at(f);
        use(f, damped ? damped_gain(band) : band.gain, band.at(signed_x, tables, f));
      }
    }

    if (static_cast<int>(problem.attr[DLO_FREQ_INCLUDE_INPUT].integer) != 0) {
      W &input = *features.input;
      if constexpr (kExpand) {
        input = static_cast<W>(order == 0 ? x : order == 1 ? narrow : 0);
      } else if (order == 1) {
        total += widen(input);
      }
    }
    return total;
  }
};

// For a plain encoding of a value in the fast range. It reads no bands, which would take as many
// instructions as all the rest.
template <class W>
DLO_DEVICE void expand_plainly(const dlo_problem &problem, const dlo_freq_tile_geometry &geometry,
                               float x, Features<W, int> features, int first) {
  const int bands = static_cast<int>(problem.extent[DLO_FREQ_BANDS]);
  const Octaves octaves(x, geometry.turns);
  const auto expand = [&](int f, int offset) {
    const SinCos<float> angle = octaves.at(f);
    features.with_sin[offset] = static_cast<W>(angle.sin);
    features.with_cos[offset] = static_cast<W>(angle.cos);
  };
  if (geometry.skewed) {
#pragma unroll 2
    for (int count = 0, f = first; count < bands; ++count, f = f + 1 == bands ? 0 : f + 1) {
      expand(f, f * features.per_band);
    }
  } else {
#pragma unroll 2
    for (int f = 0; f < bands; ++f) {
      expand(f, 0);
      features.with_sin += features.per_band;
      features.with_cos += features.per_band;
    }
  }
  if (static_cast<int>(problem.attr[DLO_FREQ_INCLUDE_INPUT].integer) != 0) {
    *features.input = static_cast<W>(x);
  }
}

DLO_DEVICE int64_t value_offset(const dlo_problem &problem, int slot, const dlo_offsets &row,
                                int64_t column) {
  return row.of[slot] + column * dlo_inner(&problem, DLO_FREQ_VALUES)->stride[slot];
}

}  // namespace dlo

#endif  // KERNELS_FREQ_ENCODE_VALUE_CUH_
