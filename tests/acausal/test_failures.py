"""What a failed run says."""

import casadi
import numpy as np
import pytest
from pytest import approx

from acausal import (
    ModelError,
    Parameter,
    SimulationError,
    Variable,
    assemble,
    der,
    time,
)
from tests.acausal.parts import component


@pytest.mark.parametrize(
    ("rate", "message", "when"),
    [
        (lambda x: x**2, "x grows without bound", 1),
        (
            lambda x: casadi.sqrt(2 - time),
            r"not a finite number in the equation of .*test_failures.py:\d+",
            2,
        ),
    ],
)
def test_a_failed_run_says_when_and_why(rate, message, when, native, capfd):
    def equations(self):
        yield der(self.x) == rate(self.x)

    with pytest.raises(SimulationError, match=message) as caught:
        assemble(component(equations, x=Variable(guess=1))).simulate(3, native=native)
    assert caught.value.time == approx(when, rel=1e-4)
    assert caught.value.result.time[-1] == approx(when, abs=0.01)
    assert np.isfinite(caught.value.result["x"]).all()
    assert capfd.readouterr() == ("", "")


def test_division_by_a_zero_parameter_is_named():
    def equations(self):
        yield der(self.x) == 1 / self.size

    with pytest.raises(ModelError, match="with size at zero"):
        assemble(component(equations, x=Variable(), size=Parameter(1.0))).simulate(1, parameters={"size": 0})
