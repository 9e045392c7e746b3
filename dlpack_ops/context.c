#include "dlpack_ops/context.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "db/path.h"
#include "dlpack_ops/shipped.h"
#include "kernels/error.h"

// For reloading and pinning. Calls do not take it.
static pthread_mutex_t change_mutex = PTHREAD_MUTEX_INITIALIZER;

static dlo_status lack_memory(void) {
  dlo_fail("out of memory for a context");
  return DLO_ERROR_MEMORY;
}

static dlo_reading *read_rows(__typeof__(dlo_db_read) *read, const char *source) {
  dlo_reading *reading = calloc(1, sizeof *reading);
  if (reading != NULL) reading->snapshot = dlo_snapshot_load(read, source, &reading->status);
  return reading;
}

static void free_readings(dlo_reading *reading) {
  for (dlo_reading *older; reading != NULL; reading = older) {
    older = reading->older;
    dlo_snapshot_free(reading->snapshot);
    free(reading);
  }
}

// A text is parsed once, so that switching between pins takes no more memory.
static dlo_pins *find_pins(dlo_context *context, const char *text) {
  dlo_pins *pins = context->all_pins;
  while (pins != NULL && strcmp(pins->text, text) != 0) pins = pins->older;
  if (pins != NULL) return pins;
  pins = dlo_parse_pins(text);
  if (pins == NULL) return NULL;
  pins->older = context->all_pins;
  return context->all_pins = pins;
}

static bool fill(dlo_context *context, const char *path) {
  context->path = dlo_db_path(path);
  if (context->path == NULL) return false;
  const char *pins = getenv("DLPACK_OPS_CONFIG");
  if (pins != NULL) context->pins = find_pins(context, pins);
  const char *record = getenv("DLPACK_OPS_RECORD");
  const bool records = record != NULL && strcmp(record, "1") == 0;
  if (records) context->recorder = dlo_recorder_create(context->path);
  context->reading = read_rows(dlo_db_read, context->path);
  return context->reading != NULL && (pins == NULL || context->pins != NULL) &&
         (!records || context->recorder != NULL);
}

dlo_status dlo_context_create(const char *path, dlo_context **context) {
  if (context == NULL) {
    dlo_fail("dlo_context_create: context is NULL; expected where to put the new one");
    return DLO_ERROR_VALUE;
  }
  *context = calloc(1, sizeof **context);
  if (*context != NULL && fill(*context, path)) return DLO_OK;
  dlo_context_destroy(*context);
  *context = NULL;
  return lack_memory();
}

void dlo_context_destroy(dlo_context *context) {
  if (context == NULL) return;
  dlo_recorder_destroy(context->recorder);
  free_readings(context->reading);
  free_readings(context->shipped);
  for (dlo_pins *pins; (pins = context->all_pins) != NULL; free(pins)) {
    context->all_pins = pins->older;
  }
  free(context->path);
  free(context);
}

static dlo_context *default_context;

static void make_default_context(void) { dlo_context_create(NULL, &default_context); }

dlo_context *dlo_default_context(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_default_context);
  return default_context;
}

// Threads that come at once each parse them, and one wins, so that a call takes no lock.
dlo_snapshot *dlo_shipped_rows(const dlo_context *context) {
  dlo_reading *kept = context->shipped;
  if (kept != NULL) return kept->snapshot;
  dlo_reading *own = read_rows(dlo_read_shipped, dlo_shipped_text);
  if (own == NULL) return NULL;
  if (atomic_compare_exchange_strong(&((dlo_context *)context)->shipped, &kept, own)) {
    return own->snapshot;
  }
  free_readings(own);
  return kept->snapshot;
}

static dlo_status reload(dlo_context *context) {
  dlo_reading *fresh = read_rows(dlo_db_read, context->path);
  if (fresh == NULL) return lack_memory();
  dlo_reading *last = context->reading;
  const bool usable = dlo_db_check(context->path, &fresh->status);
  if (usable && (fresh->status.state != last->status.state ||
                 !dlo_same_snapshot(fresh->snapshot, last->snapshot))) {
    fresh->older = last;
    context->reading = fresh;
  } else {
    free_readings(fresh);
  }
  return usable ? DLO_OK : DLO_ERROR_DATABASE;
}

dlo_status dlo_context_reload(dlo_context *context) {
  if (context == NULL) context = dlo_default_context();
  if (context == NULL) return lack_memory();
  pthread_mutex_lock(&change_mutex);
  const dlo_status status = reload(context);
  pthread_mutex_unlock(&change_mutex);
  return status;
}

dlo_status dlo_context_pin(dlo_context *context, const char *configs) {
  if (context == NULL) context = dlo_default_context();
  if (context == NULL) return lack_memory();
  pthread_mutex_lock(&change_mutex);
  dlo_pins *pins = find_pins(context, configs != NULL ? configs : "");
  pthread_mutex_unlock(&change_mutex);
  if (pins == NULL) return lack_memory();
  if (pins->fault[0] != '\0') {
    dlo_fail("pin: %s", pins->fault);
    return DLO_ERROR_VALUE;
  }
  context->pins = pins;
  return DLO_OK;
}
