"""Merges unknowns that are equal or opposite, such as the speeds of connected ports."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import casadi
from casadi import SX

from acausal.assembly.flat import Equation, Unknown
from acausal.assembly.graphs import Sets
from acausal.language.expressions import column, dependencies, entries, negate, replace

_RANK = {"variable": 0, "port": 1, "input": 2, "helper": 3}


@dataclass(frozen=True, eq=False)
class Merged:
    """The remaining unknowns and equations. Each of `removed` equals its entry in `aliases`."""

    unknowns: tuple[Unknown, ...]
    equations: tuple[Equation, ...]
    removed: SX
    aliases: SX

    @functools.cached_property
    def orders(self) -> list[dict[int, int]]:
        return orders(self.unknowns, self.equations)


def orders(unknowns: Sequence[Unknown], equations: Sequence[Equation]) -> list[dict[int, int]]:
    """For each equation, its unknowns and the highest derivative in which each appears."""
    places = [(i, order) for i, unknown in enumerate(unknowns) for order in range(len(unknown.chain))]
    symbols = column(symbol for unknown in unknowns for symbol in unknown.chain)
    rows = dependencies(column(e.residual for e in equations), symbols)
    return [dict(places[k] for k in row) for row in rows]


def merge_aliases(unknowns: tuple[Unknown, ...], equations: tuple[Equation, ...]) -> Merged:
    index = {unknown.chain[0].element_hash(): i for i, unknown in enumerate(unknowns)}
    sets, kept = Sets[int](), []
    for equation in equations:
        if equation.alias:
            a, b, sign = equation.alias
            terms: list | None = [(index[a.element_hash()], 1), (index[b.element_hash()], -sign)]
        else:
            terms = _signed_terms(equation.residual, index)
        if not (
            terms and len(terms) == 2 and sets.join(terms[0][0], terms[1][0], -terms[0][1] * terms[1][1])
        ):
            kept.append(equation)
    classes: dict[int, list[tuple[Unknown, int]]] = {}
    for i, unknown in enumerate(unknowns):
        root, sign = sets.find(i)
        classes.setdefault(root, []).append((unknown, sign))
    remaining, aliases = [], []
    removed: list[SX] = []
    for members in classes.values():
        if len(members) == 1:
            remaining.append(members[0][0])
            continue
        members.sort(key=lambda m: (not m[0].integrated, _RANK[m[0].role], m[0].path))
        (first, first_sign), others = members[0], members[1:]
        chain = list(first.chain)
        for unknown, sign in others:
            while len(chain) < len(unknown.chain):
                chain.append(SX.sym(f"der({chain[-1].name()})"))
            removed += unknown.chain
            aliases += [s if sign == first_sign else negate(s) for s in chain[: len(unknown.chain)]]
        remaining.append(
            first._replace(
                chain=tuple(chain),
                guess=next((u.guess * sign * first_sign for u, sign in members if u.guess), 0.0),
                nominal=min((u.nominal for u, _ in members if u.nominal != 1), default=1.0),
                order=max(u.order for u, _ in members),
            )
        )
    old, new = column(removed), column(aliases)
    residuals = entries(replace(column(e.residual for e in kept), old, new))
    merged = tuple(e._replace(residual=r) for e, r in zip(kept, residuals, strict=True))
    return Merged(tuple(remaining), merged, old, new)


def _signed_terms(
    node: SX, index: dict[int, int], sign: int = 1, depth: int = 0
) -> list[tuple[int, int]] | None:
    """The unknowns and signs of a short sum of plain unknowns, or None for anything else."""
    operation = node.op()
    if operation == casadi.OP_PARAMETER:
        position = index.get(node.element_hash())
        return None if position is None else [(position, sign)]
    if depth > 2:
        return None
    if operation == casadi.OP_NEG:
        return _signed_terms(node.dep(0), index, -sign, depth + 1)
    if operation not in (casadi.OP_ADD, casadi.OP_SUB):
        return None
    left = _signed_terms(node.dep(0), index, sign, depth + 1)
    right = left and _signed_terms(
        node.dep(1), index, sign if operation == casadi.OP_ADD else -sign, depth + 1
    )
    return left + right if left and right else None
