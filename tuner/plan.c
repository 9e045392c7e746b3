#include "tuner/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dlpack_ops/dtype.h"
#include "kernels/error.h"
#include "tuner/memory.h"

// Checking and timing hold several copies of a problem, and its expected results in float64.
enum { MEMORY_PER_PROBLEM_BYTE = 8 };

// How much of an op's samples a plan takes.
typedef struct {
  uint32_t dtypes;
  int most_samples;
  int64_t most_bytes;
} scope;

// By device and by quickness. bfloat16 stands for float16 too. On a CPU only the thread count is
// tuned, and large problems want all threads, as they have by default.
enum { MAIN_DTYPES = 1 << DLO_F32 | 1 << DLO_I32 };
static const scope scopes[2][2] = {
    {{MAIN_DTYPES | 1 << DLO_F64 | 1 << DLO_I64, INT32_MAX, 40 << 20}, {MAIN_DTYPES, 3, 6 << 20}},
    {{MAIN_DTYPES | 1 << DLO_BF16 | 1 << DLO_I64, INT32_MAX, INT64_MAX},
     {MAIN_DTYPES, 6, INT64_MAX}},
};

typedef struct {
  const dlo_plan_filter *selection;
  const scope *scope;
  int64_t room_bytes;  // For one problem.
  dlo_plan *plan;
} planner;

static bool find_room(const dlo_gpu *gpu, int64_t *bytes) {
  if (!dlo_find_free_bytes(gpu, bytes)) return false;
  *bytes = dlo_min(*bytes, dlo_host_bytes()) / MEMORY_PER_PROBLEM_BYTE;
  return true;
}

static bool append(dlo_plan *plan, const dlo_recipe *recipe, dlo_key key, bool once) {
  for (int i = 0; once && i < plan->count; ++i) {
    if (plan->problems[i].key == key) return true;
  }
  dlo_planned *problems = reallocarray(plan->problems, (size_t)plan->count + 1, sizeof *problems);
  if (problems != NULL) plan->problems = problems;
  char **specs = reallocarray(plan->specs, (size_t)plan->spec_count + 1, sizeof *specs);
  if (specs != NULL) plan->specs = specs;
  char *spec = problems != NULL && specs != NULL ? strdup(recipe->spec) : NULL;
  if (spec == NULL) return dlo_fail("out of memory");
  problems[plan->count] = (dlo_planned){*recipe, key};
  problems[plan->count++].recipe.spec = specs[plan->spec_count++] = spec;
  return true;
}

static bool make_tunable(const dlo_recipe *recipe, const dlo_gpu *gpu, int64_t room_bytes,
                         dlo_case *dry) {
  if (!dlo_make_case(recipe, gpu, NULL, dry)) return false;
  if (dry->call.empty) return dlo_fail("its results are empty, so there is nothing to time");
  return dry->bytes <= (size_t)room_bytes ||
         dlo_fail("it takes %.1f GB; this device's free memory allows checking %.1f GB",
                  1e-9 * (double)dry->bytes, 1e-9 * (double)room_bytes);
}

static bool make_tunable_now(const dlo_recipe *recipe, const dlo_gpu *gpu, dlo_case *dry) {
  int64_t room_bytes = 0;
  return find_room(gpu, &room_bytes) && make_tunable(recipe, gpu, room_bytes, dry);
}

bool dlo_add_to_plan(dlo_plan *plan, const dlo_recipe *recipe, const dlo_gpu *gpu, bool once) {
  dlo_case dry;
  return make_tunable_now(recipe, gpu, &dry) && append(plan, recipe, dlo_call_key(&dry.call), once);
}

bool dlo_check_tunable(const dlo_recipe *recipe, const dlo_gpu *gpu) {
  dlo_case dry;
  return make_tunable_now(recipe, gpu, &dry);
}

static bool add_samples(planner *work, dlo_recipe recipe) {
  const int first = work->plan->count;
  for (const char *const *spec = recipe.op->samples;
       *spec != NULL && work->plan->count - first < work->scope->most_samples; ++spec) {
    recipe.spec = *spec;
    dlo_case dry;
    if (!dlo_make_case(&recipe, work->selection->gpu, NULL, &dry)) return false;
    const bool fits = (int64_t)dry.bytes <= work->room_bytes &&
                      dlo_call_bytes(&dry.call) <= work->scope->most_bytes;
    if (fits && !append(work->plan, &recipe, dlo_call_key(&dry.call), true)) return false;
  }
  return true;
}

static bool add_shapes(planner *work, dlo_recipe recipe) {
  const dlo_plan_filter *selection = work->selection;
  for (const char *const *spec = selection->shapes; *spec != NULL; ++spec) {
    recipe.spec = *spec;
    dlo_case dry;
    if (!make_tunable(&recipe, selection->gpu, selection->only_named ? INT64_MAX : work->room_bytes,
                      &dry) ||
        !append(work->plan, &recipe, dlo_call_key(&dry.call), false)) {
      return dlo_fail("shape \"%.80s\" does not suit %s: %s", *spec, recipe.op->name,
                      dlo_failure());
    }
  }
  return true;
}

static bool refuse_dtypes(const dlo_op *op) {
  char names[128] = "";
  for (int dtype = 0; dtype < DLO_DTYPE_COUNT; ++dtype) {
    if (!(op->operands[op->subject].dtypes >> dtype & 1)) continue;
    const size_t used = strlen(names);
    snprintf(names + used, sizeof names - used, " %s", dlo_dtype_name((dlo_dtype)dtype));
  }
  return dlo_fail("%s takes none of the given dtypes; expected one of:%s", op->name, names);
}

static bool add_op(planner *work, const dlo_op *op) {
  const dlo_plan_filter *selection = work->selection;
  const uint32_t views = selection->views != 0 ? selection->views : 1 << DLO_VIEW_CONTIGUOUS;
  const uint32_t taken = op->operands[op->subject].dtypes;
  const uint32_t usual = work->scope->dtypes & (taken & DLO_FLOATS ? DLO_FLOATS : DLO_INTEGERS);
  const uint32_t dtypes = taken & (selection->dtypes != 0 ? selection->dtypes : usual);
  if (dtypes == 0 && selection->ops != NULL) return refuse_dtypes(op);
  for (int dtype = 0; dtype < DLO_DTYPE_COUNT; ++dtype) {
    for (int view = 0; dtypes >> dtype & 1 && view < DLO_VIEW_COUNT; ++view) {
      if (!(views >> view & 1)) continue;
      const dlo_recipe recipe = {
          .op = op, .dtype = (dlo_dtype)dtype, .inputs = (dlo_view_kind)view};
      if (!(selection->shapes != NULL ? add_shapes : add_samples)(work, recipe)) return false;
    }
  }
  return true;
}

bool dlo_make_plan(const dlo_plan_filter *selection, dlo_plan *plan) {
  *plan = (dlo_plan){0};
  planner work = {selection, &scopes[selection->gpu != NULL][selection->quick], .plan = plan};
  bool ok = find_room(selection->gpu, &work.room_bytes);
  for (const dlo_op *const *op = selection->ops != NULL ? selection->ops : dlo_ops;
       ok && *op != NULL; ++op) {
    ok = add_op(&work, *op);
  }
  if (ok && plan->count == 0) ok = dlo_fail("no sample fits the given dtypes and this device");
  if (!ok) dlo_free_plan(plan);
  return ok;
}

void dlo_interleave_plan(dlo_plan *plan) {
  dlo_planned *problems = plan->problems;
  for (int placed = 0; placed < plan->count;) {
    const dlo_op *last = NULL;
    for (int i = placed; i < plan->count; ++i) {
      const dlo_planned next = problems[i];
      if (next.recipe.op == last) continue;
      last = next.recipe.op;
      memmove(&problems[placed + 1], &problems[placed], (i - placed) * sizeof next);
      problems[placed++] = next;
    }
  }
}

bool dlo_put_off(dlo_plan *plan, int index) {
  dlo_planned *problems = plan->problems;
  dlo_planned moved = problems[index];
  if (moved.was_put_off) return false;
  moved.was_put_off = true;
  memmove(&problems[index], &problems[index + 1], (plan->count - 1 - index) * sizeof moved);
  problems[plan->count - 1] = moved;
  return true;
}

void dlo_free_plan(dlo_plan *plan) {
  for (int i = 0; i < plan->spec_count; ++i) free(plan->specs[i]);
  free(plan->specs);
  free(plan->problems);
  *plan = (dlo_plan){0};
}

dlo_spec_text dlo_describe_problem(const dlo_recipe *recipe) {
  dlo_spec_text problem;
  if (recipe->inputs == DLO_VIEW_CONTIGUOUS) {
    snprintf(problem.text, sizeof problem.text, "%s", recipe->spec);
  } else {
    snprintf(problem.text, sizeof problem.text, "%s (%s)", recipe->spec,
             dlo_view_names[recipe->inputs]);
  }
  return problem;
}
