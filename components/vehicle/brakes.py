"""Friction brakes that truly lock. Each works in a `Wheel`, or alone on any shaft."""

import math

from casadi import cos, fabs, fmax, sin

from acausal import Equations, Expression, Input, Parameter, report, require
from components.units import BAR, RPM
from components.vehicle.dry_friction import ShaftFriction
from components.vehicle.laws import table_of


class WheelBrake(ShaftFriction):
    """Base of the brakes. A new one defines `limits`."""

    pressure = Input(0.0, unit="Pa", description="Line pressure; a negative one counts as zero")

    def limits(self, pressure: Expression, speed: Expression) -> tuple[Expression, Expression]:
        """The size of the torque while sliding at `speed`, and the most that it holds at rest."""
        raise NotImplementedError(f"{type(self).__name__} must define limits(pressure, speed).")

    def equations(self) -> Equations:
        yield from self.resist(*self.limits(fmax(self.pressure, 0), self.shaft.speed))


class LinedBrake(WheelBrake):
    """Base of the brakes with a kinetic and a static coefficient of friction."""

    kinetic_friction = Parameter(0.2, above=0, description="The lining's coefficient of friction in motion")
    static_friction = Parameter(0.3, above=0, description="The lining's coefficient of friction at rest")

    def equations(self) -> Equations:
        message = "static_friction must be at least kinetic_friction."
        yield require(self.static_friction >= self.kinetic_friction, message)
        yield from super().equations()


class DiscBrake(LinedBrake):
    """Torque = friction x pressure x piston area x mean radius x pads."""

    bore = Parameter(0.05, unit="m", above=0, description="Diameter of the piston")
    mean_radius = Parameter(0.177, unit="m", above=0, description="Mean of the pad's inner and outer radii")
    pads = Parameter(2.0, above=0, description="Number of pads")

    def limits(self, pressure: Expression, speed: Expression) -> tuple[Expression, Expression]:
        moment = pressure * math.pi / 4 * self.bore**2 * self.mean_radius * self.pads
        return self.kinetic_friction * moment, self.static_friction * moment


class DrumBrake(LinedBrake):
    """One cylinder that presses a leading and a trailing shoe, with a sine distribution of pressure.

    After Shigley's Mechanical Engineering Design, chapter 16. The shoes swap roles in reverse.
    """

    bore = Parameter(0.0508, unit="m", above=0, description="Diameter of the cylinder")
    hinge_distance = Parameter(0.123, unit="m", above=0, description="From the drum's centre to the hinge")
    actuator_distance = Parameter(0.212, unit="m", above=0, description="From the hinge to the actuator")
    drum_radius = Parameter(0.15, unit="m", above=0, description="Inner radius of the drum")
    lining_start = Parameter(0.0, unit="rad", min=0, description="Angle from the hinge to the lining's start")
    lining_end = Parameter(
        math.radians(126), unit="rad", max=math.pi, description="Angle from the hinge to the lining's end"
    )

    def _arms(self) -> tuple[Expression, Expression, Expression]:
        """The lining's moments for unit pressure: normal and frictional at the hinge, and on the drum."""
        a, r, start, end = self.hinge_distance, self.drum_radius, self.lining_start, self.lining_end
        drum = r * (cos(start) - cos(end))
        normal = a * ((end - start) / 2 - (sin(2 * end) - sin(2 * start)) / 4)
        return normal, drum - a / 2 * (sin(end) ** 2 - sin(start) ** 2), drum

    def shoes(self, pressure: Expression, mu: Expression) -> tuple[Expression, Expression]:
        """The torques of the leading and the trailing shoe."""
        normal, frictional, drum = self._arms()
        moment = mu * pressure * math.pi / 4 * self.bore**2 * self.actuator_distance * drum
        return moment / (normal - mu * frictional), moment / (normal + mu * frictional)

    def limits(self, pressure: Expression, speed: Expression) -> tuple[Expression, Expression]:
        sliding, static = (self.shoes(pressure, mu) for mu in (self.kinetic_friction, self.static_friction))
        return sum(sliding), sum(static)

    def equations(self) -> Equations:
        normal, frictional, _ = self._arms()
        yield require(self.lining_end > self.lining_start, "lining_end must be above lining_start.")
        yield require(
            self.static_friction * fabs(frictional) < normal,
            "The leading shoe locks by itself. Lower static_friction, or move the hinge outwards.",
        )
        yield from super().equations()
        leading, trailing = self.shoes(fmax(self.pressure, 0), self.kinetic_friction)
        yield report("leading_torque", leading, "N*m", "Sliding torque of the leading shoe")
        yield report("trailing_torque", trailing, "N*m", "Sliding torque of the trailing shoe")


class MappedBrake(LinedBrake):
    """Sliding torque from a table. It holds the torque at zero speed times static over kinetic friction."""

    torque_map = Parameter(unit="N*m", min=0, description="Table over (pressure in bar, speed in rpm)")

    def limits(self, pressure: Expression, speed: Expression) -> tuple[Expression, Expression]:
        table, bar = table_of(self, "torque_map", "bar", "rpm"), pressure / BAR
        return table(bar, fabs(speed) / RPM), table(bar, 0) * self.static_friction / self.kinetic_friction
