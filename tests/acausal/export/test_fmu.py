"""Exported FMUs, validated and run by FMPy."""

import shutil
import zipfile
from pathlib import Path

import casadi
import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu
from pytest import approx

import acausal
from acausal import Input, ModelError, Parameter, Variable, assemble, der
from tests.acausal.export.models import AWKWARD, Ball, awkward, coast, driven_rotor
from tests.acausal.export.tools import cc
from tests.acausal.parts import Coaster, G, Pendulum, component
from tests.benchmarks.models import HardStop
from tests.checks import needs_compiler

pytestmark = needs_compiler
both = pytest.mark.parametrize("mode", ["CoSimulation", "ModelExchange"])


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    def make(system, **settings):
        file = str(assemble(system).export_fmu(tmp_path_factory.mktemp("fmu") / "my model.fmu", **settings))
        assert validate_fmu(file) == []
        return file

    return make


@pytest.fixture(scope="module")
def hard_stop(exported):
    return exported(HardStop(), stop_time=20)


@pytest.fixture(scope="module")
def coaster(exported):
    return exported(Coaster(start={"body.speed": 20}), stop_time=200)


@pytest.fixture(scope="module")
def ball(exported):
    return exported(Ball())


@pytest.fixture(scope="module")
def rotor(exported):
    return exported(driven_rotor(), outputs=["rotor.angle", "rotor.shaft.torque"], stop_time=2)


def signals(**columns):
    return np.rec.fromarrays([np.array(c, float) for c in columns.values()], names=list(columns))


def variables(file):
    return {v.name: v for v in fmpy.read_model_description(file).modelVariables}


@both
def test_locked_wheel_stop_on_a_grade(hard_stop, mode):
    found = fmpy.simulate_fmu(hard_stop, fmi_type=mode)
    expected = assemble(HardStop()).simulate(found["time"], native=False)
    assert found["time"][-1] == approx(20)
    assert found["car.body.position"] == approx(expected["car.body.position"], rel=1e-4)
    assert found["car.body.speed"] == approx(expected["car.body.speed"], abs=1e-3)


@both
def test_coast_to_rest(coaster, mode):
    found = fmpy.simulate_fmu(coaster, fmi_type=mode)
    expected = assemble(Coaster(start={"body.speed": 20})).simulate(found["time"], native=False)
    assert found["body.position"] == approx(expected["body.position"], rel=1e-4)
    assert found["body.position"][-1] == approx(coast(20), rel=1e-5)
    assert abs(found["body.speed"][-1]) < 1e-7


def test_co_simulation_does_not_hang_on_the_step(hard_stop):
    found = fmpy.simulate_fmu(hard_stop, output_interval=10)
    assert found["car.body.position"] == approx([0, 64.265, 64.265], rel=1e-4)


def test_friction_sticks_under_a_solver_that_overshoots(coaster):
    options = {"solver": "Euler", "step_size": 0.05, "output_interval": 0.05, "stop_time": 12}
    found = fmpy.simulate_fmu(coaster, fmi_type="ModelExchange", start_values={"body.speed": 1}, **options)
    assert np.abs(found["body.speed"][found["time"] > 9]).max() < 1e-7


@both
def test_parameters_and_start_values(hard_stop, mode):
    changes, start = {"mass": 1900, "car.rear_tire.radius": 0.35}, {"car.body.speed": 14}
    paths = [
        "car.body.position",
        "car.rear_wheel.port.speed",
        "car.body.mass",
        "car.rear_brake.friction.mode",
    ]
    found = fmpy.simulate_fmu(hard_stop, fmi_type=mode, start_values=changes | start, output=paths)
    expected = assemble(HardStop()).simulate(20, parameters=changes, start=start, native=False)
    assert [found[path][0] for path in paths] == approx([0, 40, 1900, 1])
    assert [found[path][-1] for path in paths] == approx([expected[p][-1] for p in paths], rel=1e-4, abs=1e-6)


@both
def test_an_input_and_a_tuned_parameter_break_friction_loose(coaster, mode):
    given = signals(
        time=[0, 1, 1, 2, 3], push=[0, 0, 170, 170, 170], rolling=[0.012, 0.012, 0.012, 0.006, 0.006]
    )
    found = fmpy.simulate_fmu(
        coaster, fmi_type=mode, start_values={"body.speed": 0}, input=given, stop_time=3
    )
    assert np.abs(found["body.speed"][found["time"] <= 2]).max() < 1e-7
    assert found["body.speed"][-1] == approx(170 / 1500 - 0.006 * G, rel=1e-4)


@both
def test_resets_and_a_stop_condition(ball, mode):
    found = fmpy.simulate_fmu(ball, fmi_type=mode, early_return_allowed=True)
    assert [found[path][-1] for path in ("time", "height", "bounces")] == approx([2.625, 5 / 64, 3], rel=1e-3)


@both
@pytest.mark.parametrize(
    ("values", "message"),
    [({"restitution": -1}, "restitution must be"), ({"restitution": 2, "ceiling": 15}, "hit the ceiling")],
)
def test_errors_reach_the_importer(ball, mode, values, message):
    logged = []
    with pytest.raises(FMICallException):
        fmpy.simulate_fmu(ball, fmi_type=mode, start_values=values, logger=lambda *a: logged.append(a[-1]))
    assert message in logged[0].decode()


@both
def test_a_differentiated_input(rotor, mode):
    given = signals(**{"time": [0, 2], "drive.speed": [0, 6], "der(drive.speed)": [3, 3]})
    found = fmpy.simulate_fmu(rotor, fmi_type=mode, input=given)
    assert [found["rotor.shaft.torque"][-1], found["rotor.angle"][-1]] == approx([6, 6], rel=5e-3)


def test_model_exchange_refuses_a_differentiated_input_without_its_rate(rotor):
    logged, given = [], signals(**{"time": [0, 2], "drive.speed": [0, 6]})
    with pytest.raises(FMICallException):
        fmpy.simulate_fmu(
            rotor, fmi_type="ModelExchange", input=given, logger=lambda *a: logged.append(a[-1])
        )
    assert b"set der(drive.speed) as well" in logged[0]


def test_a_saved_state_and_a_reset(coaster, tmp_path):
    description, position = fmpy.read_model_description(coaster), variables(coaster)["body.position"]
    unit = fmpy.instantiate_fmu(fmpy.extract(coaster, tmp_path), description)
    ends = []
    for _ in range(2):
        unit.enterInitializationMode()
        unit.exitInitializationMode()
        unit.doStep(0, 50)
        state = unit.getFMUState()
        for _ in range(2):
            unit.doStep(50, 150)
            ends += unit.getFloat64([position.valueReference])
            unit.setFMUState(state)
        unit.freeFMUState(state)
        unit.reset()
    with pytest.raises(FMICallException):
        unit.getFloat64([10**6])
    unit.freeInstance()
    assert ends == approx([coast(20)] * 4, rel=1e-6)


def test_the_description(hard_stop):
    description, found = fmpy.read_model_description(hard_stop), variables(hard_stop)
    assert (description.fmiVersion, description.variableNamingConvention) == ("3.0", "structured")
    model = assemble(HardStop())
    assert set(found) >= {*model.parameters, *model.simulate([0]).paths}
    assert [d.variable.derivative.name for d in description.derivatives] == model.states
    kinds = {
        path: (found[path].causality, found[path].variability) for path in ("mass", "car.mass", "car.drive")
    }
    assert kinds == {
        "mass": ("parameter", "tunable"),
        "car.mass": ("calculatedParameter", "tunable"),
        "car.drive": ("input", "continuous"),
    }
    base = next(u.baseUnit for u in description.unitDefinitions if u.name == found["car.shaft.damping"].unit)
    assert (base.kg, base.m, base.s, base.rad, base.factor) == (1, 2, -1, -1, 1)


def test_the_sources_compile_cleanly_and_name_no_local_file(coaster, tmp_path):
    sources = Path(fmpy.extract(coaster, tmp_path), "sources")
    (configuration,) = fmpy.read_model_description(coaster).buildConfigurations
    headers = Path(acausal.__file__).parent / "export" / "fmi3"
    files = [sources / file for file in configuration.sourceFileSets[0].sourceFiles]
    cc("-shared", "-fPIC", "-Wl,--no-undefined", f"-I{headers}", *files, "-o", tmp_path / "unit.so", "-lm")
    assert [file for file in tmp_path.rglob("*.*") if b"parts.py" in file.read_bytes()] == []


def test_a_model_without_states(exported):
    def equations(self):
        yield self.force == 150 * casadi.sign(self.speed) + 0.4 * self.speed * casadi.fabs(self.speed)

    file = exported(component(equations, speed=Input(), force=Variable()))
    for mode in ("CoSimulation", "ModelExchange"):
        found = fmpy.simulate_fmu(
            file, fmi_type=mode, input=signals(time=[0, 1, 2], speed=[20, -10, -10]), stop_time=2
        )
        assert found["force"][[0, -1]] == approx([310, -190])


def test_a_pendulum_with_second_derivatives_and_a_constraint(exported):
    class Hanging(Pendulum):
        x, y = Variable(), Variable(guess=-1)

    pendulum = Hanging()
    file = exported(pendulum, start={"x": 0.6}, stop_time=3)
    expected = assemble(pendulum).simulate(3, parameters={"length": 2}, start={"x": 1.2})
    for mode in ("CoSimulation", "ModelExchange"):
        found = fmpy.simulate_fmu(file, fmi_type=mode, start_values={"length": 2, "x": 1.2})
        assert [found["y"][0], found["x"][-1]] == approx([-1.6, expected["x"][-1]], rel=1e-3)


def test_awkward_names_stay_text(exported):
    file = exported(awkward())
    names = [name.replace("\n", " ") for name in AWKWARD]
    found = fmpy.simulate_fmu(
        file, start_values={f"{name}.rate": k for k, name in enumerate(names)}, stop_time=1
    )
    assert [found[f"{name}.größe"][-1] for name in names] == approx(2 * np.arange(len(names)))
    assert variables(file)["9.rate"].description.startswith(" ".join(names))


def test_strict_limits_and_a_parameter_among_the_outputs(exported):
    def equations(self):
        yield der(self.x) == self.up + self.down

    system = component(equations, x=Variable(), up=Input(above=0), down=Parameter(-1.0, below=0))
    found = variables(exported(system, outputs=np.array(["x", "down"]), binary=False))
    assert list(found) == ["time", "down", "up", "x", "der(x)"]
    limits = np.array([found["up"].start, found["up"].min, found["down"].max], float) * [1, 1, -1]
    assert np.all((limits >= np.finfo(float).smallest_normal) & (limits < 1e-300))


def test_without_a_compiler(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    file, model = tmp_path / "ball.fmu", assemble(Ball())
    file.write_text("earlier")
    with pytest.raises(ModelError, match="no C compiler.*binary=False"):
        model.export_fmu(file)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "earlier")
    assert validate_fmu(str(model.export_fmu(file, binary=False))) == []
    assert "sources/ball.c" in zipfile.ZipFile(file).namelist()
