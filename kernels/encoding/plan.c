#include "kernels/encoding/plan.h"

enum {
  MOST_TASKS = 4096,
  // The partial sums take so many values, or so many for each pair of a row and a codeword.
  FREE_PARTIALS = 5 << 19,
  PARTIALS_PER_PAIR = 2,
};

static bool has_quads_along(const dlo_problem *problem, int slot, int loop, int64_t pitch) {
  const dlo_dim *run = dlo_inner(problem, loop);
  uint64_t elements =
      (uintptr_t)problem->data[slot] >> dlo_dtype_log2_bytes(problem->dtype[slot]) | run->size;
  for (int d = 0; d < problem->first[DLO_ENCODING_LOOP_COUNT]; ++d) {
    const dlo_dim *dim = &problem->dim[d];
    if (dim != run && dim->size > 1) elements |= (uint64_t)dim->stride[slot];
  }
  return run->stride[slot] == 1 && elements % DLO_ENCODING_QUAD == 0 &&
         dlo_abs(pitch) <= INT32_MAX / DLO_ENCODING_SIDE;
}

dlo_matrix_layout dlo_encoding_layout(const dlo_problem *problem, int slot) {
  int loops[2];
  dlo_encoding_loops_of(problem, slot, loops);
  const dlo_dim *rows = dlo_inner(problem, loops[0]);
  const dlo_dim *columns = dlo_inner(problem, loops[1]);
  const bool down = dlo_lies_down(rows->stride[slot], columns->stride[slot]);
  const int loop = loops[down ? 0 : 1];
  const int64_t pitch = (down ? columns : rows)->stride[slot];
  const bool has_quads = has_quads_along(problem, slot, loop, pitch);
  return (dlo_matrix_layout){
      rows->stride[slot],
      columns->stride[slot],
      (int32_t)rows->size,
      (int32_t)columns->size,
      !has_quads ? DLO_NO_QUADS
      : down     ? DLO_QUADS_DOWN
                 : DLO_QUADS_ACROSS,
      has_quads && dlo_runs_are_aligned(problem, DLO_ENCODING_LOOP_COUNT, loop, slot),
  };
}

typedef struct {
  uintptr_t next;
  int value_bytes;
} arena;

static void *take(arena *scratch, bool needed, int64_t values) {
  if (!needed) return NULL;
  scratch->next += values * scratch->value_bytes;
  return (void *)(scratch->next - values * scratch->value_bytes);
}

dlo_encoding_plan dlo_plan_encoding(const dlo_problem *problem, void *scratch) {
  const int64_t *extent = problem->extent;
  const dlo_encoding_steps steps = dlo_encoding_steps_of(problem);
  const bool shares_codewords =
      dlo_loop_has_pitch(problem, DLO_ENCODING_BATCHES, DLO_ENCODING_CODEWORDS, 0);
  dlo_encoding_plan plan = {
      .geometry =
          {
              .steps = steps,
              .division = dlo_encoding_divide(problem, !steps.backward, 1, 1),
              .quad_k = (int32_t)dlo_round_up(extent[DLO_ENCODING_K], DLO_ENCODING_QUAD),
              .quad_d = (int32_t)dlo_round_up(extent[DLO_ENCODING_D], DLO_ENCODING_QUAD),
              .side_k = (int32_t)dlo_round_up(extent[DLO_ENCODING_K], DLO_ENCODING_SIDE),
              .side_d = (int32_t)dlo_round_up(extent[DLO_ENCODING_D], DLO_ENCODING_SIDE),
              .codebooks = shares_codewords ? 1 : extent[DLO_ENCODING_BATCHES],
          },
      .images = extent[DLO_ENCODING_BATCHES] * extent[DLO_ENCODING_IMAGES],
  };
  dlo_encoding_geometry *geometry = &plan.geometry;
  const dlo_encoding_division *whole = &geometry->division;
  const int64_t rows = dlo_encoding_rows(problem);
  const int64_t groups = dlo_max(whole->groups, 1);
  const int64_t partial = extent[DLO_ENCODING_K] * geometry->quad_d;
  const int64_t affordable =
      dlo_max(FREE_PARTIALS, PARTIALS_PER_PAIR * rows * extent[DLO_ENCODING_K]) / partial;
  const int64_t tasks = steps.gathers ? dlo_min(affordable, MOST_TASKS) : MOST_TASKS;
  plan.most_parts = dlo_clamp(tasks / groups, 1, whole->group_bands);
  // In shared memory, an odd number of quads puts neighbouring rows in different banks.
  geometry->plane_pitch = dlo_encoding_has_one_chunk(problem)
                              ? DLO_ENCODING_SIDE + DLO_ENCODING_QUAD
                              : geometry->quad_k;

  const bool has_tiles = steps.backward || steps.squares;
  const int64_t packed = geometry->codebooks * geometry->side_k * geometry->side_d;
  const int64_t plane_rows =
      dlo_most_plane_bands(problem) * DLO_ENCODING_BAND * (steps.backward ? DLO_PLANE_COUNT : 1);
  arena left = {(uintptr_t)scratch, dlo_compute_bytes(problem->dtype[DLO_ENCODING_X])};
  geometry->centres = take(&left, true, geometry->codebooks * geometry->side_d);
  geometry->biases = take(&left, true, geometry->codebooks * 2 * geometry->side_k);
  geometry->by_codeword = take(&left, steps.squares || dlo_can_fuse(problem), packed);
  geometry->by_coordinate = take(&left, steps.spreads && steps.has_v, packed);
  geometry->pull_biases = take(&left, steps.pulls, plan.images * 2 * geometry->quad_k);
  geometry->totals =
      take(&left, steps.backward, plan.images * whole->image_bands * 2 * geometry->quad_k);
  geometry->weights =
      take(&left, has_tiles && steps.gathers && steps.has_v, rows * geometry->quad_k);
  geometry->planes =
      take(&left, has_tiles && !dlo_encoding_has_one_chunk(problem), plane_rows * geometry->quad_k);
  geometry->partials =
      take(&left, steps.gathers && plan.most_parts > 1, groups * plan.most_parts * partial);
  plan.scratch_bytes = left.next - (uintptr_t)scratch;
  return plan;
}
