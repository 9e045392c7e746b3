// Inline SVG plots of a row's timings, on standard output.
#ifndef TOOLS_CLI_PLOT_H_
#define TOOLS_CLI_PLOT_H_

#include "db/db.h"

// The best time at each value of a parameter, with a line for each variant. Prints nothing if no
// config has the parameter.
void cli_plot_parameter(const dlo_db_row *row, const char *parameter);

// The colours of the variants.
void cli_print_legend(const dlo_db_row *row);

#endif  // TOOLS_CLI_PLOT_H_
