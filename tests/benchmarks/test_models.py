"""The benchmark models match OpenModelica's reference trajectories."""

import numpy as np
import pytest
from pytest import approx

from acausal import assemble
from acausal.simulation.native import compiler
from tests.benchmarks.models import CASES, reference


@pytest.mark.parametrize("name", ["CoastDown", "HardStop", "DriveCycle", "Chain10", "Chain100", "Chain1000"])
def test_trajectories(name):
    result = assemble(CASES[name].system()).simulate(CASES[name].times, tolerance=1e-7, native=False)
    for path, expected in reference(name).items():
        assert np.abs(result[path] - expected).max() <= 1e-4 * np.abs(expected).max(), path


def test_hard_stop_locks_and_stays():
    result = assemble(CASES["HardStop"].system()).simulate(600)
    assert [event.time for event in result.events] == approx([0.7362, 0.8042], abs=1e-4)
    assert result["car.body.position"][20:] == approx(64.26505, abs=1e-4)


def test_drive_cycle_loses_no_event_at_any_tolerance():
    case, expected = CASES["DriveCycle"], reference("DriveCycle")
    model, parked = assemble(case.system()), expected["car.front_wheel.port.speed"] == 0
    locks = {}
    for tolerance in 10.0 ** -np.arange(3, 10):
        result = model.simulate(case.times, tolerance=tolerance, native=bool(tolerance < 2e-8 and compiler()))
        assert result["car.body.speed"] == approx(expected["car.body.speed"], abs=max(10 * tolerance, 1e-5))
        assert np.abs(result["car.front_wheel.port.speed"][parked]).max() < 1e-7
        # A released brake may flick between its two directions as the wheel starts, which has no effect.
        changes = [event for event in result.events if 0 in (event.before, event.after)]
        locks[tolerance] = [(event.path, event.after == 0, round(event.time)) for event in changes]
    for found in locks.values():
        assert found == locks[1e-9]
