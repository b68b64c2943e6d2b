"""Springs, dampers and elastic contacts. A deflection is how far `a` has moved ahead of `b`."""

import casadi

from acausal import Equations, Expression, Option, Output, Parameter, Variable, der, lost, stored, when
from components.mechanics.law import Link, P


class _Elastic(Link[P]):
    stiffness = Parameter(unit="{load}/{travel}", min=0, description="Load for each unit of deflection")
    deflection = Variable(unit="{travel}", nominal=0.01, description="How far a has moved ahead of b")

    def deflects(self, strain: Expression, damping_load: Expression = 0) -> Equations:
        yield der(self.deflection) == self._slip
        yield from self.passes(self.stiffness * strain + damping_load)
        yield stored(self.stiffness * strain**2 / 2)
        yield lost(damping_load * self._slip)


class Spring(_Elastic[P]):
    def equations(self) -> Equations:
        yield from self.deflects(self.deflection)


class Damper(Link[P]):
    damping = Parameter(unit="{load}*s/{travel}", min=0, description="Load for each unit of relative speed")

    def equations(self) -> Equations:
        yield from self.passes(self.damping * self._slip)
        yield lost(self.damping * self._slip**2)


class SpringDamper(_Elastic[P]):
    damping = Parameter(
        0.0, unit="{load}*s/{travel}", min=0, description="Load for each unit of relative speed"
    )

    def equations(self) -> Equations:
        yield from self.deflects(self.deflection, self.damping * self._slip)


class _Contact(SpringDamper[P]):
    impact = Option(
        "gradual",
        choices=("gradual", "sudden"),
        description="Whether damping is capped at the elastic load, so that the load rises from zero",
    )

    side = Output(description="1 in contact ahead, -1 in contact behind, 0 while free")
    clipped = Variable(description="-1 while damping would pull, 1 while it is capped, else 0")

    def touches(self, overlap: Expression) -> Equations:
        """`overlap` is the signed depth on the side in contact. Each corner of the law is a located event."""
        side, strain = self.side, self.side**2 * overlap
        elastic, viscous = self.stiffness * strain, side**2 * self.damping * self._slip
        capped = side * (viscous - elastic) > 0 if self.impact == "gradual" else 0
        yield self.clipped == capped - (side * (viscous + elastic) < 0)
        yield from self.deflects(strain, casadi.if_else(self.clipped, self.clipped * elastic, viscous))


class HardStop(_Contact[P]):
    gap = Parameter(0.0, unit="{travel}", description="The deflection at which contact begins")

    def equations(self) -> Equations:
        ahead = self.deflection > self.gap
        yield self.side == ahead
        yield from self.touches(self.deflection - self.gap)
        yield when(ahead, name="contact")


class Backlash(_Contact[P]):
    play = Parameter(unit="{travel}", min=0, description="The whole free travel, centred on zero deflection")

    def equations(self) -> Equations:
        ahead, behind = self.deflection > self.play / 2, self.deflection < -self.play / 2
        yield self.side == ahead - behind
        yield from self.touches(self.deflection - self.side * self.play / 2)
        yield when(ahead, name="contact")
        yield when(behind, name="reverse_contact")
