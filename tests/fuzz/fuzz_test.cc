#include <gtest/gtest.h>

#include "tests/random.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

namespace {

// In a child, whose many refusals then go unprinted.
TEST(Fuzz, RandomInputsAreRefusedOrServed) {
  const auto feed = [] {
    dlo_test::Random random(GTEST_FLAG_GET(random_seed));
    for (int i = 0; i < 30000; ++i) {
      std::vector<uint8_t> input(random.Between(4, 40));
      for (uint8_t &byte : input) byte = random.Below(256);
      LLVMFuzzerTestOneInput(input.data(), input.size());
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(feed(), testing::ExitedWithCode(0), "");
}

}  // namespace
