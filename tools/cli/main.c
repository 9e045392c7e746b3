#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "tools/cli/command.h"
#include "tools/cli/exit.h"

static const cli_command *const commands[] = {
    &cli_info,  &cli_tune,   &cli_query, &cli_explain, &cli_report_page,
    &cli_bench, &cli_assess, &cli_merge, &cli_export,  NULL};

static void print_usage(FILE *stream) {
  fputs("usage: dlpack-ops COMMAND [OPTION...]\n\n", stream);
  for (const cli_command *const *command = commands; *command != NULL; ++command) {
    fprintf(stream, "  %-8s %s\n", (*command)->name, (*command)->summary);
  }
  fputs("\nEach command has a --help. dlpack-ops --version prints the version.\n", stream);
}

static int dispatch(int argc, char **argv) {
  if (argc < 2) {
    print_usage(stderr);
    return CLI_REFUSED;
  }
  for (const cli_command *const *command = commands; *command != NULL; ++command) {
    if (strcmp(argv[1], (*command)->name) == 0) {
      return (*command)->run(cli_parse_arguments(*command, argc - 1, argv + 1));
    }
  }
  if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
    print_usage(stdout);
  } else if (strcmp(argv[1], "--version") == 0) {
    printf("dlpack-ops %s\n", dlo_version());
  } else {
    return cli_report(CLI_REFUSED, "there is no command \"%s\"; see dlpack-ops --help", argv[1]);
  }
  return 0;
}

int main(int argc, char **argv) {
  const int status = dispatch(argc, argv);
  if (fflush(stdout) == 0 && !ferror(stdout)) return status;
  return cli_report(CLI_FAILED, "cannot write the output: %s", strerror(errno));
}
