"""Merges unknowns that are equal or opposite, such as the speeds of connected ports."""

from collections.abc import Sequence
from dataclasses import dataclass

import casadi
from casadi import SX

from acausal.assembly.flat import Equation, Unknown
from acausal.assembly.graphs import Sets
from acausal.language.expressions import column, dependencies, entries, negate, replace

_RANK = {"variable": 0, "port": 1, "input": 2, "helper": 3}
_Signed = list[tuple[Unknown, int]]


@dataclass(frozen=True, eq=False)
class Merged:
    """The remaining unknowns and equations. Each of `removed` equals its entry in `aliases`."""

    unknowns: tuple[Unknown, ...]
    equations: tuple[Equation, ...]
    orders: list[dict[int, int]]
    removed: SX
    aliases: SX


def orders(unknowns: Sequence[Unknown], residuals: SX) -> list[dict[int, int]]:
    """For each equation, its unknowns and the highest derivative in which each appears."""
    places = [(i, order) for i, unknown in enumerate(unknowns) for order in range(len(unknown.chain))]
    symbols = column(symbol for unknown in unknowns for symbol in unknown.chain)
    return [dict(map(places.__getitem__, row)) for row in dependencies(residuals, symbols)]


def merge_aliases(unknowns: tuple[Unknown, ...], equations: tuple[Equation, ...]) -> Merged:
    classes, kept = _classes(unknowns, equations)
    remaining, removed, aliases = [], list[SX](), list[SX]()
    for members in classes:
        first, others = _representative(members) if len(members) > 1 else (members[0][0], [])
        remaining.append(first)
        for unknown, sign in others:
            chain = first.chain[: len(unknown.chain)]
            removed += unknown.chain
            aliases += chain if sign > 0 else map(negate, chain)
    old, new = column(removed), column(aliases)
    residuals = replace(column(e.residual for e in kept), old, new)
    merged = tuple(map(Equation.with_residual, kept, entries(residuals), strict=True))
    return Merged(tuple(remaining), merged, orders(remaining, residuals), old, new)


def _classes(
    unknowns: Sequence[Unknown], equations: Sequence[Equation]
) -> tuple[list[_Signed], list[Equation]]:
    """The sets of equal or opposite unknowns, and the equations that say more than that."""
    by_hash = {unknown.chain[0].element_hash(): i for i, unknown in enumerate(unknowns)}
    by_path = {unknown.path: i for i, unknown in enumerate(unknowns) if unknown.role != "helper"}
    sets, kept = Sets[int](), []
    for equation in equations:
        joined = False
        if equation.alias:
            a, b, sign = equation.alias
            joined = sets.join(by_path[a], by_path[b], sign)
        elif equation.kind != "connection" and len(terms := _signed_terms(equation.residual, by_hash)) == 2:
            (i, first), (j, second) = terms
            joined = sets.join(i, j, -first * second)
        if not joined:
            kept.append(equation)
    classes: dict[int, _Signed] = {}
    for i, unknown in enumerate(unknowns):
        root, sign = sets.find(i)
        classes.setdefault(root, []).append((unknown, sign))
    return list(classes.values()), kept


def _representative(members: _Signed) -> tuple[Unknown, _Signed]:
    """The unknown that stands for a set, and the others with their signs relative to it."""
    members.sort(key=lambda m: (not m[0].integrated, _RANK[m[0].role], m[0].path))
    first, first_sign = members[0]
    others = [(unknown, sign * first_sign) for unknown, sign in members[1:]]
    guess, nominal, order, length = first.guess, first.nominal, first.order, len(first.chain)
    for unknown, sign in others:
        guess = guess or unknown.guess * sign or 0.0
        if unknown.nominal != 1:  # The least of those that were set.
            nominal = unknown.nominal if nominal == 1 else min(nominal, unknown.nominal)
        order, length = max(order, unknown.order), max(length, len(unknown.chain))
    return first.lengthened(length)._replace(guess=guess, nominal=nominal, order=order), others


def _signed_terms(node: SX, index: dict[int, int], sign: int = 1, depth: int = 0) -> list[tuple[int, int]]:
    """The unknowns and signs of a short sum of plain unknowns, and none for anything else."""
    operation = node.op()
    if operation == casadi.OP_PARAMETER:
        position = index.get(node.element_hash())
        return [] if position is None else [(position, sign)]
    if depth > 2 or operation not in (casadi.OP_NEG, casadi.OP_ADD, casadi.OP_SUB):
        return []
    if operation == casadi.OP_NEG:
        return _signed_terms(node.dep(0), index, -sign, depth + 1)
    left = _signed_terms(node.dep(0), index, sign, depth + 1)
    if len(left) != 1:
        return []
    right = _signed_terms(node.dep(1), index, sign if operation == casadi.OP_ADD else -sign, depth + 1)
    return left + right if right else []
