// How much memory the tuner can count on.
#ifndef TUNER_MEMORY_H_
#define TUNER_MEMORY_H_

#include "kernels/cuda/driver.h"

int64_t dlo_host_bytes(void);

// What a GPU has free, or for NULL all that the host has. False after dlo_fail.
bool dlo_find_free_bytes(const dlo_gpu *gpu, int64_t *bytes);

#endif  // TUNER_MEMORY_H_
