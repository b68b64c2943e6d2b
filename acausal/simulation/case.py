"""Turns what users pass to `simulate` into one checked case, ready to run."""

import dataclasses
import numbers
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import casadi
import numpy as np
from casadi import MX, SX

from acausal.assembly.flat import Flat
from acausal.assembly.numeric import evaluate
from acausal.assembly.parameters import Choice
from acausal.assembly.passes import build_dae
from acausal.assembly.switches import hold_switches
from acausal.errors import AcausalError, ModelError, listing, near_matches
from acausal.language import symbols
from acausal.language.component import by_path
from acausal.language.declarations import Range, accept_value
from acausal.language.formula import Formula
from acausal.language.series import Series
from acausal.language.units import magnitude
from acausal.simulation.plan import Plan, Signals, output_times
from acausal.simulation.simulator import Simulator, building
from acausal.simulation.start import Started, StartProblem

SOLVERS = (None, "erk", "rosenbrock")


@dataclass(frozen=True, eq=False)
class Case:
    """`start` maps paths to numbers; one that is None follows the model's own expression.

    `varied` are the paths, of parameters or start values, for which a run has derivatives.
    """

    simulator: Simulator
    times: np.ndarray
    choice: Choice
    signals: Signals
    start: Mapping[str, float | None]
    numbers: frozenset[str]  # The inputs that are numbers in this run.
    varied: tuple[str, ...]
    tolerance: float
    solver: str | None
    native: bool | None
    unprobed: Simulator | None = dataclasses.field(default=None, kw_only=True)  # If `simulator` has a probe.

    @property
    def origin(self) -> float:
        return float(self.times[0])

    def varying(self, paths: Sequence[str]) -> Case:
        """This case with derivatives by other paths."""
        varied = (paths,) if isinstance(paths, str) else tuple(dict.fromkeys(paths))
        for path in varied:
            if path not in self.start:
                _check_varied(self.simulator, path, self.numbers)
        return dataclasses.replace(self, varied=varied)

    @property
    def states(self) -> list[str]:
        return [state.path for state in (self.unprobed or self.simulator).dae.states]

    @property
    def _has_corners(self) -> bool:
        plain = self.unprobed or self.simulator

        def found() -> bool:
            dae = plain.dae
            held = hold_switches(dae.flat, self.choice.values.tolist(), dae.replaced, False, kinks=True)
            return len(held.switches) > len(dae.switches)

        return plain.dae.kinks or plain.kept("corners", found)

    @property
    def is_rough(self) -> bool:
        """Whether a law has a corner or a smooth step, across which derivatives may go wrong."""
        return self._has_corners or (self.unprobed or self.simulator).curves.nnz_out(0) > 0

    def located(self) -> Case:
        """This case with its corners located, if they are not yet."""
        plain = self.unprobed or self.simulator
        if plain.dae.kinks or not self._has_corners:
            return self
        simulator = variant(plain, self.choice.values, {}, kinks=True)
        return dataclasses.replace(self, simulator=simulator, unprobed=None)

    def moved(self, values: np.ndarray, changes: np.ndarray) -> Case:
        """This case without derivatives, after `changes` in the `values` of `varied`."""
        (given, follows, _), start, table = self.choice, dict(self.start), self.simulator.parameters
        given = given.copy()
        for path, value, change in zip(self.varied, values.tolist(), changes.tolist(), strict=True):
            if path in table.index:
                given[table.index[path]] += change
            else:
                start[path] = value + change
        choice = Choice(given, follows, evaluate(table.function, given, follows)[0])
        return dataclasses.replace(self, choice=choice, start=start, varied=())

    def plan(self) -> Plan:
        simulator = self.simulator
        peaks, sensitive = simulator.kept("planning", lambda: (simulator.peaks, simulator.sensitive))
        centres = evaluate(peaks, self.choice.values)[0] - self.origin
        return Plan.for_run(self.times - self.origin, self.signals, sensitive, centres[np.isfinite(centres)])

    @property
    def start_problem(self) -> StartProblem:
        starts = self.simulator.dae.flat.starts
        return self.simulator.start_problem(
            {path: starts[path] if v is None else None for path, v in self.start.items()}
        )

    @property
    def start_numbers(self) -> np.ndarray:
        return np.array([value or 0.0 for value in self.start.values()])

    def started(self, length: float) -> Started:
        w = self.signals.at(np.zeros(1))[0]
        with building:
            return self.start_problem.solve(self.origin, self.choice.values, w, self.start_numbers, length)

    def beginning(self, started: Started, length: float) -> tuple[casadi.Function, list[Any]]:
        """A function from changes in `varied` to p, y and z at the start, and its other arguments."""
        simulator, problem = self.simulator, self.start_problem
        w, numbers = self.signals.at(np.zeros(1))[0], self.start_numbers
        arguments: list[Any] = [
            self.origin,
            self.choice.given,
            self.choice.follows,
            w,
            numbers,
            *started,
            length,
        ]

        def make() -> casadi.Function:
            changes, inputs = (
                MX.sym("changes", len(self.varied)),
                [MX.sym("input", np.size(a)) for a in arguments],
            )
            t, given, follows, signals, values, y, z, span = inputs
            both = casadi.vertcat(given, values)
            if self.varied:
                both[self.positions()] += changes
            p = simulator.parameters.function(both[: given.numel(), 0], follows)
            y = implicit(t, p, signals, both[given.numel() :, 0], y, z)
            results = simulator.settler.ahead(t, y, z, p, signals, span, 0)
            return casadi.Function(
                "beginning", [changes, *inputs], [casadi.densify(e) for e in (p, *results)]
            )

        with building:
            implicit = problem.function(started, self.origin, self.choice.values, w, numbers)
        key = "beginning", id(implicit), self.varied  # `implicit` is kept too, so that its id stays its own
        return simulator.kept(key, lambda: (make(), implicit))[0], arguments

    def positions(self) -> list[int]:
        """Where each of `varied` is among the parameters, and then the start values."""
        index = self.simulator.parameters.index
        starts = {path: len(index) + k for k, path in enumerate(self.start)}
        return [index[path] if path in index else starts[path] for path in self.varied]


def check_settings(tolerance: float, solver: str | None, native: bool | None) -> None:
    if not (isinstance(tolerance, numbers.Real) and 1e-13 <= tolerance <= 0.1):
        raise ModelError(f"tolerance must be a number from 1e-13 to 0.1, not {tolerance!r}.")
    if solver not in SOLVERS or native not in (None, True, False):
        raise ModelError(
            f"solver is one of {SOLVERS} and native is None, True or False, not {solver!r} and {native!r}."
        )


def prepare(
    base: Simulator,
    times: Any,
    parameters: Mapping[str, Any] | None = None,
    start: Mapping[str, Any] | None = None,
    inputs: Mapping[str, Any] | None = None,
    varied: Sequence[str] = (),
    tolerance: float = 1e-6,
    solver: str | None = None,
    native: bool | None = None,
) -> Case:
    check_settings(tolerance, solver, native)
    grid, flat = output_times(times), base.dae.flat
    parameters, start, inputs = map(
        by_path, (parameters, start, inputs), ("parameters", "start", "inputs"), strict=True
    )
    table = base.kept("parameters", lambda: base.parameters)
    changes, series, expressions = split_inputs(flat, parameters, inputs)
    found = table.numbers(changes)
    for signal in flat.signals:
        if signal.uses is not None and (
            signal.path in changes or signal.path in series or signal.path in expressions
        ):
            found[table.index[signal.path] + 1] = 0.0
    choice = table.choose(found, [table.index[path] for path in (*series, *expressions)])
    simulator = variant(base, choice.values, expressions)
    if solver == "erk" and simulator.dae.loops:
        raise ModelError(
            f"solver='erk' cannot solve the loop in {simulator.dae.loops[0].parts}. Leave solver out."
        )
    signals = [
        series.get(s.path, None if s.path in changes or s.path in expressions else s.series)
        for s in flat.signals
    ]
    starts = {**flat.starts, **start}
    values = {
        path: _start_value(simulator, path, value, path in start)
        for path, value in starts.items()
        if value is not None
    }
    for path in set(starts) - set(values):
        simulator.dae.quantity(path)
    replaced = {*series, *expressions}
    plain = (
        frozenset(s.path for s in flat.signals if s.path in changes or not table.hidden[table.index[s.path]])
        - replaced
    )
    settings = float(tolerance), solver, native
    return Case(
        simulator, grid, choice, Signals.on_grid(signals, grid), values, plain, (), *settings
    ).varying(varied)


def split_inputs(
    flat: Flat, parameters: Mapping[str, Any], inputs: Mapping[str, Any]
) -> tuple[dict, dict, dict]:
    """Numbers by path, and the series and the expressions that replace inputs."""
    signals = {signal.path: signal for signal in flat.signals}
    for path in inputs:
        if path in parameters:
            raise ModelError(f"{path} is given in both parameters and inputs. Give it once.")
        if path not in signals and not any(u.path == path and u.role == "input" for u in flat.unknowns):
            raise ModelError(f"The model has no input {path!r}.{near_matches(path, signals)}")
    changes, series, expressions = {}, {}, {}
    for path, given in {**parameters, **inputs}.items():
        value = accept_value(given, signals[path].range, path, varying=True) if path in signals else given
        if isinstance(value, Formula) and value.symbols:
            raise ModelError(f"The expression for {path} may use only time. Set any other on the component.")
        if isinstance(value, Formula):
            expressions[path] = casadi.substitute(value.expression, symbols.time, flat.time)
        elif isinstance(value, Series) and path in signals:
            series[path] = value
        else:
            changes[path] = value
    missing = [s.path for s in flat.signals if s.open and s.path not in (*changes, *series, *expressions)]
    if missing:
        raise ModelError(
            f"Nothing feeds {listing(missing)}. Connect an output, or pass inputs={{{missing[0]!r}: ...}}."
        )
    return changes, series, expressions


def variant(
    base: Simulator, values: np.ndarray, expressions: Mapping[str, SX], kinks: bool = False
) -> Simulator:
    """The model as it is, or assembled anew for new expressions or zeros that change its structure."""
    flat = base.dae.flat

    def assembled() -> Simulator:
        return Simulator(build_dae(flat, values, {**base.dae.replaced, **expressions}, kinks=kinks))

    if not expressions and not kinks and base.fits(values):
        return base
    written = tuple(
        (path, casadi.Function("input", [flat.time], [e]).serialize()) for path, e in expressions.items()
    )
    simulator = base.kept((written, kinks, (values == 0).tobytes()), assembled)
    return simulator if simulator.fits(values) else base.kept((written, kinks, values.tobytes()), assembled)


def with_corners[T](case: Case, job: Callable[[Case], T]) -> T:
    """Do `job` with corners such as that of fmin located, because derivatives jump there.

    If that fails it is done without, which also gives the error of a run that fails anyway.
    """
    located = case.located()
    try:
        return job(located)
    except AcausalError:
        if located.simulator is case.simulator:
            raise
    return job(case)


def require_varied(parameter: str, varied: Collection[str]) -> None:
    """Refuse to read a derivative that a run did not compute."""
    if parameter not in varied:
        hint = near_matches(parameter, varied)
        raise ModelError(
            f"The run has no derivatives by {parameter!r}. List it in sensitivities=[...].{hint}"
        )


def _start_value(simulator: Simulator, path: str, value: Any, from_run: bool) -> float | None:
    quantity = simulator.dae.quantity(path)
    if isinstance(value, SX) and not from_run:
        return None
    number = magnitude(value, quantity.unit, f"The start value of {path}")
    Range().check(number, f"The start value of {path}")
    if quantity.role == "mode" and number != round(number):
        raise ModelError(f"{path} is a mode, so its start value must be a whole number, not {number:g}.")
    return number


def _check_varied(simulator: Simulator, path: str, numbers: frozenset[str]) -> None:
    dae = simulator.dae
    if path not in simulator.parameters.index and path in dae.quantities:
        raise ModelError(
            f"{path} is not a parameter. For a derivative by its start value, give it one in start={{...}}."
        )
    i = simulator.parameters.position(path)
    if path not in numbers and any(signal.path == path for signal in dae.flat.signals):
        raise ModelError(f"The input {path} is not a number in this run, so there is no derivative by it.")
    if i in dae.frozen:
        raise ModelError(
            f"{path} is zero, which changes the model's structure, so there is no derivative by it."
        )
