"""The energy that a cycle demands at the wheels."""

import functools
from typing import Any, NamedTuple

import numpy as np
from casadi import fmax

from acausal import Equations, Model, Series, System, Variable, assemble, der
from components.vehicle import KinematicBody
from systems.driving.cycles import drive_cycle


class CycleEnergy(NamedTuple):
    """In joules: the work against the road load, and the work of the tractive force while it drives."""

    road_load: float
    positive: float


class _Meter(System):
    road_load = Variable(unit="J", nominal=1e4)
    positive = Variable(unit="J", nominal=1e4)

    def build(self) -> None:
        self.body = KinematicBody()

    def equations(self) -> Equations:
        yield der(self.road_load) == self.body.road_power
        yield der(self.positive) == fmax(self.body.power, 0)


@functools.cache
def _meter() -> Model:
    return assemble(_Meter())


def road_load_energy(cycle: Any, *, mass: Any, a: Any, b: Any, c: Any) -> CycleEnergy:
    """The energies of a body with the road load a + b v + c v^2 that follows the cycle exactly."""
    cycle = drive_cycle(cycle)
    slopes = np.r_[np.diff(cycle.speed) / np.diff(cycle.time), 0]
    inputs = {
        "body.speed": Series(cycle.time, cycle.speed),
        "body.acceleration": Series(cycle.time, slopes, hold=True),
        "body.grade": 0.0 if cycle.grade is None else Series(cycle.time, cycle.grade),
    }
    parameters = {"body.mass": mass, "body.a": a, "body.b": b, "body.c": c}
    result = _meter().simulate(cycle.time[[0, -1]], parameters=parameters, inputs=inputs)
    return CycleEnergy(float(result["road_load"][-1]), float(result["positive"][-1]))
