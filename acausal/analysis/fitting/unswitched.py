"""Integrates a run in which nothing switches, with its derivatives, as one plain ODE.

A fit repeats each run many times. Where friction keeps sliding and there are no other events, it needs
none of the machinery for modes, and only the states that the measurements depend on. Every evaluation
checks that friction did keep sliding, and that the run met no corner, since steps this long can pass over
a narrow feature made of corners.

The derivatives are states under error control, so the steps suit them even in a mode that the run leaves
at rest. For that they must stand well above the absolute tolerance, whatever an unknown's unit: each
unknown has a factor by which its derivatives are magnified.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.analysis.fitting.grid import Grid
from acausal.analysis.shared import needed
from acausal.assembly.numeric import Caller, evaluate_rows
from acausal.assembly.switches import KINKS
from acausal.language.expressions import column, dependencies, entries, nodes, replace
from acausal.simulation.case import Case
from acausal.simulation.integrator import START
from acausal.simulation.start import StartProblem

_MOST_OPERATIONS = 3000  # Beyond this, the simulator's native code wins.
_FAINT = 0.01  # Magnified derivatives whose peak is below this share of the states' sizes need more.
_MAGNIFYINGS = 5


class _Functions(NamedTuple):
    """The state holds the states, then their derivatives by each unknown. `c` is what is constant in a run:
    the given parameters, the start values, the start time and the unknowns' factors.
    `u` is an interval's start and signals."""

    begin: casadi.Function  # (c, u) -> state, friction modes
    ode: casadi.Function
    read: (
        casadi.Function
    )  # (elapsed, state, c and modes, u) -> outputs with derivatives, what must keep its sign
    matrix: np.ndarray | None  # `read` as a product with the state, if that is all it does
    timed: bool
    latest: dict  # The `Grid` of the last run, because the next often has the same times


def _corners(ode: SX, moving: SX) -> SX:
    """The arguments at whose zeros fabs, fmin and fmax have a corner, as far as they depend on `moving`."""
    seen: set[int] = set()
    found = []
    for node in (node for row in entries(ode) for node in nodes(row, seen)):
        seen.add(node.element_hash())
        if node.op() in KINKS:
            found.append(node.dep(0) if node.n_dep() == 1 else node.dep(0) - node.dep(1))
    return column(itertools.compress(found, dependencies(column(found), moving)))


def _functions(case: Case, paths: Sequence[str]) -> _Functions | None:
    simulator = case.simulator
    dae, hybrid, table = simulator.dae, simulator.hybrid, simulator.parameters
    if any((dae.loops, dae.switches, dae.events, dae.invariants, dae.bumps, dae.flat.modes)) or hybrid.steady:
        return None
    given = {path: dae.flat.starts[path] if v is None else None for path, v in case.start.items()}
    start = StartProblem(hybrid, None, given)  # type: ignore[arg-type]  # Only a search needs a settler.
    if start.free or start.levels[0] or dae.contacts and casadi.depends_on(hybrid.speeds, dae.d):
        return None
    outputs = dae.expressions(list(paths))
    kept = needed(dae, column([outputs, hybrid.speeds]))[0]
    if not kept:
        return None
    watched = column([hybrid.speeds, _corners(dae.ode[kept], column([dae.t, dae.x]))])
    count, signals = len(kept), len(dae.flat.signals)
    numbers, origin, elapsed = SX.sym("given", dae.p.numel()), SX.sym("origin"), SX.sym("elapsed")
    u, factors = SX.sym("u", 1 + 2 * signals), SX.sym("factor", len(case.varied))
    constants = column([numbers, start.numbers, origin, factors])
    unknowns = constants[case.positions()]
    p: Any = table.function(numbers, case.choice.follows)
    slopes = u[1 + signals :, 0]
    w = column([u[1 : 1 + signals, 0] + slopes * (elapsed - u[0]), slopes])
    state = SX.sym("state", count, 1 + unknowns.numel())
    scale = casadi.DM([dae.states[i].nominal for i in kept])
    old, new = (
        column([dae.t, dae.x[kept], dae.p, dae.w]),
        column([origin + elapsed, state[:, 0] * scale, p, w]),
    )
    rates, outputs, watched = (replace(e, old, new) for e in (dae.ode[kept] / scale, outputs, watched))

    moved, seeds = column([state[:, 0], unknowns]), casadi.vertcat(state[:, 1:], casadi.diag(factors))

    def with_derivatives(e: SX) -> SX:
        return casadi.densify(casadi.vec(casadi.horzcat(e, casadi.jacobian(e, moved) @ seeds)))

    first = replace(start.initial(origin, p, w, start.numbers)[kept] / scale, elapsed, SX(0))
    directions = casadi.sign(
        replace(watched[: len(dae.contacts), 0], column([elapsed, state[:, 0]]), column([0, first]))
    )
    begin = casadi.Function("begin", [constants, u], [with_derivatives(first), directions])
    x, c, none = casadi.vec(state), column([constants, dae.d]), SX(0, 1)
    results = [with_derivatives(rates), none, none, none]
    ode = casadi.Function(
        "ode", [elapsed, x, none, c, u], results, casadi.dyn_in(), casadi.dyn_out(), {"cse": True}
    )
    wanted = column([with_derivatives(outputs), watched])
    read = casadi.Function("read", [elapsed, x, c, u], [wanted])
    gains = casadi.jacobian(wanted, x)
    linear = gains.is_constant() and replace(wanted, x, SX.zeros(x.numel())).is_zero()
    matrix = casadi.DM(gains).full() if linear else None
    timed = casadi.depends_on(dae.ode[kept], dae.t)
    return (
        _Functions(begin, ode, read, matrix, timed, {}) if ode.n_instructions() < _MOST_OPERATIONS else None
    )


@np.errstate(invalid="ignore")  # An infinite limit is clear of everything.
def _clear_of_zero(rows: np.ndarray) -> bool:
    """Whether each is further from zero than its change from one time to the next, and so has not crossed."""
    sizes = np.abs(rows)
    return not (np.minimum(sizes[:, :-1], sizes[:, 1:]) <= np.abs(rows[:, 1:] - rows[:, :-1])).any()


class Unswitched:
    """One run. Calling it gives (1 + unknowns) x output x time, or None if the simulator is needed."""

    @classmethod
    def of(cls, case: Case, paths: Sequence[str]) -> Unswitched | None:
        if case.native or case.solver == "rosenbrock":
            return None
        starts = tuple((path, value is None) for path, value in case.start.items())
        key = "unswitched", tuple(paths), case.varied, starts, case.choice.follows.tobytes()
        functions = case.simulator.kept(key, lambda: _functions(case, paths))
        return functions and cls(case, functions, len(paths))

    def __init__(self, case: Case, functions: _Functions, outputs: int) -> None:
        self._functions, self._shape = functions, (1 + len(case.varied), outputs)
        elapsed = case.times - case.origin
        stepwise = functions.timed or any(series is not None for series in case.signals.series)
        gaps = np.diff(elapsed)
        if stepwise or not 0 < gaps.min() <= gaps.max() <= elapsed[-1] / 100:
            grid = np.unique(np.r_[case.plan().controls[:, START], elapsed])
            self._rows: slice | np.ndarray = np.searchsorted(grid, elapsed)
        else:
            grid, self._rows = elapsed, slice(None)
        key = grid.tobytes(), stepwise, case.tolerance
        if key not in functions.latest:
            functions.latest.clear()
            functions.latest[key] = Grid(functions.ode, grid, stepwise, case.tolerance)
        self._grid: Grid = functions.latest[key]
        self._u = np.column_stack([grid, case.signals.at(grid)])
        self._begin, self._factors = Caller(functions.begin), np.ones(len(case.varied))
        self._first, self._modes = (np.empty(functions.begin.nnz_out(i)) for i in range(2))
        self._use(smooth=not stepwise)

    def _use(self, smooth: bool) -> None:
        integrator = self._grid.to_points if smooth else self._grid.to_times
        self._smooth, self._integrate = smooth, Caller(integrator)
        self._later = np.empty(integrator.size_out(0)[::-1])

    def _integrated(self, constants: np.ndarray) -> np.ndarray | None:
        """The states as entry x time or point, with the factors raised until they are enough."""
        first, modes, held = self._first, self._modes, self._u[:-1] if self._grid.stepwise else self._u[0]
        for _ in range(_MAGNIFYINGS):
            c = np.concatenate([constants, self._factors])
            begun = self._begin([c, self._u[0]], [first, modes]) and modes.all() and np.isfinite(first).all()
            if not (
                begun and self._integrate([first, None, np.concatenate([c, modes]), held], [self._later])
            ):
                return None
            states = np.concatenate([first[None], self._later]).T.copy()
            peaks = np.abs(states).reshape(self._shape[0], -1).max(axis=1)[1:]
            if not (faint := (peaks > 0) & (peaks < _FAINT)).any():
                return states
            self._factors[faint] /= peaks[faint]
        return None

    def _states(self, constants: np.ndarray) -> np.ndarray | None:
        """Entry x time. A run counts as smooth until it shows otherwise."""
        if self._smooth:
            at_points = self._integrated(constants)
            if at_points is not None and (states := self._grid.interpolated(at_points)) is not None:
                return states
            self._use(smooth=False)
        return self._integrated(constants)

    def __call__(self, constants: np.ndarray) -> np.ndarray | None:
        if (states := self._states(constants)) is None:
            return None
        if self._functions.matrix is None:
            c = np.concatenate([constants, self._factors, self._modes])
            table = evaluate_rows(self._functions.read, self._u[:, :1], states.T, c, self._u)[0].T
        else:
            table = self._functions.matrix @ states
        size = self._shape[0] * self._shape[1]
        if not (_clear_of_zero(table[size:]) and np.isfinite(table[:size]).all()):
            return None
        found = table[:size, self._rows].reshape(*self._shape, -1)
        found[1:] /= self._factors[:, None, None]
        return found
