#include "kernels/freq_encode/freq_encode.h"

#include "dlpack_ops/dtype.h"
#include "dlpack_ops/invoke.h"
#include "dlpack_ops/ops/ops.h"

// The three ops list their operands in the order of the kernels' slots, but for the last two:
// the forward op has no NARROW, and the backward op reads WIDE and writes NARROW.
enum { FIRST_OWN = DLO_FREQ_NARROW, SECOND_OWN };

#define ENCODING_OPERANDS                                                  \
  {"x", "*D", DLO_FLOATS}, {"frequencies", "F", DLO_FLOATS, DLO_OPTIONAL}, \
      {"weights", "F", DLO_FLOATS, DLO_OPTIONAL}, {                        \
    "variance", "*D", .flags = DLO_OPTIONAL                                \
  }

static const char *const layouts[] = {"ngp", "tcnn", "nerfstudio", NULL};

#define ENCODING_ATTRS                                                                          \
  {"degree", DLO_ATTR_INTEGER, {DLO_UNSET}}, {"layout", DLO_ATTR_CHOICE, .choices = layouts}, { \
    "include_input", DLO_ATTR_BOOL, { DLO_UNSET }                                               \
  }

// The backward op has no use for dtype, but takes it so that all three share their attributes.
#define DTYPE_ATTR                         \
  {                                        \
    "dtype", DLO_ATTR_DTYPE, { DLO_UNSET } \
  }
#define ORDER_ATTR {"order", DLO_ATTR_INTEGER, {1}}

static dlo_status check_bands(dlo_call *call) {
  const int64_t degree = call->attr[DLO_FREQ_DEGREE].integer;
  const bool has_table = call->tensor[DLO_FREQ_FREQUENCIES] != NULL;
  if (has_table == (degree != DLO_UNSET)) {
    return dlo_refuse(call->op, DLO_ERROR_VALUE, "got %s; expected one of them",
                      has_table ? "both degree and frequencies" : "neither degree nor frequencies");
  }
  if (has_table) {
    if (dlo_size(call, 'F') <= DLO_FREQ_MAX_BANDS) return DLO_OK;
    return dlo_refuse(call->op, DLO_ERROR_VALUE, "frequencies has %lld entries; the most is %d",
                      (long long)dlo_size(call, 'F'), DLO_FREQ_MAX_BANDS);
  }
  if (degree >= 0 && degree <= DLO_FREQ_MAX_DEGREE) return dlo_define_size(call, 'F', degree);
  return dlo_refuse(call->op, DLO_ERROR_VALUE, "degree is %lld; expected 0 to %d",
                    (long long)degree, DLO_FREQ_MAX_DEGREE);
}

static dlo_status check(dlo_call *call) {
  const dlo_op *op = call->op;
  const dlo_status status = check_bands(call);
  if (status != DLO_OK) return status;
  const int64_t order = call->attr[DLO_FREQ_ORDER].integer;
  if (op->primal != NULL && (order < 1 || order > DLO_FREQ_MAX_ORDER)) {
    return dlo_refuse(op, DLO_ERROR_VALUE, "order is %lld; expected 1 to %d", (long long)order,
                      DLO_FREQ_MAX_ORDER);
  }
  const dlo_dtype narrow = call->operand[DLO_FREQ_X].dtype;
  const dlo_dtype wide = call->operand[op->lead].dtype;
  if ((narrow == DLO_F64) != (wide == DLO_F64)) {
    return dlo_refuse(op, DLO_ERROR_TYPE, "%s is %s and x is %s; both or neither must be float64",
                      op->operands[op->lead].name, dlo_dtype_name(wide), dlo_dtype_name(narrow));
  }
  int64_t *include_input = &call->attr[DLO_FREQ_INCLUDE_INPUT].integer;
  if (*include_input == DLO_UNSET) {
    *include_input = call->attr[DLO_FREQ_LAYOUT].integer == DLO_FREQ_NGP;
  }
  return dlo_define_multiple(call, 'E', 'D', 2 * dlo_size(call, 'F') + *include_input);
}

static void swap_own_operands(const dlo_call *call, dlo_problem *problem) {
  (void)call;
  dlo_swap_operands(problem, DLO_FREQ_BANDS + 1, FIRST_OWN, SECOND_OWN);
}

static const char *const samples[] = {
    // Points in space.
    "1048576x3 degree=10", "2097152x3 degree=4", "65536x64 degree=6", "65536x3 degree=10",
    "4096x3 degree=10", "16384x3 degree=4", "131072x3 degree=4",
    // Other widths.
    "524288x1 degree=16", "16384x1 degree=16", "65536x16 degree=8", "4096x16 degree=8",
    "1024x64 degree=6", "2048x512 degree=4", NULL};

const dlo_op dlo_freq_encode_op = {
    .name = "freq_encode",
    .input_count = 4,
    .result_count = 1,
    .operands = {ENCODING_OPERANDS, {"out", "*E", DLO_FLOATS}},
    .subject = DLO_FREQ_X,
    .attrs = {ENCODING_ATTRS, DTYPE_ATTR},
    .default_dtype = DLO_DTYPE_COUNT,
    .check = check,
    .loops = "*DEF",
    .lead = FIRST_OWN,
    .lower = swap_own_operands,
    .solver = &dlo_freq_expand_solver,
    .backward = &dlo_freq_encode_backward_op,
    .tangent = &dlo_freq_encode_tangent_op,
    .samples = samples,
};

const dlo_op dlo_freq_encode_backward_op = {
    .name = "freq_encode_backward",
    .input_count = 5,
    .result_count = 1,
    .operands = {ENCODING_OPERANDS, {"grad_out", "*E", DLO_FLOATS}, {"grad_x", "*D"}},
    .subject = DLO_FREQ_X,
    .attrs = {ENCODING_ATTRS, DTYPE_ATTR, ORDER_ATTR},
    .check = check,
    .loops = "*DEF",
    .lead = FIRST_OWN,
    .lower = swap_own_operands,
    .solver = &dlo_freq_contract_solver,
    .primal = &dlo_freq_encode_op,
    .samples = samples,
};

const dlo_op dlo_freq_encode_tangent_op = {
    .name = "freq_encode_tangent",
    .input_count = 5,
    .result_count = 1,
    .operands = {ENCODING_OPERANDS, {"tangent_x", "*D"}, {"tangent_out", "*E", DLO_FLOATS}},
    .subject = DLO_FREQ_X,
    .attrs = {ENCODING_ATTRS, DTYPE_ATTR, ORDER_ATTR},
    .default_dtype = DLO_DTYPE_COUNT,
    .check = check,
    .loops = "*DEF",
    .lead = SECOND_OWN,
    .solver = &dlo_freq_expand_solver,
    .primal = &dlo_freq_encode_op,
    .samples = samples,
};

static dlo_status invoke(const dlo_op *op, const DLManagedTensor *x,
                         const dlo_freq_encoding *encoding, int order, const DLManagedTensor *first,
                         const DLManagedTensor *second, const dlo_options *options) {
  if (encoding == NULL) return dlo_refuse(op, DLO_ERROR_VALUE, "encoding is NULL");
  if ((unsigned)encoding->input > DLO_INPUT_LEFT_OUT) {
    return dlo_refuse(op, DLO_ERROR_VALUE, "input is %d; expected a dlo_freq_input",
                      (int)encoding->input);
  }
  dlo_call call;
  dlo_call_init(&call, op);
  if (encoding->frequencies == NULL || encoding->degree != 0) {
    call.attr[DLO_FREQ_DEGREE].integer = encoding->degree;
  }
  call.attr[DLO_FREQ_LAYOUT].integer = encoding->layout;
  if (encoding->input != DLO_INPUT_BY_LAYOUT) {
    call.attr[DLO_FREQ_INCLUDE_INPUT].integer = encoding->input == DLO_INPUT_INCLUDED;
  }
  call.attr[DLO_FREQ_ORDER].integer = order;
  const DLManagedTensor *tensors[] = {
      x, encoding->frequencies, encoding->weights, encoding->variance, first, second,
  };
  return dlo_invoke(&call, tensors, options);
}

dlo_status dlo_freq_encode(const DLManagedTensor *x, const dlo_freq_encoding *encoding,
                           DLManagedTensor *out, const dlo_options *options) {
  return invoke(&dlo_freq_encode_op, x, encoding, 0, out, NULL, options);
}

dlo_status dlo_freq_encode_backward(const DLManagedTensor *grad_out, const DLManagedTensor *x,
                                    const dlo_freq_encoding *encoding, int order,
                                    DLManagedTensor *grad_x, const dlo_options *options) {
  return invoke(&dlo_freq_encode_backward_op, x, encoding, order, grad_out, grad_x, options);
}

dlo_status dlo_freq_encode_tangent(const DLManagedTensor *tangent_x, const DLManagedTensor *x,
                                   const dlo_freq_encoding *encoding, int order,
                                   DLManagedTensor *tangent_out, const dlo_options *options) {
  return invoke(&dlo_freq_encode_tangent_op, x, encoding, order, tangent_x, tangent_out, options);
}
