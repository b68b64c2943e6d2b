"""What an exported model shows: its parameters, start values, inputs and variables."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from casadi import SX

from acausal.assembly.dae import Dae
from acausal.assembly.flat import Constant
from acausal.errors import ModelError
from acausal.language.declarations import Range, accept_value
from acausal.language.expressions import column, dependencies, entries
from acausal.language.formula import Formula
from acausal.simulation.case import Case, prepare
from acausal.simulation.simulator import Simulator


class Entry(NamedTuple):
    """One number. `place` is its position among the model's parameters, start values or signals."""

    path: str
    range: Range
    description: str
    value: float = 0.0
    place: int = -1
    whole: bool = False


class Settings(NamedTuple):
    """The choices that both exports take. The mappings are those of `simulate`, and set the defaults."""

    outputs: Sequence[str] | None = None
    parameters: Mapping[str, Any] | None = None
    start: Mapping[str, Any] | None = None
    inputs: Mapping[str, Any] | None = None
    tolerance: float = 1e-6


@dataclass(frozen=True, eq=False)
class Interface:
    """`calculated` parameters follow others. `differentiated` lists the signals, among the inputs, whose
    rate the model needs. `variables` are computed by `expressions`, and `chosen` are those the user named."""

    case: Case
    parameters: list[Entry]
    calculated: list[Entry]
    starts: list[Entry]
    inputs: list[Entry]
    differentiated: list[int]
    variables: list[Entry]
    expressions: SX
    chosen: list[str] | None
    for_fmu: bool

    @property
    def dae(self) -> Dae:
        return self.case.simulator.dae

    @functools.cached_property
    def watched(self) -> SX:
        """The variables, and everything that decides their modes and loops."""
        dae, hybrid = self.dae, self.case.simulator.hybrid
        conditions = dae.resolve(column(event.condition for event in dae.events))
        return column([self.expressions, dae.alg, hybrid.arguments, hybrid.speeds, conditions])

    @functools.cached_property
    def is_function(self) -> bool:
        """Whether it is exported as a plain function, since no variable depends on the past."""
        dae = self.dae
        if self.for_fmu or dae.flat.modes or not all(event.message for event in dae.events):
            return False
        return not any(dependencies(self.watched, dae.x))

    @property
    def rates(self) -> list[Entry]:
        """More inputs, for callers that do not step: the rates of the differentiated ones."""
        if not (self.for_fmu or self.is_function):
            return []
        use = "Model exchange needs it; co-simulation ramps the input instead" if self.for_fmu else ""
        paths = {f"der({e.path})": e.place for e in self.inputs if e.place in self.differentiated}
        return [Entry(path, Range(self.dae.quantity(path).unit), use, 0.0, i) for path, i in paths.items()]


def describe(base: Simulator, settings: Settings, for_fmu: bool) -> Interface:
    given = {**(settings.parameters or {}), **(settings.inputs or {})}
    idle = {
        s.path: float(np.clip(0, *s.range.bounds))
        for s in base.dae.flat.signals
        if s.open and s.path not in given
    }
    inputs = {**idle, **(settings.inputs or {})}
    case = prepare(base, 1.0, settings.parameters, settings.start, inputs, tolerance=settings.tolerance)
    case = _with_free_starts(case)
    dae, (_, follows, values) = case.simulator.dae, case.choice

    def constant(i: int, c: Constant) -> Entry:
        return Entry(c.path, c.range, c.description, float(values[i]), i)

    def quantity(path: str, value: float = 0.0, index: int = -1) -> Entry:
        q = dae.quantity(path)
        return Entry(path, Range(q.unit), q.description, value, index, q.role == "mode")

    signals = {signal.path for signal in dae.flat.signals}
    plain = [constant(i, c) for i, c in enumerate(dae.flat.constants) if not (c.hidden or c.path in signals)]
    open_inputs = _inputs(case, given)
    starts = [quantity(path, v, k) for k, (path, v) in enumerate(case.start.items()) if v is not None]

    chosen = [settings.outputs] if isinstance(settings.outputs, str) else settings.outputs
    if chosen is not None and not len(chosen):
        raise ModelError("outputs is empty. Name at least one path, or leave it out for all.")
    every = [path for path, q in dae.quantities.items() if q.role not in ("helper", "parameter")]
    wanted = [quantity(path).path for path in chosen or ()]
    paths = [*wanted, *(every if chosen is None or for_fmu else ())]
    rates: dict[str, SX] = {}
    if for_fmu:
        paths += [*(state.path for state in dae.states), *(entry.path for entry in starts)]
        rates = {f"der({s.path})": rate for s, rate in zip(dae.states, entries(dae.ode), strict=True)}
    settable = {entry.path for entry in open_inputs} if chosen is None or for_fmu else set()
    paths = [path for path in dict.fromkeys(paths) if path not in settable]
    for path in paths:  # The derivative of one state may be another.
        rates.pop(path, None)
    expressions = column([dae.expressions(paths), *rates.values()])
    derivatives = [quantity(path[4:-1]) for path in rates]

    needed = column([dae.ode, dae.alg, case.simulator.hybrid.margins, expressions])
    slopes = {k - len(signals) for row in dependencies(needed, dae.w) for k in row}
    return Interface(
        case=case,
        parameters=[entry for entry in plain if not follows[entry.place]],
        calculated=[entry for entry in plain if follows[entry.place]],
        starts=starts,
        inputs=open_inputs,
        differentiated=[entry.place for entry in open_inputs if entry.place in slopes],
        variables=[
            *map(quantity, paths),
            *(Entry(f"der({e.path})", Range(f"{e.range.unit or 1}/s"), "") for e in derivatives),
        ],
        expressions=expressions,
        chosen=None if chosen is None else wanted,
        for_fmu=for_fmu,
    )


def _inputs(case: Case, given: Mapping[str, Any]) -> list[Entry]:
    """The inputs that are open or plain numbers. Series, expressions and formulas stay built in."""
    dae, index, found = case.simulator.dae, case.simulator.parameters.index, []
    for k, (signal, series) in enumerate(zip(dae.flat.signals, case.signals.series, strict=True)):
        i = index[signal.path]
        if signal.path in given:
            expression = isinstance(
                accept_value(given[signal.path], signal.range, signal.path, True), Formula
            )
        else:
            expression = signal.expression is not None
        if series is None and not expression and not case.choice.follows[i]:
            description, value = dae.flat.constants[i].description, float(case.choice.values[i])
            found.append(Entry(signal.path, signal.range, description, value, k))
    return found


def _with_free_starts(case: Case) -> Case:
    """Give each state that starts at its guess, whatever the rest does, that start value to set."""
    problem, states = case.start_problem, case.simulator.dae.states
    y, tied = case.started(1.0).y, {*problem.free, *problem.pinned}
    guesses = {
        s.path: float(y[i]) for i, s in enumerate(states) if i not in tied and s.path not in case.start
    }
    return dataclasses.replace(case, start={**case.start, **guesses})
