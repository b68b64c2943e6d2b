"""Small functions that the powertrain's laws share."""

import math

from casadi import fmax, fmin

from acausal import Expression, Table, no_event

RPM = math.pi / 30


def ramp(x: Expression, zero: Expression, one: Expression) -> Expression:
    """0 at `zero`, 1 at `one`, linear between them and constant outside."""
    return fmin(fmax((x - zero) / (one - zero), 0), 1)


def looked_up(value: Expression, *point: Expression) -> Expression:
    """A parameter that is a number, or a table over the first one or two coordinates of `point`."""
    return no_event(value(*point[: len(value.axes)])) if isinstance(value, Table) else value
