"""A trajectory on a mesh: a guess, or an optimiser's answer."""

import dataclasses
import functools
from dataclasses import dataclass

import numpy as np

EDGE = 1e-9
"""Inputs are read this share of an interval inside its ends, on the right side of a jump."""


@dataclass(frozen=True, eq=False)
class Plan:
    """`grid` holds the nodes as the phase's number plus the share of it gone by. `x` and `z` are
    interval x point x entry, at the `points` of each interval from 0 to 1, and `u` is interval x control."""

    grid: np.ndarray
    durations: np.ndarray
    choice: np.ndarray
    points: np.ndarray
    x: np.ndarray
    z: np.ndarray
    u: np.ndarray

    @functools.cached_property
    def phases(self) -> np.ndarray:
        """Each interval's phase."""
        return self.grid[:-1].astype(int)

    @functools.cached_property
    def counts(self) -> tuple[int, ...]:
        return tuple(np.bincount(self.phases).tolist())

    @functools.cached_property
    def boundaries(self) -> np.ndarray:
        """The time from the start to each phase, and to the end."""
        return np.r_[0, np.cumsum(self.durations)]

    @functools.cached_property
    def nodes(self) -> np.ndarray:
        return np.interp(self.grid, np.arange(len(self.boundaries)), self.boundaries)

    @functools.cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.nodes)

    def times(self, points: np.ndarray, edge: float = EDGE) -> np.ndarray:
        """The time since the start, as interval x point."""
        return self.nodes[:-1, None] + self.lengths[:, None] * np.clip(points, edge, 1 - edge)

    def on(self, grid: np.ndarray, points: np.ndarray) -> Plan:
        """This trajectory on another mesh."""

        def places(grid: np.ndarray, points: np.ndarray) -> np.ndarray:
            return (grid[:-1, None] + np.diff(grid)[:, None] * np.clip(points, EDGE, 1 - EDGE)).ravel()

        old, new = places(self.grid, self.points), places(grid, points)
        x, z = (
            _interpolated(new, old, values.reshape(len(old), -1)).reshape(len(grid) - 1, len(points), -1)
            for values in (self.x, self.z)
        )
        areas = np.cumsum(np.r_[0 * self.u[:1], self.u * np.diff(self.grid)[:, None]], axis=0)
        u = np.diff(_interpolated(grid, self.grid, areas), axis=0) / np.diff(grid)[:, None]
        return dataclasses.replace(self, grid=grid, points=points, x=x, z=z, u=u)


def _interpolated(at: np.ndarray, grid: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.array([np.interp(at, grid, column) for column in values.T]).reshape(-1, len(at)).T


def uniform(intervals: int, durations: np.ndarray, least: int) -> np.ndarray:
    """A grid that shares the intervals between the phases, half evenly and half by their durations."""
    shares = (durations / durations.sum() + 1 / len(durations)) / 2
    counts = np.maximum(np.diff(np.rint(np.r_[0, np.cumsum(shares)] * intervals)), least).astype(int)
    return np.concatenate([*(j + np.arange(n) / n for j, n in enumerate(counts)), [len(counts)]])


def through(grid: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """The grid with a node at each of `marks`, which takes the place of the nearest inner one."""
    marks = marks[np.abs(marks - np.rint(marks)) > 1e-9]
    nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, marks)
    return np.unique(np.r_[np.delete(grid, nearest[grid[nearest] % 1 != 0]), marks])


def split(grid: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """Cut each interval into equal pieces."""
    within = np.arange(pieces.sum()) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    return np.r_[np.repeat(grid[:-1], pieces) + within * np.repeat(np.diff(grid) / pieces, pieces), grid[-1]]
