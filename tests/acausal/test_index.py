"""Higher-index systems, loops and start values."""

import casadi
import numpy as np
import pytest
from pytest import approx

from acausal import (
    Component,
    Flow,
    Input,
    ModelError,
    Parameter,
    Port,
    Potential,
    Series,
    SimulationError,
    Variable,
    assemble,
    der,
    time,
    when,
)
from tests.acausal.parts import Gear, Mass, Rotor, SlipTire, Speed, Torque, component, rig

PERIOD = 2.3678419475762


class Pendulum(Component):
    x = Variable(guess=1)
    y = Variable()
    tension = Variable()
    length = Parameter(1.0)

    def equations(self):
        yield der(der(self.x)) == -self.tension * self.x
        yield der(der(self.y)) == -self.tension * self.y - 9.81
        yield self.x**2 + self.y**2 == self.length**2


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


class Pin(Port):
    voltage = Potential(unit="V")
    current = Flow(unit="A")


class Battery(Component):
    pin = Pin()
    resistance = Parameter(0.1, unit="ohm")
    charge = Variable(unit="C")

    def equations(self):
        yield self.pin.voltage == 400 + self.resistance * self.pin.current
        yield der(self.charge) == self.pin.current


class Load(Component):
    pin = Pin()
    power = Input(unit="W")

    def equations(self):
        yield self.pin.voltage * self.pin.current == self.power


def test_nonlinear_loop_in_a_users_domain(native):
    model = assemble(
        rig("battery.pin load.pin", battery=Battery(), load=Load(power=Series([0, 1], [0, 3e5], hold=True)))
    )
    result = model.simulate([0, 1, 2], sensitivities=["battery.resistance"], native=native)
    assert result["load.pin.current"] == approx([0, 1000, 1000], abs=1e-6)
    assert result["battery.charge"][-1] == approx(-1000)
    assert result.derivative("load.pin.current", "battery.resistance")[-1] == approx(5000)
    assert model.dae["z"].numel() == 1


def test_a_loop_without_solution_is_named():
    model = assemble(rig("battery.pin load.pin", battery=Battery(), load=Load(power=2e5 * time)))
    with pytest.raises(SimulationError, match=r"loop through .*load \(") as caught:
        model.simulate(3)
    assert caught.value.time == approx(2, abs=1e-3)
    with pytest.raises(ModelError, match=r"cannot start.*load \("):
        model.simulate(3, inputs={"load.power": 5e5})


def test_a_loop_guess_picks_a_root_and_moves_no_state():
    def equations(self):
        yield self.root**2 == self.x
        yield der(self.x) == 0

    result = assemble(component(equations, x=Variable(guess=4), root=Variable(guess=-30))).simulate(1)
    assert [result["x"][0], result["root"][0]] == approx([4, -2])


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


def test_long_rigid_gear_train():
    count, parts, joints = 300, {"source": Torque(torque=1), "r0": Rotor()}, ["source.shaft r0.shaft"]
    for i in range(1, count):
        parts |= {f"g{i}": Gear(ratio=2 if i % 2 else 0.5), f"r{i}": Rotor()}
        joints += [f"r{i - 1}.shaft g{i}.a", f"g{i}.b r{i}.shaft"]
    assert assemble(rig(*joints, **parts)).simulate(1)["r0.shaft.speed"][-1] == approx(1 / (150 * 1.25))
