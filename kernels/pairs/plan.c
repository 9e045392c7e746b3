// Launches tiles.cuh.
#include "kernels/pairs/plan.h"

enum { MOST_GRID_ROWS = 65535 };

static const dlo_tile_shape shapes[DLO_TILE_KINDS] = {
    {&dlo_pairs_huge, DLO_HUGE_TILE, 1, 128},  {&dlo_pairs_wide, DLO_WIDE_TILE, 1.2},
    {&dlo_pairs_medium, DLO_MEDIUM_TILE, 1.5}, {&dlo_pairs_flat, DLO_FLAT_TILE, 3.7},
    {&dlo_pairs_tall, DLO_TALL_TILE, 1.3},
};

const dlo_tile_shape *dlo_tile_shape_of(const dlo_config *config) {
  for (int kind = 0; kind < DLO_TILE_KINDS; ++kind) {
    if (shapes[kind].variant == config->variant) return &shapes[kind];
  }
  return NULL;
}

static int kind_of(const dlo_config *config) { return (int)(dlo_tile_shape_of(config) - shapes); }

static int shared_bytes(const dlo_job *job, const dlo_tile_shape *shape) {
  const int buffers = 2 * (dlo_tile_rows(shape) + dlo_tile_columns(shape)) *
                      DLO_PAIRS_PITCH_VECTORS * DLO_VECTOR_BYTES;
  if (dlo_pairs_kernels_of(job)->stores_pairs && dlo_is_tall(shape)) {
    return buffers +
           dlo_tile_rows(shape) * (shape->columns + 1) * dlo_pairs_real_bytes(job->problem);
  }
  if (!dlo_pairs_kernels_of(job)->keeps_lists) return buffers;
  const int slots = dlo_is_tall(shape) ? (int)job->problem->attr[DLO_KNN_K].integer : DLO_KNN_LIST;
  return buffers + dlo_tile_rows(shape) * slots * 2 * dlo_pairs_real_bytes(job->problem);
}

static int vector_width(const dlo_problem *problem) {
  return DLO_VECTOR_BYTES / dlo_pairs_real_bytes(problem);
}

// A vector of the compute type is made of 8 bytes of a 16-bit operand.
static dlo_layout layout_of(const dlo_problem *problem, int operand) {
  const dlo_dim *coordinates = dlo_inner(problem, DLO_PAIRS_COORDINATES);
  if (coordinates->stride[operand] != 1) return DLO_STRIDED;
  uint64_t elements = (uintptr_t)problem->data[operand] / dlo_dtype_bytes(problem->dtype[operand]);
  for (const dlo_dim *dim = problem->dim; dim < coordinates; ++dim) {
    if (dim->size > 1) elements |= (uint64_t)dim->stride[operand];
  }
  return (elements | coordinates->size) % vector_width(problem) == 0 ? DLO_ALIGNED : DLO_UNALIGNED;
}

dlo_features dlo_pairs_features(const dlo_problem *problem) {
  dlo_features features = {
      .layout = dlo_max(layout_of(problem, DLO_PAIRS_X), layout_of(problem, DLO_PAIRS_Y))};
  for (int loop = 0; loop < DLO_PAIRS_LOOP_COUNT; ++loop) {
    features.extent[loop] = problem->extent[loop];
  }
  return features;
}

// Near the golden section of the tiles, and prime to their number.
static int32_t scattering_step(int32_t tiles) {
  for (int32_t step = (int32_t)(0.618 * tiles); step > 1; --step) {
    int32_t divisor = tiles;
    for (int32_t rest = step; rest != 0;) {
      const int32_t next = divisor % rest;
      divisor = rest;
      rest = next;
    }
    if (divisor == 1) return step;
  }
  return 1;
}

dlo_pairs_geometry dlo_pairs_divide(const dlo_job *job, const dlo_config *config) {
  const dlo_problem *problem = job->problem;
  const dlo_tile_shape *shape = dlo_tile_shape_of(config);
  const int64_t bands = dlo_ceil_div(problem->extent[DLO_PAIRS_ROWS], dlo_tile_rows(shape));
  const int64_t tiles = dlo_ceil_div(problem->extent[DLO_PAIRS_COLUMNS], dlo_tile_columns(shape));
  const int64_t split = config->param[DLO_SPLIT] > 1 ? config->param[DLO_SPLIT] : 0;
  const int64_t wanted =
      split * job->limits->multiprocessors / dlo_max(problem->extent[DLO_PAIRS_BATCHES] * bands, 1);
  const int64_t most = dlo_pairs_kernels_of(job)->most_parts != NULL
                           ? dlo_pairs_kernels_of(job)->most_parts(problem)
                           : MOST_GRID_ROWS;
  const int64_t part_tiles = dlo_max(dlo_ceil_div(tiles, dlo_clamp(wanted, 1, most)), 1);
  return (dlo_pairs_geometry){
      .bands = (uint32_t)bands,
      .tiles = (int32_t)tiles,
      .part_tiles = (int32_t)part_tiles,
      .parts = (int32_t)dlo_max(dlo_ceil_div(tiles, part_tiles), 1),
  };
}

dlo_pairs_geometry dlo_pairs_plan(const dlo_job *job, const dlo_config *config) {
  const dlo_problem *problem = job->problem;
  dlo_pairs_geometry geometry = dlo_pairs_divide(job, config);
  geometry.scratch = job->scratch;
  geometry.tile_step = dlo_pairs_kernels_of(job)->keeps_lists ? scattering_step(geometry.tiles) : 1;
  geometry.vectors_log2 =
      dlo_ceil_log2(dlo_min(dlo_pairs_row_vectors(problem), DLO_PAIRS_CHUNK_VECTORS));
  const int bytes = dlo_dtype_bytes(problem->dtype[DLO_PAIRS_X]);
  geometry.is_plain = bytes == dlo_pairs_real_bytes(problem);
  for (int slot = DLO_PAIRS_X; slot <= DLO_PAIRS_Y; ++slot) {
    const int64_t rows = problem->extent[DLO_PAIRS_ROWS + slot];
    const dlo_pairs_side side = {
        .pitch = bytes * dlo_pairs_stride(problem, DLO_PAIRS_ROWS + slot, slot),
        .stride = bytes * dlo_pairs_stride(problem, DLO_PAIRS_COORDINATES, slot),
        .last_row = (int32_t)rows - 1,
        .wrap_mask = (int32_t)dlo_ceil_pow2(rows / 2 + 1) - 1,
        .aligned = layout_of(problem, slot) == DLO_ALIGNED,
    };
    geometry.sides[slot] = side;
    geometry.is_plain &= side.aligned && dlo_abs(side.pitch) <= INT32_MAX;
  }
  return geometry;
}

bool dlo_pairs_launch_tiles(const dlo_job *job, const dlo_config *config,
                            const dlo_pairs_geometry *geometry) {
  const dlo_problem *problem = job->problem;
  const int kind = kind_of(config);
  const dlo_launch launch = {
      .kernel = &dlo_pairs_kernels_of(job)
                     ->tiled[kind][dlo_metric_of(problem)][dlo_pairs_are_double(problem)],
      .grid = {problem->extent[DLO_PAIRS_BATCHES] * geometry->bands, geometry->parts},
      .threads = DLO_PAIRS_THREADS,
      .shared_bytes = shared_bytes(job, &shapes[kind]),
      .problem = problem,
      .geometry = geometry,
  };
  return job->launch(job, &launch);
}

bool dlo_pairs_launch(const dlo_job *job, dlo_kernel *kernel, int64_t threads,
                      const void *geometry) {
  const dlo_launch launch = {
      .kernel = kernel,
      .grid = {dlo_ceil_div(threads, DLO_PAIRS_THREADS)},
      .threads = DLO_PAIRS_THREADS,
      .problem = job->problem,
      .geometry = geometry,
  };
  return job->launch(job, &launch);
}

static bool supports(const dlo_job *job, const dlo_config *config) {
  const dlo_problem *problem = job->problem;
  const int kind = kind_of(config);
  const bool needs_registers =
      dlo_pairs_are_double(problem) || dlo_metric_of(problem) == DLO_MINKOWSKI;
  const bool lists_fit =
      !dlo_pairs_kernels_of(job)->keeps_lists || problem->attr[DLO_KNN_K].integer <= DLO_KNN_LIST;
  return !(kind <= DLO_WIDE && needs_registers) && lists_fit &&
         shared_bytes(job, &shapes[kind]) <= job->limits->max_opt_in_bytes;
}

static bool run(const dlo_job *job, const dlo_config *config) {
  return dlo_pairs_kernels_of(job)->run(job, config);
}

#define TILED_VARIANT(text) {text, {[DLO_SPLIT] = {1, 2, 3, 4, 8, 16, 64, 256}}, supports, run}

const dlo_variant dlo_pairs_huge = TILED_VARIANT("huge");
const dlo_variant dlo_pairs_wide = TILED_VARIANT("wide");
const dlo_variant dlo_pairs_medium = TILED_VARIANT("medium");
const dlo_variant dlo_pairs_flat = TILED_VARIANT("flat");
const dlo_variant dlo_pairs_tall = TILED_VARIANT("tall");
