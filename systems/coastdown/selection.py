"""Compares possible coasts with each other: which way each one went, and which were braked or driven."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from acausal import DataError
from components.units import GRAVITY
from systems.coastdown.coast import Coast, scatter
from systems.coastdown.coefficients import Conditions
from systems.coastdown.finding import Trace
from systems.logs.columns import option

_AGREEMENT = 0.08  # of the deceleration
_STEEPEST_TRACK = 0.018


class Summary(NamedTuple):
    """A coast's deceleration is about constant + quadratic * v^2. `slowing` and `square` are its means."""

    top: float
    loss: float
    seconds: float
    constant: float
    quadratic: float
    slowing: float
    square: float
    roughness: float

    @classmethod
    def of(cls, coast: Coast) -> Summary:
        trace = Trace.of(coast.time, coast.speed, coast.channels)
        constant, quadratic, left = trace.law()
        square, seconds = float(np.mean(trace.air**2)), coast.end - coast.start
        slowing = constant + quadratic * square
        return cls(
            trace.speed[0], slowing * seconds, seconds, constant, quadratic, slowing, square, left.std()
        )

    @property
    def steady(self) -> bool:
        """Whether it lacks the air drag that a coast over these speeds would show."""
        squares = self.top**2 - (self.top - self.loss) ** 2
        return self.top > 12 and self.loss > 0.3 * self.top and self.quadratic * squares < 0.06 * self.slowing


class Selection(NamedTuple):
    runs: list[Coast]
    dropped: list[Coast]
    warnings: list[str]


def _passes(coasts: Sequence[Coast]) -> np.ndarray:
    """The number of each coast's pass along the track. A tap on the brake leaves two coasts of one pass."""
    new = [
        a.source != b.source or b.start - a.end > 30 or b.speed[0] > a.speed[-1] + 1
        for a, b in zip(coasts, coasts[1:], strict=False)
    ]
    return np.cumsum([0, *new])


def _densest(offsets: np.ndarray, among: np.ndarray, tolerance: float) -> np.ndarray:
    """The largest group that agrees. Of equal ones the least, because a brake only adds."""
    if not among.any():
        return among
    values = np.sort(offsets[among])
    counts = np.searchsorted(values, values + tolerance, "right") - np.searchsorted(
        values, values - tolerance
    )
    centre = np.median(values[np.abs(values - values[counts.argmax()]) <= tolerance])
    close = among & (np.abs(offsets - centre) <= tolerance)
    return among & (
        np.abs(offsets - centre) <= np.clip(4 * scatter(offsets[close]), tolerance, 2 * tolerance)
    )


def _from_headings(coasts: Sequence[Coast]) -> np.ndarray | None:
    if not all("heading" in coast.channels for coast in coasts):
        return None
    courses = np.array([np.exp(1j * coast.channels["heading"]).mean() for coast in coasts])
    along = (courses * courses[0].conjugate()).real
    return np.sign(along) if (np.abs(along) > 0.7).all() else None


def _listed(directions: Any, coasts: Sequence[Coast], logs: int) -> np.ndarray:
    passes = _passes(coasts)
    signs = np.ravel(directions).tolist()
    if any(sign not in (1, -1) for sign in signs):
        raise DataError(f"directions is 'alternate', 'same' or a list of 1 and -1, not {directions!r}.")
    places: dict[int, Any] = {
        logs: [coast.source for coast in coasts],
        passes[-1] + 1: passes,
        len(coasts): range(len(coasts)),
    }
    if len(signs) in places:
        return np.array([signs[k] for k in places[len(signs)]])
    raise DataError(
        f"There are {len(signs)} directions for {len(coasts)} coasts in {logs} log(s). "
        "Give one for each coast, or for each log."
    )


def _from_forces(
    offsets: np.ndarray, coasts: Sequence[Coast], tolerance: float, expected: bool
) -> np.ndarray | None:
    """Directions, if the runs fall into two groups as those on a slope or in a wind do."""
    passes, tops = _passes(coasts), np.array([coast.speed[0] for coast in coasts])
    turn = np.where(passes % 2, -1, 1)
    if passes[-1] >= 2:
        even, odd = offsets[turn > 0], offsets[turn < 0]
        gap, alike = even.mean() - odd.mean(), np.ptp(tops) < 0.2 * tops.max()
        least = max(
            3 * np.ptp(even), 3 * np.ptp(odd), tolerance / 8 if alike and passes[-1] > 2 else tolerance
        )
        # Of three runs, a middle one that slows more may be braked. One that slows less is not.
        if (abs(gap) if passes[-1] > 2 else gap) > least:
            return turn
    first = _densest(offsets, np.ones(len(offsets), bool), tolerance)
    second = _densest(offsets, ~first, tolerance)
    sizes = [len(set(passes[group])) for group in (first, second)]
    rest = (~first & ~second).any()
    alternating = len(set(turn[first])) == len(set(turn[second])) == 1
    if sizes[1] >= 2 and (expected or alternating or sizes[0] - sizes[1] <= rest):
        centres = np.median(offsets[first]), np.median(offsets[second])
        if expected or abs(centres[0] - centres[1]) < 2 * GRAVITY * _STEEPEST_TRACK:
            return np.where(np.abs(offsets - centres[0]) < np.abs(offsets - centres[1]), 1, -1)
    return turn if expected else None


def _leading(summaries: Sequence[Summary]) -> np.ndarray:
    """The coasts by which the others are judged: the longest and smoothest, and those that are like it."""
    top, loss, seconds, _, quadratic, slowing, _, roughness = np.array(summaries).T
    steady = np.array([summary.steady for summary in summaries])
    worth = np.maximum(loss, 1e-9) * seconds * np.where(steady, 1e-3, 1)
    best = np.argmax(worth / (roughness + 0.05))
    bend = np.abs(quadratic - quadratic[best]) * (top**2 - (top - loss) ** 2)
    alike = (roughness < 4 * roughness[best] + 0.1) & (bend < np.maximum(slowing, slowing[best]))
    long = (worth >= 0.2 * worth[best]) & (loss >= 0.4 * loss[best])
    uphill = (worth >= 0.05 * worth[best]) & (loss >= 0.8 * loss[best])  # as deep, but far quicker
    return alike & (long | uphill) | (np.arange(len(top)) == best)


def select(
    coasts: Sequence[Coast], directions: Any, logs: int, conditions: Conditions, given: bool
) -> Selection:
    """Coasts that the user has `given` are all kept."""
    summaries = [Summary.of(coast) for coast in coasts]
    leading = np.ones(len(coasts), bool) if given else _leading(summaries)
    leaders = [coast for coast, leads in zip(coasts, leading, strict=True) if leads]
    _, loss, _, _, quadratic, slowing, square, roughness = np.array(summaries).T
    common = max(np.median(quadratic[leading]), 0)
    offsets, tolerance = slowing - common * square, _AGREEMENT * abs(np.median(slowing[leading]))
    warnings = []
    if directions is None or isinstance(directions, str) and directions in ("alternate", "same"):
        ways = np.ones(len(leaders)) if directions == "same" else _from_headings(leaders)
        if ways is None:
            ways = _from_forces(offsets[leading], leaders, tolerance, directions == "alternate")
            if ways is not None and directions is None:
                warnings.append(
                    "The runs slow down at two different rates, and are taken to go in opposite directions. "
                    f"If they do not, give 'same' for {option('directions')}."
                )
    else:
        ways = _listed(directions, leaders, logs)
    if ways is None and _passes(leaders)[-1] == 1 and not given:
        _check_pair(leaders, offsets[leading], tolerance, conditions)
    way = np.zeros(len(coasts), int)
    way[leading] = 0 if ways is None else ways * ways[0]

    groups = {w: _densest(offsets, leading & (way == w), tolerance) for w in set(way[leading].tolist())}
    centres = {w: np.median(offsets[group]) for w, group in groups.items()}
    kept = np.any(list(groups.values()), axis=0)
    runs, dropped = [], []
    for i, coast in enumerate(coasts):
        if not leading[i]:
            way[i] = min(centres, key=lambda w: abs(offsets[i] - centres[w]))
        extra = offsets[i] - centres[way[i]]
        coast = dataclasses.replace(coast, direction=int(way[i]))
        if given or kept[i]:
            runs.append(coast)
        elif leading[i]:
            cause = (
                "more than the others, as if braked" if extra > 0 else "less than the others, as if driven"
            )
            force = abs(extra) * conditions.inertia
            dropped.append(dataclasses.replace(coast, reason=f"it is slowed by {force:.3g} N {cause}"))
        elif (
            abs(extra) < 0.6 * tolerance
            and loss[i] > 0.25 * np.median(loss[kept])
            and roughness[i] < 1.5 * np.median(roughness[kept]) + 0.003
            and abs(quadratic[i] - common) < 0.5 * common
        ):
            runs.append(coast)
        if given and not kept[i]:
            warnings.append(f"The force in {coast} is {extra * conditions.inertia:+.3g} N off the others'.")
    warnings += [f"Dropped {coast}: {coast.reason}." for coast in dropped]
    if dropped and ways is None:
        warnings.append(f"If a dropped run went the other way, give 'alternate' for {option('directions')}.")
    if len(dropped) > len(runs) + 1 and len(runs) < 2:
        raise DataError(
            f"{len(dropped) + 1} stretches look like coasts, but no two slow down alike. The track "
            f"may be uneven, or this is ordinary driving. Give the coasts with {option('windows')}."
        )
    return Selection(runs, dropped, warnings)


def _check_pair(pair: Sequence[Coast], offsets: np.ndarray, tolerance: float, conditions: Conditions) -> None:
    difference = np.ptp(offsets)
    if tolerance < difference < 2 * GRAVITY * _STEEPEST_TRACK:
        raise DataError(
            f"The two runs ({pair[0]}; {pair[-1]}) differ by {difference * conditions.inertia:.3g} N. "
            f"Either they go in opposite directions: give 'alternate' for {option('directions')}. "
            "Or one was braked: give 'same'."
        )
