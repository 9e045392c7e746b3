#include "tuner/tune.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "dlpack_ops/dtype.h"
#include "dlpack_ops/snapshot.h"
#include "kernels/error.h"
#include "tools/cli/command.h"
#include "tools/cli/exit.h"
#include "tools/cli/session.h"
#include "tuner/resume.h"
#include "tuner/store.h"

static const char *const columns[] = {
    "op", "problems", "configs", "improved", "mean gain", "best gain", "on", NULL,
};

// What tuning one op has gained over its defaults.
typedef struct {
  int problems, configs, improved;
  double log_sum, best;
  const dlo_recipe *best_problem;
} gains;

typedef struct {
  cli_session session;
  const cli_arguments *arguments;
  dlo_db *db;
  int stored, unsteady;
  gains of_op[1 << DLO_KEY_OP_BITS];
} tuning;

static void count_gain(gains *total, const dlo_outcome *outcome) {
  const double gain = outcome->standard->median_us / outcome->winner->median_us;
  ++total->problems;
  total->configs += outcome->candidate_count;
  total->improved += outcome->winner != outcome->standard;
  total->log_sum += log(gain);
  if (gain <= total->best) return;
  total->best = gain;
  total->best_problem = outcome->recipe;
}

static void add_gains(cli_table *table, const gains *total) {
  const dlo_recipe *best = total->best_problem;
  if (best == NULL) return;
  cli_add_text(table, "%s", best->op->name);
  cli_add_number(table, total->problems, 0);
  cli_add_number(table, total->configs, 0);
  cli_add_number(table, total->improved, 0);
  cli_add_number(table, exp(total->log_sum / total->problems), 2);
  cli_add_number(table, total->best, 2);
  if (total->improved > 0) {
    cli_add_text(table, "%s %s", dlo_dtype_name(best->dtype), dlo_describe_problem(best).text);
  } else {
    cli_add_text(table, "-");
  }
}

static void tune_problem(tuning *job) {
  cli_session *session = &job->session;
  const dlo_outcome *outcome = dlo_tune(session->tuner, job->arguments->exhaustive);
  if (!cli_review(session, outcome) || outcome == NULL || outcome->failure_count > 0) return;
  if (!dlo_is_steady_enough(outcome)) {
    if (!dlo_tuner_has_device_alone(session->tuner)) cli_review(session, NULL);
    if (session->broken || !cli_put_off_problem(session)) ++job->unsteady;
    return;
  }
  const dlo_db_status status =
      dlo_store_outcome(job->db, dlo_tuner_device(session->tuner), outcome);
  if (status.state != DLO_DB_OK) {
    cli_report_database(CLI_FAILED, job->arguments->database, &status);
    session->broken = true;
    return;
  }
  ++job->stored;
  count_gain(&job->of_op[dlo_op_index(outcome->recipe->op)], outcome);
}

static bool plan_recorded(const dlo_db_problem *problem, void *argument) {
  tuning *job = argument;
  const dlo_recipe recipe = {dlo_find_op(problem->op), problem->spec,
                             dlo_dtype_from_name(problem->dtype)};
  if (problem->on_gpu != (job->session.gpu != NULL) ||
      !cli_selects(job->arguments, problem->op, problem->dtype)) {
    return true;
  }
  const bool known = (recipe.op != NULL && recipe.dtype != DLO_DTYPE_COUNT) ||
                     dlo_fail("this build has no such op or dtype");
  if (!known || !dlo_add_to_plan(&job->session.plan, &recipe, job->session.gpu, true)) {
    cli_report(0, "passing over %.40s %.16s %.200s: %s", problem->op, problem->dtype, problem->spec,
               dlo_failure());
  }
  return true;
}

// Exits unless the database could be used.
static void require(const cli_arguments *arguments, dlo_db_status status) {
  if (dlo_db_check(arguments->database, &status)) return;
  cli_report(CLI_FAILED, "%s", dlo_failure());
  exit(cli_report(CLI_FAILED, "nothing was changed; --db names another file"));
}

static void plan(tuning *job) {
  const cli_arguments *arguments = job->arguments;
  const dlo_plan_filter *selection = &arguments->selection;
  if (!arguments->recorded) return cli_plan_session(&job->session, arguments);
  if (selection->shapes != NULL || selection->views != 0 || selection->quick) {
    exit(cli_report(CLI_REFUSED, "--recorded takes no --shape, --layout or --quick"));
  }
  cli_pick_device(&job->session, arguments);
  require(arguments, dlo_db_read_recorded(arguments->database, plan_recorded, job));
  if (job->session.plan.count > 0) return;
  exit(cli_report(CLI_FAILED,
                  "%s has no problem recorded for the %s; run the program with DLPACK_OPS_RECORD=1",
                  arguments->database, job->session.gpu != NULL ? "GPU" : "CPU"));
}

static double seconds_of(const cli_session *session) {
  return 1e-6 * (dlo_now_us() - session->start_us);
}

static void tune_all(tuning *job) {
  cli_session *session = &job->session;
  const double budget = job->arguments->budget_seconds;
  if (budget > 0) dlo_interleave_plan(&session->plan);
  cli_start_session(session, CLI_TEXT);
  if (!dlo_tuner_has_device_alone(session->tuner))
    exit(cli_report(CLI_FAILED, "%s", dlo_failure()));
  while ((budget == 0 || seconds_of(session) < budget) && cli_next_problem(session)) {
    tune_problem(job);
    if (!cli_ends_op(session)) continue;
    fprintf(stderr, "[%d/%d] %s done after %.1f s\n", session->started, session->plan.count,
            session->recipe->op->name, seconds_of(session));
  }
  cli_table table = {CLI_TEXT, columns};
  for (int op = 0; dlo_ops[op] != NULL; ++op) add_gains(&table, &job->of_op[op]);
  putchar('\n');
  cli_print_table(&table);
  printf("\nStored %d of %d problems in %s\n", job->stored, session->plan.count,
         job->arguments->database);
  if (job->unsteady > 0) printf("The timings of %d were too unsteady to store.\n", job->unsteady);
  if (job->stored < session->plan.count) puts("The same command goes on with the rest.");
}

static int run(const cli_arguments *arguments) {
  tuning job = {.arguments = arguments};
  cli_session *session = &job.session;
  plan(&job);
  require(arguments, dlo_db_open(arguments->database, &job.db));
  const int planned = session->plan.count;
  const dlo_demands demands = {arguments->exhaustive,
                               arguments->recorded || arguments->selection.shapes != NULL};
  if (!arguments->again) {
    require(arguments, dlo_drop_tuned(&session->plan, session->gpu, arguments->database, demands));
  }
  if (session->plan.count < planned) {
    printf("%d of %d problems are tuned already; --again times them anew.\n",
           planned - session->plan.count, planned);
  }
  if (session->plan.count > 0) tune_all(&job);
  dlo_db_close(job.db);
  return cli_end_session(session);
}

const cli_command cli_tune = {
    .name = "tune",
    .summary = "find and store the fastest configs; once per machine",
    .description =
        "Checks every config of each op against a float64 reference, times those that pass, and\n"
        "stores the default unless another beats it beyond noise. A failed check fails the run.\n"
        "Each result is saved at once, and a later run does only what is missing or stale.\n\n"
        "The device is cuda:0, or the CPU if there is no GPU. The dtypes are float32 and bfloat16\n"
        "(which serves float16 too) on a GPU, float32 and float64 on the CPU. An op that takes no\n"
        "floats gets int32 and int64.",
    .options = "odtslqrxuab",
    .run = run,
};
