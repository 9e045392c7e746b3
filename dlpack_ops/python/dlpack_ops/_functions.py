"""The ops' Python signatures. Parameters have the names that the C descriptors give them."""
# mypy: disable-error-code="no-any-return"

from __future__ import annotations

import numbers
from typing import Any, Literal, TypeVar

from ._entry import run

A = TypeVar("A")  # An array of any framework.
Axes = int | tuple[int, ...] | list[int] | None
DType = Any  # A dtype of any framework, or its name.
Gradients = tuple[A | None, A | None, A | None]
Layout = Literal["ngp", "tcnn", "nerfstudio"]


def chebyshev(x: A, center: Any, *, out: A | None = None) -> A:
    """The largest `abs(x - center)` of each row: `[..., D]`, `[D]` -> `[...]`."""
    return run("chebyshev", (x, center), out)


def chebyshev_backward(
    grad_out: Any, x: A, center: Any, *, out: tuple[A | None, A | None] | None = None
) -> tuple[A, A]:
    """`(grad_x, grad_center)` of `chebyshev`. A None in `out` leaves that one out.

    Tied coordinates share the gradient evenly, and at distance 0 it is 0.
    """
    return run("chebyshev_backward", (grad_out, x, center), out)


def has_element(indices: A, sentinel: int = -1, dtype: DType = None, *, out: A | None = None) -> A:
    """1 where the integer `indices` differ from `sentinel`, else 0.

    The result is float32 unless `dtype` names another float or bool. For unsigned indices a
    negative sentinel means its two's complement.
    """
    return run("has_element", (indices, sentinel, dtype), out)


def sum(x: A, axis: Axes = None, keepdims: bool = False, *, out: A | None = None) -> A:
    """The sum over any set of axes, or over all if `axis` is None."""
    return run("sum", (x, axis, keepdims), out)


def sum_backward(
    grad_out: Any, x: A, axis: Axes = None, keepdims: bool = False, *, out: A | None = None
) -> A:
    """`grad_x` of `sum`: `grad_out` spread over the shape of `x`, whose values are not read."""
    return run("sum_backward", (grad_out, x, axis, keepdims), out)


def moments(
    x: A,
    axis: Axes = None,
    keepdims: bool = False,
    correction: float = 0,
    *,
    dtype: DType = None,
    out: tuple[A, A] | None = None,
) -> tuple[A, A]:
    """`(mean, variance)` over any set of axes, in one read of `x` and without cancellation.

    The variance divides by the count minus `correction`. The results have the dtype of `x`, unless
    that has 16 bits and `dtype` is float32.
    """
    return run("moments", (x, axis, keepdims, correction, dtype), out)


def moments_backward(
    grad_mean: Any | None,
    grad_variance: Any | None,
    x: A,
    mean: Any,
    axis: Axes = None,
    keepdims: bool = False,
    correction: float = 0,
    *,
    out: A | None = None,
) -> A:
    """`grad_x` of `moments`, which gave `mean`. A gradient of None counts as zero."""
    arguments = (grad_mean, grad_variance, x, mean, axis, keepdims, correction)
    return run("moments_backward", arguments, out)


def freq_encode(
    x: A,
    degree: int | None = None,
    *,
    layout: Layout = "ngp",
    include_input: bool | None = None,
    frequencies: Any | None = None,
    weights: Any | None = None,
    variance: Any | None = None,
    dtype: DType = None,
    out: A | None = None,
) -> A:
    """Sines and cosines of `x` at F frequencies v: `[..., D]` -> `[..., 2 D F]`, plus D with `x`.

    Args:
        x: The values.
        degree: The frequencies are `2 ** f` for `f < degree`.
        layout: The angle and the order of the features.
            "ngp": `x`, then [F][sin, cos][D] of `v x`.
            "tcnn": `x`, then [D][F][sin, cos] of `pi v x`.
            "nerfstudio": [sin, cos][D][F] of `2 pi v x`, then `x`.
        include_input: Whether `x` is among the features. By default it is only for "ngp".
        frequencies: `[F]`, in place of `degree`.
        weights: `[F]`, which scales the features of each frequency.
        variance: Like `x`. It scales the features by `exp(-v ** 2 * variance / 2)`.
        dtype: That of the result, by default that of `x`. It is float64 exactly if `x` is.
        out: The array to write.
    """
    arguments = (x, frequencies, weights, variance, degree, layout, include_input, dtype)
    return run("freq_encode", arguments, out)


def freq_encode_backward(
    grad_out: Any,
    x: A,
    degree: int | None = None,
    *,
    layout: Layout = "ngp",
    include_input: bool | None = None,
    frequencies: Any | None = None,
    weights: Any | None = None,
    variance: Any | None = None,
    order: int = 1,
    out: A | None = None,
) -> A:
    """`grad_x` of `freq_encode`.

    It is the sum over each value's features of `grad_out` times their `order`-th derivative in `x`.
    """
    inputs = (x, frequencies, weights, variance, grad_out)
    return run("freq_encode_backward", (*inputs, degree, layout, include_input, None, order), out)


def freq_encode_tangent(
    tangent_x: Any,
    x: A,
    degree: int | None = None,
    *,
    layout: Layout = "ngp",
    include_input: bool | None = None,
    frequencies: Any | None = None,
    weights: Any | None = None,
    variance: Any | None = None,
    dtype: DType = None,
    order: int = 1,
    out: A | None = None,
) -> A:
    """The forward-mode derivative of `freq_encode`.

    It is `tangent_x`, which is like `x`, times each feature's `order`-th derivative in `x`.
    """
    inputs = (x, frequencies, weights, variance, tangent_x)
    return run("freq_encode_tangent", (*inputs, degree, layout, include_input, dtype, order), out)


def lazy_kbest(
    x: A, k: int, *, index_dtype: DType = None, out: tuple[A, A] | None = None
) -> tuple[A, A]:
    """`(values, indices)`, `[..., N]` -> `[..., k]`: a cheap stand-in for the k largest.

    Slot j holds the largest element among the positions i with `i % k == j`. NaN ranks highest and
    ties go to the lower position. Indices are int64, or int32 by `index_dtype` and under JAX's
    32-bit default.
    """
    return run("lazy_kbest", (x, k, index_dtype), out)


def lazy_kbest_backward(grad_values: Any, indices: Any, x: A, *, out: A | None = None) -> A:
    """`grad_x` of `lazy_kbest`: `grad_values` at `indices` and 0 elsewhere. `x` gives the shape."""
    return run("lazy_kbest_backward", (grad_values, indices, x), out)


def topk(
    x: A,
    k: int,
    axis: int = -1,
    largest: bool = True,
    sorted: bool = True,
    lengths: Any | None = None,
    *,
    index_dtype: DType = None,
    out: tuple[A, A] | None = None,
) -> tuple[A, A]:
    """`(values, indices)` of the first k of a stable sort along an axis.

    NaN ranks above +inf, -0 ties with +0, and ties go to the lower index.

    Args:
        x: Floats, int32 or int64.
        k: From 0 to the size of the axis.
        axis: The one that shrinks to k.
        largest: If false, the smallest are taken.
        sorted: If false, the same elements may come in another order, the same on every run.
        lengths: int32 or int64, shaped like `x` without the axis. Each row ends there, clamped to
            its size. Slots past the end hold index -1 and the worst value of the dtype.
        index_dtype: int64 or int32. The default is int64, or int32 under JAX's 32-bit default.
        out: The arrays to write.
    """
    return run("topk", (x, lengths, k, axis, largest, sorted, index_dtype), out)


def approx_topk(
    x: A,
    k: int,
    recall: float = 0.95,
    axis: int = -1,
    largest: bool = True,
    sorted: bool = True,
    lengths: Any | None = None,
    *,
    index_dtype: DType = None,
    out: tuple[A, A] | None = None,
) -> tuple[A, A]:
    """As `topk`, but expected to find at least the share `recall` of the true k.

    It is exact where that is as fast. The result depends only on the arguments.
    """
    return run("approx_topk", (x, lengths, k, axis, largest, sorted, index_dtype, recall), out)


def topk_backward(
    grad_values: Any, indices: Any, x: A, axis: int = -1, *, out: A | None = None
) -> A:
    """`grad_x` of `topk` and `approx_topk`: `grad_values` at `indices` and 0 elsewhere.

    `x` gives the shape. An index of -1 is passed over.
    """
    return run("topk_backward", (grad_values, indices, x, axis), out)


def cdist(x: A, y: Any, p: float = 2.0, *, out: A | None = None) -> A:
    """The Lp distance of each pair of rows: `[..., M, D]`, `[..., N, D]` -> `[..., M, N]`.

    `p` is any number above 0, or inf. The leading dimensions broadcast.
    """
    return run("cdist", (x, y, p), out)


def cdist_backward(
    grad_out: Any, x: A, y: Any, p: float = 2.0, *, out: tuple[A | None, A | None] | None = None
) -> tuple[A, A]:
    """`(grad_x, grad_y)` of `cdist`. A None in `out` leaves that one out.

    Both have the leading dimensions of `grad_out`: that of a broadcast input is still to be summed.
    """
    return run("cdist_backward", (x, y, grad_out, p), out)


def knn(
    x: A,
    y: Any,
    k: int,
    p: float = 2.0,
    *,
    index_dtype: DType = None,
    out: tuple[A, A] | None = None,
) -> tuple[A, A]:
    """`(distances, indices)`, `[..., M, k]`: the k rows of `y` that are nearest to each row of `x`.

    They come nearest first, with NaN last and ties to the lower index. The other arguments are
    those of `cdist`, whose matrix is never made.
    """
    return run("knn", (x, y, p, k, index_dtype), out)


def knn_backward(
    grad_distances: Any,
    indices: Any,
    x: A,
    y: Any,
    p: float = 2.0,
    *,
    out: tuple[A | None, A | None] | None = None,
) -> tuple[A, A]:
    """`cdist_backward` for the pairs that `indices` names. Those out of range are passed over."""
    return run("knn_backward", (x, y, grad_distances, indices, p), out)


def _split_radius(radius: Any) -> dict[str, Any]:
    """The op has an operand for a radius that is an array, and an attribute for a number."""
    if isinstance(radius, (int, float, numbers.Real)):
        return {"radius": None, "fixed_radius": radius}
    if radius is None:
        raise TypeError("count_within: radius has type NoneType; expected a number or an array")
    return {"radius": radius, "fixed_radius": 0.0}


# By op: the parameters that stand for several of its descriptor's, and what splits them.
SPLIT_PARAMETERS = {"count_within": {"radius": _split_radius}}


def count_within(
    x: A,
    y: Any,
    radius: Any,
    p: float = 2.0,
    strict: bool = False,
    *,
    index_dtype: DType = None,
    out: A | None = None,
) -> A:
    """`[..., M]` integers: for each row of `x`, how many of `cdist`'s are `<= radius`.

    Args:
        x: `[..., M, D]`.
        y: `[..., N, D]`.
        radius: A number, which is rounded to the dtype of `x`, or `[..., M]` of that dtype.
        p: Any number above 0, or inf.
        strict: If true, the distance must be `< radius`.
        index_dtype: That of the counts: int64, or int32 by request and under JAX's 32-bit default.
        out: The array to write.
    """
    radii, fixed_radius = _split_radius(radius).values()
    return run("count_within", (x, y, radii, p, fixed_radius, strict, index_dtype), out)


def scaled_l2(x: A, codewords: Any, scale: Any, *, out: A | None = None) -> A:
    """`scale[k]` times the squared distance of each row of `x` to each codeword.

    `[..., N, D]`, `[K, D]`, `[K]` -> `[..., N, K]`.
    """
    return run("scaled_l2", (x, codewords, scale), out)


def scaled_l2_backward(
    grad_out: Any, x: A, codewords: Any, scale: Any, *, out: Gradients[A] | None = None
) -> tuple[A, A, A]:
    """`(grad_x, grad_codewords, grad_scale)` of `scaled_l2`. A None in `out` leaves one out."""
    return run("scaled_l2_backward", (x, codewords, scale, grad_out), out)


def aggregate(weights: Any, x: A, codewords: Any, *, out: A | None = None) -> A:
    """The sum over `n` of `weights[n, k] * (x[n] - codewords[k])`.

    `[..., N, K]`, `[..., N, D]`, `[K, D]` -> `[..., K, D]`.
    """
    return run("aggregate", (weights, x, codewords), out)


def aggregate_backward(
    grad_out: Any, weights: Any, x: A, codewords: Any, *, out: Gradients[A] | None = None
) -> tuple[A, A, A]:
    """`(grad_weights, grad_x, grad_codewords)` of `aggregate`. A None in `out` leaves one out."""
    return run("aggregate_backward", (weights, x, codewords, grad_out), out)


def encoding(x: A, codewords: Any, scale: Any, *, out: A | None = None) -> A:
    """`aggregate`, whose weights are the softmax over the codewords of `scaled_l2`.

    `[..., N, D]`, `[K, D]`, `[K]` -> `[..., K, D]`.
    """
    return run("encoding", (x, codewords, scale), out)


def encoding_backward(
    grad_out: Any, x: A, codewords: Any, scale: Any, *, out: Gradients[A] | None = None
) -> tuple[A, A, A]:
    """`(grad_x, grad_codewords, grad_scale)` of `encoding`. A None in `out` leaves that one out."""
    return run("encoding_backward", (x, codewords, scale, grad_out), out)
