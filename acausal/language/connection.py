"""The record of a connection, and which ends may share one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from acausal.errors import ModelError
from acausal.language.origin import Origin
from acausal.language.ports import Port


class Connection(NamedTuple):
    origin: Origin
    moment: int


def check_kinds(paths: Sequence[str], ends: Sequence[Any], origin: Origin) -> None:
    """Refuse a connection between different domains, or between a port and a signal."""
    first = ends[0]
    for path, end in zip(paths, ends, strict=True):
        if type(end) is not type(first) and _domain(end) != _domain(first):
            a, b = (type(e).__name__ if isinstance(e, Port) else "signal" for e in (first, end))
            raise ModelError(
                f"{paths[0]} (a {a}) cannot be connected to {path} (a {b}) at {origin.place}. "
                "Put a part between them that has one end of each kind, such as a wheel, source or sensor."
            )


def _domain(end: Any) -> list[tuple[str, str]] | None:
    return [(name, v.unit) for name, v in end.variables().items()] if isinstance(end, Port) else None
