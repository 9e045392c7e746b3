"""Times dlpack_ops beside its peers, and prints Markdown tables."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from bench import encoding_cases, pairs_cases, random_cases, topk_cases, topk_summary
from bench.call_comparison import compare_calls
from bench.case import Case
from bench.cases import GPU_SUITES, TARGETS
from bench.comparison import compare
from bench.implementations import FOR_TOPK, ON_CPU, ON_GPU, Implementation
from bench.process import Limits
from bench.report import Report

SUITES = {
    "targets": "GPU time on the shapes that have speed targets (the default)",
    "neighbours": "GPU time on odd sizes, other dtypes, views, small inputs and backward ops",
    "options": "GPU time of freq_encode's layouts, tables and result dtypes",
    "pairs": "GPU time of cdist, knn and count_within",
    "few-coordinates": "knn and count_within beside KeOps and SciPy's KD-tree",
    "encoding": "GPU time and peak memory of scaled_l2, aggregate and encoding",
    "topk-grid": "GPU time of topk over rows, columns, k and dtypes",
    "topk-rows": "GPU time of topk on sorted, tied and masked rows, and with lengths",
    "approx": "GPU time and measured recall of approx_topk",
    "random": "GPU time of every op on random shapes, dtypes and layouts",
    "calls": "the host's cost of a call, from C and from each framework",
    "cpu": "CPU time of the targets beside NumPy and SciPy",
}
OPS = sorted({case.op for cases in [*GPU_SUITES.values(), topk_cases.APPROX] for case in cases})
IMPLEMENTATIONS = list(dict.fromkeys(each.name for each in ON_GPU + FOR_TOPK + ON_CPU))


def parse_arguments() -> argparse.Namespace:
    def names(text: str) -> list[str]:
        return text.split(",")

    parser = argparse.ArgumentParser(
        prog="bench",
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {name:17}{text}" for name, text in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", default=["targets"], metavar="SUITE")
    add("--op", type=names, default=OPS, metavar="A,B", help="only these ops (not for calls)")
    add(
        "--impl",
        type=names,
        default=IMPLEMENTATIONS,
        metavar="A,B",
        help=f"only these columns, of {', '.join(IMPLEMENTATIONS)}",
    )
    add("--configs", action="store_true", help="add a column with the config that ours ran")
    add("--out", type=Path, metavar="FILE", help="also write the tables there")
    add(
        "--json", type=Path, metavar="FILE", help="write the results there, with each kernel's time"
    )
    add("--time-limit", type=float, default=60, metavar="S", help="for a peer on a case (60)")
    add("--budget", type=float, default=300, metavar="S", help="for the whole run (300)")
    add("--seed", type=int, default=0, metavar="N", help="of the random suite (0)")
    add("--shrink", type=int, default=1, metavar="N", help="make the inputs N times smaller")
    add("--no-gpu", action="store_true", help="try out the GPU's suites on the CPU")
    args = parser.parse_args()
    for option, given, known in [
        ("SUITE", args.suites, SUITES),
        ("--op", args.op, OPS),
        ("--impl", args.impl, IMPLEMENTATIONS),
    ]:
        if unknown := [name for name in given if name not in known]:
            parser.error(f"{option} has {', '.join(unknown)}; expected some of {', '.join(known)}")
    if args.shrink < 1:
        parser.error("--shrink must be at least 1")
    return args


def main() -> int:
    args = parse_arguments()
    device = "cpu" if args.no_gpu else "cuda"
    limits = Limits.from_now(args.time_limit, args.budget)
    report = Report(args.out, args.json, args.configs)
    drawn = random_cases.draw(args.seed, args.shrink)

    def cases(among: Sequence[Case]) -> list[Case]:
        return [c if c in drawn else c.shrunk(args.shrink) for c in among if c.op in args.op]

    def columns(among: Sequence[Implementation]) -> list[Implementation]:
        usable = (each for each in among if not (args.no_gpu and each.framework == "cupy"))
        return [each for each in usable if each.name in args.impl]

    # Top-k has other peers, so it has tables of its own.
    found_cases = bool({"calls", "cpu"} & set(args.suites))
    for known, implementations in [
        (GPU_SUITES | {"random": [case for case in drawn if case.op != "topk"]}, ON_GPU),
        (topk_cases.SUITES | {"random": [case for case in drawn if case.op == "topk"]}, FOR_TOPK),
    ]:
        if suites := {name: some for name in args.suites if (some := cases(known.get(name, [])))}:
            compare(suites, columns(implementations), device, limits, report)
            found_cases = True
    topk_summary.summarize(report)
    if not found_cases:
        report.fail(f"--op leaves nothing to time in {', '.join(args.suites)}.")
    if "calls" in args.suites:
        compare_calls({each.name for each in columns(ON_GPU + ON_CPU)}, device, limits, report)
    if "cpu" in args.suites:
        on_cpu = cases(TARGETS + topk_cases.TARGETS + pairs_cases.ON_CPU + encoding_cases.ON_CPU)
        compare({"cpu": on_cpu}, columns(ON_CPU), "cpu", limits, report)
    return 1 if report.failed else 0


if __name__ == "__main__":
    sys.exit(main())
