// Runs configs on a case and checks them against the op's reference.
//
// A checker holds one case at a time and keeps its memory for the next. It belongs to one thread.
// Functions that return false or NULL have called dlo_fail.
#ifndef TUNER_CHECK_CHECKER_H_
#define TUNER_CHECK_CHECKER_H_

#include "tuner/check/case.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dlo_checker dlo_checker;

typedef struct {
  bool passed;
  uint64_t digest;    // Of the results' bits, with all NaNs alike.
  char message[256];  // Unless it passed: what differs, and where.
} dlo_verdict;

// A NULL `gpu` is the CPU.
dlo_checker *dlo_checker_create(const dlo_gpu *gpu);
void dlo_checker_destroy(dlo_checker *checker);

// The stream on which the checker does all its work. NULL on the CPU.
void *dlo_checker_stream(const dlo_checker *checker);

// Makes the case, fills its inputs and works out the expected results. The case, and the recipe's
// spec, are in use until the next load. For a case without memory, see dlo_make_case.
const dlo_case *dlo_checker_load(dlo_checker *checker, const dlo_recipe *recipe);

// Starts the host's part of loading this recipe, in the background. Other loads may come before its
// own, and that reports any failure. The spec is in use until then, or the next announcement.
void dlo_checker_announce(dlo_checker *checker, const dlo_recipe *recipe);

// Runs each supported config on poisoned results and scratch. It passes if the results are within
// the reference's tolerance and nothing else has changed: inputs, guards or gaps. Waits for the GPU
// once, however many configs there are. False only if the device or the host's memory failed.
bool dlo_checker_verify(dlo_checker *checker, const dlo_config *configs, int count,
                        dlo_verdict *verdicts);

// Makes `count` more cases like the loaded one, each in its own dlo_case.bytes of memory, so that
// timing can rotate past the cache. They are filled in the order of the checker's stream, and last
// until the next load or copy. Run these for timing: the loaded case must stay as it is.
const dlo_case *dlo_checker_copy(dlo_checker *checker, int count);

#ifdef __cplusplus
}
#endif

#endif  // TUNER_CHECK_CHECKER_H_
