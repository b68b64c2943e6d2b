"""Connections of ports and signals, and those that leave the equations unbalanced."""

import pytest
from pytest import approx

from acausal import (
    Component,
    Input,
    ModelError,
    ModelWarning,
    Output,
    Parameter,
    RotationalPort,
    assemble,
    time,
)
from tests.acausal.parts import Mass, Rotor, Speed, Spring, Torque, final, rig
from tests.checks import close


def test_redundant_connections(native):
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


class FixedGear(Component):
    a = RotationalPort()
    b = RotationalPort()
    ratio = Parameter(2.0)

    def equations(self):
        yield self.a.speed == self.ratio * self.b.speed
        yield self.b.torque == -self.ratio * self.a.torque


def test_parallel_gears_are_named():
    system = rig(
        "a.shaft one.a two.a", "b.shaft one.b two.b", a=Rotor(), b=Rotor(), one=FixedGear(), two=FixedGear()
    )
    with pytest.raises(ModelError, match=r"one \(.*test_connections.py:\d+\) and two \("):
        assemble(system)


class LawlessDamper(Component):
    a = RotationalPort()
    b = RotationalPort()

    def equations(self):
        yield self.a.torque + self.b.torque == 0


@pytest.mark.parametrize(("damper", "sources"), [(True, False), (False, True), (True, True)])
def test_only_the_parts_with_too_few_or_too_many_equations_are_named(damper, sources):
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


def test_ports_of_two_domains_are_refused():
    with pytest.raises(ModelError, match=r"rotor\.shaft.*body\.port"):
        rig("rotor.shaft body.port", rotor=Rotor(), body=Mass())


class Gain(Component):
    u = Input(1.0)
    y = Output()

    def equations(self):
        yield self.y == 2 * self.u


def test_signals():
    system = rig("a.y b.u c.u", a=Gain(), b=Gain(), c=Gain())
    assert final(system, "c.y", inputs={"a.u": 3 * time}) == approx(12)
    with pytest.raises(ModelError, match="connected input"):
        final(system, "c.y", inputs={"b.u": 1})
    system.c.u = 5
    with pytest.raises(ModelError, match="c.u was given a value"):
        assemble(system)
    system.disconnect(system.c.u)
    assert final(system, "c.y") == approx(10)
    system.connect(system.c.y, system.b.u)
    with pytest.raises(ModelError, match="fed by both a.y"):
        assemble(system)


def test_a_loose_part_gets_a_warning():
    with pytest.warns(ModelWarning, match=r"Joined to nothing: spare \(.*test_connections"):
        model = assemble(
            rig("rotor.shaft source.shaft", rotor=Rotor(), source=Torque(torque=1), spare=Rotor())
        )
    assert "Open ports (1): spare.shaft" in model.summary()
