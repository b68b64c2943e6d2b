"""Sensors. None loads what it measures, and motion is measured against the housing."""

from acausal import Equations, Expression, Output, der
from components.mechanics.law import Link, Mounted, P, load


class MotionSensor(Mounted[P]):
    def reads_speed(self, reading: Expression) -> Equations:
        yield reading == self._slip
        yield from self.passes(0)


class SpeedSensor(MotionSensor[P]):
    speed = Output(unit="{travel}/s", description="Speed against the housing")

    def equations(self) -> Equations:
        yield from self.reads_speed(self.speed)


class AccelerationSensor(SpeedSensor[P]):
    acceleration = Output(unit="{travel}/s^2", description="Acceleration against the housing")

    def equations(self) -> Equations:
        yield from super().equations()
        yield self.acceleration == der(self.speed)


class LoadSensor(Link[P]):
    speed = Output(unit="{travel}/s", description="Speed of both ends")
    power = Output(unit="W", description="Power that passes from a to b")

    def reads_load(self, reading: Expression) -> Equations:
        yield self.a.speed == self.speed
        yield self.b.speed == self.speed
        yield from self.passes(reading)
        yield self.power == load(self.a) * self.speed
