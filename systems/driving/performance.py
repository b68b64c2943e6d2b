"""Acceleration, top speed, gradeability and braking, each from a simulated test."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from acausal import (
    Component,
    Equations,
    Input,
    Model,
    ModelError,
    Parameter,
    Ranking,
    Result,
    Series,
    SimulationError,
    assemble,
    report,
    stop_when,
    time,
)
from acausal.analysis.ranking import Among, ranking_of
from acausal.errors import near_matches
from acausal.language.units import magnitude, magnitudes
from components import translational
from components.units import GRAVITY, KMH
from systems.driving.car import Car
from systems.driving.cars import ElectricCar
from systems.driving.cycles import MAX_SPEED
lazy from systems.driving.plots import plot_traction

SURFACES = {"dry": 1.0, "wet": 0.82, "snow": 0.3, "ice": 0.1}
"""Each road's friction over that of a dry one."""
_FLAT_OUT = 1e7  # N: more than any powertrain gives.
_RANKED = (
    *("mass", "drag_coefficient", "rolling_resistance", "final_drive", "driveline_efficiency"),
    *("tire_friction", "front_weight", "cg_height"),
    *("motor.max_torque", "motor.max_power", "engine.max_torque", "engine.max_power", "engine.inertia"),
)
_STILL = 1e-3
_LONGEST = 400.0
_FULL_PEDAL = 1.6  # Times the tires' grip on a dry road: enough to lock both axles.


@dataclass(frozen=True)
class Figure:
    """A test's `value` in SI: the final one of `path` in `result`, or NaN if the car never got there."""

    name: str
    value: float
    path: str
    result: Result = field(repr=False)

    def gradient(self, parameters: Sequence[str]) -> dict[str, float]:
        """The derivatives by parameters, from one reverse sweep."""
        return self._finished().gradient(self.path, parameters)

    def ranking(self, among: Among | None = None) -> Ranking:
        """Which parameters move the figure most. By default, the car's main ones."""
        among = among or [path for path in _RANKED if self.result.parameters.get(path)]
        return replace(ranking_of(self._finished(), self.path, among), figure=self.name)

    def _finished(self) -> Result:
        if math.isnan(self.value):
            raise SimulationError(f"The car did not finish the test, so the {self.name} has no gradient.")
        return self.result


class TractionCurve(NamedTuple):
    """The most force at the road (N) against speed (m/s) in one gear, whatever the grip."""

    speed: np.ndarray
    force: np.ndarray


class _Finish(Component):
    """Ends a test when `value` leaves the range from `low` to `high`."""

    value = Input(description="What is watched")
    low = Parameter(-1e9, description="The run ends below this")
    high = Parameter(1e9, description="The run ends above this")

    def equations(self) -> Equations:
        yield stop_when(self.value < self.low, name="below")
        yield stop_when(self.value > self.high, name="above")
        yield report("time", time, "s", "Time; at a stop it has the derivatives of the located time")


class Performance:
    """Tests of one car. Each model is assembled once, so further tests and `parameters` are cheap."""

    def __init__(self, car: Car | None = None, *, surface: str | None = None) -> None:
        car = ElectricCar() if car is None else car
        if not isinstance(car, Car):
            raise ModelError(f"Performance takes a ready car, not {car!r}.")
        if surface not in (None, *SURFACES):
            raise ModelError(f"There is no surface {surface!r}.{near_matches(str(surface), SURFACES)}")
        self.car = car.copy(driver=None, **({"grip": SURFACES[surface]} if surface else {}))

    @functools.cached_property
    def track(self) -> Model:
        """The car, in a run that ends when its speed leaves the range `finish.low` to `finish.high`."""
        car = self.car.copy()
        car.finish = _Finish(value=car.speed)
        return assemble(car)

    def _run(
        self,
        speed: float,
        test: Mapping[str, Any],
        parameters: Mapping[str, Any] | None,
        stop: float = _LONGEST,
    ) -> Result:
        return self.track.simulate(stop, parameters={**test, **(parameters or {})}, start={"speed": speed})

    def acceleration_time(
        self, to: Any = 100 * KMH, start: Any = 0.0, parameters: Mapping[str, Any] | None = None
    ) -> Figure:
        """The time to a speed at full throttle. A combustion engine begins at idle, with its clutch open."""
        low, high = _speed(start), _speed(to)
        if high <= low:
            raise ModelError(f"The speed to reach, {to!r}, must be above the one at the start, {start!r}.")
        result = self._run(low, {"traction": _FLAT_OUT, "finish.high": high}, parameters)
        return _at_stop(f"time from {low / KMH:.0f} to {high / KMH:.0f} km/h", "finish.time", result)

    def top_speed(self, parameters: Mapping[str, Any] | None = None) -> Figure:
        """The highest speed in 400 s at full throttle."""
        return self._flat_out(parameters) if parameters else self._top

    def _flat_out(self, parameters: Mapping[str, Any] | None) -> Figure:
        result = self._run(0, {"traction": _FLAT_OUT}, parameters)
        speed = result["speed"]
        if speed[-1] < speed.max() - 1e-3 and speed.argmax():  # as when the battery runs down
            result = self._run(0, {"traction": _FLAT_OUT}, parameters, result.time[speed.argmax()])
        return Figure("top speed", float(result["speed"][-1]), "speed", result)

    def stopping_distance(
        self, start: Any = 100 * KMH, parameters: Mapping[str, Any] | None = None
    ) -> Figure:
        """The distance to rest with the brake pedal fully down from the first moment."""
        values = {**self.track.parameters, **(parameters or {})}
        mass, friction = magnitude(values["mass"], "kg", "mass"), values["tire_friction"]
        grip = max(magnitude(values.get("grip", 1.0), "", "grip"), 1)
        force = _FULL_PEDAL * GRAVITY * mass * magnitude(friction, "", "tire_friction") * grip
        pedal = {"braking": force, "finish.low": _STILL}
        result = self._run(_speed(start), pedal, parameters)
        return _at_stop("stopping distance", "position", result)

    @functools.cached_property
    def _top(self) -> Figure:
        return self._flat_out(None)

    @functools.cached_property
    def traction_curves(self) -> list[TractionCurve]:
        """For each gear, as measured on a dynamometer that raises the speed slowly."""
        car = self.car.copy(traction=_FLAT_OUT, grip=100.0)
        top = 1.15 * max(self._top.value, 10)
        car.rollers = translational.SpeedSource(speed=Series([0, 3, 63], [0.01, 0.01, top]))
        car.connect(car.rollers.port, car.body.front)
        model, curves = assemble(car), []
        gears = sum(path.startswith("schedule.ratios[") for path in model.parameters)
        for gear in range(1, max(gears, 1) + 1):
            held = {"schedule.gear": gear, "schedule.waiting": 1e3} if gears else {}
            result = model.simulate(np.r_[0, np.linspace(3, 63, 601)], start=held, tolerance=1e-5)
            speed, force = result["speed"][1:], result["wheel_force"][1:]
            useful = force > 0
            if gear > 1:  # leave out where the clutch slips
                useful &= np.abs(result["transmission.slip"][1:]) < 1e-3
            curves.append(TractionCurve(speed[useful], force[useful]))
        return curves

    def resistance(self, speed: Any, grade: Any = 0.0) -> Any:
        """The force that holds a speed (m/s) on a grade (rise over run)."""
        result, angle = self._top.result, np.arctan(magnitudes(grade, "", "A grade"))
        speed = magnitudes(speed, "m/s", "A speed")
        a, b, c = (result[f"road_load.{name}"][0] for name in "abc")
        return a * np.cos(angle) + b * speed + c * speed**2 + self.car.mass * GRAVITY * np.sin(angle)

    @property
    def grip_limit(self) -> float:
        """The most force that traction control allows on a level road."""
        result = self._top.result
        return float(result["traction_limit"][0] / np.cos(result["grade"][0]))

    def gradeability(self, speed: Any = 20 * KMH) -> float:
        """The steepest grade (rise over run) on which the car holds a speed in its best gear. NaN if none."""
        v = _speed(speed)
        curves = [curve for curve in self.traction_curves if len(curve.speed)]
        most = max((np.interp(max(v, 0.01), *curve, left=0, right=0) for curve in curves), default=0)
        angles = np.linspace(0, 1.5, 1501)
        lacking = self.resistance(v, np.tan(angles)) - np.minimum(most, self.grip_limit * np.cos(angles))
        return math.tan(np.interp(0, np.maximum.accumulate(lacking), angles, left=math.nan))

    def plot(self, axes: Any = None) -> Any:
        """The force in each gear against the resistance on several grades. Returns the matplotlib axes."""
        return plot_traction(self, axes)


def _at_stop(name: str, path: str, result: Result) -> Figure:
    return Figure(name, float(result[path][-1]) if result.stopped else math.nan, path, result)


def _speed(value: Any) -> float:
    speed = magnitude(value, "m/s", "A speed")
    if not 0 <= speed <= MAX_SPEED:
        raise ModelError(f"A speed must be from 0 to {MAX_SPEED:g} m/s, not {value!r}.")
    return speed
