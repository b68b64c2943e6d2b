"""Rigid end stops."""

import math

import casadi

from acausal import Equations, Mode, Output, Parameter, der, friction, lost, require, when
from components.mechanics.law import Law, P, flange, load

_CLEAR = 1e-9  # The share of the stroke by which a body must leave a stop before it can strike again.


class EndStops(Law[P]):
    port: P = flange("The body that is stopped")
    lower = Parameter(unit="{travel}", description="Travel at the lower stop")
    upper = Parameter(unit="{travel}", description="Travel at the upper stop")
    restitution = Parameter(0.0, min=0, max=1, description="Speed after an impact over the speed before it")
    rest_speed = Parameter(1e-3, unit="{travel}/s", above=0, description="A slower impact does not bounce")
    travel = Output(
        unit="{travel}", nominal=0.01, description="Travel, from zero unless it has a start value"
    )
    side = Mode(0, description="-1 at the lower stop, 1 at the upper one, else 0")

    def equations(self) -> Equations:
        speed, clear = self.port.speed, _CLEAR * (self.upper - self.lower)
        rebound = casadi.if_else(casadi.fabs(speed) > self.rest_speed, -self.restitution * speed, 0)
        yield der(self.travel) == speed
        for sign, stop, name in (-1, self.lower, "lower"), (1, self.upper, "upper"):
            depth = sign * (self.travel - stop)
            after = casadi.if_else(sign * speed > 0, rebound, speed)
            struck = casadi.logic_and(depth >= 0, self.side == 0)
            yield when(struck, {speed: after, self.side: sign}, name=f"{name}_impact")
            yield when(
                casadi.logic_and(depth < -clear, self.side == sign), {self.side: 0}, name=f"{name}_release"
            )
        # A freewheel holds the body at a stop. Between the stops it overruns, and carries nothing.
        held = self.side * friction(casadi.if_else(self.side, self.side * speed, -1), (math.inf, 0))
        yield load(self.port) == held
        yield lost(held * speed)
        yield require(self.lower < self.upper, "lower must be below upper")
        beyond = casadi.fmax(self.travel - self.upper, self.lower - self.travel)
        yield require(beyond < 1e-3 * (self.upper - self.lower), "the travel must start between the stops")
