#include "tests/plans.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "kernels/error.h"
#include "tests/random.h"

namespace dlo_test {

std::string Text(const dlo_config &config) {
  char text[DLO_CONFIG_TEXT_BYTES];
  dlo_format_config(&config, text);
  return text;
}

std::vector<dlo_config> SupportedConfigs(const dlo_call &call) {
  std::vector<dlo_config> configs;
  for (dlo_config config = {}; dlo_next_config(call.op, call.gpu != nullptr, &config);) {
    if (dlo_config_supported(&call, &config)) configs.push_back(config);
  }
  return configs;
}

bool MakeDryCase(const Case &problem, const dlo_gpu &gpu, dlo_case *made) {
  dlo_recipe recipe = problem.Recipe();
  // Kernels see such operands only after they have been realigned.
  if (recipe.inputs == DLO_VIEW_BYTE_OFFSET) recipe.inputs = DLO_VIEW_CONTIGUOUS;
  if (recipe.results == DLO_VIEW_BYTE_OFFSET) recipe.results = DLO_VIEW_CONTIGUOUS;
  if (!dlo_make_case(&recipe, nullptr, nullptr, made)) return false;
  dlo_call &call = made->call;
  call.gpu = &gpu;
  if (!call.empty && call.op->solver->scratch_bytes != nullptr) {
    call.scratch_bytes = call.op->solver->scratch_bytes(&call.problem);
  }
  return true;
}

std::vector<Launch> Launches(const dlo_call &call, const dlo_config &config) {
  std::vector<Launch> launches;
  if (call.empty) return launches;
  alignas(DLO_VECTOR_BYTES) static char scratch[DLO_VECTOR_BYTES];
  dlo_limits limits;
  dlo_job job = dlo_call_job(&call, config.pinned, &limits);
  job.scratch = scratch;
  job.stream = &launches;
  job.launch = [](const dlo_job *job, const dlo_launch *launch) {
    static_cast<std::vector<Launch> *>(job->stream)
        ->push_back({launch->kernel,
                     {launch->grid[0], launch->grid[1]},
                     launch->threads,
                     launch->shared_bytes});
    return true;
  };
  EXPECT_TRUE(config.variant->run(&job, &config)) << Text(config) << ": " << dlo_failure();
  return launches;
}

std::vector<Run> CoveringRuns(const dlo_op *op, dlo_dtype dtype, const dlo_gpu &gpu) {
  // Cases near this size fill several blocks and are still quick under a sanitizer.
  constexpr double kBestBytes = 40000;
  std::multimap<double, Case> by_preference;
  dlo_case made;
  for (const Case &problem : AllCases(op, dtype)) {
    if (!MakeDryCase(problem, gpu, &made) || made.call.empty) continue;
    by_preference.emplace(std::abs(std::log(dlo_call_bytes(&made.call) / kBestBytes)), problem);
  }
  std::set<std::tuple<const dlo_variant *, int, bool, std::vector<const dlo_kernel *>>> covered;
  std::vector<Run> runs;
  for (const auto &[distance, problem] : by_preference) {
    MakeDryCase(problem, gpu, &made);
    const bool aligned = op->solver->features(&made.call.problem).layout == DLO_ALIGNED;
    std::vector<dlo_config> configs = SupportedConfigs(made.call);
    if (configs.empty()) continue;
    std::rotate(configs.begin(), configs.begin() + Random(problem.seed).Below(configs.size()),
                configs.end());
    Run run = {problem, {}};
    for (const dlo_config &config : configs) {
      std::vector<const dlo_kernel *> kernels;
      for (const Launch &launch : Launches(made.call, config)) kernels.push_back(launch.kernel);
      if (covered.emplace(config.variant, config.param[DLO_VECTOR], aligned, kernels).second) {
        run.configs.push_back(config);
      }
    }
    if (!run.configs.empty()) runs.push_back(run);
  }
  return runs;
}

}  // namespace dlo_test
