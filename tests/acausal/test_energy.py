"""The energy audit."""

import numpy as np
import pytest
from pytest import approx

from acausal import (
    RotationalPort,
    SimulationError,
    System,
    Variable,
    assemble,
    der,
    lost,
    require,
    stop_when,
    stored,
    supplied,
    time,
    when,
)
from components import rotational as rot
from tests.acausal.parts import Pad, Pin, Rotor, component, rig


def ringing():
    """1 J swings between a rotor and a spring, ten times in pi seconds."""
    parts = {"j": rot.Inertia(inertia=2, start={"speed": 1}), "spring": rot.Spring(stiffness=200)}
    return assemble(rig("j.port spring.a", "spring.b ground.port", ground=rot.Fixed(), **parts))


@pytest.mark.parametrize("times", [[0, np.pi], np.pi])
def test_energy_in_and_out_does_not_depend_on_the_output_times(times):
    table = ringing().simulate(times).energy()
    assert list(table.columns) == ["in", "out", "supplied", "stored", "lost", "residual"]
    assert list(table.index) == ["ground", "j", "spring", "(total)"]
    assert list(table.loc["spring", ["in", "out"]]) == approx([10, 10], rel=1e-5)
    assert table["residual"].abs().max() < 1e-6


def test_a_part_that_declares_nothing_appears_by_its_port_power(native):
    model = assemble(rig("j.port pad.shaft", j=rot.Inertia(inertia=2), pad=Pad(limit=30)))
    table = model.simulate(3, start={"j.speed": 20}, sensitivities=["pad.limit"], native=native).energy()
    assert list(table.loc["pad"]) == approx([400, 0, 0, 0, 0, 400], abs=1e-6)
    assert list(table.loc["j"]) == approx([0, 400, 0, -400, 0, 0], abs=1e-6)
    assert table.loc["(total)", "residual"] == approx(400)


def test_a_wrong_declaration_shows_in_the_residual():
    def equations(self):
        yield self.shaft.torque == 2 * self.shaft.speed
        yield lost(self.shaft.speed**2)

    parts = {"damper": component(equations, shaft=RotationalPort()), "motor": rot.SpeedSource(speed=3)}
    table = assemble(rig("motor.port damper.shaft", **parts)).simulate(1).energy()
    assert list(table.loc["damper", ["in", "lost", "residual"]]) == approx([18, 9, 9])
    assert table.loc["motor", "supplied"] == approx(18)


class Drum(System):
    """A damped rotor, with one port that is passed on and one that its own equations use."""

    shaft = RotationalPort()
    fan = RotationalPort()

    def build(self):
        self.j = rot.Inertia(inertia=2)
        self.drag = rot.LinearLoad(nominal_load=1)
        self.connect(self.shaft, self.j.port, self.drag.port)

    def equations(self):
        yield self.fan.torque == 5 * self.fan.speed
        yield lost(5 * self.fan.speed**2)


@pytest.mark.parametrize("reach_in", [False, True])
def test_a_system_sums_its_parts_however_they_are_reached(reach_in):
    system = rig(
        "other.port drum.fan", drum=Drum(), motor=rot.SpeedSource(speed=time), other=rot.SpeedSource(speed=1)
    )
    system.connect(system.motor.port, system.drum.j.port if reach_in else system.drum.shaft)
    table = assemble(system).simulate(3).energy()
    assert list(table.loc["drum"]) == approx([33, 0, 0, 9, 24, 0], abs=1e-7)
    assert list(table.loc["(total)"]) == approx([0, 0, 33, 9, 24, 0], abs=1e-7)


def ball(*statements):
    def equations(self):
        yield der(self.height) == self.speed
        yield der(self.speed) == -10
        yield stored(10 * self.height + self.speed**2 / 2)
        yield from (statement(self) for statement in statements)

    return assemble(component(equations, height=Variable(guess=5), speed=Variable()))


@pytest.mark.parametrize(("bounce", "row"), [(0.5, [-37.5, 37.5, 0]), (2, [150, 0, -150])])
def test_energy_that_a_reset_takes_is_lost_and_energy_that_it_makes_is_a_residual(bounce, row):
    model = ball(lambda self: when(self.height < 0, {self.speed: -bounce * self.speed}))
    assert list(model.simulate(1.5).energy().iloc[0, 3:]) == approx(row, abs=1e-6)


def test_the_audit_ends_where_the_run_did():
    powers = (lambda self: supplied(1)), (lambda self: lost(1))
    stopped = ball(*powers, lambda self: stop_when(self.height < 0)).simulate(3)
    assert stopped.energy().loc["(total)", "lost"] == approx(1)
    with pytest.raises(SimulationError) as failure:
        ball(*powers, lambda self: require(self.height > 0, "it fell")).simulate(3)
    partial = failure.value.result
    assert partial.energy().loc["(total)", "lost"] == approx(partial.time[-1])


def test_another_domain_is_audited_by_its_own_power():
    def cell(self):
        yield self.pin.voltage == 12

    def lamp(self):
        yield self.pin.voltage == 6 * self.pin.current

    system = rig("cell.pin lamp.pin", cell=component(cell, pin=Pin()), lamp=component(lamp, pin=Pin()))
    table = assemble(system).simulate(2).energy()
    assert (table.loc["cell", "out"], table.loc["lamp", "in"]) == approx((48, 48))


def test_a_model_without_any_power_has_a_table_of_zeros():
    assert not assemble(Rotor()).simulate(1).energy().to_numpy().any()
