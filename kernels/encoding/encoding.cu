// Bound by the tensor cores, on which every sum over D, K or N is a product of matrices. A block
// takes a tile of rows through all steps while it is in the cache, so x is read from memory once.
// If one warp for each 32 coordinates can hold the gathered sums, that step is fused too.
#include "kernels/encoding/weigh.cuh"

namespace dlo {

// `next` is the tile that the block takes after this one, and may have no rows.
template <class T, bool kFused>
DLO_DEVICE void take_tile(const Tile<T> &tile, const Tile<T> &next) {
  const dlo_encoding_steps &steps = tile.image.geometry.steps;
  if (steps.squares) project<T, true>(tile);
  if (steps.pulls) project<T, false>(tile);
  // Other warps may still be reading the last tile's planes.
  if (!steps.squares && !steps.pulls) __syncthreads();
  if (kFused && next.rows > 0) next.prefetch();
  weigh<T, kFused>(tile);
  if (!steps.backward) return;
  if (steps.has_g && steps.gathers) total_bands(tile, DLO_PLANE_A);
  if (tile.image.geometry.of_the_scale.blocks > 0) total_bands(tile, DLO_PLANE_SCALE_TERMS);
  if (steps.spreads) spread(tile);
}

template <class T, bool kFused>
DLO_DEVICE void take_part(const dlo_problem &problem, const dlo_encoding_geometry &geometry,
                          int64_t task) {
  const bool gathers = kFused && warp_index() * kSide < geometry.side_d;
  // Left to itself, the compiler would spill the sums inside the loop that adds to them.
  Gatherer<T> parked(0, warp_index() * kSide);
  if (kFused) asm volatile("" : : "l"(&parked) : "memory");
  const auto gather = [&](auto step) {
    if (!gathers) return;
    Gatherer<T> gatherer = parked;
    step(gatherer);
    parked = gatherer;
  };
  each_run(problem, geometry, task, [&](const Image &image, int first, int end) {
    const int rows = min(static_cast<int>(problem.extent[DLO_ENCODING_N]), end * kSide);
    const auto tile_at = [&](int band) {
      return Tile<T>{image, band, min(kSide << geometry.bands_log2, rows - band * kSide)};
    };
    if (geometry.steps.squares || geometry.steps.pulls || kFused) tile_at(first).prefetch();
#pragma unroll 1
    for (int band = first; band < end; band += 1 << geometry.bands_log2) {
      const Tile<T> tile = tile_at(band);
      take_tile<T, kFused>(tile, tile_at(band + (1 << geometry.bands_log2)));
      gather([&](Gatherer<T> &sums) {
        sums.template add<false>(image, tile.plane(DLO_PLANE_V), tile.rows_of(DLO_ENCODING_X));
      });
    }
    if (!kFused || !geometry.steps.has_g) return;
    __syncthreads();
    gather([&](Gatherer<T> &sums) { sums.take_off_pulls(image, first, end); });
  });
  gather([&](Gatherer<T> &sums) { sums.finish(problem, geometry, task); });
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

#define GATHER_ENTRY(name, T, given)                                                     \
  DLO_BOUNDED_ENTRY(encoding_##name, dlo_encoding_geometry, DLO_ENCODING_GATHER_THREADS, \
                    sizeof(T) == 8 ? 2 : 3, dlo::gather_parts<T, given>)

#define ENTRIES(suffix, T, unused)            \
  ENTRY(prepare##suffix, T, dlo::prepare<T>)  \
  ENTRY(rows##suffix, T, dlo::take_rows<T>)   \
  ENTRY(fused##suffix, T, dlo::take_fused<T>) \
  GATHER_ENTRY(gather_given##suffix, T, true) \
  GATHER_ENTRY(gather##suffix, T, false)      \
  ENTRY(add_up##suffix, T, dlo::add_up<T>)
// NOLINTEND(bugprone-macro-parentheses)

DLO_FOR_FLOATS(ENTRIES, 0)
