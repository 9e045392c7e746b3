#include "tests/tuning/fixture.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "dlpack_ops/choice.h"
#include "dlpack_ops/device.h"

const dlo_gpu kImaginaryGpu = {"Imaginary GPU", 0, 50 << 20, {132, 90, 1024, 48 << 10, 227 << 10}};

std::string ReadFile(const std::string &path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void WriteFile(const std::string &path, const std::string &bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

DryCall::DryCall(const char *op, const char *spec, dlo_dtype dtype, const dlo_gpu *gpu) {
  const dlo_recipe recipe = {dlo_find_op(op), spec, dtype};
  if (!dlo_make_case(&recipe, nullptr, nullptr, &case_)) throw std::runtime_error(dlo_last_error());
  case_.call.gpu = gpu;
}

void TuningTest::SetUp() {
  folder_ = ::testing::TempDir() + "tuningXXXXXX";
  ASSERT_NE(mkdtemp(folder_.data()), nullptr);
  path_ = folder_ + "/tuning.db";
}

void TuningTest::TearDown() { std::filesystem::remove_all(folder_); }

Connection TuningTest::Connect() const {
  sqlite3 *sql = nullptr;
  EXPECT_EQ(sqlite3_open(path_.c_str(), &sql), SQLITE_OK);
  return {sql, sqlite3_close};
}

std::string TuningTest::Sql(const std::string &statements) const {
  const auto keep = [](void *result, int, char **values, char **) {
    *static_cast<std::string *>(result) = values[0] != nullptr ? values[0] : "NULL";
    return 0;
  };
  const Connection sql = Connect();
  std::string result;
  EXPECT_EQ(sqlite3_exec(sql.get(), statements.c_str(), keep, &result, nullptr), SQLITE_OK)
      << sqlite3_errmsg(sql.get());
  return result;
}

void TuningTest::Store(const DryCall &call, const std::string &config,
                       const std::string &default_config) const {
  const dlo_device_model device = dlo_model_of(call->gpu);
  const dlo_key_text key = dlo_format_key(dlo_call_key(call.get()));
  const std::string variant = config.substr(0, config.find(' '));
  const std::string parameters = config.substr(std::min(variant.size() + 1, config.size()));
  const dlo_db_timing timings[] = {{variant.c_str(), parameters.c_str(), 2, 0.125, true},
                                   {"another", "", 3, 0, false}};
  const dlo_db_row row = {
      .device = device.name,
      .compute_capability = device.compute_capability,
      .multiprocessors = device.multiprocessors,
      .op = call->op->name,
      .dtypes = key.dtypes,
      .layout = key.layout,
      .bucket = key.bucket,
      .source_hash = call->op->solver->module->source_hash,
      .variant = variant.c_str(),
      .parameters = parameters.c_str(),
      .problem = "a problem",
      .bytes = 1000,
      .limit_us = 1,
      .median_us = 2,
      .spread_us = 0.125,
      .default_config = default_config.c_str(),
      .default_us = 3,
      .timings = timings,
      .timing_count = 2,
  };
  dlo_db *db = nullptr;
  ASSERT_STREQ(dlo_db_open(path_.c_str(), &db).message, "");
  EXPECT_STREQ(dlo_db_store(db, &row).message, "");
  dlo_db_close(db);
}

Context TuningTest::ReadContext() const {
  dlo_context *context = nullptr;
  EXPECT_EQ(dlo_context_create(path_.c_str(), &context), DLO_OK);
  return {context, dlo_context_destroy};
}

dlo_query TuningTest::Explain(const dlo_call *call) const {
  return ExplainIn(ReadContext().get(), call);
}

dlo_query ExplainIn(const dlo_context *context, const dlo_call *call) {
  dlo_config config;
  dlo_query query = {};
  EXPECT_EQ(dlo_choose(call, context, nullptr, &config, &query), DLO_OK);
  return query;
}
