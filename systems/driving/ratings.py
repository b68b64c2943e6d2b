"""How well a driven speed trace matches its target: the ratings of SAE J2951."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from acausal import DataError, ModelWarning
from components.vehicle import RoadLoadBody
from systems.driving.cycles import Cycle, drive_cycle

_STEP = 0.1
_STANDING = 0.03
_ROTATING = 1.015


class TraceSums(NamedTuple):
    """Distance (m), absolute speed change (m/s), inertial work (J) and cycle energy (J)."""

    distance: float
    speed_change: float
    inertial_work: float
    energy: float


class Ratings(NamedTuple):
    """Percent by which the driven trace exceeds the target in distance, energy, energy economy, inertial
    work and absolute speed change; NaN where the target has none. `rmsse` is the RMS speed error in m/s."""

    dr: float
    er: float
    eer: float
    iwr: float
    ascr: float
    rmsse: float
    target: TraceSums
    driven: TraceSums


def trace_ratings(target: Any, time: Any, speed: Any, *, mass: Any, a: Any, b: Any, c: Any) -> Ratings:
    """Rate a driven `speed` (m/s) against a cycle, for a test mass and the road load a + b v + c v^2."""
    cycle, trace = drive_cycle(target), Cycle(time, np.maximum(speed, 0), name="The driven trace")
    if trace.time[0] > cycle.time[0] + _STEP or trace.time[-1] < cycle.time[-1] - _STEP:
        raise DataError(
            f"The driven trace runs from {trace.time[0]:g} to {trace.time[-1]:g} s, "
            f"but {cycle.name} from {cycle.time[0]:g} to {cycle.time[-1]:g} s."
        )
    if cycle.duration < 1:
        raise DataError(f"{cycle.name} lasts under a second, which is too short to rate.")
    if cycle.speed[[0, -1]].max() > _STANDING:
        message = f"{cycle.name} does not start and end at rest, so its ratings count a false launch or stop."
        warnings.warn(message, ModelWarning, stacklevel=2)
    grid = cycle.time[0] + _STEP * np.arange(int(cycle.duration / _STEP + 1e-6) + 1)
    wanted, driven = (_smoothed(np.interp(grid, one.time, one.speed)) for one in (cycle, trace))
    body = RoadLoadBody(mass, a, b, c)
    sums = [_sums(v, body) for v in (wanted, driven)]
    dr, ascr, iwr, er = (100 * (d / t - 1) if t else math.nan for t, d in zip(*sums, strict=True))
    eer = 100 * (1 - (100 + dr) / (100 + er)) if er != -100 else math.nan
    return Ratings(dr, er, eer, iwr, ascr, float(np.sqrt(np.mean((driven - wanted) ** 2))), *sums)


def _smoothed(speed: np.ndarray) -> np.ndarray:
    for _ in range(2):
        speed = np.pad(np.convolve(speed, np.full(5, 0.2), "valid"), 2)
    return np.where(speed <= _STANDING, 0, speed)


def _sums(v: np.ndarray, body: RoadLoadBody) -> TraceSums:
    acceleration, steps = np.pad((v[2:] - v[:-2]) / (2 * _STEP), 1), _STEP * v
    inertial = _ROTATING * body.mass * acceleration
    return TraceSums(
        float(steps.sum()),
        float(_STEP * np.abs(acceleration).sum()),
        float(np.maximum(inertial, 0) @ steps),
        float(np.maximum(body.a + body.b * v + body.c * v**2 + inertial, 0) @ steps),
    )
