"""The optimal driving studies."""

import numpy as np
import pytest

from acausal import Input, ModelError, OptimalControl, OptimizationError, Series, System, Table, assemble
from components.vehicle import FourWheelBody, NoSlipTire, Road, RoadLoadBody
from systems import (
    ElectricCar,
    best_gear_ratio,
    fastest_launch,
    least_energy_drive,
    predictive_cruise,
    shortest_stop,
)
from systems.control.vehicles import pushed_body, slipping_car

pytestmark = pytest.mark.usefixtures("native_only_on_request")

HILLS = Road(grade_percent=Table([0, 400, 700, 1100, 1500, 2000, 2400], [0, 0, 6, 6, -7, -7, 0]))


def test_least_energy_over_a_kilometre():
    solution = least_energy_drive("1 km", 60).solve()
    assert solution.cost == pytest.approx(445.7e3, rel=1e-3)
    assert (solution.replay["drive.force"] * solution.replay["body.speed"]).max() < 1.005 * 60e3


def test_a_route_with_grades_and_speed_limits():
    limits = {0: "50 km/h", "0.6 km": None, 1800: "60 km/h"}
    solution = least_energy_drive(2500, 170, road=HILLS, speed_limits=limits).solve()
    x, v = solution.replay["body.position"], solution.replay.to("body.speed", "km/h")
    assert v[x < 600].max() == pytest.approx(50, rel=0.005)
    assert v[x > 1800].max() == pytest.approx(60, rel=0.005)
    assert (solution.duration, x[-1]) == pytest.approx((170, 2500), rel=1e-3)
    assert solution.energy().loc["drive", "supplied"] == pytest.approx(solution.cost, rel=1e-3)


def test_a_route_that_cannot_be_driven_in_time():
    with pytest.raises(OptimizationError, match=r"body.speed <= 15 from .*"):
        least_energy_drive(1000, 60, speed_limits={0: 15}).solve(30)


def test_the_launch_holds_the_tire_at_its_peak_until_power_limits_it():
    solution = fastest_launch().solve()
    run = solution.replay
    grip, power = run["rear.fx"] / run["rear.fz"], run["motor.torque"] * run["rear.speed"]
    traction = (run.time > 0.1) & (run.time < run.time[np.argmax(power > 0.99 * 150e3)])
    assert run.time[traction][-1] > 2.5
    assert grip[traction] == pytest.approx(1, abs=0.003)
    assert power[run.time > 3.2] == pytest.approx(150e3, rel=0.01)
    assert solution.gap < 0.01 and run["body.speed"][-1] == pytest.approx(100 / 3.6, rel=1e-3)


def test_the_shortest_stop_uses_all_the_grip():
    body = FourWheelBody(drag_coefficient=0, rolling_coefficient=0)
    solution = shortest_stop(25, body=body).solve(50)
    ideal = (25**2 - 1) / (2 * 9.81)
    assert ideal < solution.replay["body.position"][-1] < 1.01 * ideal
    assert np.median(solution["front.brake_pressure"]) > 1.5 * np.median(solution["rear.brake_pressure"])


def test_the_best_gear_matches_the_inertias_when_only_torque_limits():
    body = RoadLoadBody(1200, 0, 0, 0)
    solution = best_gear_ratio(10, body=body, inertia=0.75, max_power=1e7).solve(20)
    assert solution.design["gear.ratio"] == pytest.approx(0.3 * (1200 / 0.75) ** 0.5, rel=1e-3)
    assert solution.cost == pytest.approx((2 * 10 / 5) ** 0.5, rel=1e-4)


def test_the_best_gear_beats_its_neighbours():
    best = best_gear_ratio().solve(50)
    for ratio in np.multiply(best.design["gear.ratio"], (0.9, 1.1)):
        assert best_gear_ratio(ratios=(ratio, ratio)).solve(50).cost > 1.001 * best.cost


def test_predictive_cruise_brakes_less_than_a_constant_speed_would():
    plant = assemble(pushed_body(road=HILLS))
    run = predictive_cruise(25, road=HILLS).run(plant, 100, start={"body.speed": 25})
    x, v = run["body.position"], run["body.speed"]
    pull = -1200 * 9.81 * np.sin(run["body.grade"]) - (196 + 2.232 * 25 + 0.389 * 25**2)
    saved = (np.maximum(pull, 0) + run["brake.force"])[:-1] @ np.diff(x)
    assert saved == pytest.approx(1200 * np.ptp(v**2) / 2, rel=0.1) and saved > 50e3
    assert v[(x > 1100) & (x < 1500)].min() < 24.5 and v.max() < 25 + 1.01 * 10 / 3.6
    assert not run.relaxed


def test_predictive_cruise_drives_a_heavier_car_on_slipping_tires():
    class Plant(System):
        drive, brake = Input(), Input()

        def build(self):
            self.car = slipping_car()
            self.car.road = HILLS.copy()
            self.car.motor.torque, self.car.front.brake_pressure = 0.3 * self.drive, -1e3 * self.brake

    paths = {"drive.force": "drive", "brake.force": "brake"}
    paths |= {path: f"car.{path}" for path in ("body.speed", "body.position")}
    run = predictive_cruise(25, road=HILLS).run(
        assemble(Plant()), 15, paths=paths, start={"car.body.speed": 20}
    )
    assert run["car.body.speed"][run.time > 8] == pytest.approx(25, abs=1)
    assert run["car.rear.slip"].max() > 0.01


def test_a_ready_car_with_its_motor_limits_and_regeneration():
    model = assemble(ElectricCar())
    ocp = OptimalControl(model, {"traction": (-3000, 4000)}, 60)
    ocp.minimize(ocp.final("energy"))
    ocp.subject_to(ocp.final("position") == 700, ocp.final("speed") == 5)
    solution = ocp.solve(25, tolerance=3e-3)
    times, speeds = [0, 8, 52, 60], [0, 680 / 52, 680 / 52, 5]
    slopes = Series(times[:-1], np.diff(speeds) / np.diff(times), hold=True)
    inputs = {"driver.target": Series(times, speeds), "driver.acceleration": slopes}
    driven = assemble(ElectricCar().with_driver()).simulate(60, inputs=inputs)
    assert driven["position"][-1] == pytest.approx(700, rel=0.01)
    assert 0.8 * driven["energy"][-1] < solution.replay["energy"][-1] < 0.99 * driven["energy"][-1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: least_energy_drive(-1, 60), "distance must be above zero"),
        (lambda: least_energy_drive(1000, "60 m"), "duration cannot be"),
        (lambda: least_energy_drive(1000, 60, recovery=1), "recovery must be"),
        (lambda: least_energy_drive(1000, 60, speed_limits=[20]), "maps each sign"),
        (lambda: least_energy_drive(1000, 60, body=FourWheelBody()), "one port"),
        (lambda: least_energy_drive(1000, 60, speed_limits={0: 20, "0 km": None}), "same place"),
        (lambda: least_energy_drive(1000, 60, body=1200), "must be a part"),
        (lambda: best_gear_ratio(ratios=5), "must be a pair"),
        (lambda: fastest_launch(tire=NoSlipTire()), "a tire that slips"),
        (lambda: fastest_launch(driven="all"), "'front' or 'rear'"),
        (lambda: shortest_stop(0.5), "above final_speed"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ModelError, match=message):
        call()


@pytest.mark.parametrize("points", [6, 151])
def test_a_road_from_heights_whose_grade_steps(points):
    places = np.linspace(0, 3000, points)
    road = Road.from_elevation(places, 15 * np.sin(places / 300))
    solution = least_energy_drive(3000, 200, road=road).solve()
    assert solution.replay["body.position"][-1] == pytest.approx(3000, rel=5e-3)
    assert solution.replay_cost == pytest.approx(solution.cost, rel=1e-3)
