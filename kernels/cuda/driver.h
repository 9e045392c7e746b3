// The CUDA driver, opened at first use, so that the library loads on machines without one.
#ifndef KERNELS_CUDA_DRIVER_H_
#define KERNELS_CUDA_DRIVER_H_

#include <cuda.h>

#include "kernels/solver.h"

#ifdef __cplusplus
extern "C" {
#endif

// cuda.h would ask for a version of this that drivers before 12.8 lack.
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent stop);

#define DLO_DRIVER_FUNCTIONS(X) \
  X(cuCtxGetCurrent)            \
  X(cuCtxGetDevice)             \
  X(cuCtxPopCurrent)            \
  X(cuCtxPushCurrent)           \
  X(cuDeviceGet)                \
  X(cuDeviceGetAttribute)       \
  X(cuDeviceGetCount)           \
  X(cuDeviceGetName)            \
  X(cuDevicePrimaryCtxRetain)   \
  X(cuDriverGetVersion)         \
  X(cuEventCreate)              \
  X(cuEventDestroy)             \
  X(cuEventElapsedTime)         \
  X(cuEventRecord)              \
  X(cuEventSynchronize)         \
  X(cuGetErrorString)           \
  X(cuGraphDestroy)             \
  X(cuGraphExecDestroy)         \
  X(cuGraphInstantiate)         \
  X(cuGraphLaunch)              \
  X(cuGraphUpload)              \
  X(cuInit)                     \
  X(cuKernelSetAttribute)       \
  X(cuLaunchKernelEx)           \
  X(cuLibraryGetKernel)         \
  X(cuLibraryLoadData)          \
  X(cuMemAlloc)                 \
  X(cuMemAllocHost)             \
  X(cuMemFree)                  \
  X(cuMemFreeHost)              \
  X(cuMemGetInfo)               \
  X(cuMemcpyAsync)              \
  X(cuMemsetD8Async)            \
  X(cuStreamBeginCapture)       \
  X(cuStreamCreate)             \
  X(cuStreamDestroy)            \
  X(cuStreamEndCapture)         \
  X(cuStreamSynchronize)        \
  X(cuStreamWaitEvent)

// Members have the functions' own names: driver->cuMemAlloc(...).
typedef struct {
#define DLO_DECLARE(name) __typeof__(name) *name;  // NOLINT(bugprone-macro-parentheses)
  DLO_DRIVER_FUNCTIONS(DLO_DECLARE)
#undef DLO_DECLARE
  int version;  // 13000 for CUDA 13.0.
  int gpu_count;
} dlo_driver;

typedef struct {
  char name[128];
  int ordinal;
  int l2_bytes;
  dlo_limits limits;
} dlo_gpu;

// Every function below that fails calls dlo_fail and returns NULL or false.

// The first call initialises CUDA.
const dlo_driver *dlo_cuda_driver(void);

bool dlo_cuda_check(CUresult result, const char *what);

// Makes no CUDA context.
const dlo_gpu *dlo_cuda_gpu(int ordinal);

// Makes a context of the GPU current: the thread's own if it is on that GPU, else the primary one.
// Pass `*pushed` to dlo_cuda_leave, which restores what was there.
bool dlo_cuda_enter(const dlo_gpu *gpu, bool *pushed);
void dlo_cuda_leave(bool pushed);

// Enqueues on job->stream, between enter and leave. Loads the kernel on its first use.
bool dlo_cuda_launch(const dlo_job *job, const dlo_launch *launch);

#ifdef __cplusplus
}
#endif

#endif  // KERNELS_CUDA_DRIVER_H_
