"""The cases of the suites over pairs. JAX takes minutes to compile a broadcast cdist."""

import math
from typing import Any

from bench.case import Case, Input

INF = math.inf
OURS = ("ours", "ours-jax", "ours-cupy")


def _case(
    op: str,
    *shape: int,
    p: float,
    peers: tuple[str, ...] = ("compile",),
    dtype: str = "float32",
    **others: Any,
) -> Case:
    """`shape` is the rows of x and of y, and their coordinates."""
    rows, columns, coordinates = shape
    return Case(
        op, Input((rows, coordinates), dtype), {"y": columns, "p": p, **others}, only=OURS + peers
    )


ON_GPU = [
    _case("cdist", 4096, 4096, 128, p=INF, peers=("compile", "eager")),
    _case("cdist", 8192, 8192, 16, p=INF),
    _case("cdist", 2048, 2048, 1024, p=INF),
    _case("cdist", 4096, 4096, 128, p=1),
    _case("cdist", 8192, 8192, 16, p=1),
    _case("cdist", 4096, 4096, 128, p=2, peers=("compile", "eager", "matmul")),
    _case("cdist", 3001, 2999, 1000, p=2, peers=("compile", "matmul")),
    _case("cdist", 5003, 7001, 3, p=2, peers=("compile", "matmul")),
    _case("cdist", 3001, 4099, 100, p=INF, dtype="bfloat16"),
    _case("cdist", 2003, 2011, 64, p=3),
    _case("cdist", 1, 1000003, 64, p=1),
    _case("cdist", 500009, 24, 8, p=INF),
    _case("cdist_backward", 2048, 2048, 128, p=INF),
    _case("cdist_backward", 2048, 2048, 128, p=2),
    _case("cdist_backward", 200003, 8, 32, p=2),
    _case("knn", 500009, 32, 16, p=2, k=1),
    _case("knn", 100003, 2048, 3, p=2, k=16),
    _case("knn", 8192, 65536, 16, p=2, k=32),
    _case("knn", 4096, 32768, 128, p=2, k=10),
    _case("knn", 16384, 16384, 2, p=INF, k=4),
    _case("knn", 2003, 4001, 1000, p=2, k=5),
    _case("knn", 4096, 16384, 8, p=1, k=200),
    _case("knn", 1, 2000003, 64, p=2, k=10),
    _case("count_within", 8192, 65536, 16, p=2),
    _case("count_within", 500009, 48, 8, p=1),
    _case("count_within", 16384, 16384, 1, p=INF),
]

_OTHERS = ("keops", "tree")
FEW_COORDINATES = [
    *(
        _case("knn", n, n, d, p=2, peers=_OTHERS, k=4)
        for n, d in [(10**4, 3), (10**5, 2), (10**5, 3), (10**5, 8), (10**6, 2), (10**6, 3)]
    ),
    *(_case("count_within", 20000, 20000, d, p=INF, peers=_OTHERS) for d in (1, 3)),
]

_CPU = ("ours-threads", "numpy")
ON_CPU = [
    *(_case("cdist", 1000, 1001, 128, p=p, peers=_CPU) for p in (INF, 1, 2)),
    _case("cdist", 2000, 2001, 3, p=2, peers=_CPU),
    _case("cdist", 300, 301, 32, p=3, peers=_CPU),
    _case("cdist", 1, 200003, 64, p=2, peers=_CPU),
    *(_case("knn", 10000, 10000, d, p=2, peers=_CPU, k=4) for d in (2, 4, 8, 16)),
    _case("count_within", 10000, 10000, 2, p=INF, peers=_CPU),
]
