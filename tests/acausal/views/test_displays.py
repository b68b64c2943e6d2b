import pickle

import numpy as np
import pytest

from acausal import (
    OptimalControl,
    Parameter,
    Run,
    System,
    Variable,
    assemble,
    der,
    fit,
    load_result,
    rank,
    report,
    stop_when,
    sweep,
    time,
    when,
)
from components import rotational
from systems.driving import ElectricCar
from tests.acausal.parts import component
from tests.acausal.views.rigs import MARKUP, Page, braked_rotor

pytestmark = pytest.mark.usefixtures("native_only_on_request")


def test_a_component_shows_its_ports_values_and_equations():
    page = Page(rotational.SpringDamper(stiffness="2 kN*m/rad"))
    assert ["a", "speed, torque", "rad/s, N*m", "One end"] in page.rows
    assert [
        "stiffness",
        "parameter",
        "2000",
        "N*m/rad",
        "≥ 0",
        "Load for each unit of deflection",
    ] in page.rows
    assert "math" in page.tags and "a.torque+b.torque=0" in page.text
    assert "required" in Page(rotational.Spring()).text


def test_showing_a_system_leaves_it_as_it_was():
    car = ElectricCar(mass=1800).with_driver()
    before = assemble(car).parameters
    page = Page(car)
    assert "img" in page.tags and "speed=body.speed" in page.text
    assert "follows" in Page(car.wheels).text
    assert assemble(pickle.loads(pickle.dumps(car))).parameters == before


def test_a_faulty_part_still_shows_its_declarations():
    def equations(self):
        yield self.x == self.missing

    page = Page(component(equations, x=Variable(unit="m")))
    assert ["x", "variable", "m"] in page.rows and "no attribute 'missing'" in page.text


def test_users_text_stays_text():
    def equations(self):
        yield der(self.x) == self.k
        yield when(self.x > 1, name=MARKUP)
        yield report(MARKUP + "2", self.x, MARKUP, MARKUP)

    part = component(
        equations, k=Parameter(1.0, unit=MARKUP, description=MARKUP), x=Variable(), __doc__=MARKUP
    )
    system = System()
    system.add(MARKUP, part)
    model, k, x = assemble(system), f"{MARKUP}.k", f"{MARKUP}.x"
    fitted = fit(model, [Run([0, 1, 2], measured={x: [0, 2.1, 4]})], parameters={k: 1})
    swept = sweep(model, 2, [{k: 1}], [x], workers=1)
    for shown in part, system, model, model.simulate(2), fitted, swept, rank(model, 2, x):
        page = Page(shown)
        assert MARKUP in page.text and "onclick" not in page.attributes
        assert "tex2jax_ignore" in shown._repr_html_()


def test_models_and_results(model, tmp_path):
    assert ["rotor.inertia", "2", "kg*m^2"] in [row[:3] for row in Page(model).rows]
    result = model.simulate(3, parameters={"brake.limit": 16})
    result.save(tmp_path / "run.parquet")
    for shown in result, load_result(tmp_path / "run.parquet"):
        rows = {row[0]: row[1:] for row in Page(shown).rows if row}
        assert list(map(float, rows["rotor.speed"][1:])) == pytest.approx([20, 0, 0, 20], abs=1e-5)
        assert rows["2.5"] == ["brake sticks"]


def test_many_events_are_shown_only_once_they_are_listed():
    def equations(self):
        yield der(self.x) == 1
        yield when(self.x > 1e-3, {self.x: 0}, name="wrap")
        yield stop_when(time > 0.0505)

    result = assemble(component(equations, x=Variable())).simulate(10, native=False)
    assert "Events" not in Page(result).text
    assert len(result.events) == 51 and "Events (51)" in Page(result).text


def test_a_summary_counts_parts_and_lists_only_ports_that_are_loose(model):
    assert model.summary().startswith("2 parts,") and "housing" not in model.summary()
    alone = assemble(rotational.Inertia(inertia=1)).summary()
    assert alone.startswith("1 part,") and "Open ports (1): port" in alone


def test_an_infinite_value_leaves_the_others_their_digits():
    def equations(self):
        yield self.x == 0.25 / time

    page = Page(assemble(component(equations, x=Variable())).simulate(2))
    assert ["x", "inf", "0.125", "0.125", "inf"] in page.rows


def test_a_fit_says_what_the_data_leave_open(model):
    times = np.linspace(0, 1, 20)
    runs = [Run(times, measured={"rotor.speed": 20 - 5 * times + 0.01 * np.cos(90 * times)})]
    row = Page(fit(model, runs, parameters={"brake.limit": 20})).rows[1]
    assert row[0] == "brake.limit" and float(row[3]) < 10 < float(row[4])
    page = Page(fit(model, runs, parameters={"brake.limit": 20, "rotor.inertia": 2}))
    assert page.rows[1][-1] == "not identifiable" and "cannot separate" in page.text


def test_a_solution_shows_its_cost_and_controls(model):
    problem = OptimalControl(model, {"brake.limit": (0, 40)}, horizon=(0.1, 5))
    problem.minimize(problem.duration)
    problem.subject_to(problem.final("rotor.speed") == 10)
    rows = {row[0]: row[1:] for row in Page(problem.solve(intervals=10)).rows if row}
    assert float(rows["cost"][0]) == pytest.approx(0.5, rel=1e-3)
    assert float(rows["brake.limit"][-1]) == pytest.approx(40, rel=1e-3)


def test_a_large_system_has_a_small_display():
    system = braked_rotor()
    system.discs = [rotational.Inertia(inertia=1) for _ in range(1000)]
    system.connect(system.rotor.port, *(disc.port for disc in system.discs))
    assert len(system._repr_html_()) < 50_000 and "and 802 more" in Page(system).text
