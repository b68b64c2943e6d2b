"""Runs a plant under a sampled controller, and joins the periods into one result."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from acausal.analysis.shared import resting_inputs
from acausal.errors import ModelError, near_matches
from acausal.language.series import Series
from acausal.language.units import magnitude
from acausal.model import Model, simulator_of
from acausal.result import Result
from acausal.simulation.case import Case, prepare
from acausal.simulation.outputs import columns
from acausal.simulation.plan import Signals
from acausal.simulation.progress import Progress
from acausal.simulation.run import Passage, Trajectory, run
from acausal.simulation.start import Started

MAX_STEPS = 1_000_000
_POINTS = 500  # The result has at least this many, and one at each step.


class Controller(Protocol):
    period: float
    states: list[str]
    controls: list[str]
    seconds: list[float]
    relaxed: list[float]

    def step(self, now: float, state: Any) -> dict[str, float]: ...


class ClosedLoop(Result):
    """The plant's run. `seconds` has the controller's time for each step, `relaxed` the times at which it
    could not meet its constraints, and `inputs` what it applied."""

    def __init__(self, trajectory: Trajectory, controller: Controller, inputs: dict[str, Series]) -> None:
        super().__init__(trajectory)
        self.seconds, self.relaxed, self.inputs = (
            np.array(controller.seconds),
            list(controller.relaxed),
            inputs,
        )

    def gradient(self, path: str, parameters: Sequence[str]) -> dict[str, float]:
        raise ModelError(
            "A closed loop has no derivatives. Simulate with inputs=result.inputs for the plant's."
        )


@dataclass(frozen=True, eq=False)
class _Period(Case):
    """A run that goes on from the full state of the one before, with its modes and counters."""

    resumed: Started

    def started(self, length: float) -> Started:
        return self.resumed


def run_loop(
    controller: Controller,
    plant: Model,
    duration: Any,
    paths: Mapping[str, str],
    parameters: Mapping[str, Any],
    start: Mapping[str, Any],
    inputs: Mapping[str, Any],
) -> ClosedLoop:
    simulator = simulator_of(plant, "A controller's run()")
    own = [*controller.states, *controller.controls]
    for path in set(paths) - set(own):
        raise ModelError(f"{path!r} is not a state or a control of the controller.{near_matches(path, own)}")
    sensors, actuators = (
        [paths.get(p, p) for p in group] for group in (controller.states, controller.controls)
    )
    signals = simulator.dae.flat.signals
    for path in {*actuators} & {*inputs, *parameters}:
        raise ModelError(f"The controller sets {path}, so it cannot also be given a value.")
    end = magnitude(duration, "s", "duration")
    if not 0 < end <= MAX_STEPS * controller.period:
        raise ModelError(f"duration must be above 0 and at most {MAX_STEPS:,} periods, not {end:g} s.")
    rest = resting_inputs(simulator.dae.flat)

    def case_for(times: Any, applied: Mapping[str, Series]) -> Case:
        return prepare(simulator, times, parameters, start, {**inputs, **applied})

    try:
        case = case_for([0.0], {path: Series([0.0], [rest.get(path, 0.0)]) for path in actuators})
        last = run(case)
        columns(last, sensors)
    except ModelError as error:
        raise ModelError(
            f"In the plant: {error} If it uses other paths, pass paths={{own: plant's}}."
        ) from None
    edges = np.r_[controller.period * np.arange(math.ceil(end / controller.period - 1e-9)), end]
    places = [[s.path for s in signals].index(path) for path in actuators]
    pieces, applied = [last], []
    with Progress(end, "s") as progress:
        for now, then in zip(edges, edges[1:], strict=False):
            if last.error or last.stopped:
                break
            state = dict(zip(controller.states, columns(last, sensors)[-1], strict=True))
            applied.append(list(controller.step(now, state).values()))
            series = list(case.signals.series)
            for place, value in zip(places, applied[-1], strict=True):
                signals[place].range.check(value, signals[place].path)
                series[place] = Series([0.0], [value])
            times = np.linspace(now, then, 1 + math.ceil(_POINTS / (len(edges) - 1)))
            fields = {**vars(case), "times": times, "signals": Signals.on_grid(series, times)}
            last = run(_Period(**fields, resumed=Started(last.y[-1, 0], last.z[-1, 0])))
            pieces.append(last)
            progress.reach(then)
    levels = np.array(applied or [[rest[path] for path in actuators]]).T
    held = {p: Series(edges[: len(c)], c, hold=True) for p, c in zip(actuators, levels, strict=True)}
    result = ClosedLoop(_joined(pieces, lambda times: case_for(times, held)), controller, held)
    if last.error:
        last.error.result = result
        raise last.error
    return result


def _joined(pieces: list[Trajectory], case_for: Callable[[np.ndarray], Case]) -> Trajectory:
    """Each piece counts time from its own start, and its last point is the next one's first."""
    hybrid, passages = pieces[0].case.simulator.hybrid, list(pieces[0].passages)
    for before, piece in zip(pieces, pieces[1:], strict=False):
        for k, passage in enumerate(piece.passages):
            ends = [
                node._replace(elapsed=node.elapsed + piece.case.origin, y=node.y.copy()) for node in passage
            ]
            if k == 0 and piece.case.origin:  # What changes with the new controls.
                ends[0].y[:], ends[1].y[0, hybrid.event_time] = before.y[-1], 0
            for node in ends:
                node.y[0, hybrid.event_time] += piece.case.origin
            passages.append(Passage(*ends))
    times, y, z, q = (
        np.concatenate([*(getattr(piece, name)[:-1] for piece in pieces[:-1]), getattr(pieces[-1], name)])
        for name in ("times", "y", "z", "q")
    )
    fields: dict[str, Any] = {"times": times, "elapsed": times, "y": y, "z": z, "q": q, "passages": passages}
    return dataclasses.replace(pieces[-1], case=case_for(times), due=[], legs=[], error=None, **fields)
