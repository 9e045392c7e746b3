// A run through the selected problems, with its progress and failures on standard error.
#ifndef TOOLS_CLI_SESSION_H_
#define TOOLS_CLI_SESSION_H_

#include "tools/cli/arguments.h"
#include "tuner/tuner.h"

typedef struct {
  const dlo_gpu *gpu;
  dlo_plan plan;
  dlo_tuner *tuner;
  int started;               // Problems so far.
  const dlo_recipe *recipe;  // The current one.
  const dlo_call *call;
  int failed_configs;
  bool broken;  // It cannot go on.
  double start_us;
} cli_session;

// A context on the selected database. Exits when memory runs out.
dlo_context *cli_open_context(const cli_arguments *arguments);

// Leaves the plan empty.
void cli_pick_device(cli_session *session, const cli_arguments *arguments);

// Picks the device and the problems, or exits with a refusal.
void cli_plan_session(cli_session *session, const cli_arguments *arguments);

// Sets up the device, or exits. As text, the output gets a line about the device.
void cli_start_session(cli_session *session, cli_format format);

// Loads the next problem. False after the last, or once the session is broken.
bool cli_next_problem(cli_session *session);

// Lets the current problem come again after all others, unless this is its second turn.
bool cli_put_off_problem(cli_session *session);

// Whether the current problem is its op's last.
bool cli_ends_op(const cli_session *session);

// Reports the configs that failed their check, or why there is no outcome. True if any were timed.
bool cli_review(cli_session *session, const dlo_outcome *outcome);

// Returns the exit status.
int cli_end_session(cli_session *session);

#endif  // TOOLS_CLI_SESSION_H_
