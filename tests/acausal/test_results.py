"""Running a model, and reading its result."""

import casadi
import numpy as np
import pandas as pd
import pytest
from pytest import approx

from acausal import (
    ModelError,
    assemble,
)
from tests.acausal.parts import Coaster, Rotor, Spring, Torque, rig


@pytest.fixture(scope="module")
def coast():
    return assemble(Coaster()).simulate(np.arange(5.0), start={"body.speed": "72 km/h"})


def test_reading(coast):
    assert coast.to("body.speed", "km/h")[0] == approx(72)
    assert coast["mass"] == approx(1500)
    assert coast["der(drag.port.force)"] == approx(0.84 * coast["body.speed"] * coast["der(body.speed)"])
    coast["body.speed"][:] = 0
    assert coast["body.speed"][0] == approx(20)
    with pytest.raises(ModelError, match="Did you mean 'body.position'"):
        coast["position"]
    with pytest.raises(ModelError, match="body.speed.*cannot be converted"):
        coast.to("body.speed", "kg")
    with pytest.raises(ModelError, match="sensitivities"):
        coast.derivative("body.speed", "mass")


def test_tables(coast, tmp_path):
    coast.to_csv(tmp_path / "run.csv")
    frame = pd.read_csv(tmp_path / "run.csv", dtype=str).map(float).set_index("time")
    pd.testing.assert_frame_equal(frame, coast.to_dataframe(), check_exact=True)
    with pytest.raises(ModelError, match="nothing at 'nothing'"):
        coast.to_csv(tmp_path / "run.csv", ["nothing"])
    assert [file.name for file in tmp_path.iterdir()] == ["run.csv"] and len(
        pd.read_csv(tmp_path / "run.csv")
    ) == 5


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    assemble(rig(**{"=1+1": Rotor()})).simulate(1).to_csv(tmp_path / "run.csv", ["=1+1.angle"])
    assert (tmp_path / "run.csv").read_text().startswith("time,'=1+1.angle")


def test_plot_has_a_panel_for_each_unit(coast):
    axes = coast.plot("body.speed", "drag.port.force", "tires.port.force")
    assert [(panel.get_ylabel(), len(panel.lines)) for panel in axes] == [
        ("speed (m/s)", 1),
        ("force (N)", 2),
    ]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (0, "stop time must be positive"),
        (-1, "stop time must be positive"),
        ([0, 2, 1], r"times\[2\] is 1"),
        ([0, np.nan], r"times\[1\] is nan"),
        ([], "flat list"),
        ("soon", "times cannot be.*like '1.5 s'"),
    ],
)
def test_bad_times(times, message):
    with pytest.raises(ModelError, match=message):
        assemble(Rotor()).simulate(times)


def test_plain_dae_runs_in_casadi():
    model = assemble(rig("rotor.shaft source.shaft", rotor=Rotor(inertia=2), source=Torque(torque=6)))
    end = casadi.integrator("run", "cvodes", model.dae, 0, 2)(x0=0, p=list(model.parameters.values()))["xf"]
    assert dict(zip(model.states, end.full().ravel(), strict=True)) == approx(
        {"rotor.shaft.speed": 6, "rotor.angle": 6}, rel=1e-4
    )


@pytest.mark.parametrize(("stiffness", "solver"), [(1, "erk"), (1e9, "rosenbrock")])
def test_the_solver_follows_the_stiffness(stiffness, solver):
    spring = Spring(stiffness=stiffness, damping=stiffness / 100)
    system = rig(
        "source.shaft a.shaft spring.a",
        "spring.b b.shaft",
        source=Torque(torque=2),
        a=Rotor(),
        spring=spring,
        b=Rotor(),
    )
    result = assemble(system).simulate(10)
    assert result.solver == solver
    assert result["a.shaft.speed"] + result["b.shaft.speed"] == approx(2 * result.time)
