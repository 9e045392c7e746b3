"""Turns the outcomes of a case into the cells of a table and a record of JSON."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from bench.case import Case
from bench.implementations import Implementation
from bench.measurement import Failure, Machine, Measurement, Outcome
from bench.report import format_time

# Of a result's largest value. These catch a formula that computes something else, and leave room
# for a peer's float32 angles. The tests check accuracy.
FLOAT32_TOLERANCE = 5e-3
HALF_TOLERANCE = 5e-2


def samples_agree(values: Sequence[float], expected: Sequence[float], tolerance: float) -> bool:
    slack = 0 if isinstance(expected[0], int) else tolerance * max(map(abs, expected))
    return all(x == y or abs(x - y) <= slack for x, y in zip(values, expected, strict=True))


def agree(a: Measurement, b: Measurement, tolerance: float) -> bool:
    return len(a.samples) == len(b.samples) and all(
        samples_agree(*pair, tolerance) for pair in zip(a.samples, b.samples, strict=True)
    )


@dataclass(frozen=True)
class Row:
    case: Case
    machine: Machine
    columns: Sequence[Implementation]
    outcomes: dict[str, Outcome]  # by implementation; none where it cannot take the case

    @staticmethod
    def titles(columns: Sequence[Implementation], with_config: bool) -> list[str]:
        titles = ["Op", "Case", "Limit", *(c.title for c in columns), "Of limit", "Speed-up"]
        return titles + ["Config"] * with_config

    def measured(self, ours: bool) -> list[Measurement]:
        outcomes = (
            self.outcomes.get(c.name) for c in self.columns if c.is_ours == ours and c.exact
        )
        return [outcome for outcome in outcomes if isinstance(outcome, Measurement)]

    @cached_property
    def limit(self) -> float | None:
        first = next(iter(self.measured(ours=True) + self.measured(ours=False)), None)
        if not first:
            return None
        arithmetic = first.steps / (self.machine.steps_per_microsecond or math.inf)
        return max(first.bytes / self.machine.copy_bytes_per_microsecond, arithmetic)

    @cached_property
    def differing(self) -> set[str]:
        """The implementations whose results are not those of the first peer."""
        reference = next(iter(self.measured(ours=False) + self.measured(ours=True)), None)
        half = self.case.dtypes & {"float16", "bfloat16"}
        tolerance = HALF_TOLERANCE if half else FLOAT32_TOLERANCE
        return {
            name
            for name, outcome in self.outcomes.items()
            if reference and isinstance(outcome, Measurement)
            if not agree(outcome, reference, tolerance)
        }

    @cached_property
    def problems(self) -> dict[str, str]:
        messages = {
            name: outcome.message if isinstance(outcome, Failure) else outcome.remark
            for name, outcome in self.outcomes.items()
        } | dict.fromkeys(self.differing, "its result differs from the first peer's")
        return {name: message for name, message in messages.items() if message}

    def time_cell(self, name: str) -> str:
        outcome = self.outcomes.get(name)
        if not isinstance(outcome, Measurement):
            return "failed" if outcome else ""
        cell = format_time(outcome.microseconds) + (" ≠" if name in self.differing else "")
        if "codewords" in self.case.attributes and outcome.peak_bytes:
            return f"{cell} ({outcome.peak_bytes / 1e6:.0f} MB)"
        shows_error = "matmul" in self.outcomes and name in ("ours", "matmul")
        return f"{cell} ({outcome.figures['error']:.0e})" if shows_error else cell

    def cells(self, with_config: bool) -> list[str]:
        share = speed_up = config = ""
        if self.limit and self.measured(ours=True):
            ours = self.measured(ours=True)[0]
            share, config = f"{self.limit / ours.microseconds:.0%}", ours.config
            if peers := self.measured(ours=False):
                speed_up = f"{min(peer.microseconds for peer in peers) / ours.microseconds:.2f}×"
        start = [self.case.op, str(self.case), format_time(self.limit) if self.limit else ""]
        times = [self.time_cell(column.name) for column in self.columns]
        return [*start, *times, share, speed_up] + [config] * with_config

    def record(self) -> dict[str, Any]:
        outcomes = {
            name: {key: value for key, value in vars(outcome).items() if key != "samples"}
            for name, outcome in self.outcomes.items()
        }
        extras = {"limit": self.limit, "outcomes": outcomes, "problems": self.problems}
        return asdict(self.case) | {"machine": asdict(self.machine)} | extras
