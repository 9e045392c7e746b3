#include "tuner/tuner.h"

#include <stdio.h>
#include <stdlib.h>

#include "dlpack_ops/config.h"
#include "kernels/cpu/pool.h"
#include "kernels/error.h"
#include "tuner/memory.h"

// A ring covers the cache this many times, since no cache evicts strictly the oldest line.
enum { CACHE_COVER = 3, MOST_COPIES = 128 };

// With fewer, the background would get too small a share of them to gain anything.
enum { LEAST_CORES_TO_WORK_AHEAD = 6 };

struct dlo_tuner {
  bool pushed_context;
  bool has_idle_cores;  // Whose use would not disturb the timings.
  dlo_device_model device;
  dlo_checker *checker;
  dlo_stopwatch *watch;
  int64_t ring_bytes;  // The most for the copies of a problem.
  int64_t case_bytes;  // Of one copy, with its scratch.
  dlo_outcome outcome;
  // Each has room for all configs of any op.
  dlo_config *configs;
  dlo_verdict *verdicts;
  dlo_candidate *candidates;
  dlo_failed_config *failures;
};

static size_t most_configs(bool gpu) {
  int64_t most = 1;
  for (const dlo_op *const *op = dlo_ops; *op != NULL; ++op) {
    int count = 0;
    for (dlo_config config = {0}; dlo_next_config(*op, gpu, &config);) ++count;
    most = dlo_max(most, count);
  }
  return (size_t)most;
}

static bool set_up(dlo_tuner *tuner, const dlo_gpu *gpu) {
  const size_t room = most_configs(gpu != NULL);
  tuner->configs = calloc(room, sizeof *tuner->configs);
  tuner->verdicts = calloc(room, sizeof *tuner->verdicts);
  tuner->candidates = calloc(room, sizeof *tuner->candidates);
  tuner->failures = calloc(room, sizeof *tuner->failures);
  if (!tuner->configs || !tuner->verdicts || !tuner->candidates || !tuner->failures) {
    return dlo_fail("out of memory");
  }
  if (gpu != NULL && !dlo_cuda_enter(gpu, &tuner->pushed_context)) return false;
  tuner->has_idle_cores = gpu != NULL && dlo_cpu_count() >= LEAST_CORES_TO_WORK_AHEAD;
  tuner->device = dlo_model_of(gpu);
  tuner->checker = dlo_checker_create(gpu);
  if (tuner->checker == NULL) return false;
  tuner->watch = gpu != NULL ? dlo_gpu_stopwatch(gpu, dlo_checker_stream(tuner->checker))
                             : dlo_cpu_stopwatch();
  if (tuner->watch == NULL || !dlo_find_free_bytes(gpu, &tuner->ring_bytes)) return false;
  tuner->ring_bytes /= 3;
  return true;
}

dlo_tuner *dlo_tuner_create(const dlo_gpu *gpu) {
  dlo_tuner *tuner = calloc(1, sizeof *tuner);
  if (tuner == NULL) {
    dlo_fail("out of memory");
  } else if (!set_up(tuner, gpu)) {
    dlo_tuner_destroy(tuner);
    return NULL;
  }
  return tuner;
}

void dlo_tuner_destroy(dlo_tuner *tuner) {
  if (tuner == NULL) return;
  if (tuner->watch != NULL) tuner->watch->destroy(tuner->watch);
  if (tuner->checker != NULL) dlo_checker_destroy(tuner->checker);
  dlo_cuda_leave(tuner->pushed_context);
  free(tuner->configs);
  free(tuner->verdicts);
  free(tuner->candidates);
  free(tuner->failures);
  free(tuner);
}

const dlo_device_model *dlo_tuner_device(const dlo_tuner *tuner) { return &tuner->device; }

dlo_stopwatch *dlo_tuner_stopwatch(const dlo_tuner *tuner) { return tuner->watch; }

bool dlo_tuner_has_device_alone(dlo_tuner *tuner) {
  return tuner->watch->is_alone == NULL || tuner->watch->is_alone(tuner->watch);
}

const dlo_call *dlo_tuner_load(dlo_tuner *tuner, const dlo_recipe *recipe) {
  const dlo_case *loaded = dlo_checker_load(tuner->checker, recipe);
  if (loaded == NULL) return NULL;
  tuner->case_bytes = (int64_t)loaded->bytes;
  const int64_t bytes = dlo_call_bytes(&loaded->call);
  tuner->outcome = (dlo_outcome){
      .recipe = recipe,
      .call = &loaded->call,
      .bytes = bytes,
      .limit_us = (double)bytes / tuner->watch->copy_bytes_per_us,
      .candidates = tuner->candidates,
      .failures = tuner->failures,
  };
  return &loaded->call;
}

void dlo_tuner_announce(dlo_tuner *tuner, const dlo_recipe *recipe) {
  if (tuner->has_idle_cores) dlo_checker_announce(tuner->checker, recipe);
}

// Sorts the first `count` configs into candidates and failures.
static bool check(dlo_tuner *tuner, int count) {
  if (!dlo_checker_verify(tuner->checker, tuner->configs, count, tuner->verdicts)) return false;
  dlo_outcome *outcome = &tuner->outcome;
  const dlo_config standard = dlo_default_config(outcome->call);
  outcome->candidate_count = outcome->failure_count = 0;
  for (int i = 0; i < count; ++i) {
    const dlo_config *config = &tuner->configs[i];
    if (tuner->verdicts[i].passed) {
      tuner->candidates[outcome->candidate_count++] =
          (dlo_candidate){.config = *config, .is_default = dlo_same_config(config, &standard)};
    } else {
      tuner->failures[outcome->failure_count++] = (dlo_failed_config){*config, tuner->verdicts[i]};
    }
  }
  return true;
}

static bool make_ring(dlo_tuner *tuner, dlo_ring *ring) {
  const int64_t needed =
      dlo_ceil_div(CACHE_COVER * tuner->watch->cache_bytes, tuner->outcome.bytes);
  const int64_t most = dlo_clamp(tuner->ring_bytes / tuner->case_bytes, 1, MOST_COPIES);
  ring->outgrows_cache = needed <= most;
  ring->count = (int)dlo_clamp(needed, 1, most);
  ring->cases = dlo_checker_copy(tuner->checker, ring->count);
  return ring->cases != NULL;
}

static const dlo_outcome *check_and_race(dlo_tuner *tuner, int count, dlo_finalists finalists) {
  dlo_outcome *outcome = &tuner->outcome;
  outcome->standard = outcome->winner = NULL;
  if (!check(tuner, count)) return NULL;
  const int passed = outcome->candidate_count;
  if (passed == 0) return outcome;
  dlo_ring ring;
  if (!make_ring(tuner, &ring) ||
      !dlo_race(tuner->watch, &ring, finalists, tuner->candidates, passed)) {
    return NULL;
  }
  outcome->standard = dlo_find_default(tuner->candidates, passed);
  outcome->winner = dlo_pick_winner(tuner->watch, tuner->candidates, passed);
  outcome->steady = dlo_is_steady(tuner->watch, tuner->candidates, passed);
  return outcome;
}

const dlo_outcome *dlo_tuner_sweep(dlo_tuner *tuner, dlo_finalists finalists) {
  const dlo_call *call = tuner->outcome.call;
  const dlo_config standard = dlo_default_config(call);
  bool has_default = false;
  int count = 0;
  for (dlo_config config = {0}; dlo_next_config(call->op, call->gpu != NULL, &config);) {
    if (!dlo_config_supported(call, &config)) continue;
    tuner->configs[count++] = config;
    has_default |= dlo_same_config(&config, &standard);
  }
  if (has_default) return check_and_race(tuner, count, finalists);
  char text[DLO_CONFIG_TEXT_BYTES];
  dlo_format_config(&standard, text);
  dlo_fail("the default, %s, is not among the supported configs", text);
  return NULL;
}

static bool try_rows(dlo_tuner *tuner, dlo_data data) {
  dlo_outcome *outcome = &tuner->outcome;
  const int count = (int)(outcome->standard - outcome->candidates) + 1;
  for (int i = 0; i < count; ++i) tuner->configs[i] = tuner->candidates[i].config;
  dlo_recipe recipe = *outcome->recipe;
  recipe.data = data;
  if (dlo_checker_load(tuner->checker, &recipe) == NULL ||
      !dlo_checker_verify(tuner->checker, tuner->configs, count, tuner->verdicts)) {
    return false;
  }
  for (int i = 0; i < count; ++i) {
    if (tuner->verdicts[i].passed) continue;
    dlo_failed_config *failure = &tuner->failures[outcome->failure_count++];
    *failure = (dlo_failed_config){.config = tuner->configs[i]};
    snprintf(failure->verdict.message, sizeof failure->verdict.message, "with data=%.16s, %.200s",
             dlo_data_names[data], tuner->verdicts[i].message);
  }
  if (outcome->failure_count > 0) return true;
  dlo_ring ring;
  if (!make_ring(tuner, &ring) || !dlo_mark_fragile(tuner->watch, &ring, tuner->candidates, count))
    return false;
  outcome->winner = dlo_pick_winner(tuner->watch, tuner->candidates, count);
  return true;
}

const dlo_outcome *dlo_tuner_try_hard_rows(dlo_tuner *tuner) {
  static const dlo_data kinds[] = {DLO_DATA_ASCENDING, DLO_DATA_CONSTANT, DLO_DATA_MASKED,
                                   DLO_DATA_CLUSTERED, DLO_DATA_DESCENDING};
  const dlo_outcome *outcome = &tuner->outcome;
  for (size_t i = 0; outcome->call->op->order_sensitive && i < sizeof kinds / sizeof *kinds; ++i) {
    if (outcome->failure_count > 0 || outcome->winner == outcome->standard) break;
    if (!try_rows(tuner, kinds[i])) return NULL;
  }
  return outcome;
}

const dlo_outcome *dlo_tuner_time(dlo_tuner *tuner, const dlo_config *config) {
  tuner->configs[0] = *config;
  return check_and_race(tuner, 1, (dlo_finalists){.fastest = 1});
}
