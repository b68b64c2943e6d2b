"""Grade, wind and friction along a road."""

import math

import numpy as np
import pytest

from acausal import DataError, Series, System, Table, assemble, time
from components import Road, RoadLoadBody


def along(road):
    """The road under a vehicle at 10 m/s, every 50 m."""
    rig = System()
    rig.road = road.copy(position=10 * time)
    return assemble(rig).simulate([0, 5, 10, 15, 25])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"grade": "3 deg"}, [math.radians(3)] * 5),
        ({"grade_degrees": Series([0, 10], [0, 4])}, np.radians([0, 2, 4, 4, 4])),
        ({"grade_percent": Table([0, 100], [0, 20])}, np.arctan([0, 0.1, 0.2, 0.2, 0.2])),
        ({"grade": Table([0, 100], [0, 0.2])}, [0, 0.1, 0.2, 0.2, 0.2]),
    ],
)
def test_road_grade(values, expected):
    assert along(Road(**values))["road.angle"] == pytest.approx(expected)


def test_road_wind_and_friction():
    ice = Table([0, 51, 99], [1, 0.1, 1], method="hold")
    result = along(Road(wind=Table([0, 100], [0, -6]), friction=ice, front_distance=1.5, rear_distance=1.5))
    assert result["road.wind_speed"] == pytest.approx([0, -3, -6, -6, -6])
    assert result["road.front_friction"] == pytest.approx([1, 0.1, 1, 1, 1])
    assert result["road.rear_friction"] == pytest.approx([1, 1, 0.1, 1, 1])


def test_a_body_follows_an_elevation_profile():
    rig = RoadLoadBody().driven_by(speed=10)
    rig.road = Road.from_elevation([20, 100, 200], [300, 308, 303])
    rig.connect(rig.body.position, rig.road.position)
    rig.connect(rig.road.angle, rig.body.grade)
    assert assemble(rig).simulate([0, 2, 10, 15, 30])["body.elevation"] == pytest.approx(
        [0, 0, 8, 5.5, 3], abs=1e-6
    )
    assert along(Road.from_elevation([0, 160], [0, 120], horizontal=True))["road.angle"][3] == math.asin(0.6)
    with pytest.raises(DataError, match="row 2 to row 3"):
        Road.from_elevation([0, 1, 2], [0, 0.1, 30])
