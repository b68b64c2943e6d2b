"""`model.check()`."""

import math

import casadi
import pytest

from acausal import (
    Input,
    ModelError,
    Output,
    Parameter,
    System,
    Table,
    TranslationalPort,
    Variable,
    assemble,
    der,
    friction,
    lost,
    no_event,
    prefer,
    report,
    stored,
    time,
    when,
)
from components import signals
from components import translational as lin
from tests.acausal.parts import component


def with_statement(statement):
    def equations(self):
        yield der(self.x) == self.port.speed
        yield self.mass * der(self.port.speed) == self.port.force - self.k * self.x
        yield statement(self)

    declared = {
        "port": TranslationalPort(),
        "x": Variable(unit="m"),
        "mass": Parameter(1, unit="kg"),
        "k": Parameter(1, unit="N/m"),
        "load": Parameter(1, unit="N"),
        "gap": Parameter(1, unit="mm"),
        "ratio": Parameter(1),
        "curve": Parameter(Table([0, 1], [0, 1]), unit="N"),
    }
    return assemble(component(equations, **declared))


def test_newtons_plus_metres_names_the_part_and_the_line():
    class Spring(lin.Damper):
        length = Parameter(1, unit="m")

        def equations(self):
            yield self.a.force + self.b.force == 0
            yield self.a.force == self.damping * self.a.speed + self.length

    system = System()
    system.spring, system.mass = Spring(damping=1), lin.Mass(mass=1)
    system.ground = lin.Fixed()
    system.connect(system.spring.a, system.mass.port)
    system.connect(system.spring.b, system.ground.port)
    line = Spring.equations.__code__.co_firstlineno + 2
    with pytest.raises(ModelError, match=rf"spring \(.*test_unit_check.py:{line}\) combines N and m\."):
        assemble(system).check()


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (lambda s: report("y", s.x + s.gap, "m"), "m and mm"),
        (lambda s: report("y", s.ratio * s.mass, "N"), "No unit is declared for ratio"),
        (lambda s: report("y", 0.3 * (s.load + s.x), "N"), "N and m"),
        (lambda s: report("y", casadi.sin(s.x)), "uses m in a function"),
        (lambda s: report("y", der(s.k * s.x), "N"), "N and N/s"),
        (lambda s: report("y", s.curve(s.x) + s.x, "N"), "N and m"),
        (lambda s: report("y", no_event(s.x + s.load), "m"), "m and N"),
        (lambda s: report("y", casadi.if_else(s.x > 0, s.x, s.load), "m"), "m and N"),
        (lambda s: report("y", friction(s.port.speed, s.load), "N*m"), r"m\*N and N"),
        (lambda s: report("y", friction(s.port.speed, s.load, s.x), "N"), "friction limits in N and m"),
        (lambda s: when(s.x > s.load), "compares"),
        (lambda s: when(time > 1, {s.x: s.port.speed}), "resets between m and m/s"),
        (lambda s: prefer(s.x == s.load), "m and N"),
        (lambda s: stored(s.mass * s.port.speed / 2), r"stored\(\)"),
        (lambda s: lost(s.load * s.x), r"lost\(\)"),
        (lambda s: report("y", s.x, "meeters"), "y: 'meeters' is not a known unit"),
    ],
)
def test_a_fault_is_found(statement, message):
    with pytest.raises(ModelError, match=message):
        with_statement(statement).check()


@pytest.mark.parametrize(
    "statement",
    [
        lambda s: report("y", s.mass * 9.81 + s.load + 1e-3, "N"),
        lambda s: report("y", casadi.sqrt(s.k / s.mass) / (2 * math.pi), "Hz"),
        lambda s: report("y", s.x**3 / s.x**1.5 / casadi.sqrt(s.x) + s.gap / 1000, "m"),
        lambda s: report("y", s.load * casadi.tanh(s.port.speed / 0.01) * casadi.sign(s.x), "N"),
        lambda s: report("y", casadi.atan2(s.k * s.x, s.load) + s.ratio**s.ratio, "rad"),
        lambda s: report("y", der(der(s.mass * s.x)) + s.curve(s.x), "N"),
        lambda s: stored(s.mass * s.port.speed**2 / 2 + 0.5 * s.k * s.x**2),
    ],
)
def test_a_sound_equation_passes(statement):
    assert with_statement(statement).check() is None


def test_a_signal_without_a_unit_fits_anywhere_and_one_with_a_unit_does_not():
    system = System()
    system.mass, system.push, system.gain = lin.Mass(mass=1), lin.ForceSource(), signals.Gain(gain=-1)
    system.connect(system.mass.port, system.push.port)
    system.connect(system.mass.speed, system.gain.input)
    system.connect(system.gain.output, system.push.force)
    assemble(system).check()
    system.disconnect(system.push.force)
    system.connect(system.mass.position, system.push.force)
    with pytest.raises(ModelError, match="connects N and m"):
        assemble(system).check()


def test_a_value_that_follows_another_is_checked_and_all_faults_are_listed():
    class Rig(System):
        length = Parameter(1, unit="m")
        push = Input(1, unit="N")
        reading = Output(unit="W")

        def build(self):
            self.body = lin.Mass(mass=self.length)

        def equations(self):
            yield self.reading == self.push * self.body.position

    with pytest.raises(ModelError, match=r"(?s)combines W and.*body.mass .* kg and m"):
        assemble(Rig()).check()
