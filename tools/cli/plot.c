#include "tools/cli/plot.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/escape.h"

// A plot has a column for each power of two, and reaches to this many times the winner's time.
enum { COLUMNS = 11, MOST_RATIO = 3, MOST_LINES = 7 };
enum { WIDTH = 340, HEIGHT = 180, LEFT = 56, RIGHT = 16, TOP = 10, BOTTOM = 36 };

static const char *const colours[MOST_LINES] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                "#e69f00", "#56b4e9", "#555555"};

// Lists the variants, the best first, and returns their number.
static int find_variants(const dlo_db_row *row, const char *variants[MOST_LINES]) {
  int count = 0;
  for (int i = 0; i < row->timing_count && count < MOST_LINES; ++i) {
    int known = 0;
    while (known < count && strcmp(variants[known], row->timings[i].variant) != 0) ++known;
    if (known == count) variants[count++] = row->timings[i].variant;
  }
  return count;
}

void cli_print_legend(const dlo_db_row *row) {
  const char *variants[MOST_LINES];
  const int count = find_variants(row, variants);
  for (int line = 0; line < count; ++line) {
    printf("<b style=\"color:%s\">● ", colours[line]);
    cli_print_for_html(variants[line]);
    printf("</b> ");
  }
}

// -1 if the config lacks the parameter.
static int column_of(const dlo_db_timing *timing, const char *parameter) {
  const char *found = strstr(timing->parameters, parameter);
  const long value = found != NULL && found[strlen(parameter)] == '='
                         ? strtol(found + strlen(parameter) + 1, NULL, 10)
                         : 0;
  return value > 0 && value < 1 << COLUMNS ? (int)log2((double)value) : -1;
}

typedef struct {
  double best_us[MOST_LINES][COLUMNS];  // 0 where there is none.
  unsigned columns;                     // A bit for each that has a time.
  double top_us;
} plot;

static double x_of(const plot *drawn, int column) {
  const int before = __builtin_popcount(drawn->columns & ((1U << column) - 1));
  return LEFT + (before + 0.5) * (WIDTH - LEFT - RIGHT) / __builtin_popcount(drawn->columns);
}

static double y_of(const plot *drawn, double us) {
  return TOP + (HEIGHT - TOP - BOTTOM) * (1 - fmin(us / drawn->top_us, 1));
}

static void print_axes(const plot *drawn, const char *parameter) {
  enum { TICKS = 3 };
  for (int tick = 0; tick <= TICKS; ++tick) {
    const double us = drawn->top_us * tick / TICKS;
    printf("<path class=g d=\"M%d %.0fH%d\"/><text class=y x=%d y=%.0f>%.3g µs</text>", LEFT,
           y_of(drawn, us), WIDTH - RIGHT, LEFT - 4, y_of(drawn, us) + 4, us);
  }
  for (int column = 0; column < COLUMNS; ++column) {
    if (!(drawn->columns >> column & 1)) continue;
    printf("<text x=%.0f y=%d>%d</text>", x_of(drawn, column), HEIGHT - BOTTOM + 14, 1 << column);
  }
  printf("<text x=%d y=%d>%s</text>", (LEFT + WIDTH - RIGHT) / 2, HEIGHT - 4, parameter);
}

// A time beyond the top is drawn there, as a ring.
static void print_line(const plot *drawn, int line) {
  const double *times = drawn->best_us[line];
  printf("<g stroke=\"%s\" fill=\"%s\"><polyline points=\"", colours[line], colours[line]);
  for (int column = 0; column < COLUMNS; ++column) {
    if (times[column] > 0) printf("%.0f,%.0f ", x_of(drawn, column), y_of(drawn, times[column]));
  }
  printf("\"/>");
  for (int column = 0; column < COLUMNS; ++column) {
    if (!(times[column] > 0)) continue;
    printf("<circle cx=%.0f cy=%.0f r=3%s><title>%.4g µs</title></circle>", x_of(drawn, column),
           y_of(drawn, times[column]), times[column] > drawn->top_us ? " fill=white" : "",
           times[column]);
  }
  printf("</g>");
}

void cli_plot_parameter(const dlo_db_row *row, const char *parameter) {
  const char *variants[MOST_LINES];
  const int lines = find_variants(row, variants);
  plot drawn = {0};
  for (const dlo_db_timing *timing = row->timings; timing < row->timings + row->timing_count;
       ++timing) {
    const int column = column_of(timing, parameter);
    for (int line = 0; line < lines && column >= 0; ++line) {
      if (strcmp(variants[line], timing->variant) != 0) continue;
      double *best = &drawn.best_us[line][column];
      if (*best == 0 || timing->median_us < *best) *best = timing->median_us;
      drawn.columns |= 1U << column;
    }
  }
  for (int line = 0; line < lines; ++line) {
    for (int column = 0; column < COLUMNS; ++column) {
      drawn.top_us = fmax(drawn.top_us, 1.05 * drawn.best_us[line][column]);
    }
  }
  drawn.top_us = fmin(drawn.top_us, MOST_RATIO * row->median_us);
  if (drawn.columns == 0 || !isnormal(drawn.top_us)) return;
  printf("<svg width=%d height=%d role=img aria-label=\"time against %s\">", WIDTH, HEIGHT,
         parameter);
  print_axes(&drawn, parameter);
  for (int line = lines - 1; line >= 0; --line) print_line(&drawn, line);
  puts("</svg>");
}
