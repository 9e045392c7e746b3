// What the kernels of the encoding are told beside the problem.
#ifndef KERNELS_ENCODING_GEOMETRY_H_
#define KERNELS_ENCODING_GEOMETRY_H_

#include "kernels/encoding/encoding.h"

enum {
  DLO_ENCODING_SIDE = DLO_ENCODING_BAND,  // A warp's product is a square with this side.
  DLO_ENCODING_STEP = 16,                 // Terms of a product that are added at a time.
  DLO_ENCODING_QUAD = 4,
  DLO_ENCODING_GATHER_THREADS = 128,
};

// The planes of a tile. Q starts out in that of V, and H in that of the scale's terms.
enum { DLO_PLANE_V, DLO_PLANE_A, DLO_PLANE_SCALE_TERMS, DLO_PLANE_COUNT };

// The direction in which a matrix is made of aligned quads.
typedef enum { DLO_NO_QUADS, DLO_QUADS_ACROSS, DLO_QUADS_DOWN } dlo_quads;

typedef struct {
  int64_t row_stride, column_stride;
  int32_t rows, columns;
  dlo_quads quads;
  bool has_vectors;  // The quads make up aligned vectors.
} dlo_matrix_layout;

DLO_INLINE dlo_matrix_layout dlo_transposed_layout(const dlo_matrix_layout *of) {
  const dlo_quads turned = of->quads == DLO_QUADS_ACROSS ? DLO_QUADS_DOWN
                           : of->quads == DLO_QUADS_DOWN ? DLO_QUADS_ACROSS
                                                         : DLO_NO_QUADS;
  const dlo_matrix_layout layout = {of->column_stride, of->row_stride, of->columns,
                                    of->rows,          turned,         of->has_vectors};
  return layout;
}

// What a block of the fused kernel has at the start of its shared memory.
typedef struct {
  float centre[DLO_MAX_THREADS];
  float scales[DLO_ENCODING_SIDE], row_sums[DLO_ENCODING_SIDE];
  float biases[2][DLO_ENCODING_SIDE], pull_biases[2][DLO_ENCODING_SIDE];
  void *data[DLO_MAX_OPERANDS];  // Of the image.
  void *centred;
} dlo_encoding_head;

// The planes and the threads' totals follow it, and then each warp's own words.
enum {
  DLO_ENCODING_HEAD_WORDS = (sizeof(dlo_encoding_head) + 127) / 128 * 32,
  DLO_ENCODING_SHEET_WORDS = DLO_ENCODING_SIDE * DLO_ENCODING_SIDE,
  DLO_ENCODING_WARP_WORDS = 3 * DLO_ENCODING_SHEET_WORDS,
};

// Adds up `terms` matrices in scratch for each group.
typedef struct {
  const void *source;
  int64_t terms, term_pitch, blocks;
  int32_t row_pitch, columns;
  int32_t ways_log2;  // Of the threads that share an element.
} dlo_encoding_sum;

// All scratch is of the compute type. `quad_k` and `quad_d` are K and D in whole quads, and
// `side_k` and `side_d` in whole sides.
typedef struct {
  dlo_encoding_steps steps;
  dlo_matrix_layout layout[DLO_MAX_OPERANDS];
  dlo_encoding_division division;
  int32_t quad_k, quad_d, side_k, side_d;
  int32_t bands_log2;   // Of a tile.
  int32_t slice_steps;  // Of a warp along D.
  int32_t plane_pitch;
  int32_t desk_words;   // Of the fused kernel, before those of its warps.
  int32_t bands_ahead;  // Of its prefetch.
  bool x_transposed;    // In its sheets, which have the layout `sheet_x`.
  dlo_matrix_layout sheet_x;
  int64_t codebooks;                  // One, or one for each batch.
  void *centres;                      // [codebooks][side_d]
  void *biases;                       // [codebooks][2][side_k]: Q less what depends on x.
  void *by_codeword, *by_coordinate;  // [codebooks][side_k * side_d]: see codebook.cuh.
  void *centred;      // [codebooks][side_k][side_d], of the type of x, in place of those two.
  void *pull_biases;  // [images][2][quad_k]: the same for H.
  void *totals;       // [bands][2][quad_k]: sums of the planes after V.
  void *weights;      // [images][N][quad_k]: V, between two kernels.
  void *planes;       // Of each block, unless they lie in shared memory.
  void *partials;     // [groups][parts][K][quad_d]
  dlo_encoding_sum of_parts, of_the_scale;
} dlo_encoding_geometry;

#endif  // KERNELS_ENCODING_GEOMETRY_H_
