"""Runs a case and keeps what results need: the state at the output times, and where events happened."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.numeric import evaluate, evaluate_rows, push_forward
from acausal.errors import SimulationError
from acausal.simulation import failure
from acausal.simulation.case import Case
from acausal.simulation.hybrid import jumped
from acausal.simulation.integrator import LENGTH, SETTLE
from acausal.simulation.march import Marcher, Node, Stalled
from acausal.simulation.probe import (
    has_resting_modes,
    has_steep_contact,
    hides_forcing,
    passes_steep_curve,
    probed,
)
from acausal.simulation.progress import Progress
from acausal.simulation.simulator import building
from acausal.simulation.stepper import Chunk, Leg, resting_controls


class Passage(NamedTuple):
    """An interval in which events happened: its two ends."""

    before: Node
    after: Node


@dataclass(eq=False)
class Trajectory:
    """`y`, `z` and `q` are time x (1 + directions) x entry. A stop condition ends them at its own time."""

    case: Case
    p: np.ndarray
    times: np.ndarray
    elapsed: np.ndarray
    y: np.ndarray
    z: np.ndarray
    q: np.ndarray
    passages: list[Passage] = field(default_factory=list)
    due: list[int] = field(default_factory=list)  # The outputs at whose very time something switches.
    legs: list[Leg] = field(default_factory=list)
    guesses: dict[float, np.ndarray] = field(default_factory=dict)  # See `Marcher`.
    stopped: bool = False
    solver: str = ""
    native: bool = False
    error: SimulationError | None = None


def run(case: Case, integrands: tuple[str, Sequence[SX]] | None = None) -> Trajectory:
    """`integrands` is a key and resolved expressions, whose integrals from the start become `q`."""
    trajectory = _Run(case, integrands).trajectory
    return for_derivatives(trajectory, case.varied) if case.varied else trajectory


def for_derivatives(trajectory: Trajectory, paths: Sequence[str], checked: bool = False) -> Trajectory:
    """The run, repeated with a probe if its own steps may be too long for derivatives by `paths`.

    If those are `checked` afterwards, a steep curve is no reason, as it often does no harm.
    """
    case = trajectory.case
    if case.unprobed:
        needed = not set(paths) <= set(case.varied)
    else:
        needed = hides_forcing(case, paths) or has_steep_contact(case)
        needed = needed or not checked and passes_steep_curve(case, trajectory.y, trajectory.z)
        needed = needed or has_resting_modes(case, trajectory.legs, trajectory.y, trajectory.z)
    return _Run(probed(case, paths), None).trajectory if needed else trajectory


def nominal_values(case: Case, nominal: Trajectory) -> np.ndarray:
    """The values that `case.varied` had in a run."""
    problem, hybrid = case.start_problem, case.simulator.hybrid
    targets = hybrid.function("targets", [problem.targets], (problem.numbers,))
    point = case.origin, nominal.y[0, 0], nominal.z[0, 0], case.choice.values, case.signals.at(np.zeros(1))[0]
    both = np.r_[case.choice.values, evaluate(targets, *point, case.start_numbers)[0]]
    return both[case.positions()]


def with_derivatives(
    function: casadi.Function, arguments: list, seeds: list, directions: int
) -> list[np.ndarray]:
    values = evaluate(function, *arguments)
    if not directions:
        return [value[None] for value in values]
    with building:
        return [
            np.r_[v[None], d] for v, d in zip(values, push_forward(function, arguments, seeds), strict=True)
        ]


class _Run:
    def __init__(self, case: Case, integrands: tuple[str, Sequence[SX]] | None) -> None:
        self.case, self.hybrid, self.plan = case, case.simulator.hybrid, case.plan()
        self.directions, count = len(case.varied), len(case.times)
        length = self.plan.first_length
        started = case.started(length)
        self.p, y, z = self._beginning(started, length)
        node = Node(0.0, y, z, np.zeros((len(y), len(integrands[1]) if integrands else 0)))
        ys, zs, qs = (np.empty((count, *array.shape)) for array in node[1:])
        self.trajectory = trajectory = Trajectory(
            case, self.p, case.times.copy(), case.times - case.origin, ys, zs, qs
        )
        failure.check_start(case, started, node)
        self.kept = 0
        self._keep(0, Chunk(y[None], z[None], node.q[None], np.zeros(1, bool), np.zeros(1, bool)))
        if self.hybrid.has_events:
            # Friction has no mode before the start, so its first one is not an event.
            before = np.zeros_like(y)
            before[0] = started.y
            before[0, self.hybrid.contacts] = y[0, self.hybrid.contacts]
            trajectory.passages.append(Passage(node._replace(y=before), node))
        self.last = node
        marcher = Marcher(case, self.p, integrands)
        try:
            with Progress(trajectory.elapsed[-1], "s") as progress:
                for k, node, chunk in marcher.march(self.plan, self.last):
                    self._take(k, node, chunk)
                    progress.reach(self.last.elapsed)
            self._finish()
        except Stalled as stalled:
            trajectory.error = failure.stalled(case, stalled)
        except _Jumped as jump:
            trajectory.error = failure.jump(case, *jump.args)
        trajectory.solver, trajectory.native = marcher.solver, marcher.native
        trajectory.legs, trajectory.guesses = marcher.legs, marcher.guesses
        for name in ("times", "elapsed", "y", "z", "q"):
            setattr(trajectory, name, getattr(trajectory, name)[: self.kept])

    def _beginning(self, started: tuple, length: float) -> list[np.ndarray]:
        case = self.case
        if self.directions:
            function, arguments = case.beginning(started, length)  # type: ignore[arg-type]
            seeds = [np.eye(self.directions), *[None] * len(arguments)]
            return with_derivatives(function, [np.zeros(self.directions), *arguments], seeds, self.directions)
        self.p = case.choice.values[None]
        return [self.p, *self._ahead(0.0, started[0][None], started[1][None], length)]

    def _ahead(self, elapsed: float, y: np.ndarray, z: np.ndarray, length: float) -> list[np.ndarray]:
        """y and z a moment later, which differ where something switches just now."""
        case = self.case
        arguments = [
            case.origin + elapsed,
            y[0],
            z[0],
            self.p[0],
            case.signals.at(np.array([elapsed]))[0],
            length,
            elapsed,
        ]
        seeds = [None, y[1:], z[1:], self.p[1:], None, None, None]
        return with_derivatives(case.simulator.settler.ahead, arguments, seeds, self.directions)

    def _keep(self, first: int, chunk: Chunk) -> None:
        """Store those of the nodes from `first` on that are outputs."""
        trajectory, plan = self.trajectory, self.plan
        stop = int(np.searchsorted(plan.outputs, first + len(chunk.y)))
        rows, kept = plan.outputs[self.kept : stop] - first, slice(self.kept, stop)
        trajectory.y[kept], trajectory.z[kept], trajectory.q[kept] = (
            chunk.y[rows],
            chunk.z[rows],
            chunk.q[rows],
        )
        for i in self.kept + np.flatnonzero(chunk.due[rows]):
            trajectory.due.append(int(i))
            length = plan.controls[plan.outputs[i] - 1, [LENGTH, SETTLE]].sum()
            trajectory.y[i], trajectory.z[i] = self._ahead(
                trajectory.elapsed[i], trajectory.y[i], trajectory.z[i], length
            )
        self.kept = stop

    def _take(self, k: int, before: Node, chunk: Chunk) -> None:
        hybrid, ends = self.hybrid, self.plan.ends[k : k + len(chunk.y)]

        def node(i: int) -> Node:
            return before if i < 0 else Node(ends[i], chunk.y[i].copy(), chunk.z[i].copy(), chunk.q[i].copy())

        jump = self._first_jump(k, before, chunk)
        if jump:
            chunk = Chunk(*(array[: jump[0]] for array in chunk))
        if hybrid.has_events:
            reported = [*range(hybrid.contacts.start, hybrid.counters.stop), hybrid.event_time]
            marks = np.r_[before.y[None, 0, reported], chunk.y[:, 0, reported]]
            changed = np.flatnonzero(np.diff(marks, axis=0).any(axis=1)).tolist()
            self.trajectory.passages += [Passage(node(i - 1), node(i)) for i in changed]
        self._keep(k + 1, chunk)
        self.last = node(len(chunk.y) - 1)
        if jump:
            raise _Jumped(jump[1], ends[jump[0]])

    def _first_jump(self, k: int, before: Node, chunk: Chunk) -> tuple[int, int] | None:
        """The first interval in which a series makes something jump that must not, and which thing."""
        controls, case = self.plan.controls, self.case
        settles = np.flatnonzero(controls[k : k + len(chunk.y), SETTLE])
        if not (len(settles) and self.hybrid.steady):
            return None
        y, z = np.r_[before.y[None], chunk.y][:, 0], np.r_[before.z[None], chunk.z][:, 0]
        t = case.origin + self.plan.ends[k + settles, None]
        left = np.array([resting_controls(row) for row in controls[k + settles - 1]])
        steady = case.simulator.kept("steady", lambda: case.simulator.steady)
        signals = slice(controls.shape[1] - self.hybrid.dae.w.numel(), None)
        old = evaluate_rows(steady, t, y[settles], z[settles], self.p[0], left[:, signals])[0]
        new = evaluate_rows(
            steady, t, y[settles + 1], z[settles + 1], self.p[0], controls[k + settles, signals]
        )[0]
        found = np.argwhere(jumped(old, new))
        return (int(settles[found[0][0]]), int(found[0][1])) if len(found) else None

    def _finish(self) -> None:
        """End the trajectory at a stop condition, or before a fault."""
        hybrid, trajectory, last = self.hybrid, self.trajectory, self.last
        if len(trajectory.times) - 1 in trajectory.due:  # No later interval meets what switches at the end.
            before, last = last, last._replace(y=trajectory.y[-1].copy(), z=trajectory.z[-1].copy())
            trajectory.passages.append(Passage(before, last))
        if not hybrid.has_events or not last.y[0, hybrid.status]:
            return
        elapsed = last.y[0, hybrid.event_time]
        self.kept = int(np.argmax(np.r_[trajectory.y[: self.kept, 0, hybrid.status] != 0, True]))
        trajectory.error = failure.halted(self.case, last._replace(elapsed=elapsed))
        if trajectory.error is None:
            i = self.kept
            trajectory.times[i], trajectory.elapsed[i] = self.case.origin + elapsed, elapsed
            trajectory.y[i], trajectory.q[i] = last.y, last.q
            trajectory.z[i] = self._consistent(last, elapsed)
            self.kept, trajectory.stopped = i + 1, True

    def _consistent(self, node: Node, elapsed: float) -> np.ndarray:
        """z at a stop. The integrator's own has gone on to follow the inputs."""
        case, count = self.case, len(self.hybrid.dae.flat.signals)
        w, shift = case.signals.at(np.array([elapsed]))[0], node.y[1:, self.hybrid.event_time, None]
        arguments = [case.origin + elapsed, node.y[0], node.z[0], self.p[0], w, 1.0, elapsed]
        seeds = [shift, node.y[1:], None, self.p[1:], shift * np.r_[w[count:], np.zeros(count)], None, None]
        return with_derivatives(case.simulator.settler.ahead, arguments, seeds, self.directions)[1]


class _Jumped(Exception):
    pass
