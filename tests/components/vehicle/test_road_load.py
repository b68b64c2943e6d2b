import math

import numpy as np
import pytest

from acausal import ModelError, Table, assemble, time
from components import DrivingResistance, RoadLoadBody, percent_grade
from tests.components.vehicle.rigs import driven, first, instant, near, shown

POWERS = (
    "PwrInfo.PwrTrnsfrd.PwrFxExt PwrInfo.PwrNotTrnsfrd.PwrFxDrag PwrInfo.PwrStored.PwrStoredGrvty "
    "PwrInfo.PwrStored.PwrStoredxdot"
)


@pytest.mark.parametrize("as_given", [False, True])
@pytest.mark.parametrize(
    ("speed", "acceleration", "degrees", "expected"),
    [
        (20, 0, 0, "396.240 396.240 7924.80 -7924.80 0 0"),
        (25, 0.5, 3, "494.925 1711.024 42775.6 -12373.1 15402.5 15000"),
        (15, -1, -4, "317.005 -1704.168 -25562.5 -4755.08 -12317.6 -18000"),
        (-5, 0, 0, "-216.885 -216.885 1084.425 -1084.425 0 0"),
        (0, 0, 0, "0 0 0 0 0 0"),
    ],
)
def test_kinematic_mode(speed, acceleration, degrees, expected, as_given):
    body = RoadLoadBody(grade=math.radians(degrees))
    rig = (
        body.driven_by(speed=speed, acceleration=acceleration)
        if as_given
        else driven(body, speed, acceleration)
    )
    result = instant(rig)
    assert first(result, f"drag force {POWERS}", "body.") == shown(expected)
    transferred, wasted, *kept = first(result, POWERS, "body.")
    assert transferred + wasted == pytest.approx(sum(kept), abs=1e-8)


def test_info_bus():
    result = assemble(RoadLoadBody(grade=0.1).driven_by(speed=10)).simulate(2, start={"body.position": 5})
    c, s, weight, drag = math.cos(0.1), math.sin(0.1), 1200 * 9.81, 196 + 22.32 + 38.9
    expected = {
        ("InertFrm.Cg.Disp", "X Y Z"): (5 + 20 * c, 0, -20 * s),
        ("InertFrm.Cg.Vel", "Xdot Ydot Zdot"): (10 * c, 0, -10 * s),
        ("InertFrm.Cg.Ang", "phi theta psi"): (0, 0.1, 0),
        ("BdyFrm.Cg.Disp", "x y z"): (25, 0, 0),
        ("BdyFrm.Cg.Vel", "xdot ydot zdot"): (10, 0, 0),
        ("BdyFrm.Cg.Acc", "ax ay az"): (0, 0, 0),
        ("BdyFrm.Forces.Body", "Fx Fy Fz"): (0, 0, 0),
        ("BdyFrm.Forces.Ext", "Fx Fy Fz"): (drag + weight * s, 0, 0),
        ("BdyFrm.Forces.Drag", "Fx Fy Fz"): (-drag, 0, 0),
        ("BdyFrm.Forces.Grvty", "Fx Fy Fz"): (-weight * s, 0, weight * c),
        ("BdyFrm.Pwr", "PwrExt Drag"): (10 * (drag + weight * s), 10 * drag),
    }
    for (group, names), values in expected.items():
        assert [result[f"body.{group}.{name}"][-1] for name in names.split()] == pytest.approx(values)
    speeding = instant(RoadLoadBody().driven_by(speed=1, acceleration=9.80665))
    assert first(speeding, "Cg.Acc.ax Forces.Body.Fx", "body.BdyFrm.") == shown("1 11767.98")


def test_coasts_to_rest_and_stays():
    result = assemble(RoadLoadBody()).simulate([0, 62.5393, 120, 1000], start={"speed": 30})
    assert result["speed"] == pytest.approx([30, 10, 0, 0], rel=1e-4, abs=1e-9)
    assert result["position"][1:] == near([1160.218, 1422.066, 1422.066])
    assert [event.time for event in result.events] == near([117.4061])


@pytest.mark.parametrize(
    ("source", "moment", "expected"),
    [
        ({"force": 1000}, 30, [18.39856, 287.027, 42.68403]),
        ({"power": 30e3}, 10, [20.53716, 140.984, 36.99406]),
    ],
)
def test_force_and_power_modes(source, moment, expected):
    result = assemble(RoadLoadBody().driven_by(**source)).simulate([0, moment, 1000])
    assert [result["body.speed"][1], result["body.position"][1], result["body.speed"][2]] == near(expected)


def test_power_without_resistance_at_its_limit_and_as_a_brake():
    model = assemble(RoadLoadBody(1200, 0, 0, 0).driven_by(power=30e3))
    assert model.simulate(10)["body.speed"][-1] == near(22.36046)
    assert model.simulate(1, parameters={"source.max_force": 2400})["body.speed"][-1] == near(2)
    braking = model.simulate(10, parameters={"source.power": -30e3}, start={"body.speed": 10})["body.speed"]
    assert braking[50] == near(math.sqrt(50))
    assert braking.min() > -1e-6


def test_without_a_constant_term_nothing_holds_the_body():
    model = assemble(RoadLoadBody(1000, 0, 0, 0).driven_by(force=0))
    resting = model.simulate(10, sensitivities=["source.force"])
    assert not resting["body.speed"].any() and not resting.events
    assert resting.derivative("body.speed", "source.force")[-1] == pytest.approx(0.01)
    reversing = model.simulate(4, inputs={"source.force": 1000 * (1 - time)}, sensitivities=["body.a"])
    assert reversing["body.speed"][-1] == pytest.approx(-4)
    assert reversing.derivative("body.speed", "body.a")[[250, 500]] == pytest.approx([-0.002, 0], abs=1e-8)
    assert abs(model.simulate(10, parameters={"body.a": 50, "source.force": 40})["body.position"][-1]) < 1e-6


def test_holds_a_grade_up_to_its_limit():
    model = assemble(RoadLoadBody())
    held, rolling = (model.simulate(100, parameters={"grade": math.radians(d)}) for d in (0.9539, 0.9541))
    assert np.abs(held["position"]).max() < 1e-9
    assert rolling["position"][-1] < -0.01


def test_constructors_convert_units():
    epa, wltp = RoadLoadBody.from_epa(1, 1, 1, weight=1000), RoadLoadBody.from_wltp(1, 1, 1, mass=900)
    assert [epa.a, epa.b, epa.c, epa.mass] == shown("4.448222 9.950388 22.258385 453.59237")
    assert [wltp.a, wltp.b, wltp.c, wltp.mass] == shown("1 3.6 12.96 900")
    mixed = RoadLoadBody.from_epa("10 N", "1 N/(km/h)", 0, weight="900 kg")
    assert [mixed.a, mixed.b, mixed.mass] == pytest.approx([10, 3.6, 900])
    assert percent_grade([0, 100]) == pytest.approx([0, math.pi / 4])
    with pytest.raises(ModelError, match="weight= in lb or mass= in kg"):
        RoadLoadBody.from_epa(1, 1, 1)
    with pytest.raises(ModelError, match="driven_by"):
        RoadLoadBody().driven_by(speed=1, force=1)


TERMS = "rolling_resistance air_resistance grade_resistance acceleration_resistance resistance"


@pytest.mark.parametrize(
    ("kmh", "percent", "acceleration", "expected"),
    [
        (36, 0, 0, "220.500 43.139 0 0 263.639"),
        (72, 0, 0, "220.500 172.555 0 0 393.055"),
        (108, 0, 0, "220.500 388.249 0 0 608.749"),
        (108, 5, 0.5, "220.225 388.249 734.083 862.5 2205.056"),
        (120, 10, 1, "219.406 479.319 1462.705 1725 3886.430"),
        (-36, 0, 0, "-220.500 -43.139 0 0 -263.639"),
    ],
)
def test_driving_resistance(kmh, percent, acceleration, expected):
    rig = driven(DrivingResistance(grade=percent_grade(percent)), kmh / 3.6, acceleration)
    assert first(instant(rig), TERMS, "body.") == shown(expected)


@pytest.mark.parametrize("coefficient", [[0.01, 2e-4, 1e-5], Table([0, 40], [0.01, 0.026])])
@pytest.mark.parametrize("speed", [20, -20])
def test_rolling_coefficient_follows_speed(coefficient, speed):
    result = instant(driven(DrivingResistance(rolling_coefficient=coefficient), speed))
    assert result["body.rolling_resistance"][0] == pytest.approx(np.sign(speed) * 0.018 * 1500 * 9.8)


def test_rotating_mass_factor_from_inertias():
    body = DrivingResistance.from_inertias(
        mass=1000, wheel_inertia=4, wheel_radius="25 cm", engine_inertia=0.2, ratio=10, efficiency=0.9
    )
    assert body.rotating_mass_factor == pytest.approx(1 + 22 / 62.5)
