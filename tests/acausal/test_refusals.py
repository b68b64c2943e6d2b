"""What cannot be done right is refused by name, and what can be is not."""

import math

import casadi
import pytest

from acausal import (
    Input,
    Mode,
    ModelError,
    Parameter,
    Series,
    SimulationError,
    Table,
    Variable,
    assemble,
    der,
    friction,
    stop_when,
    time,
    when,
)
from tests.acausal.parts import component


def model(equations, **more):
    return assemble(component(equations, x=Variable(), **more))


@pytest.mark.parametrize("condition", [lambda self: self.x == 1.0001, lambda self: time == 1.0001])
def test_equality_with_something_that_moves(condition):
    with pytest.raises(ModelError, match="Use >= or <="):
        model(lambda self: [der(self.x) == 1, stop_when(condition(self))])


def test_a_condition_that_is_a_distance():
    with pytest.raises(ModelError, match="not a comparison"):
        model(lambda self: [der(self.x) == 1, stop_when(self.x - 0.5)])


def test_a_mode_that_is_reset_to_a_fraction():
    with pytest.raises(ModelError, match="share to 0.5, which is not a whole number"):
        model(lambda self: [der(self.x) == 1, when(self.x > 1, {self.share: 0.5})], share=Mode())


def test_equality_with_something_that_steps():
    stepped = model(lambda self: [der(self.x) == 1, stop_when(self.gear == 2)], gear=Input())
    assert stepped.simulate(3, inputs={"gear": Series([0, 1.5], [1, 2], hold=True)}).time[
        -1
    ] == pytest.approx(1.5)


def test_a_corner_in_a_position_that_moves_a_mass():
    def equations(self):
        yield der(self.x) == 1
        yield self.speed == der(casadi.fmin(self.x, 1.0001))
        yield self.force == der(self.speed)

    with pytest.raises(SimulationError, match="would have to jump"):
        model(equations, speed=Variable(), force=Variable()).simulate(2)


@pytest.mark.parametrize(
    ("law", "expected"),
    [(Table([1, 2, 3], [0, 10, 40]), 2.5), (lambda x: casadi.if_else(x < -4, 19 - x, 0), -6)],
)
def test_a_start_beyond_a_flat_stretch(law, expected):
    flat = model(lambda self: [der(self.x) == 0, self.y == law(self.x)], y=Variable())
    assert flat.simulate(1, start={"y": 25})["x"][0] == pytest.approx(expected)


def test_a_start_in_a_blocked_direction():
    with pytest.raises(ModelError, match="move x in a direction that friction blocks"):
        model(lambda self: [der(self.x) == -friction(self.x, (1, math.inf))]).simulate(1, start={"x": -1})


def test_a_derivative_that_is_not_finite():
    filling = model(lambda self: [der(self.x) == 1 - self.k * casadi.sqrt(self.x)], k=Parameter(1.0))
    with pytest.raises(SimulationError, match="x has no finite derivative"):
        filling.simulate(5, sensitivities=["k"])
