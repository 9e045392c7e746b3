"""Asks how calls would run, and changes that."""

from collections.abc import Mapping, Sequence
from typing import Any

from . import _functions, _native
from ._registry import OPS


def _check_name(caller: str, op_name: str) -> None:
    if op_name not in OPS:
        raise ValueError(f"{caller}: op_name is {op_name!r}; expected one of {', '.join(OPS)}")


def _request(op_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, ...]:
    import inspect

    op = OPS[op_name]
    try:
        given = inspect.signature(getattr(_functions, op_name)).bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"{op_name}: {error}") from None
    given.apply_defaults()
    for name, split in _functions.SPLIT_PARAMETERS.get(op_name, {}).items():
        given.arguments.update(split(given.arguments[name]))
    names = [operand.name for operand in op.inputs] + [attr.name for attr in op.attrs]
    return op_name, tuple(map(given.arguments.get, names)), given.arguments["out"]


def explain(op_name: str, /, *args: Any, **kwargs: Any) -> dict[str, str]:
    """How the op would run on these arguments. Nothing runs.

    Returns:
        The `variant` and `config`, their `source` ("override", "user", "shipped" or "heuristic")
        and the `reason`.
    """
    _check_name("explain", op_name)
    return _native.explain(*_request(op_name, args, kwargs))


def tune(op_name: str, /, *args: Any, **kwargs: Any) -> dict[str, str]:
    """Tunes the op for these shapes, strides and dtypes, stores the result and starts to use it.

    It runs on data of its own, so the arrays are neither read nor written.

    Returns:
        What `explain` now gives.
    """
    _check_name("tune", op_name)
    return _native.tune(*_request(op_name, args, kwargs))


def query(op_name: str | None = None) -> list[dict[str, Any]]:
    """The rows of the tuning database, of all devices, for one op or for all."""
    if op_name is not None:
        _check_name("query", op_name)
    return [row for row in _native.rows() if op_name in (None, row["op"])]


def reload() -> None:
    """Reads the tuning database again. After a failure, calls keep the rows that they had."""
    _native.reload()


def pin(configs: str | None) -> None:
    """Pins configs for the whole process, as `DLPACK_OPS_CONFIG` does; None pins nothing.

    Entries such as "sum: cpu threads=4" or "heuristic" are separated by semicolons.
    """
    _native.pin(configs)
