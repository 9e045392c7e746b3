#include "tuner/draw.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/error.h"
#include "tuner/check/mix.h"

enum { OCTAVES = 3, MOST_TRIES = 1000 };

// Half of the sizes are multiples of 8, as in most programs, and the others are any number.
static int64_t scaled(int64_t size, uint64_t bits) {
  const double octaves = OCTAVES * ((double)(bits >> 11) * 0x1p-52 - 1);
  const int64_t drawn = (int64_t)ceil((double)size * exp2(octaves));
  return bits & 1 && drawn > 8 ? dlo_round_up(drawn, 8) : drawn;
}

static void scale_shape(const char *sample, uint64_t seed, dlo_spec_text *spec) {
  int used = 0;
  char *rest = NULL;
  do {
    const int64_t size = scaled(strtoll(sample, &rest, 10), dlo_mix(seed, used));
    used += snprintf(spec->text + used, sizeof spec->text - used, "%s%lld", used > 0 ? "x" : "",
                     (long long)size);
    sample = rest + 1;
  } while (*rest == 'x');
  snprintf(spec->text + used, sizeof spec->text - used, "%s", rest);
}

static int64_t bytes_of(const dlo_recipe *recipe) {
  dlo_case dry;
  return dlo_make_case(recipe, NULL, NULL, &dry) ? dlo_call_bytes(&dry.call) : INT64_MAX;
}

bool dlo_draw_plan(const dlo_plan *samples, const dlo_gpu *gpu, int count, uint64_t seed,
                   dlo_plan *plan) {
  int64_t most_bytes = 0;
  for (int i = 0; i < samples->count; ++i) {
    most_bytes = dlo_max(most_bytes, bytes_of(&samples->problems[i].recipe));
  }
  *plan = (dlo_plan){0};
  for (int first = 0, tries = 0; plan->count < count; ++tries) {
    if (tries == MOST_TRIES) return dlo_fail("no problem near the samples fits this device");
    int end = first + 1;
    while (end < samples->count &&
           samples->problems[end].recipe.op == samples->problems[first].recipe.op)
      ++end;
    const uint64_t bits = dlo_mix(dlo_mix(seed, plan->count), tries);
    dlo_recipe recipe = samples->problems[first + bits % (end - first)].recipe;
    const char *sample = recipe.spec;
    dlo_spec_text spec;
    scale_shape(sample, bits, &spec);
    recipe.spec = spec.text;
    if (strcmp(sample, spec.text) == 0 || bytes_of(&recipe) > most_bytes ||
        !dlo_add_to_plan(plan, &recipe, gpu, false)) {
      continue;
    }
    first = end % samples->count;
    tries = -1;
  }
  return true;
}
