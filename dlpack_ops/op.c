#include "dlpack_ops/op.h"

#include <string.h>

#include "dlpack_ops/ops/ops.h"

#define ADDRESS(name) &dlo_##name##_op,
const dlo_op *const dlo_ops[] = {DLO_OPS(ADDRESS) NULL};

const dlo_op *dlo_find_op(const char *name) {
  const dlo_op *const *op = dlo_ops;
  while (*op != NULL && strcmp((*op)->name, name) != 0) ++op;
  return *op;
}

int dlo_op_index(const dlo_op *op) {
  int index = 0;
  while (dlo_ops[index] != op) ++index;
  return index;
}

int dlo_attr_count(const dlo_op *op) {
  int count = 0;
  while (count < DLO_MAX_ATTRS && op->attrs[count].name != NULL) ++count;
  return count;
}

int dlo_find_operand(const dlo_op *op, const char *name) {
  int index = dlo_operand_count(op) - 1;
  while (index >= 0 && strcmp(op->operands[index].name, name) != 0) --index;
  return index;
}

int dlo_find_attr(const dlo_op *op, const char *name) {
  int index = dlo_attr_count(op) - 1;
  while (index >= 0 && strcmp(op->attrs[index].name, name) != 0) --index;
  return index;
}

int dlo_find_source(const dlo_op *primal, const char *name) {
  const int same = dlo_find_operand(primal, name);
  return same >= 0 ? same : dlo_find_operand(primal, strchr(name, '_') + 1);
}
