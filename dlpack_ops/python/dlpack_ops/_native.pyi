"""The C extension. A call is (name, arguments, out, batch_rank, skipped): see request.h."""

from collections.abc import Callable
from typing import Any

VERSION: str
DTYPES: tuple[str, ...]
XLA_CPU_HANDLER: object
XLA_CUDA_HANDLER: object

def call(
    name: str, arguments: tuple[Any, ...], out: Any, batch_rank: int = 0, skipped: int = 0, /
) -> Any:
    """Runs the op, or hands it to the framework if that is tracing or needs a gradient."""

def execute(
    name: str, arguments: tuple[Any, ...], out: Any, batch_rank: int = 0, skipped: int = 0, /
) -> Any:
    """Runs the op on the arrays' memory, whatever mode their framework is in."""

def explain(name: str, arguments: tuple[Any, ...], out: Any, /) -> dict[str, str]: ...
def tune(name: str, arguments: tuple[Any, ...], out: Any, /) -> dict[str, str]:
    """Tunes the call's problem into the default context's database, reloads, and explains."""

def rows() -> list[dict[str, Any]]:
    """The fields of each dlo_tuned_row of that database."""

def reload() -> None: ...
def pin(configs: str | None, /) -> None: ...
def describe(
    name: str, arguments: tuple[Any, ...], out: None, batch_rank: int, skipped: int, /
) -> tuple[list[Any], int, tuple[int, ...]]:
    """Binds inputs given as (shape, dtype name). Gives the fields of _registry.Binding."""

def registry() -> list[Any]:
    """The fields of each _registry.Op."""

def configure(
    find_producer: Callable[[type], Any], name_dtype: Callable[[Any], str], /
) -> None: ...
def watch_torch(
    mode_probes: tuple[Callable[[], Any], ...],
    forward_ad: Any,
    is_autocast_enabled: Callable[[], bool],
    is_grad_enabled: Callable[[], bool],
    is_neg: Callable[[Any], bool],
    increment_version: Callable[[Any], None],
    new_empty: Callable[..., Any],
    dtype_keywords: dict[str, dict[str, Any]],
    record: Callable[..., Any],
    /,
) -> None:
    """A call goes to the dispatcher if a probe says yes, or to `record` for autograd alone."""
