"""What workers send back."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Machine:
    name: str
    copy_bytes_per_microsecond: float  # read plus written
    steps_per_microsecond: float | None = None


@dataclass(frozen=True)
class Measurement:
    microseconds: float
    activities: dict[str, float]  # the parts of that time, by kernel
    bytes: int  # of the inputs that must be read, and of the results
    samples: list[list[float]]  # of each result
    config: str  # empty for a peer
    remark: str  # why one of a peer's formulas did not run
    figures: dict[str, float] = field(default_factory=dict)  # such as a recall
    steps: int = 0  # the pairs of coordinates that must be compared
    peak_bytes: int = 0  # of PyTorch's GPU memory, beyond the inputs and results


@dataclass(frozen=True)
class Failure:
    message: str

    @staticmethod
    def of(error: Exception) -> "Failure":
        return Failure(f"{type(error).__name__}: {' '.join(str(error).split())[:300]}")


Outcome = Measurement | Failure
