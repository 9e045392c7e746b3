// The scratch of the encoding's kernels, and the geometry that all configs share.
#ifndef KERNELS_ENCODING_PLAN_H_
#define KERNELS_ENCODING_PLAN_H_

#include "kernels/encoding/geometry.h"

typedef struct {
  dlo_encoding_geometry geometry;
  size_t scratch_bytes;
  int64_t images;            // Through all batches.
  int64_t most_parts;        // Of a group.
  int64_t most_plane_bands;  // Of all blocks, if their planes lie in scratch.
} dlo_encoding_plan;

dlo_encoding_plan dlo_plan_encoding(const dlo_problem *problem, void *scratch);

dlo_matrix_layout dlo_encoding_layout(const dlo_problem *problem, int slot);

static inline bool dlo_encoding_has_one_chunk(const dlo_problem *problem) {
  return problem->extent[DLO_ENCODING_K] <= DLO_ENCODING_SIDE;
}

#endif  // KERNELS_ENCODING_PLAN_H_
