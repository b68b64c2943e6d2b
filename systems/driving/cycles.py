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
from systems.driving.units import KMH, MPH

MAX_SPEED = 200.0
MAX_DURATION = 1e6
_RAMP = 1.2  # m/s: the most that a step in slope, times the reach of its ramp, may be.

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
        grade = None if self.grade is None else Series(time, self.grade).values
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

    @property
    def inputs(self) -> dict[str, Series]:
        """The `inputs` that make a ready car with a driver follow this cycle."""
        grade = {} if self.grade is None else {"grade": Series(self.time, self.grade)}
        return {
            "driver.target": Series(self.time, self.speed),
            "driver.acceleration": self.acceleration,
            **grade,
        }

    def __repr__(self) -> str:
        return f"<Cycle {self.name}: {self.duration:g} s, {self.distance / 1000:.3f} km>"


def _foreseen(time: np.ndarray, speed: np.ndarray) -> Series:
    """Without steps, the solver has nothing to settle at each row, and no shaft is set ringing."""
    gaps = np.diff(time)
    slopes = np.diff(speed) / gaps
    before, after = np.r_[slopes[0], slopes], np.r_[slopes, slopes[-1]]
    reach = _RAMP / np.maximum(np.abs(after - before), _RAMP)
    # A ramp spans a whole row unless the row is long or the step large. Then it ends at a point of its own.
    short = np.flatnonzero(gaps > np.minimum(reach[:-1], reach[1:]) * 1.001)
    ends = [time[short + k] + (1 - 2 * k) * np.minimum(reach[short + k] / 2, gaps[short] / 3) for k in (0, 1)]
    times, order = np.unique(np.concatenate([time, *ends]), return_index=True)
    values = np.r_[(before + after) / 2, slopes[short], slopes[short]][order]
    moving = np.interp(times, time, speed) > 0
    for _ in range(2):  # give back most of the speed that the ramps cut from each peak
        reached = np.r_[0, np.cumsum(np.diff(times) * (values[1:] + values[:-1]) / 2)]
        lacking = slopes - np.diff(np.interp(time, times, reached)) / gaps
        values = values + moving * np.interp(times, time[:-1] + gaps / 2, lacking)
    return Series(times, values)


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
    from systems.logs import read_log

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
