import math

import casadi
import numpy as np
import pytest

from acausal import ModelError, Parameter, Series, System, Table, assemble, time
from components import (
    ConstantRolling,
    DiscBrake,
    DrumBrake,
    FialaWheel,
    ISO28580Rolling,
    J2452Rolling,
    LongitudinalTire,
    LongitudinalWheel,
    MagicFormulaRolling,
    MappedBrake,
    MappedRolling,
    MappedVertical,
    NoSlipTire,
    RollingResistance,
    Vertical,
    Wheel,
    WheelBrake,
)
from components.rotational import Inertia
from tests.components.vehicle import rigs
from tests.components.vehicle.rigs import corner, first, instant, near, on_drum, shown

SHIGLEY = DrumBrake(
    pressure=2200 / (math.pi * 0.0508**2 / 4),
    kinetic_friction=0.28,
    hinge_distance=0.125,
    actuator_distance=0.216506,
    lining_end=math.radians(120),
)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("brake", "paths", "expected"),
    [
        (DiscBrake(pressure=5e6), "sliding static", "695.077 1042.616"),
        (DiscBrake(pressure=-5e6), "sliding static", "0 0"),
        (
            DrumBrake(pressure=5e6),
            "leading_torque trailing_torque sliding static",
            "819.309 501.475 1320.784 2146.068",
        ),
        (SHIGLEY, "leading_torque trailing_torque", "277.62 144.38"),
        (MappedBrake(pressure=1e7, torque_map=rigs.TORQUE_MAP), "sliding static", "1750 3000"),
    ],
)
def test_brake_alone_on_a_shaft(brake, paths, expected, direction):
    rig = System()
    rig.brake, rig.rotor = brake.copy(), Inertia(inertia=1)
    rig.connect(rig.brake.shaft, rig.rotor.port)
    result = instant(rig, **{"brake.shaft.speed": direction * 500 * math.pi / 30})
    assert first(result, paths, "brake.") == shown(expected)
    assert result["brake.torque"][0] == pytest.approx(direction * result["brake.sliding"][0])


def test_a_self_locking_drum_is_refused():
    model = assemble(Wheel(brake=DrumBrake(static_friction=0.8310)))
    with pytest.raises(ModelError, match="locks by itself"):
        model.simulate(1, parameters={"brake.static_friction": 0.8312})


def test_airborne_wheel_locks_holds_and_breaks_away():
    model = assemble(on_drum(LongitudinalWheel(brake=DiscBrake(), brake_pressure=1e6), 0))
    assert [event.time for event in model.simulate(1, start={"wheel.speed": 100}).events] == near([0.575269])
    held = model.simulate(1, parameters={"motor.torque": 200})
    assert [np.abs(held["wheel.speed"]).max(), held["wheel.brake_torque"][-1]] == shown("0 200")
    assert first(model.simulate(1, parameters={"motor.torque": 250}), "wheel.acceleration") == shown(
        "138.731"
    )


@pytest.mark.parametrize(
    ("rolling", "load", "speed", "pressure", "expected"),
    [
        (J2452Rolling(**rigs.J2452), 4000, 20, 220e3, "76.4695"),
        (J2452Rolling(**rigs.J2452), 4000, -5, 220e3, "-13.9773"),
        (ISO28580Rolling(), 4000, 20, 220e3, "12.0000"),
        (ISO28580Rolling(temperature=283.15), 4000, 20, 220e3, "13.6364"),
        (ISO28580Rolling(parasitic_force=10), 4000, 20, 220e3, "9.0000"),
        (ISO28580Rolling(parasitic_force=10), 500, 20, 220e3, "0"),
        (MagicFormulaRolling(unloaded_radius=0.4), 2000, 16, 220e3, "6.86800"),
        (MagicFormulaRolling(unloaded_radius=0.4), 4000, 30, 250e3, "15.40858"),
        (MagicFormulaRolling(), 2000, 16, 220e3, "5.15100"),
        (ConstantRolling(), 4000, 20, 220e3, "12"),
        (ConstantRolling(), -100, 20, 220e3, "0"),
        (MappedRolling(moment_map=rigs.MOMENT_MAP), 4000, -20, 220e3, "-14"),
    ],
)
def test_rolling_resistance(rolling, load, speed, pressure, expected):
    result = instant(on_drum(Wheel(tire=NoSlipTire(pressure=pressure), rolling=rolling, load=load), speed))
    assert [-result["wheel.my"][0]] == shown(expected)


def test_j2452_from_kpa_and_kmh():
    rolling = J2452Rolling.from_kpa_kmh(0.08, 2e-4, 1e-6, pressure_exponent=-0.4, load_exponent=1.03)
    result = instant(on_drum(Wheel(rolling=rolling, load=4000), 20))
    assert -result["wheel.my"][0] == pytest.approx(
        0.3 * (0.08 + 2e-4 * 72 + 1e-6 * 72**2) * 4000**1.03 * 220**-0.4
    )


def test_rolling_resistance_lags_by_distance():
    load = Series([0, 1], [2000, 4000], hold=True)
    model = assemble(on_drum(Wheel(rolling=ConstantRolling(relaxation_length=0.5), load=load), 10))
    assert model.simulate([0, 1.05])["wheel.my"] == near([-6, -12 + 6 / math.e])


@pytest.mark.parametrize("rolling", rigs.ROLLING[1:], ids=rigs.kind)
def test_a_free_wheel_comes_to_rest_and_stays(rolling):
    result = assemble(corner(Wheel(rolling=rolling.copy()), 0.002)).simulate(600, start={"wheel.speed": 3})
    assert np.ptp(result["mass.position"][50:]) < 1e-6 < result["mass.position"][-1]


def test_brake_and_rolling_resistance_share_the_loss():
    wheel = Wheel(brake=DiscBrake(pressure=1e6), rolling=ConstantRolling(), damping=0)
    result = assemble(corner(wheel)).simulate(20, start={"wheel.speed": 30})
    heat, brake, rolling = result.energy()["lost"], 695.077 / 5, 0.01 * 400 * 9.81 * 0.3
    energy = (400 * 0.09 + 0.8) * 30**2 / 2
    assert [heat["wheel.brake"], heat["wheel.rolling"]] == near(
        np.array([brake, rolling]) * energy / (brake + rolling)
    )


def test_mapped_vertical_at_rest_and_hopping():
    model = assemble(on_drum(FialaWheel(vertical=MappedVertical(mass=9.46492), load=4000), 0))
    paths = "fz vertical.deflection tire.rolling_radius"
    assert first(model.simulate(1), paths, "wheel.") == shown("4092.851 0.0140692 0.295315")
    times = np.linspace(0, 0.3, 3001)
    result = model.simulate(times, start={"wheel.vertical.height": -0.02}, tolerance=1e-9, native=False)
    assert [result["wheel.fz"][0] / 0.02] == shown("290909.1")
    swing = result["wheel.vertical.height"] + 4092.851 / 290909.1
    i = np.flatnonzero((swing[:-1] < 0) & (swing[1:] >= 0))
    crossings = times[i] - swing[i] * times[1] / (swing[i + 1] - swing[i])
    assert 1 / np.diff(crossings).mean() == near(27.9023)
    speeds = np.interp(crossings, times, result["wheel.support.speed"])
    assert -2 * 9.46492 * np.polyfit(crossings, np.log(speeds), 1)[0] == near(22.3485)


def test_a_wheel_leaves_the_ground_and_reports_overload():
    ground = -0.1 * (1 - casadi.cos(40 * time))
    wheel = FialaWheel(vertical=MappedVertical(), load=500, ground_height=ground, rolling=ConstantRolling())
    result = assemble(on_drum(wheel, 10, torque=20)).simulate(0.3)
    airborne = result["wheel.vertical.lift_off"] == 1
    assert 50 < airborne.sum() < 500
    assert np.abs([result[f"wheel.{name}"][airborne] for name in ("fx", "fy", "mz", "my")]).max() < 1e-9
    assert result["wheel.acceleration"][airborne] == pytest.approx(20 / 0.740634, abs=0.1)
    assert "wheel.vertical.overload" in [event.path for event in result.events]
    rigs.assert_energy_closes(result)


def test_users_drop_in_their_own_parts():
    class Band(WheelBrake):
        def limits(self, pressure, speed):
            return 1e-4 * pressure, 2e-4 * pressure

    class Linear(LongitudinalTire):
        grip = Parameter(12.0)

        def force(self, contact):
            return self.grip * contact.load * contact.slip

    class Sand(RollingResistance):
        def moment(self, load, speed):
            return 0.02 * load

    class Ballasted(Vertical):
        def equations(self):
            yield from super().equations()
            yield self.load == self.axle_load + 1000
            yield self.height == 0
            yield self.deflection == 0

    wheel = Wheel(brake=Band(), tire=Linear(), rolling=Sand(), vertical=Ballasted(), damping=0)
    result = assemble(on_drum(wheel.copy(load=4000, brake_pressure=2e6), 20)).simulate(2)
    assert [result["wheel.fx"][-1], result["wheel.slip"][-1]] == near([-1000, -1000 / 60000])


def test_bundles_take_their_tires_values():
    wheel = FialaWheel(cornering_stiffness=6e4, radius=0.33, inertia=1.1)
    assert (wheel.tire.cornering_stiffness, wheel.tire.radius, wheel.inertia) == (6e4, 0.33, 1.1)
    assert Wheel(radius=0.4).tire.radius == 0.4
    assert LongitudinalWheel("snow", radius=0.4).tire.peak_friction == 0.3
    with pytest.raises(ModelError, match="cornering_stiffness"):
        FialaWheel(cornering_stifness=1)
    with pytest.raises(ModelError, match=r"must be a Table\(\(bar, rpm\)"):
        assemble(Wheel(brake=MappedBrake(torque_map=Table([0, 1], [0, 1]))))
