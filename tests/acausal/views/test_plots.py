import math

import matplotlib.pyplot as plt
import numpy as np
import pytest

from acausal import ModelError, ModelWarning, System, assemble, grid_cases, overlay, random_cases, sweep
from acausal.views.flow import flows
from components import rotational
from tests.acausal.views.rigs import MARKUP, braked_rotor


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_a_panel_for_each_unit_with_marked_events(model):
    paths = "rotor.speed", "brake.heating", "brake.port.speed"
    speed, power = model.simulate(3).plot(*paths, units={"rad/s": "rpm", "brake.heating": "kW"}, events=True)
    assert (speed.get_ylabel(), power.get_ylabel()) == ("speed (rpm)", "heating (kW)")
    assert power.get_xlabel() == "time (s)" and legend(speed) == ["rotor.speed", "brake.port.speed"]
    assert speed.lines[0].get_ydata()[0] == pytest.approx(600 / math.pi)
    assert power.lines[0].get_ydata()[0] == pytest.approx(0.4)
    assert power.collections[0].get_segments()[0][0, 0] == pytest.approx(2)
    assert [text.get_text() for text in speed.texts] == ["brake sticks"]


def test_another_quantity_along_the_bottom(model):
    axes = model.simulate(3).plot("rotor.speed", x="rotor.angle", events="brake")
    assert axes.get_xlabel() == "rotor.angle (rad)"
    assert axes.texts[0].xy[0] == pytest.approx(20, rel=1e-4)
    assert not model.simulate(3).plot("rotor.speed", events="rotor").collections


def test_overlaid_runs_share_panels_and_keep_their_colours(model):
    runs = {
        label: model.simulate(3, parameters={"brake.limit": k}) for label, k in (("_a", 10), (MARKUP, 40))
    }
    mine = plt.subplots(2)[1]
    assert overlay(runs, ["rotor.speed", "rotor.angle"], axes=mine) is mine
    assert [line.get_ydata()[-1] for line in mine[1].lines] == pytest.approx([37.5, 10], rel=1e-5)
    assert [[line.get_color() for line in panel.lines] for panel in mine] == [["C0", "C1"]] * 2
    assert len(legend(mine[0])) == 2
    mine[0].figure.canvas.draw()  # a label that was read as a formula would fail here


def test_wrong_requests_are_named(model):
    result = model.simulate(1)
    for call, message in [
        (lambda: result.plot("rotor.angle", axes=result.plot("rotor.speed")), "already show 'rad/s'"),
        (lambda: result.plot("rotor.speed", units={"rad/s": "kg"}), "rotor.speed: .* cannot be converted"),
        (
            lambda: result.plot("rotor.speed", units={"s": "ms"}, axes=result.plot("rotor.speed")),
            r"against time \(ms\), but its axes already have time \(s\)",
        ),
        (lambda: result.plot("rotor.speed", axes=plt.figure()), "takes matplotlib axes"),
        (lambda: result.plot("rotor.speed", units="rpm"), "units maps"),
        (lambda: result.plot("rotor.speed", units={"rotor.sped": "rpm"}), "Did you mean 'rotor.speed'"),
        (lambda: result.plot("rotor.speed", units={"sped": "rpm"}), "nothing at 'sped'"),
        (lambda: result.plot("rotor.speed", events="brak"), "Did you mean 'brake'"),
        (lambda: overlay(result, "rotor.speed"), "label: result"),
        (lambda: overlay([result]), "Name some paths"),
        (lambda: result.plot_energy(depth=0), "depth"),
    ]:
        with pytest.raises(ModelError, match=message):
            call()


def test_bands_cover_the_cases_that_succeeded(model):
    with pytest.warns(ModelWarning):
        swept = sweep(model, 1, grid_cases({"brake.limit": [4, 8, 20, -1]}), ["rotor.speed"], workers=1)
    axes = swept.plot()
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(16)
    outline = axes.collections[1].get_paths()[0].vertices
    assert np.unique(outline[outline[:, 0] == 1, 1]) == pytest.approx([10, 18])


def test_a_heat_map_puts_each_case_in_its_cell(model):
    cases = grid_cases({"brake.limit": ["0.02 kN*m", 4, 8], "rotor.inertia": [2, 4]})
    swept = sweep(model, 1, cases, ["rotor.speed"], workers=1)
    axes = swept.heat_map("rotor.speed")
    assert np.asarray(axes.collections[0].get_array()) == pytest.approx(
        20 - np.array([4, 8, 20]) / [[2], [4]]
    )
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("brake.limit (N·m)", "rotor.inertia (kg·m²)")
    assert swept.heat_map("rotor.speed", x="rotor.inertia").get_ylabel() == "brake.limit (N·m)"
    for cases, message in [
        (random_cases({"brake.limit": (1, 2), "rotor.inertia": (1, 2)}, 5), "not a grid"),
        (
            grid_cases({"brake.limit": [1], "rotor.inertia": [1], "rotor.speed": [1, 2]}),
            "Several cases share",
        ),
        (grid_cases({"brake.limit": [1, 2]}), "two paths"),
    ]:
        with pytest.raises(ModelError, match=message):
            sweep(model, 1, cases, ["rotor.angle"], workers=1).heat_map("rotor.angle")


def test_energy_flows_count_nested_parts_once():
    outer = System()
    outer.inner, outer.motor = braked_rotor(), rotational.TorqueSource(torque=10)
    outer.connect(outer.motor.port, outer.inner.rotor.port)
    result = assemble(outer).simulate(2)  # from 20 to 10 rad/s over 30 rad

    def large(side):
        return {key: round(value, 2) for key, value in side.items() if value > 0.01}

    sources, sinks = map(large, flows(result.energy()))
    assert sources == {("inner.rotor", "from store"): 300, ("motor", "supplied"): 300}
    assert sinks == {("inner.brake", "lost"): 600}
    assert large(flows(result.energy(), depth=1)[1]) == {("inner", "lost"): 600}
    assert "inner.brake, lost: 0.6 kJ (100.0 %)" in [
        t.get_text() for t in result.plot_energy(unit="kJ").texts
    ]
