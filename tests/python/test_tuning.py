"""Tuning, recording and pinning from Python. Each program has a database of its own."""

import sqlite3
import subprocess

import numpy as np
import pytest
from frameworks import run_python

import dlpack_ops as dlo


@pytest.fixture
def database(tmp_path):
    return str(tmp_path / "tuning.db")


def command(*words):
    done = subprocess.run(["dlpack-ops", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_tune_stores_a_row_that_the_process_then_uses(database):
    source = """
        import numpy as np, dlpack_ops as dlo
        x = np.ones((300, 64), np.float32)[:, ::2]
        assert dlo.query() == [] and dlo.explain("topk", x, 4)["source"] == "heuristic"
        assert dlo.tune("topk", x, k=4)["source"] == "user"
        assert dlo.explain("topk", x, 4)["source"] == "user" and (x == 1).all()
        (row,) = dlo.query("topk")
        assert (row["problem"], row["state"]) == ("300x32 k=4 strides=x:64,2", "current"), row
        assert dlo.query("sum") == []
    """
    run_python(source, DLPACK_OPS_DB=database)


def test_a_running_process_reloads_what_another_tuned(database):
    source = """
        import subprocess, numpy as np, dlpack_ops as dlo
        x = np.ones(500, np.float32)
        assert dlo.explain("sum", x)["source"] == "heuristic"
        subprocess.run("dlpack-ops tune --device cpu --op sum --shape 500".split(), check=True)
        assert dlo.explain("sum", x)["source"] == "heuristic"
        dlo.reload()
        assert dlo.explain("sum", x)["source"] == "user"
    """
    run_python(source, DLPACK_OPS_DB=database)


def test_recorded_problems_are_tuned_into_their_own_buckets(database):
    source = """
        import os, sys, numpy as np, dlpack_ops as dlo
        maps = np.ones((4, 16, 30), np.float32).transpose(0, 2, 1)
        calls = [
            ("sum", maps, (0, 1)),
            ("cdist", maps, maps[0, :7], np.inf),
            ("encoding_backward", maps[:, :3], maps, maps[0, :3], maps[0, 0, :3]),
        ]
        for name, *arguments in 3 * calls:
            getattr(dlo, name)(*arguments)
            if os.fork() == 0:
                sys.exit()
            os.wait()
            reason = dlo.explain(name, *arguments)["reason"]
            assert ("tuned for this bucket" in reason) == (sys.argv[1] == "tuned"), reason
        dlo.explain("moments", maps)
    """
    run_python(source, "untuned", DLPACK_OPS_DB=database, DLPACK_OPS_RECORD="1")
    with sqlite3.connect(database) as connection:
        recorded = connection.execute("SELECT op FROM recorded ORDER BY op").fetchall()
        connection.execute("INSERT INTO recorded VALUES ('gone', 'float32', '8', 0)")
    connection.close()
    assert recorded == [("cdist",), ("encoding_backward",), ("sum",)]
    assert "Stored 3 of 3" in command("tune", "--recorded", "--device=cpu", "--db", database)
    run_python(source, "tuned", DLPACK_OPS_DB=database)


def test_a_pin_gives_the_same_bits_on_fewer_cores(database):
    source = """
        import os, sys
        if sys.argv[1] == "one":
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import numpy as np, dlpack_ops as dlo
        x = np.random.default_rng(0).normal(size=(1, 20000, 16))
        dlo.pin("heuristic")
        assert dlo.explain("sum", x)["source"] == "override"
        results = [dlo.sum(x), *dlo.moments(x, 1), dlo.encoding(x, x[0, :4], x[0, 0, :4])]
        print([result.tobytes().hex() for result in results])
    """
    one, many = (run_python(source, cores, DLPACK_OPS_DB=database) for cores in ("one", "all"))
    assert one == many != ""


def test_bad_requests_name_their_cause():
    with pytest.raises(ValueError, match='pin: there is no op "sun"'):
        dlo.pin("sun: heuristic")
    for function in (dlo.tune, dlo.query):
        with pytest.raises(ValueError, match="op_name is 'sun'; expected one of chebyshev"):
            function("sun")
    with pytest.raises(ValueError, match="sum: its results are empty"):
        dlo.tune("sum", np.ones((0, 3)), 1)


@pytest.mark.gpu
@pytest.mark.alone
def test_tuning_fits_a_gpu_with_little_free_memory(database):
    source = """
        import subprocess, torch, dlpack_ops as dlo
        x = torch.zeros(3000, 500, device="cuda")
        assert dlo.tune("topk", x.T, 9)["source"] == "user"
        spare = torch.cuda.mem_get_info()[0] - (2 << 30)
        ballast = torch.empty(spare, dtype=torch.uint8, device="cuda")
        subprocess.run("dlpack-ops tune --quick --op sum --op knn".split(), check=True)
        assert dlo.query("sum") and dlo.query("knn")
    """
    run_python(source, DLPACK_OPS_DB=database)


@pytest.mark.gpu
@pytest.mark.alone
def test_a_busy_gpu_is_noticed_and_nothing_is_stored(database):
    source = """
        import subprocess, torch, dlpack_ops as dlo
        x = torch.zeros(1 << 26, device="cuda")
        tune = "dlpack-ops tune --op sum --shape 4096".split()
        with subprocess.Popen(tune, stderr=subprocess.PIPE, text=True) as tuner:
            while tuner.poll() is None:
                x.sin_()
            assert "the GPU is busy" in tuner.stderr.read()
        assert tuner.returncode == 1 and dlo.query() == []
    """
    run_python(source, DLPACK_OPS_DB=database)
