"""Small tools that the vehicle parts share."""

import copy
from typing import Any

from casadi import SX, fmax

from acausal import Component, Equations, Expression, ModelError, Parameter, Table, prefer, require


def in_unit(value: Any, unit: str, name: str, **limits: Any) -> Any:
    """A constructor's argument as a number in `unit`, taken and checked as a parameter's value is."""
    if value is None:
        raise ModelError(f"{name} must be a number, not None.")
    return value if isinstance(value, SX) else Parameter(unit=unit, **limits).accept(value, name)


def power(base: Expression, exponent: Expression) -> Expression:
    """`base ** exponent`, which falls to zero with a finite slope."""
    guarded = fmax(base, 1e-6)
    return fmax(base, 0) * guarded ** (exponent - 1)


def starts_at_zero(value: Expression) -> Any:
    """Prefer a start at zero, with such weight that other preferences do not bend it to meet their own."""
    return prefer(1e4 * value == 0)


def table_of(part: Component, name: str, *axes: str, extend: bool = False) -> Table:
    """A parameter that must be a table over `axes`. With `extend` it continues its end slopes."""
    table = getattr(part, name)
    if not isinstance(table, Table) or len(table.axes) != len(axes):
        grid = axes[0] if len(axes) == 1 else f"({', '.join(axes)})"
        raise ModelError(f"{type(part).__name__}.{name} must be a Table({grid}, values).")
    if extend and table.outside == "hold":
        table = copy.copy(table)
        table.outside = "extend"
    return table


def is_zero(part: Component, name: str) -> bool:
    """Whether a parameter or input is the plain number zero."""
    value = part.given(name)
    return isinstance(value, float) and value == 0


def left_out(part: Component, name: str) -> Equations:
    """Keep a parameter at zero, because its term was left out of the equations to save time."""
    message = f"{name} was 0 at assembly, so its term was left out. Assemble with another value to vary it."
    yield require(getattr(part, name) == 0, message)


def feed(part: Component, **signals: Expression) -> None:
    """In `build`: pass signals down to a part's inputs, except those that were given their own value."""
    for name, signal in signals.items():
        if not part.is_set(name):
            setattr(part, name, signal)
