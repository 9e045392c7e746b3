// scaled_l2, aggregate and encoding, and their gradients.
//
// Each is some of these steps, on the residuals r = x[n] - codewords[k] of an image:
//
//   squares  Q[n,k] = r . r
//   pulls    H[n,k] = r . G[k], where G is the gradient of an aggregate
//   weigh    from those and the inputs: the assignments A[n,k], and the residuals' weights V[n,k]
//   spread   grad_x[n] = the sum over k of A G[k] - V r
//   gather   the sum over n of V r, which is an aggregate; less A G[k], the codewords' gradient
//
// Forward, V is A. Backward it is -2 scale[k] times the gradient of scale[k] Q[n,k].
#ifndef KERNELS_ENCODING_ENCODING_H_
#define KERNELS_ENCODING_ENCODING_H_

#include "kernels/solver.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  DLO_ENCODING_X,
  DLO_ENCODING_CODEWORDS,
  DLO_ENCODING_FACTORS,  // The weights of aggregate, or else the scale.
  DLO_ENCODING_OUT,      // Backward, its gradient.
  DLO_ENCODING_GRAD_X,
  DLO_ENCODING_GRAD_CODEWORDS,
  DLO_ENCODING_GRAD_FACTORS,
};
enum {
  DLO_ENCODING_BATCHES,  // The codewords too may change along this loop.
  DLO_ENCODING_IMAGES,
  DLO_ENCODING_N,
  DLO_ENCODING_K,
  DLO_ENCODING_D,
  DLO_ENCODING_LOOP_COUNT,
};
enum { DLO_ENCODING_FORMULA, DLO_ENCODING_BACKWARD };
enum { DLO_SCALED_L2, DLO_AGGREGATE, DLO_ENCODING };
enum { DLO_ENCODING_MAX_SIZE = 2000000000 };  // Of N, K and D.
enum { DLO_ENCODING_BAND = 32 };              // Work is dealt out in so many rows of an image.

extern const dlo_solver dlo_encoding_rows_solver;    // For what does not gather.
extern const dlo_solver dlo_encoding_gather_solver;  // For what only gathers.
extern const dlo_solver dlo_encoding_solver;
bool dlo_encoding_cpu(const dlo_problem *problem, int threads);

typedef struct {
  int32_t formula;
  bool backward, squares, pulls, spreads, gathers;
  bool has_v, has_g;  // Which terms the spread and the gather have.
  bool sums_scale;    // The gradient of a scale is wanted.
  int32_t gathered;   // The slot that the gather writes.
} dlo_encoding_steps;

static inline dlo_encoding_steps dlo_encoding_steps_of(const dlo_problem *problem) {
  const int formula = (int)problem->attr[DLO_ENCODING_FORMULA].integer;
  const bool backward = problem->attr[DLO_ENCODING_BACKWARD].integer != 0;
  const bool of_factors = problem->data[DLO_ENCODING_GRAD_FACTORS] != NULL;
  const dlo_encoding_steps steps = {
      formula,
      backward,
      formula == DLO_ENCODING || (formula == DLO_SCALED_L2 && (!backward || of_factors)),
      backward && (formula == DLO_ENCODING || (formula == DLO_AGGREGATE && of_factors)),
      problem->data[DLO_ENCODING_GRAD_X] != NULL,
      backward ? problem->data[DLO_ENCODING_GRAD_CODEWORDS] != NULL : formula != DLO_SCALED_L2,
      formula != (backward ? DLO_AGGREGATE : DLO_SCALED_L2),
      backward && formula != DLO_SCALED_L2,
      of_factors && formula != DLO_AGGREGATE,
      backward ? DLO_ENCODING_GRAD_CODEWORDS : DLO_ENCODING_OUT,
  };
  return steps;
}

// The bands of a group, which is an image forward and a batch backward, add up to one gathered
// result. They are cut into parts.
typedef struct {
  int64_t groups, group_images;
  int64_t image_bands, group_bands;
  int64_t parts, part_bands;
} dlo_encoding_division;

// Aims for `parts` in each group, of a multiple of `multiple` bands.
static inline dlo_encoding_division dlo_encoding_divide(const dlo_problem *problem, bool by_image,
                                                        int64_t parts, int multiple) {
  const int64_t images = problem->extent[DLO_ENCODING_IMAGES];
  dlo_encoding_division cut = {problem->extent[DLO_ENCODING_BATCHES] * (by_image ? images : 1),
                               by_image ? 1 : images,
                               dlo_ceil_div(problem->extent[DLO_ENCODING_N], DLO_ENCODING_BAND)};
  cut.group_bands = cut.group_images * cut.image_bands;
  const int64_t bands = dlo_max(cut.group_bands, 1);
  cut.part_bands = dlo_round_up(dlo_ceil_div(bands, dlo_clamp(parts, 1, bands)), multiple);
  cut.parts = dlo_ceil_div(bands, cut.part_bands);
  return cut;
}

// Where an image, counted through all batches, lies in the operands.
DLO_INLINE dlo_offsets dlo_encoding_offsets(const dlo_problem *problem, int64_t batch,
                                            int64_t image) {
  const int64_t within = image - batch * problem->extent[DLO_ENCODING_IMAGES];
  dlo_offsets offsets = dlo_locate(problem, DLO_ENCODING_IMAGES, within);
  if (batch == 0) return offsets;
  const dlo_offsets of_batch = dlo_locate(problem, DLO_ENCODING_BATCHES, batch);
  for (int i = 0; i < DLO_MAX_OPERANDS; ++i) offsets.of[i] += of_batch.of[i];
  return offsets;
}

// The loops of an operand's rows and of its columns. A scale is one column.
static inline void dlo_encoding_loops_of(const dlo_problem *problem, int slot, int loops[2]) {
  const int64_t formula = problem->attr[DLO_ENCODING_FORMULA].integer;
  const bool is_factor = slot == DLO_ENCODING_FACTORS || slot == DLO_ENCODING_GRAD_FACTORS;
  const bool has_pairs =
      is_factor ? formula == DLO_AGGREGATE : slot == DLO_ENCODING_OUT && formula == DLO_SCALED_L2;
  const bool has_points = slot == DLO_ENCODING_X || slot == DLO_ENCODING_GRAD_X;
  loops[0] = has_pairs || has_points ? DLO_ENCODING_N : DLO_ENCODING_K;
  loops[1] = has_pairs ? DLO_ENCODING_K : DLO_ENCODING_D;
}

#ifdef __cplusplus
}
#endif

#endif  // KERNELS_ENCODING_ENCODING_H_
