"""First guesses: rough runs under constant controls, in the order of how nearly they meet the constraints."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from acausal.analysis.control.instance import Instance, peaks, positive
from acausal.analysis.control.measure import Measured, Sizes
from acausal.analysis.control.plan import Plan, uniform
from acausal.errors import ModelError
from acausal.result import Result

_ENDS = np.array([0.0, 1.0])


class _Tried(NamedTuple):
    score: float
    plan: Plan
    measured: Measured
    levels: np.ndarray


def guesses(instance: Instance, intervals: int) -> list[Plan]:
    """Also notes the usual sizes in `instance`."""
    durations = _durations(instance)
    grid = uniform(intervals, durations[len(durations) // 2], 2)
    tried = _tried(instance, grid, list(itertools.product(durations, _levels(instance))))
    count = max(3, len(tried) // 3)
    for _ in range(2 if instance.statement.free_time and len(durations[0]) == 1 else 0):
        shorter = [(_best_duration(instance, one.plan), one.levels) for one in tried[:3]]
        tried = sorted(_tried(instance, grid, shorter) + tried, key=lambda one: one.score)
        tried = list({(one.plan.durations[0], one.levels.tobytes()): one for one in tried}.values())
    x, z = (_usual([peaks(getattr(one.plan, name)) for one in tried[:count]]) for name in "xz")
    sizes = zip(*(one.measured.sizes for one in tried[:count]), strict=True)
    instance.usual = x, z, Sizes(*map(_usual, sizes))
    return [one.plan for one in tried]


def _judged(instance: Instance, plan: Plan, leaves: np.ndarray) -> tuple[float, Measured]:
    measured = instance.measured(plan, _ENDS, leaves)
    return float(np.minimum(measured.violations, 100).sum()), measured


def _tried(instance: Instance, grid: np.ndarray, cases: list[tuple[np.ndarray, np.ndarray]]) -> list[_Tried]:
    """A run for each pair of durations and levels, the best first. The cost decides between equals."""
    ramps, nx, plans = instance.dynamics.ramps, len(instance.x), []
    begin = np.r_[instance.x, instance.first_loops()]
    for durations, levels in cases:
        u = levels[grid[:-1].astype(int)]
        point = np.tile(begin, (len(u), 2, 1))
        point[:, :, nx - len(ramps) : nx], u[:, ramps] = u[:, None, ramps], 0
        plans.append(Plan(grid, durations, instance.choice, _ENDS, point[..., :nx], point[..., nx:], u))
    lost = _march(instance, plans)
    judged = [_judged(instance, plan, instance.evaluated("observed", plan)[0]) for plan in plans]
    ranks = np.argsort(np.argsort([measured.cost for _, measured in judged])) / len(plans)
    scores = [missed for missed, _ in judged] + 0.01 * ranks + 20 * lost
    return [_Tried(scores[k], plans[k], judged[k][1], cases[k][1]) for k in np.argsort(scores)]


def _best_duration(instance: Instance, plan: Plan) -> np.ndarray:
    """The earliest node at which a run of one phase could end about as well as at any."""
    leaves, ends, scores = instance.evaluated("observed", plan)[0], range(1, len(plan.u) + 1), []
    for k in ends:
        cut = Plan(
            plan.grid[: k + 1] / plan.grid[k],
            plan.nodes[[k]],
            plan.choice,
            _ENDS,
            plan.x[:k],
            plan.z[:k],
            plan.u[:k],
        )
        scores.append(_judged(instance, cut, leaves[: 2 * k])[0])
    best = ends[int(np.argmax(np.less_equal(scores, min(scores) + 0.02)))]
    return np.clip(plan.nodes[[best]], *instance.statement.phases[0].duration)


def traced(instance: Instance, plan: Plan, result: Result) -> Plan:
    """The plan with the states and controls of a result, stretched to the horizon."""
    if not isinstance(result, Result) or not result.time[-1] > result.time[0]:
        raise ModelError("guess must be the result of a simulation or of another solve.")
    statement, times = instance.statement, result.time - result.time[0]
    own = getattr(result, "durations", [])
    durations = own if len(own) == len(plan.durations) else plan.durations * times[-1] / plan.nodes[-1]
    design, choice = {**result.parameters, **getattr(result, "design", {})}, plan.choice.copy()
    choice[: len(instance.setting.chosen)] = [
        design.get(p, choice[k]) for k, p in enumerate(instance.setting.chosen)
    ]
    plan = dataclasses.replace(
        plan,
        durations=np.clip(durations, *statement.durations),
        choice=np.clip(choice, *instance.choice_bounds),
    )
    at = plan.times(plan.points) * times[-1] / plan.nodes[-1]
    for k, path in enumerate(instance.dynamics.paths):
        if path in result:
            plan.x[..., k] = np.interp(at, times, result[path])
    for k, path in enumerate(statement.controls):
        if path in result and path not in instance.ramps:
            plan.u[:, k] = np.interp(at[:, 0], times, result[path])
    return plan


def _usual(sizes: Sequence[np.ndarray]) -> np.ndarray:
    """The lower median of those that are not zero."""
    table = np.sort(np.nan_to_num(np.array(sizes), posinf=0), axis=0)
    zeros = (table <= 1e-14).sum(axis=0)
    return positive(
        table[np.minimum((zeros + len(table) - 1) // 2, len(table) - 1), np.arange(table.shape[1])]
    )


def _durations(instance: Instance) -> list[np.ndarray]:
    low, high = instance.statement.durations
    if not instance.statement.free_time:
        return [low]
    high = np.where(np.isfinite(high), high, np.maximum(3e3, 100 * low))
    low = np.maximum(low, np.minimum(1e-3 * high, 0.03))
    count = int(np.clip(np.log10(high / low).max() + 0.5, 2, 5))
    return [low * (high / low) ** ((k + 0.5) / count) for k in range(count)]


def _levels(instance: Instance) -> list[np.ndarray]:
    """Values for each phase and control: all at rest, each away from rest alone, and all away together."""
    low, high = instance.control_bounds.transpose(1, 0, 2)
    rest = np.clip(0, low, high)
    found = [rest]
    for bound, sign in ((high, 1), (low, -1)):
        for share, size in ((0.05, 1.0), (0.25, 30.0), (0.8, 1000.0)):
            away = np.where(np.isfinite(bound), rest + share * (bound - rest), rest + sign * size)
            found += [np.where(mask, away, rest) for mask in np.eye(rest.shape[1], dtype=bool)[:8]] + [away]
    return list({levels.tobytes(): levels for levels in found}.values())


def _march(instance: Instance, plans: list[Plan]) -> np.ndarray:
    """Fill in the states by implicit Euler steps. Returns the share of each run that failed."""
    nx, ramps = len(instance.x), len(instance.dynamics.ramps)
    each = [instance.arguments(plan, _ENDS[1:]) for plan in plans]
    varying = [np.stack([arguments[i] for arguments in each], axis=1) for i in range(3)]
    lengths = np.array([plan.lengths for plan in plans]).T
    path = np.stack([np.concatenate([plan.x, plan.z], axis=2) for plan in plans], axis=1)
    point, lost = path[0, :, :1], np.zeros(len(plans))
    for k, step in enumerate(lengths):
        point[..., nx - ramps : nx] = path[k, :, :1, nx - ramps : nx]
        arguments = *(values[k] for values in varying), *each[0][3:]
        found = instance.step(step, point[:, 0, :nx], point, arguments, 1e-3 + 0.01 * np.abs(point))
        failed = ~(np.abs(found) < 1e12).all(axis=(1, 2))
        found[failed], lost = point[failed], lost + failed / len(lengths)
        path[k], point = np.concatenate([point, found], axis=1), found
    for i, plan in enumerate(plans):
        plan.x[:], plan.z[:] = path[:, i, :, :nx], path[:, i, :, nx:]
    return lost
