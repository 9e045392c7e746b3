// Bound by moving the features once. A thread takes one input value, whose features are scattered
// over a row, so "tile" passes whole rows through shared memory and moves them as 16-byte vectors.
// "direct" takes what does not fit a tile.
#include "kernels/device/vector.cuh"
#include "kernels/freq_encode/value.cuh"

namespace dlo {

template <class C>
DLO_DEVICE void share_bands(const dlo_problem &problem) {
  Band<C> *bands = dynamic_shared<Band<C>>();
#pragma unroll 1
  for (int f = static_cast<int>(threadIdx.x); f < problem.extent[DLO_FREQ_BANDS];
       f += static_cast<int>(blockDim.x)) {
    bands[f] = Band<C>::of({problem, 0, 0}, f);
  }
}

// Calls move(element of WIDE, its place in the tile) for rows that are not one contiguous run.
template <class W, class Move>
DLO_DEVICE void each_feature(const dlo_problem &problem, int64_t first_row, int rows, Move move) {
  const dlo_dim *features = dlo_inner(&problem, DLO_FREQ_FEATURES);
  const int width = static_cast<int>(features->size);
#pragma unroll 2
  for (int i = static_cast<int>(threadIdx.x); i < rows * width; i += static_cast<int>(blockDim.x)) {
    const int row = small_divide(i, width);
    move(operand<W>(
             problem,
             DLO_FREQ_WIDE)[dlo_locate(&problem, DLO_FREQ_ROWS, first_row + row).of[DLO_FREQ_WIDE] +
                            (i - row * width) * features->stride[DLO_FREQ_WIDE]],
         i);
  }
}

// The rows of a block, and its values as one array in the order of the rows.
struct TileRows {
  const dlo_problem &problem;
  const dlo_freq_tile_geometry &geometry;
  int64_t first;
  int count, width;

  // Calls visit(offset in the operand, i) for each value.
  template <class Visit>
  DLO_DEVICE void each_value(int slot, Visit visit) const {
    const int threads = static_cast<int>(blockDim.x);
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x); i < count * width; i += threads) {
      int64_t offset = first * width + i;
      if (!geometry.dense_values) {
        const int row = small_divide(i, width);
        offset = value_offset(problem, slot, dlo_locate(&problem, DLO_FREQ_ROWS, first + row),
                              i - row * width);
      }
      visit(offset, i);
    }
  }

  // Among so many writes a read takes long, and a block could do nothing meanwhile.
  DLO_DEVICE void prefetch(int slot) const {
    constexpr int kLineBytes = 128;
    const int row_bytes = width << dlo_dtype_log2_bytes(problem.dtype[slot]);
    const int64_t ahead = first + geometry.rows_ahead;
    const int byte = static_cast<int>(threadIdx.x) * kLineBytes;
    if (byte < count * row_bytes && ahead + count <= problem.extent[DLO_FREQ_ROWS]) {
      prefetch_to_l2(operand<char>(problem, slot) + ahead * row_bytes + byte);
    }
  }

  template <class C>
  DLO_DEVICE void start_staging(int slot, C *staged) const {
    each_value(slot, [&](int64_t offset, int i) {
      if (sizeof(C) == sizeof(double) || problem.dtype[slot] == DLO_F32) {
        __pipeline_memcpy_async(staged + i, operand<C>(problem, slot) + offset, sizeof(C));
      } else {
        staged[i] = load_real<C>(problem, slot, offset);
      }
    });
  }
};

template <class W, bool kExpand>
DLO_DEVICE void freq_tile(const dlo_problem &problem, const dlo_freq_tile_geometry &geometry) {
  using C = Compute<W>;
  const int values = static_cast<int>(problem.extent[DLO_FREQ_VALUES]);
  const int width = static_cast<int>(problem.extent[DLO_FREQ_FEATURES]);
  const int band_count = static_cast<int>(problem.extent[DLO_FREQ_BANDS]);
  const int64_t first_row = int64_t{blockIdx.x} * geometry.tile_rows;
  const int rows =
      static_cast<int>(dlo_min(geometry.tile_rows, problem.extent[DLO_FREQ_ROWS] - first_row));
  const TileRows tile_rows{problem, geometry, first_row, rows, values};
  const Band<C> *bands = dynamic_shared<Band<C>>();
  C *xs = reinterpret_cast<C *>(dynamic_shared<Band<C>>() + band_count);
  C *variances = xs + geometry.variance_start;
  C *narrows = xs + geometry.narrow_start;
  W *run = operand<W>(problem, DLO_FREQ_WIDE) + first_row * width;
  W *tile = mirror(reinterpret_cast<W *>(xs + geometry.tile_start), run);

  if constexpr (!kExpand) {
    if (geometry.dense) {
      start_staging(tile, run, rows * width);
    } else {
      each_feature<W>(problem, first_row, rows,
                      [&](const W &feature, int i) { tile[i] = feature; });
    }
  }
  tile_rows.start_staging(DLO_FREQ_X, xs);
  if (geometry.variance_start > 0) tile_rows.start_staging(DLO_FREQ_VARIANCE, variances);
  if (kExpand && geometry.narrow_start > 0) tile_rows.start_staging(DLO_FREQ_NARROW, narrows);
  __pipeline_commit();
  if (kExpand && geometry.rows_ahead > 0) {
    tile_rows.prefetch(DLO_FREQ_X);
    if (geometry.variance_start > 0) tile_rows.prefetch(DLO_FREQ_VARIANCE);
  }
  share_bands<C>(problem);
  finish_staging();

  const bool skewed = geometry.skewed;
#pragma unroll 1
  for (int item = static_cast<int>(threadIdx.x); item < geometry.items;
       item += static_cast<int>(blockDim.x)) {
    const int major = small_divide(item, geometry.minors);
    const auto at = [&](dlo_freq_index index) {
      return item * index.per_item + major * index.per_major;
    };
    const int i = at(geometry.value);
    if (i >= rows * values) continue;
    int first = 0;
    if (skewed) {
      first = at(geometry.skew) >> geometry.skew_shift;
      first -= small_divide(first, geometry.bands) * band_count;
    }
    W *own = tile + at(geometry.feature);
    const Features<W, int> features{own + geometry.with_sin, own + geometry.with_cos,
                                    geometry.per_band,
                                    tile + geometry.input_start + at(geometry.input)};
    if constexpr (kExpand && std::is_same_v<C, float>) {
      if (geometry.plain && fabsf(xs[i]) <= DLO_FREQ_FAST_RANGE) {
        expand_plainly(problem, geometry, xs[i], features, first);
        continue;
      }
    }
    const Value<W, kExpand> value{
        {problem, 0, 0}, xs[i], variances[i], geometry.narrow_start > 0 ? narrows[i] : 1};
    const C total = value.apply(features, skewed, first, [&](int f) { return bands[f]; });
    if constexpr (!kExpand) xs[i] = total;
  }

  if (kExpand && geometry.dense) return unstage(run, tile, rows * width);
  __syncthreads();
  if constexpr (!kExpand) {
    tile_rows.each_value(DLO_FREQ_NARROW, [&](int64_t offset, int i) {
      store_real(problem, DLO_FREQ_NARROW, offset, xs[i]);
    });
  } else {
    each_feature<W>(problem, first_row, rows, [&](W &feature, int i) { feature = tile[i]; });
  }
}

template <class W, bool kExpand>
DLO_DEVICE void freq_direct(const dlo_problem &problem, const dlo_freq_direct_geometry &geometry) {
  using C = Compute<W>;
  if (geometry.shared_tables) share_bands<C>(problem);
  __syncthreads();
  const int64_t values = problem.extent[DLO_FREQ_VALUES];
  const int64_t item = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const int64_t row = item / values;
  const int64_t column = item - row * values;
  if (row >= problem.extent[DLO_FREQ_ROWS]) return;
  const dlo_offsets offsets = dlo_locate(&problem, DLO_FREQ_ROWS, row);
  const auto input = [&](int slot) {
    if (problem.data[slot] == nullptr) return C{1};
    return load_real<C>(problem, slot, value_offset(problem, slot, offsets, column));
  };
  const Value<W, kExpand> value{
      {problem, offsets.of[DLO_FREQ_FREQUENCIES], offsets.of[DLO_FREQ_WEIGHTS]},
      input(DLO_FREQ_X),
      input(DLO_FREQ_VARIANCE),
      kExpand ? input(DLO_FREQ_NARROW) : 1};
  const dlo_freq_columns &columns = geometry.columns;
  const int64_t stride = dlo_inner(&problem, DLO_FREQ_FEATURES)->stride[DLO_FREQ_WIDE];
  W *wide = operand<W>(problem, DLO_FREQ_WIDE) + offsets.of[DLO_FREQ_WIDE];
  W *own = wide + (columns.sine + column * columns.per_value) * stride;
  const Features<W, int64_t> features{own, own + columns.cosine * stride, columns.per_band * stride,
                                      wide + (columns.input + column) * stride};
  const C total = value.apply(features, false, 0, [&](int f) {
    return geometry.shared_tables ? dynamic_shared<Band<C>>()[f] : Band<C>::of(value.tables, f);
  });
  if constexpr (!kExpand) {
    store_real(problem, DLO_FREQ_NARROW, value_offset(problem, DLO_FREQ_NARROW, offsets, column),
               total);
  }
}

}  // namespace dlo

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ENTRIES(suffix, W, name, expand)                                               \
  DLO_ENTRY(name##_tile##suffix, dlo_freq_tile_geometry, 2, dlo::freq_tile<W, expand>) \
  DLO_ENTRY(name##_direct##suffix, dlo_freq_direct_geometry, 2, dlo::freq_direct<W, expand>)
// NOLINTEND(bugprone-macro-parentheses)

DLO_FOR_FLOATS(ENTRIES, freq_expand, true)
DLO_FOR_FLOATS(ENTRIES, freq_contract, false)
