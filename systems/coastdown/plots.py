"""The plots of a coast-down result."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from acausal import ModelError
from acausal.errors import listing
from components.units import KMH
from systems.coastdown.coast import Coast
lazy from systems.coastdown.result import Coastdown

_MOST_RUNS, _MOST_POINTS, _ACROSS = 48, 20_000, 4
_GAP = 0.8  # inches


def _thinned(*arrays: np.ndarray) -> list[np.ndarray]:
    return [array[:: len(array) // _MOST_POINTS + 1] for array in arrays]


def _force(result: Coastdown, axes: Any) -> None:
    speeds = np.linspace(*result.speed_range, 100)
    axes.fill_between(speeds / KMH, *result.force_band(speeds), alpha=0.3, linewidth=0, label="95 % interval")
    axes.plot(speeds / KMH, result.force(speeds), linewidth=1, label="a + b v + c v²")
    if result.bands:
        measured = np.array([(band.speed / KMH, band.force) for band in result.bands]).T
        axes.plot(*measured, "k.", label="speed bands")
    axes.set(xlabel="speed (km/h)", ylabel="road load (N)", ylim=(0, None))
    axes.legend(frameon=False)


def _logs(result: Coastdown, axes: Any) -> None:
    """One after another, in grey, with the runs used in blue and those dropped in red."""
    shift, shifts = 0.0, []
    for k, log in enumerate(result.logs):
        shifts.append(shift - log.time[0] if k else 0.0)
        axes.plot(*_thinned(log.time + shifts[k], np.abs(log.speed) / KMH), color="0.7", linewidth=0.6)
        shift = log.time[-1] + shifts[k]
    for coasts, colour, label in ((result.runs, "C0", "used"), (result.dropped, "C3", "dropped")):
        for k, coast in enumerate(coasts):
            line = _thinned(coast.time + shifts[coast.source], coast.speed / KMH)
            axes.plot(*line, color=colour, label=None if k else label)
    top = max(coast.speed.max() for coast in result.runs) / KMH
    name = PurePath(result.logs[0].name).name.encode(errors="replace").decode()
    axes.set_title(name if len(shifts) == 1 else "the logs, one after another", parse_math=False, fontsize=10)
    axes.set(xlabel="time (s)", ylabel="speed (km/h)", ylim=(0, 1.3 * top))
    axes.legend(frameon=False, ncols=2, loc="upper right")


def _run(coast: Coast, number: int, upper: Any, lower: Any) -> None:
    time, speed = _thinned(coast.time, coast.speed / KMH)
    upper.plot(time, speed, ".", color="0.6", markersize=2)
    upper.set_title(f"run {number}", fontsize=10)
    if coast.fitted is not None:
        fitted = _thinned(coast.fitted / KMH)[0]
        upper.plot(time, fitted, linewidth=1)
        upper.tick_params(labelbottom=False)
        lower.plot(time, speed - fitted, ".", markersize=1)
        lower.axhline(0, color="black", linewidth=0.6)
    lower.set_xlabel("time (s)")


def _shown_runs(result: Coastdown) -> Sequence[Coast]:
    return result.runs[:_MOST_RUNS] if result.method != "window" else []


def panels(result: Coastdown, figure: Any) -> np.ndarray:
    """Size an empty figure, and give it the axes for the whole plot."""
    count = len(_shown_runs(result))
    heights = [3.0, *[2.0] * bool(result.runs), *[2.2] * -(-count // _ACROSS)]  # inches
    total = sum(heights) + _GAP * len(heights) + 0.1
    figure.set_size_inches(10, total)
    # Fixed margins: an automatic layout of a hundred axes takes many seconds.
    margins = {"left": 0.11, "right": 0.98, "top": 1 - 0.3 / total, "bottom": 0.6 / total, "wspace": 0.35}
    columns, gap = min(_ACROSS, count or 1), _GAP / np.mean(heights)
    grid = figure.add_gridspec(len(heights), columns, height_ratios=heights, hspace=gap, **margins)
    for row in range(1 + bool(result.runs)):
        figure.add_subplot(grid[row, :])
    for k in range(count):
        pair = grid[2 + k // _ACROSS, k % _ACROSS].subgridspec(2, 1, height_ratios=[2, 1], hspace=0.1)
        figure.add_subplot(pair[1], sharex=figure.add_subplot(pair[0]))
    return np.array(figure.axes)


def draw(result: Coastdown, axes: Any) -> Any:
    given, runs = np.ravel(axes), _shown_runs(result)
    counts = sorted({1, 1 + bool(result.runs), 1 + bool(result.runs) + 2 * len(runs)})
    if len(given) not in counts:
        raise ModelError(f"This plot needs {listing(map(str, counts), 'or')} axes, not {len(given)}.")
    _force(result, given[0])
    if len(given) > 1:
        _logs(result, given[1])
    for k, (coast, upper, lower) in enumerate(zip(runs, given[2::2], given[3::2], strict=False)):
        _run(coast, k + 1, upper, lower)
        if not k % _ACROSS:
            upper.set_ylabel("speed (km/h)")
            lower.set_ylabel("residual\n(km/h)")
    for panel in given:
        panel.grid(visible=True, alpha=0.3)
    return axes
