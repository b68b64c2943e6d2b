"""Keeps steps from passing over a narrow feature that has no event.

The integrator gets the rate of asinh(argument) as a further integrand. That grows as one over the distance
to the feature at the argument's zero, so steps shrink on the way there, however narrow it is.
"""

from itertools import compress

import casadi
from casadi import SX

from acausal.assembly.dae import Dae
from acausal.assembly.finite import factors
from acausal.assembly.switches import CURVES
from acausal.language.expressions import column, dependencies, entries, every_node, operands, rewrite

_WITHOUT_POLES = {
    *(casadi.OP_ADD, casadi.OP_SUB, casadi.OP_MUL, casadi.OP_NEG, casadi.OP_TWICE, casadi.OP_SQ),
    *(casadi.OP_SIN, casadi.OP_COS, casadi.OP_TANH, casadi.OP_ATAN, casadi.OP_SQRT, casadi.OP_HYPOT),
    *(casadi.OP_FABS, casadi.OP_FMIN, casadi.OP_FMAX, casadi.OP_SIGN, casadi.OP_IF_ELSE_ZERO),
    *(casadi.OP_LT, casadi.OP_LE, casadi.OP_EQ, casadi.OP_NE, casadi.OP_NOT, casadi.OP_AND, casadi.OP_OR),
}
_MAX_CLOCK = 1e7  # Times this many widths from zero, such as Unix time, have too much round-off to follow.


def approaches(dae: Dae, origin: SX) -> SX:
    """The integrands for all smooth bumps, and all bends along time or a travel. A run begins at `origin`."""
    arguments = [*entries(dae.resolve(column(dae.bumps))), *_along_travel(dae)]
    if not arguments:
        return SX(0, 1)
    variables, distinct = column([dae.t, dae.x, dae.z, dae.w]), {e.element_hash(): e for e in arguments}
    chosen = column(e for e in distinct.values() if not _may_have_pole(e, variables))
    if not chosen.numel():
        return chosen
    rates = dae.rate(casadi.asinh(chosen))
    clean = casadi.fabs(origin * casadi.densify(casadi.jacobian(chosen, dae.t))) < _MAX_CLOCK
    return SX.binary(casadi.OP_IF_ELSE_ZERO, clean * (casadi.fabs(rates) < 1e300), rates)


def curves(dae: Dae) -> SX:
    """The arguments of the smooth steps in the states: x in tanh(x), exp(x) or x / sqrt(x ** 2 + 1)."""
    equations, variables = column([dae.ode, dae.alg]), column([dae.x, dae.z])
    if not variables.numel() or casadi.is_linear(equations, variables):
        return SX(0, 1)
    found = []
    for node in every_node(casadi.cse(casadi.sum1(equations))):
        if node.op() in CURVES:
            found.append(node.dep(0))
        elif node.is_op(casadi.OP_DIV) and (used := dependencies(node.dep(1), variables))[0]:
            alike = (x for x in factors(node.dep(0)) if dependencies(x, variables) == used)
            widths = ((x, _at_zero(node.dep(1), x)) for x in alike)
            fixed = ((x, width) for x, width in widths if not casadi.depends_on(width, variables))
            found += [x * (width != 0) / (width + (width == 0)) for x, width in fixed]
    return column(compress(found, dependencies(column(found), variables)))


def _at_zero(expression: SX, part: SX) -> SX:
    return rewrite(expression, lambda node, _: SX(0) if node.element_hash() == part.element_hash() else None)


def _along_travel(dae: Dae) -> list[SX]:
    """The bends that follow only time and travels: states whose rates do not answer to themselves."""
    if not dae.bends:
        return []
    bends = dae.resolve(column(dae.bends))
    travels = {i for i, row in enumerate([*dependencies(dae.ode, dae.x), []]) if i not in row}
    rows = zip(entries(bends), dependencies(bends, column([dae.x, dae.t, dae.z])), strict=True)
    return [bend for bend, row in rows if row and travels.issuperset(row)]


def _may_have_pole(argument: SX, variables: SX) -> bool:
    """The integral across a pole would have no end."""
    risky = (node for node in every_node(argument) if not node.is_leaf() and node.op() not in _WITHOUT_POLES)
    inner = column(e for node in risky for e in operands(node)[node.is_op(casadi.OP_DIV) :])
    return bool(inner.numel()) and casadi.depends_on(inner, variables)
