import numpy as np
import pytest

from acausal import ModelError, ModelWarning, assemble
from acausal.simulation.native import compiler
from components.powertrain import Motor
from components.vehicle import MagicFormulaTire
from systems import CombustionCar, Cycle, ElectricCar, drive, drive_cycle, road_load_energy
from tests.systems.driving import measured

pytestmark = pytest.mark.usefixtures("native_only_on_request")

HOP = Cycle([0, 2, 10, 20, 26, 30], [0, 0, 14, 14, 0, 0], name="hop")


@pytest.fixture(scope="module")
def electric():
    return assemble(ElectricCar().with_driver())


def assert_closes(run):
    assert run.audit["residual"].abs().max() < 1e-4 * run.energy
    assert sum(run.breakdown.values()) == pytest.approx(run.energy, rel=1e-3)


@pytest.mark.parametrize("kind", [ElectricCar, CombustionCar])
def test_the_levels_agree_on_the_wltc_and_their_audits_close(kind):
    cars = [kind(level=level) for level in ("rigid", "detailed")]
    rigid = drive(cars[0], "wltc", native=False)
    detailed = drive(cars[1], "wltc", native=bool(compiler()), audit=True)
    assert detailed.energy == pytest.approx(rigid.energy, rel=0.03)
    for run in rigid, detailed:
        assert run.max_speed_error < 2 / 3.6 and run.distance == pytest.approx(23266, rel=2e-3)
    assert_closes(detailed)
    assert_closes(rigid if kind is ElectricCar else drive(cars[0], HOP, native=False))  # which is quicker


def test_a_lossless_car_uses_the_road_load_energy(electric):
    ideal = {"motor.efficiency": 1, "driveline_efficiency": 1, "battery.resistance": 0, "accessories": 0}
    ideal |= {"motor.regeneration": 1, "motor.fade_speed": 1, "linear_resistance": -0.5}
    expected = road_load_energy("hwfet", mass=1540, a=1540 * 9.81 * 0.009, b=-0.5, c=0.6 * 0.27 * 2.4)
    assert drive(electric, "hwfet", parameters=ideal).energy == pytest.approx(expected.road_load, rel=1e-3)


def test_the_default_tolerance_is_converged(electric):
    fine = drive(electric, "us06", tolerance=1e-7).energy
    assert drive(electric, "us06").energy == pytest.approx(fine, rel=1e-3)


def test_a_steady_climb_from_a_moving_start(electric):
    angle = np.arctan(0.05)
    run = drive(electric, Cycle([0, 100], [20, 20], angle), parameters={"battery.resistance": 0})
    force = 1540 * 9.81 * (0.009 * np.cos(angle) + np.sin(angle)) + 0.6 * 0.27 * 2.4 * 400
    assert run.energy == pytest.approx(100 * (force * 20 / 0.98 / 0.91 + 250), rel=1e-4)
    assert run.range == pytest.approx(216e6 / run.energy * 2000, rel=1e-4)
    assert run.breakdown["height and motion"] == pytest.approx(1540 * 9.81 * 2000 * np.sin(angle), rel=1e-3)


@pytest.mark.parametrize("drive_axles", ["front", "rear", "all"])
@pytest.mark.parametrize("kind", [ElectricCar, CombustionCar])
def test_each_layout_drives_its_own_axles_and_parks_on_a_hill(kind, drive_axles):
    hill = Cycle(HOP.time, HOP.speed, np.full(6, 0.06))
    result = drive(kind(level="detailed", drive=drive_axles), hill, native=False).result
    front, rear = (result[f"{end}.fx"][16] + 0.009 * result[f"{end}.fz"][16] for end in ("front", "rear"))
    assert front / (front + rear) == pytest.approx({"front": 1, "rear": 0, "all": 0.4}[drive_axles], abs=0.01)
    assert np.ptp(result["position"][-2:]) < 1e-4


def test_a_car_that_cannot_follow_says_where_and_by_how_much(electric):
    with pytest.warns(ModelWarning, match=r"cannot follow hop.*\n  \d+ to \d+ s: up to [\d.]+ km/h too slow"):
        run = drive(electric, HOP, parameters={"motor.max_torque": 60})
    push = 60 * 9 * 0.98 / 0.32 - 1540 * 9.81 * 0.009
    reached = 8 * push / (1540 + (3.2 + 0.04 * 81) / 0.32**2)
    assert len(run.misses) == 1 and run.misses[0].error == pytest.approx(reached - 14, abs=0.35)
    with pytest.warns(ModelWarning, match="The battery runs out at"):
        run = drive(electric, HOP, parameters={"battery.capacity": 1e7, "battery.initial_soc": 0.012})
    assert run.result["battery.soc"].min() > -1e-4


def test_parts_can_be_replaced():
    car = ElectricCar(level="detailed", motor=Motor(efficiency=0.6))
    car.front.wheel.tire = MagicFormulaTire("wet", radius=0.32)
    run = drive(car, HOP, native=False)
    assert "front.wheel.tire.lateral_slip" not in run.result and "rear.wheel.tire.lateral_slip" in run.result
    assert run.result["motor.link.intake"][15] == pytest.approx(run.result["motor.power"][15] / 0.6)


def test_the_ranking_matches_finite_differences(electric):
    cycle = drive_cycle("udds")
    cycle = Cycle(cycle.time[:131], cycle.speed[:131])
    ranking = drive(electric, cycle, tolerance=1e-7).ranking()
    for path in "mass", "motor.efficiency":
        value = electric.parameters[path]
        low, high = (
            drive(electric, cycle, parameters={path: value * k}, tolerance=1e-8) for k in (0.99, 1.01)
        )
        assert ranking[path].effect == pytest.approx((high.consumption - low.consumption) * 5, rel=2e-3)


def test_a_model_without_a_driver_is_refused():
    with pytest.raises(ModelError, match="with_driver"):
        drive(assemble(ElectricCar()), HOP)


def test_predictions_are_near_the_measured_consumption(reference):
    folder = reference / "data" / "epa"
    battery, petrol = (measured.with_errors(rows(folder)) for rows in (measured.battery_cars, measured.camry))
    assert (len(battery), len(petrol)) == (16, 2)
    assert measured.median_error(battery) < 8 and measured.median_error(petrol) < 8
