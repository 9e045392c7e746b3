#include "dlpack_ops/shipped.h"
#include "tools/cli/command.h"
#include "tools/cli/exit.h"
#include "tools/cli/names.h"

static bool print_row(const dlo_db_row *row, void *argument) {
  dlo_device_model *last = argument;
  const dlo_device_model device = dlo_row_model(row);
  if (row->compute_capability == 0 || dlo_read_row(row).state != DLO_ROW_CURRENT) return true;
  dlo_write_shipped(stdout, row, !dlo_same_model(&device, last));
  *last = device;
  return true;
}

static int run(const cli_arguments *arguments) {
  puts(
      "# Tuned rows that ship inside the library, from `dlpack-ops export`.\n"
      "# device|compute capability|multiprocessors|name\n"
      "# op|dtypes|layout|bucket|source hash|ns|the default's ns|config");
  const dlo_db_status status = dlo_db_read(arguments->database, print_row, &(dlo_device_model){0});
  return status.state == DLO_DB_OK ? 0
                                   : cli_report_database(CLI_FAILED, arguments->database, &status);
}

const cli_command cli_export = {
    .name = "export",
    .summary = "print the GPU rows as the text that ships in the library",
    .description = "Prints the current rows of all GPUs in the form of dlpack_ops/shipped.txt.",
    .options = "b",
    .run = run,
};
