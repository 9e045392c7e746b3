// A block's tile of rows, whose pairs with the codewords lie in a few planes.
#ifndef KERNELS_ENCODING_TILE_CUH_
#define KERNELS_ENCODING_TILE_CUH_

#include "kernels/encoding/gather.cuh"

namespace dlo {

// Shared memory holds a product for each warp, each row's sum of V, and perhaps the planes.
template <class T>
struct Tile {
  using C = Compute<T>;

  const Image &image;
  int first_band, rows;

  DLO_DEVICE int warps() const { return static_cast<int>(blockDim.x) / kWarp; }
  DLO_DEVICE int bands() const { return (rows + kSide - 1) / kSide; }
  DLO_DEVICE int capacity() const { return image.geometry.tile_bands * kSide; }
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

  // An operand that has rows, from the tile's first to the image's last.
  DLO_DEVICE Matrix<T> rows_of(int slot) const {
    return image.matrix<T>(slot).from(first_band * kSide, 0);
  }
};

// A warp's share of Q or H for 32 codewords: one band, and a slice of the coordinates.
template <class T, bool kSquares, bool kFused>
DLO_DEVICE void project_slice(const Tile<T> &tile, int k) {
  using C = Compute<T>;
  const dlo_encoding_geometry &geometry = tile.image.geometry;
  const Codebook<C> codebook{tile.image};
  const int band = warp_index() % geometry.tile_bands, slice = warp_index() / geometry.tile_bands;
  if (band >= tile.bands()) return;
  const int steps = (geometry.quad_d + kStep - 1) / kStep;
  const int slices = tile.warps() / geometry.tile_bands;
  const int slice_steps = (steps + slices - 1) / slices;
  const int d = min(slice * slice_steps, steps) * kStep;
  Matrix<T> left = as_left(tile.rows_of(DLO_ENCODING_X).from(band * kSide, d));
  Matrix<T> grad = {};
  C *codewords = nullptr;
  if (kSquares) {
    codewords = codebook.by_codeword().own(k, d);
  } else {
    grad = as_right(tile.image.template matrix<T>(DLO_ENCODING_OUT).from(k, d));
  }
  C *centres = codebook.centre() + d + own_column();
  const bool reads_first = k == 0 && (kSquares || !geometry.steps.squares);
  Product<C> product;
  C norms[kQuad] = {};
#pragma unroll 1
  for (int left_steps = min(slice_steps, steps - d / kStep); left_steps > 0; --left_steps) {
    if (reads_first) left.prefetch(kFused ? tile.capacity() : 0, kFused ? 0 : kStepsAhead * kStep);
    const Quad<C> centre = quad_at(centres);
    const Patch<C> right = kSquares ? Packed<C>::take(codewords) : grad.load();
    Patch<C> points = left.load();
    each_of_four([&](int i) {
      C norm = 0;
      each_of_four([&](int j) {
        const C centred = points.at[i][j] - centre.at[j];
        norm += centred * centred;
        if (kCentresX<T>) points.at[i][j] = centred;
      });
      norms[i] += norm;
    });
    product.template add<kFitsTf32<T>, kFitsTf32<T>>(points, right);
    left = left.from(0, kStep);
    grad = grad.from(0, kStep);
    centres += kStep;
  }
  C *shared = tile.products() + (warp_index() * kSide * kSide + lane_index() * kQuad);
  each_of_four([&](int i) {
    const C norm = kSquares ? row_total(norms[i]) : 0;
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      Quad<C> quad;
      each_of_four([&](int j) {
        quad.at[j] = kSquares ? norm - 2 * product.half[h].at[i][j] : product.half[h].at[i][j];
      });
      quad_at(shared + (2 * i + h) * kWarp * kQuad) = quad;
    }
  });
}

// Fills a plane with Q or H.
template <class T, bool kSquares, bool kFused>
DLO_DEVICE void project(const Tile<T> &tile) {
  using C = Compute<T>;
  constexpr int kProductQuads = kSide * kSide / kQuad;
  const dlo_encoding_geometry &geometry = tile.image.geometry;
#pragma unroll 1
  for (int chunk = 0; chunk < geometry.side_k; chunk += kSide) {
    project_slice<T, kSquares, kFused>(tile, chunk);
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
           at += geometry.tile_bands * kProductQuads) {
        const Quad<C> slice = quad_at(tile.products() + at * kQuad);
        each_of_four([&](int j) { sum.at[j] += slice.at[j]; });
      }
      each_of_four([&](int j) {
        const C value = finite_or_nan(sum.at[j] + bias.at[j]);
        sum.at[j] = kSquares && value < 0 ? 0 : value;
      });
      quad_at(&plane(row, k)) = sum;
    }
    __syncthreads();
  }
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
  const int row = warp_index() % geometry.tile_bands * kSide;
  if (row >= tile.rows) return;
#pragma unroll 1
  for (int d = warp_index() / geometry.tile_bands * kSide; d < geometry.side_d;
       d += tile.warps() / geometry.tile_bands * kSide) {
    Product<C> product;
    if (geometry.steps.has_g) {
      Matrix<C> left = as_left(tile.plane(DLO_PLANE_A).from(row, 0));
      Matrix<T> right =
          as_right(tile.image.template matrix<T>(DLO_ENCODING_OUT).from(0, d).transposed());
#pragma unroll 1
      for (int k = 0; k < geometry.quad_k; k += kStep) {
        const Patch<C> assigned = left.load();
        product.template add<false, kFitsTf32<T>>(assigned, right.load());
        left = left.from(0, kStep);
        right = right.from(0, kStep);
      }
    }
    if (geometry.steps.has_v) {
      Matrix<C> left = as_left(tile.plane(DLO_PLANE_V).from(row, 0));
      C *codewords = codebook.by_coordinate().own(d, 0);
#pragma unroll 1
      for (int k = 0; k < geometry.quad_k; k += kStep) {
        product.template add<false, kFitsTf32<T>>(left.load(), Packed<C>::take(codewords));
        left = left.from(0, kStep);
      }
      const Matrix<T> x = as_left(tile.rows_of(DLO_ENCODING_X).first_rows(tile.rows).from(row, d));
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
    const Matrix<T> result =
        as_left(tile.rows_of(DLO_ENCODING_GRAD_X).first_rows(tile.rows).from(row, d));
    result.store(product.half[0]);
    result.from(0, kStep).store(product.half[1]);
  }
}

}  // namespace dlo

#endif  // KERNELS_ENCODING_TILE_CUH_
