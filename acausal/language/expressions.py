"""Small tools for CasADi expression graphs."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, cast

import casadi
from casadi import SX

type Expression = Any
"""A `casadi.SX` inside equations, and plain data outside assembly."""

_LEAVES = casadi.OP_CONST, casadi.OP_PARAMETER
_WRAPPED = SX, casadi.Function


def handle(value: Any) -> Any:
    """What to pass to CasADi for a value. It reads an object's pointer far faster than the object."""
    return value.this if type(value) in _WRAPPED else value


# `SX.binary` skips the overload search behind Python's operators, which is most of their cost.
def add(a: SX, b: SX) -> SX:
    return SX.binary(casadi.OP_ADD, handle(a), handle(b))


def subtract(a: SX, b: SX) -> SX:
    return SX.binary(casadi.OP_SUB, handle(a), handle(b))


def multiply(a: SX, b: SX) -> SX:
    return SX.binary(casadi.OP_MUL, handle(a), handle(b))


def divide(a: SX, b: SX) -> SX:
    return SX.binary(casadi.OP_DIV, handle(a), handle(b))


def negate(a: SX) -> SX:
    return SX.unary(casadi.OP_NEG, handle(a))


def is_scalar(value: Any) -> bool:
    """Whether `value` is an `SX` of one entry, which is not a structural zero."""
    return isinstance(value, SX) and value.is_scalar(True)


def column(items: Iterable[Expression]) -> SX:
    """A dense column, also when there are no items."""
    entries = [handle(item) for item in items]
    joined = casadi.vcat(entries) if entries else SX(0, 1)
    joined = joined if isinstance(joined, SX) else SX(joined)
    return joined if joined.is_dense() else casadi.densify(joined)


def entries(vector: SX) -> list[SX]:
    """The scalars of a vector, structural zeros included."""
    return cast("list[SX]", list(vector.elements()))


def symbols_in(expression: Expression) -> list[SX]:
    if not isinstance(expression, SX):
        return []
    return [expression] if expression.is_scalar() and expression.is_symbolic() else casadi.symvar(expression)


def symbols_beside(expressions: SX, known: SX) -> SX:
    """A column of the symbols in the expressions that are not among `known`."""
    return column(casadi.Function("free", [known], [expressions], {"allow_free": True}).free_sx())


def replace(expression: SX, old: SX, new: SX) -> SX:
    """Substitute one column of symbols, either of which may be empty."""
    return casadi.substitute(expression, old, new) if old.numel() and expression.numel() else expression


def dependencies(expressions: SX, symbols: SX) -> list[list[int]]:
    """For each expression, the positions of the symbols in it."""
    if not (symbols.numel() and expressions.numel()):
        return [[] for _ in range(expressions.numel())]
    starts, positions = casadi.jacobian_sparsity(expressions, symbols).get_crs()
    return [positions[a:b] for a, b in itertools.pairwise(starts)]


def rate(expressions: SX, symbols: SX, rates: SX) -> SX:
    """The time derivative of expressions whose symbols change at the given rates."""
    if not (symbols.numel() and expressions.numel()):
        return SX.zeros(expressions.numel())
    return casadi.densify(casadi.jtimes(expressions, symbols, rates))


def total_jacobian(expressions: SX, symbols: SX, residuals: SX, unknowns: SX) -> SX:
    """The Jacobian in `symbols`, with the `unknowns` following so that the `residuals` stay zero."""
    jacobian = casadi.jacobian(expressions, symbols)
    if unknowns.numel() and casadi.depends_on(expressions, unknowns):
        response = casadi.solve(casadi.jacobian(residuals, unknowns), casadi.jacobian(residuals, symbols))
        jacobian -= casadi.jacobian(expressions, unknowns) @ response
    return jacobian


def operands(node: SX) -> list[SX]:
    """A node's operands. The output of a function call counts as the call itself."""
    source = node.dep(0) if node.is_output() else node
    return [source.dep(i) for i in range(source.n_dep())]


def nodes(expression: SX, seen: set[int] | dict[int, Any]) -> Iterator[SX]:
    """Walk a scalar, operands first, past the nodes in `seen`. The caller adds each node it gets."""
    stack = [(expression, False)]
    while stack:
        node, expanded = stack.pop()
        if node.element_hash() in seen:
            continue
        if expanded or node.is_leaf():
            yield node
        else:
            stack.append((node, True))
            stack.extend((operand, False) for operand in operands(node))


def every_node(expression: SX) -> Iterator[SX]:
    seen: set[int] = set()
    for node in nodes(expression, seen):
        seen.add(node.element_hash())
        yield node


def as_function(expressions: SX) -> casadi.Function:
    """A function to inspect. Its symbols are all free."""
    return casadi.Function("inspected", [], [expressions], {"allow_free": True})


def instructions(function: casadi.Function) -> list[int]:
    """The operation of each of a function's steps."""
    pointer = handle(function)
    return [casadi.Function.instruction_id(pointer, k) for k in range(function.n_instructions())]


def operations(expressions: SX) -> set[int]:
    return set(instructions(as_function(expressions)))


def rows_with(expressions: SX, wanted: Collection[int]) -> list[int]:
    """The positions in a dense column of the expressions that have one of the `wanted` operations."""
    function, rows = as_function(expressions), []
    marked: set[int] = set()  # The work slots that hold such an expression at this step.
    for step, operation in enumerate(instructions(function)):
        if operation in wanted:
            marked.update(function.instruction_output(step))
        elif not marked:
            continue
        elif operation == casadi.OP_OUTPUT:
            if function.instruction_input(step)[0] in marked:
                rows.append(function.instruction_output(step)[1])
        elif operation in _LEAVES or marked.isdisjoint(function.instruction_input(step)):
            marked.difference_update(function.instruction_output(step))
        else:
            marked.update(function.instruction_output(step))
    return rows


def inline(symbols: SX, values: SX) -> SX:
    """The values of a column of definitions, each free of the symbols defined before it."""
    if not symbols.numel():
        return SX(0, 1)
    if not as_function(values).find_functions(0):
        return casadi.substitute_inplace([symbols], [values], [], False)[0][0]
    # substitute_inplace turns function calls into NaN, so the definitions that have one come afterwards.
    late = rows_with(values, {casadi.OP_CALL})
    early = sorted(set(range(values.numel())) - set(late))
    result, waiting = column([values]), symbols[late]
    if early:
        result[early] = inline(symbols[early], values[early])
        result[late] = replace(result[late], symbols[early], result[early])
    while casadi.depends_on(result[late], waiting):
        result[late] = replace(result[late], waiting, result[late])
    return replace(result, waiting, result[late])


def rewrite(expression: SX, visit: Callable[[SX, Sequence[SX]], SX | None]) -> SX:
    """Rebuild a scalar. `visit` gets each node and its new operands, and returns a new node or None."""
    done: dict[int, SX] = {}
    for node in nodes(expression, done):
        new = [done[operand.element_hash()] for operand in operands(node)]
        result = visit(node, new)
        done[node.element_hash()] = rebuilt(node, new) if result is None else result
    return done[expression.element_hash()]


def rebuilt(node: SX, new: Sequence[SX]) -> SX:
    """A node's operation on new operands."""
    if all(a.element_hash() == b.element_hash() for a, b in zip(operands(node), new, strict=True)):
        return node
    if node.is_output():
        function = node.dep(0).which_function()
        arguments, position = [], 0
        for i in range(function.n_in()):
            count = function.nnz_in(i)
            arguments.append(SX(function.sparsity_in(i), column(new[position : position + count])))
            position += count
        return column(output.nz[:] for output in function.call(arguments))[node.which_output()]
    return SX.unary(node.op(), new[0]) if len(new) == 1 else SX.binary(node.op(), new[0], new[1])
