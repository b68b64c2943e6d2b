"""Nonlinear loops find their solution, however far a jump moves it, or are named."""

import casadi
import pytest
from pytest import approx

from acausal import (
    Component,
    Input,
    ModelError,
    Parameter,
    Series,
    SimulationError,
    Variable,
    assemble,
    der,
    time,
)
from tests.acausal.parts import Pin, component, rig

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


class Battery(Component):
    pin = Pin()
    resistance = Parameter(0.1, unit="ohm")
    charge = Variable(unit="C")

    def equations(self):
        yield self.pin.voltage == 400 + self.resistance * self.pin.current
        yield der(self.charge) == self.pin.current


class Load(Component):
    pin = Pin()
    power = Input(unit="W")

    def equations(self):
        yield self.pin.voltage * self.pin.current == self.power


def test_nonlinear_loop_in_a_users_domain(native):
    model = assemble(
        rig("battery.pin load.pin", battery=Battery(), load=Load(power=Series([0, 1], [0, 3e5], hold=True)))
    )
    result = model.simulate([0, 1, 2], sensitivities=["battery.resistance"], native=native)
    assert result["load.pin.current"] == approx([0, 1000, 1000], abs=1e-6)
    assert result["battery.charge"][-1] == approx(-1000)
    assert result.derivative("load.pin.current", "battery.resistance")[-1] == approx(5000)
    assert model.dae["z"].numel() == 1


def test_a_loop_without_solution_is_named():
    model = assemble(rig("battery.pin load.pin", battery=Battery(), load=Load(power=2e5 * time)))
    with pytest.raises(SimulationError, match=r"loop through .*load \(") as caught:
        model.simulate(3)
    assert caught.value.time == approx(2, abs=1e-3)
    with pytest.raises(ModelError, match=r"cannot start.*load \("):
        model.simulate(3, inputs={"load.power": 5e5})


def test_a_loop_guess_picks_a_root_and_moves_no_state():
    def equations(self):
        yield self.root**2 == self.x
        yield der(self.x) == 0

    result = assemble(component(equations, x=Variable(guess=4), root=Variable(guess=-30))).simulate(1)
    assert [result["x"][0], result["root"][0]] == approx([4, -2])
