"""Rigid bodies on two axles, with load transfer."""

from casadi import fabs, fmax, fmin

from acausal import (
    Equations,
    Expression,
    Input,
    Output,
    Parameter,
    TranslationalPort,
    Variable,
    der,
    friction,
    lost,
    no_event,
    report,
    stored,
    supplied,
)
from components.vehicle.body import Body
from components.vehicle.laws import is_zero, left_out


class TwoAxleBody(Body):
    """Base of the bodies on two axles. The supports may stay open, as on level ground with no wheels."""

    front = TranslationalPort("Where the front axle pushes, at road level")
    rear = TranslationalPort("Where the rear axle pushes, at road level")
    front_support = TranslationalPort("The front axle's vertical motion, up")
    rear_support = TranslationalPort("The rear axle's vertical motion, up")
    front_distance = Parameter(
        1.4, unit="m", above=0, description="From the centre of mass to the front axle"
    )
    rear_distance = Parameter(1.8, unit="m", above=0, description="From the centre of mass to the rear axle")
    cg_height = Parameter(0.35, unit="m", min=0, description="Height of the centre of mass above the ground")
    frontal_area = Parameter(2.0, unit="m^2", min=0, description="Frontal area")
    drag_coefficient = Parameter(0.3, min=0, description="Air drag coefficient")
    wind = Input(0.0, unit="m/s", description="Wind along the road; a tailwind is positive")
    drag = Output(unit="N", description="Air drag")
    front_load = Output(unit="N", description="Normal force on the whole front axle")
    rear_load = Output(unit="N", description="Normal force on the whole rear axle")

    @property
    def wheelbase(self) -> Expression:
        return self.front_distance + self.rear_distance

    @property
    def traction(self) -> Expression:
        return self.front.force + self.rear.force

    @property
    def air_speed(self) -> Expression:
        return self.speed - self.wind

    def air_drag(self, density: Expression) -> Equations:
        u = self.air_speed
        yield self.drag == density / 2 * self.frontal_area * self.drag_coefficient * u * fabs(u)
        yield lost(self.drag * u)
        yield supplied(-self.drag * self.wind)


class RigidBody(TwoAxleBody):
    """Base of the bodies that neither heave nor pitch, so that statics gives the axle loads."""

    # The guess marks this as the one unknown of the loop between load and traction.
    balancing_load = Variable(
        unit="N", guess=7000, nominal=1e4, description="Front load that balances the pitch moments"
    )

    def stand(self, weight: Expression, moment: Expression) -> Equations:
        """Share `weight` between the axles, under a nose-up `moment`."""
        pressing = fmax(weight, 0)
        yield self.front.speed == self.speed
        yield self.rear.speed == self.speed
        yield self.acceleration == der(self.speed)
        yield self.wheelbase * self.balancing_load == self.rear_distance * weight - moment
        yield self.front_load == fmin(fmax(self.balancing_load, 0), pressing)
        yield self.rear_load == pressing - self.front_load
        airborne = no_event(fmin(self.front_load, self.rear_load) <= 0)
        yield report(
            "lift_off", airborne, "", "1 while an axle has no load, and the model is out of its range"
        )
        raising = 0
        for support, load in (self.front_support, self.front_load), (self.rear_support, self.rear_load):
            yield (support.force == load if support.connected else support.speed == 0)
            raising += support.force * support.speed
        yield from self.travel(raising)


class FourWheelBody(RigidBody):
    """A rigid body with air drag, rolling resistance and load transfer.

    With wheels attached, leave `wheel_inertia` at zero. If they have rolling resistance, set
    `rolling_coefficient` to zero as well.
    """

    mass = 1540.0
    front_distance = 1.3
    rear_distance = 1.4
    cg_height = 0.4
    frontal_area = 2.4
    drag_coefficient = 0.27
    air_density = Parameter(1.2, unit="kg/m^3", min=0, description="Density of the air")
    drag_height = Parameter(0.0, unit="m", min=0, description="Height at which air drag transfers load")
    rolling_coefficient = Parameter(0.009, min=0, description="Rolling resistance for each unit of load")
    wheel_inertia = Parameter(0.0, unit="kg*m^2", min=0, description="Spin inertia of each of four wheels")
    wheel_radius = Parameter(0.32, unit="m", above=0, description="Radius that goes with wheel_inertia")
    rolling_force = Output(unit="N", description="Rolling resistance")
    resistance = Output(unit="N", description="Air drag, rolling resistance and the pull of the grade")

    def equations(self) -> Equations:
        yield from self.air_drag(self.air_density)
        if is_zero(self, "rolling_coefficient"):
            yield from left_out(self, "rolling_coefficient")
            yield self.rolling_force == 0
        else:
            yield self.rolling_force == friction(self.speed, self.rolling_coefficient * self.normal_weight)
        inertia = self.mass + 4 * self.wheel_inertia / self.wheel_radius**2
        yield self.resistance == self.drag + self.rolling_force + self.grade_force
        yield inertia * self.acceleration == self.traction - self.resistance
        moment = self.cg_height * (self.mass * self.acceleration + self.grade_force)
        yield from self.stand(self.normal_weight, moment + self.drag_height * self.drag)
        yield report("speed_kmh", 3.6 * self.speed, "km/h", "Speed along the road")
        yield stored(inertia * self.speed**2 / 2 + self.potential_energy)
        yield lost(self.rolling_force * self.speed)
