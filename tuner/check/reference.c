#include "tuner/check/reference.h"

#include "kernels/cpu/pool.h"
#include "tuner/check/data.h"
#include "tuner/check/inspect.h"

#define REFERENCE(name) dlo_##name##_reference,
static dlo_reference *const references[] = {DLO_OPS(REFERENCE)};

typedef struct {
  char *start;
  int value;
} poisoning;

static void poison_range(const void *context, int64_t begin, int64_t end) {
  const poisoning *job = context;
  memset(job->start + begin, job->value, end - begin);
}

static void poison(const dlo_scene *scene, size_t begin, size_t bytes, uint64_t pattern) {
  dlo_parallel_for((int64_t)bytes, 1, scene->threads, poison_range,
                   &(poisoning){scene->image + begin, (uint8_t)pattern});
}

bool dlo_fill_image(const dlo_scene *scene, const dlo_case *made) {
  poison(scene, 0, made->results_begin, DLO_READ_POISON);
  poison(scene, made->results_begin, 2 * scene->to_highest, DLO_RESULT_POISON);
  dlo_fill_inputs(scene);
  // By name, so that a test can check a faulty copy of an op.
  return references[dlo_op_index(dlo_find_op(scene->call->op->name))](scene);
}
