"""Rolling resistance: a dry friction moment on the wheel, so that a free wheel comes to rest and stays."""

from typing import Any, Self

from casadi import fabs, fmax, fmin, if_else

from acausal import Equations, Expression, Input, Parameter, Variable, der, prefer, require
from components.vehicle.dry_friction import ShaftFriction
from components.vehicle.laws import is_zero, left_out, power, table_of


class RollingResistance(ShaftFriction):
    """Base of the rolling resistances. A new one defines `moment`. A `Wheel` feeds the inputs."""

    load = Input(0.0, unit="N", description="Normal force on the tire")
    speed = Input(0.0, unit="m/s", description="Speed of the hub")
    radius = Input(0.3, unit="m", description="Rolling radius")
    pressure = Input(220000.0, unit="Pa", above=0, description="Inflation pressure")
    traction = Input(0.0, unit="N", description="Longitudinal force of the tire")
    camber = Input(0.0, unit="rad", description="Camber angle")
    relaxation_length = Parameter(0.0, unit="m", min=0, description="Distance over which the moment lags")
    low_speed = Parameter(1.0, unit="m/s", above=0, description="Least speed at which the lag proceeds")
    lagged = Variable(unit="N*m", description="The moment's size after the lag")

    def moment(self, load: Expression, speed: Expression) -> Expression:
        """The size of the steady moment, for a load and a speed that are not negative."""
        raise NotImplementedError(f"{type(self).__name__} must define moment(load, speed).")

    def equations(self) -> Equations:
        load, speed = fmax(self.load, 0), fabs(self.speed)
        steady = fmax(self.moment(load, speed), 0)
        if is_zero(self, "relaxation_length"):
            yield from left_out(self, "relaxation_length")
            yield self.lagged == steady
        else:
            rate = fmax(fmax(fabs(self.shaft.speed) * self.radius, speed), self.low_speed)
            yield self.relaxation_length * der(self.lagged) == rate * (steady - self.lagged)
            yield prefer(self.lagged == steady, unless=[self.lagged])
        yield from self.resist(fmin(self.lagged, self.radius * load), self.sliding)


class ConstantRolling(RollingResistance):
    """Moment = coefficient x load x radius."""

    coefficient = Parameter(0.01, min=0, description="Resisting force for each unit of load")

    def moment(self, load: Expression, speed: Expression) -> Expression:
        return self.coefficient * load * self.radius


class J2452Rolling(RollingResistance):
    """The form of SAE J2452: force = (a + b v + c v^2) load^beta pressure^alpha, in N, Pa and m/s."""

    a = Parameter(unit="N", description="Constant term")
    b = Parameter(unit="N*s/m", description="Term in speed")
    c = Parameter(unit="N*s^2/m^2", description="Term in squared speed")
    pressure_exponent = Parameter(description="alpha, the exponent of the pressure in Pa")
    load_exponent = Parameter(above=0, description="beta, the exponent of the load in N")

    @classmethod
    def from_kpa_kmh(cls, a: float, b: float, c: float, *, pressure_exponent: float, **values: Any) -> Self:
        """From coefficients fitted with pressure in kPa and speed in km/h."""
        k = 1000.0**-pressure_exponent
        return cls(a=a * k, b=b * k * 3.6, c=c * k * 3.6**2, pressure_exponent=pressure_exponent, **values)

    def moment(self, load: Expression, speed: Expression) -> Expression:
        scale = power(load, self.load_exponent) * self.pressure**self.pressure_exponent
        return self.radius * (self.a + self.b * speed + self.c * speed**2) * scale


class ISO28580Rolling(RollingResistance):
    """The form of ISO 28580: a measured coefficient, corrected for temperature and parasitic loss."""

    coefficient = Parameter(10.0, unit="N/kN", min=0, description="Measured rolling resistance coefficient")
    thermal_factor = Parameter(0.008, unit="1/K", description="Correction for each kelvin")
    temperature = Input(298.15, unit="K", above=0, description="Ambient temperature")
    measured_temperature = Parameter(298.15, unit="K", above=0, description="Temperature of the measurement")
    parasitic_force = Parameter(0.0, unit="N", min=0, description="Loss of the test rig")

    def moment(self, load: Expression, speed: Expression) -> Expression:
        return self.radius * (load * self.coefficient / 1000 / self._warming() - self.parasitic_force)

    def _warming(self) -> Expression:
        return 1 + self.thermal_factor * (self.temperature - self.measured_temperature)

    def equations(self) -> Equations:
        yield require(self._warming() > 0, "The temperature is too low for the correction. Is it in kelvin?")
        yield from super().equations()


class MagicFormulaRolling(RollingResistance):
    """The rolling moment of Magic Formula 6.1."""

    unloaded_radius = Parameter(0.0, unit="m", min=0, description="Unloaded radius; 0 takes the tire's")
    nominal_load = Parameter(2000.0, unit="N", above=0, description="FNOMIN")
    nominal_pressure = Parameter(220000.0, unit="Pa", above=0, description="NOMPRES")
    nominal_speed = Parameter(16.0, unit="m/s", above=0, description="LONGVL")
    qsy1 = Parameter(0.007, description="Rolling resistance coefficient")
    qsy2 = Parameter(0.0, description="Its change with longitudinal force")
    qsy3 = Parameter(0.0015, description="Its change with speed")
    qsy4 = Parameter(8.5e-5, description="Its change with the fourth power of speed")
    qsy5 = Parameter(0.0, description="Its change with squared camber")
    qsy6 = Parameter(0.0, description="Its change with squared camber and load")
    qsy7 = Parameter(0.9, description="Exponent of the load")
    qsy8 = Parameter(-0.4, description="Exponent of the pressure")
    lmy = Parameter(1.0, min=0, description="Scale factor")

    def moment(self, load: Expression, speed: Expression) -> Expression:
        f, v = load / self.nominal_load, speed / self.nominal_speed
        coefficient = self.qsy1 + self.qsy2 * self.traction / self.nominal_load
        coefficient += self.qsy3 * v + self.qsy4 * v**4 + (self.qsy5 + self.qsy6 * f) * self.camber**2
        scale = self.lmy * power(f, self.qsy7) * (self.pressure / self.nominal_pressure) ** self.qsy8
        radius = if_else(self.unloaded_radius > 0, self.unloaded_radius, self.radius)
        return radius * self.nominal_load * scale * coefficient


class MappedRolling(RollingResistance):
    """The moment's size from a table. One with no negative speeds serves both directions."""

    moment_map = Parameter(unit="N*m", description="Table over (speed in m/s, load in N)")

    def moment(self, load: Expression, speed: Expression) -> Expression:
        table = table_of(self, "moment_map", "speed", "load")
        return fabs(table(self.speed if table.axes[0][0] < 0 else speed, load))
