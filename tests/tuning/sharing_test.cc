// One database among many processes and machines, and what must never be lost.
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "tests/tuning/command.h"
#include "tuner/check/mix.h"
#include "tuner/store.h"
#include "tuner/tuner.h"

namespace {

using ::testing::ContainsRegex;

class SharingTest : public CommandTest {
 protected:
  // One real outcome, which a child stores as the tuner does, for as many devices as it likes.
  void Tune() {
    tuner_.reset(dlo_tuner_create(nullptr));
    ASSERT_NE(dlo_tuner_load(tuner_.get(), &recipe_), nullptr);
    outcome_ = dlo_tuner_sweep(tuner_.get(), dlo_brief_final);
    ASSERT_NE(outcome_, nullptr);
  }

  bool StoreFor(dlo_db *db, int device) const {
    const dlo_device_model model = {"device", 0, device};
    return dlo_store_outcome(db, &model, outcome_).state == DLO_DB_OK;
  }

  void ExpectWhole() const {
    EXPECT_EQ(Sql("PRAGMA integrity_check"), "ok");
    EXPECT_EQ(
        Sql("SELECT count(*) FROM timings"),
        Sql("SELECT count(*) * " + std::to_string(outcome_->candidate_count) + " FROM configs"));
  }

  // The exit status of a child that runs `work`.
  template <class Work>
  static int InChild(const Work &work) {
    const pid_t child = fork();
    if (child == 0) _exit(work());
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  const dlo_recipe recipe_ = {dlo_find_op("chebyshev"), "64x33", DLO_F32};
  std::unique_ptr<dlo_tuner, void (*)(dlo_tuner *)> tuner_{nullptr, dlo_tuner_destroy};
  const dlo_outcome *outcome_ = nullptr;
  const DryCall call_{"chebyshev", "4096x64"};
};

TEST_F(SharingTest, EightTunersAndSixtyFourReadersShareAFile) {
  std::vector<Result> results(8 + 64);
  std::vector<std::thread> threads;
  for (size_t i = 0; i < results.size(); ++i) {
    Words words = {"explain", "--op", "sum", "--shape", "64"};
    if (i % 9 == 0) {
      words = {"tune", "--op", "sum", "--dtype", "float32"};
      for (const int rows : {2, 4, 8}) {
        words.insert(words.end(), {"--shape", std::to_string(rows) + "x" +
                                                  std::to_string(4 << i / 9) + " axis=1"});
      }
    }
    threads.emplace_back([&, i, words] { results[i] = Run(words); });
  }
  for (size_t i = 0; i < results.size(); ++i) {
    threads[i].join();
    ASSERT_EQ(results[i].status, 0) << results[i].err;
    EXPECT_THAT(results[i].out, Not(ContainsRegex("corrupt|cannot be used|not a tuning")));
  }
  EXPECT_EQ(Sql("SELECT count(*) FROM configs"), std::to_string(8 * 3));
  EXPECT_EQ(Sql("PRAGMA integrity_check"), "ok");
}

TEST_F(SharingTest, AKilledWriterLeavesEveryFinishedResult) {
  ASSERT_NO_FATAL_FAILURE(Tune());
  int finished = 0;
  for (int kills = 0; kills < 100; ++kills) {
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    const pid_t child = fork();
    if (child == 0) {
      dlo_db *db = nullptr;
      if (dlo_db_open(path_.c_str(), &db).state != DLO_DB_OK) _exit(1);
      for (int device = finished; StoreFor(db, device) && write(ends[1], "", 1) == 1;) ++device;
      _exit(1);
    }
    close(ends[1]);
    usleep(dlo_mix(0, kills) % (200 + 300 * kills));
    kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    ASSERT_TRUE(WIFSIGNALED(status)) << "the file was refused after " << kills << " kills";
    for (char byte = 0; read(ends[0], &byte, 1) == 1;) ++finished;
    close(ends[0]);
    int found = 0;
    const dlo_db_status read = dlo_db_read(
        path_.c_str(),
        [](const dlo_db_row *, void *count) { return ++*static_cast<int *>(count) > 0; }, &found);
    ASSERT_LE(read.state, DLO_DB_MISSING) << read.message << " after " << kills << " kills";
    ASSERT_GE(found, finished);
  }
  EXPECT_GT(finished, 0);
  ExpectWhole();
}

TEST_F(SharingTest, AFullDiskFailsTheStoreAndKeepsTheRest) {
  ASSERT_NO_FATAL_FAILURE(Tune());
  const int stored = InChild([&] {
    signal(SIGXFSZ, SIG_IGN);
    const rlimit room = {40000, 40000};
    setrlimit(RLIMIT_FSIZE, &room);
    dlo_db *db = nullptr;
    int count = 0;
    if (dlo_db_open(path_.c_str(), &db).state != DLO_DB_OK) return count;
    while (count < 255 && StoreFor(db, count)) ++count;
    return count;
  });
  EXPECT_THAT(stored, testing::AllOf(testing::Gt(0), testing::Lt(255)));
  EXPECT_EQ(Sql("SELECT count(*) FROM configs"), std::to_string(stored));
  ExpectWhole();
}

TEST_F(SharingTest, AReadOnlyFolderServesItsRows) {
  Store(call_, "cpu threads=1");
  chmod(path_.c_str(), 0444);
  chmod(folder_.c_str(), 0555);
  const int status = InChild([&] {
    // Without its capabilities, root too is held to the permissions.
    __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
    syscall(SYS_capset, &header, none);
    dlo_db *db = nullptr;
    if (dlo_db_open(path_.c_str(), &db).state != DLO_DB_FAILED) return 1;
    return Explain(call_.get()).source == std::string("user") ? 0 : 2;
  });
  chmod(folder_.c_str(), 0700);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_), {}), 1);
}

TEST_F(SharingTest, WithoutAHomeOpsUseDefaultsAndSayWhy) {
  EXPECT_THAT(RunWith({}, {"explain", "--op", "sum", "--shape", "8"}).out,
              ContainsRegex("source  heuristic\nreason  the database has no path"));
  EXPECT_THAT(RunWith({}, {"info"}).out, HasSubstr("has no path"));
}

TEST_F(SharingTest, AMergeKeepsEveryDeviceAndTheLaterOfTwoRows) {
  const DryCall on_gpu("chebyshev", "4096x64", DLO_F32, &kImaginaryGpu);
  const std::string target = path_, first = folder_ + "/first.db", second = folder_ + "/second.db";
  path_ = second;
  Store(call_, "cpu threads=2");
  Store(on_gpu, "rows threads=128 vector=16 items=4 split=1");
  Sql("UPDATE configs SET tuned_at = '2001'; INSERT INTO recorded VALUES ('sum', 'float32', '8', "
      "1)");
  path_ = first;
  Store(call_, "cpu threads=1");
  const std::string before = ReadFile(first);
  path_ = target;
  EXPECT_THAT(Output({"merge", first, second, target}), ContainsRegex("took 1 of 1.*took 1 of 2"));
  EXPECT_THAT(Output({"merge", second, "--db", target, first}),
              ContainsRegex("took 0 of 2.*took 0 of 1"));
  EXPECT_STREQ(Explain(call_.get()).config, "cpu threads=1");
  EXPECT_STREQ(Explain(on_gpu.get()).source, "user");
  EXPECT_EQ(
      Sql("SELECT min(tuned_at) || count(*) FROM configs JOIN timings ON config_id = id, recorded"),
      "20014");
  EXPECT_TRUE(ReadFile(first) == before);
}

TEST_F(SharingTest, AMergeTakesNothingFromADamagedFile) {
  const std::string target = path_, damaged = folder_ + "/damaged.db";
  path_ = damaged;
  Store(call_, "cpu threads=1");
  Sql("DROP TABLE recorded");
  path_ = target;
  const Result result = Run({"merge", damaged, folder_ + "/absent.db"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, ContainsRegex("damaged.db is corrupt.*absent.db does not exist"));
  EXPECT_EQ(Sql("SELECT count(*) FROM configs"), "0");
}

}  // namespace
