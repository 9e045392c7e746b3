#include "dlpack_ops/device.h"

#include <stdio.h>
#include <string.h>

#include "kernels/cpu/pool.h"

static dlo_device_model make_model(const char *name, int64_t capability, int64_t multiprocessors) {
  dlo_device_model model = {.compute_capability = capability, .multiprocessors = multiprocessors};
  memcpy(model.name, name, strnlen(name, sizeof model.name - 1));
  return model;
}

dlo_device_model dlo_cpu_model(void) {
  dlo_device_model model = make_model("CPU", 0, dlo_cpu_count());
  FILE *file = fopen("/proc/cpuinfo", "re");
  if (file == NULL) return model;
  char line[256];
  while (fgets(line, sizeof line, file) && sscanf(line, "model name : %127[^\n]", model.name) < 1) {
  }
  fclose(file);
  return model;
}

dlo_device_model dlo_gpu_model(const dlo_gpu *gpu) {
  return make_model(gpu->name, gpu->limits.compute_capability, gpu->limits.multiprocessors);
}

dlo_device_model dlo_row_model(const dlo_db_row *row) {
  return make_model(row->device, row->compute_capability, row->multiprocessors);
}

dlo_device_model dlo_model_of(const dlo_gpu *gpu) {
  return gpu != NULL ? dlo_gpu_model(gpu) : dlo_cpu_model();
}

bool dlo_same_model(const dlo_device_model *a, const dlo_device_model *b) {
  return a->compute_capability == b->compute_capability &&
         a->multiprocessors == b->multiprocessors && strcmp(a->name, b->name) == 0;
}
