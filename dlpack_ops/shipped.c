#include "dlpack_ops/shipped.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "dlpack_ops/config.h"

// Written by the build.
extern const unsigned char dlo_shipped_bytes[];
const char *dlo_shipped_text = (const char *)dlo_shipped_bytes;

enum { LINE_BYTES = 512 };

// Times are whole nanoseconds, which every locale reads alike. A row whose two times are equal is
// one where the default won.
void dlo_write_shipped(FILE *stream, const dlo_db_row *row, bool starts_device) {
  if (starts_device) {
    fprintf(stream, "device|%" PRId64 "|%" PRId64 "|%s\n", row->compute_capability,
            row->multiprocessors, row->device);
  }
  fprintf(stream, "%s|%s|%s|%s|%s|%.0f|%.0f|%s %s\n", row->op, row->dtypes, row->layout,
          row->bucket, row->source_hash, 1e3 * row->median_us, 1e3 * row->default_us, row->variant,
          row->parameters);
}

// Cuts the line into `count` fields, of which the last is its rest. False if there are fewer.
static bool split(char *line, char **fields, int count) {
  for (int i = 0; i + 1 < count; ++i) fields[i] = strsep(&line, "|");
  fields[count - 1] = line;
  return line != NULL;
}

static bool read_row(char *line, dlo_db_row *row, char config[DLO_CONFIG_TEXT_BYTES]) {
  enum { OP, DTYPES, LAYOUT, BUCKET, HASH, MEDIAN, DEFAULT, CONFIG, FIELD_COUNT };
  char *fields[FIELD_COUNT];
  if (line[0] == '#' || !split(line, fields, FIELD_COUNT)) return false;
  row->op = fields[OP];
  row->dtypes = fields[DTYPES];
  row->layout = fields[LAYOUT];
  row->bucket = fields[BUCKET];
  row->source_hash = fields[HASH];
  row->median_us = 1e-3 * (double)strtoll(fields[MEDIAN], NULL, 10);
  row->default_us = 1e-3 * (double)strtoll(fields[DEFAULT], NULL, 10);
  snprintf(config, DLO_CONFIG_TEXT_BYTES, "%s",
           row->median_us == row->default_us ? fields[CONFIG] : "");
  row->default_config = config;
  row->variant = strsep(&fields[CONFIG], " ");
  row->parameters = fields[CONFIG] != NULL ? fields[CONFIG] : "";
  return true;
}

dlo_db_status dlo_read_shipped(const char *text, dlo_db_visitor *visit, void *argument) {
  enum { MARK, CAPABILITY, MULTIPROCESSORS, NAME, FIELD_COUNT };
  char device[LINE_BYTES] = "";
  dlo_db_row row = {.device = device, .problem = "", .tuned_at = ""};
  for (size_t length; *text != '\0'; text += length + strspn(text + length, "\r\n")) {
    length = strcspn(text, "\r\n");
    char line[LINE_BYTES];
    char config[DLO_CONFIG_TEXT_BYTES];
    char *fields[FIELD_COUNT];
    snprintf(line, sizeof line, "%.*s", (int)length, text);
    if (strncmp(line, "device|", strlen("device|")) == 0 && split(line, fields, FIELD_COUNT)) {
      row.compute_capability = strtoll(fields[CAPABILITY], NULL, 10);
      row.multiprocessors = strtoll(fields[MULTIPROCESSORS], NULL, 10);
      snprintf(device, sizeof device, "%s", fields[NAME]);
    } else if (read_row(line, &row, config) && !visit(&row, argument)) {
      return (dlo_db_status){DLO_DB_FAILED, "cannot be used: out of memory"};
    }
  }
  return (dlo_db_status){DLO_DB_OK, ""};
}
