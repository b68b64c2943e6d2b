"""The quantities that a component declares in its class body."""

import copy
import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from casadi import SX

from acausal.errors import ModelError
from acausal.language.expressions import Expression, column
from acausal.language.formula import Formula
from acausal.language.operators import scalar
from acausal.language.series import Series
from acausal.language.symbols import assembling
from acausal.language.table import MAX_TUNABLE, Table
from acausal.language.units import magnitude, magnitudes
lazy from acausal.language.component import Component


class Declaration:
    """A name in a component's class body."""

    name: str
    description = ""

    def __set_name__(self, owner: type, name: str) -> None:
        if not hasattr(self, "name"):
            self.name = name
        elif self.name != name:  # As in `a = b = Variable()`. Each name needs a declaration of its own.
            other = copy.copy(self)
            other.name = name
            setattr(owner, name, other)

    def __set__(self, component: Component, value: Any) -> None:
        component._assign(self.name, value)

    def accept(self, value: Any, what: str) -> Any:
        """The plain data to keep for `value`."""
        raise ModelError(f"{what} cannot be given a value. To set how it starts, use start={{...}}.")


@dataclass(frozen=True)
class Range:
    """The numbers that a parameter or input may take, and their unit."""

    unit: str = ""
    min: float | None = None
    max: float | None = None
    above: float | None = None
    below: float | None = None
    infinite: bool = False

    @functools.cached_property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest number allowed."""
        largest = math.inf if self.infinite else np.finfo(float).max
        lows = [-largest, self.min, None if self.above is None else math.nextafter(self.above, math.inf)]
        highs = [largest, self.max, None if self.below is None else math.nextafter(self.below, -math.inf)]
        return max(v for v in lows if v is not None), min(v for v in highs if v is not None)

    def check(self, values: Any, what: str) -> None:
        low, high = self.bounds
        if isinstance(values, float) and low <= values <= high:
            return
        array = np.asarray(values)
        bad = np.argwhere(~((array >= low) & (array <= high)))
        if len(bad):
            value = array[tuple(bad[0])]
            limits = {"at least": self.min, "above": self.above, "at most": self.max, "below": self.below}
            rule = " and ".join(f"{word} {limit:g}" for word, limit in limits.items() if limit is not None)
            where = f" in row {bad[0][0] + 1}" if array.ndim else ""
            found = f"{value:g} {self.unit}".strip()
            raise ModelError(
                f"{what} must be {rule if np.isfinite(value) else 'finite'}, not {found}{where}."
            )


class Setting(Declaration):
    """A declaration that takes a value."""

    def __init__(
        self,
        default: Any = None,
        *,
        unit: str = "",
        min: Any = None,
        max: Any = None,
        above: Any = None,
        below: Any = None,
        description: str = "",
    ) -> None:
        infinite = isinstance(default, float) and math.isinf(default)
        a, b, c, d = (None if x is None else magnitude(x, unit, "A limit") for x in (min, max, above, below))
        self.range = Range(unit, a, b, c, d, infinite)
        self.unit, self.description = unit, description
        self.default = self.accept(default, "The default")

    def accept(self, value: Any, what: str) -> Any:
        return accept_value(value, self.range, what, varying=isinstance(self, Input))


def accept_value(value: Any, allowed: Range, what: str, varying: bool) -> Any:
    """Convert and check what was given for a parameter or, if `varying`, for an input."""
    if isinstance(value, list | tuple) and any(isinstance(item, SX) for item in value):
        value = column(scalar(item, f"An entry of {what}") for item in value)
    if isinstance(value, SX) and value.is_constant() and value.is_scalar():
        value = float(value)
    if value is None or isinstance(value, Formula):
        return value
    if isinstance(value, SX):
        return Formula(value, what, vector=not varying)
    if isinstance(value, Series) != varying and isinstance(value, Table):
        fix = "Give a Series, or call the table: table(time)." if varying else "Declare it as an Input."
        raise ModelError(f"{what} cannot be a {type(value).__name__}. {fix}")
    if isinstance(value, Table):
        value = value.in_unit(allowed.unit, what)
        allowed.check(value.values, what)
        if value.symbols is not None:
            source = Formula(value.symbols, what, vector=True)
            value = value.bound("", None)
            value.source = source
        return value
    numbers = (magnitude if varying else magnitudes)(value, allowed.unit, what)
    allowed.check(numbers, what)
    if isinstance(numbers, np.ndarray):
        if numbers.ndim > 1:
            raise ModelError(f"{what} takes a flat list or a Table, not the shape {numbers.shape}.")
        numbers.flags.writeable = False  # Copies of the part share it, and a default serves the whole class.
    return numbers


def entry_names(name: str, value: Any) -> list[str]:
    """The names of the numbers in a parameter: its own, or one for each entry of a list or table."""
    if isinstance(value, Table):
        shape = value.values.shape if value.values.size <= MAX_TUNABLE else (0,)
    elif isinstance(value, Formula):
        shape = () if value.expression.is_scalar() else (value.expression.numel(),)
    else:
        shape = getattr(value, "shape", ())
    return [f"{name}[{','.join(map(str, index))}]" for index in np.ndindex(shape)] if shape else [name]


class Parameter(Setting):
    """A constant of the part: a number, a list of numbers or a `Table`.

    The first argument is the default. `min` and `max` are allowed values; `above` and `below` are not.
    In equations a list is a column of symbols, and a table is called.
    """

    def __get__(self, component: Component | None, owner: type | None = None) -> Expression:
        if component is None:
            return self
        value = component._values.get(self.name, self.default)
        if not assembling.get():
            return value.current() if isinstance(value, Formula) else value
        names = entry_names(self.name, value)
        if names == [self.name]:
            return component._reference(self.name).symbol
        symbols = [component._reference(name).symbol for name in names]
        if isinstance(value, Table):
            return value.bound(self.name, column(symbols) if symbols else None)
        return column(symbols)


class _InputNumber(float):
    """An input's number, which `connect` can trace back to the input."""

    __slots__ = ("reference",)

    def __reduce__(self) -> tuple[type, tuple[float]]:
        return float, (float(self),)


class Input(Setting):
    """A signal into the part: a number, a `Series`, an expression, or a connected `Output`.

    It can also stay open, to be given to `simulate` or to be a control.
    """

    def __get__(self, component: Component | None, owner: type | None = None) -> Expression:
        if component is None:
            return self
        reference = component._reference(self.name)
        value = component._values.get(self.name, self.default)
        if assembling.get() or value is None:
            return reference.symbol
        if isinstance(value, Formula):
            value = value.current()
        tagged: Any = _InputNumber(value) if isinstance(value, float) else copy.copy(value)
        tagged.reference = reference
        return tagged


class Variable(Declaration):
    """An unknown of the part's equations.

    `guess` is where a state starts if nothing else decides it, and where the search for a loop's
    solution begins. `nominal` is its usual size; set it for a state that stays far below 0.001.
    """

    def __init__(
        self, *, unit: str = "", guess: Any = 0.0, nominal: Any = 1.0, description: str = ""
    ) -> None:
        self.unit, self.description = unit, description
        self.guess = magnitude(guess, unit, "A variable's guess")
        self.nominal = magnitude(nominal, unit, "A variable's nominal size")
        Range().check(self.guess, "A variable's guess")
        Range(above=0).check(self.nominal, "A variable's nominal size")

    def __get__(self, component: Component | None, owner: type | None = None) -> Expression:
        return self if component is None else component._reference(self.name).symbol


class Output(Variable):
    """A variable that can be connected to inputs."""


class Mode(Variable):
    """A whole number that changes only through `when`, such as a gear. `result.events` lists its changes."""

    def __init__(self, initial: int = 0, *, description: str = "") -> None:
        super().__init__(guess=initial, description=description)
        if not self.guess.is_integer():
            raise ModelError(f"A Mode is a whole number, so it cannot begin at {initial!r}.")


class Option(Declaration):
    """A choice that shapes the equations. It is plain data everywhere, and is fixed at assembly."""

    def __init__(self, default: Any = None, *, choices: tuple | None = None, description: str = "") -> None:
        self.default, self.choices, self.description = default, choices, description
        if isinstance(choices, str):
            raise ModelError(f"choices takes a tuple, not the text {choices!r}.")
        if default is not None:
            self.accept(default, "The default")

    def __get__(self, component: Component | None, owner: type | None = None) -> Any:
        return self if component is None else component._values.get(self.name, self.default)

    def accept(self, value: Any, what: str) -> Any:
        if self.choices is not None and (isinstance(value, np.ndarray | SX) or value not in self.choices):
            raise ModelError(f"{what} is one of {self.choices}, not {value!r}.")
        return value
