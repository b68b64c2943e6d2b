"""Gears, differentials and the torque converter against closed forms."""

import numpy as np
import pytest
from casadi import cos
from pytest import approx

from acausal import ModelError, Series, SimulationError, Table, time
from components import rotational as rot
from components import signals
from components import translational as lin
from tests.components.mechanics.rigs import model_of


def between(part, j1=1.0, j2=1.0, torque=0.0, load=0.0):
    """`part` between two inertias, with a torque on each."""
    sources = {"motor": rot.TorqueSource(torque=torque), "load": rot.TorqueSource(torque=load)}
    inertias = {"j1": rot.Inertia(inertia=j1), "j2": rot.Inertia(inertia=j2)}
    return model_of("motor j1 part.a", "part.b j2 load", part=part, **sources, **inertias)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(("torque", "share"), [(10, 0.8), (-10, 1 / 0.6)])
def test_a_lossy_gear_takes_its_loss_from_the_driving_side(direction, torque, share):
    gear = rot.LossyGear(ratio=2, efficiency=0.8, reverse_efficiency=0.6)
    result = between(gear, torque=direction * torque).simulate(0.1, start={"j2.speed": direction * 50})
    assert result["part.b.torque"] == approx(-2 * share * result["part.a.torque"])


def test_a_lossy_gear_stays_locked_between_its_two_efficiencies():
    model = between(rot.LossyGear(ratio=2, efficiency=0.5), torque=10)
    speeds = [model.simulate(1, parameters={"load.torque": -x})["j2.speed"][-1] for x in (9, 11, 39, 41)]
    assert speeds == approx([1 / 3, 0, 0, -1 / 9], abs=1e-7)


def test_a_gear_change_keeps_momentum_through_the_new_gear_and_loses_energy():
    box = rot.Gearbox(ratios=[4, 2], synchroniser=50, gear=Series([0, 1], [1, 2], hold=True))
    result = between(box, j2=4).simulate(3, start={"j2.speed": 10})
    speed = (2 * 40 + 4 * 10) / (2**2 + 4)
    assert (result["j1.speed"][-1], result["j2.speed"][-1]) == approx((2 * speed, speed))
    assert result.energy().loc["part", "lost"] == approx(1000 - 4 * speed**2)


def test_a_gearbox_holds_any_torque_in_gear_and_none_in_neutral():
    box = rot.Gearbox(ratios=[2, -2], synchroniser=1, gear=Series([0, 1], [1, 0], hold=True))
    model = between(box, j2=4, torque=1000)
    result = model.simulate(2)
    assert (result["j1.speed"][-1], result["j2.speed"][-1]) == approx((1500, 250))
    assert model.simulate(1, inputs={"part.gear": 2})["j2.speed"][-1] == approx(-250)
    with pytest.raises(SimulationError, match="from 0 to 2"):
        model.simulate(1, inputs={"part.gear": 3})


def test_a_variable_gear_keeps_energy_and_refuses_a_jump():
    model = between(rot.VariableGear(ratio=4 - time), j2=4)
    result = model.simulate(2, start={"j2.speed": 10})
    assert result["j2.speed"][-1] == approx(np.sqrt(2000 / (2**2 + 4)))
    with pytest.raises(SimulationError, match="jump"):
        model.simulate(2, start={"j2.speed": 10}, inputs={"part.ratio": Series([0, 1], [4, 2], hold=True)})


def test_a_planetary_set_with_a_held_ring():
    parts = {"motor": rot.TorqueSource(torque=2), "j": rot.Inertia(inertia=1), "ground": rot.Fixed()}
    model = model_of("motor set.sun", "set.carrier j", "set.ring ground", set=rot.Planetary(ratio=3), **parts)
    result = model.simulate(1)
    assert [result[path][-1] for path in ("j.speed", "set.sun.speed", "set.ring.torque")] == approx(
        [8, 32, 6]
    )


@pytest.mark.parametrize(
    ("differential", "speeds"),
    [
        (rot.Differential(ratio=4), (20, 5)),
        (rot.LockedDifferential(ratio=4), (8, 8)),
        (rot.LimitedSlipDifferential(ratio=4, preload=2, locking=0.25), (14, 6.5)),
        (rot.LimitedSlipDifferential(ratio=4, preload=2, locking=0.6), (8, 8)),
    ],
)
def test_a_differential_splits_40_newton_metres(differential, speeds):
    parts = {"motor": rot.TorqueSource(torque=10), "j1": rot.Inertia(inertia=1), "j2": rot.Inertia(inertia=4)}
    result = model_of(
        "motor axle.drive", "axle.left j1", "axle.right j2", axle=differential, **parts
    ).simulate(1)
    assert (result["j1.speed"][-1], result["j2.speed"][-1]) == approx(speeds)


def test_a_rack_pushes_its_guide_back():
    parts = {"motor": rot.TorqueSource(torque=2), "m1": lin.Mass(mass=1), "m2": lin.Mass(mass=4)}
    model = model_of(
        "motor gear.a", "gear.b m1", "gear.guide m2", gear=rot.RackAndPinion(radius=0.1), **parts
    )
    result = model.simulate(1)
    assert [result[path][-1] for path in ("m1.speed", "m2.speed", "gear.a.speed")] == approx([20, -5, 250])


@pytest.mark.parametrize(
    ("pump", "turbine", "torques"), [(100, 0, (100, -200)), (100, 50, (50, -75)), (50, 100, (-50, 50))]
)
def test_a_torque_converter_follows_its_curves(pump, turbine, torques):
    curves = {"capacity_curve": Table([0, 1], [1, 0]), "torque_ratio": Table([0, 1], [2, 1])}
    sources = {"pump": rot.SpeedSource(speed=pump), "turbine": rot.SpeedSource(speed=turbine)}
    model = model_of("pump c.a", "c.b turbine", c=rot.TorqueConverter(capacity=0.01, **curves), **sources)
    result = model.simulate(1)
    assert (result["c.a.torque"][0], result["c.b.torque"][0]) == approx(torques)


def test_a_torque_converter_never_gains_power_whatever_its_torque_ratio():
    converter = rot.TorqueConverter(capacity=0.01, torque_ratio=Table([0, 1], [3, 2]))
    sources = {"pump": rot.SpeedSource(speed=100), "turbine": rot.SpeedSource(speed=300 * (time - 1))}
    assert model_of("pump c.a", "c.b turbine", c=converter, **sources).simulate(2)["c.heating"].min() > -1e-9
    with pytest.raises(ModelError, match="0 at 1"):
        between(rot.TorqueConverter(capacity=1, capacity_curve=Table([0, 1], [1, 0.5])))


@pytest.fixture(scope="module")
def two_clutch_gearbox():
    """An upshift under full torque: from t = 1 one clutch opens while the other closes."""
    return model_of(
        "engine flywheel odd.a even.a",
        "odd.b first.a",
        "even.b second.a",
        "first.b second.b wheel.a",
        "wheel.b car drag",
        "opening.output odd.limit",
        "closing.output even.limit",
        "odd.heating odd_heat.input",
        "even.heating even_heat.input",
        engine=rot.TorqueSource(torque=200),
        flywheel=rot.Inertia(inertia=0.2),
        odd=rot.Clutch(static_ratio=1.1),
        even=rot.Clutch(static_ratio=1.1),
        opening=signals.Ramp(offset=300, height=-300, start_time=1, duration=0.3),
        closing=signals.Ramp(height=300, start_time=1, duration=0.2),
        first=rot.IdealGear(ratio=12),
        second=rot.IdealGear(ratio=8),
        wheel=rot.RollingWheel(radius=0.3),
        car=lin.Mass(mass=1500, start={"speed": 8}),
        drag=lin.QuadraticLoad(nominal_load=0.4),
        odd_heat=signals.Integrator(),
        even_heat=signals.Integrator(),
    )


def test_a_two_clutch_gearbox_shifts_without_chatter(two_clutch_gearbox, native):
    result = two_clutch_gearbox.simulate(3, start={"odd.slip": 0}, native=native)
    changes = [(event.path, event.after) for event in result.events]
    assert changes == [("odd.friction.mode", -1), ("even.friction.mode", 0)]
    assert result["flywheel.speed"][-1] == approx(result["car.speed"][-1] * 8 / 0.3)
    assert result.energy().loc["even", "lost"] == approx(result["even_heat.output"][-1], rel=1e-5)


@pytest.mark.parametrize("path", ["closing.duration", "opening.start_time", "engine.torque", "second.ratio"])
def test_the_gradient_of_clutch_heat_matches_finite_differences(two_clutch_gearbox, path):
    def run(value, **options):
        options |= {
            "parameters": {path: value},
            "start": {"odd.slip": 0},
            "tolerance": 1e-10,
            "native": False,
        }
        return two_clutch_gearbox.simulate(3, **options)

    value = two_clutch_gearbox.parameters[path]
    exact, above, below = run(value, sensitivities=[path]), run(value * (1 + 1e-4)), run(value * (1 - 1e-4))
    for heat in "odd_heat.output", "even_heat.output":
        difference = (above[heat][-1] - below[heat][-1]) / (2e-4 * value)
        assert exact.derivative(heat, path)[-1] == approx(difference, rel=1e-5)


def saturating_loop():
    pid = signals.PID(gain=2, integral_time=1, target=3, lower=-1, upper=1)
    parts = {"motor": rot.TorqueSource(), "j2": rot.Inertia(inertia=1), "part": pid}
    return model_of("motor j2", "j2.speed part.measured", "part.output motor.torque", **parts)


def slowed_by(part):
    return model_of("j2 part", j2=rot.Inertia(inertia=3, start={"speed": 10}), part=part)


@pytest.mark.parametrize(
    ("make", "path"),
    [
        (saturating_loop, "part.upper"),
        (lambda: slowed_by(rot.ConstantLoad(load=5, low_speed=1)), "part.load"),
        (lambda: slowed_by(rot.PowerLoad(power=30, low_speed=3)), "part.power"),
        (lambda: slowed_by(rot.Friction(sliding=Table([0, 3, 6], [1, 2, 7]))), "j2.inertia"),
        (
            lambda: between(rot.TorqueConverter(capacity=0.01), torque=100 * cos(time), load=-20),
            "part.capacity",
        ),
    ],
)
def test_gradients_stay_exact_across_the_corners_of_a_law(make, path):
    model = make()
    value = model.parameters[path]
    above, below = (
        model.simulate(6, parameters={path: value * factor}, tolerance=1e-11, native=False)["j2.speed"][-1]
        for factor in (1 + 1e-4, 1 - 1e-4)
    )
    exact = model.simulate(6, sensitivities=[path], native=False).derivative("j2.speed", path)[-1]
    assert exact == approx((above - below) / (2e-4 * value), rel=1e-5)
