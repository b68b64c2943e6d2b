"""Integrates one chunk of intervals at a time, interpreted or in native code."""

import time
from typing import NamedTuple

import casadi
import numpy as np

from acausal.assembly.numeric import call
from acausal.errors import SimulationError
from acausal.simulation.integrator import INDEX, LENGTH, SETTLE, SIGNALS, START, Problem
from acausal.simulation.native import Build

CHUNK = 128
MAX_STEPS = {"erk": 40, "rosenbrock": 2000}
"""For one interval. A model on which the explicit method needs more is treated as stiff."""
MAX_EVENTS = 5000
_SMALL = 20_000  # Below this many operations, looking for a cached build costs next to nothing.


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
        self.problem, self.rows = problem, 1 + directions
        options = {"nfwd": directions, "max_num_steps": max_steps, "max_events": MAX_EVENTS}
        self.functions = [problem.integrator(solver, tolerance, CHUNK, **options)]
        if problem.guard is not None:
            repeated = [False, False, False, True, False]
            self.functions.append(problem.guard.map(CHUNK, repeated, [False]).wrap())
        self._build: Build | None = None
        self._spent, self._last = 0.0, 0.0

    def _chosen(self, native: bool | None, chunks_left: float) -> list[casadi.Function] | None:
        """The native functions if they are wanted and ready. Starts their build once that would pay."""
        if native is False:
            return None
        at_stake = self._spent + self._last * chunks_left
        size = self.problem.dae.n_instructions() * self.rows
        if self._build is None and (native or at_stake > 0.03 + size / _SMALL * 0.5):
            self._build = Build(self.functions)
        if self._build is None:
            return None
        if native:
            self._build.wait()
            if not self._build.loaded:
                raise SimulationError(
                    f"native=True, but {self._build.failure}. Leave native out to run interpreted."
                )
        elif at_stake > 0.5 * self._build.seconds:
            self._build.start()
        return self._build.loaded

    def advance(
        self,
        y: np.ndarray,
        z: np.ndarray,
        p: np.ndarray,
        controls: np.ndarray,
        native: bool | None,
        chunks_left: float,
    ) -> tuple[Chunk, bool]:
        """Integrate over up to CHUNK intervals, and tell whether native code did it."""
        problem, count, size = self.problem, len(controls), self.problem.hybrid.size
        loaded = self._chosen(native, chunks_left)
        integrate, *guard = loaded or self.functions
        began = time.perf_counter()
        u = np.zeros((CHUNK, self.rows, controls.shape[1]))
        u[:count, 0] = controls
        u[count:, 0] = resting_controls(controls[-1])
        u[:, 0, INDEX] = np.arange(CHUNK)
        x0 = np.zeros((self.rows, problem.size))
        x0[:, :size] = y / problem.y_scale[:size]
        xs, zs, qs = (
            np.full((CHUNK, self.rows, n), np.nan) for n in (problem.size, z.shape[1], problem.quadratures)
        )
        call(integrate, [x0, z / problem.z_scale, p, u], [xs, zs, qs])
        finite = np.isfinite(xs[:count, 0]).all(axis=1) & np.isfinite(zs[:count, 0]).all(axis=1)
        done = count if finite.all() else int(finite.argmin())
        least = np.ones((CHUNK, 2))
        if guard:
            call(guard[0], [np.arange(1.0, CHUNK + 1), xs[:, 0], zs[:, 0], p[0], u[:, 0]], [least])
        if not loaded:
            self._last = time.perf_counter() - began
            self._spent += self._last
        scaled = xs[:done, :, :size] * problem.y_scale[:size], zs[:done] * problem.z_scale
        return Chunk(
            *scaled, qs[:done, :, : problem.integrands], least[:done, 0] < 0, least[:done, 1] < 0
        ), bool(loaded)


def resting_controls(last: np.ndarray) -> np.ndarray:
    """Controls for an interval of no length at the end of the one given."""
    controls = last.copy()
    values, slopes = np.split(controls[SIGNALS:], 2)
    values += slopes * last[LENGTH]
    controls[START] += last[LENGTH]
    controls[[LENGTH, SETTLE]] = 0
    return controls
