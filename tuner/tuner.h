// Checks and times the configs of one problem after another on a device.
//
// A tuner belongs to one thread. Functions that return false or NULL have called dlo_fail.
#ifndef TUNER_TUNER_H_
#define TUNER_TUNER_H_

#include "dlpack_ops/device.h"
#include "tuner/check/checker.h"
#include "tuner/race.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dlo_tuner dlo_tuner;

// A NULL `gpu` is the CPU.
dlo_tuner *dlo_tuner_create(const dlo_gpu *gpu);
void dlo_tuner_destroy(dlo_tuner *tuner);

const dlo_device_model *dlo_tuner_device(const dlo_tuner *tuner);

dlo_stopwatch *dlo_tuner_stopwatch(const dlo_tuner *tuner);

// False after dlo_fail if other work is taking turns on the GPU.
bool dlo_tuner_has_device_alone(dlo_tuner *tuner);

typedef struct {
  dlo_config config;
  dlo_verdict verdict;
} dlo_failed_config;

// It lasts until the tuner's next problem.
typedef struct {
  const dlo_recipe *recipe;
  const dlo_call *call;
  int64_t bytes;    // The fewest that the call reads and writes.
  double limit_us;  // Those at the rate of a copy.

  const dlo_candidate *candidates;  // Those that passed the check, as dlo_race sorts them.
  int candidate_count;
  const dlo_failed_config *failures;  // These were not timed.
  int failure_count;
  const dlo_candidate *standard;  // The default; NULL if it failed or did not take part.
  const dlo_candidate *winner;    // NULL if all failed.
  bool steady;                    // If not, its times are noise.
} dlo_outcome;

// Makes the problem, which must not be empty, the current one. The recipe is in use until the next.
const dlo_call *dlo_tuner_load(dlo_tuner *tuner, const dlo_recipe *recipe);

// Lets idle cores work on the next problem's reference meanwhile; see dlo_checker_announce.
void dlo_tuner_announce(dlo_tuner *tuner, const dlo_recipe *recipe);

// Checks every config that supports the current problem, and races those that pass.
const dlo_outcome *dlo_tuner_sweep(dlo_tuner *tuner, dlo_finalists finalists);

// Follows a sweep of an order-sensitive op, and else changes nothing. Checks and times the default
// and the finalists that beat it on sorted, constant, clustered and masked rows, and picks the
// winner again among those that keep up. The problem's own data is then gone.
const dlo_outcome *dlo_tuner_try_hard_rows(dlo_tuner *tuner);

// Checks and times one supported config.
const dlo_outcome *dlo_tuner_time(dlo_tuner *tuner, const dlo_config *config);

#ifdef __cplusplus
}
#endif

#endif  // TUNER_TUNER_H_
