"""Switches, resets and stop conditions: no event is lost, and derivatives hold through them."""

import math

import casadi
import numpy as np
import pytest
from pytest import approx

from acausal import (
    Component,
    Input,
    Mode,
    ModelError,
    Parameter,
    Series,
    SimulationError,
    Table,
    Variable,
    assemble,
    der,
    no_event,
    require,
    stop_when,
    time,
    when,
)
from tests.acausal.parts import (
    Coaster,
    Force,
    Mass,
    component,
    rig,
)

pytestmark = pytest.mark.usefixtures("native_only_on_request")


class Ball(Component):
    height = Variable(guess=5)
    speed = Variable()
    restitution = Parameter(0.5)

    def equations(self):
        yield der(self.height) == self.speed
        yield der(self.speed) == -10
        yield when(self.height < 0, {self.speed: -self.restitution * self.speed}, name="bounce")


def test_resets(native):
    result = assemble(Ball()).simulate([0, 2.9], sensitivities=["restitution"], native=native)
    assert [(e.path, e.time) for e in result.events] == [
        ("bounce", approx(t)) for t in (1, 2, 2.5, 2.75, 2.875)
    ]
    assert result.events[2].derivative("restitution") == approx(2 + 4 * 0.5)


def test_many_events_in_one_interval():
    result = assemble(Ball(restitution=1)).simulate([0, 2000], tolerance=1e-8)
    assert [event.time for event in result.events] == approx(np.arange(1, 2000, 2))


def test_endless_bouncing_is_an_error_and_not_a_fall(native):
    with pytest.raises(SimulationError, match="without end") as caught:
        assemble(Ball()).simulate(4, native=native)
    assert caught.value.time == approx(3, abs=0.01)
    assert caught.value.result["height"].min() > -1e-6


def test_sign_as_friction_is_explained():
    def equations(self):
        yield der(self.v) == -casadi.sign(self.v)

    with pytest.raises(SimulationError, match=r"test_events.py:\d+.*friction\(\)"):
        assemble(component(equations, v=Variable(guess=1))).simulate(2)


class Shifter(Component):
    speed = Variable()
    gear = Mode(1)

    def equations(self):
        yield der(self.speed) == 6 / self.gear
        yield when(self.speed > 12 * self.gear, {self.gear: self.gear + 1}, name="shift")
        yield stop_when(self.speed > 30, name="done")


def test_modes_and_a_stop_condition(native):
    result = assemble(Shifter()).simulate(100, start={"speed": 0}, sensitivities=["speed"], native=native)
    changes = [(e.path, e.time, e.after) for e in result.events if e.kind != "when"]
    assert changes == [("gear", approx(2), 2), ("gear", approx(6), 3), ("done", approx(9), None)]
    assert [result.time[-1], result["speed"][-1], result.stopped] == [approx(9), approx(30), True]
    assert result.events[-1].derivative("speed") == approx(-1 / 6)
    assert result.derivative("speed", "speed")[-1] == approx(0, abs=1e-9)


def test_conditions_that_hold_at_the_start():
    assert assemble(Shifter()).simulate(1, start={"speed": 13})["gear"] == approx(2)
    assert assemble(Shifter()).simulate(1, start={"gear": 4})["speed"][-1] == approx(1.5)
    result = assemble(Shifter()).simulate(1, start={"speed": 31})
    assert list(result.time) == [0] and "done" in [event.path for event in result.events]


def test_a_condition_that_holds_only_briefly():
    def equations(self):
        yield der(self.x) == 10 - time
        yield stop_when(self.x > 50 - 1e-6)

    assert assemble(component(equations, x=Variable())).simulate([0, 1700]).time[-1] == approx(
        10 - math.sqrt(2e-6)
    )


def test_a_jump_in_the_state_has_its_derivative():
    def equations(self):
        yield der(self.x) == casadi.if_else(self.x < self.edge, 1, 3)

    result = assemble(component(equations, x=Variable(), edge=Parameter(1.0))).simulate(
        2, sensitivities=["edge"]
    )
    assert [result["x"][-1], result.derivative("x", "edge")[-1]] == approx([4, -2])


def test_simultaneous_steps_have_their_own_derivatives():
    def equations(self):
        yield der(self.x) == 2 * (time > self.a) + 5 * (time > self.b)

    model = assemble(component(equations, x=Variable(), a=Parameter(1.0), b=Parameter(1.0)))
    result = model.simulate(2, sensitivities=["a", "b"])
    assert [result.derivative("x", path)[-1] for path in "ab"] == approx([-2, -5])


def test_continuous_choices_raise_no_events():
    def equations(self):
        yield der(self.x) == -1
        yield self.root == casadi.if_else(self.x > 0, casadi.sqrt(self.x), 0)
        yield self.flag == no_event(self.x > 0)

    model = assemble(component(equations, x=Variable(guess=4), root=Variable(), flag=Variable()))
    assert "switches" not in model.summary()
    assert model.simulate([0, 3, 5])["root"] == approx([2, 1, 0])


def test_a_pulse_train(native):
    force = 1500 * (casadi.fmod(time, 0.1) < 0.001)
    result = assemble(rig("body.port push.port", body=Mass(), push=Force(force=force))).simulate(
        np.arange(101.0), native=native
    )
    assert result["body.speed"] == approx(result.time / 100, abs=1e-6)
    assert result["push.force"] == approx(1500)


def test_an_input_that_comes_to_rest_on_a_threshold():
    def equations(self):
        yield der(self.x) == (self.u > 0)

    model = assemble(component(equations, x=Variable(), u=Input(Series([0, 1], [1, 0]))))
    for given in ({}, {"u": Series([0, 1], [1, 0], hold=True)}, {"u": casadi.fmax(1 - time, 0)}):
        assert model.simulate(3.1, inputs=given)["x"][-1] == approx(1)


@pytest.mark.parametrize("padding", [0, 3000])
def test_a_narrow_patch_over_distance(padding, native):
    grid = np.r_[np.arange(padding) - padding, 500, 500.1, 500.2]
    patch = Table(grid, np.r_[np.zeros(padding), 0, 1, 0])

    def equations(self):
        yield der(self.x) == 30
        yield der(self.exposure) == 30 * patch(self.x)

    result = assemble(component(equations, x=Variable(), exposure=Variable())).simulate(
        [0, 1000], native=native
    )
    assert result["exposure"][-1] == approx(0.1)


def test_requirements():
    def equations(self):
        yield der(self.x) == self.rate
        yield require(self.x < 3, "the tank overflows")
        yield require(self.rate < 5, "the pipe is too narrow")

    model = assemble(component(equations, x=Variable(), rate=Parameter(1.0)))
    with pytest.raises(SimulationError, match="t = 3 s: the tank overflows"):
        model.simulate(4)
    with pytest.raises(ModelError, match="the pipe is too narrow"):
        model.simulate(0.1, parameters={"rate": 6})
    with pytest.raises(RuntimeError, match="The run failed"):
        model.function([0, 2], ["x"], ["rate"])(2)


def test_only_states_can_be_reset():
    def equations(self):
        yield der(self.x) == 1
        yield self.y == 2 * self.x
        yield when(self.x > 1, {self.y: 0})

    with pytest.raises(ModelError, match="resets y, which is not a state.*follows from x"):
        assemble(component(equations, x=Variable(), y=Variable()))


def test_a_parked_car_outlasts_its_dying_speed():
    result = assemble(Coaster(start={"body.speed": 1e-9}, push=50)).simulate(2000, solver="rosenbrock")
    assert np.abs(result["body.position"]).max() < 1e-8


def test_the_jump_of_atan2_has_its_derivative():
    def equations(self):
        yield der(self.y) == -1
        yield der(self.x) == casadi.atan2(self.y, -1)

    model = assemble(component(equations, x=Variable(), y=Variable()))
    result = model.simulate(2, start={"y": 1}, sensitivities=["y"])
    assert [result["x"][-1], result.derivative("x", "y")[-1]] == approx([0, 1.5 * math.pi], abs=1e-6)


def test_an_event_at_the_very_end_is_listed():
    def equations(self):
        yield der(self.x) == 1
        yield stop_when(time >= 2)

    result = assemble(component(equations, x=Variable())).simulate(2)
    assert [(event.path, event.time) for event in result.events] == [("stop", approx(2))]
    assert result.stopped and len(result.time) == 501


def test_each_instance_has_its_own_jumps_located():
    class Valve(Component):
        a, b, opened = Input(), Input(), Variable()

        def equations(self):
            yield der(self.opened) == casadi.if_else(self.a > 1, 1, 0) + casadi.if_else(self.b > 2, 1, 0)

    clock = component(lambda self: [der(self.x) == self.rate], x=Variable(), rate=Parameter(1.0))
    system = rig(clock=clock, timed=Valve(a=clock.x, b=time), free=Valve(a=clock.x, b=clock.x))
    result = assemble(system).simulate(3, sensitivities=["clock.rate"])
    assert result.derivative("free.opened", "clock.rate")[-1] == approx(3)
