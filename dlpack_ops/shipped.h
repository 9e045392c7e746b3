// The tuned rows that ship inside the library, as `dlpack-ops export` writes them.
#ifndef DLPACK_OPS_SHIPPED_H_
#define DLPACK_OPS_SHIPPED_H_

#include <stdio.h>

#include "db/db.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const char *dlo_shipped_text;  // That of shipped.txt.

// As dlo_db_read, for such a text. It passes over lines that it cannot read.
dlo_db_status dlo_read_shipped(const char *text, dlo_db_visitor *visit, void *argument);

// A row's line, after a line for its device if `starts_device`.
void dlo_write_shipped(FILE *stream, const dlo_db_row *row, bool starts_device);

#ifdef __cplusplus
}
#endif

#endif  // DLPACK_OPS_SHIPPED_H_
