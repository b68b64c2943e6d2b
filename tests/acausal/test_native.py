"""Native code and its cache: the same results, and a working run whatever goes wrong."""

import os
import signal
import subprocess
import sys
import time as clock
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import casadi
import numpy as np
import pytest
from pytest import approx

from acausal import Parameter, Series, SimulationError, Variable, assemble, der, stop_when, time
from acausal.simulation import cache
from acausal.simulation.native import Accelerated
from tests.acausal.parts import Coaster, Drag, Force, Mass, component, rig
from tests.benchmarks.models import CASES, Chain
from tests.checks import needs_compiler

pytestmark = needs_compiler
ROOT = Path(__file__).parents[2]


def pushed():
    return assemble(
        rig("body.port push.port drag.port", body=Mass(), push=Force(force=1500), drag=Drag(area=0))
    )


def speed(**options):
    return pushed().simulate(2, **options)["body.speed"][-1]


def python(code):
    """A process that runs `code` with the names of this module."""
    script = f"from tests.acausal.test_native import *\n{code}"
    return subprocess.Popen(
        [sys.executable, "-c", script], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


@pytest.mark.parametrize("case", ["HardStop", "long functions"])
def test_native_and_interpreted_agree(case):
    model = assemble(CASES[case].system() if case in CASES else Chain(count=200))
    frames = [model.simulate(2, native=native).to_dataframe().to_numpy() for native in (False, True)]
    assert frames[1] == approx(frames[0], rel=1e-9, abs=1e-9)


def test_one_build_serves_all_values_grids_and_data(empty_cache):
    model = pushed()
    model.simulate(1, native=True)
    changed = model.simulate(
        np.linspace(5, 7, 3333),
        parameters={"body.mass": 500},
        start={"body.speed": 1},
        inputs={"push.force": Series([5, 7], [0, 1000])},
        native=True,
    )
    assert changed["body.speed"][-1] == approx(3)
    assert len(list(empty_cache.iterdir())) == 1


def test_a_cached_build_needs_no_compiler_and_a_damaged_one_is_rebuilt(empty_cache, monkeypatch):
    assert python("speed(native=True)").wait() == 0
    (library,) = empty_cache.iterdir()
    intact = library.read_bytes()
    library.write_bytes(intact[: len(intact) // 2])
    assert speed(native=True) == approx(2)
    assert [len(file.read_bytes()) for file in empty_cache.iterdir()] == [len(intact)]
    monkeypatch.setenv("CC", "no-such-compiler")
    assert speed(native=True) == approx(2)


@pytest.mark.parametrize(
    ("command", "message"), [("no-such-compiler", "no C compiler"), ("false", "false failed")]
)
def test_without_a_working_compiler(command, message, empty_cache, monkeypatch):
    monkeypatch.setenv("CC", command)
    model = pushed()
    assert model.simulate(np.linspace(0, 2, 100_000))["body.speed"][-1] == approx(2)
    with pytest.raises(SimulationError, match=message):
        model.simulate(2, native=True)


def test_a_cache_that_cannot_be_written(empty_cache):
    empty_cache.write_text("a file in the folder's place")
    assert speed(native=True) == approx(2)


def test_the_cache_is_bounded(empty_cache, monkeypatch):
    speed(native=True)
    (first,) = empty_cache.iterdir()
    os.utime(first, (0, 0))
    monkeypatch.setattr(cache, "MAX_BYTES", 1.5 * first.stat().st_size)
    speed(native=True, tolerance=1e-4)
    assert len(list(empty_cache.iterdir())) == 1 and not first.exists()


def test_processes_and_threads_build_at_once(empty_cache):
    processes = [python("print(round(speed(native=True), 6))") for _ in range(2)]
    model = pushed()
    with ThreadPoolExecutor(4) as pool:
        runs = pool.map(
            lambda m: model.simulate(2, parameters={"body.mass": m}, native=True), range(100, 900, 100)
        )
        assert [run["body.speed"][-1] for run in runs] == approx([3000 / m for m in range(100, 900, 100)])
    assert [process.communicate() for process in processes] == [("2.0\n", "")] * 2


def test_repeated_runs_turn_native_by_themselves(empty_cache, monkeypatch):
    def on_a_slow_disk(*arguments, store=cache.store):
        clock.sleep(0.2)
        store(*arguments)

    monkeypatch.setattr(cache, "store", on_a_slow_disk)
    model, deadline = pushed(), clock.monotonic() + 120
    while not model.simulate(2).native:
        assert clock.monotonic() < deadline
    assert list(empty_cache.iterdir())


def test_a_run_that_turns_native_midway_gives_the_same(monkeypatch):
    model, times = assemble(Coaster(start={"body.speed": 30})), np.linspace(0, 200, 2001)
    expected, chosen, used = model.simulate(times, native=False), Accelerated.chosen, []

    def from_the_fourth_use(self, native, calls_left):
        used.append(len(used) >= 3)
        return chosen(self, used[-1], calls_left)

    monkeypatch.setattr(Accelerated, "chosen", from_the_fourth_use)
    found = model.simulate(times)
    assert set(used) == {False, True}
    assert found["body.position"] == approx(expected["body.position"], rel=1e-13)
    assert [event.time for event in found.events] == approx([169.170489])


@pytest.mark.parametrize("moment", [0.01, 0.05, 0.3])
def test_exit_during_a_build_leaves_nothing(moment, empty_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    process = python(
        "from acausal.simulation.native import Build\n"
        "problem = assemble(CASES['HardStop'].system())._simulator.problem\n"
        f"Build([problem.integrator('rosenbrock', 1e-6, 1)]).start(); clock.sleep({moment})"
    )
    assert process.communicate() == ("", "") and process.returncode == 0
    assert not list(tmp_path.glob("acausal-*"))


@pytest.mark.parametrize("native", [False, True])
def test_ctrl_c(native):
    process = python(
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # a background job inherits it ignored
        f"model = assemble(Chain(count=20)); model.simulate(1, native={native})\n"
        f"try: print(flush=True); model.simulate(np.arange(0, 2e5), native={native}, tolerance=1e-6)\n"
        "except KeyboardInterrupt: print(model.simulate(1).time[-1])"
    )
    try:
        process.stdout.readline()
        clock.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == ("1.0\n", "")
    finally:
        process.kill()


def test_the_change_of_method_does_not_depend_on_the_pace():
    def equations(self):
        yield der(self.x) == casadi.if_else(time < 7, 1, 1e6) * (casadi.sin(time) - self.x)
        yield stop_when(time > self.end)

    model, times = assemble(component(equations, x=Variable(), end=Parameter(20.0))), np.linspace(0, 10, 5000)
    for end, solver in ((20, "rosenbrock"), (3, "erk")):
        runs = [
            model.simulate(times, parameters={"end": end}, native=native) for native in (False, True, True)
        ]
        assert [run.solver for run in runs] == [solver] * 3
        assert runs[2]["x"] == approx(runs[0]["x"], rel=1e-13, abs=1e-15)
