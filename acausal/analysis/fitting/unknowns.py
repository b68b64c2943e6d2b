"""Lays the shared and per-run unknowns out as one vector, with guesses and bounds."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import casadi
import numpy as np

from acausal.analysis.fitting.runs import Run, Samples
from acausal.errors import ModelError, near_matches
from acausal.language.units import magnitude
from acausal.simulation.simulator import Simulator


class Unknown(NamedTuple):
    """One number. `key` is the path as the user gave it, which may be a whole list or table."""

    key: str
    path: str
    run: int | None
    label: str
    unit: str
    is_start: bool
    guess: float
    low: float
    high: float


def lay_out(
    simulator: Simulator,
    runs: Sequence[Run],
    samples: Sequence[Samples],
    guesses: Mapping[str, Any],
    per_run: Sequence[str],
    bounds: Mapping[str, Any],
) -> list[Unknown]:
    found = []
    for key in bounds:
        if key not in guesses and key not in per_run:
            raise ModelError(f"{key} has bounds but is not fitted.{near_matches(key, [*guesses, *per_run])}")
    for key in [key for key in guesses if key not in per_run]:
        own = _entries(simulator, key, guesses[key], bounds.get(key), samples[0])
        for run, sample in zip(runs, samples, strict=True):
            if set(_given(run)) & {key, *(u.path for u in own)}:
                raise ModelError(
                    f"{key} is fitted for all runs, but {sample.name} gives it a value. "
                    "Remove that, or list the path in per_run."
                )
        found += own
    for k, (run, sample) in enumerate(zip(runs, samples, strict=True)):
        for key in per_run:
            own = _entries(simulator, key, _given(run).get(key, guesses.get(key)), bounds.get(key), sample)
            found += [u._replace(run=k, label=f"{u.path} ({sample.name})") for u in own]
    if not found:
        raise ModelError("There is nothing to fit. Give parameters={path: guess}, or per_run=[path].")
    shared = [u.path for u in found if not u.run]
    for path in shared:
        if shared.count(path) > 1:
            raise ModelError(f"{path} is listed twice among the unknowns.")
    return found


def _given(run: Run) -> dict[str, Any]:
    return {**(run.start or {}), **(run.inputs or {}), **(run.parameters or {})}


def _entries(simulator: Simulator, key: str, guess: Any, bounds: Any, sample: Samples) -> list[Unknown]:
    table, dae = simulator.parameters, simulator.dae
    if key not in table.index and key not in dae.flat.groups:
        quantity = dae.quantity(key)
        if quantity.role == "mode":
            raise ModelError(f"{key} is a mode, which takes only whole numbers, so it cannot be fitted.")
        guess = _start_guess(simulator, key, sample) if guess is None else guess
        value = magnitude(guess, quantity.unit, f"The guess for {key}")
        found = [Unknown(key, key, None, key, quantity.unit, True, value, -np.inf, np.inf)]
    else:
        if guess is None:
            own = table.choose({}).values
            paths = dae.flat.groups[key][0] if key in dae.flat.groups else [key]
            guess = [own[table.index[path]] for path in paths]
        found = []
        for i, value in table.numbers({key: guess}).items():
            constant = dae.flat.constants[i]
            low, high = (b if abs(b) < 1e300 else b * np.inf for b in table.bounds[:, i].tolist())
            found.append(
                Unknown(key, constant.path, None, constant.path, constant.range.unit, False, value, low, high)
            )
    return [_bounded(unknown, bounds) for unknown in found]


def _bounded(unknown: Unknown, bounds: Any) -> Unknown:
    if bounds is not None:
        if not isinstance(bounds, tuple | list) or len(bounds) != 2:
            raise ModelError(f"The bounds of {unknown.key} must be a pair (low, high); either may be None.")
        low, high = (
            own if given is None else magnitude(given, unknown.unit, f"A bound of {unknown.key}")
            for given, own in zip(bounds, (unknown.low, unknown.high), strict=True)
        )
        unknown = unknown._replace(low=max(low, unknown.low), high=min(high, unknown.high))
    if not (
        unknown.low <= unknown.guess <= unknown.high
        and unknown.low < unknown.high
        and np.isfinite(unknown.guess)
    ):
        raise ModelError(
            f"The guess for {unknown.path}, {unknown.guess:g}, must be finite and within its bounds, "
            f"{unknown.low:g} to {unknown.high:g}."
        )
    return unknown


def _start_guess(simulator: Simulator, path: str, sample: Samples) -> Any:
    """The first measurement of the same quantity under any of its paths, or else the model's own value."""
    dae = simulator.dae
    for other, values in zip(sample.paths, sample.values, strict=True):
        same = other == path or casadi.is_equal(dae.expressions([path]), dae.expressions([other]), 2)
        known = values[np.isfinite(values)]
        if same and len(known):
            spike = len(known) > 9 and abs(known[0] - known[1]) > 5 * np.abs(np.diff(known[1:9])).max()
            return known[int(spike)]
    own = dae.flat.starts.get(path)
    if own is not None and not isinstance(own, casadi.SX):
        return own
    return next((guess for name, _, guess in dae.integrated if name == path), 0.0)
