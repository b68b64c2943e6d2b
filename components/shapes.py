"""Small functions that the library's laws share."""

from casadi import fmax, fmin

from acausal import Expression, Table


def clip(x: Expression, limit: Expression) -> Expression:
    """`x`, kept within plus and minus `limit`."""
    return fmin(fmax(x, -limit), limit)


def ramp(x: Expression, zero: Expression, one: Expression) -> Expression:
    """0 at `zero`, 1 at `one`, linear between them and constant outside."""
    return fmin(fmax((x - zero) / (one - zero), 0), 1)


def look_up(value: Expression, *point: Expression) -> Expression:
    """A parameter that is a number, or a table over the first one or two coordinates of `point`."""
    return value(*point[: len(value.axes)]) if isinstance(value, Table) else value


def ratio_of(ratios: Expression, gear: Expression) -> Expression:
    """The ratio of a gear, counted from 1. It is zero for a gear that does not exist."""
    return sum((gear == k + 1) * ratios[k] for k in range(ratios.numel()))
