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
} dlo_matrix_layout;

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
  int64_t codebooks;                  // One, or one for each batch.
  void *centres;                      // [codebooks][side_d]
  void *biases;                       // [codebooks][2][side_k]: Q less what depends on x.
  void *by_codeword, *by_coordinate;  // [codebooks][side_k * side_d]: see codebook.cuh.
  void *pull_biases;                  // [images][2][quad_k]: the same for H.
  void *totals;                       // [bands][2][quad_k]: sums of the planes after V.
  void *weights;                      // [images][N][quad_k]: V, between two kernels.
  void *planes;                       // Of each block, unless they lie in shared memory.
  void *partials;                     // [groups][parts][K][quad_d]
  dlo_encoding_sum of_parts, of_the_scale;
} dlo_encoding_geometry;

#endif  // KERNELS_ENCODING_GEOMETRY_H_
