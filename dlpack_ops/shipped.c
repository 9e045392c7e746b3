#include "dlpack_ops/shipped.h"

#include <inttypes.h>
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

static bool read_row(char *line, dlo_db_row *row, char config[DLO_CONFIG_TEXT_BYTES]) {
  const char **const fields[] = {&row->op, &row->dtypes, &row->layout, &row->bucket,
                                 &row->source_hash};
  for (size_t i = 0; i < sizeof fields / sizeof *fields; ++i) *fields[i] = strsep(&line, "|");
  int64_t median_ns = 0;
  int64_t default_ns = 0;
  int used = 0;
  if (line == NULL ||
      sscanf(line, "%" SCNd64 "|%" SCNd64 "|%n", &median_ns, &default_ns, &used) < 2 || used == 0) {
    return false;
  }
  row->median_us = 1e-3 * (double)median_ns;
  row->default_us = 1e-3 * (double)default_ns;
  line += used;
  snprintf(config, DLO_CONFIG_TEXT_BYTES, "%s", median_ns == default_ns ? line : "");
  row->variant = strsep(&line, " ");
  row->parameters = line != NULL ? line : "";
  row->default_config = config;
  return true;
}

dlo_db_status dlo_read_shipped(const char *text, dlo_db_visitor *visit, void *argument) {
  char device[128] = "";
  dlo_db_row row = {.device = device, .problem = "", .tuned_at = ""};
  for (size_t length; *text != '\0'; text += length + (text[length] == '\n')) {
    length = strcspn(text, "\n");
    char line[LINE_BYTES];
    char config[DLO_CONFIG_TEXT_BYTES];
    snprintf(line, sizeof line, "%.*s", (int)length, text);
    line[strcspn(line, "\r")] = '\0';
    if (sscanf(line, "device|%" SCNd64 "|%" SCNd64 "|%127[^\n]", &row.compute_capability,
               &row.multiprocessors, device) == 3) {
      continue;
    }
    if (line[0] != '#' && read_row(line, &row, config) && !visit(&row, argument)) {
      return (dlo_db_status){DLO_DB_FAILED, "cannot be used: out of memory"};
    }
  }
  return (dlo_db_status){DLO_DB_OK, ""};
}
