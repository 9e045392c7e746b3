#include "tools/cli/exit.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "dlpack_ops/snapshot.h"

int cli_report(int status, const char *format, ...) {
  fflush(stdout);
  char message[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  // It may quote a database, whose text must not drive the terminal.
  for (char *at = message; *at != '\0'; ++at) *at = iscntrl((unsigned char)*at) ? '?' : *at;
  fprintf(stderr, "dlpack-ops: %s\n", message);
  return status;
}

int cli_report_database(int status, const char *path, const dlo_db_status *fault) {
  return cli_report(status, "%s", dlo_describe_db_fault(path, fault).text);
}

void *cli_allocated(void *memory) {
  if (memory == NULL) exit(cli_report(CLI_FAILED, "out of memory"));
  return memory;
}
