// Bound by the tensor cores, on which every sum over D, K or N is a product of matrices. A block
// takes a tile of rows through all steps while it is in the cache, so x is read from memory once.
// If one warp for each 32 coordinates can hold the gathered sums, that step is fused too.
#include "kernels/encoding/weigh.cuh"

namespace dlo {

template <class T, bool kFused>
DLO_DEVICE void take_tile(const Tile<T> &tile) {
  const dlo_encoding_steps &steps = tile.image.geometry.steps;
  if (steps.squares) project<T, true, kFused>(tile);
  if (steps.pulls) project<T, false, kFused>(tile);
  // Other warps may still be reading the last tile's planes.
  if (!steps.squares && !steps.pulls) __syncthreads();
  weigh<T, kFused>(tile);
  if (!steps.backward) return;
  if (steps.has_g && steps.gathers) total_bands(tile, DLO_PLANE_A);
  if (tile.image.geometry.of_the_scale.blocks > 0) total_bands(tile, DLO_PLANE_SCALE_TERMS);
  if (steps.spreads) spread(tile);
}

template <class T, bool kFused>
DLO_DEVICE void take_part(const dlo_problem &problem, const dlo_encoding_geometry &geometry,
                          int64_t task) {
  const int d = warp_index() * kSide;
  const bool gathers = kFused && d < geometry.side_d;
  Gatherer<T> gatherer(0, d);
  const int64_t group = task / geometry.division.parts;
  const Image start = Image::of_group(problem, geometry, group);
  start.each_run(
      task - group * geometry.division.parts, [&](const Image &image, int first, int end) {
        const int rows = min(static_cast<int>(problem.extent[DLO_ENCODING_N]), end * kSide);
#pragma unroll 1
        for (int band = first; band < end; band += geometry.tile_bands) {
          const Tile<T> tile{image, band, min(geometry.tile_bands * kSide, rows - band * kSide)};
          take_tile<T, kFused>(tile);
          if (!gathers) continue;
          gatherer.template add<false>(image, tile.plane(DLO_PLANE_V),
                                       tile.rows_of(DLO_ENCODING_X).first_rows(tile.rows));
        }
        if (!kFused || !geometry.steps.has_g) return;
        __syncthreads();
        if (gathers) gatherer.take_off_pulls(image, first, end);
      });
  if (gathers) gatherer.finish(start, task);
}

template <class T>
DLO_DEVICE void take_fused(const dlo_problem &problem, const dlo_encoding_geometry &geometry) {
  take_part<T, true>(problem, geometry, blockIdx.x);
}

template <class T>
DLO_DEVICE void take_rows(const dlo_problem &problem, const dlo_encoding_geometry &geometry) {
#pragma unroll 1
  for (int64_t task = blockIdx.x; task < geometry.division.groups * geometry.division.parts;
       task += gridDim.x) {
    take_part<T, false>(problem, geometry, task);
  }
}

template <class T>
constexpr int kMostThreads = DLO_MAX_THREADS * sizeof(float) / sizeof(Compute<T>);

}  // namespace dlo

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ENTRY(name, T, ...) \
  DLO_BOUNDED_ENTRY(encoding_##name, dlo_encoding_geometry, dlo::kMostThreads<T>, 1, __VA_ARGS__)

#define ENTRIES(suffix, T, unused)                           \
  ENTRY(prepare##suffix, T, dlo::prepare<T>)                 \
  ENTRY(rows##suffix, T, dlo::take_rows<T>)                  \
  ENTRY(fused##suffix, T, dlo::take_fused<T>)                \
  ENTRY(gather_given##suffix, T, dlo::gather_parts<T, true>) \
  ENTRY(gather##suffix, T, dlo::gather_parts<T, false>)      \
  ENTRY(add_up##suffix, T, dlo::add_up<T>)
// NOLINTEND(bugprone-macro-parentheses)

DLO_FOR_FLOATS(ENTRIES, 0)
