"""The columns of a table: who computes a case, on which framework's arrays."""

from dataclasses import dataclass, field

from bench.case import Case


@dataclass(frozen=True)
class Implementation:
    name: str
    title: str
    framework: str
    compile_workers: int = 0  # processes that compile its cases ahead of the timing, on 16 cores
    environment: dict[str, str] = field(default_factory=dict)
    exact: bool = True  # If not, it is no peer.
    on_request: bool = False  # It runs only where a case names it.

    @property
    def is_ours(self) -> bool:
        return self.name.startswith("ours")

    def can_run(self, case: Case) -> bool:
        if (case.only or self.on_request) and self.name not in case.only:
            return False
        if self.framework == "jax":  # It has no views, and would narrow 64-bit inputs.
            return not case.x.view and not case.dtypes & {"float64", "int64"}
        return self.framework == "torch" or "bfloat16" not in case.dtypes


# The first of a list is the one that the ratios describe.
ON_GPU = [
    Implementation("ours", "Ours", "torch"),
    Implementation("ours-jax", "via JAX", "jax", compile_workers=1),
    Implementation("ours-cupy", "via CuPy", "cupy"),
    Implementation("eager", "PyTorch", "torch"),
    Implementation("compile", "torch.compile", "torch", compile_workers=9),
    Implementation("jax", "JAX", "jax", compile_workers=2),
    Implementation("cupy", "CuPy", "cupy", compile_workers=3),
    Implementation("matmul", "PyTorch, by matmul", "torch", exact=False, on_request=True),
    Implementation("keops", "KeOps", "torch", compile_workers=1, on_request=True),
    Implementation("tree", "KD-tree, all cores", "numpy", on_request=True),
]

FOR_TOPK = [
    Implementation("ours", "Ours", "torch"),
    Implementation("eager", "torch.topk", "torch"),
    Implementation("jax", "JAX", "jax", compile_workers=3),
    Implementation("jax-unstable", "JAX, is_stable=False", "jax", compile_workers=8),
]

ON_CPU = [
    Implementation("ours", "Ours, 1 thread", "numpy", 0, {"DLPACK_OPS_CONFIG": "cpu threads=1"}),
    Implementation("ours-threads", "Ours, threaded", "numpy"),
    Implementation("numpy", "NumPy or SciPy", "numpy"),
]
