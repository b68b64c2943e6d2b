"""Integrates one chunk of intervals at a time, interpreted or in native code."""

import functools
from typing import NamedTuple

import casadi
import numpy as np

from acausal.assembly.numeric import call
from acausal.errors import SimulationError
from acausal.simulation.integrator import INDEX, LENGTH, SETTLE, SIGNALS, START, Problem
from acausal.simulation.native import Accelerated
from acausal.simulation.simulator import building

CHUNK = 128
MAX_STEPS = {"erk": 40, "rosenbrock": 2000}
"""For one interval. A model on which the explicit method needs more is treated as stiff."""
MAX_EVENTS = 5000
_TAPE_NUMBERS = 4_000_000


class Leg(NamedTuple):
    """Up to CHUNK intervals, with the state at their start and the method for them."""

    solver: str
    y: np.ndarray
    z: np.ndarray
    controls: np.ndarray


class Chunk(NamedTuple):
    """Values at the ends of the intervals that were completed, as interval x (1 + directions) x entry.

    `missed` marks ends at which an indicator is negative, and `due` those a moment before a switch.
    """

    y: np.ndarray
    z: np.ndarray
    q: np.ndarray
    missed: np.ndarray
    due: np.ndarray


class Stepper:
    def __init__(
        self, problem: Problem, solver: str, tolerance: float, directions: int, max_steps: int
    ) -> None:
        self.problem = problem
        options = {"nfwd": directions, "max_num_steps": max_steps, "max_events": MAX_EVENTS}
        functions = [problem.integrator(solver, tolerance, CHUNK, **options)]
        if problem.guard is not None:
            functions.append(problem.guard.map(CHUNK, [False, False, False, True, False], [False]).wrap())
        self._functions = Accelerated(functions, problem.dae.n_instructions() * (1 + directions))

    def advance(self, leg: Leg, p: np.ndarray, native: bool | None, chunks_left: float) -> tuple[Chunk, bool]:
        """Integrate over a leg, and tell whether native code did it."""
        problem, count, size = self.problem, len(leg.controls), self.problem.hybrid.size
        x0, z0, u = _arguments(problem, leg)
        widths = problem.size, z0.shape[1], problem.quadratures
        xs, zs, qs = (np.full((CHUNK, len(x0), width), np.nan) for width in widths)
        least = np.ones((CHUNK, 2))
        with self._functions.chosen(native, chunks_left) as ((integrate, *guard), compiled):
            call(integrate, [x0, z0, p, u], [xs, zs, qs])
            if guard:
                call(guard[0], [np.arange(1.0, CHUNK + 1), xs[:, 0], zs[:, 0], p[0], u[:, 0]], [least])
        finite = np.isfinite(xs[:count, 0]).all(axis=1) & np.isfinite(zs[:count, 0]).all(axis=1)
        done = count if finite.all() else int(finite.argmin())
        y, z = xs[:done, :, :size] * problem.y_scale[:size], zs[:done] * problem.z_scale
        return Chunk(
            y, z, qs[:done, :, : problem.integrands], least[:done, 0] < 0, least[:done, 1] < 0
        ), compiled


class BackStepper:
    """Carries an adjoint back through a leg, which it integrates again with a tape of the steps."""

    def __init__(self, problem: Problem, solver: str, tolerance: float) -> None:
        self.problem = problem
        options = {"nadj": 1, "max_num_steps": MAX_STEPS["rosenbrock"], "max_events": MAX_EVENTS}
        self._integrator = functools.partial(problem.integrator, solver, tolerance, CHUNK, **options)
        taped = self._integrator(max_tape_steps=max(2 * CHUNK, min(4096, _TAPE_NUMBERS // problem.size)))
        self._functions = Accelerated([taped], 4 * problem.dae.n_instructions())

    @functools.cached_property
    def _unbounded(self) -> casadi.Function:
        with building:
            return self._integrator()

    def retreat(
        self, leg: Leg, p: np.ndarray, adjoint: np.ndarray, native: bool | None, chunks_left: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """From the adjoint of y at the leg's end, those of y at its start and of p."""
        problem, size = self.problem, len(adjoint)
        x0, z0, u = _arguments(problem, leg)
        seeds = np.zeros((CHUNK, problem.size))
        seeds[len(leg.controls) - 1, :size] = adjoint * problem.y_scale[:size]
        of_x, of_p = np.full(problem.size, np.nan), np.full(len(p), np.nan)
        arguments, results = [x0, z0, p, u, seeds], [None, None, None, of_x, None, of_p]
        with self._functions.chosen(native, chunks_left) as ((integrate,), _):
            worked = call(integrate, arguments, results)
        if not (worked or call(self._unbounded, arguments, results)):
            raise SimulationError(f"The gradient failed after {leg.controls[0, START]:.9g} s of the run.")
        return of_x[:size] / problem.y_scale[:size], of_p


def _arguments(problem: Problem, leg: Leg) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The integrator's x0, z0 and u. Intervals of no length fill the chunk."""
    (rows, size), count = leg.y.shape, len(leg.controls)
    u = np.zeros((CHUNK, rows, leg.controls.shape[1]))
    u[:count, 0] = leg.controls
    if count < CHUNK:
        u[count:, 0] = resting_controls(leg.controls[-1])
    u[:, 0, INDEX] = np.arange(CHUNK)
    x0 = np.zeros((rows, problem.size))
    x0[:, :size] = leg.y / problem.y_scale[:size]
    return x0, leg.z / problem.z_scale, u


def resting_controls(last: np.ndarray) -> np.ndarray:
    """Controls for an interval of no length at the end of the one given."""
    controls = last.copy()
    values, slopes = np.split(controls[SIGNALS:], 2)
    values += slopes * last[LENGTH]
    controls[START] += last[LENGTH]
    controls[[LENGTH, SETTLE]] = 0
    return controls
