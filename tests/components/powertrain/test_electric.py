import numpy as np
import pytest

from acausal import SimulationError, System, Table, assemble, time
from components import rotational
from components.powertrain import Battery, ElectricLoad, Motor, PowerSupply


def bench(motor, source):
    rig = System()
    rig.motor, rig.source, rig.rollers = motor, source, rotational.SpeedSource(speed=time)
    rig.connect(rig.motor.shaft, rig.rollers.port)
    rig.connect(rig.motor.link, rig.source.link)
    if isinstance(source, Battery):
        rig.connect(source.can_give, motor.can_draw)
        rig.connect(source.can_take, motor.can_return)
    return assemble(rig)


def test_the_motor_keeps_to_its_torque_power_and_speed():
    motor = Motor(
        max_torque=300, max_power=90e3, max_speed=1000, regeneration=0.5, fade_speed=40, efficiency=0.8
    )
    model, speeds = bench(motor, PowerSupply()), np.array([0, 20, 200, 600, 990, 1100])
    driving, braking = (model.simulate(speeds, inputs={"motor.demand": d}) for d in (1e4, -1e4))
    np.testing.assert_allclose(driving["motor.torque"], [300, 300, 300, 150, 45e3 / 990, 0])
    np.testing.assert_allclose(braking["motor.torque"], [0, -75, -150, -75, -45e3 / 990, -45e3 / 1100])
    assert driving["motor.link.intake"][3] == pytest.approx(90e3 / 0.8)
    assert braking["motor.link.intake"][3] == pytest.approx(-45e3 * 0.8)


def test_the_efficiency_map_is_read_at_the_operating_point():
    efficiency = Table(([0, 400], [0, 200]), [[0.5, 0.6], [0.8, 1.0]])
    result = bench(Motor(demand=50, efficiency=efficiency), PowerSupply()).simulate([0, 200])
    assert result["motor.link.intake"][-1] == pytest.approx(200 * 50 / 0.6875)


def test_a_map_with_negative_torques_has_its_own_efficiency_for_regenerating():
    efficiency = Table(([0, 400], [-100, 100]), [[0.5, 0.9], [0.5, 0.9]])
    result = bench(Motor(demand=-50, efficiency=efficiency), PowerSupply()).simulate([0, 200])
    assert result["motor.link.intake"][-1] == pytest.approx(-200 * 50 * 0.6)


def test_the_motor_keeps_to_the_batterys_limits():
    battery = Battery(
        max_discharge=30e3, max_charge=10e3, capacity=2e6, initial_soc=0.5, min_soc=0.2, max_soc=0.8
    )
    model = bench(Motor(), battery)
    for demand, limit, last in (300, 30e3, 0.2), (-300, -10e3, 0.8):
        result = model.simulate(np.linspace(400, 600, 201), inputs={"motor.demand": demand})
        assert result["motor.link.intake"][:10] == pytest.approx(limit)
        assert result["source.soc"][-1] == pytest.approx(last, abs=1e-5)


def discharge(power, **battery):
    rig = System()
    rig.battery, rig.load = Battery(**battery), ElectricLoad(power=power)
    rig.connect(rig.battery.link, rig.load.link)
    return assemble(rig)


def test_the_current_solves_the_circuit():
    result = discharge(36e3, voltage=400, resistance=0.4, capacity="10 kWh").simulate(90)
    assert result["battery.current"] == pytest.approx(100)
    assert result["battery.link.voltage"] == pytest.approx(360)
    assert result["battery.soc"][-1] == pytest.approx(0.8)
    assert result.energy()["lost"]["battery"] == pytest.approx(0.4 * 100**2 * 90)


@pytest.mark.parametrize(
    ("power", "message", "moment"), [(1e5 * time, "more power", 0.324), (3e3, "past an empty", 29.46)]
)
def test_a_load_that_ignores_the_limits_ends_the_run(power, message, moment):
    with pytest.raises(SimulationError, match=message) as caught:
        discharge(power, resistance=1, capacity=1e5).simulate(60)
    assert caught.value.time == pytest.approx(moment, rel=0.01)
