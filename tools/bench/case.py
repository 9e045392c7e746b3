"""One row of a table: an op, its main input and its attributes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

View = Literal["", "misaligned", "transposed", "sliced", "feature map"]


@dataclass(frozen=True)
class Input:
    """Normal random floats, or random integers of which a quarter are -1."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    view: View = ""
    rows: str = ""  # one of topk.ROWS, in place of those values

    def __str__(self) -> str:
        dtype = "" if self.dtype == "float32" else self.dtype
        return " ".join(filter(None, ["×".join(map(str, self.shape)), dtype, self.view, self.rows]))

    def shrunk(self, factor: int) -> "Input":
        """About `factor` times smaller, taken from the leading dimensions."""
        shape = []
        for size in self.shape:
            shape.append(max(size // factor, min(size, 2)))
            factor = max(1, factor * shape[-1] // size)
        return replace(self, shape=tuple(shape))


@dataclass(frozen=True)
class Case:
    """One call. The op's other operands follow from `x` and the attributes: see ops.py."""

    op: str
    x: Input
    attributes: Mapping[str, Any] = field(default_factory=dict)
    only: tuple[str, ...] = ()  # the implementations that run it, if not all
    group: str = ""  # its panel in a heat map

    def shrunk(self, factor: int) -> "Case":
        x = self.x.shrunk(factor)
        limits = {"y": max(self.attributes["y"] // factor, 2)} if "y" in self.attributes else {}
        if "k" in self.attributes:
            limits["k"] = min(self.attributes["k"], limits.get("y", x.shape[-1]))
        return replace(self, x=x, attributes={**self.attributes, **limits})

    @property
    def dtypes(self) -> set[str]:
        return {self.x.dtype, self.attributes.get("dtype", self.x.dtype)}

    def __str__(self) -> str:
        attributes = (k if v is True else f"{k} {v}" for k, v in self.attributes.items())
        return ", ".join([str(self.x), *attributes])
