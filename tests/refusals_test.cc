// Bad input gets an error that names the cause, writes nothing and leaves the library usable.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <functional>
#include <set>

#include "kernels/error.h"
#include "tests/tensor.h"
#include "tuner/check/case.h"

extern "C" {
#include "dlpack_ops/invoke.h"
}

namespace dlo_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

#define EXPECT_REFUSED(call, status, cause)          \
  do {                                               \
    EXPECT_EQ(call, status);                         \
    EXPECT_THAT(dlo_last_error(), HasSubstr(cause)); \
  } while (false)

// A right call of any op, of which one operand can be spoilt.
class SpoiltCall {
 public:
  explicit SpoiltCall(const dlo_op *op) : op_(op) {
    const dlo_recipe recipe = {op, FamilyOf(op).regimes[1].c_str(), UsualDtype(op)};
    EXPECT_TRUE(dlo_make_case(&recipe, nullptr, nullptr, &made_)) << dlo_failure();
    block_ = Allocate(nullptr, made_.bytes);
    EXPECT_TRUE(dlo_make_case(&recipe, nullptr, block_.get(), &made_)) << dlo_failure();
  }

  bool Accesses(int operand) const { return made_.place[operand].end != 0; }
  const DLTensor &tensor(int operand) const { return made_.tensor[operand]; }

  void ExpectRefused(int operand, dlo_status status, const std::string &cause,
                     const std::function<void(DLManagedTensorVersioned &)> &spoil) {
    SCOPED_TRACE(std::string(op_->name) + ", " + op_->operands[operand].name + ": " + cause);
    std::memset(block_.get(), 1, made_.bytes);
    EXPECT_EQ(Invoke(operand, spoil), status);
    EXPECT_THAT(dlo_last_error(), AllOf(StartsWith(op_->name + std::string(": ")), HasSubstr(cause),
                                        HasSubstr(op_->operands[operand].name)));
    EXPECT_TRUE(std::string(block_.get(), made_.bytes) == std::string(made_.bytes, 1));
    ASSERT_OK(Invoke(operand, [](DLManagedTensorVersioned &) {}));
  }

 private:
  dlo_status Invoke(int operand, const std::function<void(DLManagedTensorVersioned &)> &spoil) {
    dlo_case copy = made_;
    DLManagedTensorVersioned versioned[DLO_MAX_OPERANDS];
    DLManagedTensor borrowed[DLO_MAX_OPERANDS];
    const DLManagedTensor *tensors[DLO_MAX_OPERANDS] = {};
    for (int i = 0; i < dlo_operand_count(op_); ++i) {
      if (made_.call.tensor[i] == nullptr) continue;
      versioned[i] = {
          {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, nullptr, nullptr, 0, made_.tensor[i]};
      versioned[i].dl_tensor.shape = copy.shape[i];
      if (Accesses(i)) versioned[i].dl_tensor.strides = copy.strides[i];
      if (i == operand) spoil(versioned[i]);
      borrowed[i] = dlo_borrow(&versioned[i]);
      tensors[i] = &borrowed[i];
    }
    dlo_call call;
    dlo_call_init(&call, op_);
    std::memcpy(call.attr, made_.call.attr, sizeof call.attr);
    return dlo_invoke(&call, tensors, nullptr);
  }

  const dlo_op *op_;
  dlo_case made_;
  std::shared_ptr<char> block_;
};

void ForEachOperand(const std::function<void(SpoiltCall &, const dlo_op *, int)> &check) {
  for (const dlo_op *op : AllOps()) {
    SpoiltCall call(op);
    for (int i = 0; i < dlo_operand_count(op) && !testing::Test::HasFailure(); ++i) {
      if (call.Accesses(i)) check(call, op, i);
    }
  }
}

TEST(Refusals, MalformedTensors) {
  ForEachOperand([](SpoiltCall &call, const dlo_op *, int i) {
    call.ExpectRefused(i, DLO_ERROR_VALUE, "NULL", [](auto &t) { t.dl_tensor.data = nullptr; });
    call.ExpectRefused(i, DLO_ERROR_VALUE, "NULL", [](auto &t) { t.dl_tensor.shape = nullptr; });
    call.ExpectRefused(i, DLO_ERROR_VALUE, "9 dimensions", [](auto &t) { t.dl_tensor.ndim = 9; });
    call.ExpectRefused(i, DLO_ERROR_VALUE, "-1 dimensions", [](auto &t) { t.dl_tensor.ndim = -1; });
    call.ExpectRefused(i, DLO_ERROR_VALUE, "negative", [](auto &t) { t.dl_tensor.shape[0] = -1; });
    call.ExpectRefused(i, DLO_ERROR_VALUE, "too large",
                       [](auto &t) { t.dl_tensor.shape[0] = INT64_MAX; });
    call.ExpectRefused(i, DLO_ERROR_VALUE, "strides",
                       [](auto &t) { t.dl_tensor.strides[0] = INT64_MIN; });
    call.ExpectRefused(i, DLO_ERROR_VALUE, "version 2", [](auto &t) { t.version.major = 2; });
  });
}

TEST(Refusals, WrongDtypes) {
  ForEachOperand([](SpoiltCall &call, const dlo_op *op, int i) {
    call.ExpectRefused(i, DLO_ERROR_TYPE, "4 lanes", [](auto &t) { t.dl_tensor.dtype.lanes = 4; });
    call.ExpectRefused(i, DLO_ERROR_TYPE, "complex64",
                       [](auto &t) { t.dl_tensor.dtype = {kDLComplex, 64, 1}; });
    if (op->operands[i].dtypes != 0) return;
    call.ExpectRefused(i, DLO_ERROR_TYPE, "float16; expected float32",
                       [](auto &t) { t.dl_tensor.dtype.bits = 16; });
  });
}

TEST(Refusals, WrongShapes) {
  ForEachOperand([](SpoiltCall &call, const dlo_op *op, int i) {
    if (i == op->subject) return;
    // Any number of rows is right for these.
    const std::string name = op->operands[i].name;
    const int axis = name == "y" || name == "codewords" ? 1 : 0;
    call.ExpectRefused(i, DLO_ERROR_VALUE, axis == 0 ? "has shape [1" : ", 1]; expected",
                       [=](auto &t) { t.dl_tensor.shape[axis] = 1; });
    if (op->operands[i].flags & DLO_BROADCAST && op->operands[i].flags & DLO_OPTIONAL) return;
    call.ExpectRefused(i, DLO_ERROR_VALUE, "has shape", [](auto &t) { --t.dl_tensor.ndim; });
  });
}

TEST(Refusals, WrongDevices) {
  ForEachOperand([](SpoiltCall &call, const dlo_op *, int i) {
    call.ExpectRefused(i, DLO_ERROR_VALUE, "device type",
                       [](auto &t) { t.dl_tensor.device.device_type = kDLVulkan; });
    call.ExpectRefused(i, DLO_ERROR_VALUE, "cuda:0",
                       [](auto &t) { t.dl_tensor.device.device_type = kDLCUDA; });
  });
}

TEST(Refusals, ResultsThatCannotBeWritten) {
  ForEachOperand([](SpoiltCall &call, const dlo_op *op, int i) {
    if (i < op->input_count) return;
    for (const uint64_t flag : {DLPACK_FLAG_BITMASK_READ_ONLY, DLPACK_FLAG_BITMASK_IS_COPIED}) {
      call.ExpectRefused(i, DLO_ERROR_VALUE, "writable", [=](auto &t) { t.flags = flag; });
    }
    call.ExpectRefused(i, DLO_ERROR_VALUE, "overlaps itself",
                       [](auto &t) { t.dl_tensor.strides[0] = 0; });
    for (int other = 0; other < i; ++other) {
      if (!call.Accesses(other)) continue;
      call.ExpectRefused(
          i, DLO_ERROR_VALUE, std::string("overlaps ") + op->operands[other].name,
          [&](auto &t) { t.dl_tensor.byte_offset = call.tensor(other).byte_offset + 8; });
    }
  });
}

// Against the definition: whether any byte is shared.
TEST(Refusals, NoOverlapOfRandomViewsIsMissed) {
  Random random(1);
  Tensor memory(nullptr, DLO_F32, {400});
  const dlo_axes no_axes = {&memory->dl_tensor.ndim, 0, false};
  int accepted = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const Shape shape = {random.Between(1, 4), random.Between(1, 4)};
    const Shape x_strides = {random.Between(-12, 12), random.Between(-4, 4)};
    const Shape out_strides = {random.OneIn(2) ? x_strides[0] : random.Between(-12, 12),
                               random.Between(-4, 4)};
    const int64_t distance = random.Between(-20, 20);
    if (dlo_sum(memory.View(200, shape, x_strides), &no_axes,
                memory.View(200 + distance, shape, out_strides), nullptr) != DLO_OK) {
      continue;
    }
    ++accepted;
    std::set<int64_t> used;
    for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
      used.insert(i / shape[1] * x_strides[0] + i % shape[1] * x_strides[1]);
    }
    for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
      ASSERT_TRUE(
          used.insert(distance + i / shape[1] * out_strides[0] + i % shape[1] * out_strides[1])
              .second)
          << "trial " << trial;
    }
  }
  EXPECT_GT(accepted, 2000);
}

TEST(Refusals, MissingTensors) {
  Tensor x(nullptr, DLO_F32, {2, 3});
  Tensor row(nullptr, DLO_F32, {3});
  Tensor column(nullptr, DLO_F32, {2});
  const DLManagedTensor borrowed = dlo_borrow(nullptr);
  EXPECT_REFUSED(dlo_chebyshev(nullptr, row, column, nullptr), DLO_ERROR_VALUE, "x is NULL");
  EXPECT_REFUSED(dlo_chebyshev(&borrowed, row, column, nullptr), DLO_ERROR_VALUE, "x is NULL");
  EXPECT_REFUSED(dlo_chebyshev(x, nullptr, column, nullptr), DLO_ERROR_VALUE, "center is NULL");
  EXPECT_REFUSED(dlo_chebyshev(x, row, nullptr, nullptr), DLO_ERROR_VALUE, "out is NULL");
  EXPECT_REFUSED(dlo_chebyshev_backward(column, x, row, nullptr, nullptr, nullptr), DLO_ERROR_VALUE,
                 "every result is NULL");
  EXPECT_REFUSED(dlo_sum_backward(row, nullptr, nullptr, nullptr), DLO_ERROR_VALUE,
                 "grad_x is NULL");
  EXPECT_REFUSED(dlo_freq_encode(x, nullptr, x, nullptr), DLO_ERROR_VALUE, "encoding is NULL");
  EXPECT_REFUSED(dlo_context_create(nullptr, nullptr), DLO_ERROR_VALUE, "context is NULL");
}

TEST(Refusals, BadAxes) {
  Tensor x(nullptr, DLO_F32, {2, 3});
  Tensor out(nullptr, DLO_F32, {2});
  const auto sum = [&](std::vector<int> axes, int count) {
    const dlo_axes given = {axes.data(), count, false};
    return dlo_sum(x, &given, out, nullptr);
  };
  EXPECT_REFUSED(sum({2}, 1), DLO_ERROR_VALUE, "axis 2 is out of range");
  EXPECT_REFUSED(sum({-3}, 1), DLO_ERROR_VALUE, "axis -3 is out of range");
  EXPECT_REFUSED(sum({INT32_MIN}, 1), DLO_ERROR_VALUE, "out of range");
  EXPECT_REFUSED(sum({1, 1}, 2), DLO_ERROR_VALUE, "axis 1 is repeated");
  EXPECT_REFUSED(sum({1, -1}, 2), DLO_ERROR_VALUE, "axis 1 is repeated");
  EXPECT_REFUSED(sum({1}, -1), DLO_ERROR_VALUE, "-1 entries");
  EXPECT_REFUSED(sum(std::vector<int>(9), 9), DLO_ERROR_VALUE, "9 entries");
  EXPECT_REFUSED(sum({0}, 1), DLO_ERROR_VALUE, "out has shape [2]; expected [3]");
  EXPECT_EQ(sum({1}, 1), DLO_OK);
}

TEST(Refusals, SizesAndNumbersOutOfRange) {
  Tensor x(nullptr, DLO_F32, {2, 3});
  Tensor out(nullptr, DLO_F32, {2, 1});
  Tensor indices(nullptr, DLO_I32, {2, 1});
  for (const int64_t k : {int64_t{0}, int64_t{4}, int64_t{-1}, INT64_MIN, INT64_MAX}) {
    EXPECT_REFUSED(dlo_lazy_kbest(x, k, out, indices, nullptr), DLO_ERROR_VALUE, "expected 1 to 3");
  }
  EXPECT_REFUSED(dlo_lazy_kbest(x.View(0, {2, 3000000000}, {1, 0}), 1, out, indices, nullptr),
                 DLO_ERROR_TYPE, "use int64");
  EXPECT_REFUSED(dlo_lazy_kbest(x.View(0, {}), 1, out, indices, nullptr), DLO_ERROR_VALUE,
                 "0 dimensions; expected at least 1");
  EXPECT_REFUSED(dlo_chebyshev(x.View(0, {2, 0}), x.View(0, {0}), out.View(0, {2}), nullptr),
                 DLO_ERROR_VALUE, "size 0");
  EXPECT_REFUSED(dlo_has_element(indices, 4294967295, out, nullptr), DLO_ERROR_VALUE,
                 "sentinel is 4294967295");
  EXPECT_REFUSED(dlo_moments(x, nullptr, NAN, out.View(0, {}), out.View(1, {}), nullptr),
                 DLO_ERROR_VALUE, "correction is nan");
}

TEST(Refusals, BadSelections) {
  Tensor x(nullptr, DLO_F32, {2, 3});
  Tensor values(nullptr, DLO_F32, {2, 1});
  Tensor indices(nullptr, DLO_I32, {2, 1});
  const auto select = [&](DLManagedTensor *from, int64_t k, dlo_selection selection = {-1}) {
    return dlo_topk(from, k, &selection, values, indices, nullptr);
  };
  for (const int64_t k : {int64_t{4}, int64_t{-1}, INT64_MIN, INT64_MAX}) {
    EXPECT_REFUSED(select(x, k), DLO_ERROR_VALUE, "expected 0 to 3");
  }
  EXPECT_REFUSED(select(x, 3, {0}), DLO_ERROR_VALUE, "expected 0 to 2, the size of axis 0");
  EXPECT_REFUSED(select(x, 1, {0}), DLO_ERROR_VALUE, "values has shape [2, 1]; expected [1, 3]");
  for (const int axis : {2, -3, INT32_MIN, INT32_MAX}) {
    EXPECT_REFUSED(select(x, 1, {axis}), DLO_ERROR_VALUE, "is out of range; x has 2 dimensions");
    EXPECT_REFUSED(dlo_topk_backward(values, indices, axis, x, nullptr), DLO_ERROR_VALUE,
                   "is out of range");
  }
  EXPECT_REFUSED(select(x.View(0, {}), 0), DLO_ERROR_VALUE, "0 dimensions; expected at least 1");
  EXPECT_REFUSED(select(x.View(0, {2, 3000000000}, {1, 0}), 1), DLO_ERROR_TYPE, "use int64");
  EXPECT_REFUSED(select(x.View(0, {2, 4000000001}, {1, 0}), 1), DLO_ERROR_VALUE,
                 "the most is 4000000000");
  EXPECT_REFUSED(select(Tensor(nullptr, DLO_I16, {2, 3}), 1), DLO_ERROR_TYPE, "int16");
  EXPECT_REFUSED(select(x, 1, {-1, false, false, Tensor(nullptr, DLO_I32, {3})}), DLO_ERROR_VALUE,
                 "lengths has shape [3]; expected [2]");
  EXPECT_REFUSED(select(x, 1, {-1, false, false, Tensor(nullptr, DLO_F32, {2})}), DLO_ERROR_TYPE,
                 "lengths");
  for (const double recall : Values{0, -1, 1.01, NAN, INFINITY}) {
    EXPECT_REFUSED(dlo_approx_topk(x, 1, recall, nullptr, values, indices, nullptr),
                   DLO_ERROR_VALUE, "expected above 0, and at most 1");
  }
  EXPECT_EQ(select(x, 1), DLO_OK);
}

TEST(Refusals, BadEncodings) {
  Tensor x(nullptr, DLO_F32, {1});
  Tensor out(nullptr, DLO_F32, {5});
  Tensor table(nullptr, DLO_F32, {513});
  const auto encode = [&](dlo_freq_encoding encoding) {
    return dlo_freq_encode(x, &encoding, out, nullptr);
  };
  EXPECT_REFUSED(encode({-1}), DLO_ERROR_VALUE, "degree is -1");
  EXPECT_REFUSED(encode({65}), DLO_ERROR_VALUE, "degree is 65");
  EXPECT_REFUSED(encode({3}), DLO_ERROR_VALUE, "expected [7]");
  EXPECT_REFUSED(encode({2, static_cast<dlo_freq_layout>(3)}), DLO_ERROR_VALUE, "layout is 3");
  EXPECT_REFUSED(encode({2, {}, static_cast<dlo_freq_input>(3)}), DLO_ERROR_VALUE, "input is 3");
  EXPECT_REFUSED(encode({2, {}, {}, table}), DLO_ERROR_VALUE, "both degree and frequencies");
  EXPECT_REFUSED(encode({0, {}, {}, table}), DLO_ERROR_VALUE, "513 entries");
  EXPECT_REFUSED(encode({2, {}, {}, nullptr, table}), DLO_ERROR_VALUE, "weights has shape [513]");
  const dlo_freq_encoding encoding = {2};
  EXPECT_REFUSED(dlo_freq_encode(x, &encoding, Tensor(nullptr, DLO_F64, {5}), nullptr),
                 DLO_ERROR_TYPE, "both or neither must be float64");
  for (const int order : {0, 9}) {
    EXPECT_REFUSED(dlo_freq_encode_tangent(x, x, &encoding, order, out, nullptr), DLO_ERROR_VALUE,
                   "expected 1 to 8");
  }
  EXPECT_EQ(encode(encoding), DLO_OK);
}

TEST(Refusals, ConfigsThatAreNotListed) {
  Tensor x(nullptr, DLO_F32, {2}, {1, 2});
  Tensor out(nullptr, DLO_F32, {}, {9});
  const std::pair<const char *, const char *> faults[] = {
      {"fastest", "fastest"},
      {"cpu", "threads"},
      {"cpu threads=3", "threads=3"},
      {"cpu threads=1 threads=1", "repeats"},
      {"cpu threads=1 %s%n=1", "%s%n=1"},
  };
  Options options(nullptr);
  for (const auto &[config, cause] : faults) {
    options->config = config;
    EXPECT_REFUSED(dlo_sum(x, nullptr, out, options), DLO_ERROR_VALUE, cause);
  }
  EXPECT_THAT(out.Read(), ElementsAre(9));
}

// Prints the message of a call on a GPU that the driver, if there is one, does not show.
[[noreturn]] void CallWithoutGpu() {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  Tensor x(nullptr, DLO_F32, {2}, {1, 2});
  Tensor out(nullptr, DLO_F32, {});
  x->dl_tensor.device = out->dl_tensor.device = {kDLCUDA, 0};
  const bool refused = dlo_sum(x, nullptr, out, nullptr) == DLO_ERROR_DEVICE;
  std::fputs(dlo_last_error(), stderr);
  x->dl_tensor.device = out->dl_tensor.device = {kDLCPU, 0};
  const bool usable = dlo_sum(x, nullptr, out, nullptr) == DLO_OK && out.Read()[0] == 3;
  std::_Exit(refused && usable ? 0 : 1);
}

TEST(Refusals, NoDriverOrDevice) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process.
  EXPECT_EXIT(CallWithoutGpu(), testing::ExitedWithCode(0), "sum: .*CUDA driver");
}

using GpuRefusals = OnGpu;

TEST_F(GpuRefusals, ScratchAndDevicesThatDoNotFit) {
  Tensor x(gpu, DLO_F32, {1 << 22}, {1, 2});
  Tensor out(gpu, DLO_F32, {}, {9});
  dlo_query query = {};
  dlo_options ask = {};
  ask.query = &query;
  ASSERT_OK(dlo_sum(x, nullptr, out, &ask));
  ASSERT_GT(query.scratch_bytes, 0U);
  const std::string needed = "needs " + std::to_string(query.scratch_bytes);
  EXPECT_REFUSED(dlo_sum(x, nullptr, out, nullptr), DLO_ERROR_VALUE, needed);
  EXPECT_REFUSED(dlo_sum(x, nullptr, out, Options(gpu, query.scratch_bytes - 1)), DLO_ERROR_VALUE,
                 needed);
  Options options(gpu, query.scratch_bytes);
  dlo_options shifted = *options.operator->();
  shifted.scratch = static_cast<char *>(shifted.scratch) + 4;
  EXPECT_REFUSED(dlo_sum(x, nullptr, out, &shifted), DLO_ERROR_VALUE, "multiple of 16");

  out->dl_tensor.device.device_id = 99;
  EXPECT_REFUSED(dlo_sum(x, nullptr, out, options), DLO_ERROR_VALUE, "expected one device");
  x->dl_tensor.device.device_id = 99;
  EXPECT_REFUSED(dlo_sum(x, nullptr, out, options), DLO_ERROR_DEVICE, "no device cuda:99");
  EXPECT_THAT(out.Read(), ElementsAre(9));

  x->dl_tensor.device.device_id = out->dl_tensor.device.device_id = 0;
  ASSERT_OK(dlo_sum(x, nullptr, out, options));
  EXPECT_THAT(out.Read(), ElementsAre(3));
}

}  // namespace
}  // namespace dlo_test
