"""Nonlinear loops find their solution again after a jump, however far it has moved."""

import casadi
import pytest
from pytest import approx

from acausal import Input, Parameter, Series, SimulationError, Variable, assemble, der, time
from tests.acausal.parts import component

JUMPS = {
    "series": lambda before, after: Series([0, 1], [before, after], hold=True),
    "expression": lambda before, after: casadi.if_else(time < 1, before, after),
}


def integral_of_root(law, signal):
    def equations(self):
        yield law(self.z) == self.u
        yield der(self.x) == self.gain * self.z

    return assemble(
        component(equations, z=Variable(guess=1), x=Variable(), u=Input(signal), gain=Parameter(1.0))
    )


@pytest.mark.parametrize("jump", JUMPS)
@pytest.mark.parametrize(
    ("law", "before", "after"),
    [(casadi.atan, 14.0, 0.1), (lambda z: casadi.exp(z) + z, 0.0, 9.0), (casadi.log, 20.0, 0.05)],
    ids=["flat", "steep", "bounded"],
)
def test_a_root_that_jumps_out_of_newtons_reach(law, before, after, jump):
    model = integral_of_root(law, JUMPS[jump](law(before), law(after)))
    result = model.simulate([0, 2], native=False)
    assert [result["z"][-1], result["x"][-1]] == approx([after, before + after])
    assert result.gradient("x", ["gain"])["gain"] == approx(before + after)
    assert float(model.function([0, 2], ["x"], ["gain"])(2)[-1]) == approx(2 * (before + after))


@pytest.mark.parametrize("jump", JUMPS)
def test_a_root_that_vanishes_is_named(jump, capfd):
    with pytest.raises(SimulationError, match="t = 1 s: no solution was found for z"):
        integral_of_root(lambda z: z**2 + casadi.sin(z), JUMPS[jump](1, -0.7)).simulate(2)
    assert capfd.readouterr() == ("", "")
