"""The peer benchmark, as far as it can run without a GPU."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from bench import timers
from bench.case import Case, Input
from bench.implementations import ON_GPU
from bench.measurement import Failure, Machine, Measurement
from bench.process import Limits, Recipe, WorkerProcess
from bench.row import Row

TOOLS = Path(__file__).parents[2] / "tools"


def test_every_case_agrees_with_pytorch(tmp_path):
    results, tables = tmp_path / "results.json", tmp_path / "tables.md"
    suites = [
        "targets",
        "neighbours",
        "options",
        "pairs",
        "few-coordinates",
        "encoding",
        "random",
        "calls",
    ]
    options = ["--no-gpu", "--shrink=1024", "--impl=ours,eager,matmul,tree"]
    command = [sys.executable, "-m", "bench", *suites, *options, "--json", results, "--out", tables]
    done = subprocess.run(command, cwd=TOOLS, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert tables.read_text() == done.stdout
    records = json.loads(results.read_text())
    assert {record["suite"] for record in records} == set(suites)
    for record in records:  # PyTorch cannot take every random case.
        excused = {"eager"} if record["suite"] == "random" else set()
        assert not record.get("problems", {}).keys() - excused, record


def test_a_different_result_is_marked():
    def measured(microseconds, *samples):
        return Measurement(microseconds, {}, 3000, [list(samples)], "", "")

    outcomes = {
        "ours": measured(2, 1.0, float("nan")),
        "eager": measured(8, 1.0, 2.0),
        "compile": Failure("no answer"),
        "jax": measured(4, 1.0, 2.001),
    }
    row = Row(Case("sum", Input((2, 3))), Machine("card", 3000), ON_GPU, outcomes)
    assert row.problems.keys() == {"ours", "compile"}
    times = ["2.00 ≠", "", "", "8.00", "failed", "4.00", "", "", "", ""]
    assert row.cells(with_config=False) == ["sum", "2×3", "1.00", *times, "50%", "2.00×"]


def test_a_trace_that_lost_records_is_taken_again(monkeypatch):
    calls = timers.GPU_CALLS
    traces = [{}, {"twice": [5.0] * (calls + 1)}, {"twice": [5.0] * 2 * calls, "stray": [99.0]}]
    monkeypatch.setattr(timers, "trace_gpu", lambda run, margin: traces.pop(0))
    monkeypatch.setattr(timers, "GPU_SECONDS", 1e6)
    monkeypatch.setattr(timers, "synchronize", lambda device: None)
    assert timers.gpu_time(abs, [1], abs) == {"twice": 10.0}


UNRELIABLE_WORKER = """
import os, time

class Worker:
    def __init__(self, argument, device): pass
    def is_usable(self): return True
    def release(self): pass
    def answer(self): return 42
    def hang(self): time.sleep(600)
    def refuse(self): raise ValueError("bad case")
    def crash(self): os.write(2, b"last words"), os._exit(1)
"""


@pytest.mark.parametrize(
    ("method", "message"),
    [("hang", "time limit"), ("refuse", "ValueError: bad case"), ("crash", "last words")],
)
def test_a_failure_costs_one_request(tmp_path, monkeypatch, method, message):
    (tmp_path / "unreliable.py").write_text(UNRELIABLE_WORKER)
    monkeypatch.syspath_prepend(tmp_path)
    limits = Limits.from_now(60, 600)
    process = WorkerProcess(Recipe("unreliable:Worker", None, "cpu"), limits)
    try:
        assert process.start()
        assert message in process.request(method, within=0.2 if method == "hang" else 60).message
        assert process.request("answer") == 42
    finally:
        process.stop()
