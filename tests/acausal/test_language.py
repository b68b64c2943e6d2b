"""Declaring, composing and changing components."""

import pickle

import casadi
import pint
import pytest
from pytest import approx

from acausal import (
    Component,
    ModelError,
    Option,
    Output,
    Parameter,
    Part,
    RotationalPort,
    Series,
    System,
    Table,
    Variable,
    assemble,
    report,
    time,
)
from tests.acausal.parts import (
    Coaster,
    Force,
    Mass,
    Pad,
    Rotor,
    Torque,
    built,
    component,
    final,
    rig,
)


def test_instances_hold_plain_data():
    pad, rotor = Pad(limit="3 kN*cm"), Rotor(inertia=pint.Quantity(2000, "g*m^2"))
    assert (rotor.inertia, pad.limit, Coaster(mass=900).body.mass) == (2.0, approx(30), 900)
    assert pickle.loads(pickle.dumps(pad)).limit == approx(30)


def test_subclass_extends_its_parent():
    class Heavy(Rotor):
        inertia = 4.0
        energy = Output(unit="J")

        def equations(self):
            yield from super().equations()
            yield self.energy == self.inertia * self.shaft.speed**2 / 2
            yield report("Info.half", self.energy / 2, "J")

    assert final(Heavy(start={"shaft.speed": 3}), "Info.half") == approx(9)
    assert Rotor().inertia == 1


def test_running_a_cell_again():
    system = System()
    system.source = Torque(torque=6)
    for inertia in (1, 2, 3):
        system.rotor = Rotor(inertia=inertia)
        system.connect(system.source.shaft, system.rotor.shaft)
        assert final(system, "rotor.shaft.speed") == approx(6 / inertia)
    system.rotor = Rotor(inertia=6)
    assert final(system, "rotor.shaft.speed") == approx(1)


def test_built_parts_can_be_changed_from_outside():
    outer = System()
    outer.car = Coaster(rolling=0, push=3000)
    outer.car.drag.area = 0
    assert final(outer, "car.body.speed") == approx(2)
    outer.car.mass = 1000
    assert final(pickle.loads(pickle.dumps(outer)), "car.body.speed") == approx(3)
    outer.car.engine = Force(force=500)
    outer.tow = Force(force=outer.car.mass * time)
    outer.connect(outer.tow.port, outer.car.body.port)
    assert final(outer, "car.body.speed") == approx(1)
    del outer.car.engine
    assert final(outer.copy(), "car.body.speed") == approx(0.5)


class Stack(System):
    shaft = RotationalPort()
    count = Option(2)
    disc = Part(Rotor, Rotor)
    curve = Parameter(Table([0, 1], [0, 8]))

    def build(self):
        self.discs = [self.disc.copy() for _ in range(self.count)]
        self.motor = Mapped(curve=self.curve)
        self.connect(self.shaft, self.disc.shaft, self.motor.shaft, *(disc.shaft for disc in self.discs))


class Mapped(Component):
    shaft = RotationalPort()
    curve = Parameter()

    def equations(self):
        yield self.shaft.torque == -self.curve(time)


def test_lists_slots_and_tables_passed_down():
    stack = Stack(count=3, disc=Rotor(inertia=0.5))
    stack.discs[1].inertia = 2.5
    model = assemble(pickle.loads(pickle.dumps(stack)))
    result = model.simulate(1, sensitivities=["curve[1]"])
    assert [result["discs[2].shaft.speed"][-1], result.derivative("shaft.speed", "curve[1]")[-1]] == approx(
        [1, 1 / 8]
    )
    assert model.simulate(1, parameters={"curve": [8, 8]})["shaft.speed"][-1] == approx(2)
    with pytest.raises(ModelError, match="takes a Rotor"):
        Stack(disc=Mass())


@pytest.mark.parametrize("first", [None, 1.0, Series([0, 1], [5, 5]), casadi.cos(time)])
def test_any_input_replaces_any_other(first):
    model = assemble(rig("rotor.shaft source.shaft", rotor=Rotor(), source=Torque(torque=first)))
    for given in (2.0, "2 N*m", Series([0, 1], [0, 4]), 6 * time**2):
        assert model.simulate(1, inputs={"source.torque": given})["rotor.shaft.speed"][-1] == approx(2)
    if first is None:
        with pytest.raises(ModelError, match="Nothing feeds source.torque"):
            model.simulate(1)


def test_one_declaration_under_two_names():
    class Twins(Component):
        a = b = Parameter(1.0)
        x = Variable()

        def equations(self):
            yield self.x == self.a + 10 * self.b

    assert final(Twins(a=2), "x", parameters={"b": 3}) == 32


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
