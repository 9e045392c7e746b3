#include "tuner/memory.h"

#include <unistd.h>

int64_t dlo_host_bytes(void) { return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

bool dlo_find_free_bytes(const dlo_gpu *gpu, int64_t *bytes) {
  size_t free_bytes = dlo_host_bytes();
  size_t total_bytes = 0;
  bool pushed = false;
  const bool ok =
      gpu == NULL ||
      (dlo_cuda_enter(gpu, &pushed) &&
       dlo_cuda_check(dlo_cuda_driver()->cuMemGetInfo(&free_bytes, &total_bytes), "cuMemGetInfo"));
  dlo_cuda_leave(pushed);
  *bytes = (int64_t)free_bytes;
  return ok;
}
