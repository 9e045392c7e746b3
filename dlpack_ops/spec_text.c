#include "dlpack_ops/spec_text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "dlpack_ops/dtype.h"
#include "dlpack_ops/view.h"

__attribute__((format(printf, 2, 3))) static void add(dlo_spec_text *spec, const char *format,
                                                      ...) {
  const size_t used = strlen(spec->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(spec->text + used, sizeof spec->text - used, format, arguments);
  va_end(arguments);
}

static void add_list(dlo_spec_text *spec, const int64_t *values, int count, const char *separator) {
  for (int i = 0; i < count; ++i) add(spec, "%s%lld", i > 0 ? separator : "", (long long)values[i]);
}

// An operand with every axis that it is broadcast along.
static dlo_bound_operand expanded(const dlo_call *call, int operand) {
  dlo_bound_operand full = call->operand[operand];
  const dlo_operand *spec = &call->op->operands[operand];
  if (spec->flags & DLO_BROADCAST) {
    for (full.ndim = 0; full.ndim < call->leading_rank; ++full.ndim) {
      full.label[full.ndim] = (uint8_t)full.ndim;
    }
    for (const char *name = spec->dims + 1; *name != '\0'; ++name) {
      full.label[full.ndim++] = (uint8_t)dlo_label(*name);
    }
  }
  for (int axis = 0; axis < full.ndim; ++axis)
    full.shape[axis] = call->label_size[full.label[axis]];
  return full;
}

static void add_layout(const dlo_call *call, int operand, dlo_spec_text *spec) {
  const dlo_bound_operand *bound = &call->operand[operand];
  const dlo_bound_operand full = expanded(call, operand);
  dlo_view own;
  dlo_view contiguous;
  dlo_make_view(bound, call->tensor[operand], &own);
  dlo_make_view(&full, NULL, &contiguous);
  int64_t strides[DLO_MAX_RANK] = {0};
  for (int axis = 0; axis < full.ndim; ++axis) {
    for (int i = 0; i < bound->ndim; ++i) {
      if (bound->label[i] == full.label[axis]) strides[axis] = own.stride[i];
    }
  }
  const char *name = call->op->operands[operand].name;
  if (memcmp(strides, contiguous.stride, full.ndim * sizeof *strides) != 0) {
    add(spec, " strides=%s:", name);
    add_list(spec, strides, full.ndim, ",");
  }
  const int offset = (int)(own.address % DLO_VECTOR_BYTES);
  if (offset != 0) add(spec, " offset=%s:%d", name, offset);
}

static void add_attr(const dlo_attr_spec *attr, dlo_attr value, dlo_spec_text *spec) {
  if (value.integer == attr->initial.integer && !attr->required) return;
  int64_t axes[DLO_MAX_RANK];
  add(spec, " %s=", attr->name);
  if (attr->kind == DLO_ATTR_REAL) {
    add(spec, "%.17g", value.real);
  } else if (attr->kind == DLO_ATTR_AXES) {
    add_list(spec, axes, dlo_unpack_axes(value, axes), ",");
  } else if (attr->kind == DLO_ATTR_CHOICE) {
    add(spec, "%s", attr->choices[value.integer]);
  } else {
    add(spec, "%lld", (long long)value.integer);
  }
}

// What the primal op's dtype attribute must be, going by its result or that one's derivative.
static void add_result_dtype(const dlo_call *call, const dlo_op *primal, const char *attr,
                             dlo_spec_text *spec) {
  for (int i = 0; i < dlo_operand_count(call->op); ++i) {
    const int source = dlo_find_source(primal, call->op->operands[i].name);
    if (!(call->present >> i & 1) || source < primal->input_count ||
        primal->operands[source].dtypes == 0) {
      continue;
    }
    const dlo_dtype usual = primal->default_dtype != DLO_DTYPE_COUNT
                                ? primal->default_dtype
                                : call->operand[call->op->subject].dtype;
    const dlo_dtype dtype = call->operand[i].dtype;
    if (dtype != usual) add(spec, " %s=%s", attr, dlo_dtype_name(dtype));
    return;
  }
}

static void add_attrs(const dlo_call *call, const dlo_op *primal, dlo_spec_text *spec) {
  for (int i = 0; i < dlo_attr_count(call->op); ++i) {
    const dlo_attr_spec *attr = &call->op->attrs[i];
    if (attr->kind != DLO_ATTR_DTYPE) add_attr(attr, call->attr[i], spec);
  }
  for (int i = 0; i < dlo_attr_count(primal); ++i) {
    const dlo_attr_spec *attr = &primal->attrs[i];
    if (attr->kind == DLO_ATTR_DTYPE) add_result_dtype(call, primal, attr->name, spec);
    // A derivative knows such an attribute by the dimension that it names.
    if (attr->required && dlo_find_attr(call->op, attr->name) < 0) {
      add_attr(attr, (dlo_attr){dlo_size(call, (char)toupper(attr->name[0]))}, spec);
    }
  }
}

void dlo_write_spec(const dlo_call *call, dlo_spec_text *spec) {
  const dlo_op *op = call->op;
  const dlo_op *primal = op->primal != NULL ? op->primal : op;
  const dlo_bound_operand subject = expanded(call, op->subject);
  spec->text[0] = '\0';
  add_list(spec, subject.shape, subject.ndim, "x");
  if (subject.ndim == 0) add(spec, "()");
  if (call->batch_rank > 0) add(spec, " batch=%d", call->batch_rank);
  add_attrs(call, primal, spec);
  uint64_t named = 0;
  for (int axis = 0; axis < subject.ndim; ++axis) named |= (uint64_t)1 << subject.label[axis];
  for (int i = 0; i < dlo_operand_count(op); ++i) {
    const dlo_operand *operand = &op->operands[i];
    const int same = dlo_find_operand(primal, operand->name);
    if (!(call->present >> i & 1)) {
      if (same < 0) add(spec, " -%s", operand->name);
      continue;
    }
    const bool is_primal_input = same >= 0 && same < primal->input_count;
    if (is_primal_input && operand->flags & DLO_OPTIONAL) {
      add(spec, " +%s:%s", operand->name, dlo_dtype_name(call->operand[i].dtype));
    }
    for (const char *name = operand->dims; is_primal_input && *name != '\0'; ++name) {
      if (!isupper(*name) || named >> dlo_label(*name) & 1) continue;
      named |= (uint64_t)1 << dlo_label(*name);
      add(spec, " %c=%lld", *name, (long long)dlo_size(call, *name));
    }
    if (!(operand->flags & DLO_SHAPE_ONLY)) add_layout(call, i, spec);
  }
}
