"""Derivatives move modes that the run itself leaves at rest."""

import casadi
import numpy as np
import pytest

from acausal import Component, Parameter, Variable, assemble, der, time
from tests.acausal.parts import component

pytestmark = pytest.mark.usefixtures("native_only_on_request")


class Oscillator(Component):
    pace, damping, target = Parameter(), Parameter(0.0), Parameter(0.0)
    x, v = Variable(), Variable()

    def equations(self):
        yield der(self.x) == self.v
        yield der(self.v) == self.pace**2 * (self.target - self.x) - self.damping * self.v


class Twins(Component):
    """Two masses on a stiff link, pushed alike."""

    push = Parameter(1.0)
    left, right, stretch = Variable(), Variable(), Variable()

    def equations(self):
        yield der(self.left) == self.push - 5e3 * self.stretch
        yield der(self.right) == 1 + 5e3 * self.stretch
        yield der(self.stretch) == self.left - self.right


def test_a_gradient_by_more_than_the_sensitivities():
    part = component(
        lambda self: [der(self.x) == 300 * (self.level * (time > 5) - self.x)],
        x=Variable(),
        level=Parameter(0.0),
    )
    result = assemble(part).simulate(10, sensitivities=["x"], start={"x": 0})
    assert result.gradient("x", ["level"])["level"] == pytest.approx(1)


def test_a_forcing_of_no_size():
    part = component(
        lambda self: [der(self.x) == self.size * casadi.sin(300 * time)], x=Variable(), size=Parameter(0.0)
    )
    found = assemble(part).simulate(10, sensitivities=["size"]).derivative("x", "size")[-1]
    assert found == pytest.approx((1 - np.cos(3000)) / 300, rel=1e-3)


@pytest.mark.parametrize(
    ("part", "output", "parameter", "expected", "solver"),
    [
        (Oscillator(pace=100), "x", "target", 1 - np.cos(1000), None),
        (Oscillator(pace=100, damping=1e4), "x", "target", 1 - np.exp(-10), None),
        (Oscillator(pace=50, start={"x": 0}), "x", "x", np.cos(500), "rosenbrock"),
        (Twins(), "left", "push", 5 + np.sin(1000) / 200, None),
    ],
)
def test_every_kind_of_derivative(part, output, parameter, expected, solver):
    model, p = assemble(part), casadi.MX.sym("p")
    forward = model.simulate(10, sensitivities=[parameter], solver=solver).derivative(output, parameter)[-1]
    reverse = model.simulate(10, solver=solver).gradient(output, [parameter])[parameter]
    function = model.function([0, 10], [output], [parameter], solver=solver)
    slope = casadi.Function("slope", [p], [casadi.gradient(function(p)[-1], p)])
    found = forward, reverse, float(slope(model.parameters.get(parameter, 0)))
    assert found == pytest.approx([expected] * 3, abs=1e-3)
