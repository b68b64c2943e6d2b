"""The scale of an expression's round-off, which is far above its value where terms cancel."""

import casadi
from casadi import SX

from acausal.language.expressions import column, entries, nodes, operands


def term_sizes(expressions: SX, variables: SX, least: SX) -> SX:
    """Each expression with all terms in `variables` added by their sizes, so that none cancel.

    The size of each variable is its value's plus its entry in `least`.
    """
    pairs = zip(entries(variables), entries(casadi.fabs(variables) + least), strict=True)
    sizes = {symbol.element_hash(): size for symbol, size in pairs}
    moving = set(sizes)
    for expression in entries(expressions):
        for node in nodes(expression, sizes):
            parts, operation, size = operands(node), node.op(), casadi.fabs(node)
            if any(part.element_hash() in moving for part in parts):
                moving.add(node.element_hash())
                first, last = sizes[parts[0].element_hash()], sizes[parts[-1].element_hash()]
                if operation in (casadi.OP_ADD, casadi.OP_SUB, casadi.OP_TWICE):
                    size = first + last
                elif operation in (casadi.OP_NEG, casadi.OP_FABS):
                    size = first
                elif operation == casadi.OP_MUL:
                    size = first * casadi.fabs(parts[1]) + casadi.fabs(parts[0]) * last
                elif operation == casadi.OP_DIV:
                    size = first / casadi.fabs(parts[1])
                elif operation == casadi.OP_IF_ELSE_ZERO:
                    size = casadi.if_else(parts[0], last, 0)
            sizes[node.element_hash()] = size
    keys = (expression.element_hash() for expression in entries(expressions))
    return column(casadi.if_else(sizes[key] < 1e100, sizes[key], 0) if key in moving else 0 for key in keys)
