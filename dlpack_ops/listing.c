// The public view of a database's rows.
#include <stdio.h>
#include <stdlib.h>

#include "db/path.h"
#include "dlpack_ops/config.h"
#include "dlpack_ops/snapshot.h"
#include "kernels/error.h"

typedef struct {
  void (*visit)(const dlo_tuned_row *row, void *argument);
  void *argument;
} listing;

static bool pass_on(const dlo_db_row *row, void *argument) {
  const listing *list = argument;
  char config[DLO_CONFIG_TEXT_BYTES];
  snprintf(config, sizeof config, "%s %s", row->variant, row->parameters);
  list->visit(&(dlo_tuned_row){row->device, row->op, row->dtypes, row->layout, row->bucket,
                               row->problem, config, dlo_row_states[dlo_read_row(row).state],
                               row->median_us, row->default_us, row->limit_us},
              list->argument);
  return true;
}

dlo_status dlo_list_tuned(const char *path, void (*visit)(const dlo_tuned_row *row, void *argument),
                          void *argument) {
  if (visit == NULL) {
    dlo_fail("dlo_list_tuned: visit is NULL; expected a function");
    return DLO_ERROR_VALUE;
  }
  char *found = dlo_db_path(path);
  if (found == NULL) {
    dlo_fail("dlo_list_tuned: out of memory");
    return DLO_ERROR_MEMORY;
  }
  const dlo_db_status status = dlo_db_read(found, pass_on, &(listing){visit, argument});
  const bool usable = dlo_db_check(found, &status);
  free(found);
  return usable ? DLO_OK : DLO_ERROR_DATABASE;
}
