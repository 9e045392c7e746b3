// Picks the config of a call: override, user database, then heuristic.
#ifndef DLPACK_OPS_CHOICE_H_
#define DLPACK_OPS_CHOICE_H_

#include "dlpack_ops/key.h"

#ifdef __cplusplus
extern "C" {
#endif

// Picks a supported config for a lowered call. A NULL `context` is the default one. `override` is
// config text or NULL, and the call is refused if it does not fit. If `explanation` is set, its
// variant, config, source and reason are filled.
dlo_status dlo_choose(const dlo_call *call, const dlo_context *context, const char *override,
                      dlo_config *config, dlo_query *explanation);

// Only explains, and sets `row_key` if a tuned row gave the config.
dlo_status dlo_explain(const dlo_call *call, const dlo_context *context, dlo_query *explanation,
                       dlo_key *row_key);

#ifdef __cplusplus
}
#endif

#endif  // DLPACK_OPS_CHOICE_H_
