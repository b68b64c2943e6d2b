"""What `equations` can yield beside equations."""

from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal

from casadi import SX

from acausal.errors import ModelError
from acausal.language.expressions import Expression
from acausal.language.operators import checked_name, scalar
from acausal.language.origin import Origin, caller
from acausal.language.symbols import assembling, recording

type Equations = Iterable[Any]
"""The return type of `equations`."""


unyielded: ContextVar[dict[Any, tuple[str, Origin]] | None] = ContextVar("unyielded", default=None)
"""While the assembler listens: each statement that was made, with its function's name and its line."""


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


def _made[T](function: str, statement: T) -> T:
    if (made := unyielded.get()) is not None:
        made[statement] = function, caller()
    elif assembling.get() and recording.get() is None:
        raise ModelError(f"{function}() does nothing in build(). Yield it from equations().")
    return statement


def when(condition: Expression, resets: Mapping[Any, Any] | None = None, *, name: str = "event") -> When:
    """An event each time `condition` becomes true, and at the start if it is true then.

    `resets` maps states and modes to their new values, which are computed from the values just
    before the event. `result.events` lists the event as `<part>.<name>`.
    """
    if resets is not None and not isinstance(resets, Mapping):
        raise ModelError("when() takes its resets as a dictionary: {self.speed: new_value}.")
    pairs = tuple(
        (scalar(target, "The target of a reset"), scalar(value, "The value of a reset"))
        for target, value in (resets or {}).items()
    )
    return _made("when", When(scalar(condition, "A condition"), pairs, checked_name(name)))


def stop_when(condition: Expression, *, name: str = "stop") -> When:
    """End the run at the located time when `condition` becomes true."""
    return _made("stop_when", When(scalar(condition, "A condition"), (), checked_name(name), stops=True))


def require(condition: Expression, message: str) -> Require:
    """Refuse to go on unless `condition` holds: before the run if it has only parameters, else during it."""
    if not (isinstance(message, str) and message):
        raise ModelError(f"require() takes a condition and then a message, not {message!r}.")
    return _made("require", Require(scalar(condition, "A condition"), message))


def prefer(equation: Expression, *, unless: Iterable[Expression] = ()) -> Prefer:
    """An equation that holds at the start, as far as the user's start values leave room for it.

    It is dropped if the user gives every variable in `unless`. Name those that it is meant to decide,
    or it will move any other free state that can still serve it.
    """
    variables = [unless] if isinstance(unless, SX) else unless
    return _made("prefer", Prefer(equation, tuple(scalar(v, "An entry of unless") for v in variables)))


def report(name: str, value: Expression, unit: str = "", description: str = "") -> Report:
    """Make `value` readable from results as `<part>.<name>`. The name may contain dots."""
    return _made(
        "report", Report(checked_name(name), scalar(value, f"The report {name!r}"), unit, description)
    )


def stored(energy: Expression) -> Energy:
    """Declare energy (J) that the part holds."""
    return _made("stored", Energy("stored", scalar(energy, "Stored energy")))


def lost(power: Expression) -> Energy:
    """Declare power (W) that the part turns into heat."""
    return _made("lost", Energy("lost", scalar(power, "Lost power")))


def supplied(power: Expression) -> Energy:
    """Declare power (W) that the part draws from outside the model, as a source or a motor does."""
    return _made("supplied", Energy("supplied", scalar(power, "Supplied power")))
