// The commands of dlpack-ops. Each returns its exit status.
#ifndef TOOLS_CLI_COMMAND_H_
#define TOOLS_CLI_COMMAND_H_

#include "tools/cli/arguments.h"

typedef struct {
  const char *name;
  const char *summary;
  const char *description;  // For its --help.
  const char *options;      // The keys of those that it takes: see arguments.c.
  bool takes_files;
  int (*run)(const cli_arguments *arguments);
} cli_command;

extern const cli_command cli_info, cli_tune, cli_query, cli_explain, cli_report_page, cli_bench,
    cli_assess, cli_merge, cli_export;

// Exits after --help or a refusal. The result lasts for the process.
const cli_arguments *cli_parse_arguments(const cli_command *command, int argc, char **argv);

#endif  // TOOLS_CLI_COMMAND_H_
