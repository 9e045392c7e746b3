"""The lists of cases. Kernels are tuned with the targets in view, and never to the neighbours."""

from typing import Any

from bench import encoding_cases, pairs_cases
from bench.case import Case, Input, View


def case(op: str, *shape: int, dtype: str = "float32", view: View = "", **attributes: Any) -> Case:
    return Case(op, Input(shape, dtype, view), attributes)


TARGETS = [
    case("chebyshev", 4194304, 3),
    case("chebyshev", 1048576, 32),
    case("chebyshev", 65536, 1001),
    case("chebyshev", 8, 8388608),
    case("chebyshev", 256, 1024),
    case("has_element", 2**26, dtype="int32"),
    case("sum", 16, 4096, 32, 32, axis=3),
    case("sum", 16, 4096, 32, 32, axis=2),
    case("sum", 16, 4096, 32, 32, axis=1),
    case("sum", 16, 4096, 32, 32, axis=(0, 1)),
    case("sum", 16777216, 3, axis=0),
    case("moments", 64, 256, 56, 56, axis=(0, 2, 3)),
    case("lazy_kbest", 65536, 256, k=8),
    case("lazy_kbest", 4096, 16384, k=32),
    case("freq_encode", 1048576, 3, degree=10),
    case("freq_encode", 2097152, 3, degree=4),
    case("freq_encode", 65536, 64, degree=6),
    case("freq_encode_backward", 1048576, 3, degree=10),
]

# torch.compile does not tell views of one shape apart by their offset, so each has its own shape.
NEIGHBOURS = [
    case("chebyshev", 5000011, 7),
    case("chebyshev", 786433, 100, dtype="float16"),
    case("chebyshev", 300007, 128, view="misaligned"),
    case("chebyshev", 200003, 200, view="transposed"),
    case("chebyshev", 150001, 129, dtype="float64"),
    case("chebyshev", 4096, 64),
    case("chebyshev_backward", 524288, 64),
    case("chebyshev_backward", 8388608, 3),
    case("chebyshev_backward", 8, 4194304),
    case("has_element", 30000001, dtype="int32", view="misaligned"),
    case("has_element", 50000017, dtype="int8"),
    case("has_element", 20000003, dtype="int64"),
    case("has_element", 262144, dtype="int32"),
    case("sum", 50000017, view="misaligned", axis=0),
    case("sum", 33333, 2047, dtype="bfloat16", axis=1),
    case("sum", 20011, 4099, dtype="float16", axis=0),
    case("sum", 6007, 7001, view="transposed", axis=1),
    case("sum", 512, 768, axis=0),
    case("sum_backward", 65536, 1001, axis=1),
    case("moments", 128, 1000, 27, 27, dtype="bfloat16", axis=(0, 2, 3)),
    case("moments", 250, 1536, 7, 7, axis=(0, 2, 3)),
    case("moments", 50021, 768, axis=1),
    case("moments", 64, 56, 56, 255, axis=(0, 1, 2)),
    case("moments_backward", 64, 256, 56, 56, axis=(0, 2, 3)),
    case("lazy_kbest", 40009, 1000, k=7),
    case("lazy_kbest", 512, 131072, dtype="bfloat16", k=64),
    case("lazy_kbest", 1, 262144, k=256),
    case("lazy_kbest_backward", 4096, 16384),
    case("freq_encode", 1000003, 2, view="misaligned", degree=7),
    case("freq_encode", 1000003, 3, dtype="float16", degree=12),
    case("freq_encode", 65536, 3, degree=4),
    case("freq_encode_backward", 65537, 63, degree=6),
]

_POINTS = Input((1048576, 3))

OPTIONS = [
    Case("freq_encode", _POINTS, {"degree": 10, "layout": "tcnn"}),
    Case("freq_encode", _POINTS, {"degree": 10, "layout": "nerfstudio"}),
    Case("freq_encode", _POINTS, {"degree": 10, "include_input": False}),
    Case("freq_encode", _POINTS, {"frequencies": 10, "layout": "nerfstudio"}),
    Case("freq_encode", _POINTS, {"degree": 10, "weights": True}),
    Case("freq_encode", _POINTS, {"degree": 10, "variance": True}),
    Case("freq_encode", _POINTS, {"degree": 10, "dtype": "float16"}),
    Case("freq_encode", _POINTS, {"degree": 10, "dtype": "bfloat16"}),
    Case("freq_encode_backward", _POINTS, {"degree": 10, "layout": "tcnn"}),
    Case("freq_encode_backward", _POINTS, {"frequencies": 10, "layout": "nerfstudio"}),
    Case("freq_encode_backward", _POINTS, {"degree": 10, "weights": True, "variance": True}),
]

GPU_SUITES = {
    "targets": TARGETS,
    "neighbours": NEIGHBOURS,
    "options": OPTIONS,
    "pairs": pairs_cases.ON_GPU,
    "few-coordinates": pairs_cases.FEW_COORDINATES,
    "encoding": encoding_cases.ON_GPU,
}
