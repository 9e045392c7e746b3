#include "kernels/pairs/pairs.h"

void dlo_transpose_pairs(dlo_problem *problem) {
  dlo_swap_operands(problem, DLO_PAIRS_LOOP_COUNT, DLO_PAIRS_X, DLO_PAIRS_Y);
  dlo_dim *const dims = &problem->dim[problem->first[DLO_PAIRS_ROWS]];
  const dlo_dim rows = dims[0];
  dims[0] = dims[1];
  dims[1] = rows;
  problem->extent[DLO_PAIRS_ROWS] = dims[0].size;
  problem->extent[DLO_PAIRS_COLUMNS] = dims[1].size;
}

int dlo_gradient_sides(const dlo_problem *problem, int grad_x, dlo_gradient_side sides[2]) {
  int count = 0;
  for (int own = DLO_PAIRS_X; own <= DLO_PAIRS_Y; ++own) {
    if (problem->data[grad_x + own] == NULL || problem->extent[DLO_PAIRS_ROWS + own] == 0) continue;
    dlo_gradient_side *side = &sides[count++];
    *side = (dlo_gradient_side){*problem, own == DLO_PAIRS_Y};
    if (!side->transposed) continue;
    dlo_transpose_pairs(&side->problem);
    dlo_swap_operands(&side->problem, DLO_PAIRS_LOOP_COUNT, grad_x, grad_x + 1);
  }
  return count;
}
