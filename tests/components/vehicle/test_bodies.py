import math

import casadi
import numpy as np
import pytest

from acausal import ModelError, Table, assemble, time
from components import FourWheelBody, LongitudinalBody, SuspendedBody
from tests.components.vehicle.rigs import assert_energy_closes, first, instant, pushed, shown

WHEEL_LOADS = "front_wheel_load rear_wheel_load"


def start_of(body, front=0, rear=0, speed=0):
    return instant(pushed(body, front, rear), **{"body.speed": speed})


@pytest.mark.parametrize(
    ("front", "rear", "speed", "grade", "inertia", "expected"),
    [
        (0, 0, 0, 0, 0, "0 0 7833.467 7273.933"),
        (2000, 0, 20, 0, 0, "1.109424 291.487 7580.354 7527.046"),
        (1500, 1500, 15, 0.05, 0, "1.312771 978.332 7412.310 7676.209"),
        (1500, 1500, 15, 0.05, 0.3, "1.302857 978.332 7414.572 7673.947"),
        (-4000, -2000, 25, 0, 0, "-4.142186 378.967 8778.499 6328.901"),
        (0, 0, -5, 0, 0, "0.094602 -145.687 7811.883 7295.517"),
    ],
)
def test_four_wheel_body(front, rear, speed, grade, inertia, expected):
    result = start_of(FourWheelBody(grade=grade, wheel_inertia=inertia), front, rear, speed)
    assert first(result, "acceleration resistance front_load rear_load", "body.") == shown(expected)
    assert first(result, "lift_off speed_kmh", "body.") == pytest.approx([0, 3.6 * speed])


@pytest.mark.parametrize(
    ("body", "force", "expected"),
    [
        (FourWheelBody(), 60e3, "0 15107.4 1"),
        (FourWheelBody(), -60e3, "15107.4 0 1"),
        (LongitudinalBody(external_load=-2e4), 0, "0 0 1"),
    ],
)
def test_lift_off(body, force, expected):
    assert first(start_of(body, rear=force), "front_load rear_load lift_off", "body.") == shown(expected)


def test_a_term_left_out_cannot_be_set_silently():
    with pytest.raises(ModelError, match="rolling_coefficient was 0 at assembly"):
        assemble(FourWheelBody(rolling_coefficient=0)).simulate(1, parameters={"rolling_coefficient": 0.01})


@pytest.mark.parametrize(
    ("values", "motion", "paths", "expected"),
    [
        ({}, {}, WHEEL_LOADS, "4138.594 3218.906"),
        (
            {"grade": math.radians(3), "wind": -5},
            {"front": 3000, "speed": 20},
            f"drag acceleration {WHEEL_LOADS}",
            "484.859 1.163345 3968.859 3378.557",
        ),
        ({"wind": 10}, {"speed": 5}, "drag acceleration air_density", "-19.3944 0.012930 1.292958"),
        (
            {"lift_coefficient": 0.1, "pitch_coefficient": 0.1},
            {"rear": 1000, "speed": 40},
            f"acceleration {WHEEL_LOADS}",
            "-0.160826 3760.667 3389.960",
        ),
    ],
)
def test_longitudinal_body(values, motion, paths, expected):
    assert first(start_of(LongitudinalBody(**values), **motion), paths, "body.") == shown(expected)


def test_suspended_body_starts_and_stays_in_equilibrium():
    result = assemble(SuspendedBody()).simulate(2)
    assert first(result, f"{WHEEL_LOADS} heave pitch") == shown("3310.875 2575.125 -0.0236820 0.00114961")
    assert np.ptp(result["heave"]) < 1e-9
    braking = start_of(SuspendedBody(lift_coefficient=0, pitch_coefficient=0), -4000, -2000, 20)
    assert first(braking, f"{WHEEL_LOADS} pitch", "body.") == shown("3639.000 2247.000 -0.000559375")


def test_suspended_body_modes():
    model = assemble(SuspendedBody(front_damper=Table([0, 1], [0, 0]), rear_damper=Table([0, 1], [0, 0])))
    dae, rest = model.dae, model.simulate(1e-6)
    slopes = casadi.Function("a", [dae["x"], dae["p"], dae["u"]], [casadi.jacobian(dae["ode"], dae["x"])])
    matrix = slopes([rest[path][0] for path in model.states], list(model.parameters.values()), 0).full()
    assert sorted(np.linalg.eigvals(matrix).imag / (2 * math.pi))[-2:] == shown("2.94203 3.29301")


def test_suspended_body_on_given_forces():
    body = SuspendedBody(suspension="inputs", front_actuator=3310.875 + 337.5, rear_actuator=2575.125 + 262.5)
    result = assemble(body).simulate(1)
    assert [result["heave"][-1], result["pitch"][-1]] == shown("0.50000 0")


@pytest.mark.parametrize(
    "body", [LongitudinalBody(), SuspendedBody(front_ground=0.02 * casadi.sin(9 * time))]
)
def test_power_accounting(body):
    outside = {"external_force": 200, "external_load": 500, "external_moment": 300, "wind": 4, "grade": 0.05}
    rig = pushed(body.copy(**outside), 2000 * casadi.sin(5 * time), 800)
    result = assemble(rig).simulate(2, start={"body.speed": 20})
    transferred, wasted, kept = (
        sum(result[path] for path in result.paths if f".{group}." in path)
        for group in ("PwrTrnsfrd", "PwrNotTrnsfrd", "PwrStored")
    )
    assert transferred + wasted == pytest.approx(kept, abs=1e-5)
    assert_energy_closes(result)
