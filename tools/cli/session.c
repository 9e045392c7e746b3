#include "tools/cli/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "dlpack_ops/config.h"
#include "dlpack_ops/dtype.h"
#include "kernels/error.h"
#include "tools/cli/exit.h"
#include "tools/cli/names.h"

dlo_context *cli_open_context(const cli_arguments *arguments) {
  dlo_context *context = NULL;
  dlo_context_create(arguments->database, &context);
  cli_allocated(context);
  return context;
}

void cli_pick_device(cli_session *session, const cli_arguments *arguments) {
  *session = (cli_session){.gpu = arguments->selection.gpu, .start_us = dlo_now_us()};
  if (arguments->names_device) return;
  session->gpu = dlo_cuda_gpu(0);
  if (session->gpu == NULL) cli_report(0, "using the CPU: %s", dlo_failure());
}

void cli_plan_session(cli_session *session, const cli_arguments *arguments) {
  cli_pick_device(session, arguments);
  dlo_plan_filter selection = arguments->selection;
  selection.gpu = session->gpu;
  if (!dlo_make_plan(&selection, &session->plan))
    exit(cli_report(CLI_REFUSED, "%s", dlo_failure()));
}

void cli_start_session(cli_session *session, cli_format format) {
  session->tuner = dlo_tuner_create(session->gpu);
  if (session->tuner == NULL) exit(cli_report(CLI_FAILED, "%s", dlo_failure()));
  if (format != CLI_TEXT) return;
  cli_print_device(dlo_tuner_device(session->tuner));
  printf(": a copy moves %.1f GB/s\n",
         1e-3 * dlo_tuner_stopwatch(session->tuner)->copy_bytes_per_us);
}

static void clear_progress(void) {
  if (isatty(STDERR_FILENO)) fputs("\r\033[K", stderr);
}

static void show_progress(const cli_session *session) {
  fflush(stdout);
  if (!isatty(STDERR_FILENO)) return;
  fprintf(stderr, "\r\033[K[%d/%d] %s %s %.30s", session->started, session->plan.count,
          session->recipe->op->name, dlo_dtype_name(session->recipe->dtype), session->recipe->spec);
}

static void report_problem(const cli_session *session, const char *message) {
  const dlo_recipe *recipe = session->recipe;
  cli_report(0, "%s %s %s: %s", recipe->op->name, dlo_dtype_name(recipe->dtype),
             dlo_describe_problem(recipe).text, message);
}

bool cli_next_problem(cli_session *session) {
  if (session->broken || session->started == session->plan.count) return false;
  session->recipe = &session->plan.problems[session->started++].recipe;
  show_progress(session);
  session->call = dlo_tuner_load(session->tuner, session->recipe);
  if (session->call == NULL) return cli_review(session, NULL);
  if (session->started < session->plan.count) {
    dlo_tuner_announce(session->tuner, &session->plan.problems[session->started].recipe);
  }
  return true;
}

bool cli_put_off_problem(cli_session *session) {
  if (!dlo_put_off(&session->plan, session->started - 1)) return false;
  --session->started;
  session->recipe = &session->plan.problems[session->plan.count - 1].recipe;
  return true;
}

bool cli_ends_op(const cli_session *session) {
  for (int i = session->started; i < session->plan.count; ++i) {
    if (session->plan.problems[i].recipe.op == session->recipe->op) return false;
  }
  return true;
}

// The configs of a variant tend to fail alike, so only its first is shown.
static void report_failures(const cli_session *session, const dlo_outcome *outcome) {
  const dlo_failed_config *failures = outcome->failures;
  for (int first = 0, end = 0; first < outcome->failure_count; first = end) {
    const dlo_variant *variant = failures[first].config.variant;
    while (end < outcome->failure_count && failures[end].config.variant == variant) ++end;
    char config[DLO_CONFIG_TEXT_BYTES];
    dlo_format_config(&failures[first].config, config);
    char message[512];
    snprintf(message, sizeof message, "FAILED under %s and %d more: %s", config, end - first - 1,
             failures[first].verdict.message);
    report_problem(session, message);
  }
}

bool cli_review(cli_session *session, const dlo_outcome *outcome) {
  clear_progress();
  if (outcome == NULL) {
    report_problem(session, dlo_failure());
    session->broken = true;
    return false;
  }
  report_failures(session, outcome);
  session->failed_configs += outcome->failure_count;
  return outcome->candidate_count > 0;
}

int cli_end_session(cli_session *session) {
  dlo_tuner_destroy(session->tuner);
  dlo_free_plan(&session->plan);
  if (session->failed_configs > 0) {
    return cli_report(CLI_FAILED, "configs that failed their check: %d", session->failed_configs);
  }
  return session->broken ? CLI_FAILED : 0;
}
