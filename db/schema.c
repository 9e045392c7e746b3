#include "db/schema.h"

#include <stddef.h>

#include "db/db.h"

// A released migration never changes: add another. Readers do not migrate, so dlo_select_rows must
// work on every version. A new table that older libraries may ignore needs no new version.
// The comments show in the sqlite3 shell's .schema.
const char *const dlo_migrations[] = {
    "CREATE TABLE configs (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  device TEXT NOT NULL,                -- the GPU's or CPU's model name\n"
    "  compute_capability INTEGER NOT NULL, -- 90 for 9.0; 0 for a CPU\n"
    "  multiprocessors INTEGER NOT NULL,    -- for a CPU, the cores that may be used\n"
    "  op TEXT NOT NULL,\n"
    "  dtypes TEXT NOT NULL,                -- such as 'int32,float32'\n"
    "  layout TEXT NOT NULL,                -- aligned, unaligned or strided\n"
    "  bucket TEXT NOT NULL,                -- each extent, rounded up to a power of two\n"
    "  source_hash TEXT NOT NULL,           -- of the op's kernels; other builds skip the row\n"
    "  variant TEXT NOT NULL,\n"
    "  parameters TEXT NOT NULL,            -- such as 'threads=256 vector=16'\n"
    "  problem TEXT NOT NULL,               -- the shape and attributes that were timed\n"
    "  bytes INTEGER NOT NULL,              -- the fewest that it reads and writes\n"
    "  limit_us REAL NOT NULL,              -- those bytes at the rate of a plain copy\n"
    "  median_us REAL NOT NULL,\n"
    "  spread_us REAL NOT NULL,             -- the interquartile range\n"
    "  default_config TEXT NOT NULL,        -- what runs without tuning\n"
    "  default_us REAL NOT NULL,\n"
    "  tuned_at TEXT NOT NULL,              -- UTC\n"
    "  UNIQUE (device, compute_capability, multiprocessors, op, dtypes, layout, bucket,\n"
    "          source_hash)\n"
    ");\n"
    "CREATE TABLE timings (                 -- every candidate behind a row of configs\n"
    "  config_id INTEGER NOT NULL REFERENCES configs ON DELETE CASCADE,\n"
    "  variant TEXT NOT NULL,\n"
    "  parameters TEXT NOT NULL,\n"
    "  median_us REAL NOT NULL,\n"
    "  spread_us REAL NOT NULL,\n"
    "  finalist INTEGER NOT NULL,           -- 0 if it was only screened, which is coarser\n"
    "  PRIMARY KEY (config_id, variant, parameters)\n"
    ") WITHOUT ROWID",

    "CREATE TABLE recorded (                -- what programs ran with DLPACK_OPS_RECORD=1\n"
    "  op TEXT NOT NULL,\n"
    "  dtype TEXT NOT NULL,                 -- of the main input\n"
    "  problem TEXT NOT NULL,               -- its shape, the attributes and any strides\n"
    "  on_gpu INTEGER NOT NULL,\n"
    "  UNIQUE (op, dtype, problem, on_gpu)\n"
    ")",
};

const int dlo_schema_version = sizeof dlo_migrations / sizeof dlo_migrations[0];

#define COLUMN(name, type) {#name, DLO_DB_##type, offsetof(dlo_db_row, name)}

const dlo_db_column dlo_db_columns[] = {
    COLUMN(device, TEXT),
    COLUMN(compute_capability, INTEGER),
    COLUMN(multiprocessors, INTEGER),
    COLUMN(op, TEXT),
    COLUMN(dtypes, TEXT),
    COLUMN(layout, TEXT),
    COLUMN(bucket, TEXT),
    COLUMN(source_hash, TEXT),
    COLUMN(variant, TEXT),
    COLUMN(parameters, TEXT),
    COLUMN(problem, TEXT),
    COLUMN(bytes, INTEGER),
    COLUMN(limit_us, REAL),
    COLUMN(median_us, REAL),
    COLUMN(spread_us, REAL),
    COLUMN(default_config, TEXT),
    COLUMN(default_us, REAL),
    COLUMN(tuned_at, TEXT),
    {NULL, DLO_DB_TEXT, 0},
};

#define COLUMN_NAMES                                                                       \
  "device, compute_capability, multiprocessors, op, dtypes, layout, bucket, source_hash, " \
  "variant, parameters, problem, bytes, limit_us, median_us, spread_us, default_config, "  \
  "default_us, tuned_at"

const char dlo_select_rows[] =
    "SELECT " COLUMN_NAMES
    ", id FROM configs ORDER BY device, compute_capability, multiprocessors, op, dtypes, id";

const char dlo_store_row[] = "INSERT OR REPLACE INTO configs (" COLUMN_NAMES
                             ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
                             " coalesce(?, strftime('%Y-%m-%d %H:%M:%f', 'now')))";

const char dlo_select_later[] =
    "SELECT 1 FROM configs WHERE (device, compute_capability, multiprocessors, op, dtypes, layout,"
    " bucket, source_hash) = (?, ?, ?, ?, ?, ?, ?, ?) AND tuned_at >= ?18";

const char dlo_select_timings[] =
    "SELECT variant, parameters, median_us, spread_us, finalist, count(*) OVER () FROM timings"
    " WHERE config_id = ? ORDER BY finalist DESC, median_us";

const char dlo_select_recorded[] =
    "SELECT op, dtype, problem, on_gpu FROM recorded ORDER BY op, rowid";
const char dlo_store_recorded[] = "INSERT OR IGNORE INTO recorded VALUES (?, ?, ?, ?)";

// A row deleted from a shell, where foreign keys are off, leaves timings under an id that recurs.
const char dlo_clear_timings[] = "DELETE FROM timings WHERE config_id = last_insert_rowid()";

// Inserting into a table without rowids leaves last_insert_rowid() as it is.
const char dlo_store_timing[] =
    "INSERT INTO timings (config_id, variant, parameters, median_us, spread_us, finalist)"
    " VALUES (last_insert_rowid(), ?, ?, ?, ?, ?)";
