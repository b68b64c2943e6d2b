"""Integrates one chunk of intervals at a time, interpreted or in native code."""

import functools
import time
from collections.abc import Sequence
from typing import NamedTuple

import casadi
import numpy as np

from acausal.assembly.numeric import Caller, call
from acausal.errors import SimulationError
from acausal.simulation.integrator import INDEX, LENGTH, SETTLE, SIGNALS, START, Problem
from acausal.simulation.native import Accelerated
from acausal.simulation.simulator import building

CHUNK = 128
MAX_STEPS = {"erk": 40, "rosenbrock": 2000}
"""For one interval. A model on which the explicit method needs more is treated as stiff."""
MAX_EVENTS = 5000
_TAPE_NUMBERS = 4_000_000
_MOMENT, _MAX_CHUNKS = 0.05, 16
_ENDS = np.arange(1.0, CHUNK + 1)


class Leg(NamedTuple):
    """Some intervals, with the state at their start and the method for them."""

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
            functions.append(problem.guards(CHUNK).wrap())
        self._functions = Accelerated(functions, problem.dae.n_instructions() * (1 + directions))
        self.reach = CHUNK
        """How many intervals to ask for next: several chunks where one is over in a moment."""

    def advance(
        self, leg: Leg, q: np.ndarray, p: np.ndarray, native: bool | None, chunks_left: float
    ) -> tuple[Chunk, bool]:
        """Integrate over a leg from the integrals `q`, and tell whether native code did it.

        It ends after the first chunk that fails, misses an event or stops. `reach` changes no result.
        """
        problem, hybrid, began = self.problem, self.problem.hybrid, time.perf_counter()
        x0, z0, u = _arguments(problem, leg)
        u[len(leg.controls) :, 0, LENGTH] = np.nan  # The integrator then stops, and keeps what it has done.
        scale, used = problem.y_scale, problem.integrands
        xs, zs, qs = (
            np.full((len(u), len(x0), n), np.nan) for n in (problem.size, z0.shape[1], problem.quadratures)
        )
        least = np.ones((len(u), 2))
        with self._functions.chosen(native, chunks_left) as (functions, compiled):
            integrate, *guard = map(Caller, functions)
            for first in range(0, len(u), CHUNK):
                rows, end = slice(first, first + CHUNK), first + CHUNK
                integrate([x0, z0, p, u[rows]], [xs[rows], zs[rows], qs[rows]])
                if guard:
                    guard[0]([_ENDS, xs[rows, 0], zs[rows, 0], p[0], u[rows, 0]], [least[rows]])
                if used:
                    qs[rows, :, :used] += q
                # The same round trip through the scales as between two legs.
                x0, z0 = xs[end - 1] * scale / scale, zs[end - 1] * problem.z_scale / problem.z_scale
                q, stopped = qs[end - 1, :, :used], hybrid.has_events and x0[0, hybrid.status]
                if stopped or (least[rows, 0] < 0).any() or not np.isfinite(x0[0]).all():
                    break
        count = min(end, len(leg.controls))
        finite = np.isfinite(xs[:count, 0]).all(axis=1) & np.isfinite(zs[:count, 0]).all(axis=1)
        done = count if finite.all() else int(finite.argmin())
        y, z = xs[:done, :, : hybrid.size] * scale[: hybrid.size], zs[:done] * problem.z_scale
        chunks = _MOMENT * end / CHUNK / (time.perf_counter() - began + 1e-9)
        self.reach = CHUNK * int(min(max(chunks, 1), _MAX_CHUNKS)) if compiled else CHUNK
        return Chunk(y, z, qs[:done, :, :used], least[:done, 0] < 0, least[:done, 1] < 0), compiled


class BackStepper:
    """Carries an adjoint back through legs of one chunk each, which it integrates again with a tape."""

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
        self, legs: Sequence[Leg], p: np.ndarray, adjoint: np.ndarray, native: bool | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """From the adjoint of y at the legs' end, those of y at their start and of p."""
        problem, size = self.problem, len(adjoint)
        scale, total, caller = problem.y_scale[:size], np.zeros(len(p)), functools.cache(Caller)
        for k, leg in reversed(list(enumerate(legs))):
            x0, z0, u = _arguments(problem, leg)
            seeds = np.zeros((CHUNK, problem.size))
            seeds[len(leg.controls) - 1, :size] = adjoint * scale
            of_x, of_p = np.full(problem.size, np.nan), np.full(len(p), np.nan)
            arguments, results = [x0, z0, p, u, seeds], [None, None, None, of_x, None, of_p]
            with self._functions.chosen(native, k + 1) as ((integrate,), _):
                worked = caller(integrate)(arguments, results)
            if not (worked or call(self._unbounded, arguments, results)):
                start = leg.controls[0, START]
                raise SimulationError(
                    f"The gradient failed after {start:.9g} s of the run. Look for a root of zero, or a rest "
                    "on an unstable point, where derivatives overflow."
                )
            adjoint, total = of_x[:size] / scale, total + of_p
        return adjoint, total


def _arguments(problem: Problem, leg: Leg) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The integrator's x0, z0 and u. Intervals of no length fill the last chunk."""
    (rows, size), count = leg.y.shape, len(leg.controls)
    u = np.zeros((-(-count // CHUNK) * CHUNK, rows, leg.controls.shape[1]))
    u[:count, 0] = leg.controls
    if count < len(u):
        u[count:, 0] = resting_controls(leg.controls[-1])
    u[:, 0, INDEX] = np.arange(len(u)) % CHUNK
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
