"""Keeps an equation's derivatives finite where its value is.

A derivative multiplies by zero what the value drops, and zero times infinity is NaN. That happens in the
branch of an `if_else` that is not chosen, in the logistic function far out, and in a root at zero.
"""

from collections.abc import Sequence

import casadi
from casadi import SX

from acausal.language.expressions import operands, operations, rebuilt, rewrite

# For each operation that can be singular: which operand decides that, and a harmless value for it.
_HARMLESS = {
    casadi.OP_DIV: (1, 1.0),
    **dict.fromkeys((casadi.OP_INV, casadi.OP_SQRT, casadi.OP_LOG, casadi.OP_LOG1P), (0, 1.0)),
    **dict.fromkeys((casadi.OP_POW, casadi.OP_CONSTPOW, casadi.OP_HYPOT, casadi.OP_ATAN2), (0, 1.0)),
    **dict.fromkeys((casadi.OP_ASIN, casadi.OP_ACOS, casadi.OP_ATANH, casadi.OP_EXP), (0, 0.0)),
}
EXPONENTIALS = {casadi.OP_EXP, casadi.OP_EXPM1, casadi.OP_COSH, casadi.OP_SINH}
_DIVISIONS = {casadi.OP_DIV, casadi.OP_INV}
_GROWING = {casadi.OP_ADD, casadi.OP_SUB, casadi.OP_MUL, casadi.OP_TWICE, casadi.OP_SQ}
_CORNERS = {casadi.OP_FABS, casadi.OP_FMIN, casadi.OP_FMAX, casadi.OP_IF_ELSE_ZERO}
ROOTS = {casadi.OP_SQRT, casadi.OP_HYPOT, casadi.OP_POW, casadi.OP_CONSTPOW, casadi.OP_ASIN, casadi.OP_ACOS}
_TINY, _EDGE = 1e-100, 1e-8
_MAX_EXPONENT = 300  # Overflow is at 709, and a square and a derivative need room.


def kept_finite(expression: SX) -> SX:
    used = operations(expression)
    if not used.isdisjoint(EXPONENTIALS) and _only_divides_by_exponentials(expression):
        expression = rewrite(expression, _capped)
    return expression if used.isdisjoint(ROOTS) else rewrite(expression, _at_the_edge)


def _only_divides_by_exponentials(expression: SX) -> bool:
    """Whether each exponential makes a divisor huge as it grows, so that its size then no longer matters."""

    def grows(node: SX) -> bool:
        if node.op() in EXPONENTIALS:
            return operations(node.dep(0)).isdisjoint(EXPONENTIALS)
        inner = [operand for operand in operands(node) if not operations(operand).isdisjoint(EXPONENTIALS)]
        return node.op() in _GROWING and len(inner) == 1 and grows(inner[0])

    def without_such_divisors(node: SX, new: Sequence[SX]) -> SX | None:
        dropped = node.op() in _DIVISIONS and grows(new[-1])
        return rebuilt(node, [*new[:-1], SX(2)]) if dropped else None

    return operations(rewrite(expression, without_such_divisors)).isdisjoint(EXPONENTIALS)


def _capped(node: SX, new: Sequence[SX]) -> SX | None:
    if node.op() not in EXPONENTIALS:
        return None
    size = casadi.fabs(new[0]) if node.op() in (casadi.OP_COSH, casadi.OP_SINH) else new[0]
    return rebuilt(node, [casadi.if_else(size > _MAX_EXPONENT, casadi.sign(new[0]) * _MAX_EXPONENT, new[0])])


def _at_the_edge(node: SX, new: Sequence[SX]) -> SX | None:
    """Give a root finite slopes at zero, and a value just beyond, where a step to an event must end."""
    if node.op() not in ROOTS:
        return None
    if node.is_op(casadi.OP_HYPOT):
        return casadi.hypot(new[0] + _TINY, new[1])
    if node.is_op(casadi.OP_SQRT) and _is_squares(node.dep(0)):
        return casadi.sqrt(new[0] + _TINY**2)
    base, power = new[0], new[1] if len(new) > 1 else SX(0.5)
    if node.op() in (casadi.OP_ASIN, casadi.OP_ACOS):
        depth, inside, edge = 1 - casadi.fabs(base), 0, rebuilt(node, [casadi.sign(base)])
    else:
        depth, inside, edge = base, 1, SX(0)
    # The slope at the very edge is truly infinite, unless the power is high or the base turns there.
    closed = SX(1) if operations(base) & _CORNERS or _is_squares(node.dep(0)) else power > 1
    beyond = casadi.logic_or(depth < 0, (depth == 0) * closed) * (depth > -_EDGE)
    beyond *= (power > 0) * (power != casadi.floor(power))
    base = casadi.if_else(beyond, inside, base if power.is_constant() else base + _TINY * (power >= 1))
    return casadi.if_else(beyond, edge, rebuilt(node, [base, *new[1:]]))


def _is_squares(node: SX) -> bool:
    """Whether it is a weighted sum of squares."""
    if node.is_op(casadi.OP_ADD):
        return all(map(_is_squares, operands(node)))
    found = factors(node)
    varying = [factor.element_hash() for factor in found if not factor.is_constant()]
    return len(set(varying)) < len(varying) or len(found) > 1 and any(map(_is_squares, found))


def factors(node: SX) -> list[SX]:
    """The factors of a product. A divisor or a doubling counts as the factor 1."""
    if node.op() in (casadi.OP_DIV, casadi.OP_TWICE):
        return [*factors(node.dep(0)), SX(1)]
    if node.is_op(casadi.OP_SQ):
        return 2 * operands(node)
    return (
        [f for operand in operands(node) for f in factors(operand)] if node.is_op(casadi.OP_MUL) else [node]
    )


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
