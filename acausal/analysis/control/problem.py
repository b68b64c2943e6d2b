"""`OptimalControl`: states a problem on an assembled model, and solves it."""

import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any

import casadi
import numpy as np
from casadi import SX

from acausal.analysis.control.dynamics import Dynamics, structure
from acausal.analysis.control.instance import Built, Instance
from acausal.analysis.control.refine import MAX_INTERVALS, Demands, Search, Solved
from acausal.analysis.control.schemes import Collocation, Scheme, Shooting
from acausal.analysis.control.setting import Setting, Values, bounds
from acausal.analysis.control.solution import Solution
from acausal.analysis.control.solvers import SOLVERS
from acausal.analysis.control.statement import ELAPSED, SPAN, Atom, Limit, Phase, Statement
from acausal.analysis.shared import whole
from acausal.errors import ModelError, OptimizationError, listing, near_matches
from acausal.language import symbols
from acausal.language.component import by_path
from acausal.language.declarations import Range
from acausal.language.expressions import Expression, symbols_in
from acausal.language.operators import scalar
from acausal.language.units import magnitude
from acausal.model import Model, simulator_of
from acausal.result import Result
from acausal.simulation.simulator import building

_METHODS: dict[str, type[Scheme]] = {"collocation": Collocation, "shooting": Shooting}
_MAX_STRUCTURES = 8


class OptimalControl:
    """The best course of some inputs of a model.

    `controls` gives each one's bounds (low, high), where None is no bound. `horizon` is a time, a pair
    (least, most), or a list of `Phase`. `design` gives bounds to parameters that are chosen too.
    `start`, `parameters` and `inputs` are as in `simulate`; a start value that is a pair is chosen
    within it. Controls are steps, or continuous ramps if `ramps` is set or their rate is used.
    """

    def __init__(
        self,
        model: Model,
        controls: Mapping[str, Any],
        horizon: Any,
        *,
        start: Mapping[str, Any] | None = None,
        parameters: Mapping[str, Any] | None = None,
        inputs: Mapping[str, Any] | None = None,
        design: Mapping[str, Any] | None = None,
        ramps: bool = False,
    ) -> None:
        self._simulator = simulator_of(model, "OptimalControl")
        if not isinstance(controls, Mapping):
            raise ModelError("controls maps each input's path to its bounds: {'motor.torque': (0, 200)}.")
        self.model, self._ramps = model, ramps
        self._given = Values.of(parameters, inputs, start)
        listed = isinstance(horizon, list | tuple) and horizon and all(isinstance(p, Phase) for p in horizon)
        phases = horizon if listed else [horizon if isinstance(horizon, Phase) else Phase(horizon)]
        self._controls = tuple(controls)
        self._phases = tuple(self._checked(phase, controls, phases) for phase in phases)
        self._design = {
            path: self._design_bounds(path, pair) for path, pair in by_path(design, "design").items()
        }
        self._leaves: dict[str, SX] = {}
        self._extras: dict[str, SX] = {}
        self._numbers: dict[str, float] = {}
        self._atoms: dict[tuple, Atom] = {}
        self._limits: list[Limit] = []
        self._objective: SX | None = None
        self._changed()

    def _changed(self) -> None:
        self._statement: Statement | None = None
        self._built: dict[tuple, Built] = {}
        self._last: tuple[tuple, Solved] | None = None

    def _range(self, path: str) -> Range:
        signals = {signal.path: signal.range for signal in self._simulator.dae.flat.signals}
        if path in signals:
            return signals[path]
        quantity = self._simulator.dae.quantities.get(path)
        if quantity and quantity.role == "parameter":
            raise ModelError(
                f"{path} is a parameter, so it cannot vary in time. To choose it, use design={{...}}."
            )
        if quantity and quantity.role == "input":
            raise ModelError(f"{path} is a connected input. Control what feeds it, or leave it open.")
        raise ModelError(f"The model has no input {path!r}.{near_matches(path, signals)}")

    def _checked(self, phase: Phase, controls: Mapping[str, Any], phases: Sequence[Phase]) -> Phase:
        for path in set(phase.controls) - set(controls):
            raise ModelError(
                f"A phase bounds {path!r}, which is not a control.{near_matches(path, controls)}"
            )
        for path in (path for other in phases for path in other.inputs):
            if path in controls or path not in phase.inputs:
                raise ModelError(f"A phase sets {path}, so every phase must, and it cannot be a control.")
        duration = bounds(phase.duration, Range("s", min=0), "the horizon")
        if not duration[1] > 0:
            raise ModelError(f"The horizon must be longer than zero, not {phase.duration!r}.")
        limits = {p: bounds(pair, self._range(p), p) for p, pair in {**controls, **phase.controls}.items()}
        inputs = {p: magnitude(value, self._range(p).unit, p) for p, value in phase.inputs.items()}
        for path, value in inputs.items():
            self._range(path).check(value, path)
        return Phase(duration, limits, inputs)

    def _design_bounds(self, path: str, pair: Any) -> tuple[float, float]:
        if path in (*self._controls, *self._phases[0].inputs):
            raise ModelError(f"{path} varies in time, so it cannot be in the design too.")
        position = self._simulator.parameters.position(path)
        return bounds(pair, self._simulator.dae.flat.constants[position].range, path)

    def __getitem__(self, path: str) -> Expression:
        """Any variable, input or parameter of the model, or `der(path)`, as an expression."""
        if path in self._extras:
            return self._extras[path]
        if path not in self._leaves:
            with building:
                self._simulator.dae.quantity(path)
                self._leaves[path] = SX.sym(path)
        return self._leaves[path]

    def _extra(self, name: str) -> SX:
        if name in self._extras or name in self._simulator.dae.quantities:
            raise ModelError(f"The name {name!r} is taken.")
        self._changed()
        return self._extras.setdefault(name, SX.sym(name))

    def parameter(self, name: str, value: float) -> Expression:
        """A number of the problem, such as a target, that `solve(parameters={name: ...})` can change."""
        number, symbol = magnitude(value, "", name), self._extra(name)
        self._numbers[name] = number
        return symbol

    def variable(self, name: str, low: float | None = None, high: float | None = None) -> Expression:
        """A number that the optimiser chooses, such as a bound to be made as low as it can be."""
        pair, symbol = bounds((low, high), Range(), name), self._extra(name)
        self._design[name] = pair
        return symbol

    def _span(self, phase: int | None) -> range:
        count = len(self._phases)
        if phase is None:
            return range(count)
        if not (isinstance(phase, numbers.Integral) and -count <= phase < count):
            raise ModelError(f"phase must be a whole number from 0 to {count - 1}, not {phase!r}.")
        return range(phase % count, phase % count + 1)

    def _kinds(self, expression: SX) -> tuple[list[str], list[str]]:
        """The names of the atoms in an expression, and of the quantities that vary in time."""
        atoms = {atom.symbol.element_hash() for atom in self._atoms.values()}
        steady = set(self.model.parameters) | set(self._design)
        steady -= {*self._controls, *self._phases[0].inputs}
        steady -= {
            path
            for given in (self._given.parameters, self._given.inputs)
            for path, v in given.items()
            if hasattr(v, "times") or isinstance(v, SX)
        }
        leaves = {symbol.element_hash(): path for path, symbol in self._leaves.items()}
        clock = {symbol.element_hash() for symbol in (symbols.time, ELAPSED, SPAN)}
        known = {*atoms, *leaves, *clock, *(symbol.element_hash() for symbol in self._extras.values())}
        found = {symbol.element_hash(): symbol.name() for symbol in symbols_in(expression)}
        for key in found.keys() - known:
            raise ModelError(
                f"{found[key]!r} is not from this problem. Write quantities as ocp['part.name']."
            )
        varying = [
            name for key, name in found.items() if key in clock or key in leaves and name not in steady
        ]
        return [name for key, name in found.items() if key in atoms], varying

    def _atom(self, kind: Any, expression: Any, phases: range, name: str = "") -> SX:
        expression = (
            self[expression]
            if isinstance(expression, str)
            else scalar(expression, f"The argument of {kind}()")
        )
        if inner := self._kinds(expression)[0]:
            raise ModelError(
                f"{inner[0]} is one number for the whole run, so it cannot stand inside {kind}()."
            )
        first = phases[-1] if kind == "final" else phases[0]
        last = phases[0] if kind == "initial" else phases[-1]
        key = kind, expression.element_hash(), first, last
        if key not in self._atoms:
            where = f", phase={first}" if len(phases) < len(self._phases) else ""
            symbol = SX.sym(name or f"{kind}({_text(expression)}{where})")
            self._atoms[key] = Atom(symbol, kind, expression, first, last)
        return self._atoms[key].symbol

    def integral(self, expression: Expression, phase: int | None = None) -> Expression:
        """The integral over the horizon, or over one phase."""
        return self._atom("integral", expression, self._span(phase))

    def initial(self, expression: Expression, phase: int | None = None) -> Expression:
        """The value at the start of the horizon, or of one phase."""
        return self._atom("initial", expression, self._span(phase))

    def final(self, expression: Expression, phase: int | None = None) -> Expression:
        """The value at the end of the horizon, or of one phase."""
        return self._atom("final", expression, self._span(phase))

    def rate(self, path: str) -> Expression:
        """The time derivative of a control or a variable."""
        return self[f"der({path})"]

    @property
    def duration(self) -> Expression:
        """The length of the horizon."""
        return self._atom("final", ELAPSED, self._span(None), "duration")

    @property
    def durations(self) -> list[Expression]:
        """The length of each phase."""
        return [self._atom("final", SPAN, self._span(k), f"durations[{k}]") for k in self._span(None)]

    def minimize(self, objective: Expression) -> None:
        """Set the objective, from integrals, initial and final values, durations and parameters."""
        objective = scalar(objective, "The objective")
        if varying := self._kinds(objective)[1]:
            raise ModelError(
                f"The objective must be one number, but {listing(varying)} varies in time. "
                "Put it inside ocp.integral() or ocp.final()."
            )
        self._objective = objective
        self._changed()

    def subject_to(self, *constraints: Any, phase: int | None = None, name: str | None = None) -> None:
        """Add comparisons by <=, >= or ==. One on a variable holds at all times, or all through `phase`."""
        for given in constraints:
            if isinstance(given, list | tuple):
                self.subject_to(*given, phase=phase, name=name)
                continue
            if isinstance(given, bool | np.bool_) or isinstance(given, SX) and given.is_constant():
                if not float(given):
                    raise ModelError(
                        f"The constraint {name or ''} is false whatever the controls are.".replace("  ", " ")
                    )
                continue
            if isinstance(given, SX) and given.numel() > 1:
                self.subject_to(*given.elements(), phase=phase, name=name)
                continue
            if not (isinstance(given, SX) and given.op() in (casadi.OP_LE, casadi.OP_LT, casadi.OP_EQ)):
                raise ModelError(
                    f"A constraint compares two expressions by <=, >= or ==, but this is {given}."
                )
            low, high, equal = given.dep(0), given.dep(1), given.is_op(casadi.OP_EQ)
            sides = (
                (high, "==" if equal else ">=", low)
                if low.is_constant()
                else (low, "==" if equal else "<=", high)
            )
            text = name or f"{_text(sides[0])} {sides[1]} {_text(sides[2])}"
            atoms, varying = self._kinds(given)
            if atoms and varying:
                raise ModelError(
                    f"The constraint {text} mixes {atoms[0]} with {varying[0]}, which varies in time. "
                    "Make an ocp.variable() equal to the first, and use that."
                )
            if not equal and (high.is_inf() or low.is_minus_inf()):
                continue
            self._limits.append(Limit(low, high, equal, self._span(phase) if varying else range(0), text))
            self._changed()

    def _stated(self) -> Statement:
        if self._objective is None:
            raise ModelError("The problem has no objective. Call minimize() first.")
        if self._statement is None:
            sides = [self._objective, *(side for limit in self._limits for side in limit[:2])]
            used = {s.element_hash() for s in symbols_in(casadi.vcat(sides))}
            atoms = tuple(atom for atom in self._atoms.values() if atom.symbol.element_hash() in used)
            used.update(s.element_hash() for atom in atoms for s in symbols_in(atom.expression))
            self._statement = Statement(
                self._phases,
                self._controls,
                dict(self._design),
                {path: symbol for path, symbol in self._leaves.items() if symbol.element_hash() in used},
                dict(self._extras),
                atoms,
                tuple(limit for limit in self._limits if limit.phases),
                tuple(limit for limit in self._limits if not limit.phases),
                self._objective,
            )
        return self._statement

    def _instance(self, method: str, order: int | None, changes: Values) -> Instance:
        if method not in _METHODS:
            raise ModelError(f"method is 'collocation' or 'shooting', not {method!r}.")
        scheme = _METHODS[method]() if order is None else _METHODS[method](whole(order, "order", 9))
        given = self._given.updated(changes)
        with building:
            setting = Setting.checked(self._simulator, self._stated(), self._numbers, *given)
            case = setting.case(setting.first_choice(), [0.0])
            key = structure(setting, case)
            if key not in self._built:
                if len(self._built) == _MAX_STRUCTURES:
                    del self._built[next(iter(self._built))]
                self._built[key] = Built(Dynamics(setting, case, self._ramps))
        return Instance(self._built[key], setting, scheme)

    def solve(
        self,
        intervals: int = 100,
        *,
        parameters: Mapping[str, Any] | None = None,
        start: Mapping[str, Any] | None = None,
        inputs: Mapping[str, Any] | None = None,
        method: str = "collocation",
        order: int | None = None,
        tolerance: float = 1e-3,
        violation: float = 0.005,
        gap: float | None = 0.01,
        refine: bool = True,
        solver: str | None = None,
        guess: Result | None = None,
    ) -> Solution:
        """Solve on `intervals`, refine the mesh as needed, and replay the answer on the exact model.

        `parameters`, `start` and `inputs` replace values for this solve. `method` is "collocation", with
        `order` Radau points (3), or "shooting", with `order` Runge-Kutta steps (2). `tolerance` is the
        relative accuracy of the cost and of each interval's integration. The replay must keep each
        constraint to the share `violation`, and the plan to the share `gap`; with `gap=None` it may drift.
        With `refine=False` the mesh stays, and gap and violation are only reported. `solver` is "ipopt"
        by default; "fatrop" can hang. A solve starts from the one before, or from the result `guess`.
        """
        shares = {"tolerance": tolerance, "violation": violation, "gap": 1 if gap is None else gap}
        for name, value in shares.items():
            if not (isinstance(value, numbers.Real) and 1e-7 <= value <= 1):
                raise ModelError(f"{name} must be a share from 1e-7 to 1, not {value!r}.")
        if (solver := solver or "ipopt") not in SOLVERS:
            raise ModelError(f"solver is 'ipopt' or 'fatrop', not {solver!r}.")
        demands = Demands(
            whole(intervals, "intervals", MAX_INTERVALS), tolerance, violation, gap, refine, solver
        )
        instance = self._instance(method, order, Values.of(parameters, inputs, start))
        instance.start_from(instance.first_choice())
        search, solved = Search(instance, demands), None
        key = instance.built, instance.scheme, intervals, refine
        if guess is not None:
            solved = search.following(guess)
        elif self._last and self._last[0] == key:
            solved = search.again(self._last[1])
        outcome = search.refined(solved or search.first())
        with building:
            solution = Solution(instance, outcome, search.log)
        if outcome.fault:
            error = OptimizationError(outcome.fault)
            error.result = solution
            raise error
        self._last = key, outcome.solved
        return solution


def instance_of(problem: OptimalControl, method: str, order: int | None, changes: Values) -> Instance:
    """For the predictive controller, which solves a problem in its own way."""
    if not isinstance(problem, OptimalControl):
        raise ModelError(f"A controller is made from an OptimalControl, not a {type(problem).__name__}.")
    return problem._instance(method, order, changes)


def _text(expression: SX) -> str:
    """An expression as users would recognise it."""
    text = re.sub(r"table_[0-9a-f]+(\([^{]*\))\{0\}", r"table\1", str(expression))
    if expression.op() in (casadi.OP_ADD, casadi.OP_SUB, casadi.OP_MUL, casadi.OP_DIV) and text[0] == "(":
        text = text[1:-1]
    return text if len(text) <= 80 else text[:77] + "..."
