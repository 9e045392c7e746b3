"""The peers' distances, neighbours and counts. A case's attribute `y` is the rows of y."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from bench.arrays import noise

CHECKED_ROWS = 64


def operands(x: Any, y: int, **_: Any) -> dict[str, Any]:
    return {"x": x, "y": noise(x, y, x.shape[-1])}


def backward_operands(x: Any, y: int, **_: Any) -> dict[str, Any]:
    return {"grad_out": noise(x, len(x), y)} | operands(x, y)


def count_operands(x: Any, y: int, p: float) -> dict[str, Any]:
    """Each radius is about the distance to a random point."""
    return operands(x, y) | {"radius": norm(torch, x - noise(x, *x.shape), p)}


def steps(x: Any, y: Any, **_: Any) -> int:
    return int(math.prod(x.shape) * len(y))


def norm(xp: Any, differences: Any, p: float) -> Any:
    sizes = xp.abs(differences)
    if p == math.inf:
        return xp.amax(sizes, axis=-1)
    return xp.sum(sizes, axis=-1) if p == 1 else xp.sum(sizes**p, axis=-1) ** (1 / p)


def broadcast(xp: Any, x: Any, y: Any, p: float) -> Any:
    return norm(xp, x[:, None] - y, p)


def with_torch(xp: Any, x: Any, y: Any, p: float) -> Any:
    return xp.cdist(x, y, p, compute_mode="donot_use_mm_for_euclid_dist")


def with_matmul(xp: Any, x: Any, y: Any, p: float) -> Any:
    return xp.cdist(x, y, p, compute_mode="use_mm_for_euclid_dist")


def with_scipy(xp: Any, x: Any, y: Any, p: float) -> Any:
    from scipy.spatial.distance import cdist

    return cdist(x, y, "minkowski", p=p)


def backward(xp: Any, grad_out: Any, x: Any, y: Any, p: float) -> Any:
    differences = x[:, None] - y
    distances = norm(xp, differences, p)[..., None]
    if p == math.inf:
        tied = xp.abs(differences) == distances
        slopes = xp.sign(differences) * tied / xp.sum(tied, axis=-1, keepdims=True)
    else:
        slopes = xp.sign(differences) if p == 1 else differences / distances
    terms = slopes * grad_out[..., None]
    return xp.sum(terms, axis=1), -xp.sum(terms, axis=0)


def knn(xp: Any, x: Any, y: Any, k: int, p: float) -> Any:
    return xp.topk(broadcast(xp, x, y, p), k, largest=False)


def knn_with_tree(xp: Any, x: Any, y: Any, k: int, p: float, workers: int = 1) -> Any:
    from scipy.spatial import KDTree

    return KDTree(y).query(x, range(1, k + 1), p=p, workers=workers)


def lazy_differences(x: Any, y: Any) -> Any:
    from pykeops.torch import LazyTensor

    return LazyTensor(x[:, None]) - LazyTensor(y[None])


def knn_with_keops(xp: Any, x: Any, y: Any, k: int, p: float) -> Any:
    assert p == 2
    squares, indices = lazy_differences(x, y).sqnorm2().Kmin_argKmin(k, dim=1)
    return squares.sqrt(), indices


def count(xp: Any, x: Any, y: Any, radius: Any, p: float) -> Any:
    return xp.sum(broadcast(xp, x, y, p) <= radius[:, None], axis=1)


def count_with_tree(xp: Any, x: Any, y: Any, radius: Any, p: float, workers: int = 1) -> Any:
    from scipy.spatial import KDTree

    return KDTree(y).query_ball_point(x, radius, p=p, workers=workers, return_length=True)


def count_with_keops(xp: Any, x: Any, y: Any, radius: Any, p: float) -> Any:
    from pykeops.torch import LazyTensor

    assert p == math.inf
    slack = LazyTensor(radius[:, None, None]) - lazy_differences(x, y).abs().max(-1)
    return slack.step().sum(1)[:, 0]


def as_floats(results: Sequence[Any]) -> list[Any]:
    """Rounding moves a pair across a radius, or swaps two neighbours."""
    return [results[0].double()]


def measure_error(results: Sequence[Any], x: Any, y: Any, p: float) -> dict[str, float]:
    exact = broadcast(torch, x[:CHECKED_ROWS].double(), y[:CHECKED_ROWS].double(), p)
    return {"error": (results[0][:CHECKED_ROWS, :CHECKED_ROWS] / exact - 1).abs().max().item()}
