"""Start values: on any quantity, through constraints, and against preferences."""

import math

import casadi
import pytest
from pytest import approx

from acausal import (
    ModelError,
    Parameter,
    Table,
    Variable,
    assemble,
    der,
    friction,
)
from tests.acausal.parts import Coaster, Mass, Rotor, SlipTire, Wheel, component, rig
from tests.checks import close

pytestmark = pytest.mark.usefixtures("native_only_on_request")


def rolling():
    return rig("wheel.hub car.port", "rim.shaft wheel.shaft", car=Coaster(), wheel=Wheel(), rim=Rotor())


def test_start_values_pass_through_a_rigid_joint_or_conflict(native):
    model = assemble(rolling())
    for start in ({"rim.shaft.speed": 50}, {"rim.shaft.speed": 50, "car.body.speed": 15}):
        assert model.simulate(1, start=start, native=native)["car.body.speed"][0] == close(15)
    with pytest.raises(ModelError, match=r"rim.shaft.speed = 50 rad/s and car.body.speed = 20 m/s"):
        model.simulate(1, start={"rim.shaft.speed": 50, "car.body.speed": 20})
    with pytest.raises(ModelError, match="Did you mean 'car.body.speed'"):
        model.simulate(1, start={"car.body.sped": 20})


def test_the_start_and_derived_values_follow_the_parameters(native):
    system = rolling()
    system.car.body.start = {"speed": 20}
    changes = {"wheel.radius": 0.4, "car.mass": 2000}
    result = assemble(system).simulate(1, parameters=changes, sensitivities=["wheel.radius"], native=native)
    assert result["rim.shaft.speed"][0] == close(50)
    assert result["car.tires.port.force"] == close(235.44)
    assert result.derivative("rim.shaft.speed", "wheel.radius")[0] == close(-125)


def test_preferences_yield_to_start_values():
    system = rig(
        "rim.shaft tire.shaft",
        "tire.hub body.port",
        rim=Rotor(),
        tire=SlipTire(),
        body=Mass(start={"speed": "54 km/h"}),
    )
    model = assemble(system)

    def started(**start):
        result = model.simulate(0.01, start=start)
        return [result["body.speed"][0], result["rim.shaft.speed"][0]]

    assert started() == approx([15, 50])
    assert started(**{"rim.shaft.speed": 0}) == approx([15, 0])
    assert started(**{"rim.shaft.speed": 10, "body.speed": None}) == approx([3, 10])


def test_start_from_a_derivative():
    def equations(self):
        yield der(self.v) == self.push - self.v * casadi.fabs(self.v)

    model = assemble(component(equations, v=Variable(), push=Parameter(9.0)))
    result = model.simulate(1, start={"der(v)": 0}, sensitivities=["push"])
    assert result["v"] == approx(3)
    assert result.derivative("v", "push") == approx(1 / 6)
    assert float(model.function([0, 1], ["v"], ["push"], start={"der(v)": 0})(25)[-1]) == approx(5)


def test_free_states_do_not_depend_on_which_are_kept():
    for names in (("left", "right", "mean"), ("mean", "right", "left"), ("right", "mean", "left")):

        def equations(self):
            yield 2 * self.mean == self.left + self.right
            yield from (
                der(v) == k * self.force for v, k in ((self.left, 1), (self.right, 1), (self.mean, -2))
            )

        model = assemble(component(equations, **{name: Variable() for name in (*names, "force")}))
        result = model.simulate(1, start={"mean": 10}, sensitivities=["mean"])
        assert [result["left"][0], result["right"][0], result.derivative("left", "mean")[0]] == approx(
            [10, 10, 1]
        )


@pytest.mark.parametrize(
    ("law", "expected"),
    [(Table([1, 2, 3], [0, 10, 40]), 2.5), (lambda x: casadi.if_else(x < -4, 19 - x, 0), -6)],
)
def test_a_start_beyond_a_flat_stretch(law, expected):
    flat = assemble(
        component(lambda self: [der(self.x) == 0, self.y == law(self.x)], x=Variable(), y=Variable())
    )
    assert flat.simulate(1, start={"y": 25})["x"][0] == approx(expected)


def test_a_start_in_a_blocked_direction():
    model = assemble(component(lambda self: [der(self.x) == -friction(self.x, (1, math.inf))], x=Variable()))
    with pytest.raises(ModelError, match="move x in a direction that friction blocks"):
        model.simulate(1, start={"x": -1})
