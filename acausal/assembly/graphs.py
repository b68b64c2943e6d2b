"""Graph algorithms on integers. A row is an equation and lists the columns, or unknowns, in it."""

import functools
import itertools
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

import casadi


class Sets[T: Hashable]:
    """Union-find in which each item also has a sign relative to its set's root."""

    def __init__(self) -> None:
        self._parents: dict[T, tuple[T, int]] = {}

    def find(self, item: T) -> tuple[T, int]:
        if item not in self._parents:
            return item, 1
        trail = []
        while item in self._parents:
            trail.append(item)
            item = self._parents[item][0]
        sign = 1
        for member in reversed(trail):
            sign *= self._parents[member][1]
            self._parents[member] = item, sign
        return item, sign

    def join(self, a: T, b: T, sign: int = 1) -> bool:
        """Record a = sign * b. False if they were in one set already."""
        (root_a, sign_a), (root_b, sign_b) = self.find(a), self.find(b)
        if root_a != root_b:
            self._parents[root_b] = root_a, sign * sign_a * sign_b
        return root_a != root_b


class Block(NamedTuple):
    rows: list[int]
    columns: list[int]


class Decomposition:
    """The Dulmage-Mendelsohn parts. `blocks` are in the order of solving if the other two are empty."""

    def __init__(self, under: Block, over: Block, whole: Block, cuts: Iterable[tuple[int, int]]) -> None:
        self.under, self.over, self._whole, self._cuts = under, over, whole, cuts

    @property
    def regular(self) -> bool:
        return not (self.under.columns or self.over.rows)

    @functools.cached_property
    def blocks(self) -> list[Block]:
        rows, columns = self._whole
        return [Block(rows[a:b], columns[c:d]) for (a, c), (b, d) in itertools.pairwise(self._cuts)]


def decompose(rows: Sequence[Collection[int]], width: int) -> Decomposition:
    if not rows or not width:
        under, over = Block([], list(range(width))), Block(list(range(len(rows))), [])
        return Decomposition(under, over, Block([], []), ())
    starts = [0, *itertools.accumulate(map(len, rows))]
    pattern = casadi.Sparsity(width, len(rows), starts, [c for row in rows for c in sorted(row)]).T
    _, *lists = pattern.btf()
    row_order, column_order, row_cuts, column_cuts, coarse_rows, coarse_columns = map(list, lists)
    under = Block(row_order[coarse_rows[3] :], column_order[coarse_columns[2] :])
    over = Block(row_order[: coarse_rows[2]], column_order[: coarse_columns[1]])
    return Decomposition(under, over, Block(row_order, column_order), zip(row_cuts, column_cuts, strict=True))
