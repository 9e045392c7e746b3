"""What a worker process does: compile and time the cases of one implementation."""

import contextlib
import importlib
import math
import os
from typing import Any

import torch

from bench import timers
from bench.case import Case
from bench.frameworks import Call, attributes_for, calls_for, load_framework, random_operands
from bench.implementations import Implementation
from bench.measurement import Failure, Machine, Measurement
from bench.ops import OPS

CACHES_PER_ROTATION = 3
MAX_INPUT_SETS = 256
LANES_PER_MULTIPROCESSOR = 128
INSTRUCTIONS_PER_STEP = 2  # a difference, and adding it up
SAMPLES_PER_RESULT = 4096  # enough to meet the few non-zero values of a sparse gradient


def as_tensors(result: Any) -> list[Any]:
    arrays = result if isinstance(result, tuple | list) else [result]
    arrays = [a if a.ndim else a.reshape(1) for a in arrays]  # A NumPy scalar has no DLPack form.
    return [a if torch.is_tensor(a) else torch.from_dlpack(a) for a in arrays]


def sample(tensor: Any) -> list[float]:
    """Values from all over a result, by which the implementations are compared."""
    positions = torch.arange(SAMPLES_PER_RESULT) * 2654435761 % tensor.numel()
    return list(tensor.reshape(-1)[positions].tolist())


class Worker:
    def __init__(self, implementation: Implementation, device: str) -> None:
        self.implementation = implementation
        self.device = device
        self.framework = load_framework(implementation.framework, implementation.name == "compile")
        self.calls: dict[str, list[Call]] = {}
        self.timer = timers.cpu_time
        if device == "cuda" and implementation.framework != "numpy":
            self.timer = timers.gpu_time
            # CUPTI takes seconds to start, which is better spent while others start too.
            timers.trace_gpu(lambda: torch.ones(1, device=device).item())

    def is_usable(self) -> bool:
        return timers.device_works(self.device)

    def release(self) -> None:
        """All workers share the GPU's memory, so none keeps any between requests."""
        self.framework.release()
        torch.cuda.empty_cache()

    def describe_machine(self) -> Machine:
        on_gpu = self.device == "cuda"
        source = torch.randn(2**28 if on_gpu else 2**26, device=self.device)
        target = torch.empty_like(source)
        microseconds = sum(self.timer(target.copy_, [source], lambda result: result).values())
        copy_rate = 2 * source.nbytes / microseconds
        if not on_gpu:
            return Machine(f"one of {len(os.sched_getaffinity(0))} CPU cores", copy_rate)
        gpu = torch.cuda.get_device_properties(0)
        instructions = gpu.multi_processor_count * LANES_PER_MULTIPROCESSOR * gpu.clock_rate / 1000
        return Machine(gpu.name, copy_rate, instructions / INSTRUCTIONS_PER_STEP)

    def compile(self, case: Case) -> None:
        operands = self.adopt(random_operands(case, self.device))
        for call in self.calls_for(case, operands):
            with contextlib.suppress(Exception):  # `measure` meets it again, and reports it
                self.framework.wait(call(operands))
        timers.synchronize(self.device)

    def measure(self, case: Case) -> Measurement:
        torch.manual_seed(0)
        tensors = random_operands(case, self.device)
        others = (random_operands(case, self.device) for _ in range(self.set_count(tensors) - 1))
        input_sets = [self.adopt(each) for each in (tensors, *others)]
        timers.synchronize(self.device)

        timings, errors = [], []
        for call in self.calls_for(case, tensors):
            try:
                timings.append((self.timer(call, input_sets, self.framework.wait), call))
            except Exception as error:
                errors.append(error)
        if not timings:
            raise errors[0]
        activities, fastest = min(timings, key=lambda timing: sum(timing[0].values()))
        counts_memory = self.device == "cuda" and self.implementation.framework == "torch"
        if counts_memory:
            torch.cuda.reset_peak_memory_stats()
        results = as_tensors(self.framework.wait(fastest(input_sets[0])))
        peak_bytes = (
            counts_memory and torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
        )
        timers.synchronize(self.device)
        read = [tensor for name, tensor in tensors.items() if name not in OPS[case.op].unread]
        return Measurement(
            microseconds=sum(activities.values()),
            activities=activities,
            bytes=sum(tensor.nbytes for tensor in read + results),
            samples=[sample(result) for result in OPS[case.op].comparable(results)],
            config=self.config(case, tensors),
            peak_bytes=peak_bytes,
            remark=f"one formula failed: {Failure.of(errors[0]).message}" if errors else "",
            figures=OPS[case.op].figures(
                results, **tensors, **attributes_for(case, tensors, torch)
            ),
            steps=OPS[case.op].steps(**tensors),
        )

    def set_count(self, tensors: dict[str, Any]) -> int:
        """How many sets of inputs to rotate, so that none is found in the GPU's L2."""
        if self.device != "cuda":
            return 1
        rotation_bytes = CACHES_PER_ROTATION * torch.cuda.get_device_properties(0).L2_cache_size
        count: int = math.ceil(rotation_bytes / sum(tensor.nbytes for tensor in tensors.values()))
        return max(2, min(MAX_INPUT_SETS, count))

    def config(self, case: Case, tensors: dict[str, Any]) -> str:
        if not self.implementation.is_ours or OPS[case.op].ours:
            return ""
        explain = importlib.import_module("dlpack_ops").explain
        choice = explain(case.op, **tensors, **attributes_for(case, tensors, torch))
        return f"{choice['config']} ({choice['source']})"

    def calls_for(self, case: Case, operands: dict[str, Any]) -> list[Call]:
        key = repr(case)
        if key not in self.calls:
            self.calls[key] = calls_for(case, list(operands), self.implementation, self.framework)
        return self.calls[key]

    def adopt(self, tensors: dict[str, Any]) -> dict[str, Any]:
        return {name: self.framework.adopt(tensor) for name, tensor in tensors.items()}
