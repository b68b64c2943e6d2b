"""Operating points, and small changes of the parameters about them."""

from collections.abc import Iterator, Mapping
from typing import Any

from casadi import SX

from acausal.analysis.shared import resting_inputs
from acausal.errors import ModelError, listing
from acausal.language.units import magnitude
from acausal.result import Result, trajectory_of
from acausal.simulation.case import Case, prepare
from acausal.simulation.outputs import columns
from acausal.simulation.run import Trajectory, run
from acausal.simulation.simulator import Simulator


class OperatingPoint(Mapping[str, float]):
    """Index it by any path. `simulate(start=point.start, parameters=point.free)` starts there.

    `result` is the point as a run of one time.
    """

    def __init__(self, trajectory: Trajectory, free: dict[str, float]) -> None:
        self.result, self.free = Result(trajectory), free

    def __getitem__(self, path: str) -> float:
        return float(self.result[path][0])

    def __contains__(self, path: object) -> bool:
        return path in self.result

    def __iter__(self) -> Iterator[str]:
        return iter(self.result)

    def __len__(self) -> int:
        return len(self.result.paths)

    @property
    def start(self) -> dict[str, float | None]:
        """The states' values, in place of the model's own start values."""
        trajectory = trajectory_of(self.result)
        dae = trajectory.case.simulator.dae
        paths = [*(state.path for state in dae.states), *(mode.path for mode in dae.flat.modes)]
        values = columns(trajectory, paths)[0].tolist()
        return {**dict.fromkeys(dae.flat.starts), **dict(zip(paths, values, strict=True))}

    def __repr__(self) -> str:
        values = {**self.free, **{path: v for path, v in self.start.items() if v is not None}}
        return f"<OperatingPoint: {listing((f'{path} = {v:.6g}' for path, v in values.items()), most=8)}>"


def beginning(
    simulator: Simulator,
    time: Any,
    parameters: Mapping[str, Any],
    start: Any,
    inputs: Mapping[str, Any],
    loose: list[str],
) -> Trajectory:
    """The model at its start. Open inputs among `loose` without a value are as near zero as they may be."""
    flat = simulator.dae.flat
    unset = {signal.path for signal in flat.signals if signal.open} - {*parameters, *inputs}
    zeros = {path: value for path, value in resting_inputs(flat).items() if path in unset and path in loose}
    times = [magnitude(time, "s", "time")]
    trajectory = run(prepare(simulator, times, {**zeros, **parameters}, start, inputs))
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
