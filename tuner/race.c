#include "tuner/race.h"

#include <math.h>
#include <stdlib.h>

#include "dlpack_ops/config.h"
#include "kernels/error.h"

// Each stage has one more round before these, to warm up.
enum { SCREENING_ROUNDS = 2, FINAL_ROUNDS = 9 };
enum { MOST_CALLS = 4096, MOST_FINALS = 5 };

const dlo_finalists dlo_brief_final = {.fastest = 4, .within = 1.1, .brief = true};
const dlo_finalists dlo_exhaustive_final = {.fastest = INT32_MAX, .within = 1.5};

// The screening drops a lane that takes this many times as long as the best, plus this allowance
// for a first run.
static const double hopeless_ratio = 2;
static const double hiccup_us = 100;

// The bar of a brief race, once a lane has had a round to warm up.
static const double brief_ratio = 1.15;

// How far a steady median may lie above the least time, in resolutions of the stopwatch.
static const double steady_resolutions = 5;

// How much longer than the default a candidate may take on other data.
static const double fragile_ratio = 1.25;

typedef struct {
  dlo_stopwatch *watch;
  const dlo_ring *ring;
  dlo_candidate *candidates;
  dlo_lane *lanes;
  bool brief;
} race;

static int compare(double a, double b) { return (a > b) - (a < b); }

static int by_value(const void *a, const void *b) {
  return compare(*(const double *)a, *(const double *)b);
}

static int by_rank(const void *a, const void *b) {
  const dlo_candidate *left = a;
  const dlo_candidate *right = b;
  if (left->finalist != right->finalist) return right->finalist - left->finalist;
  return compare(left->median_us, right->median_us);
}

static void rank(dlo_candidate *candidates, int count) {
  qsort(candidates, (size_t)count, sizeof *candidates, by_rank);
}

// Noise only ever adds time, so the least of a few rounds is the best guess.
static bool screen(const race *run, int count) {
  for (int i = 0; i < count; ++i) {
    run->lanes[i] = (dlo_lane){.config = run->candidates[i].config, .calls = 1};
    run->candidates[i].median_us = INFINITY;
  }
  if (!run->watch->prepare(run->watch, run->ring, run->lanes, count)) return false;
  double best_us = INFINITY;
  for (int round = 0; round <= SCREENING_ROUNDS; ++round) {
    if (!run->watch->round(run->watch, run->ring, run->lanes, count)) return false;
    for (int i = 0; i < count; ++i) {
      run->candidates[i].median_us = fmin(run->candidates[i].median_us, run->lanes[i].us);
      best_us = fmin(best_us, run->lanes[i].us);
    }
    for (int i = 0; i < count; ++i) {
      const double bar_us = run->brief && round > 0
                                ? brief_ratio * best_us
                                : hopeless_ratio * best_us + hiccup_us / run->lanes[i].calls;
      run->lanes[i].dropped = run->candidates[i].median_us > bar_us;
    }
  }
  return true;
}

// Moves the finalists to the front and returns their number.
static int select_finalists(dlo_candidate *candidates, int count, dlo_finalists finalists) {
  rank(candidates, count);
  int selected = 0;
  for (int i = 0; i < count; ++i) {
    const bool is_close = finalists.within == 0 ||
                          candidates[i].median_us <= finalists.within * candidates[0].median_us;
    candidates[i].finalist = i == 0 || (i < finalists.fastest && is_close) ||
                             candidates[i].is_default ||
                             (finalists.each_variant && dlo_leads_its_variant(candidates, i));
    for (int j = 0; j < finalists.required_count; ++j) {
      candidates[i].finalist |= dlo_same_config(&candidates[i].config, &finalists.required[j]);
    }
    selected += candidates[i].finalist;
  }
  rank(candidates, count);
  return selected;
}

// The finalists take turns, so that a drift of the clocks falls on all alike. They make the same
// number of calls, and so share the cost of timing evenly.
static bool run_final(const race *run, int count, double (*samples)[FINAL_ROUNDS]) {
  const double calls =
      ceil(run->watch->precise_span_us / (run->brief ? 2 : 1) / run->candidates[0].median_us);
  for (int i = 0; i < count; ++i) {
    run->lanes[i] =
        (dlo_lane){.config = run->candidates[i].config, .calls = (int)fmin(calls, MOST_CALLS)};
  }
  if (!run->watch->prepare(run->watch, run->ring, run->lanes, count)) return false;
  for (int round = -1; round < FINAL_ROUNDS; ++round) {
    if (!run->watch->round(run->watch, run->ring, run->lanes, count)) return false;
    for (int i = 0; round >= 0 && i < count; ++i) samples[i][round] = run->lanes[i].us;
  }
  for (int i = 0; i < count; ++i) {
    double *sorted = samples[i];
    qsort(sorted, FINAL_ROUNDS, sizeof *sorted, by_value);
    run->candidates[i].median_us = sorted[FINAL_ROUNDS / 2];
    run->candidates[i].least_us = sorted[0];
    run->candidates[i].spread_us = sorted[3 * FINAL_ROUNDS / 4] - sorted[FINAL_ROUNDS / 4];
  }
  rank(run->candidates, count);
  return true;
}

bool dlo_race(dlo_stopwatch *watch, const dlo_ring *ring, dlo_finalists finalists,
              dlo_candidate *candidates, int count) {
  const race run = {watch, ring, candidates, calloc((size_t)count, sizeof(dlo_lane)),
                    finalists.brief};
  double (*samples)[FINAL_ROUNDS] = calloc((size_t)count, sizeof *samples);
  bool ok = run.lanes != NULL && samples != NULL;
  if (!ok) dlo_fail("out of memory");
  ok = ok && screen(&run, count);
  const int selected = ok ? select_finalists(candidates, count, finalists) : 0;
  for (int final = 0; ok && final < MOST_FINALS; ++final) {
    ok = run_final(&run, selected, samples);
    if (dlo_is_steady(watch, candidates, count)) break;
  }
  free(run.lanes);
  free(samples);
  return ok;
}

const dlo_candidate *dlo_find_default(const dlo_candidate *candidates, int count) {
  for (int i = 0; i < count; ++i) {
    if (candidates[i].is_default) return &candidates[i];
  }
  return NULL;
}

bool dlo_mark_fragile(dlo_stopwatch *watch, const dlo_ring *ring, dlo_candidate *candidates,
                      int count) {
  const int standard = (int)(dlo_find_default(candidates, count) - candidates);
  const race run = {watch, ring, calloc(standard + 1, sizeof *candidates),
                    calloc(standard + 1, sizeof(dlo_lane))};
  bool ok = run.candidates != NULL && run.lanes != NULL;
  if (!ok) dlo_fail("out of memory");
  for (int i = 0; ok && i <= standard; ++i) run.candidates[i] = candidates[i];
  ok = ok && screen(&run, standard + 1);
  for (int i = 0; ok && i < standard; ++i) {
    candidates[i].fragile |=
        run.candidates[i].median_us > fragile_ratio * run.candidates[standard].median_us;
  }
  free(run.candidates);
  free(run.lanes);
  return ok;
}

const dlo_candidate *dlo_pick_winner(const dlo_stopwatch *watch, const dlo_candidate *candidates,
                                     int count) {
  const dlo_candidate *fastest = &candidates[0];
  while (fastest->fragile) ++fastest;
  const dlo_candidate *standard = dlo_find_default(candidates, count);
  if (standard == NULL) return fastest;
  const double noise_us =
      fmax(watch->resolution * standard->median_us, fastest->spread_us + standard->spread_us);
  return standard->median_us - fastest->median_us > noise_us ? fastest : standard;
}

bool dlo_is_steady(const dlo_stopwatch *watch, const dlo_candidate *candidates, int count) {
  const double most_ratio = 1 + steady_resolutions * watch->resolution;
  const dlo_candidate *standard = dlo_find_default(candidates, count);
  return candidates->median_us <= most_ratio * candidates->least_us &&
         (standard == NULL || standard->median_us <= most_ratio * standard->least_us);
}

bool dlo_leads_its_variant(const dlo_candidate *candidates, int index) {
  for (int i = 0; i < index; ++i) {
    if (candidates[i].config.variant == candidates[index].config.variant) return false;
  }
  return true;
}
