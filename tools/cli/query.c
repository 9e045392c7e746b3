#include <stdio.h>

#include "tools/cli/command.h"
#include "tools/cli/exit.h"
#include "tools/cli/names.h"

static const char *const summary_columns[] = {
    "op", "dtypes", "layout", "bucket", "config", "us", "default us", "gain", "state", NULL,
};

typedef struct {
  const cli_arguments *arguments;
  dlo_device_model listed;  // Of the rows in the table.
  cli_table table;
  int row_count;
} listing;

static void add_summary(listing *list, const dlo_db_row *row, const dlo_device_model *device) {
  cli_table *table = &list->table;
  if (list->row_count == 0 || !dlo_same_model(device, &list->listed)) {
    cli_print_table(table);
    if (list->row_count > 0) putchar('\n');
    cli_print_device(device);
    putchar('\n');
    list->listed = *device;
  }
  cli_add_text(table, "%s", row->op);
  cli_add_text(table, "%s", row->dtypes);
  cli_add_text(table, "%s", row->layout);
  cli_add_text(table, "%s", row->bucket);
  cli_add_text(table, "%s %s", row->variant, row->parameters);
  cli_add_number(table, row->median_us, 2);
  cli_add_number(table, row->default_us, 2);
  cli_add_number(table, row->default_us / row->median_us, 2);
}

static void add_fields(cli_table *table, const dlo_db_row *row) {
  for (const dlo_db_column *column = dlo_db_columns; column->name != NULL; ++column) {
    const void *field = dlo_db_field(row, column);
    if (column->type == DLO_DB_TEXT) {
      cli_add_text(table, "%s", *(const char *const *)field);
    } else if (column->type == DLO_DB_REAL) {
      cli_add_number(table, *(const double *)field, 3);
    } else {
      cli_add_number(table, (double)*(const int64_t *)field, 0);
    }
  }
}

static bool add_row(const dlo_db_row *row, void *argument) {
  listing *list = argument;
  const dlo_device_model device = dlo_row_model(row);
  if (!cli_selects_row(list->arguments, row)) return true;
  if (list->table.format == CLI_TEXT) {
    add_summary(list, row, &device);
  } else {
    add_fields(&list->table, row);
  }
  cli_add_text(&list->table, "%s", dlo_row_states[dlo_read_row(row).state]);
  ++list->row_count;
  return true;
}

static int run(const cli_arguments *arguments) {
  const char *all_columns[CLI_MOST_COLUMNS + 1] = {0};
  int count = 0;
  for (; dlo_db_columns[count].name != NULL; ++count)
    all_columns[count] = dlo_db_columns[count].name;
  all_columns[count] = "state";
  listing list = {
      .arguments = arguments,
      .table = {arguments->format, arguments->format == CLI_TEXT ? summary_columns : all_columns},
  };
  const dlo_db_status status = dlo_db_read(arguments->database, add_row, &list);
  const bool failed = status.state != DLO_DB_OK && status.state != DLO_DB_MISSING;
  if (!failed || list.row_count > 0) cli_print_table(&list.table);
  if (status.state != DLO_DB_OK) {
    return cli_report_database(failed ? CLI_FAILED : 0, arguments->database, &status);
  }
  return list.row_count > 0 ? 0 : cli_report(0, "no row of %s matches", arguments->database);
}

const cli_command cli_query = {
    .name = "query",
    .summary = "list the stored configs",
    .description =
        "Lists the stored configs of all devices, with their times in microseconds and their gain\n"
        "over the default. --json and --csv give every column of the database.",
    .options = "odtjcb",
    .run = run,
};
