"""Derivatives must hold through any law made of corners and steep steps."""

import random

import numpy as np
import pytest
from casadi import MX, Function, fabs, fmax, fmin, if_else, jacobian, log, sin, sqrt, tanh

from acausal import Input, Parameter, Run, Series, Variable, assemble, der, fit, friction
from tests.acausal.parts import component
from tests.properties.seeds import seeds

pytestmark = pytest.mark.usefixtures("native_only_on_request")

PATHS, TIMES = ["gain", "k"], np.linspace(0, 12, 61)
FORMS = [
    lambda a, b, width: a + b,
    lambda a, b, width: fmax(a, 0),
    lambda a, b, width: fmin(a, b),
    lambda a, b, width: fabs(a),
    lambda a, b, width: a * fabs(a),
    lambda a, b, width: fmax(a, 0) ** 1.5,
    lambda a, b, width: if_else(a > 0, a, 0.2 * a),
    lambda a, b, width: fmin(fmax(a / width, -1), 1),
    lambda a, b, width: a / fmax(fabs(a), width),
    lambda a, b, width: tanh(a / width),
    lambda a, b, width: sqrt(fmax(a, 0) + width),
    lambda a, b, width: 0.1 * log(fmax(a, width)),
]


def law(dice, terms, depth):
    if not depth:
        return dice.choice(terms)
    a, b = law(dice, terms, depth - 1), law(dice, terms, dice.randrange(depth))
    return dice.choice(FORMS)(a, b, dice.choice([0.003, 0.03, 0.3]))


def rough(seed):
    """A driven block and a lag, which load each other by random laws."""

    def equations(self):
        dice, x, v, w = random.Random(seed), self.x, self.v, self.w
        terms = [x, v, w, self.u, x - v, self.k * x, v - 0.3]
        load = self.k * x + v + 0.5 * sin(law(dice, terms, 2)) + (friction(v, 0.4) if seed % 2 else 0)
        yield der(x) == v
        yield der(v) == self.gain * self.u - load
        yield dice.choice([1, 1e-3]) * der(w) == sin(law(dice, terms, 2)) - w

    states = {"x": Variable(guess=0.7), "v": Variable(guess=-0.4), "w": Variable(guess=0.2)}
    u = Input(Series([0, 2, 3, 5, 6, 9, 10], [0, 0, 1, 1, 0, 0, -1]))
    return assemble(component(equations, **states, gain=Parameter(2.1), k=Parameter(1.3), u=u))


def slopes(model, times):
    """Of x, as time x parameter, by central differences."""

    def nudged(path, change):
        return model.simulate(times, parameters={path: model.parameters[path] + change}, tolerance=1e-11)["x"]

    return np.transpose([(nudged(path, 1e-4) - nudged(path, -1e-4)) / 2e-4 for path in PATHS])


@seeds(3, also=[52, 139, 213])
def test_derivatives_match_finite_differences(seed):
    model = rough(seed)
    expected = slopes(model, 12)[-1]
    expected = pytest.approx(expected, abs=0.01 * np.abs(expected).max())
    forward = model.simulate(12, sensitivities=PATHS)
    assert [forward.derivative("x", path)[-1] for path in PATHS] == expected
    assert list(model.simulate(12).gradient("x", PATHS).values()) == expected


@seeds(1, also=[17, 139])
def test_a_function_has_the_right_jacobian(seed):
    model, p = rough(seed), MX.sym("p", 2)
    function = Function("slopes", [p], [jacobian(model.function(TIMES, ["x"], PATHS)(p), p)])
    expected = slopes(model, TIMES)
    found = function([model.parameters[path] for path in PATHS]).full()
    assert found == pytest.approx(expected, abs=0.01 * np.abs(expected).max())


def test_a_fit_has_the_intervals_that_the_true_slopes_give():
    """This law's residuals show no drift, so the intervals are in the textbook proportions."""
    model = rough(139)
    exact, expected = model.simulate(TIMES, tolerance=1e-10)["x"], slopes(model, TIMES)
    found = fit(model, Run(TIMES, measured={"x": exact}), PATHS)
    widths = np.array([np.ptp(found.intervals[path]) for path in PATHS])
    covariance = np.linalg.inv(expected.T @ expected)
    sizes = covariance.diagonal() ** 0.5
    assert widths[0] / widths[1] == pytest.approx(sizes[0] / sizes[1], rel=0.01)
    assert found.correlations[0, 1] == pytest.approx(covariance[0, 1] / sizes.prod(), abs=0.01)
