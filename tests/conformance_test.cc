// Every op, dtype and variant against its reference. Tests are named <device>_<op>.<group>_<dtype>:
//
//   --gtest_filter='Gpu_sum.*'        one op
//   --gtest_filter='Gpu_*.Kernels_*'  each kernel once, quick enough for compute-sanitizer
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "dlpack_ops/dtype.h"
#include "kernels/error.h"
#include "tests/families.h"
#include "tests/gpu.h"
#include "tests/plans.h"
#include "tuner/check/checker.h"

namespace dlo_test {
namespace {

constexpr size_t kConfigsPerVariant = 10;
constexpr int kMostFailures = 3;

// The checkers last as long as the process, so that their memory is allocated once.
dlo_checker *CheckerOn(const dlo_gpu *gpu) {
  static dlo_checker *checkers[2];
  dlo_checker *&checker = checkers[gpu != nullptr];
  if (checker == nullptr) checker = dlo_checker_create(gpu);
  return checker;
}

// The default, some configs of each variant, and the first of those again.
std::vector<dlo_config> SampleConfigs(const dlo_call &call, uint64_t seed) {
  std::vector<dlo_config> sample = {dlo_default_config(&call)};
  if (call.empty) return sample;
  std::vector<dlo_config> configs = SupportedConfigs(call);
  std::map<const dlo_variant *, size_t> taken;
  for (Random random(seed); !configs.empty(); configs.pop_back()) {
    std::swap(configs[random.Below(configs.size())], configs.back());
    const size_t count = taken[configs.back().variant]++;
    if (count < kConfigsPerVariant) sample.push_back(configs.back());
    if (count == 0 && call.gpu != nullptr) sample.push_back(configs.back());
  }
  return sample;
}

class Conformance : public testing::Test {
 public:
  Conformance(bool on_gpu, std::function<void(Conformance &)> body)
      : on_gpu_(on_gpu), body_(std::move(body)) {}

  // Runs these configs, or a sample if there are none.
  void Check(const Case &problem, std::vector<dlo_config> configs = {}) {
    if (failures_ >= kMostFailures || HasFatalFailure()) return;
    const dlo_recipe recipe = problem.Recipe();
    const dlo_case *loaded = dlo_checker_load(CheckerOn(gpu), &recipe);
    ASSERT_TRUE(loaded != nullptr) << problem.Name() << ": " << dlo_failure();
    if (configs.empty()) configs = SampleConfigs(loaded->call, problem.seed);
    std::vector<dlo_verdict> verdicts(configs.size());
    if (!dlo_checker_verify(CheckerOn(gpu), configs.data(), configs.size(), verdicts.data())) {
      return FailAndGiveUpGpu(problem.Name() + ": " + dlo_failure());
    }
    for (const dlo_config &config : configs) variants_run.insert(config.variant);
    std::string fault = FindWrongResult(configs, verdicts);
    if (fault.empty()) fault = FindUnrepeatableBits(problem, configs, verdicts);
    if (fault.empty()) return;
    ++failures_;
    ADD_FAILURE() << problem.Name() << "\n" << fault;
  }

  const dlo_gpu *gpu = nullptr;
  std::set<const dlo_variant *> variants_run;

 private:
  void SetUp() override {
    gpu = on_gpu_ ? GpuOrSkip() : nullptr;
    if (on_gpu_ && gpu == nullptr) return;
    ASSERT_TRUE(CheckerOn(gpu) != nullptr) << dlo_failure();
  }

  void TestBody() override { body_(*this); }

  static std::string FindWrongResult(const std::vector<dlo_config> &configs,
                                     const std::vector<dlo_verdict> &verdicts) {
    std::string first;
    std::map<std::string, std::pair<int, int>> failed_of_all;
    for (size_t i = 0; i < configs.size(); ++i) {
      auto &[failed, all] = failed_of_all[configs[i].variant->name];
      ++all;
      failed += !verdicts[i].passed;
      if (!verdicts[i].passed && first.empty())
        first = Text(configs[i]) + ": " + verdicts[i].message;
    }
    if (first.empty()) return first;
    first += "; configs failed:";
    for (const auto &[variant, counts] : failed_of_all) {
      first +=
          " " + variant + " " + std::to_string(counts.first) + "/" + std::to_string(counts.second);
    }
    return first;
  }

  std::string FindUnrepeatableBits(const Case &problem, const std::vector<dlo_config> &configs,
                                   const std::vector<dlo_verdict> &verdicts) const {
    const SameBits same =
        problem.op->primal == nullptr ? FamilyOf(problem.op).same_bits : SameBits::kUnderOneConfig;
    std::map<std::string, uint64_t> digests;
    for (size_t i = 0; i < configs.size(); ++i) {
      const std::string config = Text(configs[i]);
      if (digests.emplace(config, verdicts[i].digest).first->second != verdicts[i].digest) {
        return config + ": two runs gave different bits";
      }
      if (same != SameBits::kUnderOneConfig && verdicts[i].digest != verdicts[0].digest) {
        return config + ": the bits differ from those of " + Text(configs[0]);
      }
    }
    if (same != SameBits::kEverywhere || gpu == nullptr ||
        DigestOnCpu(problem) == verdicts[0].digest)
      return "";
    return "the bits differ from the CPU's";
  }

  static uint64_t DigestOnCpu(const Case &problem) {
    const dlo_recipe recipe = problem.Recipe();
    const dlo_case *loaded = dlo_checker_load(CheckerOn(nullptr), &recipe);
    if (loaded == nullptr) return 0;
    const dlo_config config = dlo_default_config(&loaded->call);
    dlo_verdict verdict = {};
    dlo_checker_verify(CheckerOn(nullptr), &config, 1, &verdict);
    return verdict.digest;
  }

  bool on_gpu_;
  std::function<void(Conformance &)> body_;
  int failures_ = 0;
};

void Register(bool on_gpu, const dlo_op *op, const std::string &group, dlo_dtype dtype,
              const std::function<void(Conformance &)> &body) {
  const std::string suite = (on_gpu ? "Gpu_" : "Cpu_") + std::string(op->name);
  const std::string name = group + "_" + dlo_dtype_name(dtype);
  testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                        [=] { return new Conformance(on_gpu, body); });
}

void CheckEachKernel(Conformance &test, const dlo_op *op, dlo_dtype dtype) {
  for (const Run &run : CoveringRuns(op, dtype, *test.gpu)) test.Check(run.problem, run.configs);
  if (testing::Test::HasFailure()) return;
  for (const dlo_variant *const *variant = dlo_variants(op, true); *variant != nullptr; ++variant) {
    const std::string name = (*variant)->name;
    const bool lacks_float64 = name == "wide" || name == "huge" || name == "fused";
    if (dtype == DLO_F64 && lacks_float64) continue;
    EXPECT_TRUE(test.variants_run.count(*variant)) << "no case ran variant " << (*variant)->name;
  }
}

[[maybe_unused]] const bool registered = [] {
  for (const bool on_gpu : {false, true}) {
    for (const dlo_op *op : AllOps()) {
      for (const dlo_dtype dtype : DtypesOf(op)) {
        if (on_gpu) {
          Register(on_gpu, op, "Kernels", dtype,
                   [=](Conformance &test) { CheckEachKernel(test, op, dtype); });
        }
        for (const Group &group : Groups()) {
          Register(on_gpu, op, group.name, dtype, [=](Conformance &test) {
            for (const Case &problem : group.make(op, dtype)) test.Check(problem);
          });
        }
      }
    }
  }
  return true;
}();

}  // namespace
}  // namespace dlo_test
