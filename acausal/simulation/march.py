"""Marches through a plan chunk by chunk. An interval that fails, or hides an event, is cut finer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from casadi import SX

from acausal.assembly.numeric import evaluate, push_forward
from acausal.simulation.case import Case
from acausal.simulation.integrator import LENGTH, SETTLE, SIGNALS, START, Problem
from acausal.simulation.plan import Plan
from acausal.simulation.simulator import building
from acausal.simulation.stepper import CHUNK, MAX_STEPS, Chunk, Leg, Stepper

MAX_DEPTH = 5
MAX_DEEP_FAILURES = 10
"""Each stands for thousands of steps or events within about a 30,000th of the run."""


class Node(NamedTuple):
    """The state at one time. Row 0 of each array is the value, and the other rows are derivatives."""

    elapsed: float
    y: np.ndarray
    z: np.ndarray
    q: np.ndarray


class Stalled(Exception):
    """The solver cannot get past `node`. `earlier` is a little before it. An input may jump just there."""

    def __init__(self, node: Node, earlier: Node, missed: bool, at_jump: bool) -> None:
        self.node, self.earlier, self.missed, self.at_jump = node, earlier, missed, at_jump


class Marcher:
    """`p` has a row of parameter values and a row for each direction. `integrands` is (key, expressions)."""

    def __init__(self, case: Case, p: np.ndarray, integrands: tuple[str, Sequence[SX]] | None = None) -> None:
        self.case, self.p, simulator = case, p, case.simulator
        self.key = integrands and integrands[0]
        self.problem = simulator.kept(
            ("problem", self.key),
            lambda: (
                Problem(simulator.hybrid, simulator.settler, integrands[1])
                if integrands
                else simulator.problem
            ),
        )
        self.solver = case.solver or ("rosenbrock" if simulator.dae.loops else "erk")
        self.native = False
        self.hoisted = evaluate(self.problem.parameters, p[0], case.origin)[0][None]
        if len(p) > 1:
            seeds = push_forward(self.problem.parameters, [p[0], case.origin], [p[1:], None])[0]
            self.hoisted = np.r_[self.hoisted, seeds]
        self.legs: list[Leg] = []  # What was integrated, for a reverse sweep.
        self.guesses: dict[float, np.ndarray] = {}  # For z, by the time of an input's jump that needed one.
        self._deep_failures = 0

    def _stepper(self) -> Stepper:
        case, directions = self.case, len(self.p) - 1
        settings = (
            self.solver,
            case.tolerance,
            directions,
            MAX_STEPS["rosenbrock" if case.solver else self.solver],
        )
        return case.simulator.kept(("stepper", self.key, *settings), lambda: Stepper(self.problem, *settings))

    def march(self, plan: Plan, node: Node, depth: int = 0) -> Iterator[tuple[int, Node, Chunk]]:
        """Yield each run of completed intervals, with the first one's index and the node before it."""
        k, total, hybrid = 0, len(plan.ends), self.problem.hybrid
        while k < total and not (hybrid.has_events and node.y[0, hybrid.status]):
            stepper = self._stepper()
            controls = plan.controls[k : k + stepper.reach]
            leg, left = Leg(self.solver, node.y, node.z, controls), (total - k) / CHUNK
            chunk, self.native = stepper.advance(leg, node.q, self.hoisted, self.case.native, left)
            missed = bool(chunk.missed.any())
            done = int(chunk.missed.argmax()) if missed else len(chunk.y)
            stopped = hybrid.has_events and done > 0 and bool(chunk.y[done - 1, 0, hybrid.status])
            failed = done < len(controls) and not stopped
            stiff = failed and not missed and self.solver == "erk" and not self.case.solver
            if stiff:  # The method changes from the chunk's start, where a model at rest hid its stiffness.
                self.solver, done = "rosenbrock", done - done % CHUNK
            if done:
                chunk = Chunk(*(array[:done] for array in chunk))
                for i in range(0, done, CHUNK):
                    y, z = (chunk.y[i - 1], chunk.z[i - 1]) if i else (node.y, node.z)
                    self.legs.append(
                        Leg(leg.solver, y[:1].copy(), z[:1].copy(), controls[i : min(i + CHUNK, done)])
                    )
                yield k, node, chunk
                k, node = k + done, Node(plan.ends[k + done - 1], chunk.y[-1], chunk.z[-1], chunk.q[-1])
            if stiff or not failed:
                continue
            if node.z.size and plan.controls[k, SETTLE] and node.elapsed not in self.guesses:
                node = self._with_new_guess(node, plan.controls[k])
                continue
            chunk = self._refined(plan.controls[k], plan.ends[k], node, depth, missed)
            yield k, node, chunk
            k, node = k + 1, Node(plan.ends[k], chunk.y[-1], chunk.z[-1], chunk.q[-1])

    def _with_new_guess(self, node: Node, controls: np.ndarray) -> Node:
        """The node with its loops solved for the inputs just after a jump."""
        case, z = self.case, node.z.copy()
        with building:
            point = case.origin + node.elapsed, node.y[0], z[0], self.p[0], controls[SIGNALS:]
            z[0] = self.guesses[node.elapsed] = case.start_problem.solve_loops(*point)
        return node._replace(z=z)

    def _refined(self, controls: np.ndarray, end: float, node: Node, depth: int, missed: bool) -> Chunk:
        self._deep_failures += depth > 0
        tiny = controls[LENGTH] < CHUNK * np.spacing(end)
        if (
            depth == MAX_DEPTH
            or tiny
            and not (missed and depth == 0)
            or self._deep_failures > MAX_DEEP_FAILURES
        ):
            raise Stalled(node, node, missed, node.elapsed in self.guesses)
        finer = Plan.finer(controls[START], end, CHUNK - 1, self.case.signals, settle=missed)
        try:
            *_, (_, _, chunk) = self.march(finer, node, depth + 1)
        except Stalled as stalled:
            if stalled.earlier.elapsed == stalled.node.elapsed or depth >= 1:
                stalled.earlier = node
            raise
        return Chunk(*(array[-1:] for array in chunk))
