"""Fast GPU and CPU ops over DLPack tensors.

The functions take arrays of PyTorch, JAX, CuPy, NumPy or any other DLPack producer, without a copy,
and return arrays of the same kind. On a GPU they run on that framework's current stream. `out=`
names the arrays to write instead, as a tuple for several results.
"""

import inspect
from typing import Any

from . import _functions, _native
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
from ._registry import OPS as _OPS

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
    "scaled_l2",
    "scaled_l2_backward",
    "sum",
    "sum_backward",
    "topk",
    "topk_backward",
]


def explain(op_name: str, /, *args: Any, **kwargs: Any) -> dict[str, str]:
    """How the op would run on these arguments. Nothing runs.

    Returns:
        The `variant` and `config`, their `source` ("override", "user", "shipped" or "heuristic")
        and the `reason`.
    """
    if op_name not in _OPS:
        raise ValueError(f"explain: op_name is {op_name!r}; expected one of {', '.join(_OPS)}")
    op = _OPS[op_name]
    try:
        given = inspect.signature(globals()[op_name]).bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"{op_name}: {error}") from None
    given.apply_defaults()
    if "radius" in given.arguments:
        given.arguments.update(_functions.split_radius(given.arguments["radius"]))
    names = [operand.name for operand in op.inputs] + [attr.name for attr in op.attrs]
    return _native.explain(op_name, tuple(map(given.arguments.get, names)), given.arguments["out"])
