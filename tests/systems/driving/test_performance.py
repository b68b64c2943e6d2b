import math

import numpy as np
import pytest

from acausal import ModelError, SimulationError
from components.powertrain import Motor
from systems import CombustionCar, ElectricCar, Performance

pytestmark = pytest.mark.usefixtures("native_only_on_request")

MASS, RADIUS, WEIGHT = 1540, 0.32, 1540 * 9.81
MOVED = MASS + (4 * 0.8 + 0.04 * 81) / RADIUS**2
ROLLING, AIR = 0.009 * WEIGHT, 0.6 * 0.27 * 2.4
PUSH = 150 * 9 * 0.98 / RADIUS


@pytest.fixture(scope="module")
def modest():
    return Performance(ElectricCar(motor=Motor(max_torque=150, max_power=80e3)))


def test_the_acceleration_time_and_its_gradient_match_the_closed_form(modest):
    def exact(push):
        limit = math.sqrt((push - ROLLING) / AIR)
        return MOVED / (AIR * limit) * (math.atanh(15 / limit) - math.atanh(5 / limit))

    figure = modest.acceleration_time("54 km/h", start=5)
    assert figure.value == pytest.approx(exact(PUSH), rel=1e-6)
    slope = (exact(PUSH * 1.0001) - exact(PUSH * 0.9999)) / (150 * 0.0002)
    assert figure.gradient(["motor.max_torque"])["motor.max_torque"] == pytest.approx(slope, rel=1e-5)
    assert figure.ranking()["motor.max_torque"].effect == pytest.approx(15 * slope, rel=1e-5)


def test_top_speed_balances_the_power(modest):
    speed = np.roots([AIR, 0, ROLLING, -80e3 * 0.98]).real.max()
    top = modest.top_speed()
    assert top.value == pytest.approx(speed, rel=1e-5)
    slope = 0.98 / (3 * AIR * speed**2 + ROLLING)
    assert top.gradient(["motor.max_power"])["motor.max_power"] == pytest.approx(slope, rel=1e-3)
    assert modest.top_speed({"battery.capacity": "5 kWh"}).value == pytest.approx(speed, rel=2e-3)


def test_gradeability_is_limited_by_the_motor_or_by_grip(modest):
    def angle(force):
        return math.asin((force - AIR * 100) / (WEIGHT * math.hypot(1, 0.009))) - math.atan(0.009)

    assert modest.gradeability(10) == pytest.approx(math.tan(angle(PUSH)), rel=1e-4)
    assert math.isnan(modest.gradeability("220 km/h"))
    grip = 0.85 * 0.3
    on_snow = Performance(modest.car, surface="snow").gradeability(0)
    assert on_snow == pytest.approx(grip * 0.52 / (1 + grip * 0.5 / 2.7) - 0.009, rel=1e-4)


def test_the_rigid_stop_and_its_gradient(modest):
    def exact(friction):
        return MOVED / (2 * AIR) * math.log1p(AIR * 900 / (0.85 * friction * WEIGHT + ROLLING))

    stop = modest.stopping_distance(30)
    assert stop.value == pytest.approx(exact(1), rel=1e-5)
    slope = (exact(1.0001) - exact(0.9999)) / 2e-4
    assert stop.gradient(["tire_friction"])["tire_friction"] == pytest.approx(slope, rel=1e-4)


def test_the_pedal_is_fully_down_whatever_the_parameters(modest):
    changes = {"mass": "4 t", "tire_friction": 1.3, "grip": 2}
    moved, force = MOVED - MASS + 4000, (0.85 * 2.6 + 0.009) * 4000 * 9.81
    exact = moved / (2 * AIR) * math.log1p(AIR * 900 / force)
    assert modest.stopping_distance(30, changes).value == pytest.approx(exact, rel=1e-5)
    assert modest.resistance(["36 km/h", 20]) == pytest.approx(ROLLING + AIR * np.array([100, 400]))


def test_anti_lock_stops_shorter_than_locked_wheels():
    cars = [Performance(ElectricCar(level="detailed", anti_lock=fitted)) for fitted in (True, False)]
    for grip in 1, 0.82, 0.3:
        controlled, locked = (car.stopping_distance(parameters={"grip": grip}) for car in cars)
        assert locked.result["front.speed"][2] == pytest.approx(0, abs=1e-6) == locked.result["rear.speed"][2]
        assert (100 / 3.6) ** 2 / (2 * 9.81 * grip) < controlled.value < 0.95 * locked.value


def test_the_time_through_gear_shifts_is_differentiable_and_the_gears_have_their_curves():
    tests = Performance(CombustionCar())
    figure = tests.acceleration_time("120 km/h")
    assert sum(event.path == "schedule.upshift" for event in figure.result.events) == 2
    sprint = {"traction": 1e7, "finish.high": 120 / 3.6}
    low, high = (
        tests.track.simulate(20, parameters={**sprint, "mass": m}, tolerance=1e-9, native=False).time[-1]
        for m in (1530, 1550)
    )
    assert figure.gradient(["mass"])["mass"] == pytest.approx((high - low) / 20, rel=2e-3)
    peaks = [curve.force.max() for curve in tests.traction_curves]
    assert peaks == pytest.approx(250 * 3.4 * 0.92 / RADIUS * tests.car.transmission.ratios)


def test_what_is_out_of_reach(modest):
    never = modest.acceleration_time("300 km/h")
    assert math.isnan(never.value)
    with pytest.raises(SimulationError, match="did not finish"):
        never.gradient(["mass"])
    with pytest.raises(ModelError, match="Did you mean 'snow'"):
        Performance(surface="snowy")
