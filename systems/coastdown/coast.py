"""One stretch of coasting, and how a log is cleaned before any is looked for."""

from dataclasses import dataclass, field

import numpy as np
lazy from scipy.ndimage import median_filter

from systems.logs import Log

_SPIKE_WINDOW = 7


@dataclass(frozen=True, eq=False)
class Coast:
    """`log` names the source, and `source` counts the logs from 0. `direction` is 1 for that of the first
    run, -1 against it, and 0 if unknown. A run that was dropped has a `reason`, and one that was fitted
    has its `fitted` speed."""

    log: str
    source: int
    time: np.ndarray = field(repr=False)
    speed: np.ndarray = field(repr=False)
    channels: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    direction: int = 0
    reason: str = ""
    fitted: np.ndarray | None = field(default=None, repr=False)

    @classmethod
    def of(cls, log: Log, source: int, start: float, end: float) -> Coast:
        rows = slice(np.searchsorted(log.time, start), np.searchsorted(log.time, end, side="right"))
        channels = {name: values[rows] for name, values in log.channels.items()}
        return cls(log.name, source, log.time[rows], log.speed[rows], channels)

    @property
    def start(self) -> float:
        return float(self.time[0])

    @property
    def end(self) -> float:
        return float(self.time[-1])

    def __str__(self) -> str:
        return f"{self.log}, {self.start:.1f} to {self.end:.1f} s"


def scatter(values: np.ndarray) -> float:
    """A standard deviation that outliers do not affect."""
    return float(1.4826 * np.median(np.abs(values - np.median(values)))) if len(values) else 0.0


def integral(values: np.ndarray, time: np.ndarray) -> np.ndarray:
    return np.r_[0, np.cumsum(np.diff(time) * (values[1:] + values[:-1]) / 2)]


def averaged(x: np.ndarray, values: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """The means of rising `x` and of `values` within each step of `x` that has any."""
    first = np.flatnonzero(np.diff(np.floor((x - x[0]) / step + 1e-4), prepend=-1))
    counts = np.diff(first, append=len(x))
    return x[0] + np.add.reduceat(x - x[0], first) / counts, np.add.reduceat(values, first) / counts


def cleaned(log: Log) -> tuple[Log, int]:
    """The log without held values and spikes, and the number of spikes. A speed's sign becomes a heading."""
    rows = np.flatnonzero(~_held(log.speed))
    speed, spikes = log.speed[rows], 0
    if len(rows) > _SPIKE_WINDOW:
        steps = median_filter(np.abs(np.diff(speed, append=speed[-2])), 2 * _SPIKE_WINDOW + 1, mode="mirror")
        noise = scatter(np.diff(speed, 2)[np.abs(speed[1:-1]) > 1]) / 6**0.5
        stray = np.abs(speed - median_filter(speed, _SPIKE_WINDOW, mode="mirror"))
        good = stray <= 0.1 + np.maximum(max(6 * noise, 2 * _resolution(speed)), 4 * steps)
        rows, spikes = rows[good], int((~good).sum())
    channels = {name: values[rows] for name, values in log.channels.items()}
    if (log.speed[rows] < -3).any():
        channels.setdefault("heading", np.pi * (log.speed[rows] < 0))
    return Log(log.name, log.time[rows], np.abs(log.speed[rows]), channels, log.notes), spikes


def _resolution(speed: np.ndarray) -> float:
    steps = np.abs(np.diff(speed))
    return float(steps[steps > 0].min(initial=1.0))


def _held(speed: np.ndarray) -> np.ndarray:
    """Repeats of a stale reading, which ends in a jump. A coarse sensor repeats too, but moves one step."""
    changes = np.diff(speed)
    moved = np.flatnonzero(changes)
    jumps = np.r_[np.abs(changes[moved]) > 2.5 * _resolution(speed), False]
    return np.r_[False, (changes == 0) & jumps[np.searchsorted(moved, np.arange(len(changes)))]]
