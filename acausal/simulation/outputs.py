"""Computes any quantity, and its derivatives, along a trajectory."""

from collections.abc import Callable, Hashable

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.numeric import evaluate_rows
from acausal.language.expressions import column, rate
from acausal.simulation.run import Trajectory


def _point(trajectory: Trajectory) -> list[np.ndarray]:
    signals = trajectory.case.signals.at(trajectory.elapsed)
    return [trajectory.times[:, None], trajectory.y[:, 0], trajectory.z[:, 0], trajectory.p[0], signals]


def values(trajectory: Trajectory, key: Hashable, expressions: Callable[[], SX]) -> np.ndarray:
    """Resolved expressions as time x expression. Their function is kept under `key`."""
    simulator = trajectory.case.simulator
    function = simulator.kept(("values", key), lambda: simulator.hybrid.function("values", [expressions()]))
    return evaluate_rows(function, *_point(trajectory))[0]


def derivatives(
    trajectory: Trajectory, key: Hashable, expressions: Callable[[], SX], direction: int
) -> np.ndarray:
    """Their derivatives by one of the varied paths. At a stop, that includes the shift of its time."""
    simulator, row = trajectory.case.simulator, 1 + direction
    hybrid = simulator.hybrid

    def make() -> casadi.Function:
        seeds = tuple(SX.sym("seed", symbols.numel()) for symbols in hybrid.point)
        return hybrid.function(
            "derivatives", [rate(expressions(), column(hybrid.point), column(seeds))], seeds
        )

    point, shift = _point(trajectory), np.zeros((len(trajectory.times), 1))
    if trajectory.stopped:
        shift[-1] = trajectory.y[-1, row, hybrid.event_time]
    slopes = np.split(point[-1], 2, axis=1)[1]
    seeds = [
        shift,
        trajectory.y[:, row],
        trajectory.z[:, row],
        trajectory.p[row],
        np.c_[shift * slopes, 0 * slopes],
    ]
    return evaluate_rows(simulator.kept(("derivatives", key), make), *point, *seeds)[0]
