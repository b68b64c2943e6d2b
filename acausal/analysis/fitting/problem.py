"""The least-squares problem: predictions at a point, and their weighted, linearised form."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg.lapack import dgeqrf

from acausal.analysis.fitting.predict import Predictor
from acausal.analysis.fitting.unknowns import Unknown
from acausal.errors import ModelError, SimulationError

SINGULAR = 1e-6
"""A combination of unknowns whose effect is below this share of their single effects has none."""

Weights = Sequence[np.ndarray]
"""For each run, signal x time."""


class Point(NamedTuple):
    """For each run, `predicted` is (1 + its unknowns) x signal x time, and `errors` is signal x time."""

    x: np.ndarray
    predicted: list[np.ndarray]
    errors: list[np.ndarray]


class Linear(NamedTuple):
    """The cost after a step d is about |matrix @ d + residual|^2. Each run has a few `rows` of its own.

    `samples` counts what went in, and `size` is the norm of the weighted measurements.
    """

    matrix: np.ndarray
    residual: np.ndarray
    rows: list[slice]
    cost: float
    samples: int
    size: float

    def shifted(self, step: np.ndarray) -> Linear:
        residual = self.residual + self.matrix @ step
        return self._replace(residual=residual, cost=float(residual @ residual))


class Problem:
    def __init__(
        self, predictors: Sequence[Predictor], unknowns: Sequence[Unknown], tolerance: float
    ) -> None:
        self.predictors, self.unknowns, self.tolerance = predictors, unknowns, tolerance
        self.samples = [predictor.samples for predictor in predictors]
        self.guess, self.low, self.high = np.array([(u.guess, u.low, u.high) for u in unknowns]).T
        self.paths = list(dict.fromkeys(path for samples in self.samples for path in samples.paths))
        self.evaluations = 0
        self._measured = [np.where(samples.weights > 0, samples.values, 0) for samples in self.samples]

    def at(self, x: np.ndarray) -> Point:
        self.evaluations += 1
        predicted = []
        for predictor in self.predictors:
            try:
                predicted.append(predictor(x))
            except (ModelError, SimulationError) as error:
                raise type(error)(f"In {predictor.samples.name}: {error}") from None
        return self._point(x, predicted)

    def shifted(self, point: Point, step: np.ndarray) -> Point:
        """The point after a very short step, by its derivatives."""
        predicted = [table.copy() for table in point.predicted]
        for table, predictor in zip(predicted, self.predictors, strict=True):
            table[0] += np.einsum("k,kij->ij", step[predictor.columns], table[1:])
        return self._point(point.x + step, predicted)

    def _point(self, x: np.ndarray, predicted: list[np.ndarray]) -> Point:
        parts = zip(predicted, self._measured, self.samples, strict=True)
        return Point(x, predicted, [np.where(s.weights > 0, p[0] - m, 0) for p, m, s in parts])

    def series(self, path: str) -> Iterator[tuple[int, int]]:
        """Each run that measures a path, and the path's row there."""
        return ((k, s.paths.index(path)) for k, s in enumerate(self.samples) if path in s.paths)

    def pooled(self, arrays: Sequence[np.ndarray], path: str) -> np.ndarray:
        """One path's entries from all runs, without the gaps."""
        return np.concatenate([arrays[k][i][self.samples[k].weights[i] > 0] for k, i in self.series(path)])

    def cost(self, point: Point, weights: Weights) -> float:
        return sum(float(np.square(e * w).sum()) for e, w in zip(point.errors, weights, strict=True))

    def linear(self, point: Point, weights: Weights) -> Linear:
        blocks, rows, size = [], list[slice](), 0.0
        for k, (predictor, weight) in enumerate(zip(self.predictors, weights, strict=True)):
            table = np.concatenate([point.predicted[k][1:], point.errors[k][None]]) * weight
            factored = dgeqrf(table.reshape(len(table), -1).T, overwrite_a=True)[0]
            triangle = np.triu(factored[: len(table)])
            block = np.zeros((len(triangle), len(point.x) + 1))
            block[:, predictor.columns], block[:, -1] = triangle[:, :-1], triangle[:, -1]
            first = rows[-1].stop if rows else 0
            rows.append(slice(first, first + len(block)))
            blocks.append(block)
            size += float(np.square(self._measured[k] * weight).sum())
        whole = np.concatenate(blocks)
        matrix, residual = whole[:, :-1], whole[:, -1]
        # What is left of a derivative that is really zero would, once scaled, look like an effect.
        typical = np.maximum(np.abs(point.x), np.abs(self.guess))
        matrix[:, (np.linalg.norm(matrix, axis=0) * typical < 1e-10 * size**0.5) & (self.guess != 0)] = 0
        count = sum(np.count_nonzero(weight) for weight in weights)
        return Linear(matrix, residual, rows, float(residual @ residual), int(count), size**0.5)


class Decomposed(NamedTuple):
    """matrix / scale = left @ diag(values) @ right, over the combinations that have an effect."""

    scale: np.ndarray
    left: np.ndarray
    values: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> Decomposed:
        norms = np.linalg.norm(matrix, axis=0)
        scale = np.where(norms > 0, norms, 1.0)
        left, values, right = np.linalg.svd(matrix / scale, full_matrices=False)
        kept = values > SINGULAR
        return cls(scale, left[:, kept], values[kept], right[kept])

    @property
    def root(self) -> np.ndarray:
        """root @ root.T is the inverse of matrix.T @ matrix."""
        return self.right.T / self.values / self.scale[:, None]

    def step(self, residual: np.ndarray) -> np.ndarray:
        return -self.root @ (self.left.T @ residual)
