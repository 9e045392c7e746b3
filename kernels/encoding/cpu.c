// The encoding on the CPU, from the residuals themselves. A band of rows is copied into padded
// arrays of the compute type, and its gathered sums are added up in float64.
#include <stdatomic.h>
#include <stdlib.h>
#include <tgmath.h>

#include "kernels/cpu/element.h"
#include "kernels/cpu/pool.h"
#include "kernels/cpu/vectorize.h"
#include "kernels/encoding/encoding.h"
#include "kernels/error.h"

// The inner loops keep CHAINS vectors of sums, which share what they load.
enum { VECTOR_BYTES = 32, CHAINS = 8, BAND = DLO_ENCODING_BAND };

// What all parts of one group share.
typedef struct {
  const dlo_problem *problem;
  dlo_encoding_steps steps;
  dlo_encoding_division cut;
  int64_t codewords, pitch;  // The pitch is D in whole vectors.
  int64_t part_cost;
  int part_threads;
  atomic_bool *out_of_memory;
  int64_t batch, first_image;
  double *sums;  // For each part: [K][pitch] that are gathered, then [K] of the scale's gradient.
} group;

static int64_t part_sums(const group *work) { return work->codewords * (work->pitch + 1); }

// Rows of an operand, in bytes.
typedef struct {
  char *data;
  int64_t row_stride, column_stride, columns;
  int dtype;
} matrix;

static matrix matrix_of(const group *work, int slot, int64_t image, int64_t first_row) {
  const dlo_problem *problem = work->problem;
  const int64_t bytes = dlo_dtype_bytes(problem->dtype[slot]);
  int loops[2];
  dlo_encoding_loops_of(problem, slot, loops);
  const int64_t row_stride = dlo_inner(problem, loops[0])->stride[slot];
  const int64_t offset = dlo_encoding_offsets(problem, work->batch, image).of[slot];
  const bool is_scale = (slot == DLO_ENCODING_FACTORS || slot == DLO_ENCODING_GRAD_FACTORS) &&
                        loops[0] == DLO_ENCODING_K;
  return (matrix){(char *)problem->data[slot] + bytes * (offset + first_row * row_stride),
                  bytes * row_stride, bytes * dlo_inner(problem, loops[1])->stride[slot],
                  is_scale ? 1 : problem->extent[loops[1]], problem->dtype[slot]};
}

static char *element(const matrix *of, int64_t row, int64_t column) {
  return of->data + row * of->row_stride + column * of->column_stride;
}

// As on the GPU.
#define FINITE_OR_NAN(value) ((value) + 0 * (value))

#define DLO_TEMPLATE "kernels/encoding/cpu.inc"
#include "kernels/cpu/for_each_real.inc"

static void store_sums(const group *work, int slot, int64_t first, int64_t pitch) {
  const matrix result = matrix_of(work, slot, work->first_image, 0);
  for (int64_t k = 0; k < work->codewords; ++k) {
    for (int64_t d = 0; d < result.columns; ++d) {
      double sum = 0;
      for (int64_t part = 0; part < work->cut.parts; ++part) {
        sum += work->sums[part * part_sums(work) + first + k * pitch + d];
      }
      dlo_store_real(element(&result, k, d), result.dtype, FINITE_OR_NAN(sum));
    }
  }
}

static void take_groups(const void *context, int64_t begin, int64_t end) {
  group work = *(const group *)context;
  const dlo_problem *problem = work.problem;
  for (int64_t index = begin; index < end; ++index) {
    work.first_image = index * work.cut.group_images;
    work.batch = work.steps.backward ? index : index / problem->extent[DLO_ENCODING_IMAGES];
    work.sums = calloc(work.cut.parts * part_sums(&work), sizeof *work.sums);
    if (work.sums == NULL) return atomic_store(work.out_of_memory, true);
    dlo_parallel_for(work.cut.parts, work.part_cost, work.part_threads,
                     problem->dtype[DLO_ENCODING_X] == DLO_F64 ? take_parts_f64 : take_parts_f32,
                     &work);
    if (work.steps.gathers) store_sums(&work, work.steps.gathered, 0, work.pitch);
    if (work.steps.sums_scale) {
      store_sums(&work, DLO_ENCODING_GRAD_FACTORS, work.codewords * work.pitch, 1);
    }
    free(work.sums);
  }
}

bool dlo_encoding_cpu(const dlo_problem *problem, int threads) {
  atomic_bool out_of_memory = false;
  group work = {
      .problem = problem,
      .steps = dlo_encoding_steps_of(problem),
      .codewords = problem->extent[DLO_ENCODING_K],
      .pitch = dlo_round_up(problem->extent[DLO_ENCODING_D],
                            VECTOR_BYTES / dlo_compute_bytes(problem->dtype[DLO_ENCODING_X])),
      .out_of_memory = &out_of_memory,
  };
  const int64_t band_cost = BAND * dlo_min(work.codewords * work.pitch, DLO_THREAD_COST);
  const dlo_encoding_division whole = dlo_encoding_divide(problem, !work.steps.backward, 1, 1);
  const int64_t busy = dlo_min(whole.group_bands, INT32_MAX) * band_cost / DLO_THREAD_COST;
  work.part_threads = whole.groups < dlo_min(busy, 4 * threads) ? threads : 1;
  work.cut =
      dlo_encoding_divide(problem, !work.steps.backward, dlo_min(work.part_threads, busy), 1);
  work.part_cost = dlo_min(dlo_min(work.cut.part_bands, INT32_MAX) * band_cost, DLO_THREAD_COST);
  dlo_parallel_for(whole.groups, work.part_cost, threads / work.part_threads, take_groups, &work);
  return !out_of_memory || dlo_fail("out of memory");
}
