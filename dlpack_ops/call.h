// One call of an op. Every caller takes the same road:
//
//   dlo_call_init, then set tensors and attributes
//   dlo_bind     checks dtypes, shapes and attributes, and infers the results
//                (a caller that allocates results sets their tensors now)
//   dlo_lower    checks devices and memory, and makes the problem and its scratch size
//   dlo_choose   picks a config (choice.h)
//   dlo_run      enqueues it
//
// A step that fails leaves a message that names the op for dlo_last_error.
#ifndef DLPACK_OPS_CALL_H_
#define DLPACK_OPS_CALL_H_

#include "dlpack_ops/op.h"
#include "kernels/cuda/driver.h"

#ifdef __cplusplus
extern "C" {
#endif

// A label names a dimension across operands: a leading axis by its position, then these.
enum {
  DLO_LABEL_UNIT = DLO_MAX_RANK,  // A reduced axis under keepdims.
  DLO_LABEL_A,                    // The first of the 26 named dimensions.
  DLO_LABEL_COUNT = DLO_LABEL_A + 26,
};

typedef struct {
  dlo_dtype dtype;
  int32_t ndim;
  int64_t shape[DLO_MAX_RANK];
  uint8_t label[DLO_MAX_RANK];
} dlo_bound_operand;

struct dlo_call {
  // Set by the caller.
  const dlo_op *op;
  const DLTensor *tensor[DLO_MAX_OPERANDS];  // NULL if absent.
  dlo_attr attr[DLO_MAX_ATTRS];              // Binding may resolve those that are DLO_UNSET.
  uint32_t read_only;                        // A bit per operand: it cannot be a result.
  uint32_t skipped;                          // A bit per optional result that is not wanted.
  // The op is mapped over this many extra axes, which come first in every operand; an input may
  // have size 1 there. Axes in attributes count from after them.
  int batch_rank;
  // Nothing will run: data may be NULL, and absent results count as contiguous and aligned.
  bool dry;

  // Set by dlo_bind, for the operands in `present`: those given, and all results not skipped.
  uint32_t present;
  dlo_bound_operand operand[DLO_MAX_OPERANDS];
  int leading_rank;       // With the batch.
  uint32_t reduced_axes;  // A bit per leading axis.
  uint64_t known_labels;
  int64_t label_size[DLO_LABEL_COUNT];
  struct {
    int label, base_label;  // 0 if the op has no such dimension.
    int64_t factor;
  } multiple;

  // Set by dlo_lower.
  const dlo_gpu *gpu;  // NULL for the CPU.
  bool empty;          // No result has an element, so there is nothing to run.
  uint32_t realigned;  // A bit per operand that passes through scratch: see realign.h.
  size_t scratch_bytes;
  dlo_problem problem;
};

// Sets no tensors, and each attribute to its initial value.
void dlo_call_init(dlo_call *call, const dlo_op *op);

dlo_status dlo_bind(dlo_call *call);

// Where the size of a bound result's axis comes from, for frameworks that trace with symbolic
// sizes: `factor` times an axis of an input, or just `factor` if `operand` is -1.
typedef struct {
  int operand, axis;
  int64_t factor;
} dlo_origin;
dlo_origin dlo_axis_origin(const dlo_call *call, int operand, int axis);

dlo_status dlo_lower(dlo_call *call);

// The scratch that a bound call on contiguous tensors needs on any GPU. Asks no driver.
size_t dlo_dense_gpu_scratch_bytes(const dlo_call *call);

// The fewest bytes that a lowered call must read and write.
int64_t dlo_call_bytes(const dlo_call *call);

// The job of a lowered call on its GPU, without a stream or scratch. It points to `limits`.
dlo_job dlo_call_job(const dlo_call *call, bool pinned, dlo_limits *limits);

// `config` comes from dlo_choose or has passed dlo_config_supported. A lowered call may run again.
dlo_status dlo_run(const dlo_call *call, const dlo_config *config, void *stream, void *scratch,
                   size_t scratch_bytes);

// For the ops' hooks.

// Leaves the message "<op>: ..." and returns `status`.
dlo_status dlo_refuse(const dlo_op *op, dlo_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

static inline int dlo_label(char name) { return DLO_LABEL_A + (name - 'A'); }

static inline int64_t dlo_size(const dlo_call *call, char name) {
  return call->label_size[dlo_label(name)];
}

// Defines a named dimension, or refuses the input that already has another size there.
dlo_status dlo_define_size(dlo_call *call, char name, int64_t size);

// The same, for a size that is `factor` times that of the dimension `base`.
dlo_status dlo_define_multiple(dlo_call *call, char name, char base, int64_t factor);

// Refuses a result of int32 indices that cannot hold every position of the dimension.
dlo_status dlo_check_index_range(const dlo_call *call, int operand, char name);

#ifdef __cplusplus
}
#endif

#endif  // DLPACK_OPS_CALL_H_
