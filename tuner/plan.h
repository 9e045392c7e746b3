// Lists the problems to tune or benchmark.
#ifndef TUNER_PLAN_H_
#define TUNER_PLAN_H_

#include "dlpack_ops/key.h"
#include "dlpack_ops/spec_text.h"
#include "tuner/check/case.h"

#ifdef __cplusplus
extern "C" {
#endif

// Zero is a valid value for each field.
typedef struct {
  const dlo_gpu *gpu;         // NULL for the CPU.
  const dlo_op *const *ops;   // Ends with NULL. NULL: all that take one of the dtypes.
  const char *const *shapes;  // Recipe specs, ending with NULL. NULL: each op's samples.
  uint32_t dtypes;            // A set, for the subject. 0: the usual ones.
  uint32_t views;             // A set, for the inputs. 0: contiguous.
  bool quick;                 // Only a few samples, in one dtype.
  bool only_named;            // The problems will not run, so the shapes may have any size.
} dlo_plan_filter;

typedef struct {
  dlo_recipe recipe;
  dlo_key key;
  bool was_put_off;
} dlo_planned;

// Starts as all zeros.
typedef struct {
  dlo_planned *problems;
  int count;
  char **specs;  // Those of the problems are copies, kept here.
  int spec_count;
} dlo_plan;

// The functions that return false have called dlo_fail.

// Whether the problem has results to time, and fits the memory that the device has free.
bool dlo_check_tunable(const dlo_recipe *recipe, const dlo_gpu *gpu);

// Adds a problem, if it is tunable. With `once`, not if its bucket has one already.
bool dlo_add_to_plan(dlo_plan *plan, const dlo_recipe *recipe, const dlo_gpu *gpu, bool once);

// Groups the problems by op. Samples are passed over if they are too large for the device or share
// a bucket with an earlier one. Named shapes never are.
bool dlo_make_plan(const dlo_plan_filter *selection, dlo_plan *plan);

// Lets the ops take turns, so that the first problems of all come first.
void dlo_interleave_plan(dlo_plan *plan);

// Moves a problem to the end, and those after it forward. False if it was put off before.
bool dlo_put_off(dlo_plan *plan, int index);

void dlo_free_plan(dlo_plan *plan);

// The spec, then the view in parentheses unless it is contiguous.
dlo_spec_text dlo_describe_problem(const dlo_recipe *recipe);

#ifdef __cplusplus
}
#endif

#endif  // TUNER_PLAN_H_
