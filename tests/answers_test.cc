// Results of the public API that can be worked out by hand.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <thread>

#include "kernels/topk/topk.h"
#include "tests/tensor.h"

namespace dlo_test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::IsNan;
using testing::Pointwise;

class Answers : public OnEachDevice {
 protected:
  Tensor Floats(Shape shape, const Values &values = {}) const {
    return {gpu, DLO_F32, std::move(shape), values};
  }
};

INSTANTIATE_ON_EACH_DEVICE(Answers);

TEST_P(Answers, Chebyshev) {
  const Options options(gpu);
  Tensor x = Floats({4, 3}, {1, 2, -1, 3, 0, 3, 1, 2, 3, NAN, 0, INFINITY});
  Tensor center = Floats({3}, {1, 2, 3});
  Tensor out = Floats({4});
  ASSERT_OK(dlo_chebyshev(x, center, out, options));
  EXPECT_THAT(out.Read(), ElementsAre(4, 2, 0, IsNan()));

  Tensor grad_x = Floats({3, 3});
  Tensor grad_center = Floats({3});
  ASSERT_OK(dlo_chebyshev_backward(Floats({3}, {1, 10, 100}), x.View(0, {3, 3}), center, grad_x,
                                   grad_center, options));
  EXPECT_THAT(grad_x.Read(), ElementsAre(0, 0, -1, 5, -5, 0, 0, 0, 0));
  EXPECT_THAT(grad_center.Read(), ElementsAre(-5, 5, 1));
  ASSERT_OK(dlo_chebyshev_backward(Floats({1}, {7}), x.View(0, {1, 3}), center, nullptr,
                                   grad_center, options));
  EXPECT_THAT(grad_center.Read(), ElementsAre(0, 0, 7));
}

TEST_P(Answers, PairsOfPoints) {
  const Options options(gpu);
  Tensor x = Floats({2, 1, 2}, {0, 0, 3, 4});
  Tensor y = Floats({3, 2}, {3, 4, 0, 0, 3, -4});
  Tensor matrix = Floats({2, 1, 3});
  ASSERT_OK(dlo_cdist(x, y, 2, matrix, options));
  EXPECT_THAT(matrix.Read(), ElementsAre(5, 0, 5, 0, 5, 8));

  Tensor distances = Floats({2, 1, 2});
  Tensor indices(gpu, DLO_I32, {2, 1, 2});
  ASSERT_OK(dlo_knn(x, y, 2, INFINITY, distances, indices, options));
  EXPECT_THAT(distances.Read(), ElementsAre(0, 4, 0, 4));
  EXPECT_THAT(indices.Read(), ElementsAre(1, 0, 0, 1));

  Tensor counts(gpu, DLO_I64, {2, 1});
  ASSERT_OK(dlo_count_within(x, y, {7}, 1, counts, options));
  EXPECT_THAT(counts.Read(), ElementsAre(3, 2));
  Tensor radii = Floats({2, 1}, {7, 9});
  ASSERT_OK(dlo_count_within(x, y, {0, radii, true}, 1, counts, options));
  EXPECT_THAT(counts.Read(), ElementsAre(1, 3));

  Tensor grad_x = Floats({2, 1, 2});
  Tensor grad_y = Floats({2, 3, 2});
  ASSERT_OK(dlo_cdist_backward(Floats({2, 1, 3}, {1, 2, 4, 8, 16, 32}), x, y, 1, grad_x, nullptr,
                               options));
  EXPECT_THAT(grad_x.Read(), ElementsAre(-5, 3, 16, 48));
  ASSERT_OK(dlo_knn_backward(Floats({2, 1, 2}, {1, 2, 4, 8}), indices, x, y, INFINITY, grad_x,
                             grad_y, options));
  EXPECT_THAT(grad_x.Read(), ElementsAre(0, -2, 0, 8));
  EXPECT_THAT(grad_y.Read(), ElementsAre(0, 2, 0, 0, 0, 0, 0, 0, 0, -8, 0, 0));
}

TEST_P(Answers, HasElementComparesAtFullWidth) {
  const Options options(gpu);
  Tensor out = Floats({3});
  ASSERT_OK(dlo_has_element(Tensor(gpu, DLO_I64, {3}, {-1, 4294967295, 0}), -1, out, options));
  EXPECT_THAT(out.Read(), ElementsAre(0, 1, 1));
  Tensor mask(gpu, DLO_BOOL, {3});
  ASSERT_OK(dlo_has_element(Tensor(gpu, DLO_U8, {3}, {1, 255, 127}), -1, mask, options));
  EXPECT_THAT(mask.Read(), ElementsAre(1, 0, 1));
}

TEST_P(Answers, Sum) {
  const Options options(gpu);
  Tensor x = Floats({2, 3, 2}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
  Tensor all = Floats({});
  ASSERT_OK(dlo_sum(x, nullptr, all, options));
  EXPECT_THAT(all.Read(), ElementsAre(78));

  const int ends[] = {-1, 0};
  const dlo_axes axes = {ends, 2, true};
  Tensor out = Floats({1, 3, 1});
  ASSERT_OK(dlo_sum(x, &axes, out, options));
  EXPECT_THAT(out.Read(), ElementsAre(18, 26, 34));
  ASSERT_OK(dlo_sum_backward(out, &axes, x, options));
  EXPECT_THAT(x.Read(), ElementsAre(18, 18, 26, 26, 34, 34, 18, 18, 26, 26, 34, 34));

  // A float16 accumulator would stop at 2048.
  Tensor half(gpu, DLO_F16, {});
  ASSERT_OK(dlo_sum(Tensor(gpu, DLO_F16, {60000}, Values(60000, 1)), nullptr, half, options));
  EXPECT_THAT(half.Read(), ElementsAre(60000));
}

TEST_P(Answers, Moments) {
  const Options options(gpu);
  Tensor x = Floats({2, 4}, {1, 2, 3, 6, 1e6 + 1, 1e6 + 2, 1e6 + 3, 1e6 + 6});
  const int last = 1;
  const dlo_axes axes = {&last, 1, false};
  Tensor mean = Floats({2});
  Tensor variance = Floats({2});
  ASSERT_OK(dlo_moments(x, &axes, 2, mean, variance, options));
  EXPECT_THAT(mean.Read(), ElementsAre(DoubleNear(3, 1e-6), DoubleNear(1e6 + 3, 0.07)));
  EXPECT_THAT(variance.Read(), ElementsAre(DoubleNear(7, 1e-5), DoubleNear(7, 0.1)));

  mean.Write({3, 1e6 + 3});
  Tensor grad_x = Floats({2, 4});
  ASSERT_OK(dlo_moments_backward(Floats({2}, {4, 0}), Floats({2}, {1, 2}), x, mean, &axes, 2,
                                 grad_x, options));
  EXPECT_THAT(grad_x.Read(), ElementsAre(-1, 0, 1, 4, -4, -2, 0, 6));
}

TEST_P(Answers, FreqEncodeLayouts) {
  const Options options(gpu);
  const double a = 0.125;
  const double b = -0.75;
  Tensor x = Floats({2}, {a, b});
  const auto encode = [&](dlo_freq_layout layout, dlo_freq_input input, int64_t width) {
    const dlo_freq_encoding encoding = {2, layout, input};
    Tensor out = Floats({width});
    EXPECT_EQ(dlo_freq_encode(x, &encoding, out, options), DLO_OK) << dlo_last_error();
    return out.Read();
  };
  EXPECT_THAT(encode(DLO_LAYOUT_NGP, DLO_INPUT_BY_LAYOUT, 10),
              Pointwise(DoubleNear(1e-6), {a, b, sin(a), sin(b), cos(a), cos(b), sin(2 * a),
                                           sin(2 * b), cos(2 * a), cos(2 * b)}));
  const double root = sqrt(0.5);
  EXPECT_THAT(encode(DLO_LAYOUT_TCNN, DLO_INPUT_BY_LAYOUT, 8),
              Pointwise(DoubleNear(1e-6),
                        Values{sin(M_PI / 8), cos(M_PI / 8), root, root, -root, -root, 1, 0}));
  EXPECT_THAT(encode(DLO_LAYOUT_NERFSTUDIO, DLO_INPUT_INCLUDED, 10),
              Pointwise(DoubleNear(1e-6), Values{root, 1, 1, 0, root, 0, 0, -1, a, b}));
}

TEST_P(Answers, FreqEncodeDerivatives) {
  const Options options(gpu);
  Tensor x = Floats({1}, {0.5});
  Tensor frequencies = Floats({1}, {3});
  Tensor weights = Floats({1}, {2});
  Tensor variance = Floats({1}, {0.25});
  const dlo_freq_encoding encoding = {0, {}, {}, frequencies, weights, variance};
  const double s = 2 * exp(-1.125) * sin(1.5);
  const double c = 2 * exp(-1.125) * cos(1.5);
  Tensor wide = Floats({3});
  ASSERT_OK(dlo_freq_encode(x, &encoding, wide, options));
  EXPECT_THAT(wide.Read(), Pointwise(DoubleNear(1e-6), {0.5, s, c}));
  ASSERT_OK(dlo_freq_encode_tangent(Floats({1}, {-1}), x, &encoding, 1, wide, options));
  EXPECT_THAT(wide.Read(), Pointwise(DoubleNear(1e-5), {-1.0, -3 * c, 3 * s}));

  wide.Write({5, 1, -2});
  Tensor grad_x = Floats({1});
  ASSERT_OK(dlo_freq_encode_backward(wide, x, &encoding, 1, grad_x, options));
  EXPECT_THAT(grad_x.Read(), ElementsAre(DoubleNear(5 + 3 * c + 6 * s, 1e-5)));
  ASSERT_OK(dlo_freq_encode_backward(wide, x, &encoding, 2, grad_x, options));
  EXPECT_THAT(grad_x.Read(), ElementsAre(DoubleNear(-9 * s + 18 * c, 1e-4)));
  ASSERT_OK(dlo_freq_encode_backward(wide, x, &encoding, 8, grad_x, options));
  EXPECT_THAT(grad_x.Read(), ElementsAre(DoubleNear(6561 * (s - 2 * c), 0.05)));
}

TEST_P(Answers, LazyKBest) {
  const Options options(gpu);
  Tensor values = Floats({3});
  Tensor indices(gpu, DLO_I64, {3});
  const auto select = [&](const Values &row) {
    Tensor x = Floats({static_cast<int64_t>(row.size())}, row);
    EXPECT_EQ(dlo_lazy_kbest(x, 3, values, indices, options), DLO_OK) << dlo_last_error();
    return indices.Read();
  };
  EXPECT_THAT(select({0.5, -INFINITY, -INFINITY, -INFINITY, -INFINITY}), ElementsAre(0, 1, 2));
  EXPECT_THAT(select(Values(8, NAN)), ElementsAre(0, 1, 2));
  EXPECT_THAT(select({INFINITY, -0.0, 2, -NAN, 0.0, 2}), ElementsAre(3, 1, 2));
  EXPECT_THAT(select({0, 0, 0, 9}), ElementsAre(3, 1, 2));
  EXPECT_THAT(values.Read(), ElementsAre(9, 0, 0));

  Tensor grad_x = Floats({4}, {7, 7, 7, 7});
  ASSERT_OK(dlo_lazy_kbest_backward(Floats({3}, {1, 2, 3}), indices, grad_x, options));
  EXPECT_THAT(grad_x.Read(), ElementsAre(0, 2, 3, 1));
}

TEST_P(Answers, TopkRanksAsAStableSort) {
  const Options options(gpu);
  Tensor values = Floats({4});
  Tensor indices(gpu, DLO_I64, {4});
  const auto select = [&](const Values &row, int64_t k, bool smallest = false) {
    Tensor x = Floats({static_cast<int64_t>(row.size())}, row);
    const dlo_selection selection = {0, smallest};
    EXPECT_EQ(dlo_topk(x, k, &selection, values.View(0, {k}), indices.View(0, {k}), options),
              DLO_OK)
        << dlo_last_error();
    return indices.View(0, {k}).Read();
  };
  EXPECT_THAT(select({0.5, -INFINITY, -INFINITY, -INFINITY, -INFINITY}, 3), ElementsAre(0, 1, 2));
  EXPECT_THAT(select(Values(8, NAN), 4), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(select({2, 2, 2, 3, 4}, 3), ElementsAre(4, 3, 0));
  EXPECT_THAT(values.View(0, {3}).Read(), ElementsAre(4, 3, 2));
  EXPECT_THAT(select({INFINITY, 1, -NAN, NAN}, 4), ElementsAre(2, 3, 0, 1));
  EXPECT_THAT(select({INFINITY, 1, -NAN, NAN}, 4, true), ElementsAre(1, 0, 2, 3));
  EXPECT_THAT(select({-0.0, 0.0, -0x1p-149, -0.0, 0x1p-149}, 4), ElementsAre(4, 0, 1, 3));
  const Values zeros = values.Read();
  EXPECT_TRUE(std::signbit(zeros[1]) && !std::signbit(zeros[2]) && std::signbit(zeros[3]));
}

TEST_P(Answers, TopkLosesNoWinnerAmongValuesThatShareTheirTopBits) {
  constexpr int64_t kLength = 262144;
  constexpr int64_t kCount = 2048;
  Random random(1);
  Values row(kLength);
  for (double &value : row) {
    value = (random.OneIn(1000) ? 2 : 1) + 0x1p-23 * static_cast<double>(random.Below(1 << 16));
  }
  std::vector<size_t> order(kLength);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return row[a] > row[b]; });
  Tensor indices(gpu, DLO_I32, {kCount});
  ASSERT_OK(
      dlo_topk(Floats({kLength}, row), kCount, nullptr, Floats({kCount}), indices, Options(gpu)));
  EXPECT_EQ(indices.Read(), Values(order.begin(), order.begin() + kCount));
}

TEST_P(Answers, TopkTellsApartIntegersThatADoubleCannot) {
  const int64_t row[] = {INT64_MAX - 1, INT64_MIN, INT64_MAX, INT64_MIN + 1};
  Tensor x(gpu, DLO_I64, {4});
  CopyBytes(gpu, x.address(), row, sizeof row);
  Tensor values(gpu, DLO_I64, {4});
  Tensor indices(gpu, DLO_I64, {4});
  ASSERT_OK(dlo_topk(x, 4, nullptr, values, indices, Options(gpu)));
  EXPECT_THAT(indices.Read(), ElementsAre(2, 0, 3, 1));
  int64_t sorted[4];
  CopyBytes(gpu, sorted, values.address(), sizeof sorted);
  EXPECT_THAT(sorted, ElementsAre(INT64_MAX, INT64_MAX - 1, INT64_MIN + 1, INT64_MIN));
}

TEST_P(Answers, TopkOfColumnsWithLengths) {
  const Options options(gpu);
  Tensor x = Floats({3, 4}, {1, 5, 7, 2, 3, 9, 7, -INFINITY, 2, 9, 7, 9});
  Tensor lengths(gpu, DLO_I32, {4}, {99, 1, -5, 2});
  Tensor values = Floats({2, 4});
  Tensor indices(gpu, DLO_I64, {2, 4});
  dlo_selection selection = {0, true, false, lengths};
  ASSERT_OK(dlo_topk(x, 2, &selection, values, indices, options));
  EXPECT_THAT(values.Read(), ElementsAre(1, 5, INFINITY, -INFINITY, 2, INFINITY, INFINITY, 2));
  selection.smallest = false;
  ASSERT_OK(dlo_approx_topk(x, 2, 0.5, &selection, values, indices, options));
  EXPECT_THAT(values.Read(), ElementsAre(3, 5, -INFINITY, 2, 2, -INFINITY, -INFINITY, -INFINITY));
  EXPECT_THAT(indices.Read(), ElementsAre(1, 0, -1, 0, 2, -1, -1, 1));
  ASSERT_OK(dlo_topk_backward(Floats({2, 4}, {1, 2, 3, 4, 5, 6, 7, 8}), indices, 0, x, options));
  EXPECT_THAT(x.Read(), ElementsAre(0, 2, 0, 4, 1, 0, 0, 8, 5, 0, 0, 0));
}

// The reference of approx_topk takes its buckets from the same functions as the kernels.
TEST(Buckets, HoldEachPositionOnceAndFillEachSlot) {
  constexpr uint32_t kStripes = 3;
  for (const uint32_t k : {2048U, 4097U, 50000U, 700001U}) {
    const int64_t count = dlo_count_buckets(100 * k, k, 0.9, DLO_F32);
    ASSERT_GT(count, k);
    const dlo_buckets buckets = dlo_buckets_of(count, DLO_F32);
    std::vector<int> uses(kStripes * count);
    for (uint32_t i = 0; i < uses.size(); ++i) {
      ++uses.at(dlo_bucket_position(&buckets, i % kStripes, i / kStripes));
    }
    EXPECT_EQ(uses, std::vector<int>(uses.size(), 1)) << k;
    int64_t grouped = 0;
    for (uint32_t group = 0; group < buckets.groups; ++group) {
      grouped += dlo_group_size(&buckets, group);
      EXPECT_LE(dlo_first_slot(&buckets, k, group + 1) - dlo_first_slot(&buckets, k, group),
                dlo_group_size(&buckets, group) + 1);
    }
    EXPECT_EQ(grouped, count);
    EXPECT_EQ(dlo_first_slot(&buckets, k, buckets.groups), k);
  }
}

TEST_P(Answers, ViewsAreReadAndWrittenInPlace) {
  const Options options(gpu);
  Tensor memory = Floats({9}, {-1, 1, 5, 2, 7, 3, 4, -1, -1});
  Tensor values = Floats({4}, {-1, -1, -1, -1});
  Tensor indices(gpu, DLO_I32, {2, 1});
  ASSERT_OK(
      dlo_lazy_kbest(memory.View(3, {2, 3}, {3, -1}), 1, values.View(1, {2, 1}), indices, options));
  EXPECT_THAT(values.Read(), ElementsAre(-1, 5, 7, -1));
  EXPECT_THAT(indices.Read(), ElementsAre(1, 2));

  // Columns of one matrix take turns in memory without overlapping.
  const int last = 1;
  const dlo_axes axes = {&last, 1, false};
  ASSERT_OK(dlo_sum(memory.View(0, {3, 2}, {3, 1}), &axes, memory.View(2, {3}, {3}), options));
  EXPECT_THAT(memory.Read(), ElementsAre(-1, 1, 0, 2, 7, 9, 4, -1, 3));
}

TEST_P(Answers, EmptyTensorsNeedNoMemory) {
  const Options options(gpu);
  const int first = 0;
  const dlo_axes axes = {&first, 1, false};
  Tensor none = Floats({0}).View(0, {0, 2}, {INT64_MAX, -7});
  none->dl_tensor.data = nullptr;
  Tensor out = Floats({2}, {5, 5});
  Tensor variance = Floats({2});
  ASSERT_OK(dlo_sum(none, &axes, out, options));
  EXPECT_THAT(out.Read(), ElementsAre(0, 0));
  ASSERT_OK(dlo_moments(none, &axes, 0, out, variance, options));
  EXPECT_THAT(out.Read(), ElementsAre(IsNan(), IsNan()));
  EXPECT_THAT(variance.Read(), ElementsAre(IsNan(), IsNan()));
  ASSERT_OK(dlo_chebyshev(none, out, Floats({0}), options));
}

TEST_P(Answers, VersionedTensorsMayBeReadOnlyInputs) {
  Tensor x = Floats({3}, {1, 2, 4});
  Tensor out = Floats({});
  const auto deleter = [](DLManagedTensorVersioned *) { ADD_FAILURE() << "a deleter was called"; };
  const DLManagedTensorVersioned read_only = {
      {1, 3}, nullptr, deleter, DLPACK_FLAG_BITMASK_READ_ONLY, x->dl_tensor};
  const DLManagedTensorVersioned newer = {{1, 99}, nullptr, deleter, 0, out->dl_tensor};
  const DLManagedTensor input = dlo_borrow(&read_only);
  DLManagedTensor result = dlo_borrow(&newer);
  ASSERT_OK(dlo_sum(&input, nullptr, &result, Options(gpu)));
  EXPECT_THAT(out.Read(), ElementsAre(7));
}

TEST_P(Answers, AQueryDescribesTheCallAndRunsNothing) {
  Tensor x = Floats({2, 5, 700});
  dlo_query query = {};
  dlo_options ask = {};
  ask.query = &query;
  ASSERT_OK(dlo_lazy_kbest(x, 3, nullptr, nullptr, &ask));
  ASSERT_EQ(query.result_count, 2);
  for (const auto &result : {query.results[0], query.results[1]}) {
    EXPECT_THAT(Shape(result.shape, result.shape + result.ndim), ElementsAre(2, 5, 3));
  }
  EXPECT_EQ(query.results[0].dtype.code, kDLFloat);
  EXPECT_EQ(query.results[1].dtype.code, kDLInt);
  EXPECT_EQ(query.results[1].dtype.bits, 64);
  EXPECT_THAT(query.config, testing::StartsWith(query.variant));
  EXPECT_STRNE(query.reason, "");

  Tensor values = Floats({2, 5, 3}, Values(30, 1));
  Tensor indices(gpu, DLO_I64, {2, 5, 3});
  const std::string config = query.config;
  ask.config = config.c_str();
  ASSERT_OK(dlo_lazy_kbest(x, 3, values, indices, &ask));
  EXPECT_STREQ(query.source, "override");
  EXPECT_EQ(values.Read(), Values(30, 1));

  Options exact(gpu, query.scratch_bytes);
  exact->config = config.c_str();
  ASSERT_OK(dlo_lazy_kbest(x, 3, values, indices, exact));
  EXPECT_EQ(values.Read(), Values(30, 0));
}

TEST_P(Answers, TheStrideOfAnAxisOfOneDoesNotCostTheFastPath) {
  Tensor x = Floats({1, 77});
  Tensor center = Floats({77});
  const auto config_for = [&](DLManagedTensor *tensor) {
    dlo_query query = {};
    dlo_options ask = {};
    ask.query = &query;
    EXPECT_EQ(dlo_chebyshev(tensor, center, nullptr, &ask), DLO_OK) << dlo_last_error();
    return std::string(query.config) + query.reason;
  };
  EXPECT_EQ(config_for(x.View(0, {1, 77}, {1, 1})), config_for(x));
}

TEST_P(Answers, ThreadsKeepTheirOwnResultsAndErrors) {
  constexpr int kThreads = 8;
  constexpr int64_t kLength = 300000;
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int id = 0; id < kThreads; ++id) {
    threads.emplace_back([this, id] {
      const Options options(gpu);
      Tensor x = Floats({kLength}, Values(kLength, id));
      Tensor out = Floats({});
      const int axis = id + 1;
      const dlo_axes wrong = {&axis, 1, false};
      for (int i = 0; i < 50; ++i) {
        ASSERT_OK(dlo_sum(x, nullptr, out, options));
        ASSERT_EQ(dlo_sum(x, &wrong, out, options), DLO_ERROR_VALUE);
        ASSERT_THAT(dlo_last_error(), testing::HasSubstr("axis " + std::to_string(axis)));
      }
      EXPECT_THAT(out.Read(), ElementsAre(id * kLength));
    });
  }
  for (std::thread &thread : threads) thread.join();
}

}  // namespace
}  // namespace dlo_test
