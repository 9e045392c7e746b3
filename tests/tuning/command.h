// Runs the dlpack-ops command on the fixture's database.
#ifndef TESTS_TUNING_COMMAND_H_
#define TESTS_TUNING_COMMAND_H_

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <atomic>
#include <vector>

#include "tests/tuning/fixture.h"

using Words = std::vector<std::string>;

struct Result {
  int status;
  std::string out, err;
};

inline std::vector<char *> Pointers(Words &words) {
  std::vector<char *> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

class CommandTest : public TuningTest {
 protected:
  // The command sees no GPU and no variables but these.
  Result RunWith(Words environment, Words words) const {
    words.insert(words.begin(), "tools/cli/dlpack-ops");
    environment.emplace_back("CUDA_VISIBLE_DEVICES=");
    static std::atomic<int> runs;
    const std::string out = folder_ + "/out" + std::to_string(runs++);
    const std::string err = out + ".err";
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, 1, out.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&files, 2, err.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child = 0;
    int status = -1;
    if (posix_spawn(&child, words[0].c_str(), &files, nullptr, Pointers(words).data(),
                    Pointers(environment).data()) == 0) {
      waitpid(child, &status, 0);
    }
    posix_spawn_file_actions_destroy(&files);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, ReadFile(out), ReadFile(err)};
  }

  // What is stored must not depend on the machine's load.
  Result Run(const Words &words) const {
    return RunWith({"DLPACK_OPS_DB=" + path_, "DLPACK_OPS_STORE_UNSTEADY=1"}, words);
  }

  std::string Output(const Words &words) const {
    const Result result = Run(words);
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out;
  }

  // The words of a command on one small problem.
  static Words Small(Words words) {
    words.insert(words.end(), {"--op", "lazy_kbest", "--dtype", "float32", "--shape", "64x96 k=8"});
    return words;
  }

  // Evaluates an expression of `json` with SQLite's parser.
  std::string FromJson(const std::string &json, const std::string &expression) const {
    const std::unique_ptr<char, void (*)(void *)> query(
        sqlite3_mprintf("SELECT %s FROM (SELECT %Q AS json)", expression.c_str(), json.c_str()),
        sqlite3_free);
    return Sql(query.get());
  }
};

#endif  // TESTS_TUNING_COMMAND_H_
