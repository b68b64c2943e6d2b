"""Least squares in levels: each level of equations uses only the freedom that those before it leave."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.language.expressions import column

_RANK = 1e-10
Linearised = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@functools.lru_cache(maxsize=8)
def nudges(count: int) -> np.ndarray:
    """A row to add to the first point for each attempt, as a constraint may have no gradient there."""
    drawn = np.random.default_rng(0).uniform(0.5, 1, (5, count))
    return np.r_[np.zeros((1, count)), 10.0 ** np.arange(-1, 4)[:, None] * drawn]


def solve_levels(
    linearise: Linearised, levels: Sequence[list[int]], point: np.ndarray
) -> tuple[np.ndarray, list[int]]:
    """Gauss-Newton from `point`. Also returns the rows of the first level that stay unmet."""
    best: tuple[float, np.ndarray, list[int]] = np.inf, point, list(levels[0])
    for shift in nudges(len(point)):
        with np.errstate(all="ignore"):
            found, residuals, jacobian = _iterate(linearise, levels, point + shift)
            sizes = np.abs(jacobian[levels[0]]) @ (np.abs(found) + 1e-3)
            errors = np.abs(residuals[levels[0]]) / (sizes + 1e-6)
        unmet = [row for row, error in zip(levels[0], errors, strict=True) if not error <= 1e-6]
        if not unmet:
            return found, []
        if errors.max() < 0.5 * best[0]:
            best = errors.max(), found, unmet
    return best[1], best[2]


def _iterate(linearise: Linearised, levels: Sequence[list[int]], point: np.ndarray) -> tuple[np.ndarray, ...]:
    residuals, jacobian = linearise(point)
    damping, previous = 1.0, np.inf
    for iteration in range(200):
        if not (residuals.any() and np.isfinite(residuals).all() and np.isfinite(jacobian).all()):
            break
        step = _step(residuals, jacobian, levels)
        size = np.max(np.abs(step) / (np.abs(point) + 1e-3), initial=0)
        if size < 1e-13 or previous <= size < 1e-9:
            break
        damping = max(damping / 2, 1 / 32) if iteration > 5 and size >= previous else min(damping * 1.2, 1)
        previous, error = size, np.linalg.norm(residuals[levels[0]])
        reach = np.linalg.norm(jacobian[levels[0]]) * np.linalg.norm(step)
        for share in damping * 0.5 ** np.arange(30):
            residuals, jacobian = linearise(point + share * step)
            # The first level may not get worse, unless it is met and a later one is moving along it.
            allowed = error if len(levels) == 1 else 10 * error + reach
            finite = np.isfinite(jacobian).all() and np.isfinite(residuals).all()
            if finite and np.linalg.norm(residuals[levels[0]]) <= allowed:
                break
        point = point + share * step
    return point, residuals, jacobian


def _step(residuals: np.ndarray, jacobian: np.ndarray, levels: Sequence[list[int]]) -> np.ndarray:
    step, freedom = np.zeros(jacobian.shape[1]), np.eye(jacobian.shape[1])
    for level, rows in enumerate(levels):
        if not rows or not freedom.size:
            continue
        lengths = np.linalg.norm(jacobian[rows], axis=1)
        weights = 1 / np.maximum(lengths if level == 0 else np.full(len(rows), lengths.max()), 1e-30)
        matrix = jacobian[rows] * weights[:, None]
        left, sizes, right = np.linalg.svd(matrix @ freedom, full_matrices=len(rows) < freedom.shape[1])
        rank = int(np.sum(sizes > _RANK))
        wanted = -(residuals[rows] * weights + matrix @ step)
        step = step + freedom @ (right[:rank].T @ (left[:, :rank].T @ wanted / sizes[:rank]))
        freedom = freedom @ right[rank:].T
    return step


class Pivots(NamedTuple):
    """One level's rows that are independent of all before them, and a column for each."""

    rows: tuple[int, ...]
    columns: tuple[int, ...]


def independent(jacobian: np.ndarray, levels: Sequence[list[int]]) -> tuple[Pivots, ...]:
    matrix = jacobian / np.maximum(np.linalg.norm(jacobian, axis=1, keepdims=True), 1e-30)
    found = []
    for rows in levels:
        pairs = []
        while rows and matrix.shape[1] and np.abs(matrix[rows]).max() > _RANK:
            k, j = np.unravel_index(np.abs(matrix[rows]).argmax(), (len(rows), matrix.shape[1]))
            pairs.append((rows[k], int(j)))
            matrix = matrix - np.outer(matrix[:, j] / matrix[rows[k], j], matrix[rows[k]])
        found.append(Pivots(tuple(sorted(i for i, _ in pairs)), tuple(sorted(j for _, j in pairs))))
    return tuple(found)


def optimality(
    residuals: SX, unknowns: SX, levels: Sequence[list[int]], pivots: Sequence[Pivots]
) -> tuple[SX, SX]:
    """A square system that the solution meets, and the multipliers that it adds to the unknowns."""
    equations, multipliers = [], []
    rows_before: list[int] = []
    columns: list[int] = []
    for level, (rows, chosen) in enumerate(zip(levels, pivots, strict=True)):
        columns += chosen.columns
        if chosen.rows and (level == 0 or len(chosen.rows) == len(rows)):
            equations.append(residuals[list(chosen.rows)])
        elif chosen.rows:
            cost = casadi.sumsqr(residuals[rows]) / 2
            if rows_before:
                multipliers.append(SX.sym("multiplier", len(rows_before)))
                cost += casadi.dot(multipliers[-1], residuals[rows_before])
            equations.append(casadi.gradient(cost, unknowns)[columns])
        rows_before += chosen.rows
    return column(equations), column(multipliers)
