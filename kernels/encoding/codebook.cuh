// Centres the codewords, and lays them out as right factors.
//
// Products of x with the codewords cancel where both lie far from the origin, so both are taken
// from a centre among the codewords. A 16-bit x stays as it is, since it would no longer fit TF32:
// the products of its few digits are exact, and the centred codewords keep them small.
#ifndef KERNELS_ENCODING_CODEBOOK_CUH_
#define KERNELS_ENCODING_CODEBOOK_CUH_

#include "kernels/encoding/image.cuh"
#include "kernels/encoding/product.cuh"

namespace dlo {

template <class T>
constexpr bool kCentresX = !kFitsTf32<T>;

// A warp's part of Q or H, without the biases.
template <class T>
struct Projection {
  using C = Compute<T>;

  Product<C> product;
  C norms[kQuad] = {};

  DLO_DEVICE void add(const Patch<C> &points, const Quad<C> &centre, const Patch<C> &right) {
    product.template add<kFitsTf32<T>, kFitsTf32<T>>(add_norms(points, centre), right);
  }

  // Returns the points as they enter the product.
  DLO_DEVICE Patch<C> add_norms(Patch<C> points, const Quad<C> &centre) {
    each_of_four([&](int i) {
      C norm = 0;
      each_of_four([&](int j) {
        const C centred = points.at[i][j] - centre.at[j];
        norm += centred * centred;
        if (kCentresX<T>) points.at[i][j] = centred;
      });
      norms[i] += norm;
    });
    return points;
  }

  template <bool kSquares>
  DLO_DEVICE Product<C> finish() {
    if (!kSquares) return product;
    each_of_four([&](int i) {
      const C norm = row_total(norms[i]);
      for (Patch<C> &half : product.half) {
        each_of_four([&](int j) { half.at[i][j] = fma(C{-2}, half.at[i][j], norm); });
      }
    });
    return product;
  }
};

// A right factor whose sides are whole, in the order in which a warp reads it.
template <class C>
struct Packed {
  C *data;
  int columns;

  DLO_DEVICE C *row_of_patch(int row, int column, int lane) const {
    const int64_t block = int64_t{row / kSide} * (columns / kStep) + column / kStep;
    return data + ((block * kQuad + row % kQuad) * kWarp + lane) * kQuad;
  }

  DLO_DEVICE C &operator()(int row, int column) const {
    return row_of_patch(row, column, right_lane(row % kSide, column))[column % kQuad];
  }

  // This lane's patch of the block that starts there. The next block along follows it.
  DLO_DEVICE C *own(int row, int column) const { return row_of_patch(row, column, lane_index()); }

  static DLO_DEVICE Patch<C> take(C *&own) {
    Patch<C> patch;
    each_of_four([&](int i) {
      const Quad<C> row = quad_at(own + i * kWarp * kQuad);
      each_of_four([&](int j) { patch.at[i][j] = row.at[j]; });
    });
    own += kSide * kStep;
    return patch;
  }
};

template <class C>
struct Codebook {
  const Image &image;

  DLO_DEVICE int64_t area() const { return int64_t{image.geometry.side_k} * image.geometry.side_d; }
  DLO_DEVICE C *centre() const {
    return image.of_codebook<C>(image.geometry.centres, image.geometry.side_d);
  }
  DLO_DEVICE C *biases() const {
    return image.of_codebook<C>(image.geometry.biases, 2 * int64_t{image.geometry.side_k});
  }
  DLO_DEVICE C *pull_biases() const {
    return static_cast<C *>(image.geometry.pull_biases) + 2 * image.index * image.geometry.quad_k;
  }
  // What rounding took off the biases. It is the same in every row, so it would not average out.
  DLO_DEVICE C *bias_rests() const { return biases() + image.geometry.side_k; }
  DLO_DEVICE C *pull_bias_rests() const { return pull_biases() + image.geometry.quad_k; }
  template <class T>
  DLO_DEVICE T *centred() const {
    return image.of_codebook<T>(image.geometry.centred, area());
  }
  DLO_DEVICE Packed<C> by_codeword() const {
    return {image.of_codebook<C>(image.geometry.by_codeword, area()), image.geometry.side_d};
  }
  DLO_DEVICE Packed<C> by_coordinate() const {
    return {image.of_codebook<C>(image.geometry.by_coordinate, area()), image.geometry.side_k};
  }
};

// The median of five codewords, which a stray one does not move.
template <class T>
DLO_DEVICE Compute<T> median_codeword(const Matrix<T> &codewords, int d) {
  constexpr int kSamples = 5;
  Compute<T> v[kSamples];
  for (int i = 0; i < kSamples; ++i) {
    v[i] = widen(codewords(static_cast<int>(int64_t{i} * codewords.rows / kSamples), d));
  }
  const auto low = fmax(fmin(v[0], v[1]), fmin(v[2], v[3]));
  const auto high = fmin(fmax(v[0], v[1]), fmax(v[2], v[3]));
  const auto median = fmax(fmin(low, high), fmin(fmax(low, high), v[4]));
  return isfinite(median) ? median : 0;
}

// 16-bit codewords are centred only if they still fit their type, as all within twice the centre
// do.
template <class T>
DLO_DEVICE Compute<T> centre_of(const Matrix<T> &codewords, int d) {
  const Compute<T> median = median_codeword(codewords, d);
  bool fits = true;
  if constexpr (kFitsTf32<T>) {
#pragma unroll 16
    for (int k = 0; k < codewords.rows; ++k) {
      const float value = widen(codewords(k, d));
      const float centred = widen(static_cast<T>(value - median));
      fits &= !isfinite(value) | ((centred + median == value) & (value - centred == median));
    }
  }
  return fits ? median : 0;
}

template <class T>
DLO_DEVICE double pack_codeword(const Image &image, int k) {
  using C = Compute<T>;
  const Codebook<C> codebook{image};
  const Matrix<T> codewords = image.matrix<T>(DLO_ENCODING_CODEWORDS);
  double bias = 0;
  for (int d = static_cast<int>(threadIdx.x); d < image.geometry.side_d;
       d += static_cast<int>(blockDim.x)) {
    const bool exists = k < codewords.rows && d < codewords.columns;
    const C centre = exists ? centre_of(codewords, d) : 0;
    const C centred = exists ? widen(codewords(k, d)) - centre : 0;
    if (k == 0) codebook.centre()[d] = centre;
    if (image.geometry.centred != nullptr) {
      codebook.template centred<T>()[k * image.geometry.side_d + d] = static_cast<T>(centred);
    }
    if (image.geometry.by_codeword != nullptr) codebook.by_codeword()(k, d) = centred;
    if (image.geometry.by_coordinate != nullptr) codebook.by_coordinate()(d, k) = centred;
    bias += centred * (centred + (kCentresX<T> ? 0.0 : 2.0 * centre));
  }
  return bias;
}

template <class T>
DLO_DEVICE double pull_bias(const Image &image, int k) {
  const Matrix<T> codewords = image.matrix<T>(DLO_ENCODING_CODEWORDS);
  const Matrix<T> grad = image.matrix<T>(DLO_ENCODING_OUT);
  double bias = 0;
  for (int d = static_cast<int>(threadIdx.x); k < codewords.rows && d < codewords.columns;
       d += static_cast<int>(blockDim.x)) {
    const Compute<T> centre = kCentresX<T> ? median_codeword(codewords, d) : 0;
    bias -= (widen(codewords(k, d)) - centre) * double{widen(grad(k, d))};
  }
  return bias;
}

// A block for each codeword of each codebook, and then one for each of each image.
template <class T>
DLO_DEVICE void prepare(const dlo_problem &problem, const dlo_encoding_geometry &geometry) {
  using C = Compute<T>;
  const auto packers = static_cast<unsigned>(geometry.codebooks * geometry.side_k);
  double bias = 0;
  C *result = nullptr, *rest = nullptr;
  if (blockIdx.x < packers) {
    const int64_t batch = blockIdx.x / geometry.side_k;
    const int k = static_cast<int>(blockIdx.x % geometry.side_k);
    const Image image{problem, geometry, batch, batch * problem.extent[DLO_ENCODING_IMAGES]};
    bias = pack_codeword<T>(image, k);
    result = Codebook<C>{image}.biases() + k;
    rest = Codebook<C>{image}.bias_rests() + k;
  } else {
    const Image image = Image::at(problem, geometry, (blockIdx.x - packers) / geometry.quad_k);
    const int k = static_cast<int>((blockIdx.x - packers) % geometry.quad_k);
    bias = pull_bias<T>(image, k);
    result = Codebook<C>{image}.pull_biases() + k;
    rest = Codebook<C>{image}.pull_bias_rests() + k;
  }
  bias = merge_lanes<Addition<double>>(bias, static_cast<int>(blockDim.x));
  if (threadIdx.x != 0) return;
  *result = static_cast<C>(bias);
  *rest = static_cast<C>(bias - *result);
}

}  // namespace dlo

#endif  // KERNELS_ENCODING_CODEBOOK_CUH_
