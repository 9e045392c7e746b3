#include <stdio.h>

#include "dlpack_ops/choice.h"
#include "dlpack_ops/config.h"
#include "dlpack_ops/dtype.h"
#include "tools/cli/command.h"
#include "tools/cli/exit.h"
#include "tools/cli/session.h"

static const char *const text_columns[] = {
    "op", "dtype", "problem", "us", "limit us", "GB/s", "% of limit", "config", "source", NULL,
};

#define DATA_COLUMNS \
  "op", "dtype", "problem", "median_us", "limit_us", "gb_per_s", "percent_of_limit", "config"
static const char *const chosen_columns[] = {DATA_COLUMNS, "source", NULL};
static const char *const sweep_columns[] = {DATA_COLUMNS, "spread_us", "default", "finalist", NULL};

static void add_timing(cli_table *table, const dlo_outcome *outcome, const dlo_candidate *timed) {
  char config[DLO_CONFIG_TEXT_BYTES];
  dlo_format_config(&timed->config, config);
  cli_add_text(table, "%s", outcome->recipe->op->name);
  cli_add_text(table, "%s", dlo_dtype_name(outcome->recipe->dtype));
  cli_add_text(table, "%s", dlo_describe_problem(outcome->recipe).text);
  cli_add_number(table, timed->median_us, 2);
  cli_add_number(table, outcome->limit_us, 2);
  cli_add_number(table, 1e-3 * (double)outcome->bytes / timed->median_us, 1);
  cli_add_number(table, 100 * outcome->limit_us / timed->median_us, 1);
  cli_add_text(table, "%s", config);
}

static void bench_chosen(cli_session *session, const cli_arguments *arguments) {
  dlo_context *context = cli_open_context(arguments);
  cli_table table = {arguments->format,
                     arguments->format == CLI_TEXT ? text_columns : chosen_columns};
  while (cli_next_problem(session)) {
    dlo_config config;
    dlo_query choice;
    const bool chosen = dlo_choose(session->call, context, NULL, &config, &choice) == DLO_OK;
    const dlo_outcome *outcome = chosen ? dlo_tuner_time(session->tuner, &config) : NULL;
    if (!cli_review(session, outcome) || outcome == NULL) continue;
    add_timing(&table, outcome, outcome->winner);
    cli_add_text(&table, "%s", choice.source);
  }
  cli_print_table(&table);
  dlo_context_destroy(context);
}

// Such as " 22.4 rows:256/16/-/4".
static void print_brief(const dlo_candidate *candidate) {
  printf(" %.*f %s", candidate->median_us < 10 ? 2 : 1, candidate->median_us,
         candidate->config.variant->name);
  int count = DLO_PARAM_COUNT;
  while (count > 0 && candidate->config.param[count - 1] == 0) --count;
  for (int p = 0; p < count; ++p) {
    putchar(p == 0 ? ':' : '/');
    if (candidate->config.param[p] != 0) {
      printf("%d", candidate->config.param[p]);
    } else {
      putchar('-');
    }
  }
}

static void print_legend(void) {
  printf("Times are in us. A config is variant");
  for (int p = 0; p < DLO_PARAM_COUNT; ++p) printf("%c%s", p == 0 ? ':' : '/', dlo_param_names[p]);
  puts(".");
}

// Each variant's best shows once: among the best, or after them.
static void print_sweep(const dlo_outcome *outcome, int best_count) {
  const dlo_recipe *recipe = outcome->recipe;
  printf("%s %s %s: %d configs, limit %.1f", recipe->op->name, dlo_dtype_name(recipe->dtype),
         dlo_describe_problem(recipe).text, outcome->candidate_count, outcome->limit_us);
  if (outcome->standard != NULL) {
    printf(", default");
    print_brief(outcome->standard);
  }
  const char *separator = "\n  best";
  for (int i = 0; i < outcome->candidate_count; ++i) {
    if (i == best_count) separator = "\n  other variants";
    if (i >= best_count && !dlo_leads_its_variant(outcome->candidates, i)) continue;
    fputs(separator, stdout);
    print_brief(&outcome->candidates[i]);
    separator = ",";
  }
  putchar('\n');
}

static void add_sweep(cli_table *table, const dlo_outcome *outcome) {
  for (int i = 0; i < outcome->candidate_count; ++i) {
    const dlo_candidate *candidate = &outcome->candidates[i];
    add_timing(table, outcome, candidate);
    cli_add_number(table, candidate->spread_us, 2);
    cli_add_number(table, candidate->is_default, 0);
    cli_add_number(table, candidate->finalist, 0);
  }
}

static void bench_candidates(cli_session *session, const cli_arguments *arguments) {
  const dlo_finalists finalists = {.fastest = arguments->candidates, .each_variant = true};
  cli_table table = {arguments->format, sweep_columns};
  if (table.format == CLI_TEXT) print_legend();
  while (cli_next_problem(session)) {
    const dlo_outcome *outcome = dlo_tuner_sweep(session->tuner, finalists);
    if (!cli_review(session, outcome)) continue;
    if (table.format == CLI_TEXT) {
      print_sweep(outcome, arguments->candidates);
    } else {
      add_sweep(&table, outcome);
    }
  }
  cli_print_table(&table);
}

static int run(const cli_arguments *arguments) {
  cli_session session;
  cli_plan_session(&session, arguments);
  cli_start_session(&session, arguments->format);
  (arguments->candidates > 0 ? bench_candidates : bench_chosen)(&session, arguments);
  return cli_end_session(&session);
}

const cli_command cli_bench = {
    .name = "bench",
    .summary = "time the ops: microseconds, bandwidth and share of the limit",
    .description =
        "Checks and times the config that a real call would choose, on the problems of\n"
        "dlpack-ops tune. The limit is the time that the fewest bytes an op must read and write\n"
        "would take at the measured rate of a large copy. Nothing is stored.\n\n"
        "The device is cuda:0, or the CPU if there is no GPU.",
    .options = "odtslqnjcb",
    .run = run,
};
