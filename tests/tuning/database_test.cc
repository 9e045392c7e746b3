#include <filesystem>
#include <vector>

#include "tests/tuning/fixture.h"

namespace {

class DatabaseTest : public TuningTest {
 protected:
  // Each row's fields, joined by "|".
  dlo_db_status Read(std::vector<std::string> *rows) const {
    const auto add = [](const dlo_db_row *row, void *argument) {
      std::ostringstream text;
      for (const dlo_db_column *column = dlo_db_columns; column->name != nullptr; ++column) {
        const void *field = dlo_db_field(row, column);
        if (column->type == DLO_DB_TEXT) text << *static_cast<const char *const *>(field);
        if (column->type == DLO_DB_INTEGER) text << *static_cast<const int64_t *>(field);
        if (column->type == DLO_DB_REAL) text << *static_cast<const double *>(field);
        text << '|';
      }
      static_cast<std::vector<std::string> *>(argument)->push_back(text.str());
      return true;
    };
    return dlo_db_read(path_.c_str(), add, rows);
  }

  void ExpectDefaultsAndRightResults(const std::string &reason) const {
    float x[] = {1, -4, 2, 0, 1, 7};
    float center[] = {0, 1, 2};
    float out[] = {0, 0};
    int64_t shape[] = {2, 3};
    const auto tensor = [](float *data, int rank, int64_t *sizes) {
      return DLManagedTensor{{data, {kDLCPU, 0}, rank, {kDLFloat, 32, 1}, sizes}};
    };
    DLManagedTensor tensors[] = {tensor(x, 2, shape), tensor(center, 1, shape + 1),
                                 tensor(out, 1, shape)};
    const Context context = ReadContext();
    dlo_options options = {.context = context.get()};
    ASSERT_EQ(dlo_chebyshev(&tensors[0], &tensors[1], &tensors[2], &options), DLO_OK);
    EXPECT_THAT(out, testing::ElementsAre(5, 5));
    dlo_query query;
    options.query = &query;
    ASSERT_EQ(dlo_chebyshev(&tensors[0], &tensors[1], &tensors[2], &options), DLO_OK);
    EXPECT_STREQ(query.source, "heuristic");
    EXPECT_THAT(query.reason, HasSubstr(reason));
  }

  void ExpectRefusedAndUntouched(dlo_db_state state, const std::string &reason) const {
    const std::string before = ReadFile(path_);
    ExpectDefaultsAndRightResults(reason);
    dlo_db *db = nullptr;
    EXPECT_EQ(dlo_db_open(path_.c_str(), &db).state, state);
    EXPECT_EQ(db, nullptr);
    EXPECT_TRUE(ReadFile(path_) == before);
  }

  const DryCall call_{"chebyshev", "2x3"};
};

TEST_F(DatabaseTest, ReadingCreatesNothing) {
  path_ = folder_ + "/absent/tuning.db";
  ExpectDefaultsAndRightResults("does not exist");
  EXPECT_TRUE(std::filesystem::is_empty(folder_));
}

TEST_F(DatabaseTest, TheFirstWriteCreatesFoldersAndAVersionedFile) {
  path_ = folder_ + "/a/b/tuning.db";
  Store(call_, "cpu threads=1");
  EXPECT_EQ(Sql("PRAGMA user_version"), "2");
  EXPECT_EQ(Sql("PRAGMA application_id"), std::to_string(0x444c4f54));
  EXPECT_EQ(Sql("PRAGMA journal_mode"), "delete");
  EXPECT_STREQ(Explain(call_.get()).source, "user");
}

TEST_F(DatabaseTest, AnEmptyFileCountsAsMissing) {
  WriteFile(path_, "");
  ExpectDefaultsAndRightResults("is empty");
  Store(call_, "cpu threads=1");
  EXPECT_STREQ(Explain(call_.get()).source, "user");
}

// This text is the released format: it never changes.
TEST_F(DatabaseTest, VersionOneOpensWhole) {
  Sql(R"(
    PRAGMA application_id = 0x444c4f54; PRAGMA user_version = 1;
    CREATE TABLE configs (id INTEGER PRIMARY KEY, device, compute_capability, multiprocessors, op,
      dtypes, layout, bucket, source_hash, variant, parameters, problem, bytes, limit_us,
      median_us, spread_us, default_config, default_us, tuned_at, UNIQUE (device,
      compute_capability, multiprocessors, op, dtypes, layout, bucket, source_hash));
    CREATE TABLE timings (config_id REFERENCES configs ON DELETE CASCADE, variant, parameters,
      median_us, spread_us, finalist, PRIMARY KEY (config_id, variant, parameters)) WITHOUT ROWID;
    INSERT INTO configs VALUES (1, 'A', 90, 132, 'o', 'd', 'l', 'b', 'h', 'v', 'p', 's', 8, 1.5,
      2.5, 0.5, 'c', 3.5, 't');
    INSERT INTO timings VALUES (1, 'v', 'p', 2.5, 0.5, 1);)");
  Store(call_, "cpu threads=1");
  std::vector<std::string> rows;
  EXPECT_EQ(Read(&rows).state, DLO_DB_OK);
  EXPECT_THAT(rows, testing::Contains("A|90|132|o|d|l|b|h|v|p|s|8|1.5|2.5|0.5|c|3.5|t|"));
  EXPECT_EQ(Sql("SELECT count(*) FROM timings WHERE config_id = 1"), "1");
}

TEST_F(DatabaseTest, TablesOfLaterLibrariesAreKept) {
  Store(call_, "cpu threads=1");
  Sql("CREATE TABLE later (x); INSERT INTO later VALUES (7)");
  Store(call_, "cpu threads=1");
  EXPECT_EQ(Sql("SELECT x FROM later"), "7");
}

TEST_F(DatabaseTest, TuningAgainReplacesARowAndItsTimings) {
  Store(call_, "cpu threads=4");
  Store(DryCall("chebyshev", "4096x3"), "cpu threads=2");
  Store(call_, "cpu threads=1");
  EXPECT_EQ(Sql("SELECT count(*) FROM configs"), "2");
  EXPECT_EQ(Sql("SELECT count(*) FROM timings"), "4");
  EXPECT_STREQ(Explain(call_.get()).config, "cpu threads=1");
}

TEST_F(DatabaseTest, ARowDeletedByHandLeavesNoTimingsToTheNext) {
  Store(call_, "cpu threads=4");
  Sql("DELETE FROM configs");
  Store(call_, "cpu threads=1");
  EXPECT_EQ(Sql("SELECT count(*) FROM timings"), "2");
}

TEST_F(DatabaseTest, StaleRowsAreKeptButNotUsed) {
  Store(call_, "cpu threads=1");
  Sql("UPDATE configs SET source_hash = 'older'");
  ExpectDefaultsAndRightResults("stale");
  Store(call_, "cpu threads=1");
  EXPECT_EQ(Sql("SELECT count(*) FROM configs WHERE source_hash = 'older'"), "1");
  EXPECT_STREQ(Explain(call_.get()).source, "user");
}

TEST_F(DatabaseTest, ANewerFileIsLeftAlone) {
  Store(call_, "cpu threads=1");
  Sql("PRAGMA user_version = 3");
  ExpectRefusedAndUntouched(DLO_DB_NEWER, "newer");
}

TEST_F(DatabaseTest, ATruncatedFileIsLeftAlone) {
  Store(call_, "cpu threads=1");
  std::filesystem::resize_file(path_, 5000);
  ExpectRefusedAndUntouched(DLO_DB_CORRUPT, "corrupt");
}

TEST_F(DatabaseTest, AFileWithDamagedPagesIsLeftAlone) {
  Store(call_, "cpu threads=1");
  std::string bytes = ReadFile(path_);
  std::fill(bytes.begin() + 4096, bytes.end(), 'x');
  WriteFile(path_, bytes);
  ExpectRefusedAndUntouched(DLO_DB_CORRUPT, "corrupt");
}

TEST_F(DatabaseTest, OtherFilesAreLeftAlone) {
  Sql("CREATE TABLE notes (text); INSERT INTO notes VALUES ('mine')");
  ExpectRefusedAndUntouched(DLO_DB_FOREIGN, "not a tuning database");
  for (const char *text : {"x", "a page of notes"}) {
    WriteFile(path_, text);
    ExpectRefusedAndUntouched(DLO_DB_FOREIGN, "not a tuning database");
  }
}

TEST_F(DatabaseTest, ALockedFileGivesDefaultsUntilItIsFree) {
  Store(call_, "cpu threads=1");
  Connection holder = Connect();
  ASSERT_EQ(sqlite3_exec(holder.get(), "BEGIN EXCLUSIVE", nullptr, nullptr, nullptr), SQLITE_OK);
  ExpectDefaultsAndRightResults("locked");
  holder.reset();
  EXPECT_STREQ(Explain(call_.get()).source, "user");
}

TEST_F(DatabaseTest, TextStaysTextInSql) {
  const std::string text = "x'); DROP TABLE configs; --";
  Store(call_, text, text);
  EXPECT_EQ(Sql("SELECT default_config FROM configs"), text);
  EXPECT_EQ(Sql("SELECT variant || ' ' || parameters FROM timings WHERE finalist"), text);
  ExpectDefaultsAndRightResults("invalid");
}

}  // namespace
