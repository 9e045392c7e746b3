#include "tests/gpu.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/error.h"

namespace dlo_test {
namespace {

bool gpu_given_up = false;

void Skip(const std::string &reason) { GTEST_SKIP() << reason; }

void Fail(const std::string &reason) { FAIL() << reason; }

// Lets a large GPU stand in for an older one.
void LowerLimits(const dlo_gpu *gpu) {
  const char *kibibytes = std::getenv("DLPACK_OPS_TEST_SHARED_KB");
  if (kibibytes == nullptr) return;
  int &limit = const_cast<dlo_gpu *>(gpu)->limits.max_opt_in_bytes;
  limit = std::min(limit, 1024 * std::stoi(kibibytes));
}

}  // namespace

const dlo_gpu *GpuOrSkip() {
  if (gpu_given_up) {
    Skip("an earlier test has failed by stopping the GPU");
    return nullptr;
  }
  const dlo_gpu *gpu = dlo_cuda_gpu(0);
  if (gpu == nullptr) {
    const char *required = std::getenv("DLPACK_OPS_REQUIRE_GPU");
    (required != nullptr && required == std::string("1") ? Fail : Skip)(dlo_failure());
  } else {
    LowerLimits(gpu);
  }
  return gpu;
}

void FailAndGiveUpGpu(const std::string &message) {
  gpu_given_up = true;
  Fail(message);
}

}  // namespace dlo_test
