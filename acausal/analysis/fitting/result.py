"""What a fit gives back."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from acausal.analysis.fitting import uncertainty
from acausal.analysis.fitting.plots import plot_runs
from acausal.analysis.fitting.problem import Problem
from acausal.analysis.fitting.search import Found, misfits
from acausal.assembly.parameters import ParameterSet
from acausal.assembly.passes import build_dae
from acausal.errors import ModelError, listing, near_matches
from acausal.model import Model, simulator_of
from acausal.result import Result
from acausal.simulation.simulator import Simulator, building
from acausal.views.markup import display, table, tag


class Fit:
    """A fit that has converged.

    `values` and `intervals` (95 %: low, high) go by the paths that were fitted. A list or table has an
    array, and a per-run unknown has a first axis over the runs. `names` lists every single unknown, in the
    order of `correlations`. `unidentifiable` names those that the data leave open, and `inseparable` groups
    them; their values are arbitrary. `at_bounds` names those that a bound holds.
    `residuals` has, for each run, measured less fitted values by path.
    """

    def __init__(self, model: Model, problem: Problem, found: Found, settings: Mapping[str, Any]) -> None:
        point, self._unknowns = found.descent.point, problem.unknowns
        self._model, self._samples, self._settings, self._x = model, problem.samples, settings, point.x
        self._simulator = simulator_of(model, "Fit")
        self._arguments = [predictor.arguments(point.x) for predictor in problem.predictors]
        self.names = [unknown.label for unknown in self._unknowns]
        self.evaluations = problem.evaluations
        groups = uncertainty.open_groups(found.descent.linear)
        self._open = np.isin(np.arange(len(point.x)), [i for group in groups for i in group])
        self.inseparable = [[self.names[i] for i in group] for group in groups]
        self.unidentifiable = [self.names[i] for i in np.flatnonzero(self._open)]
        self.at_bounds = [self.names[i] for i in np.flatnonzero(found.descent.pressed & ~self._open)]

        self._spreads = [estimate.spread for estimate in uncertainty.estimates(problem, found)]
        widths = np.where(self._open, np.inf, np.max([s.diagonal() for s in self._spreads], axis=0) ** 0.5)
        self._low, self._high = (
            np.maximum(point.x - widths, problem.low),
            np.minimum(point.x + widths, problem.high),
        )
        self.values = self._by_key(point.x)
        lows, highs = self._by_key(self._low), self._by_key(self._high)
        self.intervals = {key: (lows[key], highs[key]) for key in self.values}

        self.predicted = [
            dict(zip(s.paths, p[0].copy(), strict=True))
            for s, p in zip(self._samples, point.predicted, strict=True)
        ]
        self.residuals = [
            {path: values - predicted[path] for path, values in zip(s.paths, s.values, strict=True)}
            for s, predicted in zip(self._samples, self.predicted, strict=True)
        ]
        self.rms = {
            path: float(np.mean(problem.pooled(point.errors, path) ** 2) ** 0.5) for path in problem.paths
        }
        self.warnings = [
            f"The data cannot separate {listing(group)}: they can change together with no effect."
            if len(group) > 1
            else f"The data say nothing about {group[0]}: near this value it has no effect."
            for group in self.inseparable
        ]
        if self.at_bounds:
            self.warnings.append(
                f"A bound holds {listing(self.at_bounds)}; the data ask for more than it allows."
            )
        self.warnings += [
            f"The model misses {path} by {share:.0%} of its spread, far more than its noise. "
            "Check the model, and try other guesses: this may be a local minimum."
            for path, share in misfits(problem, point).items()
            if share > 0.2
        ]

    def _by_key(self, vector: np.ndarray) -> dict[str, Any]:
        groups, found = self._simulator.dae.flat.groups, {}
        for key in dict.fromkeys(unknown.key for unknown in self._unknowns):
            own = [i for i, unknown in enumerate(self._unknowns) if unknown.key == key]
            shape: tuple[int, ...] = () if self._unknowns[own[0]].run is None else (len(self._samples),)
            if key in groups:
                shape += groups[key][1].values.shape if groups[key][1] else (-1,)
            found[key] = vector[own].reshape(shape) if shape else float(vector[own[0]])
        return found

    @functools.cached_property
    def correlations(self) -> np.ndarray:
        """Between the unknowns, in the order of `names`. Unidentifiable ones have NaN."""
        total = np.sum(self._spreads, axis=0)
        sizes = np.where(self._open | (total.diagonal() == 0), np.nan, total.diagonal()) ** 0.5
        return np.clip(total / sizes / sizes[:, None], -1, 1)

    def _positions(self, names: Sequence[str]) -> list[int]:
        for name in names:
            if name not in self.names:
                raise ModelError(f"{name!r} was not fitted.{near_matches(name, self.names)}")
        return [self.names.index(name) for name in names]

    def margin(self, slopes: Mapping[str, Any]) -> Any:
        """Half the 95 % interval of a quantity, given its derivative (a number or array) by each unknown."""
        own = self._positions(list(slopes))
        rows = np.stack(np.broadcast_arrays(*slopes.values()), axis=-1)
        squares = [
            np.einsum("...i,ij,...j", rows, spread[np.ix_(own, own)], rows) for spread in self._spreads
        ]
        unbounded = rows[..., self._open[own]].any(axis=-1)
        return np.where(unbounded, np.inf, np.abs(squares).max(axis=0) ** 0.5)[()]

    @functools.cached_property
    def model(self) -> Model:
        """The model with the shared fitted values as its own."""
        simulator = self._simulator
        flat, table = simulator.dae.flat, simulator.parameters
        constants, starts, signals = list(flat.constants), dict(flat.starts), list(flat.signals)
        for unknown, value in zip(self._unknowns, self._x.tolist(), strict=True):
            if unknown.run is None and unknown.is_start:
                starts[unknown.path] = value
            elif unknown.run is None:
                i = table.index[unknown.path]
                constants[i] = constants[i]._replace(value=value, formula=None, hidden=False)
                for k, signal in enumerate(signals):
                    if signal.path == unknown.path:
                        signals[k] = signal._replace(series=None, open=False)
                        if signal.uses is not None:
                            constants[i + 1] = constants[i + 1]._replace(value=0.0)
        with building:
            flat = dataclasses.replace(
                flat, constants=tuple(constants), starts=starts, signals=tuple(signals)
            )
            return Model(Simulator(build_dae(flat, ParameterSet(flat).choose({}).values)))

    def simulate(self, run: int = 0, times: Any = None) -> Result:
        """One of the runs, counted from 0, with the fitted values; by default at its own times."""
        if run not in range(-len(self._samples), len(self._samples)):
            raise ModelError(f"run must be a whole number from 0 to {len(self._samples) - 1}, not {run!r}.")
        times = self._samples[run].time if times is None else times
        return self._model.simulate(times, **self._arguments[run], **self._settings)

    def plot(self, axes: Any = None) -> Any:
        """Measured and fitted values, and the residuals below them. Returns the matplotlib axes."""
        dae = self._simulator.dae
        return plot_runs(
            self._samples, self.predicted, {path: dae.quantity(path).unit for path in self.rms}, axes
        )

    def __repr__(self) -> str:
        width = max(map(len, self.names))
        lines = [f"Fit to {len(self._samples)} run(s), with 95 % intervals"]
        for i, unknown in enumerate(self._unknowns):
            span = "not identifiable" if self._open[i] else f"{self._low[i]:.6g} to {self._high[i]:.6g}"
            lines.append(f"  {unknown.label:<{width}}  {self._x[i]:>12.6g}  {unknown.unit:<10}  {span}")
        lines.append("RMS residual: " + ", ".join(f"{path} {rms:.3g}" for path, rms in self.rms.items()))
        return "\n".join(lines + self.warnings)

    def _repr_html_(self) -> str:
        rows = (
            (
                u.label,
                self._x[i],
                u.unit,
                *((None, None, "not identifiable") if self._open[i] else (*span, "")),
            )
            for i, (u, *span) in enumerate(zip(self._unknowns, self._low, self._high, strict=True))
        )
        misfit = ", ".join(f"{path} {rms:.3g}" for path, rms in self.rms.items())
        return display(
            "Fit",
            f"{len(self._samples)} run(s), RMS residual: {misfit}",
            table(("unknown", "value", "unit", "95 % from", "to", ""), rows),
            *(tag("p", warning) for warning in self.warnings),
        )
