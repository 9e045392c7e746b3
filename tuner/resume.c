#include "tuner/resume.h"

#include <string.h>

#include "dlpack_ops/snapshot.h"

// Well within the bar of an exhaustive final, since times from a screening are coarse.
static const double close_ratio = 1.2;

typedef struct {
  dlo_plan *plan;
  dlo_device_model device;
  dlo_demands demands;
} resuming;

static bool left_out_a_rival(const dlo_db_row *row) {
  for (int i = 0; i < row->timing_count; ++i) {
    const dlo_db_timing *timing = &row->timings[i];
    if (!timing->finalist && timing->median_us < close_ratio * row->median_us) return true;
  }
  return false;
}

static bool drop(const dlo_db_row *row, void *argument) {
  const resuming *job = argument;
  const dlo_device_model device = dlo_row_model(row);
  const dlo_tuned tuned = dlo_read_row(row);
  if (tuned.state != DLO_ROW_CURRENT || !dlo_same_model(&device, &job->device) ||
      left_out_a_rival(row)) {
    return true;
  }
  dlo_plan *plan = job->plan;
  int kept = 0;
  for (int i = 0; i < plan->count; ++i) {
    const dlo_planned problem = plan->problems[i];
    const bool done = problem.key == tuned.key &&
                      (!job->demands.same_problem ||
                       strcmp(dlo_describe_problem(&problem.recipe).text, row->problem) == 0);
    if (!done) plan->problems[kept++] = problem;
  }
  plan->count = kept;
  return true;
}

dlo_db_status dlo_drop_tuned(dlo_plan *plan, const dlo_gpu *gpu, const char *path,
                             dlo_demands demands) {
  resuming job = {plan, dlo_model_of(gpu), demands};
  return (demands.exhaustive ? dlo_db_read_timed : dlo_db_read)(path, drop, &job);
}
