#include <stddef.h>

#include "db/file.h"
#include "db/schema.h"

static int bind_field(sqlite3_stmt *statement, int index, const dlo_db_row *row) {
  const void *field = dlo_db_field(row, &dlo_db_columns[index]);
  switch (dlo_db_columns[index].type) {
    case DLO_DB_INTEGER:
      return sqlite3_bind_int64(statement, index + 1, *(const int64_t *)field);
    case DLO_DB_REAL:
      return sqlite3_bind_double(statement, index + 1, *(const double *)field);
    default:
      return sqlite3_bind_text(statement, index + 1, *(const char *const *)field, -1, NULL);
  }
}

// Takes one step of a statement whose parameters are the row's fields. Sets `found` if it has a
// result.
static dlo_db_status step_with(sqlite3 *sql, const char *text, const dlo_db_row *row, bool *found) {
  sqlite3_stmt *statement = NULL;
  int code = sqlite3_prepare_v2(sql, text, -1, &statement, NULL);
  for (int i = 0; code == SQLITE_OK && i < sqlite3_bind_parameter_count(statement); ++i) {
    code = bind_field(statement, i, row);
  }
  if (code == SQLITE_OK) code = sqlite3_step(statement);
  *found = code == SQLITE_ROW;
  return dlo_db_finish(sql, statement, *found ? SQLITE_OK : code);
}

static dlo_db_status insert_timings(sqlite3 *sql, const dlo_db_timing *timings, int count) {
  sqlite3_stmt *statement = NULL;
  int code = sqlite3_prepare_v2(sql, dlo_store_timing, -1, &statement, NULL);
  for (int i = 0; code == SQLITE_OK && i < count; ++i) {
    // A value that cannot be bound stays NULL, which the table refuses.
    sqlite3_bind_text(statement, 1, timings[i].variant, -1, NULL);
    sqlite3_bind_text(statement, 2, timings[i].parameters, -1, NULL);
    sqlite3_bind_double(statement, 3, timings[i].median_us);
    sqlite3_bind_double(statement, 4, timings[i].spread_us);
    sqlite3_bind_int(statement, 5, timings[i].finalist);
    sqlite3_step(statement);
    code = sqlite3_reset(statement);
  }
  return dlo_db_finish(sql, statement, code);
}

static dlo_db_status insert_row(sqlite3 *sql, const dlo_db_row *row) {
  bool found = false;
  dlo_db_status status = step_with(sql, dlo_store_row, row, &found);
  if (status.state == DLO_DB_OK) status = dlo_db_execute(sql, dlo_clear_timings);
  return status.state == DLO_DB_OK ? insert_timings(sql, row->timings, row->timing_count) : status;
}

static dlo_db_status insert_problem(sqlite3 *sql, const dlo_db_problem *problem) {
  sqlite3_stmt *statement = NULL;
  int code = sqlite3_prepare_v2(sql, dlo_store_recorded, -1, &statement, NULL);
  if (code == SQLITE_OK) code = sqlite3_bind_text(statement, 1, problem->op, -1, NULL);
  if (code == SQLITE_OK) code = sqlite3_bind_text(statement, 2, problem->dtype, -1, NULL);
  if (code == SQLITE_OK) code = sqlite3_bind_text(statement, 3, problem->spec, -1, NULL);
  if (code == SQLITE_OK) code = sqlite3_bind_int(statement, 4, problem->on_gpu);
  return dlo_db_finish(sql, statement, code == SQLITE_OK ? sqlite3_step(statement) : code);
}

dlo_db_status dlo_db_store(dlo_db *db, const dlo_db_row *row) {
  sqlite3 *sql = (sqlite3 *)db;
  const dlo_db_status status = dlo_db_start_writing(sql);
  return dlo_db_end_writing(sql, status.state == DLO_DB_OK ? insert_row(sql, row) : status);
}

dlo_db_status dlo_db_record(dlo_db *db, const dlo_db_problem *problem) {
  sqlite3 *sql = (sqlite3 *)db;
  const dlo_db_status status = dlo_db_start_writing(sql);
  return dlo_db_end_writing(sql, status.state == DLO_DB_OK ? insert_problem(sql, problem) : status);
}

typedef struct {
  sqlite3 *sql;
  dlo_db_merger result;
} merging;

static bool merge_row(const dlo_db_row *row, void *argument) {
  merging *job = argument;
  dlo_db_status *status = &job->result.target;
  bool has_later = false;
  *status = step_with(job->sql, dlo_select_later, row, &has_later);
  if (status->state == DLO_DB_OK && !has_later) *status = insert_row(job->sql, row);
  ++job->result.rows;
  job->result.taken += !has_later;
  return status->state == DLO_DB_OK;
}

static bool merge_problem(const dlo_db_problem *problem, void *argument) {
  merging *job = argument;
  job->result.target = insert_problem(job->sql, problem);
  return job->result.target.state == DLO_DB_OK;
}

dlo_db_merger dlo_db_merge(dlo_db *db, const char *path) {
  merging job = {(sqlite3 *)db, {.target = dlo_db_start_writing((sqlite3 *)db)}};
  dlo_db_merger *result = &job.result;
  if (result->target.state == DLO_DB_OK) result->source = dlo_db_read_timed(path, merge_row, &job);
  if (result->target.state == DLO_DB_OK && result->source.state == DLO_DB_OK) {
    result->source = dlo_db_read_recorded(path, merge_problem, &job);
  }
  if (result->source.state == DLO_DB_OK) {
    result->target = dlo_db_end_writing(job.sql, result->target);
  } else {
    dlo_db_end_writing(job.sql, result->source);
  }
  return *result;
}
