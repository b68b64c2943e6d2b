"""A result read back from a file."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from acausal.errors import ModelError, near_matches
from acausal.export.parquet import read_record
from acausal.export.record import Record
from acausal.result import Result


def load_result(file: str | os.PathLike) -> Result:
    """Read what `Result.save` wrote. The file holds only data, so no code runs."""
    return SavedResult(read_record(file))


class SavedResult(Result):
    """A result without its model: it has the paths that were saved, and computes no others."""

    def __init__(self, record: Record) -> None:
        self._saved, self.events = record, record.events

    def __getattr__(self, name: str) -> Any:
        if name in ("_trajectory", "_case"):
            raise ModelError("That needs the model, which a saved result does not hold. Simulate again.")
        raise AttributeError(f"A saved result has no {name!r}.")

    @property
    def _states(self) -> list[str]:
        return [path for path in self._saved.states if path in self._saved.values]

    @property
    def time(self) -> np.ndarray:
        return self._saved.time.copy()

    @property
    def paths(self) -> list[str]:
        return list(self._saved.values)

    @property
    def parameters(self) -> dict[str, float]:
        return dict(self._saved.parameters)

    @property
    def stopped(self) -> bool:
        return self._saved.stopped

    @property
    def solver(self) -> str:
        return self._saved.solver

    @property
    def native(self) -> bool:
        return self._saved.native

    def __contains__(self, path: object) -> bool:
        return path in self._saved.values or path in self._saved.parameters

    def _known(self, path: str) -> str:
        if path not in self:
            hint = near_matches(path, [*self._saved.values, *self._saved.parameters])
            raise ModelError(f"The saved result has nothing at {path!r}.{hint}")
        return path

    def _columns(self, paths: Sequence[str]) -> np.ndarray:
        saved, table = self._saved, np.empty((len(self._saved.time), len(paths)))
        for k, path in enumerate(map(self._known, paths)):
            table[:, k] = saved.values[path] if path in saved.values else saved.parameters[path]
        return table

    def unit(self, path: str) -> str:
        return self._saved.units[self._known(path)]

    def derivative(self, path: str, parameter: str) -> np.ndarray:
        slopes = self._saved.derivatives
        if self._known(path) not in slopes.get(parameter, ()):
            hint = "" if parameter in slopes else near_matches(parameter, slopes)
            raise ModelError(f"The saved result has no derivative of {path} by {parameter!r}.{hint}")
        return slopes[parameter][path].copy()

    def _record(self, paths: list[str]) -> Record:
        derivatives = {
            by: {path: slopes[path] for path in paths if path in slopes}
            for by, slopes in self._saved.derivatives.items()
        }
        values = dict(zip(paths, self._columns(paths).T, strict=True))
        return dataclasses.replace(self._saved, values=values, derivatives=derivatives)
