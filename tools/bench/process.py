"""A worker in a process of its own, so that a hang or a crash costs one case and no more."""

import math
import multiprocessing
import os
import pkgutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from bench.measurement import Failure

MAX_STARTS = 4
COMPILING_SHARE = 0.7  # of the budget; the rest is kept for timing

ENVIRONMENT = {
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    # The processes are the parallelism; a pool in each would only crowd the cores.
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "JAX_DEFAULT_MATMUL_PRECISION": "highest",  # as in PyTorch: no TF32 for float32
    "TEARDOWN_CUPTI": "0",  # its teardown can land in the next trace and empty it
}


@dataclass(frozen=True)
class Limits:
    request_seconds: float
    deadline: float  # of the whole run, on the monotonic clock

    @staticmethod
    def from_now(request_seconds: float, budget_seconds: float) -> "Limits":
        return Limits(request_seconds, time.monotonic() + budget_seconds)

    def seconds_left(self) -> float:
        return max(0, self.deadline - time.monotonic())

    def for_compiling(self) -> "Limits":
        return Limits.from_now(self.request_seconds, COMPILING_SHARE * self.seconds_left())


@dataclass(frozen=True)
class Recipe:
    """How to make a worker. Only its process imports it, once the environment is set."""

    worker_class: str  # module:name of a class that takes `argument` and `device`
    argument: Any
    device: str
    environment: Mapping[str, str] = field(default_factory=dict)


def serve(pipe: Connection, recipe: Recipe, log: str) -> None:
    """Answers each request with its reply and whether this process can take another."""
    with open(log, "w") as output:  # the frameworks' chatter would break up the table
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    os.environ.update(ENVIRONMENT, JAX_PLATFORMS=recipe.device, **recipe.environment)
    try:
        worker = pkgutil.resolve_name(recipe.worker_class)(recipe.argument, recipe.device)
    except Exception as error:
        pipe.send((Failure.of(error), False))
        return
    pipe.send((None, True))
    while True:
        method, arguments = pipe.recv()
        try:
            reply = getattr(worker, method)(*arguments)
            worker.release()
            pipe.send((reply, True))
        except Exception as error:
            pipe.send((Failure.of(error), worker.is_usable()))


class WorkerProcess:
    def __init__(self, recipe: Recipe, limits: Limits) -> None:
        self.recipe = recipe
        self.limits = limits
        self.log = tempfile.NamedTemporaryFile()  # noqa: SIM115 (it lives as long as this object)
        self.running: tuple[multiprocessing.process.BaseProcess, Connection] | None = None
        self.starts = 0
        self.last_failure = Failure("the run's time budget was spent")

    def start(self, within: float = math.inf) -> bool:
        """Returns whether the process is ready, after starting it where that may help."""
        if not self.running and self.starts < MAX_STARTS and self.limits.seconds_left():
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=serve, args=(theirs, self.recipe, self.log.name))
            process.start()
            theirs.close()
            self.running = process, ours
            self.starts += 1
            if isinstance(self.receive(min(within, 2 * self.limits.request_seconds)), Failure):
                self.starts = MAX_STARTS  # a missing framework stays missing
        return self.running is not None

    def request(self, method: str, *arguments: Any, within: float = math.inf) -> Any:
        """The result of a method of the worker, or a Failure. `within` shortens the time limit."""
        if not self.limits.seconds_left():
            return Failure("the run's time budget was spent")
        if not self.start():
            return Failure(f"not run after: {self.last_failure.message}")
        return self.receive(min(within, self.limits.request_seconds), request=(method, arguments))

    def receive(self, seconds: float, request: tuple[str, Sequence[Any]] | None = None) -> Any:
        assert self.running
        pipe = self.running[1]
        reply, usable = Failure("no answer within the time limit"), False
        try:
            if request:
                pipe.send(request)
            if pipe.poll(min(seconds, self.limits.seconds_left())):
                reply, usable = pipe.recv()
        except (EOFError, ConnectionError):
            output = " ".join(Path(self.log.name).read_text(errors="replace").split())
            reply = Failure(f"the process died. {output[-300:]}")
        if not usable:
            self.last_failure = reply
            self.stop()
        return reply

    def stop(self) -> None:
        if self.running:
            self.running[0].kill()
            self.running[0].join()
            self.running = None


def stop_all(processes: Sequence[WorkerProcess]) -> None:
    # Each takes a while to give up its GPU memory, so let them do it side by side.
    for process in processes:
        if process.running:
            process.running[0].kill()
    for process in processes:
        process.stop()
