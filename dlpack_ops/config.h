// The configs that a lowered call can run under, and their text form.
#ifndef DLPACK_OPS_CONFIG_H_
#define DLPACK_OPS_CONFIG_H_

#include "dlpack_ops/call.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { DLO_CONFIG_TEXT_BYTES = 128 };

extern const char *const dlo_param_names[DLO_PARAM_COUNT];

// The op's variants on a GPU, or the one variant, "cpu", of every op on the CPU. Ends with NULL.
const dlo_variant *const *dlo_variants(const dlo_op *op, bool gpu);

// Steps through every combination of the variants' candidates, starting from a zeroed config.
// False after the last.
bool dlo_next_config(const dlo_op *op, bool gpu, dlo_config *config);

// Whether a config of listed candidates can run this call.
bool dlo_config_supported(const dlo_call *call, const dlo_config *config);

// The threads that a CPU config uses on this machine.
int dlo_cpu_threads(const dlo_config *config);

// Always supported.
dlo_config dlo_default_config(const dlo_call *call);
dlo_config dlo_pinned_default_config(const dlo_call *call);

bool dlo_same_config(const dlo_config *a, const dlo_config *b);

// Writes text such as "rows threads=256 vector=16 items=8 split=4".
void dlo_format_config(const dlo_config *config, char text[DLO_CONFIG_TEXT_BYTES]);

// Reads that text. False after dlo_fail unless it names one of the op's variants and a listed
// candidate for each of its parameters.
bool dlo_parse_config(const dlo_op *op, bool gpu, const char *text, dlo_config *config);

#ifdef __cplusplus
}
#endif

#endif  // DLPACK_OPS_CONFIG_H_
