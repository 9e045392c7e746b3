"""Runs the Python snippets of the README and the docs, each page's in order as one program."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SNIPPET = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NEEDS_GPU = re.compile(r"cuda|cupy")


def programs():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        snippets = SNIPPET.findall(page.read_text(encoding="utf-8"))
        on_cpu = [snippet for snippet in snippets if not NEEDS_GPU.search(snippet)]
        if on_cpu:
            yield pytest.param(on_cpu, id=page.name)
        if on_cpu != snippets:
            yield pytest.param(snippets, id=f"{page.name}-gpu", marks=pytest.mark.gpu)


@pytest.mark.parametrize("snippets", list(programs()))
def test_the_snippets_of_a_page_run(snippets, tmp_path, monkeypatch):
    program = tmp_path / "snippets.py"
    program.write_text("\n".join(snippets), encoding="utf-8")
    monkeypatch.setenv("DLPACK_OPS_DB", str(tmp_path / "tuning.db"))
    done = subprocess.run([sys.executable, program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
