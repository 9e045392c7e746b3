#include "tools/cli/names.h"

#include <stdio.h>

#include "tools/cli/escape.h"

cli_device_name cli_name_device(const dlo_device_model *device) {
  const long long capability = device->compute_capability;
  const long long count = device->multiprocessors;
  cli_device_name name;
  if (capability == 0) {
    snprintf(name.text, sizeof name.text, "%s (%lld core%s)", device->name, count,
             count == 1 ? "" : "s");
  } else {
    snprintf(name.text, sizeof name.text, "%s (compute capability %lld.%lld, %lld SMs)",
             device->name, capability / 10, capability % 10, count);
  }
  return name;
}

void cli_print_device(const dlo_device_model *device) {
  cli_print_for_terminal(cli_name_device(device).text);
}
