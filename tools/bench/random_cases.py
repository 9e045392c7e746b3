"""Seeded cases of random shapes, dtypes and layouts, for every op that has a peer."""

import math
import random
from collections.abc import Callable
from typing import Any

from bench.case import Case, Input, View

# A shape of about so many elements, and the attributes for it.
Drawer = Callable[[random.Random, int], tuple[tuple[int, ...], dict[str, Any]]]

LEAST_ELEMENTS, MOST_ELEMENTS = 2**6, 2**29
CASES_PER_OP = 3
DTYPES = ["float32", "float32", "float32", "bfloat16", "float16", "float64"]
OWN_DTYPES = {
    "has_element": ["int8", "int32", "int64"],
    "chebyshev_backward": ["float32", "float64"],  # A peer's 16-bit differences make other ties.
}
VIEWS: list[View] = ["", "", "", "misaligned", "transposed", "sliced"]


def _size(rng: random.Random, least: int, most: int) -> int:
    """Evenly spread over the octaves. Half of the larger sizes are multiples of 8."""
    size = round(math.exp(rng.uniform(math.log(least), math.log(max(least, most)))))
    return size // 8 * 8 if size > 16 and rng.random() < 0.5 else size


def _rows(rng: random.Random, elements: int, widest: int = 2**22) -> tuple[int, int]:
    columns = _size(rng, 2, min(elements, widest))
    return max(elements // columns, 1), columns


def _plain(rng: random.Random, elements: int) -> Any:
    return _rows(rng, elements), {}


def _reduction(rng: random.Random, elements: int) -> Any:
    rows, columns = _rows(rng, elements)
    middle = _size(rng, 2, rows)
    return (max(rows // middle, 2), middle, columns), {
        "axis": rng.choice([0, 1, 2, (0, 1), (0, 2)])
    }


def _selection(rng: random.Random, elements: int) -> Any:
    shape = _rows(rng, elements)
    return shape, {"k": _size(rng, 1, min(shape[1] // 2, 4096))}


def _slots(rng: random.Random, elements: int) -> Any:
    rows, columns = _rows(rng, max(elements // 32, 2))
    return (rows, 32 * columns), {}


def _features(rng: random.Random, elements: int) -> Any:
    degree = rng.randint(1, 10)
    return _rows(rng, max(elements // (2 * degree + 1), 2), 64), {"degree": degree}


def _pairs(rng: random.Random, elements: int) -> Any:
    """The elements are those of the peers' M×N×D differences."""
    pairs, coordinates = _rows(rng, elements, 1024)
    rows, columns = _rows(rng, pairs)
    return (rows, coordinates), {"y": columns, "p": rng.choice([1, 2, math.inf])}


def _neighbours(rng: random.Random, elements: int) -> Any:
    shape, attributes = _pairs(rng, elements)
    return shape, attributes | {"k": _size(rng, 1, min(attributes["y"], 256))}


def _residuals(rng: random.Random, elements: int) -> Any:
    codewords = _size(rng, 2, 256)
    points, coordinates = _rows(rng, max(elements // codewords, 2), 2048)
    return (*_rows(rng, points), coordinates), {"codewords": codewords}


DRAWERS: dict[str, Drawer] = {
    **dict.fromkeys(["chebyshev", "chebyshev_backward", "has_element"], _plain),
    **dict.fromkeys(["sum", "sum_backward", "moments", "moments_backward"], _reduction),
    **dict.fromkeys(["lazy_kbest", "topk"], _selection),
    "lazy_kbest_backward": _slots,
    **dict.fromkeys(["freq_encode", "freq_encode_backward"], _features),
    **dict.fromkeys(["cdist", "cdist_backward", "count_within"], _pairs),
    "knn": _neighbours,
    **dict.fromkeys(["scaled_l2", "aggregate", "encoding", "encoding_training"], _residuals),
}


def draw(seed: int, shrink: int) -> list[Case]:
    rng = random.Random(seed)
    cases = []
    for op, drawer in DRAWERS.items():
        for _ in range(CASES_PER_OP):
            shape, attributes = drawer(rng, _size(rng, LEAST_ELEMENTS, MOST_ELEMENTS // shrink))
            dtype = rng.choice(OWN_DTYPES.get(op, DTYPES))
            cases.append(Case(op, Input(shape, dtype, rng.choice(VIEWS)), attributes))
    return cases
