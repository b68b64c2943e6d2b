"""Passes between plans and a solver's vectors."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from acausal.analysis.control.instance import Instance
from acausal.analysis.control.plan import Plan
from acausal.analysis.control.program import Program
from acausal.analysis.control.solvers import Answer, Start, Vectors, solve
from acausal.analysis.control.stages import Draft, Slot, Stages
from acausal.assembly.numeric import evaluate_rows

GIVE = 1e-7
"""Inequalities give by this much, so that one with an equality on its bound still leaves an inside."""


@dataclass(eq=False)
class Transcription:
    """An instance on the mesh of `plan`, which is its guess."""

    instance: Instance
    plan: Plan
    stages: Stages
    program: Program
    vectors: Vectors

    @classmethod
    def of(cls, instance: Instance, plan: Plan, weights: tuple[float, float] | None = None) -> Transcription:
        """With the `weights` of the cost and of giving, the constraints are elastic."""
        built, stages = instance.built, instance.stages(elastic=weights is not None)
        counts = [1, *(n for count in plan.counts for n in (count, 1))]
        program = built.kept(
            (stages, stages.native, plan.counts), lambda: Program([d.stage for d in stages.drafts], counts)
        )
        nv, ng = program.columns[-1], program.rows[-1]
        p = np.zeros(program.shared + program.data[-1])
        p[program.shared - 2 : program.shared] = weights or (1, 0)
        (x, lam_x), (low, high, lam_g) = np.zeros((2, nv)), np.zeros((3, ng))
        vectors = Vectors(x, p, np.full(nv, -np.inf), np.full(nv, np.inf), low, high, lam_x, lam_g)
        made = cls(instance, plan, stages, program, vectors)
        made._write_shared()
        made._write_data()
        made._write_variables()
        made._write_rows()
        return made

    def intervals(self, phase: int) -> slice:
        first = sum(self.plan.counts[:phase])
        return slice(first, first + self.plan.counts[phase])

    def columns(self, vector: np.ndarray) -> list[np.ndarray]:
        return self.program.blocks(vector, self.program.columns)

    def rows(self, vector: np.ndarray) -> list[np.ndarray]:
        """The stages' own rows, without those that hand the states on."""
        blocks = self.program.blocks(vector, self.program.rows)
        return [b[:, d.stage.handed.numel() :] for b, d in zip(blocks, self.stages.drafts, strict=True)]

    def _data(self) -> list[np.ndarray]:
        return self.program.blocks(self.vectors.p, self.program.data, self.program.shared)

    def _write_shared(self) -> None:
        instance = self.instance
        start = [[instance.origin], instance.x - instance.slopes @ instance.choice, instance.slopes.T.ravel()]
        self.vectors.p[: self.program.shared - 2] = np.concatenate([instance.known, *instance.scales, *start])

    def _write_data(self) -> None:
        plan = self.plan
        timing = np.c_[np.r_[0, plan.durations, 0], np.r_[0, plan.boundaries]]
        w = self.instance.inputs(plan, plan.times(self.instance.scheme.readings)).reshape(len(plan.u), -1)
        data = np.c_[timing[plan.phases + 1], plan.grid[:-1] % 1, np.diff(plan.grid), w]
        for k, block in enumerate(self._data()):
            block[:] = data[self.intervals(k // 2)] if k % 2 else timing[k // 2 : k // 2 + 2].ravel()

    def _write_variables(self) -> None:
        instance, plan, vectors = self.instance, self.plan, self.vectors
        readings, atoms = instance.scheme.readings, np.empty(0)
        dense = plan.on(plan.grid, readings) if not np.array_equal(plan.points, readings) else plan
        if any(slot.kind == "atoms" and slot.entries for draft in self.stages.drafts for slot in draft.slots):
            atoms = instance.measured(plan, plan.points, instance.evaluated("observed", plan)[0]).atoms
        blocks = zip(
            self.stages.drafts, *map(self.columns, (vectors.x, vectors.lbx, vectors.ubx)), strict=True
        )
        for k, (draft, x, low, high) in enumerate(blocks):
            phase = max(k - 1, 0) // 2
            own = self.intervals(phase)
            own = own if k % 2 else slice(own.stop - 1, own.stop)
            for slot in draft.slots:
                if slot.entries and slot.kind != "slack":
                    scale = getattr(instance.scales, slot.kind)[slot.entries]
                    at = k // 2 if slot.role == "free" else phase
                    x[:, slot.columns] = self._values(slot, dense, own, at, atoms) / scale
                    if (bounds := self._bounds(slot, at)) is not None:
                        low[:, slot.columns], high[:, slot.columns] = bounds / scale

    def _values(self, slot: Slot, plan: Plan, own: slice, phase: int, atoms: np.ndarray) -> np.ndarray:
        if slot.kind in ("x", "z"):
            return getattr(plan, slot.kind)[own, int(np.abs(plan.points - slot.share).argmin())]
        if slot.kind == "u":
            return plan.u[own]
        if slot.kind == "time":
            return (plan.boundaries if slot.role == "start" else plan.durations)[phase]
        return (plan.choice if slot.kind == "choice" else atoms)[slot.entries]

    def _bounds(self, slot: Slot, phase: int) -> np.ndarray | None:
        instance, ramps = self.instance, self.instance.dynamics.ramps
        if slot.role == "free" and slot.kind == "choice":
            return instance.choice_bounds
        if slot.role == "free":
            low, high = instance.statement.phases[phase].duration
            return np.array([[max(low, min(1e-6 * instance.scales.time[0], high))], [high]])
        bounds = np.full((2, len(slot.entries)), [[-np.inf], [np.inf]])
        if slot.kind == "u":
            return np.where(np.isin(slot.entries, ramps), bounds, instance.control_bounds[phase])
        if slot.role == "state" and ramps:
            give = GIVE * np.outer([-1, 1], instance.scales.x[-len(ramps) :])
            bounds[:, -len(ramps) :] = instance.control_bounds[phase][:, ramps] + give
            return bounds
        return None

    def _write_rows(self) -> None:
        blocks = zip(
            self.stages.drafts, self.rows(self.vectors.lbg), self.rows(self.vectors.ubg), strict=True
        )
        for draft, low, high in blocks:
            for i, row in enumerate(draft.meanings):
                if not row.equal:
                    low[:, i], high[:, i] = -np.inf, GIVE
                elif row.first_only:
                    low[1:, i], high[1:, i] = -np.inf, np.inf

    def move(self, answer: Answer, shift: float) -> None:
        """Take the instance's new start, and guess `answer`, `shift` intervals on. For one even phase."""
        instance, vectors = self.instance, self.vectors
        self._write_shared()
        if instance.dynamics.sampled:
            self._write_data()
        vectors.x[:], vectors.lam_x[:], vectors.lam_g[:] = answer.x, answer.lam_x, answer.lam_g
        first, own, last = self.columns(vectors.x)
        places = np.clip(np.arange(len(own)) + shift, 0, len(own) - 1)
        below, share = places.astype(int), places[:, None] % 1
        final, nx = own[-1].copy(), len(instance.x)
        prices = self.program.blocks(vectors.lam_g, self.program.rows)[1]
        for block in own, self.columns(vectors.lam_x)[1], prices:
            block[:] = (1 - share) * block[below] + share * block[np.minimum(below + 1, len(own) - 1)]
        # Past the old horizon, the states go on as they did in its last interval.
        drift = np.zeros(own.shape[1])
        for slot in self.stages.drafts[1].slots:
            if slot.kind == "x":
                drift[slot.columns] = last[0, :nx] - final[:nx]
        own += np.clip(np.arange(len(own)) + shift - places, 0, None)[:, None] * drift
        last[0, :nx] += max(shift, 0) * drift[:nx]
        own[0, :nx] = instance.x / instance.scales.x
        count = len(instance.choice)
        vectors.lbx[:count], vectors.ubx[:count] = instance.choice_bounds / instance.scales.choice
        first[0, :count] = np.clip(first[0, :count], vectors.lbx[:count], vectors.ubx[:count])

    def first_controls(self, answer: Answer) -> np.ndarray:
        slot = next(slot for slot in self.stages.drafts[1].slots if slot.kind == "u")
        return self.columns(answer.x)[1][0, slot.columns] * self.instance.scales.u

    def solve(self, start: Start, solver: str = "ipopt") -> Answer:
        return solve(self.program, self.vectors, solver, start)

    def read(self, answer: Answer) -> Plan:
        instance, plan, drafts = self.instance, self.plan, self.stages.drafts
        blocks, shared = self.columns(answer.x), self.vectors.p[: self.program.shared]

        def taken(draft: Draft, block: np.ndarray, kind: str, role: str) -> np.ndarray:
            slot = next(slot for slot in draft.slots if (slot.kind, slot.role) == (kind, role))
            return block[:, slot.columns] * getattr(instance.scales, kind)

        intervals = list(zip(drafts[1::2], blocks[1::2], self._data()[1::2], strict=True))
        samples = [evaluate_rows(draft.samples, block, data, shared) for draft, block, data in intervals]
        points = instance.scheme.points
        x, z = (
            np.concatenate(parts).reshape(len(plan.u), len(points), -1)
            for parts in zip(*samples, strict=True)
        )
        durations = plan.durations
        if instance.statement.free_time:
            found = [
                taken(d, b, "time", "free")[0, 0] for d, b in zip(drafts[:-1:2], blocks[:-1:2], strict=True)
            ]
            low, high = instance.statement.durations
            durations = np.clip(found, np.maximum(low, 1e-9), high)
        return dataclasses.replace(
            plan,
            durations=durations,
            choice=np.clip(taken(drafts[0], blocks[0], "choice", "free")[0], *instance.choice_bounds),
            points=points,
            x=x,
            z=z,
            u=np.concatenate([taken(draft, block, "u", "") for draft, block, _ in intervals]),
        )

    def cost(self, answer: Answer) -> float:
        return float(answer.f[0] * self.instance.scales.cost[0])

    def by_limit(self, vector: np.ndarray) -> np.ndarray:
        """The sizes of a vector of rows, summed as interval x constraint. Junctions count to an interval."""
        statement = self.instance.statement
        found = np.zeros((len(self.plan.u), len(statement.along) + len(statement.once)))
        for k, (draft, block) in enumerate(zip(self.stages.drafts, self.rows(vector), strict=True)):
            own = self.intervals(k // 2) if k % 2 else min(sum(self.plan.counts[: k // 2]), len(found) - 1)
            for i, row in enumerate(draft.meanings):
                if row.limit is not None:
                    found[own, row.limit] += np.abs(block[:, i] if k % 2 else block[0, i])
        return found

    def costates(self, answer: Answer) -> np.ndarray:
        """The cost's derivative by the states, as interval x (start, end) x state."""
        scales = self.instance.scales
        blocks = [block[:, : len(scales.x)] for block in self.program.blocks(answer.lam_g, self.program.rows)]
        pairs = zip(blocks[:-1:2], blocks[1::2], strict=True)
        found = np.concatenate([np.stack([np.r_[first, own[:-1]], own], axis=1) for first, own in pairs])
        return -found * scales.cost / scales.x

    def softness_cost(self, answer: Answer) -> float:
        """About how much the cost would change without any softness."""
        p = self.vectors.p.copy()
        p[len(self.instance.known) - len(self.instance.corners) - 1] *= 0.999
        f, g = self.program.values(answer.x, p)
        return float(
            1e3 * abs(f[0] - answer.f[0] + answer.lam_g @ (g - answer.g)) * self.instance.scales.cost[0]
        )
