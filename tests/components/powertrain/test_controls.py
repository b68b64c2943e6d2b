import numpy as np
import pytest

from acausal import System, assemble, time
from components import rotational, translational
from components.powertrain import AntiLock, Driver, TorqueSplit
from components.vehicle import DiscBrake, LongitudinalWheel


def test_an_error_in_speed_decays_and_feed_forward_leaves_none():
    rig = System()
    rig.body, rig.push = translational.Mass(mass=1000), translational.ForceSource()
    rig.driver = Driver(target=10 + 2 * time, acceleration=2, mass=1000, response_time=0.5)
    rig.connect(rig.body.port, rig.push.port)
    rig.connect(rig.body.speed, rig.driver.speed)
    rig.connect(rig.driver.force, rig.push.force)
    model = assemble(rig)
    result = model.simulate(3, start={"body.speed": 9}, tolerance=1e-9)
    np.testing.assert_allclose(result["driver.error"], -np.exp(-2 * result.time), atol=1e-7)
    np.testing.assert_allclose(model.simulate(3)["driver.error"], 0, atol=1e-9)


def test_the_brakes_make_up_what_the_powertrain_does_not_retard_and_hold_on_a_hill():
    model = assemble(Driver(target=10, speed=10, acceleration=-3, mass=1000, resistance=200, retarding=2000))
    assert model.simulate(1)["braking"][0] == pytest.approx(800)
    parked = {"target": 0, "speed": 0, "acceleration": 0, "resistance": 1500, "retarding": 0}
    assert model.simulate(1, inputs=parked)["braking"][0] == pytest.approx(2500)


def test_the_split_shares_the_torque():
    rig = System()
    rig.split, rig.drive = TorqueSplit(front_share=0.3), rotational.TorqueSource(torque=10)
    rig.front, rig.rear = rotational.Inertia(inertia=1), rotational.Inertia(inertia=1)
    for port, part in (rig.split.drive, rig.drive), (rig.split.front, rig.front), (rig.split.rear, rig.rear):
        rig.connect(port, part.port)
    result = assemble(rig).simulate(1)
    assert (result["front.speed"][-1], result["rear.speed"][-1]) == pytest.approx((3, 7))


@pytest.mark.parametrize(("surface", "peak"), [("dry", 1), ("wet", 0.82), ("snow", 0.3)])
def test_anti_lock_stops_a_magic_formula_corner_sooner_than_a_locked_wheel(surface, peak):
    def distance(controlled):
        rig = System()
        rig.body, rig.gauge = translational.Mass(mass=400), translational.PositionSensor()
        rig.wheel = LongitudinalWheel(surface, brake=DiscBrake(), load=400 * 9.81, brake_pressure=15e6)
        rig.connect(rig.body.port, rig.gauge.port, rig.wheel.hub)
        if controlled:
            rig.control = AntiLock(demand=15e6, speed=rig.body.speed, rolling_speed=0.3 * rig.wheel.speed)
            rig.wheel.brake_pressure = rig.control.pressure
        return assemble(rig).simulate(12, start={"body.speed": 25}, tolerance=1e-5)["gauge.position"].max()

    assert 25**2 / (2 * 9.81 * peak) < distance(True) < distance(False)
