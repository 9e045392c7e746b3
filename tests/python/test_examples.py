"""The Python examples, on the GPU if there is one."""

import re
import runpy
import sys
from pathlib import Path

import jax
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"


@pytest.fixture
def run(capsys, monkeypatch):
    def output_of(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return output_of


def test_torch(run):
    assert "center: 1.0 2.0 -1.0\n" in run("with_torch.py")


def test_jax(run):
    with jax.default_device(None):
        assert run("with_jax.py") == "u(1) = 0.841, and sin(1) = 0.841\n"


@pytest.mark.gpu
def test_cupy(run):
    assert run("with_cupy.py").replace("-0.0", "0.0").splitlines() == [
        "distances: [4.0, 3.0]",
        "grad_center: [-1.0, 1.0, 0.0]",
        "replayed: [5.0, 2.0]",
    ]


def test_image_fit(run, tmp_path):
    path = tmp_path / "fit.ppm"
    printed = run("fit_image.py", "--size=24", "--steps=100", f"--out={path}")
    errors = re.findall(r"(formula|freq_encode): [\d.]+ ms a step, .* error ([\d.]+)", printed)
    # A grey picture would be off by 0.125.
    assert [(name, float(e) < 0.02) for name, e in errors] == [
        ("formula", True),
        ("freq_encode", True),
    ]
    header, pixels = path.read_bytes().split(b"\n", 1)
    assert (header, len(pixels)) == (b"P6 24 24 255", 24 * 24 * 3)


def test_mutual_information(run):
    printed = run("mutual_information.py", "--samples=5000")
    nats = {name: float(value) for name, value in re.findall(r"(.+): ([\d.]+) nats", printed)}
    assert nats["closed form"] == 0.5108
    # The estimate scatters by about 0.02. scikit-learn's differs by its rescaling of the samples.
    assert nats["dlpack_ops"] == pytest.approx(nats["closed form"], abs=0.05)
    assert nats["dlpack_ops"] == pytest.approx(nats["scikit-learn"], abs=0.005)


def test_texture_classifier(run):
    printed = run("classify_textures.py", "--size=12", "--batch=16", "--steps=60")
    formula, ours = (list(map(float, line.split())) for line in re.findall("loss: (.*)", printed))
    assert ours == pytest.approx(formula, abs=0.01)
    assert ours[-1] < 0.3 * ours[0]
