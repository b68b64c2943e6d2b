"""What a run gives back. Files and pictures load on first use."""

import functools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
lazy import pandas

from acausal.errors import ModelError
from acausal.language.units import convert
from acausal.simulation import outputs
from acausal.simulation.case import require_varied
from acausal.simulation.energy import audit
from acausal.simulation.events import Event, list_events
from acausal.simulation.gradient import gradient
from acausal.simulation.run import Trajectory
from acausal.simulation.simulator import building
lazy from acausal.export.csv_file import write_csv
lazy from acausal.export.parquet import write_record
lazy from acausal.export.record import Record, record_run
lazy from acausal.views.flow import plot_flow
lazy from acausal.views.markup import display
lazy from acausal.views.plots import Marks, Units, plot_run
lazy from acausal.views.tables import course, event_table

_PLOTTED = 12
_EVENTS_SHOWN = 30


class Result:
    """A run. Index it by any path for an array over `time`; values are computed when asked for."""

    def __init__(self, trajectory: Trajectory) -> None:
        self._trajectory, self._case = trajectory, trajectory.case

    @property
    def _dae(self) -> Any:
        return self._case.simulator.dae

    @property
    def _states(self) -> list[str]:
        return self._case.states

    @property
    def time(self) -> np.ndarray:
        """The output times. If a stop condition ended the run, the last is its located time."""
        return self._trajectory.times.copy()

    @property
    def paths(self) -> list[str]:
        """The paths of all variables and modes."""
        return [path for path, q in self._dae.quantities.items() if q.role not in ("helper", "parameter")]

    @property
    def parameters(self) -> dict[str, float]:
        """The parameter values that the run used."""
        pairs = zip(self._dae.flat.constants, self._case.choice.values.tolist(), strict=True)
        return {constant.path: value for constant, value in pairs if not constant.hidden}

    @functools.cached_property
    def events(self) -> list[Event]:
        """Every change of mode, `when` and stop condition, in order, with its located time."""
        return list_events(self._trajectory)

    @property
    def stopped(self) -> bool:
        """Whether a stop condition ended the run."""
        return self._trajectory.stopped

    @property
    def solver(self) -> str:
        """The method in use at the end: "erk" (explicit) or "rosenbrock" (stiff)."""
        return self._trajectory.solver

    @property
    def native(self) -> bool:
        """Whether the run ended in compiled code."""
        return self._trajectory.native

    def __getitem__(self, path: str) -> np.ndarray:
        if not isinstance(path, str):
            raise ModelError(f"A result takes one path, not {path!r}. For several, use to_dataframe(paths).")
        return self._columns([path])[:, 0]

    def __contains__(self, path: object) -> bool:
        return path in self._dae.quantities

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def _columns(self, paths: Sequence[str]) -> np.ndarray:
        return outputs.columns(self._trajectory, paths)

    def unit(self, path: str) -> str:
        with building:
            return self._dae.quantity(path).unit

    def to(self, path: str, unit: str) -> np.ndarray:
        """A quantity in another unit: `result.to("body.speed", "km/h")`."""
        try:
            return convert(self[path], self.unit(path), unit)
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from None

    def derivative(self, path: str, parameter: str) -> np.ndarray:
        """The derivative of a quantity by one of the run's `sensitivities`, at each time."""
        varied = self._case.varied
        require_varied(parameter, varied)
        found = outputs.derivatives(
            self._trajectory, path, lambda: self._dae.expressions([path]), varied.index(parameter)
        )
        return found[:, 0]

    def gradient(self, path: str, parameters: Sequence[str]) -> dict[str, float]:
        """The derivatives of a quantity's final value, or of the time of a stop if `path` is "time".

        One reverse sweep gives them all, however many `parameters` (or start values) there are, and the
        run needs no `sensitivities`.
        """
        varied = self._case.varying(parameters).varied
        return dict(zip(varied, gradient(self._trajectory, varied, path).tolist(), strict=True))

    def energy(self) -> pandas.DataFrame:
        """Joules by part: in, out, supplied, stored, lost and the residual. The last row is "(total)".

        The run is repeated with the powers integrated by the solver, so the output times do not matter.
        """
        return audit(self._trajectory)

    def plot(
        self,
        *paths: str,
        axes: Any = None,
        x: str = "time",
        units: Units = None,
        events: Marks = False,
        label: str | None = None,
    ) -> Any:
        """Plot quantities, by default the first states, with a panel for each unit. Returns the axes.

        `x` is the path along the bottom. `units` maps paths or units to those to show: {"m/s": "km/h"}.
        `events` marks them all, or those of some parts. `label` names the run in the legend.
        """
        return plot_run(self, self._plotted(paths), axes, x, units, events, label)

    def _plotted(self, paths: Sequence[str]) -> list[str]:
        return list(paths) or self._states[:_PLOTTED] or self.paths[:_PLOTTED]

    def plot_energy(self, *, unit: str | None = None, depth: int | None = None, axes: Any = None) -> Any:
        """Draw where the energy came from and where it went. Returns the matplotlib axes.

        Parts nested deeper than `depth` count for the system around them.
        """
        return plot_flow(self.energy(), unit, depth, axes)

    def _chosen(self, paths: Sequence[str] | None) -> list[str]:
        return self.paths if paths is None else [paths] if isinstance(paths, str) else list(paths)

    def to_dataframe(self, paths: Sequence[str] | None = None) -> pandas.DataFrame:
        """A column for each path, by default all, indexed by time. `attrs["units"]` holds their units."""
        chosen = self._chosen(paths)
        frame = pandas.DataFrame(
            self._columns(chosen), pandas.Index(self.time, name="time"), chosen, copy=False
        )
        frame.attrs["units"] = {path: self.unit(path) for path in chosen}
        return frame

    def to_csv(self, file: str | os.PathLike, paths: Sequence[str] | None = None) -> None:
        """Write time and the paths, by default all, at full precision."""
        chosen = self._chosen(paths)
        write_csv(file, self.time, chosen, self._columns(chosen))

    def save(self, file: str | os.PathLike, paths: Sequence[str] | None = None) -> None:
        """Write a Parquet file for `load_result` and other tools: the paths, by default all, with their
        units and derivatives, the parameter values and the events."""
        write_record(file, self._record(self._chosen(paths)))

    def _record(self, paths: list[str]) -> Record:
        return record_run(self._trajectory, paths, self.parameters, self.events)

    def __repr__(self) -> str:
        times = self.time
        span = f" from {times[0]:g} to {times[-1]:g} s" if len(times) else ""
        return f"<Result: {len(times)} points{span}{', stopped' * self.stopped}>"

    def _has_few_events(self) -> bool:
        """Listing many means integrating parts of the run again."""
        passages, hybrid = self._trajectory.passages, self._case.simulator.hybrid
        counts = (after.y[0, hybrid.count] - before.y[0, hybrid.count] for before, after in passages)
        return sum(counts) <= _EVENTS_SHOWN

    def _repr_html_(self) -> str:
        title, _, remark = repr(self).strip("<>").partition(": ")
        events = event_table(self.events) if "events" in vars(self) or self._has_few_events() else ""
        return display(title, remark, course(self, self._states or self.paths), events)


def trajectory_of(result: Result) -> Trajectory:
    """For the analyses that build on a result."""
    return result._trajectory


def plotted(result: Result, paths: Sequence[str]) -> list[str]:
    """The paths to draw: those given, or else the first states."""
    return result._plotted(paths)
