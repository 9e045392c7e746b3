#include <stdio.h>
#include <string.h>

#include "dlpack_ops/dtype.h"
#include "tools/cli/arguments.h"

bool cli_selects(const cli_arguments *arguments, const char *op, const char *dtypes) {
  const dlo_op *const *wanted = arguments->selection.ops;
  while (wanted != NULL && *wanted != NULL && strcmp((*wanted)->name, op) != 0) ++wanted;
  char subject[16] = "";
  sscanf(dtypes, "%15[^,]", subject);
  return (wanted == NULL || *wanted != NULL) &&
         (arguments->selection.dtypes == 0 ||
          arguments->selection.dtypes >> dlo_dtype_from_name(subject) & 1);
}

bool cli_selects_row(const cli_arguments *arguments, const dlo_db_row *row) {
  const dlo_device_model device = dlo_row_model(row);
  return cli_selects(arguments, row->op, row->dtypes) &&
         (!arguments->names_device || dlo_same_model(&device, &arguments->device));
}
