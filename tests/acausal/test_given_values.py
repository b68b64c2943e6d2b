"""What users give or edit takes effect as meant, or is refused."""

import math

import numpy as np
import pandas
import pytest

from acausal import (
    Component,
    DataError,
    Input,
    ModelError,
    Parameter,
    Series,
    System,
    Variable,
    assemble,
    der,
    time,
)
from tests.acausal.parts import (
    driveline,
)


class Tank(Component):
    flow, shares = Input(1.0), Parameter([1.0, 2.0])
    level = Variable()

    def equations(self):
        yield der(self.level) == self.flow * self.shares[0]


class Farm(System):
    def build(self):
        self.tanks = [Tank(start={"level": 1}), Tank(start={"level": 2})]


def test_editing_the_start_values_of_a_built_part():
    farm = Farm()
    farm.tanks[0].start["level"] = 5
    del farm.tanks[1].start["level"]
    result = assemble(farm).simulate(1)
    assert (result["tanks[0].level"][0], result["tanks[1].level"][0]) == (5, 0)
    assert farm.tanks[0].start == {"level": 5}


def test_a_list_of_parts_grows_or_refuses():
    farm = System()
    farm.tanks = [Tank()]
    farm.tanks.extend([Tank(), Tank()])
    assert len(assemble(farm).states) == 3
    for edit in lambda parts: parts.pop(), lambda parts: parts.insert(0, Tank()):
        with pytest.raises(ModelError, match="Assign a new list"):
            edit(farm.tanks)


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("3 kNm", "N*m", 3000),
        ("2 rad/Nm", "rad/(N*m)", 2),
        ("2 Nms/rad", "N*m*s/rad", 2),
        ("2 kNs/m", "N*s/m", 2000),
        ("1.2 kg/dm3", "kg/m^3", 1200),
        ("2 PS", "W", 2 * 75 * 9.80665),
    ],
)
def test_units_as_engineers_write_them(text, unit, expected):
    assert Parameter(text, unit=unit).default == pytest.approx(expected)


def test_a_value_that_equals_the_default_is_still_set():
    assert (Tank(flow=1).is_set("flow"), Tank().is_set("flow")) == (True, False)


def test_a_shared_list_of_numbers_cannot_be_edited_in_place():
    with pytest.raises(ValueError, match="read-only"):
        Tank().shares[0] = 5


@pytest.mark.parametrize(
    "times",
    [
        pandas.to_timedelta([0, 1, 2], unit="s"),
        np.array([0, 1000, 2000], "m8[ms]"),
        pandas.date_range("2024-05-01", periods=3, freq="s"),
        pandas.Series(pandas.date_range("2024-05-01", periods=3, freq="s", tz="UTC")),
    ],
)
def test_durations_and_dates_count_in_seconds(times):
    result = assemble(Tank()).simulate(times, inputs={"flow": Series(times, [0, 1, 2])})
    assert result["level"] == pytest.approx([0, 0.5, 2])


@pytest.mark.parametrize(
    ("values", "message"), [(np.ma.masked_equal([1, -999], -999), "row 2"), (np.array([1, 2j]), "complex")]
)
def test_masked_and_complex_data_is_refused(values, message):
    with pytest.raises(DataError, match=message):
        Series([0, 1], values)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"parameters": [1]}, "takes a dictionary"),
        ({"start": 3}, "takes a dictionary"),
        ({"sensitivities": True}, "list of paths"),
        ({"parameters": {"shares[0]": time}}, "Only an input"),
    ],
)
def test_arguments_of_the_wrong_kind(arguments, message):
    with pytest.raises(ModelError, match=message):
        assemble(Tank()).simulate(1, **arguments)


@pytest.mark.parametrize(
    ("path", "value"), [("body.mass", -1), ("tire0.radius", 0), ("motor.inertia", math.nan)]
)
def test_a_value_out_of_range_is_refused_in_a_run_and_on_a_part(path, value):
    system = driveline()
    with pytest.raises(ModelError, match=path):
        assemble(system).simulate(1, parameters={path: value})
    part, name = path.split(".")
    with pytest.raises(ModelError, match=name):
        setattr(getattr(system, part), name, value)
