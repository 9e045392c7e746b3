"""Each framework's side of a case. Inputs are made by PyTorch and shared through DLPack."""

import importlib
import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch

from bench.case import Case, Input
from bench.implementations import Implementation
from bench.ops import OPS
from bench.topk import ROWS

Call = Callable[..., Any]


@dataclass(frozen=True)
class Framework:
    xp: Any
    adopt: Callable[[Any], Any] = lambda tensor: tensor  # a PyTorch tensor as an array of xp
    wait: Callable[[Any], Any] = lambda result: result
    compile: Callable[[Call], Call] = lambda call: call
    release: Callable[[], Any] = lambda: None  # returns its cached GPU memory to the driver


def load_framework(name: str, torch_compile: bool = False) -> Framework:
    if torch_compile:
        # All cases share the code of one function, which is compiled anew for each.
        importlib.import_module("torch._dynamo").config.recompile_limit = 256
        return Framework(torch, compile=lambda f: torch.compile(f, dynamic=False, fullgraph=True))
    if name == "torch":
        return Framework(torch)
    xp = importlib.import_module(name)
    if name == "jax":
        return Framework(xp.numpy, xp.numpy.from_dlpack, xp.block_until_ready, xp.jit)
    if name == "cupy":
        return Framework(xp, xp.from_dlpack, release=xp.get_default_memory_pool().free_all_blocks)
    return Framework(xp, lambda tensor: xp.from_dlpack(tensor.cpu()))


def attributes_for(case: Case, operands: Iterable[str], xp: Any) -> dict[str, Any]:
    """The arguments of a case other than its operands."""
    return {
        name: getattr(xp, value) if name == "dtype" else value
        for name, value in case.attributes.items()
        if name not in operands
    }


def takes(formula: Call, names: Iterable[str]) -> bool:
    try:
        inspect.signature(formula).bind(None, **dict.fromkeys(names))
    except TypeError:
        return False
    return True


def calls_for(
    case: Case, operand_names: Iterable[str], implementation: Implementation, framework: Framework
) -> list[Call]:
    """The ways that an implementation computes a case, as functions of a dict of operands."""
    attributes = attributes_for(case, operand_names, framework.xp)

    def bind(function: Call, *leading: Any) -> Call:
        return framework.compile(lambda operands: function(*leading, **operands, **attributes))

    op = OPS[case.op]
    if implementation.is_ours:
        dlo = importlib.import_module("dlpack_ops")
        return [bind(op.ours(dlo) if op.ours else getattr(dlo, case.op))]
    own = op.instead.get(implementation.name) or op.instead.get(implementation.framework)
    names = [*operand_names, *attributes]
    return [bind(formula, framework.xp) for formula in own or op.formulas if takes(formula, names)]


def random_tensor(spec: Input, device: str) -> Any:
    dtype = getattr(torch, spec.dtype)
    if spec.view == "sliced":
        wider = Input((*spec.shape[:-1], spec.shape[-1] + 3), spec.dtype)
        return random_tensor(wider, device)[..., 1:-2]
    skipped = 1 if spec.view == "misaligned" else 0
    buffer = torch.empty(skipped + math.prod(spec.shape), dtype=dtype, device=device)
    values = (buffer.normal_() if dtype.is_floating_point else buffer.random_(-1, 3))[skipped:]
    if spec.view == "transposed":
        return values.view(spec.shape[::-1]).permute(*reversed(range(len(spec.shape))))
    if spec.view == "feature map":
        return values.view(spec.shape[0], -1, spec.shape[1]).mT
    return ROWS[spec.rows](values.view(spec.shape)) if spec.rows else values.view(spec.shape)


def random_operands(case: Case, device: str) -> dict[str, Any]:
    return OPS[case.op].operands(random_tensor(case.x, device), **case.attributes)
