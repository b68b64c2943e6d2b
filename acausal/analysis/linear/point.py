"""Operating points, and small changes of the parameters about them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from casadi import SX

from acausal.errors import ModelError, listing
from acausal.language.units import magnitude
from acausal.model import Model
from acausal.result import Result
from acausal.simulation.case import Case, prepare
from acausal.simulation.run import Trajectory, run


class OperatingPoint(Mapping[str, float]):
    """Index it by any path. `simulate(start=point.start, parameters=point.free)` starts there."""

    def __init__(self, trajectory: Trajectory, free: dict[str, float]) -> None:
        self._result, self.free = Result(trajectory), free

    def __getitem__(self, path: str) -> float:
        return float(self._result[path][0])

    def __contains__(self, path: object) -> bool:
        return path in self._result

    def __iter__(self) -> Iterator[str]:
        return iter(self._result)

    def __len__(self) -> int:
        return len(self._result.paths)

    @property
    def start(self) -> dict[str, float | None]:
        """The states' values, in place of the model's own start values."""
        dae = self._result._dae
        paths = [*(state.path for state in dae.states), *(mode.path for mode in dae.flat.modes)]
        values = self._result._columns(paths)[0].tolist()
        return {**dict.fromkeys(dae.flat.starts), **dict(zip(paths, values, strict=True))}

    def __repr__(self) -> str:
        values = {**self.free, **{path: v for path, v in self.start.items() if v is not None}}
        return f"<OperatingPoint: {listing((f'{path} = {v:.6g}' for path, v in values.items()), most=8)}>"


def as_paths(paths: str | Sequence[str]) -> list[str]:
    return [paths] if isinstance(paths, str) else list(dict.fromkeys(paths))


def beginning(
    model: Model,
    time: Any,
    parameters: Mapping[str, Any],
    start: Any,
    inputs: Mapping[str, Any],
    loose: list[str],
) -> Trajectory:
    """The model at its start. Open inputs among `loose` without a value are as near zero as they may be."""
    if not isinstance(model, Model):
        raise ModelError(f"This takes assemble(system), not a {type(model).__name__}.")
    zeros = {
        signal.path: float(np.clip(0, *signal.range.bounds))
        for signal in model._simulator.dae.flat.signals
        if signal.open and signal.path in loose and signal.path not in (*parameters, *inputs)
    }
    times = [magnitude(time, "s", "time")]
    trajectory = run(prepare(model._simulator, times, {**zeros, **parameters}, start, inputs))
    if trajectory.error:
        raise trajectory.error
    return trajectory


def shifted(case: Case, paths: list[str]) -> tuple[SX, SX]:
    """Symbols for changes of these parameters or inputs, and all the parameters as they follow from them."""
    table, changes = case.simulator.parameters, SX.sym("change", len(paths))
    given = SX(case.choice.given)
    for k, path in enumerate(paths):
        position = table.position(path)
        if position in case.simulator.dae.frozen:
            raise ModelError(f"{path} is zero, which changes the model's structure, so it cannot vary.")
        given[position] += changes[k]
    return changes, table.function(given, case.choice.follows)
