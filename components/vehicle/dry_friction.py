"""Dry friction on a wheel's shaft: the base of brakes and rolling resistance."""

from acausal import (
    Component,
    Equations,
    Expression,
    Input,
    Option,
    Output,
    Parameter,
    RotationalPort,
    friction,
    lost,
)
from components.shapes import clip


class PerWheel(Component):
    """A part of a wheel. Its variables are for one wheel, and its ports and energy for `count` of them."""

    count = Parameter(1.0, above=0, description="Number of like wheels that the part stands for")


class ShaftFriction(PerWheel):
    """Resists a shaft's turning, and holds it at rest up to a limit."""

    shaft = RotationalPort("The shaft that is resisted")
    pooled = Option(False, choices=(False, True), description="Whether a wheel's lock decides the torque")
    allotted = Input(0.0, unit="N*m", description="The torque that a wheel's lock decides")
    sliding = Output(unit="N*m", description="Size of the torque in motion")
    static = Output(unit="N*m", description="Largest torque at rest")
    torque = Output(unit="N*m", description="Torque against forward turning")

    def resist(self, sliding: Expression, static: Expression) -> Equations:
        yield self.sliding == sliding
        yield self.static == static
        if self.pooled:
            yield self.torque == self.allotted
        else:
            yield self.torque == friction(self.shaft.speed, self.sliding, self.static)
        yield self.shaft.torque == self.count * self.torque
        yield lost(self.shaft.torque * self.shaft.speed)


class Lock(PerWheel):
    """One friction element for a wheel's brake and rolling resistance, which stick and slide together.

    That halves the modes of a vehicle. At rest, rolling resistance takes the load first.
    """

    shaft = RotationalPort("The wheel's shaft")
    members = RotationalPort("Where the brake and the rolling resistance take their power")
    brake_sliding = Input(0.0, unit="N*m", description="The brake's torque in motion")
    brake_static = Input(0.0, unit="N*m", description="The brake's largest torque at rest")
    rolling_limit = Input(0.0, unit="N*m", description="Size of the rolling resistance")
    brake_torque = Output(unit="N*m", description="The brake's share")
    rolling_torque = Output(unit="N*m", description="The share of rolling resistance")

    def equations(self) -> Equations:
        rolling = self.rolling_limit
        total = friction(self.shaft.speed, self.brake_sliding + rolling, self.brake_static + rolling)
        yield self.shaft.torque == self.count * total
        yield self.members.speed == self.shaft.speed
        yield self.rolling_torque == clip(total, rolling)
        yield self.brake_torque == total - self.rolling_torque
