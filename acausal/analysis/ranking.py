"""Which parameters move a figure most."""

import numbers
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
lazy import matplotlib.pyplot as plt
lazy import pandas

from acausal.analysis.shared import as_paths
from acausal.errors import ModelError, SimulationError, near_matches
from acausal.language.units import magnitude
from acausal.model import Model, simulator_of
from acausal.result import Result
from acausal.simulation.case import Case, prepare
from acausal.views.markup import display, table
from acausal.views.plots import titled

Among = Sequence[str] | Mapping[str, Any]


class Influence(NamedTuple):
    """`effect` is the figure's change, to first order, when the parameter rises by `step`."""

    path: str
    value: float
    derivative: float
    step: float
    effect: float


@dataclass(frozen=True)
class Ranking:
    """The influences on a figure, the largest first."""

    figure: str
    value: float
    unit: str
    rows: tuple[Influence, ...]

    def __getitem__(self, path: str) -> Influence:
        rows = {row.path: row for row in self.rows}
        if path not in rows:
            raise ModelError(f"The ranking has no {path!r}.{near_matches(path, rows)}")
        return rows[path]

    def __iter__(self) -> Iterator[Influence]:
        return iter(self.rows)

    def percent(self, path: str) -> float:
        """A parameter's effect, in percent of the figure."""
        return 100 * self[path].effect / abs(self.value) if self.value else np.nan

    def to_dataframe(self) -> pandas.DataFrame:
        return pandas.DataFrame(self.rows).set_index("path")

    def plot(self, count: int = 12, axes: Any = None) -> Any:
        """A tornado plot of the largest influences. Returns the matplotlib axes."""
        rows = self.rows[:count][::-1]
        if axes is None:
            axes = plt.subplots(figsize=(8, 1.4 + 0.32 * len(rows)), layout="constrained")[1]
        for sign, label in ((1, "raised"), (-1, "lowered")):
            axes.barh(range(len(rows)), [sign * row.effect for row in rows], label=label)
        axes.set_yticks(range(len(rows)), [f"{row.path} ± {row.step:.3g}" for row in rows], parse_math=False)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_xlabel(f"change in {titled(self.figure, self.unit)}, from {self.value:.5g}")
        axes.grid(axis="x", alpha=0.3)
        axes.legend(loc="lower right")
        return axes

    @property
    def _heading(self) -> str:
        return f"{self.figure} = {self.value:.5g} {self.unit}".strip()

    def __repr__(self) -> str:
        width = max(len(row.path) for row in self.rows) + 2
        lines = [
            self._heading,
            "parameter".ljust(max(width, 9))
            + "".join(f"{h:>12}" for h in (*Influence._fields[1:], "effect, %")),
        ]
        for row in self.rows:
            share = self.percent(row.path)
            lines.append(row.path.ljust(max(width, 9)) + "".join(f"{x:12.4g}" for x in (*row[1:], share)))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return display("Ranking", self._heading, table(("parameter", *Influence._fields[1:]), self.rows))


def rank(
    model: Model,
    times: Any,
    figure: str,
    among: Among | None = None,
    *,
    change: float = 0.1,
    **options: Any,
) -> Ranking:
    """Rank parameters by their effect on a figure, from the gradient of one run.

    `figure` is a quantity's path, for its final value, or an event's, for the time when it first happens.
    `among` lists paths, each stepped by the share `change` of its value, or maps them to their own steps.
    By default it is every parameter that is not zero and follows no other. `options` go to `simulate`.
    """
    simulator = simulator_of(model, "rank()")
    if among is None:
        parameters, start, inputs = map(options.get, ("parameters", "start", "inputs"))
        among = _independent(prepare(simulator, times, parameters, start, inputs))
    paths = as_paths(among, "among")
    if not paths:
        raise ModelError("There are no parameters to rank.")
    event = next((e for e in simulator.dae.flat.events if e.path == figure), None)
    # One reverse sweep serves a final value or a stop. An event on the way needs forward derivatives.
    result = model.simulate(times, sensitivities=paths if event and not event.stops else (), **options)
    if event is None:
        return ranking_of(result, figure, among, change=change)
    happened = next((e for e in result.events if e.path == figure), None)
    if happened is None:
        raise SimulationError(
            f"{figure} did not happen by {result.time[-1]:g} s, so its time has no gradient."
        )
    gradient = result.gradient("time", paths) if event.stops else happened.derivatives
    return Ranking(figure, happened.time, "s", _influences(result, gradient, among, change))


def _independent(case: Case) -> list[str]:
    """The parameters, and the inputs that are numbers, which are finite, not zero, and follow no other."""
    flat = case.simulator.dae.flat
    signals = {signal.path for signal in flat.signals}
    return [
        c.path
        for c, value, follows in zip(flat.constants, case.choice.values, case.choice.follows, strict=True)
        if (c.path in case.numbers if c.path in signals else not c.hidden)
        and 0 < abs(value) < np.inf
        and not follows
    ]


def ranking_of(result: Result, path: str, among: Among, *, change: float = 0.1) -> Ranking:
    """The ranking for a quantity's final value in a finished run."""
    rows = _influences(result, result.gradient(path, as_paths(among, "among")), among, change)
    return Ranking(path, float(result[path][-1]), result.unit(path), rows)


def _step(given: Any, unit: str, path: str) -> float:
    if unit in ("K", "degC") and not isinstance(given, numbers.Real):  # "5 degC" would be 278 K.
        raise ModelError(f"Give the step of {path} as a plain number of kelvins, not as {given!r}.")
    return magnitude(given, unit, f"The step of {path}")


def _influences(
    result: Result, gradient: Mapping[str, float], among: Among, change: float
) -> tuple[Influence, ...]:
    rows, used, change = [], result.parameters, magnitude(change, "", "change")
    for path, derivative in gradient.items():
        value = used[path] if path in used else float(result[path][0])
        step = (
            _step(among[path], result.unit(path), path) if isinstance(among, Mapping) else change * abs(value)
        )
        rows.append(Influence(path, value, derivative, step, derivative * step))
    return tuple(sorted(rows, key=lambda row: -abs(row.effect)))
