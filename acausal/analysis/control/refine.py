"""Solves an instance: from a coarse mesh and soft corners to what the wanted accuracy needs."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from acausal.analysis.control import blame
from acausal.analysis.control.accuracy import Replay, control_losses, local_errors, replay
from acausal.analysis.control.guess import guesses, traced
from acausal.analysis.control.instance import Instance
from acausal.analysis.control.measure import Measured
from acausal.analysis.control.plan import Plan, split, through, uniform
from acausal.analysis.control.solvers import Answer, Start
from acausal.analysis.control.transcription import Transcription
from acausal.errors import OptimizationError
from acausal.result import Result

SOFTNESS = 0.1
"""Where refinement begins. Friction then builds up over 0.01 m/s or rad/s."""
MAX_INTERVALS = 20_000
_COARSE = 16
_PASSES = 10
_LEAST_SOFTNESS = 1e-5
_ELASTIC = (0.0, 1e4)


@dataclass(frozen=True)
class Demands:
    intervals: int
    tolerance: float = 1e-3
    violation: float = 0.005
    gap: float | None = 0.01
    refine: bool = True
    solver: str = "ipopt"


class Solved(NamedTuple):
    transcription: Transcription
    answer: Answer
    plan: Plan


class Outcome(NamedTuple):
    """`measured` is what the constraints are judged by. `errors` and `inner` come from each interval alone.

    `fault` says why the answer is not good enough.
    """

    solved: Solved
    cost: float
    replay: Replay
    measured: Measured
    errors: np.ndarray
    inner: Measured
    fault: str = ""


class Search:
    """`log` has the solver, the intervals and the iterations of each call."""

    def __init__(self, instance: Instance, demands: Demands) -> None:
        self.instance, self.demands = instance, demands
        self.log: list[tuple[str, int, int]] = []
        self.failed: Solved

    def attempt(self, plan: Plan, *starts: Start, elastic: bool = False) -> Solved | None:
        """The first answer that one of `starts` leads to."""
        transcription = Transcription.of(self.instance, plan, _ELASTIC if elastic else None)
        for start in starts:
            answer = transcription.solve(start, self.demands.solver)
            self.log.append((answer.solver, len(plan.u), answer.iterations))
            if answer.success:
                return Solved(transcription, answer, transcription.read(answer))
            if not elastic:
                self.failed = Solved(transcription, answer, plan)
        return None

    def nearest(self, plan: Plan) -> tuple[Solved | None, float]:
        """The plan that misses the constraints least, and by how much."""
        solved = self.attempt(plan, "cold", elastic=True)
        if solved is None or not solved.transcription.by_limit(solved.answer.lam_g).size:
            return solved, 0.0
        return solved, float(solved.transcription.by_limit(solved.answer.lam_g).max()) / _ELASTIC[1]

    def solved(self, plan: Plan, warm: bool = True, rescue: int = 1) -> Solved:
        """Solve on the plan's mesh by every means, or raise. A `rescue` may refine a nearly feasible one."""
        instance = self.instance
        instance.start_from(plan.choice)
        instance.scale(plan, cautious=not warm)
        if found := self.attempt(plan, "warm", "cold") if warm else self.attempt(plan, "cold"):
            return found
        nearest, missed = self.nearest(plan)
        if nearest and missed < 1e-4 and (found := self.attempt(nearest.plan, "warm")):
            return found
        if nearest and 1e-6 < missed < 0.01 and rescue and self.demands.refine:
            instance.softness /= 4
            finer = split(plan.grid, np.full(len(plan.u), 2))
            return self.solved(nearest.plan.on(finer, plan.points), rescue=rescue - 1)
        if nearest and missed > 1e-6:
            raise OptimizationError(blame.infeasible(*nearest[:2]))
        raise OptimizationError(blame.unconverged(*self.failed[:2]))

    def mesh(self, plan: Plan, intervals: int) -> Plan:
        return self.aligned(
            plan, uniform(intervals, plan.durations, 2 if intervals > len(plan.durations) else 1)
        )

    def aligned(self, plan: Plan, grid: np.ndarray) -> Plan:
        """The plan on the grid, with nodes at the inputs' jumps and, if they are few, at their corners."""
        instance, marks = self.instance, [np.empty(0)]
        for series in instance.series.values() if not instance.statement.free_time else ():
            few = np.sum((series.times > 0) & (series.times < plan.nodes[-1])) <= len(grid) / 2
            marks.append(series.times if few else series.jumps())
        places = np.interp(np.concatenate(marks), plan.boundaries, np.arange(len(plan.boundaries)))
        return plan.on(through(grid, np.unique(places.round(12))), instance.scheme.points)

    def rough(self) -> tuple[Plan, bool]:
        """An answer on a coarse mesh with wide corners, or else the best guess, and which of the two."""
        instance, count = self.instance, len(self.instance.statement.phases)
        instance.softness = 1.0
        plans = guesses(instance, min(self.demands.intervals, max(_COARSE, 5 * count)))
        # Guesses of one duration tend to fail alike.
        others = [plan for plan in plans if abs(np.log(plan.nodes[-1] / plans[0].nodes[-1])) > 0.5]
        for plan in dict.fromkeys([*plans[:2], *others[:1], *plans[2:3]]):
            instance.scale(plan, cautious=True)
            if found := self.attempt(plan, "cold"):
                return found.plan, True
        nearest = self.nearest(plans[0])[0]
        return nearest.plan if nearest else plans[0], False

    def first(self) -> Solved:
        instance, intervals = self.instance, self.demands.intervals
        plan, warm = self.rough()
        while warm and intervals > 16 * len(plan.u):
            instance.softness = 3 * SOFTNESS
            instance.scale(plan)
            found = self.attempt(self.mesh(plan, 8 * len(plan.u)), "warm")
            if found is None:
                break
            plan = found.plan
        instance.softness = SOFTNESS
        return self.solved(self.mesh(plan, intervals), warm)

    def again(self, last: Solved) -> Solved | None:
        """Solve from an earlier answer of the same structure, if that is near enough."""
        instance = self.instance
        instance.take_over(last.transcription.instance)
        plan = dataclasses.replace(
            last.plan,
            choice=np.clip(last.plan.choice, *instance.choice_bounds),
            durations=np.clip(last.plan.durations, *instance.statement.durations),
        )
        instance.start_from(plan.choice)
        instance.scale(plan)
        return self.attempt(self.aligned(plan, plan.grid), "warm")

    def following(self, result: Result) -> Solved:
        """Solve from the user's own guess."""
        self.instance.softness = SOFTNESS
        plan = guesses(self.instance, _COARSE)[0]
        return self.solved(traced(self.instance, self.mesh(plan, self.demands.intervals), result), warm=False)

    def judged(self, solved: Solved) -> Outcome:
        """Replay an answer. Only if that shows a flaw are the intervals examined one by one."""
        instance, demands, plan = self.instance, self.demands, solved.plan
        replayed, cost = replay(instance, plan), solved.transcription.cost(solved.answer)
        outcome = Outcome(solved, cost, replayed, replayed.measured, np.zeros(len(plan.u)), replayed.measured)
        if replayed.gap > demands.tolerance or self._broken(outcome) or self._off(outcome):
            errors, inner = local_errors(instance, plan)
            return Outcome(
                solved, cost, replayed, inner if demands.gap is None else replayed.measured, errors, inner
            )
        return outcome

    def _allowed(self, outcome: Outcome) -> float:
        """The error that the cost may have."""
        return self.demands.tolerance * float(outcome.measured.sizes.cost[0])

    def _off(self, outcome: Outcome) -> bool:
        return abs(outcome.measured.cost - outcome.cost) > self._allowed(outcome) / 2

    def _broken(self, outcome: Outcome) -> bool:
        violation, gap = outcome.measured.violations.max(initial=0), outcome.replay.gap
        return bool(violation > self.demands.violation or gap > (self.demands.gap or np.inf))

    def refined(self, solved: Solved) -> Outcome:
        """Refine until the demands are met, or nothing more can be done."""
        instance, demands = self.instance, self.demands
        before, least, faults = np.inf, np.inf, 0
        for turn in range(_PASSES + 1):
            outcome, plan = self.judged(solved), solved.plan
            blame.check_start(instance, outcome.measured, demands.violation)
            faults = faults + 1 if self._broken(outcome) or self._off(outcome) else 0
            narrowing = self._narrowing(outcome, faults)
            cuts = np.ones(len(plan.u), dtype=int)
            # The play in lifted kinks would pass for an error of the mesh, so it goes first.
            if faults and instance.dynamics.kinks.numel() and instance.softness > SOFTNESS / 50:
                narrowing = 10
            elif demands.refine:
                cuts = self._cuts(outcome, faults, before)
            if demands.refine and self._off(outcome) and cuts.max() == 1 == narrowing:
                cuts *= 2
            # The start is linear in the design only near the design that it was found for.
            moved = np.abs(plan.x[0, 0] - instance.x) > 1e-5 * instance.scales.x
            done = cuts.max() == 1 == narrowing and not moved.any()
            if done or turn == _PASSES or cuts.sum() > min(MAX_INTERVALS, 30 * max(demands.intervals, 100)):
                break
            least = min(least, outcome.cost)
            before, instance.softness = outcome.cost, instance.softness / narrowing
            solved = self.solved(plan.on(split(plan.grid, cuts), plan.points))
        if not demands.refine:
            return outcome
        if self._broken(outcome) or outcome.replay.run.error and demands.gap is not None:
            return outcome._replace(fault=blame.inaccurate(instance, plan, outcome.replay, demands.violation))
        cost, replayed = outcome.cost, outcome.measured.cost
        if instance.dynamics.steps and cost - least > 20 * self._allowed(outcome):
            return outcome._replace(
                fault=f"The cost rose from {least:.6g} to {cost:.6g} as the steps of a table were sharpened, "
                "so this is a false optimum. Make the table linear, or use a phase between each two steps."
            )
        if not done and max(abs(cost - before), abs(cost - replayed)) > self._allowed(outcome):
            return outcome._replace(
                fault=f"The cost has not settled with {len(plan.u)} intervals: it went from {before:.6g} to "
                f"{cost:.6g}, and is {replayed:.6g} in the replay. Raise the tolerance."
            )
        return outcome

    def _cuts(self, outcome: Outcome, faults: int, before: float) -> np.ndarray:
        """Into how many pieces to cut each interval. The cost was `before` on the last mesh."""
        demands, errors, allowed = self.demands, outcome.errors, self._allowed(outcome)
        target = min(demands.tolerance, errors.max() / 10) if faults else demands.tolerance
        pieces = np.cbrt(errors / max(target, 1e-3 * demands.tolerance))
        if abs(outcome.cost - before) > allowed / 4:
            losses = control_losses(*outcome.solved, outcome.inner)
            if losses.sum() > 0.75 * allowed:
                pieces = np.fmax(pieces, np.sqrt(losses / max(allowed / 4, losses.sum() / 16) * len(losses)))
        excess = outcome.inner.along.max(axis=(1, 2), initial=0)
        if excess.max() > demands.violation / (2 if faults else 1):
            pieces = np.fmax(pieces, np.sqrt(4 * excess / demands.violation))
        return np.ceil(np.clip(pieces, 1, 4)).astype(int)

    def _narrowing(self, outcome: Outcome, faults: int) -> float:
        """By what factor to reduce the softness, after so many `faults` in a row."""
        instance, (transcription, answer, _) = self.instance, outcome.solved
        if not instance.dynamics.soft or instance.softness <= _LEAST_SOFTNESS:
            return 1.0
        excess = transcription.softness_cost(answer) / (self._allowed(outcome) / 4)
        blamed = (
            faults and outcome.errors.sum() < outcome.replay.gap / 2 or faults > 1 and self.demands.refine
        )
        if instance.dynamics.steps:
            # A step that is narrower than the mesh pins the nodes beside it, which makes false optima.
            resolved = outcome.errors.max() < self.demands.tolerance
            return 2.0 if resolved and faults else 1.0
        return float(np.clip(2 * excess, 3, 10)) if excess > 1 or blamed else 1.0
