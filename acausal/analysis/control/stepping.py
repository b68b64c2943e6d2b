"""Implicit steps of the smooth model from many states at once, for first guesses and error estimates."""

import numpy as np
from casadi import Function

from acausal.analysis.control.schemes import radau
from acausal.assembly.numeric import evaluate_rows

_ITERATIONS = 25


def radau_step(
    linearised: Function,
    degree: int,
    lengths: np.ndarray,
    start: np.ndarray,
    guess: np.ndarray,
    arguments: tuple[np.ndarray, ...],
    accuracy: np.ndarray,
) -> np.ndarray:
    """States and loop unknowns as case x point x entry, by Newton's method from `guess`. Failures are NaN.

    `arguments` are those of `linearised` without x and z, with a row for each point of each case.
    """
    count, nx, size = len(start), start.shape[1], guess.shape[2]
    slopes, (clock, *rest) = radau(degree)[1], arguments
    is_state = np.arange(size) < nx
    factors = np.where(is_state, -lengths[:, None], 1.0)[:, None, :]
    constant = np.kron(slopes[:, 1:], np.diag(is_state))
    known = slopes[:, 0, None] * np.c_[start, np.zeros((count, size - nx))][:, None]
    point, damping, previous = guess.copy(), np.ones(count), np.zeros((count, degree, size))
    with np.errstate(all="ignore"):
        for _ in range(_ITERATIONS):
            rows = point.reshape(-1, size)
            values, jacobians = evaluate_rows(linearised, clock, rows[:, :nx], rows[:, nx:], *rest)
            residuals = factors * values.reshape(point.shape) + (slopes[:, 1:] @ point) * is_state + known
            blocks = factors[..., None] * jacobians.reshape(count, degree, size, size)
            matrix = np.tile(constant, (count, 1, 1))
            for k in range(degree):
                matrix[:, k * size : (k + 1) * size, k * size : (k + 1) * size] += blocks[:, k]
            step = -_solved(matrix, residuals.reshape(count, -1, 1)).reshape(point.shape)
            relative = step / (accuracy + 1e-7 * np.abs(point))
            pending = np.abs(relative).max(axis=(1, 2), initial=0) > 1
            # A step that undoes the last one is a cycle around a steep stretch.
            back = (relative * previous).sum(axis=(1, 2)) < -0.5 * (previous**2).sum(axis=(1, 2))
            damping, previous = np.where(back, damping / 2, np.minimum(1.3 * damping, 1)), relative
            point += damping[:, None, None] * step
            if not pending.any():
                break
    point[np.abs(relative).max(axis=(1, 2), initial=0) > 1e3] = np.nan
    return point


def _solved(matrices: np.ndarray, sides: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.solve(matrices, sides)
    except np.linalg.LinAlgError:
        return np.linalg.solve(matrices + 1e-9 * np.eye(matrices.shape[1]), sides)
