#include "tuner/tune.h"

#include <stdlib.h>
#include <string.h>

#include "dlpack_ops/config.h"
#include "dlpack_ops/refusal.h"
#include "dlpack_ops/snapshot.h"
#include "dlpack_ops/spec_text.h"
#include "kernels/error.h"
#include "tuner/plan.h"
#include "tuner/store.h"

const dlo_outcome *dlo_tune(dlo_tuner *tuner, bool exhaustive) {
  const dlo_finalists finalists = exhaustive ? dlo_exhaustive_final : dlo_brief_final;
  return dlo_tuner_sweep(tuner, finalists) != NULL ? dlo_tuner_try_hard_rows(tuner) : NULL;
}

bool dlo_is_steady_enough(const dlo_outcome *outcome) {
  const char *anyway = getenv("DLPACK_OPS_STORE_UNSTEADY");
  return outcome->steady || (anyway != NULL && strcmp(anyway, "1") == 0);
}

static bool is_sound(const dlo_outcome *outcome) {
  if (outcome->failure_count == 0) {
    return dlo_is_steady_enough(outcome) || dlo_fail("the timings were too unsteady to store");
  }
  char config[DLO_CONFIG_TEXT_BYTES];
  dlo_format_config(&outcome->failures->config, config);
  return dlo_fail("\"%s\" failed its check: %s", config, outcome->failures->verdict.message);
}

static dlo_status tune_into(dlo_db *db, const char *path, const dlo_gpu *gpu,
                            const dlo_recipe *recipe) {
  dlo_tuner *tuner = dlo_tuner_create(gpu);
  const bool loaded =
      tuner != NULL && dlo_tuner_has_device_alone(tuner) && dlo_tuner_load(tuner, recipe);
  const dlo_outcome *outcome = loaded ? dlo_tune(tuner, false) : NULL;
  dlo_status status = DLO_ERROR_DEVICE;
  if (outcome != NULL && is_sound(outcome)) {
    const dlo_db_status stored = dlo_store_outcome(db, dlo_tuner_device(tuner), outcome);
    status = dlo_db_check(path, &stored) ? DLO_OK : DLO_ERROR_DATABASE;
  }
  dlo_tuner_destroy(tuner);
  return status;
}

dlo_status dlo_tune_call(const dlo_call *call, const char *path) {
  dlo_spec_text spec;
  dlo_write_spec(call, &spec);
  const dlo_recipe recipe = {call->op, spec.text, call->operand[call->op->subject].dtype};
  if (!dlo_check_tunable(&recipe, call->gpu)) return dlo_pass_on(call->op, DLO_ERROR_VALUE);
  dlo_db *db = NULL;
  const dlo_db_status opened = dlo_db_open(path, &db);
  const dlo_status status =
      dlo_db_check(path, &opened) ? tune_into(db, path, call->gpu, &recipe) : DLO_ERROR_DATABASE;
  dlo_db_close(db);
  return status == DLO_OK ? status : dlo_pass_on(call->op, status);
}
