"""PyTorch layers. Importing this also registers the ops that a saved export refers to."""

# mypy: disable-error-code="misc"
from __future__ import annotations

from collections.abc import Sequence

import torch

from . import _functions, _torch  # noqa: F401
from ._functions import Layout

__all__ = ["ChebyshevDistance", "Encoding", "FreqEncoder", "LazyKBest", "TopK"]


def _own_copy(values: torch.Tensor | Sequence[float]) -> torch.Tensor:
    tensor = torch.as_tensor(values).detach()
    return tensor.clone() if tensor.is_floating_point() else tensor.to(torch.get_default_dtype())


class ChebyshevDistance(torch.nn.Module):
    """The largest `abs(x - center)` of each row: `[..., D]` -> `[...]`.

    Args:
        center: `[D]`. It is copied into the buffer `center`. A `Parameter` is kept, and learnt.
    """

    center: torch.Tensor

    def __init__(self, center: torch.Tensor | Sequence[float]) -> None:
        super().__init__()
        if isinstance(center, torch.nn.Parameter):
            self.center = center
        else:
            self.register_buffer("center", _own_copy(center))
        if self.center.ndim != 1 or len(self.center) == 0:
            shape = list(self.center.shape)
            raise ValueError(f"ChebyshevDistance: center has shape {shape}; expected [D], D >= 1")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return _functions.chebyshev(x, self.center)

    def extra_repr(self) -> str:
        return f"dim={len(self.center)}"


class Encoding(torch.nn.Module):
    """The residual encoding of Deep TEN and EncNet: `[B, D, N]` or `[B, D, H, W]` -> `[B, K, D]`.

    Its parameters, `codewords` `[K, D]` and `scale` `[K]`, have the names, shapes and initial
    distributions of those in PyTorch-Encoding and mmsegmentation.

    Args:
        channels: D.
        num_codes: K.
    """

    def __init__(
        self,
        channels: int,
        num_codes: int,
        *,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        if channels < 1 or num_codes < 1:
            raise ValueError(
                f"Encoding: channels is {channels} and num_codes {num_codes}; expected at least 1"
            )
        self.channels, self.num_codes = channels, num_codes
        self.codewords = torch.nn.Parameter(
            torch.empty(num_codes, channels, device=device, dtype=dtype)
        )
        self.scale = torch.nn.Parameter(torch.empty(num_codes, device=device, dtype=dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = self.codewords.numel() ** -0.5
        torch.nn.init.uniform_(self.codewords, -bound, bound)
        torch.nn.init.uniform_(self.scale, -1, 0)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if x.ndim not in (3, 4) or x.shape[1] != self.channels:
            raise ValueError(
                f"Encoding: x has shape {list(x.shape)}; "
                f"expected [B, {self.channels}, N] or [B, {self.channels}, H, W]"
            )
        return _functions.encoding(x.flatten(2).mT, self.codewords, self.scale)

    def extra_repr(self) -> str:
        return f"channels={self.channels}, num_codes={self.num_codes}"


class FreqEncoder(torch.nn.Module):
    """Sine and cosine features: `[..., input_dim]` -> `[..., output_dim]`.

    The arguments after `input_dim` are those of `dlpack_ops.freq_encode`. `frequencies` becomes a
    buffer, which moves with the module but keeps its precision when the module is cast.
    """

    frequencies: torch.Tensor | None

    def __init__(
        self,
        input_dim: int,
        degree: int | None = None,
        *,
        layout: Layout = "ngp",
        include_input: bool | None = None,
        frequencies: torch.Tensor | Sequence[float] | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.input_dim, self.degree, self.layout = input_dim, degree, layout
        self.include_input, self.output_dtype = include_input, dtype
        if isinstance(frequencies, torch.Tensor) and frequencies.requires_grad:
            raise NotImplementedError(
                "FreqEncoder: frequencies requires a gradient, which is not implemented"
            )
        table = None if frequencies is None else _own_copy(frequencies)
        self.register_buffer("frequencies", table)
        x_dtype = torch.float64 if dtype == torch.float64 else torch.float32
        row = torch.empty(input_dim, dtype=x_dtype, device="meta")
        self.output_dim = len(self._encode(row, None if table is None else table.to("meta")))

    def _apply(self, fn: object, recurse: bool = True) -> FreqEncoder:
        exact = self.frequencies
        super()._apply(fn, recurse)
        if (
            exact is not None
            and self.frequencies is not None
            and self.frequencies.dtype != exact.dtype
        ):
            self.frequencies = exact.to(self.frequencies.device)
        return self

    def forward(
        self,
        x: torch.Tensor,
        weights: torch.Tensor | None = None,
        variance: torch.Tensor | None = None,
    ) -> torch.Tensor:
        if x.shape[-1:] != (self.input_dim,):
            raise ValueError(
                f"FreqEncoder: x has shape {list(x.shape)}; expected [..., {self.input_dim}]"
            )
        return self._encode(x, self.frequencies, weights, variance)

    def _encode(
        self,
        x: torch.Tensor,
        frequencies: torch.Tensor | None,
        weights: torch.Tensor | None = None,
        variance: torch.Tensor | None = None,
    ) -> torch.Tensor:
        return _functions.freq_encode(
            x,
            self.degree,
            layout=self.layout,
            include_input=self.include_input,
            frequencies=frequencies,
            weights=weights,
            variance=variance,
            dtype=self.output_dtype,
        )

    def extra_repr(self) -> str:
        return f"input_dim={self.input_dim}, output_dim={self.output_dim}, layout={self.layout!r}"


class LazyKBest(torch.nn.Module):
    """`(values, indices)` of `dlpack_ops.lazy_kbest`: `[..., N]` -> `[..., k]`."""

    def __init__(self, k: int, *, index_dtype: torch.dtype | None = None) -> None:
        super().__init__()
        self.k, self.index_dtype = k, index_dtype

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return _functions.lazy_kbest(x, self.k, index_dtype=self.index_dtype)

    def extra_repr(self) -> str:
        return f"k={self.k}"


class TopK(torch.nn.Module):
    """`(values, indices)` of `dlpack_ops.topk`, or of `approx_topk` if given a `recall`."""

    def __init__(
        self,
        k: int,
        axis: int = -1,
        largest: bool = True,
        sorted: bool = True,
        *,
        recall: float | None = None,
        index_dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.k, self.axis, self.largest, self.sorted = k, axis, largest, sorted
        self.recall, self.index_dtype = recall, index_dtype

    def forward(
        self, x: torch.Tensor, lengths: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        options = (self.axis, self.largest, self.sorted, lengths)
        if self.recall is None:
            return _functions.topk(x, self.k, *options, index_dtype=self.index_dtype)
        return _functions.approx_topk(
            x, self.k, self.recall, *options, index_dtype=self.index_dtype
        )

    def extra_repr(self) -> str:
        text = f"k={self.k}, axis={self.axis}, largest={self.largest}, sorted={self.sorted}"
        return text if self.recall is None else f"{text}, recall={self.recall}"
