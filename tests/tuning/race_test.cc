#include "tuner/race.h"

#include <gmock/gmock.h>

#include <vector>

namespace {

const dlo_variant kFirst = {"first"};
const dlo_variant kSecond = {"second"};

// Candidate i takes the times in script[i] by turns, and the first is the default.
class RaceTest : public ::testing::Test, protected dlo_stopwatch {
 protected:
  RaceTest() : dlo_stopwatch{} {
    precise_span_us = 1000;
    resolution = 0.01;
    prepare = [](dlo_stopwatch *, const dlo_ring *, dlo_lane *, int) { return true; };
    round = [](dlo_stopwatch *self, const dlo_ring *, dlo_lane *lanes, int count) {
      auto *test = static_cast<RaceTest *>(self);
      for (dlo_lane *lane = lanes; lane < lanes + count; ++lane) {
        if (lane->dropped) continue;
        const int id = lane->config.param[0];
        lane->us = test->script_[id][test->runs_[id]++ % test->script_[id].size()];
      }
      return true;
    };
  }

  // Returns the winner's position in the script. The last candidate has a variant of its own.
  int Race(const std::vector<std::vector<double>> &script, dlo_finalists finalists = {2, false}) {
    const int count = static_cast<int>(script.size());
    script_ = script;
    runs_.assign(count, 0);
    candidates_.clear();
    for (int i = 0; i < count; ++i) {
      candidates_.push_back({{i + 1 < count ? &kFirst : &kSecond, {i}}, i == 0});
    }
    EXPECT_TRUE(dlo_race(this, nullptr, finalists, candidates_.data(), count));
    return dlo_pick_winner(this, candidates_.data(), count)->config.param[0];
  }

  std::vector<std::vector<double>> script_;
  std::vector<int> runs_;
  std::vector<dlo_candidate> candidates_;
};

TEST_F(RaceTest, AClearlyFasterCandidateWins) { EXPECT_EQ(Race({{100}, {120}, {95}, {99}}), 2); }

TEST_F(RaceTest, TheDefaultStaysWithinTheResolution) { EXPECT_EQ(Race({{100}, {99.5}}), 0); }

TEST_F(RaceTest, TheDefaultStaysWithinTheSpread) {
  EXPECT_EQ(Race({{100}, {90, 95, 100}}), 0);
  EXPECT_EQ(candidates_[0].median_us, 95);
  EXPECT_EQ(candidates_[0].spread_us, 10);
}

TEST_F(RaceTest, ALuckyScreeningDoesNotWin) {
  std::vector<double> lucky(100, 110);
  lucky[1] = 60;
  EXPECT_EQ(Race({{100}, lucky}), 0);
}

TEST_F(RaceTest, AHopelessCandidateRunsOnce) {
  Race({{100}, {101}, {130}, {5000}});
  EXPECT_EQ(runs_[3], 1);
  EXPECT_GT(runs_[2], 1);
  EXPECT_GT(runs_[1], runs_[2]);
}

TEST_F(RaceTest, ACandidateThatFallsBehindOnOtherDataGivesWayToTheNext) {
  ASSERT_EQ(Race({{100}, {70}, {80}, {150}}), 1);
  const auto winner_after = [&](const std::vector<std::vector<double>> &script) {
    script_ = script;
    EXPECT_TRUE(dlo_mark_fragile(this, nullptr, candidates_.data(), 4));
    return dlo_pick_winner(this, candidates_.data(), 4)->config.param[0];
  };
  const int runs_of_the_loser = runs_[3];
  EXPECT_EQ(winner_after({{200}, {300, 220}, {230}, {1}}), 1);
  EXPECT_EQ(winner_after({{200}, {300}, {230}, {1}}), 2);
  EXPECT_EQ(winner_after({{200}, {100}, {5000}, {1}}), 0);
  EXPECT_EQ(runs_[3], runs_of_the_loser);
  EXPECT_EQ(candidates_[0].median_us, 70);
}

TEST_F(RaceTest, ABriefRaceDropsSlowCandidatesSooner) {
  EXPECT_EQ(Race({{100}, {90}, {101}, {130}}, dlo_brief_final), 1);
  EXPECT_THAT(runs_, testing::ElementsAre(13, 13, 3, 2));
  Race({{100}, {90}, {101}, {130}}, dlo_exhaustive_final);
  EXPECT_THAT(runs_, testing::Each(13));
}

TEST_F(RaceTest, AnUnsteadyFinalIsRunAgainAndThenGivenUp) {
  std::vector<double> settling = {100, 100, 100, 100, 100, 150, 150, 150, 150, 150, 150, 150, 150};
  settling.resize(100, 100);
  Race({settling, {120}});
  EXPECT_TRUE(dlo_is_steady(this, candidates_.data(), 2));
  EXPECT_EQ(candidates_[0].median_us, 100);
  Race({{100, 150, 150, 150}, {120}});
  EXPECT_FALSE(dlo_is_steady(this, candidates_.data(), 2));
}

TEST_F(RaceTest, ASlowDefaultAndEachVariantCanReachTheFinal) {
  EXPECT_EQ(Race({{5000}, {100}, {110}, {900}}, {1, true}), 1);
  std::vector<int> finalists;
  for (const dlo_candidate &candidate : candidates_) {
    if (candidate.finalist) finalists.push_back(candidate.config.param[0]);
  }
  EXPECT_THAT(finalists, testing::ElementsAre(1, 3, 0));
}

}  // namespace
