"""The result of a coast-down study."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import matplotlib.pyplot as plt

from acausal.files import replacing
from components.units import GRAVITY
from components.vehicle import RoadLoadBody
from systems.coastdown import plots, report
from systems.coastdown.bands import SpeedBand
from systems.coastdown.coast import Coast
from systems.coastdown.coefficients import Coefficients, Conditions
from systems.coastdown.estimate import Estimate
from systems.logs import Log

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class Coastdown:
    """The road load a + b v + c v^2 in SI, on level ground, as measured. Printing it gives a report.

    `runs` are the coasts used and `dropped` those refused. `bands` is filled by the window method.
    """

    method: str
    conditions: Conditions
    estimates: Sequence[Estimate]
    warnings: list[str]
    runs: Sequence[Coast] = ()
    dropped: Sequence[Coast] = ()
    bands: Sequence[SpeedBand] = ()
    logs: Sequence[Log] = ()

    @property
    def coefficients(self) -> Coefficients:
        """(a, b, c), with `.wltp`, `.epa` and `.force(speed)`."""
        return self.estimates[0].coefficients

    @property
    def a(self) -> float:
        return self.coefficients.a

    @property
    def b(self) -> float:
        return self.coefficients.b

    @property
    def c(self) -> float:
        return self.coefficients.c

    @property
    def terms(self) -> int:
        return 3 if self.b else 2

    def _interval(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lows, highs = zip(*(estimate.interval(weights) for estimate in self.estimates), strict=True)
        return np.array(lows).min(axis=0), np.array(highs).max(axis=0)

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """95 %, for a, b, c, and a fitted grade and wind. Where b was found unresolved, they allow for any b
        that the runs permit."""
        lows, highs = self._interval(np.eye(3))
        lows = np.maximum(lows, [0, -np.inf, 0])
        found = dict(zip("abc", zip(lows.tolist(), highs.tolist(), strict=True), strict=True))
        return found | {
            name: (v - margin, v + margin) for name, (v, margin) in self.estimates[0].others.items()
        }

    def force(self, speed: Any) -> Any:
        return self.coefficients.force(np.asarray(speed, dtype=float))

    def force_band(self, speed: Any) -> tuple[np.ndarray, np.ndarray]:
        """The low and high end of the force's 95 % interval at each speed."""
        speeds = np.asarray(speed, dtype=float)
        low, high = self._interval(speeds.ravel() ** np.arange(3)[:, None])
        return low.reshape(speeds.shape), high.reshape(speeds.shape)

    @property
    def speed_range(self) -> tuple[float, float]:
        """The speeds between which the force was measured."""
        speeds = [band.speed for band in self.bands] or [v for run in self.runs for v in run.speed[[0, -1]]]
        return float(min(speeds)), float(max(speeds))

    @property
    def grade(self) -> float | None:
        """The fitted angle of the track (rad), uphill for the first run."""
        return self.estimates[0].others.get("grade", (None,))[0]

    @property
    def wind(self) -> float | None:
        """The fitted steady wind (m/s), a headwind for the first run."""
        return self.estimates[0].others.get("wind", (None,))[0]

    @property
    def rolling_coefficient(self) -> float:
        return self.a / (self.conditions.mass * GRAVITY)

    @property
    def drag_area(self) -> float:
        """Drag coefficient times frontal area (m^2)."""
        return 2 * self.c / self.conditions.air_density

    @property
    def corrected(self) -> Coefficients | None:
        """At 20 °C, 100 kPa, no wind and the test mass, if any of those conditions was given."""
        given = self.conditions
        wind = given.wind if self.method == "window" else None  # A simulation has the wind in it.
        if given.temperature is given.pressure is given.test_mass is wind is None:
            return None
        ratio = (given.test_mass or given.mass) / given.mass
        return self.coefficients.at_reference(given.temperature, given.pressure, wind or 0.0, ratio)

    def body(self, **values: Any) -> RoadLoadBody:
        """A body that coasts as the vehicle did. The rotating parts add to its mass, not its weight."""
        gravity = GRAVITY * self.conditions.mass / self.conditions.inertia
        own = {"mass": self.conditions.inertia, "gravity": gravity, **self.coefficients._asdict()}
        return RoadLoadBody(**own | values)

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, in SI but for `wltp` and `epa`."""

        def window(coast: Coast) -> dict[str, Any]:
            found = {"log": coast.log, "start": coast.start, "end": coast.end, "direction": coast.direction}
            found |= {"start_speed": float(coast.speed[0]), "end_speed": float(coast.speed[-1])}
            if coast.fitted is not None:
                found["rms"] = float(np.std(coast.speed - coast.fitted))
            return found | ({"reason": coast.reason} if coast.reason else {})

        def finite(value: float) -> float | None:
            return value if np.isfinite(value) else None

        return {
            "format": FORMAT,
            **self.coefficients._asdict(),
            "intervals": {name: list(map(finite, ends)) for name, ends in self.intervals.items()},
            "terms": self.terms,
            "method": self.method,
            "mass": self.conditions.mass,
            "rotating_mass": self.conditions.rotating_mass,
            "wltp": dict(zip(("f0", "f1", "f2"), self.coefficients.wltp, strict=True)),
            "epa": dict(zip("ABC", self.coefficients.epa, strict=True)),
            "rolling_coefficient": self.rolling_coefficient,
            "drag_area": self.drag_area,
            "grade": self.grade,
            "wind": self.wind,
            "corrected": self.corrected and self.corrected._asdict(),
            "runs": [window(coast) for coast in self.runs],
            "dropped": [window(coast) for coast in self.dropped],
            "bands": [
                band._asdict()
                | {"pairs": list(band.pairs), "precision": finite(band.precision), "passes": band.passes}
                for band in self.bands
            ],
            "warnings": list(self.warnings),
        }

    def plot(self, axes: Any = None) -> Any:
        """The force curve, the logs with the coasts marked, and each run. Returns the matplotlib axes.

        Given one of `axes` it draws the force, and given two also the logs. Each run takes two more.
        """
        return plots.draw(self, plots.panels(self, plt.figure(layout="none")) if axes is None else axes)

    def to_html(self, file: str | os.PathLike | None = None) -> str:
        """The report with its plots as one page that needs no other file. Writes it, if `file` is given."""
        page = report.as_html(self)
        if file is not None:
            with replacing(file) as scratch:
                scratch.write_text(page, encoding="utf-8")
        return page

    def __repr__(self) -> str:
        return report.as_text(self)
