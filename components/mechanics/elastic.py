"""Springs, dampers and elastic contacts. A deflection is how far `a` has moved ahead of `b`."""

import casadi

from acausal import Equations, Expression, Option, Parameter, Variable, der, lost, stored, when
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

    def touches(self, ahead: Expression, behind: Expression = 0) -> Equations:
        """`ahead` and `behind` are the depths of contact on either side: zero, or above."""

        def damping_load(depth: Expression, speed: Expression) -> Expression:
            elastic = self.stiffness * depth
            pushing = casadi.fmax(self.damping * speed, -elastic)
            return casadi.fmin(pushing, elastic) if self.impact == "gradual" else (depth > 0) * pushing

        damped = damping_load(ahead, self._slip)
        if isinstance(behind, casadi.SX):
            damped -= damping_load(behind, -self._slip)
        yield from self.deflects(ahead - behind, damped)


def _depth(overlap: Expression) -> Expression:
    return casadi.if_else(overlap > 0, overlap, 0)


class HardStop(_Contact[P]):
    gap = Parameter(0.0, unit="{travel}", description="The deflection at which contact begins")

    def equations(self) -> Equations:
        yield from self.touches(_depth(self.deflection - self.gap))
        yield when(self.deflection > self.gap, name="contact")


class Backlash(_Contact[P]):
    play = Parameter(unit="{travel}", min=0, description="The whole free travel, centred on zero deflection")

    def equations(self) -> Equations:
        half = self.play / 2
        yield from self.touches(_depth(self.deflection - half), _depth(-self.deflection - half))
        yield when(self.deflection > half, name="contact")
        yield when(self.deflection < -half, name="reverse_contact")
