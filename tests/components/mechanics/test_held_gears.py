"""A lossy gear at rest, whose friction limit is zero whenever its load is."""

import casadi
import numpy as np
import pytest

from acausal import Component, System, assemble, stop_when, time
from acausal.simulation.march import Marcher
from components import rotational as r


@pytest.fixture(autouse=True)
def no_interval_fails(monkeypatch):
    monkeypatch.setattr(Marcher, "_refined", lambda *_: pytest.fail("An interval had to be cut finer."))


class Until(Component):
    def equations(self):
        yield stop_when(time > 0.05)


def braked_gear(torque):
    rig = System()
    rig.engine, rig.pinion, rig.wheel = (r.Inertia(inertia=inertia) for inertia in (3.4, 3.5, 0.4))
    rig.drive, rig.brake = r.TorqueSource(torque=torque), r.Brake(limit=1.6)
    rig.gear = r.LossyGear(ratio=-3, efficiency=0.9)
    rig.connect(rig.drive.port, rig.engine.port)
    rig.connect(rig.pinion.port, rig.gear.a)
    rig.connect(rig.gear.b, rig.wheel.port, rig.brake.port)
    return rig


def test_its_load_reverses():
    rig = braked_gear(0.3 * casadi.sin(24.31 * time))
    rig.connect(rig.engine.port, rig.pinion.port)
    result = assemble(rig).simulate(3.0)
    assert np.abs(result["wheel.speed"]).max() < 1e-9
    assert result.events == []


def test_its_load_grows_from_zero_while_a_clutch_begins_to_slip():
    rig = braked_gear(-28)
    rig.stop = Until()
    rig.clutch, rig.disc = r.Clutch(limit=2.3), r.Inertia(inertia=2.7)
    rig.shaft = r.SpringDamper(stiffness=190, damping=0.123)
    rig.connect(rig.engine.port, rig.clutch.b)
    rig.connect(rig.clutch.a, rig.disc.port, rig.shaft.a)
    rig.connect(rig.shaft.b, rig.pinion.port)
    result = assemble(rig).simulate(3.0)
    assert result["engine.speed"] == pytest.approx(-25.7 / 3.4 * result.time, abs=1e-6)
