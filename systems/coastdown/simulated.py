"""Estimates the road load by fitting a simulated coast to each measured one."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from casadi import fabs

from acausal import (
    Component,
    Equations,
    Input,
    Model,
    Parameter,
    Series,
    System,
    TranslationalPort,
    assemble,
    lost,
)
from acausal.analysis.fitting import Fit, Run, fit
from components.units import GRAVITY
from components.vehicle import RoadLoadBody
from systems.coastdown.coast import Coast, averaged
from systems.coastdown.coefficients import Coefficients, Conditions
from systems.coastdown.estimate import Estimate
from systems.coastdown.finding import STEP
from systems.coastdown.selection import Summary


class WindDrag(Component):
    """What a headwind adds to the drag c v^2 of still air."""

    port = TranslationalPort("The vehicle")
    c = Parameter(unit="N*s^2/m^2", description="Drag per squared air speed")
    wind = Input(unit="m/s", description="Headwind")

    def equations(self) -> Equations:
        v, air = self.port.speed, self.port.speed + self.wind
        yield self.port.force == self.c * (air * fabs(air) - v * fabs(v))
        yield lost(self.port.force * v)


class Coasting(System):
    """A vehicle in neutral on a straight track, which it takes in either direction."""

    mass = Parameter(1200.0, unit="kg", above=0, description="Mass that has weight")
    inertia = Parameter(1200.0, unit="kg", above=0, description="Mass with that of the rotating parts")
    a = Parameter(196.0, unit="N", min=0, description="Constant resistance")
    b = Parameter(0.0, unit="N*s/m", description="Resistance per speed")
    c = Parameter(0.389, unit="N*s^2/m^2", min=0, description="Resistance per squared air speed")
    direction = Parameter(1.0, description="1 along the track, -1 against it")
    grade = Parameter(0.0, unit="rad", min=-0.3, max=0.3, description="The track's angle, uphill along it")
    wind = Parameter(0.0, unit="m/s", min=-30, max=30, description="Steady headwind along the track")
    measured_grade = Input(0.0, unit="rad", description="Further angle, uphill for the vehicle")
    measured_wind = Input(0.0, unit="m/s", description="Further headwind for the vehicle")

    def build(self) -> None:
        grade, gravity = self.direction * self.grade + self.measured_grade, GRAVITY * self.mass / self.inertia
        self.body = RoadLoadBody(self.inertia, self.a, self.b, self.c, grade, gravity=gravity)
        self.air = WindDrag(c=self.c, wind=self.direction * self.wind + self.measured_wind)
        self.connect(self.body.port, self.air.port)


@functools.cache
def _model() -> Model:
    return assemble(Coasting())


def _run(coast: Coast, fixed: dict[str, float]) -> Run:
    measured = {"measured_grade": coast.channels.get("grade")}
    if "air_speed" in coast.channels:
        measured["measured_wind"] = coast.channels["air_speed"] - coast.speed
    inputs = {name: Series(*averaged(coast.time, v, STEP)) for name, v in measured.items() if v is not None}
    parameters = {**fixed, "direction": coast.direction or 1}
    return Run(coast.time, {"body.speed": coast.speed}, inputs=inputs, parameters=parameters, name=str(coast))


def _margin(found: Fit, weights: np.ndarray) -> Any:
    return found.margin({name: row for name, row in zip("abc", weights, strict=True) if name in found.values})


def simulated_estimate(coasts: Sequence[Coast], conditions: Conditions, terms: int) -> Estimate:
    constant, quadratic = np.median([(s.constant, s.quadratic) for s in map(Summary.of, coasts)], axis=0)
    guesses = {"a": max(constant, 0.02) * conditions.inertia, "c": max(quadratic, 2e-5) * conditions.inertia}
    guesses |= {"b": 0.0} if terms == 3 else {}
    fixed = {"mass": conditions.mass, "inertia": conditions.inertia}
    for name, channel in (("grade", "grade"), ("wind", "air_speed")):
        if channel not in coasts[0].channels:
            if (known := getattr(conditions, name)) is not None:
                fixed[name] = known
            elif len({coast.direction for coast in coasts}) > 1:
                guesses[name] = 0.0
    runs = [_run(coast, fixed) for coast in coasts]
    found = fit(_model(), runs, guesses, ["body.speed"], restarts=False)
    values = found.values
    return Estimate(
        Coefficients(values["a"], values.get("b", 0.0), values["c"]),
        functools.partial(_margin, found),
        {
            name: (values[name], float(found.margin({name: 1})))
            for name in ("grade", "wind")
            if name in values
        },
        [predicted["body.speed"] for predicted in found.predicted],
    )
