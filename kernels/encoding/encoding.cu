// Bound by the tensor cores, on which every sum over D, K or N is a product of matrices. "fused"
// takes all steps in one pass over x, if a block can hold the gathered sums. Otherwise "rows" takes
// each tile through all steps but the gather while it is in the cache, and "gather" reads x again.
#include "kernels/encoding/fused.cuh"
#include "kernels/encoding/gather.cuh"
#include "kernels/encoding/tile.cuh"

namespace dlo {

template <class T>
DLO_DEVICE void take_tile(const Tile<T> &tile) {
  const dlo_encoding_steps &steps = tile.image.geometry.steps;
  if (steps.squares || steps.pulls) tile.prefetch();
  if (steps.squares) project<T, true>(tile);
  if (steps.pulls) project<T, false>(tile);
  // Other warps may still be reading the last tile's planes.
  if (!steps.squares && !steps.pulls) __syncthreads();
  weigh(tile);
  if (!steps.backward) return;
  if (steps.has_g && steps.gathers) total_bands(tile, DLO_PLANE_A);
  if (steps.sums_scale) total_bands(tile, DLO_PLANE_SCALE_TERMS);
  if (steps.spreads) spread(tile);
}

// Each part is one tile.
template <class T>
DLO_DEVICE void take_rows(const dlo_problem &problem, const dlo_encoding_geometry &geometry) {
#pragma unroll 1
  for (int64_t task = blockIdx.x; task < geometry.division.groups * geometry.division.parts;
       task += gridDim.x) {
    each_run(problem, geometry, task, [&](const Image &image, int first, int end) {
      const int rows = min(static_cast<int>(problem.extent[DLO_ENCODING_N]), end * kSide);
      take_tile(Tile<T>{image, first, rows - first * kSide});
    });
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
  GATHER_ENTRY(gather_given##suffix, T, true) \
  GATHER_ENTRY(gather##suffix, T, false)      \
  ENTRY(add_up##suffix, T, dlo::add_up<T>)

#define FUSED_ENTRIES(suffix, T)                     \
  ENTRY(fused##suffix, T, dlo::take_fused<T, false>) \
  ENTRY(fused_backward##suffix, T, dlo::take_fused<T, true>)
// NOLINTEND(bugprone-macro-parentheses)

DLO_FOR_FLOATS(ENTRIES, 0)
FUSED_ENTRIES(_f16, __half)
FUSED_ENTRIES(_bf16, __nv_bfloat16)
FUSED_ENTRIES(_f32, float)
