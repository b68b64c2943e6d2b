"""Re-solves, results and errors."""

import pickle

import casadi
import numpy as np
import pytest

from acausal import (
    Input,
    Mode,
    ModelError,
    OptimizationError,
    Series,
    Variable,
    assemble,
    der,
    load_result,
    require,
    when,
)
from acausal.analysis.control import OptimalControl, Phase, PredictiveController
from tests.acausal.control.problems import Point, bryson_denham, car, fastest, in_wind, move, smoothest
from tests.acausal.parts import Force, Mass, component, rig


def test_a_new_solve_builds_nothing_and_starts_warm(monkeypatch):
    ocp = bryson_denham(0.2)
    first = ocp.solve()
    monkeypatch.setattr(casadi, "nlpsol", None)
    monkeypatch.setattr(casadi, "jacobian", None)
    again = ocp.solve(parameters={"limit": 0.21, "gain": 2})
    assert again.cost == pytest.approx((2 + 6 * (1 - 4 * 0.21) ** 2) / 4, rel=1e-3)
    assert [entry[:2] for entry in again.log] == [("ipopt", 100)]
    assert first.parameters["gain"] == 1
    assert ocp.solve(start={"x": 0.01}).replay["x"][0] == 0.01


def test_new_data_for_an_input():
    model = in_wind()
    ocp = OptimalControl(model, {"drive.force": (0, 1)}, 2, inputs={"wind.force": Series([0, 2], [0, 1])})
    ocp.minimize(-ocp.final("body.speed"))
    assert ocp.solve(10).cost == pytest.approx(-3, rel=1e-4)
    pulse = Series([0, 0.501, 0.502], [0, 1000, 0], hold=True)
    assert ocp.solve(10, inputs={"wind.force": pulse}).cost == pytest.approx(-3, rel=1e-4)
    assert ocp.solve(10, inputs={"wind.force": 2}).cost == pytest.approx(-6, rel=1e-4)


def test_both_solvers_and_a_guess_agree():
    solutions = [fastest().solve(20, solver=name) for name in ("fatrop", "ipopt")]
    assert [solution.solver for solution in solutions] == ["fatrop", "ipopt"]
    solutions.append(fastest().solve(30, guess=solutions[0]))
    solutions.append(fastest().solve(30, guess=assemble(Point(u=0.1)).simulate(3)))
    assert [solution.cost for solution in solutions] == pytest.approx([2] * 4, rel=1e-5)


def test_an_unstable_state_that_no_control_reaches(monkeypatch):
    """FATROP never returns from this."""

    def equations(self):
        yield der(self.x) == self.u
        yield der(self.y) == 40 * self.y

    def only_ipopt(name, solver, *rest, nlpsol=casadi.nlpsol):
        assert solver == "ipopt"
        return nlpsol(name, solver, *rest)

    monkeypatch.setattr(casadi, "nlpsol", only_ipopt)
    model = assemble(component(equations, u=Input(), x=Variable(), y=Variable()))
    ocp = OptimalControl(model, {"u": (-2, 2)}, 10, start={"x": 1})
    ocp.minimize(ocp.integral(ocp["x"] ** 2 + ocp["y"] ** 2 + ocp["u"] ** 2))
    assert [ocp.solve(start={"x": x}).cost for x in (1, 1.5)] == pytest.approx([1, 2.25], rel=1e-3)
    controller = PredictiveController(ocp, 100, native=False)
    forces = [controller.step(0.1 * k, {"x": 0.9**k, "y": 0})["u"] for k in range(2)]
    assert forces == pytest.approx([-0.95, -0.855], rel=0.01)


def test_a_limit_holds_between_nodes():
    def problem():
        ocp = car((1, 100), 300)
        ocp.minimize(ocp.duration)
        ocp.subject_to(ocp["body.speed"] * (20 - ocp["body.speed"]) * ocp["drive.force"] <= 1.5e5)
        return ocp

    assert problem().solve(5, order=1, refine=False).violation > 0.02
    solution = problem().solve(5, order=1)
    dense = problem().model.simulate(np.linspace(0, solution.duration, 20001), inputs=solution.inputs)
    assert (dense["body.speed"] * (20 - dense["body.speed"]) * dense["drive.force"]).max() < 1.005 * 1.5e5
    assert solution.violation < 0.005


def test_a_solution_reads_like_a_result(tmp_path):
    model = assemble(rig("body.port drive.port", body=Mass(mass=2), drive=Force()))
    ocp = OptimalControl(model, {"drive.force": ("-2 N", "0.002 kN")}, "3 s")
    ocp.minimize(-ocp.final("body.speed"))
    solution = ocp.solve(6)
    assert solution.time == pytest.approx(np.linspace(0, 3, 7))
    assert solution.to("body.speed", "km/h") == pytest.approx(3.6 * solution.time, abs=1e-4)
    assert solution["body.position"] == pytest.approx(solution.time**2 / 2, abs=1e-4)
    assert solution.to_dataframe()["body.port.force"].tolist() == pytest.approx([2] * 7, rel=1e-4)
    assert [line.get_drawstyle() for axes in solution.plot() for line in axes.lines] == [
        "default",
        "steps-post",
    ]
    assert solution.energy().equals(solution.replay.energy())
    assert pickle.loads(pickle.dumps(solution))["body.speed"][-1] == solution["body.speed"][-1]
    solution.save(tmp_path / "plan.parquet")
    assert load_result(tmp_path / "plan.parquet")["body.speed"][-1] == solution["body.speed"][-1]


def test_an_infeasible_problem_names_what_is_at_fault():
    ocp = move((-1, 1), 4, distance=3)
    ocp.minimize(ocp.integral(ocp["u"] ** 2))
    ocp.subject_to(ocp["x"] >= -5)
    ocp.subject_to(ocp["der(x)"] <= 0.5, name="the speed limit")
    with pytest.raises(OptimizationError) as error:
        ocp.solve(20)
    text = str(error.value)
    assert "final(x) == 3 at 4 s" in text and "the speed limit from" in text and "-5" not in text


def test_bounds_at_fault_are_named_too():
    with pytest.raises(OptimizationError, match=r"final\(x\) == 1 at 1.5 s.*way: the duration; u from 0 to"):
        fastest(horizon=(0.1, 1.5)).solve(20)


def test_a_start_outside_a_limit():
    ocp = smoothest(start={"x": -0.5})
    ocp.subject_to(ocp["x"] >= -0.45)
    with pytest.raises(OptimizationError, match=r"x >= -0.45 .* at the start"):
        ocp.solve(20)


def test_an_unbounded_problem_does_not_converge(capfd):
    ocp = OptimalControl(assemble(Point()), {"u": (None, None)}, 1)
    ocp.minimize(ocp.final("x"))
    with pytest.raises(OptimizationError, match="did not converge"):
        ocp.solve(10)
    assert capfd.readouterr() == ("", "")


def test_an_objective_that_is_not_a_number():
    ocp = move(horizon=3)
    ocp.minimize(ocp.integral(casadi.log(ocp["x"] - 5)))
    with pytest.raises(OptimizationError, match="not a finite number"):
        ocp.solve(10)


def test_an_answer_that_the_exact_model_does_not_follow_is_an_error():
    def equations(self):
        yield der(self.x) == self.u / (1 + self.tired)
        yield when(self.x > 1, {self.tired: 1})

    ocp = OptimalControl(
        assemble(component(equations, u=Input(), x=Variable(), tired=Mode())), {"u": (0, 1)}, (1, 9)
    )
    ocp.minimize(ocp.duration)
    ocp.subject_to(ocp.final("x") == 2)
    with pytest.raises(OptimizationError, match=r"final\(x\) == 2 is missed by .*when\(\)") as error:
        ocp.solve(10)
    assert error.value.result.replay["x"][-1] == pytest.approx(1.5, rel=1e-4)
    assert error.value.result.gap == pytest.approx(0.25, rel=1e-3)


def test_a_requirement_that_the_answer_breaks():
    def equations(self):
        yield der(self.x) == self.u
        yield require(self.x < 1.999, "x is too large")

    ocp = OptimalControl(assemble(component(equations, u=Input(), x=Variable())), {"u": (0, 1)}, 2)
    ocp.minimize(-ocp.final("x"))
    with pytest.raises(OptimizationError, match="x is too large"):
        ocp.solve(10)


def test_an_unstable_system_may_drift_if_asked():
    def equations(self):
        yield der(self.x) == 5 * self.x + self.u

    model = assemble(component(equations, u=Input(), x=Variable()))
    ocp = OptimalControl(model, {"u": (None, None)}, 8, start={"x": 1})
    ocp.minimize(ocp.integral(ocp["x"] ** 2 + ocp["u"] ** 2))
    with pytest.raises(OptimizationError, match="gap=None"):
        ocp.solve(30)
    solution = ocp.solve(30, gap=None)
    assert solution.cost == pytest.approx(5 + 26**0.5, rel=1e-3)
    assert solution.gap > 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"controls": {"uu": (0, 1)}}, "no input 'uu'. Did you mean 'u'"),
        ({"controls": {"gain": (0, 1)}}, "gain is a parameter"),
        ({"controls": ["u"]}, "maps each input"),
        ({"controls": {"u": (1, 0)}}, "wrong order"),
        ({"controls": {"u": (0, 1, 2)}}, "must be a pair"),
        ({"controls": {"u": (np.nan, 1)}}, "must be finite"),
        ({"horizon": 0}, "longer than zero"),
        ({"horizon": -1}, "at least 0"),
        ({"horizon": np.inf}, "finite"),
        ({"design": ["gain"]}, "design takes a dictionary"),
        ({"design": {"x": (0, 1)}}, "x is a variable"),
        ({"design": {"u": (0, 1)}}, "varies in time"),
        ({"horizon": [Phase(1, controls={"v": 0})]}, "not a control"),
        ({"horizon": [Phase(1, inputs={"u": 0})]}, "cannot be a control"),
    ],
)
def test_bad_problems(arguments, message):
    with pytest.raises(ModelError, match=message):
        OptimalControl(assemble(Point()), **{"controls": {"u": (0, 1)}, "horizon": 1, **arguments})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ocp: ocp["xx"], "Did you mean 'x'"),
        (lambda ocp: ocp.minimize(ocp["x"]), "x varies in time"),
        (lambda ocp: ocp.minimize(fastest()["x"]), "not from this problem"),
        (lambda ocp: ocp.subject_to(ocp["x"] + 1), "compares two expressions"),
        (lambda ocp: ocp.subject_to(ocp["x"] <= ocp.final("x")), "mixes final"),
        (lambda ocp: ocp.subject_to(False), "false whatever"),
        (lambda ocp: ocp.integral(ocp.duration), "cannot stand inside"),
        (lambda ocp: ocp.final("x", phase=1), "from 0 to 0"),
        (lambda ocp: ocp.parameter("x", 1), "taken"),
        (lambda ocp: ocp.solve(0), "intervals must be"),
        (lambda ocp: ocp.solve(10**7), "intervals must be"),
        (lambda ocp: ocp.solve(method="euler"), "method is"),
        (lambda ocp: ocp.solve(tolerance=0), "tolerance must be"),
        (lambda ocp: ocp.solve(inputs={"u": 1}), "decides u"),
        (lambda ocp: ocp.solve(start=[0]), "start takes a dictionary"),
        (lambda ocp: ocp.solve(guess={}), "guess must be"),
        (lambda ocp: move().solve(), "no objective"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(ModelError, match=message):
        call(fastest())
