"""The top-k suites of the peer benchmark, on the CPU."""

import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

from bench import chart, heat_map, topk_cases, topk_summary
from bench.report import Report

TOOLS = Path(__file__).parents[2] / "tools"


def test_the_suites_run_and_the_grid_is_drawn(tmp_path):
    def run(module, *arguments):
        command = [sys.executable, "-m", module, *arguments]
        done = subprocess.run(command, cwd=TOOLS, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    results, svg = tmp_path / "results.json", tmp_path / "map.svg"
    options = ["--no-gpu", "--shrink=1024", "--impl=ours,eager", "--json", results]
    run("bench", "topk-grid", "topk-rows", "approx", *options)
    records = json.loads(results.read_text())
    assert len(records) == len(topk_cases.GRID + topk_cases.ROWS + topk_cases.APPROX)
    for record in records:
        assert not record["problems"]
        if record["op"] == "approx_topk":
            assert record["attributes"]["recall"] <= record["outcomes"]["ours"]["figures"]["recall"]
    run("bench.heat_map", results, svg)
    assert len(ElementTree.parse(svg).findall(".//{*}title")) == len(topk_cases.GRID)


def record_of(suite, case, **times):
    outcomes = {name: {"microseconds": us} if us else {} for name, us in times.items()}
    return asdict(case) | {"suite": suite, "outcomes": outcomes, "machine": {"name": "card"}}


def test_the_summaries_leave_out_what_failed_and_mark_what_was_recorded():
    report = Report(None, None, False)
    report.records = [
        record_of("topk-grid", topk_cases.GRID[0], ours=2, eager=32, jax=16),
        record_of("topk-grid", topk_cases.GRID[1], ours=4, eager=2, jax=None),
        record_of("topk-grid", topk_cases.GRID[2], ours=None, eager=2),
        record_of("targets", topk_cases.RECORDED[0][0], ours=37),
    ]
    topk_summary.summarize(report)
    text = "\n".join(report.lines)
    assert "| the best peer | 2 | 2.00× | 0.50× | 1 |" in text
    assert "| torch.topk | 2 | 2.83× | 0.50× | 1 |" in text
    assert "not timed in this run" in text
    assert "| FlashInfer | 111.0 | 37.0 | 3.00× |" in text
    cells = [rect for rect in heat_map.draw(report.records[:2]).root.iter("rect") if len(rect)]
    assert [cell.get("fill") == heat_map.COLOURS[0] for cell in cells] == [False, True]


def test_the_chart_has_the_first_timed_case_of_an_op_beside_its_best_exact_peer():
    records = [
        record_of("targets", topk_cases.GRID[0], ours=None, eager=2),
        record_of("targets", topk_cases.GRID[1], ours=4, eager=32, jax=16, matmul=1),
        record_of("targets", topk_cases.GRID[2], ours=1, eager=2),
    ]
    picture = chart.draw([record | {"limit": 2} for record in records])
    bars = {bar[0].text: float(bar.get("width")) for bar in picture.root.iter("rect") if len(bar)}
    assert bars == {"JAX": 400, "dlpack_ops, 4.0×": 100, "the limit": 50}
