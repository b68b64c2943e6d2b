"""A wheel's vertical motion, which turns the axle's load into the tire's. Up is positive."""

from casadi import fmax, fmin

from acausal import (
    Equations,
    Expression,
    Input,
    Output,
    Parameter,
    Table,
    TranslationalPort,
    Variable,
    der,
    lost,
    no_event,
    prefer,
    report,
    stored,
    supplied,
    when,
)
from components.units import GRAVITY
from components.vehicle.dry_friction import PerWheel
from components.vehicle.laws import starts_at_zero, table_of


class Vertical(PerWheel):
    """Base of the vertical models. A new one adds equations for `load`, `deflection` and `height`."""

    port = TranslationalPort("The hub's vertical motion; the body presses with a negative force")
    extra_load = Input(0.0, unit="N", description="Downward force on the hub beside that of the port")
    ground_height = Input(0.0, unit="m", description="Height of the ground")
    pressure = Input(220000.0, unit="Pa", above=0, description="Inflation pressure")
    axle_load = Output(unit="N", description="Whole downward force on the hub")
    load = Output(unit="N", description="Normal force between tire and ground")
    deflection = Output(unit="m", description="Compression of the tire")
    height = Output(unit="m", description="Height of the hub; 0 where the unloaded tire touches level ground")

    def equations(self) -> Equations:
        yield self.axle_load == self.extra_load - self.port.force / self.count
        yield self.port.speed == der(self.height)
        yield report("lift_off", no_event(self.load <= 0), "", "1 while the tire carries no load")
        yield supplied(-self.count * self.extra_load * self.port.speed)


class RigidVertical(Vertical):
    """No vertical motion of its own: the hub follows the ground, and the tire carries the axle's load."""

    def equations(self) -> Equations:
        yield from super().equations()
        yield self.height == self.ground_height
        yield self.deflection == 0
        yield self.load == fmax(self.axle_load, 0)
        yield supplied(self.count * self.axle_load * self.port.speed)


class MappedVertical(Vertical):
    """The wheel's mass on a tire spring and damper from tables. It can leave the ground.

    It starts at rest under its load. The tables continue their slopes in deflection and rate.
    """

    mass = Parameter(10.0, unit="kg", above=0, description="Unsprung mass; it adds to the weight only")
    gravity = Parameter(GRAVITY, unit="m/s^2", min=0, description="Acceleration of gravity")
    stiffness_map = Parameter(
        Table(([0, 0.01, 0.1], [1e4, 1e6]), [[0, 0], [1e3, 1e4], [1e4, 1e5]]),
        unit="N",
        description="Spring force over (deflection in m, pressure in Pa)",
    )
    damping_map = Parameter(
        Table(([-20, 0, 20], [1e4, 1e6]), [[500, 250], [0, 0], [-500, -250]]),
        unit="N",
        description="Upward damper force over (upward speed above the ground in m/s, pressure in Pa)",
    )
    rated_load = Parameter(1e4, unit="N", above=0, description="Passing it is listed as the event overload")
    height = Output(unit="m", nominal=0.01, description=Vertical.height.description)
    spring_work = Variable(unit="J", description="Work done on the spring since the start")

    def equations(self) -> Equations:
        def force(name: str, axis: str, x: Expression) -> Expression:
            table = table_of(self, name, axis, "pressure", extend=True)
            return table(x, fmin(fmax(self.pressure, table.axes[1][0]), table.axes[1][-1]))

        yield from super().equations()
        speed, ground_speed = self.port.speed, der(self.ground_height)
        yield self.deflection == fmax(self.ground_height - self.height, 0)
        spring = no_event(force("stiffness_map", "deflection", self.deflection) * (self.deflection > 0))
        damper = force("damping_map", "rate", speed - ground_speed)
        yield self.load == fmax(spring + fmin(spring, damper), 0)
        yield self.mass * der(speed) == self.load - self.axle_load - self.mass * self.gravity
        yield der(self.spring_work) == spring * (ground_speed - speed)
        yield starts_at_zero(speed - ground_speed)
        resting = force("stiffness_map", "deflection", self.ground_height - self.height)
        yield prefer(resting == self.axle_load + self.mass * self.gravity, unless=[self.height])
        yield when(self.load > self.rated_load, name="overload")
        yield stored(
            self.count * (self.mass * (speed**2 / 2 + self.gravity * self.height) + self.spring_work)
        )
        yield lost(self.count * (self.load - spring) * (ground_speed - speed))
        yield supplied(self.count * self.load * ground_speed)
