import os
import weakref
from concurrent.futures import ThreadPoolExecutor

import loky
import numpy as np
import pytest
from scipy import stats

from acausal import (
    Component,
    Input,
    ModelError,
    ModelWarning,
    Parameter,
    Series,
    SimulationError,
    Variable,
    assemble,
    der,
    require,
    stop_when,
)
from acausal.analysis.sweeps import grid_cases, random_cases, sweep, workers
from acausal.result import trajectory_of

TIMES = np.linspace(0, 2, 21)


class Tank(Component):
    rate = Parameter(1.0, unit="1/s", min=0)
    empty = Parameter(-1.0, unit="m")
    feed = Input(0.0, unit="m/s")
    level = Variable(unit="m", guess=1)

    def equations(self):
        yield der(self.level) == self.feed - self.rate * self.level
        yield stop_when(self.level < self.empty)
        yield require(self.level < 10, "The tank overflows.")


@pytest.fixture(scope="module")
def tank():
    return assemble(Tank())


@pytest.fixture
def eager_pool(monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_A_POOL", 0)


def test_a_grid_over_a_parameter_and_a_start_value_matches_the_closed_form(tank):
    cases = grid_cases({"rate": [0.5, "120 1/min"], "level": [1, 2, 3]})
    found = sweep(tank, TIMES, cases, ["level"], tolerance=1e-9)
    exact = [level * np.exp(-rate * TIMES) for rate in (0.5, 2) for level in (1, 2, 3)]
    np.testing.assert_allclose(found["level"], exact, rtol=1e-7)
    assert found.to_dataframe()["level (final)"].tolist() == found["level"][:, -1].tolist()


def test_a_case_wins_over_what_all_share_and_may_hold_a_series(tank):
    cases = [{}, {"feed": Series([0, 2], [0, 2])}, {"level": 0}]
    shared = {"parameters": {"rate": 0}, "inputs": {"feed": 3}, "start": {"level": 2}}
    found = sweep(tank, TIMES, cases, {"last": lambda result: result["level"][-1]}, **shared)
    np.testing.assert_allclose(found["last"], [8, 4, 6], rtol=1e-6)


def test_a_failed_case_is_reported_and_loses_no_other(tank):
    cases = [{"rate": 1}, {"rate": -1}, {"rate": 0, "feed": 8.5}, {"rate": 2}]
    with pytest.warns(ModelWarning, match="2 of 4 cases failed.*Case 1: rate must be at least 0"):
        found = sweep(tank, TIMES, cases, ["level"])
    assert found.succeeded.tolist() == [True, False, False, True]
    assert isinstance(found.failures[2], SimulationError) and "overflows" in str(found.failures[2])
    assert np.isnan(found["level"][1]).all() and np.isnan(found["level"][2, 11:]).all()
    np.testing.assert_allclose(found["level"][2, :11], 1 + 8.5 * TIMES[:11])
    np.testing.assert_allclose(found["level"][3], np.exp(-2 * TIMES), rtol=1e-5)
    assert "overflows" in found.to_dataframe()["error"][2]


def test_a_stopped_case_keeps_its_last_value_and_its_located_time(tank):
    found = sweep(tank, TIMES, [{"empty": 0.5}, {}], "level")
    assert found.stop_times[0] == pytest.approx(np.log(2), rel=1e-5) and np.isnan(found.stop_times[1])
    np.testing.assert_allclose(found["level"][0], np.maximum(np.exp(-TIMES), 0.5), rtol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cases": [{}, {"rat": 1}]}, "Did you mean 'rate'"),
        ({"outputs": ["levl"]}, "Did you mean 'level'"),
        ({"parameters": {"rat": 1}}, "Did you mean 'rate'"),
        ({"cases": {"rate": [1, 2]}}, "grid_cases"),
        ({"cases": []}, "from 1 to"),
        ({"cases": [3]}, "Case 0"),
        ({"outputs": [len]}, "takes paths"),
        ({"start": [1]}, "start takes a dictionary"),
        ({"workers": 0}, "workers"),
        ({"tolerance": 5}, "tolerance"),
        ({"executor": 4}, "executor"),
    ],
)
def test_mistakes_are_refused_before_any_run(tank, arguments, message):
    with pytest.raises(ModelError, match=message):
        sweep(tank, TIMES, **{"cases": [{}], "outputs": ["level"], **arguments})


def test_random_cases_fill_each_slice_once_and_repeat():
    ranges = {"rate": (1, 3), "level": ("100 cm", "2 m"), "feed": stats.norm(5, 2)}
    cases = random_cases(ranges, 200)
    assert cases == random_cases(ranges, 200) != random_cases(ranges, 200, seed=1)
    assert sorted(int((case["rate"] - 1) * 100) for case in cases) == list(range(200))
    assert all(100 <= float(case["level"].removesuffix(" cm")) <= 200 for case in cases)
    assert np.std([case["feed"] for case in cases]) == pytest.approx(2, rel=0.03)
    rates = [case["rate"] for case in random_cases({"rate": ("60 1/min", "2 1/s")}, 2)]
    assert sorted(float(rate.removesuffix(" 1/min")) // 30 for rate in rates) == [2, 3]
    with pytest.raises(ModelError, match="10,000,000"):
        grid_cases(dict.fromkeys("abcdefgh", range(10)))


def test_memory_follows_the_outputs(tank):
    alive = weakref.WeakSet()

    def runs_in_memory(result):
        alive.add(trajectory_of(result))
        return len(alive)

    found = sweep(tank, TIMES, [{}] * 20, {"runs": runs_in_memory, "level": "level"}, workers=1)
    assert found["runs"].max() == 1 and not alive


def on_workers(tank, **options):
    """The processes that ran a sweep whose results equal those of one core."""
    cases = [*random_cases({"rate": (0, 3), "level": (0, 5)}, 30), {"rate": -1}]
    outputs = {"level": "level", "process": lambda _: os.getpid()}
    with pytest.warns(ModelWarning, match="1 of 31"):
        alone = sweep(tank, TIMES, cases, outputs, workers=1)
    with pytest.warns(ModelWarning, match="1 of 31"):
        shared = sweep(tank, TIMES, cases, outputs, **options)
    np.testing.assert_array_equal(shared["level"], alone["level"])
    assert "at least 0" in str(shared.failures[30])
    return set(shared["process"][:30])


def test_other_cores_join_in(tank, eager_pool):
    assert len(on_workers(tank, workers=2)) == 2


def test_a_thread_executor(tank):
    with ThreadPoolExecutor(2) as executor:
        assert on_workers(tank, executor=executor) == {os.getpid()}


def test_a_dask_cluster_of_separate_processes(tank):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, processes=True, scheduler_kwargs=quiet, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert on_workers(tank, executor=client) <= set(client.run(os.getpid).values())


def test_a_worker_that_dies_loses_only_its_case(tank, eager_pool):
    parent = os.getpid()

    def rate(result):
        if os.getpid() != parent and result.parameters["rate"] == 3:
            os._exit(1)
        return result.parameters["rate"]

    class Renewed:
        def submit(self, *arguments):
            return loky.get_reusable_executor(1).submit(*arguments)

    with pytest.warns(ModelWarning, match="1 of 6 .* worker was lost"):
        found = sweep(tank, TIMES, grid_cases({"rate": range(6)}), {"rate": rate}, executor=Renewed())
    np.testing.assert_array_equal(found["rate"], [0, 1, 2, np.nan, 4, 5])
