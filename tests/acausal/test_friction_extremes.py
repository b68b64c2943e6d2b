"""Friction at the edges: tiny and huge scales, limits of zero and infinity, and elements that cannot move."""

import math

import casadi
import pytest
from pytest import approx

from acausal import (
    Input,
    ModelError,
    Parameter,
    Series,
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


def test_a_gradient_by_an_infinite_limit_too():
    def equations(self):
        yield der(self.v) == -casadi.fabs(self.v) - friction(self.v, (self.limit, self.back))

    model = assemble(
        component(equations, v=Variable(guess=9), limit=Parameter(1.0), back=Parameter(math.inf))
    )
    assert model.simulate(1).gradient("v", ["limit", "back"]) == approx({"limit": 1 / math.e - 1, "back": 0})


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


def three_rotors(middle, *limits, torque):
    """Two rotors of 10 kg m2. A clutch joins the first to a middle one, and others that to the last."""
    clutches = {f"c{k}": Clutch(limit=limit) for k, limit in enumerate(limits)}
    a, b = (" ".join(f"{name}.{port}" for name in list(clutches)[1:]) for port in "ab")
    joints = "first.shaft source.shaft c0.a", f"c0.b middle.shaft {a}", f"{b} last.shaft"
    rotors = {"first": Rotor(inertia=10), "middle": Rotor(inertia=middle), "last": Rotor(inertia=10)}
    return assemble(rig(*joints, **rotors, **clutches, source=Torque(torque=torque)))


@pytest.mark.parametrize("beside", [(), (5,)])
def test_a_huge_limit_does_not_soften_the_others(beside):
    model = three_rotors(10, 10, 1, *beside, torque=10 * time)
    for huge in 1e6, 1e9, 1e20:
        result = model.simulate([0, 1, 2], parameters={"c1.limit": huge})
        assert [(e.path, e.time) for e in result.events] == [("c0.friction.mode", approx(1.5, rel=1e-4))]
        assert result["first.shaft.speed"][1] == approx(1 / 6)
        assert result["last.shaft.speed"] == approx([0, 1 / 6, 0.625])


@pytest.mark.parametrize(("middle", "limits"), [(1e-8, [200]), (1e-3, [200, 200])])
def test_a_light_shaft_between_clutches_does_not_slip(middle, limits):
    result = three_rotors(middle, 100, *limits, torque=100).simulate(1)
    for rotor in "first", "middle", "last":
        assert result[f"{rotor}.shaft.speed"][-1] == approx(100 / (20 + middle))


def test_a_shaft_too_light_for_clutches_that_share_its_load_is_refused():
    with pytest.raises(
        SimulationError, match=r"the load on c0 .*c2 .* cannot be resolved.*raise that inertia"
    ):
        three_rotors(1e-7, 100, 200, 200, torque=100).simulate(1)


def freewheels(ratio):
    """Two in series, beside a gear. They jam it unless its ratio is 1."""

    def equations(self):
        first = friction(self.ratio * self.v - self.between, (math.inf, 0), name="first")
        second = friction(self.between - self.v, (math.inf, 0), name="second")
        yield der(self.v) == 10 - self.ratio * first + second
        yield der(self.between) == first - second

    return assemble(component(equations, v=Variable(), between=Variable(), ratio=ratio))


def test_freewheels_jam_a_gear_whose_ratio_is_nearly_theirs():
    model = freewheels(Parameter(1.0002))
    assert model.simulate(1)["v"][-1] == approx(0, abs=1e-6)
    assert model.simulate(1, parameters={"ratio": 1})["v"][-1] == approx(5)


def test_a_jam_whose_load_grows_without_bound_is_refused():
    with pytest.raises(SimulationError, match=r"t = 0.9\d* s: .* a lock jams a rigid path"):
        freewheels(Input(1 + (time - 1) ** 2)).simulate(2)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(
    "limit",
    [
        Series([0, 1, 2, 4], [5, 0, 5, 5], hold=True),
        Series([0, 1, 2, 4], [5, 0, 0, 5]),
        50 * casadi.fmax(casadi.fabs(time - 1.5) - 0.5, 0),
    ],
)
def test_a_brake_that_closes_without_load_stops_the_derivatives(limit, shared):
    parts = {"rotor": Rotor(inertia=2), "pad": Pad(limit=limit), "source": Torque(torque=0)}
    parts |= {"spare": Pad(limit=0)} if shared else {}
    model = assemble(rig(" ".join(f"{name}.shaft" for name in parts), **parts))
    result = model.simulate([0, 0.5, 1.5, 2.1, 3], sensitivities=["source.torque"])
    assert result.derivative("rotor.shaft.speed", "source.torque") == approx([0, 0, 0.25, 0, 0], abs=1e-5)
    slopes = model.simulate(3).gradient("rotor.angle", ["source.torque"])
    assert (slopes["source.torque"], result.events) == (approx(0.25, rel=1e-4), [])
