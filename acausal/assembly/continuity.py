"""Judges an equation's shape from its values at random points: where it jumps, and where it has a bump."""

from collections.abc import Callable, Sequence

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.numeric import evaluate_rows
from acausal.language.expressions import column, dependencies

_POINTS = 96
_FAR = -3e9, -1e9, 1e9, 3e9  # Two on each side, so that a cosine has both signs there.
_STEPS = np.array([1e-7, -1e-7, 1e-9, -1e-9])


def _scattered(
    keys: list[int], typical: dict[int, float], whole: set[int], random: np.random.Generator
) -> np.ndarray:
    shape = _POINTS, len(keys)
    points = random.choice([-1.0, 1.0, 1.0], shape) * 10 ** random.uniform(-2, 2, shape)
    for i, key in enumerate(keys):
        if key in typical:
            points[:, i] = (typical[key] or 1.0) * random.uniform(0.8, 1.25, _POINTS)
        elif key in whole:
            points[:, i] = random.integers(-1, 7, _POINTS)
    return points


def jumps(expression: SX, surfaces: list[SX], typical: dict[int, float], whole: set[int]) -> list[bool]:
    """Whether `expression` jumps where each of `surfaces` is zero, judged at random points on it.

    Symbols in `typical` stay near those values, and symbols in `whole` are small whole numbers.
    """
    symbols = casadi.symvar(column([expression, *surfaces]))
    keys = [symbol.element_hash() for symbol in symbols]
    random = np.random.default_rng(0)
    points = _scattered(keys, typical, whole, random)
    moves = np.array([key not in typical and key not in whole for key in keys], dtype=float)
    vector = column(symbols)
    value = casadi.Function("value", [vector], [casadi.densify(expression)])
    functions = [
        casadi.Function("surface", [vector], [s, casadi.densify(casadi.gradient(s, vector))])
        for s in surfaces
    ]

    def project(function: casadi.Function, at: np.ndarray, steps: int) -> tuple[np.ndarray, ...]:
        """Newton's method onto a surface; also the shortest move that raises its function by 1."""
        for _ in range(steps):
            height, gradient = evaluate_rows(function, at)
            normal = gradient * moves / np.sum((gradient * moves) ** 2, axis=1, keepdims=True)
            at = at - height * normal
        return at, normal, height

    verdicts = []
    with np.errstate(all="ignore"):
        # Half of the points start beside some surface, to reach branches that need several conditions.
        for k, function in enumerate(functions[: _POINTS // 8]):
            rows = slice(k, _POINTS // 2, min(len(functions), _POINTS // 8))
            near = project(function, points[rows], 3)[0]
            near *= 1 + moves * random.normal(0, 0.02, near.shape)
            points[rows] = np.where(np.isfinite(near), near, points[rows])
        for function in functions:
            at, normal, height = project(function, points, 8)
            size = 1 + np.sum(np.abs(at * normal), axis=1, keepdims=True) / np.sum(
                normal**2, 1, keepdims=True
            )
            a, b, c, d = (evaluate_rows(value, at + step * size * normal)[0] for step in _STEPS)
            found = (np.abs(height) < 1e-10 * size) & np.isfinite(a + b + c + d)
            # Closer to a jump the gap stays the same. Closer to a kink it shrinks, and to a pole it grows.
            steady = np.abs((a - b) - (c - d)) < 0.5 * np.abs(c - d)
            verdicts.append(
                bool(np.any(found & steady & (np.abs(c - d) > 1e-11 * np.abs(c))) or not found.any())
            )
    return verdicts


def bound_patches(
    expression: SX, surfaces: list[SX], typical: dict[int, float], whole: set[int]
) -> list[bool]:
    """Whether each surface follows a variable in which `expression` is the same at zero and far from it.

    Such is a bump in a road. No step that ends on either side of it shows that it is there.
    """
    moving, at = _along_variables(expression, surfaces, typical, whole)
    flat = {i for i in {row[0] for row in moving if len(row) == 1} if _level(at(i, (0, *_FAR)), 0)}
    return [len(row) == 1 and row[0] in flat for row in moving]


def centre_bumps(
    expression: SX, arguments: list[SX], typical: dict[int, float], whole: set[int]
) -> list[bool]:
    """Whether each argument has a variable far from whose zero, on both sides, `expression` is the same."""
    moving, at = _along_variables(expression, arguments, typical, whole)
    flat = {i for i in {i for row in moving for i in row} if _level(at(i, _FAR), 1e-9)}
    return [not flat.isdisjoint(row) for row in moving]


def _along_variables(
    expression: SX, parts: list[SX], typical: dict[int, float], whole: set[int]
) -> tuple[list[list[int]], Callable[[int, Sequence[float]], np.ndarray]]:
    """The variables of each part, and a function that gives `expression` at random points, with one variable
    at each of some values."""
    symbols = casadi.symvar(expression)
    keys, vector = [symbol.element_hash() for symbol in symbols], column(symbols)
    points = _scattered(keys, typical, whole, np.random.default_rng(0))
    rows = dependencies(column(parts), vector)
    value = casadi.Function("value", [vector], [casadi.densify(expression)])

    def at(i: int, places: Sequence[float]) -> np.ndarray:
        moved = np.tile(points, (len(places), 1))
        moved[:, i] = np.repeat(places, _POINTS)
        return evaluate_rows(value, moved)[0].reshape(len(places), _POINTS)

    return [[i for i in row if keys[i] not in typical and keys[i] not in whole] for row in rows], at


def _level(rows: np.ndarray, tolerance: float) -> bool:
    return bool(np.allclose(rows, rows[0], rtol=tolerance, atol=tolerance, equal_nan=True))
