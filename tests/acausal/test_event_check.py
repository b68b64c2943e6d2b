"""Conditions and resets that cannot work are refused at assembly, and those that can are not."""

import pytest

from acausal import (
    Input,
    Mode,
    ModelError,
    Series,
    Variable,
    assemble,
    der,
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
    result = stepped.simulate(3, inputs={"gear": Series([0, 1.5], [1, 2], hold=True)})
    assert result.time[-1] == pytest.approx(1.5)
