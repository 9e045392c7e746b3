#include "kernels/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "kernels/error.h"

enum { MAX_GPUS = 64 };

// Any driver of the toolkit's major version will do, but none before 12.4 unpacks the fatbins.
enum { LEAST_VERSION = CUDA_VERSION < 13000 ? 12040 : CUDA_VERSION / 1000 * 1000 };

static dlo_driver driver;
static dlo_gpu gpus[MAX_GPUS];
static void *primary_contexts[MAX_GPUS];
static char load_failure[256];
static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static pthread_mutex_t first_use_mutex = PTHREAD_MUTEX_INITIALIZER;

bool dlo_cuda_check(CUresult result, const char *what) {
  if (result == CUDA_SUCCESS) return true;
  const char *description = NULL;
  driver.cuGetErrorString(result, &description);
  return dlo_fail("%s failed: %s (CUDA error %d)", what, description ? description : "unknown",
                  (int)result);
}

static bool describe_gpu(int ordinal, dlo_gpu *gpu) {
  CUdevice device = 0;
  int major = 0;
  int minor = 0;
  const struct {
    int *value;
    CUdevice_attribute attribute;
  } queries[] = {
      {&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
      {&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
      {&gpu->l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
      {&gpu->limits.multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
      {&gpu->limits.max_threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
      {&gpu->limits.max_shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK},
      {&gpu->limits.max_opt_in_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
  };
  bool ok = dlo_cuda_check(driver.cuDeviceGet(&device, ordinal), "cuDeviceGet") &&
            dlo_cuda_check(driver.cuDeviceGetName(gpu->name, sizeof gpu->name, device),
                           "cuDeviceGetName");
  for (size_t i = 0; ok && i < sizeof queries / sizeof queries[0]; ++i) {
    ok = dlo_cuda_check(driver.cuDeviceGetAttribute(queries[i].value, queries[i].attribute, device),
                        "cuDeviceGetAttribute");
  }
  gpu->ordinal = ordinal;
  gpu->limits.compute_capability = 10 * major + minor;
  return ok;
}

// cuda.h renames many functions to versioned symbols, so the name is expanded before it is quoted.
#define QUOTE(name) #name
#define SYMBOL(name) {QUOTE(name), (void **)&driver.name},

static bool open_driver(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) return dlo_fail("no CUDA driver: %s", dlerror());
  const struct {
    const char *name;
    void **address;
  } symbols[] = {DLO_DRIVER_FUNCTIONS(SYMBOL)};
  for (size_t i = 0; i < sizeof symbols / sizeof symbols[0]; ++i) {
    *symbols[i].address = dlsym(library, symbols[i].name);
    if (*symbols[i].address == NULL) {
      return dlo_fail("the CUDA driver is too old: it lacks %s; this build needs one for CUDA %d",
                      symbols[i].name, CUDA_VERSION / 1000);
    }
  }
  bool ok = dlo_cuda_check(driver.cuDriverGetVersion(&driver.version), "cuDriverGetVersion");
  if (ok && driver.version < LEAST_VERSION) {
    return dlo_fail(
        "the CUDA driver is too old: it supports CUDA %d.%d; this build needs CUDA %d.%d",
        driver.version / 1000, driver.version % 1000 / 10, LEAST_VERSION / 1000,
        LEAST_VERSION % 1000 / 10);
  }
  ok = ok && dlo_cuda_check(driver.cuInit(0), "starting the CUDA driver") &&
       dlo_cuda_check(driver.cuDeviceGetCount(&driver.gpu_count), "cuDeviceGetCount");
  driver.gpu_count = (int)dlo_min(driver.gpu_count, MAX_GPUS);
  for (int i = 0; ok && i < driver.gpu_count; ++i) ok = describe_gpu(i, &gpus[i]);
  return ok;
}

static void load(void) {
  if (!open_driver()) snprintf(load_failure, sizeof load_failure, "%s", dlo_failure());
}

const dlo_driver *dlo_cuda_driver(void) {
  pthread_once(&load_once, load);
  if (load_failure[0] == '\0') return &driver;
  dlo_fail("%s", load_failure);
  return NULL;
}

const dlo_gpu *dlo_cuda_gpu(int ordinal) {
  if (dlo_cuda_driver() == NULL) return NULL;
  if (ordinal >= 0 && ordinal < driver.gpu_count) return &gpus[ordinal];
  dlo_fail("there is no device cuda:%d; the driver shows %d", ordinal, driver.gpu_count);
  return NULL;
}

// Returns *slot, which `make` fills once. A failure is tried again on the next call.
static void *get_or_make(void **slot, bool (*make)(const void *source, void **made),
                         const void *source) {
  void *handle = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
  if (handle != NULL) return handle;
  pthread_mutex_lock(&first_use_mutex);
  handle = *slot;
  if (handle == NULL) {
    if (!make(source, &handle)) handle = NULL;
    __atomic_store_n(slot, handle, __ATOMIC_RELEASE);
  }
  pthread_mutex_unlock(&first_use_mutex);
  return handle;
}

static bool retain_primary_context(const void *gpu, void **context) {
  return dlo_cuda_check(
      driver.cuDevicePrimaryCtxRetain((CUcontext *)context, ((const dlo_gpu *)gpu)->ordinal),
      "making a CUDA context");
}

static bool load_kernel(const void *source, void **handle) {
  const dlo_kernel *kernel = source;
  dlo_module *module = kernel->module;
  if (module->handle == NULL) {
    CUlibrary library = NULL;
    if (!dlo_cuda_check(
            driver.cuLibraryLoadData(&library, module->image, NULL, NULL, 0, NULL, NULL, 0),
            "loading the device code")) {
      return false;
    }
    module->handle = library;
  }
  return dlo_cuda_check(driver.cuLibraryGetKernel((CUkernel *)handle, module->handle, kernel->name),
                        kernel->name);
}

bool dlo_cuda_enter(const dlo_gpu *gpu, bool *pushed) {
  *pushed = false;
  CUdevice current = -1;
  // Asking for the device without a context is an error, which compute-sanitizer would report.
  CUcontext context = NULL;
  if (driver.cuCtxGetCurrent(&context) == CUDA_SUCCESS && context != NULL &&
      driver.cuCtxGetDevice(&current) == CUDA_SUCCESS && current == gpu->ordinal) {
    return true;
  }
  CUcontext primary = get_or_make(&primary_contexts[gpu->ordinal], retain_primary_context, gpu);
  *pushed = primary != NULL && dlo_cuda_check(driver.cuCtxPushCurrent(primary), "cuCtxPushCurrent");
  return *pushed;
}

void dlo_cuda_leave(bool pushed) {
  CUcontext popped = NULL;
  if (pushed) driver.cuCtxPopCurrent(&popped);
}

static bool opt_in_to_shared_memory(dlo_kernel *kernel, int bytes) {
  CUdevice device = 0;
  if (!dlo_cuda_check(driver.cuCtxGetDevice(&device), "cuCtxGetDevice")) return false;
  const uint64_t bit = (uint64_t)1 << device;
  if (__atomic_load_n(&kernel->opted_in, __ATOMIC_ACQUIRE) & bit) return true;
  const CUresult result = driver.cuKernelSetAttribute(
      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes, kernel->handle, device);
  if (result == CUDA_SUCCESS) __atomic_fetch_or(&kernel->opted_in, bit, __ATOMIC_RELEASE);
  return dlo_cuda_check(result, kernel->name);
}

bool dlo_cuda_launch(const dlo_job *job, const dlo_launch *launch) {
  dlo_kernel *kernel = launch->kernel;
  if (launch->grid[0] > INT32_MAX) {
    return dlo_fail("%s needs %lld blocks; a launch holds at most %d", kernel->name,
                    (long long)launch->grid[0], INT32_MAX);
  }
  CUfunction function = get_or_make(&kernel->handle, load_kernel, kernel);
  if (function == NULL || (launch->shared_bytes > job->limits->max_shared_bytes &&
                           !opt_in_to_shared_memory(kernel, job->limits->max_opt_in_bytes))) {
    return false;
  }
  const CUlaunchConfig config = {
      .gridDimX = (unsigned)launch->grid[0],
      .gridDimY = (unsigned)dlo_max(launch->grid[1], 1),
      .gridDimZ = 1,
      .blockDimX = (unsigned)launch->threads,
      .blockDimY = 1,
      .blockDimZ = 1,
      .sharedMemBytes = (unsigned)launch->shared_bytes,
      .hStream = job->stream,
  };
  void *parameters[] = {(void *)launch->problem, (void *)launch->geometry};
  return dlo_cuda_check(driver.cuLaunchKernelEx(&config, function, parameters, NULL), kernel->name);
}
