"""The descents that make up a fit: other starts if the first ends badly, then reweighting."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from acausal.analysis.fitting.descent import Descent, descend
from acausal.analysis.fitting.problem import Decomposed, Point, Problem, Weights
from acausal.errors import ModelError, SimulationError

LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "squared": np.ones_like,
    "huber": lambda r: 1.345 / np.maximum(np.abs(r), 1.345),
    "cauchy": lambda r: 1 / (1 + (r / 2.385) ** 2),
}
"""A sample's share in the sum of squares, by its residual in standard deviations. Both robust losses
keep 95 % of the efficiency on Gaussian noise."""
_MAD = 1.4826
_HORIZONS = 2.0 ** np.arange(-7, 0)
_REWEIGHTINGS = 50
_PILOT_RUNS = 6


class Found(NamedTuple):
    """`widening` corrects intervals for a robust loss, whose curvature is less than its weights say."""

    descent: Descent
    weights: Weights
    widening: float


def _spread(values: np.ndarray) -> float:
    return float(values.std() or np.abs(values).max() or 1.0) if len(values) else 1.0


def misfits(problem: Problem, point: Point) -> dict[str, float]:
    """For each signal that is missed by clearly more than its noise: the miss, as a share of its spread."""
    found = {}
    for path in problem.paths:
        errors = problem.pooled(point.errors, path)
        if len(errors) < 4:
            continue
        miss = np.minimum(errors.std() + abs(errors.mean()), _MAD * np.quantile(np.abs(errors), 0.8))
        values = problem.pooled([samples.values for samples in problem.samples], path)
        share = float(miss / _spread(values))
        if share > 0.03 and values.std() and miss > 3 * _MAD * np.median(np.abs(np.diff(errors, 2))) / 6**0.5:
            found[path] = share
    return found


def _scaled(problem: Problem, factors: Mapping[str, float]) -> Weights:
    return [s.weights * np.array([[factors[path]] for path in s.paths]) for s in problem.samples]


def _first_point(problem: Problem, weights: Weights) -> Point:
    """Among many runs, two do most of the way from the guess for a fraction of the work."""
    if len(weights) >= _PILOT_RUNS:
        pilot = Problem([problem.predictors[0], problem.predictors[-1]], problem.unknowns, problem.tolerance)
        found = descend(pilot, pilot.at(problem.guess), [weights[0], weights[-1]], 10, rough=True)
        matrix = found.linear.matrix
        determined = len(Decomposed.of(matrix).values) == matrix.any(axis=0).sum()
        if determined and not (found.failure or found.pressed.any()):
            with contextlib.suppress(ModelError, SimulationError):
                return problem.at(found.point.x)
    return problem.at(problem.guess)


def _other_starts(problem: Problem, weights: Weights) -> Iterator[Callable[[], Point]]:
    def lengthened(point: Point) -> Point:
        """Early samples have few local minima; each horizon starts from the answer for the one before."""
        for share in _HORIZONS:
            early = [
                w * (s.time - s.time[0] <= share * (s.time[-1] - s.time[0]))
                for w, s in zip(weights, problem.samples, strict=True)
            ]
            if sum(map(np.count_nonzero, early)) > 2 * len(point.x):
                point = descend(problem, point, early, 8).point
        return point

    def moved(factors: np.ndarray | float) -> Point:
        x = problem.guess * np.where([u.is_start for u in problem.unknowns], 1, factors)
        inside = (x > problem.low) & (x < problem.high)
        return problem.at(np.where(inside, x, problem.guess))

    yield lambda: lengthened(problem.at(problem.guess))
    yield lambda: moved(0.1)
    yield lambda: moved(10.0)
    signs = np.where(np.arange(len(problem.guess)) % 2, 1, -1)
    for factors in (10.0**signs, 0.1**signs) if len(signs) > 1 else ():
        yield lambda factors=factors: moved(factors)  # type: ignore[misc]


def search(
    problem: Problem, given: Mapping[str, float] | None, loss: str, most: int, restarts: bool
) -> Found:
    """Without `given` weights, each signal is weighted by the inverse of its residuals' size."""
    measured = [samples.values for samples in problem.samples]
    spreads = {path: _spread(problem.pooled(measured, path)) for path in problem.paths}
    factors = dict(given or {path: 1 / spread for path, spread in spreads.items()})
    weights = _scaled(problem, factors)
    best = descend(problem, _first_point(problem, weights), weights, most)
    repeats = 0
    for start in _other_starts(problem, weights) if restarts else ():
        miss = max(misfits(problem, best.point).values(), default=0)
        if not best.failure and (not miss or repeats >= (1 if miss < 0.2 else 3)):
            break
        with contextlib.suppress(ModelError, SimulationError):
            other = descend(problem, start(), weights, most)
            ratio = other.linear.cost / (best.linear.cost or 1.0)
            repeats += abs(ratio - 1) < 1e-3
            if ratio < 0.999 or ratio < 1.001 and best.failure:
                best, repeats = other, 0
    balanced = given is None and len(problem.paths) > 1
    if best.failure or loss == "squared" and not balanced:
        return Found(best, weights, 1.0)
    for _ in range(_REWEIGHTINGS):
        errors = [e * s.weights for e, s in zip(best.point.errors, problem.samples, strict=True)]
        sizes = {}
        for path in problem.paths:
            own = problem.pooled(errors, path)
            size = np.mean(own**2) ** 0.5 if loss == "squared" else _MAD * np.median(np.abs(own))
            # A floor keeps a signal that is met exactly from silencing the others.
            sizes[path] = max(float(size), 100 * problem.tolerance * spreads[path])
        scores = [
            e / np.array([[sizes[p]] for p in s.paths]) for e, s in zip(errors, problem.samples, strict=True)
        ]
        base = _scaled(problem, {path: 1 / size for path, size in sizes.items()} if balanced else factors)
        weights = [w * LOSSES[loss](score) ** 0.5 for w, score in zip(base, scores, strict=True)]
        before, best = best.point, descend(problem, best.point, weights, most)
        if best.failure or best.point is before:
            pooled = np.concatenate([problem.pooled(scores, path) for path in problem.paths])
            share = LOSSES[loss]
            slope = np.mean((pooled + 0.01) * share(pooled + 0.01) - pooled * share(pooled)) / 0.01
            return Found(best, weights, float(share(pooled).mean() / max(slope, 0.1)))
    return Found(best._replace(failure="the weights of the residuals did not settle."), weights, 1.0)
