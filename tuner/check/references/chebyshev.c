#include <stdlib.h>

#include "kernels/error.h"
#include "tuner/check/reference.h"
#include "tuner/check/total.h"

// Rounded as the op defines it. The center is the operand after x.
DLO_ALWAYS_INLINE double difference(const dlo_scene *scene, dlo_offsets at) {
  const int x = scene->call->op->subject;
  const double exact = dlo_read(scene, x, at) - dlo_read(scene, x + 1, at);
  return scene->recipe->dtype == DLO_F64 ? exact : (float)exact;
}

typedef struct {
  double distance;
  int64_t ties;
} peak;

DLO_ALWAYS_INLINE peak find_peak(const dlo_scene *scene, dlo_offsets row) {
  peak found = {0, 0};
  for (int64_t d = 0; d < dlo_size(scene->call, 'D'); ++d) {
    const double distance = fabs(difference(scene, dlo_along(scene, row, 'D', d)));
    if (isnan(distance)) return (peak){NAN, 0};
    if (distance > found.distance) found = (peak){distance, 0};
    found.ties += distance == found.distance;
  }
  return found;
}

static void expect_distance(const dlo_scene *scene, dlo_offsets row, int64_t index, void *context) {
  enum { X, CENTER, OUT };
  (void)index, (void)context;
  dlo_expect(scene, OUT, row, find_peak(scene, row).distance, 0);
}

bool dlo_chebyshev_reference(const dlo_scene *scene) {
  dlo_for_each(scene, dlo_leading_axes(scene), dlo_size(scene->call, 'D'), expect_distance, NULL);
  return true;
}

enum { GRAD_OUT, X, CENTER, GRAD_X, GRAD_CENTER };

DLO_ALWAYS_INLINE double gradient(const dlo_scene *scene, dlo_offsets at, peak row) {
  if (isnan(row.distance)) return NAN;
  const double own = difference(scene, at);
  if (fabs(own) != row.distance || own == 0) return 0;
  return copysign(1, own) * dlo_read(scene, GRAD_OUT, at) / (double)row.ties;
}

static double share_error(const dlo_scene *scene, double share, peak row) {
  return row.ties == 1 ? 0 : 3 * scene->unit * fabs(share);
}

static void expect_grad_x(const dlo_scene *scene, dlo_offsets row, int64_t index, void *context) {
  const peak found = ((peak *)context)[index] = find_peak(scene, row);
  for (int64_t d = 0; dlo_has(scene, GRAD_X) && d < dlo_size(scene->call, 'D'); ++d) {
    const dlo_offsets at = dlo_along(scene, row, 'D', d);
    const double share = gradient(scene, at, found);
    dlo_expect(scene, GRAD_X, at, share, share_error(scene, share, found));
  }
}

static uint64_t row_axes(const dlo_scene *scene) {
  return dlo_leading_axes(scene) & ~dlo_batch_axes(scene);
}

static void expect_grad_center(const dlo_scene *scene, dlo_offsets column, int64_t index,
                               void *context) {
  dlo_walk rows = dlo_start_walk(scene, column, row_axes(scene));
  const peak *found = (const peak *)context + index / dlo_size(scene->call, 'D') * rows.left;
  dlo_total total = {0};
  for (; rows.left > 0; dlo_step(&rows), ++found) {
    const double share = gradient(scene, rows.at, *found);
    if (share != 0) dlo_add(&total, -share, share_error(scene, share, *found));
  }
  dlo_expect(scene, GRAD_CENTER, column, dlo_total_value(&total),
             dlo_total_tolerance(scene, &total));
}

bool dlo_chebyshev_backward_reference(const dlo_scene *scene) {
  peak *peaks = calloc(dlo_count(scene, dlo_leading_axes(scene)) + 1, sizeof *peaks);
  if (peaks == NULL) return dlo_fail("out of memory for the reference");
  dlo_for_each(scene, dlo_leading_axes(scene), dlo_size(scene->call, 'D'), expect_grad_x, peaks);
  if (dlo_has(scene, GRAD_CENTER)) {
    dlo_for_each(scene, dlo_batch_axes(scene) | dlo_named_axis('D'),
                 dlo_count(scene, row_axes(scene)), expect_grad_center, peaks);
  }
  free(peaks);
  return true;
}
