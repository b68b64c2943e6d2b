"""What a sweep gives back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
lazy import pandas

from acausal.analysis.sweeps.workers import Outcome
from acausal.errors import ModelError, near_matches
from acausal.language.units import magnitude
from acausal.result import Result
from acausal.simulation.progress import Progress
from acausal.views.markup import display, table
from acausal.views.plots import Units, shown
from acausal.views.spread import plot_bands, plot_heat_map

Wanted = str | Callable[[Result], Any]


class Sweep:
    """Index it by an output's name for an array with a row for each case: cases x times for a path.

    `failures` maps a failed case's index to its error; its rows are NaN from where it failed. After a stop
    condition a row keeps its last value, and `stop_times` has the located time (NaN for other cases).
    """

    def __init__(
        self,
        time: np.ndarray,
        cases: list[dict[str, Any]],
        wanted: Mapping[str, Wanted],
        units: dict[str, str],
        outcomes: Iterable[tuple[int, Outcome]],
    ) -> None:
        self.time, self.cases, self.units = time, cases, units
        self.failures: dict[int, Exception] = {}
        self.stop_times = np.full(len(cases), np.nan)
        self._wanted = {name: isinstance(w, str) for name, w in wanted.items()}
        self._arrays = {
            n: np.full((len(cases), len(time)), np.nan) for n, path in self._wanted.items() if path
        }
        with Progress(len(cases), "cases") as progress:
            for count, (k, outcome) in enumerate(outcomes, 1):
                self._store(k, outcome)
                progress.reach(count)
        self.failures = dict(sorted(self.failures.items()))

    def _store(self, k: int, outcome: Outcome) -> None:
        self.stop_times[k] = outcome.stop_time
        if outcome.error:
            self.failures[k] = outcome.error
        for name, value in outcome.values.items():
            if name not in self._arrays:
                self._arrays[name] = np.full((len(self.cases), *value.shape), np.nan)
            shape = self._arrays[name].shape[1:]
            if value.shape == shape:
                self._arrays[name][k] = value
            else:
                self.failures[k] = ModelError(
                    f"{name} has the shape {value.shape}, but {shape} in other cases."
                )

    @property
    def succeeded(self) -> np.ndarray:
        """True for each case that did not fail."""
        return ~np.isin(np.arange(len(self.cases)), list(self.failures))

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._wanted:
            raise ModelError(
                f"The sweep kept no {name!r}. List it in outputs.{near_matches(name, self._wanted)}"
            )
        return self._arrays[name] if name in self._arrays else np.full(len(self.cases), np.nan)

    def __iter__(self) -> Iterator[str]:
        return iter(self._wanted)

    def __len__(self) -> int:
        return len(self.cases)

    def to_dataframe(self) -> pandas.DataFrame:
        """A row for each case: its values, the last value of each output, and its error if it failed."""
        frame = pandas.DataFrame(self.cases).rename_axis("case")
        for name in self:
            frame[f"{name} (final)" if name in frame else name] = self._final(name)
        if self.failures:
            frame["error"] = pandas.Series({k: str(error) for k, error in self.failures.items()})
        return frame

    def _final(self, name: str) -> np.ndarray:
        return self[name].reshape(len(self), -1)[:, -1]

    def plot(self, *names: str, axes: Any = None, units: Units = None) -> Any:
        """Plot outputs against time as bands over the cases that succeeded. Returns the matplotlib axes."""
        if not self.succeeded.any():
            raise ModelError("Every case failed, so there is nothing to plot. See .failures.")
        curves = {}
        for name in names or [name for name in self if self[name].shape[1:] == self.time.shape]:
            if self[name].shape[1:] != self.time.shape:
                raise ModelError(f"{name} has no value for each time. See heat_map() and to_dataframe().")
            curves[name] = shown(name, self[name][self.succeeded], self.units[name], units)
        return plot_bands(shown("time", self.time, "s", units), curves, axes)

    def heat_map(
        self, name: str, x: str | None = None, y: str | None = None, *, axes: Any = None, units: Units = None
    ) -> Any:
        """Colour an output's last value over a grid of two varied paths. Returns the matplotlib axes."""
        varied = [path for path in self.cases[0] if all(path in case for case in self.cases)]
        others = iter(path for path in varied if path not in (x, y))
        sides = []
        for path in x or next(others, None), y or next(others, None):
            if path is None or path not in varied:
                hint = near_matches(path, varied) if path else ""
                raise ModelError(f"A heat map needs two paths that every case sets.{hint}")
            unit = self.units.get(path, "")
            values = np.array([magnitude(case[path], unit, path) for case in self.cases])
            sides.append((path, shown(path, values, unit, units)))
        return plot_heat_map(
            sides[0], sides[1], (name, shown(name, self._final(name), self.units[name], units)), axes
        )

    def __repr__(self) -> str:
        return f"<Sweep: {len(self)} cases, {len(self.failures)} failed; {', '.join(self)}>"

    def _repr_html_(self) -> str:
        finals = {name: self._final(name)[self.succeeded] for name in self if self.succeeded.any()}
        rows = ((name, self.units[name], *np.percentile(v, [0, 50, 100])) for name, v in finals.items())
        return display(
            "Sweep",
            f"{len(self)} cases, {len(self.failures)} failed",
            table(("last value of", "unit", "min", "median", "max"), rows),
            table(("failed case", "error"), self.failures.items(), most=5),
        )
