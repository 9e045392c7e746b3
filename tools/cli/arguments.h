// The options of a command, checked and resolved.
#ifndef TOOLS_CLI_ARGUMENTS_H_
#define TOOLS_CLI_ARGUMENTS_H_

#include "dlpack_ops/device.h"
#include "tools/cli/table.h"
#include "tuner/plan.h"

typedef struct {
  dlo_plan_filter selection;
  bool names_device;  // Else selection.gpu is NULL.
  dlo_device_model device;
  const char *database;
  cli_format format;
  int candidates;  // 0 without --candidates.
  bool recorded, exhaustive, again;
  double budget_seconds;  // 0 for none.
  int count, seed;
  const char *const *files;  // Ends with NULL.
} cli_arguments;

// Whether --op and --dtype let these pass. The first of the dtypes counts.
bool cli_selects(const cli_arguments *arguments, const char *op, const char *dtypes);

// The same, and --device too.
bool cli_selects_row(const cli_arguments *arguments, const dlo_db_row *row);

#endif  // TOOLS_CLI_ARGUMENTS_H_
