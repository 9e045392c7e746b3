#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tools/cli/command.h"
#include "tools/cli/escape.h"
#include "tools/cli/exit.h"
#include "tools/cli/names.h"
#include "tools/cli/plot.h"

static const char head[] =
    "<!doctype html>\n<html lang=en><meta charset=utf-8><title>dlpack_ops tuning</title>\n"
    "<style>\n"
    "body{font:14px system-ui,sans-serif;max-width:1150px;margin:2em auto;padding:0 "
    "1em;color:#222}\n"
    ".row{display:grid;grid-template-columns:9em 2fr 2.6fr 5.5em 11em 11em;gap:1em;padding:3px 0;"
    "border-top:1px solid #e4e4e4;overflow-wrap:anywhere;align-items:center}\n"
    "summary{cursor:pointer}summary:hover{background:#f3f7fb}.titles{font-weight:bold;border:0}\n"
    ".time{text-align:right}details p{margin:.5em 0}\n"
    ".bar{background:linear-gradient(90deg,#a6cbe4 var(--w),#f1f1f1 0);padding-left:4px}\n"
    "svg text{font-size:11px;text-anchor:middle}svg .y{text-anchor:end}.g{stroke:#ddd}"
    "polyline{fill:none;stroke-width:1.5}\n"
    "</style>\n<h1>dlpack_ops tuning</h1>\n"
    "<p>The gain is the default config's time over the stored one's, and its bar is full at 2×. "
    "The "
    "limit is the time of a plain copy of the problem's bytes. Open a row for the best time of "
    "each "
    "variant against its threads and its vector bytes.\n";

static const char titles[] =
    "<div class=\"row titles\"><span>Dtypes</span><span>Problem</span><span>Config</span>"
    "<span class=time>µs</span><span>Gain</span><span>Share of the limit</span></div>\n";

typedef struct {
  const cli_arguments *arguments;
  dlo_device_model device;
  const dlo_op *op;
  int count, passed_over;
} page;

static void print_element(const char *tag, const char *text) {
  printf("<%s>", tag);
  cli_print_for_html(text);
  printf("</%s>", tag);
}

static void print_headings(page *report, const dlo_db_row *row) {
  const dlo_device_model device = dlo_row_model(row);
  if (report->count == 0) fputs(head, stdout);
  if (report->count == 0 || !dlo_same_model(&device, &report->device)) {
    print_element("h2", cli_name_device(&device).text);
    report->device = device;
    report->op = NULL;
  }
  if (dlo_find_op(row->op) == report->op) return;
  report->op = dlo_find_op(row->op);
  print_element("h3", row->op);
  fputs(titles, stdout);
}

static bool print_row(const dlo_db_row *row, void *argument) {
  page *report = argument;
  if (!cli_selects_row(report->arguments, row)) return true;
  if (dlo_read_row(row).state != DLO_ROW_CURRENT) {
    ++report->passed_over;
    return true;
  }
  const dlo_op *last_op = report->op;
  print_headings(report, row);
  ++report->count;
  const double gain = row->default_us / row->median_us;
  const double share = 100 * row->limit_us / row->median_us;
  printf("<details%s><summary class=row>", report->op != last_op ? " open" : "");
  print_element("span", row->dtypes);
  print_element("span", row->problem);
  printf("<span>");
  print_element("b", row->variant);
  putchar(' ');
  cli_print_for_html(row->parameters);
  printf(
      "</span><span class=time>%.2f</span><span class=bar style=\"--w:%.0f%%\">%.2f×</span>"
      "<span class=bar style=\"--w:%.0f%%\">%.0f%%</span></summary>\n<p>",
      row->median_us, fmin(100 * (gain - 1), 100), gain, fmin(share, 100), share);
  cli_print_legend(row);
  printf("The bucket is ");
  print_element("code", row->bucket);
  printf(", and the default ");
  print_element("code", row->default_config);
  printf(" takes %.2f µs.</p>\n", row->default_us);
  cli_plot_parameter(row, "threads");
  cli_plot_parameter(row, "vector");
  puts("</details>");
  return true;
}

static int run(const cli_arguments *arguments) {
  page report = {arguments};
  const dlo_db_status status = dlo_db_read_timed(arguments->database, print_row, &report);
  if (status.state != DLO_DB_OK)
    return cli_report_database(CLI_FAILED, arguments->database, &status);
  if (report.count == 0)
    return cli_report(CLI_FAILED, "no current row of %s matches", arguments->database);
  if (report.passed_over > 0)
    printf("<p>Stale or invalid rows, not shown: %d.\n", report.passed_over);
  puts("</html>");
  return 0;
}

const cli_command cli_report_page = {
    .name = "report",
    .summary = "write an HTML page about the stored configs",
    .description =
        "Writes one self-contained HTML page to standard output: for each current row its gain "
        "over\n"
        "the default, its share of the limit, and plots of time against threads and vector width.",
    .options = "odtb",
    .run = run,
};
