"""Higher-index systems: constraints, rigid joints, and inertias of zero."""

import math

import casadi
import numpy as np
import pytest
from pytest import approx

from acausal import (
    Component,
    ModelError,
    Parameter,
    RotationalPort,
    Series,
    SimulationError,
    TranslationalPort,
    Variable,
    assemble,
    der,
    time,
    when,
)
from tests.acausal.parts import Gear, Mass, Pendulum, Rotor, Speed, Spring, Torque, component, driveline, rig
from tests.checks import close

PERIOD = 2.3678419475762


def test_pendulum(native):
    result = assemble(Pendulum()).simulate([0, 1, 10], tolerance=1e-9, native=native)
    assert result["x"][1:] == approx([-0.98629175113188, 0.27508746257612], abs=1e-6)
    assert result["y"][1:] == approx([-0.16501085312554, -0.96141920509912], abs=1e-6)
    assert result["tension"][1:] == approx([4.8562694074847, 28.294567206067], abs=1e-6)


def test_a_reset_must_keep_the_constraint():
    class Struck(Pendulum):
        upward = Parameter(-0.5)

        def equations(self):
            yield from super().equations()
            yield when(time > 0.3, {der(self.x): -0.5 * der(self.x), der(self.y): self.upward * der(self.y)})

    model = assemble(Struck())
    result = model.simulate(1)
    assert np.hypot(result["x"], result["y"]) == approx(1)
    with pytest.raises(SimulationError, match=r"t = 0.3 s: the constraint .* the reset in .*test_index.py"):
        model.simulate(1, parameters={"upward": 1})


def test_pendulum_stays_on_its_circle():
    result = assemble(Pendulum()).simulate(np.linspace(0, 1000 * PERIOD, 7001), tolerance=1e-9)
    assert np.abs(np.hypot(result["x"], result["y"]) - 1).max() < 1e-8


def test_start_on_a_constraint_and_its_derivative():
    result = assemble(Pendulum()).simulate(1, start={"y": -0.6}, sensitivities=["y", "length"])
    assert result["x"][0] == approx(0.8)
    assert [result.derivative("x", path)[0] for path in ("y", "length")] == approx([0.75, 1.25])
    assert abs(assemble(Pendulum()).simulate(1, start={"x": 0.6})["y"][0]) == approx(0.8)
    with pytest.raises(ModelError, match="x = 2 cannot be met"):
        assemble(Pendulum()).simulate(1, start={"x": 2})


class CarAxis(Component):
    xl, yl, xr, yr, l1, l2 = (Variable() for _ in range(6))

    def equations(self):
        xl, yl, xr, yr, l1, l2, k = self.xl, self.yl, self.xr, self.yr, self.l1, self.l2, 5e-4
        yb = 0.1 * casadi.sin(10 * time)
        xb = casadi.sqrt(1 - yb**2)
        left, right = 0.5 / casadi.hypot(xl, yl) - 1, 0.5 / casadi.hypot(xr - xb, yr - yb) - 1
        yield k * der(der(xl)) == left * xl + l1 * xb + 2 * l2 * (xl - xr)
        yield k * der(der(yl)) == left * yl + l1 * yb + 2 * l2 * (yl - yr) - k
        yield k * der(der(xr)) == right * (xr - xb) - 2 * l2 * (xl - xr)
        yield k * der(der(yr)) == right * (yr - yb) - 2 * l2 * (yl - yr) - k
        yield 0 == xb * xl + yb * yl
        yield 0 == (xl - xr) ** 2 + (yl - yr) ** 2 - 1


def test_car_axis(native):
    paths = ["xl", "yl", "xr", "yr", "der(xl)", "der(yl)", "der(xr)", "der(yr)", "l1", "l2"]
    start = dict(zip(paths, [0, 0.5, 1, 0.5, -0.5, 0, -0.5, 0], strict=False))
    result = assemble(CarAxis(start=start)).simulate(3, tolerance=1e-9, native=native)
    expected = [0.04934557842755629, 0.4969894602303324, 1.0417425248854, 0.3739110272652214]
    expected += [-0.07705836840321485, 0.007446866596327776, 0.01755681574942899, 0.7703410437794031]
    expected += [-0.00473688675078463, -0.00110468041134573]
    assert [result[path][-1] for path in paths] == approx(expected, abs=1e-6)


def test_index_five():
    def equations(self):
        yield der(der(der(der(self.x)))) == self.u
        yield self.x == casadi.sin(2 * time)

    model = assemble(component(equations, x=Variable(), u=Variable()))
    result = model.simulate(2)
    assert model.states == []
    assert result["u"] == approx(16 * np.sin(2 * result.time), abs=1e-12)


def test_derivative_of_an_expression_conserves_it():
    def equations(self):
        yield der(casadi.if_else(time < 1, 1, 4) * self.speed) == 0

    result = assemble(component(equations, speed=Variable(guess=8))).simulate([0, 0.5, 1, 2])
    assert result["speed"] == approx([8, 8, 2, 2])


def test_speed_source_with_a_series(native):
    model = assemble(
        rig("rotor.shaft drive.shaft", rotor=Rotor(inertia=2), drive=Speed(speed=Series([1, 3], [0, 10])))
    )
    result = model.simulate([0, 1, 2, 3, 4], native=native)
    assert result["rotor.shaft.torque"] == approx([0, 10, 10, 0, 0])
    assert result["rotor.angle"][-1] == approx(20)


@pytest.mark.parametrize("ratio", [Series([0, 1], [2, 1], hold=True), casadi.if_else(time < 1, 2, 1)])
def test_a_stepped_ratio_is_an_error(ratio, native):
    model = assemble(
        rig(
            "a.shaft gear.a",
            "b.shaft gear.b",
            a=Rotor(),
            b=Rotor(start={"shaft.speed": 10}),
            gear=Gear(ratio=ratio),
        )
    )
    with pytest.raises(SimulationError, match=r"t = 1 s: [ab].shaft.speed would have to jump") as caught:
        model.simulate(2, native=native)
    assert caught.value.result["b.shaft.speed"] == approx(10)


def test_a_ramped_ratio_conserves_energy():
    gear = Gear(ratio=casadi.if_else(time < 1, 2 - time, 1))
    result = assemble(
        rig("a.shaft gear.a", "b.shaft gear.b", a=Rotor(), b=Rotor(start={"shaft.speed": 10}), gear=gear)
    ).simulate(2)
    assert result["a.shaft.speed"] ** 2 + result["b.shaft.speed"] ** 2 == approx(500)


def test_long_rigid_gear_train():
    count, parts, joints = 300, {"source": Torque(torque=1), "r0": Rotor()}, ["source.shaft r0.shaft"]
    for i in range(1, count):
        parts |= {f"g{i}": Gear(ratio=2 if i % 2 else 0.5), f"r{i}": Rotor()}
        joints += [f"r{i - 1}.shaft g{i}.a", f"g{i}.b r{i}.shaft"]
    assert assemble(rig(*joints, **parts)).simulate(1)["r0.shaft.speed"][-1] == approx(1 / (150 * 1.25))


def test_a_corner_in_a_position_that_moves_a_mass():
    def equations(self):
        yield der(self.x) == 1
        yield self.speed == der(casadi.fmin(self.x, 1.0001))
        yield self.force == der(self.speed)

    with pytest.raises(SimulationError, match="would have to jump"):
        assemble(component(equations, x=Variable(), speed=Variable(), force=Variable())).simulate(2)


def test_a_rigid_driveline(native):
    result = assemble(driveline()).simulate(5, start={"motor.shaft.speed": 300}, native=native)
    assert result.native == native
    assert result["body.speed"][[0, -1]] == close([10, 19.437260])
    assert result["der(body.speed)"] == close(1.887452)


@pytest.mark.parametrize("seed", range(1, 8))
def test_a_rigid_driveline_in_any_order(seed):
    result = assemble(driveline(seed)).simulate(5, start={"motor.shaft.speed": 300}, native=False)
    assert result["body.speed"][-1] == close(19.437260)


class Crank(Component):
    shaft = RotationalPort()
    slide = TranslationalPort()
    angle = Variable(unit="rad")
    x = Variable(unit="m")

    def equations(self):
        yield der(self.angle) == self.shaft.speed
        yield self.x == 0.1 * casadi.sin(self.angle)
        yield der(self.x) == self.slide.speed
        yield self.shaft.torque == -0.1 * casadi.cos(self.angle) * self.slide.force


def test_a_crank_passes_its_dead_centres(native):
    system = rig(
        "wheel.shaft crank.shaft",
        "crank.slide piston.port",
        wheel=Rotor(inertia=0.1),
        crank=Crank(),
        piston=Mass(mass=2),
    )
    result = assemble(system).simulate(
        np.arange(41) * 0.601258 / 4, start={"wheel.shaft.speed": 10}, native=native
    )
    assert result["wheel.shaft.speed"][1::2] == close(10.954451)
    assert result["crank.angle"][-1] == close(20 * math.pi)


def sprung(inertia):
    return rig(
        "source.shaft motor.shaft spring.a",
        "spring.b load.shaft",
        source=Torque(torque=10),
        motor=Rotor(inertia=inertia),
        spring=Spring(stiffness=1000),
        load=Rotor(inertia=2),
    )


@pytest.mark.parametrize("built", [0, 0.5])
def test_an_inertia_of_zero(built, native):
    result = assemble(sprung(built)).simulate(1, parameters={"motor.inertia": 0}, native=native)
    assert result["der(load.shaft.speed)"] == close(5)
    assert result["spring.twist"] == close(0.01)


def test_an_inertia_of_zero_raised_again():
    result = assemble(sprung(0)).simulate(1, parameters={"motor.inertia": 0.5})
    assert 0.5 * result["motor.shaft.speed"][-1] + 2 * result["load.shaft.speed"][-1] == close(10)
    assert result["spring.twist"].max() == approx(0.016, rel=1e-3)
