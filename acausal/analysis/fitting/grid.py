"""Integrators of a plain ODE for the times of one run.

Reporting the state at every time costs more than the steps do. So a smooth run is reported at a few
Chebyshev points, and the polynomial through them gives the rest, if its last coefficients show that it may.
"""

import functools
from typing import Any

import casadi
import numpy as np
from numpy.polynomial.chebyshev import chebpts2, chebvander

from acausal.simulation.integrator import ABSOLUTE
from acausal.simulation.simulator import building
from acausal.simulation.stepper import MAX_STEPS

_LONGEST_STEP = 1 / 8  # of the run
_DEGREE, _TAIL = 32, 4
_POINTS = chebpts2(_DEGREE + 1)
_TO_SERIES = np.linalg.inv(chebvander(_POINTS, _DEGREE)).T


class Grid:
    """`times` rise from 0. With `stepwise`, each ends a step."""

    def __init__(self, ode: casadi.Function, times: np.ndarray, stepwise: bool, tolerance: float) -> None:
        self._ode, self.times, self.stepwise, self._tolerance = ode, times, stepwise, tolerance

    def _integrator(self, times: np.ndarray) -> casadi.Function:
        options: dict[str, Any] = {
            "reltol": self._tolerance,
            "abstol": self._tolerance * ABSOLUTE["erk"],
            "step0": times[-1] * _LONGEST_STEP / 2,
            "max_step_size": times[-1] * _LONGEST_STEP,
            "max_num_steps": MAX_STEPS["erk"],
            "show_eval_warnings": False,
        }
        if not self.stepwise:
            options["control_group_size"] = [len(times) - 1]
        with building:
            return casadi.integrator("unswitched", "erk", self._ode, 0.0, times[1:].tolist(), options)

    @functools.cached_property
    def to_times(self) -> casadi.Function:
        return self._integrator(self.times)

    @functools.cached_property
    def to_points(self) -> casadi.Function:
        return self._integrator(self.times[-1] * (1 + _POINTS) / 2)

    @functools.cached_property
    def _basis(self) -> np.ndarray:
        return chebvander(2 * self.times / self.times[-1] - 1, _DEGREE).T

    def interpolated(self, rows: np.ndarray) -> np.ndarray | None:
        """Rows of values at the points as rows over the times, or None if that would miss the tolerance."""
        series = rows @ _TO_SERIES
        allowed = self._tolerance * (np.abs(rows).max(axis=1) + ABSOLUTE["erk"])
        return series @ self._basis if (np.abs(series[:, -_TAIL:]).sum(axis=1) <= allowed).all() else None
