#include "dlpack_ops/choice.h"

#include <atomic>
#include <thread>
#include <vector>

#include "dlpack_ops/config.h"
#include "tests/tuning/fixture.h"

namespace {

std::string Text(const dlo_config &config) {
  char text[DLO_CONFIG_TEXT_BYTES];
  dlo_format_config(&config, text);
  return text;
}

class ChoiceTest : public TuningTest {
 protected:
  std::string Source(const char *spec, dlo_dtype dtype = DLO_F32) const {
    return Explain(DryCall("chebyshev", spec, dtype).get()).source;
  }
};

TEST_F(ChoiceTest, ARowServesItsRegimeOnly) {
  Store(DryCall("chebyshev", "1048576x32"), "cpu threads=1");
  for (const char *near : {"1048576x32", "700000x24", "100000x64", "1000000000x32"}) {
    EXPECT_EQ(Source(near), "user") << near;
  }
  for (const char *far : {"1048576x4", "1048576x1024", "1024x32", "32x1048576", "1048576x31"}) {
    EXPECT_EQ(Source(far), "heuristic") << far;
  }
  EXPECT_EQ(Source("1048576x32", DLO_F64), "heuristic");
  EXPECT_STREQ(Explain(DryCall("sum", "1048576x32 axis=1").get()).source, "heuristic");
}

TEST_F(ChoiceTest, TheNearestRowWins) {
  Store(DryCall("chebyshev", "4096x64"), "cpu threads=1");
  Store(DryCall("chebyshev", "4096x512"), "cpu threads=1");
  EXPECT_THAT(Explain(DryCall("chebyshev", "4096x128").get()).reason, HasSubstr("<=64"));
  EXPECT_THAT(Explain(DryCall("chebyshev", "4096x256").get()).reason, HasSubstr("<=512"));
}

TEST_F(ChoiceTest, HalfPrecisionTypesShareRowsButPreferTheirOwn) {
  const DryCall half("chebyshev", "4096x64", DLO_F16);
  Store(DryCall("chebyshev", "4096x64", DLO_BF16), "cpu threads=1");
  EXPECT_STREQ(Explain(half.get()).source, "user");
  Store(half, "cpu threads=1");
  EXPECT_THAT(Explain(half.get()).reason, HasSubstr("(float16"));
}

TEST_F(ChoiceTest, RowsOfOtherDevicesAreNotUsed) {
  for (const char *change : {"device = 'another'", "multiprocessors = multiprocessors + 1"}) {
    Store(DryCall("chebyshev", "4096x64"), "cpu threads=1");
    Sql(std::string("UPDATE configs SET ") + change);
    EXPECT_EQ(Source("4096x64"), "heuristic") << change;
  }
}

TEST_F(ChoiceTest, WhereTheDefaultWonNeighboursGetTheirOwnDefault) {
  Store(DryCall("chebyshev", "4096x64"), "cpu threads=1", "cpu threads=1");
  const DryCall neighbour("chebyshev", "4096x128");
  const dlo_query query = Explain(neighbour.get());
  EXPECT_STREQ(query.source, "user");
  EXPECT_EQ(query.config, Text(dlo_default_config(neighbour.get())));
}

TEST_F(ChoiceTest, OverridesComeBeforeTheDatabase) {
  const DryCall call("chebyshev", "4096x64");
  Store(call, "cpu threads=1");
  dlo_config config;
  dlo_query query;
  ASSERT_EQ(dlo_choose(call.get(), ReadContext().get(), "cpu threads=1", &config, &query), DLO_OK);
  EXPECT_STREQ(query.source, "override");
  EXPECT_EQ(dlo_choose(call.get(), ReadContext().get(), "cpu threads=3", &config, nullptr),
            DLO_ERROR_VALUE);
  setenv("DLPACK_OPS_CONFIG", "cpu threads=1", 1);
  EXPECT_STREQ(Explain(call.get()).source, "override");
  setenv("DLPACK_OPS_CONFIG", "nonsense", 1);
  query = Explain(call.get());
  unsetenv("DLPACK_OPS_CONFIG");
  EXPECT_STREQ(query.source, "user");
  EXPECT_THAT(query.reason, HasSubstr("DLPACK_OPS_CONFIG was passed over"));
}

TEST_F(ChoiceTest, PinsNameOpsAndFallBackToTheHeuristic) {
  const DryCall call("chebyshev", "4096x64");
  const DryCall other("sum", "4096x64");
  Store(call, "cpu threads=1");
  const Context context = ReadContext();
  const auto choice = [&](const DryCall &of) {
    const dlo_query query = ExplainIn(context.get(), of.get());
    return std::string(query.source) + " " + query.config;
  };
  ASSERT_EQ(dlo_context_pin(context.get(), " sum : cpu threads=256 ;\r\n"), DLO_OK);
  EXPECT_EQ(choice(other), "override cpu threads=256");
  EXPECT_EQ(choice(call), "user cpu threads=1");
  ASSERT_EQ(dlo_context_pin(context.get(), "sum: cpu threads=2; heuristic"), DLO_OK);
  EXPECT_EQ(choice(other), "override cpu threads=2");
  EXPECT_EQ(choice(call), "override cpu threads=8");
  for (const char *bad : {"sun: heuristic", "sum: cpu threads=3", "nonsense"}) {
    EXPECT_EQ(dlo_context_pin(context.get(), bad), DLO_ERROR_VALUE) << bad;
  }
  EXPECT_EQ(choice(other), "override cpu threads=2");
  ASSERT_EQ(dlo_context_pin(context.get(), nullptr), DLO_OK);
  EXPECT_EQ(choice(call), "user cpu threads=1");
}

TEST_F(ChoiceTest, AReloadWhileThreadsChooseBringsTheNewRows) {
  const DryCall call("chebyshev", "4096x64");
  const Context context = ReadContext();
  std::atomic<bool> done = false;
  std::thread chooser([&] {
    while (!done) EXPECT_STREQ(ExplainIn(context.get(), call.get()).variant, "cpu");
  });
  for (const std::string config : {"cpu threads=1", "cpu threads=3", "cpu threads=1"}) {
    Store(call, config);
    EXPECT_EQ(dlo_context_reload(context.get()), DLO_OK);
    EXPECT_STREQ(ExplainIn(context.get(), call.get()).source,
                 config == "cpu threads=1" ? "user" : "heuristic");
  }
  WriteFile(path_, "a page of notes");
  EXPECT_EQ(dlo_context_reload(context.get()), DLO_ERROR_DATABASE);
  EXPECT_THAT(dlo_last_error(), HasSubstr("is not a tuning database"));
  EXPECT_STREQ(ExplainIn(context.get(), call.get()).source, "user");
  done = true;
  chooser.join();
}

TEST_F(ChoiceTest, ARowEditedToAnImpossibleConfigIsNeverChosen) {
  for (const dlo_gpu *gpu : {static_cast<const dlo_gpu *>(nullptr), &kImaginaryGpu}) {
    const DryCall call("chebyshev", "4096x64", DLO_F32, gpu);
    const std::string standard = Text(dlo_default_config(call.get()));
    for (const char *change :
         {"variant = 'none'", "parameters = ''", "parameters = parameters || ' threads=1'",
          "parameters = replace(parameters, 'threads=', 'threads=-')",
          "parameters = replace(parameters, 'threads=', 'threads=99999999999999999999')",
          "parameters = parameters || hex(zeroblob(500))", "bucket = 'rows<=-1'", "dtypes = ''",
          "layout = x'00ff'", "op = 'none'"}) {
      Store(call, standard);
      ASSERT_STREQ(Explain(call.get()).source, "user");
      Sql(std::string("UPDATE configs SET ") + change);
      const dlo_query query = Explain(call.get());
      EXPECT_STREQ(query.source, "heuristic") << change;
      EXPECT_EQ(query.config, standard) << change;
      Sql("DELETE FROM configs");
    }
  }
}

TEST_F(ChoiceTest, AListedConfigThatCannotRunTheCallIsNeverChosen) {
  int tried = 0;
  for (const dlo_op *const *op = dlo_ops; *op != nullptr; ++op) {
    const bool takes_floats = (*op)->operands[(*op)->subject].dtypes & DLO_FLOATS;
    const DryCall call((*op)->name, (*op)->samples[0], takes_floats ? DLO_F32 : DLO_I32,
                       &kImaginaryGpu);
    for (dlo_config config = {}; dlo_next_config(*op, true, &config);) {
      if (dlo_config_supported(call.get(), &config)) continue;
      Store(call, Text(config));
      const dlo_query query = Explain(call.get());
      EXPECT_EQ(query.config, Text(dlo_default_config(call.get())));
      EXPECT_THAT(query.reason, HasSubstr("unsupported on this very call"));
      ++tried;
      break;
    }
  }
  EXPECT_GT(tried, 0);
}

TEST_F(ChoiceTest, ThreadsThatShareAContextGetTheAnswersOfAFreshOne) {
  Store(DryCall("chebyshev", "4096x64"), "cpu threads=1");
  Store(DryCall("chebyshev", "16x65536"), "cpu threads=1");
  std::vector<std::unique_ptr<DryCall>> calls;
  std::vector<std::string> reasons;
  for (int rows = 1; rows < 1 << 18; rows *= 4) {
    for (int columns = 4; columns < 1 << 20; columns *= 4) {
      const std::string spec = std::to_string(rows) + "x" + std::to_string(columns);
      calls.push_back(std::make_unique<DryCall>("chebyshev", spec.c_str()));
      reasons.emplace_back(Explain(calls.back()->get()).reason);
    }
  }
  const Context context = ReadContext();
  std::vector<std::thread> threads(4);
  for (std::thread &thread : threads) {
    thread = std::thread([&] {
      for (size_t i = 0; i < 2 * calls.size(); ++i) {
        dlo_config config;
        dlo_query query;
        dlo_choose(calls[i % calls.size()]->get(), context.get(), nullptr, &config, &query);
        EXPECT_EQ(query.reason, reasons[i % calls.size()]);
      }
    });
  }
  for (std::thread &thread : threads) thread.join();
}

}  // namespace
