// Reads the text of a recipe's spec.
#ifndef TUNER_CHECK_SPEC_H_
#define TUNER_CHECK_SPEC_H_

#include "dlpack_ops/call.h"
#include "tuner/check/recipe.h"

typedef struct {
  dlo_call call;    // Of the recipe's op: its attributes, batch and skipped results.
  dlo_call primal;  // The same for its primal op, or for itself if it has none.
  dlo_data data;
  int rank;
  int64_t shape[DLO_MAX_RANK];
  int64_t named_size['Z' - 'A' + 1];  // -1 where none is given.
  dlo_dtype added[DLO_MAX_OPERANDS];  // Of the primal's optional inputs; else DLO_DTYPE_COUNT.
  uint32_t shared[DLO_MAX_OPERANDS];  // A bit per batch axis on which the input has size 1.
  struct {
    int rank;  // 0 if none are given.
    int64_t of[DLO_MAX_RANK];
  } strides[DLO_MAX_OPERANDS];
  int64_t offset[DLO_MAX_OPERANDS];  // In bytes.
} dlo_spec;

// False after dlo_fail.
bool dlo_parse_spec(const dlo_recipe *recipe, dlo_spec *spec);

#endif  // TUNER_CHECK_SPEC_H_
