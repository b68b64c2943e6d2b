"""The numbers of one solve: parameter values, input data and start values, checked as for a simulation."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from acausal.analysis.control.statement import Bounds, Statement
from acausal.errors import ModelError
from acausal.language.component import by_path
from acausal.language.declarations import Range
from acausal.language.series import Series
from acausal.language.units import magnitude
from acausal.simulation.case import Case, prepare
from acausal.simulation.outputs import columns
from acausal.simulation.run import Trajectory, run
from acausal.simulation.simulator import Simulator


def bounds(given: Any, allowed: Range, what: str) -> Bounds:
    """A number, or a pair (low, high) in which None is no bound, within what the model allows."""
    pair = given if isinstance(given, tuple | list) else (given, given)
    if len(pair) != 2:
        raise ModelError(f"The bounds of {what} must be a pair (low, high), not {given!r}.")
    found = []
    for value, own, sign in zip(pair, allowed.bounds, (-1, 1), strict=True):
        number = sign * math.inf if value is None else magnitude(value, allowed.unit, f"A bound of {what}")
        if number == sign * math.inf:
            number = own if abs(own) < 1e300 else number
        else:
            allowed.check(number, f"A bound of {what}")
        found.append(number)
    if found[0] > found[1]:
        raise ModelError(f"The bounds of {what} are in the wrong order: {found[0]:g} is above {found[1]:g}.")
    return found[0], found[1]


def inside(usual: float, low: float, high: float) -> float:
    """`usual` if it is within the bounds, or else a value that is well within them."""
    if low < usual < high:
        return usual
    if math.isfinite(high - low):
        return (low + high) / 2
    return low + max(abs(low), 1) if math.isfinite(low) else high - max(abs(high), 1)


class Values(NamedTuple):
    """What users give by path."""

    parameters: dict[str, Any]
    inputs: dict[str, Any]
    start: dict[str, Any]

    @classmethod
    def of(cls, parameters: Any = None, inputs: Any = None, start: Any = None) -> Values:
        return cls(*map(by_path, (parameters, inputs, start), cls._fields, strict=True))

    def updated(self, new: Values) -> Values:
        """An input's number may stand among the parameters or the inputs, and a new one replaces either."""
        replaced = {*new.parameters, *new.inputs}
        parameters, inputs = ({p: v for p, v in old.items() if p not in replaced} for old in self[:2])
        return Values(parameters | new.parameters, inputs | new.inputs, self.start | new.start)


@dataclass(frozen=True, eq=False)
class Setting:
    """`chosen` lists all the single numbers that the optimiser picks: the design, then `free` starts."""

    base: Simulator
    statement: Statement
    parameters: Mapping[str, Any]
    inputs: Mapping[str, Any]
    start: Mapping[str, Any]
    free: Mapping[str, Bounds]
    extras: Mapping[str, float]
    first_controls: Mapping[str, float]

    @classmethod
    def checked(
        cls,
        base: Simulator,
        statement: Statement,
        extras: Mapping[str, float],
        parameters: Mapping[str, Any],
        inputs: Mapping[str, Any],
        start: Mapping[str, Any],
    ) -> Setting:
        for path in (*parameters, *inputs):
            if path in (*statement.controls, *statement.design, *statement.held):
                raise ModelError(f"The problem decides {path}, so it cannot also be given a value.")
        dae = base.dae
        free, fixed, first = {}, {}, {}
        for path, value in start.items():
            unit = dae.quantity(path).unit
            if isinstance(value, tuple | list) or value is None and path not in dae.flat.starts:
                free[path] = bounds(value, Range(unit), f"the start of {path}")
            elif path in statement.controls:
                first[path] = magnitude(value, unit, f"The start value of {path}")
            else:
                fixed[path] = value
        free = {path: pair for path, pair in free.items() if path not in statement.controls}
        numbers = {name: magnitude(parameters.get(name, value), "", name) for name, value in extras.items()}
        own = {path: value for path, value in parameters.items() if path not in extras}
        return cls(base, statement, own, inputs, fixed, free, numbers, first)

    @property
    def chosen(self) -> dict[str, Bounds]:
        return {**self.statement.design, **self.free}

    def first_choice(self) -> np.ndarray:
        """The model's own values, where the bounds allow them."""
        table = self.base.parameters
        values = table.choose({}).values
        usual = {path: values[table.index[path]] for path in self.statement.design if path in table.index}
        # A parameter at zero may drop out of the model's structure.
        found = {path: inside(usual.get(path, 0.0), *pair) for path, pair in self.chosen.items()}
        return np.array([v or inside(0.0, 0.0, self.chosen[p][1]) * (p in usual) for p, v in found.items()])

    def resting(self) -> dict[str, float]:
        """The controls just before the start: as given, or as near to zero as they may be."""
        limits = self.statement.phases[0].controls
        return {path: self.first_controls.get(path, min(max(0.0, a), b)) for path, (a, b) in limits.items()}

    def case(self, choice: np.ndarray, times: Any, decided: Mapping[str, Series] | None = None) -> Case:
        """A run of the exact model with the `choice`, under the `decided` inputs or resting ones."""
        statement = self.statement
        first = {**self.resting(), **statement.phases[0].inputs}
        series = {path: Series([0.0], [value]) for path, value in first.items()}
        values = dict(zip(self.chosen, choice.tolist(), strict=True))
        design = {path: values[path] for path in statement.design if path not in statement.extras}
        start = {**self.start, **{path: values[path] for path in self.free}}
        inputs = {**self.inputs, **series, **(decided or {})}
        return prepare(self.base, times, {**self.parameters, **design}, start, inputs)

    def beginning(self, choice: np.ndarray, decided: Mapping[str, Series] | None = None) -> Trajectory:
        """The exact model at the start."""
        trajectory = run(self.case(choice, [0.0], decided))
        if trajectory.error:
            raise trajectory.error
        return trajectory

    def replay(
        self, choice: np.ndarray, times: np.ndarray, decided: Mapping[str, Series], start: Trajectory
    ) -> Case:
        """The run from the state in `start`, which the first controls must not move."""
        case = self.case(choice, times, decided)
        dae = case.simulator.dae
        paths = [state.path for state in dae.states]
        pinned = dict(zip(paths, columns(start, paths)[0].tolist(), strict=True))
        modes = {path: v for path, v in case.start.items() if dae.quantity(path).role == "mode"}
        return dataclasses.replace(case, start={**pinned, **modes})
