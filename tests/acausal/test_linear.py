"""Steady states and linear models."""

import casadi
import numpy as np
import pytest
from scipy import signal

from acausal import Input, ModelError, Parameter, Table, Variable, assemble, der
from acausal.analysis.linear import linearize, steady_state
from components.vehicle import SuspendedBody
from tests.acausal.parts import Coaster, G, Pad, Pendulum, Rotor, Speed, Spring, Torque, component, rig

ROLLING = 0.012 * 1500 * G


def oscillator(**spring):
    parts = {"drive": Torque(), "rotor": Rotor(inertia=2), "spring": Spring(**spring), "wall": Speed(speed=0)}
    return assemble(rig("drive.shaft rotor.shaft spring.a", "spring.b wall.shaft", **parts))


@pytest.mark.parametrize(("push", "start"), [(600, 0), (600, -20), (-600, 5), (100, 20), (0, -3)])
def test_a_car_settles_at_its_top_speed_or_at_rest(push, start):
    point = steady_state(assemble(Coaster()), inputs={"push": push}, start={"body.speed": start})
    assert point["body.speed"] == pytest.approx(
        np.sign(push) * (max(abs(push) - ROLLING, 0) / 0.42) ** 0.5, abs=1e-8
    )
    assert point["body.position"] == 0


def test_trim_then_simulate_and_linearize():
    model = assemble(Coaster())
    point = steady_state(model, fixed={"body.speed": "72 km/h"}, free=["push"])
    assert point.free == pytest.approx({"push": ROLLING + 0.42 * 400})
    assert model.simulate(10, start=point.start, parameters=point.free)["body.speed"] == pytest.approx(20)
    linear = linearize(model, ["push", "mass"], ["body.speed", "der(body.speed)"], at=point)
    speed = linear.states.index("body.speed")
    assert linear.A[speed, speed] == pytest.approx(-0.84 * 20 / 1500)
    assert linear.B[speed] == pytest.approx([1 / 1500, -0.012 * G / 1500])
    assert linear.D == pytest.approx(np.array([[0, 0], linear.B[speed]]))
    assert [(mode.state, mode.damping_ratio) for mode in linear.modes] == [("body.speed", 1)]


def test_a_steady_state_through_a_table_and_a_loop():
    def equations(self):
        yield self.flow**3 + self.flow == self.curve(self.level)
        yield der(self.level) == self.supply - self.flow

    curve = Parameter(Table([0, 1, 2, 3], [0, 1, 6, 14]))
    model = assemble(component(equations, curve=curve, supply=Input(2.0), level=Variable(), flow=Variable()))
    point = steady_state(model)
    assert point["level"] == pytest.approx(2.5)
    assert linearize(model, ["supply"], at=point).A == pytest.approx(-8 / 13)


def test_no_steady_state():
    model = assemble(rig("drive.shaft rotor.shaft", drive=Torque(torque=1), rotor=Rotor()))
    with pytest.raises(ModelError, match="rotor.shaft.speed keeps changing"):
        steady_state(model)
    with pytest.raises(ModelError, match="body.speed is not 5"):
        steady_state(assemble(Coaster()), fixed={"body.speed": 5})
    with pytest.raises(ModelError, match="drag.area, which this steady state needs, must be at least 0"):
        steady_state(
            assemble(Coaster(push=1)), fixed={"body.speed": 30}, free=["drag.area"], start={"body.speed": 30}
        )


def test_modes_response_and_other_packages():
    linear = linearize(oscillator(stiffness=200, damping=4), outputs=["spring.twist"])
    assert linear.inputs == ["drive.torque"]
    (mode,) = linear.modes
    assert (mode.frequency, mode.damping_ratio) == pytest.approx((10 / (2 * np.pi), 0.1))
    s = 2j * np.pi * np.array([0.1, 1.6, 30])
    assert linear.response([0.1, 1.6, 30])[:, 0, 0] == pytest.approx(1 / (2 * s**2 + 4 * s + 200))
    assert signal.step(linear.to_scipy(), T=np.linspace(0, 30, 200))[1][-1] == pytest.approx(1 / 200)
    gain, phase = linear.bode()
    assert gain.lines[0].get_ydata().max() == pytest.approx(
        20 * np.log10(1 / 200 / 0.2 / 0.99**0.5), abs=0.05
    )
    assert phase.lines[0].get_ydata()[[0, -1]] == pytest.approx([0, -180], abs=1)
    for system in pytest.importorskip("control").ss(*linear), linear.to_control():
        assert system(s) == pytest.approx(1 / (2 * s**2 + 4 * s + 200))
    assert linear.to_control().input_labels == ["drive_torque"]


def test_an_input_whose_rate_drives_the_model():
    def equations(self):
        yield der(der(self.x)) == 100 * (self.ground - self.x) + 2 * der(self.ground - self.x)

    model = assemble(component(equations, ground=Input(), x=Variable()))
    s = 2j * np.pi * np.array([0.5, 5])
    assert linearize(model, outputs="x").response([0.5, 5]).ravel() == pytest.approx(
        (2 * s + 100) / (s**2 + 2 * s + 100)
    )
    with pytest.raises(ModelError, match="follows the rate of ground"):
        linearize(model, outputs=["der(der(x))"])


def test_stuck_friction_holds_its_part_still():
    parts = {"a": Rotor(), "b": Rotor(), "spring": Spring(stiffness=100), "pad": Pad(limit=5)}
    model = assemble(rig("a.shaft spring.a", "spring.b b.shaft pad.shaft", **parts))
    assert [mode.eigenvalue for mode in linearize(model).modes] == pytest.approx([10j])
    run = model.simulate(30, start={"a.shaft.speed": 20, "b.shaft.speed": 20})
    assert linearize(model, at=run, time=1).frequencies == pytest.approx([200**0.5 / (2 * np.pi)])


def test_a_pendulum_in_cartesian_coordinates():
    class Hanging(Pendulum):
        x, y = Variable(guess=0.3), Variable(guess=-2)

    model = assemble(Hanging(length=2))
    linear = linearize(model, at=steady_state(model))
    assert len(linear.states) == 2
    assert linear.frequencies == pytest.approx([(G / 2) ** 0.5 / (2 * np.pi)])


def test_the_suspended_body_has_its_heave_and_pitch_modes():
    model = assemble(SuspendedBody())
    point = steady_state(model)
    assert (point["heave"], point["pitch"]) == pytest.approx((-0.0236820, 0.00114961), abs=1e-7)
    assert linearize(model, at=point).frequencies == pytest.approx([2.94203, 3.29301], rel=1e-4)
    undamped = linearize(model, parameters={f"{end}_damper": np.zeros(7) for end in ("front", "rear")})
    assert undamped.frequencies == pytest.approx([2.94203, 3.29301], abs=1e-5)


def test_bad_use():
    model = oscillator(stiffness=1)
    with pytest.raises(ModelError, match="Did you mean 'drive.torque'"):
        linearize(model, {"drive.torque": 0}).bode("drive.torqe")
    with pytest.raises(ModelError, match="of this model"):
        linearize(model, at=steady_state(assemble(Coaster())))
    with pytest.raises(ModelError, match="Nothing feeds drive.torque"):
        steady_state(model)

    def equations(self):
        yield der(self.x) == -casadi.sqrt(self.x)

    with pytest.raises(ModelError, match="no finite derivative"):
        linearize(assemble(component(equations, x=Variable())))


def test_a_run_with_derivatives_serves_as_the_point():
    def equations(self):
        yield der(der(self.x)) == 1e4 * (self.target - self.x)

    model = assemble(component(equations, target=Parameter(0.0), x=Variable()))
    linear = linearize(model, ["target"], at=model.simulate(10, sensitivities=["target"], native=False))
    assert linear.states == model.states and linear.frequencies == pytest.approx([100 / (2 * np.pi)])
