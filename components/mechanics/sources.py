"""Sources of load and of motion. Each acts between its port and its housing."""

from acausal import Equations, Expression, Input, Output, der, supplied
from components.mechanics.law import Mounted, P, load


class LoadSource(Mounted[P]):
    def applies(self, value: Expression) -> Equations:
        yield from self.passes(-value)
        yield supplied(value * self._slip)


class MotionSource(Mounted[P]):
    def moves(self, speed: Expression) -> Equations:
        yield self._slip == speed
        yield from self.reacts(self.port)
        yield supplied(-load(self.port) * speed)


class SpeedSource(MotionSource[P]):
    speed = Input(unit="{travel}/s", description="The speed to impose")

    def equations(self) -> Equations:
        yield from self.moves(self.speed)


class AccelerationSource(MotionSource[P]):
    acceleration = Input(unit="{travel}/s^2", description="The acceleration to impose")
    speed = Output(unit="{travel}/s", description="Speed against the housing")

    def equations(self) -> Equations:
        yield der(self.speed) == self.acceleration
        yield from self.moves(self.speed)
