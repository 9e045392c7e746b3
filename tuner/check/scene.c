#include "tuner/check/scene.h"

// How much slower than a kernel's a reference's work on one element is.
enum { REFERENCE_COST = 16 };

void dlo_scene_init(dlo_scene *scene, const dlo_recipe *recipe, const dlo_case *made, char *image,
                    size_t to_highest) {
  *scene = (dlo_scene){recipe, &made->call, image, to_highest, dlo_cpu_count()};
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

void dlo_share_out(const dlo_scene *scene, int64_t count, int64_t elements, dlo_range_body body,
                   const void *context) {
  dlo_parallel_for(count, REFERENCE_COST * dlo_max(elements, 1), scene->threads, body, context);
}

typedef struct {
  const dlo_scene *scene;
  uint64_t outer_axes;
  int label;  // Of the last axis.
  int64_t length;
  dlo_run_visitor visit;
  void *context;
} runs_job;

static void visit_runs(const void *context, int64_t begin, int64_t end) {
  const runs_job *job = context;
  const dlo_scene *scene = job->scene;
  dlo_walk rows = dlo_start_walk(scene, scene->origin, job->outer_axes);
  int64_t rest = begin / job->length;
  for (int d = 0; d < rows.rank && rest > 0; ++d) {
    const int64_t size = scene->call->label_size[rows.label[d]];
    rows.coordinate[d] = rest % size;
    rows.at = dlo_shifted(scene, rows.at, rows.label[d], rest % size);
    rest /= size;
  }
  dlo_run_of_points run = {.label = job->label, .index = begin, .position = begin % job->length};
  for (; run.index < end; run.index += run.count, run.position = 0, dlo_step(&rows)) {
    run.at = dlo_shifted(scene, rows.at, run.label, run.position);
    run.count = dlo_min(job->length - run.position, end - run.index);
    job->visit(scene, &run, job->context);
  }
}

void dlo_for_each_run(const dlo_scene *scene, uint64_t axes, int64_t elements,
                      dlo_run_visitor visit, void *context) {
  runs_job job = {scene, .length = 1, .visit = visit, .context = context};
  if (axes != 0) {
    job.label = 63 - __builtin_clzll(axes);
    job.length = scene->call->label_size[job.label];
    job.outer_axes = axes & ~((uint64_t)1 << job.label);
  }
  dlo_share_out(scene, dlo_count(scene, axes), elements, visit_runs, &job);
}

typedef struct {
  dlo_visitor visit;
  void *context;
} points_job;

static void visit_points(const dlo_scene *scene, const dlo_run_of_points *run, void *context) {
  const points_job *job = context;
  dlo_offsets at = run->at;
  for (int64_t i = 0; i < run->count; ++i, at = dlo_shifted(scene, at, run->label, 1)) {
    job->visit(scene, at, run->index + i, job->context);
  }
}

void dlo_for_each(const dlo_scene *scene, uint64_t axes, int64_t elements, dlo_visitor visit,
                  void *context) {
  dlo_for_each_run(scene, axes, elements, visit_points, &(points_job){visit, context});
}
