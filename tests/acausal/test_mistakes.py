"""A new user's mistakes are refused, with the way to write what was meant."""

import math
import warnings

import casadi
import numpy as np
import pint
import pytest
from casadi import SX

from acausal import (
    Component,
    Flow,
    Mode,
    ModelError,
    Option,
    Output,
    Parameter,
    Port,
    Potential,
    System,
    Table,
    Variable,
    assemble,
    der,
    friction,
    report,
    require,
    stop_when,
    stored,
    time,
    when,
)
from tests.acausal.parts import (
    Rotor,
    Torque,
    built,
    component,
    rig,
)


def driven():
    return rig("rotor.shaft source.shaft", rotor=Rotor(), source=Torque(torque=6))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda self: stop_when(self.x > 0.5), r"yield stop_when\("),
        (lambda self: stored(self.x), r"yield stored\("),
        (lambda self: setattr(self, "k", 5), "cannot set values"),
        (lambda self: math.isinf(self.k), "self.given"),
        (lambda self: range(self.k), "as an Option"),
        (lambda self: (self.x > 0) & (self.x < 1), "logic_and"),
        (lambda self: self.x ^ 2, r"with \*\*"),
        (lambda self: sum(self.k), "vertsplit"),
        (lambda self: self.k * pint.Quantity(3, "km"), "plain numbers"),
        (lambda self: when(self.x > 1, [self.x, 0]), "dictionary"),
        (lambda self: require(self.x < 0.5, ""), "then a message"),
        (lambda self: report("der(x)", 5), "cannot be a name"),
        (lambda self: friction(self.x, (1, 2, 3)), "pair"),
    ],
)
def test_in_equations(mistake, message):
    def equations(self):
        mistake(self)
        yield der(self.x) == 1

    with pytest.raises(ModelError, match=rf"test_mistakes.py:\d+.*{message}"):
        assemble(component(equations, x=Variable(), k=Parameter(2.0)))


def test_other_warnings_in_equations_stay_warnings():
    def equations(self):
        warnings.warn("a library will change", FutureWarning, stacklevel=1)
        yield self.x == 1

    with pytest.warns(FutureWarning, match="will change"):
        assemble(component(equations, x=Variable()))


def test_a_foreign_symbol_in_an_energy():
    with pytest.raises(ModelError, match="stranger"):
        assemble(component(lambda self: [stored(SX.sym("stranger"))]))


@pytest.mark.parametrize(
    ("base", "body", "message"),
    [
        (System, {"rotor": Rotor()}, "part in the class body"),
        (System, {"build": lambda self: (yield)}, "cannot yield"),
        (System, {"parts": Parameter(1.0)}, "meaning already"),
        (Component, {"build": lambda self: None}, "Derive it from System"),
        (Component, {"k": (Parameter(1.0),)}, "no comma"),
        (Component, {"copy": Parameter(1.0)}, "meaning already"),
        (Component, {"declarations": Parameter(1.0)}, "meaning already"),
        (Port, {"v": Potential(), "power": Flow()}, "meaning already"),
        (Port, {"v": Potential(), "i": Flow(), "w": Variable()}, "Potential or a Flow"),
    ],
)
def test_in_a_class_body(base, body, message):
    with pytest.raises(ModelError, match=message):
        type("Mine", (base,), body)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Mode(1.5), "whole number"),
        (lambda: Option("c", choices=("a", "b")), "one of"),
        (lambda: Parameter([[1, 2], [3, 4]]), "flat list"),
        (lambda: Parameter(900, unit="kg", min="1 t"), "at least 1000"),
        (lambda: Parameter(Table([0, 1], pint.Quantity([0, 1], "kW")), unit="kg"), "cannot be converted"),
        (lambda: Rotor(start={Rotor().angle: 1}), "paths as text"),
        (lambda: setattr(Rotor(), "k", Parameter(1.0)), "class body"),
        (lambda: setattr(Rotor().shaft, "sped", 1), "no 'sped'"),
        (lambda: built(lambda self: stop_when(time > 1)).parts, "from equations"),
        (lambda: built(lambda self: Rotor(inertia=max(self.k, 1)), k=Parameter(2.0)).parts, "casadi.fmax"),
    ],
)
def test_elsewhere(mistake, message):
    with pytest.raises(ModelError, match=message):
        mistake()


def test_a_start_value_set_on_a_symbol():
    system = driven()
    system.rotor.angle.start = 3
    with pytest.raises(ModelError, match=r"rotor.angle.start was set.*start=\{'angle'"):
        assemble(system)


def test_a_number_is_not_passed_between_scales():
    def build(self):
        self.source = Torque(torque=self.k)

    with pytest.raises(ModelError, match=r"source.torque .* from k, but 1 kN\*m is 1000 N\*m"):
        assemble(built(build, k=Parameter(1.0, unit="kN*m")))
    system = driven()
    system.signal = component(lambda self: [self.y == 1], y=Output(unit="kN*m"))
    system.connect(system.signal.y, system.source.torque)
    with pytest.raises(ModelError, match="from signal.y"):
        assemble(system)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Rotor(inertai=1), "Did you mean 'inertia'"),
        (lambda: setattr(Rotor(), "inertai", 1), "Did you mean 'inertia'"),
        (lambda: Rotor(inertia="2 m"), "cannot be converted"),
        (lambda: Rotor(inertia="1,5"), "decimal point"),
        (lambda: Rotor(inertia="2 m**9**9**9"), "not a known unit"),
        (lambda: Rotor(inertia=math.inf), "finite"),
        (lambda: Rotor(angle=1), "start="),
        (lambda: assemble(Rotor(start={"shaft.speed": "50 Hz"})).simulate(1), "ambiguous"),
        (lambda: assemble(Rotor(inertia=time)), "cannot follow time"),
        (lambda: assemble(Rotor), "Call the class"),
        (lambda: setattr(System(), "discs", [Rotor()] * 2), "copy"),
        (lambda: System().connect(Rotor().shaft, Rotor().shaft), "Add the part"),
        (lambda: assemble(Torque()), "compete to determine shaft.torque"),
    ],
)
def test_in_values_and_connections(make, message):
    with pytest.raises(ModelError, match=message):
        make()


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda x: np.sin(x), "NumPy function"),
        (lambda x: math.sin(x), "math module"),
        (lambda x: casadi.fmax(x, np.nan), "has a NaN"),
        (lambda x: max(x, 0), "casadi.fmax"),
        (lambda x: 1 if x > 0 else 0, "casadi.if_else"),
        (lambda x: x, "always true"),
        (lambda x: casadi.SX.sym("stranger"), "stranger"),
    ],
)
def test_faults_in_equations_name_the_line(value, message):
    def equations(self):
        yield self.x == value(self.x)

    with pytest.raises(ModelError, match=rf"test_mistakes.py:\d+.*{message}"):
        assemble(component(equations, x=Variable()))
