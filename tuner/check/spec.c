#include "tuner/check/spec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dlpack_ops/dtype.h"
#include "dlpack_ops/spec_text.h"
#include "kernels/error.h"

static bool parse_integer(const char *text, int64_t *value) {
  char *end = NULL;
  *value = strtoll(text, &end, 10);
  return end != text && *end == '\0';
}

// Cuts `text` at the first `separator` and returns what follows, or NULL.
static char *cut(char *text, char separator) {
  char *found = strchr(text, separator);
  if (found == NULL) return NULL;
  *found = '\0';
  return found + 1;
}

static bool parse_list(char *text, char separator, int64_t values[DLO_MAX_RANK], int *count) {
  *count = 0;
  for (char *next = *text != '\0' ? text : NULL; (text = next) != NULL;) {
    next = cut(text, separator);
    if (*count == DLO_MAX_RANK || !parse_integer(text, &values[*count])) return false;
    ++*count;
  }
  return true;
}

static bool parse_attr(const dlo_op *op, const dlo_attr_spec *spec, char *text, dlo_attr *attr) {
  int64_t axes[DLO_MAX_RANK];
  int count = 0;
  char *end = NULL;
  switch (spec->kind) {
    case DLO_ATTR_REAL:
      attr->real = strtod(text, &end);
      return end != text && *end == '\0';
    case DLO_ATTR_AXES:
      return parse_list(text, ',', axes, &count) && dlo_pack_axes(op, axes, count, attr) == DLO_OK;
    case DLO_ATTR_DTYPE:
      attr->integer = dlo_dtype_from_name(text);
      return attr->integer != DLO_DTYPE_COUNT;
    case DLO_ATTR_CHOICE:
      while (spec->choices[count] != NULL && strcmp(spec->choices[count], text) != 0) ++count;
      attr->integer = count;
      return spec->choices[count] != NULL;
    default:
      return parse_integer(text, &attr->integer);
  }
}

static bool set_attr(dlo_spec *spec, const char *name, char *text) {
  dlo_call *const calls[] = {&spec->call, &spec->primal};
  dlo_attr value = {0};
  bool parsed = false;
  for (int i = 0; i < 2; ++i) {
    const dlo_op *op = calls[i]->op;
    const int attr = dlo_find_attr(op, name);
    if (attr < 0) continue;
    if (!parsed && !parse_attr(op, &op->attrs[attr], text, &value)) return false;
    parsed = true;
    calls[i]->attr[attr] = value;
  }
  return parsed;
}

static int find_optional(const dlo_op *op, const char *name) {
  const int operand = dlo_find_operand(op, name);
  return operand >= 0 && op->operands[operand].flags & DLO_OPTIONAL ? operand : -1;
}

static bool add_input(dlo_spec *spec, char *name, dlo_dtype subject_dtype) {
  const char *dtype = cut(name, ':');
  const int operand = find_optional(spec->primal.op, name);
  if (operand < 0) return false;
  spec->added[operand] = dtype != NULL ? dlo_dtype_from_name(dtype) : subject_dtype;
  return spec->added[operand] != DLO_DTYPE_COUNT;
}

static bool leave_out(dlo_spec *spec, const char *name) {
  const int operand = find_optional(spec->call.op, name);
  if (operand >= 0) spec->call.skipped |= 1U << operand;
  return operand >= 0;
}

static bool share(dlo_spec *spec, char *name) {
  const char *only = cut(name, ':');
  const int operand = dlo_find_operand(spec->call.op, name);
  int64_t axis = 0;
  if (operand < 0 || operand >= spec->call.op->input_count) return false;
  if (only != NULL && (!parse_integer(only, &axis) || axis < 0 || axis >= DLO_MAX_RANK)) {
    return false;
  }
  spec->shared[operand] |= only != NULL ? 1U << axis : ~0U;
  return true;
}

static bool place(dlo_spec *spec, char *name, bool is_offset) {
  char *value = cut(name, ':');
  const int operand = dlo_find_operand(spec->call.op, name);
  if (operand < 0 || value == NULL) return false;
  int64_t *offset = &spec->offset[operand];
  if (is_offset) return parse_integer(value, offset) && *offset >= 0 && *offset < DLO_VECTOR_BYTES;
  return parse_list(value, ',', spec->strides[operand].of, &spec->strides[operand].rank);
}

static bool set_data(dlo_spec *spec, const char *name) {
  for (int data = 0; data < dlo_data_count(spec->call.op); ++data) {
    if (strcmp(name, dlo_data_names[data]) != 0) continue;
    spec->data = (dlo_data)data;
    return true;
  }
  return false;
}

static bool parse_word(dlo_spec *spec, char *word, dlo_dtype subject_dtype) {
  if (word[0] == '+') return add_input(spec, word + 1, subject_dtype);
  if (word[0] == '-') return leave_out(spec, word + 1);
  char *value = cut(word, '=');
  if (value == NULL) return false;
  if (strcmp(word, "shared") == 0) return share(spec, value);
  if (strcmp(word, "strides") == 0) return place(spec, value, false);
  if (strcmp(word, "offset") == 0) return place(spec, value, true);
  if (strcmp(word, "data") == 0) return set_data(spec, value);
  if (word[0] >= 'A' && word[0] <= 'Z' && word[1] == '\0') {
    return parse_integer(value, &spec->named_size[word[0] - 'A']);
  }
  if (strcmp(word, "batch") != 0) return set_attr(spec, word, value);
  int64_t rank = 0;
  if (!parse_integer(value, &rank) || rank < 0 || rank > spec->rank) return false;
  spec->call.batch_rank = spec->primal.batch_rank = (int)rank;
  return true;
}

bool dlo_parse_spec(const dlo_recipe *recipe, dlo_spec *spec) {
  const dlo_op *op = recipe->op;
  memset(spec, 0, sizeof *spec);
  spec->data = recipe->data;
  dlo_call_init(&spec->call, op);
  dlo_call_init(&spec->primal, op->primal != NULL ? op->primal : op);
  memset(spec->named_size, -1, sizeof spec->named_size);
  for (int i = 0; i < DLO_MAX_OPERANDS; ++i) spec->added[i] = DLO_DTYPE_COUNT;

  char text[DLO_SPEC_BYTES];
  if (snprintf(text, sizeof text, "%s", recipe->spec) >= (int)sizeof text) {
    return dlo_fail("%s: a spec has at most %zu characters", op->name, sizeof text - 1);
  }
  char *rest = NULL;
  char *word = strtok_r(text, " ", &rest);
  if (word == NULL ||
      (strcmp(word, "()") != 0 && !parse_list(word, 'x', spec->shape, &spec->rank))) {
    return dlo_fail("%s: \"%s\" does not start with a shape such as 64x256", op->name,
                    recipe->spec);
  }
  while ((word = strtok_r(NULL, " ", &rest)) != NULL) {
    const int length = (int)strlen(word);
    if (parse_word(spec, word, recipe->dtype)) continue;
    return dlo_fail("%s: \"%.*s\" in \"%s\" is not a setting of this op", op->name, length,
                    recipe->spec + (word - text), recipe->spec);
  }
  return true;
}
