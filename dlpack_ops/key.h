// What a config is tuned by, beside the device, and how a database row spells it.
#ifndef DLPACK_OPS_KEY_H_
#define DLPACK_OPS_KEY_H_

#include "db/db.h"
#include "dlpack_ops/call.h"

#ifdef __cplusplus
extern "C" {
#endif

// The widths of a packed key's fields.
enum {
  DLO_KEY_OP_BITS = 7,
  DLO_KEY_DTYPES = 3,
  DLO_KEY_DTYPE_BITS = 4,
  DLO_KEY_LAYOUT_BITS = 2,
  DLO_KEY_OCTAVE_BITS = 6,
  DLO_KEY_BUCKET_BITS = DLO_MAX_EXTENTS * DLO_KEY_OCTAVE_BITS,
  DLO_KEY_BITS = DLO_KEY_OP_BITS + DLO_KEY_DTYPES * DLO_KEY_DTYPE_BITS + DLO_KEY_LAYOUT_BITS +
                 DLO_KEY_BUCKET_BITS,
};

// From the top: the op, the dtypes, the layout class, and each extent's log2, rounded up.
typedef uint64_t dlo_key;

// The key of a lowered call that is not empty.
dlo_key dlo_call_key(const dlo_call *call);

// Keys of one group differ only in their buckets.
static inline uint64_t dlo_key_group(dlo_key key) { return key >> DLO_KEY_BUCKET_BITS; }

// How unlike two buckets are, or -1 if a config tuned for one says too little about the other.
int dlo_bucket_distance(dlo_key a, dlo_key b);

// The key with float16 and bfloat16 exchanged. They move through memory alike, so the rows of one
// serve the other.
dlo_key dlo_twin_key(dlo_key key);

typedef struct {
  char dtypes[32];  // "int32,float32"
  const char *layout;
  char bucket[160];  // "rows<=4096 columns<=32"
} dlo_key_text;

dlo_key_text dlo_format_key(dlo_key key);

// False if the row's op, dtypes, layout or bucket is not as dlo_format_key writes it.
bool dlo_parse_key(const dlo_db_row *row, dlo_key *key);

#ifdef __cplusplus
}
#endif

#endif  // DLPACK_OPS_KEY_H_
