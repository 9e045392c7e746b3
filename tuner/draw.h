// Random problems around the samples, for judging the choices on shapes that were never timed.
#ifndef TUNER_DRAW_H_
#define TUNER_DRAW_H_

#include "tuner/plan.h"

#ifdef __cplusplus
extern "C" {
#endif

// Takes the ops of `samples` in turn, and scales each size of a random sample by 1/8 to 8. The
// same seed gives the same problems. False after dlo_fail.
bool dlo_draw_plan(const dlo_plan *samples, const dlo_gpu *gpu, int count, uint64_t seed,
                   dlo_plan *plan);

#ifdef __cplusplus
}
#endif

#endif  // TUNER_DRAW_H_
