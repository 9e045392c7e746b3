#include <stdio.h>
#include <string.h>

#include "dlpack_ops/choice.h"
#include "dlpack_ops/config.h"
#include "dlpack_ops/dtype.h"
#include "dlpack_ops/shipped.h"
#include "kernels/error.h"
#include "tools/cli/command.h"
#include "tools/cli/escape.h"
#include "tools/cli/exit.h"
#include "tools/cli/names.h"
#include "tools/cli/session.h"

enum { RUNNERS_UP = 6 };

static const char *const row_columns[] = {"source", "dtypes", "bucket", "config", "verdict", NULL};
static const char *const timing_columns[] = {"config", "us", "spread", "round", NULL};

typedef struct {
  const dlo_call *call;
  dlo_device_model device;
  dlo_query choice;
  dlo_key chosen_key;
  const char *source;  // Of the rows being read.
  cli_table rows, timings;
} explanation;

static const char *verdict_on(const explanation *job, const dlo_tuned *row) {
  if (row->state == DLO_ROW_STALE) return "stale: tuned for other kernel sources";
  if (row->state == DLO_ROW_INVALID) return "invalid: this op has no such config";
  const bool of_source = strcmp(job->source, job->choice.source) == 0;
  if (of_source && row->key == job->chosen_key) return NULL;
  if (!row->kept_default && !dlo_config_supported(job->call, &row->config)) {
    return "its config does not support this call";
  }
  if (strcmp(job->choice.source, "override") == 0) return "a pin comes first";
  if (!of_source && strcmp(job->choice.source, "user") == 0) return "the user's rows come first";
  return "another row is nearer";
}

static bool add_row(const dlo_db_row *row, void *argument) {
  explanation *job = argument;
  const dlo_device_model device = dlo_row_model(row);
  const dlo_tuned tuned = dlo_read_row(row);
  const dlo_key key = dlo_call_key(job->call);
  if (!dlo_same_model(&device, &job->device) || dlo_bucket_distance(key, tuned.key) < 0 ||
      (dlo_key_group(tuned.key) != dlo_key_group(key) &&
       dlo_key_group(tuned.key) != dlo_key_group(dlo_twin_key(key)))) {
    return true;
  }
  const char *fault = verdict_on(job, &tuned);
  cli_add_text(&job->rows, "%s", job->source);
  cli_add_text(&job->rows, "%s", row->dtypes);
  cli_add_text(&job->rows, "%s", row->bucket);
  cli_add_text(&job->rows, "%s %s", row->variant, row->parameters);
  cli_add_text(&job->rows, "%s", fault != NULL ? fault : "chosen");
  for (int i = 0; fault == NULL && i < row->timing_count && i < RUNNERS_UP; ++i) {
    const dlo_db_timing *timing = &row->timings[i];
    cli_add_text(&job->timings, "%s %s", timing->variant, timing->parameters);
    cli_add_number(&job->timings, timing->median_us, 2);
    cli_add_number(&job->timings, timing->spread_us, 2);
    cli_add_text(&job->timings, timing->finalist ? "final" : "screening");
  }
  return true;
}

static void print_part(const char *title, cli_table *table) {
  if (table->cell_count > 0) printf("\n%s\n", title);
  cli_print_table(table);
}

static bool explain(const dlo_recipe *recipe, const dlo_gpu *gpu, const dlo_context *context,
                    const char *path) {
  dlo_case dry;
  if (!dlo_make_case(recipe, gpu, NULL, &dry)) return false;
  explanation job = {
      .call = &dry.call,
      .device = dlo_model_of(gpu),
      .rows = {CLI_TEXT, row_columns},
      .timings = {CLI_TEXT, timing_columns},
  };
  if (dlo_explain(job.call, context, &job.choice, &job.chosen_key) != DLO_OK) return false;
  printf("%s %s %s on ", recipe->op->name, dlo_dtype_name(recipe->dtype),
         dlo_describe_problem(recipe).text);
  cli_print_device(&job.device);
  printf("\nconfig  %s\nsource  %s\nreason  ", job.choice.config, job.choice.source);
  cli_print_for_terminal(job.choice.reason);
  putchar('\n');
  job.source = "user";
  dlo_db_read_timed(path, add_row, &job);  // The reason has told of any fault.
  job.source = "shipped";
  dlo_read_shipped(dlo_shipped_text, add_row, &job);
  print_part("Rows in reach:", &job.rows);
  print_part("The chosen row's fastest configs:", &job.timings);
  return true;
}

static int run(const cli_arguments *arguments) {
  if (arguments->selection.shapes == NULL)
    return cli_report(CLI_REFUSED, "explain needs --op and --shape");
  cli_arguments one_dtype = *arguments;
  one_dtype.selection.quick = one_dtype.selection.only_named = true;
  cli_session session;
  cli_plan_session(&session, &one_dtype);
  dlo_context *context = cli_open_context(arguments);
  for (int i = 0; i < session.plan.count && !session.broken; ++i) {
    if (i > 0) putchar('\n');
    session.broken =
        !explain(&session.plan.problems[i].recipe, session.gpu, context, arguments->database);
  }
  if (session.broken) cli_report(CLI_FAILED, "%s", dlo_failure());
  dlo_context_destroy(context);
  return cli_end_session(&session);
}

const cli_command cli_explain = {
    .name = "explain",
    .summary = "show the config that a call would get, and why",
    .description =
        "Shows the config that a call would get and its source, why each other row in reach was\n"
        "passed over, and the runners-up of the row that was chosen. Nothing runs. The dtype is\n"
        "float32 or int32, unless --dtype names another.",
    .options = "odtslb",
    .run = run,
};
