// What a database leaves to be tuned.
#ifndef TUNER_RESUME_H_
#define TUNER_RESUME_H_

#include "db/db.h"
#include "tuner/plan.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  bool exhaustive;    // A row counts only if no close rival of its winner missed the final.
  bool same_problem;  // It counts only if it was timed on this very problem.
} dlo_demands;

// Drops the problems whose bucket has a current row of the device that meets the demands.
dlo_db_status dlo_drop_tuned(dlo_plan *plan, const dlo_gpu *gpu, const char *path,
                             dlo_demands demands);

#ifdef __cplusplus
}
#endif

#endif  // TUNER_RESUME_H_
