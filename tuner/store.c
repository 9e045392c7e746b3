#include "tuner/store.h"

#include <stdlib.h>
#include <string.h>

#include "dlpack_ops/config.h"
#include "dlpack_ops/key.h"
#include "tuner/plan.h"

typedef char config_text[DLO_CONFIG_TEXT_BYTES];

// The timing's parameters lie in `text`.
static dlo_db_timing make_timing(const dlo_candidate *candidate, config_text text) {
  dlo_format_config(&candidate->config, text);
  const char *variant = candidate->config.variant->name;
  const char *rest = text + strlen(variant);
  return (dlo_db_timing){variant, rest + strspn(rest, " "), candidate->median_us,
                         candidate->spread_us, candidate->finalist};
}

static dlo_db_status store(dlo_db *db, const dlo_device_model *device, const dlo_outcome *outcome,
                           dlo_db_timing *timings, config_text *texts) {
  for (int i = 0; i < outcome->candidate_count; ++i) {
    timings[i] = make_timing(&outcome->candidates[i], texts[i]);
  }
  const dlo_op *op = outcome->call->op;
  const dlo_db_timing *winner = &timings[outcome->winner - outcome->candidates];
  const dlo_key_text key = dlo_format_key(dlo_call_key(outcome->call));
  const dlo_spec_text problem = dlo_describe_problem(outcome->recipe);
  const dlo_db_row row = {
      .device = device->name,
      .compute_capability = device->compute_capability,
      .multiprocessors = device->multiprocessors,
      .op = op->name,
      .dtypes = key.dtypes,
      .layout = key.layout,
      .bucket = key.bucket,
      .source_hash = op->solver->module->source_hash,
      .variant = winner->variant,
      .parameters = winner->parameters,
      .problem = problem.text,
      .bytes = outcome->bytes,
      .limit_us = outcome->limit_us,
      .median_us = winner->median_us,
      .spread_us = winner->spread_us,
      .default_config = texts[outcome->standard - outcome->candidates],
      .default_us = outcome->standard->median_us,
      .timings = timings,
      .timing_count = outcome->candidate_count,
  };
  return dlo_db_store(db, &row);
}

dlo_db_status dlo_store_outcome(dlo_db *db, const dlo_device_model *device,
                                const dlo_outcome *outcome) {
  dlo_db_timing *timings = calloc((size_t)outcome->candidate_count, sizeof *timings);
  config_text *texts = calloc((size_t)outcome->candidate_count, sizeof *texts);
  dlo_db_status status = {DLO_DB_FAILED, "cannot be used: out of memory"};
  if (timings != NULL && texts != NULL) status = store(db, device, outcome, timings, texts);
  free(timings);
  free(texts);
  return status;
}
