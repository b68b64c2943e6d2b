"""Derivatives of a run, against closed forms and differences."""

import casadi
import numpy as np
import pytest
from pytest import approx

from acausal import (
    Input,
    Parameter,
    Series,
    SimulationError,
    Variable,
    assemble,
    der,
    friction,
    require,
    stop_when,
    time,
)
from acausal.simulation.case import Case
from tests.acausal.parts import Drag, Force, Mass, Slider, component, rig
from tests.benchmarks.models import HardStop
from tests.checks import close

pytestmark = pytest.mark.usefixtures("native_only_on_request")


def braked():
    return assemble(rig("body.port brake.port", body=Mass(start={"speed": 20}), brake=Slider(limit=6000)))


def test_derivatives_across_a_stop(native):
    result = braked().simulate(10, sensitivities=["brake.limit"], native=native)
    assert result["body.position"][-1] == close(50)
    assert result.derivative("body.position", "brake.limit")[-1] == close(-1 / 120)
    assert result.derivative("body.speed", "brake.limit")[-1] == close(0)
    assert result.events[0].derivative("brake.limit") == close(-1 / 1200)


@pytest.mark.parametrize("solver", ["erk", "rosenbrock"])
def test_forward_reverse_and_second_derivatives_across_a_stop(solver, capsys):
    run, limit = (
        braked().function([0, 10], ["body.position"], ["brake.limit"], solver=solver),
        casadi.MX.sym("limit"),
    )
    distance = run(limit)[-1]
    derivatives = [casadi.jtimes(distance, limit, 1, reverse) for reverse in (False, True)] + [
        casadi.hessian(distance, limit)[0]
    ]
    derivatives.append(casadi.jacobian(casadi.jacobian(distance, limit), limit))
    found = casadi.Function("found", [limit], derivatives)(5000)
    assert [float(value) for value in found] == approx([-3e5 / 5000**2] * 2 + [6e5 / 5000**3] * 2, rel=1e-6)
    assert capsys.readouterr() == ("", "")


def test_derivatives_at_rest(native):
    model = assemble(rig("body.port drag.port push.port", body=Mass(), drag=Drag(), push=Force(force=0)))
    result = model.simulate(10, sensitivities=["push.force", "drag.area"], native=native)
    assert result.derivative("body.speed", "push.force")[-1] == close(1 / 150)
    assert result.derivative("body.speed", "drag.area")[-1] == 0


def test_a_derivative_that_is_not_finite():
    def equations(self):
        yield der(self.x) == 1 - self.k * casadi.sqrt(self.x)

    filling = assemble(component(equations, x=Variable(), k=Parameter(1.0)))
    with pytest.raises(SimulationError, match="x has no finite derivative"):
        filling.simulate(5, sensitivities=["k"])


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


def test_an_event_at_the_start_of_an_interval_keeps_what_came_before(native):
    def equations(self):
        yield der(self.x) == self.rate + casadi.if_else(self.v < 0, 1, 0)
        yield der(self.v) == self.push

    push = Input(Series([0, 100, 101], [0, 0, 10]))
    model = assemble(component(equations, x=Variable(), v=Variable(), rate=Parameter(2.0), push=push))
    assert model.simulate(120, native=native).gradient("x", ["rate"]) == approx({"rate": 120})


def test_a_steep_load_on_a_released_brake_in_reverse_mode():
    def equations(self):
        yield der(self.x) == self.rate
        yield der(self.v) == self.push - friction(self.v, 0)

    push, rate = Input(Series([0, 100, 101], [0, 0, 1e7])), casadi.MX.sym("rate")
    model = assemble(component(equations, x=Variable(), v=Variable(), rate=Parameter(2.0), push=push))
    slopes = casadi.gradient(casadi.sum1(model.function(120, ["x", "v"], ["rate"])(rate)[:, -1]), rate)
    assert float(casadi.Function("slopes", [rate], [slopes])(2)) == approx(120)


def shaken(law, speed=0.0):
    """A block on a spring, with a further force by a `law` of its position and speed."""

    def equations(self):
        yield der(self.x) == self.v
        load = 0.3 * self.v + 1.1 * self.x + 0.5 * law(self.x, self.v)
        yield der(self.v) == self.push * casadi.sin(time) - load

    return assemble(component(equations, x=Variable(), v=Variable(guess=speed), push=Parameter(2.0)))


def clipped(x):
    return casadi.fmin(casadi.fmax(x, -1), 1)


@pytest.mark.parametrize(
    ("law", "speed", "stop"),
    [
        (lambda x, v: clipped(1e4 * v), 0, 400),
        (lambda x, v: casadi.sin(clipped(1e4 * (x - v))), 1, 10),
        (lambda x, v: 0.1 * casadi.log(casadi.fmax(x, 1e-9)), 1, 10),
        (lambda x, v: casadi.tanh(1e7 * v), 0, 20),
        (lambda x, v: v / casadi.sqrt(v**2 + 1e-10), 0, 20),
        (lambda x, v: v / (casadi.fabs(v) + 1e-5), 0, 20),
    ],
)
def test_derivatives_through_a_steep_law(law, speed, stop):
    model = shaken(law, speed)
    above, below = (
        model.simulate(stop, parameters={"push": push}, tolerance=1e-9)["x"][-1] for push in (2.001, 1.999)
    )
    expected = approx((above - below) / 0.002, rel=1e-4)
    assert model.simulate(stop).gradient("x", ["push"])["push"] == expected
    assert model.simulate(stop, sensitivities=["push"]).derivative("x", "push")[-1] == expected


def test_a_model_function_follows_a_steep_law():
    run, push = shaken(lambda x, v: casadi.tanh(1e7 * v)).function(20, ["x"], ["push"]), casadi.MX.sym("push")
    slope = casadi.Function("slope", [push], [casadi.gradient(run(push)[-1], push)])
    assert float(slope(2)) == approx(float(run(2.01)[-1] - run(1.99)[-1]) / 0.02, rel=1e-3)


def test_derivatives_that_do_not_settle_are_refused():
    """The forced Duffing oscillator is chaotic, so each tolerance gives another run."""

    def equations(self):
        yield der(self.x) == self.v
        yield der(self.v) == self.push * casadi.cos(time) - 0.05 * self.v - casadi.fmin(self.x**3, 1e3)

    model = assemble(component(equations, x=Variable(), v=Variable(), push=Parameter(7.5)))
    with pytest.raises(SimulationError, match="derivatives by push do not settle"):
        model.simulate(400, sensitivities=["push"], tolerance=1e-3)


def test_a_gradient_across_many_mild_corners_is_confirmed_without_locating_them(monkeypatch):
    def equations(self):
        yield der(self.x) == self.push * casadi.sin(time) - self.x - casadi.fmax(self.x, 0)
        yield der(self.sum) == self.x

    model = assemble(component(equations, x=Variable(), sum=Variable(), push=Parameter(2.0)))
    result = model.simulate(400, start={"x": 1})
    monkeypatch.delattr(Case, "located")
    slopes = result.gradient("sum", ["push", "x"])
    # The motion is in proportion to the push and the start together.
    assert 2 * slopes["push"] + slopes["x"] == approx(result["sum"][-1], rel=1e-4)
    assert slopes["x"] == approx(0.5, rel=0.01)


def test_a_run_that_slides_along_a_corner_has_the_others_located():
    def equations(self):
        wanted = 1234.5 * casadi.sin(self.x)
        yield self.torque == wanted / 0.7
        yield der(self.x) == casadi.fmin(self.k, 2 - self.x) + casadi.fmax(wanted - 0.7 * self.torque, 0)

    model = assemble(component(equations, x=Variable(), torque=Variable(), k=Parameter(0.77)))
    result = model.simulate(3, sensitivities=["k"])
    assert result._case.simulator.dae.kinks
    assert result.derivative("x", "k")[-1] == approx((2 / 0.77 - 1) * np.exp(2 / 0.77 - 4))


@pytest.mark.parametrize("count", [2, 30])
def test_a_function_whose_run_fails_has_no_derivatives_either(count):
    def equations(self):
        yield der(self.x) == self.rate**2
        yield require(self.x < 3, "the tank overflows")

    model, p = assemble(component(equations, x=Variable(), rate=Parameter(1.0))), casadi.MX.sym("p")
    x = model.function(np.linspace(0, 2, count), ["x"], ["rate"])(p)
    for slope in casadi.jacobian(x, p)[-1], casadi.gradient(x[-1], p), casadi.hessian(x[-1], p)[0]:
        function = casadi.Function("slope", [p], [slope])
        assert float(function(1)) == approx(4)
        with pytest.raises(RuntimeError, match="The run failed"):
            function(2)


def test_derivatives_do_without_located_corners_if_that_run_fails(monkeypatch):
    def equations(self):
        yield der(self.x) == self.rate * casadi.fmin(self.y, 1)
        yield der(self.y) == 1

    def failing(case, length):
        if case.simulator.dae.kinks:
            failed.append(case)
            raise SimulationError("The corner chatters.")
        return started(case, length)

    started, failed = Case.started, []
    monkeypatch.setattr(Case, "started", failing)
    model = assemble(component(equations, x=Variable(), y=Variable(), rate=Parameter(2.0)))
    result = model.simulate(3, sensitivities=["rate"])
    assert failed and result.derivative("x", "rate")[-1] == approx(2.5, rel=1e-5)
