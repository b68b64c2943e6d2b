"""Drives a car over a cycle, and reports what that took."""

import functools
import math
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
lazy import pandas

from acausal import Model, ModelError, ModelWarning, Ranking, Result, assemble
from acausal.analysis.ranking import Among, ranking_of
from components.units import KMH
from systems.driving.car import Car
from systems.driving.cars import ElectricCar
from systems.driving.cycles import Cycle, drive_cycle
from systems.driving.ratings import Ratings, trace_ratings
lazy from systems.driving.plots import plot_drive

ALLOWED_ERROR = 2 * KMH
TOLERANCE = 1e-3
"""Each second ends a step, so consumption still differs from its converged value by under 0.1 %."""
_RANKED = (
    *("mass", "drag_coefficient", "rolling_resistance", "final_drive", "driveline_efficiency", "accessories"),
    *("motor.efficiency", "motor.regeneration", "battery.resistance"),
    *("engine.friction", "engine.indicated_efficiency", "engine.accessories", "engine.idle_speed"),
)
_SINKS = {
    "air drag": ("body",),
    "rolling resistance": ("rolling", "linear_drag"),
    "tire slip": ("tire",),
    "friction brakes": ("brake",),
    "clutch": ("transmission",),
    "driveline": ("gear", "front_shaft", "rear_shaft", "rim"),
    "accessories": ("accessory_load",),
}


class Miss(NamedTuple):
    """A stretch (s) in which the speed is over 2 km/h off. The worst `error` is negative if too slow."""

    start: float
    end: float
    error: float


def drive(
    car: Car | Model | None = None,
    cycle: Any = "wltc",
    *,
    parameters: Mapping[str, Any] | None = None,
    tolerance: float = TOLERANCE,
    native: bool | None = None,
    audit: bool = False,
) -> Drive:
    """Drive a cycle, given as for `drive_cycle`. It warns if the car cannot follow.

    For many runs, pass `assemble(car.with_driver())` in place of the car, and change it through `parameters`.
    With `audit`, the run also integrates each part's energy, so that `breakdown` needs no second run.
    """
    car, cycle = ElectricCar() if car is None else car, drive_cycle(cycle)
    model = assemble(car.with_driver()) if isinstance(car, Car) else car
    if not (isinstance(model, Model) and "driver.target" in model.inputs):
        raise ModelError(f"drive() takes a ready car or assemble(car.with_driver()), not {car!r}.")
    result = model.simulate(
        _output_times(cycle),
        parameters=parameters,
        inputs=cycle.inputs,
        tolerance=tolerance,
        native=native,
        energy=audit,
    )
    found = Drive(cycle, result)
    if found.misses:
        warnings.warn(found.describe_misses(), ModelWarning, stacklevel=2)
    return found


def _output_times(cycle: Cycle) -> np.ndarray:
    """The cycle's rows, and each second between rows that are far apart."""
    gaps = np.flatnonzero(np.diff(cycle.time) > 1.5)
    between = [np.arange(cycle.time[k] + 1, cycle.time[k + 1] - 0.25) for k in gaps]
    return np.unique(np.concatenate([cycle.time, *between])) if between else cycle.time


class Drive:
    """A driven cycle, in SI units. `result` has every quantity of the run."""

    def __init__(self, cycle: Cycle, result: Result) -> None:
        self.cycle, self.result = cycle, result
        self.error, position, energy = (result[path] for path in ("driver.error", "position", "energy"))
        self.distance = float(position[-1] - position[0])
        self.energy = float(energy[-1] - energy[0])
        """Taken from the battery's cells, or as the heating value of the fuel."""

    @property
    def consumption(self) -> float:
        """Energy over distance, in J/m. It is NaN if the car did not move."""
        return self.energy / self.distance if self.distance > 0.01 else math.nan

    @property
    def wall_consumption(self) -> float | None:
        """For a battery car, the same with the charging loss."""
        efficiency = self.result.parameters.get("charging_efficiency")
        return self.consumption / efficiency if efficiency else None

    @property
    def fuel(self) -> float | None:
        """For a combustion car, the fuel burnt in m^3."""
        return float(self.result["engine.fuel"][-1]) if "engine.fuel" in self.result else None

    @property
    def range(self) -> float:
        """How far a full battery or tank goes at this consumption."""
        if "usable_energy" not in self.result:
            return math.nan
        return (
            math.inf if self.consumption <= 0 else float(self.result["usable_energy"][0]) / self.consumption
        )

    @property
    def max_speed_error(self) -> float:
        return float(np.abs(self.error).max())

    @functools.cached_property
    def misses(self) -> list[Miss]:
        """Where the car was more than 2 km/h off the trace."""
        edges = np.flatnonzero(np.diff(np.abs(self.error) > ALLOWED_ERROR, prepend=False, append=False))
        time = self.result.time
        return [
            Miss(float(time[a]), float(time[b - 1]), float(max(self.error[a:b], key=abs)))
            for a, b in edges.reshape(-1, 2)
        ]

    def describe_misses(self, most: int = 5) -> str:
        worst = sorted(sorted(self.misses, key=lambda miss: -abs(miss.error))[:most])
        lines = [
            f"  {m.start:g} to {m.end:g} s: up to {abs(m.error) / KMH:.1f} km/h too "
            + ("slow" if m.error < 0 else "fast")
            for m in worst
        ]
        if len(self.misses) > most:
            lines.append(f"  and {len(self.misses) - most} smaller misses")
        if "battery.can_give" in self.result:
            left = self.result["battery.soc"] - self.result.parameters.get("battery.min_soc", 0)
            lines += [f"  The battery runs out at {t:g} s." for t in self.result.time[left < 0.005][:1]]
        head = f"The car cannot follow {self.cycle.name} within 2 km/h. The figures are for what it drove."
        return "\n".join([head, *lines]) if self.misses else ""

    @functools.cached_property
    def ratings(self) -> Ratings:
        """The ratings of SAE J2951, from the speed at the output times."""
        a, b, c = (float(self.result[f"road_load.{name}"][0]) for name in "abc")
        mass = self.result.parameters["mass"]
        return trace_ratings(self.cycle, self.result.time, self.result["speed"], mass=mass, a=a, b=b, c=c)

    @functools.cached_property
    def audit(self) -> pandas.DataFrame:
        """`result.energy()`: the balance of each part."""
        return self.result.energy()

    @functools.cached_property
    def breakdown(self) -> dict[str, float]:
        """Where the energy went, in joules, the largest first. It sums to `energy`."""
        table, found = self.audit.iloc[:-1], dict[str, float]()
        inside = table["lost"].groupby(lambda path: path.rpartition(".")[0]).sum()
        for path, lost in table["lost"].items():
            own = lost - inside.get(path, 0)
            name = path.rpartition(".")[2]
            label = next((label for label, names in _SINKS.items() if name in names), path.partition(".")[0])
            found[label] = found.get(label, 0) + float(own)
        top = [path for path in table.index if "." not in path and path != "battery"]
        found["height and motion"] = float(table["stored"][top].sum())
        least = 1e-7 * max(map(abs, found.values()))
        return {label: v for label, v in sorted(found.items(), key=lambda item: -item[1]) if abs(v) > least}

    def ranking(self, among: Among | None = None) -> Ranking:
        """Which parameters move the consumption most. By default, the car's main ones."""
        among = among or [path for path in _RANKED if self.result.parameters.get(path)]
        return ranking_of(self.result, "consumption", among)

    def plot(self, axes: Any = None) -> Any:
        """Speed, speed error, energy used and where it went. Returns the four matplotlib axes."""
        return plot_drive(self, axes)

    def __repr__(self) -> str:
        figures = f"{self.distance / 1e3:.3f} km, {self.consumption / 3.6:.1f} Wh/km"
        return f"<Drive {self.cycle.name}: {figures}, at most {self.max_speed_error / KMH:.2f} km/h off>"
