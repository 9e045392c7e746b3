#include "dlpack_ops/call.h"
#include "dlpack_ops/config.h"
#include "dlpack_ops/realign.h"
#include "dlpack_ops/refusal.h"

enum { PINNED_MULTIPROCESSORS = 132 };

dlo_job dlo_call_job(const dlo_call *call, bool pinned, dlo_limits *limits) {
  *limits = call->gpu->limits;
  if (pinned) limits->multiprocessors = PINNED_MULTIPROCESSORS;
  return (dlo_job){
      .solver = call->op->solver,
      .problem = &call->problem,
      .limits = limits,
      .launch = dlo_cuda_launch,
  };
}

static dlo_status check_scratch(const dlo_call *call, const void *scratch, size_t bytes) {
  if (call->scratch_bytes == 0) return DLO_OK;
  if (scratch == NULL || bytes < call->scratch_bytes) {
    return dlo_refuse(call->op, DLO_ERROR_VALUE,
                      "scratch has %zu bytes; this call needs %zu, as a query reports",
                      scratch == NULL ? 0 : bytes, call->scratch_bytes);
  }
  if ((uintptr_t)scratch % DLO_VECTOR_BYTES == 0) return DLO_OK;
  return dlo_refuse(call->op, DLO_ERROR_VALUE, "scratch is at %p; expected a multiple of %d",
                    scratch, DLO_VECTOR_BYTES);
}

dlo_status dlo_run(const dlo_call *call, const dlo_config *config, void *stream, void *scratch,
                   size_t scratch_bytes) {
  if (call->empty) return DLO_OK;
  if (call->gpu == NULL) {
    const bool ran = call->op->solver->cpu(&call->problem, dlo_cpu_threads(config));
    return ran ? DLO_OK : dlo_pass_on(call->op, DLO_ERROR_MEMORY);
  }
  const dlo_status status = check_scratch(call, scratch, scratch_bytes);
  if (status != DLO_OK) return status;
  dlo_limits limits;
  dlo_job job = dlo_call_job(call, config->pinned, &limits);
  job.stream = stream;
  job.scratch = scratch;
  bool pushed = false;
  const bool enqueued = dlo_cuda_enter(call->gpu, &pushed) &&
                        (call->realigned != 0 ? dlo_run_realigned(call, config, &job)
                                              : config->variant->run(&job, config));
  dlo_cuda_leave(pushed);
  return enqueued ? DLO_OK : dlo_pass_on(call->op, DLO_ERROR_DEVICE);
}
