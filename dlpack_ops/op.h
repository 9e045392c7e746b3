// Op descriptors and their registry. An op is described once, here, for every interface.
#ifndef DLPACK_OPS_OP_H_
#define DLPACK_OPS_OP_H_

#include "dlpack_ops/dlpack_ops.h"
#include "kernels/solver.h"

#ifdef __cplusplus
extern "C" {
#endif

// Sets of dtypes.
enum {
  DLO_FLOATS = (1 << DLO_FLOAT_DTYPE_COUNT) - 1,
  DLO_INTEGERS = 0xff << DLO_I8,
  DLO_INDICES = 1 << DLO_I32 | 1 << DLO_I64,
};

enum {
  DLO_OPTIONAL = 1,    // An input that may be absent, or a result that may be skipped.
  DLO_SHAPE_ONLY = 2,  // An input that is never read. If it is absent the first result stands in.
  // An input that may lack leading dimensions, or have size 1 there. Those that are not optional
  // give the leading dimensions together; an optional one may be a scalar too.
  DLO_BROADCAST = 4,
};

typedef struct {
  const char *name;
  // A capital letter per named dimension, after an optional mark for the leading ones:
  //   *  the leading dimensions, which all such operands share
  //   ~  those of them that the op's axes do not reduce (with keepdims, the rest have size 1)
  const char *dims;
  uint32_t dtypes;  // The set allowed. 0: the dtype of the op's subject.
  uint32_t flags;
} dlo_operand;

typedef enum {
  DLO_ATTR_INTEGER,
  DLO_ATTR_BOOL,
  DLO_ATTR_REAL,
  DLO_ATTR_AXES,    // Made by dlo_pack_axes. The next attribute is keepdims.
  DLO_ATTR_AXIS,    // The axis at which the operands have their named dimension, not last.
  DLO_ATTR_DTYPE,   // The dlo_dtype of the result that has a set of dtypes.
  DLO_ATTR_CHOICE,  // An index into `choices`.
} dlo_attr_kind;

// Python's None: all axes, or a value that the op works out.
#define DLO_UNSET INT64_MIN

typedef struct {
  const char *name;
  dlo_attr_kind kind;
  dlo_attr initial;
  bool required;
  const char *const *choices;  // Ends with NULL.
} dlo_attr_spec;

typedef struct dlo_call dlo_call;
typedef struct dlo_op dlo_op;

struct dlo_op {
  const char *name;
  int input_count;
  int result_count;
  dlo_operand operands[DLO_MAX_OPERANDS];  // The inputs, then the results.
  int subject;  // The input, "x" as a rule, that gives the leading dimensions and the dtype.
  dlo_attr_spec attrs[DLO_MAX_ATTRS];  // Ends at the first without a name.
  // The dtype of the result that has a set of them, unless the caller names one. DLO_DTYPE_COUNT
  // stands for the subject's.
  dlo_dtype default_dtype;

  // Checks the attributes against the bound inputs and defines the dimensions that only results
  // have. May be NULL.
  dlo_status (*check)(dlo_call *call);

  // The loops of the problem. Each is one named dimension, or some of the leading ones:
  //   *  all    ~  those kept    ^  those reduced    b  the batch    .  those after the batch
  const char *loops;
  int lead;  // The operand whose strides order the leading dimensions.
  // Rearranges the problem so made for the solver. May be NULL.
  void (*lower)(const dlo_call *call, dlo_problem *problem);
  const dlo_solver *solver;
  // Its path depends on the order of the values, so it is tuned and tested on hard rows too.
  bool order_sensitive;

  // Derivatives are ordinary ops, wired by name. A backward op takes grad_<result> and any inputs,
  // results and attributes of the forward op, and gives grad_<input>. A tangent op likewise takes
  // tangent_<input> and gives tangent_<result>. Both name the op that they derive from as `primal`.
  const dlo_op *backward;
  const dlo_op *tangent;
  const dlo_op *primal;

  // Problems to tune and benchmark, ending with NULL: the subject's shape, then attributes, such as
  // "4096x1024 k=8" or "64x256x3136 axis=0,2". A derivative's are specs of its primal op. The
  // first few are the ones that --quick takes.
  const char *const *samples;
};

// Ends with NULL.
extern const dlo_op *const dlo_ops[];

// NULL if there is none.
const dlo_op *dlo_find_op(const char *name);

// The position in dlo_ops.
int dlo_op_index(const dlo_op *op);

static inline int dlo_operand_count(const dlo_op *op) { return op->input_count + op->result_count; }

int dlo_attr_count(const dlo_op *op);

// These give -1 if there is none.
int dlo_find_operand(const dlo_op *op, const char *name);
int dlo_find_attr(const dlo_op *op, const char *name);

// The primal op's operand that `name` is, or is the gradient or tangent of.
int dlo_find_source(const dlo_op *primal, const char *name);

// Packs axes, which may be negative, into a DLO_ATTR_AXES value.
dlo_status dlo_pack_axes(const dlo_op *op, const int64_t *axes, int count, dlo_attr *packed);

// The axes that were packed, in ascending order. Returns their count.
int dlo_unpack_axes(dlo_attr packed, int64_t axes[DLO_MAX_RANK]);

#ifdef __cplusplus
}
#endif

#endif  // DLPACK_OPS_OP_H_
