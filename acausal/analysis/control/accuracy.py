"""How good a plan is: its replay on the exact model, and the errors that each interval contributes."""

import dataclasses
from typing import NamedTuple

import numpy as np

from acausal.analysis.control.instance import Instance
from acausal.analysis.control.measure import Measured
from acausal.analysis.control.plan import Plan
from acausal.analysis.control.schemes import radau
from acausal.analysis.control.solvers import Answer
from acausal.analysis.control.transcription import Transcription
from acausal.simulation.outputs import columns
from acausal.simulation.run import Trajectory, run

_FINE = 250  # Meshes with more intervals are checked at their midpoints, and others at their quarters too.


class Replay(NamedTuple):
    """`gaps` is node x state, as a share of each state's range. `rows` are the run's at the nodes."""

    run: Trajectory
    measured: Measured
    gaps: np.ndarray
    points: np.ndarray
    rows: np.ndarray

    @property
    def gap(self) -> float:
        return float(self.gaps.max(initial=0))


def _checked_points(plan: Plan) -> np.ndarray:
    return np.linspace(0, 1, 5 if len(plan.u) <= _FINE else 3)


def ranges(instance: Instance, plan: Plan) -> np.ndarray:
    return np.maximum(np.ptp(plan.x, axis=(0, 1)), 0.01 * instance.scales.x)


def replay(instance: Instance, plan: Plan) -> Replay:
    """If the run stops or fails early, its last values count for the rest."""
    setting, points = instance.setting, _checked_points(plan)
    times = plan.times(points, edge=0)
    times[:-1, -1] -= 1e-6 * plan.lengths[:-1]  # Results hold the value after a jump.
    times[-1, -1] = plan.nodes[-1]
    instance.start_from(plan.choice)
    choice = plan.choice[: len(setting.chosen)]
    grid = np.maximum.accumulate(times.ravel())
    exact = run(setting.replay(choice, grid, instance.decided(plan), instance.start))
    nx, rows = plan.x.shape[2], np.minimum(np.arange(times.size), len(exact.times) - 1)
    values = columns(exact, [*instance.dynamics.paths, *instance.statement.leaves])[rows]
    nodes = np.r_[0 : times.size : len(points), times.size - 1]
    gaps = np.abs(values[nodes, :nx] - np.r_[plan.x[:, 0], plan.x[-1:, -1]]) / ranges(instance, plan)
    return Replay(exact, instance.measured(plan, points, values[:, nx:]), gaps, points, rows[nodes])


def local_errors(instance: Instance, plan: Plan) -> tuple[np.ndarray, Measured]:
    """Integrate each interval again, finely, from its own start.

    Returns by how much each misses its end, as a share of the range, and the constraints in between.
    """
    points, inner, nx = _checked_points(plan), radau(3)[0][1:], plan.x.shape[2]
    accuracy = 1e-6 * np.r_[ranges(instance, plan), instance.scales.z]

    def stepped(x: np.ndarray, shares: np.ndarray, length: float) -> np.ndarray:
        near = plan.on(plan.grid, shares)
        guess, arguments = np.concatenate([near.x, near.z], axis=2), instance.arguments(plan, shares)
        return instance.step(length * plan.lengths, x, guess, arguments, accuracy)[:, -1]

    found = [stepped(plan.x[:, 0], points[:1], 0.0)]
    for point in points[:-1]:
        found.append(stepped(found[-1][:, :nx], point + points[1] * inner, points[1]))
    both, near = np.stack(found, axis=1), plan.on(plan.grid, points)
    errors = (np.abs(both[:, -1, :nx] - plan.x[:, -1]) / ranges(instance, plan)).max(axis=1, initial=0)
    both = np.where(np.isfinite(both), both, np.concatenate([near.x, near.z], axis=2))
    fine = dataclasses.replace(near, x=both[..., :nx], z=both[..., nx:])
    leaves = instance.evaluated("observed", fine)[0]
    # Where Newton's method failed, the error is unknown; shorter steps will tell.
    return np.nan_to_num(errors, nan=np.nanmax([*errors, 1e-3])), instance.measured(plan, points, leaves)


def control_losses(
    transcription: Transcription, answer: Answer, plan: Plan, measured: Measured
) -> np.ndarray:
    """For each interval, an estimate of the cost that comes from holding the controls constant in it.

    One part is the room left to active limits, at their price. The other grows with the change of the
    Hamiltonian's slope across the interval, and with that of the controls from their neighbours.
    """
    instance, statement = transcription.instance, transcription.instance.statement
    scales, count = instance.scales, len(plan.u)
    prices = transcription.by_limit(answer.lam_g)[:, : len(statement.along)] * scales.cost / scales.along
    losses = (prices * measured.room).sum(axis=1)
    if count < 2 or not plan.u.size:
        return losses
    ends = dataclasses.replace(plan, points=plan.points[[0, -1]], x=plan.x[:, [0, -1]], z=plan.z[:, [0, -1]])
    slopes = instance.evaluated("pull", ends)[0].reshape(count, 2, plan.u.shape[1], -1)
    factors = np.zeros((count, 2, len(statement.atoms)))
    for i, atom in enumerate(statement.atoms):
        if atom.kind == "integral":
            factors[(plan.phases >= atom.first) & (plan.phases <= atom.last), :, i] = measured.factors[i]
    pulls = np.einsum(
        "kejs,kes->kej", slopes, np.concatenate([transcription.costates(answer), factors], axis=2)
    )
    steps = np.abs(np.diff(plan.u, axis=0))
    steps = np.minimum(np.r_[steps[:1], steps], np.r_[steps, steps[-1:]])
    return losses + np.nan_to_num(plan.lengths * (np.abs(pulls[:, 1] - pulls[:, 0]) * steps).sum(axis=1) / 8)
