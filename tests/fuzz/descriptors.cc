// Spoils the tensors and attributes of a right call. It must be refused with a message, or else be
// planned for a GPU and, if it stays within its memory, run on the CPU.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "kernels/error.h"
#include "tests/families.h"
#include "tests/fuzz/bytes.h"
#include "tests/plans.h"

extern "C" {
#include "dlpack_ops/view.h"
}

namespace dlo_test {
namespace {

constexpr int64_t kArenaBytes = 1 << 20, kMostWork = 1 << 15;

// Alike in all operands, so that the call may well stay right.
void Resize(dlo_case &made, Bytes &bytes) {
  const dlo_bound_operand &of = made.call.operand[bytes.Below(made.call.op->input_count)];
  const int label = of.label[bytes.Below(std::max(of.ndim, 1))];
  const int64_t size = bytes.Number();
  const bool compact = bytes.Below(2) == 0;
  for (int i = 0; i < dlo_operand_count(made.call.op); ++i) {
    for (int axis = 0; axis < made.call.operand[i].ndim; ++axis) {
      if (made.call.operand[i].label[axis] == label) made.shape[i][axis] = size;
    }
    if (compact) made.tensor[i].strides = nullptr;
  }
}

void Spoil(dlo_case &made, Bytes &bytes) {
  const size_t operand = bytes.Below(dlo_operand_count(made.call.op));
  DLTensor &tensor = made.tensor[operand];
  switch (bytes.Below(12)) {
    case 0:
      made.shape[operand][bytes.Below(DLO_MAX_RANK)] = bytes.Number();
      break;
    case 1:
      made.strides[operand][bytes.Below(DLO_MAX_RANK)] = bytes.Number();
      break;
    case 2:
      tensor.ndim = static_cast<int32_t>(bytes.Number());
      break;
    case 3:
      tensor.dtype = {static_cast<uint8_t>(bytes.Below(8)), static_cast<uint8_t>(bytes.Number()),
                      static_cast<uint16_t>(1 + (bytes.Below(8) == 0))};
      break;
    case 4:
      tensor.byte_offset += bytes.Number();
      break;
    case 5:
      made.call.tensor[operand] = nullptr;
      break;
    case 6:
      made.call.attr[bytes.Below(std::max(dlo_attr_count(made.call.op), 1))].integer =
          bytes.Number();
      break;
    default:
      Resize(made, bytes);
  }
}

bool CanRun(const dlo_call &call, const char *arena) {
  double work = 1;
  for (int loop = 0; loop < DLO_MAX_LOOPS; ++loop) work *= dlo_max(call.problem.extent[loop], 1);
  for (int i = 0; i < dlo_operand_count(call.op); ++i) {
    if (!(call.present >> i & 1) || call.op->operands[i].flags & DLO_SHAPE_ONLY) continue;
    dlo_view view;
    dlo_make_view(&call.operand[i], call.tensor[i], &view);
    const uintptr_t start = view.address - reinterpret_cast<uintptr_t>(arena);
    if (start > kArenaBytes || start + view.low > kArenaBytes || start + view.high > kArenaBytes)
      return false;
  }
  return work <= kMostWork;
}

void Plan(dlo_call call) {
  call.gpu = &kH100;
  if (call.op->solver->scratch_bytes != nullptr)
    call.scratch_bytes = call.op->solver->scratch_bytes(&call.problem);
  const dlo_config config = dlo_default_config(&call);
  if (dlo_config_supported(&call, &config)) return;
  std::fprintf(stderr, "%s: the default, %s, is not supported\n", call.op->name,
               Text(config).c_str());
  std::abort();
}

}  // namespace

void TryDescriptors(Bytes &bytes) {
  alignas(256) static char arena[kArenaBytes];
  const dlo_op *op = bytes.Pick(AllOps());
  const std::string spec = bytes.Pick(FamilyOf(op).regimes);
  const dlo_recipe recipe = {op, spec.c_str(), bytes.Pick(DtypesOf(op))};
  dlo_case made;
  if (!dlo_make_case(&recipe, nullptr, arena, &made)) std::abort();
  for (int i = 0; i < dlo_operand_count(op); ++i) {
    if (!(made.call.present >> i & 1)) made.call.operand[i] = {};
  }
  for (int i = 0; i < 4 && !bytes.empty(); ++i) Spoil(made, bytes);
  dlo_call &call = made.call;
  if (dlo_bind(&call) != DLO_OK || dlo_lower(&call) != DLO_OK) {
    if (std::strncmp(dlo_failure(), op->name, std::strlen(op->name)) != 0) std::abort();
    return;
  }
  if (call.empty) return;
  Plan(call);
  const dlo_config config = dlo_default_config(&call);
  if (CanRun(call, arena) && dlo_run(&call, &config, nullptr, nullptr, 0) != DLO_OK) std::abort();
}

}  // namespace dlo_test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  dlo_test::Bytes bytes(data, size);
  (bytes.Below(4) == 0 ? dlo_test::TryWords : dlo_test::TryDescriptors)(bytes);
  return 0;
}
