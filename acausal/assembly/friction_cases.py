"""Parameter values that change what a friction element can do: an infinite limit, a speed that cancels,
or locks that repeat each other.

Each function also returns expressions of the parameters, which are zero where its answer no longer holds.
"""

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.elimination import coefficients, eliminate
from acausal.assembly.flat import Flat
from acausal.assembly.numeric import evaluate, evaluate_rows
from acausal.errors import ModelError
from acausal.language.expressions import column, dependencies, entries, every_node, symbols_beside

_CANCELLED = 1e-12  # A ratio of speeds below this is round-off.
_SINGULAR = 1e11  # The condition number from which locks count as repeating each other.


def blocking(limits: SX, flat: Flat, values: np.ndarray) -> tuple[SX, list[SX]]:
    """The limits, with the number infinity for each that a parameter makes infinite.

    They are all elements' first limits, then all their second ones, and so on.
    """
    constants, parameters = flat.constants, flat.parameters
    unbounded = [k for k, constant in enumerate(constants) if constant.range.infinite]
    rows = dependencies(limits, column(constants[k].symbol for k in unbounded))
    used = sorted({unbounded[k] for row in rows for k in row})
    conditions = [(casadi.fabs(constants[k].symbol) < 1e300) != float(np.isinf(values[k])) for k in used]
    others = symbols_beside(limits, parameters)
    points = np.arange(8)[:, None] >> np.arange(others.numel()) % 3 & 1  # as the switches can be
    sizes = evaluate_rows(casadi.Function("limits", [parameters, others], [limits]), values, points)[0]
    found = entries(limits)
    for i in np.flatnonzero((sizes == np.inf).any(axis=0)).tolist():
        if not dependencies(found[i], others)[0]:
            found[i] = SX(np.inf)
        elif np.isinf(values[[unbounded[k] for k in rows[i]]]).any() or any(
            map(SX.is_inf, every_node(found[i]))
        ):
            raise ModelError(
                f"A friction limit of {flat.frictions[i % len(flat.frictions)].origin} is infinite, but also "
                "varies. Give it a finite value above any load, or make it math.inf and nothing else."
            )
    return column(found), conditions


def immobile(speeds: SX, states: SX, parameters: SX, values: np.ndarray) -> tuple[set[int], list[SX]]:
    """The speeds from which all states cancel, such as that of a clutch across a rigid path."""
    if not states.numel():
        return set(), []
    slopes = casadi.jacobian(speeds, states)
    sizes = casadi.densify(casadi.sum2(casadi.fabs(slopes)))
    varying = dependencies(sizes, symbols_beside(sizes, parameters))
    rows = [i for i in sorted(set(slopes.sparsity().row())) if not varying[i]]
    moves = column(size > _CANCELLED for size in entries(sizes[rows, 0]))
    found = evaluate(casadi.Function("moves", [parameters], [moves]), values)[0]
    pairs = zip(entries(moves), found.tolist(), strict=True)
    conditions = [move == now for move, now in pairs if not move.is_constant()]
    return {i for i, now in zip(rows, found, strict=True) if not now}, conditions


def redundant(response: SX, parameters: SX, values: np.ndarray) -> tuple[bool, list[SX]]:
    """Whether elements can lock the same motion, given how their accelerations answer to their forces."""
    if symbols_beside(casadi.vec(response.nz[:]), parameters).numel():
        return True, []
    roots, forces = casadi.sqrt(casadi.fabs(casadi.diag(response))), SX.sym("force", response.size1())
    if roots.nnz() < forces.numel():
        return True, []
    elimination = eliminate(coefficients(response @ forces, forces, parameters, values), diagonal=True)
    solution = elimination.solve(entries(roots * np.random.default_rng(0).uniform(1, 2, roots.numel())))
    regular = casadi.norm_1(roots * column(solution[i] for i in range(len(solution)))) < _SINGULAR
    now = bool(evaluate(casadi.Function("regular", [parameters], [regular]), values)[0].item())
    return not now, [] if regular.is_constant() else [regular == float(now)]
