"""`linearize`: the linear model about an operating point."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import casadi
import numpy as np
from casadi import SX

from acausal.analysis.linear.model import LinearModel
from acausal.analysis.linear.point import OperatingPoint, beginning, shifted
from acausal.analysis.shared import as_paths
from acausal.assembly.nearest import independent
from acausal.assembly.numeric import evaluate
from acausal.errors import ModelError, listing
from acausal.language.component import by_path
from acausal.language.expressions import column, replace
from acausal.language.units import magnitude
from acausal.model import Model, simulator_of
from acausal.result import Result, trajectory_of
from acausal.simulation.run import Trajectory
from acausal.simulation.simulator import building


def linearize(
    model: Model,
    inputs: Sequence[str] | Mapping[str, Any] | None = None,
    outputs: Sequence[str] | None = None,
    *,
    at: OperatingPoint | Result | None = None,
    time: Any = None,
    parameters: Mapping[str, Any] | None = None,
    start: Mapping[str, Any] | None = None,
) -> LinearModel:
    """The linear model, with friction and all other modes held as they are.

    `inputs` are paths of inputs or parameters, by default the open inputs; a mapping also gives their
    values. `outputs` are any paths, by default the states. The point is the model's start, with
    `parameters` and `start` as in `simulate`. Or it is `at`: a steady state, or a result at its last
    time or at the output nearest to `time`.
    """
    simulator = simulator_of(model, "linearize()")
    flat, parameters = simulator.dae.flat, by_path(parameters, "parameters")
    paths = [s.path for s in flat.signals if s.open] if inputs is None else as_paths(inputs, "inputs")
    values = {**parameters, **inputs} if isinstance(inputs, Mapping) else parameters
    if at is None:
        trajectory, row = beginning(simulator, time or 0.0, values, start, {}, paths), 0
    else:
        result = at.result if isinstance(at, OperatingPoint) else at
        if not isinstance(result, Result) or trajectory_of(result).case.simulator.dae.flat is not flat:
            raise ModelError(
                "at must be a steady state or a simulation of this model, or a solution's replay."
            )
        if values or start:
            raise ModelError(
                "at fixes the parameters, the inputs and the state, so give no values beside it."
            )
        trajectory, row = _without_probe(trajectory_of(result)), _nearest(result.time, time)
    states = trajectory.case.states
    outputs = states if outputs is None else as_paths(outputs, "outputs")
    with building:
        slopes = _slopes(trajectory, row, paths, outputs)
    return _reduced(slopes, states, paths, outputs)


def _nearest(times: np.ndarray, time: Any) -> int:
    wanted = times[-1] if time is None else magnitude(time, "s", "time")
    if not times[0] <= wanted <= times[-1]:
        raise ModelError(f"time must be from {times[0]:g} to {times[-1]:g} s, not {wanted:g}.")
    return int(np.abs(times - wanted).argmin())


def _without_probe(trajectory: Trajectory) -> Trajectory:
    """A run with derivatives may have further states, which are not the model's."""
    case = trajectory.case
    if not case.unprobed:
        return trajectory
    y = np.delete(trajectory.y, slice(len(case.states), len(case.simulator.dae.states)), axis=2)
    case = dataclasses.replace(case, simulator=case.unprobed, unprobed=None)
    return dataclasses.replace(trajectory, case=case, y=y)


def _slopes(trajectory: Trajectory, row: int, inputs: list[str], outputs: list[str]) -> np.ndarray:
    """The derivatives of the rates, outputs and invariants, by the states, the inputs and their rates."""
    case = trajectory.case
    hybrid, dae = case.simulator.hybrid, case.simulator.dae
    changes, p = shifted(case, inputs)
    rates = {signal.path: signal.rate for signal in dae.flat.signals}
    flat = [state.derivative for state in dae.states] + [dae.quantity(path).symbol for path in outputs]
    flat += [e.residual for e in dae.invariants] + [loop.residual for loop in dae.loops]
    # Without the gain, what is stuck has no pull back to rest that would show as a mode.
    rows = replace(dae.resolve(column(flat), keep_gain=True), column([dae.gain, dae.p]), column([0, p]))
    varied = column(
        [dae.x, changes, *(rates[path] if path in rates else SX.sym("none") for path in inputs), dae.z]
    )
    jacobian = casadi.jacobian(rows, varied)
    function = casadi.Function("slopes", [dae.t, hybrid.y, dae.z, dae.w, changes], [jacobian])
    w = case.signals.at(trajectory.elapsed[row : row + 1])[0]
    point = trajectory.times[row], trajectory.y[row, 0], trajectory.z[row, 0], w, np.zeros(len(inputs))
    found = np.zeros(jacobian.shape)
    found[jacobian.sparsity().get_triplet()] = evaluate(function, *point)[0]
    height, width = np.subtract(found.shape, len(dae.loops))
    if not np.isfinite(found).all():
        names = [*(f"der({state.path})" for state in dae.states), *outputs]
        bad = [names[i] for i in np.flatnonzero(~np.isfinite(found).all(axis=1)) if i < len(names)]
        raise ModelError(
            f"{listing(bad) or 'A loop'} has no finite derivative at this point. Choose one near it."
        )
    try:
        response = np.linalg.solve(found[height:, width:], found[height:, :width])
    except np.linalg.LinAlgError:
        raise ModelError(
            f"The loop in {listing(x.parts for x in dae.loops)} is singular at this point."
        ) from None
    return found[:height, :width] - found[:height, width:] @ response


def _reduced(slopes: np.ndarray, states: list[str], inputs: list[str], outputs: list[str]) -> LinearModel:
    nx, nu, ny = len(states), len(inputs), len(outputs)
    slopes, ties = slopes[: nx + ny], slopes[nx + ny :]
    if len(ties):  # A constraint that stays in the model takes away a state.
        rows, tied = map(list, independent(ties[:, :nx], [list(range(len(ties)))])[0])
        slopes = slopes - slopes[:, tied] @ np.linalg.solve(ties[rows][:, tied], ties[rows])
        slopes = np.delete(np.delete(slopes, tied, axis=0), tied, axis=1)
        states, nx = [path for i, path in enumerate(states) if i not in tied], nx - len(tied)
    by_state, by_input, by_rate = np.split(slopes, [nx, nx + nu], axis=1)
    for i, j in np.argwhere(
        np.abs(by_rate[nx:]) > 1e-12 * np.abs(slopes[nx:]).max(axis=1, keepdims=True, initial=0)
    ):
        raise ModelError(
            f"{outputs[i]} follows the rate of {inputs[j]}, which A, B, C and D cannot express. "
            "Choose another output, or feed that input through a lag."
        )
    # Where an input's rate drives a state, the state less that input's share takes its place.
    by_input = by_input + by_state @ by_rate[:nx]
    return LinearModel(by_state[:nx], by_input[:nx], by_state[nx:], by_input[nx:], states, inputs, outputs)
