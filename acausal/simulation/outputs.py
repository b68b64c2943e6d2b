"""Computes any quantity, and its derivatives, along a trajectory."""

from collections.abc import Callable, Hashable, Sequence

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.numeric import evaluate_rows
from acausal.language.expressions import column, dependencies, rate
from acausal.simulation.hybrid import Hybrid
from acausal.simulation.run import Trajectory


def _reader(hybrid: Hybrid, expressions: SX, with_seeds: bool) -> tuple[casadi.Function, list[int]]:
    """A function of only the entries of y that the expressions use, and which those are."""
    used = sorted({i for row in dependencies(expressions, hybrid.y) for i in row})
    t, y, *rest = hybrid.point
    point = [t, y[used, 0], *rest]
    seeds = [SX.sym("seed", symbols.numel()) for symbols in point] if with_seeds else []
    result = rate(expressions, column(point), column(seeds)) if with_seeds else expressions
    return casadi.Function("read", [*point, *seeds], [casadi.densify(result)]), used


def _point(trajectory: Trajectory, used: list[int]) -> list[np.ndarray]:
    signals = trajectory.case.signals.at(trajectory.elapsed)
    return [trajectory.times[:, None], trajectory.y[:, 0, used], trajectory.z[:, 0], trajectory.p[0], signals]


def values(trajectory: Trajectory, key: Hashable, expressions: Callable[[], SX]) -> np.ndarray:
    """Resolved expressions as time x expression. Their function is kept under `key`."""
    simulator = trajectory.case.simulator
    function, used = simulator.kept(("values", key), lambda: _reader(simulator.hybrid, expressions(), False))
    return evaluate_rows(function, *_point(trajectory, used))[0]


def columns(trajectory: Trajectory, paths: Sequence[str]) -> np.ndarray:
    """Quantities as time x path."""
    return values(trajectory, tuple(paths), lambda: trajectory.case.simulator.dae.expressions(list(paths)))


def derivatives(
    trajectory: Trajectory, key: Hashable, expressions: Callable[[], SX], direction: int
) -> np.ndarray:
    """Their derivatives by one of the varied paths. At a stop, that includes the shift of its time."""
    simulator, row = trajectory.case.simulator, 1 + direction
    function, used = simulator.kept(
        ("derivatives", key), lambda: _reader(simulator.hybrid, expressions(), True)
    )
    point, shift = _point(trajectory, used), np.zeros((len(trajectory.times), 1))
    if trajectory.stopped:
        shift[-1] = trajectory.y[-1, row, simulator.hybrid.event_time]
    slopes = np.split(point[-1], 2, axis=1)[1]
    signals = np.c_[shift * slopes, 0 * slopes]
    seeds = [shift, trajectory.y[:, row, used], trajectory.z[:, row], trajectory.p[row], signals]
    return evaluate_rows(function, *point, *seeds)[0]
