// scaled_l2, aggregate and encoding from the residuals, with bounds that let a kernel expand them
// about any point among the codewords.
#include <stdlib.h>

#include "kernels/error.h"
#include "tuner/check/data.h"
#include "tuner/check/reference.h"
#include "tuner/check/total.h"

typedef struct {
  double value, error;
} bounded;

// Of a row and a codeword: its assignment, its residual's weight and its term of grad_scale.
typedef struct {
  bounded a, v, scale_term;
} pair;

typedef struct {
  int x, codewords, scale, weights, out, grad_out;  // Operands, or -1.
  int grad_x, grad_codewords, grad_scale, grad_weights;
  bool sums_rows;  // The forward result is [K, D].
  int64_t n, k, d, images;
  double *points;  // [images of all batches][N][D]
  double *codes;   // [batches][K][D]
  double *grads;   // [images of all batches][K][D]
  double *ranges;  // [batches][D]: of the finite codewords.
  pair *pairs;     // [images of all batches][N][K]
} tables;

static int present(const dlo_scene *scene, const char *name) {
  const int operand = dlo_find_operand(scene->call->op, name);
  return operand >= 0 && dlo_has(scene, operand) ? operand : -1;
}

static double read_finite(const dlo_scene *scene, int operand, dlo_offsets at) {
  const double value = dlo_read(scene, operand, at);
  return isfinite(value) ? value : NAN;
}

typedef struct {
  int operand;
  double *values;
} copying;

static void copy_row(const dlo_scene *scene, dlo_offsets row, int64_t index, void *context) {
  const copying *job = context;
  const int64_t width = dlo_size(scene->call, 'D');
  for (int64_t d = 0; d < width; ++d) {
    job->values[index * width + d] =
        read_finite(scene, job->operand, dlo_along(scene, row, 'D', d));
  }
}

static double *copy_rows(const dlo_scene *scene, int operand, uint64_t axes) {
  const int64_t width = dlo_size(scene->call, 'D');
  copying job = {operand, malloc((dlo_count(scene, axes) * width + 1) * sizeof(double))};
  if (job.values != NULL) dlo_for_each(scene, axes, width, copy_row, &job);
  return job.values;
}

static void find_ranges(const tables *of, int64_t batches) {
  for (int64_t i = 0; i < batches * of->d; ++i) {
    const double *column = of->codes + i / of->d * of->k * of->d + i % of->d;
    double low = NAN;
    double high = NAN;
    for (int64_t k = 0; k < of->k; ++k) {
      low = fmin(low, column[k * of->d]);
      high = fmax(high, column[k * of->d]);
    }
    of->ranges[i] = high - low;
  }
}

// One row of x beside one codeword.
typedef struct {
  const double *x, *code, *range, *grad;
  bool is_centred;  // A 16-bit x enters the products as it is.
} residual;

static residual residual_of(const dlo_scene *scene, const tables *of, int64_t image, int64_t n,
                            int64_t k) {
  const int64_t batch = image / of->images;
  return (residual){of->points + (image * of->n + n) * of->d,
                    of->codes + (batch * of->k + k) * of->d, of->ranges + batch * of->d,
                    of->grads != NULL ? of->grads + (image * of->k + k) * of->d : NULL,
                    dlo_dtype_bytes(scene->recipe->dtype) > 2};
}

// Bounds x and the codeword, each less the centre.
static double spread_at(const residual *r, int64_t d) {
  return fabs(r->x[d] - r->code[d]) + 2 * r->range[d];
}

static double size_at(const residual *r, int64_t d) {
  return spread_at(r, d) + (r->is_centred ? 0 : fabs(r->x[d]) + fabs(r->code[d]));
}

// Of a sum of products, relative to the sum of their sizes.
static double sum_error(const dlo_scene *scene, int64_t count) {
  return 8 * scene->unit + dlo_chain_error(scene, count);
}

static bounded square_of(const dlo_scene *scene, const residual *r, int64_t width) {
  bounded sum = {0};
  for (int64_t d = 0; d < width; ++d) {
    sum.value += (r->x[d] - r->code[d]) * (r->x[d] - r->code[d]);
    sum.error +=
        spread_at(r, d) * spread_at(r, d) + (r->is_centred ? 0 : 2 * size_at(r, d) * r->range[d]);
  }
  return (bounded){sum.value, sum.error * sum_error(scene, width)};
}

static bounded pull_of(const dlo_scene *scene, const residual *r, int64_t width) {
  bounded sum = {0};
  for (int64_t d = 0; d < width; ++d) {
    sum.value += (r->x[d] - r->code[d]) * r->grad[d];
    sum.error += size_at(r, d) * fabs(r->grad[d]);
  }
  return (bounded){sum.value, sum.error * sum_error(scene, width)};
}

static bounded times(const dlo_scene *scene, bounded a, bounded b) {
  const double value = a.value * b.value;
  return (bounded){value, a.error * (fabs(b.value) + b.error) + fabs(a.value) * b.error +
                              scene->unit * fabs(value)};
}

static bounded scale_at(const dlo_scene *scene, const tables *of, dlo_offsets row, int64_t k) {
  return (bounded){dlo_read(scene, of->scale, dlo_along(scene, row, 'K', k))};
}

static void expect(const dlo_scene *scene, int operand, dlo_offsets at, bounded result) {
  if (operand >= 0) dlo_expect(scene, operand, at, result.value, result.error);
}

// Takes each pair's logit from `a`, and leaves its assignment there.
static void softmax(const dlo_scene *scene, pair *pairs, int64_t count) {
  double peak = -INFINITY;
  double worst = 0;
  double sum = 0;
  for (int64_t k = 0; k < count; ++k) {
    peak = fmax(peak, pairs[k].a.value);
    worst = fmax(worst, pairs[k].a.error);
  }
  for (int64_t k = 0; k < count; ++k) sum += exp(pairs[k].a.value - peak);
  const double least_normal = scene->recipe->dtype == DLO_F64 ? 0x1p-1022 : 0x1p-126;
  for (int64_t k = 0; k < count; ++k) {
    const double below = peak - pairs[k].a.value;
    const double slack = 2 * worst + scene->unit * below + sum_error(scene, count);
    const double value = exp(-below) / sum;
    pairs[k].a = (bounded){value, fmin(exp(slack - below) / sum - value, 1) + least_normal};
  }
}

// Takes each pair's H from `v`, and leaves the gradient of its logit there.
static void pull_back_softmax(const dlo_scene *scene, pair *pairs, int64_t count) {
  bounded mean = {0};
  for (int64_t k = 0; k < count; ++k) {
    const bounded term = times(scene, pairs[k].a, pairs[k].v);
    mean.value += term.value;
    mean.error += term.error + fabs(term.value) * sum_error(scene, count);
  }
  for (int64_t k = 0; k < count; ++k) {
    const bounded excess = {pairs[k].v.value - mean.value, pairs[k].v.error + mean.error};
    pairs[k].v = times(scene, pairs[k].a, excess);
  }
}

enum { WIDTH = 64 };

// The sums of some neighbouring coordinates, laid out so that adding to them vectorises.
typedef struct {
  int64_t first, width;
  double value[WIDTH], error[WIDTH];
} strip;

// Adds V r - A G.
static void add_pair(strip *restrict sums, pair own, residual r, bool has_v, double relative) {
  const int64_t first = sums->first;
  const int64_t width = sums->width;
  const double per_size = relative * (fabs(own.v.value) + own.v.error);
  for (int64_t d = 0; has_v && d < width; ++d) {
    const double difference = r.x[first + d] - r.code[first + d];
    sums->value[d] += own.v.value * difference;
    sums->error[d] += own.v.error * fabs(difference) + per_size * size_at(&r, first + d);
  }
  const double per_grad = own.a.error + relative * fabs(own.a.value);
  for (int64_t d = 0; r.grad != NULL && d < width; ++d) {
    sums->value[d] -= own.a.value * r.grad[first + d];
    sums->error[d] += per_grad * fabs(r.grad[first + d]);
  }
}

static bool has_v(const tables *of) { return of->weights < 0 || of->grad_out < 0; }

static void weigh_row(const dlo_scene *scene, const tables *of, dlo_offsets row, int64_t index) {
  pair *pairs = of->pairs + index * of->k;
  for (int64_t k = 0; k < of->k; ++k) {
    const dlo_offsets at = dlo_along(scene, row, 'K', k);
    const residual r = residual_of(scene, of, index / of->n, index % of->n, k);
    if (r.grad != NULL) pairs[k].v = pull_of(scene, &r, of->d);
    if (of->weights >= 0) {
      pairs[k].a = (bounded){read_finite(scene, of->weights, at)};
      expect(scene, of->grad_weights, at, pairs[k].v);
      continue;
    }
    pairs[k].scale_term = square_of(scene, &r, of->d);
    pairs[k].a = times(scene, scale_at(scene, of, row, k), pairs[k].scale_term);
    if (of->sums_rows) continue;
    expect(scene, of->out, at, pairs[k].a);
    if (of->grad_out >= 0) pairs[k].v = (bounded){dlo_read(scene, of->grad_out, at)};
  }
  if (of->weights < 0 && of->sums_rows) softmax(scene, pairs, of->k);
  if (of->weights < 0 && of->grads != NULL) pull_back_softmax(scene, pairs, of->k);
  for (int64_t k = 0; k < of->k; ++k) {
    if (of->grad_out < 0) {
      pairs[k].v = pairs[k].a;
    } else if (of->weights < 0) {
      pairs[k].scale_term = times(scene, pairs[k].scale_term, pairs[k].v);
      pairs[k].v = times(scene, pairs[k].v, (bounded){-2 * scale_at(scene, of, row, k).value});
    }
  }
}

static void expect_row(const dlo_scene *scene, dlo_offsets row, int64_t index, void *context) {
  const tables *of = context;
  weigh_row(scene, of, row, index);
  const double relative = sum_error(scene, 2 * of->k);
  for (int64_t first = 0; of->grad_x >= 0 && first < of->d; first += WIDTH) {
    strip sums = {first, dlo_min(WIDTH, of->d - first)};
    for (int64_t k = 0; k < of->k; ++k) {
      const residual r = residual_of(scene, of, index / of->n, index % of->n, k);
      add_pair(&sums, of->pairs[index * of->k + k], r, has_v(of), relative);
    }
    for (int64_t d = 0; d < sums.width; ++d) {
      expect(scene, of->grad_x, dlo_along(scene, row, 'D', first + d),
             (bounded){-sums.value[d], sums.error[d]});
    }
  }
}

// A codeword's sums over the rows of one image, or backward of one batch.
static void expect_codeword(const dlo_scene *scene, dlo_offsets at, int64_t index, void *context) {
  const tables *of = context;
  const int64_t k = index % of->k;
  const int64_t rows = (of->grad_out < 0 ? 1 : of->images) * of->n;
  const int64_t start = index / of->k * rows;
  const int result = of->grad_out < 0 ? of->out : of->grad_codewords;
  const double relative = sum_error(scene, rows);
  for (int64_t first = 0; result >= 0 && first < of->d; first += WIDTH) {
    strip sums = {first, dlo_min(WIDTH, of->d - first)};
    for (int64_t row = start; row < start + rows; ++row) {
      const residual r = residual_of(scene, of, row / of->n, row % of->n, k);
      add_pair(&sums, of->pairs[row * of->k + k], r, has_v(of), relative);
    }
    for (int64_t d = 0; d < sums.width; ++d) {
      expect(scene, result, dlo_along(scene, at, 'D', first + d),
             (bounded){sums.value[d], sums.error[d]});
    }
  }
  bounded sum = {0};
  for (int64_t row = start; row < start + rows; ++row) {
    const bounded term = of->pairs[row * of->k + k].scale_term;
    sum.value += term.value;
    sum.error += term.error + relative * fabs(term.value);
  }
  expect(scene, of->grad_scale, at, sum);
}

// Makes the logits of moderate size, or else the softmax would hide all but one codeword.
static void temper_scale(const dlo_scene *scene, const tables *of, int64_t points, int64_t codes) {
  double low = INFINITY;
  double high = -INFINITY;
  for (int64_t i = 0; i < points + codes; ++i) {
    const double value = i < points ? of->points[i] : of->codes[i - points];
    if (value < low) low = value;
    if (value > high) high = value;
  }
  const double factor = high > low ? fmin(8 / ((high - low) * (high - low) * (double)of->d), 1) : 1;
  dlo_walk walk = dlo_start_walk(scene, scene->origin, dlo_stored_axes(scene, of->scale));
  for (; walk.left > 0; dlo_step(&walk)) {
    dlo_store_real(scene->image + walk.at.of[of->scale], scene->recipe->dtype,
                   factor * dlo_read(scene, of->scale, walk.at));
  }
}

static void expect_results(const dlo_scene *scene, tables *of) {
  const uint64_t leading = dlo_leading_axes(scene);
  const int64_t batches = dlo_count(scene, dlo_batch_axes(scene));
  find_ranges(of, batches);
  if (of->scale >= 0) dlo_fill(scene, of->scale, DLO_DATA_NORMAL);
  if (of->scale >= 0 && of->sums_rows && scene->recipe->data != DLO_DATA_TIES) {
    temper_scale(scene, of, dlo_count(scene, leading) * of->n * of->d, batches * of->k * of->d);
  }
  dlo_for_each(scene, leading | dlo_named_axis('N'), of->k * of->d, expect_row, of);
  if (of->grad_out < 0 && !of->sums_rows) return;
  dlo_for_each(scene, (of->grad_out < 0 ? leading : dlo_batch_axes(scene)) | dlo_named_axis('K'),
               of->images * of->n * of->d, expect_codeword, of);
}

static bool reference(const dlo_scene *scene, bool sums_rows) {
  const uint64_t leading = dlo_leading_axes(scene);
  const uint64_t batch = dlo_batch_axes(scene);
  tables of = {
      present(scene, "x"),
      present(scene, "codewords"),
      present(scene, "scale"),
      present(scene, "weights"),
      present(scene, "out"),
      present(scene, "grad_out"),
      present(scene, "grad_x"),
      present(scene, "grad_codewords"),
      present(scene, "grad_scale"),
      present(scene, "grad_weights"),
      sums_rows,
      dlo_size(scene->call, 'N'),
      dlo_size(scene->call, 'K'),
      dlo_size(scene->call, 'D'),
      dlo_count(scene, leading & ~batch),
  };
  const bool has_grads = sums_rows && of.grad_out >= 0;
  // The scale's gradient is cubic in the residuals, and would overflow.
  if (has_grads && of.scale >= 0 && scene->recipe->data == DLO_DATA_SCALES) {
    dlo_fill(scene, of.x, DLO_DATA_HUNDRED);
    dlo_fill(scene, of.codewords, DLO_DATA_FRACTIONS);
  }
  of.points = copy_rows(scene, of.x, leading | dlo_named_axis('N'));
  of.codes = copy_rows(scene, of.codewords, batch | dlo_named_axis('K'));
  of.grads = has_grads ? copy_rows(scene, of.grad_out, leading | dlo_named_axis('K')) : NULL;
  of.ranges = calloc(dlo_count(scene, batch) * of.d + 1, sizeof *of.ranges);
  of.pairs = calloc(dlo_count(scene, leading) * of.n * of.k + 1, sizeof *of.pairs);
  const bool ok = of.points && of.codes && (of.grads || !has_grads) && of.ranges && of.pairs;
  if (ok) expect_results(scene, &of);
  free(of.points);
  free(of.codes);
  free(of.grads);
  free(of.ranges);
  free(of.pairs);
  return ok || dlo_fail("out of memory for the reference");
}

bool dlo_scaled_l2_reference(const dlo_scene *scene) { return reference(scene, false); }
bool dlo_scaled_l2_backward_reference(const dlo_scene *scene) { return reference(scene, false); }
bool dlo_aggregate_reference(const dlo_scene *scene) { return reference(scene, true); }
bool dlo_aggregate_backward_reference(const dlo_scene *scene) { return reference(scene, true); }
bool dlo_encoding_reference(const dlo_scene *scene) { return reference(scene, true); }
bool dlo_encoding_backward_reference(const dlo_scene *scene) { return reference(scene, true); }
