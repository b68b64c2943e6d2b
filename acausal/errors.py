"""The exceptions and warnings that users see."""

import difflib
from collections.abc import Iterable
from typing import Any


class AcausalError(Exception):
    """Base of every error this package raises."""


class ModelError(AcausalError):
    """A fault in a model's structure, names, values or start values."""


class SimulationError(AcausalError):
    """A run that could not go on. `time` says when, and `result` holds what was computed until then."""

    time: float | None = None
    result: Any = None


class OptimizationError(AcausalError):
    """A fit or an optimal control problem without a trustworthy answer. `result` may hold the attempt."""

    result: Any = None


class DataError(AcausalError):
    """A table, series or file that cannot be used."""


class ModelWarning(UserWarning):
    """A model that assembles but is probably not what was meant."""


def near_matches(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names closest to `name`, or nothing."""
    name, names = str(name), list(known)
    endings = [other for other in names if other.endswith("." + name)]
    close = list(dict.fromkeys(endings[:3] + difflib.get_close_matches(name, names, n=3, cutoff=0.5)))
    if close:
        return f" Did you mean {listing([repr(other) for other in close[:3]], 'or')}?"
    return f" Choose from {listing([repr(other) for other in names], 'or')}." if 0 < len(names) <= 12 else ""


def listing(items: Iterable[str], joint: str = "and", most: int = 12) -> str:
    """'a, b and c', without repeats and cut short after `most` items."""
    words = list(dict.fromkeys(items))
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most} more"]
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else "".join(words)
