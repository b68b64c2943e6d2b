"""What all bodies share: travel along a graded road, and the Info bus that describes it."""

import math
from collections.abc import Sequence

from casadi import cos, sin

from acausal import Component, Equations, Expression, Input, Output, Parameter, Variable, der, report
from components.units import GRAVITY

STANDARD_GRAVITY = 9.80665


def bus(group: str, names: str, values: Sequence[Expression], unit: str, description: str) -> Equations:
    """Report one group of an Info bus. `names` is split at spaces."""
    for name, value in zip(names.split(), values, strict=True):
        yield report(f"{group}.{name}", value, unit, description)


class Body(Component):
    """Base of the bodies: a mass that travels along a graded road. Forward and uphill are positive."""

    mass = Parameter(unit="kg", above=0, description="Mass of the vehicle")
    gravity = Parameter(GRAVITY, unit="m/s^2", above=0, description="Acceleration of gravity")
    grade = Input(0.0, unit="rad", above=-math.pi / 2, below=math.pi / 2, description="Road angle, uphill")
    speed = Output(unit="m/s", description="Speed along the road")
    position = Output(unit="m", description="Position along the road")
    acceleration = Output(unit="m/s^2", description="Acceleration along the road")
    elevation = Variable(unit="m", description="Height gained")

    @property
    def grade_force(self) -> Expression:
        """The part of the weight that pulls downhill."""
        return self.mass * self.gravity * sin(self.grade)

    @property
    def normal_weight(self) -> Expression:
        """The part of the weight that presses on the road."""
        return self.mass * self.gravity * cos(self.grade)

    @property
    def potential_energy(self) -> Expression:
        return self.mass * self.gravity * self.elevation

    def travel(self, raising: Expression = 0) -> Equations:
        """`raising` is power that lifts the body other than by climbing the road."""
        yield der(self.position) == self.speed
        yield der(self.elevation) == self.speed * sin(self.grade) + raising / (self.mass * self.gravity)


class InfoBody(Body):
    """A body with an Info bus. Its axes are x forward, y right and z down."""

    foreshortening = Variable(unit="m", description="Distance along the road less its horizontal part")

    def info(
        self,
        applied: Expression,
        drag: Expression,
        *,
        pressing: Expression = 0,
        lift: Expression = 0,
        heave: Sequence[Expression] = (0, 0, 0),
        pitch: Expression = 0,
    ) -> Equations:
        """The bus. `heave` is the upward displacement, speed and acceleration."""
        v, m, a = self.speed, self.mass, self.acceleration
        c, s = cos(self.grade), sin(self.grade)
        z, z_rate, z_acceleration = heave
        yield der(self.foreshortening) == v * (1 - c)
        place = self.position - self.foreshortening - z * s, 0, -self.elevation - z * c
        velocity = v * c - z_rate * s, 0, -v * s - z_rate * c
        felt = a / STANDARD_GRAVITY, 0, -z_acceleration / STANDARD_GRAVITY
        yield from bus("InertFrm.Cg.Disp", "X Y Z", place, "m", "Earth-fixed position")
        yield from bus("InertFrm.Cg.Vel", "Xdot Ydot Zdot", velocity, "m/s", "Earth-fixed velocity")
        yield from bus("InertFrm.Cg.Ang", "phi theta psi", (0, self.grade + pitch, 0), "rad", "Attitude")
        yield from bus("BdyFrm.Cg.Disp", "x y z", (self.position, 0, -z), "m", "Position in road axes")
        yield from bus("BdyFrm.Cg.Vel", "xdot ydot zdot", (v, 0, -z_rate), "m/s", "Velocity in road axes")
        yield from bus("BdyFrm.Cg.Acc", "ax ay az", felt, "standard_gravity", "Acceleration in road axes")
        forces = {
            "Body": ((m * a, 0, -m * z_acceleration), "Net force"),
            "Ext": ((applied, 0, pressing), "Applied force"),
            "Drag": ((-drag, 0, -lift), "Drag force"),
            "Grvty": ((-self.grade_force, 0, self.normal_weight), "Weight"),
        }
        for group, (values, description) in forces.items():
            yield from bus(f"BdyFrm.Forces.{group}", "Fx Fy Fz", values, "N", description)
        yield report("BdyFrm.Pwr.PwrExt", applied * v, "W", "Power of the applied force")
        yield report("BdyFrm.Pwr.Drag", drag * v, "W", "Power lost to drag")
        yield report("PwrInfo.PwrTrnsfrd.PwrFxExt", applied * v, "W", "Power of the applied force")
        yield report("PwrInfo.PwrNotTrnsfrd.PwrFxDrag", -drag * v, "W", "Power of drag")
        climbing = self.grade_force * v + self.normal_weight * z_rate
        yield report("PwrInfo.PwrStored.PwrStoredGrvty", climbing, "W", "Rate of potential energy")
        yield report("PwrInfo.PwrStored.PwrStoredxdot", m * v * a, "W", "Rate of kinetic energy")
