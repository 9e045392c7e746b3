// The sums over rows. A warp has 32 codewords and 32 coordinates of one part, in registers.
#ifndef KERNELS_ENCODING_GATHER_CUH_
#define KERNELS_ENCODING_GATHER_CUH_

#include "kernels/encoding/codebook.cuh"

namespace dlo {

constexpr int kStepsAhead = 4;  // Of a prefetch along a product's terms.

template <class T>
class Gatherer {
 public:
  using C = Compute<T>;

  DLO_DEVICE Gatherer(int k, int d) : k_(k), d_(d) {}

  // `weights` and `x` start at the same row, and end together.
  template <class W>
  DLO_DEVICE void add(const Image &image, const Matrix<W> &weights, const Matrix<T> &x) {
    Quad<C> centre = {};
    if (kCentresX<T>) centre = quad_at(Codebook<C>{image}.centre() + d_ + right_row());
    with_cursors<DLO_QUADS_DOWN>(
        as_right(x.transposed(), d_, 0), as_left(weights.transposed(), k_, 0),
        [&](auto right, auto left) {
#pragma unroll 1
          for (int rows = x.rows; rows > 0; rows -= kStep) {
            right.prefetch(kStepsAhead);
            const Patch<C> own = left.next();
            Patch<C> points = right.next();
            each_of_four([&](int i) {
              weights_[i] += (own.at[i][0] + own.at[i][1]) + (own.at[i][2] + own.at[i][3]);
              if (kCentresX<T>) each_of_four([&](int j) { points.at[i][j] -= centre.at[i]; });
            });
            sums_.template add<kFitsTf32<W>, kFitsTf32<T>>(own, points);
          }
        });
  }

  // Takes off G times the assignments of these bands.
  DLO_DEVICE void take_off_pulls(const Image &image, int first, int end) {
    const int k = k_ + left_row();
    C assigned[kQuad] = {};
    for (int band = first + lane_index() % kQuad; k < image.geometry.quad_k && band < end;
         band += kQuad) {
      const Quad<C> totals = quad_at(image.totals<C>(band, DLO_PLANE_A) + k);
      each_of_four([&](int i) { assigned[i] += totals.at[i]; });
    }
    take_off(assigned, image.matrix<T>(DLO_ENCODING_OUT), nullptr);
  }

  DLO_DEVICE void finish(const dlo_problem &problem, const dlo_encoding_geometry &geometry,
                         int64_t task) {
    const Image image = Image::of_group(problem, geometry, task / geometry.division.parts);
    if (geometry.steps.has_v && geometry.division.group_bands > 0) {
      take_off(weights_, image.matrix<T>(DLO_ENCODING_CODEWORDS),
               kCentresX<T> ? Codebook<C>{image}.centre() : nullptr);
    }
    if (geometry.division.parts == 1) {
      // The slot is a constant in each, so that the offsets stay in registers.
      return store(geometry.steps.backward ? image.matrix<T>(DLO_ENCODING_GRAD_CODEWORDS)
                                           : image.matrix<T>(DLO_ENCODING_OUT));
    }
    store(partial_sums<C>(problem, geometry, task));
  }

 private:
  DLO_DEVICE void take_off(const C (&parts)[kQuad], const Matrix<T> &rows, C *centre) {
    C factors[kQuad];
    each_of_four([&](int i) { factors[i] = row_total(parts[i]); });
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      const int d = d_ + h * kStep;
      const Patch<C> patch = as_left(rows, k_, d).load();
      const Quad<C> origin = centre != nullptr ? quad_at(centre + d + own_column()) : Quad<C>{};
      each_of_patch([&](int i, int j) {
        sums_.half[h].at[i][j] -= factors[i] * (patch.at[i][j] - origin.at[j]);
      });
    }
  }

  template <class R>
  DLO_DEVICE void store(const Matrix<R> &result) const {
#pragma unroll
    for (int h = 0; h < 2; ++h) as_left(result, k_, d_ + h * kStep).store(sums_.half[h]);
  }

  int k_, d_;
  Product<C> sums_;
  C weights_[kQuad] = {};
};

// The rows of these bands.
template <class T>
DLO_DEVICE Matrix<T> bands_of(const Matrix<T> &matrix, int first, int end) {
  return matrix.first_rows(min(matrix.rows, end * kSide)).from(first * kSide, 0);
}

// V comes from the caller, or from an earlier kernel.
template <class T, bool kGiven>
DLO_DEVICE void gather_parts(const dlo_problem &problem, const dlo_encoding_geometry &geometry) {
  const dlo_encoding_division &cut = geometry.division;
  const int64_t warp = int64_t{blockIdx.x} * (blockDim.x / kWarp) + warp_index();
  const int slices = geometry.side_d / kSide, chunks = geometry.side_k / kSide;
  const int64_t task = warp / slices / chunks;
  if (task >= cut.groups * cut.parts) return;
  Gatherer<T> gatherer(static_cast<int>(warp / slices % chunks) * kSide,
                       static_cast<int>(warp % slices) * kSide);
  each_run(problem, geometry, task, [&](const Image &image, int first, int end) {
    const Matrix<T> x = bands_of(image.matrix<T>(DLO_ENCODING_X), first, end);
    if constexpr (kGiven) {
      gatherer.add(image, bands_of(image.matrix<T>(DLO_ENCODING_FACTORS), first, end), x);
    } else {
      if (geometry.steps.has_v) {
        gatherer.add(image, bands_of(image.staged_weights<Compute<T>>(), first, end), x);
      }
      if (geometry.steps.has_g) gatherer.take_off_pulls(image, first, end);
    }
  });
  gatherer.finish(problem, geometry, task);
}

template <class T>
DLO_DEVICE void add_terms(const dlo_problem &problem, const dlo_encoding_geometry &geometry,
                          const dlo_encoding_sum &sum, int slot, int64_t block) {
  using C = Compute<T>;
  const int thread = static_cast<int>(threadIdx.x);
  const int ways = 1 << sum.ways_log2, width = static_cast<int>(blockDim.x) >> sum.ways_log2;
  const int64_t element = block * width + thread % width;
  const int64_t row = element / sum.columns;
  const int64_t group = row / problem.extent[DLO_ENCODING_K];
  const auto k = static_cast<int>(row - group * problem.extent[DLO_ENCODING_K]);
  const auto d = static_cast<int>(element - row * sum.columns);
  const bool exists = group < geometry.division.groups;
  const C *terms = static_cast<const C *>(sum.source) + group * sum.terms * sum.term_pitch +
                   int64_t{k} * sum.row_pitch + d;
  double total = 0;
#pragma unroll 8
  for (int64_t i = thread / width; i < (exists ? sum.terms : 0); i += ways) {
    total += terms[i * sum.term_pitch];
  }
  const StateMatrix<Addition<double>> totals{dynamic_shared<double>(), 0, width};
  totals[thread] = total;
  totals.merge_rows(ways, thread, static_cast<int>(blockDim.x));
  if (!exists || thread >= width) return;
  Image::of_group(problem, geometry, group).matrix<T>(slot)(k, d) =
      static_cast<T>(finite_or_nan(totals[thread]));
}

template <class T>
DLO_DEVICE void add_up(const dlo_problem &problem, const dlo_encoding_geometry &geometry) {
  const int64_t block = blockIdx.x - geometry.of_the_scale.blocks;
  if (block < 0) {
    add_terms<T>(problem, geometry, geometry.of_the_scale, DLO_ENCODING_GRAD_FACTORS, blockIdx.x);
  } else if (geometry.steps.backward) {
    add_terms<T>(problem, geometry, geometry.of_parts, DLO_ENCODING_GRAD_CODEWORDS, block);
  } else {
    add_terms<T>(problem, geometry, geometry.of_parts, DLO_ENCODING_OUT, block);
  }
}

}  // namespace dlo

#endif  // KERNELS_ENCODING_GATHER_CUH_
