#include "dlpack_ops/config.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/pool.h"
#include "kernels/error.h"

const char *const dlo_param_names[DLO_PARAM_COUNT] = {
    [DLO_THREADS] = "threads",
    [DLO_VECTOR] = "vector",
    [DLO_ITEMS] = "items",
    [DLO_SPLIT] = "split",
};

enum { MAX_CPU_THREADS = 256, PINNED_CPU_THREADS = 8 };

static const dlo_variant cpu_variant = {
    .name = "cpu",
    .candidates = {[DLO_THREADS] = {1, 2, 4, 8, 16, 32, 64, 128, MAX_CPU_THREADS}},
};

// The first candidate that stands for all of this machine's CPUs.
static int32_t all_cpu_threads(void) {
  return (int32_t)dlo_min(dlo_ceil_pow2(dlo_cpu_count()), MAX_CPU_THREADS);
}

int dlo_cpu_threads(const dlo_config *config) {
  return (int)dlo_min(config->param[DLO_THREADS],
                      config->pinned ? MAX_CPU_THREADS : dlo_cpu_count());
}

const dlo_variant *const *dlo_variants(const dlo_op *op, bool gpu) {
  static const dlo_variant *const cpu_variants[] = {&cpu_variant, NULL};
  return gpu ? op->solver->variants : cpu_variants;
}

// The position of a value among a parameter's candidates, or -1.
static int find_candidate(const int32_t *candidates, long value) {
  for (int i = 0; i < DLO_MAX_CANDIDATES && candidates[i] != 0; ++i) {
    if (candidates[i] == value) return i;
  }
  return -1;
}

bool dlo_next_config(const dlo_op *op, bool gpu, dlo_config *config) {
  const dlo_variant *const *variant = dlo_variants(op, gpu);
  if (config->variant != NULL) {
    for (int p = DLO_PARAM_COUNT - 1; p >= 0; --p) {
      const int32_t *candidates = config->variant->candidates[p];
      const int next = find_candidate(candidates, config->param[p]) + 1;
      const bool wraps = next == DLO_MAX_CANDIDATES || candidates[next] == 0;
      config->param[p] = candidates[wraps ? 0 : next];
      if (!wraps) return true;
    }
    while (*variant != config->variant) ++variant;
    ++variant;
  }
  if (*variant == NULL) return false;
  config->variant = *variant;
  for (int p = 0; p < DLO_PARAM_COUNT; ++p) config->param[p] = (*variant)->candidates[p][0];
  return true;
}

bool dlo_config_supported(const dlo_call *call, const dlo_config *config) {
  if (call->gpu == NULL) return config->pinned || config->param[DLO_THREADS] <= all_cpu_threads();
  if (call->empty) return true;
  dlo_limits limits;
  const dlo_job job = dlo_call_job(call, config->pinned, &limits);
  return config->param[DLO_THREADS] <= job.limits->max_threads &&
         config->variant->supports(&job, config);
}

static dlo_config heuristic(const dlo_call *call, bool pinned) {
  dlo_config config = {0};
  if (call->gpu == NULL) {
    config = (dlo_config){&cpu_variant, {pinned ? PINNED_CPU_THREADS : all_cpu_threads()}};
  } else if (call->empty) {
    dlo_next_config(call->op, true, &config);
  } else {
    dlo_limits limits;
    const dlo_job job = dlo_call_job(call, pinned, &limits);
    config = job.solver->heuristic(&job);
  }
  config.pinned = pinned;
  return config;
}

dlo_config dlo_default_config(const dlo_call *call) { return heuristic(call, false); }
dlo_config dlo_pinned_default_config(const dlo_call *call) { return heuristic(call, true); }

bool dlo_same_config(const dlo_config *a, const dlo_config *b) {
  return a->variant == b->variant && memcmp(a->param, b->param, sizeof a->param) == 0;
}

void dlo_format_config(const dlo_config *config, char text[DLO_CONFIG_TEXT_BYTES]) {
  int length = snprintf(text, DLO_CONFIG_TEXT_BYTES, "%s", config->variant->name);
  for (int p = 0; p < DLO_PARAM_COUNT; ++p) {
    if (config->param[p] == 0) continue;
    length += snprintf(text + length, (size_t)(DLO_CONFIG_TEXT_BYTES - length), " %s=%d",
                       dlo_param_names[p], config->param[p]);
  }
}

static const char blanks[] = " \t\r\n";

static bool word_is(const char *word, size_t length, const char *name) {
  return strlen(name) == length && strncmp(word, name, length) == 0;
}

static bool parse_param(const char *word, size_t length, dlo_config *config) {
  const size_t name_length = strcspn(word, "=");
  for (int p = 0; name_length < length && p < DLO_PARAM_COUNT; ++p) {
    if (!word_is(word, name_length, dlo_param_names[p])) continue;
    char *end = NULL;
    const long value = strtol(word + name_length + 1, &end, 10);
    if (end != word + length || config->param[p] != 0 ||
        find_candidate(config->variant->candidates[p], value) < 0) {
      break;
    }
    config->param[p] = (int32_t)value;
    return true;
  }
  return dlo_fail("\"%.*s\" is not a setting of variant %s, or repeats one", (int)length, word,
                  config->variant->name);
}

bool dlo_parse_config(const dlo_op *op, bool gpu, const char *text, dlo_config *config) {
  *config = (dlo_config){0};
  const char *word = text + strspn(text, blanks);
  size_t length = strcspn(word, blanks);
  for (const dlo_variant *const *variant = dlo_variants(op, gpu); *variant != NULL; ++variant) {
    if (word_is(word, length, (*variant)->name)) config->variant = *variant;
  }
  if (config->variant == NULL) {
    return dlo_fail("there is no variant \"%.*s\" on the %s", (int)length, word,
                    gpu ? "GPU" : "CPU");
  }
  for (word += length; *(word += strspn(word, blanks)) != '\0'; word += length) {
    length = strcspn(word, blanks);
    if (!parse_param(word, length, config)) return false;
  }
  for (int p = 0; p < DLO_PARAM_COUNT; ++p) {
    if (config->param[p] == 0 && config->variant->candidates[p][0] != 0) {
      return dlo_fail("variant %s needs a value for %s", config->variant->name, dlo_param_names[p]);
    }
  }
  return true;
}
