// Gives the command odd arguments, and plans what it accepts. It may only refuse them.
#include <csetjmp>
#include <cstdlib>

#include "tests/families.h"
#include "tests/fuzz/bytes.h"

extern "C" {
#include "dlpack_ops/pins.h"
#include "tools/cli/command.h"
#include "tools/cli/exit.h"
}

namespace dlo_test {
namespace {

std::jmp_buf *exit_target;

std::string OddText(Bytes &bytes) {
  static const std::vector<std::string> pieces = {
      "x",         "x",        "x",         " ",           ",",          ":",
      ";",         "=",        "()",        " k=",         " axis=",     " N=",
      " K=",       " F=",      " p=",       " degree=",    " batch=",    " +lengths:int32",
      " +weights", " -grad_x", " shared=x", " strides=x:", " offset=x:", " dtype=",
      "float16",   "nan",      "cuda:",     "rows",        " threads=",  "heuristic",
      "\xff",      "%s%n"};
  std::string text;
  for (size_t count = bytes.Below(8); count > 0; --count) {
    text += bytes.Below(4) != 0 ? std::to_string(bytes.Number()) : "";
    text += count > 1 ? bytes.Pick(pieces) : "";
  }
  return text;
}

void ParseAndPlan(const cli_command *command, int argc, char **argv) {
  std::jmp_buf here;
  exit_target = &here;
  if (setjmp(here) == 0) {
    const cli_arguments *arguments = cli_parse_arguments(command, argc, argv);
    dlo_plan plan = {};
    if (arguments->selection.shapes != nullptr) dlo_make_plan(&arguments->selection, &plan);
    dlo_free_plan(&plan);
  }
  exit_target = nullptr;
}

}  // namespace

void TryWords(Bytes &bytes) {
  const cli_command *command =
      bytes.Pick<const cli_command *>({&cli_tune, &cli_bench, &cli_assess, &cli_merge});
  std::vector<std::string> words = {command->name, "--op", bytes.Pick(AllOps())->name};
  for (size_t count = 1 + bytes.Below(2); count > 0; --count) {
    words.emplace_back(
        bytes.Below(4) != 0
            ? "--shape"
            : bytes.Pick<const char *>({"--device", "--dtype", "--budget", "--count", "--", "-"}));
    words.push_back(OddText(bytes));
  }
  std::free(dlo_parse_pins(words.back().c_str()));
  std::vector<char *> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  ParseAndPlan(command, static_cast<int>(words.size()), argv.data());
}

}  // namespace dlo_test

// The linker sends calls of exit here.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[noreturn]] void __real_exit(int status);
extern "C" [[noreturn]] void __wrap_exit(int status) {
  if (dlo_test::exit_target == nullptr) __real_exit(status);
  if (status != CLI_REFUSED) std::abort();
  std::longjmp(*dlo_test::exit_target, 1);
}
// NOLINTEND(bugprone-reserved-identifier)
