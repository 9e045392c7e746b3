#include "tuner/check/case.h"

#include <string.h>

#include "dlpack_ops/dtype.h"
#include "dlpack_ops/view.h"
#include "kernels/error.h"
#include "tuner/check/mix.h"
#include "tuner/check/spec.h"
#include "tuner/check/strides.h"

enum { ALIGNMENT = 256 };

static void set_tensor(dlo_case *made, int operand, const dlo_bound_operand *bound) {
  memcpy(made->shape[operand], bound->shape, bound->ndim * sizeof *bound->shape);
  made->tensor[operand] = (DLTensor){
      .ndim = bound->ndim,
      .dtype = dlo_dtype_to_dlpack(bound->dtype),
      .shape = made->shape[operand],
  };
  made->call.tensor[operand] = &made->tensor[operand];
}

// The spec's shape with the named dimension last, where an axis attribute has it elsewhere.
static void put_named_axis_last(const dlo_spec *spec, int64_t shape[DLO_MAX_RANK]) {
  const dlo_call *call = &spec->primal;
  memcpy(shape, spec->shape, sizeof spec->shape);
  for (int i = 0; i < dlo_attr_count(call->op); ++i) {
    if (call->op->attrs[i].kind != DLO_ATTR_AXIS) continue;
    const int64_t given = call->attr[i].integer;
    if (given < -spec->rank || given >= spec->rank - call->batch_rank) return;  // Bind refuses it.
    const int64_t axis = given + (given < 0 ? spec->rank : call->batch_rank);
    for (int64_t at = axis; at + 1 < spec->rank; ++at) shape[at] = spec->shape[at + 1];
    shape[spec->rank - 1] = spec->shape[axis];
  }
}

// Binds the forward op, whose operands give the shapes and dtypes of its derivatives' too.
static bool bind_primal(dlo_spec *spec, dlo_dtype dtype, dlo_case *primal) {
  const dlo_op *op = spec->primal.op;
  primal->call = spec->primal;
  const char *own = op->operands[op->subject].dims + 1;
  const int leading = spec->rank - (int)strlen(own);
  if (leading < 0) return dlo_fail("%s: the shape needs at least %zu axes", op->name, strlen(own));
  int64_t shape[DLO_MAX_RANK];
  put_named_axis_last(spec, shape);
  for (int i = 0; own[i] != '\0'; ++i) spec->named_size[own[i] - 'A'] = shape[leading + i];
  for (int i = 0; i < op->input_count; ++i) {
    const bool optional = op->operands[i].flags & DLO_OPTIONAL;
    if (optional && spec->added[i] == DLO_DTYPE_COUNT) continue;
    const char *dims = op->operands[i].dims;
    dlo_bound_operand input = {.dtype = optional ? spec->added[i] : dtype};
    input.ndim = dims[0] == '*' ? leading : spec->primal.batch_rank;
    memcpy(input.shape, shape, sizeof input.shape);
    for (dims += dims[0] == '*'; *dims != '\0'; ++dims) {
      const int64_t size = spec->named_size[*dims - 'A'];
      if (size < 0 || input.ndim == DLO_MAX_RANK) {
        return dlo_fail("%s: %s needs a size such as %c=4", op->name, op->operands[i].name, *dims);
      }
      input.shape[input.ndim++] = size;
    }
    if (i == op->subject) memcpy(input.shape, spec->shape, sizeof input.shape);
    set_tensor(primal, i, &input);
  }
  return dlo_bind(&primal->call) == DLO_OK;
}

static bool bind_inputs(const dlo_spec *spec, const dlo_call *primal, dlo_case *made) {
  const dlo_op *op = spec->call.op;
  made->call = spec->call;
  for (int i = 0; i < op->input_count; ++i) {
    const int source = dlo_find_source(primal->op, op->operands[i].name);
    if (spec->call.skipped >> i & 1 || !(primal->present >> source & 1)) continue;
    set_tensor(made, i, &primal->operand[source]);
    for (int axis = 0; axis < primal->batch_rank; ++axis) {
      if (spec->shared[i] >> axis & 1) made->shape[i][axis] = 1;
    }
  }
  return dlo_bind(&made->call) == DLO_OK;
}

static dlo_place reserve(dlo_case *made, dlo_footprint span) {
  const size_t begin = made->bytes;
  made->bytes += (size_t)dlo_round_up((int64_t)span.end, ALIGNMENT) + 2 * DLO_GUARD_BYTES;
  return (dlo_place){begin, made->bytes, begin + DLO_GUARD_BYTES + span.origin};
}

static bool take_strides(const dlo_spec *spec, int operand, dlo_case *made, dlo_footprint *span) {
  DLTensor *tensor = &made->tensor[operand];
  memcpy(tensor->strides, spec->strides[operand].of, sizeof spec->strides[operand].of);
  dlo_view view;
  if (spec->strides[operand].rank != tensor->ndim ||
      !dlo_make_view(&made->call.operand[operand], tensor, &view)) {
    return dlo_fail("%s: %s needs %d strides that stay within memory", spec->call.op->name,
                    spec->call.op->operands[operand].name, tensor->ndim);
  }
  const int64_t origin = dlo_round_up(-view.low, DLO_VECTOR_BYTES);
  *span = (dlo_footprint){origin, origin + view.high};
  return true;
}

static bool place_operand(const dlo_recipe *recipe, const dlo_spec *spec, int operand,
                          dlo_case *made) {
  const bool is_result = operand >= recipe->op->input_count;
  dlo_view_kind view = is_result ? recipe->results : recipe->inputs;
  if (is_result && view == DLO_VIEW_BROADCAST) view = DLO_VIEW_CONTIGUOUS;
  DLTensor *tensor = &made->tensor[operand];
  tensor->strides = made->strides[operand];
  dlo_footprint span = dlo_set_strides(tensor, view, dlo_mix(recipe->seed, operand));
  if (spec->strides[operand].rank > 0 && !take_strides(spec, operand, made, &span)) return false;
  const size_t offset = spec->offset[operand];
  made->place[operand] = reserve(made, (dlo_footprint){span.origin + offset, span.end + offset});
  tensor->byte_offset = made->place[operand].origin;
  return true;
}

bool dlo_make_case(const dlo_recipe *recipe, const dlo_gpu *gpu, void *block, dlo_case *made) {
  const dlo_op *op = recipe->op;
  dlo_spec spec;
  dlo_case primal;
  memset(made, 0, sizeof *made);
  if (!dlo_parse_spec(recipe, &spec) || !bind_primal(&spec, recipe->dtype, &primal) ||
      !bind_inputs(&spec, &primal.call, made)) {
    return false;
  }
  made->data = spec.data;
  dlo_call *call = &made->call;
  for (int i = 0; i < dlo_operand_count(op); ++i) {
    if (i == op->input_count) made->results_begin = made->bytes;
    if (!(call->present >> i & 1)) continue;
    if (i >= op->input_count) set_tensor(made, i, &call->operand[i]);
    made->tensor[i].data = block;
    made->tensor[i].device =
        gpu != NULL ? (DLDevice){kDLCUDA, gpu->ordinal} : (DLDevice){kDLCPU, 0};
    if (!(op->operands[i].flags & DLO_SHAPE_ONLY) && !place_operand(recipe, &spec, i, made))
      return false;
  }
  call->dry = block == NULL;
  if (dlo_bind(call) != DLO_OK || dlo_lower(call) != DLO_OK) return false;
  made->scratch_place = reserve(made, (dlo_footprint){0, call->scratch_bytes});
  made->scratch = block != NULL ? (char *)block + made->scratch_place.origin : NULL;
  return true;
}
