"""One experiment, as users give it and as checked arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from acausal.assembly.dae import Dae
from acausal.errors import DataError, ModelError
from acausal.language.component import by_path
from acausal.language.table import checked_axis
from acausal.language.units import magnitudes


@dataclass(frozen=True, eq=False)
class Run:
    """What was measured in one experiment, and under which conditions. It starts at `time[0]`.

    `measured` maps paths to a value for each time, with NaN for a gap. `start`, `inputs` and `parameters`
    are as in `simulate`. `weights` multiply the residuals of a path: one number, or one for each time.
    """

    time: Any = field(repr=False)
    measured: Mapping[str, Any] = field(repr=False)
    start: Mapping[str, Any] | None = None
    inputs: Mapping[str, Any] | None = None
    parameters: Mapping[str, Any] | None = None
    weights: Mapping[str, Any] | None = None
    name: str = ""

    def __post_init__(self) -> None:
        for name in ("measured", "start", "inputs", "parameters", "weights"):
            object.__setattr__(self, name, by_path(getattr(self, name), f"A run's {name}"))


class Samples(NamedTuple):
    """`values` and `weights` are signal x time. A gap has the weight 0 and the value NaN."""

    name: str
    time: np.ndarray
    paths: tuple[str, ...]
    values: np.ndarray
    weights: np.ndarray


def checked(run: Run, number: int, dae: Dae) -> Samples:
    name = run.name or f"run {number}"
    if not run.measured:
        raise DataError(f"{name} has no measurements. Give measured={{path: values}}.")
    time = checked_axis(run.time, f"times of {name}", repeats=True)
    if time[-1] == time[0]:
        raise DataError(f"{name} needs at least two different times.")

    def row(given: Any, unit: str, what: str) -> np.ndarray:
        try:
            return np.asarray(magnitudes(given, unit, f"In {name}, {what}"))
        except ModelError as error:
            raise DataError(str(error)[:300]) from None

    weights = run.weights or {}
    for path in set(weights) - set(run.measured):
        raise DataError(f"{name} has weights for {path}, which it does not measure.")
    values, factors = np.empty((2, len(run.measured), len(time)))
    for k, (path, given) in enumerate(run.measured.items()):
        measured = row(given, dae.quantity(path).unit, path)
        weight = row(weights.get(path, 1.0), "", f"the weight of {path}")
        if measured.shape != time.shape or weight.shape not in ((), time.shape):
            found = (
                f"values of the shape {measured.shape}"
                if measured.shape != time.shape
                else f"{weight.size} weights"
            )
            raise DataError(f"{name} has {len(time)} times, but {path} has {found}. Mark a gap with NaN.")
        for i in np.flatnonzero(np.isinf(measured)):
            raise DataError(f"In {name}, {path} is infinite in row {i + 1} (index {i}). Mark a gap with NaN.")
        values[k], factors[k] = measured, np.where(np.isnan(measured), 0, weight)
        if not (np.isfinite(factors[k]) & (factors[k] >= 0)).all():
            raise DataError(f"In {name}, the weights of {path} must be finite and not negative.")
    if not factors.any():
        raise DataError(f"{name} has only gaps.")
    return Samples(name, time, tuple(run.measured), np.where(factors > 0, values, np.nan), factors)
