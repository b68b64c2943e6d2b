"""The flat model: every quantity and equation of a system under its full path."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from casadi import SX

from acausal.language.declarations import Range
from acausal.language.expressions import column
from acausal.language.origin import Origin
from acausal.language.series import Series
from acausal.language.table import Table


class Unknown(NamedTuple):
    """A continuous variable. `chain` holds its symbol, then those of its derivatives."""

    path: str
    part: str
    chain: tuple[SX, ...]
    role: Literal["variable", "port", "input", "helper"]
    unit: str = ""
    description: str = ""
    guess: float = 0.0
    nominal: float = 1.0
    order: int = 0  # The highest derivative that the user's equations take.
    integrated: bool = False  # Whether it is inside any der(), alone or in an expression.

    def lengthened(self, length: int) -> Unknown:
        """With at least `length` symbols in its chain."""
        chain = self.chain
        while len(chain) < length:
            chain += (SX.sym(f"der({chain[-1].name()})"),)
        return self if chain is self.chain else self._replace(chain=chain)


def derivative_path(path: str, order: int) -> str:
    return "der(" * order + path + ")" * order


class Equation(NamedTuple):
    """`residual` = 0. Unless `switches` is set, its comparisons raise no events."""

    residual: SX
    origin: Origin
    kind: Literal["own", "helper", "input", "connection"] = "own"
    switches: bool = True
    alias: tuple[str, str, int] | None = None  # Paths a and b and a sign, if known to say a = sign * b.

    def with_residual(self, residual: SX) -> Equation:
        return Equation(residual, *self[1:])


class Constant(NamedTuple):
    """One number of a parameter. With a `formula` it follows other parameters, and `value` is 0."""

    path: str
    symbol: SX
    value: float
    formula: SX | None
    range: Range
    description: str = ""
    hidden: bool = False


class Signal(NamedTuple):
    """An input that is not connected: `variable` = `number` + `value` + `expression` (if `uses` is 1).

    `number` and `uses` are parameters. `value` and its `rate` come from a series or a controller.
    """

    path: str
    origin: Origin
    range: Range
    variable: SX
    number: SX
    value: SX
    rate: SX
    uses: SX | None
    expression: SX | None
    series: Series | None
    open: bool


class Discrete(NamedTuple):
    """A whole number that changes only at events."""

    path: str
    symbol: SX
    initial: float = 0.0
    description: str = ""


class Friction(NamedTuple):
    """One use of `friction`. Limits are pairs: forward, backward."""

    path: str
    origin: Origin
    force: SX
    mode: SX
    speed: SX
    acceleration: SX
    sliding: tuple[SX, SX]
    static: tuple[SX, SX]


class Lookup(NamedTuple):
    """One call of a table, whose value is the unknown `result`."""

    table: Table
    arguments: tuple[SX, ...]
    result: SX
    origin: Origin
    switches: bool = True


class Event(NamedTuple):
    """A `when`, a stop condition or, with a `message`, the failure of a requirement.

    `counter` counts the changes of `condition`, so it is odd while the condition holds.
    """

    path: str
    origin: Origin
    condition: SX
    counter: SX
    resets: tuple[tuple[SX, SX], ...] = ()
    stops: bool = False
    message: str = ""
    shown: SX | None = None  # A value to quote after the message.


class PortInfo(NamedTuple):
    path: str
    part: str
    kind: str
    power: SX
    connected: bool
    passed: bool  # Whether its system connects it inside, and so passes its power on.


class PartInfo(NamedTuple):
    """A component, with what it declared as stored energy, and as lost and supplied power."""

    origin: Origin
    kind: str
    is_system: bool
    flows: int
    stored: tuple[Equation, ...] = ()
    lost: tuple[Equation, ...] = ()
    supplied: tuple[Equation, ...] = ()


@dataclass(frozen=True, eq=False)
class Flat:
    time: SX
    parts: Mapping[str, PartInfo]
    ports: tuple[PortInfo, ...]
    unknowns: tuple[Unknown, ...]
    equations: tuple[Equation, ...]
    constants: tuple[Constant, ...]
    groups: Mapping[str, tuple[list[str], Any]]  # Lists and tables: their entries' paths, and their data.
    signals: tuple[Signal, ...]
    modes: tuple[Discrete, ...]
    frictions: tuple[Friction, ...]
    lookups: tuple[Lookup, ...]
    tables: Mapping[str, Table]  # Those called outside equations, by their functions' names.
    events: tuple[Event, ...]
    checks: tuple[Event, ...]  # Requirements on parameters alone.
    preferences: tuple[Equation, ...]
    waivers: tuple[tuple[SX, ...], ...]  # For each preference: it is dropped once all of these are given.
    starts: Mapping[str, Any]  # Values as given, or expressions.

    @functools.cached_property
    def parameters(self) -> SX:
        """The symbols of `constants`."""
        return column(constant.symbol for constant in self.constants)
