"""Importing, forking, threads and tuning: what depends on the state of the whole process."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from cases import EVERY_CASE, normal
from frameworks import ALL, run_python, through

import dlpack_ops as dlo


def test_import_loads_no_framework_or_driver_and_starts_no_thread(tmp_path):
    source = """
        import os, sys
        import dlpack_ops
        assert not {"numpy", "torch", "jax", "cupy"} & set(sys.modules)
        assert len(os.listdir("/proc/self/task")) == 1
        import numpy
        assert dlpack_ops.sum(numpy.ones(3)) == 3
        assert not {"torch", "jax", "cupy"} & set(sys.modules)
        assert "libcuda" not in open("/proc/self/maps").read()
    """
    run_python(source, DLPACK_OPS_DB=str(tmp_path / "tuning.db"))
    assert not list(tmp_path.iterdir())


def test_child_of_a_fork_can_use_the_threaded_ops():
    source = """
        import os, signal
        import numpy, dlpack_ops
        x = numpy.ones((4096, 1024))
        assert dlpack_ops.explain("sum", x)["source"] == "override"
        assert dlpack_ops.sum(x) == x.size
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(int(dlpack_ops.sum(x) != x.size))
        assert os.wait()[1] == 0
    """
    run_python(source, DLPACK_OPS_CONFIG="cpu threads=2")


@pytest.mark.gpu
def test_child_of_a_fork_can_start_cuda():
    source = """
        import os, signal
        import torch, dlpack_ops.torch
        assert dlpack_ops.sum(torch.ones(3)) == 3
        if os.fork() == 0:
            signal.alarm(120)
            os._exit(int(dlpack_ops.sum(torch.ones(3).cuda()).item() != 3))
        assert os.wait()[1] == 0
    """
    run_python(source)


@through(ALL)
def test_fresh_threads_at_once(framework):
    arrays = [case.arrays() for case in EVERY_CASE]
    inputs = [framework.put_all(a) for a in arrays]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda case, given: case.run(given), EVERY_CASE, inputs))
    for case, found, given in zip(EVERY_CASE, results, arrays, strict=True):
        case.check(framework.get_all(found), given)


@through(ALL)
def test_explain_without_tuning(framework):
    explained = dlo.explain("lazy_kbest", framework.put(normal(4, 64)), k=8)
    assert set(explained) == {"variant", "config", "source", "reason"}
    assert explained["source"] in ("heuristic", "shipped")
    assert explained["config"].startswith(explained["variant"])
    assert (explained["variant"] == "cpu") != framework.on_gpu


TUNED_CALL = """
    import json, sys
    import numpy, dlpack_ops
    x = numpy.random.default_rng(0).normal(size=(256, 1024)).astype("float32")
    expected = numpy.abs(x - x[0]).max(-1)
    converters = [numpy.asarray]
    if sys.argv[1] != "cpu":
        import cupy, jax, torch
        converters = [cupy.asarray, jax.device_put, lambda a: torch.tensor(a).cuda()]
    for put in converters:
        assert dlpack_ops.chebyshev(put(x), put(x[0])).tolist() == expected.tolist()
        print(json.dumps(dlpack_ops.explain("chebyshev", put(x), put(x[0]))))
"""


@pytest.mark.parametrize(
    ("device", "problems"),
    [("cpu", []), pytest.param("cuda:0", ["--shape=256x1024"], marks=pytest.mark.gpu)],
)
@pytest.mark.alone
def test_tuned_config_is_used(device, problems, tmp_path, monkeypatch):
    monkeypatch.setenv("DLPACK_OPS_DB", str(tmp_path / "tuning.db"))
    tune = ["dlpack-ops", "tune", "--quick", "--op=chebyshev", f"--device={device}", *problems]
    subprocess.run(tune, check=True)
    stored = subprocess.check_output(["dlpack-ops", "query", "--op=chebyshev", "--json"])
    choices = [json.loads(line) for line in run_python(TUNED_CALL, device).splitlines()]
    assert {choice["source"] for choice in choices} == {"user"}
    assert {c["variant"] for c in choices} <= {row["variant"] for row in json.loads(stored)}


def test_corrupt_database_changes_no_result(tmp_path):
    path = tmp_path / "tuning.db"
    path.write_bytes(b"no database" * 1000)
    assert json.loads(run_python(TUNED_CALL, "cpu", DLPACK_OPS_DB=str(path)))["source"] != "user"
