// What tuning knows a device by. Devices that agree in all of it share their rows.
#ifndef DLPACK_OPS_DEVICE_H_
#define DLPACK_OPS_DEVICE_H_

#include "db/db.h"
#include "kernels/cuda/driver.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  char name[128];
  int64_t compute_capability;  // 0 for a CPU.
  int64_t multiprocessors;     // For a CPU, the cores that this process may use.
} dlo_device_model;

// Reads a file, so it does not belong on the path of a call.
dlo_device_model dlo_cpu_model(void);

dlo_device_model dlo_gpu_model(const dlo_gpu *gpu);
dlo_device_model dlo_row_model(const dlo_db_row *row);

// The model of `gpu`, or of the CPU for NULL.
dlo_device_model dlo_model_of(const dlo_gpu *gpu);

bool dlo_same_model(const dlo_device_model *a, const dlo_device_model *b);

#ifdef __cplusplus
}
#endif

#endif  // DLPACK_OPS_DEVICE_H_
