#include "tuner/check/data.h"

#include "tuner/check/mix.h"

typedef struct {
  int operand;
  dlo_dtype dtype;
  dlo_data data;
  uint64_t seed;
  uint64_t special_period;  // About one value in this many is not finite.
  int special_kinds;
  int64_t row_length;
} filling;

static double uniform(uint64_t bits) { return (double)(int64_t)(bits >> 11) * 0x1p-53; }

// The sum of four uniform numbers, scaled to variance 1.
static double nearly_normal(uint64_t bits) {
  const uint64_t pairs = (bits & 0xffff0000ffff) + (bits >> 16 & 0xffff0000ffff);
  const double sum = (double)(uint32_t)(pairs + (pairs >> 32)) + uniform(bits << 7);
  return (sum - 131070.5) * (1.7320508075688772 / 65536);
}

static double tie(uint64_t bits) {
  static const double values[] = {-2, -1, -0.0, 0.0, 1, 2};
  return values[bits % 6];
}

static double real_value(const filling *fill, uint64_t bits) {
  static const double specials[] = {-INFINITY, INFINITY, NAN, -NAN};
  const int octaves = fill->dtype == DLO_F16 ? 12 : 40;
  switch (fill->data) {
    case DLO_DATA_TIES:
      return tie(bits);
    case DLO_DATA_SPECIAL:
      if ((bits >> 16) % fill->special_period != 0) return tie(bits);
      return specials[(bits & 0xffff) % fill->special_kinds];
    case DLO_DATA_CONSTANT:
      return 3;
    case DLO_DATA_FAR:
      return 1000 + nearly_normal(bits);
    case DLO_DATA_HUNDRED:
      return 200 * uniform(bits) - 100;
    case DLO_DATA_SCALES:
      return ldexp((bits & 1 ? -1 : 1) * (1 + uniform(bits)),
                   (int)(bits >> 1 & 0x3ff) % (2 * octaves) - octaves);
    case DLO_DATA_FRACTIONS:
      return ldexp(1 + uniform(bits), -1 - (int)(bits & 0x3ff) % 20);
    default:
      return nearly_normal(bits);
  }
}

// A near miss differs from -1 or from a small value in one bit, or in its whole upper half.
static int64_t integer_value(const filling *fill, uint64_t bits) {
  const int width = 8 * dlo_dtype_bytes(fill->dtype);
  const uint64_t base = bits & 8 ? UINT64_MAX : bits >> 4 & 3;
  switch (bits & 7) {
    case 0:
      return (int64_t)(base ^ UINT64_MAX << width / 2);
    case 1:
    case 2:
      return (int64_t)(base ^ (uint64_t)1 << (bits >> 8 & (width - 1)));
    default:
      return (int64_t)base;
  }
}

static bool is_float(const filling *fill) { return (int)fill->dtype < DLO_FLOAT_DTYPE_COUNT; }

static uint64_t sign_bit(const filling *fill) {
  return (uint64_t)1 << (8 * dlo_dtype_bytes(fill->dtype) - 1);
}

static uint64_t real_bits(const filling *fill, double value) {
  char element[sizeof value];
  dlo_store_real(element, fill->dtype, value);
  return dlo_load_bits(element, dlo_dtype_bytes(fill->dtype));
}

static uint64_t random_bits(const filling *fill, uint64_t bits) {
  return is_float(fill) ? real_bits(fill, nearly_normal(bits)) : bits;
}

// Floats rise from -4 to 4, and integers through their whole range.
static uint64_t rising_bits(const filling *fill, int64_t position) {
  if (is_float(fill)) return real_bits(fill, 8.0 * (double)position / (double)fill->row_length - 4);
  return sign_bit(fill) + (2 * sign_bit(fill) - 1) / fill->row_length * position;
}

// The shape of each row, such as its period, is drawn from `row_bits`.
static uint64_t row_element_bits(const filling *fill, uint64_t row_bits, int64_t position,
                                 uint64_t bits) {
  static const int periods[] = {2, 3, 16, 32, 100, 128, 512, 1024, 4096};
  const int half_width = 4 * dlo_dtype_bytes(fill->dtype);
  const uint64_t low_bits = ((uint64_t)2 << (row_bits >> 8) % (half_width - 1)) - 1;
  const uint64_t chance = dlo_mix(bits, 0);
  switch (fill->data) {
    case DLO_DATA_ASCENDING:
      return rising_bits(fill, position);
    case DLO_DATA_DESCENDING:
      return rising_bits(fill, fill->row_length - 1 - position);
    case DLO_DATA_CLUSTERED:
      if (chance % 4096 == 0) return random_bits(fill, bits);
      return random_bits(fill, row_bits) ^ (bits & low_bits);
    case DLO_DATA_MASKED:
      if ((chance & ((16U << row_bits % 10) - 1)) == 0) return random_bits(fill, bits);
      return is_float(fill) ? real_bits(fill, -INFINITY) : sign_bit(fill);
    case DLO_DATA_PERIODIC:
      return random_bits(fill, dlo_mix(row_bits, position % periods[row_bits % 9]));
    default:
      return (bits & low_bits) | (chance & sign_bit(fill));
  }
}

static uint64_t ranked_integer_bits(const filling *fill, uint64_t bits) {
  switch (fill->data) {
    case DLO_DATA_NORMAL:
      return bits;
    case DLO_DATA_TIES:
    case DLO_DATA_CONSTANT:
      return (int64_t)real_value(fill, bits);
    case DLO_DATA_SPECIAL:  // The two least and the two greatest.
      if (!isfinite(real_value(fill, bits))) return sign_bit(fill) + (bits >> 62) - 2;
      return (int64_t)tie(bits);
    default:
      return integer_value(fill, bits);
  }
}

// Everything is inlined here, so that a constant dtype or kind of data leaves a short loop.
DLO_ALWAYS_INLINE void fill_run_as(const dlo_scene *scene, const dlo_run_of_points *run,
                                   filling fill, dlo_dtype dtype, dlo_data data) {
  fill.dtype = dtype;
  fill.data = data;
  const dlo_run_of_points row = *run;
  char *const first = scene->image + run->at.of[fill.operand];
  const int64_t pitch = scene->stride[row.label][fill.operand];
  const bool is_ranked = scene->call->op->order_sensitive;
  const bool has_rows = data >= DLO_DATA_ASCENDING;
  const uint64_t row_bits = has_rows ? dlo_mix(~fill.seed, row.index / fill.row_length) : 0;
  for (int64_t i = 0; i < row.count; ++i) {
    const uint64_t bits = dlo_mix(fill.seed, row.index + i);
    uint64_t element = 0;
    if (has_rows) {
      element = row_element_bits(&fill, row_bits, row.position + i, bits);
    } else if (is_float(&fill)) {
      element = real_bits(&fill, real_value(&fill, bits));
    } else if (is_ranked) {
      element = ranked_integer_bits(&fill, bits);
    } else {
      element = integer_value(&fill, bits);
    }
    dlo_store_bits(first + i * pitch, dlo_dtype_bytes(dtype), element);
  }
}

DLO_ALWAYS_INLINE void fill_run_of(const dlo_scene *scene, const dlo_run_of_points *run,
                                   const filling *fill, dlo_dtype dtype) {
  if (fill->data == DLO_DATA_NORMAL) {
    fill_run_as(scene, run, *fill, dtype, DLO_DATA_NORMAL);
  } else {
    fill_run_as(scene, run, *fill, dtype, fill->data);
  }
}

// The dtypes that are tuned most get loops of their own.
__attribute__((flatten)) static void fill_run(const dlo_scene *scene, const dlo_run_of_points *run,
                                              void *context) {
  const filling *fill = context;
  if (fill->dtype == DLO_F32) {
    fill_run_of(scene, run, fill, DLO_F32);
  } else if (fill->dtype == DLO_BF16) {
    fill_run_of(scene, run, fill, DLO_BF16);
  } else {
    fill_run_of(scene, run, fill, fill->dtype);
  }
}

uint64_t dlo_stored_axes(const dlo_scene *scene, int operand) {
  uint64_t axes = 0;
  const dlo_bound_operand *bound = &scene->call->operand[operand];
  for (int axis = 0; axis < bound->ndim; ++axis) {
    const int label = bound->label[axis];
    axes |= (uint64_t)(scene->stride[label][operand] != 0 || bound->shape[axis] == 0) << label;
  }
  return axes;
}

void dlo_fill(const dlo_scene *scene, int operand, dlo_data data) {
  if (!dlo_has(scene, operand) || scene->call->op->operands[operand].flags & DLO_SHAPE_ONLY) return;
  const uint64_t axes = dlo_stored_axes(scene, operand);
  const uint64_t seed = dlo_mix(scene->recipe->seed, DLO_MAX_OPERANDS + operand);
  // From every value to one or two in the tensor, so that some results stay finite.
  const int sparsity = (int)(seed % (dlo_ceil_log2(dlo_count(scene, axes)) + 2));
  filling fill = {
      .operand = operand,
      .dtype = scene->call->operand[operand].dtype,
      .data = data,
      .seed = seed,
      .special_period = (uint64_t)1 << sparsity,
      .special_kinds = 1 + (int)(seed >> 32 & 3),
      .row_length = axes == 0 ? 1 : scene->call->label_size[63 - __builtin_clzll(axes)],
  };
  dlo_for_each_run(scene, axes, 1, fill_run, &fill);
}

void dlo_fill_inputs(const dlo_scene *scene) {
  const dlo_op *op = scene->call->op;
  const dlo_data data = scene->recipe->data;
  const bool only_moves = op->operands[op->subject].flags & DLO_SHAPE_ONLY;
  const dlo_data factors =
      data == DLO_DATA_TIES || data == DLO_DATA_SPECIAL ? DLO_DATA_TIES : DLO_DATA_NORMAL;
  for (int i = 0; i < op->input_count; ++i) {
    const bool is_factor =
        op->primal != NULL && !only_moves && dlo_find_operand(op->primal, op->operands[i].name) < 0;
    dlo_fill(scene, i, is_factor ? factors : data);
  }
}
