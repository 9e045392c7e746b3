#include <stdlib.h>

#include "db/file.h"
#include "db/schema.h"

static const char *text_at(sqlite3_stmt *statement, int column) {
  const char *text = (const char *)sqlite3_column_text(statement, column);
  return text != NULL ? text : "";
}

static dlo_db_row fetch_row(sqlite3_stmt *statement) {
  dlo_db_row row = {0};
  for (int i = 0; dlo_db_columns[i].name != NULL; ++i) {
    void *field = (char *)&row + dlo_db_columns[i].offset;
    if (dlo_db_columns[i].type == DLO_DB_INTEGER) {
      *(int64_t *)field = sqlite3_column_int64(statement, i);
    } else if (dlo_db_columns[i].type == DLO_DB_REAL) {
      *(double *)field = sqlite3_column_double(statement, i);
    } else {
      *(const char **)field = text_at(statement, i);
    }
  }
  return row;
}

// Visits the row with the timings that the statement selects. Returns SQLite's code.
static int visit_timed(dlo_db_row row, sqlite3_stmt *select, dlo_db_visitor *visit,
                       void *argument) {
  enum { VARIANT, PARAMETERS, MEDIAN, SPREAD, FINALIST, COUNT };
  dlo_db_timing *timings = NULL;
  bool ok = true;
  while (ok && sqlite3_step(select) == SQLITE_ROW) {
    if (timings == NULL) timings = calloc(sqlite3_column_int(select, COUNT), sizeof *timings);
    ok = timings != NULL;
    if (!ok) break;
    dlo_db_timing *timing = &timings[row.timing_count++];
    *timing = (dlo_db_timing){
        sqlite3_mprintf("%s", text_at(select, VARIANT)),
        sqlite3_mprintf("%s", text_at(select, PARAMETERS)), sqlite3_column_double(select, MEDIAN),
        sqlite3_column_double(select, SPREAD), sqlite3_column_int(select, FINALIST) != 0};
    ok = timing->variant != NULL && timing->parameters != NULL;
  }
  row.timings = timings;
  int code = sqlite3_reset(select);
  if (code == SQLITE_OK && !(ok && visit(&row, argument))) code = SQLITE_NOMEM;
  for (int i = 0; timings != NULL && i < row.timing_count; ++i) {
    sqlite3_free((char *)timings[i].variant);
    sqlite3_free((char *)timings[i].parameters);
  }
  free(timings);
  return code;
}

static dlo_db_status visit_rows(sqlite3 *sql, bool timed, dlo_db_visitor *visit, void *argument) {
  sqlite3_stmt *rows = NULL;
  sqlite3_stmt *timings = NULL;
  int code = sqlite3_prepare_v2(sql, dlo_select_rows, -1, &rows, NULL);
  if (code == SQLITE_OK && timed)
    code = sqlite3_prepare_v2(sql, dlo_select_timings, -1, &timings, NULL);
  while (code == SQLITE_OK && (code = sqlite3_step(rows)) == SQLITE_ROW) {
    const dlo_db_row row = fetch_row(rows);
    if (timed) {
      sqlite3_bind_int64(timings, 1, sqlite3_column_int64(rows, sqlite3_column_count(rows) - 1));
      code = visit_timed(row, timings, visit, argument);
    } else {
      code = visit(&row, argument) ? SQLITE_OK : SQLITE_NOMEM;
    }
  }
  const dlo_db_status status = dlo_db_finish(sql, rows, code);
  sqlite3_finalize(timings);
  return status;
}

static dlo_db_status read_rows(const char *path, bool timed, dlo_db_visitor *visit,
                               void *argument) {
  sqlite3 *sql = NULL;
  int version = 0;
  dlo_db_status status = dlo_db_start_reading(path, &sql, &version);
  if (status.state == DLO_DB_OK) status = visit_rows(sql, timed, visit, argument);
  sqlite3_close(sql);
  return status;
}

dlo_db_status dlo_db_read(const char *path, dlo_db_visitor *visit, void *argument) {
  return read_rows(path, false, visit, argument);
}

dlo_db_status dlo_db_read_timed(const char *path, dlo_db_visitor *visit, void *argument) {
  return read_rows(path, true, visit, argument);
}

dlo_db_status dlo_db_read_recorded(const char *path, dlo_db_problem_visitor *visit,
                                   void *argument) {
  sqlite3 *sql = NULL;
  int version = 0;
  dlo_db_status status = dlo_db_start_reading(path, &sql, &version);
  if (status.state == DLO_DB_OK && version >= DLO_FIRST_RECORDING_VERSION) {
    sqlite3_stmt *select = NULL;
    int code = sqlite3_prepare_v2(sql, dlo_select_recorded, -1, &select, NULL);
    while (code == SQLITE_OK && (code = sqlite3_step(select)) == SQLITE_ROW) {
      const dlo_db_problem problem = {text_at(select, 0), text_at(select, 1), text_at(select, 2),
                                      sqlite3_column_int(select, 3) != 0};
      code = visit(&problem, argument) ? SQLITE_OK : SQLITE_NOMEM;
    }
    status = dlo_db_finish(sql, select, code);
  }
  sqlite3_close(sql);
  return status;
}
