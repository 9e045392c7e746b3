"""The ops in plain PyTorch. In float64 they are the reference, and autograd gives its gradients."""

import math

import torch


def chebyshev(x, center):
    return (x - center).abs().amax(-1)


def has_element(indices, sentinel=-1, dtype=None):
    return (indices != sentinel).double()


def sum(x, axis=None, keepdims=False):
    return x.sum(axis, keepdim=keepdims)


def moments(x, axis=None, keepdims=False, correction=0):
    return x.mean(axis, keepdim=keepdims), x.var(axis, correction=correction, keepdim=keepdims)


def freq_encode(
    x,
    degree=None,
    layout="ngp",
    include_input=None,
    frequencies=None,
    weights=None,
    variance=None,
    dtype=None,
):
    if frequencies is None:
        frequencies = 2.0 ** torch.arange(degree, dtype=x.dtype)
    angles = x[..., None] * frequencies * {"ngp": 1, "tcnn": math.pi}.get(layout, 2 * math.pi)
    waves = torch.stack([angles.sin(), angles.cos()], -3)  # [sin, cos][D][F]
    if weights is not None:
        waves = waves * weights
    if variance is not None:
        waves = waves * torch.exp(-0.5 * frequencies**2 * variance[..., None, :, None])
    if layout == "ngp":
        waves = waves.movedim(-1, -3)
    elif layout == "tcnn":
        waves = waves.movedim(-3, -1)
    parts = [waves.flatten(-3)]
    if include_input or (include_input is None and layout == "ngp"):
        parts.insert(1 if layout == "nerfstudio" else 0, x)
    return torch.cat(parts, -1)


def lazy_kbest(x, k, index_dtype=None):
    slots = [x[..., j::k].argmax(-1) * k + j for j in range(k)]
    indices = torch.stack(slots, -1)
    return x.gather(-1, indices), indices


def topk(x, k, axis=-1, largest=True, sorted=True, lengths=None, index_dtype=None):
    """Always sorted. Rows with lengths must not hold the worst value or NaN."""
    if lengths is not None:
        positions = torch.ones_like(x).cumsum(axis) - 1
        x = x.masked_fill(positions >= lengths.unsqueeze(axis), -math.inf if largest else math.inf)
    values, indices = (
        a.narrow(axis, 0, k) for a in x.sort(dim=axis, descending=largest, stable=True)
    )
    return values, indices if lengths is None else indices.masked_fill(values.isinf(), -1)


def approx_topk(x, k, recall=0.95, **options):
    """At a small k it is exact."""
    return topk(x, k, **options)


def cdist(x, y, p=2.0):
    return torch.linalg.vector_norm(x[..., :, None, :] - y[..., None, :, :], p, -1)


def knn(x, y, k, p=2.0, index_dtype=None):
    return topk(cdist(x, y, p), k, largest=False)


def count_within(x, y, radius, p=2.0, strict=False, index_dtype=None):
    radii = torch.as_tensor(radius)[..., None]
    return (cdist(x, y, p) < radii if strict else cdist(x, y, p) <= radii).sum(-1)


def scaled_l2(x, codewords, scale):
    return scale * (x[..., None, :] - codewords).square().sum(-1)


def aggregate(weights, x, codewords):
    return (weights[..., None] * (x[..., None, :] - codewords)).sum(-3)


def encoding(x, codewords, scale):
    return aggregate(scaled_l2(x, codewords, scale).softmax(-1), x, codewords)
