"""The table of calls that drives the tests. A new op needs a line here and a formula."""

import inspect
from dataclasses import dataclass, field, replace

import formulas
import ml_dtypes
import numpy as np
import torch

import dlpack_ops as dlo
from dlpack_ops._registry import OPS, as_tuple

ROWS = 4
FLOATS = ["float16", "bfloat16", "float32", "float64"]
# Of the largest expected magnitude. For 16 bits it is the spacing of the dtype at 1.
TOLERANCES = {"float16": 2**-10, "bfloat16": 2**-7, "float32": 2e-6, "float64": 1e-12}


def is_float(array):
    return array.dtype.name in FLOATS


def rounded(array, dtype):
    return np.asarray(array, np.float64).astype(getattr(ml_dtypes, dtype, dtype))


def normal(*shape, dtype="float32", seed=0):
    return rounded(np.random.default_rng(seed).normal(size=shape), dtype)


def exact(array):
    """A NumPy array as a tensor for the formulas."""
    return torch.tensor(array.astype(np.float64 if is_float(array) else np.int64))


def assert_close(actual, expected, dtype=None):
    """Compares NumPy arrays or CPU tensors, at the precision of `dtype` or else of `actual`."""
    actual, expected = (
        np.asarray(a.detach() if torch.is_tensor(a) else a) for a in (actual, expected)
    )
    assert actual.shape == expected.shape
    tolerance = TOLERANCES.get(dtype or actual.dtype.name, 0)
    expected = expected.astype(np.float64)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(actual.astype(np.float64), expected, rtol=0, atol=tolerance * scale)


@dataclass(frozen=True)
class Positive:
    shape: tuple

    def draw(self, rng):
        return rng.uniform(0.1, 1.5, self.shape)


@dataclass(frozen=True)
class Integers:
    shape: tuple
    low: int
    high: int

    def draw(self, rng):
        return rng.integers(self.low, self.high, self.shape, np.int32)


@dataclass(eq=False)
class Case:
    op: str
    # By parameter name, the main one first. A bare shape stands for normal floats.
    inputs: dict
    attrs: dict = field(default_factory=dict)
    # The float inputs that have no derivative.
    constants: tuple = ()

    def __str__(self):
        return "-".join([self.op, *(f"{k}={v}".replace(" ", "") for k, v in self.attrs.items())])

    @property
    def variables(self):
        floats = [name for name, spec in self.inputs.items() if not isinstance(spec, Integers)]
        return [name for name in floats if name not in self.constants]

    @property
    def with_row_axis(self):
        """The inputs that share the first axis of the main one."""
        return [n for n, spec in self.inputs.items() if getattr(spec, "shape", spec)[0] == ROWS]

    def with_rows(self, rows):
        def resized(spec):
            if isinstance(spec, tuple):
                return (rows, *spec[1:])
            return replace(spec, shape=resized(spec.shape))

        return replace(
            self, inputs=self.inputs | {n: resized(self.inputs[n]) for n in self.with_row_axis}
        )

    def arrays(self, dtype="float32", seed=0):
        rng = np.random.default_rng(seed)
        drawn = {
            name: rng.normal(size=spec) if isinstance(spec, tuple) else spec.draw(rng)
            for name, spec in self.inputs.items()
        }
        return {name: rounded(a, dtype) if is_float(a) else a for name, a in drawn.items()}

    def batches(self):
        """`(in_axes, batch, samples)` for vmap over all inputs, only the first, and the rest."""
        drawn = [self.arrays(seed=seed) for seed in range(2)]
        first, *rest = shared = drawn[0]
        for mapped in self.mappable(first, rest):
            samples = [drawn[0] | {name: arrays[name] for name in mapped} for arrays in drawn]
            stacks = {name: np.stack([s[name] for s in samples], 1) for name in mapped}
            yield {n: 1 if n in mapped else None for n in shared}, drawn[0] | stacks, samples

    def mappable(self, first, rest):
        return [[first, *rest], [first], rest] if rest else [[first]]

    def run(self, arrays, **options):
        """The op's results, always as a tuple."""
        return as_tuple(getattr(dlo, self.op)(**arrays, **self.attrs, **options))

    def function_of(self, names, inputs):
        return lambda *values: self.run(inputs | dict(zip(names, values, strict=True)))

    def loss(self, variables, inputs, cotangents):
        results = self.run(inputs | variables)
        return sum((results[i] * grad).sum() for i, grad in cotangents.items())

    def formula(self, tensors):
        return as_tuple(getattr(formulas, self.op)(**tensors, **self.attrs))

    def expected(self, arrays):
        results = self.formula({name: exact(array) for name, array in arrays.items()})
        return [result.numpy() for result in results]

    def cotangents(self, arrays, dtype="float32"):
        """A gradient for each float result, by its position."""
        results = enumerate(self.expected(arrays))
        return {i: normal(*r.shape, dtype=dtype, seed=7 + i) for i, r in results if is_float(r)}

    def expected_gradients(self, arrays, cotangents):
        tensors = {name: exact(array) for name, array in arrays.items()}
        variables = [tensors[name].requires_grad_() for name in self.variables]
        results = self.formula(tensors)
        loss = sum((results[i] * exact(grad)).sum() for i, grad in cotangents.items())
        gradients = torch.autograd.grad(loss, variables)
        return {name: g.numpy() for name, g in zip(self.variables, gradients, strict=True)}

    def check(self, results, arrays):
        for actual, expected in zip(results, self.expected(arrays), strict=True):
            assert_close(actual, expected)

    def check_batch_gradients(self, each, total, in_axes, samples, cotangents):
        """`each` is from vmap of grad, and `total` from grad of the sum over vmap."""
        by_sample = [self.expected_gradients(sample, cotangents) for sample in samples]
        for name in self.variables:
            expected = np.stack([gradients[name] for gradients in by_sample])
            assert_close(each[name], expected)
            axis = in_axes[name]
            assert_close(
                total[name], expected.sum(0) if axis is None else expected.swapaxes(0, axis)
            )


class Derived(Case):
    """The call of a derivative op that goes with a case, whose formula autograd derives."""

    def __init__(self, op, primal):
        parameters = set(inspect.signature(getattr(dlo, op)).parameters) - {"out"}
        super().__init__(op, {}, {k: v for k, v in primal.attrs.items() if k in parameters})
        self.primal, self.parameters = primal, parameters
        self.result_names = [result.name for result in OPS[primal.op].results]

    def arrays(self, dtype="float32", seed=0):
        arrays = self.primal.arrays(dtype, seed)
        offered = {"tangent_x": normal(*arrays["x"].shape, dtype=dtype, seed=5)}
        for name, result in zip(self.result_names, self.primal.expected(arrays), strict=True):
            offered[name] = rounded(result, dtype) if is_float(result) else result.astype(np.int32)
        for i, grad in self.primal.cotangents(arrays, dtype).items():
            offered[f"grad_{self.result_names[i]}"] = grad
        return {name: a for name, a in (offered | arrays).items() if name in self.parameters}

    def mappable(self, first, rest):
        """A result of the forward op cannot be mapped apart from its inputs."""
        names = [first, *rest]
        return [names, [name for name in names if name.startswith(("grad_", "tangent_"))]]

    def expected(self, arrays):
        inputs = {name: arrays[name] for name in self.primal.inputs}
        if "tangent_x" in arrays:
            tensors = {name: exact(array) for name, array in inputs.items()}
            _, tangents = torch.autograd.functional.jvp(
                lambda x: self.primal.formula(tensors | {"x": x}),
                tensors["x"],
                exact(arrays["tangent_x"]),
            )
            return [tangent.numpy() for tangent in tangents]
        grads = {i: arrays.get(f"grad_{name}") for i, name in enumerate(self.result_names)}
        given = {i: grad for i, grad in grads.items() if grad is not None}
        gradients = self.primal.expected_gradients(inputs, given)
        return [gradients[result.name.removeprefix("grad_")] for result in OPS[self.op].results]


# Of the first axes, those of size ROWS are the ones that tests shard or resize.
CASES = [
    Case("chebyshev", {"x": (4, 3, 7), "center": (7,)}),
    Case("has_element", {"indices": Integers((4, 9), -1, 3)}),
    Case("has_element", {"indices": Integers((4, 9), -1, 3)}, {"sentinel": 2, "dtype": "bool"}),
    Case("sum", {"x": (4, 3, 5)}, {"axis": (0, -1)}),
    Case("sum", {"x": (4, 3, 5)}, {"axis": 1, "keepdims": True}),
    Case("moments", {"x": (4, 3, 5)}, {"axis": (0, 2), "correction": 1}),
    Case("moments", {"x": (4, 3, 5)}, {"axis": -1, "keepdims": True}),
    Case("freq_encode", {"x": (4, 2, 3)}, {"degree": 4}),
    Case(
        "freq_encode",
        {"x": (4, 2), "frequencies": Positive((3,)), "weights": (3,), "variance": Positive((4, 2))},
        {"layout": "nerfstudio", "include_input": True},
        constants=("frequencies",),
    ),
    Case("lazy_kbest", {"x": (4, 2, 11)}, {"k": 3}),
    Case("topk", {"x": (4, 11, 2)}, {"k": 3, "axis": -2}),
    Case(
        "topk",
        {"x": (4, 7, 3), "lengths": Integers((4, 3), 2, 10)},
        {"k": 2, "axis": 1, "largest": False},
    ),
    Case("approx_topk", {"x": (4, 9)}, {"k": 2}),
    Case("cdist", {"x": (4, 3, 5), "y": (4, 6, 5)}),
    Case("cdist", {"x": (4, 3, 5), "y": (4, 6, 5)}, {"p": float("inf")}),
    Case("knn", {"x": (4, 3, 5), "y": (4, 6, 5)}, {"k": 2, "p": 1}),
    Case(
        "count_within",
        {"x": (4, 3, 2), "y": (4, 6, 2), "radius": Positive((4, 3))},
        constants=("x", "y", "radius"),
    ),
    Case("count_within", {"x": (4, 3, 2), "y": (6, 2)}, {"radius": 2.0}, constants=("x", "y")),
    Case("scaled_l2", {"x": (4, 3, 5), "codewords": (2, 5), "scale": (2,)}),
    Case("aggregate", {"x": (4, 3, 5), "weights": (4, 3, 2), "codewords": (2, 5)}),
    Case("encoding", {"x": (4, 3, 2), "codewords": (3, 2), "scale": (3,)}),
]
DIFFERENTIABLE = [case for case in CASES if case.variables]
FORWARD_MODE = [case for case in CASES if case.op in ("sum", "freq_encode")]
REVERSE_MODE_ONLY = [case for case in DIFFERENTIABLE if case not in FORWARD_MODE]
DERIVED = [
    Derived(op.name, case)
    for case in CASES
    for op in OPS.values()
    if op.primal == case.op and op.name in dlo.__all__
    if "lengths" not in case.inputs  # The derivative does not take them.
]
EVERY_CASE = CASES + DERIVED


def one_per_op(cases):
    return list({case.op: case for case in reversed(cases)}.values())[::-1]
