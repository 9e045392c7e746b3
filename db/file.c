#include "db/file.h"

#include <errno.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "db/schema.h"

// A reader holds up a program's first op. A writer has a result to lose.
enum { READER_WAIT_MS = 200, WRITER_WAIT_MS = 10000 };

static const dlo_db_status success = {DLO_DB_OK, ""};

__attribute__((format(printf, 2, 3))) static dlo_db_status failure(dlo_db_state state,
                                                                   const char *format, ...) {
  dlo_db_status status = {.state = state};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(status.message, sizeof status.message, format, arguments);
  va_end(arguments);
  return status;
}

static dlo_db_status foreign(void) { return failure(DLO_DB_FOREIGN, "is not a tuning database"); }

static dlo_db_status system_failure(void) {
  return failure(DLO_DB_FAILED, "cannot be used: %s", strerror(errno));
}

dlo_db_status dlo_db_status_of(sqlite3 *sql, int code) {
  const char *detail = sqlite3_errcode(sql) == code ? sqlite3_errmsg(sql) : sqlite3_errstr(code);
  switch (code) {
    case SQLITE_OK:
    case SQLITE_DONE:
      return success;
    case SQLITE_BUSY:
      return failure(DLO_DB_LOCKED, "is locked by another process");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:  // A table or column is gone.
      return failure(DLO_DB_CORRUPT, "is corrupt: %s", detail);
    default:
      return failure(DLO_DB_FAILED, "cannot be used: %s", detail);
  }
}

dlo_db_status dlo_db_execute(sqlite3 *sql, const char *statements) {
  return dlo_db_status_of(sql, sqlite3_exec(sql, statements, NULL, NULL, NULL));
}

static dlo_db_status select_integer(sqlite3 *sql, const char *query, int *value) {
  sqlite3_stmt *statement = NULL;
  int code = sqlite3_prepare_v2(sql, query, -1, &statement, NULL);
  if (code == SQLITE_OK) code = sqlite3_step(statement);
  if (code == SQLITE_ROW) *value = sqlite3_column_int(statement, 0);
  const dlo_db_status status = code == SQLITE_ROW ? success : dlo_db_status_of(sql, code);
  sqlite3_finalize(statement);
  return status;
}

// Looks at the raw header, since SQL would recover or checkpoint another program's database. It
// uses SQLite's descriptor: closing one of our own would drop the locks of other threads.
static dlo_db_status check_header(sqlite3 *sql) {
  static const char magic[] = "SQLite format 3";
  enum { APPLICATION_ID_AT = 68 };
  unsigned char header[APPLICATION_ID_AT + 4] = {0};
  sqlite3_file *file = NULL;
  int code = sqlite3_file_control(sql, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
  if (code == SQLITE_OK) code = file->pMethods->xRead(file, header, sizeof header, 0);
  if (code != SQLITE_OK && code != SQLITE_IOERR_SHORT_READ) return dlo_db_status_of(sql, code);
  uint32_t id = 0;
  for (int i = 0; i < 4; ++i) id = id << 8 | header[APPLICATION_ID_AT + i];
  return memcmp(header, magic, sizeof magic) == 0 && id == DLO_APPLICATION_ID ? success : foreign();
}

static dlo_db_status make_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    const bool exists = mkdir(path, 0777) == 0 || errno == EEXIST;
    *slash = '/';
    if (!exists) return system_failure();
  }
  return success;
}

// The caller closes *sql, after a failure too.
static dlo_db_status open_file(const char *path, bool writing, sqlite3 **sql) {
  if (path[0] == '\0') {
    return failure(DLO_DB_FAILED, "has no path: set DLPACK_OPS_DB, XDG_CACHE_HOME or HOME");
  }
  // The prefix keeps SQLite from giving a meaning to "file:..." and ":memory:".
  char name[PATH_MAX];
  if (snprintf(name, sizeof name, "%s%s", path[0] == '/' ? "" : "./", path) >= (int)sizeof name) {
    errno = ENAMETOOLONG;
    return system_failure();
  }
  struct stat file = {0};
  if (stat(name, &file) == 0) {
    if (!S_ISREG(file.st_mode)) return failure(DLO_DB_FOREIGN, "is not a regular file");
  } else if (errno != ENOENT) {
    return system_failure();
  } else if (!writing) {
    return failure(DLO_DB_MISSING, "does not exist");
  } else {
    const dlo_db_status status = make_folders(name);
    if (status.state != DLO_DB_OK) return status;
  }
  // A reader asks for write access too, to roll back what a killed writer left half done. SQLite
  // settles for reading where it may not write.
  const int flags = SQLITE_OPEN_READWRITE | (writing ? SQLITE_OPEN_CREATE : 0);
  const int code = sqlite3_open_v2(name, sql, flags, NULL);
  if (code != SQLITE_OK) return dlo_db_status_of(*sql, code);
  sqlite3_busy_timeout(*sql, writing ? WRITER_WAIT_MS : READER_WAIT_MS);
  // The file holds data, never code to run.
  sqlite3_db_config(*sql, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
  sqlite3_db_config(*sql, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
  sqlite3_db_config(*sql, SQLITE_DBCONFIG_ENABLE_FKEY, 1, NULL);
  return file.st_size > 0 ? check_header(*sql) : success;
}

// Starts a transaction, in which the version cannot change.
static dlo_db_status begin(sqlite3 *sql, const char *statement, int *version) {
  dlo_db_status status = dlo_db_execute(sql, statement);
  if (status.state == DLO_DB_OK) status = select_integer(sql, "PRAGMA user_version", version);
  if (status.state != DLO_DB_OK) return status;
  if (*version < 0) return foreign();
  if (*version <= dlo_schema_version) return success;
  return failure(DLO_DB_NEWER, "is from a newer dlpack_ops: its schema is version %d, ours is %d",
                 *version, dlo_schema_version);
}

static dlo_db_status migrate(sqlite3 *sql, int version) {
  dlo_db_status status = success;
  for (; status.state == DLO_DB_OK && version < dlo_schema_version; ++version) {
    char stamp[96];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
             DLO_APPLICATION_ID, version + 1);
    status = dlo_db_execute(sql, dlo_migrations[version]);
    if (status.state == DLO_DB_OK) status = dlo_db_execute(sql, stamp);
  }
  return status;
}

static dlo_db_status check_pages(sqlite3 *sql) {
  int sound = 0;
  const dlo_db_status status =
      select_integer(sql, "SELECT quick_check = 'ok' FROM pragma_quick_check", &sound);
  return status.state != DLO_DB_OK || sound ? status : dlo_db_status_of(sql, SQLITE_CORRUPT);
}

dlo_db_status dlo_db_open(const char *path, dlo_db **db) {
  sqlite3 *sql = NULL;
  int version = 0;
  dlo_db_status status = open_file(path, true, &sql);
  if (status.state == DLO_DB_OK && sqlite3_db_readonly(sql, "main") == 1) {
    status = dlo_db_status_of(sql, SQLITE_READONLY);
  }
  if (status.state == DLO_DB_OK) status = begin(sql, "BEGIN IMMEDIATE", &version);
  if (status.state == DLO_DB_OK) status = check_pages(sql);
  if (status.state == DLO_DB_OK) status = migrate(sql, version);
  if (status.state == DLO_DB_OK) status = dlo_db_execute(sql, "COMMIT");
  if (status.state != DLO_DB_OK) {
    sqlite3_close(sql);
    sql = NULL;
  }
  *db = (dlo_db *)sql;
  return status;
}

dlo_db_status dlo_db_start_reading(const char *path, sqlite3 **sql, int *version) {
  dlo_db_status status = open_file(path, false, sql);
  if (status.state == DLO_DB_OK) status = begin(*sql, "BEGIN", version);
  return status.state == DLO_DB_OK && *version == 0 ? failure(DLO_DB_MISSING, "is empty") : status;
}

dlo_db_status dlo_db_start_writing(sqlite3 *sql) {
  int version = 0;
  // A newer library may have upgraded the file since it was opened.
  return begin(sql, "BEGIN IMMEDIATE", &version);
}

dlo_db_status dlo_db_end_writing(sqlite3 *sql, dlo_db_status status) {
  if (status.state == DLO_DB_OK) status = dlo_db_execute(sql, "COMMIT");
  if (status.state != DLO_DB_OK) dlo_db_execute(sql, "ROLLBACK");
  return status;
}

void dlo_db_close(dlo_db *db) { sqlite3_close((sqlite3 *)db); }
