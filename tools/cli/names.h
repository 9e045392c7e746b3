// How the commands speak of devices.
#ifndef TOOLS_CLI_NAMES_H_
#define TOOLS_CLI_NAMES_H_

#include "dlpack_ops/snapshot.h"

typedef struct {
  char text[256];
} cli_device_name;

// Such as "NVIDIA H200 (compute capability 9.0, 132 SMs)".
cli_device_name cli_name_device(const dlo_device_model *device);
void cli_print_device(const dlo_device_model *device);

#endif  // TOOLS_CLI_NAMES_H_
