// The checker must catch each kind of fault, or the other tests prove nothing.
#include "tuner/check/checker.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <functional>
#include <memory>

#include "dlpack_ops/config.h"
#include "kernels/error.h"
#include "tests/gpu.h"
#include "tests/plans.h"

namespace dlo_test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Checker : public OnEachDevice {
 protected:
  enum { kX, kOut };

  void SetUp() override {
    OnEachDevice::SetUp();
    if (GetParam() && gpu == nullptr) return;
    current = this;
    checker.reset(dlo_checker_create(gpu));
    ASSERT_TRUE(checker != nullptr) << dlo_failure();
  }

  // Loads a copy of the op that runs `damage` after its kernel, or in place of it.
  void Load(const char *name, const char *spec, dlo_data data, dlo_view_kind results = {}) {
    real = dlo_find_op(name);
    solver = *real->solver;
    solver.cpu = [](const dlo_problem *problem, int threads) {
      return current->Damage(!current->runs_kernel || current->real->solver->cpu(problem, threads));
    };
    faulty = *real;
    faulty.solver = &solver;
    const dlo_recipe recipe = {&faulty, spec, DLO_F32, DLO_VIEW_CONTIGUOUS, results, data, 1};
    loaded = dlo_checker_load(checker.get(), &recipe);
    ASSERT_TRUE(loaded != nullptr) << dlo_failure();
  }

  struct Verdict {
    bool passed;
    uint64_t digest;
    std::string message;
  };

  Verdict Verify(std::function<void()> action = [] {}) {
    static const dlo_variant variant = {
        "faulty", {}, nullptr, [](const dlo_job *job, const dlo_config *) {
          const dlo_config config = job->solver->heuristic(job);
          return current->Damage(!current->runs_kernel || config.variant->run(job, &config));
        }};
    damage = std::move(action);
    const dlo_config config = {&variant, {1}};
    dlo_verdict verdict = {};
    EXPECT_TRUE(dlo_checker_verify(checker.get(), &config, 1, &verdict)) << dlo_failure();
    EXPECT_EQ(verdict.passed, verdict.message[0] == '\0');
    return {verdict.passed, verdict.digest, verdict.message};
  }

  bool Damage(bool ran) const {
    damage();
    return ran;
  }

  void Copy(void *to, const void *from, size_t bytes) const {
    if (gpu == nullptr) {
      std::memcpy(to, from, bytes);
      return;
    }
    const auto stream = static_cast<CUstream>(dlo_checker_stream(checker.get()));
    EXPECT_CUDA(cuMemcpyAsync(CUdeviceptr(to), CUdeviceptr(from), bytes, stream));
    EXPECT_CUDA(cuStreamSynchronize(stream));
  }

  char *Element(int operand, int64_t offset) const {
    const DLTensor &tensor = loaded->tensor[operand];
    return static_cast<char *>(tensor.data) + tensor.byte_offset + offset * sizeof(float);
  }

  void Set(int operand, int64_t offset, float value) const {
    Copy(Element(operand, offset), &value, sizeof value);
  }

  float Get(int operand, int64_t offset) const {
    float value = 0;
    Copy(&value, Element(operand, offset), sizeof value);
    return value;
  }

  static inline Checker *current;
  std::unique_ptr<dlo_checker, void (*)(dlo_checker *)> checker = {nullptr, dlo_checker_destroy};
  const dlo_op *real = nullptr;
  dlo_op faulty = {};
  dlo_solver solver = {};
  const dlo_case *loaded = nullptr;
  std::function<void()> damage;
  bool runs_kernel = true;
};

INSTANTIATE_ON_EACH_DEVICE(Checker);

TEST_P(Checker, NamesTheFirstWrongElement) {
  Load("sum", "3x500x4 axis=2", DLO_DATA_CONSTANT);
  EXPECT_EQ(Verify().message, "");
  const auto spoil = [&] {
    Set(kOut, 1400, 1);
    Set(kOut, 507, 12.000001F);
  };
  EXPECT_EQ(Verify(spoil).message, "out[1,7] is 12.000001, expected 12 (2 wrong)");
  EXPECT_THAT(Verify([&] { Set(kOut, 0, NAN); }).message, StartsWith("out[0,0] is nan"));
}

TEST_P(Checker, SeesResultsThatWereNotWritten) {
  Load("sum", "9x4 axis=1", DLO_DATA_SPECIAL);
  EXPECT_EQ(Verify().message, "");
  runs_kernel = false;
  EXPECT_THAT(Verify().message, testing::MatchesRegex("out.0. is unwritten.*.9 wrong."));
}

TEST_P(Checker, SeesOneTermMissingFromASum) {
  Load("sum", "10000", DLO_DATA_NORMAL);
  EXPECT_FALSE(Verify([&] { Set(kOut, 0, Get(kOut, 0) - 0.05F); }).passed);
}

TEST_P(Checker, HoldsFeaturesToOneMillionth) {
  Load("freq_encode", "100x3 degree=16", DLO_DATA_HUNDRED);
  const int out = real->input_count;
  EXPECT_EQ(Verify().message, "");
  EXPECT_FALSE(Verify([&] { Set(out, 98, Get(out, 98) + 2.1e-6F); }).passed);
}

TEST_P(Checker, SeesAVarianceThatCancelled) {
  Load("moments", "8x16 axis=1", DLO_DATA_FAR);
  const auto use_sums_of_squares = [&] {
    for (int row = 0; row < 8; ++row) {
      float sum = 0;
      float squares = 0;
      for (int i = 0; i < 16; ++i) {
        const float x = Get(kX, 16 * row + i);
        sum += x;
        squares += x * x;
      }
      Set(2, row, squares / 16 - (sum / 16) * (sum / 16));
    }
  };
  EXPECT_THAT(Verify(use_sums_of_squares).message, testing::MatchesRegex("variance.*[678] wrong."));
}

TEST_P(Checker, SeesStrayWritesAndUndoesThem) {
  Load("sum", "9x4 axis=1", DLO_DATA_NORMAL, DLO_VIEW_STEPPED);
  const uint64_t digest = Verify().digest;
  for (const int64_t offset : {-1, 3, 17, 200}) {
    EXPECT_THAT(Verify([&] { Set(kOut, offset, 0); }).message,
                StartsWith("wrote outside out, at byte " + std::to_string(4 * offset)));
  }
  for (const int64_t offset : {-1, 35, 36}) {
    EXPECT_THAT(Verify([&] { Set(kX, offset, 0); }).message, HasSubstr("the input x"));
  }
  char *const scratch = static_cast<char *>(loaded->scratch);
  for (char *const address : {scratch - 1, scratch + loaded->call.scratch_bytes}) {
    EXPECT_THAT(Verify([&] { Copy(address, "", 1); }).message, StartsWith("wrote outside scratch"));
  }
  const Verdict clean = Verify();
  EXPECT_EQ(clean.message, "");
  EXPECT_EQ(clean.digest, digest);
}

TEST_P(Checker, DigestsTellApartResultsThatBothPass) {
  Load("sum", "2x1000 axis=1", DLO_DATA_NORMAL);
  const Verdict nudged = Verify([&] { Set(kOut, 1, std::nextafter(Get(kOut, 1), 0.0F)); });
  EXPECT_EQ(nudged.message, "");
  EXPECT_NE(nudged.digest, Verify().digest);
}

TEST_P(Checker, CopiesHaveTheInputsInMemoryOfTheirOwn) {
  Load("sum", "9x4 axis=1", DLO_DATA_NORMAL);
  const ContextScope scope(gpu);
  const float last = Get(kX, 35);
  const char *const original = Element(kX, 0);
  const dlo_case *copies = dlo_checker_copy(checker.get(), 2);
  ASSERT_TRUE(copies != nullptr) << dlo_failure();
  loaded = &copies[1];
  EXPECT_EQ(Get(kX, 35), last);
  EXPECT_NE(Element(kX, 0), original);
  EXPECT_EQ(loaded->call.problem.data[kX], Element(kX, 0));
}

TEST_P(Checker, TakesTheDataFromTheSpecAndOrdersItAlongTheAxis) {
  Load("topk", "8x2 k=1 axis=0 data=descending", DLO_DATA_CONSTANT);
  const ContextScope scope(gpu);
  for (int i = 0; i < 16; ++i) EXPECT_EQ(Get(kX, i), 3 - (i >> 1));
}

TEST_P(Checker, SeesATieGoToTheWrongIndex) {
  Load("topk", "100 k=2 index_dtype=int32", DLO_DATA_CONSTANT);
  EXPECT_EQ(Verify().message, "");
  const int32_t later = 2;
  EXPECT_EQ(Verify([&] { Copy(Element(3, 1), &later, sizeof later); }).message,
            "indices[1] is 2, expected 1 (1 wrong)");
}

// Loads a recipe, and returns the digest of its default's results once they have passed.
uint64_t CheckedDigest(dlo_checker *checker, const dlo_recipe &recipe) {
  const dlo_case *loaded = dlo_checker_load(checker, &recipe);
  EXPECT_NE(loaded, nullptr) << dlo_failure();
  if (loaded == nullptr) return 0;
  const dlo_config config = dlo_default_config(&loaded->call);
  dlo_verdict verdict = {};
  EXPECT_TRUE(dlo_checker_verify(checker, &config, 1, &verdict)) << dlo_failure();
  EXPECT_TRUE(verdict.passed) << verdict.message;
  return verdict.digest;
}

TEST_P(Checker, AnAnnouncementChangesNoLoad) {
  const dlo_op *topk = dlo_find_op("topk");
  const dlo_recipe recipes[] = {
      {topk, "40x3000 k=8", DLO_F32},
      {topk, "40x3000 k=9", DLO_F32},
      {topk, "40x3000 k=8", DLO_BF16},
      {.op = topk, .spec = "40x3000 k=8", .dtype = DLO_F32, .inputs = DLO_VIEW_STEPPED},
      {.op = topk, .spec = "40x3000 k=8", .dtype = DLO_F32, .results = DLO_VIEW_STEPPED},
      {.op = topk, .spec = "40x3000 k=8", .dtype = DLO_F32, .data = DLO_DATA_MASKED},
      {.op = topk, .spec = "40x3000 k=8", .dtype = DLO_F32, .seed = 1},
      {dlo_find_op("lazy_kbest"), "40x3000 k=8", DLO_F32},
  };
  const uint64_t first = CheckedDigest(checker.get(), recipes[0]);
  for (const dlo_recipe &recipe : recipes) {
    const uint64_t digest = CheckedDigest(checker.get(), recipe);
    dlo_checker_announce(checker.get(), &recipe);
    EXPECT_EQ(CheckedDigest(checker.get(), recipes[0]), first);
    EXPECT_EQ(CheckedDigest(checker.get(), recipe), digest);
  }
}

TEST_P(Checker, TheLoadedCaseIsCheckedWhileTheNextIsMade) {
  Load("sum", "3x500x4 axis=2", DLO_DATA_CONSTANT);
  static const dlo_recipe next = {dlo_find_op("moments"), "2000x1000 axis=1", DLO_F32};
  dlo_checker_announce(checker.get(), &next);
  EXPECT_EQ(Verify().message, "");
  EXPECT_EQ(Verify([&] { Set(kOut, 507, 1); }).message, "out[1,7] is 1, expected 12 (1 wrong)");
}

TEST_P(Checker, TheLoadReportsWhatIsWrongWithAnAnnouncedRecipe) {
  const dlo_recipe recipe = {dlo_find_op("topk"), "4x4 k=5", DLO_F32};
  dlo_checker_announce(checker.get(), &recipe);
  dlo_fail("an earlier failure");
  EXPECT_EQ(dlo_checker_load(checker.get(), &recipe), nullptr);
  EXPECT_THAT(dlo_failure(), HasSubstr("k is 5"));
}

TEST(Spec, ABadWordIsNamed) {
  const std::pair<const char *, const char *> faults[] = {
      {"", "shape"},
      {"3xx4", "shape"},
      {"3x4 colour=red", "\"colour=red\""},
      {"3x4 degree=many", "\"degree=many\""},
      {"3x4 degree=2 layout=other", "\"layout=other\""},
      {"3x4 degree=2 +x", "\"+x\""},
      {"3x4 degree=2 batch=3", "\"batch=3\""},
      {"3x4 degree=2 data=ascending", "\"data=ascending\""},
      {"3x4 +frequencies", "F=4"},
      {"() degree=2", "at least 1"},
      {"3x4 degree=99", "degree is 99"},
  };
  for (const auto &[spec, cause] : faults) {
    const dlo_recipe recipe = {dlo_find_op("freq_encode"), spec, DLO_F32};
    dlo_case made;
    EXPECT_FALSE(dlo_make_case(&recipe, nullptr, nullptr, &made)) << spec;
    EXPECT_THAT(dlo_failure(), HasSubstr(cause));
  }
}

TEST(Spec, ADerivativeTakesItsShapesFromItsPrimal) {
  const dlo_recipe recipe = {dlo_find_op("chebyshev_backward"),
                             "2x5x3 batch=1 shared=center -grad_x", DLO_F16, DLO_VIEW_TRANSPOSED};
  dlo_case made;
  ASSERT_TRUE(dlo_make_case(&recipe, nullptr, nullptr, &made)) << dlo_failure();
  const auto shape_of = [&](int operand) {
    return std::vector<int64_t>(made.shape[operand],
                                made.shape[operand] + made.tensor[operand].ndim);
  };
  EXPECT_THAT(shape_of(0), testing::ElementsAre(2, 5));
  EXPECT_THAT(shape_of(2), testing::ElementsAre(1, 3));
  EXPECT_EQ(made.call.tensor[3], nullptr);
  EXPECT_THAT(shape_of(4), testing::ElementsAre(2, 3));
  EXPECT_THAT(std::vector<int64_t>(made.strides[1], made.strides[1] + 3),
              testing::ElementsAre(1, 2, 10));
}

}  // namespace
}  // namespace dlo_test
