"""Finds the stretches of a log that could be coasts: gentle, smooth decelerations."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from components.units import GRAVITY
from systems.coastdown.coast import Coast, averaged, integral, scatter
from systems.coastdown.terrain import slopes, stretches
from systems.logs import Log

STEP = 0.5  # s
LEAST_SPEED = 1.0
LEAST_SECONDS = 6.0
_LEAST_LOSS = 0.12  # of the speed
_SLOPE_NOISE = 0.012  # m/s^2


class Trace(NamedTuple):
    """Speed on an even grid. `level` is the speed with the effect of a measured grade taken out, and `air`
    is the air speed where that is measured."""

    time: np.ndarray
    speed: np.ndarray
    level: np.ndarray
    air: np.ndarray

    @classmethod
    def of(cls, time: np.ndarray, speed: np.ndarray, channels: dict[str, np.ndarray]) -> Trace:
        grid = np.linspace(time[0], time[-1], int(np.clip(round((time[-1] - time[0]) / STEP), 4, 1e7)) + 1)

        def gridded(values: np.ndarray) -> np.ndarray:
            times, means = averaged(time, values, STEP)
            found = np.interp(grid, times, means)
            if len(times) > 1:  # The first and last means lie inside the span.
                found[[0, -1]] = found[[1, -2]] * 2 - found[[2, -3]]
            return found

        even = gridded(speed)
        climbed = GRAVITY * integral(np.sin(gridded(channels["grade"])), grid) if "grade" in channels else 0
        return cls(
            grid, even, even + climbed, gridded(channels["air_speed"]) if "air_speed" in channels else even
        )

    def part(self, rows: slice) -> Trace:
        return Trace(*(values[rows] for values in self))

    def law(self) -> tuple[float, float, np.ndarray]:
        """The deceleration as constant + quadratic * air speed^2, and the speed left unexplained."""
        terms = np.c_[np.ones(len(self.time)), self.time[0] - self.time, -integral(self.air**2, self.time)]
        found = np.linalg.lstsq(terms, self.level, rcond=None)[0]
        return float(found[1]), float(found[2]), self.level - terms @ found


def _spans(mask: np.ndarray, offset: int = 0) -> list[slice]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2) + offset
    return [slice(a, b) for a, b in edges[np.diff(edges)[:, 0] * STEP > LEAST_SECONDS].tolist()]


def _widened(mask: np.ndarray, half: int) -> np.ndarray:
    return np.convolve(mask, np.ones(2 * half + 1))[half : half + len(mask)] > 0


class _Finder:
    def __init__(self, trace: Trace, mass: float) -> None:
        self.trace, speed = trace, trace.speed
        seconds = trace.level[: len(speed) // 2 * 2].reshape(-1, 2).mean(axis=1)
        differences = np.diff(seconds, 3)
        noise = scatter(differences[speed[2::2][: len(differences)] > 2]) / 20**0.5
        # Slopes are taken over the time that brings their noise down to a small part of rolling resistance.
        span = np.clip((12 * (noise / _SLOPE_NOISE) ** 2) ** (1 / 3), 2, 12)
        self.half, self.noise = round(span / STEP / 2), noise * (12 / span**3) ** 0.5
        self.slowing = -slopes(trace.level, self.half, STEP)
        padded = np.pad(self.slowing, self.half, mode="edge")
        self.jump = padded[2 * self.half :] - padded[: -2 * self.half]
        most = 0.6 + (0.5 / mass + 6e-4) * speed**2  # above any vehicle of this mass
        self.gentle = (speed > LEAST_SPEED) & (self.slowing > -0.05 - 4 * self.noise) & (self.slowing < most)

    def _slows(self, rows: slice) -> bool:
        speed, level = self.trace.speed[rows], self.trace.level[rows]
        return bool(level[0] - level[-1] > max(1.0, _LEAST_LOSS * speed[0]))

    def spans(self) -> Iterator[slice]:
        for rows in filter(self._slows, _spans(self.gentle)):
            slowing, jump = np.abs(self.slowing[rows]), self.jump[rows]
            natural = 4 * self.half * STEP * slowing**2 / self.trace.speed[rows]
            usual = max(7 * self.noise, min(5 * scatter(jump), 0.25))
            pedal = np.abs(jump) > np.maximum(0.03 + 0.1 * slowing + natural, usual)
            for inner in _spans(~_widened(pedal, 1), rows.start):
                yield from self._lawful(inner, usual, 4)

    def _lawful(self, rows: slice, usual: float, depth: int) -> Iterator[slice]:
        """Cuts out what departs slowly from a coast's law, as a brake that is eased on does."""
        if not (depth and self._slows(rows)):
            return
        part = self.trace.part(rows)
        constant, quadratic, left = part.law()
        expected = constant + quadratic * part.air**2
        departure = np.abs(self.slowing[rows] - expected) / np.maximum(0.04 + 0.15 * np.abs(expected), usual)
        departure[: self.half] = departure[-self.half :] = 0
        if departure.max() > 1:
            for inner in _spans(~_widened(departure > max(1, departure.max() / 2), self.half), rows.start):
                yield from self._lawful(inner, usual, depth - 1)
            return
        calm = np.flatnonzero(np.abs(left) < 0.02 + 5 * scatter(left))
        if len(calm) * STEP > LEAST_SECONDS:
            yield slice(rows.start + calm[0], rows.start + calm[-1] + 1)


def find_coasts(log: Log, source: int, mass: float) -> list[Coast]:
    found = []
    for rows in stretches(log.time):
        time, speed = log.time[rows], log.speed[rows]
        if time[-1] - time[0] > LEAST_SECONDS and np.ptp(speed) > 1:
            trace = Trace.of(time, speed, {name: values[rows] for name, values in log.channels.items()})
            for span in _Finder(trace, mass).spans():
                coast = Coast.of(log, source, trace.time[span.start] - 1e-6, trace.time[span.stop - 1] + 1e-6)
                found += [coast] * (len(coast.time) >= 5)
    return found
