"""Which parameters move a figure most."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from acausal.errors import ModelError, SimulationError
from acausal.model import Model
from acausal.result import Result

if TYPE_CHECKING:
    import pandas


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
        return {row.path: row for row in self.rows}[path]

    def to_dataframe(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.rows).set_index("path")

    def plot(self, count: int = 12, axes: Any = None) -> Any:
        """A tornado plot of the largest influences. Returns the matplotlib axes."""
        import matplotlib.pyplot as plt

        rows = self.rows[:count][::-1]
        if axes is None:
            axes = plt.subplots(figsize=(8, 1.4 + 0.32 * len(rows)), layout="constrained")[1]
        for sign, label in ((1, "raised"), (-1, "lowered")):
            axes.barh(range(len(rows)), [sign * row.effect for row in rows], label=label)
        axes.set_yticks(range(len(rows)), [f"{row.path} ± {row.step:.3g}" for row in rows], parse_math=False)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_xlabel(f"change in {self._heading}", parse_math=False)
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
            share = 100 * row.effect / abs(self.value) if self.value else np.nan
            lines.append(row.path.ljust(max(width, 9)) + "".join(f"{x:12.4g}" for x in (*row[1:], share)))
        return "\n".join(lines)


def rank(
    model: Model,
    times: Any,
    figure: str,
    among: Sequence[str] | Mapping[str, float] | None = None,
    *,
    change: float = 0.1,
    **options: Any,
) -> Ranking:
    """Rank parameters by their effect on a figure, from the gradient of one run.

    `figure` is a quantity's path, for its final value, or an event's, for the time when it first happens.
    `among` lists paths, each stepped by the share `change` of its value, or maps them to their own steps.
    By default it is every parameter that is not zero and follows no other. `options` go to `simulate`.
    """
    if among is None:
        values = {**model.parameters, **options.get("parameters", {})}
        replaced = {p for p, v in {**values, **options.get("inputs", {})}.items() if hasattr(v, "times")}
        constants = model._simulator.dae.flat.constants
        free = [c.path for c in constants if c.formula is None and not c.hidden and c.path not in replaced]
        among = [path for path in free if values[path] not in (0, np.inf, -np.inf)]
    paths = [among] if isinstance(among, str) else list(among)
    if not paths:
        raise ModelError("There are no parameters to rank.")
    result = model.simulate(times, sensitivities=paths, **options)
    value, unit, gradient = _measured(result, figure, paths)
    rows, used = [], result.parameters
    for path, derivative in zip(paths, gradient, strict=True):
        size = used[path] if path in used else float(result[path][0])
        step = float(among[path]) if isinstance(among, Mapping) else change * abs(size)
        rows.append(Influence(path, size, derivative, step, derivative * step))
    return Ranking(figure, value, unit, tuple(sorted(rows, key=lambda row: -abs(row.effect))))


def _measured(result: Result, figure: str, paths: list[str]) -> tuple[float, str, list[float]]:
    if figure not in {event.path for event in result._dae.flat.events}:
        gradient = [float(result.derivative(figure, path)[-1]) for path in paths]
        return float(result[figure][-1]), result.unit(figure), gradient
    for event in result.events:
        if event.path == figure:
            return event.time, "s", [event.derivative(path) for path in paths]
    raise SimulationError(f"{figure} did not happen by {result.time[-1]:g} s, so its time has no gradient.")
