"""`sweep`: checks what users give, and runs the cases."""

import itertools
import numbers
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from acausal.analysis.sweeps.cases import MAX_CASES, check_count
from acausal.analysis.sweeps.result import Sweep, Wanted
from acausal.analysis.sweeps.workers import Outcome, outcomes
from acausal.errors import AcausalError, ModelError, ModelWarning, SimulationError
from acausal.model import Model
from acausal.simulation.case import check_settings
from acausal.simulation.plan import output_times
from acausal.simulation.progress import Progress
from acausal.simulation.simulator import building


def sweep(
    model: Model,
    times: Any,
    cases: Iterable[Mapping[str, Any]],
    outputs: Sequence[str] | Mapping[str, Wanted],
    *,
    parameters: Mapping[str, Any] | None = None,
    start: Mapping[str, Any] | None = None,
    inputs: Mapping[str, Any] | None = None,
    executor: Any = None,
    workers: int | None = None,
    tolerance: float = 1e-6,
    solver: str | None = None,
    native: bool | None = None,
) -> Sweep:
    """Run the model once for each case, on all cores, and keep only `outputs`.

    A case maps paths to values: parameters, inputs, or variables for their start values. It wins over
    `parameters`, `start` and `inputs`, which all cases share. `cases` may be a DataFrame with a row for
    each. `outputs` lists paths, or maps names to paths or to functions of a `Result`.

    `executor` is any `concurrent.futures` executor, or a Dask client. `workers` limits how many run at once.
    """
    if not isinstance(model, Model):
        raise ModelError(f"sweep() takes a model, not a {type(model).__name__}. Call assemble() on it first.")
    if workers is not None and not (isinstance(workers, numbers.Integral) and workers >= 1):
        raise ModelError(f"workers must be a whole number from 1, not {workers!r}.")
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    if executor is not None and not hasattr(executor, "submit"):
        raise ModelError(
            f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}."
        )
    listed = _listed(cases)
    outputs = [outputs] if isinstance(outputs, str) else outputs
    wanted: dict[str, Wanted] = dict(outputs) if isinstance(outputs, Mapping) else {p: p for p in outputs}
    starts = _start_paths(
        model, {path for case in listed for path in case}, wanted, parameters, start, inputs
    )
    shared = {**(parameters or {}), **(inputs or {})}
    options = {"tolerance": tolerance, "solver": solver, "native": native}
    check_settings(tolerance, solver, native)
    job = _Job(model, output_times(times), wanted, shared, dict(start or {}), starts, options)
    found = Sweep(job.times, listed, wanted, _units(model, listed, wanted))
    with Progress(len(listed), "cases") as progress:
        for count, (k, outcome) in enumerate(outcomes(job, listed, executor, workers), 1):
            found._store(k, outcome)
            progress.reach(count)
    if found.failures:
        found.failures = dict(sorted(found.failures.items()))
        k, error = next(iter(found.failures.items()))
        message = f"{len(found.failures)} of {len(listed)} cases failed; see .failures. Case {k}: {error}"
        warnings.warn(message, ModelWarning, stacklevel=2)
    return found


def _listed(cases: Any) -> list[dict[str, Any]]:
    rows = cases.to_dict("records") if hasattr(cases, "to_dict") else cases
    if not isinstance(rows, Iterable) or isinstance(rows, Mapping):
        raise ModelError("cases is a list of {path: value}. For all combinations of lists, use grid_cases().")
    listed = list(itertools.islice(rows, MAX_CASES + 1))
    check_count(len(listed))
    for k, case in enumerate(listed):
        if not isinstance(case, Mapping):
            raise ModelError(f"Case {k} must be {{path: value}}, not {case!r}.")
    return [dict(case) for case in listed]


def _start_paths(
    model: Model,
    varied: set[str],
    wanted: Mapping[str, Wanted],
    parameters: Mapping[str, Any] | None,
    start: Mapping[str, Any] | None,
    inputs: Mapping[str, Any] | None,
) -> set[str]:
    """Those of the `varied` paths that name variables. A wrong name anywhere is refused before any run."""
    dae, table = model._simulator.dae, model._simulator.parameters
    settable = {*table.index, *dae.flat.groups}
    if not wanted:
        raise ModelError("outputs is empty. List the paths to keep.")
    for path in {*(parameters or ()), *(inputs or ())} - settable:
        table.position(path)
    with building:
        for path in (
            *(w for w in wanted.values() if isinstance(w, str)),
            *(start or ()),
            *(varied - settable),
        ):
            if dae.quantity(path).role == "input" and path in varied - settable:
                table.position(path)
    return varied - settable


def _units(model: Model, cases: list[dict[str, Any]], wanted: Mapping[str, Wanted]) -> dict[str, str]:
    """The unit of each varied path and of each output. That of a function is not known."""
    dae = model._simulator.dae
    paths = {path: path for case in cases for path in case if path in dae.quantities} | dict(wanted)
    with building:
        return {name: dae.quantity(p).unit if isinstance(p, str) else "" for name, p in paths.items()}


@dataclass(frozen=True, eq=False)
class _Job:
    model: Model
    times: np.ndarray
    wanted: Mapping[str, Wanted]
    parameters: Mapping[str, Any]
    start: Mapping[str, Any]
    start_paths: set[str]
    options: Mapping[str, Any]

    def __call__(self, case: Mapping[str, Any]) -> Outcome:
        parameters, start = dict(self.parameters), dict(self.start)
        for path, value in case.items():
            (start if path in self.start_paths else parameters)[path] = value
        values: dict[str, np.ndarray] = {}
        try:
            result = self.model.simulate(self.times, parameters=parameters, start=start, **self.options)
            for name, wanted in self.wanted.items():
                if isinstance(wanted, str):
                    column = result[wanted]
                    values[name] = self._filled(column, column[-1])
                else:
                    values[name] = np.array(wanted(result), dtype=float)
            return Outcome(values, result.time[-1] if result.stopped else np.nan)
        except AcausalError as error:
            if isinstance(error, SimulationError) and error.result is not None:
                partial, error.result = error.result, None
                values = {
                    n: self._filled(partial[w], np.nan) for n, w in self.wanted.items() if isinstance(w, str)
                }
            error.__context__ = error.__cause__ = None
            return Outcome(values, error=error.with_traceback(None))
        except Exception as error:  # from the user's own function, so it may not pickle
            return Outcome(values, error=AcausalError(f"{type(error).__name__}: {error}"))

    def _filled(self, values: np.ndarray, rest: float) -> np.ndarray:
        missing = len(self.times) - len(values)
        return np.r_[values, np.full(missing, rest)] if missing else values
