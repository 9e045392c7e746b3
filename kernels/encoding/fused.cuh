// All steps in one pass over x. A block takes a band of rows at a time, and each warp has 32 of its
// coordinates throughout. So a warp copies only what it reads itself, and its gathered sums stay in
// registers. The warps meet only to add up their parts of Q and H.
#ifndef KERNELS_ENCODING_FUSED_CUH_
#define KERNELS_ENCODING_FUSED_CUH_

#include "kernels/encoding/desk.cuh"

namespace dlo {

template <class T, bool kBackward>
class Slice {
 public:
  explicit DLO_DEVICE Slice(const dlo_encoding_geometry &geometry) : desk_{geometry} {}

  // These bands of an image. `is_first` says that the block has had no other.
  DLO_DEVICE void take_run(const Image &image, int first, int end, bool is_first) {
    const dlo_encoding_steps &steps = geometry().steps;
    desk_.open(image, is_first ? 0 : DLO_PLANE_A, is_first ? desk_.kPlanes : DLO_PLANE_A + 1);
    fetch_x(x_, first, end);
    if (is_first) fetch_codewords();
    if (kBackward && steps.has_g) grad().fetch(desk_.matrix(DLO_ENCODING_OUT).from(0, d()));
#pragma unroll 1
    for (int band = first; band < end; ++band) take_band(band, end);
    if (!kBackward || !steps.has_g || !steps.gathers) return;
    take_off(desk_.total(DLO_PLANE_A), grad(), false);
  }

  DLO_DEVICE void finish(const dlo_problem &problem, int64_t task) {
    const dlo_encoding_steps &steps = geometry().steps;
    const int codewords = static_cast<int>(problem.extent[DLO_ENCODING_K]);
    if (kBackward && steps.sums_scale && warp_index() == 0) {
      float *totals = static_cast<float *>(geometry().totals) + (2 * task + 1) * geometry().quad_k;
      const float total = desk_.total(DLO_PLANE_SCALE_TERMS);
      if (lane_index() < codewords) totals[lane_index()] = total;
    }
    await_sheets();
    if (!steps.gathers) return;
    if (steps.has_v) take_off(desk_.total(DLO_PLANE_V), this->codewords(), !kCentresX<T>);
    if (geometry().division.parts == 1) {
      const int slot = kBackward ? DLO_ENCODING_GRAD_CODEWORDS : DLO_ENCODING_OUT;
      store_product(desk_.matrix(slot).from(0, d()), sums_);
    } else {
      store_product(partial_sums<float>(problem, geometry(), task).from(0, d()), sums_);
    }
  }

 private:
  // A warp has room for three float32 sheets. Of 16 bits, it holds two of x, the codewords and G
  // beside its products. Of 32, the products share a sheet: forward with the next x, backward with
  // the codewords.
  static constexpr bool kRoomy = sizeof(T) == 2;
  static constexpr int kWords = DLO_ENCODING_SHEET_WORDS;

  static DLO_DEVICE int d() { return warp_index() * kSide; }
  DLO_DEVICE const dlo_encoding_geometry &geometry() const { return desk_.geometry; }
  DLO_DEVICE int words() const {
    return geometry().desk_words + warp_index() * DLO_ENCODING_WARP_WORDS;
  }
  DLO_DEVICE Sheet<T> sheet(int word) const { return Sheet<T>::at_word(words() + word); }
  DLO_DEVICE int other_x() const { return x_ ^ (kRoomy ? kWords / 2 : kWords); }
  DLO_DEVICE int products() const { return kRoomy || kBackward ? kWords : other_x(); }
  DLO_DEVICE Sheet<T> grad() const { return sheet(2 * kWords + (kRoomy ? kWords / 2 : 0)); }
  DLO_DEVICE Sheet<T> codewords() const {
    return sheet(kBackward && !kRoomy ? kWords : 2 * kWords);
  }

  DLO_DEVICE void fetch_codewords() const {
    const int pitch = geometry().side_d;
    T *centred = static_cast<T *>(desk_.head().centred) + d();
    codewords().fetch({{pitch, 1, kSide, kSide, DLO_QUADS_ACROSS, true}, centred});
  }

  // As it lies in a sheet, which is the way that it lies in memory.
  DLO_DEVICE Matrix<T> x_of(int band) const {
    const bool transposed = geometry().x_transposed;
    const Matrix<T> x{geometry().sheet_x, desk_.matrix(DLO_ENCODING_X).data};
    return x.from(transposed ? d() : band * kSide, transposed ? band * kSide : d());
  }

  DLO_DEVICE void fetch_x(int word, int band, int end) const {
    if (band >= end) return __pipeline_commit();
    sheet(word).fetch(x_of(band));
  }

  DLO_DEVICE void prefetch(int band) const {
    constexpr int kBurst = 64 / sizeof(T);
    const Matrix<T> x = x_of(band);
    if (lane_index() < x.rows && x.column_stride == 1) {
      const T *row = x.data + lane_index() * x.row_stride;
      for (int column = 0; column < kSide; column += kBurst) {
        if (column < x.columns) prefetch_to_l2(row + column);
      }
    }
    const int formula = geometry().steps.formula;
    const bool reads_pairs = formula == DLO_AGGREGATE || (kBackward && formula == DLO_SCALED_L2);
    if (!reads_pairs || warp_index() > 0) return;
    const Matrix<T> pairs =
        desk_.matrix(formula == DLO_AGGREGATE ? DLO_ENCODING_FACTORS : DLO_ENCODING_OUT)
            .from(band * kSide + lane_index(), 0);
#pragma unroll 1
    for (int k = 0; pairs.rows > 0 && k < pairs.columns; k += kBurst) {
      prefetch_to_l2(&pairs(0, k));
    }
  }

  DLO_DEVICE void take_band(int band, int end) {
    const dlo_encoding_steps &steps = geometry().steps;
    const bool pulls = kBackward && steps.pulls;
    const bool early = kRoomy || (!kBackward && !steps.squares);
    const bool in_place = !early && (kBackward || !steps.gathers);
    if (band + geometry().bands_ahead < end) prefetch(band + geometry().bands_ahead);
    await_sheets();
    if (early) fetch_x(other_x(), band + 1, end);
    if (steps.squares) leave(project<true>());
    if (!kBackward && in_place) fetch_x(x_, band + 1, end);
    if (pulls) {
      if (steps.squares) {
        __syncthreads();
        desk_.park_squares(products());
      }
      const Product<float> product = project<false>();
      if (steps.squares) __syncthreads();
      leave(product);
    }
    __syncthreads();
    desk_.weigh(products(), band * kSide);
    __syncthreads();
    if (!kBackward && !early && !in_place) fetch_x(other_x(), band + 1, end);
    if (kBackward && !kRoomy && steps.has_v) fetch_codewords();
    if (steps.gathers && steps.has_v) gather();
    if constexpr (kBackward) spread(band, end);
    if (!in_place) x_ = other_x();
  }

  DLO_DEVICE void leave(const Product<float> &product) const {
    __syncwarp();
    Sheet<float>{words() + products()}.write(product);
  }

  // Of the columns that a patch of this step has.
  DLO_DEVICE Quad<float> centre_across(int step) const {
    float *centre = desk_.head().centre + d() + block_column(2 * step);
    const float2 first = pair_at(centre), second = pair_at(centre + kBlock);
    return {first.x, first.y, second.x, second.y};
  }

  template <bool kSquares>
  DLO_DEVICE Product<float> project() const {
    const Sheet<T> right = kSquares ? codewords() : grad();
    Projection<T> projection;
#pragma unroll(kRoomy ? 2 : 1)
    for (int step = 0; step < 2; ++step) {
      if constexpr (kRoomy) {
        const HalfPatch<T> points = sheet(x_).halves(step, geometry().x_transposed);
        projection.add_norms(points.widened(), centre_across(step));
        add_exactly(projection.product, points, right.halves(step));
      } else {
        projection.add(sheet(x_).patch(step, geometry().x_transposed), centre_across(step),
                       right.patch(step));
      }
    }
    return projection.template finish<kSquares>();
  }

  DLO_DEVICE void gather() {
#pragma unroll 1
    for (int step = 0; step < 2; ++step) {
      Patch<float> points = sheet(x_).patch(step, !geometry().x_transposed);
      if (kCentresX<T>) {
        each_of_patch(
            [&](int i, int j) { points.at[i][j] -= desk_.head().centre[d() + block_row(i)]; });
      }
      sums_.template add<false, kFitsTf32<T>>(desk_.plane(DLO_PLANE_V).patch(step, true), points);
    }
  }

  // Takes each row of a sheet, times its factor, off a product. The centre is added `sign` times.
  template <class Factor>
  DLO_DEVICE void subtract(Product<float> &product, Factor factor_of, Sheet<T> rows,
                           bool transposed, float sign) const {
    float factors[kQuad];
    each_of_four([&](int i) { factors[i] = factor_of(block_row(i)); });
#pragma unroll
    for (int step = 0; step < 2; ++step) {
      const Patch<float> patch = rows.patch(step, transposed);
      const Quad<float> centre = sign != 0 ? centre_across(step) : Quad<float>{};
      each_of_patch([&](int i, int j) {
        element_of(product, step, i, j) -= factors[i] * (patch.at[i][j] + sign * centre.at[j]);
      });
    }
  }

  // Each lane has the total of one codeword.
  DLO_DEVICE void take_off(float total, Sheet<T> rows, bool uncentre) {
    subtract(sums_, [&](int k) { return shuffle(total, k); }, rows, false, uncentre ? 1 : 0);
  }

  // Also fetches the next x, once this one has been read.
  DLO_DEVICE void spread(int band, int end) const {
    const dlo_encoding_steps &steps = geometry().steps;
    Product<float> product;
    if (steps.spreads && steps.has_v) {
      subtract(
          product, [&](int row) { return desk_.head().row_sums[row]; }, sheet(x_),
          geometry().x_transposed, -1);
    }
    if (!kRoomy) fetch_x(x_, band + 1, end);
    if (!steps.spreads) return;
    const auto multiply = [&](int plane, Sheet<T> rows) {
#pragma unroll 1
      for (int step = 0; step < 2; ++step) {
        product.template add<false, kFitsTf32<T>, kFitsTf32<T>>(desk_.plane(plane).patch(step),
                                                                rows.patch(step, true));
      }
    };
    if (steps.has_g) multiply(DLO_PLANE_A, grad());
    if (!kRoomy) await_sheets<1>();
    if (steps.has_v) multiply(DLO_PLANE_V, codewords());
    store_product(desk_.matrix(DLO_ENCODING_GRAD_X).from(band * kSide, d()), product);
  }

  Desk<T, kBackward> desk_;
  Product<float> sums_;
  int x_ = 0;  // Among the warp's words.
};

template <class T, bool kBackward>
DLO_DEVICE void take_fused(const dlo_problem &problem, const dlo_encoding_geometry &geometry) {
  Slice<T, kBackward> slice(geometry);
  bool is_first = true;
  each_run(problem, geometry, blockIdx.x, [&](const Image &image, int first, int end) {
    slice.take_run(image, first, end, !kBackward || is_first);
    is_first = false;
  });
  slice.finish(problem, blockIdx.x);
}

}  // namespace dlo

#endif  // KERNELS_ENCODING_FUSED_CUH_
