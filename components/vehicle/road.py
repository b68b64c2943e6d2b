"""The road: grade, wind and friction against time or distance."""

import math
from typing import Any, Self

import numpy as np
from casadi import atan

from acausal import (
    Component,
    DataError,
    Equations,
    Expression,
    Input,
    ModelError,
    Output,
    Parameter,
    Series,
    Table,
)
from components.shapes import look_up
from components.vehicle.laws import in_unit


def percent_grade(percent: Expression) -> Expression:
    """The angle in radians of a road that rises `percent` m in 100 m of level distance."""
    if isinstance(percent, Table):
        raise ModelError("percent_grade() takes numbers or an expression. Use Road(grade_percent=...).")
    rise = in_unit(percent, "percent", "A grade") / 100
    return np.arctan(rise) if isinstance(rise, np.ndarray) else atan(rise)


class Road(Component):
    """Gives the grade, the wind and the friction at a position.

    Each of `grade`, `grade_degrees`, `grade_percent`, `wind` and `friction` takes a number, a `Series` or an
    expression of time, or a `Table` of distance, which becomes the parameter `<name>_profile`.
    Grades add up, as do winds; frictions multiply.
    """

    position = Input(unit="m", description="Position of the vehicle's centre of mass")
    grade = Input(0.0, unit="rad", above=-math.pi / 2, below=math.pi / 2, description="Uphill angle")
    grade_degrees = Input(0.0, unit="deg", above=-90, below=90, description="Uphill angle")
    grade_percent = Input(0.0, unit="percent", description="Rise over level distance")
    wind = Input(0.0, unit="m/s", description="Wind along the road; a tailwind is positive")
    friction = Input(1.0, min=0, description="Friction relative to that of the tires' data")
    grade_profile = Parameter(
        0.0, unit="rad", above=-math.pi / 2, below=math.pi / 2, description="By distance"
    )
    grade_degrees_profile = Parameter(0.0, unit="deg", above=-90, below=90, description="By distance")
    grade_percent_profile = Parameter(0.0, unit="percent", description="By distance")
    wind_profile = Parameter(0.0, unit="m/s", description="By distance")
    friction_profile = Parameter(1.0, min=0, description="By distance")
    front_distance = Parameter(0.0, unit="m", description="How far the front axle is ahead of the position")
    rear_distance = Parameter(0.0, unit="m", description="How far the rear axle is behind the position")
    angle = Output(unit="rad", description="The grade, for a body")
    wind_speed = Output(unit="m/s", description="The wind, for a body")
    front_friction = Output(description="The friction scale under the front axle")
    rear_friction = Output(description="The friction scale under the rear axle")

    def __init__(self, **values: Any) -> None:
        def place(name: str, value: Any) -> str:
            by_distance = isinstance(value, Table) and not isinstance(value, Series)
            return f"{name}_profile" if by_distance and f"{name}_profile" in self.declarations else name

        super().__init__(**{place(name, value): value for name, value in values.items()})

    @classmethod
    def from_elevation(
        cls, distance: Any, elevation: Any, *, horizontal: bool = False, **values: Any
    ) -> Self:
        """A road of straight pieces through heights in m, which is level beyond its ends.

        `distance` is along the road, as an odometer gives it, or `horizontal`, as a map does.
        """
        profile = Table(distance, elevation)
        places, rises = profile.grid, np.diff(profile.values)
        if len(places) < 2:
            raise DataError("An elevation profile needs at least two points.")
        if horizontal:
            places = places[0] + np.r_[0, np.cumsum(np.hypot(np.diff(places), rises))]
        sines = rises / np.diff(places)
        for row in np.flatnonzero(np.abs(sines) >= 1):
            raise DataError(
                f"The elevation changes by more than the distance from row {row + 1} to row {row + 2}. "
                "Are both in metres?"
            )
        grade = Table(np.r_[places[0] - 1, places], np.r_[0, np.arcsin(sines), 0], method="hold")
        return cls(grade_profile=grade, **values)

    def equations(self) -> Equations:
        def here(name: str) -> Expression:
            return getattr(self, name) + look_up(getattr(self, f"{name}_profile"), self.position)

        def grip(offset: Expression) -> Expression:
            return self.friction * look_up(self.friction_profile, self.position + offset)

        angle = here("grade") + here("grade_degrees") * math.pi / 180 + percent_grade(here("grade_percent"))
        yield self.angle == angle
        yield self.wind_speed == here("wind")
        yield self.front_friction == grip(self.front_distance)
        yield self.rear_friction == grip(-self.rear_distance)
