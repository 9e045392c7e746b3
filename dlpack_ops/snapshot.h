// The rows of a database in memory, for look-up without locks, allocation or SQL.
#ifndef DLPACK_OPS_SNAPSHOT_H_
#define DLPACK_OPS_SNAPSHOT_H_

#include "dlpack_ops/device.h"
#include "dlpack_ops/key.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  DLO_ROW_CURRENT,
  DLO_ROW_STALE,    // Tuned for other kernel sources.
  DLO_ROW_INVALID,  // Its key or config does not exist.
  DLO_ROW_STATE_COUNT,
} dlo_row_state;

extern const char *const dlo_row_states[DLO_ROW_STATE_COUNT];

// A database row as this build reads it.
typedef struct {
  dlo_row_state state;
  dlo_key key;        // 0 if it cannot be read.
  dlo_config config;  // Of a current row.
  bool kept_default;  // No candidate beat the default.
  double median_us, default_us;
} dlo_tuned;

dlo_tuned dlo_read_row(const dlo_db_row *row);

typedef struct dlo_snapshot dlo_snapshot;

// NULL if there are no rows. `status` says whether that is because of a failure.
dlo_snapshot *dlo_snapshot_load(__typeof__(dlo_db_read) *read, const char *source,
                                dlo_db_status *status);
void dlo_snapshot_free(dlo_snapshot *snapshot);

// Either may be NULL.
bool dlo_same_snapshot(const dlo_snapshot *a, const dlo_snapshot *b);

typedef struct {
  char text[512];
} dlo_db_fault;

// Says what is the matter, as in "the database PATH is locked by another process".
dlo_db_fault dlo_describe_db_fault(const char *path, const dlo_db_status *status);

// False after dlo_fail, unless the database was read or is only missing.
bool dlo_db_check(const char *path, const dlo_db_status *status);

enum { DLO_NEIGHBOUR_BITS = 2, DLO_NEIGHBOURS = 1 << DLO_NEIGHBOUR_BITS };

// The current row of the device (NULL: the CPU) and the key's group whose bucket is the rank-th
// nearest, for a rank below DLO_NEIGHBOURS. NULL if fewer are in reach.
const dlo_tuned *dlo_snapshot_nearest(dlo_snapshot *snapshot, const dlo_gpu *gpu, dlo_key key,
                                      int rank);

// How many rows in that state are in reach of the key.
int dlo_snapshot_count(const dlo_snapshot *snapshot, const dlo_gpu *gpu, dlo_key key,
                       dlo_row_state state);

#ifdef __cplusplus
}
#endif

#endif  // DLPACK_OPS_SNAPSHOT_H_
