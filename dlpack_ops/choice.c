#include "dlpack_ops/choice.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "dlpack_ops/config.h"
#include "dlpack_ops/context.h"
#include "kernels/error.h"

__attribute__((format(printf, 2, 3), cold)) static void add_reason(dlo_query *explanation,
                                                                   const char *format, ...) {
  char *reason = explanation->reason;
  if (reason[0] != '\0') strncat(reason, "; ", sizeof explanation->reason - 1 - strlen(reason));
  const size_t used = strlen(reason);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason + used, sizeof explanation->reason - used, format, arguments);
  va_end(arguments);
}

static bool fits(const dlo_call *call, const dlo_config *config) {
  return call->empty || dlo_config_supported(call, config);
}

// False after dlo_fail.
static bool read_override(const dlo_call *call, const char *text, dlo_config *config) {
  if (!dlo_parse_config(call->op, call->gpu != NULL, text, config)) return false;
  config->pinned = true;
  return fits(call, config) ||
         dlo_fail("config \"%s\" does not support these shapes, strides and dtypes", text);
}

static bool choose_pinned(const dlo_call *call, const dlo_pins *pins, dlo_config *config,
                          dlo_query *explanation) {
  if (pins == NULL) return false;
  const dlo_pin *pin = &pins->of_op[dlo_op_index(call->op)][call->gpu != NULL];
  *config = pin->config;
  const bool fit = config->variant != NULL && fits(call, config);
  if (explanation != NULL && pins->fault[0] != '\0') {
    add_reason(explanation, "an entry of DLPACK_OPS_CONFIG was passed over: %s", pins->fault);
  }
  if (explanation != NULL && config->variant != NULL) {
    add_reason(explanation, fit ? "it is pinned" : "the pinned config does not support this call");
  }
  if (fit || !pin->or_heuristic) return fit;
  *config = dlo_pinned_default_config(call);
  if (explanation != NULL) add_reason(explanation, "the heuristic is pinned");
  return true;
}

// A snapshot, and how a reason speaks of it.
typedef struct {
  const char *source, *title, *path;
  dlo_snapshot *snapshot;
} row_set;

static void explain_row(const row_set *rows, dlo_key key, const dlo_tuned *row,
                        dlo_query *explanation) {
  const dlo_key_text text = dlo_format_key(row->key);
  char outcome[64] = "nothing beat the default";
  if (!row->kept_default) {
    snprintf(outcome, sizeof outcome, "%.4g us against the default's %.4g", row->median_us,
             row->default_us);
  }
  add_reason(explanation, "tuned for %s bucket (%s %s %s): %s, in %s%s",
             row->key == key ? "this" : "a nearby", text.dtypes, text.layout, text.bucket, outcome,
             rows->title, rows->path);
}

static void explain_miss(const dlo_call *call, const row_set *rows, dlo_key key,
                         dlo_query *explanation) {
  static const char *const faults[DLO_ROW_STATE_COUNT] = {
      [DLO_ROW_CURRENT] = "unsupported on this very call",
      [DLO_ROW_STALE] = "stale, since the kernels have changed",
      [DLO_ROW_INVALID] = "invalid, naming no config of this op",
  };
  for (int state = 0; state < DLO_ROW_STATE_COUNT; ++state) {
    const int count = dlo_snapshot_count(rows->snapshot, call->gpu, key, (dlo_row_state)state);
    if (count == 0) continue;
    add_reason(explanation, "%d nearby %s row%s %s", count, rows->source,
               count == 1 ? " is" : "s are", faults[state]);
  }
}

static void explain_database(dlo_key key, const char *path, const dlo_db_status *status,
                             dlo_query *explanation) {
  if (status->state != DLO_DB_OK) {
    return add_reason(explanation, "%s", dlo_describe_db_fault(path, status).text);
  }
  const dlo_key_text text = dlo_format_key(key);
  add_reason(explanation, "no usable row for this device near (%s %s %s) in the database %s",
             text.dtypes, text.layout, text.bucket, path);
}

// Returns the row near the key that gave the config, or NULL.
static const dlo_tuned *choose_near(const dlo_call *call, dlo_snapshot *snapshot, dlo_key key,
                                    dlo_config *config) {
  for (int rank = 0; rank < DLO_NEIGHBOURS; ++rank) {
    const dlo_tuned *row = dlo_snapshot_nearest(snapshot, call->gpu, key, rank);
    if (row == NULL) break;
    if (row->kept_default) {
      // What won there is the heuristic, which has its own answer for this shape.
      *config = dlo_default_config(call);
    } else if (dlo_config_supported(call, &row->config)) {
      *config = row->config;
    } else {
      continue;
    }
    return row;
  }
  return NULL;
}

static bool choose_from(const dlo_call *call, const row_set *rows, dlo_key key, dlo_config *config,
                        dlo_query *explanation, dlo_key *row_key) {
  if (rows->snapshot == NULL) return false;
  const dlo_tuned *row = choose_near(call, rows->snapshot, key, config);
  if (row == NULL && dlo_twin_key(key) != key) {
    row = choose_near(call, rows->snapshot, dlo_twin_key(key), config);
  }
  if (explanation != NULL && row != NULL) explain_row(rows, key, row, explanation);
  if (explanation != NULL && row == NULL) explain_miss(call, rows, key, explanation);
  if (row != NULL) *row_key = row->key;
  return row != NULL;
}

// Returns the source.
static const char *choose(const dlo_call *call, const dlo_context *context, dlo_config *config,
                          dlo_query *explanation, dlo_key *row_key) {
  if (context->recorder != NULL && !call->dry && !call->empty && explanation == NULL) {
    dlo_record(context->recorder, call);
  }
  if (choose_pinned(call, context->pins, config, explanation)) return "override";
  if (call->empty) {
    *config = dlo_default_config(call);
    if (explanation != NULL) add_reason(explanation, "the results are empty, so nothing runs");
    return "heuristic";
  }
  const dlo_reading *reading = context->reading;
  const row_set user = {"user", "the database ", context->path, reading->snapshot};
  const row_set shipped = {"shipped", "the shipped defaults", "",
                           call->gpu != NULL ? dlo_shipped_rows(context) : NULL};
  const bool needs_key = user.snapshot != NULL || shipped.snapshot != NULL || explanation != NULL;
  const dlo_key key = needs_key ? dlo_call_key(call) : 0;
  if (choose_from(call, &user, key, config, explanation, row_key)) return user.source;
  if (explanation != NULL) explain_database(key, context->path, &reading->status, explanation);
  if (choose_from(call, &shipped, key, config, explanation, row_key)) return shipped.source;
  *config = dlo_default_config(call);
  return "heuristic";
}

static dlo_status choose_and_tell(const dlo_call *call, const dlo_context *context,
                                  const char *override, dlo_config *config, dlo_query *explanation,
                                  dlo_key *row_key) {
  const char *source = "override";
  if (explanation != NULL) explanation->reason[0] = '\0';
  if (override != NULL) {
    if (!read_override(call, override, config)) {
      return dlo_refuse(call->op, DLO_ERROR_VALUE, "%s", dlo_failure());
    }
    if (explanation != NULL) add_reason(explanation, "the call names it");
  } else {
    if (context == NULL) context = dlo_default_context();
    if (context == NULL) return dlo_refuse(call->op, DLO_ERROR_MEMORY, "out of memory");
    source = choose(call, context, config, explanation, row_key);
  }
  if (explanation != NULL) {
    explanation->variant = config->variant->name;
    explanation->source = source;
    dlo_format_config(config, explanation->config);
  }
  return DLO_OK;
}

dlo_status dlo_choose(const dlo_call *call, const dlo_context *context, const char *override,
                      dlo_config *config, dlo_query *explanation) {
  return choose_and_tell(call, context, override, config, explanation, &(dlo_key){0});
}

dlo_status dlo_explain(const dlo_call *call, const dlo_context *context, dlo_query *explanation,
                       dlo_key *row_key) {
  return choose_and_tell(call, context, NULL, &(dlo_config){0}, explanation, row_key);
}
