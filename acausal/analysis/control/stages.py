"""Writes a problem as stages: an interval for each phase, and a junction before, between and after them.

Whatever a later stage needs travels as a state: the design, a free duration, and the atoms that enter
a constraint or a nonlinear part of the objective. So every program is banded, as FATROP requires.
All variables and rows are scaled, by shared parameters.
"""

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.analysis.control.dynamics import Dynamics
from acausal.analysis.control.plan import EDGE
from acausal.analysis.control.program import Stage
from acausal.analysis.control.schemes import Sample, Scheme
from acausal.language.expressions import column, dependencies, entries, replace
from acausal.simulation.native import Build


class Scales(NamedTuple):
    """The usual size of each kind of variable and row, as symbols or numbers."""

    x: Any
    z: Any
    u: Any
    choice: Any
    time: Any
    atoms: Any
    alg: Any
    along: Any
    once: Any
    cost: Any


class Slot(NamedTuple):
    """Some of a stage's variables: the `entries` of the scale `kind`, at a share of the interval."""

    kind: str
    entries: list[int]
    share: float
    columns: slice
    role: str


class Row(NamedTuple):
    """One of a stage's rows. `limit` counts through `along`, then `once`; it is None for the model's own."""

    equal: bool
    limit: int | None = None
    first_only: bool = False


@dataclass(eq=False)
class Draft:
    """A stage in the making, with a record of what its variables and rows mean."""

    scales: Scales
    elastic: bool
    slots: list[Slot] = field(default_factory=list)
    meanings: list[Row] = field(default_factory=list)
    variables: list[SX] = field(default_factory=list)
    rows: list[SX] = field(default_factory=list)
    slack: SX = field(default_factory=lambda: SX(0))
    width: int = 0
    stage: Stage = field(init=False)
    samples: casadi.Function = field(init=False)

    def new(self, kind: str, index: list[int] | None = None, share: float = 0.0, role: str = "") -> SX:
        scale = SX.ones(1) if kind == "slack" else getattr(self.scales, kind)
        index = list(range(scale.numel())) if index is None else index
        self.slots.append(Slot(kind, index, share, slice(self.width, self.width + len(index)), role))
        self.variables.append(SX.sym(kind, len(index)))
        self.width += len(index)
        return self.variables[-1] * scale[index, 0]

    def require(self, rows: SX, meaning: Row) -> None:
        for row in entries(casadi.densify(rows)):
            if self.elastic and meaning.limit is not None:
                give = self.new("slack")
                row, self.slack = row - give, self.slack + give**2 / 2
            self.rows.append(row)
            self.meanings.append(meaning)


class Carried(NamedTuple):
    """The states of a phase. `clock` is empty, or holds its duration and perhaps its start."""

    x: SX
    choice: SX
    clock: SX
    memory: dict[int, SX]


class Stages:
    """In the `elastic` form each constraint may give, at a cost of half the square.

    The shared parameters are `Dynamics.known`, the scales, the time at the start, the state there if
    `choice` were zero, its slopes by `choice`, and the weights of the cost and of the giving.
    """

    def __init__(self, dynamics: Dynamics, scheme: Scheme, elastic: bool = False) -> None:
        self.dynamics, self.scheme, self.elastic = dynamics, scheme, elastic
        self.statement = statement = dynamics.statement
        point, nc = dynamics.point, dynamics.choice.numel()
        nx, nz, nu = point.x.numel(), point.z.numel(), point.u.numel()
        sizes = Scales(
            nx, nz, nu, nc, 1, len(statement.atoms), nz, len(statement.along), len(statement.once), 1
        )
        self.scales = Scales(*(SX.sym(name, size) for name, size in sizes._asdict().items()))
        self._origin, self._start, self._slopes = (
            SX.sym("origin"),
            SX.sym("start", nx),
            SX.sym("slopes", nx, nc),
        )
        self._weights = SX.sym("weight", 2)
        self.shared = column(
            [dynamics.known, *self.scales, self._origin, self._start, casadi.vec(self._slopes), self._weights]
        )
        everything = [
            dynamics.ode,
            dynamics.alg,
            dynamics.atoms,
            dynamics.along,
            dynamics.once,
            dynamics.objective,
        ]
        self._kept = sorted(
            {k for row in dependencies(column([*everything, dynamics.kinks]), dynamics.choice) for k in row}
        )
        self._model = dynamics.function("model", [*everything[:4], dynamics.kinks, dynamics.widths])
        self._clock = 0 if not statement.free_time else 1 if len(statement.phases) == 1 else 2
        self.native = False
        self._sort_atoms()
        self.drafts = [self._junction(0)]
        for phase in range(len(statement.phases)):
            self.drafts += [self._interval(phase), self._junction(phase + 1)]

    def compile(self, patience: float) -> None:
        """Swap in native code for the intervals, if there is a compiler and it needs at most `patience` s."""
        for functions in (draft.stage.functions for draft in self.drafts[1::2] if not self.native):
            build = Build(list(functions.values()))
            if build.seconds <= patience:
                build.wait()
            if build.loaded:
                functions.update(zip(functions, build.loaded, strict=True))
        self.native = True

    def _sort_atoms(self) -> None:
        """Split the objective, and decide for each atom in which phases it is remembered."""
        dynamics, statement = self.dynamics, self.statement
        symbols, (_, _, z, u, w) = statement.atom_symbols, dynamics.point
        slopes = column([casadi.gradient(dynamics.objective, symbols)])
        linear = [i for i, row in enumerate(dependencies(slopes, symbols)) if not row]
        self.factors = SX.zeros(symbols.numel())
        self.factors[linear, 0] = slopes[linear, 0]
        self._rest = replace(dynamics.objective, symbols[linear, 0], SX.zeros(len(linear)))
        # An indirect atom is the value of something that only an interval knows.
        self._indirect = [bool(row) for row in dependencies(dynamics.atoms, column([z, u, w]))]
        needed = {
            i: a.last + 1 if a.kind == "final" else a.first + 1
            for i, a in enumerate(statement.atoms)
            if self._indirect[i] and a.kind != "integral"
        }
        for expression in (self._rest, *entries(dynamics.once)):
            for i in statement.atoms_in(expression):
                needed[i] = max(needed.get(i, 0), statement.place(expression))
        self._remembered = {}
        for i, until in sorted(needed.items()):
            atom = statement.atoms[i]
            born = atom.first if atom.kind != "final" else atom.last + (not self._indirect[i])
            self._remembered[i] = range(born, until)

    @functools.cached_property
    def _along(self) -> list[tuple[bool, bool]]:
        """For each constraint along the way: whether it jumps at the nodes, and whether it moves between."""
        along, (clock, x, z, u, w) = self.dynamics.along, self.dynamics.point
        pairs = zip(
            dependencies(along, column([z, u, w])), dependencies(along, column([clock, x, z, w])), strict=True
        )
        return [(bool(jumps), bool(moves)) for jumps, moves in pairs]

    def _memory(self, phase: int) -> list[int]:
        return [i for i, phases in self._remembered.items() if phase in phases]

    def _enter(self, draft: Draft, phase: int, share: float) -> Carried:
        x, choice = draft.new("x", share=share, role="state"), SX.zeros(self.dynamics.choice.numel())
        choice[self._kept, 0] = draft.new("choice", self._kept)
        clock = column(draft.new("time", role=role) for role in ("span", "start")[: self._clock])
        memory = self._memory(phase)
        return Carried(x, choice, clock, dict(zip(memory, entries(draft.new("atoms", memory)), strict=True)))

    def _finish(self, draft: Draft, states: int, data: SX, leaving: Carried | None, cost: SX) -> Draft:
        scales, handed = self.scales, []
        if leaving:
            handed = [
                leaving.x / scales.x,
                (leaving.choice / scales.choice)[self._kept, 0],
                leaving.clock / scales.time,
            ]
            handed += [value / scales.atoms[i] for i, value in leaving.memory.items()]
        total = self._weights[0] * cost / scales.cost + self._weights[1] * draft.slack
        draft.stage = Stage(
            column(draft.variables), states, data, self.shared, column(handed), column(draft.rows), total
        )
        return draft

    def _timing(self, clock: SX, fixed: SX) -> tuple[SX, SX]:
        """A phase's duration and start. `fixed` holds both as data."""
        return clock[0] if self._clock else fixed[0], clock[1] if self._clock > 1 else fixed[1]

    def _chosen(self, expression: SX, choice: SX) -> SX:
        return replace(expression, self.dynamics.choice, choice)

    def _at(self, elapsed: SX, span: SX, x: SX, z: Any, u: Any, w: Any, choice: SX) -> list[SX]:
        clock = column([self._origin + elapsed, elapsed, span])
        return self._model.call([clock, x, z, u, w, choice, self.dynamics.known])

    def _interval(self, phase: int) -> Draft:
        """Its data: the phase's duration and start, its own start and length as shares, and the inputs."""
        dynamics, statement, scales, readings = (
            self.dynamics,
            self.statement,
            self.scales,
            self.scheme.readings,
        )
        draft = Draft(scales, self.elastic)
        carried = self._enter(draft, phase, 0.0)
        states, u = draft.width, draft.new("u")
        place, w = SX.sym("place", 4), SX.sym("w", dynamics.point.w.numel(), len(readings))
        span, start = self._timing(carried.clock, place)
        length = span * place[3]

        def sample(share: float, x: SX) -> Sample:
            z = draft.new("z", share=share)
            elapsed = start + span * (place[2] + place[3] * min(max(share, EDGE), 1 - EDGE))
            inputs = w[:, int(np.abs(readings - share).argmin())]
            ode, alg, atoms, along, kinks, widths = self._at(elapsed, span, x, z, u, inputs, carried.choice)
            draft.require(alg / scales.alg[: alg.numel(), 0], Row(True))
            y, kinks, widths = (e / scales.z[alg.numel() :, 0] for e in (z[alg.numel() :, 0], kinks, widths))
            draft.require(
                column([kinks - y, -kinks - y, y - casadi.sqrt(kinks**2 + widths**2) - widths]), Row(False)
            )
            return Sample(x, z, length * ode, length * atoms, atoms, along / scales.along)

        limits = [k for k, limit in enumerate(statement.along) if phase in limit.phases]
        opening = [
            i
            for i, a in enumerate(statement.atoms)
            if (a.kind, a.first) == ("initial", phase) and self._indirect[i]
        ]
        with_start = bool(opening) or any(
            all(self._along[k]) and not statement.along[k].equal for k in limits
        )
        stepped = self.scheme.step(carried.x, lambda share: draft.new("x", share=share), sample, with_start)
        first, last, inner = stepped.samples[0], stepped.samples[-1], stepped.samples[with_start:]
        for defect in stepped.defects:
            draft.require(defect / scales.x, Row(True))
        for k in limits:
            (jumps, moves), equal = self._along[k], statement.along[k].equal
            for at in [last] if equal or not moves else stepped.samples if jumps else inner:
                draft.require(at.along[k], Row(equal, k))
        memory, cost, factors = dict(carried.memory), SX(0), self._chosen(self.factors, carried.choice)
        for i, atom in enumerate(statement.atoms):
            if atom.kind == "integral" and atom.first <= phase <= atom.last:
                cost += factors[i] * stepped.integrals[i]
                if i in memory:
                    memory[i] = memory[i] + stepped.integrals[i]
            elif atom.kind == "final" and atom.last == phase and i in memory:
                memory[i] = last.atoms[i]
            elif i in opening:
                draft.require((first.atoms[i] - memory[i]) / scales.atoms[i], Row(True, first_only=True))
        data = column([place, casadi.vec(w)])
        self._finish(draft, states, data, carried._replace(x=last.x, memory=memory), cost)
        outputs = [
            casadi.hcat([carried.x, *(s.x for s in inner)]),
            casadi.hcat([s.z for s in (first, *inner)]),
        ]
        draft.samples = casadi.Function(
            "samples", [draft.stage.variables, data, self.shared], [casadi.densify(o) for o in outputs]
        )
        return draft

    def _junction(self, place: int) -> Draft:
        """Its data: the duration and start of the phase before, and those of the phase after."""
        dynamics, statement, scales = self.dynamics, self.statement, self.scales
        draft, data = Draft(scales, self.elastic), SX.sym("timing", 4)
        if place:
            carried = self._enter(draft, place - 1, 1.0)
            states, (span, start) = draft.width, self._timing(carried.clock, data)
        else:
            states, span, start, choice = 0, SX(0), SX(0), draft.new("choice", role="free")
            carried = Carried(self._start + self._slopes @ choice, choice, SX(0, 1), {})
        x, choice, now, known = carried.x, carried.choice, start + span, dict(carried.memory)
        ending = place == len(statement.phases)
        coming = draft.new("time", role="free") if self._clock and not ending else data[2]
        before, (_, _, after, along, _, _) = (self._at(now, s, x, 0, 0, 0, choice) for s in (span, coming))
        cost, factors = SX(0), self._chosen(self.factors, choice)
        for i, atom in enumerate(statement.atoms):
            if atom.kind == "integral":
                if atom.first == place:
                    known[i] = SX(0)
            elif atom.place == place:
                if not self._indirect[i]:
                    known[i] = (after if atom.kind == "initial" else before[2])[i]
                elif atom.kind == "initial":
                    known[i] = draft.new("atoms", [i])
                cost += factors[i] * known[i]
        values = column(known.get(i, 0) for i in range(len(statement.atoms)))
        totals = replace(
            self._chosen(column([dynamics.once, self._rest]), choice), statement.atom_symbols, values
        )
        for k, limit in enumerate(statement.once):
            if statement.place(dynamics.once[k]) == place:
                draft.require(totals[k] / scales.once[k], Row(limit.equal, len(statement.along) + k))
        if statement.place(self._rest) == place:
            cost += totals[-1]
        for k, limit in enumerate(statement.along):
            if (
                place == limit.phases.start
                and (place or choice.numel())
                and not (limit.equal or self._along[k][0])
            ):
                draft.require(along[k] / scales.along[k], Row(False, k))
        memory = {i: known.get(i, SX(0)) for i in self._memory(place)}
        leaving = Carried(x, choice, column([coming, now][: self._clock]), memory)
        return self._finish(draft, states, data, None if ending else leaving, cost)
