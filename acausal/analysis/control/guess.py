"""First guesses: rough runs under constant controls, in the order of how nearly they meet the constraints."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from acausal.analysis.control.instance import Instance, peaks, positive
from acausal.analysis.control.measure import Sizes
from acausal.analysis.control.plan import Plan, uniform
from acausal.errors import ModelError
from acausal.result import Result

_ENDS = np.array([0.0, 1.0])


def guesses(instance: Instance, intervals: int) -> list[Plan]:
    """Also notes the usual sizes in `instance`."""
    dynamics, durations = instance.dynamics, _durations(instance)
    grid = uniform(intervals, durations[len(durations) // 2], 2)
    ramps, nx = dynamics.ramps, len(instance.x)
    begin = np.r_[instance.x, instance.first_loops()]
    plans = []
    for times, levels in itertools.product(durations, _levels(instance)):
        u = levels[grid[:-1].astype(int)]
        point = np.tile(begin, (len(u), 2, 1))
        point[:, :, nx - len(ramps) : nx], u[:, ramps] = u[:, None, ramps], 0
        plans.append(Plan(grid, times, instance.choice, _ENDS, point[..., :nx], point[..., nx:], u))
    lost = _march(instance, plans)
    judged = [instance.measured(plan, _ENDS, instance.evaluated("observed", plan)[0]) for plan in plans]
    ranks = np.argsort(np.argsort([m.cost for m in judged])) / len(plans)
    order = np.argsort([np.minimum(m.violations, 100).sum() for m in judged] + 0.01 * ranks + 20 * lost)
    better = order[: max(3, len(order) // 3)]
    x, z = (_usual([peaks(getattr(plans[k], name)) for k in better]) for name in "xz")
    instance.usual = x, z, Sizes(*map(_usual, zip(*(judged[k].sizes for k in better), strict=True)))
    return [plans[k] for k in order]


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
        durations=np.clip(durations, *np.array([phase.duration for phase in statement.phases]).T),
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
    low, high = np.array([phase.duration for phase in instance.statement.phases]).T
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
