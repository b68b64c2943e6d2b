"""Problems with known answers, through each method."""

import casadi
import numpy as np
import pytest

from acausal import Input, Parameter, Series, Table, Variable, assemble, der, prefer, time
from acausal.analysis.control import OptimalControl, Phase
from tests.acausal.control.problems import KNOWN, Point, fastest, goddard, in_wind, move, smoothest
from tests.acausal.parts import Force, Gear, Mass, Rotor, Slider, Speed, Torque, component, rig


@pytest.mark.parametrize("method", ["collocation", "shooting"])
@pytest.mark.parametrize("name", KNOWN)
def test_known_optima_from_the_default_guess(name, method):
    make, cost = KNOWN[name]
    solution = make().solve(method=method)
    assert solution.cost == pytest.approx(cost, rel=1e-3)
    assert solution.replay_cost == pytest.approx(cost, rel=1e-3)
    assert solution.gap < 0.01 and solution.violation < 0.005


def test_goddard_rocket_has_its_three_arcs():
    solution = goddard().solve()
    t, thrust = solution.time, solution["thrust"]
    assert solution.duration == pytest.approx(0.19885, rel=1e-3)
    assert thrust[t < 0.02] == pytest.approx(3.5, rel=1e-3)
    assert np.all(np.abs(thrust[(t > 0.03) & (t < 0.065)] - 2) < 1)
    assert thrust[t > 0.078] == pytest.approx(0, abs=1e-2)


def test_a_tighter_tolerance_refines_the_mesh_until_it_holds():
    solution = smoothest().solve(10, tolerance=1e-5)
    assert solution.cost == pytest.approx(13.5, rel=1e-5)
    assert smoothest().solve(10, refine=False).cost == pytest.approx(13.5 / (1 - 1 / 10**2))


def test_ramps_follow_a_linear_optimum_exactly():
    solution = smoothest(ramps=True).solve(4, refine=False)
    assert solution["u"] == pytest.approx(4.5 * (1 - solution.time), abs=1e-4)


def test_a_limit_on_a_control_rate():
    # Under a jerk of 1 alone, from and to no acceleration, the distance is T^3 / 32.
    ocp = fastest((None, None), distance=2, start={"u": 0})
    ocp.subject_to(ocp.rate("u") <= 1, ocp.rate("u") >= -1, ocp.final(ocp["u"]) == 0)
    solution = ocp.solve(40)
    assert solution.cost == pytest.approx(4, rel=1e-3)
    assert np.abs(solution.replay["der(u)"]).max() == pytest.approx(1, rel=1e-3)


def test_a_control_that_the_model_differentiates():
    model = assemble(rig("drive.shaft rotor.shaft", drive=Speed(), rotor=Rotor(inertia=2)))
    ocp = OptimalControl(model, {"drive.speed": (0, 10)}, (0.1, 10), start={"drive.speed": 0})
    ocp.minimize(ocp.duration)
    ocp.subject_to(ocp["rotor.shaft.torque"] <= 4, ocp.final("rotor.angle") == 9)
    assert ocp.solve(20).cost == pytest.approx(3, rel=1e-3)


@pytest.mark.parametrize("method", ["collocation", "shooting"])
def test_an_algebraic_loop(method):
    def equations(self):
        yield self.a**3 + self.a == self.u
        yield der(der(self.x)) == self.a

    model = assemble(component(equations, u=Input(), a=Variable(), x=Variable()))
    ocp = OptimalControl(model, {"u": (-10, 10)}, (0.1, 10))
    ocp.minimize(ocp.duration)
    ocp.subject_to(ocp["a"] <= 1, ocp.final("x") == 3, ocp.final("der(x)") == 0)
    solution = ocp.solve(30, method=method)
    assert solution.cost == pytest.approx(3, rel=1e-3)
    assert solution["a"] ** 3 + solution["a"] == pytest.approx(solution["u"], abs=1e-6)


def test_a_stiff_model_needs_no_fine_mesh():
    def equations(self):
        yield 1e-7 * der(self.a) == self.u - self.a
        yield der(der(self.x)) == self.a

    model = assemble(component(equations, u=Input(), a=Variable(), x=Variable()))
    ocp = OptimalControl(model, {"u": (-1, 1)}, (0.1, 10))
    ocp.minimize(ocp.duration)
    ocp.subject_to(ocp.final("x") == 1, ocp.final("der(x)") == 0)
    solution = ocp.solve(20)
    assert solution.cost == pytest.approx(2, rel=1e-3)
    assert solution.intervals < 40


def test_a_design_parameter_with_the_control():
    # The load accelerates best when the gear matches the inertias.
    parts = {"motor": Torque(), "rotor": Rotor(inertia=1), "gear": Gear(ratio=2), "load": Rotor(inertia=25)}
    model = assemble(rig("motor.shaft rotor.shaft gear.a", "gear.b load.shaft", **parts))
    ocp = OptimalControl(model, {"motor.torque": (-10, 10)}, (0.1, 10), design={"gear.ratio": (1, 20)})
    ocp.minimize(ocp.duration)
    ocp.subject_to(ocp.final("load.angle") == 1, ocp.final("load.shaft.speed") == 0)
    solution = ocp.solve(20)
    assert solution.design["gear.ratio"] == pytest.approx(5, rel=1e-3)
    assert solution.cost == pytest.approx(2, rel=1e-3)
    assert solution.replay.parameters["gear.ratio"] == solution.design["gear.ratio"]


def test_a_design_that_moves_the_start_and_other_parameters():
    def equations(self):
        yield der(self.x) == self.u
        yield prefer(self.x == self.k**2)

    model = assemble(component(equations, u=Input(), k=Parameter(1.0), x=Variable()))
    ocp = OptimalControl(model, {"u": (None, None)}, 1, design={"k": (0.1, 5)})
    ocp.minimize(ocp.integral(ocp["u"] ** 2) + 2 * ocp["k"] ** 2)
    ocp.subject_to(ocp.final("x") == 5)
    solution = ocp.solve(10)
    assert solution.design["k"] == pytest.approx(2, rel=1e-3)
    assert solution.cost == pytest.approx(9, rel=1e-4)


def test_a_free_start_and_a_periodic_constraint():
    model = assemble(Point())
    ocp = OptimalControl(model, {"u": (-1, 1)}, 4, start={"der(x)": None})
    ocp.minimize(-ocp.final("x"))
    ocp.subject_to(ocp.final("der(x)") == ocp.initial("der(x)"), ocp.initial("der(x)") <= 1)
    solution = ocp.solve(20)
    assert solution.cost == pytest.approx(-8, rel=1e-4)
    assert solution.design["der(x)"] == pytest.approx(1, rel=1e-4)


def test_integrals_in_constraints_and_in_a_nonlinear_objective():
    ocp = fastest((None, None))
    ocp.subject_to(ocp.integral(ocp["u"] ** 2) <= 1.5)
    assert ocp.solve(50).cost == pytest.approx(2, rel=1e-3)
    ocp = move((None, None), 2)
    ocp.minimize(casadi.sqrt(ocp.integral(ocp["u"] ** 2) / ocp.duration))
    assert ocp.solve(50).cost == pytest.approx(0.75**0.5, rel=1e-3)


def test_the_least_peak_and_the_first_value_of_a_control():
    ocp = move((None, None), 2)
    peak = ocp.variable("peak", 0)
    ocp.minimize(peak)
    ocp.subject_to(ocp["u"] <= peak, -ocp["u"] <= peak)
    assert ocp.solve(20).design["peak"] == pytest.approx(1, rel=1e-4)
    ocp.subject_to(ocp.initial("u") == 0.25)
    assert ocp.solve(20, refine=False)["u"][0] == pytest.approx(0.25, rel=1e-4)


def test_phases_with_their_own_bounds_inputs_and_constraints():
    def equations(self):
        yield der(self.v) == self.gear * self.u
        yield der(self.x) == self.v

    model = assemble(component(equations, u=Input(), gear=Input(), v=Variable(), x=Variable()))
    phases = [
        Phase((0.1, 20), inputs={"gear": 3}),
        Phase(0.5, controls={"u": 0}, inputs={"gear": 0}),
        Phase((0.1, 20), inputs={"gear": 1}),
    ]
    ocp = OptimalControl(model, {"u": (0, 1)}, phases)
    ocp.minimize(ocp.duration)
    ocp.subject_to(ocp["v"] <= 6, phase=0)
    ocp.subject_to(ocp.final("v") == 10)
    solution = ocp.solve(30)
    assert solution.durations == pytest.approx([2, 0.5, 4], rel=1e-4)
    assert solution["x"][-1] == pytest.approx(6 + 3 + 32, rel=1e-4)


@pytest.mark.parametrize("method", ["linear", "hold"])
def test_a_limit_that_depends_on_position(method):
    # 4 m/s, but 2 m/s from 20 to 30 m. The linear table's flanks are steeper than the car can follow.
    tables = {
        "linear": Table([19, 20, 30, 31], [4, 2, 2, 4]),
        "hold": Table([0, 20, 30], [4, 2, 4], method="hold"),
    }
    ocp = fastest((-1, 1), (1, 60), distance=50)
    ocp.subject_to(ocp["der(x)"] <= tables[method](ocp["x"]))
    solution = ocp.solve()
    assert solution.cost == pytest.approx(2 * (4 + 1.5 + 2) + 5, rel=2e-3)
    x, v = solution.replay["x"], solution.replay["der(x)"]
    assert v[(x >= 20) & (x < 30)].max() < 2.01


@pytest.mark.parametrize("horizon", [3, (3, 4)], ids=["fixed", "free"])
@pytest.mark.parametrize(
    "wind",
    [Series([0, 1.03], [0, -0.5], hold=True), -0.5 * casadi.if_else(time > 1.03, 1, 0)],
    ids=["series", "expression"],
)
def test_inputs_that_jump_in_time(wind, horizon):
    model = in_wind()
    ocp = OptimalControl(model, {"drive.force": (0, 1)}, horizon, inputs={"wind.force": wind})
    ocp.minimize(ocp.duration - ocp.final("body.speed"))
    assert ocp.solve(20).cost == pytest.approx(0.5 * 1.97, rel=2e-3)


def test_friction_that_sticks_in_the_replay():
    # Any push below the friction is wasted, so the block waits, then goes.
    model = assemble(
        rig("body.port drive.port pad.port", body=Mass(mass=1), drive=Force(), pad=Slider(limit=1))
    )
    ocp = OptimalControl(model, {"drive.force": (0, 3)}, 3)
    ocp.minimize(ocp.integral(ocp["drive.force"]))
    ocp.subject_to(ocp.final("body.speed") == 2)
    solution = ocp.solve(30)
    assert solution.replay_cost == pytest.approx(3, rel=5e-3)
    assert solution.replay["body.speed"][solution.replay.time < 1.5] == pytest.approx(0, abs=1e-9)
    assert solution.events[-1].time == pytest.approx(2, abs=0.05)


def test_a_kink_inside_a_component_that_the_optimum_rests_on():
    def equations(self):
        yield der(der(self.x)) == self.u
        yield der(self.fuel) == casadi.fabs(self.u)

    model = assemble(component(equations, u=Input(), x=Variable(), fuel=Variable()))
    ocp = OptimalControl(model, {"u": (-1, 1)}, 4)
    ocp.minimize(ocp.final("fuel"))
    ocp.subject_to(ocp.final("x") == 3, ocp.final("der(x)") == 0)
    assert ocp.solve(40).replay_cost == pytest.approx(2, rel=1e-3)


def test_a_constraint_of_index_three():
    def equations(self):
        yield der(der(self.x)) == -self.pull * self.x - self.u * self.y
        yield der(der(self.y)) == -self.pull * self.y + self.u * self.x
        yield self.x**2 + self.y**2 == 1

    ring = component(equations, u=Input(), x=Variable(guess=1), y=Variable(), pull=Variable())
    ocp = OptimalControl(assemble(ring), {"u": (-1, 1)}, (0.5, 4))
    ocp.minimize(ocp.duration)
    ocp.subject_to(ocp.final("y") == np.sin(1), ocp.final("der(y)") == 0)
    assert ocp.solve(20).cost == pytest.approx(2, rel=1e-3)
