"""Levenberg-Marquardt within bounds.

It judges convergence against the scatter of the data, takes no step along what the data leave open,
and treats a failed simulation as a step too far.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import lsq_linear

from acausal.analysis.fitting.problem import Decomposed, Linear, Point, Problem, Weights
from acausal.errors import ModelError, SimulationError

_MOST_GROWTH = 9.0  # of a positive unknown in one step


class Descent(NamedTuple):
    """`failure` says why it has not converged, if so. `pressed` marks the unknowns that a bound holds."""

    point: Point
    linear: Linear
    pressed: np.ndarray
    failure: str


def _step(
    parts: Decomposed, residual: np.ndarray, damping: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """The step within bounds that minimises the linearised cost plus |damping * step|^2."""
    matrix = np.concatenate(
        [parts.values[:, None] * parts.right, np.diag(np.maximum(damping / parts.scale, 1e-9))]
    )
    target = np.concatenate([-parts.left.T @ residual, np.zeros(len(low))])
    step = np.linalg.lstsq(matrix, target, rcond=None)[0] / parts.scale
    if ((step < low) | (step > high)).any():
        unit = np.linalg.norm(target)
        limits = low * parts.scale / unit, np.maximum(high * parts.scale / unit, 1e-300)
        step = lsq_linear(matrix, target / unit, limits, method="bvls", tol=1e-14).x * unit / parts.scale
    return np.clip(step, low, high)


def _gain(linear: Linear, step: np.ndarray) -> float:
    change = linear.matrix @ step
    return float(-change @ (2 * linear.residual + change))


def descend(problem: Problem, point: Point, weights: Weights, most: int, rough: bool = False) -> Descent:
    """`most` limits the number of evaluations. A `rough` descent ends within the scatter of the data."""
    linear, damping, growth, last_error = problem.linear(point, weights), 1e-10, 4.0, ""
    sizes, nearing, rejected = np.zeros(len(point.x)), np.zeros(len(point.x), bool), False
    for left in range(most, -1, -1):
        x, parts = point.x, Decomposed.of(linear.matrix)
        low, high = problem.low - x, problem.high - x
        full = _step(parts, linear.residual, 0 * x, low, high)
        pressed = (full <= (1 - 1e-6) * low) | (full >= (1 - 1e-6) * high)
        pressed &= linear.matrix.any(axis=0)
        # What a full step could still gain, beside the variance of one sample and the solver's error.
        gain, variance = _gain(linear, full), linear.cost / max(linear.samples - len(x), 1)
        error = (problem.tolerance * linear.size) ** 2
        if gain <= (0.05 * variance + error if rejected else 1e-3 * variance + 1e-3 * error):
            return Descent(point, linear, pressed, "")
        # What is left may be well inside the scatter, and so short that its square is the solver's error.
        short = (full**2 <= problem.tolerance * x**2).all() and not (rejected or pressed.any())
        if short and gain <= 0.01 * variance:
            return Descent(problem.shifted(point, full), linear.shifted(full), pressed, "")
        if rough and gain <= 10 * variance:
            return Descent(point, linear, pressed, "")
        if damping > 1e7 or not left:
            break
        # Stay inside the bounds, at which a model may change its structure.
        share = np.where(nearing & pressed, 0.999, 0.9)
        positive = (problem.low >= 0) & (problem.guess > 0)
        reach = np.where(positive, _MOST_GROWTH * np.maximum(x, problem.guess), np.inf)
        sizes = np.maximum(sizes / 2, np.linalg.norm(linear.matrix, axis=0))
        step = _step(
            parts, linear.residual, damping**0.5 * sizes, share * low, np.minimum(share * high, reach)
        )
        try:
            trial = problem.at(x + step)
            achieved = (linear.cost - problem.cost(trial, weights)) / max(_gain(linear, step), 1e-300)
        except (ModelError, SimulationError) as failed:
            achieved, last_error = -1.0, f" The last step that failed: {failed}"
        rejected = not achieved > 1e-3
        if rejected:
            damping, growth = max(damping * growth, min(parts.values.min(initial=1) ** 2, 1e-2)), growth * 2
        else:
            damping, growth = damping * max(0.1, 1 - (2 * min(achieved, 1) - 1) ** 3), 4.0
            point, linear, nearing = trial, problem.linear(trial, weights), pressed
    # At a kink, as where an event passes a sample, the linear form promises a little more than there is.
    if gain <= (1.0 if left else 0.05) * variance + 100 * error:
        return Descent(point, linear, pressed, "")
    cause = (
        "no step lowers the residuals, though the derivatives say one should"
        if left
        else f"{most} iterations were not enough"
    )
    return Descent(point, linear, pressed, f"{cause}.{last_error}")
