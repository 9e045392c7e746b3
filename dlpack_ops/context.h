// What the choice of a config reads from outside the call.
#ifndef DLPACK_OPS_CONTEXT_H_
#define DLPACK_OPS_CONTEXT_H_

#include <stdatomic.h>

#include "dlpack_ops/pins.h"
#include "dlpack_ops/recorder.h"
#include "dlpack_ops/snapshot.h"

// One reading of the database, or of the shipped rows.
typedef struct dlo_reading {
  struct dlo_reading *older;  // Kept, since a call may still be using it.
  dlo_db_status status;
  dlo_snapshot *snapshot;  // NULL without rows.
} dlo_reading;

struct dlo_context {
  char *path;
  _Atomic(dlo_reading *) reading;
  _Atomic(dlo_reading *) shipped;  // NULL until a call needs it.
  _Atomic(dlo_pins *) pins;        // NULL for none.
  dlo_pins *all_pins;
  dlo_recorder *recorder;  // NULL unless $DLPACK_OPS_RECORD is 1.
};

// Made on first use. NULL if memory ran out.
dlo_context *dlo_default_context(void);

// Parses them on first use, which a program without a GPU never comes to. NULL without rows.
dlo_snapshot *dlo_shipped_rows(const dlo_context *context);

#endif  // DLPACK_OPS_CONTEXT_H_
