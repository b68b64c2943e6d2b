import math

import numpy as np
import pytest

from acausal import ModelError, Series, assemble
from components import (
    CombinedSlipTire,
    Contact,
    CorneringTire,
    DiscBrake,
    FialaTire,
    FialaWheel,
    MagicFormulaTire,
    MappedTire,
    PureSlipTire,
    Wheel,
)
from tests.components.vehicle import rigs
from tests.components.vehicle.rigs import corner, near, on_drum, shown


@pytest.mark.parametrize(
    ("tire", "load", "slips", "expected"),
    [
        (MagicFormulaTire(), 4000, [0.02, 0.1, -1, 0.140886], "1279.742 3847.891 -2624.394 4000"),
        (MagicFormulaTire("dry"), 4000, [0.1], "3823.368"),
        (MagicFormulaTire("snow"), 4000, [-0.2], "-1165.820"),
        (PureSlipTire(), 2000, [0, 0.05], "9.400 1622.695"),
        (PureSlipTire(), 4000, [0.1], "3671.385"),
        (PureSlipTire(pressure=250e3), 4000, [-0.1], "-3614.940"),
        (MappedTire(force_map=rigs.FORCE_MAP), 4000, [0.025, -0.15, 3], "1400 -3900 3000"),
        (MappedTire(force_map=rigs.FORCE_MAP, friction_scale=0.5), 1000, [0.2], "500"),
    ],
)
def test_longitudinal_laws(tire, load, slips, expected):
    assert list(tire.forces(slip=slips, load=load).fx) == shown(expected)


@pytest.mark.parametrize(
    ("stiffness", "slip", "angle", "camber", "expected"),
    [
        (1e7, 1e-4, 0, 0, "0.99998 1000.000 0 0 0"),
        (1e7, 0.1, 0, 0, "0.98 3916.158 0 0 0"),
        (8e4, 0.02, 0, 0, "0.996 1600.000 0 0 0"),
        (8e4, 0.1, 0, 0, "0.98 3439.800 0 0 0"),
        (8e4, -1, 0, 0, "0.8 -3168.000 0 0 0"),
        (8e4, 0, 0.05, 0, "0.989992 0 -1851.996 83.511 -572.978"),
        (8e4, 0, 0.05, 0.05, "0.989992 0 -1878.612 83.511 -580.486"),
        (8e4, 0, -0.3, 0, "0.938133 0 3752.531 0 1160.973"),
        (8e4, -0.1, 0.1, 0, "0.971668 -3414.604 -2992.381 72.375 -925.795"),
        (8e4, 0.3, 0.3, 0, "0.913817 3516.090 -3655.267 0 -1130.881"),
    ],
)
def test_fiala(stiffness, slip, angle, camber, expected):
    tire = FialaTire(longitudinal_stiffness=stiffness)
    mu = tire.friction_coefficient(Contact(slip, math.tan(angle), 4000, camber, 20, 0, 220e3, 1, 0.3))
    assert [mu, *tire.forces(slip=slip, load=4000, slip_angle=angle, camber=camber)] == shown(expected)


@pytest.mark.parametrize(
    ("slip", "angle", "camber", "load", "expected"),
    [
        (0.05, 0, 0, 4000, "2702.571 0 0"),
        (0, 0.05, 0, 4000, "0 -2133.355 69.941"),
        (-0.1, 0.08, 0.03, 5000, "-4131.819 -3162.936 59.575"),
    ],
)
def test_combined_slip(slip, angle, camber, load, expected):
    assert list(CombinedSlipTire().forces(slip, load, angle, camber)[:3]) == shown(expected)


def test_combined_slip_radius_overturning_moment_and_reverse():
    tire = CombinedSlipTire(qsx1=0.01, qsx3=0.05, qsx13=0.02)
    assert tire.effective_radius(4000, 0, 220e3) == pytest.approx(
        0.3135 - 0.02 * (0.24 * math.atan(8) + 0.01)
    )
    ahead, back = (tire.forces(load=4000, slip_angle=0.05, speed=speed) for speed in (20, -20))
    assert ahead.mx == pytest.approx(0.3135 * (40 + 0.07 * ahead.fy))
    assert (back.fy, back.mz) == pytest.approx((ahead.fy, -ahead.mz))


def test_friction_ellipse_bounds_the_resultant():
    slips, angles = np.linspace(-1, 1, 81)[:, None], np.linspace(-0.5, 0.5, 41)
    forces, plain = (
        CombinedSlipTire(combination=c).forces(slips, 4000, angles) for c in ("ellipse", "weights")
    )
    assert 3990 < np.hypot(forces.fx, forces.fy).max() <= 4000.001
    assert forces.fx[:, 20] == pytest.approx(plain.fx[:, 20])
    assert forces.fy[40] == pytest.approx(plain.fy[40])


def test_friction_ellipse_follows_the_pac2002_method():
    tire, load = CombinedSlipTire(combination="ellipse", pdy1=0.8), 4000
    slip, angle = np.array([[-1], [-0.1], [0.02], [0.4]]), np.array([-0.6, -0.03, 0.1, 0.3])
    along, across = tire.forces(slip, load).fx / load, tire.forces(0, load, angle).fy / load
    tangent = np.abs(np.sin(angle) / slip)
    found = tire.forces(slip, load, angle)
    assert found.fx == pytest.approx(load * np.sign(along) / np.hypot(1 / along, tangent / 0.8))
    assert found.fy == pytest.approx(load * np.sign(across) * tangent / np.hypot(1, tangent / across))


@pytest.mark.parametrize("tire", rigs.SLIP_TIRES, ids=rigs.kind)
def test_forces_vanish_without_load_grip_or_motion(tire):
    slips = np.linspace(-3, 3, 1501)[:, None]
    assert np.abs(tire.forces(slips, [0, -50], 0.1, 0.05)).max() < 1e-9
    assert np.abs(tire.forces(slips, 4000, 0.1, friction_scale=0)[:2]).max() < 1e-9
    assert np.abs(tire.forces(0, 4000, speed=0)).max() < 1e-9
    assert tire.forces([], 4000).fx.shape == (0,)


@pytest.mark.parametrize("speed", [20, -20])
@pytest.mark.parametrize("tire", rigs.SLIP_TIRES, ids=rigs.kind)
def test_a_run_settles_on_the_steady_forces(tire, speed):
    cornering = isinstance(tire, CorneringTire)
    tire = tire.copy(camber=0.02, **({"lateral_speed": 1} if cornering else {}))
    result = assemble(on_drum(Wheel(tire=tire, load=4000), speed, torque=600)).simulate(2)
    slip = (result["wheel.speed"][-1] * result["wheel.tire.rolling_radius"][-1] - speed) / 20
    steady = tire.forces(slip, 4000, math.atan(0.05), 0.02, speed)
    for name in steady._fields if cornering else ["fx"]:
        assert result[f"wheel.{name}"][-1] == near(getattr(steady, name))


def test_fiala_relaxation_yaw_damping_and_slopes_at_zero_slip():
    wheel = FialaWheel(load=4000, lateral_speed=Series([0, 1], [0, 1], hold=True), yaw_damping=5, yaw_rate=2)
    result = assemble(on_drum(wheel, 20)).simulate([0, 1.0075])
    assert result["wheel.tire.lateral_slip"][-1] == near(0.05 * (1 - 1 / math.e))
    assert result["wheel.mz"][0] == pytest.approx(-10)
    varied = ["wheel.tire.lateral_speed"]
    result = assemble(on_drum(FialaWheel(load=4000), 20)).simulate(1, sensitivities=varied)
    assert result.derivative("wheel.fy", varied[0])[-1] == near(-4.5e4 / 20)


LOCKED = FialaWheel(brake=DiscBrake(), brake_pressure=1e8, start={"speed": 0})


def test_fiala_corner_skids_to_rest():
    times = np.r_[0, np.linspace(2.56, 2.57, 101), np.linspace(2.572, 3, 200), 5]
    result = assemble(corner(LOCKED)).simulate(times, start={"mass.speed": 20})
    speed = result["mass.speed"]
    assert [times[np.argmax(speed <= 0)], result["mass.position"].max()] == near([2.5616, 25.723])
    assert speed.min() > -0.25
    assert abs(speed[-1]) < 1e-6


def test_fiala_corner_settles_on_a_grade():
    result = assemble(corner(LOCKED, math.atan(0.2))).simulate(600)
    assert result["mass.position"][[10, -1]] == near([-0.48893e-3] * 2)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"slip": 0.1}, "needs load="),
        ({"slip": [1, 2], "load": [1, 2, 3]}, r"slip \(2,\), load \(3,\)"),
        ({"slip_angle": 5, "load": 4000}, "radians"),
        ({"slip": math.nan, "load": 4000}, "finite numbers for slip"),
    ],
)
def test_forces_refuses_bad_input(values, message):
    with pytest.raises(ModelError, match=message):
        FialaTire().forces(**values)


def test_plot_shows_the_curves():
    axes = FialaTire().plot([2000, 4000])
    x, y = axes[1].lines[1].get_data()
    assert y == pytest.approx(FialaTire().forces(load=4000, slip_angle=np.radians(x)).fy)
    assert len(MagicFormulaTire().plot().lines) == 3
