"""`sweep`: checks what users give, and runs the cases."""

import contextlib
import itertools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from acausal.analysis.shared import as_paths, whole
from acausal.analysis.sweeps.cases import MAX_CASES, check_count
from acausal.analysis.sweeps.result import Sweep, Wanted
from acausal.analysis.sweeps.workers import Outcome, outcomes
from acausal.assembly.dae import Dae
from acausal.errors import AcausalError, ModelError, ModelWarning, SimulationError
from acausal.language.component import by_path
from acausal.model import Model, simulator_of
from acausal.simulation.case import check_settings
from acausal.simulation.plan import output_times
from acausal.simulation.simulator import Simulator, building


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
    simulator = simulator_of(model, "sweep()")
    workers = None if workers is None else whole(workers, "workers", 100_000)
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    if executor is not None and not hasattr(executor, "submit"):
        raise ModelError(
            f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}."
        )
    listed = _listed(cases)
    wanted: dict[str, Wanted] = (
        dict(outputs) if isinstance(outputs, Mapping) else {p: p for p in as_paths(outputs, "outputs")}
    )
    shared, start = by_path(parameters, "parameters") | by_path(inputs, "inputs"), by_path(start, "start")
    starts = _start_paths(simulator, {path for case in listed for path in case}, wanted, shared, start)
    options = {"tolerance": tolerance, "solver": solver, "native": native}
    check_settings(tolerance, solver, native)
    job = _Job(model, output_times(times), wanted, shared, start, starts, options)
    units = _units(simulator.dae, listed, wanted)
    with contextlib.closing(outcomes(job, listed, executor, workers)) as finishing:
        found = Sweep(job.times, listed, wanted, units, finishing)
    if found.failures:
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
    simulator: Simulator,
    varied: set[str],
    wanted: Mapping[str, Wanted],
    shared: Iterable[str],
    start: Iterable[str],
) -> set[str]:
    """Those of the `varied` paths that name variables. A wrong name anywhere is refused before any run."""
    dae, table = simulator.dae, simulator.parameters
    settable = {*table.index, *dae.flat.groups}
    if not wanted:
        raise ModelError("outputs is empty. List the paths to keep.")
    for path in set(shared) - settable:
        table.position(path)
    with building:
        for path in (
            *(w for w in wanted.values() if isinstance(w, str)),
            *start,
            *(varied - settable),
        ):
            if dae.quantity(path).role == "input" and path in varied - settable:
                table.position(path)
    return varied - settable


def _units(dae: Dae, cases: list[dict[str, Any]], wanted: Mapping[str, Wanted]) -> dict[str, str]:
    """The unit of each varied path and of each output. That of a function is not known."""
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
