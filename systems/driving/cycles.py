"""Drive cycles: the regulations' own, and users' files."""

import functools
import os
import re
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from acausal import DataError, Series
from acausal.errors import near_matches
from components.units import KMH, MPH
lazy from systems.logs import read_log

MAX_SPEED = 200.0
MAX_DURATION = 1e6
_LARGE_STEP = 0.8  # m/s^2
_REACHES = 0.1, 1.0  # s: how far ahead a driver anticipates a large step in slope, and a small one.

CYCLES = {
    "udds": ("UDDS", MPH),
    "ftp75": ("FTP-75", MPH),
    "hwfet": ("HWFET", MPH),
    "us06": ("US06", MPH),
    "wltc_class1": ("WLTC class 1", KMH),
    "wltc_class2": ("WLTC class 2", KMH),
    "wltc_class3a": ("WLTC class 3a", KMH),
    "wltc_class3b": ("WLTC class 3b", KMH),
    "nedc": ("NEDC", KMH),
}
"""Each standard cycle's title, and the unit of its table."""


@dataclass(frozen=True, eq=False)
class Cycle:
    """Speed (m/s) and road angle (rad, uphill) against time (s), linear between the rows."""

    time: np.ndarray
    speed: np.ndarray
    grade: np.ndarray | None = None
    name: str = "cycle"
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        speed = Series(self.time, self.speed)
        time = speed.times
        if len(time) < 2 or not np.diff(time).all() or time[-1] - time[0] > MAX_DURATION:
            raise DataError(f"{self.name} needs two or more rising times, within {MAX_DURATION:,.0f} s.")
        for row in np.flatnonzero((speed.values < 0) | (speed.values > MAX_SPEED))[:1]:
            raise DataError(
                f"{self.name}: the speed at {time[row]:g} s is {speed.values[row] / KMH:g} km/h, "
                f"but a cycle runs forward, at up to {MAX_SPEED / KMH:g} km/h."
            )
        grade = np.full(len(time), self.grade) if isinstance(self.grade, int | float) else self.grade
        grade = None if grade is None else Series(time, grade).values
        for name, value in (("time", time), ("speed", speed.values), ("grade", grade)):
            object.__setattr__(self, name, value)

    @property
    def duration(self) -> float:
        return float(self.time[-1] - self.time[0])

    @property
    def distance(self) -> float:
        return float(np.diff(self.time) @ (self.speed[1:] + self.speed[:-1]) / 2)

    @functools.cached_property
    def acceleration(self) -> Series:
        """The speed's slope with its steps made ramps, as a driver who looks ahead would follow it."""
        return _foreseen(self.time, self.speed)

    @functools.cached_property
    def _target(self) -> Series:
        return Series(self.time, self.speed)

    @property
    def inputs(self) -> dict[str, Series]:
        """The `inputs` that make a ready car with a driver follow this cycle."""
        grade = {} if self.grade is None else {"grade": Series(self.time, self.grade)}
        return {
            "driver.target": self._target,
            "driver.acceleration": self.acceleration,
            **grade,
        }

    def __repr__(self) -> str:
        return f"<Cycle {self.name}: {self.duration:g} s, {self.distance / 1000:.3f} km>"


def _foreseen(time: np.ndarray, speed: np.ndarray) -> Series:
    """Without steps, the solver has nothing to settle at each row, and no shaft is set ringing.

    Each ramp is centred on its step, so it changes the speed only while it lasts.
    """
    gaps, corners = np.diff(time), time[1:-1]
    slopes = np.diff(speed) / gaps
    steps = np.diff(slopes)
    reach = np.minimum(np.minimum(gaps[:-1], gaps[1:]), np.where(np.abs(steps) > _LARGE_STEP, *_REACHES))
    # Less a third of a ramp twice as wide, it cuts less from each peak. Near rest that would stir the car.
    wide = np.array([corners + k * reach for k in (-2, 0, 2)])
    sharp = (np.interp(wide, time, speed, 0, 0) > 0).all(axis=0) & (_snapped(wide, time)[1]).all(axis=0)
    centres, widths = np.r_[corners, corners[sharp]], np.r_[reach, 2 * reach[sharp]]
    jerks = np.r_[steps * (1 + sharp / 3), -steps[sharp] / 3] / (2 * widths)
    ends = _snapped(np.r_[centres - widths, centres + widths], time)[0]
    times, place = np.unique(np.r_[ends, time], return_inverse=True)
    jerk = np.cumsum(np.bincount(place[: len(ends)], np.r_[jerks, -jerks], len(times)))
    return Series(times, np.round(slopes[0] + np.r_[0, np.cumsum(jerk[:-1] * np.diff(times))], 9))


def _snapped(moments: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Moments within round-off of a row moved onto it, and which those are."""
    nearest = rows[np.searchsorted((rows[1:] + rows[:-1]) / 2, moments)]
    close = np.abs(nearest - moments) <= 8 * np.spacing(np.abs(rows).max())
    return np.where(close, nearest, moments), close


def drive_cycle(source: Any, **options: Any) -> Cycle:
    """A standard cycle by name, or one from a file or a data frame with time, speed and optionally grade.

    The names are those of `CYCLES`, in any case and spacing; "wltc" is class 3b. For a file, `options` go to
    `read_log`: `time`, `speed`, `time_unit`, `speed_unit`, `rate`, `sheet`.
    """
    if isinstance(source, Cycle):
        return source
    if isinstance(source, str):
        names = {_plain(name): name for name in CYCLES} | {"wltc": "wltc_class3b", "wltc3": "wltc_class3b"}
        if _plain(source) in names and not Path(source).is_file():
            return _standard(names[_plain(source)])
        if not (Path(source).suffix or os.path.exists(source)):
            raise DataError(
                f"There is no cycle or file called {source!r}.{near_matches(source.lower(), CYCLES)}"
            )
    log = read_log(source, **{"channels": {"grade": None}, "strict": True, **options})
    return Cycle(log.time, log.speed, log.channels.get("grade"), log.name, tuple(log.notes))


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]|class", "", name.lower())


@functools.cache
def _standard(name: str) -> Cycle:
    title, unit = CYCLES[name]
    if name == "ftp75":  # the UDDS, then its first 505 s again
        urban = _standard("udds").speed
        speed = np.r_[urban, urban[1:506]]
    else:
        text = (resources.files(__package__) / "tables" / f"{name}.txt").read_text()
        speed = np.array(text.partition("\n")[2].split(), dtype=float) * unit
    return Cycle(np.arange(len(speed)), speed, name=title)
