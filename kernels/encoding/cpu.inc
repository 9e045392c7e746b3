// The part of cpu.c that depends on the compute type.

// One band at a time. The rows of the first four have the group's pitch, and zeros past D.
typedef struct {
  real *codewords, *grad;  // [K]
  real *x, *grad_x;        // [BAND]
  real *scale;
  real *v, *a, *terms;  // [BAND][K]: as the GPU's planes.
} TYPED(arrays);

DLO_ALWAYS_INLINE void TYPED(move_row)(char *own, int64_t stride, int dtype, real *copy,
                                       int64_t count, bool stores) {
  for (int64_t i = 0; i < count; ++i) {
    if (stores) {
      dlo_store_real(own + i * stride, dtype, copy[i]);
    } else {
      copy[i] = (real)dlo_load_real(own + i * stride, dtype);
    }
  }
}

DLO_VECTORIZED void TYPED(move)(matrix own, int64_t rows, real *copy, int64_t pitch, bool stores) {
  const bool plain = own.dtype == REAL_DTYPE && own.column_stride == sizeof(real);
  for (int64_t row = 0; row < rows; ++row, copy += pitch, own.data += own.row_stride) {
    if (plain) {
      TYPED(move_row)(own.data, sizeof(real), REAL_DTYPE, copy, own.columns, stores);
    } else {
      TYPED(move_row)(own.data, own.column_stride, own.dtype, copy, own.columns, stores);
    }
  }
}

// The residual's product with `other`, or with itself if that is NULL.
DLO_ALWAYS_INLINE real TYPED(project)(const real *x, const real *codeword, const real *other,
                                      int64_t pitch) {
  real sums[LANES] = {0};
  for (int64_t d = 0; d < pitch; d += LANES) {
#pragma GCC unroll 1
    for (int i = 0; i < LANES; ++i) {
      const real residual = x[d + i] - codeword[d + i];
      sums[i] += residual * (other != NULL ? other[d + i] : residual);
    }
  }
#pragma GCC unroll 4
  for (int half = LANES / 2; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) sums[i] += sums[i + half];
  }
  return FINITE_OR_NAN(sums[0]);
}

DLO_WIDELY_VECTORIZED void TYPED(project_band)(const group *work, const TYPED(arrays) * of,
                                               int64_t rows) {
  const int64_t pitch = work->pitch;
  for (int64_t k = 0; k < work->codewords; ++k) {
    const real *codeword = of->codewords + k * pitch;
    for (int64_t row = 0, at = k; row < rows; ++row, at += work->codewords) {
      const real *x = of->x + row * pitch;
      if (work->steps.squares) of->v[at] = TYPED(project)(x, codeword, NULL, pitch);
      if (work->steps.pulls)
        of->terms[at] = TYPED(project)(x, codeword, of->grad + k * pitch, pitch);
    }
  }
}

static void TYPED(softmax)(const real *scale, const real *squares, real *assigned, int64_t count) {
  real peak = -INFINITY;
  for (int64_t k = 0; k < count; ++k) {
    assigned[k] = scale[k] * squares[k];
    peak = assigned[k] > peak ? assigned[k] : peak;
  }
  double sum = 0;
  for (int64_t k = 0; k < count; ++k) sum += assigned[k] = exp(assigned[k] - peak);
  for (int64_t k = 0; k < count; ++k) assigned[k] /= (real)sum;
}

// Backward, the logits' gradients pass through `terms`.
static void TYPED(weigh_row)(const group *work, const TYPED(arrays) * of, int64_t row,
                             double *scale_sums) {
  const int64_t count = work->codewords;
  real *v = of->v + row * count;
  real *a = of->a + row * count;
  real *terms = of->terms + row * count;
  if (work->steps.formula == DLO_ENCODING) {
    TYPED(softmax)(of->scale, v, work->steps.backward ? a : v, count);
    if (!work->steps.backward) return;
    // Measured from the pull of the peak, which else would cancel against their mean.
    int64_t peak = 0;
    for (int64_t k = 0; k < count; ++k) peak = a[k] > a[peak] ? k : peak;
    const real origin = terms[peak];
    double mean_pull = 0;
    for (int64_t k = 0; k < count; ++k) mean_pull += (double)a[k] * (terms[k] -= origin);
    for (int64_t k = 0; k < count; ++k) terms[k] = a[k] * (terms[k] - (real)mean_pull);
  }
  for (int64_t k = 0; k < count; ++k) {
    if (work->steps.backward) scale_sums[k] += (double)terms[k] * v[k];
    v[k] = of->scale[k] * (work->steps.backward ? -2 * terms[k] : v[k]);
  }
}

// Adds V r - A G over `count` pairs, to a vector of sums.
DLO_ALWAYS_INLINE void TYPED(add_pairs)(const group *work, const TYPED(arrays) * of, int64_t row,
                                        int64_t k, int64_t d, bool over_rows, int64_t count,
                                        real sums[restrict LANES]) {
  const bool has_v = work->steps.has_v;
  const bool has_g = work->steps.has_g;
  for (; count > 0; --count, row += over_rows, k += !over_rows) {
    const real *x = of->x + row * work->pitch + d;
    const real *codeword = of->codewords + k * work->pitch + d;
    const real *grad = of->grad + k * work->pitch + d;
    const real v = of->v[row * work->codewords + k];
    const real a = of->a[row * work->codewords + k];
#pragma GCC unroll 1
    for (int i = 0; i < LANES; ++i) {
      sums[i] += (has_v ? v * (x[i] - codeword[i]) : 0) - (has_g ? a * grad[i] : 0);
    }
  }
}

DLO_WIDELY_VECTORIZED void TYPED(spread)(const group *work, const TYPED(arrays) * of,
                                         int64_t rows) {
  for (int64_t d = 0; d < work->pitch; d += LANES) {
    for (int64_t row = 0; row < rows; ++row) {
      real sums[LANES] = {0};
      TYPED(add_pairs)(work, of, row, 0, d, false, work->codewords, sums);
      real *grad_x = of->grad_x + row * work->pitch + d;
      for (int i = 0; i < LANES; ++i) grad_x[i] = 0 - FINITE_OR_NAN(sums[i]);
    }
  }
}

DLO_WIDELY_VECTORIZED void TYPED(gather)(const group *work, const TYPED(arrays) * of, int64_t rows,
                                         double *gathered) {
  for (int64_t d = 0; d < work->pitch; d += LANES) {
    for (int64_t k = 0; k < work->codewords; ++k) {
      real sums[LANES] = {0};
      TYPED(add_pairs)(work, of, 0, k, d, true, rows, sums);
      for (int i = 0; i < LANES; ++i) gathered[k * work->pitch + d + i] += sums[i];
    }
  }
}

static void TYPED(take_band)(const group *work, const TYPED(arrays) * of, int64_t image,
                             int64_t first, double *sums) {
  const dlo_encoding_steps *steps = &work->steps;
  const int64_t rows = dlo_min(BAND, work->problem->extent[DLO_ENCODING_N] - first);
#define MOVE(slot, copy, pitch, stores) \
  TYPED(move)(matrix_of(work, slot, image, first), rows, copy, pitch, stores)
  MOVE(DLO_ENCODING_X, of->x, work->pitch, false);
  TYPED(project_band)(work, of, rows);
  if (steps->formula == DLO_AGGREGATE) {
    MOVE(DLO_ENCODING_FACTORS, steps->backward ? of->a : of->v, work->codewords, false);
    if (steps->pulls) MOVE(DLO_ENCODING_GRAD_FACTORS, of->terms, work->codewords, true);
  } else {
    const bool gives_pairs = steps->formula == DLO_SCALED_L2;
    if (gives_pairs && steps->backward) MOVE(DLO_ENCODING_OUT, of->terms, work->codewords, false);
    for (int64_t row = 0; row < rows; ++row) {
      TYPED(weigh_row)(work, of, row, sums + work->codewords * work->pitch);
    }
    if (gives_pairs && !steps->backward) MOVE(DLO_ENCODING_OUT, of->v, work->codewords, true);
  }
  if (steps->gathers) TYPED(gather)(work, of, rows, sums);
  if (!steps->spreads) return;
  TYPED(spread)(work, of, rows);
  MOVE(DLO_ENCODING_GRAD_X, of->grad_x, work->pitch, true);
#undef MOVE
}

static void TYPED(take_parts)(const void *context, int64_t begin, int64_t end) {
  const group *work = context;
  const dlo_encoding_division *cut = &work->cut;
  const int64_t count = work->codewords;
  const int64_t pitch = work->pitch;
  TYPED(arrays) of = {calloc(2 * (count + BAND) * pitch + (1 + 3 * BAND) * count, sizeof(real))};
  if (of.codewords == NULL) return atomic_store(work->out_of_memory, true);
  of.grad = of.codewords + count * pitch;
  of.x = of.grad + count * pitch;
  of.grad_x = of.x + BAND * pitch;
  of.scale = of.grad_x + BAND * pitch;
  of.v = of.scale + count;
  of.a = of.v + BAND * count;
  of.terms = of.a + BAND * count;
  int64_t image = work->first_image;
  TYPED(move)(matrix_of(work, DLO_ENCODING_CODEWORDS, image, 0), count, of.codewords, pitch, false);
  if (work->steps.formula != DLO_AGGREGATE) {
    TYPED(move)(matrix_of(work, DLO_ENCODING_FACTORS, image, 0), count, of.scale, 1, false);
  }
  const int64_t first = begin * cut->part_bands;
  for (int64_t band = first; band < dlo_min(end * cut->part_bands, cut->group_bands); ++band) {
    const int64_t within = band % cut->image_bands;
    image = work->first_image + band / cut->image_bands;
    if (work->steps.has_g && (band == first || within == 0)) {
      TYPED(move)(matrix_of(work, DLO_ENCODING_OUT, image, 0), count, of.grad, pitch, false);
    }
    TYPED(take_band)(work, &of, image, within * BAND,
                     work->sums + band / cut->part_bands * part_sums(work));
  }
  free(of.codewords);
}
