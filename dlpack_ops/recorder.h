// Notes the problems that a program runs. A thread of its own adds them to the database.
#ifndef DLPACK_OPS_RECORDER_H_
#define DLPACK_OPS_RECORDER_H_

#include "dlpack_ops/call.h"

typedef struct dlo_recorder dlo_recorder;

// The path must outlast it. NULL if memory ran out.
dlo_recorder *dlo_recorder_create(const char *path);

// Waits until the notes are written, as the end of the process does too.
void dlo_recorder_destroy(dlo_recorder *recorder);

// For a lowered call that is not empty. Only the first of each bucket takes a lock.
void dlo_record(dlo_recorder *recorder, const dlo_call *call);

#endif  // DLPACK_OPS_RECORDER_H_
