#include "tuner/check/scene.h"

#include "kernels/cpu/pool.h"

// How much slower than a kernel's a reference's work on one element is.
enum { REFERENCE_COST = 16 };

void dlo_scene_init(dlo_scene *scene, const dlo_recipe *recipe, const dlo_case *made, char *image,
                    size_t to_highest) {
  *scene = (dlo_scene){recipe, &made->call, image, to_highest};
  scene->unit = recipe->dtype == DLO_F64 ? 0x1p-53 : 0x1p-24;
  for (int i = 0; i < dlo_operand_count(recipe->op); ++i) {
    if (made->place[i].end == 0) continue;
    const DLTensor *tensor = &made->tensor[i];
    scene->origin.of[i] = (int64_t)made->place[i].origin;
    for (int axis = 0; axis < tensor->ndim; ++axis) {
      if (tensor->shape[axis] == 1) continue;
      scene->repeats_inputs |= tensor->strides[axis] == 0;
      scene->stride[made->call.operand[i].label[axis]][i] =
          tensor->strides[axis] * (tensor->dtype.bits / 8);
    }
  }
}

int64_t dlo_count(const dlo_scene *scene, uint64_t axes) {
  int64_t count = 1;
  for (; axes != 0; axes &= axes - 1) count *= scene->call->label_size[__builtin_ctzll(axes)];
  return count;
}

dlo_walk dlo_start_walk(const dlo_scene *scene, dlo_offsets from, uint64_t axes) {
  dlo_walk walk = {from, dlo_count(scene, axes), scene, __builtin_popcountll(axes)};
  for (int d = walk.rank - 1; d >= 0; --d, axes &= axes - 1) walk.label[d] = __builtin_ctzll(axes);
  return walk;
}

typedef struct {
  dlo_walk start;
  dlo_visitor visit;
  void *context;
} visit_job;

static void visit_range(const void *context, int64_t begin, int64_t end) {
  const visit_job *job = context;
  dlo_walk walk = job->start;
  int64_t rest = begin;
  for (int d = 0; d < walk.rank && rest > 0; ++d) {
    const int64_t size = walk.scene->call->label_size[walk.label[d]];
    walk.coordinate[d] = rest % size;
    walk.at = dlo_shifted(walk.scene, walk.at, walk.label[d], rest % size);
    rest /= size;
  }
  for (int64_t index = begin; index < end; ++index, dlo_step(&walk)) {
    job->visit(walk.scene, walk.at, index, job->context);
  }
}

void dlo_for_each(const dlo_scene *scene, uint64_t axes, int64_t elements, dlo_visitor visit,
                  void *context) {
  const visit_job job = {dlo_start_walk(scene, scene->origin, axes), visit, context};
  dlo_parallel_for(job.start.left, REFERENCE_COST * dlo_max(elements, 1), dlo_cpu_count(),
                   visit_range, &job);
}

void dlo_expect_bits(const dlo_scene *scene, int operand, dlo_offsets at, uint64_t bits) {
  const int bytes = dlo_dtype_bytes(scene->call->operand[operand].dtype);
  dlo_store_bits(scene->image + at.of[operand], bytes, bits);
  dlo_store_bits(scene->image + at.of[operand] + scene->to_highest, bytes, bits);
}

void dlo_expect_between(const dlo_scene *scene, int operand, dlo_offsets at, double low,
                        double high) {
  const dlo_dtype dtype = scene->call->operand[operand].dtype;
  char *const lowest = scene->image + at.of[operand];
  char *const highest = lowest + scene->to_highest;
  if ((int)dtype >= DLO_FLOAT_DTYPE_COUNT) {
    dlo_store_bits(lowest, dlo_dtype_bytes(dtype), (uint64_t)(int64_t)low);
    dlo_store_bits(highest, dlo_dtype_bytes(dtype), (uint64_t)(int64_t)high);
  } else {
    dlo_store_real(lowest, dtype, low);
    dlo_store_real(highest, dtype, high);
  }
}

void dlo_expect(const dlo_scene *scene, int operand, dlo_offsets at, double value,
                double tolerance) {
  if (!isfinite(value) || (int)scene->call->operand[operand].dtype >= DLO_FLOAT_DTYPE_COUNT)
    tolerance = 0;
  dlo_expect_between(scene, operand, at, value - tolerance, value + tolerance);
}
