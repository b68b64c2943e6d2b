"""Splits a log at its gaps, and makes its elevation and air-speed channels usable."""

from collections.abc import Collection

import numpy as np

from systems.coastdown.coast import averaged, integral, scatter
from systems.logs import Log
from systems.logs.clock import usual_step

_STEP = 5.0  # m
_STEEPEST = 0.25
_LONGEST = 5e7  # m


def stretches(time: np.ndarray) -> list[slice]:
    """The parts between gaps."""
    gaps = np.flatnonzero(np.diff(time) > np.clip(5 * usual_step(time), 5, 30)) + 1
    edges = np.r_[0, gaps, len(time)]
    return [slice(edges[k], edges[k + 1]) for k in np.flatnonzero(np.diff(edges) >= 5)]


def slopes(values: np.ndarray, half: int, step: float) -> np.ndarray:
    """Of the line through each value and `half` neighbours on either side. The ends repeat."""
    half = min(half, (len(values) - 1) // 2)
    offsets = np.arange(-half, half + 1.0)
    return np.pad(np.correlate(values, offsets / (offsets @ offsets * step)), half, mode="edge")


def _grade(log: Log) -> np.ndarray:
    """From the elevation, smoothed over the distance that its noise calls for."""
    sine = np.zeros(len(log.time))
    for rows in stretches(log.time):
        distance = integral(log.speed[rows], log.time[rows])
        if 4 * _STEP < distance[-1] < _LONGEST:
            places, heights = averaged(distance, log.channels["elevation"][rows], _STEP)
            noise = scatter(np.diff(heights, 3)) / 20**0.5
            grid = np.arange(places[0], places[-1], _STEP)
            half = int(np.clip((noise / 0.03) ** 2, 2, 30))
            if len(grid) > 2:
                sine[rows] = np.interp(distance, grid, slopes(np.interp(grid, places, heights), half, _STEP))
    return np.arcsin(np.clip(sine, -1, 1))


def with_usable_channels(log: Log, demanded: Collection[str]) -> Log:
    """Elevation becomes grade. A channel that only its heading brought in must also look the part."""
    channels, notes, moving = dict(log.channels), list(log.notes), log.speed > 3
    doubts = {}
    if "elevation" in channels and ("grade" not in channels or "elevation" in demanded):
        channels["grade"] = _grade(log)
        if scatter(np.diff(channels["elevation"][moving], 2)) > 2 * 6**0.5:
            doubts["grade"] = "the elevation scatters by over 2 m"
    channels.pop("elevation", None)
    if (
        "grade" in channels
        and moving.any()
        and np.quantile(np.abs(channels["grade"][moving]), 0.9) > _STEEPEST
    ):
        doubts["grade"] = "the grade or elevation gives slopes of over 25 %"
    if "air_speed" in channels and moving.sum() > 2:
        wind = (channels["air_speed"] - log.speed)[moving]
        if wind.std() > max(0.8 * log.speed[moving].std(), 0.1) or abs(np.median(wind)) > 10:
            doubts["air_speed"] = "the air speed does not follow the speed"
    for name, doubt in doubts.items():
        asked = name in demanded or name == "grade" and "elevation" in demanded
        notes.append(f"{log.name}: {doubt}{'.' if asked else ', so that channel is not used.'}")
        if not asked:
            del channels[name]
    if "grade" in channels:
        channels["grade"] = np.clip(channels["grade"], -1, 1)
    return Log(log.name, log.time, log.speed, channels, notes)
