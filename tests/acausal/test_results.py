"""Reading results, derivatives of every kind, and what a failed run says."""

import casadi
import numpy as np
import pandas as pd
import pytest
from pytest import approx

from acausal import (
    Input,
    ModelError,
    Parameter,
    Series,
    SimulationError,
    Variable,
    assemble,
    der,
    stop_when,
    time,
)
from tests.acausal.parts import Coaster, Rotor, Spring, Torque, component, rig
from tests.benchmarks.models import HardStop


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
    with pytest.raises(ModelError):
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


@pytest.mark.parametrize("times", [0, -1, [0, 2, 1], [0, np.nan], [], "soon"])
def test_bad_times(times):
    with pytest.raises(ModelError, match="time"):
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


def test_every_kind_of_derivative_through_lock_up():
    model, paths = (
        assemble(HardStop()),
        ["mass", "car.front_tire.sliding", "car.rear_wheel.inertia", "car.body.speed"],
    )
    values, options = np.array([1540, 0.8, 2, 30]), {"tolerance": 1e-8}
    result = model.simulate([0, 5], sensitivities=paths, native=False, **options)
    assert result._case.simulator.dae.kinks
    forward = [result.derivative("car.body.position", path)[-1] for path in paths]
    run, p = model.function([0, 5], ["car.body.position"], paths, **options), casadi.MX.sym("p", 4)
    hessian, gradient = casadi.hessian(run(p)[-1], p)
    steps = np.diag(1e-3 * values)
    assert forward == approx(
        [float(run(values + h)[-1] - run(values - h)[-1]) / (2 * h.sum()) for h in steps], rel=1e-3
    )
    assert list(result.gradient("car.body.position", paths).values()) == approx(forward, rel=1e-7)
    first = casadi.Function("first", [p], [gradient])
    assert first(values).full().ravel() == approx(forward, rel=1e-4)
    expected = (first(values + steps[1]) - first(values - steps[1])).full().ravel() / (2 * steps[1, 1])
    assert casadi.Function("second", [p], [hessian[:, 1]])(values).full().ravel() == approx(
        expected, rel=1e-2, abs=1e-3
    )


@pytest.mark.parametrize("least", [casadi.fmin, lambda a, b: casadi.if_else(a < b, a, b)])
def test_derivatives_across_a_corner(least):
    def equations(self):
        yield der(self.x) == least(self.k, 2 - self.x)

    model, k = assemble(component(equations, x=Variable(), k=Parameter(0.77))), casadi.MX.sym("k")
    expected = casadi.hessian(2 - k * casadi.exp(2 / k - 4), k)
    found = casadi.hessian(model.function([0, 3], ["x"], ["k"])(k)[-1], k)
    second, first, *others = map(float, casadi.Function("both", [k], [*expected, *found])(0.77))
    assert others == approx([second, first])
    assert model.simulate(3, sensitivities=["k"]).derivative("x", "k")[-1] == approx(first)
    assert model.simulate(3).gradient("x", ["k"])["k"] == approx(first)


def test_gradient_at_a_stop(native):
    def equations(self):
        yield der(self.x) == self.rate
        yield self.root**3 + self.root == self.x + self.u
        yield stop_when(self.x > self.goal)

    part = component(
        equations,
        x=Variable(),
        root=Variable(),
        rate=Parameter(2.0),
        goal=Parameter(4.0),
        u=Input(Series([0, 9], [0, 27])),
    )
    result = assemble(part).simulate(7, sensitivities=["rate", "goal"], native=native)
    assert [result.time[-1], result["root"][-1]] == approx([2, 2])
    assert result.gradient("time", ["rate", "goal"]) == approx({"rate": -1, "goal": 0.5})
    assert result.gradient("root", ["rate", "goal"]) == approx({"rate": -3 / 13, "goal": 2.5 / 13})
    assert result.derivative("root", "goal")[-1] == approx(2.5 / 13)


def test_a_branch_that_is_not_chosen_spoils_no_gradient():
    def equations(self):
        yield der(self.v) == casadi.if_else(self.v < 1, self.push, self.push / self.v)

    result = assemble(component(equations, v=Variable(), push=Parameter(0.0))).simulate(3)
    assert result.gradient("v", ["push"]) == approx({"push": 3})


@pytest.mark.parametrize(
    ("rate", "message", "when"),
    [
        (lambda x: x**2, "x grows without bound", 1),
        (lambda x: casadi.sqrt(2 - time), r"not a finite number in the equation of .*test_results.py:\d+", 2),
    ],
)
def test_a_failed_run_says_when_and_why(rate, message, when, native, capfd):
    def equations(self):
        yield der(self.x) == rate(self.x)

    with pytest.raises(SimulationError, match=message) as caught:
        assemble(component(equations, x=Variable(guess=1))).simulate(3, native=native)
    assert caught.value.time == approx(when, rel=1e-4)
    assert caught.value.result.time[-1] == approx(when, abs=0.01)
    assert np.isfinite(caught.value.result["x"]).all()
    assert capfd.readouterr() == ("", "")


def test_division_by_a_zero_parameter_is_named():
    def equations(self):
        yield der(self.x) == 1 / self.size

    with pytest.raises(ModelError, match="with size at zero"):
        assemble(component(equations, x=Variable(), size=Parameter(1.0))).simulate(1, parameters={"size": 0})
