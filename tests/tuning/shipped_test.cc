#include "dlpack_ops/shipped.h"

#include "dlpack_ops/choice.h"
#include "dlpack_ops/config.h"
#include "dlpack_ops/snapshot.h"
#include "tests/tuning/command.h"

namespace {

constexpr char kConfig[] = "rows threads=128 vector=16 items=4 split=1";

class ShippedTest : public CommandTest {
 protected:
  // Moves the database's rows into the library.
  void Ship() {
    text_ = Output({"export"});
    dlo_shipped_text = text_.c_str();
    Sql("DELETE FROM configs");
  }

  void TearDown() override {
    dlo_shipped_text = original_;
    CommandTest::TearDown();
  }

  const DryCall call_{"chebyshev", "4096x64", DLO_F32, &kImaginaryGpu};
  const char *original_ = dlo_shipped_text;
  std::string text_;
};

TEST_F(ShippedTest, ItsRowsComeBetweenTheUsersAndTheHeuristic) {
  Store(call_, kConfig);
  Ship();
  EXPECT_STREQ(Explain(call_.get()).source, "shipped");
  EXPECT_STREQ(Explain(call_.get()).config, kConfig);
  dlo_gpu other = kImaginaryGpu;
  ++other.limits.multiprocessors;
  EXPECT_STREQ(Explain(DryCall("chebyshev", "4096x64", DLO_F32, &other).get()).source, "heuristic");
  Store(call_, "rows threads=256 vector=16 items=4 split=1");
  EXPECT_STREQ(Explain(call_.get()).source, "user");
  WriteFile(path_, "a page of notes");
  EXPECT_STREQ(Explain(call_.get()).source, "shipped");
  EXPECT_THAT(Explain(call_.get()).reason, HasSubstr("is not a tuning database"));
}

TEST_F(ShippedTest, TheyAreReadOnceAndOnlyForAGpu) {
  Store(call_, kConfig);
  Ship();
  dlo_context *context = nullptr;
  const auto source_of = [&](const DryCall &call) {
    dlo_query query;
    dlo_key row_key = 0;
    EXPECT_EQ(dlo_explain(call.get(), context, &query, &row_key), DLO_OK);
    return query.source;
  };
  dlo_shipped_text = "";
  ASSERT_EQ(dlo_context_create(path_.c_str(), &context), DLO_OK);
  EXPECT_STREQ(source_of(DryCall("chebyshev", "4096x64")), "heuristic");
  dlo_shipped_text = text_.c_str();
  EXPECT_STREQ(source_of(call_), "shipped");
  dlo_shipped_text = "";
  EXPECT_STREQ(source_of(call_), "shipped");
  dlo_context_destroy(context);
}

TEST_F(ShippedTest, WhereTheDefaultWonACallGetsItsOwn) {
  Store(call_, kConfig, kConfig);
  Sql("UPDATE configs SET default_us = median_us");
  Ship();
  EXPECT_THAT(Explain(call_.get()).reason, HasSubstr("nothing beat the default, in the shipped"));
}

TEST_F(ShippedTest, AStaleRowIsPassedOverAndReported) {
  Store(call_, kConfig);
  Ship();
  text_[text_.find(call_->op->solver->module->source_hash)] = 'x';
  EXPECT_STREQ(Explain(call_.get()).source, "heuristic");
  EXPECT_THAT(Explain(call_.get()).reason, HasSubstr("1 nearby shipped row is stale"));
}

TEST_F(ShippedTest, NoRowInTheTreeIsInvalid) {
  const auto check = [](const dlo_db_row *row, void *) {
    EXPECT_NE(dlo_read_row(row).state, DLO_ROW_INVALID) << row->op << " " << row->bucket;
    return true;
  };
  EXPECT_EQ(dlo_read_shipped(dlo_shipped_text, check, nullptr).state, DLO_DB_OK);
}

}  // namespace
