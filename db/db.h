// The tuning database: an SQLite file with one row per tuned bucket. Its text means nothing here.
#ifndef DB_DB_H_
#define DB_DB_H_

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  DLO_DB_OK,
  DLO_DB_MISSING,  // No file, or an empty one.
  DLO_DB_LOCKED,
  DLO_DB_CORRUPT,
  DLO_DB_FOREIGN,  // Not a tuning database.
  DLO_DB_NEWER,    // Its schema is newer than this library's.
  DLO_DB_FAILED,   // Permissions, a full disk and the like.
} dlo_db_state;

typedef struct {
  dlo_db_state state;
  char message[160];  // Follows the file's name, as in "is locked by another process".
} dlo_db_status;

// One candidate of the search that led to a row.
typedef struct {
  const char *variant;
  const char *parameters;
  double median_us;
  double spread_us;
  bool finalist;
} dlo_db_timing;

// schema.c describes the fields. No string that is read is NULL.
typedef struct {
  const char *device;
  int64_t compute_capability;
  int64_t multiprocessors;
  const char *op;
  const char *dtypes;
  const char *layout;
  const char *bucket;
  const char *source_hash;
  const char *variant;
  const char *parameters;
  const char *problem;
  int64_t bytes;
  double limit_us;
  double median_us;
  double spread_us;
  const char *default_config;
  double default_us;
  const char *tuned_at;  // NULL stores the present time.
  const dlo_db_timing *timings;
  int timing_count;
} dlo_db_row;

// A problem that a program ran.
typedef struct {
  const char *op, *dtype, *spec;
  bool on_gpu;
} dlo_db_problem;

typedef enum { DLO_DB_TEXT, DLO_DB_INTEGER, DLO_DB_REAL } dlo_db_type;

// The fields of a row by name, ending with a NULL one.
typedef struct {
  const char *name;
  dlo_db_type type;
  int offset;
} dlo_db_column;
extern const dlo_db_column dlo_db_columns[];

static inline const void *dlo_db_field(const dlo_db_row *row, const dlo_db_column *column) {
  return (const char *)row + column->offset;
}

// The row's strings last for the call. Returning false reports a lack of memory.
typedef bool dlo_db_visitor(const dlo_db_row *row, void *argument);

// Visits every row, by device, op and dtypes and then in the order of tuning. Creates nothing, and
// waits for a lock for a fraction of a second. A failure may come after some rows.
dlo_db_status dlo_db_read(const char *path, dlo_db_visitor *visit, void *argument);

// The same, with each row's timings: the finalists first, and within each part the fastest.
dlo_db_status dlo_db_read_timed(const char *path, dlo_db_visitor *visit, void *argument);

typedef bool dlo_db_problem_visitor(const dlo_db_problem *problem, void *argument);
dlo_db_status dlo_db_read_recorded(const char *path, dlo_db_problem_visitor *visit, void *argument);

typedef struct dlo_db dlo_db;

// Opens the file for writing, creating it and its folders or upgrading its schema as needed. A
// file that is not a sound tuning database is refused and left as it is.
dlo_db_status dlo_db_open(const char *path, dlo_db **db);

// Commits the row and its timings together, in place of any with its key.
dlo_db_status dlo_db_store(dlo_db *db, const dlo_db_row *row);

dlo_db_status dlo_db_record(dlo_db *db, const dlo_db_problem *problem);

typedef struct {
  dlo_db_status source, target;
  int rows, taken;
} dlo_db_merger;

// Takes in all of another file or nothing: its recorded problems, and those of its rows that were
// tuned later than the row with their key.
dlo_db_merger dlo_db_merge(dlo_db *db, const char *path);

void dlo_db_close(dlo_db *db);

#ifdef __cplusplus
}
#endif

#endif  // DB_DB_H_
