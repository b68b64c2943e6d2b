"""Tires that slip. The slip is a state, so nothing divides by speed and a parked tire is a damped spring."""

from typing import Any

from casadi import atan, fabs, fmax

from acausal import (
    Equations,
    Expression,
    Input,
    Output,
    Parameter,
    Variable,
    der,
    lost,
    no_event,
    prefer,
)
from components.shapes import clip
from components.vehicle.laws import starts_at_zero
from components.vehicle.tires import curves
from components.vehicle.tires.base import Tire
from components.vehicle.tires.contact import Contact, TireForces

SHORTEST_RELAXATION = 0.01


class SlipTire(Tire):
    """Base of the tires that slip. A new one defines `law` and `relaxation`."""

    low_speed = Parameter(1.0, unit="m/s", above=0, description="Below it the standstill terms fade in")
    damping_time = Parameter(0.01, unit="s", min=0, description="Damping over stiffness at standstill")
    release_speed = Parameter(
        10.0, unit="m/s", min=0, description="How fast excess slip unwinds at standstill"
    )
    held_slip = Parameter(0.1, above=0, description="Largest slip that a standing tire keeps")
    standstill_length = Parameter(
        0.05, unit="m", min=SHORTEST_RELAXATION, description="Longest relaxation length at standstill"
    )
    slip = Output(nominal=0.1, description=Tire.slip.description)

    def law(self, contact: Contact) -> TireForces:
        """The steady forces. They must be continuous, and zero at zero load."""
        raise NotImplementedError(f"{type(self).__name__} must define law(contact).")

    def relaxation(self, contact: Contact) -> tuple[Expression, Expression]:
        """The longitudinal and the lateral relaxation length. `contact` has no slip."""
        raise NotImplementedError(f"{type(self).__name__} must define relaxation(contact).")

    def forces(
        self,
        slip: Any = 0.0,
        load: Any = None,
        slip_angle: Any = 0.0,
        camber: Any = 0.0,
        speed: Any = 20.0,
        *,
        pressure: Any = None,
        friction_scale: Any = None,
    ) -> TireForces:
        """The steady `.fx`, `.fy`, `.mz` and `.mx`, for numbers or arrays that broadcast together.

        `load`, `pressure` and `friction_scale` default to the tire's own.
        """
        given = {"slip": slip, "load": load, "slip_angle": slip_angle, "camber": camber, "speed": speed}
        return curves.steady_forces(self, {**given, "pressure": pressure, "friction_scale": friction_scale})

    def plot(self, loads: Any = None, *, axes: Any = None, **conditions: Any) -> Any:
        """Plot the steady curves at some loads, under the `conditions` of `forces`. Returns the axes."""
        return curves.plot(self, loads, axes, conditions)

    def _contact(self) -> Contact:
        load, speed = fmax(self.load, 0), self.hub.speed
        still = Contact(
            0, 0, load, self.camber, speed, 0, self.pressure, self.friction_scale, self.rolling_radius
        )
        return still._replace(sliding_speed=self.sliding_speed)

    def _standstill(self) -> Expression:
        """1 at rest, falling to 0 at `low_speed`."""
        return fmax(1 - fabs(self.hub.speed) / self.low_speed, 0)

    def _relax(
        self, state: Expression, sliding: Expression, length: Expression, held: Expression
    ) -> tuple[Expression, Expression]:
        """The rate of a slip state, and the slip that the force law sees."""
        e = self._standstill()
        unwinding = e * self.release_speed * (state - clip(state, held))
        rate = (sliding - fabs(self.hub.speed) * state - unwinding) / fmax(length, SHORTEST_RELAXATION)
        return rate, state + e * self.damping_time * rate

    def _respond(self, contact: Contact) -> Equations:
        yield self.fx == no_event(self.law(contact).fx)

    def equations(self) -> Equations:
        yield from super().equations()
        contact = self._contact()
        length = self.relaxation(contact)[0]
        # A long relaxation length would make the standing tire so soft that it throws the vehicle back.
        length -= (1 - (1 - self._standstill()) ** 4) * fmax(length - self.standstill_length, 0)
        rate, slip = self._relax(self.slip, self.sliding_speed, length, self.held_slip)
        yield der(self.slip) == rate
        yield from self._respond(contact._replace(slip=slip))
        yield prefer(self.sliding_speed == 0, unless=[self.shaft.speed, self.hub.speed])
        yield starts_at_zero(self.slip)
        # The loss includes the small elastic energy of the carcass, so it can be briefly negative.
        yield lost(self.count * self.fx * self.sliding_speed)


class LongitudinalTire(SlipTire):
    """Base of the tires that give a longitudinal force only. A new one defines `force`."""

    relaxation_length = Parameter(0.5, unit="m", min=0, description="Distance over which the slip builds up")
    max_slip = Parameter(1.5, above=0, description="Beyond it the force stays the same")

    def force(self, contact: Contact) -> Expression:
        """The steady longitudinal force. It must be continuous, and zero at zero load."""
        raise NotImplementedError(f"{type(self).__name__} must define force(contact).")

    def law(self, contact: Contact) -> TireForces:
        return TireForces(self.force(contact._replace(slip=clip(contact.slip, self.max_slip))))

    def relaxation(self, contact: Contact) -> tuple[Expression, Expression]:
        return self.relaxation_length, 0


class CorneringTire(SlipTire):
    """Base of the tires that also give a side force and moments, for a given lateral motion."""

    lateral_speed = Input(0.0, unit="m/s", description="The hub's speed to the left")
    yaw_rate = Input(0.0, unit="rad/s", description="The wheel's rate of turning to the left")
    held_lateral_slip = Parameter(0.3, above=0, description="Largest lateral slip that a standing tire keeps")
    lateral_slip = Variable(nominal=0.1, description="Tangent of the slip angle")
    slip_angle = Output(unit="rad", description="Slip angle; positive when the hub drifts left")
    fy = Output(unit="N", description="Force on the axle to the left")
    mx = Output(unit="N*m", description="Overturning moment")
    mz = Output(unit="N*m", description="Aligning moment")

    def _respond(self, contact: Contact) -> Equations:
        length = self.relaxation(contact._replace(slip=0))[1]
        rate, slip = self._relax(self.lateral_slip, self.lateral_speed, length, self.held_lateral_slip)
        yield der(self.lateral_slip) == rate
        yield starts_at_zero(self.lateral_slip)
        yield self.slip_angle == atan(self.lateral_slip)
        forces = self.law(contact._replace(lateral_slip=slip, yaw_rate=self.yaw_rate))
        for name, value in forces._asdict().items():
            yield getattr(self, name) == no_event(value)
