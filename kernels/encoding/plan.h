// The scratch of the encoding's kernels, and the geometry that all configs share.
#ifndef KERNELS_ENCODING_PLAN_H_
#define KERNELS_ENCODING_PLAN_H_

#include "kernels/encoding/geometry.h"

typedef struct {
  dlo_encoding_geometry geometry;
  size_t scratch_bytes;
  int64_t images;      // Through all batches.
  int64_t most_parts;  // Of a group.
} dlo_encoding_plan;

dlo_encoding_plan dlo_plan_encoding(const dlo_problem *problem, void *scratch);

dlo_matrix_layout dlo_encoding_layout(const dlo_problem *problem, int slot);

// Whether the elements of a column are neighbours, and those of a row are not.
static inline bool dlo_lies_down(int64_t row_stride, int64_t column_stride) {
  return dlo_abs(row_stride) == 1 && dlo_abs(column_stride) != 1;
}

static inline bool dlo_encoding_has_one_chunk(const dlo_problem *problem) {
  return problem->extent[DLO_ENCODING_K] <= DLO_ENCODING_SIDE;
}

static inline int64_t dlo_encoding_rows(const dlo_problem *problem) {
  return problem->extent[DLO_ENCODING_BATCHES] * problem->extent[DLO_ENCODING_IMAGES] *
         problem->extent[DLO_ENCODING_N];
}

static inline bool dlo_can_fuse(const dlo_problem *problem) {
  return problem->dtype[DLO_ENCODING_X] != DLO_F64 && dlo_encoding_has_one_chunk(problem) &&
         problem->extent[DLO_ENCODING_D] <= DLO_MAX_THREADS && dlo_encoding_rows(problem) > 0;
}

// Of all blocks, if their planes lie in scratch.
static inline int64_t dlo_most_plane_bands(const dlo_problem *problem) {
  return dlo_clamp(dlo_encoding_rows(problem) / DLO_ENCODING_BAND, 1, 1024);
}

#endif  // KERNELS_ENCODING_PLAN_H_
