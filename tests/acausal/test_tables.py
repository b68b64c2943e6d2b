"""Tables and series: their values, their ends, and bad data."""

import math

import casadi
import numpy as np
import pint
import pytest
from pytest import approx
from scipy.interpolate import PchipInterpolator, RegularGridInterpolator

from acausal import (
    DataError,
    Parameter,
    Series,
    SimulationError,
    Table,
    Variable,
    assemble,
    der,
    time,
)
from tests.acausal.parts import component, final
from tests.checks import close


@pytest.mark.parametrize("count", [7, 500])
def test_tables_match_scipy(count):
    random = np.random.default_rng(1)
    grid, values = np.cumsum(random.uniform(0.1, 1, count)), random.normal(size=count)
    points = np.r_[random.uniform(grid[0], grid[-1], 200), grid]
    assert Table(grid, values)(points) == approx(np.interp(points, grid, values))
    assert Table(grid, values, method="pchip")(points) == approx(PchipInterpolator(grid, values)(points))
    assert Table(grid, values, method="hold")(points) == approx(
        values[np.searchsorted(grid, points, "right") - 1]
    )
    columns, matrix = np.array([0, 1, 3.0]), random.normal(size=(count, 3))
    across = random.uniform(-1, 4, len(points))
    expected = RegularGridInterpolator((grid, columns), matrix, bounds_error=False, fill_value=None)(
        np.c_[points, across]
    )
    assert Table((grid, columns), matrix, outside="extend")(points, across) == approx(expected)


def test_two_dimensional_table_entries_are_parameters():
    def equations(self):
        yield der(self.x) == self.map(time, 2.5)

    model = assemble(
        component(equations, x=Variable(), map=Table(([0, 1], [0, 2, 4]), [[0, 0, 0], [1, 2, 6]]))
    )
    result = model.simulate(1, sensitivities=["map[1,2]"])
    assert [result["x"][-1], result.derivative("x", "map[1,2]")[-1]] == approx([1.5, 0.125])


def test_casadi_interpolants_work_in_equations():
    curve = casadi.interpolant("curve", "bspline", [np.arange(6.0)], np.arange(6.0) ** 2)

    def equations(self):
        yield self.a == curve(time)
        yield self.b == self.gain * curve(self.a)
        yield der(self.x) == self.b

    model = assemble(component(equations, a=Variable(), b=Variable(), x=Variable(), gain=Parameter(1.0)))
    assert model.simulate(1, sensitivities=["gain"]).derivative("x", "gain")[-1] == approx(1 / 5)


def test_series_errors():
    with pytest.raises(DataError, match="row 3"):
        Series([0, 2, 1], [0, 0, 0])
    with pytest.raises(DataError, match="2 times but 3 values"):
        Series([0, 1], [0, 0, 0])


def torque_map(**options):
    return Table([0, 100, 200, 300, 400], [200, 200, 150, 100, 50], **options)


def swept(table):
    def equations(self):
        yield der(self.speed) == 100
        yield self.torque == self.curve(self.speed)

    return assemble(component(equations, speed=Variable(), torque=Variable(), curve=Parameter(table)))


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [200, 125, 50]), ({"outside": "extend"}, [200, 125, -50]), ({"method": "pchip"}, [200, 125, 50])],
)
def test_beyond_the_ends_of_a_table(options, expected, native):
    assert torque_map(**options)([50, 250, 600]) == close(expected)
    assert swept(torque_map(**options)).simulate([0, 0.5, 2.5, 6], native=native)["torque"][1:] == close(
        expected
    )


def test_leaving_a_strict_table_and_bad_rows_are_refused(native):
    with pytest.raises(SimulationError, match="curve covers 0 to 400, and is left at 400"):
        swept(torque_map(outside="error")).simulate(6, native=native)
    with pytest.raises(DataError, match="600 is outside.*0 to 400"):
        torque_map(outside="error")(600)
    with pytest.raises(DataError, match="row 3"):
        Table([0, 2, 1], [0, 0, 0])
    with pytest.raises(DataError, match="row 2"):
        Table([0, 1, 2], [0, math.nan, 0])


def test_tables_with_units_and_gaps():
    def curve(top):
        return Table([0, 1], pint.Quantity([0, top], "W"))

    part = component(lambda self: [self.x == self.k(time)], x=Variable(), k=Parameter(curve(2000), unit="kW"))
    assert [final(part, "x"), final(part, "x", parameters={"k": curve(3000)})] == approx([2, 3])
    assert Table([0, 1000], [0, 1])(pint.Quantity(0.5, "km")) == 0.5
    assert Table([0, 1], [3, 4])([np.nan, 1]) == approx([np.nan, 4], nan_ok=True)
    with pytest.raises(DataError, match="True or False"):
        Series([0, 1], [0, 1], "linear")
