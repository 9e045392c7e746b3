// A case as the references see it: tensors on the host, indexed by the labels of their axes.
#ifndef TUNER_CHECK_SCENE_H_
#define TUNER_CHECK_SCENE_H_

#include "kernels/cpu/element.h"
#include "kernels/cpu/pool.h"
#include "tuner/check/case.h"

// Operands that are absent or give only a shape must not be read or written.
typedef struct {
  const dlo_recipe *recipe;
  const dlo_call *call;
  // Laid out like the case's block. Where that has a result, this has its lowest right value, and
  // the highest lies `to_highest` bytes further on.
  char *image;
  size_t to_highest;
  int threads;                                        // The most that work on the image.
  int64_t stride[DLO_LABEL_COUNT][DLO_MAX_OPERANDS];  // In bytes; 0 where an operand is broadcast.
  dlo_offsets origin;  // A point is each operand's offset in the image.
  double unit;  // The largest relative error of one rounding in the type that the op computes in.
  bool repeats_inputs;  // One of them has a stride of 0.
} dlo_scene;

void dlo_scene_init(dlo_scene *scene, const dlo_recipe *recipe, const dlo_case *made, char *image,
                    size_t to_highest);

static inline bool dlo_has(const dlo_scene *scene, int operand) {
  return scene->call->present >> operand & 1;
}

static inline dlo_attr dlo_attr_named(const dlo_scene *scene, const char *name) {
  return scene->call->attr[dlo_find_attr(scene->call->op, name)];
}

// Sets of axes have a bit per label.
static inline uint64_t dlo_leading_axes(const dlo_scene *scene) {
  return (1U << scene->call->leading_rank) - 1;
}
static inline uint64_t dlo_batch_axes(const dlo_scene *scene) {
  return (1U << scene->call->batch_rank) - 1;
}
static inline uint64_t dlo_named_axis(char name) { return (uint64_t)1 << dlo_label(name); }

// The number of points on the axes.
int64_t dlo_count(const dlo_scene *scene, uint64_t axes);

static inline dlo_offsets dlo_shifted(const dlo_scene *scene, dlo_offsets at, int label,
                                      int64_t steps) {
  for (int i = 0; i < DLO_MAX_OPERANDS; ++i) at.of[i] += steps * scene->stride[label][i];
  return at;
}

// The point that lies `steps` further along a named dimension.
static inline dlo_offsets dlo_along(const dlo_scene *scene, dlo_offsets at, char name,
                                    int64_t steps) {
  return dlo_shifted(scene, at, dlo_label(name), steps);
}

// Visits points in row-major order: for (w = dlo_start_walk(...); w.left > 0; dlo_step(&w)).
typedef struct {
  dlo_offsets at;
  int64_t left;
  const dlo_scene *scene;
  int rank;
  int label[DLO_MAX_DIMS];  // Innermost first.
  int64_t coordinate[DLO_MAX_DIMS];
} dlo_walk;

dlo_walk dlo_start_walk(const dlo_scene *scene, dlo_offsets from, uint64_t axes);

static inline void dlo_step(dlo_walk *walk) {
  --walk->left;
  for (int d = 0; d < walk->rank; ++d) {
    const int64_t size = walk->scene->call->label_size[walk->label[d]];
    if (++walk->coordinate[d] < size) {
      walk->at = dlo_shifted(walk->scene, walk->at, walk->label[d], 1);
      return;
    }
    walk->at = dlo_shifted(walk->scene, walk->at, walk->label[d], 1 - size);
    walk->coordinate[d] = 0;
  }
}

// Shares `count` items of about `elements` elements among the scene's threads.
void dlo_share_out(const dlo_scene *scene, int64_t count, int64_t elements, dlo_range_body body,
                   const void *context);

// `index` counts the points in row-major order.
typedef void (*dlo_visitor)(const dlo_scene *scene, dlo_offsets at, int64_t index, void *context);

// Visits every point on the axes, on many threads. A visit handles about `elements` elements.
void dlo_for_each(const dlo_scene *scene, uint64_t axes, int64_t elements, dlo_visitor visit,
                  void *context);

// Neighbours along the last of some axes.
typedef struct {
  dlo_offsets at;           // The first of them.
  int64_t index, position;  // Its number among all points, and on that axis.
  int64_t count;
  int label;
} dlo_run_of_points;

typedef void (*dlo_run_visitor)(const dlo_scene *scene, const dlo_run_of_points *run,
                                void *context);

// As dlo_for_each, where a call for each point would cost more than its work.
void dlo_for_each_run(const dlo_scene *scene, uint64_t axes, int64_t elements,
                      dlo_run_visitor visit, void *context);

static inline double dlo_read(const dlo_scene *scene, int operand, dlo_offsets at) {
  return dlo_load_real(scene->image + at.of[operand], scene->call->operand[operand].dtype);
}

static inline int64_t dlo_read_integer(const dlo_scene *scene, int operand, dlo_offsets at) {
  return dlo_load_integer(scene->image + at.of[operand], scene->call->operand[operand].dtype);
}

static inline void dlo_write_integer(const dlo_scene *scene, int operand, dlo_offsets at,
                                     int64_t value) {
  const int bytes = dlo_dtype_bytes(scene->call->operand[operand].dtype);
  dlo_store_bits(scene->image + at.of[operand], bytes, (uint64_t)value);
}

// The result must rank as these bits of its dtype do: no int64 passes through a double.
DLO_ALWAYS_INLINE void dlo_expect_bits(const dlo_scene *scene, int operand, dlo_offsets at,
                                       uint64_t bits) {
  const int bytes = dlo_dtype_bytes(scene->call->operand[operand].dtype);
  char *const lowest = scene->image + at.of[operand];
  dlo_store_bits(lowest + scene->to_highest, bytes, bits);
  dlo_store_bits(lowest, bytes, bits);
}

// The result must lie between these two, once they are rounded to its dtype.
DLO_ALWAYS_INLINE void dlo_expect_between(const dlo_scene *scene, int operand, dlo_offsets at,
                                          double low, double high) {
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

// The result must be some value within `tolerance` of this one, rounded to its dtype. NaN,
// infinities and results of integer dtypes must be met exactly.
DLO_ALWAYS_INLINE void dlo_expect(const dlo_scene *scene, int operand, dlo_offsets at, double value,
                                  double tolerance) {
  if (!isfinite(value) || (int)scene->call->operand[operand].dtype >= DLO_FLOAT_DTYPE_COUNT)
    tolerance = 0;
  dlo_expect_between(scene, operand, at, value - tolerance, value + tolerance);
}

#endif  // TUNER_CHECK_SCENE_H_
