"""Dry friction: it sticks, breaks away and shares its load as its law says."""

import math

import casadi
import numpy as np
import pytest
from pytest import approx

from acausal import (
    Component,
    Input,
    ModelError,
    RotationalPort,
    Series,
    Variable,
    assemble,
    der,
    friction,
    time,
)
from tests.acausal.parts import (
    Clutch,
    Mass,
    Pad,
    Rotor,
    Slider,
    Speed,
    Spring,
    Torque,
    Wheel,
    component,
    rig,
)

pytestmark = pytest.mark.usefixtures("native_only_on_request")


def braked(torque, limit=10.0, **pad):
    return assemble(
        rig(
            "rotor.shaft pad.shaft source.shaft",
            rotor=Rotor(),
            pad=Pad(limit=limit, **pad),
            source=Torque(torque=torque),
        )
    )


def test_a_load_just_over_the_limit_breaks_away_every_time(native):
    result = braked(10.1 * casadi.sin(2 * math.pi * time)).simulate([0, 50], native=native)
    assert sum(event.before == 0 for event in result.events) == 100


def test_static_friction_holds_more_than_sliding():
    result = braked(time, peak=1.5).simulate(17)
    assert [event.time for event in result.events] == approx([15])
    assert result["rotor.shaft.speed"][-1] == approx(12)


def test_modes_settle_at_a_jump(native):
    for torque in (
        Series([0, 1, 2], [0, 30, -5], hold=True),
        casadi.if_else(time < 1, 0, casadi.if_else(time < 2, 30, -5)),
    ):
        result = braked(torque).simulate([0, 1, 2, 5], native=native)
        assert [event.time for event in result.events] == approx([1, 2 + 4 / 3])
        assert result["pad.shaft.torque"] == approx([0, 10, 10, -5])


def test_unix_time_stamps(native):
    origin = 1.7e9
    series = Series(origin + np.array([0, 1, 1.25]), [0, 30, 0], hold=True)
    result = braked(series).simulate(origin + np.arange(4.0), native=native)
    assert result["rotor.angle"][-1] == approx(1.875)
    written = braked(30 * (time >= origin + 1) * (time < origin + 1.25)).simulate(
        origin + np.arange(4.0), native=native
    )
    assert written["rotor.angle"][-1] == approx(1.875, rel=1e-4)


def test_no_creep_in_eight_hours():
    assert np.abs(braked(9.0).simulate(8 * 3600)["rotor.angle"]).max() < 1e-9


@pytest.mark.parametrize("inertia", [1e-3, 1, 1e4])
def test_redundant_locks_share_by_capacity(inertia):
    system = rig(
        "rotor.shaft a.shaft b.shaft source.shaft",
        rotor=Rotor(inertia=inertia),
        a=Pad(limit=1e4),
        b=Pad(limit=3e4),
        source=Torque(torque=2e4),
    )
    result = assemble(system).simulate(600)
    assert [result["a.shaft.torque"][-1], result["b.shaft.torque"][-1]] == approx([5e3, 15e3], rel=1e-5)
    assert np.abs(result["rotor.angle"]).max() < 1e-5


def test_five_elements_lock_one_rigid_car(native):
    parts = {"body": Mass(grade=0.05, start={"speed": 10}), "rolling": Slider(limit=150)}
    joints = ["body.port rolling.port"]
    for i in range(4):
        parts |= {f"wheel{i}": Wheel(), f"brake{i}": Pad(limit=300 + 50 * i)}
        joints += [f"body.port wheel{i}.hub", f"wheel{i}.shaft brake{i}.shaft"]
    result = assemble(rig(*joints, **parts)).simulate(60, sensitivities=["brake2.limit"], native=native)
    force = 150 + 1500 / 0.3 + 1500 * 9.81 * math.sin(math.atan(0.05))
    assert [event.time for event in result.events] == approx([15000 / force] * 5)
    assert result["body.position"][-1] == approx(75000 / force)
    assert result.derivative("body.position", "brake2.limit")[-1] == approx(-75000 / force**2 / 0.3)


@pytest.mark.parametrize("gap", [0, 1e-12, 1e-9, 1e-8, 1e-7, 1e-6])
def test_stops_at_nearly_the_same_time_keep_their_own_derivatives(gap):
    system = rig(
        "a.shaft pa.shaft",
        "b.shaft pb.shaft",
        a=Rotor(inertia=1e-3, start={"shaft.speed": 1e3}),
        pa=Pad(limit=1),
        b=Rotor(inertia=1e-3, start={"shaft.speed": 1e3 * (1 + gap)}),
        pb=Pad(limit=1),
    )
    result = assemble(system).simulate(2.3, sensitivities=["pa.limit", "pb.limit"])
    assert [event.time for event in result.events] == approx([1, 1], rel=1e-5)
    assert [result.derivative("b.angle", path)[-1] for path in ("pa.limit", "pb.limit")] == approx(
        [0, -500], rel=1e-5, abs=1e-5
    )


def test_prescribed_motion_passes_through_zero():
    result = assemble(
        rig("drive.shaft pad.shaft", drive=Speed(speed=Series([1, 2, 4, 5], [0, 1, -1, 0])), pad=Pad(limit=3))
    ).simulate([0, 0.5, 2.9, 3.1, 6])
    assert result["pad.shaft.torque"] == approx([0, 0, 3, -3, 0])


@pytest.mark.parametrize("damping", [0, 5])
def test_friction_without_inertia_is_refused(damping):
    system = rig(
        "rotor.shaft spring.a",
        "spring.b pad.shaft",
        rotor=Rotor(),
        spring=Spring(stiffness=10, damping=damping),
        pad=Pad(limit=1),
    )
    with pytest.raises(ModelError, match=r"friction in pad \(.*Add an inertia"):
        assemble(system).simulate(1)


class Freewheel(Component):
    shaft = RotationalPort()

    def equations(self):
        yield self.shaft.torque == friction(self.shaft.speed, (0, math.inf))


def test_a_blocked_direction():
    system = rig(
        "rotor.shaft stop.shaft source.shaft",
        rotor=Rotor(),
        stop=Freewheel(),
        source=Torque(torque=Series([0, 1, 5], [2, -1, 3], hold=True)),
    )
    result = assemble(system).simulate([0, 4, 6])
    assert result["rotor.shaft.speed"] == approx([0, 0, 3], abs=1e-7)
    assert result["stop.shaft.torque"][1] == approx(-1)


def test_a_limit_that_depends_on_the_solution(native):
    def equations(self):
        drag = friction(self.v, 0.5 * (10 + der(self.v)))
        yield der(self.v) == self.push - drag

    model = assemble(
        component(equations, v=Variable(guess=10), push=Input(Series([4, 5], [0, 8], hold=True)))
    )
    result = model.simulate([0, 4, 6], native=native)
    assert [event.time for event in result.events] == approx([3, 5])
    assert result["v"][-1] == approx(2)


def test_thirty_coupled_clutches_conserve_momentum():
    parts, joints = {"r0": Rotor(start={"shaft.speed": 310})}, []
    for i in range(1, 31):
        parts |= {f"c{i}": Clutch(limit=40 + 7 * (i % 5)), f"r{i}": Rotor()}
        joints += [f"r{i - 1}.shaft c{i}.a", f"c{i}.b r{i}.shaft"]
    result = assemble(rig(*joints, **parts)).simulate(20, native=False)
    assert [result[f"r{i}.shaft.speed"][-1] for i in range(31)] == approx([10] * 31)
