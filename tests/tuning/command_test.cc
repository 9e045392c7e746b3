#include <filesystem>

#include "tests/tuning/command.h"

namespace {

using ::testing::ContainsRegex;
using ::testing::StartsWith;

TEST_F(CommandTest, EveryCommandHasHelp) {
  for (const std::string command :
       {"info", "tune", "query", "explain", "report", "bench", "assess", "merge", "export"}) {
    EXPECT_THAT(Output({"--help"}), HasSubstr("  " + command));
    EXPECT_THAT(Output({command, "--help"}), StartsWith("usage: dlpack-ops " + command));
  }
  EXPECT_THAT(Output({"bench", "-h"}), HasSubstr("--candidates N"));
  EXPECT_THAT(Output({"--version"}), HasSubstr(DLO_VERSION));
}

TEST_F(CommandTest, RefusalsNameTheCauseAndWriteNothing) {
  const std::pair<Words, const char *> refusals[] = {
      {{}, "usage:"},
      {{"tun"}, "no command \"tun\""},
      {{"tune", "chebyshev"}, "does not take \"chebyshev\""},
      {{"tune", "--json"}, "does not take \"--json\""},
      {{"tune", "--op"}, "--op needs a value"},
      {{"tune", "--op", "cheb"}, "expected one of: chebyshev"},
      {{"tune", "--dtype", "float8"}, "no dtype \"float8\""},
      {{"tune", "--dtype", "bool"}, "no sample fits"},
      {{"tune", "--layout", "odd"}, "expected one of: contiguous"},
      {{"tune", "--device", "gpu"}, "expected cpu or cuda:N"},
      {{"tune", "--device", "cuda:-1"}, "expected cpu or cuda:N"},
      {{"tune", "--device", "cuda:99"}, "cannot use cuda:99"},
      {{"tune", "--db", ""}, "--db is empty"},
      {{"tune", "--shape", "4x4"}, "--shape needs --op"},
      {{"tune", "--op", "sum", "--dtype", "int32"}, "expected one of: float16"},
      {{"tune", "--op", "sum", "--shape", "4xfour"}, "\"4xfour\" does not suit sum"},
      {{"tune", "--op", "sum", "--shape", "4x4 axis=2"}, "axis"},
      {{"tune", "--op", "sum", "--shape", "0x4 axis=1"}, "empty"},
      {{"tune", "--op", "sum", "--shape", "1000000x1000000"}, "memory"},
      {{"tune", "--op", "sum", "--shape", "4294967296x4294967296"}, "does not suit"},
      {{"tune", "--op", "lazy_kbest", "--shape", "4x4 k=5"}, "k is 5"},
      {{"tune", "--budget", "0"}, "expected seconds above 0"},
      {{"tune", "--budget", "2m"}, "expected seconds above 0"},
      {{"tune", "--recorded", "--quick"}, "--recorded takes no"},
      {{"tune", "--op", "sum", "--shape", "4x4 strides=x:1"}, "x needs 2 strides"},
      {{"tune", "--op", "sum", "--shape", "4x4 offset=x:16"}, "is not a setting"},
      {{"explain", "--op", "sum"}, "needs --op and --shape"},
      {{"assess", "--count", "0"}, "expected 1 to"},
      {{"merge"}, "needs a FILE"},
      {{"bench", "--candidates", "0"}, "expected 1 to"},
      {{"query", "--json", "--csv"}, "both"},
  };
  for (const auto &[words, cause] : refusals) {
    const Result result = Run(words);
    EXPECT_EQ(result.status, 2) << cause;
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_EQ(result.out, "");
    EXPECT_FALSE(std::filesystem::exists(path_)) << cause;
  }
}

TEST_F(CommandTest, OnlyTuneCreatesTheDatabase) {
  EXPECT_THAT(Output({"info"}), HasSubstr("Nothing is tuned yet"));
  EXPECT_EQ(Output({"query", "--json"}), "[]\n");
  EXPECT_THAT(Output(Small({"bench"})), HasSubstr("heuristic"));
  EXPECT_FALSE(std::filesystem::exists(path_));
}

TEST_F(CommandTest, WhatTuneStoresTheOthersSee) {
  const Result tuned = Run(Small({"tune"}));
  ASSERT_EQ(tuned.status, 0) << tuned.err;
  EXPECT_THAT(tuned.err, HasSubstr("[1/1] lazy_kbest"));
  EXPECT_THAT(tuned.out, ContainsRegex("mean gain.*\nlazy_kbest +1 .*Stored 1 of 1"));
  EXPECT_THAT(Output({"info"}), ContainsRegex("lazy_kbest +1 +0 +0\n"));
  EXPECT_THAT(Output({"query"}), ContainsRegex("lazy_kbest +float32 .* cpu threads=.* current\n"));
  EXPECT_EQ(Output({"query", "--op", "sum"}), "");
  EXPECT_EQ(Output({"query", "--dtype", "float16"}), "");
  EXPECT_EQ(FromJson(Output({"query", "--json", "--device", "cpu"}), "json ->> '$[0].problem'"),
            "64x96 k=8");
  const std::string bench = Output(Small({"bench", "--json"}));
  EXPECT_EQ(FromJson(bench, "json ->> '$[0].source'"), "user");
  EXPECT_EQ(FromJson(bench, "json ->> '$[0].config'"),
            Sql("SELECT variant || ' ' || parameters FROM configs"));
  EXPECT_EQ(Sql("SELECT bytes FROM configs"), std::to_string(64 * (96 * 4 + 8 * 4 + 8 * 8)));
  Sql("UPDATE configs SET source_hash = 'older'");
  EXPECT_THAT(Output({"info"}), ContainsRegex("lazy_kbest +0 +1 +0\n"));
  EXPECT_THAT(Output({"query"}), HasSubstr("stale"));
}

TEST_F(CommandTest, TuneRedoesOnlyWhatIsMissingOrStale) {
  const Words tune = {"tune", "--op", "has_element", "--quick"};
  EXPECT_THAT(Output(tune), HasSubstr("Stored 3 of 3"));
  const std::string times = Sql("SELECT group_concat(tuned_at) FROM configs");
  EXPECT_THAT(Output(tune), StartsWith("3 of 3 problems are tuned already"));
  EXPECT_EQ(Sql("SELECT group_concat(tuned_at) FROM configs"), times);
  Sql("DELETE FROM configs WHERE id = 1; UPDATE configs SET source_hash = 'older' WHERE id = 2");
  EXPECT_THAT(Output(tune), ContainsRegex("^1 of 3 .*Stored 2 of 2"));
  EXPECT_THAT(Output({"tune", "--op", "has_element", "--quick", "--again"}),
              HasSubstr("Stored 3 of 3"));
}

TEST_F(CommandTest, AnExhaustiveRunRedoesARowWhoseRivalMissedTheFinal) {
  Output(Small({"tune"}));
  Sql("UPDATE timings SET finalist = 1");
  EXPECT_THAT(Output(Small({"tune", "--exhaustive"})), HasSubstr("tuned already"));
  Sql("UPDATE timings SET finalist = 0");
  EXPECT_THAT(Output(Small({"tune"})), HasSubstr("tuned already"));
  EXPECT_THAT(Output(Small({"tune", "--exhaustive"})), HasSubstr("Stored 1 of 1"));
}

TEST_F(CommandTest, ANamedShapeReplacesAnotherOfItsBucket) {
  Store(DryCall("lazy_kbest", "64x96 k=8"), "cpu threads=1");
  EXPECT_THAT(Output(Small({"tune"})), HasSubstr("Stored 1 of 1"));
  EXPECT_EQ(Sql("SELECT group_concat(problem) FROM configs"), "64x96 k=8");
}

TEST_F(CommandTest, ASpentBudgetStartsNoProblem) {
  EXPECT_THAT(Output({"tune", "--budget", "1e-9"}),
              ContainsRegex("Stored 0 of .*goes on with the rest"));
}

TEST_F(CommandTest, ExplainGivesTheRunnersUpAndWhyRowsWerePassedOver) {
  Store(DryCall("chebyshev", "4096x32"), "cpu threads=3");
  Store(DryCall("chebyshev", "4096x256"), "cpu threads=1");
  Store(DryCall("chebyshev", "4096x64"), "cpu threads=1");
  Sql("UPDATE configs SET source_hash = 'older' WHERE id = 3");
  Store(DryCall("chebyshev", "4096x128"), "cpu threads=1");
  const std::string text = Output({"explain", "--op", "chebyshev", "--shape", "4096x64"});
  for (const char *part :
       {"config  cpu threads=1\nsource  user\nreason  tuned for a nearby", "<=32 [^\n]*invalid",
        "<=64 [^\n]*stale", "<=128 [^\n]*chosen", "<=256 [^\n]*another row is nearer",
        "final\nanother +3.00 [^\n]*screening"}) {
    EXPECT_THAT(text, ContainsRegex(part));
  }
  EXPECT_THAT(Output({"explain", "--op", "sum", "--shape", "1000000x1000000"}),
              HasSubstr("source  heuristic"));
}

TEST_F(CommandTest, TheReportPlotsEachRowAndNeedsNoOtherFile) {
  EXPECT_EQ(Run({"report"}).status, 1);
  Store(DryCall("chebyshev", "4096x64", DLO_F32, &kImaginaryGpu),
        "rows threads=128 vector=16 items=4 split=1");
  Sql("UPDATE configs SET device = '<script>&', problem = '</span><img src=x>', default_config = "
      "problem;"
      "UPDATE timings SET variant = '<script>' WHERE NOT finalist");
  const std::string page = Output({"report"});
  for (const char *part : {"time against threads", "time against vector", ">1.50×<", ">50%<",
                           "&#60;script&#62;&#38; (compute"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  EXPECT_THAT(page, Not(ContainsRegex("<script|<img|<link|http")));
}

TEST_F(CommandTest, AssessComparesTheChoicesWithTheBestOnNewShapes) {
  const Words assess = {"assess", "--op", "has_element", "--quick", "--count", "3", "--json"};
  const std::string json = Output(assess);
  EXPECT_EQ(FromJson(json, "json_array_length(json)"), "3");
  EXPECT_EQ(FromJson(json, "json ->> '$[2].looked_up' >= 1"), "1");
  const std::string problem = FromJson(json, "json ->> '$[2].problem'");
  EXPECT_THAT(problem, ContainsRegex("^[0-9]+"));
  EXPECT_EQ(FromJson(Output(assess), "json ->> '$[2].problem'"), problem);
}

TEST_F(CommandTest, AViewIsTunedUnderItsOwnLayout) {
  Output({"tune", "--op", "chebyshev", "--dtype", "float32", "--shape", "64x96", "--layout",
          "contiguous", "--layout", "stepped"});
  EXPECT_EQ(
      Sql("SELECT group_concat(layout || ' ' || problem) FROM (SELECT * FROM configs ORDER BY id)"),
      "aligned 64x96,strided 64x96 (stepped)");
}

TEST_F(CommandTest, BenchShowsCandidates) {
  EXPECT_THAT(
      Output(Small({"bench", "--candidates", "2"})),
      ContainsRegex("64x96 k=8: [0-9]+ configs, limit .*, default .*\n  best [0-9.]+ cpu:"));
  const std::string csv = Output(Small({"bench", "--candidates", "1", "--csv"}));
  EXPECT_THAT(csv, StartsWith("op,dtype,problem,median_us,"));
  EXPECT_THAT(csv, HasSubstr("\"cpu threads=1\""));
}

TEST_F(CommandTest, AnUnusableFileFailsAndIsLeftAlone) {
  WriteFile(path_, "a page of notes");
  for (const Words &words : {Small({"tune"}), Words{"query", "--json"}}) {
    const Result result = Run(words);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr(path_ + " is not a tuning database"));
  }
  EXPECT_THAT(Output({"info"}), HasSubstr("is not a tuning database"));
  EXPECT_EQ(ReadFile(path_), "a page of notes");
}

TEST_F(CommandTest, ThePathComesFromTheOptionThenTheEnvironment) {
  const std::string home = "HOME=" + folder_;
  const std::string cache = "XDG_CACHE_HOME=" + folder_ + "/cache";
  const std::string named = "DLPACK_OPS_DB=" + folder_ + "/named.db";
  EXPECT_THAT(RunWith({home, cache, named}, {"info", "--db", path_}).out, HasSubstr(path_));
  EXPECT_THAT(RunWith({home, cache, named}, {"info"}).out, HasSubstr("/named.db"));
  EXPECT_THAT(RunWith({home, cache}, {"info"}).out, HasSubstr("/cache/dlpack_ops/tuning.db"));
  EXPECT_THAT(RunWith({home}, {"info"}).out, HasSubstr("/.cache/dlpack_ops/tuning.db"));
  EXPECT_THAT(RunWith({}, Small({"tune"})).err, HasSubstr("set DLPACK_OPS_DB"));
}

TEST_F(CommandTest, TextStaysTextInEveryFormat) {
  const std::string text = "=1+1,\"a\\b\"\n\x1b[2J \xc3\xa9";
  Store(DryCall("chebyshev", "2x3"), text, text + "\xff");
  Sql("UPDATE configs SET device = default_config, median_us = 9e999");
  const std::string json = Output({"query", "--json"});
  EXPECT_EQ(FromJson(json, "json ->> '$[0].default_config'"), text + "?");
  EXPECT_EQ(FromJson(json, "json_type(json, '$[0].median_us')"), "null");
  EXPECT_THAT(Output({"query", "--csv"}), HasSubstr("\n\"'=1+1,\"\"a\\b\"\"\n?[2J \xc3\xa9?\",0,"));
  for (const char *command : {"query", "info"}) {
    EXPECT_THAT(Output({command}), testing::AllOf(HasSubstr("\"??[2J"), Not(HasSubstr("\x1b"))));
  }
}

}  // namespace
