"""Friction at the edges: tiny and huge scales, limits of zero and infinity, and elements that cannot move."""

import math

import casadi
import pytest
from pytest import approx

from acausal import (
    Input,
    ModelError,
    Parameter,
    SimulationError,
    Variable,
    assemble,
    der,
    friction,
    time,
    when,
)
from tests.acausal.parts import Clutch, Gear, Pad, Rotor, Torque, component, rig


def block(mass, push, limit, speed=0.0):
    def equations(self):
        yield mass * der(self.v) == self.push - friction(self.v, (self.limit, self.back))

    limits = {"limit": Parameter(limit[0]), "back": Parameter(limit[1])}
    return assemble(component(equations, v=Variable(guess=speed), push=Input(push), **limits))


@pytest.mark.parametrize("size", [1e-12, 1e-6, 1e9])
def test_breakaway_at_any_scale(size):
    result = block(size, size * time, (size, size)).simulate(3)
    assert [event.time for event in result.events] == approx([1])
    assert result["v"][-1] == approx(2)


def test_a_huge_mass_comes_to_rest_and_stays():
    (stop,) = block(1e10, 0, (1, 1), speed=0.01).simulate(3e8).events
    assert (stop.time, stop.after) == (approx(1e8, rel=1e-5), 0)


def test_an_infinite_parameter_blocks_and_can_be_changed():
    model = block(1, -3 * (time > 2), (1, math.inf), speed=1)
    assert model.simulate(3)["v"][-1] == approx(0, abs=1e-9)
    assert model.simulate(3, parameters={"back": 1})["v"][-1] == approx(-2)


@pytest.mark.parametrize("infinite", [lambda self: math.inf, lambda self: self.back])
def test_a_limit_that_is_infinite_for_a_while_is_refused(infinite):
    def equations(self):
        yield der(self.v) == -1 - friction(self.v, (0, casadi.if_else(time > 2, 0, infinite(self))))

    with pytest.raises(ModelError, match=r"test_friction_extremes.py:\d+\) is infinite, but also varies"):
        assemble(component(equations, v=Variable(), back=Parameter(math.inf)))


def test_an_impact_through_a_freewheel_is_explained():
    def equations(self):
        yield der(self.v) == -friction(self.v, (0, math.inf), name="pawl")
        yield when(time > 1, {self.v: -1})

    with pytest.raises(SimulationError, match="t = 1 s: an impact .* in the direction that it blocks"):
        assemble(component(equations, v=Variable(guess=1))).simulate(2)


def test_a_released_brake_holds_nothing_in_the_derivatives():
    parts = {"rotor": Rotor(inertia=2), "pad": Pad(limit=0), "source": Torque(torque=0)}
    result = assemble(rig("rotor.shaft pad.shaft source.shaft", **parts)).simulate(
        1, sensitivities=["source.torque"]
    )
    assert result.derivative("rotor.shaft.speed", "source.torque")[-1] == approx(0.5)
    assert result.gradient("rotor.angle", ["source.torque"])["source.torque"] == approx(0.25)


def test_a_clutch_across_a_rigid_path():
    parts = {
        "a": Rotor(),
        "b": Rotor(),
        "gear": Gear(ratio=1),
        "clutch": Clutch(limit=1),
        "source": Torque(torque=6),
    }
    model = assemble(rig("a.shaft gear.a clutch.a source.shaft", "b.shaft gear.b clutch.b", **parts))
    result = model.simulate(1)
    assert (result["a.shaft.speed"][-1], result.events) == (approx(3), [])
    # At a ratio of 2 the clutch slips at half the speed of a, and so takes 0.5 N m from it.
    assert model.simulate(1, parameters={"gear.ratio": 2})["a.shaft.speed"][-1] == approx(5.5 / 1.25)
