"""Faults that users of similar tools have met, each against a closed form, interpreted and native."""

import copy
import math
import multiprocessing
import pickle
import random
from concurrent.futures import ProcessPoolExecutor

import casadi
import numpy as np
import pytest
from pytest import approx

from acausal import (
    Component,
    DataError,
    ModelError,
    Parameter,
    RotationalPort,
    Series,
    SimulationError,
    Table,
    TranslationalPort,
    Variable,
    assemble,
    der,
    time,
)
from tests.acausal.parts import (
    Clutch,
    Coaster,
    Drag,
    Force,
    Gear,
    Mass,
    Pad,
    Rotor,
    Slider,
    SlipTire,
    Speed,
    Spring,
    Torque,
    Wheel,
    component,
    rig,
)


def close(value):
    return approx(value, rel=1e-5, abs=1e-9)


def driveline(seed=0):
    parts = {
        "motor": Rotor(inertia=0.05),
        "source": Torque(torque=100),
        "gear": Gear(ratio=9),
        "body": Mass(),
    }
    joints = ["motor.shaft source.shaft gear.a", "gear.b rim0.shaft"]
    for i in range(4):
        parts |= {f"rim{i}": Rotor(), f"tire{i}": Wheel()}
        joints += [f"tire{i}.shaft rim{i}.shaft", f"tire{i}.hub body.port"]
    shuffler = random.Random(seed)
    return rig(
        *shuffler.sample(joints, len(joints)), **dict(shuffler.sample(list(parts.items()), len(parts)))
    )


def final_speed(model, native=False):
    return model.simulate(5, start={"motor.shaft.speed": 300}, native=native)["body.speed"][-1]


def test_1_rigid_driveline(native):
    result = assemble(driveline()).simulate(5, start={"motor.shaft.speed": 300}, native=native)
    assert result.native == native
    assert result["body.speed"][[0, -1]] == close([10, 19.437260])
    assert result["der(body.speed)"] == close(1.887452)


@pytest.mark.parametrize("seed", range(1, 8))
def test_1_any_order(seed):
    assert final_speed(assemble(driveline(seed))) == close(19.437260)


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


def test_2_dead_centres(native):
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
def test_3_zero_inertia(built, native):
    result = assemble(sprung(built)).simulate(1, parameters={"motor.inertia": 0}, native=native)
    assert result["der(load.shaft.speed)"] == close(5)
    assert result["spring.twist"] == close(0.01)


def test_3_zero_inertia_raised_again():
    result = assemble(sprung(0)).simulate(1, parameters={"motor.inertia": 0.5})
    assert 0.5 * result["motor.shaft.speed"][-1] + 2 * result["load.shaft.speed"][-1] == close(10)
    assert result["spring.twist"].max() == approx(0.016, rel=1e-3)


@pytest.mark.parametrize(
    ("path", "value"), [("body.mass", -1), ("tire0.radius", 0), ("motor.inertia", math.nan)]
)
def test_3_bad_values(path, value):
    system = driveline()
    with pytest.raises(ModelError, match=path):
        assemble(system).simulate(1, parameters={path: value})
    part, name = path.split(".")
    with pytest.raises(ModelError, match=name):
        setattr(getattr(system, part), name, value)


def test_4_redundant_connections(native):
    system = rig(
        "a.shaft b.shaft",
        "b.shaft c.shaft",
        "c.shaft a.shaft",
        "a.shaft b.shaft",
        "source.shaft a.shaft",
        a=Rotor(inertia=1),
        b=Rotor(inertia=2),
        c=Rotor(inertia=3),
        source=Torque(torque=12),
    )
    assert assemble(system).simulate(1, native=native)["c.shaft.speed"][-1] == close(2)


def test_4_parallel_gears():
    system = rig(
        "a.shaft one.a two.a", "b.shaft one.b two.b", a=Rotor(), b=Rotor(), one=FixedGear(), two=FixedGear()
    )
    with pytest.raises(ModelError, match=r"one \(.*test_pitfalls.py:\d+\) and two \("):
        assemble(system)


class FixedGear(Component):
    a = RotationalPort()
    b = RotationalPort()
    ratio = Parameter(2.0)

    def equations(self):
        yield self.a.speed == self.ratio * self.b.speed
        yield self.b.torque == -self.ratio * self.a.torque


class LawlessDamper(Component):
    a = RotationalPort()
    b = RotationalPort()

    def equations(self):
        yield self.a.torque + self.b.torque == 0


@pytest.mark.parametrize(("damper", "sources"), [(True, False), (False, True), (True, True)])
def test_5_unbalanced(damper, sources):
    link = LawlessDamper() if damper else Spring(stiffness=1)
    second = Speed(speed=2) if sources else Torque(torque=1)
    system = rig(
        "left.shaft link.a",
        "link.b right.shaft first.shaft second.shaft",
        left=Rotor(),
        link=link,
        right=Rotor(),
        first=Speed(speed=1),
        second=second,
    )
    with pytest.raises(ModelError) as caught:
        assemble(system)
    message = str(caught.value)
    assert ("link (" in message and "link.a.torque" in message) == damper
    assert ("first (" in message and "second (" in message) == sources
    assert "left (" not in message


def test_5_mixed_domains():
    with pytest.raises(ModelError, match=r"rotor\.shaft.*body\.port"):
        rig("rotor.shaft body.port", rotor=Rotor(), body=Mass())


def rolling():
    return rig("wheel.hub car.port", "rim.shaft wheel.shaft", car=Coaster(), wheel=Wheel(), rim=Rotor())


def test_6_start_values(native):
    model = assemble(rolling())
    for start in ({"rim.shaft.speed": 50}, {"rim.shaft.speed": 50, "car.body.speed": 15}):
        assert model.simulate(1, start=start, native=native)["car.body.speed"][0] == close(15)
    with pytest.raises(ModelError, match=r"rim.shaft.speed = 50 rad/s and car.body.speed = 20 m/s"):
        model.simulate(1, start={"rim.shaft.speed": 50, "car.body.speed": 20})
    with pytest.raises(ModelError, match="Did you mean 'car.body.speed'"):
        model.simulate(1, start={"car.body.sped": 20})


def test_7_derived_values(native):
    system = rolling()
    system.car.body.start = {"speed": 20}
    changes = {"wheel.radius": 0.4, "car.mass": 2000}
    result = assemble(system).simulate(1, parameters=changes, sensitivities=["wheel.radius"], native=native)
    assert result["rim.shaft.speed"][0] == close(50)
    assert result["car.tires.port.force"] == close(235.44)
    assert result.derivative("rim.shaft.speed", "wheel.radius")[0] == close(-125)


def test_8_coast_to_rest(native):
    model = assemble(Coaster())
    result = model.simulate([0, 60, 600], start={"body.speed": 30}, native=native)
    assert result["body.speed"][1:] == close([14.848882, 0])
    assert result["body.position"][-1] == close(2043.637570)
    assert [(e.path, e.time, e.after) for e in result.events] == [
        ("tires.friction.mode", close(169.170489), 0)
    ]
    for push in (0, 100, -100):
        assert (
            np.abs(model.simulate(600, parameters={"push": push}, native=native)["body.position"]).max()
            < 1e-9
        )


def test_9_hill_hold(native):
    model = assemble(
        rig(
            "body.port wheel.hub",
            "wheel.shaft brake.shaft",
            body=Mass(grade=0.1),
            wheel=Wheel(),
            brake=Pad(limit=600),
        )
    )
    held = model.simulate(600, native=native)
    assert held["brake.shaft.torque"] == close(-439.259168)
    assert np.abs(held["body.position"]).max() < 1e-9
    assert model.simulate(2, parameters={"brake.limit": 300}, native=native)["der(body.speed)"] == close(
        -0.309465
    )
    negative = model.simulate(2, parameters={"brake.limit": -300}, native=native)
    assert negative["brake.heat"] == close(0)


def test_10_redundant_locks(native):
    system = rig(
        "rotor.shaft brake.shaft bearing.shaft source.shaft",
        rotor=Rotor(inertia=2),
        brake=Pad(limit=30),
        bearing=Pad(limit=10),
        source=Torque(torque=10 * casadi.fmax(time - 2, 0)),
    )
    result = assemble(system).simulate(8, start={"rotor.shaft.speed": 20}, native=native)
    assert [(e.time, e.after) for e in result.events] == [(close(1), 0)] * 2 + [(close(6), 1)] * 2
    assert result["rotor.shaft.speed"][-1] == close(10)
    stuck = (result.time > 1) & (result.time < 6)
    assert result["rotor.angle"][stuck] == close(10)
    assert (result["brake.shaft.torque"] + result["bearing.shaft.torque"])[stuck] == close(
        result["source.torque"][stuck]
    )
    assert result["brake.shaft.torque"].max() == close(30)
    assert result["bearing.shaft.torque"].max() == close(10)


def test_11_clutch_and_brake(native):
    system = rig(
        "one.shaft clutch.a",
        "clutch.b two.shaft brake.shaft",
        one=Rotor(start={"shaft.speed": 100}),
        clutch=Clutch(limit=30),
        two=Rotor(inertia=3),
        brake=Pad(limit=10),
    )
    model = assemble(system)
    result = model.simulate([0, 30 / 11, 5, 12], native=native)
    assert [(e.path, e.time) for e in result.events] == [
        ("clutch.friction.mode", close(30 / 11)),
        ("brake.friction.mode", close(10)),
    ]
    assert result["two.shaft.speed"][1] == close(18.181818)
    assert result["clutch.a.torque"][2] == close(2.5)
    assert [result["clutch.heat"][-1], result["brake.heat"][-1]] == close([4090.909, 909.091])
    strong = model.simulate(5, parameters={"brake.limit": 40}, native=native)
    assert strong["two.angle"] == close(0)
    assert [e.time for e in strong.events] == close([10 / 3])


def test_12_slip_from_rest(native):
    system = rig(
        "source.shaft rim.shaft tire.shaft",
        "tire.hub body.port",
        source=Torque(torque=600),
        rim=Rotor(inertia=4),
        tire=SlipTire(),
        body=Mass(),
    )
    model = assemble(system)
    result = model.simulate(5, native=native)
    speed = result["body.speed"][-1]
    assert 1500 * speed + 4 * result["rim.shaft.speed"][-1] / 0.3 == close(10000)
    assert 0.999 * 6.474820 < speed < 6.474820
    assert not model.simulate(5, parameters={"source.torque": 0}, native=native)["body.speed"].any()


@pytest.mark.parametrize(("speed", "wind", "final"), [(5, 15, 7.1875), (-10, 0, -7.8125)])
def test_13_drag(speed, wind, final, native):
    model = assemble(rig("body.port drag.port", body=Mass(start={"speed": speed}), drag=Drag(wind=wind)))
    result = model.simulate(100, native=native)
    assert [result["body.port.force"][0], result["body.speed"][-1]] == close([42, final])


PULSES = {
    "held series": Series([0, 50.02, 50.03], [0, 7500, 0], hold=True),
    "repeated times": Series([50.02, 50.02, 50.03, 50.03], [0, 7500, 7500, 0]),
    "comparisons": 7500 * (time >= 50.02) * (time < 50.03),
    "distance": casadi.if_else(casadi.fabs(time - 50.025) < 0.005, 7500, 0),
    "table": Table([0, 50.02, 50.03], [0, 7500, 0], method="hold")(time),
    "triangle": 15000 * casadi.fmax(0, 1 - casadi.fabs(time - 50.025) / 0.005),
    "bell": 75 / (0.002 * math.sqrt(math.pi)) * casadi.exp(-(((time - 50.025) / 0.002) ** 2)),
    "soft edges": 3750 * (casadi.tanh((time - 50.02) / 1e-4) - casadi.tanh((time - 50.03) / 1e-4)),
}


@pytest.mark.parametrize("pulse", PULSES)
def test_14_short_pulse(pulse, native):
    model = assemble(rig("body.port push.port", body=Mass(), push=Force(force=PULSES[pulse])))
    for points in (2, 1001):
        result = model.simulate(np.linspace(0, 100, points), native=native)
        assert [result["body.speed"][-1], result["body.position"][-1]] == close([0.05, 2.49875])
    assert model.simulate(40, native=native)["body.speed"] == close(0)


def torque_map(**options):
    return Table([0, 100, 200, 300, 400], [200, 200, 150, 100, 50], **options)


def swept(table):
    def equations(self):
        yield der(self.speed) == 100
        yield self.torque == self.curve(self.speed)

    return assemble(component(equations, speed=Variable(), torque=Variable(), curve=Parameter(table)))


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [200, 125, 50]), ({"outside": "extend"}, [200, 125, -50]), ({"method": "pchip"}, [200, 125, 50])],
)
def test_15_table_ends(options, expected, native):
    assert torque_map(**options)([50, 250, 600]) == close(expected)
    assert swept(torque_map(**options)).simulate([0, 0.5, 2.5, 6], native=native)["torque"][1:] == close(
        expected
    )


def test_15_refusals(native):
    with pytest.raises(SimulationError, match="curve covers 0 to 400, and is left at 400"):
        swept(torque_map(outside="error")).simulate(6, native=native)
    with pytest.raises(DataError, match="600 is outside.*0 to 400"):
        torque_map(outside="error")(600)
    with pytest.raises(DataError, match="row 3"):
        Table([0, 2, 1], [0, 0, 0])
    with pytest.raises(DataError, match="row 2"):
        Table([0, 1, 2], [0, math.nan, 0])


def braked():
    return assemble(rig("body.port brake.port", body=Mass(start={"speed": 20}), brake=Slider(limit=6000)))


def test_16_gradient_across_a_stop(native):
    result = braked().simulate(10, sensitivities=["brake.limit"], native=native)
    assert result["body.position"][-1] == close(50)
    assert result.derivative("body.position", "brake.limit")[-1] == close(-1 / 120)
    assert result.derivative("body.speed", "brake.limit")[-1] == close(0)
    assert result.events[0].derivative("brake.limit") == close(-1 / 1200)


@pytest.mark.parametrize("solver", ["erk", "rosenbrock"])
def test_16_forward_reverse_and_second(solver, capsys):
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


def test_16_gradient_at_rest(native):
    model = assemble(rig("body.port drag.port push.port", body=Mass(), drag=Drag(), push=Force(force=0)))
    result = model.simulate(10, sensitivities=["push.force", "drag.area"], native=native)
    assert result.derivative("body.speed", "push.force")[-1] == close(1 / 150)
    assert result.derivative("body.speed", "drag.area")[-1] == 0


def test_18_again_and_elsewhere(native):
    system = driveline()
    model = assemble(system)
    first = model.simulate(5, start={"motor.shaft.speed": 300}, native=native)
    system.connect(system.motor.shaft, system.source.shaft, system.gear.a)
    system.connect(system.tire0.hub, system.body.port)
    assert model.simulate(5, parameters={"body.mass": 900}, native=native)["body.speed"][-1] != close(
        19.437260
    )
    copies = [
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
        assemble(pickle.loads(pickle.dumps(system))),
    ]
    assert [final_speed(m, native) for m in (model, assemble(system), *copies)] == close([19.437260] * 5)
    assert [
        r["body.speed"][-1] for r in (first, pickle.loads(pickle.dumps(first)), copy.deepcopy(first))
    ] == close([19.437260] * 3)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(final_speed, model, native).result() == close(19.437260)
