"""Operators that equations use beside CasADi's own functions."""

from typing import Any

import casadi
from casadi import SX

from acausal.errors import ModelError
from acausal.language.expressions import Expression, column, entries, is_scalar
from acausal.language.symbols import recorder, recording


def scalar(value: Any, what: str) -> SX:
    if is_scalar(value):
        return value
    try:
        expression = value if isinstance(value, SX) else SX(value)
    except NotImplementedError, TypeError:
        raise ModelError(f"{what} must be a number or an expression, not {value!r}.") from None
    if not expression.is_scalar():
        raise ModelError(f"{what} must be a scalar, but its shape is {expression.shape}.")
    return expression if expression.nnz() else SX(0)


def checked_name(name: Any) -> str:
    if not (isinstance(name, str) and all(name.split("."))) or name.startswith("der("):
        raise ModelError(f"{name!r} cannot be a name in results. Use text such as 'stop' or 'info.power'.")
    return name


def der(expression: Expression) -> Expression:
    """The time derivative of any expression. It nests: `der(der(x))` is an acceleration."""
    derivative = recorder("der").derivative
    if is_scalar(expression):
        return derivative(expression)
    if isinstance(expression, SX) and not expression.is_scalar():
        return casadi.reshape(column(map(derivative, entries(expression))), expression.shape)
    return derivative(scalar(expression, "The argument of der()"))


def friction(speed: Expression, sliding: Any, static: Any = None, *, name: str = "friction") -> Expression:
    """Dry friction that truly sticks: a force or torque that is positive while `speed` is.

    It equals `sliding` in size during motion. At rest it takes whatever value keeps `speed` at zero,
    up to `static` (by default, and at least, `sliding`). A negative limit counts as zero. Either limit
    can be a pair (forward, backward), and `math.inf` blocks a direction, as in a freewheel.

    The mode (-1, 0 when stuck, 1) has the path `<part>.<name>.mode`.
    """

    def pair(limit: Any) -> tuple[SX, SX]:
        if not isinstance(limit, tuple | list):
            return (scalar(limit, "A friction limit"),) * 2
        if len(limit) != 2:
            raise ModelError(f"A friction limit is one value or a pair (forward, backward), not {limit!r}.")
        forward, backward = (scalar(side, "A friction limit") for side in limit)
        return forward, backward

    limits = pair(sliding)
    holding = limits if static is None else pair(static)
    return recorder("friction").friction(
        scalar(speed, "The speed of friction()"), limits, holding, checked_name(name)
    )


def no_event(expression: Expression) -> Expression:
    """Evaluate comparisons and tables in `expression` as they come, without locating their switches.

    This is faster where the expression is continuous and has no narrow feature.
    """
    active = recording.get()
    return active.no_event(scalar(expression, "The argument of no_event()")) if active else expression
