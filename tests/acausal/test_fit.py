import pickle

import casadi
import matplotlib.pyplot as plt
import numpy as np
import pandas
import pytest

from acausal import (
    Component,
    DataError,
    Input,
    ModelError,
    OptimizationError,
    Parameter,
    Run,
    Series,
    System,
    Table,
    Variable,
    assemble,
    der,
    fit,
    friction,
    stop_when,
)
from components.vehicle import DiscBrake, FialaTire, RoadLoadBody, Wheel
from tests.campaigns import TRUTH, exact_speed, gusty_runs, noisy_runs

pytestmark = pytest.mark.usefixtures("native_only_on_request")

GUESS = {"a": 100, "b": 1, "c": 0.2}


class Car(Component):
    mass = Parameter(1500.0, unit="kg", above=0)
    rolling = Parameter(0.012, min=0)
    area = Parameter(0.7, unit="m^2", min=0)
    unused = Parameter(1.0)
    push = Input(0.0, unit="N")
    speed = Variable(unit="m/s")

    def equations(self):
        drag = friction(self.speed, self.rolling * self.mass * 9.81) + 0.6 * self.area * self.speed**2
        yield self.mass * der(self.speed) == self.push - drag


class Oscillator(Component):
    stiffness = Parameter(40.0, above=0)
    damping = Parameter(0.4, min=0)
    x = Variable(unit="m", guess=1)
    v = Variable(unit="m/s")

    def equations(self):
        yield der(self.x) == self.v
        yield der(self.v) == -self.stiffness * self.x - self.damping * self.v


def swing(time):
    rate = np.sqrt(40 - 0.04)
    decay = np.exp(-0.2 * time)
    cos, sin = np.cos(rate * time), np.sin(rate * time)
    return decay * (cos + 0.2 / rate * sin), -40 / rate * decay * sin


def car_run(seconds=60, **changes):
    time = np.arange(seconds + 1.0)
    speed = exact_speed(time, 30, 176.58, 0, 0.42, 1500)
    return Run(time, {"speed": speed}, **{"start": {"speed": 30}} | changes)


@pytest.fixture(scope="module")
def car():
    return assemble(Car())


@pytest.fixture(scope="module")
def body():
    return assemble(RoadLoadBody())


def fit_runs(body, time, speeds, guess=GUESS, **options):
    return fit(body, [Run(time, {"speed": v}) for v in speeds], guess, ["speed"], **options)


def covered(found):
    return [found.intervals[name][0] <= value <= found.intervals[name][1] for name, value in TRUTH.items()]


def test_exact_data_give_the_truth(car):
    found = fit(car, [car_run()], {"rolling": 0.02, "area": 0.4})
    assert found.values == pytest.approx({"rolling": 0.012, "area": 0.7}, rel=1e-5)
    assert found.unidentifiable == found.warnings == found.at_bounds == []
    assert found.intervals["area"][0] < 0.7 < found.intervals["area"][1] < 0.701


def test_what_the_data_leave_open_is_named(car):
    found = fit(car, [car_run()], {"rolling": 0.02, "area": 0.4, "mass": 1000, "unused": 2})
    assert found.inseparable == [["area", "mass"], ["unused"]]
    assert found.unidentifiable == ["area", "mass", "unused"]
    assert found.values["rolling"] == pytest.approx(0.012, rel=1e-5)
    assert found.values["area"] / found.values["mass"] == pytest.approx(0.7 / 1500, rel=1e-5)
    assert found.intervals["area"] == (0, np.inf) and found.values["unused"] == 2
    assert "cannot separate area and mass" in str(found)


def test_a_known_force_separates_mass_and_drag(car):
    time, push = np.linspace(0, 40, 81), {"push": Series([0, 10, 20], [0, 900, 0], hold=True)}
    speed = car.simulate(time, start={"speed": 20}, inputs=push, tolerance=1e-10)["speed"]
    pushed = Run(time, {"speed": speed}, start={"speed": 20}, inputs=push)
    found = fit(car, [car_run(), pushed], {"rolling": 0.02, "area": 0.4, "mass": 1000})
    assert found.values == pytest.approx({"rolling": 0.012, "area": 0.7, "mass": 1500}, rel=1e-5)


@pytest.mark.parametrize("factors", [(10, 10), (0.1, 0.1), (10, 0.1), (0.1, 10)])
def test_guesses_ten_times_off_through_a_stop(car, factors):
    found = fit(car, car_run(200), {"rolling": 0.012 * factors[0], "area": 0.7 * factors[1]})
    assert found.values == pytest.approx({"rolling": 0.012, "area": 0.7}, rel=1e-5)


@pytest.mark.parametrize("stiffness", [4, 400])
def test_guesses_ten_times_off_among_local_minima(stiffness):
    time = np.linspace(0, 10, 501)
    noisy = swing(time)[0] + np.random.default_rng(0).normal(0, 0.01, 501)
    model, guess = assemble(Oscillator()), {"stiffness": stiffness, "damping": 0.04}
    found = fit(model, Run(time, {"x": noisy}), guess)
    assert found.values == pytest.approx({"stiffness": 40, "damping": 0.4}, rel=0.01)


def test_a_model_that_misses_the_data_says_so(car):
    time = np.arange(100.0)
    found = fit(car, Run(time, {"speed": 20 + 5 * np.sin(time / 5)}, start={"speed": 20}), {"push": 300})
    assert "misses speed" in found.warnings[0]


def test_ten_noisy_runs_with_unknown_start_speeds(body):
    time, starts, speeds = noisy_runs(0)
    found = fit_runs(body, time, speeds)
    assert all(covered(found)) and np.ptp(found.intervals["a"]) < 2
    assert found.values["speed"] == pytest.approx(starts, abs=0.015)
    assert found.rms["speed"] == pytest.approx(0.05, rel=0.03)
    assert found.correlations[0, 1] < -0.9 and found.names[3] == "speed (run 1)"
    assert found.margin({"a": 1}) == pytest.approx(np.ptp(found.intervals["a"]) / 2)
    assert found.simulate(3)["speed"] == pytest.approx(speeds[3] - found.residuals[3]["speed"], abs=1e-4)


def test_the_plain_ode_and_the_simulator_agree(body):
    time, _, speeds = noisy_runs(1, count=2, rate=1)
    plain, stiff = fit_runs(body, time, speeds), fit_runs(body, time, speeds, solver="rosenbrock")
    for name in TRUTH:
        assert plain.intervals[name] == pytest.approx(stiff.intervals[name], rel=2e-3)


@pytest.mark.parametrize(("rated", "guess"), [(1, 1), (1e5, 1e5), (1e9, 1e9), (1e9, 0)])
def test_intervals_hold_in_any_unit_where_the_run_leaves_a_mode_at_rest(rated, guess):
    class Piston(Component):
        pressure = Parameter(guess)
        x, v = Variable(), Variable()

        def equations(self):
            yield der(self.x) == self.v
            yield der(self.v) == 25 * (1e-3 * (self.pressure - guess) / rated - self.x)

    time = np.linspace(0, 10, 501)
    slope, noise = 1e-3 / rated * (1 - np.cos(5 * time)), np.random.default_rng(0).normal(0, 1e-5, 501)
    noise -= slope * (slope @ noise) / (slope @ slope)
    found = fit(assemble(Piston()), Run(time, {"x": noise}), ["pressure"])
    textbook = 1.965 * noise.std() / np.linalg.norm(slope)
    assert textbook < found.margin({"pressure": 1}) < 1.2 * textbook
    assert abs(found.values["pressure"] - guess) < 0.01 * textbook


@pytest.mark.parametrize("seconds", [0.5, 2, 3, 4, 5, 6, 20])
def test_predictions_keep_the_tolerance_however_many_swings_a_run_has(seconds):
    time = np.linspace(0, seconds, 1001)
    found = fit(assemble(Oscillator()), Run(time, {"x": swing(time)[0]}), ["damping"])
    assert found.rms["x"] < 2e-6 and found.values["damping"] == pytest.approx(0.4, rel=1e-4)


@pytest.mark.parametrize("place", [300, 500])
def test_long_steps_do_not_pass_over_a_rough_patch(place):
    class Sled(Component):
        drag, rough = Parameter(0.01), Parameter(1.0)
        x, v = Variable(guess=-place), Variable(guess=20)

        def equations(self):
            patch = casadi.fmax(0, 1 - casadi.fabs(self.x) / 8)
            yield der(self.x) == self.v
            yield der(self.v) == -self.drag * self.v - self.rough * patch

    model, time = assemble(Sled()), np.linspace(0, 100, 251)
    speed = model.simulate(time, tolerance=1e-10, native=False)["v"]
    found = fit(model, Run(time, {"v": speed}), {"drag": 0.012, "rough": 0.5}, native=False)
    assert found.values == pytest.approx({"drag": 0.01, "rough": 1}, rel=1e-4)


def test_measurements_in_a_data_frame_and_no_shared_unknowns(car):
    run = car_run()
    found = fit(car, Run(run.time, pandas.DataFrame(run.measured)), None, ["speed"])
    assert found.values["speed"] == pytest.approx([30], rel=1e-5)
    with pytest.raises(ModelError, match="from 0 to 0"):
        found.simulate(1)
    with pytest.raises(ModelError, match="weights takes a dictionary"):
        Run(run.time, run.measured, weights=np.ones(61))


@pytest.mark.parametrize(("runs", "least"), [(8, 0.9), (1, 0.8)])
def test_intervals_cover_the_truth_in_gusts(body, runs, least):
    campaigns = (gusty_runs(seed, runs) for seed in range(40))
    assert np.mean([covered(fit_runs(body, time, speeds)) for time, _, speeds in campaigns]) >= least


def test_uneven_times_gaps_and_unix_stamps(car):
    time = np.sort(np.r_[0, np.random.default_rng(0).uniform(0, 60, 50), 30, 30])
    speed = exact_speed(time, 30, 176.58, 0, 0.42, 1500)
    speed[[0, 7, 20]] = np.nan
    found = fit(car, Run(1.7e9 + time, {"speed": speed}), {"rolling": 0.02, "area": 0.4, "speed": None})
    assert found.values == pytest.approx({"rolling": 0.012, "area": 0.7, "speed": 30}, rel=1e-5)
    assert np.isnan(found.residuals[0]["speed"][7])


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
def test_a_robust_loss_ignores_spikes(body, loss):
    time, _, speeds = noisy_runs(2, count=1)
    speeds[0, 500:1000:25] += 8
    plain, robust = (fit_runs(body, time, speeds, loss=name) for name in ("squared", loss))
    assert abs(plain.values["b"] - TRUTH["b"]) > 1 and abs(robust.values["b"] - TRUTH["b"]) < 0.3
    assert all(covered(robust))


def test_signals_are_weighted_by_their_noise_or_as_given():
    time, random = np.linspace(0, 10, 401), np.random.default_rng(1)
    x, v = swing(time)
    run = Run(time, {"x": x + random.normal(0, 1e-3, 401), "v": v + random.normal(0, 2, 401)})
    model, guess = assemble(Oscillator()), {"stiffness": 38, "damping": 0.5}
    automatic, given = fit(model, run, guess), fit(model, run, guess, weights={"x": 1e-3})
    assert automatic.values["damping"] == pytest.approx(0.4, rel=1e-3)
    assert np.ptp(given.intervals["damping"]) > 50 * np.ptp(automatic.intervals["damping"])


def test_table_entries_and_the_fitted_model():
    class Tank(Component):
        outflow = Parameter(Table([0, 1, 2, 5, 6], [1, 1, 1, 1, 1]), min=0)
        level = Variable(guess=2)

        def equations(self):
            yield der(self.level) == -self.outflow(self.level)

    # The outflow is 0.1 + 0.4 level above 1, and 0.5 level below.
    time, corner = np.linspace(0, 5, 51), np.log(0.9 / 0.5) / 0.4
    level = np.where(time < corner, 2.25 * np.exp(-0.4 * time) - 0.25, np.exp(-0.5 * (time - corner)))
    model = assemble(Tank())
    found = fit(model, Run(time, {"level": level}), ["outflow"])
    assert found.values["outflow"][:3] == pytest.approx([0, 0.5, 0.9], abs=1e-4)
    assert found.unidentifiable == ["outflow[3]", "outflow[4]"]
    assert found.model.simulate(time)["level"] == pytest.approx(level, abs=1e-4)
    assert model.parameters["outflow[1]"] == 1


def test_per_run_parameters_and_bounds(car):
    time = np.arange(61.0)
    runs = [Run(time, {"speed": exact_speed(time, 30, a, 0, 0.42, 1500)}) for a in (147.15, 294.3)]
    found = fit(car, runs, {"area": 0.4, "speed": 28}, ["rolling"])
    assert found.values["rolling"] == pytest.approx([0.01, 0.02], rel=1e-5)
    assert found.model.simulate(1)["speed"][0] == pytest.approx(30)
    held = fit(car, car_run(), {"area": 0.4, "rolling": 0.01}, bounds={"area": (None, "0.5 m^2")})
    assert held.values["area"] == pytest.approx(0.5, rel=1e-3) and held.at_bounds == ["area"]
    assert held.intervals["area"][1] == 0.5


def test_declared_ranges_hold(car):
    time = np.arange(20.0)
    found = fit(car, Run(time, {"speed": 30 - 0.05 * time}, start={"speed": 30}), {"area": 0.7})
    assert 0 <= found.values["area"] < 1e-3 and found.at_bounds == ["area"]


def test_the_last_values_hold_after_a_stop_condition():
    class Drop(Component):
        gravity = Parameter(5.0)
        height, speed = Variable(guess=10), Variable()

        def equations(self):
            yield der(self.height) == self.speed
            yield der(self.speed) == -self.gravity
            yield stop_when(self.height < 0)

    time = np.linspace(0, 3, 31)
    found = fit(assemble(Drop()), Run(time, {"height": np.maximum(10 - 4.905 * time**2, 0)}), ["gravity"])
    assert found.values["gravity"] == pytest.approx(9.81, rel=1e-6)


def test_a_step_that_cannot_be_simulated_is_shortened():
    class Burst(Component):
        rate = Parameter(0.1)
        x = Variable(guess=1)

        def equations(self):
            yield der(self.x) == self.rate * self.x**2

    time = np.linspace(0, 1, 21)
    found = fit(assemble(Burst()), Run(time, {"x": 1 / (1 - 0.9 * time)}), ["rate"], native=False)
    assert found.values["rate"] == pytest.approx(0.9, rel=1e-5)


def test_tire_stiffness_and_brake_friction_from_a_stop_with_lock_up():
    rig = System()
    rig.body = RoadLoadBody(400, 0, 0, 0.1, start={"speed": 20})
    pressure = Series([0, 1.5], [0, 150e5])
    rig.wheel = Wheel(tire=FialaTire(), brake=DiscBrake(), load=3924, brake_pressure=pressure)
    rig.connect(rig.body.port, rig.wheel.hub)
    model, time, random = assemble(rig), np.linspace(0, 3.5, 351), np.random.default_rng(0)
    stop = model.simulate(time, tolerance=1e-8, native=False)
    assert (np.abs(stop["wheel.speed"][stop["body.speed"] > 5]) < 1e-6).sum() > 50
    measured = {path: stop[path] + random.normal(0, 0.02, 351) for path in ("body.speed", "wheel.speed")}
    truth = {"wheel.tire.longitudinal_stiffness": 8e4, "wheel.brake.kinetic_friction": 0.2}
    guesses = {path: 0.1 * value for path, value in truth.items()}
    found = fit(model, Run(time, measured), guesses, native=False)
    assert found.values == pytest.approx(truth, rel=0.01)
    assert all(found.intervals[path][0] < value < found.intervals[path][1] for path, value in truth.items())


def test_a_fit_that_has_not_converged_raises(car):
    with pytest.raises(OptimizationError, match="did not converge.*rolling = "):
        fit(car, car_run(), {"rolling": 0.001, "area": 5}, max_iterations=1, restarts=False)


def test_the_result_pickles_and_plots(car):
    found = pickle.loads(pickle.dumps(fit(car, car_run(), {"area": 0.4, "push": 10})))
    assert found.model.parameters["push"] == pytest.approx(0, abs=0.01)
    axes = found.plot()
    assert found.plot(axes=(mine := plt.subplots(*axes.shape)[1])) is mine
    assert axes.shape == (2, 1) and np.abs(axes[1, 0].lines[0].get_ydata()).max() < 1e-3


@pytest.mark.parametrize(
    ("run", "arguments", "error", "message"),
    [
        (car_run(), {"parameters": {"aera": 1}}, ModelError, "'area'"),
        (car_run(), {"parameters": {"area": -1}}, ModelError, "area must be at least 0"),
        (car_run(), {"parameters": [0.7]}, ModelError, "takes paths"),
        (car_run(), {"parameters": ["area"], "bounds": [(0, 1)]}, ModelError, "bounds takes a dictionary"),
        (None, {"parameters": ["area"]}, DataError, "list of runs"),
        (car_run(), {}, ModelError, "nothing to fit"),
        (car_run(), {"parameters": ["speed"]}, ModelError, "run 1 gives it a value"),
        (car_run(), {"parameters": ["area"], "bounds": {"area": (1, 2)}}, ModelError, "within its bounds"),
        (car_run(), {"parameters": ["area"], "loss": "l1"}, ModelError, "'huber'"),
        (car_run(), {"parameters": ["area"], "weights": {"sped": 1}}, DataError, "'speed'"),
        (car_run(inputs={"pull": 1}), {"parameters": ["area"]}, ModelError, "In run 1.*'push'"),
        (Run([0, 1, 2], {"speed": [3, 2]}), {"parameters": ["area"]}, DataError, "3 times"),
        (
            Run([0, 2, 1], {"speed": [3, 2, 1]}, name="west"),
            {"parameters": ["area"]},
            DataError,
            "west.*row 3",
        ),
        (Run([0, 1, 2], {"speed": [3, np.inf, 1]}), {"parameters": ["area"]}, DataError, "row 2"),
        (Run([0, 1], {"speed": [3, 2]}), {"parameters": ["area", "speed"]}, DataError, "too few"),
    ],
)
def test_bad_input_is_named(car, run, arguments, error, message):
    with pytest.raises(error, match=message):
        fit(car, run, **arguments)
