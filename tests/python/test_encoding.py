"""What is particular to scaled_l2, aggregate and encoding. cases.py covers the rest."""

import formulas
import numpy as np
import pytest
import torch
from cases import assert_close, exact, normal
from frameworks import TORCH, TORCH_CUDA, through

import dlpack_ops as dlo
from dlpack_ops.torch import Encoding

OPS = ["scaled_l2", "aggregate", "encoding"]


def draw(op, shape, dtype=torch.float32, shift=0, sharpness=1):
    """The op's inputs, and a gradient of its result."""
    images, rows, count, width = shape
    torch.manual_seed(0)
    inputs = [torch.randn(images, rows, width) + shift, torch.randn(count, width) + shift]
    if op == "aggregate":
        inputs.insert(0, torch.randn(images, rows, count).softmax(-1))
    else:
        inputs.append(-(1 + 0.1 * torch.rand(count)) * sharpness / width**0.5)
    grad = torch.randn((images, rows, count) if op == "scaled_l2" else (images, count, width))
    return [tensor.to(dtype) for tensor in inputs], grad.to(dtype)


def with_gradients(function, inputs, grad, **to):
    inputs = [tensor.detach().to(**to).requires_grad_() for tensor in inputs]
    result = function(*inputs)
    gradients = torch.autograd.grad(result, inputs, grad.to(**to))
    return [tensor.detach().cpu().double() for tensor in (result, *gradients)]


@through(TORCH)
@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("shift", [0, 100])
@pytest.mark.parametrize(
    ("shape", "sharpness"),
    [((2, 300, 32, 128), 1), ((2, 100, 32, 512), 20), ((3, 5000, 16, 3), 1), ((2, 40, 70, 700), 1)],
)
def test_the_error_is_within_four_times_the_direct_formula(framework, op, shift, shape, sharpness):
    inputs, grad = draw(op, shape, shift=shift, sharpness=sharpness)
    truths = with_gradients(getattr(formulas, op), inputs, grad, dtype=torch.float64)
    direct = with_gradients(getattr(formulas, op), inputs, grad, device="cpu")
    ours = with_gradients(getattr(dlo, op), inputs, grad, device=framework.device)
    ratios = [
        float((own - truth).norm() / (plain - truth).norm())
        for truth, plain, own in zip(truths, direct, ours, strict=True)
    ]
    assert max(ratios) <= 4, ratios


@through(TORCH)
@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_points_far_from_the_origin_keep_their_digits(framework, op, dtype):
    inputs, grad = draw(op, (2, 300, 20, 64), getattr(torch, dtype), shift=100)
    truths = with_gradients(getattr(formulas, op), inputs, grad, dtype=torch.float64)
    ours = with_gradients(getattr(dlo, op), inputs, grad, device=framework.device)
    for own, truth in zip(ours, truths, strict=True):
        assert_close(own, truth, dtype)


@through(TORCH)
@pytest.mark.parametrize("stray", [0, 3, 8])
def test_a_stray_codeword_does_not_blur_the_others(framework, stray):
    x, codewords, scale = normal(2, 50, 16), normal(9, 16, seed=1), normal(9, seed=2)
    codewords[stray] = 1e6
    found = framework.get(dlo.scaled_l2(*map(framework.put, (x, codewords, scale))))
    expected = formulas.scaled_l2(exact(x), exact(codewords), exact(scale)).numpy()
    np.testing.assert_allclose(found, expected, rtol=3e-6)


@through(TORCH)
@pytest.mark.parametrize("op", ["scaled_l2", "encoding"])
def test_the_gradient_of_a_scale_of_zero(framework, op):
    inputs, grad = draw(op, (2, 50, 5, 8))
    inputs[-1].zero_()
    expected = with_gradients(getattr(formulas, op), inputs, grad, dtype=torch.float64)[-1]
    assert expected.abs().min() > 0.1
    found = with_gradients(getattr(dlo, op), inputs, grad, device=framework.device)[-1]
    assert_close(found, expected, "float32")


@through(TORCH)
def test_a_steep_scale_assigns_each_row_to_its_nearest_codeword(framework):
    x, codewords = np.float32([[[0, 1], [9, 0], [11, 0]]]), np.float32([[0, 0], [10, 1], [50, 50]])
    found = dlo.encoding(*map(framework.put, (x, codewords, np.float32([-1e4, -1e4, -np.inf]))))
    assert found.tolist() == [[[0, 1], [0, -2], [0, 0]]]


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_no_codewords_or_coordinates_are_refused(shape):
    with pytest.raises(ValueError, match=r"encoding: codewords has shape .* at least \[1, 1\]"):
        dlo.encoding(normal(2, 5, shape[1]), normal(*shape), normal(shape[0]))


@through([TORCH_CUDA])
@pytest.mark.parametrize("shape", [(16, 4096, 32, 512), (2, 4096, 256, 2048)])
def test_the_peak_is_a_few_values_for_each_pair(framework, shape):
    inputs, grad = draw("encoding", shape)
    inputs, grad = [tensor.cuda().requires_grad_() for tensor in inputs], grad.cuda()
    torch.cuda.reset_peak_memory_stats()
    out = dlo.encoding(*inputs)
    out.backward(grad)
    beyond = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
    assert beyond < 7 * 4 * np.prod(shape[:3])


@through(TORCH)
@pytest.mark.parametrize("shape", [(2, 8, 20), (2, 8, 5, 7)])
def test_the_layer_loads_a_checkpoint_and_takes_feature_maps(framework, shape):
    state = {"codewords": torch.tensor(normal(3, 8)), "scale": -torch.tensor([0.1, 0.2, 0.3])}
    layer = Encoding(8, 3)
    layer.load_state_dict(state)
    x = normal(*shape, seed=1)
    expected = formulas.encoding(exact(x).flatten(2).mT, *(p.double() for p in state.values()))
    assert_close(framework.get(layer.to(framework.device)(framework.put(x))), expected)


def test_the_layer_starts_as_the_original_does():
    torch.manual_seed(0)
    layer = Encoding(25, 400)
    for parameter, low, high in [(layer.codewords, -0.01, 0.01), (layer.scale, -1, 0)]:
        quartiles = parameter.detach().quantile(torch.linspace(0, 1, 5))
        np.testing.assert_allclose(quartiles, np.linspace(low, high, 5), atol=0.06 * (high - low))


def test_the_layer_refuses_other_shapes():
    with pytest.raises(ValueError, match=r"x has shape \[2, 5, 8\]; expected \[B, 8, N\]"):
        Encoding(8, 3)(torch.zeros(2, 5, 8))
    with pytest.raises(ValueError, match="num_codes 0; expected at least 1"):
        Encoding(8, 0)
