// The tables, and the statements that depend on them.
#ifndef DB_SCHEMA_H_
#define DB_SCHEMA_H_

// Marks the file as a tuning database: "DLOT".
enum { DLO_APPLICATION_ID = 0x444c4f54 };

// Entry i takes a file from schema version i to i + 1.
extern const char *const dlo_migrations[];
extern const int dlo_schema_version;

// Their results and parameters follow dlo_db_columns.
extern const char dlo_select_rows[];  // Then the row's id.
extern const char dlo_store_row[];
extern const char dlo_select_later[];  // A row with that key, tuned no earlier.

// For a row's id: the fields of a dlo_db_timing, then how many there are.
extern const char dlo_select_timings[];

// These have the fields of a dlo_db_problem.
enum { DLO_FIRST_RECORDING_VERSION = 2 };
extern const char dlo_select_recorded[];
extern const char dlo_store_recorded[];

// These act on the row stored last. The parameters are the fields of a dlo_db_timing.
extern const char dlo_clear_timings[];
extern const char dlo_store_timing[];

#endif  // DB_SCHEMA_H_
