"""Loads that follow speed. A positive load resists motion against the housing."""

import casadi

from acausal import Equations, Expression, Input, Parameter, Variable, lost, require, supplied
from components.mechanics.friction import Dissipating
from components.mechanics.law import Mounted, P
from components.shapes import look_up


class _Load(Mounted[P], Dissipating[P]):
    def resists(self, value: Expression) -> Equations:
        yield from self.passes(value)
        yield from self.heats(value * self._slip)


class _RatedLoad(_Load[P]):
    nominal_load = Parameter(unit="{load}", min=0, description="Load at the nominal speed")
    nominal_speed = Parameter(1.0, unit="{travel}/s", above=0, description="Speed of the nominal load")


class LinearLoad(_RatedLoad[P]):
    def equations(self) -> Equations:
        yield from self.resists(self.nominal_load * self._slip / self.nominal_speed)


class QuadraticLoad(_RatedLoad[P]):
    def equations(self) -> Equations:
        x = self._slip / self.nominal_speed
        yield from self.resists(self.nominal_load * x * casadi.fabs(x))


class _FadingLoad(_Load[P]):
    low_speed = Parameter(0.01, unit="{travel}/s", above=0, description="Below it the load falls to zero")
    direction = Variable(description="The sign of the speed, or 0 below the low speed")

    def fades(self, fast: Expression, slow: Expression) -> Equations:
        """`fast` is the size of the load above the low speed, and `slow` its size just below."""
        speed, low = self._slip, self.low_speed
        yield self.direction == (speed > low) - (speed < -low)
        yield from self.resists(casadi.if_else(self.direction, self.direction * fast, slow * speed / low))


class ConstantLoad(_FadingLoad[P]):
    load = Input(unit="{load}", min=0, description="Size of the load")

    def equations(self) -> Equations:
        size = casadi.if_else(self.load < 0, 0, self.load)
        yield from self.fades(size, size)


class PowerLoad(_FadingLoad[P]):
    power = Input(unit="W", min=0, description="Power to take")
    low_speed = 1.0
    low_share = Parameter(1.0, min=0, max=1, description="Share of the power taken just below the low speed")

    def equations(self) -> Equations:
        power, low = casadi.if_else(self.power < 0, 0, self.power), self.low_speed
        speed = casadi.fmax(casadi.fabs(self._slip), low / 2)  # the floor only guards the unused branch
        yield from self.fades(power / speed, self.low_share * power / low)


class TableLoad(Mounted[P]):
    curve = Parameter(unit="{load}", description="Table of the resisting load over signed speed")

    def equations(self) -> Equations:
        value = look_up(self.curve, self._slip)
        yield from self.passes(value)
        yield lost(casadi.fmax(value * self._slip, 0))
        yield supplied(casadi.fmax(-value * self._slip, 0))


class EddyCurrentBrake(_Load[P]):
    peak = Parameter(unit="{load}", min=0, description="Greatest load, at full excitation")
    peak_speed = Parameter(unit="{travel}/s", above=0, description="Speed of the greatest load")
    excitation = Input(1.0, description="Field as a share of the full one")
    temperature = Input(293.15, unit="K", above=0, description="Temperature of the conductor")
    reference_temperature = Parameter(293.15, unit="K", above=0, description="Where peak_speed holds")
    temperature_coefficient = Parameter(
        0.00392, unit="1/K", description="Rise of the conductor's resistance; the default is copper's"
    )

    def equations(self) -> Equations:
        resistance = 1 + self.temperature_coefficient * (self.temperature - self.reference_temperature)
        x = self._slip / (self.peak_speed * resistance)
        yield from self.resists(2 * self.peak * self.excitation**2 * x / (1 + x**2))
        yield require(resistance > 0, "the temperature is so low that the resistance would be negative")
