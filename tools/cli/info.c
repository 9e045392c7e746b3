#include <stdio.h>
#include <string.h>

#include "dlpack_ops/shipped.h"
#include "kernels/error.h"
#include "tools/cli/command.h"
#include "tools/cli/names.h"

// The rows of one device.
typedef struct {
  const char *title;
  bool started;
  dlo_device_model device;
  int rows[1 << DLO_KEY_OP_BITS][DLO_ROW_STATE_COUNT];  // By op.
  int unknown_rows;                                     // Of ops that this build lacks.
} tally;

static void print_tally(const tally *counts) {
  if (!counts->started) return;
  printf("\n%s for ", counts->title);
  cli_print_device(&counts->device);
  puts(":");
  const char *const columns[] = {"op", dlo_row_states[0], dlo_row_states[1], dlo_row_states[2],
                                 NULL};
  cli_table table = {CLI_TEXT, columns};
  for (int op = 0; dlo_ops[op] != NULL; ++op) {
    cli_add_text(&table, "%s", dlo_ops[op]->name);
    for (int state = 0; state < DLO_ROW_STATE_COUNT; ++state) {
      cli_add_number(&table, counts->rows[op][state], 0);
    }
  }
  cli_print_table(&table);
  if (counts->unknown_rows > 0)
    printf("Rows of ops that this build lacks: %d\n", counts->unknown_rows);
}

static bool count_row(const dlo_db_row *row, void *argument) {
  tally *counts = argument;
  const dlo_device_model device = dlo_row_model(row);
  if (!counts->started || !dlo_same_model(&device, &counts->device)) {
    print_tally(counts);
    *counts = (tally){.title = counts->title, .started = true, .device = device};
  }
  const dlo_op *op = dlo_find_op(row->op);
  if (op != NULL) {
    ++counts->rows[dlo_op_index(op)][dlo_read_row(row).state];
  } else {
    ++counts->unknown_rows;
  }
  return true;
}

// Only those of this machine's GPUs.
static bool count_shipped_row(const dlo_db_row *row, void *counts) {
  const dlo_device_model device = dlo_row_model(row);
  const dlo_driver *driver = dlo_cuda_driver();
  for (int i = 0; driver != NULL && i < driver->gpu_count; ++i) {
    const dlo_device_model gpu = dlo_gpu_model(dlo_cuda_gpu(i));
    if (dlo_same_model(&gpu, &device)) return count_row(row, counts);
  }
  return true;
}

static void print_devices(void) {
  const dlo_driver *driver = dlo_cuda_driver();
  if (driver != NULL) {
    printf("driver    CUDA %d.%d\n", driver->version / 1000, driver->version % 1000 / 10);
  } else {
    printf("driver    %s\n", dlo_failure());
  }
  for (int i = 0; driver != NULL && i < driver->gpu_count; ++i) {
    const dlo_device_model gpu = dlo_gpu_model(dlo_cuda_gpu(i));
    printf("cuda:%-4d ", i);
    cli_print_device(&gpu);
    putchar('\n');
  }
  const dlo_device_model cpu = dlo_cpu_model();
  printf("cpu       ");
  cli_print_device(&cpu);
  putchar('\n');
}

static int run(const cli_arguments *arguments) {
  printf("version   %s\n", dlo_version());
  print_devices();
  printf("database  %s\n", arguments->database);
  tally counts = {"Rows"};
  const dlo_db_status status = dlo_db_read(arguments->database, count_row, &counts);
  print_tally(&counts);
  if (status.state != DLO_DB_OK) {
    printf("\nThe database %s, so ops use their default configs.\n", status.message);
  }
  if (status.state == DLO_DB_MISSING || (status.state == DLO_DB_OK && !counts.started)) {
    puts("Nothing is tuned yet: run dlpack-ops tune.");
  }
  counts = (tally){"Shipped rows"};
  dlo_read_shipped(dlo_shipped_text, count_shipped_row, &counts);
  print_tally(&counts);
  return 0;
}

const cli_command cli_info = {
    .name = "info",
    .summary = "show the devices, the driver, the database and what is tuned",
    .description =
        "Shows the devices, the driver and the database, and counts its rows by device and op.\n"
        "Only current rows are used: a stale one was tuned for other kernel sources, and an\n"
        "invalid one names a bucket or config that does not exist.",
    .options = "b",
    .run = run,
};
