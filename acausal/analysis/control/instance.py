"""A problem with its numbers: what is built for its structure, its start, its scales and its softness."""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from acausal.analysis.control.dynamics import Dynamics
from acausal.analysis.control.measure import Measure, Measured, Sizes
from acausal.analysis.control.plan import Plan
from acausal.analysis.control.schemes import Scheme
from acausal.analysis.control.setting import Setting, inside
from acausal.analysis.control.stages import Scales, Stages
from acausal.analysis.control.stepping import radau_step
from acausal.assembly.numeric import evaluate_rows
from acausal.language.series import Series
from acausal.simulation.outputs import columns
from acausal.simulation.run import Trajectory
from acausal.simulation.simulator import building

_MAX_KEPT = 64
FLOOR = 1e-3
"""No size counts as less than this share of the usual one among the first guesses."""


class Built:
    """What solves with the same structure share."""

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics, self.measure = dynamics, Measure(dynamics.statement)
        self._kept: dict[Hashable, Any] = {}

    def kept[T](self, key: Hashable, make: Callable[[], T]) -> T:
        with building:
            made = self._kept[key] = self._kept.pop(key) if key in self._kept else make()
            if len(self._kept) > _MAX_KEPT:
                del self._kept[next(iter(self._kept))]
            return made


class Instance:
    """`usual` holds the sizes of x and z, and the `Sizes`, among the first guesses."""

    scales: Scales
    usual: tuple[np.ndarray, np.ndarray, Sizes]

    def __init__(self, built: Built, setting: Setting, scheme: Scheme) -> None:
        self.built, self.setting, self.scheme = built, setting, scheme
        self.dynamics = dynamics = built.dynamics
        self.statement = statement = setting.statement
        self.ramps = [statement.controls[k] for k in dynamics.ramps]
        first, limits = setting.first_controls, statement.phases[0].controls
        pairs = [
            *setting.chosen.values(),
            *((first[p],) * 2 if p in first else limits[p] for p in self.ramps),
        ]
        self.choice_bounds = np.array(pairs).reshape(-1, 2).T
        self.softness, self.corners = 1.0, np.ones(len(dynamics.sizes))
        self.choice, self.origin = np.empty(0), 0.0

    def stages(self, elastic: bool = False) -> Stages:
        return self.built.kept((self.scheme, elastic), lambda: Stages(self.dynamics, self.scheme, elastic))

    def first_choice(self) -> np.ndarray:
        resting = self.setting.resting()
        return np.r_[self.setting.first_choice(), [resting[path] for path in self.ramps]]

    @functools.cached_property
    def control_bounds(self) -> np.ndarray:
        """Phase x (low, high) x control"""
        statement = self.statement
        found = [[phase.controls[path] for path in statement.controls] for phase in statement.phases]
        return np.array(found).reshape(len(found), -1, 2).transpose(0, 2, 1)

    def start_from(self, choice: np.ndarray, slopes: bool = True) -> None:
        """Find the start for this choice, and how it moves with each entry."""
        if hasattr(self, "start") and np.array_equal(choice, self.choice):
            return
        dynamics, count = self.dynamics, len(self.setting.chosen)
        modes = [mode.path for mode in dynamics.dae.flat.modes]

        def begun(choice: np.ndarray) -> tuple[Trajectory, np.ndarray]:
            ramps = {path: Series([0.0], [v]) for path, v in zip(self.ramps, choice[count:], strict=True)}
            start = self.setting.beginning(choice[:count], ramps)
            return start, columns(start, dynamics.paths + modes)[0]

        self.choice, nx = choice, len(dynamics.paths)
        self.start, values = begun(choice)
        self.x, self.modes = values[:nx], values[nx:]
        self.slopes = np.zeros((nx, len(choice)))
        for k, (low, high) in enumerate(self.choice_bounds.T if slopes else ()):
            if low < high:
                step = min(1e-6 * (abs(choice[k]) or 1), (high - low) / 2)
                step *= 1 if choice[k] + step < high else -1
                self.slopes[:, k] = (begun(choice + step * np.eye(len(choice))[k])[1][:nx] - self.x) / step
        self.series = {
            i: one for i in dynamics.sampled if (one := self.start.case.signals.series[i]) is not None
        }

    def begin_at(self, now: float, x: np.ndarray) -> None:
        """Start at a measured state, whose last entries are the ramps' present values."""
        count = len(self.ramps)
        self.origin, self.x = now, x
        self.choice = np.r_[self.choice[: len(self.choice) - count], x[len(x) - count :]]
        self.choice_bounds[:, len(self.choice) - count :] = x[len(x) - count :]

    def first_loops(self) -> np.ndarray:
        dae = self.start.case.simulator.dae
        solved = dict(zip((loop.path for loop in dae.loops), self.start.z[0, 0], strict=True))
        loops = (self.dynamics.dae.loops[i] for i in self.dynamics.loops)
        return np.r_[
            [solved.get(loop.path, loop.guess) for loop in loops], np.zeros(self.dynamics.kinks.numel())
        ]

    @property
    def known(self) -> np.ndarray:
        extras = [self.setting.extras[name] for name in self.dynamics.extras]
        values = self.start.case.choice.values
        return np.concatenate([values, self.modes, extras, [self.softness], self.corners])

    def clock(self, plan: Plan, times: np.ndarray) -> np.ndarray:
        spans = np.repeat(plan.durations[plan.phases], times.shape[1])
        return np.c_[self.origin + times.ravel(), times.ravel(), spans]

    def inputs(self, plan: Plan, times: np.ndarray) -> np.ndarray:
        """`w` for each of `times`, which are interval x point."""
        sampled, signals = self.dynamics.sampled, self.dynamics.dae.flat.signals
        found = np.zeros((times.size, 2, len(sampled)))
        for k, i in enumerate(sampled):
            if signals[i].path in self.statement.held:
                levels = np.array([phase.inputs[signals[i].path] for phase in self.statement.phases])
                found[:, 0, k] = np.repeat(levels[plan.phases], times.shape[1])
            else:
                found[:, 0, k], found[:, 1, k] = self.series[i].segments(self.origin + times.ravel())
        return found.reshape(times.size, 2 * len(sampled))

    def arguments(self, plan: Plan, points: np.ndarray) -> tuple[np.ndarray, ...]:
        """The clock, controls, inputs, choice and known numbers at these points of each interval."""
        times = plan.times(points)
        u = np.repeat(plan.u, len(points), axis=0)
        return self.clock(plan, times), u, self.inputs(plan, times), plan.choice, self.known

    def evaluated(self, name: str, plan: Plan) -> list[np.ndarray]:
        """One of the functions of `Dynamics` at all of a plan's points."""
        clock, *rest = self.arguments(plan, plan.points)
        x, z = (a.reshape(len(clock), a.shape[2]) for a in (plan.x, plan.z))
        return evaluate_rows(self.function(name), clock, x, z, *rest)

    def function(self, name: str) -> Any:
        with building:
            return getattr(self.dynamics, name)

    def take_over(self, other: Instance) -> None:
        """What an earlier solve of the same structure found out about sizes and softness."""
        self.softness, self.corners, self.usual, self.scales = (
            other.softness,
            other.corners,
            other.usual,
            other.scales,
        )

    def step(
        self, lengths: np.ndarray, x: np.ndarray, guess: np.ndarray, arguments: tuple, accuracy: np.ndarray
    ) -> np.ndarray:
        return radau_step(self.function("linearised"), guess.shape[1], lengths, x, guess, arguments, accuracy)

    def measured(self, plan: Plan, points: np.ndarray, leaves: np.ndarray) -> Measured:
        """Judge the leaves, sampled at these points of each interval."""
        values = {**self.setting.extras, **dict(zip(self.setting.chosen, plan.choice, strict=False))}
        extras = np.array([values[name] for name in self.statement.extras])
        least = Sizes(*(FLOOR * size for size in self.usual[2])) if hasattr(self, "usual") else None
        clock = self.clock(plan, plan.times(points, edge=0))
        return self.built.measure(plan, clock, leaves, extras, _weights(tuple(points)), least)

    def scale(self, plan: Plan, cautious: bool = False) -> None:
        """Take the scales and the corners' sizes from a plan; a `cautious` one is only a guess."""
        leaves, corners, results = self.evaluated("observed", plan)
        if corners.size:
            corners, results = np.where(np.abs(corners) < 1e100, np.abs(corners), 0), peaks(results)
            sizes = np.maximum(np.quantile(corners, 0.75, axis=0), 0.03 * corners.mean(axis=0))
            sizes = np.where(results > 1e-9, np.minimum(sizes, results), sizes)
            self.corners = np.where(sizes > 1e-9, sizes, self.corners)
        share, (usual_x, usual_z, usual) = 1 if cautious else FLOOR, self.usual
        x, z = np.fmax(peaks(plan.x), share * usual_x), np.fmax(peaks(plan.z), share * usual_z)
        own = self.measured(plan, plan.points, leaves).sizes
        own = Sizes(*(np.fmax(a, share * b) for a, b in zip(own, usual, strict=True)))
        bounds = np.abs(np.nan_to_num(self.control_bounds, posinf=0, neginf=0)).max(axis=(0, 1))
        u, ramps = np.maximum(peaks(plan.u), (1 if cautious else 0.1) * bounds), self.dynamics.ramps
        if ramps:
            x[-len(ramps) :] = np.maximum(x[-len(ramps) :], 0.1 * bounds[ramps])
            u[ramps] = np.maximum(peaks(plan.u)[ramps], 10 * x[-len(ramps) :] / plan.boundaries[-1])
        reach = np.abs([inside(0.0, *pair) for pair in self.choice_bounds.T])
        choice = np.maximum(np.abs(plan.choice), 0.1 * reach)
        choice[len(choice) - len(ramps) :] = x[len(x) - len(ramps) :]
        alg = np.empty(0)
        if z.size:
            jacobians = np.abs(self.evaluated("linearised", plan)[1]).reshape(-1, *[len(x) + len(z)] * 2)
            alg = np.nanmedian(jacobians[:, len(x) :, len(x) :] @ z, axis=0)
        time = plan.durations.mean(keepdims=True)
        found = x, z, u, choice, time, own.atoms, alg, own.along, own.once, own.cost / len(plan.u)
        self.scales = Scales(*map(positive, found))

    def decided(self, plan: Plan) -> dict[str, Series]:
        """The controls and the inputs that phases set, as a simulation takes them."""
        statement, times, found = self.statement, plan.nodes, {}
        low, high = self.control_bounds[plan.phases].transpose(1, 0, 2)
        for k, path in enumerate(statement.controls):
            if path in self.ramps:
                levels = plan.x[:, :, self.dynamics.paths.index(path)]
                ends = np.clip(levels[:, -1], low[:, k], high[:, k])
                found[path] = Series(times, np.r_[np.clip(levels[0, 0], low[0, k], high[0, k]), ends])
            else:
                found[path] = Series(times[:-1], np.clip(plan.u[:, k], low[:, k], high[:, k]), hold=True)
        for path in statement.held:
            levels = np.array([phase.inputs[path] for phase in statement.phases])
            found[path] = Series(plan.boundaries[:-1], levels, hold=True)
        return found


def peaks(values: np.ndarray) -> np.ndarray:
    """The largest size of each entry of the last axis."""
    return np.abs(values).max(axis=tuple(range(values.ndim - 1)))


def positive(sizes: np.ndarray) -> np.ndarray:
    return np.where((sizes > 1e-14) & np.isfinite(sizes), sizes, 1.0)


@functools.cache
def _weights(points: tuple[float, ...]) -> np.ndarray:
    """The quadrature rule on 0 to 1 that is exact for the polynomial through these points."""
    return np.linalg.solve(np.vander(points, increasing=True).T, 1 / np.arange(1, len(points) + 1))
