#include "tuner/check/data.h"
#include "tuner/check/reference.h"
#include "tuner/check/total.h"

// FACTOR is the derivatives' gradient or tangent.
enum { X, FREQUENCIES, WEIGHTS, VARIANCE, FACTOR };
enum { SINE, COSINE };

typedef struct {
  dlo_freq_layout layout;
  bool with_input;
  int order;
  int64_t values, bands;
} encoding;

static int64_t input_column(const encoding *form, int64_t d) {
  return form->layout == DLO_LAYOUT_NERFSTUDIO ? 2 * form->values * form->bands + d : d;
}

static int64_t wave_column(const encoding *form, int64_t d, int64_t f, int wave) {
  const int64_t first = form->with_input ? form->values : 0;
  switch (form->layout) {
    case DLO_LAYOUT_NGP:
      return first + (f * 2 + wave) * form->values + d;
    case DLO_LAYOUT_TCNN:
      return first + (d * form->bands + f) * 2 + wave;
    default:
      return (wave * form->values + d) * form->bands + f;
  }
}

// Of the angle v x, in radians or in `turns` of the circle per unit. Nothing is lost to the size of
// the angle: whole turns go exactly, and so does the rounding of the product.
static void exact_sincos(double v, double x, double turns, double wave[2]) {
  double angle = v * x;
  double rest = fma(v, x, -angle);
  if (turns != 0) {
    angle = 2 * M_PI * (remainder(turns * angle, 1) + remainder(turns * rest, 1));
    rest = 0;
  }
  wave[SINE] = sin(angle);
  wave[COSINE] = cos(angle);
  if (rest == 0) return;
  const double sine = wave[SINE];
  wave[SINE] = sine * cos(rest) + wave[COSINE] * sin(rest);
  wave[COSINE] = wave[COSINE] * cos(rest) - sine * sin(rest);
}

typedef struct {
  double wave[2];
  double error;
} band;

// The order-th derivatives of one value's two features at one frequency.
DLO_ALWAYS_INLINE band evaluate(const dlo_scene *scene, const encoding *form, dlo_offsets value,
                                int64_t f) {
  static const double turns[] = {[DLO_LAYOUT_TCNN] = 0.5, [DLO_LAYOUT_NERFSTUDIO] = 1};
  const dlo_offsets at = dlo_along(scene, value, 'F', f);
  const bool has_table = dlo_has(scene, FREQUENCIES);
  const double x = dlo_read(scene, X, at);
  const double v = has_table ? dlo_read(scene, FREQUENCIES, at) : (double)((uint64_t)1 << f);
  const double rate = form->layout == DLO_LAYOUT_NGP ? v : 2 * M_PI * turns[form->layout] * v;
  double wave[2];
  exact_sincos(v, x, turns[form->layout], wave);
  double gain = dlo_has(scene, WEIGHTS) ? dlo_read(scene, WEIGHTS, at) : 1;
  for (int i = 0; i < form->order; ++i) {
    const double sine = wave[SINE];
    wave[SINE] = wave[COSINE];
    wave[COSINE] = -sine;
    gain *= rate;
  }

  // 16 units are just under 1e-6 in float32, which holds for |x| <= 100 up to degree 16. Beyond
  // that the plain formula sets the standard: it rounds the angle, unless that is 2^f x.
  double units = 16 + 2 * form->order + 2 * dlo_has(scene, WEIGHTS);
  const bool promised =
      scene->recipe->dtype != DLO_F64 && v == (float)v && fabs(v * x) <= 100 << 15;
  if (!promised && (has_table || form->layout != DLO_LAYOUT_NGP)) units += 3 * fabs(rate * x);
  const double underflow = 0x1p-120 * (1 + fabs(gain));
  if (dlo_has(scene, VARIANCE)) {
    const double exponent = v * v * dlo_read(scene, VARIANCE, at) / 2;
    gain *= exp(-exponent);
    units += 6 + 6 * exponent;
  }
  return (band){{gain * wave[SINE], gain * wave[COSINE]},
                units * scene->unit * fabs(gain) + underflow};
}

static double input_derivative(const dlo_scene *scene, const encoding *form, dlo_offsets value) {
  return form->order == 0 ? dlo_read(scene, X, value) : form->order == 1;
}

static void expand(const dlo_scene *scene, dlo_offsets value, int64_t index, void *context) {
  const encoding *form = context;
  const int out = scene->call->op->input_count;
  const int64_t d = index % form->values;
  const double factor = form->order > 0 ? dlo_read(scene, FACTOR, value) : 1;
  if (form->with_input) {
    dlo_expect(scene, out, dlo_along(scene, value, 'E', input_column(form, d)),
               factor * input_derivative(scene, form, value), 0);
  }
  for (int64_t f = 0; f < form->bands; ++f) {
    const band features = evaluate(scene, form, value, f);
    for (int wave = SINE; wave <= COSINE; ++wave) {
      dlo_expect(scene, out, dlo_along(scene, value, 'E', wave_column(form, d, f, wave)),
                 factor * features.wave[wave], fabs(factor) * features.error);
    }
  }
}

static void contract(const dlo_scene *scene, dlo_offsets value, int64_t index, void *context) {
  const encoding *form = context;
  const int64_t d = index % form->values;
  dlo_total total = {0};
  if (form->with_input) {
    const double grad =
        dlo_read(scene, FACTOR, dlo_along(scene, value, 'E', input_column(form, d)));
    dlo_add(&total, grad * input_derivative(scene, form, value), 0);
  }
  for (int64_t f = 0; f < form->bands; ++f) {
    const band features = evaluate(scene, form, value, f);
    for (int wave = SINE; wave <= COSINE; ++wave) {
      const double grad =
          dlo_read(scene, FACTOR, dlo_along(scene, value, 'E', wave_column(form, d, f, wave)));
      dlo_add(&total, grad * features.wave[wave], fabs(grad) * features.error);
    }
  }
  dlo_expect(scene, scene->call->op->input_count, value, dlo_total_value(&total),
             dlo_total_tolerance(scene, &total));
}

static bool for_each_value(const dlo_scene *scene, dlo_visitor visit) {
  dlo_fill(scene, FREQUENCIES, DLO_DATA_HUNDRED);
  dlo_fill(scene, WEIGHTS, DLO_DATA_NORMAL);
  dlo_fill(scene, VARIANCE, DLO_DATA_FRACTIONS);
  encoding form = {
      .layout = (dlo_freq_layout)dlo_attr_named(scene, "layout").integer,
      .with_input = dlo_attr_named(scene, "include_input").integer != 0,
      .order = scene->call->op->primal != NULL ? (int)dlo_attr_named(scene, "order").integer : 0,
      .values = dlo_size(scene->call, 'D'),
      .bands = dlo_size(scene->call, 'F'),
  };
  dlo_for_each(scene, dlo_leading_axes(scene) | dlo_named_axis('D'), 4 * form.bands, visit, &form);
  return true;
}

bool dlo_freq_encode_reference(const dlo_scene *scene) { return for_each_value(scene, expand); }

bool dlo_freq_encode_tangent_reference(const dlo_scene *scene) {
  return for_each_value(scene, expand);
}

bool dlo_freq_encode_backward_reference(const dlo_scene *scene) {
  return for_each_value(scene, contract);
}
