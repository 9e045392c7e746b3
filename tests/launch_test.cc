// What every GPU config would launch, checked without a GPU.
#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>

#include "dlpack_ops/key.h"
#include "dlpack_ops/spec_text.h"
#include "kernels/encoding/encoding.h"
#include "kernels/error.h"
#include "tests/families.h"
#include "tests/plans.h"

extern "C" {
#include "kernels/copy/copy.h"
#include "kernels/reduce/solver.h"
#include "kernels/topk/topk.h"
}

namespace dlo_test {
namespace {

constexpr dlo_gpu kSmallGpu = {"small", 0, 1 << 20, {2, 75, 1024, 48 << 10, 64 << 10}};
constexpr dlo_gpu kLargeGpu = {"large", 0, 128 << 20, {188, 120, 1024, 48 << 10, 99 << 10}};
constexpr int kRegistersPerBlock = 65536;
// From sm_90 on the listing counts what the driver reserves, which lies outside a block's limit.
constexpr int kDriverSharedBytes = 1024;

struct Resources {
  int registers = 0;
  int shared_bytes = 0;
};

// The most that each entry of the fatbins takes on any architecture, by "<family>/<entry>".
std::map<std::string, Resources> ReadEntries() {
  std::map<std::string, Resources> entries;
  std::ifstream listing("tests/fatbin_entries.txt");
  std::string family;
  std::string entry;
  int reserved_bytes = 0;
  for (std::string last, word; listing >> word; last = word) {
    const auto number_after = [&](const std::string &prefix) {
      return word.rfind(prefix, 0) == 0 ? std::stoi(word.substr(prefix.size())) : -1;
    };
    if (last == "Family") family = word + "/";
    if (last == "Function") entry = family + word.substr(0, word.find(':'));
    if (const int architecture = number_after("sm_"); architecture >= 0) {
      reserved_bytes = architecture >= 90 ? kDriverSharedBytes : 0;
    }
    if (const int count = number_after("REG:"); count >= 0) {
      entries[entry].registers = std::max(entries[entry].registers, count);
    }
    if (const int bytes = number_after("SHARED:"); bytes >= 0) {
      entries[entry].shared_bytes = std::max(entries[entry].shared_bytes, bytes - reserved_bytes);
    }
  }
  return entries;
}

const std::map<std::string, Resources> &Entries() {
  static const std::map<std::string, Resources> entries = ReadEntries();
  return entries;
}

std::string EntryOf(const dlo_kernel *kernel) {
  return std::string(kernel->module->name) + "/" + kernel->name;
}

const char *FindLaunchFault(const Launch &launch, const dlo_limits &limits) {
  static std::map<const dlo_kernel *, Resources> known;
  if (known.count(launch.kernel) == 0) {
    if (launch.kernel->name == nullptr || Entries().count(EntryOf(launch.kernel)) == 0) {
      return "a kernel that is not in its fatbin";
    }
    known[launch.kernel] = Entries().at(EntryOf(launch.kernel));
  }
  const Resources &used = known[launch.kernel];
  if (launch.grid[0] < 1 || launch.grid[0] > INT32_MAX) return "a grid whose x is out of range";
  if (launch.grid[1] < 0 || launch.grid[1] > 65535) return "a grid whose y is out of range";
  if (launch.threads < 1 || launch.threads > limits.max_threads) return "a block out of range";
  if (dlo_round_up(used.registers, 8) * dlo_round_up(launch.threads, 32) > kRegistersPerBlock) {
    return "too many registers";
  }
  const int most_shared = used.shared_bytes > 0 ? limits.max_shared_bytes : limits.max_opt_in_bytes;
  if (launch.shared_bytes < 0 || launch.shared_bytes + used.shared_bytes > most_shared) {
    return "too much shared memory";
  }
  return nullptr;
}

// A split reduction keeps a state for each part of each result.
size_t PartialBytes(const dlo_call &call, const Launch &launch) {
  const dlo_solver *solver = call.op->solver;
  if (solver->heuristic != dlo_reduce_heuristic || launch.grid[1] <= 1) return 0;
  return launch.grid[1] * call.problem.extent[DLO_REDUCE_KEPT] *
         static_cast<const dlo_reduce_kernels *>(solver->kernels)->state_words *
         dlo_compute_bytes(call.problem.dtype[DLO_REDUCE_X]);
}

int64_t AffordableScratch(const dlo_call &call) {
  // The gradient of knn sorts its neighbours, in 20 bytes for each 6 of its narrowest tensors.
  if (call.op == dlo_find_op("knn_backward")) return 4 * dlo_call_bytes(&call);
  if (call.op->solver->cpu != dlo_encoding_cpu) return dlo_call_bytes(&call);
  const auto padded = [&](int loop, int to) { return dlo_round_up(call.problem.extent[loop], to); };
  const int64_t pairs =
      padded(DLO_ENCODING_IMAGES, 1) * padded(DLO_ENCODING_N, 1) * padded(DLO_ENCODING_K, 4);
  const int64_t codebook = padded(DLO_ENCODING_K, 32) * padded(DLO_ENCODING_D, 32);
  return padded(DLO_ENCODING_BATCHES, 1) * (6 * pairs + 2 * codebook) *
         dlo_compute_bytes(call.problem.dtype[DLO_ENCODING_X]);
}

std::string FindFault(const Case &problem, const dlo_gpu &gpu) {
  dlo_case made;
  if (!MakeDryCase(problem, gpu, &made)) return dlo_failure();
  const dlo_call &call = made.call;
  const dlo_config chosen = dlo_default_config(&call);
  dlo_config parsed;
  if (!dlo_parse_config(call.op, true, Text(chosen).c_str(), &parsed)) {
    return "the default is not listed: " + Text(chosen);
  }
  if (!dlo_config_supported(&call, &chosen)) return "the default is not supported: " + Text(chosen);
  if (problem.inputs == DLO_VIEW_CONTIGUOUS && problem.results == DLO_VIEW_CONTIGUOUS &&
      dlo_dense_gpu_scratch_bytes(&call) != call.scratch_bytes) {
    return "the scratch differs from that promised for contiguous tensors";
  }
  if (static_cast<int64_t>(call.scratch_bytes) > (32 << 20) + AffordableScratch(call)) {
    return "the scratch is far larger than the tensors";
  }
  for (const dlo_config &config : SupportedConfigs(call)) {
    const std::vector<Launch> launches = Launches(call, config);
    if (launches.empty() && !call.empty) return Text(config) + " launches nothing";
    for (const Launch &launch : launches) {
      const char *fault = FindLaunchFault(launch, gpu.limits);
      if (PartialBytes(call, launch) > call.scratch_bytes)
        fault = "more parts than the scratch holds";
      if (fault == nullptr) continue;
      return Text(config) + " launches " + testing::PrintToString(launch.kernel->name) + " with " +
             fault;
    }
  }
  return "";
}

// The tuner's samples, and the test's large cases with their first axis stretched past 2^32.
std::vector<Case> CasesTooLargeToRun(const dlo_op *op, dlo_dtype dtype) {
  const Family &family = FamilyOf(op);
  std::vector<std::string> specs = {std::to_string(family.many_rows) + "x" + family.row};
  for (const char *const *sample = op->samples; *sample != nullptr; ++sample)
    specs.emplace_back(*sample);
  const bool selects =
      (op->primal != nullptr ? op->primal : op)->solver->module == dlo_topk_solver.module;
  const int64_t longest = selects ? DLO_TOPK_MAX_COLUMNS : INT64_MAX;
  for (const std::string &spec : family.large) {
    const size_t digits = spec.find_first_not_of("0123456789");
    specs.push_back(std::to_string(std::min<int64_t>(std::stoll(spec) * 5003, longest)) +
                    spec.substr(std::min(digits, spec.size())));
  }
  std::vector<Case> cases;
  for (const std::string &spec : specs) {
    for (const dlo_view_kind view : {DLO_VIEW_CONTIGUOUS, DLO_VIEW_OFFSET, DLO_VIEW_TRANSPOSED}) {
      cases.push_back({op, spec, dtype, view, view});
    }
  }
  return cases;
}

class Launching : public testing::TestWithParam<const dlo_op *> {};

INSTANTIATE_TEST_SUITE_P(Each, Launching, testing::ValuesIn(AllOps()),
                         [](const auto &info) { return info.param->name; });

TEST_P(Launching, StaysWithinTheDevicesLimits) {
  for (const dlo_dtype dtype : DtypesOf(GetParam())) {
    std::vector<Case> cases = AllCases(GetParam(), dtype);
    for (const Case &problem : CasesTooLargeToRun(GetParam(), dtype)) cases.push_back(problem);
    for (const Case &problem : cases) {
      for (const dlo_gpu &gpu : {kH100, kSmallGpu, kLargeGpu}) {
        const std::string fault = FindFault(problem, gpu);
        ASSERT_TRUE(fault.empty()) << problem.Name() << " on " << gpu.name << "\n" << fault;
      }
    }
  }
}

TEST_P(Launching, TheTestCasesReachEveryCandidate) {
  const dlo_op *op = GetParam();
  std::set<std::tuple<const dlo_variant *, int, int>> reached;
  for (const Case &problem : AllCases(op, UsualDtype(op))) {
    dlo_case made;
    ASSERT_TRUE(MakeDryCase(problem, kH100, &made)) << dlo_failure();
    if (made.call.empty) continue;
    for (const dlo_config &config : SupportedConfigs(made.call)) {
      for (int p = 0; p < DLO_PARAM_COUNT; ++p) reached.emplace(config.variant, p, config.param[p]);
    }
  }
  for (dlo_config config = {}; dlo_next_config(op, true, &config);) {
    for (int p = 0; p < DLO_PARAM_COUNT; ++p) {
      ASSERT_TRUE(reached.count({config.variant, p, config.param[p]}))
          << config.variant->name << " " << dlo_param_names[p] << "=" << config.param[p];
    }
  }
}

TEST_P(Launching, APinnedConfigIsLaidOutAlikeOnEveryGpu) {
  dlo_gpu fewer = kH100;
  fewer.limits.multiprocessors = 20;
  for (const Case &problem : CasesTooLargeToRun(GetParam(), UsualDtype(GetParam()))) {
    std::set<std::string> layouts;
    for (const dlo_gpu &gpu : {kH100, fewer}) {
      dlo_case made;
      ASSERT_TRUE(MakeDryCase(problem, gpu, &made)) << dlo_failure();
      const dlo_config config = dlo_pinned_default_config(&made.call);
      std::string layout = Text(config);
      for (const Launch &launch : Launches(made.call, config)) {
        layout += " " + testing::PrintToString(launch.grid);
      }
      layouts.insert(layout);
    }
    EXPECT_THAT(layouts, testing::SizeIs(1)) << problem.Name();
  }
}

// The words that record a call must bring back the very problem, whatever its strides.
TEST_P(Launching, ACallIsMadeAgainFromItsSpec) {
  const auto describe = [](const dlo_call &call) {
    std::string text = std::to_string(dlo_call_key(&call)) + " " + std::to_string(call.present);
    const dlo_problem &problem = call.problem;
    for (int d = 0; d < *std::max_element(problem.first, std::end(problem.first)); ++d) {
      text +=
          " " + std::to_string(problem.dim[d].size) + testing::PrintToString(problem.dim[d].stride);
    }
    return text + testing::PrintToString(problem.dtype);
  };
  for (const Case &problem : AllCases(GetParam(), DtypesOf(GetParam())[0])) {
    const dlo_recipe recipe = problem.Recipe();
    dlo_case made, again;
    ASSERT_TRUE(dlo_make_case(&recipe, nullptr, nullptr, &made)) << dlo_failure();
    if (made.call.empty) continue;
    dlo_spec_text spec;
    dlo_write_spec(&made.call, &spec);
    const dlo_recipe written = {recipe.op, spec.text, recipe.dtype};
    ASSERT_TRUE(dlo_make_case(&written, nullptr, nullptr, &again)) << problem.Name() << "\n"
                                                                   << dlo_failure();
    ASSERT_EQ(describe(again.call), describe(made.call)) << problem.Name() << "\n" << spec.text;
  }
}

TEST(Fatbins, TheKernelTestsLaunchEveryEntry) {
  std::set<std::string> unused;
  for (const auto &[entry, resources] : Entries()) {
    // These come with every reduction, but the peak pass runs only on rows too long for a tile.
    const auto is = [&name = entry](const char *kernel) {
      return name.find(kernel) != std::string::npos;
    };
    if (is("chebyshev_peak") && (is("_tile") || is("_narrow") || is("_pairs"))) continue;
    unused.insert(entry);
  }
  ASSERT_FALSE(unused.empty());
  for (const dlo_op *op : AllOps()) {
    for (const dlo_dtype dtype : DtypesOf(op)) {
      for (const dlo_test::Run &run : CoveringRuns(op, dtype, kH100)) {
        dlo_case made;
        ASSERT_TRUE(MakeDryCase(run.problem, kH100, &made));
        for (const dlo_config &config : run.configs) {
          for (const Launch &launch : Launches(made.call, config))
            unused.erase(EntryOf(launch.kernel));
        }
      }
    }
  }
  // Only a real GPU realigns operands, as the cases with a byte offset make it do.
  dlo_job job = {};
  job.stream = &unused;
  job.launch = [](const dlo_job *job, const dlo_launch *launch) {
    return static_cast<std::set<std::string> *>(job->stream)->erase(EntryOf(launch->kernel)) == 1;
  };
  const dlo_problem problem = {};
  EXPECT_TRUE(dlo_copy_bytewise(&job, &problem));
  EXPECT_EQ(unused, std::set<std::string>());
}

}  // namespace
}  // namespace dlo_test
