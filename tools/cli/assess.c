#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "dlpack_ops/choice.h"
#include "dlpack_ops/config.h"
#include "dlpack_ops/dtype.h"
#include "kernels/error.h"
#include "tools/cli/command.h"
#include "tools/cli/exit.h"
#include "tools/cli/session.h"
#include "tuner/draw.h"

enum { LOOKED_UP, HEURISTIC, FIXED, CHOICE_COUNT };
enum { DEFAULT_COUNT = 200, FIXED_THREADS = 256 };

static const char *const columns[] = {
    "op",        "dtype", "problem", "best_us",     "looked_up",
    "heuristic", "fixed", "source",  "best_config", NULL,
};
static const char *const titles[CHOICE_COUNT] = {"looked up", "heuristic", "256 threads, 16 bytes"};

typedef struct {
  int count;
  double log_sum[CHOICE_COUNT], worst[CHOICE_COUNT];
} ratios;

// The default with those two settings, as far as its variant has and supports them.
static dlo_config fixed_config(const dlo_call *call) {
  static const int32_t settings[] = {[DLO_THREADS] = FIXED_THREADS,
                                     [DLO_VECTOR] = DLO_VECTOR_BYTES};
  dlo_config fixed = dlo_default_config(call);
  for (int p = DLO_THREADS; p <= DLO_VECTOR; ++p) {
    dlo_config changed = fixed;
    changed.param[p] = settings[p];
    char text[DLO_CONFIG_TEXT_BYTES];
    dlo_format_config(&changed, text);
    if (dlo_parse_config(call->op, call->gpu != NULL, text, &changed) &&
        dlo_config_supported(call, &changed)) {
      fixed = changed;
    }
  }
  return fixed;
}

static void assess(cli_session *session, const dlo_context *context, cli_table *table,
                   ratios *total) {
  const dlo_call *call = session->call;
  dlo_config configs[CHOICE_COUNT] = {[HEURISTIC] = dlo_default_config(call),
                                      [FIXED] = fixed_config(call)};
  dlo_query choice;
  dlo_finalists finalists = dlo_exhaustive_final;
  finalists.required = configs;
  finalists.required_count = CHOICE_COUNT;
  const bool chosen = dlo_choose(call, context, NULL, &configs[LOOKED_UP], &choice) == DLO_OK;
  const dlo_outcome *outcome = chosen ? dlo_tuner_sweep(session->tuner, finalists) : NULL;
  if (!cli_review(session, outcome) || outcome == NULL || outcome->failure_count > 0) return;
  const dlo_candidate *best = &outcome->candidates[0];
  cli_add_text(table, "%s", call->op->name);
  cli_add_text(table, "%s", dlo_dtype_name(outcome->recipe->dtype));
  cli_add_text(table, "%s", dlo_describe_problem(outcome->recipe).text);
  cli_add_number(table, best->median_us, 2);
  for (int i = 0; i < CHOICE_COUNT; ++i) {
    double ratio = NAN;
    for (const dlo_candidate *own = best; own < best + outcome->candidate_count; ++own) {
      if (dlo_same_config(&own->config, &configs[i])) ratio = own->median_us / best->median_us;
    }
    cli_add_number(table, ratio, 3);
    total->log_sum[i] += log(ratio);
    total->worst[i] = fmax(total->worst[i], ratio);
  }
  ++total->count;
  char config[DLO_CONFIG_TEXT_BYTES];
  dlo_format_config(&best->config, config);
  cli_add_text(table, "%s", choice.source);
  cli_add_text(table, "%s", config);
}

static int run(const cli_arguments *arguments) {
  cli_session session;
  cli_plan_session(&session, arguments);
  dlo_plan samples = session.plan;
  const int count = arguments->count > 0 ? arguments->count : DEFAULT_COUNT;
  const bool drawn = dlo_draw_plan(&samples, session.gpu, count, arguments->seed, &session.plan);
  dlo_free_plan(&samples);
  if (!drawn) exit(cli_report(CLI_FAILED, "%s", dlo_failure()));
  dlo_context *context = cli_open_context(arguments);
  cli_start_session(&session, arguments->format);
  cli_table table = {arguments->format, columns};
  ratios total = {0};
  while (cli_next_problem(&session)) assess(&session, context, &table, &total);
  cli_print_table(&table);
  if (table.format == CLI_TEXT && total.count > 0) {
    printf("\nTime over the best config's, on %d problems:\n", total.count);
    for (int i = 0; i < CHOICE_COUNT; ++i) {
      printf("  %-22s geometric mean %.3f, worst %.3f\n", titles[i],
             exp(total.log_sum[i] / total.count), total.worst[i]);
    }
  }
  dlo_context_destroy(context);
  return cli_end_session(&session);
}

const cli_command cli_assess = {
    .name = "assess",
    .summary = "compare the chosen configs with the best, on random shapes",
    .description =
        "Draws shapes that tune never timed, from 1/8 to 8 times a sample in each size, and times\n"
        "every config on them. Gives the time of the looked-up config, of the heuristic's, and of\n"
        "that with 256 threads and 16-byte vectors, each over the best one's. Nothing is stored.",
    .options = "odtlqmejcb",
    .run = run,
};
