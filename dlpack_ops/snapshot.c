#include "dlpack_ops/snapshot.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dlpack_ops/config.h"
#include "kernels/error.h"

const char *const dlo_row_states[DLO_ROW_STATE_COUNT] = {
    [DLO_ROW_CURRENT] = "current", [DLO_ROW_STALE] = "stale", [DLO_ROW_INVALID] = "invalid"};

// A question (key, device, rank) and its answer share one word of the memo, so that threads need
// no lock. The word's position implies MEMO_BITS of the question.
enum {
  DEVICE_BITS = 7,
  MEMO_BITS = 12,
  ANSWER_BITS = 64 - (DLO_KEY_BITS + DEVICE_BITS + DLO_NEIGHBOUR_BITS - MEMO_BITS),
};

// An answer is one of these, or FIRST_ROW plus the index of a row.
enum { UNANSWERED, NO_ROW, FIRST_ROW, MAX_ROWS = (1 << ANSWER_BITS) - FIRST_ROW };

typedef struct {
  dlo_tuned tuned;
  size_t model;
} entry;

struct dlo_snapshot {
  entry *entries;  // Sorted by key.
  size_t entry_count;
  dlo_device_model *models;
  size_t model_count;
  dlo_device_model cpu;
  _Atomic uint64_t memo[1 << MEMO_BITS];
};

dlo_tuned dlo_read_row(const dlo_db_row *row) {
  dlo_tuned tuned = {
      .state = DLO_ROW_INVALID, .median_us = row->median_us, .default_us = row->default_us};
  if (!dlo_parse_key(row, &tuned.key)) tuned.key = 0;
  const dlo_op *op = dlo_find_op(row->op);
  if (op == NULL) return tuned;
  char text[DLO_CONFIG_TEXT_BYTES];
  if (strcmp(row->source_hash, op->solver->module->source_hash) != 0) {
    tuned.state = DLO_ROW_STALE;
  } else if (tuned.key != 0 &&
             snprintf(text, sizeof text, "%s%s%s", row->variant, row->parameters[0] ? " " : "",
                      row->parameters) < (int)sizeof text &&
             dlo_parse_config(op, row->compute_capability != 0, text, &tuned.config)) {
    tuned.state = DLO_ROW_CURRENT;
    tuned.kept_default = strcmp(text, row->default_config) == 0;
  }
  return tuned;
}

// Makes room for one more item in an array whose capacity is its count rounded up to a power of 2.
static void *with_room(void *items, size_t count, size_t item_bytes) {
  if ((count & (count - 1)) != 0) return items;
  return reallocarray(items, count == 0 ? 1 : 2 * count, item_bytes);
}

// model_count if there is none.
static size_t find_model(const dlo_snapshot *snapshot, const dlo_device_model *model) {
  size_t index = 0;
  while (index < snapshot->model_count && !dlo_same_model(&snapshot->models[index], model)) ++index;
  return index;
}

static bool add_row(const dlo_db_row *row, void *argument) {
  dlo_snapshot *snapshot = argument;
  const dlo_device_model model = dlo_row_model(row);
  const entry added = {dlo_read_row(row), find_model(snapshot, &model)};
  if (added.tuned.key == 0) return true;
  if (added.model == snapshot->model_count) {
    dlo_device_model *models = with_room(snapshot->models, snapshot->model_count, sizeof model);
    if (models == NULL) return false;
    snapshot->models = models;
    models[snapshot->model_count++] = model;
  }
  if (snapshot->entry_count == MAX_ROWS) return false;
  entry *entries = with_room(snapshot->entries, snapshot->entry_count, sizeof added);
  if (entries == NULL) return false;
  snapshot->entries = entries;
  entries[snapshot->entry_count++] = added;
  return true;
}

static int by_key(const void *a, const void *b) {
  const dlo_key left = ((const entry *)a)->tuned.key;
  const dlo_key right = ((const entry *)b)->tuned.key;
  return (left > right) - (left < right);
}

dlo_snapshot *dlo_snapshot_load(__typeof__(dlo_db_read) *read, const char *source,
                                dlo_db_status *status) {
  dlo_snapshot *snapshot = calloc(1, sizeof *snapshot);
  if (snapshot == NULL) {
    *status = (dlo_db_status){DLO_DB_FAILED, "cannot be used: out of memory"};
    return NULL;
  }
  *status = read(source, add_row, snapshot);
  if (status->state != DLO_DB_OK || snapshot->entry_count == 0) {
    dlo_snapshot_free(snapshot);
    return NULL;
  }
  qsort(snapshot->entries, snapshot->entry_count, sizeof(entry), by_key);
  snapshot->cpu = dlo_cpu_model();
  return snapshot;
}

void dlo_snapshot_free(dlo_snapshot *snapshot) {
  if (snapshot == NULL) return;
  free(snapshot->entries);
  free(snapshot->models);
  free(snapshot);
}

bool dlo_same_snapshot(const dlo_snapshot *a, const dlo_snapshot *b) {
  if (a == NULL || b == NULL) return a == b;
  bool same = a->entry_count == b->entry_count;
  for (size_t i = 0; same && i < a->entry_count; ++i) {
    const dlo_tuned *left = &a->entries[i].tuned;
    const dlo_tuned *right = &b->entries[i].tuned;
    same = left->key == right->key && left->state == right->state &&
           dlo_same_config(&left->config, &right->config) &&
           left->kept_default == right->kept_default && left->median_us == right->median_us &&
           dlo_same_model(&a->models[a->entries[i].model], &b->models[b->entries[i].model]);
  }
  return same;
}

dlo_db_fault dlo_describe_db_fault(const char *path, const dlo_db_status *status) {
  dlo_db_fault fault;
  // A long path is cut, so that the cause still fits a call's reason.
  snprintf(fault.text, sizeof fault.text, "the database %.300s%s%s", path, path[0] ? " " : "",
           status->message);
  return fault;
}

bool dlo_db_check(const char *path, const dlo_db_status *status) {
  return status->state == DLO_DB_OK || status->state == DLO_DB_MISSING ||
         dlo_fail("%s", dlo_describe_db_fault(path, status).text);
}

static size_t group_start(const dlo_snapshot *snapshot, uint64_t group) {
  size_t low = 0;
  for (size_t high = snapshot->entry_count; low < high;) {
    const size_t middle = (low + high) / 2;
    if (dlo_key_group(snapshot->entries[middle].tuned.key) < group) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Counts the rows in reach, and lists the nearest of them in order.
static int search(const dlo_snapshot *snapshot, const dlo_gpu *gpu, dlo_key key,
                  dlo_row_state state, size_t nearest[DLO_NEIGHBOURS + 1]) {
  const dlo_device_model device = gpu != NULL ? dlo_gpu_model(gpu) : snapshot->cpu;
  const size_t model = find_model(snapshot, &device);
  const size_t end = group_start(snapshot, dlo_key_group(key) + 1);
  int distances[DLO_NEIGHBOURS + 1] = {0};
  int count = 0;
  for (size_t i = group_start(snapshot, dlo_key_group(key)); i < end; ++i) {
    const entry *row = &snapshot->entries[i];
    if (row->model != model || row->tuned.state != state) continue;
    const int distance = dlo_bucket_distance(key, row->tuned.key);
    if (distance < 0) continue;
    int at = (int)dlo_min(count++, DLO_NEIGHBOURS);
    for (; at > 0 && distances[at - 1] > distance; --at) {
      distances[at] = distances[at - 1];
      nearest[at] = nearest[at - 1];
    }
    distances[at] = distance;
    nearest[at] = i;
  }
  return count;
}

const dlo_tuned *dlo_snapshot_nearest(dlo_snapshot *snapshot, const dlo_gpu *gpu, dlo_key key,
                                      int rank) {
  const uint64_t device = gpu != NULL ? (uint64_t)gpu->ordinal + 1 : 0;
  const uint64_t question = (key << DEVICE_BITS | device) << DLO_NEIGHBOUR_BITS | (uint64_t)rank;
  const uint64_t tag = question >> MEMO_BITS;
  const uint64_t scramble = tag * 0x9e3779b97f4a7c15 >> (64 - MEMO_BITS);
  _Atomic uint64_t *slot = &snapshot->memo[(question ^ scramble) & ((1 << MEMO_BITS) - 1)];
  const uint64_t word = atomic_load_explicit(slot, memory_order_relaxed);
  uint64_t answer = word >> ANSWER_BITS == tag ? word & ((1 << ANSWER_BITS) - 1) : UNANSWERED;
  if (answer == UNANSWERED) {
    size_t nearest[DLO_NEIGHBOURS + 1] = {0};
    const int count = search(snapshot, gpu, key, DLO_ROW_CURRENT, nearest);
    answer = rank < count ? FIRST_ROW + nearest[rank] : NO_ROW;
    atomic_store_explicit(slot, tag << ANSWER_BITS | answer, memory_order_relaxed);
  }
  return answer == NO_ROW ? NULL : &snapshot->entries[answer - FIRST_ROW].tuned;
}

int dlo_snapshot_count(const dlo_snapshot *snapshot, const dlo_gpu *gpu, dlo_key key,
                       dlo_row_state state) {
  size_t nearest[DLO_NEIGHBOURS + 1] = {0};
  return search(snapshot, gpu, key, state, nearest);
}
