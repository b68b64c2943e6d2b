"""Keeps the branch of an `if_else` that is not chosen finite.

Its value is dropped, but a reverse derivative multiplies it by zero, and zero times infinity is NaN.
"""

from collections.abc import Sequence

import casadi
from casadi import SX

from acausal.language.expressions import rewrite

# For each operation that can be singular: which operand decides that, and a harmless value for it.
_HARMLESS = {
    casadi.OP_DIV: (1, 1.0),
    **dict.fromkeys((casadi.OP_INV, casadi.OP_SQRT, casadi.OP_LOG, casadi.OP_LOG1P), (0, 1.0)),
    **dict.fromkeys((casadi.OP_POW, casadi.OP_CONSTPOW, casadi.OP_HYPOT, casadi.OP_ATAN2), (0, 1.0)),
    **dict.fromkeys((casadi.OP_ASIN, casadi.OP_ACOS, casadi.OP_ATANH, casadi.OP_EXP), (0, 0.0)),
}


def with_safe_branches(expression: SX) -> SX:
    def visit(node: SX, operands: Sequence[SX]) -> SX | None:
        if not node.is_op(casadi.OP_IF_ELSE_ZERO):
            return None
        return SX.binary(casadi.OP_IF_ELSE_ZERO, operands[0], _safe(operands[1], operands[0]))

    return rewrite(expression, visit)


def _safe(branch: SX, chosen: SX) -> SX:
    def visit(node: SX, operands: Sequence[SX]) -> SX | None:
        k, value = _HARMLESS.get(node.op(), (None, 0.0))
        if k is None or operands[k].is_constant():
            return None
        new = [*operands[:k], casadi.if_else(chosen, operands[k], value), *operands[k + 1 :]]
        return SX.unary(node.op(), new[0]) if len(new) == 1 else SX.binary(node.op(), new[0], new[1])

    return rewrite(branch, visit)
