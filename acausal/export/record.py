"""A run as plain data, which needs no model."""

import functools
from dataclasses import dataclass

import numpy as np

from acausal.simulation import outputs
from acausal.simulation.events import Event
from acausal.simulation.run import Trajectory
from acausal.simulation.simulator import building


@dataclass(frozen=True, eq=False)
class Record:
    """`derivatives` is by sensitivity and then by path, and `units` covers every path."""

    time: np.ndarray
    values: dict[str, np.ndarray]
    derivatives: dict[str, dict[str, np.ndarray]]
    parameters: dict[str, float]
    units: dict[str, str]
    states: list[str]
    events: list[Event]
    stopped: bool
    solver: str
    native: bool


def record_run(
    trajectory: Trajectory, paths: list[str], parameters: dict[str, float], events: list[Event]
) -> Record:
    case, dae = trajectory.case, trajectory.case.simulator.dae
    with building:
        units = {path: dae.quantity(path).unit for path in (*paths, *parameters, *case.varied)}
    expressions = functools.partial(dae.expressions, paths)

    def by_path(table: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(paths, table.T, strict=True))

    return Record(
        time=trajectory.times,
        values=by_path(outputs.columns(trajectory, paths)),
        derivatives={
            by: by_path(outputs.derivatives(trajectory, tuple(paths), expressions, k))
            for k, by in enumerate(case.varied)
        },
        parameters=parameters,
        units=units,
        states=case.states,
        events=events,
        stopped=trajectory.stopped,
        solver=trajectory.solver,
        native=trajectory.native,
    )
