// A GPU call only enqueues work, on the caller's stream, from any thread.
#include <gmock/gmock.h>

#include <cstdlib>
#include <thread>

#include "dlpack_ops/config.h"
#include "kernels/error.h"
#include "tests/tensor.h"
#include "tuner/check/checker.h"

namespace dlo_test {
namespace {

using testing::ElementsAre;

using GpuStreams = OnGpu;

// Long enough to be summed by more than one kernel.
constexpr int64_t kLength = 1 << 21;

// A stream that does not wait for the null stream, in the GPU's context.
class SideStream {
 public:
  explicit SideStream(const dlo_gpu *gpu) : scope_(gpu) {
    EXPECT_CUDA(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING));
  }
  ~SideStream() { EXPECT_CUDA(cuStreamDestroy(stream_)); }

  operator CUstream() const { return stream_; }

 private:
  ContextScope scope_;
  CUstream stream_ = nullptr;
};

// In global mode a capture fails on any allocation, synchronisation or work on the null stream.
template <typename Work>
CUgraphExec Capture(CUstream stream, const Work &work) {
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  EXPECT_CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  work();
  EXPECT_CUDA(cuStreamEndCapture(stream, &graph));
  if (graph == nullptr) return nullptr;
  EXPECT_CUDA(cuGraphInstantiate(&executable, graph, 0));
  EXPECT_CUDA(cuGraphDestroy(graph));
  return executable;
}

TEST_F(GpuStreams, ACallFollowsEarlierWorkOnItsStream) {
  const SideStream stream(gpu);
  constexpr size_t kBusyBytes = 1 << 30;
  const std::shared_ptr<char> busy = Allocate(gpu, kBusyBytes);
  Tensor x(gpu, DLO_F32, {kLength});
  const Tensor ones(gpu, DLO_F32, {kLength}, Values(kLength, 1));
  Tensor out(gpu, DLO_F32, {});
  Options options(gpu);
  options->stream = stream;
  // Loading a kernel may wait for the device, which would hide a launch on the wrong stream.
  ASSERT_OK(dlo_sum(x, nullptr, out, options));
  for (int i = 0; i < 20; ++i)
    EXPECT_CUDA(cuMemsetD8Async(CUdeviceptr(busy.get()), i, kBusyBytes, stream));
  EXPECT_CUDA(cuMemcpyAsync(CUdeviceptr(x.address()), CUdeviceptr(ones.address()),
                            kLength * sizeof(float), stream));
  ASSERT_OK(dlo_sum(x, nullptr, out, options));
  EXPECT_CUDA(cuStreamSynchronize(stream));
  EXPECT_THAT(out.Read(), ElementsAre(kLength));
}

TEST_F(GpuStreams, AThreadWithoutAContextIsLeftWithoutOne) {
  Tensor x(gpu, DLO_F32, {3}, {1, 2, 4});
  Tensor out(gpu, DLO_F32, {});
  const Options options(gpu);
  std::thread([&] {
    ASSERT_OK(dlo_sum(x, nullptr, out, options));
    CUdevice device = 0;
    EXPECT_EQ(dlo_cuda_driver()->cuCtxGetDevice(&device), CUDA_ERROR_INVALID_CONTEXT);
  }).join();
  EXPECT_THAT(out.Read(), ElementsAre(7));
}

TEST_F(GpuStreams, SixteenThreadsOnTheirOwnStreamsGetRightResults) {
  std::vector<std::thread> threads(16);
  for (size_t seed = 0; seed < threads.size(); ++seed) {
    threads[seed] = std::thread([&, seed] {
      dlo_checker *checker = dlo_checker_create(gpu);
      ASSERT_NE(checker, nullptr) << dlo_failure();
      for (const dlo_op *op : AllOps()) {
        const std::vector<std::string> &specs = FamilyOf(op).regimes;
        const dlo_recipe recipe = {
            op, specs[seed % specs.size()].c_str(), UsualDtype(op), {}, {}, {}, seed};
        const dlo_case *loaded = dlo_checker_load(checker, &recipe);
        ASSERT_NE(loaded, nullptr) << dlo_failure();
        const dlo_config config = dlo_default_config(&loaded->call);
        dlo_verdict verdict = {};
        EXPECT_TRUE(dlo_checker_verify(checker, &config, 1, &verdict)) << dlo_failure();
        EXPECT_STREQ(verdict.message, "") << op->name;
      }
      dlo_checker_destroy(checker);
    });
  }
  for (std::thread &thread : threads) thread.join();
}

void CaptureChangeAndReplay(const dlo_gpu *gpu) {
  const SideStream stream(gpu);
  Tensor x(gpu, DLO_F32, {kLength});
  Tensor out(gpu, DLO_F32, {}, {-1});
  Options options(gpu);
  options->stream = stream;
  CUgraphExec graph = Capture(stream, [&] { ASSERT_OK(dlo_sum(x, nullptr, out, options)); });
  ASSERT_NE(graph, nullptr);
  EXPECT_THAT(out.Read(), ElementsAre(-1));
  for (const double value : {3, 5}) {
    x.Write({value, value});
    EXPECT_CUDA(cuGraphLaunch(graph, stream));
    EXPECT_CUDA(cuStreamSynchronize(stream));
    EXPECT_THAT(out.Read(), ElementsAre(2 * value));
  }
  EXPECT_CUDA(cuGraphExecDestroy(graph));
}

// Checks each op's default config as a graph.
void CaptureEveryOp(const dlo_gpu *gpu) {
  static const dlo_variant as_graph = {
      "graph", {}, nullptr, [](const dlo_job *job, const dlo_config *) {
        const auto stream = static_cast<CUstream>(job->stream);
        const dlo_config config = job->solver->heuristic(job);
        bool ran = false;
        CUgraphExec graph = Capture(stream, [&] { ran = config.variant->run(job, &config); });
        if (graph == nullptr) return dlo_fail("the capture failed");
        EXPECT_CUDA(cuGraphLaunch(graph, stream));
        EXPECT_CUDA(cuGraphExecDestroy(graph));
        return ran;
      }};
  dlo_checker *checker = dlo_checker_create(gpu);
  ASSERT_NE(checker, nullptr) << dlo_failure();
  for (const dlo_op *op : AllOps()) {
    const dlo_recipe recipe = {op, FamilyOf(op).large[0].c_str(), UsualDtype(op)};
    const dlo_config config = {&as_graph};
    dlo_verdict verdict = {};
    EXPECT_TRUE(dlo_checker_load(checker, &recipe) != nullptr &&
                dlo_checker_verify(checker, &config, 1, &verdict))
        << op->name << ": " << dlo_failure();
    EXPECT_STREQ(verdict.message, "") << op->name;
  }
  dlo_checker_destroy(checker);
}

[[noreturn]] void CaptureFirstCalls(const dlo_gpu *gpu) {
  CaptureChangeAndReplay(gpu);
  CaptureEveryOp(gpu);
  const testing::TestResult &result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  if (result.Failed()) std::fputs(result.GetTestPartResult(0).message(), stderr);
  std::_Exit(result.Failed());
}

TEST_F(GpuStreams, TheFirstCallOfAProcessCanBeCaptured) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process.
  EXPECT_EXIT(CaptureFirstCalls(gpu), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace dlo_test
