"""The cases of the suite over residual encodings."""

from bench.case import Case, Input, View

_ALL = ("ours", "ours-jax", "ours-cupy", "eager", "compile", "jax")
_FEW = ("ours", "eager", "compile")
_TARGETS = [(16, 4096, 32, 512), (64, 784, 32, 128)]


def _case(
    op: str, shape: tuple[int, ...], only: tuple[str, ...], dtype: str = "float32", view: View = ""
) -> Case:
    """`shape` is B, N, K and D."""
    images, rows, codewords, coordinates = shape
    return Case(op, Input((images, rows, coordinates), dtype, view), {"codewords": codewords}, only)


ON_GPU = [
    *(_case(op, shape, _ALL) for op in ("scaled_l2", "aggregate") for shape in _TARGETS),
    *(
        _case(op, shape, _ALL, dtype)
        for op in ("encoding", "encoding_training")
        for dtype in ("float32", "bfloat16")
        for shape in _TARGETS
    ),
    _case("encoding_training", (8, 3600, 32, 512), _FEW, view="feature map"),
    _case("encoding_training", (32, 2401, 24, 200), _FEW, view="feature map"),
    _case("encoding_training", (4, 4096, 256, 256), _FEW),
    _case("encoding_training", (32, 196, 8, 2048), _FEW),
    _case("encoding_training", (2, 100003, 16, 3), _FEW),
    _case("encoding", (16, 1024, 32, 256), _FEW, "float64"),
    _case("encoding", (2, 49, 8, 64), _ALL),
]

ON_CPU = [_case("encoding", (8, 784, 32, 128), ("ours", "ours-threads", "numpy"))]
