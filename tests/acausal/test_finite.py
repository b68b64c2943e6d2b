"""Laws whose derivative formulas give NaN at rest, or far out, though the laws themselves are harmless."""

import math

import casadi
import pytest
from pytest import approx
from scipy.integrate import quad, solve_ivp

from acausal import Parameter, Variable, assemble, der, friction, time
from tests.acausal.parts import component


@pytest.mark.parametrize("length", [casadi.hypot, lambda u, w: casadi.sqrt(u**2 + 3 * w * w / 3)])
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


def integral(law, stop, **declarations):
    """Of `law(self)` over time, where `self.x` runs with it."""
    equations = lambda self: [der(self.x) == 1, der(self.area) == law(self)]  # noqa: E731
    model = assemble(component(equations, x=Variable(), area=Variable(), **declarations))
    return model.simulate(stop, tolerance=1e-8)["area"][-1]


@pytest.mark.parametrize(
    ("law", "area"),
    [
        (lambda self: casadi.sqrt(casadi.fmax(0, 1 - (self.x - 3) ** 2)), math.pi / 2),
        (lambda self: casadi.fmax(1 - time, 0) ** 1.5, 0.4),
        (lambda self: casadi.if_else(time < 1, (1 - time) ** 1.5, 0), 0.4),
        (lambda self: casadi.acos(casadi.fmin(time, 1)), 1),
        (lambda self: casadi.cosh(650 - self.x) / casadi.cosh(650 + 0 * self.x), 1 - math.exp(-5)),
        (lambda self: casadi.if_else(self.lag > 0, 1 - casadi.exp(-time / self.lag), 1), 5),
    ],
    ids=["round bump", "fade", "fade in a branch", "arc", "ratio of huge numbers", "unchosen lag"],
)
def test_areas_at_the_edge_of_a_function(law, area):
    assert integral(law, 5, lag=Parameter(0.0)) == approx(area)


@pytest.mark.parametrize("exponent", [0.5, 1.5])
def test_a_stribeck_curve_from_rest_to_rest(exponent):
    def limit(speed):
        return 1 + 0.2 * casadi.exp(-((casadi.fabs(speed) / 0.1) ** exponent))

    def equations(self):
        yield der(self.v) == 2 * (time < 1) - friction(self.v, limit(self.v))

    top = solve_ivp(lambda t, v: 2 - limit(v[0]), (0, 1), [0], rtol=1e-10, atol=1e-12).y[0, -1]
    result = assemble(component(equations, v=Variable())).simulate(3)
    assert [event.time for event in result.events] == approx(
        [1 + quad(lambda v: 1 / limit(v), 0, top)[0]], rel=1e-5
    )


@pytest.mark.parametrize("exponent", [1.5, 2])
def test_derivatives_through_a_stiff_contact(exponent):
    def equations(self):
        yield der(self.x) == self.v
        yield der(self.v) == 1e7 * casadi.fmax(-self.x, 0) ** exponent

    # The contact takes a time that goes with the speed to this power, and gives the speed back.
    power, model = (1 - exponent) / (1 + exponent), assemble(component(equations, x=Variable(), v=Variable()))
    result = model.simulate(1, start={"x": 1, "v": -2}, sensitivities=["v"])
    contact = 0.5 - result["x"][-1] / 2
    slope = -1 + (1 + power) * contact
    assert result.derivative("x", "v")[-1] == approx(slope, rel=1e-4)
    assert model.simulate(1, start={"x": 1, "v": -2}).gradient("x", ["v"])["v"] == approx(slope, rel=1e-4)
