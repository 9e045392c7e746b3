"""Runs a bundle's GoogleTest binaries and pytest side by side, over all cores."""

import argparse
import contextlib
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from testing.results import Results

BUNDLE = Path(__file__).resolve().parents[2]
GOOGLETEST = BUNDLE / "googletest"
CORES = len(os.sched_getaffinity(0))
TESTS_PER_SHARD = 12  # at least: each shard pays for starting CUDA
FAILURES_SHOWN = 12
REPORT = "report.xml"
TIMED_OUT = "timed out"
GRACE_SECONDS = 8
NO_TEST_SELECTED = 5  # pytest's exit status


def end(process: subprocess.Popen[bytes]) -> None:
    """An interrupt comes first, on which pytest still reports the tests that it has run."""
    os.killpg(process.pid, signal.SIGINT)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(GRACE_SECONDS)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@dataclass
class Job:
    """One process. It writes its report into a folder of its own."""

    name: str
    command: list[str]
    cwd: Path
    folder: Path
    env: dict[str, str] = field(default_factory=dict)

    def run(self, deadline: float) -> str | None:
        """Returns how the process ended if that was not with success."""
        start = time.monotonic()
        with (self.folder / "log").open("w") as log:
            process = subprocess.Popen(
                self.command,
                cwd=self.cwd,
                env=os.environ | self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            try:
                status = process.wait(deadline - start)
                problem = f"exit status {status}" if status not in (0, NO_TEST_SELECTED) else None
            except subprocess.TimeoutExpired:
                end(process)
                problem = TIMED_OUT
        seconds = time.monotonic() - start
        if problem or seconds > 10:
            print(f"{self.name}: {problem or 'ok'} after {seconds:.0f} s")
        return problem

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")


def google_test_jobs(test: str, pattern: str, work: Path) -> list[Job]:
    command = [str(GOOGLETEST / test), f"--gtest_filter={pattern}"]
    listing = subprocess.run(
        [*command, "--gtest_list_tests"], cwd=GOOGLETEST, capture_output=True, text=True, check=True
    )
    count = sum(line.startswith("  ") for line in listing.stdout.splitlines())
    shards = min(CORES, math.ceil(count / TESTS_PER_SHARD))
    jobs = []
    for shard in range(shards):
        folder = Path(tempfile.mkdtemp(dir=work))
        env = {
            "GTEST_TOTAL_SHARDS": str(shards),
            "GTEST_SHARD_INDEX": str(shard),
            "GTEST_OUTPUT": f"xml:{folder / REPORT}",
            "TEST_TMPDIR": str(folder),
            "HOME": str(folder),  # as under Bazel
        }
        jobs.append(Job(f"{test} {shard + 1}/{shards}", command, GOOGLETEST, folder, env))
    return jobs


def pytest_job(expression: str, work: Path, alone: bool) -> Job:
    folder = Path(tempfile.mkdtemp(dir=work))
    command = [sys.executable, "-m", "pytest", "--quiet", "--durations=10", "--tb=short"]
    command += ["-pxdist.plugin", f"--numprocesses={0 if alone else max(1, CORES // 2)}"]
    command += ["-m", "alone" if alone else "not alone"]
    command += ["-k", expression, f"--junitxml={folder / REPORT}"]
    return Job(
        "pytest" + " alone" * alone,
        command,
        BUNDLE,
        folder,
        {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    )


def collect(jobs: list[Job], problems: list[str | None]) -> Results:
    results = Results()
    for job, problem in zip(jobs, problems, strict=True):
        failures_before = len(results.failures)
        if (job.folder / REPORT).exists():
            results.add_report(job.folder / REPORT)
        elif not problem:
            problem = "wrote no report"
        if problem == TIMED_OUT or (problem and len(results.failures) == failures_before):
            results.failures.append((job.name, f"{problem}; its last output:\n{job.log()[-400:]}"))
    return results


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run test", description=__doc__)
    parser.add_argument("--only", choices=["googletest", "pytest"])
    parser.add_argument("--gtest_filter", default="*", metavar="PATTERN")
    parser.add_argument("-k", default="", metavar="EXPRESSION", help="pytest's filter")
    parser.add_argument(
        "--timeout", type=float, default=240, help="seconds for each part (default: %(default)s)"
    )
    parser.add_argument("--log", type=Path, metavar="FILE", help="receives all output of the tests")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Jobs would inherit "ignore".
    with tempfile.TemporaryDirectory() as work:
        jobs = [] if args.only == "googletest" else [pytest_job(args.k, Path(work), alone=False)]
        if args.only != "pytest":
            for test in (GOOGLETEST / "tests.txt").read_text().split():
                jobs += google_test_jobs(test, args.gtest_filter, Path(work))
        deadline = time.monotonic() + args.timeout
        with ThreadPoolExecutor(CORES) as pool:
            problems = list(pool.map(lambda job: job.run(deadline), jobs))
        if args.only != "googletest":
            jobs.append(pytest_job(args.k, Path(work), alone=True))
            problems.append(jobs[-1].run(time.monotonic() + args.timeout))
        results = collect(jobs, problems)
        if args.log:
            args.log.write_text("".join(f"==== {job.name}\n{job.log()}" for job in jobs))
    # Neighbouring failures tend to share a cause, so show a spread of them.
    for name, message in results.failures[:: len(results.failures) // FAILURES_SHOWN + 1]:
        print(f"FAILED {name}\n{message[:500]}\n")
    print(results.summary())
    return 1 if results.failures or not results.passed else 0


if __name__ == "__main__":
    sys.exit(main())
