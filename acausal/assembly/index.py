"""Index reduction: differentiates constraints (Pantelides), then chooses states (dummy derivatives).

A variable is eliminated only through a coefficient that cannot vanish. A constraint that has none
keeps its variables as states, and becomes an invariant for the integrator to hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from casadi import SX

from acausal.assembly.aliases import Merged
from acausal.assembly.diagnose import origins
from acausal.assembly.elimination import Singular, coefficients, eliminate
from acausal.assembly.flat import Equation, Flat, Unknown, derivative_path
from acausal.assembly.graphs import decompose
from acausal.errors import ModelError, listing
from acausal.language.expressions import column, dependencies, entries, rate, replace, symbols_in


class State(NamedTuple):
    path: str
    symbol: SX
    derivative: SX
    nominal: float


@dataclass(frozen=True, eq=False)
class Reduced:
    """`equations` determine `unknowns` from the states. `variables` holds the lengthened chains."""

    variables: Sequence[Unknown]
    highest: Sequence[int]  # The highest derivative of each variable that the equations determine.
    states: Sequence[State]
    unknowns: Sequence[tuple[SX, Unknown]]
    equations: Sequence[Equation]
    invariants: Sequence[Equation]
    divisors: Sequence[SX]


class Degenerate(Exception):
    """Equations that are singular, with the coefficients in them that are zero."""

    def __init__(self, equations: Sequence[Equation], vanished: Sequence[SX]) -> None:
        self.equations, self.vanished = list(equations), list(vanished)


def reduce_index(flat: Flat, merged: Merged, values: np.ndarray) -> Reduced:
    counts, highest = _differentiations(merged.orders, len(merged.unknowns))
    variables = [u.lengthened(order + 1) for u, order in zip(merged.unknowns, highest, strict=True)]
    _check_friction(flat, merged, counts)
    versions = _differentiate(flat, variables, merged.equations, counts)
    lowest, first_unknown, divisors = _choose_states(flat, merged, variables, versions, highest, values)

    equations, invariants = list[Equation](), list[Equation]()
    for equation, residuals, low in zip(merged.equations, versions, lowest, strict=True):
        forms = [equation, *map(equation.with_residual, residuals[1:])]
        invariants += forms[:low]
        equations += forms[low:]
    states, unknowns = list[State](), list[tuple[SX, Unknown]]()
    for v, first, last in zip(variables, first_unknown, highest, strict=True):
        for k in range(first):
            states.append(State(derivative_path(v.path, k), v.chain[k], v.chain[k + 1], v.nominal))
        for symbol in v.chain[first : last + 1]:
            unknowns.append((symbol, v))
    return Reduced(variables, highest, states, unknowns, equations, invariants, divisors)


def _choose_states(
    flat: Flat,
    merged: Merged,
    variables: Sequence[Unknown],
    versions: list[list[SX]],
    highest: list[int],
    values: np.ndarray,
) -> tuple[list[int], list[int], list[SX]]:
    """The lowest derivative of each equation that is solved, and of each variable that is solved for.

    Also gives the parametric coefficients that this choice divides by.
    """
    targets = column(target for event in flat.events for target, _ in event.resets)
    reset = {s.element_hash() for s in symbols_in(replace(targets, merged.removed, merged.aliases))}
    counts = [len(residuals) - 1 for residuals in versions]
    lowest, first_unknown, divisors = list(counts), list(highest), []
    rows = [i for i, count in enumerate(counts) if count]
    columns = [j for j, order in enumerate(highest) if order]
    while rows:
        ranks = [_worth_as_state(variables[j], first_unknown[j] - 1, reset) for j in columns]
        candidates = column(variables[j].chain[first_unknown[j]] for j in columns)
        residuals = column(versions[i][lowest[i]] for i in rows)
        matrix = coefficients(residuals, candidates, flat.parameters, values)
        elimination = eliminate(matrix, ranks.__getitem__)
        try:
            elimination.check_rank(matrix)
        except Singular as singular:
            if lowest == counts:  # At lower levels, dependent rows only mean that the states must stay.
                raise Degenerate(
                    [merged.equations[rows[k]] for k in singular.rows], singular.coefficients
                ) from None
        divisors += elimination.divisors
        chosen = sorted((rows[i], columns[j]) for i, j in elimination.pivots)
        for i, j in chosen:
            lowest[i] -= 1
            first_unknown[j] -= 1
        rows, columns = [i for i, _ in chosen if lowest[i]], [j for _, j in chosen if first_unknown[j]]
    return lowest, first_unknown, divisors


def _worth_as_state(variable: Unknown, order: int, reset: set[int]) -> int:
    if variable.chain[order].element_hash() in reset and order < variable.order:
        return 3
    return 0 if order >= variable.order else 2 if variable.integrated else 1


def _differentiations(rows: list[dict[int, int]], width: int) -> tuple[list[int], list[int]]:
    """How often to differentiate each equation, and the highest derivative of each unknown."""
    counts, highest = [0] * len(rows), [0] * width
    for row in rows:
        for j, order in row.items():
            if order > highest[j]:
                highest[j] = order
    while True:
        leading = [
            [j for j, k in row.items() if k + n == highest[j]] for row, n in zip(rows, counts, strict=True)
        ]
        over = decompose(leading, width).over
        if not over.rows:
            return counts, highest
        for i in over.rows:
            counts[i] += 1
        for j in over.columns:
            highest[j] += 1


def _differentiate(
    flat: Flat, variables: Sequence[Unknown], equations: Sequence[Equation], counts: Sequence[int]
) -> list[list[SX]]:
    """Each equation's residual, then its derivatives."""
    versions = [[equation.residual] for equation in equations]
    if any(counts):
        symbols = column(
            [flat.time, *(s.value for s in flat.signals), *(s for v in variables for s in v.chain[:-1])]
        )
        rates = column([SX(1), *(s.rate for s in flat.signals), *(s for v in variables for s in v.chain[1:])])
        for level in range(max(counts)):
            rows = [i for i, count in enumerate(counts) if count > level]
            derivatives = rate(column(versions[i][-1] for i in rows), symbols, rates)
            for i, derivative in zip(rows, entries(derivatives), strict=True):
                versions[i].append(derivative)
    return versions


def _check_friction(flat: Flat, merged: Merged, counts: Sequence[int]) -> None:
    """Friction forces jump, so no equation that has one can be differentiated."""
    equations = [equation for equation, count in zip(merged.equations, counts, strict=True) if count]
    found = dependencies(column(e.residual for e in equations), column(f.force for f in flat.frictions))
    if culprits := [flat.frictions[k] for row in found for k in row]:
        raise ModelError(
            f"The friction in {listing(str(f.origin) for f in culprits)} has no inertia behind it, so "
            "nothing decides its speed while it slides. Add an inertia or a mass on each side of it that can "
            f"move. The parts involved are {origins(equations)}."
        )
