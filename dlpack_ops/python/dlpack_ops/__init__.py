"""Fast GPU and CPU ops over DLPack tensors.

The functions take arrays of PyTorch, JAX, CuPy, NumPy or any other DLPack producer, without a copy,
and return arrays of the same kind. On a GPU they run on that framework's current stream. `out=`
names the arrays to write instead, as a tuple for several results.
"""

from . import _native
from ._functions import (
    aggregate,
    aggregate_backward,
    approx_topk,
    cdist,
    cdist_backward,
    chebyshev,
    chebyshev_backward,
    count_within,
    encoding,
    encoding_backward,
    freq_encode,
    freq_encode_backward,
    freq_encode_tangent,
    has_element,
    knn,
    knn_backward,
    lazy_kbest,
    lazy_kbest_backward,
    moments,
    moments_backward,
    scaled_l2,
    scaled_l2_backward,
    sum,
    sum_backward,
    topk,
    topk_backward,
)
from ._tuning import explain, pin, query, reload, tune

__version__ = _native.VERSION
__all__ = [
    "aggregate",
    "aggregate_backward",
    "approx_topk",
    "cdist",
    "cdist_backward",
    "chebyshev",
    "chebyshev_backward",
    "count_within",
    "encoding",
    "encoding_backward",
    "explain",
    "freq_encode",
    "freq_encode_backward",
    "freq_encode_tangent",
    "has_element",
    "knn",
    "knn_backward",
    "lazy_kbest",
    "lazy_kbest_backward",
    "moments",
    "moments_backward",
    "pin",
    "query",
    "reload",
    "scaled_l2",
    "scaled_l2_backward",
    "sum",
    "sum_backward",
    "topk",
    "topk_backward",
    "tune",
]
