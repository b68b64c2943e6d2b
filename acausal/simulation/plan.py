"""Cuts a run into intervals: every output time and every breakpoint of an input ends one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from acausal.errors import ModelError
from acausal.language.series import Series
from acausal.language.units import magnitudes
from acausal.simulation.integrator import LENGTH, SETTLE, SIGNALS, START

DEFAULT_POINTS = 501
MIN_INTERVALS = 250
"""Sparse output grids get this many intervals, so that accuracy does not hang on the grid."""
MAX_POINTS = 20_000_000


def output_times(times: Any) -> np.ndarray:
    given = magnitudes(times, "s", "times")
    if np.ndim(given) == 0:
        if not 0 < given < np.inf:
            raise ModelError(f"The stop time must be positive and finite, not {given:g}.")
        return np.linspace(0, given, DEFAULT_POINTS)
    if given.ndim != 1 or not 0 < len(given) <= MAX_POINTS:
        raise ModelError(f"times must be a stop time, or a flat list of 1 to {MAX_POINTS:,} times.")
    bad = np.flatnonzero(~np.isfinite(given) | ~(np.diff(given, prepend=-np.inf) >= 0))
    if len(bad):
        raise ModelError(
            f"times must be finite and must not fall, but times[{bad[0]}] is {given[bad[0]]:.12g}."
        )
    return given


def _distinct(*times: np.ndarray) -> np.ndarray:
    """In order. The arrays are nearly sorted, which `np.unique` does not exploit."""
    joined = np.sort(np.concatenate(times), kind="stable")
    return np.concatenate([joined[:1], joined[1:][joined[1:] != joined[:-1]]])


@dataclass(frozen=True)
class Signals:
    """Each input's series, if it has one, with times that count from the run's start."""

    series: Sequence[Series | None]

    def at(self, elapsed: np.ndarray) -> np.ndarray:
        """A row for each time: the values just after it, then the slopes."""
        count = len(self.series)
        found = np.zeros((len(elapsed), 2 * count))
        for i, series in enumerate(self.series):
            if series is not None:
                found[:, i], found[:, count + i] = series.segments(elapsed)
        return found

    @classmethod
    def on_grid(cls, series: Sequence[Series | None], times: np.ndarray) -> Signals:
        """Rows within round-off of an output time move onto it, so that the output follows their jump."""

        def shifted(one: Series) -> Series:
            nearest = times[np.searchsorted((times[1:] + times[:-1]) / 2, one.times)]
            close = np.abs(nearest - one.times) <= 4 * np.spacing(np.abs(nearest))
            return Series(
                np.maximum.accumulate(np.where(close, nearest, one.times)) - times[0], one.values, one.hold
            )

        return cls([None if one is None else shifted(one) for one in series])


@dataclass(frozen=True)
class Plan:
    """`controls` has a row for each interval, which ends at `ends`. Node 0 is the start, and node k + 1
    the end of interval k. `outputs` holds the node of each output time."""

    controls: np.ndarray
    ends: np.ndarray
    outputs: np.ndarray

    @property
    def first_length(self) -> float:
        return float(self.controls[0, LENGTH]) if len(self.ends) else 1.0

    @classmethod
    def through(cls, edges: np.ndarray, settles: np.ndarray, outputs: np.ndarray, signals: Signals) -> Plan:
        """Intervals between distinct `edges`, and one of no length at each of `settles`."""
        nodes = np.sort(np.r_[edges, settles]) if len(settles) else edges
        lengths = np.diff(nodes)
        controls = np.zeros((len(lengths), SIGNALS + 2 * len(signals.series)))
        controls[:, START], controls[:, LENGTH], controls[:, SIGNALS:] = (
            nodes[:-1],
            lengths,
            signals.at(nodes[:-1]),
        )
        spans = np.r_[np.diff(edges), np.diff(edges)[-1:] if len(edges) > 1 else 1.0]
        controls[lengths == 0, SETTLE] = spans[np.searchsorted(edges, nodes[:-1][lengths == 0])]
        return cls(controls, nodes[1:], np.searchsorted(nodes, outputs, side="right") - 1)

    @classmethod
    def for_run(
        cls, elapsed: np.ndarray, signals: Signals, sensitive: Sequence[int], peaks: np.ndarray
    ) -> Plan:
        """`sensitive` tells for each input what can change the modes or the loops: 0 nothing, 1 a jump,
        2 also coming to a halt, 3 any corner. `peaks` are more times at which to end an interval."""
        breaks, settles = [peaks], [np.empty(0)]
        for series, level in zip(signals.series, sensitive, strict=True):
            if series is not None:
                breaks.append(series.times)
                times = _distinct(series.times)
                slopes = series.segments(times)[1]
                corners = slopes != np.r_[0, slopes[:-1]]
                settles += [series.jumps(), times[corners & (slopes == 0)], times[corners]][:level]
        end = elapsed[-1]
        inner, settle = (np.concatenate(times) for times in (breaks, settles))
        edges = _distinct(elapsed, inner[(inner > 0) & (inner < end)])
        lengths = np.diff(edges)
        pieces = np.ceil(lengths * (MIN_INTERVALS / (end or 1)) - 1e-6).astype(int)
        extra = [np.linspace(edges[k], edges[k + 1], pieces[k] + 1)[1:-1] for k in np.flatnonzero(pieces > 1)]
        edges = _distinct(edges, *extra) if extra else edges
        return cls.through(edges, _distinct(settle[(settle > 0) & (settle <= end)]), elapsed, signals)

    @classmethod
    def finer(cls, start: float, end: float, pieces: int, signals: Signals, settle: bool) -> Plan:
        edges = _distinct(np.linspace(start, end, pieces + 1))
        return cls.through(edges, edges[: int(settle)], edges[-1:], signals)

    def with_cuts(self, taken: Sequence[np.ndarray], elapsed: np.ndarray, signals: Signals) -> Plan:
        """This plan, with the finer intervals among the controls that a run has `taken`."""
        rows = np.concatenate([self.controls, *taken])
        edges = _distinct(rows[:, START], elapsed)
        return self.through(edges, _distinct(rows[rows[:, LENGTH] == 0, START]), elapsed, signals)
