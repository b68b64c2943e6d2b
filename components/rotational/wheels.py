"""Parts that turn rotation into translation."""

from acausal import Component, Equations, Parameter, RotationalPort, TranslationalPort
from components.mechanics.law import Housed


class RollingWheel(Component):
    """A wheel without slip or inertia on fixed ground: speed of the hub = radius x speed of the shaft."""

    a = RotationalPort("The shaft")
    b = TranslationalPort("The hub")
    radius = Parameter(unit="m", above=0, description="Rolling radius")

    def equations(self) -> Equations:
        yield self.b.speed == self.radius * self.a.speed
        yield self.a.torque == -self.radius * self.b.force


class RackAndPinion(Housed[RotationalPort]):
    """A lossless rack and pinion, or a lead screw with radius = lead / (2 pi).

    The housing takes the torque and the guide takes the force. Each is the ground unless connected.
    """

    a = RotationalPort("The pinion")
    b = TranslationalPort("The rack")
    guide = TranslationalPort("Carries the pinion's bearing; it is the ground unless connected")
    radius = Parameter(unit="m", above=0, description="Pitch radius of the pinion")

    def equations(self) -> Equations:
        yield self.b.speed - self.guide.speed == self.radius * self.relative(self.a)
        yield self.a.torque == -self.radius * self.b.force
        yield from self.reacts(self.a)
        yield self.guide.force == -self.b.force if self.guide.connected else self.guide.speed == 0
