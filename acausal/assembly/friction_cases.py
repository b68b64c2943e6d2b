"""Parameter values that change what a friction element can do: an infinite limit, or a speed that cancels.

Each function also returns expressions of the parameters, which are zero where its answer no longer holds.
"""

from collections.abc import Sequence

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.flat import Constant
from acausal.assembly.numeric import evaluate
from acausal.language.expressions import column, dependencies, entries

_CANCELLED = 1e-12  # A ratio of speeds below this is round-off.


def _others(expressions: SX, parameters: SX) -> SX:
    return column(casadi.Function("free", [parameters], [expressions], {"allow_free": True}).free_sx())


def blocking(limits: SX, constants: Sequence[Constant], values: np.ndarray) -> tuple[SX, list[SX]]:
    """The limits, with the number infinity for each that a parameter makes infinite."""
    unbounded = [k for k, constant in enumerate(constants) if constant.range.infinite]
    rows = dependencies(limits, column(constants[k].symbol for k in unbounded))
    used = sorted({unbounded[k] for row in rows for k in row})
    conditions = [(casadi.fabs(constants[k].symbol) < 1e300) != float(np.isinf(values[k])) for k in used]
    if np.isinf(values[used]).any():
        parameters = column(constant.symbol for constant in constants)
        others = _others(limits, parameters)
        sizes = evaluate(
            casadi.Function("limits", [parameters, others], [limits]), values, np.ones(others.numel())
        )
        rewritten = zip(entries(limits), rows, sizes[0], strict=True)
        limits = column(np.inf if row and size == np.inf else limit for limit, row, size in rewritten)
    return limits, conditions


def immobile(speeds: SX, states: SX, parameters: SX, values: np.ndarray) -> tuple[set[int], list[SX]]:
    """The speeds from which all states cancel, such as that of a clutch across a rigid path."""
    if not states.numel():
        return set(), []
    slopes = casadi.jacobian(speeds, states)
    sizes = casadi.densify(casadi.sum2(casadi.fabs(slopes)))
    varying = dependencies(sizes, _others(sizes, parameters))
    rows = [i for i in sorted(set(slopes.sparsity().row())) if not varying[i]]
    moves = column(size > _CANCELLED for size in entries(sizes[rows, 0]))
    found = evaluate(casadi.Function("moves", [parameters], [moves]), values)[0]
    pairs = zip(entries(moves), found.tolist(), strict=True)
    conditions = [move == now for move, now in pairs if not move.is_constant()]
    return {i for i, now in zip(rows, found, strict=True) if not now}, conditions
