"""Keeps an equation's derivatives finite where its value is.

A derivative multiplies by zero what the value drops, and zero times infinity is NaN. That happens in the
branch of an `if_else` that is not chosen, in the logistic function far out, and in a length at zero.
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
EXPONENTIALS = {casadi.OP_EXP, casadi.OP_EXPM1, casadi.OP_COSH, casadi.OP_SINH}
_DIVISIONS = {casadi.OP_DIV, casadi.OP_INV}
_ROOTS = {casadi.OP_SQRT, casadi.OP_HYPOT, casadi.OP_POW}
_TINY = 1e-100
_MAX_EXPONENT = 600  # Overflow is at 709, and a derivative needs some room.


def kept_finite(expression: SX) -> SX:
    used = operations(expression)
    if casadi.OP_IF_ELSE_ZERO in used and not used.isdisjoint(_HARMLESS):
        expression = _with_safe_branches(expression)
    if not used.isdisjoint(EXPONENTIALS) and _divides_by_exponential(expression):
        expression = rewrite(expression, _capped)
    return expression if used.isdisjoint(_ROOTS) else rewrite(expression, _off_zero)


def _divides_by_exponential(expression: SX) -> bool:
    divisors = column(operands(node)[-1] for node in every_node(expression) if node.op() in _DIVISIONS)
    return not operations(divisors).isdisjoint(EXPONENTIALS)


def _capped(node: SX, new: Sequence[SX]) -> SX | None:
    if node.op() not in EXPONENTIALS:
        return None
    beyond = casadi.fabs(new[0]) > _MAX_EXPONENT  # not by fmin, which would turn NaN into a number
    return rebuilt(node, [casadi.if_else(beyond, casadi.sign(new[0]) * _MAX_EXPONENT, new[0])])


def _off_zero(node: SX, new: Sequence[SX]) -> SX | None:
    """A length, or a power of at least one, has a finite slope at zero, but its formula gives NaN there."""
    if node.is_op(casadi.OP_HYPOT):
        return casadi.hypot(new[0] + _TINY, new[1])
    if node.is_op(casadi.OP_SQRT) and _is_squares(node.dep(0)):
        return casadi.sqrt(new[0] + _TINY**2)
    if node.is_op(casadi.OP_POW) and not new[1].is_constant():
        return (new[0] + _TINY * (new[1] >= 1)) ** new[1]
    return None


def _is_squares(node: SX) -> bool:
    """Whether it is a weighted sum of squares."""
    if node.is_op(casadi.OP_ADD):
        return all(map(_is_squares, operands(node)))
    if node.is_op(casadi.OP_MUL):
        return any(map(_is_squares, operands(node)))
    return (
        node.is_op(casadi.OP_SQ) or node.op() in (casadi.OP_DIV, casadi.OP_TWICE) and _is_squares(node.dep(0))
    )


def _with_safe_branches(expression: SX) -> SX:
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
