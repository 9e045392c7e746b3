// Writes a call down so that the tuner can make it again. tuner/check/recipe.h has the grammar.
#ifndef DLPACK_OPS_SPEC_TEXT_H_
#define DLPACK_OPS_SPEC_TEXT_H_

#include "dlpack_ops/call.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { DLO_SPEC_BYTES = 2048 };  // More than any call takes.

typedef struct {
  char text[DLO_SPEC_BYTES];
} dlo_spec_text;

// For a lowered call.
void dlo_write_spec(const dlo_call *call, dlo_spec_text *spec);

#ifdef __cplusplus
}
#endif

#endif  // DLPACK_OPS_SPEC_TEXT_H_
