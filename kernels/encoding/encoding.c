// The GPU variants. `items` is the bands of a tile, or by how many "fused" prefetches. `split` is
// for the kernel that gathers.
#include "kernels/encoding/plan.h"

extern dlo_module dlo_encoding_module;

enum { WARP = 32, SUM_THREADS = 256 };
enum { PREPARE, ROWS, FUSED, FUSED_BACKWARD, GATHER_GIVEN, GATHER, ADD_UP, KERNEL_COUNT };

#define KERNELS(name) DLO_FLOAT_KERNELS(&dlo_encoding_module, "encoding_" name)
static dlo_kernel kernels[KERNEL_COUNT][DLO_FLOAT_DTYPE_COUNT] = {
    KERNELS("prepare"),      KERNELS("rows"),   KERNELS("fused"),  KERNELS("fused_backward"),
    KERNELS("gather_given"), KERNELS("gather"), KERNELS("add_up"),
};

static int value_bytes(const dlo_problem *problem) {
  return dlo_compute_bytes(problem->dtype[DLO_ENCODING_X]);
}

static int64_t slices_of(const dlo_problem *problem) {
  return dlo_ceil_div(problem->extent[DLO_ENCODING_D], DLO_ENCODING_SIDE);
}

static bool launch(const dlo_job *job, int kernel, int64_t blocks, int threads, int shared_bytes,
                   const dlo_encoding_plan *plan) {
  const dlo_launch launch = {
      .kernel = &kernels[kernel][job->problem->dtype[DLO_ENCODING_X]],
      .grid = {blocks},
      .threads = threads,
      .shared_bytes = shared_bytes,
      .problem = job->problem,
      .geometry = &plan->geometry,
  };
  return blocks == 0 || job->launch(job, &launch);
}

static int tile_bytes(const dlo_problem *problem, const dlo_config *config) {
  const int planes = !dlo_encoding_has_one_chunk(problem)                ? 0
                     : problem->attr[DLO_ENCODING_BACKWARD].integer != 0 ? DLO_PLANE_COUNT
                                                                         : 1;
  const int per_row = 1 + planes * (DLO_ENCODING_SIDE + DLO_ENCODING_QUAD);
  return value_bytes(problem) * DLO_ENCODING_SIDE *
         (config->param[DLO_THREADS] + config->param[DLO_ITEMS] * per_row);
}

static dlo_encoding_sum plan_sum(const dlo_job *job, const dlo_encoding_geometry *geometry,
                                 dlo_encoding_sum sum) {
  enum { THREAD_TERMS = 8 };
  const int64_t elements =
      geometry->division.groups * job->problem->extent[DLO_ENCODING_K] * sum.columns;
  // Neighbouring threads should read a whole sector, unless there are too few elements for that.
  const int most_ways = sum.columns == 1 ? SUM_THREADS : SUM_THREADS / 8;
  sum.ways_log2 = dlo_ceil_log2(dlo_min(dlo_ceil_div(sum.terms, THREAD_TERMS), most_ways));
  sum.blocks = dlo_ceil_div(elements, SUM_THREADS >> sum.ways_log2);
  return sum;
}

static bool prepare(const dlo_job *job, dlo_encoding_plan *plan, bool fused) {
  const dlo_problem *problem = job->problem;
  *plan = dlo_plan_encoding(problem, job->scratch);
  dlo_encoding_geometry *geometry = &plan->geometry;
  if (fused) {
    geometry->centred = geometry->by_codeword;
    geometry->by_codeword = geometry->by_coordinate = NULL;
  }
  for (int slot = 0; slot < DLO_MAX_OPERANDS; ++slot) {
    if (problem->data[slot] != NULL) geometry->layout[slot] = dlo_encoding_layout(problem, slot);
  }
  const int64_t blocks = geometry->codebooks * geometry->side_k +
                         (geometry->steps.pulls ? plan->images * geometry->quad_k : 0);
  const int threads = dlo_pow2_within(geometry->side_d, WARP, SUM_THREADS);
  return launch(job, PREPARE, blocks, threads, 0, plan);
}

// Returns the tasks: the parts of all groups.
static int64_t divide(const dlo_job *job, dlo_encoding_plan *plan, int64_t wanted) {
  dlo_encoding_division *cut = &plan->geometry.division;
  *cut = dlo_encoding_divide(job->problem, !plan->geometry.steps.backward,
                             dlo_min(wanted / cut->groups, plan->most_parts), 1);
  return cut->groups * cut->parts;
}

// Each group has left `scale_terms` rows of totals for the scale's gradient.
static bool add_up(const dlo_job *job, dlo_encoding_plan *plan, int64_t scale_terms) {
  const int64_t *extent = job->problem->extent;
  dlo_encoding_geometry *geometry = &plan->geometry;
  if (geometry->steps.sums_scale) {
    const char *terms = (char *)geometry->totals + geometry->quad_k * value_bytes(job->problem);
    geometry->of_the_scale =
        plan_sum(job, geometry,
                 (dlo_encoding_sum){terms, scale_terms, 2 * (int64_t)geometry->quad_k,
                                    .row_pitch = 1, .columns = 1});
  }
  if (geometry->steps.gathers && geometry->division.parts > 1) {
    geometry->of_parts = plan_sum(
        job, geometry,
        (dlo_encoding_sum){geometry->partials, geometry->division.parts,
                           extent[DLO_ENCODING_K] * geometry->quad_d, .row_pitch = geometry->quad_d,
                           .columns = (int32_t)extent[DLO_ENCODING_D]});
  }
  return launch(job, ADD_UP, geometry->of_the_scale.blocks + geometry->of_parts.blocks, SUM_THREADS,
                dlo_padded_states(SUM_THREADS) * (int)sizeof(double), plan);
}

static bool take_rows(const dlo_job *job, const dlo_config *config, dlo_encoding_plan plan) {
  const int bands = config->param[DLO_ITEMS];
  const int slices = config->param[DLO_THREADS] / WARP / bands;
  plan.geometry.bands_log2 = dlo_ceil_log2(bands);
  plan.geometry.slice_steps =
      (int32_t)dlo_ceil_div(plan.geometry.quad_d, slices * DLO_ENCODING_STEP);
  const dlo_encoding_division cut = plan.geometry.division =
      dlo_encoding_divide(job->problem, true, INT32_MAX, bands);
  const int64_t most =
      plan.geometry.planes != NULL ? dlo_most_plane_bands(job->problem) / bands : INT32_MAX;
  return launch(job, ROWS, dlo_min(cut.groups * cut.parts, most), config->param[DLO_THREADS],
                tile_bytes(job->problem, config), &plan);
}

static bool gather(const dlo_job *job, const dlo_config *config, dlo_encoding_plan *plan) {
  enum { BLOCK_WARPS = DLO_ENCODING_GATHER_THREADS / WARP };
  const dlo_encoding_steps *steps = &plan->geometry.steps;
  const int64_t task_warps = slices_of(job->problem) * (plan->geometry.side_k / DLO_ENCODING_SIDE);
  const int64_t warps = config->param[DLO_SPLIT] * job->limits->multiprocessors * BLOCK_WARPS;
  const int64_t tasks = divide(job, plan, warps / task_warps);
  return launch(job, steps->backward || steps->squares ? GATHER : GATHER_GIVEN,
                dlo_ceil_div(tasks * task_warps, BLOCK_WARPS), DLO_ENCODING_GATHER_THREADS, 0,
                plan);
}

static bool run_staged(const dlo_job *job, const dlo_config *config) {
  dlo_encoding_plan plan;
  return prepare(job, &plan, false) &&
         (config->param[DLO_THREADS] == 0 || take_rows(job, config, plan)) &&
         (!plan.geometry.steps.gathers || gather(job, config, &plan)) &&
         add_up(job, &plan, plan.geometry.division.group_bands);
}

static int desk_words(const dlo_problem *problem) {
  const bool backward = problem->attr[DLO_ENCODING_BACKWARD].integer != 0;
  const int64_t totals =
      dlo_min(slices_of(problem) * WARP * DLO_ENCODING_QUAD, DLO_ENCODING_SHEET_WORDS);
  return DLO_ENCODING_HEAD_WORDS + (backward ? 2 : 1) * DLO_ENCODING_SHEET_WORDS +
         (backward ? DLO_PLANE_COUNT : 1) * (int)totals;
}

static int64_t fused_bytes(const dlo_problem *problem) {
  return (int64_t)sizeof(float) *
         (desk_words(problem) + slices_of(problem) * DLO_ENCODING_WARP_WORDS);
}

static bool run_fused(const dlo_job *job, const dlo_config *config) {
  dlo_encoding_plan plan;
  if (!prepare(job, &plan, true)) return false;
  dlo_encoding_geometry *geometry = &plan.geometry;
  const dlo_matrix_layout *x = &geometry->layout[DLO_ENCODING_X];
  geometry->x_transposed = dlo_lies_down(x->row_stride, x->column_stride);
  geometry->sheet_x = geometry->x_transposed ? dlo_transposed_layout(x) : *x;
  geometry->desk_words = desk_words(job->problem);
  geometry->bands_ahead = config->param[DLO_ITEMS];
  const int64_t tasks = divide(job, &plan, config->param[DLO_SPLIT] * job->limits->multiprocessors);
  return launch(job, geometry->steps.backward ? FUSED_BACKWARD : FUSED, tasks, geometry->side_d,
                (int)fused_bytes(job->problem), &plan) &&
         add_up(job, &plan, geometry->division.parts);
}

static bool supports_tiles(const dlo_job *job, const dlo_config *config) {
  const dlo_problem *problem = job->problem;
  const int threads = config->param[DLO_THREADS];
  const int bands = config->param[DLO_ITEMS];
  return bands * WARP <= threads &&
         threads * value_bytes(problem) <= DLO_MAX_THREADS * (int)sizeof(float) &&
         tile_bytes(problem, config) <= job->limits->max_opt_in_bytes &&
         (dlo_encoding_has_one_chunk(problem) || bands <= dlo_most_plane_bands(problem));
}

static bool supports_fused(const dlo_job *job, const dlo_config *config) {
  (void)config;
  return dlo_can_fuse(job->problem) && fused_bytes(job->problem) <= job->limits->max_opt_in_bytes;
}

#define TILES [DLO_THREADS] = {32, 64, 128, 256, 512}, [DLO_ITEMS] = {1, 2, 4}
static const dlo_variant rows = {"rows", {TILES}, supports_tiles, run_staged};
static const dlo_variant gathering = {
    "gather", {[DLO_SPLIT] = {1, 2, 3, 6, 12}}, dlo_supports_all, run_staged};
static const dlo_variant staged = {
    "staged", {TILES, [DLO_SPLIT] = {2, 3, 6}}, supports_tiles, run_staged};
static const dlo_variant fused = {"fused",
                                  {[DLO_ITEMS] = {1, 2, 3}, [DLO_SPLIT] = {1, 2, 3, 4, 6, 8, 12}},
                                  supports_fused,
                                  run_fused};

// Only the tuner picks "fused", after checking it, since no timings say where it wins.
static dlo_config heuristic(const dlo_job *job) {
  const dlo_problem *problem = job->problem;
  const dlo_variant *const *variants = job->solver->variants;
  if (variants[0] == &gathering) return (dlo_config){&gathering, {[DLO_SPLIT] = 3}};
  const int threads = WARP * dlo_pow2_within(slices_of(problem) / 2, 1, 4);
  return (dlo_config){variants[0], {threads, [DLO_ITEMS] = 1, variants[0] == &staged ? 3 : 0}};
}

static dlo_features features(const dlo_problem *problem) {
  const int64_t *extent = problem->extent;
  const dlo_quads quads = dlo_encoding_layout(problem, DLO_ENCODING_X).quads;
  return (dlo_features){
      {extent[DLO_ENCODING_BATCHES] * extent[DLO_ENCODING_IMAGES], extent[DLO_ENCODING_N],
       extent[DLO_ENCODING_K], extent[DLO_ENCODING_D]},
      quads == DLO_QUADS_ACROSS ? DLO_ALIGNED
      : quads == DLO_NO_QUADS   ? DLO_UNALIGNED
                                : DLO_STRIDED,
  };
}

static size_t scratch_bytes(const dlo_problem *problem) {
  return dlo_plan_encoding(problem, NULL).scratch_bytes;
}

#define SOLVER(general)                                                \
  {                                                                    \
      .module = &dlo_encoding_module,                                  \
      .variants = (const dlo_variant *const[]){general, &fused, NULL}, \
      .extent_names = {"images", "rows", "codewords", "coordinates"},  \
      .features = features,                                            \
      .heuristic = heuristic,                                          \
      .scratch_bytes = scratch_bytes,                                  \
      .cpu = dlo_encoding_cpu,                                         \
  }

const dlo_solver dlo_encoding_rows_solver = SOLVER(&rows);
const dlo_solver dlo_encoding_gather_solver = SOLVER(&gathering);
const dlo_solver dlo_encoding_solver = SOLVER(&staged);
