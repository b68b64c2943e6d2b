"""Keeps finite what an equation drops: the branch of an `if_else` that is not chosen, and a huge divisor.

A derivative multiplies such a value by zero, and zero times infinity is NaN.
"""

from collections.abc import Sequence

import casadi
from casadi import SX

from acausal.language.expressions import column, every_node, operands, operations, rebuilt, rewrite

# For each operation that can be singular: which operand decides that, and a harmless value for it.
_HARMLESS = {
    casadi.OP_DIV: (1, 1.0),
    **dict.fromkeys((casadi.OP_INV, casadi.OP_SQRT, casadi.OP_LOG, casadi.OP_LOG1P), (0, 1.0)),
    **dict.fromkeys((casadi.OP_POW, casadi.OP_CONSTPOW, casadi.OP_HYPOT, casadi.OP_ATAN2), (0, 1.0)),
    **dict.fromkeys((casadi.OP_ASIN, casadi.OP_ACOS, casadi.OP_ATANH, casadi.OP_EXP), (0, 0.0)),
}
_EXPONENTIALS = {casadi.OP_EXP, casadi.OP_EXPM1, casadi.OP_COSH, casadi.OP_SINH}
_DIVISIONS = {casadi.OP_DIV, casadi.OP_INV}
_MAX_EXPONENT = 600  # Overflow is at 709, and a derivative needs some room.


def without_overflow(expression: SX) -> SX:
    """Cap the exponentials of an equation that divides by one, as the logistic function does."""
    if operations(expression).isdisjoint(_EXPONENTIALS):
        return expression
    divisors = column(operands(node)[-1] for node in every_node(expression) if node.op() in _DIVISIONS)
    if operations(divisors).isdisjoint(_EXPONENTIALS):
        return expression

    def visit(node: SX, new: Sequence[SX]) -> SX | None:
        if node.op() not in _EXPONENTIALS:
            return None
        # fmin would turn NaN into a number.
        return rebuilt(
            node,
            [
                casadi.if_else(
                    casadi.fabs(new[0]) > _MAX_EXPONENT, casadi.sign(new[0]) * _MAX_EXPONENT, new[0]
                )
            ],
        )

    return rewrite(expression, visit)


def with_safe_branches(expression: SX) -> SX:
    used = operations(expression)
    if casadi.OP_IF_ELSE_ZERO not in used or used.isdisjoint(_HARMLESS):
        return expression
    always = _unconditional(expression)
    shared: set[int] = set()

    def visit(node: SX, new: Sequence[SX]) -> SX:
        branches = node.is_op(casadi.OP_IF_ELSE_ZERO)
        result = rebuilt(node, [new[0], _safe(new[1], new[0], shared)] if branches else new)
        if node.element_hash() in always:
            shared.add(result.element_hash())
        return result

    return rewrite(expression, visit)


def _unconditional(expression: SX) -> set[int]:
    """The nodes that count whichever branches are chosen, and so need no guard."""
    found, stack = set(), [expression]
    while stack:
        node = stack.pop()
        if node.element_hash() not in found:
            found.add(node.element_hash())
            stack += operands(node)[: 1 if node.is_op(casadi.OP_IF_ELSE_ZERO) else None]
    return found


def _safe(branch: SX, chosen: SX, shared: set[int]) -> SX:
    def visit(node: SX, new: Sequence[SX]) -> SX | None:
        if node.element_hash() in shared:
            return node
        k, value = _HARMLESS.get(node.op(), (None, 0.0))
        if k is None or new[k].is_constant():
            return None
        return rebuilt(node, [*new[:k], casadi.if_else(chosen, new[k], value), *new[k + 1 :]])

    return rewrite(branch, visit)
