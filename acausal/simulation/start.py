"""Start values: the state that meets the user's values, then the parts' preferences, then the guesses."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import casadi
import numpy as np
from casadi import MX, SX

from acausal.assembly.nearest import Pivots, independent, optimality, solve_levels
from acausal.assembly.numeric import evaluate
from acausal.errors import ModelError, listing
from acausal.language.expressions import column, dependencies, entries, subtract
from acausal.simulation.hybrid import Hybrid
from acausal.simulation.settle import Settler

_SHIFTS = [sign * 3.0**power for power in (0, -1, 1, -2, 2, -4, 3, 4, 6) for sign in (1, -1)]


class Started(NamedTuple):
    """y and z before the first transition."""

    y: np.ndarray
    z: np.ndarray


class StartProblem:
    """The start for one set of paths. Each has an expression, or None if a run gives its number."""

    def __init__(self, hybrid: Hybrid, settler: Settler, given: Mapping[str, SX | None]) -> None:
        self.hybrid, self.settler, dae = hybrid, settler, hybrid.dae
        self.paths, self.numbers = list(given), SX.sym("start", len(given))
        for path in given:
            if dae.quantity(path).role == "parameter":
                raise ModelError(f"{path} is a parameter, so it has no start value. Use parameters={{...}}.")
        # A number adds to an expression, so that both kinds of start value have a derivative.
        self.targets = self.numbers + dae.resolve(column(0 if e is None else e for e in given.values()))
        self.subjects = dae.expressions(self.paths)
        y = entries(hybrid.y)
        settable = [*range(len(dae.states)), *range(hybrid.size)[hybrid.modes]]
        places = {y[i].element_hash(): i for i in settable}
        guesses = {symbol.element_hash(): guess for _, symbol, guess in dae.integrated}
        initial = entries(SX(np.array([guesses.get(symbol.element_hash(), 0.0) for symbol in y])))
        initial[hybrid.modes] = [SX(mode.initial) for mode in dae.flat.modes]

        # A value on a state itself is simply assigned.
        unknown = column([hybrid.y, dae.z])
        self.pinned: dict[int, int] = {}
        rows = []
        pairs = zip(
            entries(self.subjects), entries(self.targets), dependencies(self.targets, unknown), strict=True
        )
        for k, (subject, target, moves) in enumerate(pairs):
            opposite = subject.is_op(casadi.OP_NEG)
            i = places.get((subject.dep(0) if opposite else subject).element_hash())
            if i is None or moves or i in self.pinned:
                rows.append((k, subtract(subject, target)))
            else:
                self.pinned[i], initial[i] = k, -target if opposite else target
        self.row_paths = [k for k, _ in rows]
        arguments = [dae.t, dae.p, dae.w, self.numbers]
        self.initial = casadi.Function("initial", arguments, [column(initial)])
        self._z_guess = np.array([loop.guess for loop in dae.loops])
        self._gather([residual for _, residual in rows], guesses)
        self._functions: dict[tuple[Pivots, ...], casadi.Function] = {}

    def _gather(self, given: list[SX], guesses: dict[int, float]) -> None:
        """Set up the levels, over those states alone that something ties to more than their own guess."""
        dae = self.hybrid.dae
        states = {state.symbol.element_hash() for state in dae.states}
        hard = column([*given, dae.resolve(column(e.residual for e in dae.invariants))])
        fixed = {*self.pinned, *(row[0] for row in dependencies(column(given), dae.x) if len(row) == 1)}

        def waived(variables: tuple[SX, ...]) -> bool:
            rows = dependencies(dae.resolve(column(variables)), dae.x) if variables else []
            return bool(rows) and all(fixed.issuperset(row) for row in rows)

        pairs = zip(dae.flat.preferences, dae.flat.waivers, strict=True)
        preferred = dae.resolve(column(e.residual for e, variables in pairs if not waived(variables)))
        others = [
            (symbol, guess) for _, symbol, guess in dae.integrated if symbol.element_hash() not in states
        ]
        wishes = dae.resolve(column(subtract(symbol, SX(guess)) for symbol, guess in others))
        ties = column([hard, preferred, wishes])
        self.with_loops = bool(dae.loops and ties.numel()) and casadi.depends_on(ties, dae.z)
        if self.with_loops:
            hard, ties = column([hard, dae.alg]), column([ties, dae.alg])
        self.with_modes = bool(dae.d.numel() and ties.numel()) and casadi.depends_on(ties, dae.d)
        self.free = sorted({i for row in dependencies(ties, dae.x) for i in row} - set(self.pinned))
        own = [(dae.states[i].symbol, guesses.get(dae.states[i].symbol.element_hash())) for i in self.free]
        self.residuals = column([hard, preferred, wishes, *(s - (guess or 0) for s, guess in own)])
        first = hard.numel() + preferred.numel()
        kinds = [guess if guess is None else bool(guess) for _, guess in (*others, *own)]
        self.levels = [list(range(hard.numel())), list(range(hard.numel(), first))]
        self.levels += [
            [first + k for k, kind in enumerate(kinds) if kind is wanted] for wanted in (True, False, None)
        ]
        self._unknowns = column(
            [*(dae.states[i].symbol for i in self.free), dae.z if self.with_loops else SX(0, 1)]
        )
        self._linearised = self._linearise(self.residuals, self._unknowns)

    def _linearise(self, residuals: SX, unknowns: SX) -> casadi.Function:
        jacobian = (
            casadi.jacobian(residuals, unknowns)
            if residuals.numel() and unknowns.numel()
            else SX(residuals.numel(), unknowns.numel())
        )
        return self.hybrid.function("start", [residuals, jacobian.T], (self.numbers,))

    @functools.cached_property
    def _loops(self) -> casadi.Function:
        return self._linearise(self.hybrid.dae.alg, self.hybrid.dae.z)

    @functools.cached_property
    def classify(self) -> casadi.Function:
        """A first idea of the switches and friction modes, from a state that may not be consistent yet."""
        hybrid, y = self.hybrid, SX(self.hybrid.y)
        switches = hybrid.dae.switches
        found = entries(hybrid.at([s.locate for s in switches], hybrid.arguments))
        # An argument that is NaN may be so because of its own outcome, so it tries the other.
        y[hybrid.switches, 0] = column(
            casadi.if_else(casadi.fabs(argument) <= np.inf, new, 1 - s.symbol)
            if s.kind == "comparison"
            else new
            for s, argument, new in zip(switches, entries(hybrid.arguments), found, strict=True)
        )
        y[hybrid.contacts, 0] = casadi.sign(hybrid.speeds)
        return hybrid.function("classify", [y])

    def _classified(self, t: float, y: np.ndarray, z: np.ndarray, p: np.ndarray, w: np.ndarray) -> np.ndarray:
        for _ in range(8 if self.hybrid.has_events else 0):
            y, before = np.nan_to_num(evaluate(self.classify, t, y, z, p, w)[0]), y
            if np.array_equal(y, before):
                break
        return y

    def _point(self, y: np.ndarray, z: np.ndarray, unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        y = y.copy()
        y[self.free] = unknowns[: len(self.free)]
        return y, unknowns[len(self.free) :] if self.with_loops else z

    @property
    def shifts(self) -> np.ndarray:
        """Rows to add to the guesses of the `free` states. In a gap or past a table's end, nothing shows
        the way, so a search that fails is repeated from these other places."""
        return np.outer(_SHIFTS if self.with_modes and self.free else [], np.linspace(1, 1.3, len(self.free)))

    def solve(self, t: float, p: np.ndarray, w: np.ndarray, numbers: np.ndarray, length: float) -> Started:
        initial = evaluate(self.initial, t, p, w, numbers)[0]
        y, z, unmet = self._search(t, initial, p, w, numbers, length)
        for shift in self.shifts if unmet else ():
            moved = initial.copy()
            moved[self.free] += shift
            *found, missed = self._search(t, moved, p, w, numbers, length)
            if not missed:
                (y, z), unmet = found, []
                break
        if unmet:
            raise self._conflict(unmet, (t, y, z, p, w, numbers))
        modes = self.hybrid.modes
        y[modes] = initial[modes]  # so that the events which change them at the start are listed
        return Started(y, z)

    def _search(
        self, t: float, y: np.ndarray, p: np.ndarray, w: np.ndarray, numbers: np.ndarray, length: float
    ) -> tuple[np.ndarray, np.ndarray, list[int]]:
        hybrid, z = self.hybrid, self._z_guess
        y, promising = self._classified(t, y, z, p, w), None
        for _ in range(12):
            begun = y
            y, z, unmet = self._solve_levels(t, y, z, p, w, numbers)
            if not unmet:
                promising = begun[self.free]
            elif promising is not None:  # The last piece pointed too far, into a flat one.
                y[self.free] = (promising + begun[self.free]) / 2
            chosen = self._classified(t, y, z, p, w)
            if len(z):
                z = self.solve_loops(t, chosen, z, p, w)
                chosen = self._classified(t, chosen, z, p, w)
            if not self.with_modes:
                y = chosen
                break
            settled = evaluate(self.settler.ahead, t, chosen, z, p, w, length, 0.0)[0]
            for rows in (hybrid.contacts, hybrid.modes, hybrid.switches):
                chosen[rows] = settled[rows] if np.isfinite(settled).all() else chosen[rows]
            y, before = chosen, y
            if np.array_equal(y, before) and not (unmet and promising is not None):
                break
        else:
            unmet = unmet or list(range(len(self.row_paths)))
        return y, z, unmet

    def _solve_levels(
        self, t: float, y: np.ndarray, z: np.ndarray, *rest: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, list[int]]:
        def linearise(unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            residuals, jacobian = evaluate(self._linearised, t, *self._point(y, z, unknowns), *rest)
            return residuals, jacobian.reshape(len(residuals), len(unknowns))

        if not (self.levels[0] or self.free):
            return y, z, []
        found, unmet = solve_levels(linearise, self.levels, np.r_[y[self.free], z if self.with_loops else []])
        return *self._point(y, z, found), unmet

    def solve_loops(self, t: float, y: np.ndarray, z: np.ndarray, p: np.ndarray, w: np.ndarray) -> np.ndarray:
        """z for this y, also from a guess too far off for the integrator's own Newton steps."""

        def linearise(unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            residuals, jacobian = evaluate(self._loops, t, y, unknowns, p, w)
            return residuals, jacobian.reshape(len(z), len(z))

        return solve_levels(linearise, [list(range(len(z)))], z)[0]

    def _conflict(self, unmet: list[int], arguments: tuple) -> ModelError:
        hybrid, dae = self.hybrid, self.hybrid.dae
        involved = [self.row_paths[row] for row in unmet if row < len(self.row_paths)]
        for row in dependencies(self.residuals[unmet], hybrid.y):
            involved += [self.pinned[i] for i in row if i in self.pinned]
        targets, subjects = evaluate(
            hybrid.function("values", [self.targets, self.subjects], (self.numbers,)), *arguments
        )
        values = [
            f"{self.paths[k]} = {targets[k]:.9g} {dae.quantity(self.paths[k]).unit}".strip()
            for k in sorted(set(involved))
        ]
        first = len(self.row_paths)
        constraints = [
            str(dae.invariants[row - first].origin) for row in unmet if 0 <= row - first < len(dae.invariants)
        ]
        within = f" within the constraints of {listing(constraints)}" if constraints else ""
        if len(values) > 1:
            return ModelError(
                f"The start values {listing(values)} conflict{within}. Give fewer, or free one with None."
            )
        if values:
            return ModelError(
                f"The start value {values[0]} cannot be met{within}: the model makes it "
                f"{subjects[involved[0]]:.9g}. Leave it out, or free it with None."
            )
        return ModelError(
            f"No start was found{within or ' that solves the loops'}. Give start values or guesses near one."
        )

    def function(
        self, started: Started, t: float, p: np.ndarray, w: np.ndarray, numbers: np.ndarray
    ) -> casadi.Function:
        """(t, p, w, numbers, y, z) -> y with its derivatives, for a solution y, z like `started`."""
        pivots: tuple[Pivots, ...] = ()
        if self.free:
            residuals, jacobian = evaluate(self._linearised, t, *started, p, w, numbers)
            pivots = independent(jacobian.reshape(len(residuals), -1), self.levels)
        if pivots not in self._functions:
            self._functions[pivots] = self._implicit(pivots)
        return self._functions[pivots]

    def _implicit(self, pivots: tuple[Pivots, ...]) -> casadi.Function:
        hybrid, dae, nx = self.hybrid, self.hybrid.dae, len(self.hybrid.dae.states)
        known = [dae.t, dae.p, dae.w, self.numbers]
        inputs = [MX.sym("input", s.numel()) for s in (*known, hybrid.y, dae.z)]
        near, z = inputs[4:]
        y = casadi.vertcat(self.initial(*inputs[:4])[:nx, 0], near[nx:, 0])
        if pivots:
            equations, multipliers = optimality(self.residuals, self._unknowns, self.levels, pivots)
            held = [i for i in range(hybrid.size) if i not in set(self.free)]
            fixed = column([*known, hybrid.y[held, 0]])
            system = casadi.Function(
                "optimality", [column([self._unknowns, multipliers]), fixed], [equations]
            )
            options = {
                "abstol": 1e-13,
                "abstolStep": 1e-10,
                "show_eval_warnings": False,
            }
            guess = casadi.vertcat(
                near[self.free], z if self.with_loops else MX(0, 1), MX.zeros(multipliers.numel())
            )
            found = casadi.rootfinder("start", "fast_newton", system, options)(
                guess, casadi.vertcat(*inputs[:4], y[held, 0])
            )
            y[self.free] = found[: len(self.free)]
        return casadi.Function("start", inputs, [y])
