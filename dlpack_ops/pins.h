// Pinned configs: entries such as "sum: rows threads=256 ..." or "heuristic", between semicolons.
#ifndef DLPACK_OPS_PINS_H_
#define DLPACK_OPS_PINS_H_

#include "dlpack_ops/key.h"

typedef struct {
  dlo_config config;  // The first entry that suits the op; without a variant if there is none.
  bool or_heuristic;
} dlo_pin;

typedef struct dlo_pins {
  struct dlo_pins *older;                  // Kept, since a call may still be reading it.
  char fault[256];                         // Why an entry suits no op, or empty.
  dlo_pin of_op[1 << DLO_KEY_OP_BITS][2];  // On the CPU, and on a GPU.
  char text[];
} dlo_pins;

// To be freed. NULL if memory ran out.
dlo_pins *dlo_parse_pins(const char *text);

#endif  // DLPACK_OPS_PINS_H_
