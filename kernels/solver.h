// How a kernel family offers its variants to the library, the tuner and the tests.
#ifndef KERNELS_SOLVER_H_
#define KERNELS_SOLVER_H_

#include "kernels/module.h"
#include "kernels/problem.h"

#ifdef __cplusplus
extern "C" {
#endif

// Parameters are relative to the problem, so that a config suits the neighbours of a tuned shape.
typedef enum {
  DLO_THREADS,  // Per block; on the CPU, the most that a call uses.
  DLO_VECTOR,   // DLO_VECTOR_BYTES for 16-byte accesses, DLO_SCALAR for single elements.
  DLO_ITEMS,    // Accesses or values that a thread aims to handle.
  DLO_SPLIT,    // Blocks per multiprocessor to aim for by splitting the work; 1 for no split.
  DLO_PARAM_COUNT,
} dlo_param;

enum { DLO_SCALAR = 1, DLO_MAX_CANDIDATES = 12, DLO_MAX_EXTENTS = 4 };

typedef struct dlo_variant dlo_variant;
typedef struct dlo_solver dlo_solver;

typedef struct {
  const dlo_variant *variant;
  int32_t param[DLO_PARAM_COUNT];  // 0 where the variant has no such parameter.
  bool pinned;  // It is laid out for a fixed machine, and so gives the same bits on any.
} dlo_config;

// What launch geometry may assume about a GPU.
typedef struct {
  int multiprocessors;
  int compute_capability;  // 90 for 9.0.
  int max_threads;         // Per block.
  int max_shared_bytes;    // Per block, without opting in to more.
  int max_opt_in_bytes;    // The same for a kernel that has only dynamic shared memory.
} dlo_limits;

typedef struct {
  dlo_kernel *kernel;
  int64_t grid[2];  // grid[1] may be left 0 for 1.
  int threads;
  int shared_bytes;
  const dlo_problem *problem;  // The kernel's first parameter.
  const void *geometry;        // Its second: a plain struct of the family's.
} dlo_launch;

// One problem on its way to a GPU.
typedef struct dlo_job {
  const dlo_solver *solver;
  const dlo_problem *problem;
  const dlo_limits *limits;
  void *stream;
  void *scratch;  // 16-byte aligned, of the solver's scratch_bytes, with arbitrary contents.
  // dlo_cuda_launch, or a test's recorder. False after dlo_fail.
  bool (*launch)(const struct dlo_job *job, const dlo_launch *launch);
} dlo_job;

struct dlo_variant {
  const char *name;
  int32_t candidates[DLO_PARAM_COUNT][DLO_MAX_CANDIDATES];  // Each list ends at its first 0.
  // Whether the config, made of listed candidates, gives right results on this very problem.
  bool (*supports)(const dlo_job *job, const dlo_config *config);
  bool (*run)(const dlo_job *job, const dlo_config *config);
};

typedef enum {
  DLO_ALIGNED,    // Contiguous runs, in whole 16-byte vectors.
  DLO_UNALIGNED,  // Contiguous runs with ragged ends.
  DLO_STRIDED,
  DLO_LAYOUT_COUNT,
} dlo_layout;

// What a problem is tuned by, beside its device, op and dtypes.
typedef struct {
  int64_t extent[DLO_MAX_EXTENTS];  // Named by the solver's extent_names.
  dlo_layout layout;
} dlo_features;

struct dlo_solver {
  dlo_module *module;
  const dlo_variant *const *variants;         // For the GPU; ends with NULL.
  void *kernels;                              // For variants that several solvers share.
  const char *extent_names[DLO_MAX_EXTENTS];  // NULL past the last.
  dlo_features (*features)(const dlo_problem *problem);
  // A config of listed candidates that supports the job.
  dlo_config (*heuristic)(const dlo_job *job);
  // Enough GPU scratch for every config on every device; NULL if there is never any.
  size_t (*scratch_bytes)(const dlo_problem *problem);
  // Runs on up to `threads` threads. False after dlo_fail, which only lack of memory causes.
  bool (*cpu)(const dlo_problem *problem, int threads);
};

// The elements of an operand in one access under this config.
static inline int dlo_vector_width(const dlo_config *config, int dtype) {
  return config->param[DLO_VECTOR] == DLO_SCALAR ? 1
                                                 : DLO_VECTOR_BYTES >> dlo_dtype_log2_bytes(dtype);
}

static inline int32_t dlo_pow2_within(int64_t value, int64_t least, int64_t most) {
  return (int32_t)dlo_ceil_pow2(dlo_clamp(value, least, most));
}

static inline bool dlo_is_vectorised(const dlo_config *config) {
  return config->param[DLO_VECTOR] != DLO_SCALAR;
}

// For a variant that takes any problem under any of its configs.
static inline bool dlo_supports_all(const dlo_job *job, const dlo_config *config) {
  (void)job, (void)config;
  return true;
}

// The layout of an operand whose runs lie along the inner dimension of `loop`.
static inline dlo_layout dlo_layout_of(const dlo_problem *problem, int loop_count, int loop,
                                       int operand) {
  if (dlo_inner(problem, loop)->stride[operand] != 1) return DLO_STRIDED;
  return dlo_runs_are_aligned(problem, loop_count, loop, operand) ? DLO_ALIGNED : DLO_UNALIGNED;
}

#ifdef __cplusplus
}
#endif

#endif  // KERNELS_SOLVER_H_
