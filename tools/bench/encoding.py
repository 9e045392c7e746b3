"""The peers' residual encodings, as matmuls about the origin."""

import importlib
from collections.abc import Callable
from typing import Any

import torch

from bench.arrays import noise


def operands(x: Any, codewords: int) -> dict[str, Any]:
    """The scale spreads each row over several codewords."""
    scale = -noise(x, codewords).abs() / x.shape[-1]
    return {"x": x, "codewords": noise(x, codewords, x.shape[-1]), "scale": scale}


def aggregate_operands(x: Any, codewords: int) -> dict[str, Any]:
    weights = noise(x, *x.shape[:-1], codewords).softmax(-1)
    return {"weights": weights, "x": x, "codewords": noise(x, codewords, x.shape[-1])}


def training_operands(x: Any, codewords: int) -> dict[str, Any]:
    return {"grad_out": noise(x, len(x), codewords, x.shape[-1])} | operands(x, codewords)


def scaled_l2(xp: Any, x: Any, codewords: Any, scale: Any) -> Any:
    norms = xp.sum(x * x, axis=-1)[..., None] + xp.sum(codewords * codewords, axis=-1)
    return scale * (norms - 2 * (x @ codewords.T))


def aggregate(xp: Any, weights: Any, x: Any, codewords: Any) -> Any:
    return weights.mT @ x - xp.sum(weights, axis=-2)[..., None] * codewords


def encoding(xp: Any, x: Any, codewords: Any, scale: Any) -> Any:
    module = torch if xp is torch else importlib.import_module("jax.nn")
    return aggregate(xp, module.softmax(scaled_l2(xp, x, codewords, scale), -1), x, codewords)


def encoding_in_numpy(xp: Any, x: Any, codewords: Any, scale: Any) -> Any:
    from scipy.special import softmax

    return aggregate(xp, softmax(scaled_l2(xp, x, codewords, scale), -1), x, codewords)


def train(xp: Any, grad_out: Any, x: Any, codewords: Any, scale: Any) -> Any:
    module = torch.func if xp is torch else importlib.import_module("jax")
    out, pull = module.vjp(lambda *inputs: encoding(xp, *inputs), x, codewords, scale)
    return out, *pull(grad_out)


def train_ours(dlo: Any) -> Callable[..., Any]:
    def both(grad_out: Any, **inputs: Any) -> Any:
        return dlo.encoding(**inputs), *dlo.encoding_backward(grad_out, **inputs)

    return both
