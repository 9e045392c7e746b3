#include "tuner/tuner.h"

#include <algorithm>
#include <set>

#include "dlpack_ops/config.h"
#include "kernels/cpu/pool.h"
#include "tests/tuning/fixture.h"
#include "tuner/plan.h"
#include "tuner/store.h"
#include "tuner/tune.h"

namespace {

using Tuner = std::unique_ptr<dlo_tuner, void (*)(dlo_tuner *)>;

// The parameter says whether the device is a GPU.
class TunerTest : public TuningTest, public ::testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    TuningTest::SetUp();
    if (!GetParam()) return;
    gpu_ = dlo_cuda_gpu(0);
    if (gpu_ == nullptr) {
      const char *required = getenv("DLPACK_OPS_REQUIRE_GPU");
      ASSERT_FALSE(required != nullptr && std::string(required) == "1") << dlo_last_error();
      GTEST_SKIP() << dlo_last_error();
    }
  }

  const dlo_gpu *gpu_ = nullptr;
};

INSTANTIATE_TEST_SUITE_P(Devices, TunerTest, ::testing::Bool(),
                         [](const auto &info) { return info.param ? "gpu" : "cpu"; });

// The sizes give a ring that is too small for the cache, a long one and a short one.
TEST_P(TunerTest, TunesStoresAndLooksUp) {
  const Tuner tuner(dlo_tuner_create(gpu_), dlo_tuner_destroy);
  ASSERT_NE(tuner, nullptr) << dlo_last_error();
  for (const char *spec : {"64x33", "2048x256", "2048x1024"}) {
    const dlo_recipe recipe = {dlo_find_op("chebyshev"), spec, DLO_F32};
    const dlo_call *call = dlo_tuner_load(tuner.get(), &recipe);
    ASSERT_NE(call, nullptr) << dlo_last_error();
    const dlo_outcome *outcome = dlo_tuner_sweep(tuner.get(), {3, false});
    ASSERT_NE(outcome, nullptr) << dlo_last_error();
    ASSERT_EQ(outcome->failure_count, 0) << outcome->failures[0].verdict.message;
    int supported = 0;
    for (dlo_config config = {}; dlo_next_config(call->op, gpu_ != nullptr, &config);) {
      supported += dlo_config_supported(call, &config);
    }
    EXPECT_EQ(outcome->candidate_count, supported);
    EXPECT_GT(outcome->winner->median_us, 0);
    EXPECT_LE(outcome->winner->median_us, outcome->standard->median_us);

    dlo_db *db = nullptr;
    ASSERT_STREQ(dlo_db_open(path_.c_str(), &db).message, "");
    EXPECT_STREQ(dlo_store_outcome(db, dlo_tuner_device(tuner.get()), outcome).message, "");
    dlo_db_close(db);
    EXPECT_EQ(Sql("SELECT count(*) FROM timings WHERE config_id = (SELECT max(id) FROM configs)"),
              std::to_string(supported));

    char winner[DLO_CONFIG_TEXT_BYTES];
    dlo_format_config(&outcome->winner->config, winner);
    const dlo_query query = Explain(call);
    EXPECT_STREQ(query.source, "user");
    EXPECT_STREQ(query.config, winner);
    EXPECT_THAT(query.reason, HasSubstr("this bucket"));
  }
}

TEST_P(TunerTest, PlansCoverEveryOpWithOneProblemPerBucket) {
  for (const bool quick : {false, true}) {
    const dlo_plan_filter selection = {.gpu = gpu_, .quick = quick};
    dlo_plan plan;
    ASSERT_TRUE(dlo_make_plan(&selection, &plan)) << dlo_last_error();
    std::set<const dlo_op *> ops;
    std::set<dlo_key> keys;
    for (int i = 0; i < plan.count; ++i) {
      const dlo_recipe *recipe = &plan.problems[i].recipe;
      ops.insert(recipe->op);
      keys.insert(dlo_call_key(DryCall(recipe->op->name, recipe->spec, recipe->dtype).get()));
    }
    EXPECT_EQ(keys.size(), static_cast<size_t>(plan.count));
    dlo_free_plan(&plan);
    for (const dlo_op *const *op = dlo_ops; *op != nullptr; ++op) {
      EXPECT_EQ(ops.count(*op), 1U) << (*op)->name;
    }
  }
}

TEST(PlanTest, InterleavedOpsTakeTurns) {
  const dlo_op *const ops[] = {dlo_find_op("has_element"), dlo_find_op("chebyshev"), nullptr};
  const char *const shapes[] = {"4x8", "400x8", "40000x8", nullptr};
  const dlo_plan_filter filter = {.ops = ops, .shapes = shapes, .quick = true};
  dlo_plan plan;
  ASSERT_TRUE(dlo_make_plan(&filter, &plan)) << dlo_last_error();
  dlo_interleave_plan(&plan);
  ASSERT_EQ(plan.count, 6);
  for (int i = 0; i < plan.count; ++i) {
    EXPECT_EQ(plan.problems[i].recipe.op, ops[i % 2]);
    EXPECT_STREQ(plan.problems[i].recipe.spec, shapes[i / 2]);
  }
  dlo_free_plan(&plan);
}

TEST(PlanTest, AProblemIsPutOffOnlyOnce) {
  const dlo_op *const ops[] = {dlo_find_op("sum"), nullptr};
  const char *const shapes[] = {"1", "2", "3", "4", nullptr};
  const dlo_plan_filter filter = {.ops = ops, .shapes = shapes, .quick = true};
  dlo_plan plan;
  ASSERT_TRUE(dlo_make_plan(&filter, &plan)) << dlo_last_error();
  EXPECT_TRUE(dlo_put_off(&plan, 1));
  EXPECT_TRUE(dlo_put_off(&plan, 1));
  EXPECT_FALSE(dlo_put_off(&plan, 2));
  std::string order;
  for (int i = 0; i < plan.count; ++i) order += plan.problems[i].recipe.spec;
  EXPECT_EQ(order, "1423");
  dlo_free_plan(&plan);
}

TEST(SteadinessTest, UnsteadyTimingsAreStoredOnlyOnRequest) {
  const dlo_outcome steady = {.steady = true};
  const dlo_outcome unsteady = {};
  setenv("DLPACK_OPS_STORE_UNSTEADY", "1", 1);
  EXPECT_TRUE(dlo_is_steady_enough(&unsteady));
  unsetenv("DLPACK_OPS_STORE_UNSTEADY");
  EXPECT_FALSE(dlo_is_steady_enough(&unsteady));
  EXPECT_TRUE(dlo_is_steady_enough(&steady));
}

TEST(PlanTest, AnOpThatTakesFloatsIsTunedOnIntegersOnlyOnRequest) {
  const dlo_op *const ops[] = {dlo_find_op("topk"), nullptr};
  const auto dtypes_planned = [&](uint32_t asked) {
    const dlo_plan_filter filter = {.ops = ops, .dtypes = asked};
    dlo_plan plan;
    EXPECT_TRUE(dlo_make_plan(&filter, &plan)) << dlo_last_error();
    std::set<dlo_dtype> dtypes;
    for (int i = 0; i < plan.count; ++i) dtypes.insert(plan.problems[i].recipe.dtype);
    dlo_free_plan(&plan);
    return dtypes;
  };
  EXPECT_THAT(dtypes_planned(0), testing::ElementsAre(DLO_F32, DLO_F64));
  EXPECT_THAT(dtypes_planned(1 << DLO_I64), testing::ElementsAre(DLO_I64));
}

// By a scripted stopwatch one thread beats the default of all, except on the rows of `slow_on`.
class HardRowsTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (dlo_cpu_count() == 1) GTEST_SKIP() << "one CPU has only one config";
  }

  const dlo_outcome *Tune(dlo_data slow_data) {
    static dlo_data slow_on;
    slow_on = slow_data;
    dlo_tuner_stopwatch(tuner_.get())->round = [](dlo_stopwatch *, const dlo_ring *ring,
                                                  dlo_lane *lanes, int count) {
      const double one_thread_us = ring->cases->data == slow_on ? 200 : 50;
      for (int i = 0; i < count; ++i)
        lanes[i].us = lanes[i].config.param[DLO_THREADS] == 1 ? one_thread_us : 100;
      return true;
    };
    EXPECT_NE(dlo_tuner_load(tuner_.get(), &recipe_), nullptr) << dlo_last_error();
    EXPECT_EQ(dlo_tuner_sweep(tuner_.get(), {3, false})->winner->config.param[DLO_THREADS], 1);
    return dlo_tuner_try_hard_rows(tuner_.get());
  }

  dlo_op op_ = *dlo_find_op("topk");
  const dlo_recipe recipe_ = {&op_, "4x300 k=8", DLO_F32};
  const Tuner tuner_{dlo_tuner_create(nullptr), dlo_tuner_destroy};
};

TEST_F(HardRowsTest, AConfigThatIsSlowOnAnyKindDoesNotWin) {
  for (const dlo_data data : {DLO_DATA_ASCENDING, DLO_DATA_DESCENDING, DLO_DATA_CONSTANT,
                              DLO_DATA_CLUSTERED, DLO_DATA_MASKED}) {
    const dlo_outcome *outcome = Tune(data);
    EXPECT_EQ(outcome->winner, outcome->standard) << dlo_data_names[data];
  }
  const dlo_outcome *outcome = Tune(DLO_DATA_COUNT);
  EXPECT_EQ(outcome->failure_count, 0);
  EXPECT_EQ(outcome->winner->median_us, 50);
}

TEST_F(HardRowsTest, AConfigThatIsWrongOnThemIsReported) {
  dlo_solver solver = *op_.solver;
  solver.cpu = [](const dlo_problem *problem, int threads) {
    const auto *x = static_cast<const float *>(problem->data[0]);
    return (threads == 1 && std::is_sorted(x, x + 300)) ||
           dlo_find_op("topk")->solver->cpu(problem, threads);
  };
  op_.solver = &solver;
  const dlo_outcome *outcome = Tune(DLO_DATA_COUNT);
  ASSERT_EQ(outcome->failure_count, 1);
  EXPECT_THAT(outcome->failures[0].verdict.message, HasSubstr("data=ascending, values[0,0]"));
}

TEST(FaultyOpTest, AWrongConfigIsReportedAndNeverTimed) {
  static int wrong_runs;
  wrong_runs = 0;
  dlo_op op = *dlo_find_op("chebyshev");
  dlo_solver solver = *op.solver;
  solver.cpu = [](const dlo_problem *problem, int threads) {
    wrong_runs += threads == 1;
    return threads == 1 || dlo_find_op("chebyshev")->solver->cpu(problem, threads);
  };
  op.solver = &solver;
  const dlo_recipe recipe = {&op, "64x33", DLO_F32};
  const Tuner tuner(dlo_tuner_create(nullptr), dlo_tuner_destroy);
  ASSERT_NE(dlo_tuner_load(tuner.get(), &recipe), nullptr) << dlo_last_error();
  const dlo_outcome *outcome = dlo_tuner_sweep(tuner.get(), {3, false});
  ASSERT_NE(outcome, nullptr) << dlo_last_error();
  ASSERT_EQ(outcome->failure_count, 1);
  EXPECT_EQ(outcome->failures[0].config.param[DLO_THREADS], 1);
  EXPECT_THAT(outcome->failures[0].verdict.message, HasSubstr("out"));
  EXPECT_EQ(outcome->candidate_count, dlo_ceil_log2(dlo_cpu_count()));
  EXPECT_EQ(wrong_runs, 1);
}

}  // namespace
