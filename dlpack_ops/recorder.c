#include "dlpack_ops/recorder.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "dlpack_ops/dtype.h"
#include "dlpack_ops/key.h"
#include "dlpack_ops/spec_text.h"

enum { SEEN_BITS = 14, MOST_PROBES = 64 };

struct dlo_recorder {
  const char *path;
  _Atomic uint64_t seen[1 << SEEN_BITS];  // Keys, with a bit for the kind of device.
};

typedef struct note {
  struct note *next;
  const char *path;
  dlo_db_problem problem;
  dlo_spec_text spec;
} note;

// One queue serves all recorders, so that one handler can drain it at exit.
static struct {
  pthread_mutex_t mutex;    // For the fields below.
  pthread_mutex_t writing;  // Held from taking a note until it is written.
  note *notes;
  bool has_writer;
} queue = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static note *take_note(bool is_writer) {
  pthread_mutex_lock(&queue.mutex);
  note *taken = queue.notes;
  if (taken != NULL) queue.notes = taken->next;
  if (taken == NULL && is_writer) queue.has_writer = false;
  pthread_mutex_unlock(&queue.mutex);
  return taken;
}

// A note that cannot be written is dropped, since ops must go on without a database.
static void write_notes(bool is_writer) {
  pthread_mutex_lock(&queue.writing);
  dlo_db *db = NULL;
  const char *path = NULL;
  for (note *taken; (taken = take_note(is_writer)) != NULL; free(taken)) {
    if (taken->path != path) {
      dlo_db_close(db);
      dlo_db_open(path = taken->path, &db);
    }
    if (db != NULL) dlo_db_record(db, &taken->problem);
  }
  dlo_db_close(db);
  pthread_mutex_unlock(&queue.writing);
}

static void *write_in_background(void *unused) {
  write_notes(true);
  return unused;
}

static void drain(void) { write_notes(false); }

// A child must inherit no open transaction, and does not inherit the writer.
static void before_fork(void) {
  pthread_mutex_lock(&queue.writing);
  pthread_mutex_lock(&queue.mutex);
}

static void after_fork(void) {
  pthread_mutex_unlock(&queue.mutex);
  pthread_mutex_unlock(&queue.writing);
}

static void after_fork_in_child(void) {
  queue.has_writer = false;
  after_fork();
}

static void install_handlers(void) {
  pthread_atfork(before_fork, after_fork, after_fork_in_child);
  atexit(drain);
}

dlo_recorder *dlo_recorder_create(const char *path) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install_handlers);
  dlo_recorder *recorder = calloc(1, sizeof *recorder);
  if (recorder != NULL) recorder->path = path;
  return recorder;
}

void dlo_recorder_destroy(dlo_recorder *recorder) {
  if (recorder != NULL) drain();
  free(recorder);
}

// Once the table is nearly full, after some ten thousand buckets, new ones count as seen.
static bool is_new(dlo_recorder *recorder, uint64_t word) {
  const uint64_t start = word * 0x9e3779b97f4a7c15 >> (64 - SEEN_BITS);
  for (uint64_t i = start; i < start + MOST_PROBES; ++i) {
    _Atomic uint64_t *slot = &recorder->seen[i % (1 << SEEN_BITS)];
    uint64_t found = atomic_load_explicit(slot, memory_order_relaxed);
    if (found == 0 && atomic_compare_exchange_strong(slot, &found, word)) return true;
    if (found == word) break;
  }
  return false;
}

void dlo_record(dlo_recorder *recorder, const dlo_call *call) {
  const bool on_gpu = call->gpu != NULL;
  note *made = is_new(recorder, dlo_call_key(call) << 1 | on_gpu) ? malloc(sizeof *made) : NULL;
  if (made == NULL) return;
  made->path = recorder->path;
  made->problem =
      (dlo_db_problem){call->op->name, dlo_dtype_name(call->operand[call->op->subject].dtype),
                       made->spec.text, on_gpu};
  dlo_write_spec(call, &made->spec);
  pthread_mutex_lock(&queue.mutex);
  made->next = queue.notes;
  queue.notes = made;
  pthread_t writer;
  if (!queue.has_writer && pthread_create(&writer, NULL, write_in_background, NULL) == 0) {
    pthread_detach(writer);
    queue.has_writer = true;
  }
  pthread_mutex_unlock(&queue.mutex);
}
