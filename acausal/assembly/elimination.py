"""Sparse symbolic Gaussian elimination that pivots only on coefficients that cannot vanish in a run."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from random import Random
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.numeric import evaluate
from acausal.language.expressions import (
    column,
    dependencies,
    divide,
    entries,
    multiply,
    negate,
    replace,
    subtract,
    symbols_beside,
)

_FEW_ROWS = 8


class Kind(IntEnum):
    NUMBER = 0
    PARAMETRIC = 1
    VARYING = 2


class Entry(NamedTuple):
    """A coefficient, with its value at a typical point."""

    expression: SX
    value: float
    kind: Kind

    @property
    def safe(self) -> bool:
        return self.kind != Kind.VARYING and self.value != 0


Row = dict[int, Entry]


class Singular(Exception):
    """These rows depend on each other, or lose their unknowns, at the parameters' present values."""

    def __init__(self, rows: Sequence[int], coefficients: Sequence[SX]) -> None:
        self.rows, self.coefficients = list(rows), list(coefficients)


def coefficients(residuals: SX, unknowns: SX, parameters: SX, values: np.ndarray) -> list[Row]:
    """The Jacobian's rows, each entry classified and valued at a typical point."""
    rows: list[Row] = [{} for _ in range(residuals.numel())]
    if not (residuals.numel() and unknowns.numel()):
        return rows
    jacobian = casadi.jacobian(residuals, unknowns)
    terms = jacobian.nz[:] if jacobian.nnz() != 1 else column(jacobian.nonzeros())
    terms = casadi.vec(terms)
    others = symbols_beside(terms, parameters)
    random = Random(0)  # NumPy's generators are slow to import.
    function = casadi.Function("terms", [parameters, others], [terms])
    numbers = evaluate(function, values, [random.uniform(0.15, 0.55) for _ in range(others.numel())])[0]
    varying = dependencies(terms, others)
    # A varying term may be zero at this point alone. It is zero for good only if zero parameters make it so.
    doubtful = [k for k in np.flatnonzero((numbers == 0) | ~np.isfinite(numbers)).tolist() if varying[k]]
    if doubtful:
        zeros = np.flatnonzero(values == 0).tolist()
        reduced = replace(terms[doubtful], parameters[zeros] if zeros else SX(0, 1), SX.zeros(len(zeros)))
        numbers[doubtful] = [0 if term.is_zero() else random.uniform(1, 2) for term in entries(reduced)]
    triplets = zip(*jacobian.sparsity().get_triplet(), entries(terms), numbers.tolist(), varying, strict=True)
    for i, j, term, number, varies in triplets:
        kind = Kind.VARYING if varies else Kind.NUMBER if term.is_constant() else Kind.PARAMETRIC
        rows[i][j] = Entry(term, number, kind)
    return rows


@dataclass
class Elimination:
    """`rows` after elimination. Each step took `factor` times a pivot row from a target row."""

    rows: list[Row]
    pivots: list[tuple[int, int]] = field(default_factory=list)
    steps: list[tuple[int, int, SX]] = field(default_factory=list)

    @property
    def leftover(self) -> list[int]:
        """The rows in which no coefficient was a safe pivot."""
        done = {row for row, _ in self.pivots}
        return [i for i in range(len(self.rows)) if i not in done]

    @property
    def divisors(self) -> list[SX]:
        pivots = (self.rows[i][j] for i, j in self.pivots)
        return [pivot.expression for pivot in pivots if pivot.kind == Kind.PARAMETRIC]

    def check_rank(self, original: Sequence[Row]) -> None:
        rows = self.leftover
        if not rows:
            return
        columns = sorted({j for i in rows for j in self.rows[i]})
        matrix = np.array(
            [[self.rows[i][j].value if j in self.rows[i] else 0.0 for j in columns] for i in rows]
        )
        matrix = np.nan_to_num(matrix.reshape(len(rows), len(columns)))
        for axis in (1, 0):
            matrix = matrix / np.maximum(np.abs(matrix).max(axis=axis, keepdims=True, initial=0), 1e-300)
        left, sizes, _ = np.linalg.svd(np.c_[matrix, np.zeros(len(rows))])
        null = left[:, int(np.sum(sizes > 1e-11)) :]
        involved = {rows[k] for k in np.flatnonzero(np.abs(null).max(axis=1, initial=0) > 1e-8)}
        if involved:
            for target, source, _ in reversed(self.steps):
                if target in involved:
                    involved.add(source)
            vanished = [
                entry.expression for i in involved for entry in original[i].values() if entry.value == 0
            ]
            raise Singular(sorted(involved), vanished)

    def solve(self, right: Sequence[SX]) -> dict[int, SX]:
        """The solution by column, for a square system."""
        right = list(right)
        for target, source, factor in self.steps:
            right[target] = subtract(right[target], multiply(factor, right[source]))
        solution: dict[int, SX] = {}
        if rows := self.leftover:
            columns = sorted({j for i in rows for j in self.rows[i]})
            matrix = SX(len(rows), len(columns))
            for k, i in enumerate(rows):
                for j, entry in self.rows[i].items():
                    matrix[k, columns.index(j)] = entry.expression
            solution = dict(
                zip(columns, entries(casadi.solve(matrix, column(right[i] for i in rows))), strict=True)
            )
        for i, pivot in reversed(self.pivots):
            total = right[i]
            for j, entry in self.rows[i].items():
                if j != pivot:
                    total = subtract(total, multiply(entry.expression, solution[j]))
            solution[pivot] = divide(total, self.rows[i][pivot].expression)
        return solution


def eliminate(
    rows: Sequence[Row], rank: Callable[[int], int] = lambda _: 0, diagonal: bool = False
) -> Elimination:
    """Eliminate short rows first, preferring columns of low `rank`, or trusting the `diagonal`."""
    result = Elimination([dict(row) for row in rows])
    users: dict[int, dict[int, None]] = {}
    for i, row in enumerate(rows):
        for j in row:
            users.setdefault(j, {})[i] = None
    queue, done = [(len(row), i, len(row)) for i, row in enumerate(rows)], set()
    heapq.heapify(queue)
    while queue:
        cost, i, length = heapq.heappop(queue)
        row = result.rows[i]
        choices = [i] if diagonal else [j for j, entry in row.items() if entry.safe]
        if i in done or length != len(row) or not choices:
            continue
        j = min(choices, key=lambda j: (rank(j), row[j].kind, len(users[j]), j))
        # A column in many rows waits, or a chain would pass one growing set of rows along its whole length.
        if cost < (crowded := length + len(users[j]) - _FEW_ROWS):
            heapq.heappush(queue, (crowded, i, length))
            continue
        done.add(i)
        result.pivots.append((i, j))
        for other in row:
            del users[other][i]
        for target in users.pop(j):
            changed = result.rows[target]
            entry, pivot = changed.pop(j), row[j]
            factor = Entry(
                divide(entry.expression, pivot.expression),
                entry.value / pivot.value,
                max(entry.kind, pivot.kind),
            )
            result.steps.append((target, i, factor.expression))
            for other in row:
                if other != j:
                    changed[other] = _minus_product(changed.get(other), factor, row[other], exact=diagonal)
                    users[other][target] = None
            heapq.heappush(queue, (len(changed), target, len(changed)))
    return result


def _minus_product(entry: Entry | None, a: Entry, b: Entry, exact: bool) -> Entry:
    product, kind = multiply(a.expression, b.expression), max(a.kind, b.kind)
    value = 1.0 if exact else a.value * b.value
    if entry is None:
        return Entry(negate(product), -value, kind)
    difference = 1.0 if exact else entry.value - value
    cancelled = abs(difference) <= 1e-12 * abs(value)
    return Entry(subtract(entry.expression, product), 0.0 if cancelled else difference, max(kind, entry.kind))
