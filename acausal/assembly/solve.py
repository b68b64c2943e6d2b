"""Sorts the equations into blocks and solves each. Nonlinear loops are torn into a few unknowns."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.diagnose import origins
from acausal.assembly.elimination import Kind, Row, Singular, coefficients, eliminate
from acausal.assembly.flat import Equation, Unknown
from acausal.assembly.graphs import Block, decompose
from acausal.assembly.index import Degenerate, Reduced
from acausal.language.expressions import (
    column,
    dependencies,
    divide,
    entries,
    inline,
    negate,
    replace,
    subtract,
)
from acausal.language.origin import Origin


class Definition(NamedTuple):
    symbol: SX
    value: SX
    path: str
    origin: Origin


class Loop(NamedTuple):
    """An algebraic unknown that the integrator solves for, with its residual."""

    symbol: SX
    residual: SX
    path: str
    guess: float
    nominal: float
    parts: str


@dataclass(frozen=True, eq=False)
class Solved:
    """`definitions` are in the order of solving. `divisors` are expressions of parameters, not zero."""

    definitions: list[Definition] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    divisors: list[SX] = field(default_factory=list)


Unknowns = Sequence[tuple[SX, Unknown]]


def solve(reduced: Reduced, parameters: SX, values: np.ndarray) -> Solved:
    solved = Solved()
    _Sorter(reduced.equations, reduced.unknowns, parameters, values, solved).run()
    return solved


class _Sorter:
    def __init__(
        self,
        equations: Sequence[Equation],
        unknowns: Unknowns,
        parameters: SX,
        values: np.ndarray,
        solved: Solved,
    ) -> None:
        self.equations, self.unknowns, self.solved = equations, unknowns, solved
        self.parameters, self.values = parameters, values
        self.symbols = column(symbol for symbol, _ in unknowns)
        self.residuals = column(e.residual for e in equations)
        self.incidence = dependencies(self.residuals, self.symbols)
        self.parts = decompose(self.incidence, len(unknowns))
        self.rows = coefficients(self.residuals, self.symbols, parameters, values)

    def run(self) -> None:
        if not self.parts.regular:
            raise Degenerate([self.equations[i] for i in self.parts.over.rows], [])
        varying = [
            (i, j) for i, row in enumerate(self.rows) for j, e in row.items() if e.kind == Kind.VARYING
        ]
        inside = dependencies(column(self.rows[i][j].expression for i, j in varying), self.symbols)
        self.inside = dict(zip(varying, inside, strict=True))  # the unknowns in each varying coefficient
        right, faults = self._right_sides(), []
        for block in self.parts.blocks:
            try:
                self._solve_block(block, right)
            except Singular as singular:
                faults.append(
                    Degenerate([self.equations[block.rows[k]] for k in singular.rows], singular.coefficients)
                )
        if faults:
            raise Degenerate(
                [e for f in faults for e in f.equations], [c for f in faults for c in f.vanished]
            )

    def _solve_block(self, block: Block, right: dict[int, SX]) -> None:
        if len(block.rows) == 1:
            (i,), (j,) = block
            entry = self.rows[i].get(j)
            if entry and entry.value != 0 and j not in self.inside.get((i, j), ()):
                one = entry.kind == Kind.NUMBER and entry.value == 1
                self._define(j, right[i] if one else divide(right[i], entry.expression), i)
                if entry.kind == Kind.PARAMETRIC:
                    self.solved.divisors.append(entry.expression)
                return
        own = set(block.columns)
        matrix = [{j: entry for j, entry in self.rows[i].items() if j in own} for i in block.rows]
        nonlinear = {}  # By row: the block's unknowns that are in its coefficients.
        for i, row in zip(block.rows, matrix, strict=True):
            if found := own.intersection(k for j in row for k in self.inside.get((i, j), ())):
                nonlinear[i] = found
        elimination = eliminate(matrix)
        elimination.check_rank(matrix)
        if nonlinear:
            self._tear(block, matrix, nonlinear)
            return
        self.solved.divisors.extend(elimination.divisors)
        rows = {j: i for i, j in elimination.pivots}
        for j, value in elimination.solve([right[i] for i in block.rows]).items():
            self._define(j, value, block.rows[rows[j] if j in rows else elimination.leftover[0]])

    def _right_sides(self) -> dict[int, SX]:
        """Minus each residual with its block's unknowns at zero. Independent blocks share one call."""
        colours: dict[int, int] = {}
        groups: dict[int, Block] = defaultdict(lambda: Block([], []))
        for rows, columns in self.parts.blocks:
            taken, colour = {colours.get(j) for i in rows for j in self.incidence[i]}, 0
            while colour in taken:
                colour += 1
            colours.update(dict.fromkeys(columns, colour))
            groups[colour].rows.extend(rows)
            groups[colour].columns.extend(columns)
        right: dict[int, SX] = {}
        for rows, columns in groups.values():
            zeroed = replace(self.residuals[rows], self.symbols[columns], SX.zeros(len(columns)))
            right.update(zip(rows, map(_opposite, entries(zeroed)), strict=True))
        return right

    def _define(self, j: int, value: SX, row: int) -> None:
        symbol, unknown = self.unknowns[j]
        self.solved.definitions.append(Definition(symbol, value, unknown.path, self.equations[row].origin))

    def _tear(self, block: Block, matrix: list[Row], nonlinear: dict[int, set[int]]) -> None:
        """Make one of the block's unknowns an algebraic unknown, and sort the rest again."""
        j, affected, implicit = self._choose_tear(dict(zip(block.rows, matrix, strict=True)), nonlinear)
        symbol, unknown = self.unknowns[j]
        parts = origins(self.equations[i] for i in block.rows)

        def loop(z: SX, residual: SX, u: Unknown) -> Loop:
            return Loop(z, residual, u.path, u.guess, u.nominal, parts)

        z, torn = SX.sym(unknown.path), self.equations[affected[0]]
        if not implicit:
            # Open the loop where it is nonlinear. The rest stays one linear system, and the residual
            # is in the unknown's own unit.
            opened = {i: self.equations[i] for i in block.rows}
            for i in affected:
                opened[i] = opened[i].with_residual(replace(opened[i].residual, symbol, z))
            begun = Solved(loops=[loop(z, subtract(z, symbol), unknown)])
            if self._sort_again(list(opened.values()), block.columns, begun):
                return
        others = [self.equations[i] for i in block.rows if i != affected[0]]
        begun = Solved([Definition(symbol, z, unknown.path, torn.origin)], [loop(z, torn.residual, unknown)])
        if self._sort_again(others, [k for k in block.columns if k != j], begun):
            return
        for i, k in zip(block.rows, block.columns, strict=True):  # The block is regular only as a whole.
            u = self.unknowns[k][1]
            self.solved.loops.append(loop(SX.sym(u.path), self.equations[i].residual, u))
            self._define(k, self.solved.loops[-1].symbol, i)

    def _choose_tear(
        self, rows: dict[int, Row], nonlinear: dict[int, set[int]]
    ) -> tuple[int, list[int], bool]:
        """The unknown to tear at, the rows that are nonlinear in it, and whether those have no safe pivot."""
        implicit = [i for i in nonlinear if not any(entry.safe for entry in rows[i].values())]
        counts = Counter(j for i in implicit or nonlinear for j in sorted(nonlinear[i]))
        risk = Counter(j for i in rows if i not in nonlinear for j, entry in rows[i].items() if entry.kind)
        j = max(
            counts,
            key=lambda j: (self.unknowns[j][1].guess != 0, counts[j], risk[j], self.unknowns[j][1].path),
        )
        return j, [i for i in implicit or nonlinear if j in nonlinear[i]], bool(implicit)

    def _sort_again(self, equations: list[Equation], columns: list[int], begun: Solved) -> bool:
        """Solve what a tear leaves, and keep it after `begun`. False if it is singular."""
        try:
            _Sorter(equations, [self.unknowns[k] for k in columns], self.parameters, self.values, begun).run()
        except Degenerate:
            return False
        self.solved.definitions.extend(begun.definitions)
        self.solved.loops.extend(begun.loops)
        self.solved.divisors.extend(begun.divisors)
        return True


def _opposite(value: SX) -> SX:
    """A difference is turned round, which saves an instruction each time the model is evaluated."""
    return subtract(value.dep(1), value.dep(0)) if value.is_op(casadi.OP_SUB) else negate(value)


def inlined(definitions: Sequence[Definition]) -> tuple[SX, SX]:
    """The defined symbols, and their values free of each other."""
    symbols = column(definition.symbol for definition in definitions)
    return symbols, inline(symbols, column(definition.value for definition in definitions))
