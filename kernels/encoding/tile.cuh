// A block's tile of rows, whose pairs with the codewords lie in a few planes.
#ifndef KERNELS_ENCODING_TILE_CUH_
#define KERNELS_ENCODING_TILE_CUH_

#include "kernels/encoding/codebook.cuh"
#include "kernels/encoding/weigh.cuh"

namespace dlo {

// Shared memory holds a product for each warp, each row's sum of V, and perhaps the planes.
template <class T>
struct Tile {
  using C = Compute<T>;

  const Image &image;
  int first_band, rows;

  DLO_DEVICE int warps() const { return static_cast<int>(blockDim.x) / kWarp; }
  DLO_DEVICE int bands() const { return (rows + kSide - 1) / kSide; }
  DLO_DEVICE int capacity() const { return kSide << image.geometry.bands_log2; }

  // The warps are dealt out to the bands, and those of a band share its coordinates.
  DLO_DEVICE int own_row() const { return warp_index() * kSide & (capacity() - 1); }
  DLO_DEVICE int slices() const { return warps() >> image.geometry.bands_log2; }
  DLO_DEVICE int own_slice() const { return warp_index() >> image.geometry.bands_log2; }
  DLO_DEVICE int own_coordinate() const { return own_slice() * image.geometry.slice_steps * kStep; }

  DLO_DEVICE C *products() const { return dynamic_shared<C>(); }
  DLO_DEVICE C *row_sums() const { return products() + warps() * kSide * kSide; }

  DLO_DEVICE Matrix<C> plane(int which) const {
    const dlo_encoding_geometry &geometry = image.geometry;
    const int64_t area = int64_t{capacity()} * geometry.plane_pitch;
    const int count = geometry.steps.backward ? DLO_PLANE_COUNT : 1;
    C *planes = geometry.planes != nullptr
                    ? static_cast<C *>(geometry.planes) + blockIdx.x * area * count
                    : row_sums() + capacity();
    return Matrix<C>::dense(planes + which * area, rows, geometry.quad_k, geometry.plane_pitch);
  }

  DLO_DEVICE Matrix<T> rows_of(int slot) const {
    return image.matrix<T>(slot).from(first_band * kSide, 0).first_rows(rows);
  }

  // Asks the L2 for all of x that the warp will project.
  DLO_DEVICE void prefetch() const {
    const Matrix<T> x = as_left(rows_of(DLO_ENCODING_X), own_row(), own_coordinate());
#pragma unroll 1
    for (int step = 0; step < image.geometry.slice_steps; ++step) x.prefetch(step);
  }
};

// A warp's share of Q or H for 32 codewords: one band, and a slice of the coordinates.
template <class T, bool kSquares>
DLO_DEVICE void project_slice(const Tile<T> &tile, int k) {
  using C = Compute<T>;
  const dlo_encoding_geometry &geometry = tile.image.geometry;
  const Codebook<C> codebook{tile.image};
  if (tile.own_row() >= tile.rows) return;
  const int d = tile.own_coordinate();
  const Matrix<T> x = as_left(tile.rows_of(DLO_ENCODING_X), tile.own_row(), d);
  const Matrix<T> grad = kSquares ? Matrix<T>::dense(nullptr, 0, 0, 0)
                                  : as_right(tile.image.template matrix<T>(DLO_ENCODING_OUT), k, d);
  Projection<T> projection;
  with_cursors<DLO_QUADS_ACROSS>(x, grad, [&](auto left, auto grads) {
    C *codewords = kSquares ? codebook.by_codeword().own(k, d) : nullptr;
    C *centres = codebook.centre() + d + own_column();
#pragma unroll 1
    for (int columns = min(geometry.slice_steps * kStep, geometry.quad_d - d); columns > 0;
         columns -= kStep, centres += kStep) {
      const Quad<C> centre = quad_at(centres);
      const Patch<C> right = kSquares ? Packed<C>::take(codewords) : grads.next();
      projection.add(left.next(), centre, right);
    }
  });
  C *shared = tile.products() + (warp_index() * kSide * kSide + lane_index() * kQuad);
  const Product<C> product = projection.template finish<kSquares>();
  each_of_four([&](int i) {
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      Quad<C> quad;
      each_of_four([&](int j) { quad.at[j] = product.half[h].at[i][j]; });
      quad_at(shared + (2 * i + h) * kWarp * kQuad) = quad;
    }
  });
}

// Fills a plane with Q or H.
template <class T, bool kSquares>
DLO_DEVICE void project(const Tile<T> &tile) {
  using C = Compute<T>;
  constexpr int kProductQuads = kSide * kSide / kQuad;
  const dlo_encoding_geometry &geometry = tile.image.geometry;
#pragma unroll 1
  for (int chunk = 0; chunk < geometry.side_k; chunk += kSide) {
    project_slice<T, kSquares>(tile, chunk);
    __syncthreads();
    const Codebook<C> codebook{tile.image};
    const Matrix<C> plane = tile.plane(kSquares ? DLO_PLANE_V : DLO_PLANE_SCALE_TERMS);
#pragma unroll 1
    for (int entry = static_cast<int>(threadIdx.x); entry < tile.bands() * kProductQuads;
         entry += static_cast<int>(blockDim.x)) {
      const int piece = entry % kProductQuads / kWarp;
      const int row = entry / kProductQuads * kSide + left_row() + piece / 2;
      const int k = chunk + piece % 2 * kStep + own_column();
      if (row >= tile.rows || k >= geometry.quad_k) continue;
      const Quad<C> bias = quad_at((kSquares ? codebook.biases() : codebook.pull_biases()) + k);
      Quad<C> sum = {};
#pragma unroll 4
      for (int at = entry; at < tile.warps() * kProductQuads;
           at += kProductQuads << geometry.bands_log2) {
        const Quad<C> slice = quad_at(tile.products() + at * kQuad);
        each_of_four([&](int j) { sum.at[j] += slice.at[j]; });
      }
      each_of_four([&](int j) { sum.at[j] = with_bias<kSquares>(sum.at[j], bias.at[j]); });
      quad_at(&plane(row, k)) = sum;
    }
    __syncthreads();
  }
}

// Every eighth codeword of a row of the planes.
template <class T>
struct PlaneRow {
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

  static DLO_DEVICE bool has(int) { return true; }
  DLO_DEVICE C scale(int k) const {
    return widen(tile.image.template matrix<T>(DLO_ENCODING_FACTORS)(k, 0));
  }
  DLO_DEVICE C bias_rest(int k) const { return Codebook<C>{tile.image}.bias_rests()[k]; }
  DLO_DEVICE C pull_bias_rest(int k) const { return Codebook<C>{tile.image}.pull_bias_rests()[k]; }
  DLO_DEVICE T &pair(int slot, int k) const { return tile.rows_of(slot)(row, k); }
};

template <class T>
DLO_DEVICE void weigh(const Tile<T> &tile) {
  using C = Compute<T>;
  const dlo_encoding_geometry &geometry = tile.image.geometry;
  const int codewords = static_cast<int>(tile.image.problem.extent[DLO_ENCODING_K]);
  const int lane = static_cast<int>(threadIdx.x) % kRowLanes;
#pragma unroll 1
  for (int row = static_cast<int>(threadIdx.x) / kRowLanes; row < tile.bands() * kSide;
       row += static_cast<int>(blockDim.x) / kRowLanes) {
    const auto of_plane = [&](int which) { return &tile.plane(which)(row, 0); };
    PlaneRow<T> own{tile,
                    row,
                    row < tile.rows ? codewords : 0,
                    of_plane(DLO_PLANE_V),
                    of_plane(DLO_PLANE_A),
                    of_plane(DLO_PLANE_SCALE_TERMS)};
    const Weigher<T, PlaneRow<T>> weigher{own, geometry.steps};
    if (!geometry.steps.backward) {
      weigher.forward();
    } else if (const C sum = weigher.backward(); lane == 0) {
      tile.row_sums()[row] = sum;
    }
    if (const int k = codewords + ((lane - codewords) & (kRowLanes - 1)); k < geometry.quad_k) {
      own.v[k] = 0;
      if (geometry.steps.backward) own.a[k] = own.terms[k] = 0;
    }
    if (geometry.weights == nullptr || row >= tile.rows) continue;
    C *staged = &tile.image.template staged_weights<C>()(tile.first_band * kSide + row, 0);
    for (int k = lane; k < geometry.quad_k; k += kRowLanes) staged[k] = own.v[k];
  }
  __syncthreads();
}

// Each band's sums over its rows of A and of the scale's terms.
template <class T>
DLO_DEVICE void total_bands(const Tile<T> &tile, int which) {
  const Matrix<Compute<T>> plane = tile.plane(which);
  const int chunks = tile.image.geometry.side_k / kSide;
  // The last warps have the least other work, and each plane starts at another.
  const int warp = (2 * tile.warps() - 1 - warp_index() + which % 2) % tile.warps();
#pragma unroll 1
  for (int task = warp; task < tile.bands() * chunks; task += tile.warps()) {
    const int band = task / chunks, k = task % chunks * kSide + lane_index();
    if (k >= plane.columns) continue;
    Compute<T> totals[kQuad] = {};
#pragma unroll
    for (int i = 0; i < kSide; ++i) {
      if (band * kSide + i < tile.rows) totals[i % kQuad] += plane(band * kSide + i, k);
    }
    tile.image.template totals<Compute<T>>(tile.first_band + band, which)[k] =
        (totals[0] + totals[1]) + (totals[2] + totals[3]);
  }
}

// The tile's rows of grad_x. A warp takes 32 coordinates of a band at a time.
template <class T>
DLO_DEVICE void spread(const Tile<T> &tile) {
  using C = Compute<T>;
  const dlo_encoding_geometry &geometry = tile.image.geometry;
  const Codebook<C> codebook{tile.image};
  const int row = tile.own_row();
  if (row >= tile.rows) return;
#pragma unroll 1
  for (int d = tile.own_slice() * kSide; d < geometry.side_d; d += tile.slices() * kSide) {
    Product<C> product;
    // Adds the plane's rows times what `next` gives.
    const auto multiply = [&](int plane, auto next) {
      auto left = as_left(tile.plane(plane), row, 0).template cursor<DLO_QUADS_ACROSS>();
#pragma unroll 1
      for (int k = 0; k < geometry.quad_k; k += kStep) {
        const Patch<C> right = next();
        product.template add<false, kFitsTf32<T>>(left.next(), right);
      }
    };
    if (geometry.steps.has_g) {
      Matrix<T> grad = as_right(tile.image.template matrix<T>(DLO_ENCODING_OUT).transposed(), d, 0);
      if (grad.quads == DLO_QUADS_DOWN) {
        auto cursor = grad.template cursor<DLO_QUADS_DOWN>();
        multiply(DLO_PLANE_A, [&] { return cursor.next(); });
      } else {
        multiply(DLO_PLANE_A, [&] { return grad.next(); });
      }
    }
    if (geometry.steps.has_v) {
      C *codewords = codebook.by_coordinate().own(d, 0);
      multiply(DLO_PLANE_V, [&] { return Packed<C>::take(codewords); });
      const Matrix<T> x = as_left(tile.rows_of(DLO_ENCODING_X), row, d);
      const Patch<C> points[2] = {x.load(), x.from(0, kStep).load()};
      const Quad<C> sums = quad_at(tile.row_sums() + row + left_row());
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        const Quad<C> centre = quad_at(codebook.centre() + d + h * kStep + own_column());
        each_of_patch([&](int i, int j) {
          product.half[h].at[i][j] -= sums.at[i] * (points[h].at[i][j] - centre.at[j]);
        });
      }
    }
    const Matrix<T> result = as_left(tile.rows_of(DLO_ENCODING_GRAD_X), row, d);
    result.store(product.half[0]);
    result.from(0, kStep).store(product.half[1]);
  }
}

}  // namespace dlo

#endif  // KERNELS_ENCODING_TILE_CUH_
