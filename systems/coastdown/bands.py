"""The window method: forces from the times taken to coast through bands of speed."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from acausal import DataError
from components.units import KMH
from systems.coastdown.coast import Coast
from systems.coastdown.coefficients import Coefficients
from systems.coastdown.estimate import Estimate
from systems.logs.log import positive

WIDTH = 10 * KMH
PRECISION = 0.03
_FACTORS = dict(enumerate([12.7, 4.3, 3.2, 2.8, 2.6, 2.5, 2.4, 2.3, 2.3, 2.2, 2.2, 2.2, 2.2, 2.2], 2))


class SpeedBand(NamedTuple):
    """`pairs` holds each pair's harmonic mean time. `precision` is NaN for a single pair."""

    speed: float
    time: float
    force: float
    precision: float
    pairs: tuple[float, ...]

    @property
    def passes(self) -> bool:
        return len(self.pairs) >= 3 and self.precision <= PRECISION


def student(freedom: int) -> float:
    return float(stdtrit(freedom, 0.975))


def speed_band(
    speed: Any, forward: Sequence[float], backward: Sequence[float], mass: Any, width: Any = WIDTH
) -> SpeedBand:
    """The force at one speed, from the seconds across its band in each pair of opposite runs.

    `mass` includes the rotating parts. Forces are averaged, not times, so that a slope cancels.
    """
    if len(forward) != len(backward) or not len(forward):
        raise DataError(
            f"Times come in pairs, but there are {len(forward)} one way and {len(backward)} back."
        )
    times = np.array([[positive(t, "s", "A time across a band") for t in way] for way in (forward, backward)])
    pairs = 1 / np.mean(1 / times, axis=0)
    count, time = len(pairs), float(1 / np.mean(1 / pairs))
    precision = np.nan
    if count > 1:
        deviation = (np.sum((pairs - time) ** 2) / (count - 1)) ** 0.5
        precision = (_FACTORS.get(count) or round(student(count - 1), 1)) * deviation / (count**0.5 * time)
    force = positive(mass, "kg", "The mass") * positive(width, "m/s", "The band's width") / time
    return SpeedBand(
        positive(speed, "m/s", "The speed"), time, force, float(precision), tuple(pairs.tolist())
    )


def _crossing(coast: Coast, level: float) -> float:
    """When the speed passes a level. The time spent above it is a first estimate that noise does not bias."""
    time, above = coast.time, coast.speed - level
    high, low = np.maximum(above[1:], above[:-1]), np.minimum(above[1:], above[:-1])
    rough = time[0] + np.diff(time) @ np.clip(high / np.maximum(high - low, 1e-12), 0, 1)
    near = np.abs(time - rough) < 0.7 * (coast.end - coast.start) / np.ptp(coast.speed)
    if near.sum() < 6:
        return float(rough)
    _, slope, value = np.polyfit(time[near] - rough, above[near], 2)
    return float(rough - value / slope if slope < 0 else rough)


def timed_bands(coasts: Sequence[Coast], mass: float, width: float) -> list[SpeedBand]:
    """Bands around the multiples of `width`, from twice it up. Runs in one direction pair with themselves."""
    bands, both = [], len({coast.direction for coast in coasts}) > 1
    for k in range(2, min(int(max(coast.speed.max() for coast in coasts) / width) + 1, 1000)):
        high, low = (k + 0.5) * width, (k - 0.5) * width
        ways: dict[bool, list[float]] = {True: [], False: []}
        for coast in coasts:
            if coast.speed[0] > high and coast.speed[-1] < low:
                ways[coast.direction >= 0].append(_crossing(coast, low) - _crossing(coast, high))
        forward, backward = ways[True], ways[not both]
        if count := min(len(forward), len(backward)):
            bands.append(speed_band(k * width, forward[:count], backward[:count], mass, width))
    return bands


def _margin(spreads: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    return np.max([np.abs(np.einsum("i...,ij,j...", weights, s, weights)) for s in spreads], axis=0) ** 0.5


def band_estimate(bands: Sequence[SpeedBand], terms: int) -> Estimate:
    """Least squares on the forces. Intervals come from its residuals, and from the scatter of pairs."""
    if len(bands) < 4:
        raise DataError(f"The window method needs times for at least 4 bands of speed, and has {len(bands)}.")
    speeds, forces = np.array([(band.speed, band.force) for band in bands]).T
    powers = speeds[:, None] ** np.arange(3) * [1, terms == 3, 1]
    solver = np.linalg.pinv(powers) * [[1], [terms == 3], [1]]
    found, freedom = solver @ forces, len(bands) - terms
    variance = np.sum((forces - powers @ found) ** 2) / freedom
    # The mean force across a band is not quite that at its middle: the last term allows for this bias.
    widths = np.min(np.diff(np.sort(speeds)))
    bias = solver @ (widths**2 / 12 * (found[2] - (found[1] + 2 * found[2] * speeds) ** 2 / forces))
    spreads = [solver @ solver.T * variance * student(freedom) ** 2]
    if (count := min(len(band.pairs) for band in bands)) > 1:
        each = solver @ [band.force * band.time / np.array(band.pairs[:count]) for band in bands]
        spreads.append(np.cov(each) / count * student(count - 1) ** 2)
    spreads = [spread + 2 * np.outer(bias, bias) for spread in spreads]
    return Estimate(Coefficients(*found.tolist()), functools.partial(_margin, spreads), {}, [])
