// Times configs on one device. Functions that return false or NULL have called dlo_fail.
#ifndef TUNER_STOPWATCH_H_
#define TUNER_STOPWATCH_H_

#include "tuner/check/case.h"

#ifdef __cplusplus
extern "C" {
#endif

// Copies of one case, which calls take in turn so that none finds its inputs in the cache.
typedef struct {
  const dlo_case *cases;
  int count;
  bool outgrows_cache;  // False for a case so small that this would take too many copies.
} dlo_ring;

// One config in a round of timing.
typedef struct {
  dlo_config config;
  bool dropped;  // Rounds pass it over.
  int calls;     // In one round.
  double us;     // Per call, in the last round that it ran.
} dlo_lane;

typedef struct dlo_stopwatch dlo_stopwatch;
struct dlo_stopwatch {
  int64_t cache_bytes;
  double copy_bytes_per_us;  // Read plus written, by a large copy.
  double precise_span_us;    // A lane that runs this long hides the cost of timing it.
  double resolution;         // The least relative difference that is not noise.

  // Sets up lanes for rounds, in place of those before. It may change their number of calls.
  bool (*prepare)(dlo_stopwatch *self, const dlo_ring *ring, dlo_lane *lanes, int count);
  // Times each prepared lane once, in order.
  bool (*round)(dlo_stopwatch *self, const dlo_ring *ring, dlo_lane *lanes, int count);
  // False if other work is taking turns on the device. May be NULL.
  bool (*is_alone)(dlo_stopwatch *self);
  void (*destroy)(dlo_stopwatch *self);
};

dlo_stopwatch *dlo_cpu_stopwatch(void);

// A context of the GPU must be current for as long as the stopwatch lives.
dlo_stopwatch *dlo_gpu_stopwatch(const dlo_gpu *gpu, void *stream);

// A monotonic clock.
double dlo_now_us(void);

#ifdef __cplusplus
}
#endif

#endif  // TUNER_STOPWATCH_H_
