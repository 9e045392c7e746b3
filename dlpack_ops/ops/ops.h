// The descriptors, for the registry and for each other.
#ifndef DLPACK_OPS_OPS_OPS_H_
#define DLPACK_OPS_OPS_OPS_H_

#include "dlpack_ops/op.h"

#define DLO_OPS(X)        \
  X(chebyshev)            \
  X(chebyshev_backward)   \
  X(has_element)          \
  X(sum)                  \
  X(sum_backward)         \
  X(moments)              \
  X(moments_backward)     \
  X(freq_encode)          \
  X(freq_encode_backward) \
  X(freq_encode_tangent)  \
  X(lazy_kbest)           \
  X(lazy_kbest_backward)  \
  X(topk)                 \
  X(topk_backward)        \
  X(approx_topk)          \
  X(cdist)                \
  X(cdist_backward)       \
  X(knn)                  \
  X(knn_backward)         \
  X(count_within)         \
  X(scaled_l2)            \
  X(scaled_l2_backward)   \
  X(aggregate)            \
  X(aggregate_backward)   \
  X(encoding)             \
  X(encoding_backward)

#define DLO_DECLARE_OP(name) extern const dlo_op dlo_##name##_op;
DLO_OPS(DLO_DECLARE_OP)
#undef DLO_DECLARE_OP

#endif  // DLPACK_OPS_OPS_OPS_H_
