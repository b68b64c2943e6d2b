"""A vehicle as the four classical terms of driving resistance."""

from typing import Any, Self

from casadi import SX, fabs

from acausal import (
    Equations,
    Input,
    Output,
    Parameter,
    TranslationalPort,
    der,
    friction,
    lost,
    require,
    stored,
    supplied,
)
from components.shapes import look_up
from components.vehicle.body import Body
from components.vehicle.laws import in_unit


class DrivingResistance(Body):
    """The port's force is the sum of the rolling, air, grade and acceleration resistances.

    The last is the vehicle's inertia, so put no other mass on the port for it.
    """

    port = TranslationalPort("Where the tractive force acts")
    mass = 1500.0
    gravity = 9.8
    rolling_coefficient = Parameter(
        0.015, description="A number, a Table of speed in m/s, or a polynomial's coefficients, constant first"
    )
    drag_coefficient = Parameter(0.32, min=0, description="Air drag coefficient")
    frontal_area = Parameter(2.2, unit="m^2", min=0, description="Frontal area")
    air_density = Parameter(2 * 3.6**2 / 21.15, unit="kg/m^3", min=0, description="Density of the air")
    rotating_mass_factor = Parameter(1.15, min=1, description="Inertia, with the rotating parts, over mass")
    wind = Input(0.0, unit="m/s", description="Wind along the road; a tailwind is positive")
    rolling_resistance = Output(unit="N", description="Rolling resistance")
    air_resistance = Output(unit="N", description="Air resistance")
    grade_resistance = Output(unit="N", description="Grade resistance")
    acceleration_resistance = Output(unit="N", description="Acceleration resistance")
    resistance = Output(unit="N", description="The sum of the four")

    @classmethod
    def from_inertias(
        cls,
        *,
        wheel_inertia: Any,
        wheel_radius: Any,
        engine_inertia: Any = 0.0,
        ratio: Any = 1.0,
        efficiency: Any = 1.0,
        **values: Any,
    ) -> Self:
        """Derive the rotating-mass factor. `wheel_inertia` is that of all wheels together."""
        body, radius = cls(**values), in_unit(wheel_radius, "m", "wheel_radius", above=0)
        gearing = in_unit(ratio, "", "ratio") ** 2 * in_unit(efficiency, "", "efficiency", above=0, max=1)
        inertia = in_unit(wheel_inertia, "kg*m^2", "wheel_inertia", min=0)
        inertia += in_unit(engine_inertia, "kg*m^2", "engine_inertia", min=0) * gearing
        body.rotating_mass_factor = 1 + inertia / (body.mass * radius**2)
        return body

    def equations(self) -> Equations:
        v, air, inertia = self.speed, self.speed - self.wind, self.rotating_mass_factor * self.mass
        terms: list[Any] = SX(look_up(self.rolling_coefficient, fabs(v))).elements()
        yield require(terms[0] >= 0, "rolling_coefficient must not be negative.")
        coefficient = sum(term * fabs(v) ** n for n, term in enumerate(terms))
        area = self.drag_coefficient * self.frontal_area
        yield v == self.port.speed
        yield self.acceleration == der(v)
        yield self.rolling_resistance == friction(v, coefficient * self.normal_weight)
        yield self.air_resistance == self.air_density / 2 * area * air * fabs(air)
        yield self.grade_resistance == self.grade_force
        yield self.acceleration_resistance == inertia * self.acceleration
        steady = self.rolling_resistance + self.air_resistance + self.grade_resistance
        yield self.resistance == steady + self.acceleration_resistance
        yield self.port.force == self.resistance
        yield from self.travel()
        yield stored(inertia * v**2 / 2 + self.potential_energy)
        yield lost(self.rolling_resistance * v + self.air_resistance * air)
        yield supplied(-self.air_resistance * self.wind)
