"""What an exported model shows: its parameters, start values, inputs and variables."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from casadi import SX

from acausal.assembly.dae import Dae
from acausal.errors import ModelError
from acausal.language.component import by_path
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
    given = {**by_path(settings.parameters, "parameters"), **by_path(settings.inputs, "inputs")}
    idle = {
        s.path: float(np.clip(0, *s.range.bounds))
        for s in base.dae.flat.signals
        if s.open and s.path not in given
    }
    fed = {**idle, **by_path(settings.inputs, "inputs")}
    case = prepare(base, 1.0, settings.parameters, settings.start, fed, tolerance=settings.tolerance)
    case = _with_free_starts(case)
    dae, (_, follows, values) = case.simulator.dae, case.choice

    signals = {signal.path for signal in dae.flat.signals}
    constants = [
        Entry(c.path, c.range, c.description, float(values[i]), i)
        for i, c in enumerate(dae.flat.constants)
        if not (c.hidden or c.path in signals)
    ]
    parameters, inputs = [entry for entry in constants if not follows[entry.place]], _inputs(case, given)
    starts = [_entry(dae, path, v, k) for k, (path, v) in enumerate(case.start.items()) if v is not None]

    chosen = _chosen(settings.outputs)
    paths = chosen or []
    if chosen is None or for_fmu:
        every = [path for path, q in dae.quantities.items() if q.role not in ("helper", "parameter")]
        started = [*(s.path for s in dae.states), *(entry.path for entry in starts)] if for_fmu else []
        settable = {entry.path for entry in (*parameters, *inputs)}
        paths = [path for path in dict.fromkeys([*paths, *every, *started]) if path not in settable]
    variables, expressions = _variables(dae, paths, with_rates=for_fmu)

    needed = column([dae.ode, dae.alg, case.simulator.hybrid.margins, expressions])
    slopes = {k - len(signals) for row in dependencies(needed, dae.w) for k in row}
    return Interface(
        case=case,
        parameters=parameters,
        calculated=[entry for entry in constants if follows[entry.place]],
        starts=starts,
        inputs=inputs,
        differentiated=[entry.place for entry in inputs if entry.place in slopes],
        variables=variables,
        expressions=expressions,
        chosen=chosen,
        for_fmu=for_fmu,
    )


def _entry(dae: Dae, path: str, value: float = 0.0, place: int = -1) -> Entry:
    quantity = dae.quantity(path)
    return Entry(path, Range(quantity.unit), quantity.description, value, place, quantity.role == "mode")


def _chosen(outputs: Sequence[str] | None) -> list[str] | None:
    if outputs is None:
        return None
    paths = [outputs] if isinstance(outputs, str) else list(dict.fromkeys(outputs))
    if not paths:
        raise ModelError("outputs is empty. Name at least one path, or leave it out for all.")
    return paths


def _variables(dae: Dae, paths: list[str], with_rates: bool) -> tuple[list[Entry], SX]:
    """The variables and their expressions. `with_rates` adds each state's rate, unless that is among them."""
    variables, expressions, known = [_entry(dae, path) for path in paths], [dae.expressions(paths)], {*paths}
    for state, rate in zip(dae.states, entries(dae.ode), strict=True) if with_rates else ():
        if f"der({state.path})" not in known:
            variables.append(
                Entry(f"der({state.path})", Range(f"{dae.quantity(state.path).unit or 1}/s"), "")
            )
            expressions.append(rate)
    return variables, column(expressions)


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
