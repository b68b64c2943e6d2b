"""What a new user may write either works as meant, or is refused with the way to write it."""

import copy
import math
import warnings

import numpy as np
import pint
import pytest
from casadi import SX
from pytest import approx

from acausal import (
    Component,
    DataError,
    Flow,
    Mode,
    ModelError,
    Option,
    Output,
    Parameter,
    Part,
    Port,
    Potential,
    Series,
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
from tests.acausal.parts import Rotor, Torque, component, rig


def final(system, path, **options):
    return assemble(system).simulate(1, native=False, **options)[path][-1]


def built(build, **declarations):
    return type("Built", (System,), {"build": build, **declarations})()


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


def test_one_declaration_under_two_names():
    class Twins(Component):
        a = b = Parameter(1.0)
        x = Variable()

        def equations(self):
            yield self.x == self.a + 10 * self.b

    assert final(Twins(a=2), "x", parameters={"b": 3}) == 32


def test_a_shallow_copy_is_independent():
    system = driven()
    copy.copy(system).rotor.inertia = 3
    assert system.rotor.inertia == 1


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


def test_tables_with_units_and_gaps():
    def curve(top):
        return Table([0, 1], pint.Quantity([0, top], "W"))

    part = component(lambda self: [self.x == self.k(time)], x=Variable(), k=Parameter(curve(2000), unit="kW"))
    assert [final(part, "x"), final(part, "x", parameters={"k": curve(3000)})] == approx([2, 3])
    assert Table([0, 1000], [0, 1])(pint.Quantity(0.5, "km")) == 0.5
    assert Table([0, 1], [3, 4])([np.nan, 1]) == approx([np.nan, 4], nan_ok=True)
    with pytest.raises(DataError, match="True or False"):
        Series([0, 1], [0, 1], "linear")


def test_a_list_of_expressions_is_passed_down():
    def build(self):
        self.part = component(lambda part: [part.x == part.k[1]], x=Variable(), k=Parameter([0, 0]))
        self.part.k = [1, 2 * self.k]

    assert final(built(build, k=Parameter(1.0)), "part.x", parameters={"k": 4}) == 8


class Row(System):
    size = Parameter(1.0)

    def build(self):
        source = self.add("source", Torque(torque=6))
        self.rotors = []
        for _ in range(3):
            self.rotors.append(Rotor(inertia=self.size))
            self.connect(source.shaft, self.rotors[-1].shaft)


def test_a_list_that_build_fills():
    row = Row()
    assert final(row, "rotors[2].shaft.speed") == approx(2)
    with pytest.raises(ModelError, match="build.. decides how many"):
        row.rotors.append(Rotor())
    with pytest.raises(ModelError, match="Do not call build"):
        row.build()


def test_replacing_parts_that_build_holds_in_local_names():
    def build(self):
        source = self.add("source", Torque(torque=6))
        self.rotors = rotors = [Rotor(), Rotor()]
        source.torque = 8 * rotors[1].inertia
        self.connect(source.shaft, *(rotor.shaft for rotor in rotors))

    system = built(build)
    system.source, system.rotors[1] = Torque(), Rotor(inertia=3)
    assert final(system, "source.shaft.speed") == approx(6)


class Holder(System):
    rotor = Part(Rotor, Rotor(inertia=2))


def test_a_part_from_outside_serves_build_twice_and_stays_as_it_is():
    template = Rotor(inertia=3)

    def build(self):
        self.a, self.b, self.c = Holder(rotor=template), Holder(rotor=template), Holder()

    system = built(build)
    system.a.rotor.inertia = 5
    assert assemble(system).parameters == {"a.rotor.inertia": 5, "b.rotor.inertia": 3, "c.rotor.inertia": 2}
    template.inertia += 1
    assert template.inertia == 4


def test_a_part_in_two_places_cannot_be_named():
    system = System()
    system.a, system.b, system.source = Holder(), Holder(), Torque()
    system.b.rotor = system.a.rotor
    with pytest.raises(ModelError, match="as a.rotor and b.rotor"):
        system.connect(system.source.shaft, system.b.rotor.shaft)
    system.source.torque = system.a.rotor.angle
    with pytest.raises(ModelError, match="in the system twice"):
        assemble(system)
