"""What `equations` can yield beside equations."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from casadi import SX

from acausal.language.expressions import Expression
from acausal.language.operators import scalar

Equations: TypeAlias = Iterable[Any]
"""The return type of `equations`."""


@dataclass(frozen=True, eq=False)
class When:
    condition: SX
    resets: tuple[tuple[SX, SX], ...]
    name: str
    stops: bool = False


@dataclass(frozen=True, eq=False)
class Require:
    condition: SX
    message: str


@dataclass(frozen=True, eq=False)
class Prefer:
    equation: Any
    unless: tuple[SX, ...] = ()


@dataclass(frozen=True, eq=False)
class Report:
    name: str
    value: SX
    unit: str
    description: str


@dataclass(frozen=True, eq=False)
class Energy:
    kind: Literal["stored", "lost", "supplied"]
    value: SX


def when(condition: Expression, resets: Mapping[Any, Any] | None = None, *, name: str = "event") -> When:
    """An event each time `condition` becomes true, and at the start if it is true then.

    `resets` maps states and modes to their new values, which are computed from the values just
    before the event. `result.events` lists the event as `<part>.<name>`.
    """
    pairs = tuple(
        (scalar(target, "The target of a reset"), scalar(value, "The value of a reset"))
        for target, value in (resets or {}).items()
    )
    return When(scalar(condition, "A condition"), pairs, name)


def stop_when(condition: Expression, *, name: str = "stop") -> When:
    """End the run at the located time when `condition` becomes true."""
    return When(scalar(condition, "A condition"), (), name, stops=True)


def require(condition: Expression, message: str) -> Require:
    """Refuse to go on unless `condition` holds: before the run if it has only parameters, else during it."""
    return Require(scalar(condition, "A condition"), message)


def prefer(equation: Expression, *, unless: Iterable[Expression] = ()) -> Prefer:
    """An equation that holds at the start, as far as the user's start values leave room for it.

    It is dropped if the user gives every variable in `unless`. Name those that it is meant to decide,
    or it will move any other free state that can still serve it.
    """
    return Prefer(equation, tuple(scalar(variable, "An entry of unless") for variable in unless))


def report(name: str, value: Expression, unit: str = "", description: str = "") -> Report:
    """Make `value` readable from results as `<part>.<name>`. The name may contain dots."""
    return Report(name, scalar(value, f"The report {name!r}"), unit, description)


def stored(energy: Expression) -> Energy:
    """Declare energy (J) that the part holds."""
    return Energy("stored", scalar(energy, "Stored energy"))


def lost(power: Expression) -> Energy:
    """Declare power (W) that the part turns into heat."""
    return Energy("lost", scalar(power, "Lost power"))


def supplied(power: Expression) -> Energy:
    """Declare power (W) that the part draws from outside the model, as a source or a motor does."""
    return Energy("supplied", scalar(power, "Supplied power"))
