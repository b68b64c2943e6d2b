"""Rigid bodies, the ground, and rigid stops."""

from acausal import Equations, Expression, Output, der, stored
from components.mechanics.law import Law, P, flange, load


class Body(Law[P]):
    port: P = flange("The body; any number of parts can join it")
    speed = Output(unit="{travel}/s", description="Speed")

    def accelerates(self, inertia: Expression) -> Equations:
        yield self.speed == self.port.speed
        yield inertia * der(self.speed) == load(self.port)
        yield stored(inertia * self.speed**2 / 2)


class Fixed(Law[P]):
    port: P = flange("The ground")

    def equations(self) -> Equations:
        yield self.port.speed == 0
