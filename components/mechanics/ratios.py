"""Lossless ratios: gears and levers."""

from acausal import Equations, Expression, Input, Parameter
from components.mechanics.law import Housed, P, flange, load


class Geared(Housed[P]):
    a: P = flange("Input side")
    b: P = flange("Output side")

    def transmits(self, ratio: Expression, loss: Expression = 0) -> Equations:
        """`loss` is the part of the load on `a` that does not reach `b`."""
        yield self.relative(self.a) == ratio * self.relative(self.b)
        yield load(self.b) == -ratio * (load(self.a) - loss)
        yield from self.reacts(self.a, self.b)


class FixedRatio(Geared[P]):
    ratio = Parameter(description="Speed of a over speed of b; a negative one reverses")

    def equations(self) -> Equations:
        yield from self.transmits(self.ratio)


class VariableRatio(Geared[P]):
    ratio = Input(description="Speed of a over speed of b")

    def equations(self) -> Equations:
        yield from self.transmits(self.ratio)
