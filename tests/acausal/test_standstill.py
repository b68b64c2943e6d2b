"""Coming to rest, staying there and leaving it, against closed forms."""

import casadi
import numpy as np
import pytest

from acausal import (
    assemble,
    time,
)
from tests.acausal.parts import Clutch, Coaster, Drag, Mass, Pad, Rotor, SlipTire, Torque, Wheel, rig
from tests.checks import close


def test_a_car_coasts_to_rest_and_stays(native):
    model = assemble(Coaster())
    result = model.simulate([0, 60, 600], start={"body.speed": 30}, native=native)
    assert result["body.speed"][1:] == close([14.848882, 0])
    assert result["body.position"][-1] == close(2043.637570)
    assert [(e.path, e.time, e.after) for e in result.events] == [
        ("tires.friction.mode", close(169.170489), 0)
    ]
    for push in (0, 100, -100):
        assert (
            np.abs(model.simulate(600, parameters={"push": push}, native=native)["body.position"]).max()
            < 1e-9
        )


def test_a_brake_holds_on_a_hill(native):
    model = assemble(
        rig(
            "body.port wheel.hub",
            "wheel.shaft brake.shaft",
            body=Mass(grade=0.1),
            wheel=Wheel(),
            brake=Pad(limit=600),
        )
    )
    held = model.simulate(600, native=native)
    assert held["brake.shaft.torque"] == close(-439.259168)
    assert np.abs(held["body.position"]).max() < 1e-9
    assert model.simulate(2, parameters={"brake.limit": 300}, native=native)["der(body.speed)"] == close(
        -0.309465
    )
    negative = model.simulate(2, parameters={"brake.limit": -300}, native=native)
    assert negative["brake.heat"] == close(0)


def test_two_locks_stick_and_break_away_together(native):
    system = rig(
        "rotor.shaft brake.shaft bearing.shaft source.shaft",
        rotor=Rotor(inertia=2),
        brake=Pad(limit=30),
        bearing=Pad(limit=10),
        source=Torque(torque=10 * casadi.fmax(time - 2, 0)),
    )
    result = assemble(system).simulate(8, start={"rotor.shaft.speed": 20}, native=native)
    assert [(e.time, e.after) for e in result.events] == [(close(1), 0)] * 2 + [(close(6), 1)] * 2
    assert result["rotor.shaft.speed"][-1] == close(10)
    stuck = (result.time > 1) & (result.time < 6)
    assert result["rotor.angle"][stuck] == close(10)
    assert (result["brake.shaft.torque"] + result["bearing.shaft.torque"])[stuck] == close(
        result["source.torque"][stuck]
    )
    assert result["brake.shaft.torque"].max() == close(30)
    assert result["bearing.shaft.torque"].max() == close(10)


def test_a_clutch_and_a_brake_lock_in_turn(native):
    system = rig(
        "one.shaft clutch.a",
        "clutch.b two.shaft brake.shaft",
        one=Rotor(start={"shaft.speed": 100}),
        clutch=Clutch(limit=30),
        two=Rotor(inertia=3),
        brake=Pad(limit=10),
    )
    model = assemble(system)
    result = model.simulate([0, 30 / 11, 5, 12], native=native)
    assert [(e.path, e.time) for e in result.events] == [
        ("clutch.friction.mode", close(30 / 11)),
        ("brake.friction.mode", close(10)),
    ]
    assert result["two.shaft.speed"][1] == close(18.181818)
    assert result["clutch.a.torque"][2] == close(2.5)
    assert [result["clutch.heat"][-1], result["brake.heat"][-1]] == close([4090.909, 909.091])
    strong = model.simulate(5, parameters={"brake.limit": 40}, native=native)
    assert strong["two.angle"] == close(0)
    assert [e.time for e in strong.events] == close([10 / 3])


def test_a_slipping_tire_starts_from_rest(native):
    system = rig(
        "source.shaft rim.shaft tire.shaft",
        "tire.hub body.port",
        source=Torque(torque=600),
        rim=Rotor(inertia=4),
        tire=SlipTire(),
        body=Mass(),
    )
    model = assemble(system)
    result = model.simulate(5, native=native)
    speed = result["body.speed"][-1]
    assert 1500 * speed + 4 * result["rim.shaft.speed"][-1] / 0.3 == close(10000)
    assert 0.999 * 6.474820 < speed < 6.474820
    assert not model.simulate(5, parameters={"source.torque": 0}, native=native)["body.speed"].any()


@pytest.mark.parametrize(("speed", "wind", "last"), [(5, 15, 7.1875), (-10, 0, -7.8125)])
def test_drag_in_a_tailwind_and_in_reverse(speed, wind, last, native):
    model = assemble(rig("body.port drag.port", body=Mass(start={"speed": speed}), drag=Drag(wind=wind)))
    result = model.simulate(100, native=native)
    assert [result["body.port.force"][0], result["body.speed"][-1]] == close([42, last])
