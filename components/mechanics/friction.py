"""Dry friction that sticks: bearings and guides, brakes, clutches and freewheels."""

import math

import casadi

from acausal import Equations, Expression, Input, Output, Parameter, friction, lost, prefer, require
from components.mechanics.law import Law, Link, Mounted, P, at_speed


class Dissipating(Law[P]):
    """A part that turns all the power it takes into heat."""

    heating = Output(unit="W", description="Power turned into heat")

    def heats(self, power: Expression) -> Equations:
        yield self.heating == power
        yield lost(self.heating)


class Friction(Mounted[P], Dissipating[P]):
    sliding = Parameter(unit="{load}", min=0, description="Load while sliding: a number, or a table of speed")
    static = Parameter(0.0, unit="{load}", min=0, description="Break-away load, if above sliding + stribeck")
    viscous = Parameter(0.0, unit="{load}*s/{travel}", min=0, description="Load for each unit of speed")
    stribeck = Parameter(0.0, unit="{load}", min=0, description="Extra load that fades as speed rises")
    stribeck_speed = Parameter(
        0.1, unit="{travel}/s", above=0, description="Speed at which the extra load has fallen to 1/e"
    )

    def equations(self) -> Equations:
        speed = self._slip
        fading = casadi.exp(-casadi.fabs(speed) / self.stribeck_speed)
        level = at_speed(self.sliding, speed) + self.stribeck * fading
        resisting = friction(speed, level, self.static) + self.viscous * speed
        yield from self.passes(resisting)
        yield from self.heats(resisting * speed)


class _Pressed(Dissipating[P]):
    limit = Input(unit="{load}", min=0, description="Load while slipping; zero releases")
    static_ratio = Parameter(1.0, min=1, description="Break-away load over the slipping load")
    speed_factor = Parameter(1.0, min=0, description="Scales the limit: a number, or a table of slip speed")

    def limits(self, slip: Expression) -> tuple[Expression, Expression]:
        """The sliding and the static limit."""
        sliding = self.limit * at_speed(self.speed_factor, slip)
        return sliding, self.static_ratio * sliding


class Brake(Mounted[P], _Pressed[P]):
    def equations(self) -> Equations:
        held = friction(self._slip, *self.limits(self._slip))
        yield from self.passes(held)
        yield from self.heats(held * self._slip)


class Clutch(Link[P], _Pressed[P]):
    slip = Output(unit="{travel}/s", description="Speed of a less that of b")

    def grip(self) -> Expression:
        return friction(self.slip, *self.limits(self.slip))

    def equations(self) -> Equations:
        held = self.grip()
        yield self.slip == self._slip
        yield from self.passes(held)
        yield from self.heats(held * self.slip)


class OneWayClutch(Clutch[P]):
    limit = Input(0.0, unit="{load}", min=0, description="Load while b overruns a")

    def grip(self) -> Expression:
        sliding, static = self.limits(self.slip)
        return friction(self.slip, (math.inf, sliding), (math.inf, static))

    def equations(self) -> Equations:
        yield from super().equations()
        yield prefer(casadi.fmax(self.slip, 0) == 0)
        yield require(self.slip < 1e-3, "a cannot be faster than b")
