"""Features far narrower than a step are not lost, however they are written."""

import math

import casadi
import numpy as np
import pytest

from acausal import (
    Component,
    Option,
    Series,
    Table,
    Variable,
    assemble,
    der,
    time,
)
from tests.acausal.parts import Force, Mass, component, rig
from tests.checks import close

pytestmark = pytest.mark.usefixtures("native_only_on_request")

RIDGE = Table(([0, 50.02, 50.03, 50.04, 100], [-1, 1]), [[0, 0], [0, 0], [1, 1], [0, 0], [0, 0]])
PATCHES = {
    "rows of a table": lambda x: RIDGE(x, 0.3),
    "columns of a table": lambda x: Table(RIDGE.grid[::-1], RIDGE.values.T)(x / 30, x),
    "tent": lambda x: casadi.fmax(0, 1 - casadi.fabs(x - 50.03) / 0.01),
    "cap": lambda x: 0.75 * casadi.fmax(0, 1 - ((x - 50.03) / 0.01) ** 2),
    "half sine": lambda x: casadi.if_else(
        casadi.logic_and(x > 50.02, x < 50.04), casadi.sin((x - 50.02) / 0.02 * math.pi) * math.pi / 4, 0
    ),
}
SMOOTH = {
    "sigmoids": lambda t: 1 / (1 + casadi.exp(1e4 * (50.02 - t))) - 1 / (1 + casadi.exp(1e4 * (50.03 - t))),
    "secant": lambda t: 10 / math.pi / casadi.cosh((t - 50.02) * 1e3),
    "resonance": lambda t: 1e3 / math.pi / (1 + ((t - 50.02) / 1e-5) ** 2),
    "bell": lambda t: 10 / math.pi**0.5 * casadi.exp(-1e6 * (t - 50.02) * (t - 50.02)),
}


class Area(Component):
    shape, over = Option(), Option()
    distance, area = Variable(), Variable()

    def equations(self):
        yield der(self.distance) == 1
        yield der(self.area) == self.shape(time if self.over == "time" else self.distance)


@pytest.mark.parametrize("over", ["time", "distance"])
@pytest.mark.parametrize("name", PATCHES | SMOOTH)
def test_the_area_is_kept(name, over):
    model = assemble(Area(shape=(PATCHES | SMOOTH)[name], over=over))
    assert model.simulate(100, tolerance=1e-8)["area"][-1] == pytest.approx(0.01, rel=1e-4)


def test_a_pole_in_a_bump_is_passed():
    model = assemble(Area(shape=lambda x: 1 - casadi.exp(-1 / (x - 50.02) ** 2), over="distance"))
    assert model.simulate(100)["area"][-1] == pytest.approx(2 * math.pi**0.5 - 2 / 50, rel=1e-4)


@pytest.mark.parametrize("name", ["tent", "bell"])
def test_a_feature_on_a_slope_and_behind_a_helper(name):
    def equations(self):
        yield der(self.distance) == 1
        yield self.shifted == self.distance - 50.02
        yield der(self.area) == (PATCHES | SMOOTH)[name](self.shifted + 50.02) + 1e-6 * self.distance

    model = assemble(component(equations, distance=Variable(), shifted=Variable(), area=Variable()))
    assert model.simulate(100, tolerance=1e-8)["area"][-1] == pytest.approx(0.015, rel=1e-4)


def test_a_bump_whose_sides_are_two_equations():
    def equations(self):
        yield der(self.distance) == 1
        yield self.up == casadi.tanh(1e3 * (self.distance - 50.02))
        yield self.down == casadi.tanh(1e3 * (self.distance - 50.03))
        yield der(self.area) == self.up - self.down

    model = assemble(
        component(equations, **{name: Variable() for name in ("distance", "up", "down", "area")})
    )
    assert model.simulate(100)["area"][-1] == pytest.approx(0.02, rel=1e-4)


def test_a_pulse_once_in_each_turn():
    model = assemble(Area(shape=lambda x: casadi.exp(1e6 * (casadi.cos(x - 1) - 1)), over="distance"))
    assert model.simulate(100)["area"][-1] == pytest.approx(16 * (2 * math.pi / 1e6) ** 0.5, rel=1e-4)


def test_a_pulse_in_unix_time_takes_few_steps():
    model = assemble(Area(shape=lambda t: casadi.exp(-(((t - 1.7e9 - 5) / 0.01) ** 2)), over="time"))
    result = model.simulate([1.7e9, 1.7e9 + 10], tolerance=1e-10)
    assert result["area"][-1] == pytest.approx(0.01 * math.pi**0.5, rel=1e-5)
    assert len(result._trajectory.legs) < 10


PULSES = {
    "held series": Series([0, 50.02, 50.03], [0, 7500, 0], hold=True),
    "repeated times": Series([50.02, 50.02, 50.03, 50.03], [0, 7500, 7500, 0]),
    "comparisons": 7500 * (time >= 50.02) * (time < 50.03),
    "distance": casadi.if_else(casadi.fabs(time - 50.025) < 0.005, 7500, 0),
    "table": Table([0, 50.02, 50.03], [0, 7500, 0], method="hold")(time),
    "triangle": 15000 * casadi.fmax(0, 1 - casadi.fabs(time - 50.025) / 0.005),
    "bell": 75 / (0.002 * math.sqrt(math.pi)) * casadi.exp(-(((time - 50.025) / 0.002) ** 2)),
    "soft edges": 3750 * (casadi.tanh((time - 50.02) / 1e-4) - casadi.tanh((time - 50.03) / 1e-4)),
}


@pytest.mark.parametrize("pulse", PULSES)
def test_a_short_push_at_any_output_times(pulse, native):
    model = assemble(rig("body.port push.port", body=Mass(), push=Force(force=PULSES[pulse])))
    for points in (2, 1001):
        result = model.simulate(np.linspace(0, 100, points), native=native)
        assert [result["body.speed"][-1], result["body.position"][-1]] == close([0.05, 2.49875])
    assert model.simulate(40, native=native)["body.speed"] == close(0)
