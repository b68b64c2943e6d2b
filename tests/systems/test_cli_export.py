"""`acausal export`."""

import fmpy
import numpy as np
import pytest
from fmpy.validation import validate_fmu
from pytest import approx

from acausal import assemble
from systems.cli import main
from systems.driving import ElectricCar, drive_cycle, load_vehicle, save_vehicle
from tests.acausal.export.tools import Compiled
from tests.checks import needs_compiler


@pytest.fixture
def vehicle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_vehicle(ElectricCar(mass=1700), "car.toml")
    return load_vehicle("car.toml")


@needs_compiler
def test_a_detailed_car_as_c(vehicle, tmp_path):
    assert main(["export", "car.toml", "--c", "car"]) == 0
    car = Compiled(tmp_path / "car" / "car.h")({"start(speed)": 25, "braking": 8000})
    model = assemble(vehicle.copy(level="detailed"))
    expected = model.simulate(10, start={"speed": 25}, inputs={"braking": 8000}, native=False)
    assert car.trace("position", 0.02, 500) == approx(expected["position"], rel=1e-4)


@needs_compiler
def test_an_fmu_that_follows_a_cycle(vehicle):
    assert main(["export", "car.toml", "--fmu", "car.fmu", "--cycle", "udds", "--level", "rigid"]) == 0
    assert validate_fmu("car.fmu") == []
    inputs = drive_cycle("udds").inputs
    expected = assemble(vehicle.with_driver()).simulate(np.array([0, 130]), inputs=inputs, native=False)
    for mode in ("CoSimulation", "ModelExchange"):
        found = fmpy.simulate_fmu("car.fmu", fmi_type=mode, stop_time=130, relative_tolerance=1e-8)
        paths = ("position", "energy")
        assert [found[path][-1] for path in paths] == approx([expected[p][-1] for p in paths], rel=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["car.toml"], "--c DIR, --fmu FILE, or both"),
        (["van.toml", "--c", "van"], "van.toml"),
        (["car.toml", "--fmu", "nowhere/car.fmu", "--level", "rigid"], "nowhere/car.fmu"),
        (["car.toml", "--fmu", "car.toml"], "must end in .fmu"),
    ],
)
def test_mistakes_are_explained(vehicle, capsys, arguments, message):
    assert main(["export", *arguments]) == 1
    assert message in capsys.readouterr().err
