#include "kernels/encoding/encoding.h"

#include "dlpack_ops/invoke.h"
#include "dlpack_ops/ops/ops.h"

static dlo_status check(dlo_call *call) {
  const int64_t codewords = dlo_size(call, 'K');
  const int64_t coordinates = dlo_size(call, 'D');
  if (codewords == 0 || coordinates == 0) {
    return dlo_refuse(call->op, DLO_ERROR_VALUE,
                      "codewords has shape [%lld, %lld]; expected at least [1, 1]",
                      (long long)codewords, (long long)coordinates);
  }
  const int64_t longest = dlo_max(dlo_size(call, 'N'), dlo_max(codewords, coordinates));
  if (longest > DLO_ENCODING_MAX_SIZE) {
    return dlo_refuse(call->op, DLO_ERROR_VALUE,
                      "x or codewords has %lld rows or coordinates; the most is %d",
                      (long long)longest, DLO_ENCODING_MAX_SIZE);
  }
  double pairs = (double)codewords * (double)dlo_max(dlo_size(call, 'N'), coordinates);
  for (int axis = 0; axis < call->leading_rank; ++axis) pairs *= (double)call->label_size[axis];
  if (pairs <= 0x1p48) return DLO_OK;
  return dlo_refuse(call->op, DLO_ERROR_VALUE,
                    "x and codewords are too large together: the most for B N K or B K D is 2^48");
}

static void lower(const dlo_call *call, dlo_problem *problem) {
  const dlo_op *forward = call->op->primal != NULL ? call->op->primal : call->op;
  problem->attr[DLO_ENCODING_BACKWARD].integer = call->op != forward;
  problem->attr[DLO_ENCODING_FORMULA].integer = forward == &dlo_scaled_l2_op   ? DLO_SCALED_L2
                                                : forward == &dlo_aggregate_op ? DLO_AGGREGATE
                                                                               : DLO_ENCODING;
  if (forward != &dlo_aggregate_op) return;
  // The weights, and their gradient, move from first to last.
  for (int i = 0; i < 2; ++i) {
    dlo_swap_operands(problem, DLO_ENCODING_LOOP_COUNT, DLO_ENCODING_X + i,
                      DLO_ENCODING_CODEWORDS + i);
    dlo_swap_operands(problem, DLO_ENCODING_LOOP_COUNT, DLO_ENCODING_GRAD_X + i,
                      DLO_ENCODING_GRAD_CODEWORDS + i);
  }
}

static const char *const samples[] = {"8x196x64 K=16",   "64x784x128 K=32", "4x3600x512 K=32",
                                      "8x1024x128 K=64", "4x196x2048 K=8",  NULL};

#define FAMILY(op_name, x, the_solver)                                                     \
  .name = (op_name), .subject = (x), .lead = (x), .solver = &(the_solver), .check = check, \
  .loops = "b.NKD", .lower = lower, .samples = samples
#define FORWARD .input_count = 3, .result_count = 1
#define BACKWARD .input_count = 4, .result_count = 3
#define POINTS {"x", "*ND", DLO_FLOATS}, {"codewords", "KD"}
#define GRADIENT(name, dims) {"grad_" name, dims, .flags = DLO_OPTIONAL}
#define POINT_GRADIENTS GRADIENT("x", "*ND"), GRADIENT("codewords", "KD")

const dlo_op dlo_scaled_l2_op = {
    FAMILY("scaled_l2", 0, dlo_encoding_rows_solver),
    FORWARD,
    .operands = {POINTS, {"scale", "K"}, {"out", "*NK"}},
    .backward = &dlo_scaled_l2_backward_op,
};

const dlo_op dlo_scaled_l2_backward_op = {
    FAMILY("scaled_l2_backward", 0, dlo_encoding_solver),
    BACKWARD,
    .operands =
        {POINTS, {"scale", "K"}, {"grad_out", "*NK"}, POINT_GRADIENTS, GRADIENT("scale", "K")},
    .primal = &dlo_scaled_l2_op,
};

const dlo_op dlo_aggregate_op = {
    FAMILY("aggregate", 1, dlo_encoding_gather_solver),
    FORWARD,
    .operands = {{"weights", "*NK"}, POINTS, {"out", "*KD"}},
    .backward = &dlo_aggregate_backward_op,
};

const dlo_op dlo_aggregate_backward_op = {
    FAMILY("aggregate_backward", 1, dlo_encoding_solver),
    BACKWARD,
    .operands = {{"weights", "*NK"},
                 POINTS,
                 {"grad_out", "*KD"},
                 GRADIENT("weights", "*NK"),
                 POINT_GRADIENTS},
    .primal = &dlo_aggregate_op,
};

const dlo_op dlo_encoding_op = {
    FAMILY("encoding", 0, dlo_encoding_solver),
    FORWARD,
    .operands = {POINTS, {"scale", "K"}, {"out", "*KD"}},
    .backward = &dlo_encoding_backward_op,
};

const dlo_op dlo_encoding_backward_op = {
    FAMILY("encoding_backward", 0, dlo_encoding_solver),
    BACKWARD,
    .operands =
        {POINTS, {"scale", "K"}, {"grad_out", "*KD"}, POINT_GRADIENTS, GRADIENT("scale", "K")},
    .primal = &dlo_encoding_op,
};

#define INVOKE(op, ...)                 \
  dlo_call call;                        \
  dlo_call_init(&call, &dlo_##op##_op); \
  return dlo_invoke(&call, (const DLManagedTensor *[]){__VA_ARGS__}, options)

dlo_status dlo_scaled_l2(const DLManagedTensor *x, const DLManagedTensor *codewords,
                         const DLManagedTensor *scale, DLManagedTensor *out,
                         const dlo_options *options) {
  INVOKE(scaled_l2, x, codewords, scale, out);
}

dlo_status dlo_scaled_l2_backward(const DLManagedTensor *grad_out, const DLManagedTensor *x,
                                  const DLManagedTensor *codewords, const DLManagedTensor *scale,
                                  DLManagedTensor *grad_x, DLManagedTensor *grad_codewords,
                                  DLManagedTensor *grad_scale, const dlo_options *options) {
  INVOKE(scaled_l2_backward, x, codewords, scale, grad_out, grad_x, grad_codewords, grad_scale);
}

dlo_status dlo_aggregate(const DLManagedTensor *weights, const DLManagedTensor *x,
                         const DLManagedTensor *codewords, DLManagedTensor *out,
                         const dlo_options *options) {
  INVOKE(aggregate, weights, x, codewords, out);
}

dlo_status dlo_aggregate_backward(const DLManagedTensor *grad_out, const DLManagedTensor *weights,
                                  const DLManagedTensor *x, const DLManagedTensor *codewords,
                                  DLManagedTensor *grad_weights, DLManagedTensor *grad_x,
                                  DLManagedTensor *grad_codewords, const dlo_options *options) {
  INVOKE(aggregate_backward, weights, x, codewords, grad_out, grad_weights, grad_x, grad_codewords);
}

dlo_status dlo_encoding(const DLManagedTensor *x, const DLManagedTensor *codewords,
                        const DLManagedTensor *scale, DLManagedTensor *out,
                        const dlo_options *options) {
  INVOKE(encoding, x, codewords, scale, out);
}

dlo_status dlo_encoding_backward(const DLManagedTensor *grad_out, const DLManagedTensor *x,
                                 const DLManagedTensor *codewords, const DLManagedTensor *scale,
                                 DLManagedTensor *grad_x, DLManagedTensor *grad_codewords,
                                 DLManagedTensor *grad_scale, const dlo_options *options) {
  INVOKE(encoding_backward, x, codewords, scale, grad_out, grad_x, grad_codewords, grad_scale);
}
