// Opening the file safely, and its transactions.
#ifndef DB_FILE_H_
#define DB_FILE_H_

#include <sqlite3.h>

#include "db/db.h"

dlo_db_status dlo_db_status_of(sqlite3 *sql, int code);
dlo_db_status dlo_db_execute(sqlite3 *sql, const char *statements);

// The caller closes *sql, after a failure too.
dlo_db_status dlo_db_start_reading(const char *path, sqlite3 **sql, int *version);

dlo_db_status dlo_db_start_writing(sqlite3 *sql);

// Commits if the status is good, and else rolls back.
dlo_db_status dlo_db_end_writing(sqlite3 *sql, dlo_db_status status);

// Finalises the statement, whose last step gave `code`.
static inline dlo_db_status dlo_db_finish(sqlite3 *sql, sqlite3_stmt *statement, int code) {
  const dlo_db_status status = dlo_db_status_of(sql, code);
  sqlite3_finalize(statement);
  return status;
}

#endif  // DB_FILE_H_
