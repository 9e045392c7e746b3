"""Keeps the tests from the user's caches, and skips those marked `gpu` where there is none."""

import os

import jax
import pytest
import torch

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Workers share the GPU.
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
os.environ["TORCHINDUCTOR_VEC_ISA_OK"] = "1"  # Saves compiling a probe for each instruction set.
jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_default_device", "cpu")  # GPU tests place their arrays themselves.
torch.set_num_threads(1)
pytest.register_assert_rewrite("cases", "frameworks")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU and the GPU builds of the frameworks")
    config.addinivalue_line("markers", "alone: times the GPU, so no other test may be using it")


def pytest_runtest_setup(item):
    if not item.get_closest_marker("gpu"):
        return
    if not torch.cuda.is_available():
        required = os.environ.get("DLPACK_OPS_REQUIRE_GPU") == "1"
        (pytest.fail if required else pytest.skip)("PyTorch finds no GPU")
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        # A kernel's fault would fail every later test here, and xdist replaces a worker that dies.
        if "PYTEST_XDIST_WORKER" in os.environ:
            os._exit(1)
        raise


@pytest.fixture(scope="session", autouse=True)
def _no_stored_state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DLPACK_OPS_DB", str(folder / "absent.db"))
        patch.delenv("DLPACK_OPS_CONFIG", raising=False)
        # What is stored must not depend on the machine's load.
        patch.setenv("DLPACK_OPS_STORE_UNSTEADY", "1")
        # A cached graph would hide a change to an op's rules.
        patch.setenv("TORCHINDUCTOR_CACHE_DIR", str(folder / "inductor"))
        yield
