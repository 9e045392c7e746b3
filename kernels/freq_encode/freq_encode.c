#include "kernels/freq_encode/freq_encode.h"

extern dlo_module dlo_freq_encode_module;

typedef struct {
  dlo_kernel tile[DLO_FLOAT_DTYPE_COUNT], direct[DLO_FLOAT_DTYPE_COUNT];
} freq_kernels;

#define KERNELS(name)                                        \
  {DLO_FLOAT_KERNELS(&dlo_freq_encode_module, name "_tile"), \
   DLO_FLOAT_KERNELS(&dlo_freq_encode_module, name "_direct")}

static freq_kernels expand_kernels = KERNELS("freq_expand");
static freq_kernels contract_kernels = KERNELS("freq_contract");

static bool is_contiguous(const dlo_problem *problem, int operand, int columns) {
  return problem->data[operand] == NULL ||
         (dlo_loop_has_pitch(problem, columns, operand, 1) &&
          dlo_loop_has_pitch(problem, DLO_FREQ_ROWS, operand, problem->extent[columns]));
}

static bool is_dense(const dlo_problem *problem) {
  return is_contiguous(problem, DLO_FREQ_WIDE, DLO_FREQ_FEATURES);
}

static bool has_shared_tables(const dlo_problem *problem) {
  return dlo_loop_has_pitch(problem, DLO_FREQ_ROWS, DLO_FREQ_FREQUENCIES, 0) &&
         dlo_loop_has_pitch(problem, DLO_FREQ_ROWS, DLO_FREQ_WEIGHTS, 0);
}

static bool is_plain(const dlo_problem *problem) {
  return problem->data[DLO_FREQ_FREQUENCIES] == NULL && problem->data[DLO_FREQ_WEIGHTS] == NULL &&
         problem->data[DLO_FREQ_VARIANCE] == NULL && problem->attr[DLO_FREQ_ORDER].integer == 0 &&
         problem->extent[DLO_FREQ_BANDS] <= DLO_FREQ_FAST_DEGREE;
}

static int band_bytes(const dlo_problem *problem) {
  return (int)problem->extent[DLO_FREQ_BANDS] * DLO_FREQ_BAND_BYTES;
}

static bool reads_narrow(const dlo_job *job) {
  return job->solver->kernels == &expand_kernels && job->problem->data[DLO_FREQ_NARROW] != NULL;
}

// Of shared memory, for one row.
static int64_t row_bytes(const dlo_job *job) {
  const dlo_problem *problem = job->problem;
  const int dtype = problem->dtype[DLO_FREQ_WIDE];
  const int inputs = 1 + (problem->data[DLO_FREQ_VARIANCE] != NULL) + reads_narrow(job);
  return problem->extent[DLO_FREQ_FEATURES] * dlo_dtype_bytes(dtype) +
         problem->extent[DLO_FREQ_VALUES] * inputs * dlo_compute_bytes(dtype);
}

// The bands, and the padding that aligns and mirrors the tile.
static int fixed_bytes(const dlo_problem *problem) {
  return band_bytes(problem) + 2 * DLO_VECTOR_BYTES;
}

static int tile_capacity_bytes(const dlo_job *job) {
  return job->limits->max_shared_bytes - fixed_bytes(job->problem);
}

static bool supports_tile(const dlo_job *job, const dlo_config *config) {
  const dlo_problem *problem = job->problem;
  return (!dlo_is_vectorised(config) || is_dense(problem)) && has_shared_tables(problem) &&
         problem->extent[DLO_FREQ_FEATURES] > 0 && row_bytes(job) <= tile_capacity_bytes(job);
}

// How the threads of a warp take the values of a tile, so as to spread over the shared memory
// banks.
typedef enum {
  IN_ORDER,
  ROWS_FIRST,
  SKEW_BY_ROW,  // In order, but each row starts at another band.
  SKEW_BY_VALUE,
} spread;

static spread choose_spread(const dlo_problem *problem) {
  enum { HALF_WARP = 16 };
  const int64_t values = problem->extent[DLO_FREQ_VALUES];
  const int64_t bands = problem->extent[DLO_FREQ_BANDS];
  const bool ngp = problem->attr[DLO_FREQ_LAYOUT].integer == DLO_FREQ_NGP;
  const bool with_input = problem->attr[DLO_FREQ_INCLUDE_INPUT].integer != 0;
  const bool fills_banks = values >= HALF_WARP || (with_input && values == dlo_ceil_pow2(values));
  if (bands == 0 || (ngp && fills_banks)) return IN_ORDER;
  if (values < HALF_WARP && problem->extent[DLO_FREQ_FEATURES] % 4 != 0) return ROWS_FIRST;
  if (ngp) return SKEW_BY_ROW;
  return bands % 2 != 0 ? IN_ORDER : SKEW_BY_VALUE;
}

// The columns of the features that are made of a sine and of a cosine, which odd derivatives swap.
static dlo_freq_columns derived_columns(const dlo_problem *problem) {
  dlo_freq_columns columns = dlo_freq_columns_of(problem);
  if (problem->attr[DLO_FREQ_ORDER].integer % 2 == 0) return columns;
  columns.sine += columns.cosine;
  columns.cosine = -columns.cosine;
  return columns;
}

static dlo_freq_index index_of(bool rows_first, int minors, int per_row, int per_column) {
  const int per_minor = rows_first ? per_row : per_column;
  return (dlo_freq_index){per_minor, (rows_first ? per_column : per_row) - minors * per_minor};
}

static dlo_freq_tile_geometry plan_tile(const dlo_job *job, int rows) {
  const dlo_problem *problem = job->problem;
  const dlo_freq_columns columns = derived_columns(problem);
  const int values = (int)problem->extent[DLO_FREQ_VALUES];
  const int width = (int)problem->extent[DLO_FREQ_FEATURES];
  const spread how = choose_spread(problem);
  const bool rows_first = how == ROWS_FIRST;
  const int minors = rows_first ? rows : values;
  const int items = rows * values;
  const int variance_start = problem->data[DLO_FREQ_VARIANCE] != NULL ? items : 0;
  const int narrow_start = reads_narrow(job) ? variance_start + items : 0;
  const int per_vector = DLO_VECTOR_BYTES / dlo_compute_bytes(problem->dtype[DLO_FREQ_WIDE]);
  return (dlo_freq_tile_geometry){
      .tile_rows = rows,
      .items = items,
      .minors = dlo_small_divisor_of(minors),
      .bands = dlo_small_divisor_of(problem->extent[DLO_FREQ_BANDS]),
      .value = index_of(rows_first, minors, values, 1),
      .feature = index_of(rows_first, minors, width, (int)columns.per_value),
      .input = index_of(rows_first, minors, width, 1),
      .with_sin = (int32_t)columns.sine,
      .with_cos = (int32_t)(columns.sine + columns.cosine),
      .per_band = (int32_t)columns.per_band,
      .input_start = (int32_t)columns.input,
      .variance_start = variance_start,
      .narrow_start = narrow_start,
      .tile_start =
          (int32_t)dlo_round_up(dlo_max(variance_start, narrow_start) + items, per_vector),
      .skew = {how == SKEW_BY_VALUE, how == SKEW_BY_ROW},
      // Values fall in the same banks again after 32 over the power of two in their bands.
      .skew_shift =
          how == SKEW_BY_VALUE ? 5 - __builtin_ctzll(problem->extent[DLO_FREQ_BANDS] | 32) : 0,
      .turns = dlo_freq_turns(problem->attr[DLO_FREQ_LAYOUT].integer),
      .plain = is_plain(problem),
      .skewed = how >= SKEW_BY_ROW,
      .dense_values = is_contiguous(problem, DLO_FREQ_X, DLO_FREQ_VALUES) &&
                      is_contiguous(problem, DLO_FREQ_VARIANCE, DLO_FREQ_VALUES) &&
                      is_contiguous(problem, DLO_FREQ_NARROW, DLO_FREQ_VALUES),
  };
}

static bool run_tile(const dlo_job *job, const dlo_config *config) {
  const dlo_problem *problem = job->problem;
  const int threads = config->param[DLO_THREADS];
  int64_t rows = dlo_clamp(threads * config->param[DLO_ITEMS] / problem->extent[DLO_FREQ_VALUES], 1,
                           tile_capacity_bytes(job) / row_bytes(job));
  // Tiles then start on whole sectors, which no two blocks share.
  if (rows > 16) rows -= rows % (32 / dlo_dtype_bytes(problem->dtype[DLO_FREQ_WIDE]));
  dlo_freq_tile_geometry geometry = plan_tile(job, (int)rows);
  // A little more than the blocks that run at once.
  if (geometry.dense_values)
    geometry.rows_ahead = (int32_t)rows * 2048 / threads * job->limits->multiprocessors;
  geometry.dense = dlo_is_vectorised(config);
  const dlo_launch launch = {
      .kernel = &((freq_kernels *)job->solver->kernels)->tile[problem->dtype[DLO_FREQ_WIDE]],
      .grid = {dlo_ceil_div(problem->extent[DLO_FREQ_ROWS], rows)},
      .threads = threads,
      .shared_bytes = fixed_bytes(problem) + (int)(rows * row_bytes(job)),
      .problem = problem,
      .geometry = &geometry,
  };
  return job->launch(job, &launch);
}

static bool run_direct(const dlo_job *job, const dlo_config *config) {
  const dlo_problem *problem = job->problem;
  const int threads = config->param[DLO_THREADS];
  const dlo_freq_direct_geometry geometry = {
      .columns = derived_columns(problem),
      .shared_tables = has_shared_tables(problem),
  };
  const dlo_launch launch = {
      .kernel = &((freq_kernels *)job->solver->kernels)->direct[problem->dtype[DLO_FREQ_WIDE]],
      .grid = {dlo_ceil_div(problem->extent[DLO_FREQ_ROWS] * problem->extent[DLO_FREQ_VALUES],
                            threads)},
      .threads = threads,
      .shared_bytes = band_bytes(problem),
      .problem = problem,
      .geometry = &geometry,
  };
  return job->launch(job, &launch);
}

static const dlo_variant tile = {
    .name = "tile",
    .candidates = {[DLO_THREADS] = {64, 128, 256, 512},
                   [DLO_VECTOR] = {DLO_SCALAR, DLO_VECTOR_BYTES},
                   [DLO_ITEMS] = {1, 2, 3, 4, 6, 8}},
    .supports = supports_tile,
    .run = run_tile,
};

static const dlo_variant direct = {
    .name = "direct",
    .candidates = {[DLO_THREADS] = {128, 256, 512}},
    .supports = dlo_supports_all,
    .run = run_direct,
};

static const dlo_variant *const variants[] = {&tile, &direct, NULL};

static dlo_features features(const dlo_problem *problem) {
  return (dlo_features){
      .extent = {problem->extent[DLO_FREQ_ROWS], problem->extent[DLO_FREQ_VALUES],
                 problem->extent[DLO_FREQ_BANDS]},
      .layout = is_dense(problem) ? DLO_ALIGNED : DLO_STRIDED,
  };
}

static dlo_config heuristic(const dlo_job *job) {
  const int64_t *extent = job->problem->extent;
  const bool fills_gpu =
      extent[DLO_FREQ_ROWS] * extent[DLO_FREQ_VALUES] > 4096 * job->limits->multiprocessors;
  // A thread does best with about this much of the tile, unless arithmetic bounds it.
  enum { THREAD_BYTES = 144, MOST_ITEMS = 3 };
  const int element_bytes = dlo_dtype_bytes(job->problem->dtype[DLO_FREQ_WIDE]);
  const int64_t fitting = THREAD_BYTES / ((2 * extent[DLO_FREQ_BANDS] + 1) * element_bytes);
  const bool busy = element_bytes == 2;
  const int32_t items = !fills_gpu ? 1
                        : busy     ? MOST_ITEMS
                                   : (int32_t)dlo_clamp(fitting, 1, MOST_ITEMS);
  const dlo_config config = {&tile,
                             {128, is_dense(job->problem) ? DLO_VECTOR_BYTES : DLO_SCALAR, items}};
  return supports_tile(job, &config) ? config : (dlo_config){&direct, {256}};
}

#define SOLVER                                             \
  .module = &dlo_freq_encode_module, .variants = variants, \
  .extent_names = {"rows", "values", "bands"}, .features = features, .heuristic = heuristic

const dlo_solver dlo_freq_expand_solver = {SOLVER, .kernels = &expand_kernels,
                                           .cpu = dlo_freq_expand_cpu};
const dlo_solver dlo_freq_contract_solver = {SOLVER, .kernels = &contract_kernels,
                                             .cpu = dlo_freq_contract_cpu};
