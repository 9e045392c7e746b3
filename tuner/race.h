// Finds the fastest of some configs: a coarse screening of all, then a precise final of the best.
#ifndef TUNER_RACE_H_
#define TUNER_RACE_H_

#include "tuner/stopwatch.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  dlo_config config;
  bool is_default;   // It always runs in the final.
  bool finalist;     // Times from the screening are coarser and do not compare with the final's.
  bool fragile;      // Much slower than the default on other data, so it cannot win.
  double median_us;  // Per call.
  double spread_us;  // The interquartile range.
  double least_us;
} dlo_candidate;

// Who runs in the final, beside the default.
typedef struct {
  int fastest;        // This many from the screening.
  bool each_variant;  // The fastest of each variant too.
  double within;      // Unless 0, the fastest must be within so many times the best.
  bool brief;         // Slow candidates are dropped sooner, and the final's rounds are shorter.
  const dlo_config *required;
  int required_count;
} dlo_finalists;

extern const dlo_finalists dlo_brief_final, dlo_exhaustive_final;

// Times one or more candidates and sorts them: finalists first, and within each part by time.
// An unsteady final is run again a few times. False after dlo_fail.
bool dlo_race(dlo_stopwatch *watch, const dlo_ring *ring, dlo_finalists finalists,
              dlo_candidate *candidates, int count);

// These take raced candidates.

// NULL if there is none.
const dlo_candidate *dlo_find_default(const dlo_candidate *candidates, int count);

// Times the default and the candidates before it on a ring with other data, and marks those that
// are fragile. False after dlo_fail.
bool dlo_mark_fragile(dlo_stopwatch *watch, const dlo_ring *ring, dlo_candidate *candidates,
                      int count);

// The default, unless the fastest that is not fragile beats it by more than the noise of both.
const dlo_candidate *dlo_pick_winner(const dlo_stopwatch *watch, const dlo_candidate *candidates,
                                     int count);

// Whether the final's times of the fastest and of the default each mostly lay close to their least.
bool dlo_is_steady(const dlo_stopwatch *watch, const dlo_candidate *candidates, int count);

// Whether no candidate before this one has its variant.
bool dlo_leads_its_variant(const dlo_candidate *candidates, int index);

#ifdef __cplusplus
}
#endif

#endif  // TUNER_RACE_H_
