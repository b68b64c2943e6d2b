"""The parts of both domains against closed forms."""

import math
import pickle

import numpy as np
import pytest
from casadi import sin
from pytest import approx

from acausal import ModelError, SimulationError, Table, time
from components import rotational as rot
from components import translational as lin
from tests.components.mechanics.rigs import model_of


def test_each_domain_has_its_own_ports_and_units():
    assert (rot.Spring.stiffness.unit, lin.Spring.stiffness.unit) == ("N*m/rad", "N/m")
    assert rot.Spring(stiffness="1 N*m/deg").stiffness == approx(180 / math.pi)
    assert pickle.loads(pickle.dumps(lin.Damper(damping="2 N*s/mm"))).damping == approx(2000)
    with pytest.raises(ModelError, match="cannot be converted"):
        lin.Brake(limit="3 N*m")
    with pytest.raises(ModelError, match="cannot be connected"):
        model_of("spring.a mass", spring=rot.Spring(stiffness=1), mass=lin.Mass(mass=1))


def test_a_subclass_keeps_the_domain_and_sets_a_default():
    class Shaft(rot.SpringDamper):
        stiffness = 50.0

    model = model_of(
        "ground shaft.a", "shaft.b j", ground=rot.Fixed(), shaft=Shaft(), j=rot.Inertia(inertia=2)
    )
    result = model.simulate(1, start={"j.speed": 1})
    assert result["j.speed"] == approx(np.cos(5 * result.time), abs=1e-6)


def test_a_connected_housing_takes_the_reaction():
    parts = {"rotor": rot.Inertia(inertia=1), "stator": rot.Inertia(inertia=4)}
    model = model_of("motor rotor", "motor.housing stator", motor=rot.TorqueSource(torque=8), **parts)
    result = model.simulate(1)
    assert (result["rotor.speed"][-1], result["stator.speed"][-1]) == approx((8, -2))
    assert result.energy().loc["motor", "supplied"] == approx(32 + 8)


def test_a_position_source_needs_the_force_of_its_second_derivative():
    model = model_of("source mass", source=lin.PositionSource(position=sin(3 * time)), mass=lin.Mass(mass=2))
    result = model.simulate(1)
    assert result["mass.port.force"] == approx(-18 * np.sin(3 * result.time), abs=1e-9)


def test_friction_holds_to_its_static_limit_and_follows_the_stribeck_curve():
    law = {"sliding": 4, "static": 9, "stribeck": 3, "stribeck_speed": 0.5, "viscous": 0.2}
    parts = {"push": lin.ForceSource(force=10 * time), "mass": lin.Mass(mass=1), "guide": lin.Friction(**law)}
    result = model_of("push mass guide", **parts).simulate(2)
    assert [event.time for event in result.events] == approx([0.9])
    moving = result.time > 0.9
    v = result["mass.speed"][moving]
    assert not result["mass.speed"][~moving].any()
    assert result["guide.port.force"][moving] == approx(4 + 3 * np.exp(-2 * v) + 0.2 * v)


def test_a_clutch_and_a_brake_share_the_heat():
    result = model_of(
        "j1 clutch.a",
        "clutch.b j2 brake",
        j1=rot.Inertia(inertia=1, start={"speed": 100}),
        clutch=rot.Clutch(limit=30),
        j2=rot.Inertia(inertia=3),
        brake=rot.Brake(limit=10),
    ).simulate(12)
    assert [event.time for event in result.events][:2] == approx([30 / 11, 10])
    assert list(result.energy().loc[["clutch", "brake"], "lost"]) == approx([45000 / 11, 10000 / 11])


def test_a_negative_brake_command_is_refused_or_clipped():
    with pytest.raises(ModelError, match="at least 0"):
        rot.Brake(limit=-1)
    model = model_of("j brake", j=rot.Inertia(inertia=1, start={"speed": 5}), brake=rot.Brake(limit=-time))
    assert model.simulate(1)["j.speed"] == approx(5)


def test_a_one_way_clutch_drives_and_is_overrun():
    result = model_of(
        "motor j1 clutch.a",
        "clutch.b j2",
        motor=rot.TorqueSource(torque=4 * sin(time)),
        j1=rot.Inertia(inertia=1),
        clutch=rot.OneWayClutch(),
        j2=rot.Inertia(inertia=3),
    ).simulate(2 * math.pi)
    assert (result["j1.speed"][-1], result["j2.speed"][-1]) == approx((2 - 8, 2))


def test_a_one_way_clutch_cannot_start_in_its_blocked_direction():
    parts = {"j1": rot.Inertia(inertia=1), "clutch": rot.OneWayClutch(), "j2": rot.Inertia(inertia=3)}
    model = model_of("j1 clutch.a", "clutch.b j2", **parts)
    assert model.simulate(1, start={"j1.speed": 4})["j2.speed"] == approx(4)
    with pytest.raises(SimulationError, match="faster than b, in clutch"):
        model.simulate(1, start={"j1.speed": 4, "j2.speed": 0})


def test_a_table_load_drives_where_its_sign_says_so():
    load = rot.TableLoad(curve=Table([0, 10], [-10, 0]))
    result = model_of("load j", load=load, j=rot.Inertia(inertia=1)).simulate(2)
    assert result["j.speed"] == approx(10 * (1 - np.exp(-result.time)), abs=1e-6)


def falling(**stops):
    parts = {"weight": lin.ForceSource(force=-20), "mass": lin.Mass(mass=2)}
    return model_of("weight mass stops", stops=lin.EndStops(lower=-5, upper=1, **stops), **parts)


def test_a_body_bounces_on_a_rigid_stop_and_comes_to_rest():
    result = falling(restitution=0.5).simulate(4)
    impacts = [event.time for event in result.events if event.path == "stops.lower_impact"]
    assert impacts[:3] == approx([1, 2, 2.5])
    assert (result["mass.position"][-1], result["mass.speed"][-1]) == approx((-5, 0), abs=1e-7)
    assert result["stops.port.force"][-1] == approx(-20)
    assert result.energy().loc["mass", "lost"] == approx(100)


def test_a_rigid_stop_lets_go_when_the_load_turns():
    result = falling().simulate(6, inputs={"weight.force": -20 + 40 * (time > 2)})
    assert np.interp([1.5, 2.5, 6], result.time, result["mass.position"]) == approx([-5, -3.75, 1], abs=1e-3)


@pytest.mark.parametrize("start", [-5, 1])
def test_a_body_can_start_on_a_rigid_stop(start):
    assert falling().simulate(2, start={"stops.travel": start})["stops.travel"][-1] == approx(-5)


def test_a_start_beyond_a_rigid_stop_is_refused():
    with pytest.raises(SimulationError, match="between the stops"):
        falling().simulate(1, start={"stops.travel": 2})


def test_a_mass_settles_on_an_elastic_stop_that_it_starts_on():
    stop = lin.HardStop(stiffness=1e4, damping=200)
    model = model_of(
        "push mass stop.a",
        "stop.b ground",
        push=lin.ForceSource(force=50),
        mass=lin.Mass(mass=1),
        stop=stop,
        ground=lin.Fixed(),
    )
    assert model.simulate(2)["mass.position"][-1] == approx(0.005)


def test_a_lever_scales_force_against_speed():
    parts = {"push": lin.ForceSource(force=3), "lever": lin.Lever(ratio=-4), "mass": lin.Mass(mass=2)}
    assert model_of("push lever.a", "lever.b mass", **parts).simulate(1)["mass.speed"][-1] == approx(-6)
