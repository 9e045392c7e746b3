"""Every op through every framework, against its formula."""

import inspect
import math

import numpy as np
import pytest
import torch
from cases import EVERY_CASE, FLOATS, Case, Positive, assert_close, normal, one_per_op
from frameworks import ALL, CUPY, NUMPY, TORCH_CUDA, WRITABLE, over, through

import dlpack_ops as dlo
from dlpack_ops._registry import OPS


def test_every_public_op_has_a_case():
    assert {case.op for case in EVERY_CASE} == set(dlo.__all__) - {
        "explain",
        "pin",
        "query",
        "reload",
        "tune",
    }


@over(one_per_op(EVERY_CASE))
def test_signature_has_the_names_of_the_descriptor(case):
    function, op = getattr(dlo, case.op), OPS[case.op]
    parameters = inspect.signature(function).parameters
    inputs = {operand.name for operand in op.inputs}
    assert inputs | {"out"} <= set(parameters) <= inputs | {"out"} | {a.name for a in op.attrs}
    assert function.__doc__
    assert all(p.annotation is not p.empty for p in parameters.values())


@through(ALL)
@over(EVERY_CASE)
@pytest.mark.parametrize("dtype", FLOATS)
def test_matches_the_formula(framework, case, dtype):
    arrays = case.arrays(dtype)
    with framework.allowing(dtype):
        results = framework.get_all(case.run(framework.put_all(arrays)))
    case.check(results, arrays)
    if "x" in arrays and case.op != "count_within":
        assert results[0].dtype.name == dtype


# On a GPU these are split over blocks, which takes scratch from the framework.
@through(ALL)
@over(
    [
        Case("chebyshev", {"x": (2, 300001), "center": (300001,)}),
        Case("sum", {"x": Positive((100003, 3))}, {"axis": 0}),
        Case("moments", {"x": Positive((2, 300001))}, {"axis": 1}),
        Case("lazy_kbest", {"x": (1, 300001)}, {"k": 5}),
        Case("topk", {"x": (1, 300001)}, {"k": 100}),
    ]
)
def test_few_long_rows(framework, case):
    arrays = case.arrays()
    case.check(framework.get_all(case.run(framework.put_all(arrays))), arrays)


def behind_view(kind, array):
    """A buffer, and the function that finds the array's values in any framework's copy of it."""
    shape = array.shape
    buffer_shape, look = {
        "offset": ((array.size + 1,), lambda buffer: buffer[1:].reshape(shape)),
        "stepped": ((*shape[:-1], 2 * shape[-1]), lambda buffer: buffer[..., ::2]),
        "transposed": (array.swapaxes(0, -1).shape, lambda buffer: buffer.swapaxes(0, -1)),
        "reversed": (shape, lambda buffer: buffer[..., ::-1]),
    }[kind]
    buffer = np.zeros(buffer_shape, array.dtype)
    look(buffer)[...] = array
    return buffer, look


def check_views(framework, case, kind):
    arrays = case.arrays()
    views = {name: behind_view(kind, array) for name, array in arrays.items()}
    inputs = {name: look(framework.put(buffer)) for name, (buffer, look) in views.items()}
    results = framework.get_all(case.run(inputs))
    case.check(results, arrays)

    blanks = [behind_view(kind, np.full_like(result, 77)) for result in results]
    buffers = [(framework.put(buffer), look) for buffer, look in blanks]
    outs = tuple(look(buffer) for buffer, look in buffers)
    returned = case.run(inputs, out=outs if len(outs) > 1 else outs[0])
    assert all(result is out for result, out in zip(returned, outs, strict=True))
    case.check([look(framework.get(buffer)) for buffer, look in buffers], arrays)


@through(WRITABLE)
@over(EVERY_CASE)
@pytest.mark.parametrize("kind", ["offset", "stepped", "transposed"])
def test_views_as_inputs_and_out(framework, case, kind):
    check_views(framework, case, kind)


@through([NUMPY, CUPY])
@over(EVERY_CASE)
def test_negative_strides(framework, case):
    check_views(framework, case, "reversed")


@through(ALL)
def test_empty_arrays_then_another_op(framework):
    def zeros(*shape, dtype="float32"):
        return framework.put(np.zeros(shape, dtype))

    no_rows, no_columns = zeros(0, 8), zeros(8, 0)
    assert framework.get(dlo.chebyshev(no_rows, zeros(8))).shape == (0,)
    assert framework.get(dlo.has_element(zeros(8, 0, dtype="int32"))).shape == (8, 0)
    assert framework.get(dlo.freq_encode(no_rows, 2)).shape == (0, 40)
    assert framework.get(dlo.freq_encode(no_columns, 2)).shape == (8, 0)
    assert [r.shape for r in framework.get_all(dlo.lazy_kbest(no_rows, 3))] == [(0, 3)] * 2
    assert framework.get(dlo.sum(no_columns, 1)).tolist() == [0] * 8
    assert np.isnan(framework.get_all(dlo.moments(no_rows, 0))).all()
    _, grad_center = dlo.chebyshev_backward(zeros(0), no_rows, zeros(8))
    assert framework.get(grad_center).tolist() == [0] * 8
    with pytest.raises(ValueError, match="chebyshev: the last axis of x has size 0"):
        dlo.chebyshev(no_columns, zeros(0))
    with pytest.raises(ValueError, match="lazy_kbest: k is 1"):
        dlo.lazy_kbest(no_columns, 1)
    assert framework.get(dlo.sum(framework.put(np.ones((2, 3), "float32")))).tolist() == 6


@through([NUMPY, TORCH_CUDA])
def test_last_row_past_two_to_the_31(framework):
    shape, row = (4194305, 512), normal(512, dtype="float16")
    # NumPy's untouched zeros take no memory.
    x = (
        torch.zeros(shape, dtype=torch.half, device="cuda")
        if framework.on_gpu
        else np.zeros(shape, "f2")
    )
    x[-1] = framework.put(row)
    distances = dlo.chebyshev(x, framework.put(np.zeros_like(row)))
    assert framework.get(distances[-2:]).tolist() == [0, np.abs(row).max()]


@through(WRITABLE)
def test_stride_of_a_single_row_does_not_change_the_config(framework):
    row, center = framework.put(normal(77)), framework.put(normal(77, seed=1))
    odd, usual = row.reshape(77, 1).swapaxes(0, 1), row.reshape(1, 77)
    assert dlo.explain("chebyshev", odd, center) == dlo.explain("chebyshev", usual, center)
    assert_close(*(framework.get(dlo.chebyshev(x, center)) for x in (odd, usual)))


@through(ALL)
def test_has_element_compares_all_64_bits(framework):
    with framework.allowing("int64"):
        mask = framework.get(dlo.has_element(framework.put(np.array([4294967295, -1]))))
    assert (mask.dtype, mask.tolist()) == (np.float32, [1, 0])


@through(ALL)
@pytest.mark.parametrize(
    ("row", "k", "indices"),
    [
        ([0, 0, 0, 9], 3, [3, 1, 2]),
        ([0.5, *[-math.inf] * 4], 3, [0, 1, 2]),
        ([math.nan] * 9, 4, [0, 1, 2, 3]),
        ([math.inf, -0.0, math.nan, 0.0], 2, [2, 1]),
    ],
)
def test_lazy_kbest_ties_and_specials(framework, row, k, indices):
    row = np.array(row, "float32")
    values, found = framework.get_all(dlo.lazy_kbest(framework.put(row), k))
    assert found.tolist() == indices
    assert found.dtype == ("int32" if framework.name == "jax" else "int64")
    np.testing.assert_array_equal(values, row[indices])


@through(ALL)
def test_nan_propagates(framework):
    x = framework.put(np.array([[1, math.nan, 9], [1, 2, 3]], "float32"))
    center = framework.put(np.zeros(3, "float32"))
    for result in (dlo.chebyshev(x, center), dlo.sum(x, 1), *dlo.moments(x, 1)):
        assert np.isnan(framework.get(result)).tolist() == [True, False]


@through(ALL)
def test_chebyshev_gradient_is_shared_at_a_tie_and_zero_at_the_center(framework):
    inputs = ([1, 1], [[2, -2, 1], [0, 0, 0]], [0, 0, 0])
    grads = dlo.chebyshev_backward(*(framework.put(np.array(a, "float32")) for a in inputs))
    grad_x, grad_center = framework.get_all(grads)
    assert grad_x.tolist() == [[0.5, -0.5, 0], [0, 0, 0]]
    assert grad_center.tolist() == [-0.5, 0.5, 0]


@through(WRITABLE)
def test_none_in_out_leaves_that_gradient_out(framework):
    inputs = [framework.put(a) for a in (normal(5), normal(5, 3), normal(3, seed=1))]
    target = framework.put(np.zeros(3, "float32"))
    assert dlo.chebyshev_backward(*inputs, out=(None, target))[0] is None
    assert_close(framework.get(target), framework.get(dlo.chebyshev_backward(*inputs)[1]))
