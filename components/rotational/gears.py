"""Gears. A ratio is the speed of `a` over the speed of `b`, both seen from the housing."""

import math

import casadi

from acausal import (
    Component,
    Equations,
    Expression,
    Input,
    Output,
    Parameter,
    RotationalPort,
    friction,
    lost,
    no_event,
    prefer,
    require,
)
from components.mechanics import ratios
from components.mechanics.law import at_speed
from components.shapes import ratio_of


class IdealGear(ratios.FixedRatio[RotationalPort]):
    """A gear without loss or inertia: speed of a = ratio x speed of b."""


class VariableGear(ratios.VariableRatio[RotationalPort]):
    """A lossless gear whose ratio is a signal. Between inertias it must not jump: use `Gearbox` for that."""


class LossyGear(ratios.FixedRatio[RotationalPort]):
    """A gear that loses a share of the power, whichever side drives, and can stick under load.

    The mesh loss and the drag act as dry friction on side `a`, as in the Modelica Standard Library's
    LossyGear. Each of the three loss parameters is a number, or a table of the speed of `a`.
    """

    efficiency = Parameter(above=0, max=1, description="Efficiency while a drives b")
    reverse_efficiency = Parameter(
        0.0, min=0, max=1, description="Efficiency while b drives a; at 0, the same as `efficiency`"
    )
    drag = Parameter(0.0, unit="N*m", min=0, description="Friction torque on side a without load")

    def equations(self) -> Equations:
        speed, torque = self.relative(self.a), self.a.torque
        forward, drag = at_speed(self.efficiency, speed), at_speed(self.drag, speed)
        reverse = at_speed(self.reverse_efficiency, speed)
        reverse = no_event(casadi.if_else(reverse > 0, reverse, forward))

        def limit(driving: Expression) -> Expression:
            return drag + casadi.fmax((1 - forward) * driving, (1 - 1 / reverse) * driving)

        loss = friction(speed, (limit(torque), limit(-torque)))
        yield from self.transmits(self.ratio, loss)
        yield lost(loss * speed)


class Gearbox(ratios.Geared[RotationalPort]):
    """A stepped gearbox. Gear 1 has the first of `ratios`, and gear 0 is neutral.

    After a change, the synchroniser slips until the speeds match, so a shift turns energy into heat and never
    creates any. The gear then holds any torque. Each side needs an inertia or an imposed speed.
    """

    ratios = Parameter(description="The ratio of each gear; a negative one reverses")
    gear = Input(1.0, min=0, description="The gear to engage, rounded to a whole number")
    synchroniser = Parameter(unit="N*m", above=0, description="Torque on side a while the speeds differ")
    ratio = Output(description="The ratio engaged; zero in neutral")
    slip = Output(unit="rad/s", description="Speed of a beyond what the engaged gear gives")

    def equations(self) -> Equations:
        count, gear = self.ratios.numel(), casadi.floor(self.gear + 0.5)
        engaged = gear != 0
        yield self.ratio == ratio_of(self.ratios, gear)
        yield self.slip == engaged * (self.relative(self.a) - self.ratio * self.relative(self.b))
        # In neutral the synchroniser slides for ever, and carries nothing.
        torque = friction(casadi.if_else(engaged, self.slip, 1), engaged * self.synchroniser, math.inf)
        yield self.a.torque == torque
        yield self.b.torque == -self.ratio * torque
        yield from self.reacts(self.a, self.b)
        yield lost(torque * self.slip)
        yield prefer(self.slip == 0)
        yield require(casadi.logic_and(gear >= 0, gear <= count), f"the gear must be from 0 to {count}")


class Planetary(Component):
    """A lossless planetary set: sun speed + ratio x ring speed = (1 + ratio) x carrier speed."""

    sun = RotationalPort("The sun gear")
    carrier = RotationalPort("The planets' carrier")
    ring = RotationalPort("The ring gear")
    ratio = Parameter(above=1, description="Teeth of the ring over teeth of the sun")

    def equations(self) -> Equations:
        yield self.sun.speed + self.ratio * self.ring.speed == (1 + self.ratio) * self.carrier.speed
        yield self.ring.torque == self.ratio * self.sun.torque
        yield self.carrier.torque == -(1 + self.ratio) * self.sun.torque
