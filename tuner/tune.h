// Tunes one problem and stores its row.
#ifndef TUNER_TUNE_H_
#define TUNER_TUNE_H_

#include "tuner/tuner.h"

#ifdef __cplusplus
extern "C" {
#endif

// Sweeps the tuner's current problem and tries its hard rows. NULL after dlo_fail.
const dlo_outcome *dlo_tune(dlo_tuner *tuner, bool exhaustive);

// Whether its timings may be stored: if they were steady, or $DLPACK_OPS_STORE_UNSTEADY is 1.
bool dlo_is_steady_enough(const dlo_outcome *outcome);

// The whole job for the problem of a lowered call, which may be dry. Unless it stores a row in the
// database at `path`, it leaves a message.
dlo_status dlo_tune_call(const dlo_call *call, const char *path);

#ifdef __cplusplus
}
#endif

#endif  // TUNER_TUNE_H_
