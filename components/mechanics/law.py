"""The bases for a law that is written once and used in both domains.

A law speaks of a *load* (torque or force) and of *travel* (angle or distance). It declares its ports with
`flange()` and its units as, for example, "{load}/{travel}". Naming a port type fills both in:

    class Spring(elastic.Spring[RotationalPort]): ...
"""

import copy
import dataclasses
from typing import Any, Generic, TypeVar, get_args

import casadi

from acausal import (
    Component,
    Equations,
    Expression,
    Flow,
    Input,
    Parameter,
    Port,
    Potential,
    RotationalPort,
    TranslationalPort,
)
from components.shapes import look_up

P = TypeVar("P", bound=RotationalPort | TranslationalPort)

_UNITS = {RotationalPort: {"load": "N*m", "travel": "rad"}, TranslationalPort: {"load": "N", "travel": "m"}}


class _Flange(Port):
    speed = Potential(unit="{travel}/s")
    load = Flow(unit="{load}")


def flange(description: str) -> Any:
    """A port of whichever domain the law is used in."""
    return _Flange(description)


def load(port: RotationalPort | TranslationalPort) -> Expression:
    """The torque or force on a port."""
    return port.torque if isinstance(port, RotationalPort) else port.force


def at_speed(value: Expression, speed: Expression) -> Expression:
    """A parameter that is either a number or a table over the size of `speed`."""
    return look_up(value, casadi.fabs(speed))


class Law(Generic[P], Component):  # noqa: UP046 (all laws share P, and so its bound)
    """A part whose domain is its type argument."""

    def __init_subclass__(cls) -> None:
        bases = vars(cls).get("__orig_bases__", ())
        for kind in (kind for base in bases for kind in get_args(base) if kind in _UNITS):
            for name, declared in cls.declarations.items():
                if name not in vars(cls):
                    setattr(cls, name, _in_domain(declared, kind))
        super().__init_subclass__()


def _in_domain(declared: Any, kind: Any) -> Any:
    if isinstance(declared, _Flange):
        port = kind(declared.description)
        port.name = declared.name
        return port
    declared = copy.copy(declared)
    if hasattr(declared, "unit"):
        declared.unit = declared.unit.format(**_UNITS[kind])
    if isinstance(declared, Parameter | Input):
        declared.range = dataclasses.replace(declared.range, unit=declared.unit)
    return declared


class Link(Law[P]):
    """A part without inertia between two ports. What it passes from `a` to `b` is the load on `a`."""

    a: P = flange("One end")
    b: P = flange("The other end")

    @property
    def _slip(self) -> Expression:
        return self.a.speed - self.b.speed

    def passes(self, value: Expression) -> Equations:
        yield load(self.a) == value
        yield load(self.a) + load(self.b) == 0


class Housed(Law[P]):
    """A part that reacts against a housing, which is the ground until it is connected."""

    housing: P = flange("Takes the reaction; it is the ground unless connected")

    def relative(self, port: P) -> Expression:
        """A port's speed as seen from the housing."""
        return port.speed - self.housing.speed if self.housing.connected else port.speed

    def reacts(self, *ports: P) -> Equations:
        """The housing balances the loads on `ports`."""
        if self.housing.connected:
            yield sum(map(load, ports), load(self.housing)) == 0
        else:
            yield self.housing.speed == 0


class Mounted(Housed[P]):
    """A part without inertia that acts between one port and its housing."""

    port: P = flange("Where the part acts")

    @property
    def _slip(self) -> Expression:
        return self.relative(self.port)

    def passes(self, value: Expression) -> Equations:
        yield load(self.port) == value
        yield from self.reacts(self.port)
