"""For each op: its operands, and the ways that a peer can compute the same result."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch

from bench import encoding, freq_encode, pairs, topk
from bench.arrays import arange, cast, cupy_kernel, noise

# Called as formula(xp, **operands, **attributes), where xp is torch, jax.numpy, cupy or numpy.
Formula = Callable[..., Any]
Axis = int | tuple[int, ...]


@dataclass(frozen=True)
class Op:
    formulas: Sequence[Formula]  # a peer tries each that takes the case's arguments
    # A peer's own formulas, by its name or its framework's.
    instead: Mapping[str, Sequence[Formula]] = field(default_factory=dict)
    # The inputs by their names in dlpack_ops, from the case's PyTorch tensor and attributes. An
    # input replaces the attribute of its name.
    operands: Callable[..., dict[str, Any]] = lambda x, **_: {"x": x}
    unread: Sequence[str] = ()  # operands that only give a shape
    # From the results as tensors: what all implementations must agree on, and, with the operands,
    # figures other than the time.
    comparable: Callable[[Sequence[Any]], list[Any]] = list
    figures: Callable[..., dict[str, float]] = lambda results, **_: {}
    # From the operands: the pairs of coordinates that must be compared.
    steps: Callable[..., int] = lambda **_: 0
    # For what is no single op of ours: makes the function from the package.
    ours: Callable[[Any], Callable[..., Any]] | None = None


def chebyshev(xp: Any, x: Any, center: Any) -> Any:
    return xp.amax(xp.abs(x - center), axis=-1)


def chebyshev_torch_norm(xp: Any, x: Any, center: Any) -> Any:
    return xp.linalg.vector_norm(x - center, float("inf"), dim=-1)


def chebyshev_cupy_kernel(xp: Any, x: Any, center: Any) -> Any:
    source = "T x, T c", "T y", "fabsf((float)x - (float)c)", "fmaxf(a, b)", "y = a", "0"
    return cupy_kernel(xp, "ReductionKernel", *source, reduce_type="float")(x, center, axis=-1)


def chebyshev_scipy(xp: Any, x: Any, center: Any) -> Any:
    from scipy.spatial.distance import cdist

    return cdist(x, center[None], "chebyshev")[:, 0].astype(x.dtype)


def chebyshev_backward(xp: Any, grad_out: Any, x: Any, center: Any) -> Any:
    distances = xp.abs(x - center)
    tied = cast(xp, distances == xp.amax(distances, axis=-1, keepdims=True), x.dtype)
    grad_x = xp.sign(x - center) * tied * (grad_out / xp.sum(tied, axis=-1))[:, None]
    return grad_x, -xp.sum(grad_x, axis=0)


def has_element(xp: Any, indices: Any) -> Any:
    return cast(xp, indices != -1, xp.float32)


def has_element_into_floats(xp: Any, indices: Any) -> Any:
    return xp.not_equal(indices, -1, out=xp.empty_like(indices, dtype=xp.float32))


def has_element_cupy_kernel(xp: Any, indices: Any) -> Any:
    return cupy_kernel(xp, "ElementwiseKernel", "T x", "float32 y", "y = x != -1")(indices)


def spread(reduced: Any, x: Any, axis: Axis) -> Any:
    """A reduction's result with its reduced axes back, at size 1."""
    axes = axis if isinstance(axis, tuple) else (axis,)
    return reduced.reshape([1 if i in axes else size for i, size in enumerate(x.shape)])


def sum_backward(xp: Any, grad_out: Any, x: Any, axis: Axis) -> Any:
    view = xp.broadcast_to(spread(grad_out, x, axis), x.shape)
    return view.contiguous() if xp is torch else view.copy()


def moments(xp: Any, x: Any, axis: Axis) -> Any:
    return xp.mean(x, axis=axis), xp.var(x, axis=axis)


def moments_torch(xp: Any, x: Any, axis: Axis) -> Any:
    variance, mean = xp.var_mean(x, dim=axis, correction=0)
    return mean, variance


def moments_backward_operands(x: Any, axis: Axis) -> dict[str, Any]:
    mean = x.mean(dim=axis)
    gradients = {name: noise(x, *mean.shape) for name in ["grad_mean", "grad_variance"]}
    return gradients | {"x": x, "mean": mean}


def moments_backward(
    xp: Any, grad_mean: Any, grad_variance: Any, x: Any, mean: Any, axis: Axis
) -> Any:
    count = math.prod(x.shape) // math.prod(mean.shape)
    slope, offset = spread(grad_variance * (2 / count), x, axis), spread(grad_mean / count, x, axis)
    return (x - spread(mean, x, axis)) * slope + offset


def lazy_kbest(xp: Any, x: Any, k: int) -> Any:
    if missing := -x.shape[1] % k:
        x = xp.concatenate([x, xp.full_like(x[:, :missing], -math.inf)], axis=1)
    steps = x.reshape(len(x), -1, k)
    values, step = steps.max(dim=1) if xp is torch else (steps.max(axis=1), steps.argmax(axis=1))
    return values, step * k + arange(xp, k, x)


def lazy_kbest_backward_operands(x: Any) -> dict[str, Any]:
    values, indices = lazy_kbest(torch, x, k=32)
    return {"grad_values": values, "indices": indices, "x": x}


def lazy_kbest_backward(xp: Any, grad_values: Any, indices: Any, x: Any) -> Any:
    positions = arange(xp, x.shape[1], x).reshape(-1, indices.shape[1])
    return xp.where(positions == indices[:, None], grad_values[:, None], 0).reshape(x.shape)


def lazy_kbest_backward_scatter(xp: Any, grad_values: Any, indices: Any, x: Any) -> Any:
    return xp.zeros_like(x).scatter_(1, indices, grad_values)


OPS = {
    "chebyshev": Op(
        [chebyshev],
        instead={
            "eager": [chebyshev, chebyshev_torch_norm],
            "cupy": [chebyshev, chebyshev_cupy_kernel],
            "numpy": [chebyshev, chebyshev_scipy],
        },
        operands=lambda x: {"x": x, "center": noise(x, x.shape[-1])},
    ),
    "chebyshev_backward": Op(
        [chebyshev_backward],
        operands=lambda x: {"grad_out": noise(x, len(x)), "x": x, "center": noise(x, x.shape[-1])},
    ),
    "has_element": Op(
        [has_element],
        instead={
            "eager": [has_element, has_element_into_floats],
            "cupy": [has_element_cupy_kernel],
            "numpy": [has_element, has_element_into_floats],
        },
        operands=lambda x: {"indices": x},
    ),
    "sum": Op([lambda xp, x, axis: xp.sum(x, axis=axis)]),
    "sum_backward": Op(
        [sum_backward],
        operands=lambda x, axis: {"grad_out": x.sum(dim=axis), "x": x},
        unread=["x"],
    ),
    "moments": Op([moments], instead={"torch": [moments_torch]}),
    "moments_backward": Op([moments_backward], operands=moments_backward_operands),
    "lazy_kbest": Op([lazy_kbest]),
    "lazy_kbest_backward": Op(
        [lazy_kbest_backward],
        instead={"torch": [lazy_kbest_backward, lazy_kbest_backward_scatter]},
        operands=lazy_kbest_backward_operands,
        unread=["x"],
    ),
    "topk": Op(
        [topk.with_numpy],
        instead={
            "torch": [topk.with_torch],
            "jax": [topk.with_jax],
            "jax-unstable": [topk.with_unstable_jax],
        },
        operands=topk.operands,
        comparable=topk.sorted_values,
    ),
    "approx_topk": Op([], figures=topk.measure_recall),
    "freq_encode": Op(
        [freq_encode.by_octave, freq_encode.broadcast],
        instead={"cupy": [freq_encode.per_feature, freq_encode.broadcast]},
        operands=freq_encode.operands,
    ),
    "freq_encode_backward": Op(
        [freq_encode.backward_by_octave, freq_encode.backward_broadcast],
        operands=freq_encode.backward_operands,
    ),
    "cdist": Op(
        [pairs.broadcast],
        instead={
            "eager": [pairs.with_torch],
            "matmul": [pairs.with_matmul],
            "numpy": [pairs.with_scipy],
        },
        operands=pairs.operands,
        figures=pairs.measure_error,
        steps=pairs.steps,
    ),
    "cdist_backward": Op([pairs.backward], operands=pairs.backward_operands, steps=pairs.steps),
    "knn": Op(
        [pairs.knn],
        instead={
            "numpy": [pairs.knn_with_tree],
            "tree": [partial(pairs.knn_with_tree, workers=-1)],
            "keops": [pairs.knn_with_keops],
        },
        operands=pairs.operands,
        comparable=pairs.as_floats,
        steps=pairs.steps,
    ),
    "count_within": Op(
        [pairs.count],
        instead={
            "numpy": [pairs.count_with_tree],
            "tree": [partial(pairs.count_with_tree, workers=-1)],
            "keops": [pairs.count_with_keops],
        },
        operands=pairs.count_operands,
        comparable=pairs.as_floats,
        steps=pairs.steps,
    ),
    "scaled_l2": Op([encoding.scaled_l2], operands=encoding.operands),
    "aggregate": Op([encoding.aggregate], operands=encoding.aggregate_operands),
    "encoding": Op(
        [encoding.encoding],
        instead={"numpy": [encoding.encoding_in_numpy]},
        operands=encoding.operands,
    ),
    "encoding_training": Op(
        [encoding.train], operands=encoding.training_operands, ours=encoding.train_ours
    ),
}
