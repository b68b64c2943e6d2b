import numpy as np
import pytest

from acausal import ModelError, Series, System, Table, assemble, time
from components import rotational
from components.powertrain import Engine, ShiftSchedule, Transmission

PLAIN = {"max_torque": 200, "max_power": 80e3, "idle_speed": 100, "max_speed": 600, "accessories": 0}


def bench(**values):
    rig = System()
    rig.engine, rig.brake = Engine(**PLAIN, **values), rotational.SpeedSource(speed=time)
    rig.connect(rig.engine.shaft, rig.brake.port)
    return assemble(rig)


def test_full_load_and_the_willans_line():
    model = bench(friction=0.1, indicated_efficiency=0.4)
    full, part, overrun = (
        model.simulate([100, 200, 300, 500, 600], inputs={"engine.demand": d}) for d in (1e3, 75, -1e3)
    )
    np.testing.assert_allclose(full["engine.torque"], [120, 160, 200, 160, -40])
    assert part["engine.fuel_flow"][2] * 43e6 == pytest.approx((75 + 25) * 300 / 0.4)
    assert overrun["engine.torque"][2] == pytest.approx(-25) and not overrun["engine.fuel_flow"][2:].any()


def test_tables_replace_the_built_in_curves():
    fuel = Table(([100, 500], [0, 200]), [[1e-4, 2e-3], [9e-4, 8e-3]])
    result = bench(full_load=Table([100, 500], [50, 150]), fuel_map=fuel, demand=1e3).simulate([100, 300])
    assert result["engine.torque"][-1] == pytest.approx(100)
    assert result["engine.fuel_flow"][-1] == pytest.approx(2.75e-3)
    with pytest.raises(ModelError, match="fuel_map must be a table"):
        bench(fuel_map=1e-3, demand=0)


def test_a_free_engine_returns_to_idle():
    result = assemble(Engine(**PLAIN, demand=-1e3)).simulate(10, start={"shaft.speed": 400})
    assert result["shaft.speed"][-1] == pytest.approx(100, rel=1e-5) and result["fuel_flow"][-1] > 0


def test_a_shift_keeps_momentum_and_loses_the_rest_as_heat():
    rig = System()
    rig.engine, rig.car = rotational.Inertia(inertia=0.2), rotational.Inertia(inertia=8)
    rig.box = Transmission(ratios=[4, 2], gear=Series([0, 1], [1, 2], hold=True), load=0)
    rig.connect(rig.engine.port, rig.box.a)
    rig.connect(rig.box.b, rig.car.port)
    result = assemble(rig).simulate(4, start={"engine.speed": 400, "car.speed": 100})
    speed = (8 * 100 + 2 * 0.2 * 400) / (8 + 4 * 0.2)
    assert result["car.speed"][-1] == pytest.approx(speed)
    assert result.energy()["lost"]["box"] == pytest.approx(56_000 - 8.8 * speed**2 / 2)


@pytest.mark.parametrize(
    ("load", "ups", "downs"), [(0, [60, 120], [100, 50]), (1, [150, 300], [270, 135])], ids=["light", "full"]
)
def test_the_schedule_shifts_at_its_speeds(load, ups, downs):
    schedule = ShiftSchedule(ratios=[4, 2, 1], low_speed=100, high_speed=450, max_speed=600, hysteresis=0.2)
    model = assemble(schedule.copy(load=load, speed=Series([0, 400, 800], [0, 400, 0])))
    shifts = [event for event in model.simulate(800).events if event.path == "gear"]
    assert [event.after for event in shifts] == [2, 3, 2, 1]
    assert [400 - abs(400 - event.time) for event in shifts] == pytest.approx([*ups, *downs])


def test_the_schedule_skips_gears_and_then_waits():
    schedule = ShiftSchedule(ratios=[4, 2, 1], speed=Series([0, 0.2], [300, 10], hold=True), load=0)
    shifts = [(e.time, e.after) for e in assemble(schedule).simulate(3).events if e.path == "gear"]
    assert shifts == [(0, 3), (pytest.approx(1), 1)]
