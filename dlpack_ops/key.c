#include "dlpack_ops/key.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dlpack_ops/dtype.h"

enum {
  LAYOUT_SHIFT = DLO_KEY_BUCKET_BITS,
  DTYPES_SHIFT = LAYOUT_SHIFT + DLO_KEY_LAYOUT_BITS,
  OP_SHIFT = DLO_KEY_BITS - DLO_KEY_OP_BITS,
};

// In octaves: how far a config carries along one extent, and in the product of all.
enum { EXTENT_REACH = 2, SIZE_REACH = 3 };

// In octaves, where regimes stop changing: a longer extent fills the device by itself, a smaller
// problem is bound by its launch, and a larger one by memory.
enum { LONG_EXTENT = 16, SMALL_SIZE = 14, LARGE_SIZE = 25 };

static const char *const layout_names[DLO_LAYOUT_COUNT] = {"aligned", "unaligned", "strided"};

static int field(dlo_key key, int shift, int bits) {
  return (int)(key >> shift) & ((1 << bits) - 1);
}

static int octave(dlo_key key, int extent) {
  return field(key, extent * DLO_KEY_OCTAVE_BITS, DLO_KEY_OCTAVE_BITS);
}

static dlo_key op_field(const dlo_op *op) { return (dlo_key)dlo_op_index(op) << OP_SHIFT; }

// 0 stands for no dtype.
static dlo_key dtype_field(int slot, dlo_dtype dtype) {
  return (dlo_key)(dtype + 1) << (DTYPES_SHIFT + slot * DLO_KEY_DTYPE_BITS);
}

static int dtype_code(dlo_key key, int slot) {
  return field(key, DTYPES_SHIFT + slot * DLO_KEY_DTYPE_BITS, DLO_KEY_DTYPE_BITS);
}

static dlo_key extent_field(int extent, int64_t size) {
  return (dlo_key)dlo_ceil_log2(size) << (extent * DLO_KEY_OCTAVE_BITS);
}

// Small optional tables and the width of indices hardly bear on the best config. Leaving them out
// lets one row serve JAX's int32 indices and the other frameworks' int64.
static bool keys_on_dtype(const dlo_operand *operand) {
  return operand->dtypes != 0 && operand->dtypes != DLO_INDICES && !(operand->flags & DLO_OPTIONAL);
}

dlo_key dlo_call_key(const dlo_call *call) {
  const dlo_op *op = call->op;
  const dlo_features features = op->solver->features(&call->problem);
  dlo_key key = op_field(op) | (dlo_key)features.layout << LAYOUT_SHIFT |
                dtype_field(0, call->operand[op->subject].dtype);
  for (int i = 0, slot = 1; i < dlo_operand_count(op) && slot < DLO_KEY_DTYPES; ++i) {
    if (i != op->subject && keys_on_dtype(&op->operands[i])) {
      key |= dtype_field(slot++, call->operand[i].dtype);
    }
  }
  for (int i = 0; i < DLO_MAX_EXTENTS && op->solver->extent_names[i] != NULL; ++i) {
    key |= extent_field(i, features.extent[i]);
  }
  return key;
}

// An extent of 1 is a loop that is not there, which puts it out of reach of all others.
static int extent_regime(dlo_key key, int extent) {
  const int size = octave(key, extent);
  return size == 0 ? -EXTENT_REACH : (int)dlo_min(size, LONG_EXTENT);
}

static int size_regime(dlo_key key) {
  int size = 0;
  for (int i = 0; i < DLO_MAX_EXTENTS; ++i) size += octave(key, i);
  return (int)dlo_clamp(size, SMALL_SIZE, LARGE_SIZE);
}

int dlo_bucket_distance(dlo_key a, dlo_key b) {
  int regimes = abs(size_regime(a) - size_regime(b));
  if (regimes > SIZE_REACH) return -1;
  int octaves = 0;
  for (int i = 0; i < DLO_MAX_EXTENTS; ++i) {
    const int step = abs(extent_regime(a, i) - extent_regime(b, i));
    if (step > EXTENT_REACH) return -1;
    regimes += step;
    octaves += abs(octave(a, i) - octave(b, i));
  }
  // The plain distance only breaks ties.
  return regimes * (DLO_MAX_EXTENTS << DLO_KEY_OCTAVE_BITS) + octaves;
}

dlo_key dlo_twin_key(dlo_key key) {
  for (int slot = 0; slot < DLO_KEY_DTYPES; ++slot) {
    const int dtype = dtype_code(key, slot) - 1;
    if (dtype == DLO_F16 || dtype == DLO_BF16) {
      key ^= dtype_field(slot, DLO_F16) ^ dtype_field(slot, DLO_BF16);
    }
  }
  return key;
}

dlo_key_text dlo_format_key(dlo_key key) {
  dlo_key_text text = {.layout = layout_names[field(key, LAYOUT_SHIFT, DLO_KEY_LAYOUT_BITS)]};
  for (int slot = 0; slot < DLO_KEY_DTYPES; ++slot) {
    const int code = dtype_code(key, slot);
    if (code == 0) break;
    const size_t used = strlen(text.dtypes);
    snprintf(text.dtypes + used, sizeof text.dtypes - used, "%s%s", slot > 0 ? "," : "",
             dlo_dtype_name((dlo_dtype)(code - 1)));
  }
  const char *const *names = dlo_ops[key >> OP_SHIFT]->solver->extent_names;
  for (int i = 0; i < DLO_MAX_EXTENTS && names[i] != NULL; ++i) {
    const size_t used = strlen(text.bucket);
    snprintf(text.bucket + used, sizeof text.bucket - used, "%s%s<=%llu", i > 0 ? " " : "",
             names[i], 1ULL << octave(key, i));
  }
  return text;
}

static dlo_key read_dtypes(const char *text) {
  dlo_key key = 0;
  char name[16];
  int length = 0;
  for (int slot = 0; slot < DLO_KEY_DTYPES && sscanf(text, "%15[^,]%n", name, &length) == 1;
       ++slot) {
    const dlo_dtype dtype = dlo_dtype_from_name(name);
    if (dtype == DLO_DTYPE_COUNT) break;
    key |= dtype_field(slot, dtype);
    text += length + (text[length] == ',');
  }
  return key;
}

static dlo_key read_bucket(const dlo_op *op, const char *text) {
  dlo_key key = 0;
  for (int i = 0; i < DLO_MAX_EXTENTS && op->solver->extent_names[i] != NULL; ++i) {
    text = strchr(text, '=');
    if (text == NULL) break;
    key |= extent_field(i, strtoll(++text, NULL, 10));
  }
  return key;
}

// Reads leniently, then demands that the key be written back as the same text.
bool dlo_parse_key(const dlo_db_row *row, dlo_key *key) {
  const dlo_op *op = dlo_find_op(row->op);
  if (op == NULL) return false;
  *key = op_field(op) | read_dtypes(row->dtypes) | read_bucket(op, row->bucket);
  for (int layout = 0; layout < DLO_LAYOUT_COUNT; ++layout) {
    if (strcmp(row->layout, layout_names[layout]) == 0) *key |= (dlo_key)layout << LAYOUT_SHIFT;
  }
  const dlo_key_text text = dlo_format_key(*key);
  return strcmp(text.dtypes, row->dtypes) == 0 && strcmp(text.layout, row->layout) == 0 &&
         strcmp(text.bucket, row->bucket) == 0;
}
