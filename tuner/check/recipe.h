// All that defines a test or tuning problem, on any device.
#ifndef TUNER_CHECK_RECIPE_H_
#define TUNER_CHECK_RECIPE_H_

#include "dlpack_ops/op.h"

#ifdef __cplusplus
extern "C" {
#endif

// How a tensor lies in memory.
typedef enum {
  DLO_VIEW_CONTIGUOUS,
  DLO_VIEW_OFFSET,       // Contiguous, one element past an aligned address.
  DLO_VIEW_BYTE_OFFSET,  // Contiguous, one byte past an aligned address.
  DLO_VIEW_PADDED,       // Rows start on 16-byte boundaries, with gaps between them.
  DLO_VIEW_SLICED,       // Every axis is cut from one that is longer by 1.
  DLO_VIEW_STEPPED,      // Every second element.
  DLO_VIEW_TRANSPOSED,   // The first axis is the innermost.
  DLO_VIEW_REVERSED,     // The last axis runs backwards.
  DLO_VIEW_SHUFFLED,     // The seed picks the order, direction and padding of the axes.
  DLO_VIEW_BROADCAST,    // One axis, picked by the seed, has stride 0. Results stay contiguous.
  DLO_VIEW_COUNT,
} dlo_view_kind;

extern const char *const dlo_view_names[DLO_VIEW_COUNT];

// The values of a subject. Integers are a mix of -1, small values and near misses, but those of an
// order-sensitive op follow the kind: there the dtype's extremes stand for the infinities.
typedef enum {
  DLO_DATA_NORMAL,
  DLO_DATA_TIES,     // Integers from -2 to 2, with both zeros. Their sums are checked exactly.
  DLO_DATA_SPECIAL,  // The same with NaN and infinities, at a density picked by the seed.
  DLO_DATA_CONSTANT,
  DLO_DATA_FAR,        // Normal, around a point far from the origin.
  DLO_DATA_HUNDRED,    // Uniform from -100 to 100.
  DLO_DATA_SCALES,     // Magnitudes from 2^-40 to 2^40, as far as the dtype goes.
  DLO_DATA_FRACTIONS,  // Positive, from 2^-20 to 1.
  // For order-sensitive ops. Rows run along the subject's named dimension.
  DLO_DATA_ASCENDING,
  DLO_DATA_DESCENDING,
  DLO_DATA_CLUSTERED,  // Nearly all values of a row differ only in their low bits.
  DLO_DATA_MASKED,     // Mostly -inf.
  DLO_DATA_PERIODIC,
  DLO_DATA_DENORMAL,
  DLO_DATA_COUNT,
} dlo_data;

extern const char *const dlo_data_names[DLO_DATA_COUNT];

// How many of the kinds, from the first, suit the op.
int dlo_data_count(const dlo_op *op);

// Zero is a valid value for the fields after `dtype`.
typedef struct {
  const dlo_op *op;
  // The subject's shape, such as "64x256", or "()" for a scalar. Then any of these words:
  //   k=8  axis=0,2  axis=  layout=tcnn  dtype=float16    an attribute of the op or of its primal
  //   +weights  +weights:float16    an optional input of a forward op, and its dtype
  //   -grad_x            leaves out an optional gradient
  //   F=5                the size of a named dimension that the subject lacks
  //   batch=2            the first axes of the shape are the batch
  //   shared=center      the input has size 1 on each batch axis; shared=center:0 on that one only
  //   strides=x:1,64     of an operand, in elements, in place of those of its view
  //   offset=x:4         the bytes by which it lies past a 16-byte boundary
  //   data=ascending     one of dlo_data_names, in place of the field `data`
  const char *spec;
  dlo_dtype dtype;  // The subject's.
  dlo_view_kind inputs, results;
  dlo_data data;
  uint64_t seed;
} dlo_recipe;

// Writes one line that names all of it.
void dlo_format_recipe(const dlo_recipe *recipe, char *text, size_t size);

#ifdef __cplusplus
}
#endif

#endif  // TUNER_CHECK_RECIPE_H_
