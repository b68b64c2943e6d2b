"""Models that both exports are tested on."""

import math

import casadi

from acausal import (
    Component,
    Input,
    Mode,
    Parameter,
    System,
    Table,
    Variable,
    der,
    require,
    stop_when,
    when,
)
from tests.acausal.parts import G, Rotor, Speed, rig

AWKWARD = ['a "quoted" */ name', "<b> & /* ??/", "колесо 車輪", "new\nline\\", "double", "a b", "a_b", "9"]


def coast(speed, mass=1500.0, rolling=0.012):
    """The distance in which a Coaster comes to rest."""
    drag = 0.6 * 0.7
    return mass / (2 * drag) * math.log1p(drag * speed**2 / (rolling * mass * G))


class Ball(Component):
    """Stops at the top after its third bounce."""

    height = Variable(unit="m", guess=5)
    speed = Variable(unit="m/s")
    bounces = Mode()
    restitution = Parameter(0.5, min=0)
    ceiling = Parameter(100.0, unit="m")
    stops_at = Parameter(3.0)

    def equations(self):
        yield der(self.height) == self.speed
        yield der(self.speed) == -10
        resets = {self.speed: -self.restitution * self.speed, self.bounces: self.bounces + 1}
        yield when(self.height < 0, resets, name="bounce")
        yield stop_when(casadi.logic_and(self.bounces >= self.stops_at, self.speed < 0), name="top")
        yield require(self.height < self.ceiling, "The ball hit the ceiling")
        yield require(self.ceiling > 1, "The room is too low")


class Awkward(Component):
    rate = Parameter(
        2.0, unit="furlongs */ <per> fortnight", description=" ".join(AWKWARD) + "\0\x1b\u202e\\"
    )
    shape = Parameter(Table([0, 1], [1.0, 3.0]))
    push = Input(0.5, description="]]> &amp; $name %s")
    größe = Variable(description="*/ #error\n#error")

    def equations(self):
        yield der(self.größe) == self.rate * self.shape(self.push)
        yield require(self.größe < 1e3, " ".join(AWKWARD) + "я" * 200)


def awkward():
    system = System()
    for name in AWKWARD:
        system.add(name, Awkward())
    return system


def driven_rotor():
    """Its torque needs the derivative of the input."""
    return rig("drive.shaft rotor.shaft", drive=Speed(), rotor=Rotor(inertia=2.0))
