"""Bodies with wind, lift and pitch moment. They have no rolling resistance: the wheels supply it."""

from collections.abc import Sequence

from casadi import fmax, fmin

from acausal import (
    Equations,
    Expression,
    Input,
    Option,
    Output,
    Parameter,
    Table,
    Variable,
    der,
    lost,
    no_event,
    prefer,
    report,
    stored,
    supplied,
)
from components.vehicle.body import InfoBody, bus
from components.vehicle.laws import starts_at_zero, table_of
from components.vehicle.two_axle import RigidBody, TwoAxleBody


class AerodynamicBody(TwoAxleBody, InfoBody):
    """Base of the bodies with lift, pitch moment and outside loads."""

    lift_coefficient = Parameter(0.0, description="Air lift coefficient; positive lifts")
    pitch_coefficient = Parameter(0.0, description="Air pitch moment coefficient; positive raises the nose")
    air_pressure = Parameter(101325.0, unit="Pa", min=0, description="Absolute pressure of the air")
    air_temperature = Input(273.0, unit="K", above=0, description="Temperature of the air")
    gas_constant = Parameter(287.058, unit="J/(kg*K)", above=0, description="Specific gas constant of air")
    front_wheels = Parameter(2.0, above=0, description="Number of wheels on the front axle")
    rear_wheels = Parameter(2.0, above=0, description="Number of wheels on the rear axle")
    external_force = Input(0.0, unit="N", description="Forward force at the centre of mass")
    external_load = Input(0.0, unit="N", description="Downward force at the centre of mass")
    external_moment = Input(0.0, unit="N*m", description="Nose-up moment")
    lift = Output(unit="N", description="Air lift")
    air_moment = Output(unit="N*m", description="Nose-up moment of the air")

    @property
    def pressing_force(self) -> Expression:
        return self.normal_weight + self.external_load - self.lift

    @property
    def pitch_moment(self) -> Expression:
        return self.cg_height * self.traction + self.air_moment + self.external_moment

    def advance(self, heave: Sequence[Expression] = (0, 0, 0), pitch: Expression = 0) -> Equations:
        """The air's forces, the balance along the road and the Info bus."""
        density = self.air_pressure / (self.gas_constant * self.air_temperature)
        thrust = density / 2 * self.frontal_area * self.air_speed**2
        applied = self.traction + self.external_force
        yield from self.air_drag(density)
        yield self.lift == thrust * self.lift_coefficient
        yield self.air_moment == thrust * self.pitch_coefficient * self.wheelbase
        yield self.mass * self.acceleration == applied - self.drag - self.grade_force
        yield supplied(self.external_force * self.speed)
        yield stored(self.mass * self.speed**2 / 2 + self.potential_energy)
        yield report("air_density", density, "kg/m^3", "Density of the air")
        yield from self.info(
            self.external_force,
            self.drag,
            pressing=self.external_load,
            lift=self.lift,
            heave=heave,
            pitch=pitch,
        )
        for name, group, letter, port, load, wheels in (
            ("front", "FrntAxl", "F", self.front, self.front_load, self.front_wheels),
            ("rear", "RearAxl", "R", self.rear, self.rear_load, self.rear_wheels),
        ):
            yield report(f"{name}_wheel_load", load / wheels, "N", f"Normal force on each {name} wheel")
            yield from bus(f"BdyFrm.Forces.{group}", "Fx Fy Fz", (port.force, 0, -load), "N", "Axle force")
            yield report(f"PwrInfo.PwrTrnsfrd.PwrFw{letter}x", port.power(), "W", f"Power of the {name} axle")


class LongitudinalBody(AerodynamicBody, RigidBody):
    """The body with one degree of freedom: it moves along the road, and statics gives the axle loads."""

    mass = 1500.0
    frontal_area = 4.0

    def equations(self) -> Equations:
        yield from self.advance()
        yield from self.stand(self.pressing_force, self.pitch_moment)


def _spring(scale: float) -> Table:
    strokes, forces = [-0.005, -0.0001, 0, 0.2, 0.2001, 0.2051], [-50, -1, 0, 2, 3, 52]
    return Table(strokes, [scale * force for force in forces], outside="extend")


_DAMPER = Table([-10, -1, -0.1, 0, 0.1, 1, 10], [-1e4, -100, -10, 0, 10, 100, 1e4], outside="extend")


class SuspendedBody(AerodynamicBody):
    """The body with three degrees of freedom: it also heaves and pitches, by small angles, on its suspension.

    It starts at rest on its springs. The tables are for one wheel, and continue their end slopes.
    An axle whose support is open stands at `front_ground` or `rear_ground`.
    """

    mass = 1200.0
    lift_coefficient = 0.1
    pitch_coefficient = 0.1
    pitch_inertia = Parameter(3500.0, unit="kg*m^2", above=0, description="Moment of inertia in pitch")
    suspension = Option("tables", choices=("tables", "inputs"), description="inputs leaves the tables out")
    front_spring = Parameter(_spring(15000), unit="N", description="Force over compression in m")
    rear_spring = Parameter(_spring(10000), unit="N", description="Force over compression in m")
    front_damper = Parameter(_DAMPER, unit="N", description="Force over rate of compression in m/s")
    rear_damper = Parameter(_DAMPER, unit="N", description="Force over rate of compression in m/s")
    front_actuator = Input(0.0, unit="N", description="Further suspension force at each front wheel")
    rear_actuator = Input(0.0, unit="N", description="Further suspension force at each rear wheel")
    front_ground = Input(0.0, unit="m", description="Height added to that of the front support")
    rear_ground = Input(0.0, unit="m", description="Height added to that of the rear support")
    heave = Output(unit="m", nominal=0.1, description="Height above that with unloaded springs")
    pitch = Output(unit="rad", nominal=0.1, description="Nose-up angle from the road")
    front_rise = Variable(unit="m", description="How far the front support has risen")
    rear_rise = Variable(unit="m", description="How far the rear support has risen")
    front_stroke = Output(unit="m", description="Compression of the front suspension")
    rear_stroke = Output(unit="m", description="Compression of the rear suspension")
    suspension_work = Variable(unit="J", description="Work on the springs and the weight since the start")

    def equations(self) -> Equations:
        z, phi = self.heave, self.pitch
        yield self.acceleration == der(self.speed)
        yield from self.travel()
        yield from self.advance((z, der(z), der(der(z))), phi)
        forces, resting, storing, heating = [], [], 0, 0
        for end, arm in ("front", self.front_distance), ("rear", -self.rear_distance):
            port, support, load, wheels, ground, rise, stroke, actuator = (
                getattr(self, end + name)
                for name in ("", "_support", "_load", "_wheels", "_ground", "_rise", "_stroke", "_actuator")
            )
            rate = support.speed + der(ground) - der(z) - arm * der(phi)
            spring = damper = 0
            if self.suspension == "tables":
                spring = no_event(table_of(self, f"{end}_spring", "stroke", extend=True)(stroke))
                damper = no_event(table_of(self, f"{end}_damper", "rate", extend=True)(rate))
            force = wheels * (spring + damper + actuator)
            yield port.speed == self.speed + self.cg_height * der(phi)
            yield stroke == rise + ground - z - arm * phi
            yield load == fmax(force, 0)
            if support.connected:
                yield support.force == force
                yield der(rise) == support.speed
                yield starts_at_zero(rise)
            else:
                yield support.speed == 0
                yield rise == 0
            driven = force * der(ground) - wheels * actuator * rate
            yield supplied(driven)
            name = f"PwrInfo.PwrTrnsfrd.PwrFw{end[0].upper()}z"
            yield report(name, support.power() + driven, "W", "Power of the axle's rise and the actuators")
            forces.append(force)
            resting.append(wheels * (spring + actuator))
            storing, heating = storing + wheels * spring * rate, heating + wheels * damper * rate
        yield self.mass * der(der(z)) == self._net(*forces)[0]
        yield self.pitch_inertia * der(der(phi)) == self._net(*forces)[1]
        yield starts_at_zero(der(z))
        yield starts_at_zero(der(phi))
        if self.suspension == "tables":
            for net, motion in zip(self._net(*resting), (z, phi), strict=True):
                yield prefer(net == 0, unless=[motion])
        yield report("lift_off", no_event(fmin(*forces) <= 0), "", "1 while an axle has no load")
        yield from self._energy(storing, heating)

    def _net(self, front: Expression, rear: Expression) -> tuple[Expression, Expression]:
        """The net upward force and nose-up moment, for the axles' suspension forces."""
        moment = self.front_distance * front - self.rear_distance * rear + self.pitch_moment
        return front + rear - self.pressing_force, moment

    def _energy(self, springs: Expression, dampers: Expression) -> Equations:
        rising, pitching = der(self.heave), der(self.pitch)
        outside = (self.lift - self.external_load) * rising
        outside += (self.air_moment + self.external_moment) * pitching
        yield der(self.suspension_work) == springs + self.normal_weight * rising
        yield stored((self.mass * rising**2 + self.pitch_inertia * pitching**2) / 2 + self.suspension_work)
        yield lost(dampers)
        yield supplied(outside)
        for name, value, description in (
            ("PwrTrnsfrd.PwrHeavePitch", outside, "Power of lift, air moment, outside load and moment"),
            ("PwrNotTrnsfrd.PwrFsb", -dampers, "Power of the dampers"),
            ("PwrStored.PwrStoredzdot", self.mass * rising * der(rising), "Rate of kinetic energy in heave"),
            ("PwrStored.PwrStoredq", self.pitch_inertia * pitching * der(pitching), "The same in pitch"),
            ("PwrStored.PwrStoredFsFzSprng", springs, "Rate of the springs' energy"),
        ):
            yield report(f"PwrInfo.{name}", value, "W", description)
