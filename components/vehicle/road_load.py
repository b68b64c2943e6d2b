"""A whole vehicle as one mass with coast-down coefficients."""

import math
from typing import Any, Self

from casadi import fabs, fmax, fmin, sign

from acausal import (
    Component,
    Equations,
    Expression,
    Input,
    ModelError,
    Output,
    Parameter,
    System,
    TranslationalPort,
    der,
    friction,
    lost,
    no_event,
    stored,
    supplied,
)
from components.shapes import clip
from components.translational import ForceSource, SpeedSource
from components.units import KMH, MPH, POUND, POUND_FORCE
from components.vehicle.body import InfoBody
from components.vehicle.laws import in_unit


class RoadLoad(InfoBody):
    """Base of the bodies whose resistance is a + b v + c v^2."""

    mass = 1200.0
    a = Parameter(196.0, unit="N", min=0, description="Constant resistance")
    b = Parameter(2.232, unit="N*s/m", description="Resistance per speed; a fitted one may be negative")
    c = Parameter(0.389, unit="N*s^2/m^2", min=0, description="Resistance per squared speed")
    drag = Output(unit="N", description="Resistance without the grade")
    road_load = Output(unit="N", description="Resistance with the grade")
    force = Output(unit="N", description="Total tractive force")
    power = Output(unit="W", description="Total tractive power")
    road_power = Output(unit="W", description="Power of the road load")

    def balance(self, dry: Expression) -> Equations:
        """The force balance, given the signed constant term."""
        v = self.speed
        yield self.drag == dry + self.b * v + self.c * v * fabs(v)
        yield self.road_load == self.drag + self.grade_force
        yield self.force == self.mass * self.acceleration + self.road_load
        yield self.power == self.force * v
        yield self.road_power == self.road_load * v
        yield from self.travel()
        yield from self.info(self.force, self.drag)


class RoadLoadBody(RoadLoad):
    """A vehicle as one mass: force = m dv/dt + a + b v + c v^2 + m g sin(grade).

    The resistance opposes motion in either direction, and `a` holds the vehicle at rest like dry friction.
    """

    port = TranslationalPort("Where the tractive force acts")

    def __init__(
        self, mass: Any = None, a: Any = None, b: Any = None, c: Any = None, grade: Any = None, **values: Any
    ) -> None:
        leading = {"mass": mass, "a": a, "b": b, "c": c, "grade": grade}
        super().__init__(**{name: v for name, v in leading.items() if v is not None}, **values)

    @classmethod
    def from_epa(cls, a: Any, b: Any, c: Any, *, weight: Any = None, **values: Any) -> Self:
        """From target coefficients in lbf, lbf/mph and lbf/mph^2. Give `weight` in lb or `mass` in kg."""
        if (weight is None) == ("mass" not in values):
            raise ModelError("from_epa() takes either weight= in lb or mass= in kg.")
        if weight is not None:
            values["mass"] = in_unit(weight, "lb", "weight") * POUND
        a, b, c = in_unit(a, "lbf", "a"), in_unit(b, "lbf/mph", "b"), in_unit(c, "lbf/mph^2", "c")
        return cls(a=a * POUND_FORCE, b=b * POUND_FORCE / MPH, c=c * POUND_FORCE / MPH**2, **values)

    @classmethod
    def from_wltp(cls, f0: Any, f1: Any, f2: Any, *, mass: Any, **values: Any) -> Self:
        """From coefficients in N, N/(km/h) and N/(km/h)^2."""
        f1, f2 = in_unit(f1, "N/(km/h)", "f1"), in_unit(f2, "N/(km/h)^2", "f2")
        return cls(mass, f0, f1 / KMH, f2 / KMH**2, **values)

    def driven_by(
        self,
        *,
        speed: Any = None,
        acceleration: Any = None,
        force: Any = None,
        power: Any = None,
        **limits: Any,
    ) -> System:
        """A system of a copy of this `body` and a `source` of speed, force or power.

        With an `acceleration` beside the speed, `body` is a `KinematicBody` and there is no source.
        `limits` are those of `TractivePower`.
        """
        chosen = sum(value is not None for value in (speed, force, power))
        if chosen != 1 or (acceleration is not None and speed is None) or (limits and power is None):
            raise ModelError(
                "driven_by() takes speed= (and acceleration=), force=, or power= (and its limits)."
            )
        system = System()
        if acceleration is not None:
            values = {name: self.given(name) for name in ("mass", "gravity", "grade", "a", "b", "c")}
            system.body = KinematicBody(**values, speed=speed, acceleration=acceleration, start=self.start)
            return system
        system.body = self.copy()
        if speed is not None:
            system.source = SpeedSource(speed=speed)
        elif force is not None:
            system.source = ForceSource(force=force)
        else:
            system.source = TractivePower(power=power, **limits)
        system.connect(system.source.port, system.body.port)
        return system

    def equations(self) -> Equations:
        yield self.speed == self.port.speed
        yield self.force == self.port.force
        yield self.acceleration == der(self.speed)
        yield from self.balance(friction(self.speed, self.a))
        yield stored(self.mass * self.speed**2 / 2 + self.potential_energy)
        yield lost(self.drag * self.speed)


class KinematicBody(RoadLoad):
    """The force that a `RoadLoadBody` needs at a given speed and acceleration, which need not agree."""

    speed = Input(unit="m/s", description="Speed along the road")
    acceleration = Input(unit="m/s^2", description="Acceleration along the road")

    def equations(self) -> Equations:
        yield from self.balance(self.a * no_event(sign(self.speed)))


class TractivePower(Component):
    """Pushes forward with a given power, or brakes if the power is negative.

    Below `low_speed` a push keeps the force it has there, and a braking force fades to zero, so the
    delivered power falls short.
    """

    port = TranslationalPort("What is pushed")
    power = Input(unit="W", description="Power asked for")
    max_force = Parameter(math.inf, unit="N", min=0, description="Limit of the force")
    low_speed = Parameter(0.1, unit="m/s", above=0, description="Speed below which the power falls short")
    force = Output(unit="N", description="Force delivered")

    def equations(self) -> Equations:
        v, low = self.port.speed, self.low_speed
        wanted = fmax(self.power, 0) / fmax(v, low) + fmin(self.power, 0) * v / fmax(v**2, low**2)
        yield self.force == clip(wanted, self.max_force)
        yield self.port.force == -self.force
        yield supplied(self.force * v)
