// A database in a fresh folder, and ways to fill, spoil and consult it.
#ifndef TESTS_TUNING_FIXTURE_H_
#define TESTS_TUNING_FIXTURE_H_

#include <gmock/gmock.h>
#include <sqlite3.h>

#include <memory>
#include <string>

#include "dlpack_ops/key.h"
#include "tuner/check/case.h"

using ::testing::HasSubstr;
using ::testing::Not;

using Connection = std::unique_ptr<sqlite3, int (*)(sqlite3 *)>;
using Context = std::unique_ptr<dlo_context, void (*)(dlo_context *)>;

std::string ReadFile(const std::string &path);
void WriteFile(const std::string &path, const std::string &bytes);

// A lowered call without memory. `gpu` need not exist.
class DryCall {
 public:
  DryCall(const char *op, const char *spec, dlo_dtype dtype = DLO_F32,
          const dlo_gpu *gpu = nullptr);
  DryCall(const DryCall &) = delete;
  const dlo_call *get() const { return &case_.call; }
  const dlo_call *operator->() const { return get(); }

 private:
  dlo_case case_;
};

// What such a call may run on.
extern const dlo_gpu kImaginaryGpu;

dlo_query ExplainIn(const dlo_context *context, const dlo_call *call);

class TuningTest : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  Connection Connect() const;
  // Returns the last row's first column.
  std::string Sql(const std::string &statements) const;
  // Stores the config as the winner of the call's bucket.
  void Store(const DryCall &call, const std::string &config,
             const std::string &default_config = "another") const;
  Context ReadContext() const;
  dlo_query Explain(const dlo_call *call) const;

  std::string folder_, path_;
};

#endif  // TESTS_TUNING_FIXTURE_H_
