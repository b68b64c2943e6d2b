"""Laws whose derivative formulas give NaN at rest, or far out, though the laws themselves are harmless."""

import math

import casadi
import pytest
from pytest import approx
from scipy.integrate import quad

from acausal import Parameter, Variable, assemble, der, time
from tests.acausal.parts import component


@pytest.mark.parametrize("length", [casadi.hypot, lambda u, w: casadi.sqrt(u**2 + w * w)])
@pytest.mark.parametrize("solver", ["erk", "rosenbrock"])
def test_drag_in_a_plane_from_rest(length, solver):
    def equations(self):
        yield der(self.u) == 0.6 * self.push - length(self.u, self.w) * self.u
        yield der(self.w) == 0.8 * self.push - length(self.u, self.w) * self.w

    model = assemble(component(equations, u=Variable(), w=Variable(), push=Parameter(1.0)))
    result = model.simulate(1, sensitivities=["push"], solver=solver)
    slope = 0.3 * (math.tanh(1) + 1 / math.cosh(1) ** 2)  # of 0.6 sqrt(push) tanh(sqrt(push) t)
    assert [result.derivative("u", "push")[-1], result.gradient("u", ["push"])["push"]] == approx([slope] * 2)


def test_the_derivative_by_an_exponent_from_rest():
    def equations(self):
        yield der(self.v) == 1
        yield der(self.work) == self.v**self.exponent

    model = assemble(component(equations, v=Variable(), work=Variable(), exponent=Parameter(2.0)))
    assert model.simulate(1).gradient("work", ["exponent"])["exponent"] == approx(-1 / 9, rel=1e-5)


def test_the_stiff_method_leaves_a_root_at_zero():
    model = assemble(
        component(lambda self: [der(self.h) == 1 - casadi.sqrt(casadi.fabs(self.h))], h=Variable())
    )
    reached = quad(lambda h: 1 / (1 - math.sqrt(h)), 0, 0.5)[0]
    assert model.simulate(reached, solver="rosenbrock", tolerance=1e-8)["h"][-1] == approx(0.5)


def test_a_logistic_function_far_from_its_middle():
    def equations(self):
        yield der(self.x) == 1 / (1 + casadi.exp(1e4 * (self.middle - time)))

    model = assemble(component(equations, x=Variable(), middle=Parameter(1.0)))
    result = model.simulate(3, sensitivities=["middle"], solver="rosenbrock")
    assert [result["x"][-1], result.derivative("x", "middle")[-1]] == approx([2, -1], rel=1e-4)
