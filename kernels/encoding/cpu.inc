// The part of cpu.c that depends on the compute type.

typedef real TYPED(vector)
    __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));
#define VECTOR_AT(address) (*(TYPED(vector) *)(address))
#define LANES ((int)(VECTOR_BYTES / sizeof(real)))
#define EACH_CHAIN(c) \
  _Pragma("GCC unroll 8") for (int c = 0; c < CHAINS; ++c)  // NOLINT(bugprone-macro-parentheses)

// One band at a time, whose rows past its end hold old values. The rows of the first four have the
// group's pitch, and zeros past D.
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

// For CHAINS rows: each residual's product with G, or else with itself.
DLO_ALWAYS_INLINE void TYPED(project)(const group *work, const TYPED(arrays) * of, int64_t row,
                                      int64_t k, bool pulls) {
  const int64_t pitch = work->pitch;
  TYPED(vector) sums[CHAINS] = {0};
  // Short runs keep the error of a long sum small.
  for (int64_t start = 0; start < pitch; start += 16 * LANES) {
    TYPED(vector) run[CHAINS] = {0};
    for (int64_t d = start; d < dlo_min(start + 16 * LANES, pitch); d += LANES) {
      EACH_CHAIN(c) {
        const TYPED(vector) residual =
            VECTOR_AT(of->x + (row + c) * pitch + d) - VECTOR_AT(of->codewords + k * pitch + d);
        run[c] += residual * (pulls ? VECTOR_AT(of->grad + k * pitch + d) : residual);
      }
    }
    EACH_CHAIN(c) sums[c] += run[c];
  }
  real *results = (pulls ? of->terms : of->v) + row * work->codewords + k;
  EACH_CHAIN(c) {
    typedef real half __attribute__((vector_size(VECTOR_BYTES / 2)));
    half halves[2];
    memcpy(halves, &sums[c], sizeof halves);
    const half folded = halves[0] + halves[1];
    const real sum = LANES == 4
                         ? folded[0] + folded[1]
                         : (folded[0] + folded[LANES / 4]) + (folded[1] + folded[LANES / 2 - 1]);
    results[c * work->codewords] = FINITE_OR_NAN(sum);
  }
}

DLO_VECTORIZED void TYPED(project_band)(const group *work, const TYPED(arrays) * of, int64_t rows) {
  for (int64_t row = 0; row < rows; row += CHAINS) {
    for (int64_t k = 0; work->steps.squares && k < work->codewords; ++k)
      TYPED(project)(work, of, row, k, false);
    for (int64_t k = 0; work->steps.pulls && k < work->codewords; ++k)
      TYPED(project)(work, of, row, k, true);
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

// Adds up V r - A G: for CHAINS rows over all codewords, or for CHAINS codewords over the rows.
DLO_ALWAYS_INLINE void TYPED(add_pairs)(const group *work, const TYPED(arrays) * of, int64_t first,
                                        int64_t d, bool over_rows, int64_t count,
                                        TYPED(vector) sums[CHAINS]) {
  int64_t own[CHAINS];
  EACH_CHAIN(c) own[c] = over_rows ? dlo_min(first + c, work->codewords - 1) : first + c;
#define ROW (over_rows ? i : own[c])
#define CODEWORD (over_rows ? own[c] : i)
  for (int64_t i = 0; work->steps.has_v && i < count; ++i) {
    EACH_CHAIN(c) {
      sums[c] += of->v[ROW * work->codewords + CODEWORD] *
                 (VECTOR_AT(of->x + ROW * work->pitch + d) -
                  VECTOR_AT(of->codewords + CODEWORD * work->pitch + d));
    }
  }
  for (int64_t i = 0; work->steps.has_g && i < count; ++i) {
    EACH_CHAIN(c)
    sums[c] -=
        of->a[ROW * work->codewords + CODEWORD] * VECTOR_AT(of->grad + CODEWORD * work->pitch + d);
  }
#undef ROW
#undef CODEWORD
}

DLO_VECTORIZED void TYPED(spread)(const group *work, const TYPED(arrays) * of, int64_t rows) {
  for (int64_t row = 0; row < rows; row += CHAINS) {
    for (int64_t d = 0; d < work->pitch; d += LANES) {
      TYPED(vector) sums[CHAINS] = {0};
      TYPED(add_pairs)(work, of, row, d, false, work->codewords, sums);
      EACH_CHAIN(c)
      VECTOR_AT(of->grad_x + (row + c) * work->pitch + d) = 0 - FINITE_OR_NAN(sums[c]);
    }
  }
}

DLO_VECTORIZED void TYPED(gather)(const group *work, const TYPED(arrays) * of, int64_t rows,
                                  double *gathered) {
  for (int64_t k = 0; k < work->codewords; k += CHAINS) {
    for (int64_t d = 0; d < work->pitch; d += LANES) {
      TYPED(vector) sums[CHAINS] = {0};
      TYPED(add_pairs)(work, of, k, d, true, rows, sums);
      real values[CHAINS][LANES];
      memcpy(values, sums, sizeof values);
      for (int c = 0; c < dlo_min(CHAINS, work->codewords - k); ++c) {
        for (int i = 0; i < LANES; ++i) gathered[(k + c) * work->pitch + d + i] += values[c][i];
      }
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

#undef VECTOR_AT
#undef LANES
#undef EACH_CHAIN
