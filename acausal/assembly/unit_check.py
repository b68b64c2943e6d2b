"""Checks that both sides of every equation, and all terms of every sum, are in one unit.

A name without a unit is a plain number in its own part's equations, and takes any unit elsewhere, as a
signal must. A number written in an equation takes any unit, apart from factors such as 2, 1/2 and pi.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import casadi
from casadi import SX

from acausal.assembly.flat import Flat, Friction, Lookup
from acausal.errors import ModelError, listing
from acausal.language.expressions import nodes, operands, symbols_in
from acausal.language.origin import Origin, join
from acausal.language.units import parse, registry

Unit = Any
"""A pint unit, or None for what takes any unit."""

_MOST_FAULTS = 20
_PLAIN_FACTORS = {0.5, 1.0, 2.0, math.pi / 2, math.pi, 2 * math.pi}


def _operations(names: str) -> set[int]:
    return {getattr(casadi, f"OP_{name}") for name in names.split()}


_ALIKE = _operations("ADD SUB FMIN FMAX FMOD REMAINDER HYPOT")
_COMPARING = _operations("LT LE EQ NE ATAN2")
_KEEPING = _operations("NEG FABS TWICE FLOOR CEIL COPYSIGN")
_LOGICAL = _operations("SIGN NOT AND OR")
_POWERS = {casadi.OP_SQ: 2.0, casadi.OP_SQRT: 0.5, casadi.OP_INV: -1.0}


def check_units(flat: Flat) -> None:
    """Raise one error that names every line whose units disagree."""
    faults = list(_Checker(flat).faults().values())
    if faults:
        more = [f"and {len(faults) - _MOST_FAULTS} more lines."] if len(faults) > _MOST_FAULTS else []
        raise ModelError("\n".join(["The units do not agree:", *faults[:_MOST_FAULTS], *more]))


@functools.cache
def _same(a: Unit, b: Unit) -> bool:
    """Millimetres and metres differ too, since values are kept in their declared units."""
    factors = (registry().get_root_units(unit)[0] for unit in (a, b))
    return a.dimensionality == b.dimensionality and math.isclose(*factors)


def _shown(unit: Unit) -> str:
    return f"{unit:~C}".replace("**", "^") or "a plain number"


class _Mismatch(Exception):
    pass


def _common(units: Sequence[Unit], verb: str) -> Unit:
    first, *others = [unit for unit in units if unit is not None] or [None]
    for other in others:
        if not _same(first, other):
            raise _Mismatch(f"{verb} {_shown(first)} and {_shown(other)}")
    return first


def _result(node: SX, units: list[Unit]) -> Unit:
    """The unit of an operation, from those of its operands."""
    operation, plain = node.op(), parse("")
    if node.is_output():
        return None
    if operation in _ALIKE:
        return _common(units, "combines")
    if operation in _COMPARING:
        _common(units, "compares")
    elif operation in _KEEPING or operation == casadi.OP_IF_ELSE_ZERO:
        return units[operation == casadi.OP_IF_ELSE_ZERO]
    elif operation in (casadi.OP_MUL, casadi.OP_DIV):
        a, b = (
            plain if factor.is_constant() and abs(float(factor)) in _PLAIN_FACTORS else unit
            for factor, unit in zip(operands(node), units, strict=True)
        )
        return None if a is None or b is None else a * b if operation == casadi.OP_MUL else a / b
    elif operation in _POWERS:
        return None if units[0] is None else units[0] ** _POWERS[operation]
    elif operation in (casadi.OP_POW, casadi.OP_CONSTPOW):
        _need_plain(units[1], "as an exponent")
        if units[0] is not None and node.dep(1).is_constant():
            return units[0] ** float(node.dep(1))
        return plain if units[0] is not None and _same(units[0], plain) else None
    elif operation not in _LOGICAL:
        _need_plain(units[0], "in a function such as sin, exp or tanh")
    return plain


def _need_plain(unit: Unit, use: str) -> None:
    if unit is not None and not _same(unit, parse("")):
        raise _Mismatch(f"uses {_shown(unit)} {use}, where only a plain number fits")


class _Checker:
    def __init__(self, flat: Flat) -> None:
        self.flat, self.found = flat, dict[tuple, str]()
        self.declared: dict[int, tuple[str, str, str, int]] = {}  # path, part, unit, order of derivative
        self.derived: dict[int, Callable[[], Unit]] = {}  # Symbols of operators, whose units follow.
        self.by_path = {c.path: c.range.unit for c in flat.constants}
        for c in flat.constants:
            self.declared[c.symbol.element_hash()] = c.path, c.path.rpartition(".")[0], c.range.unit, 0
        for mode in flat.modes:
            self.declared[mode.symbol.element_hash()] = mode.path, mode.path.rpartition(".")[0], "", 0
        self.declared[flat.time.element_hash()] = "time", "", "s", 0
        for u in flat.unknowns:
            for order, symbol in enumerate(u.chain):
                if u.role != "helper":
                    self.declared[symbol.element_hash()] = u.path, u.part, u.unit, order
                elif order:
                    self._derive(symbol, self._of_rate, u.chain[order - 1])
        for f in flat.frictions:
            self._derive(f.force, self._of_friction, f)
        for lookup in flat.lookups:
            self._derive(lookup.result, self._of_table, lookup)
        for e in flat.equations:
            if e.kind == "helper":
                waiting = (s for s in symbols_in(e.residual) if not self._knows(s))
                for symbol in list(waiting):
                    self._derive(symbol, self._of_helper, symbol, e.residual, e.origin)

    def _knows(self, symbol: SX) -> bool:
        return symbol.element_hash() in self.declared or symbol.element_hash() in self.derived

    def _derive(self, symbol: SX, rule: Callable[..., Unit], *arguments: Any) -> None:
        self.derived[symbol.element_hash()] = functools.cache(lambda: rule(*arguments))

    def _of_rate(self, symbol: SX) -> Unit:
        unit = self._of_symbol(symbol, None)
        return None if unit is None else unit / parse("s")

    def _of_helper(self, symbol: SX, residual: SX, origin: Origin) -> Unit:
        return self._check([residual], origin, origin.path, free=symbol)

    def _of_friction(self, f: Friction) -> Unit:
        return self._check([*f.sliding, *f.static], f.origin, f.origin.path, "has friction limits in")

    def _of_table(self, lookup: Lookup) -> Unit:
        names = self.flat.groups.get(join(lookup.origin.path, lookup.table.name), ([], None))[0]
        return parse(self.by_path[names[0]]) if names and self.by_path[names[0]] else None

    def _of_symbol(self, symbol: SX, part: str | None) -> Unit:
        key = symbol.element_hash()
        if key not in self.declared:
            return self.derived[key]() if key in self.derived else None
        path, owner, unit, order = self.declared[key]
        try:
            return _per_second(unit, order) if unit or owner == part else None
        except ModelError as error:
            self.found.setdefault((unit,), f"- {path}: {error}")
            return None

    def _of(self, expression: SX, part: str | None, free: SX | None) -> Unit:
        done: dict[int, Unit] = {} if free is None else {free.element_hash(): None}
        for node in nodes(expression, done):
            if node.is_leaf():
                unit = None if node.is_constant() else self._of_symbol(node, part)
            else:
                unit = _result(node, [done[operand.element_hash()] for operand in operands(node)])
            done[node.element_hash()] = unit
        return done[expression.element_hash()]

    def _check(
        self,
        expressions: Sequence[SX],
        origin: Origin,
        part: str | None,
        verb: str = "combines",
        wanted: str | None = None,
        free: SX | None = None,
    ) -> Unit:
        """The one unit of `expressions`, in which the names of `part` that have no unit are plain numbers."""
        try:
            units = [self._of(expression, part, free) for expression in expressions]
            return _common([parse(wanted), *units] if wanted else units, verb)
        except _Mismatch as mismatch:
            names = (self.declared.get(s.element_hash()) for e in expressions for s in symbols_in(e))
            bare = [name[0] for name in names if name and name[1] == part and not name[2]]
            hint = f" No unit is declared for {listing(bare)}." if bare else ""
            self.found.setdefault((origin.place, str(mismatch)), f"- {origin} {mismatch}.{hint}")
            return None

    def _statements(self) -> Iterator[tuple]:
        flat = self.flat
        for e in (*flat.equations, *flat.preferences):
            if e.kind == "connection":
                yield symbols_in(e.residual), e.origin, None, "connects"
            elif e.kind != "helper":
                yield [e.residual], e.origin, e.origin.path if e.kind == "own" else None
        for lookup in flat.lookups:
            yield from (([argument], lookup.origin, lookup.origin.path) for argument in lookup.arguments)
        for event in (*flat.events, *flat.checks):
            yield [event.condition], event.origin, event.origin.path
            yield from ((pair, event.origin, event.origin.path, "resets between") for pair in event.resets)
        for c in flat.constants:
            if c.formula is not None:
                origin = flat.parts[c.path.rpartition(".")[0]].origin._replace(path=c.path)
                yield [c.symbol, c.formula], origin, None, "and its value are in"
        for path, part in flat.parts.items():
            for kind, unit in ("stored", "J"), ("lost", "W"), ("supplied", "W"):
                verb = f"needs one unit for {kind}(), but has"
                yield from (([e.residual], e.origin, path, verb, unit) for e in getattr(part, kind))

    def faults(self) -> dict[tuple, str]:
        for unit in self.derived.values():
            unit()
        for statement in self._statements():
            self._check(*statement)
        return self.found


@functools.cache
def _per_second(unit: str, order: int) -> Unit:
    return parse(unit) / parse("s") ** order if order else parse(unit)
