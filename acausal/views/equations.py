"""A component's own equations as it writes them, before any assembly."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import casadi
from casadi import SX

from acausal.language.component import Component
from acausal.language.expressions import entries, operands
from acausal.language.origin import join
from acausal.language.statements import Energy, Prefer, Report, Require, When
from acausal.language.symbols import recording, reference_of, time
from acausal.language.tracing import symbolic
from acausal.language.tree import expanded, walk
from acausal.simulation.simulator import building
from acausal.views.markup import Markup, joined, tag
from acausal.views.typeset import INFIX, Applied, Term, Typesetter, call, derivative, named, operator, words

_ENERGY = {"stored": "stored energy", "lost": "lost power", "supplied": "supplied power"}


class Written(NamedTuple):
    """A `<math>` element for each statement, and the reported quantities."""

    lines: list[Markup]
    reports: list[Report]


def written(component: Component) -> Written:
    """What `equations` yields while no port is connected."""
    with building:
        part = expanded(component)
        notes = _Notes({id(inner): path for path, inner in walk(part)})
        token = recording.set(notes)
        try:
            with symbolic():
                items = list(part.equations())
        finally:
            recording.reset(token)
        statements = [pieces for item in items for pieces in _statements(item)]
        typeset = Typesetter([p for pieces in statements for p in pieces if isinstance(p, SX)], notes.meaning)
        lines = [
            joined(typeset(p).markup if isinstance(p, SX) else p for p in pieces) for pieces in statements
        ]
        lines += [
            joined([words("and " if k else "where "), line]) for k, line in enumerate(typeset.definitions)
        ]
    reports = [item for item in items if isinstance(item, Report)]
    return Written([tag("math", line, displaystyle="true") for line in lines], reports)


def _statements(item: Any) -> Iterator[list[SX | Markup]]:
    """Lines of expressions and of the words between them."""
    if isinstance(item, Energy):
        yield [words(_ENERGY[item.kind]), operator("="), item.value]
    elif isinstance(item, Require):
        yield [words("require "), item.condition]
    elif isinstance(item, Prefer):
        yield from ([words("prefer at the start: "), *line] for line in _statements(item.equation))
    elif isinstance(item, When):
        line: list[SX | Markup] = [words("stop when " if item.stops else "when "), item.condition]
        for k, (target, value) in enumerate(item.resets):
            line += [words(",  " if k else ":  "), target, operator("←"), value]
        yield [*line, words(f"   ({item.name})")]
    elif not isinstance(item, Report):
        for equation in entries(SX(item)):
            if equation.is_op(casadi.OP_EQ):
                left, right = operands(equation)
                yield [*_apart(left), operator("="), *_apart(right)]
            else:
                yield [equation]


def _apart(side: SX) -> list[SX | Markup]:
    """A side of an equation, which needs parentheses if it is a comparison itself."""
    compares = any(side.is_op(op) for op in (*INFIX, casadi.OP_NOT))
    return [operator("("), side, operator(")")] if compares else [side]


class _Notes:
    """Stands in for the assembler's recorder, and leaves each operator as one symbol."""

    def __init__(self, paths: dict[int, str]) -> None:
        self._paths = paths
        self._operators: dict[int, tuple[SX, Applied]] = {}

    def meaning(self, symbol: SX) -> Term | Applied:
        if symbol.element_hash() in self._operators:
            return self._operators[symbol.element_hash()][1]
        if symbol.element_hash() == time.element_hash():
            return Term(tag("mi", "t"))
        source = reference_of(symbol)
        return named(join(self._paths.get(id(source.owner), ""), source.name) if source else str(symbol))

    def _symbol(self, applied: Applied) -> SX:
        symbol = SX.sym("operator")
        self._operators[symbol.element_hash()] = symbol, applied
        return symbol

    def derivative(self, expression: SX) -> SX:
        return self._symbol(Applied([expression], lambda terms: derivative(terms[0])))

    def friction(self, speed: SX, sliding: tuple[SX, SX], static: tuple[SX, SX], name: str) -> SX:
        def same(a: SX, b: SX) -> bool:
            return a.element_hash() == b.element_hash()

        limits = [sliding] if all(map(same, sliding, static, strict=True)) else [sliding, static]
        shown = [a if same(a, b) else self._called("", [a, b]) for a, b in limits]
        return self._called("friction", [speed, *shown])

    def lookup(self, table: Any, arguments: list[SX]) -> SX:
        return self._called(table.name or "table", arguments)

    def no_event(self, expression: SX) -> SX:
        return expression

    def _called(self, function: str, arguments: list[SX]) -> SX:
        return self._symbol(Applied(arguments, functools.partial(call, function)))
