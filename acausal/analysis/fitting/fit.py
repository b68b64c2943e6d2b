"""`fit`: checks what users give, and runs the search."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from acausal.analysis.fitting.predict import Predictor
from acausal.analysis.fitting.problem import Problem
from acausal.analysis.fitting.result import Fit
from acausal.analysis.fitting.runs import Run, checked
from acausal.analysis.fitting.search import LOSSES, search
from acausal.analysis.fitting.unknowns import lay_out
from acausal.analysis.shared import as_paths, whole
from acausal.errors import DataError, ModelError, OptimizationError, listing, near_matches
from acausal.language.component import by_path
from acausal.language.units import magnitude
from acausal.model import Model, simulator_of
from acausal.simulation.simulator import building


def fit(
    model: Model,
    runs: Run | Iterable[Run],
    parameters: Mapping[str, Any] | Sequence[str] | None = (),
    per_run: Sequence[str] = (),
    *,
    bounds: Mapping[str, tuple[Any, Any]] | None = None,
    weights: Mapping[str, float] | None = None,
    loss: str = "squared",
    max_iterations: int = 100,
    restarts: bool = True,
    tolerance: float = 1e-6,
    solver: str | None = None,
    native: bool | None = None,
) -> Fit:
    """Find the values with which the model best follows the runs. Raises OptimizationError if it cannot.

    `parameters` maps the shared unknowns to guesses; None, or a plain list of paths, takes the model's
    values. A variable's path means its start value, and a table's path all its entries. `per_run` lists
    unknowns that each run has for itself. `bounds` narrow the declared ranges. `weights` multiply each
    signal's residuals; by default they follow from the residuals' sizes. `loss` is "squared", "huber" or
    "cauchy". With `restarts`, other starts are tried if the first answer follows the data badly.
    """
    simulator = simulator_of(model, "fit()")
    runs = list(runs) if isinstance(runs, Iterable) else [runs]
    if not runs or not all(isinstance(run, Run) for run in runs):
        raise DataError("fit takes a list of runs: [Run(time, measured={path: values}), ...].")
    if loss not in LOSSES:
        raise ModelError(f"There is no loss {loss!r}. Choose {listing(map(repr, LOSSES), 'or')}.")
    max_iterations = whole(max_iterations, "max_iterations", 1_000_000)
    guesses = (
        by_path(parameters, "parameters")
        if hasattr(parameters, "keys")
        else dict.fromkeys(as_paths(parameters, "parameters"))
    )
    if isinstance(per_run, Mapping):
        guesses = {**guesses, **per_run}
    settings = {"tolerance": tolerance, "solver": solver, "native": native}
    with building:
        samples = [checked(run, k + 1, simulator.dae) for k, run in enumerate(runs)]
        unknowns = lay_out(
            simulator, runs, samples, guesses, as_paths(per_run, "per_run"), by_path(bounds, "bounds")
        )
    count = sum(np.count_nonzero(s.weights) for s in samples)
    if count <= len(unknowns):
        raise DataError(f"{count} measurements are too few for {len(unknowns)} unknowns and their intervals.")
    predictors = []
    for k, run in enumerate(runs):
        try:
            predictors.append(Predictor(simulator, run, samples[k], unknowns, k, settings))
        except ModelError as error:
            raise ModelError(f"In {samples[k].name}: {error}") from None
    problem = Problem(predictors, unknowns, tolerance)
    for path in problem.paths:
        if not len(problem.pooled([s.values for s in samples], path)):
            raise DataError(f"{path} has only gaps, in every run.")
    if weights is None and any(run.weights for run in runs) and len(problem.paths) > 1:
        weights = dict.fromkeys(problem.paths, 1.0)
    choices = _checked_weights(weights, problem.paths), loss, max_iterations, restarts
    found = search(problem, *choices)
    # A sum, because every run must get its check.
    if sum(predictor.doubts(found.descent.point.x) for predictor in predictors):
        found = search(problem, *choices)
    if found.descent.failure:
        pairs = zip(unknowns, found.descent.point.x, strict=True)
        reached = listing(f"{unknown.label} = {value:.6g}" for unknown, value in pairs)
        raise OptimizationError(
            f"The fit did not converge: {found.descent.failure} It had reached {reached}. "
            "Try other guesses, bounds or fewer unknowns."
        )
    return Fit(model, problem, found, settings)


def _checked_weights(weights: Mapping[str, float] | None, paths: Sequence[str]) -> dict[str, float] | None:
    if weights is None:
        return None
    found = dict.fromkeys(paths, 1.0)
    for path, weight in by_path(weights, "weights").items():
        if path not in found:
            raise DataError(f"{path} has a weight, but no run measures it.{near_matches(path, paths)}")
        found[path] = magnitude(weight, "", f"The weight of {path}")
        if not 0 < found[path] < math.inf:
            raise DataError(f"The weight of {path} must be positive and finite, not {weight!r}.")
    return found
