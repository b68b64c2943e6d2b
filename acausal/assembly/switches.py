"""Finds the places where equations switch, and holds each one's outcome in a discrete variable.

Between events the equations are then smooth, no step can pass a switch unseen, and derivatives
account for the switching time. A comparison is held if its equation jumps there, if it is a
condition, or if it follows time. So are the edges of a patch, and the cell of a table.
"""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.continuity import bound_patches, centre_bumps, jumps
from acausal.assembly.finite import EXPONENTIALS, ROOTS, kept_finite, with_safe_branches
from acausal.assembly.flat import Equation, Event, Flat, Lookup, Unknown
from acausal.assembly.recorder import requirement
from acausal.language.expressions import (
    add,
    column,
    dependencies,
    every_node,
    operands,
    rate,
    rewrite,
    rows_with,
    subtract,
    symbols_in,
)
from acausal.language.origin import Origin, join
from acausal.language.table import Table, called_tables

_ROUNDING = {casadi.OP_FLOOR, casadi.OP_CEIL, casadi.OP_FMOD, casadi.OP_REMAINDER}
_JUMPS = {casadi.OP_LT, casadi.OP_LE, casadi.OP_SIGN, casadi.OP_COPYSIGN, casadi.OP_ATAN2, *_ROUNDING}
KINKS = {casadi.OP_FABS, casadi.OP_FMIN, casadi.OP_FMAX}
CURVES = {casadi.OP_TANH, casadi.OP_ERF, casadi.OP_ATAN, *EXPONENTIALS}
_PEAKS = {casadi.OP_SQ, casadi.OP_POW, casadi.OP_CONSTPOW, *CURVES}
_ONE_SIDED = {casadi.OP_LT, casadi.OP_LE, casadi.OP_FMIN, casadi.OP_FMAX}
_BENDS = {casadi.OP_FABS, *_ONE_SIDED, *CURVES}


class Switch(NamedTuple):
    """A held outcome `symbol`, which follows `argument`.

    `locate` gives the outcome, and `margin` the distance to the next one, in terms of the symbol
    `probe`, which stands for the argument. `size` is the scale of the argument's round-off.
    """

    symbol: SX
    argument: SX
    probe: SX
    locate: SX
    margin: SX
    size: SX
    origin: Origin
    kind: Literal["comparison", "cell"]


@dataclass(frozen=True, eq=False)
class Switched:
    unknowns: tuple[Unknown, ...]
    equations: tuple[Equation, ...]
    events: tuple[Event, ...]
    switches: tuple[Switch, ...]
    peaks: tuple[SX, ...]  # Functions of time whose zeros may be the centres of smooth pulses.
    bumps: tuple[SX, ...]  # Functions of variables whose zeros may be the centres of smooth bumps.
    bends: tuple[SX, ...]  # Functions at whose zeros an equation turns, but is not switched.
    replaced: Mapping[str, SX]
    kinks: bool


def hold_switches(
    flat: Flat, values: Sequence[float], expressions: Mapping[str, SX], smooth: bool, kinks: bool = False
) -> Switched:
    """`expressions` replace those of inputs. `smooth` holds nothing, and `kinks` every corner too."""
    return _Holder(flat, values, smooth, kinks).run(expressions)


class _Holder:
    def __init__(self, flat: Flat, values: Sequence[float], smooth: bool, kinks: bool) -> None:
        self.flat, self.smooth, self.kinks = flat, smooth, kinks
        self.unknowns, self.lookups, self.events = list(flat.unknowns), list(flat.lookups), list(flat.events)
        self.switches: list[Switch] = []
        self.peaks: list[SX] = []
        self.bumps: list[SX] = []
        self.bends: list[SX] = []
        self.typical = {c.symbol.element_hash(): v for c, v in zip(flat.constants, values, strict=True)}
        self.whole = {mode.symbol.element_hash() for mode in flat.modes}
        self.held: dict[int, tuple[SX, SX]] = {}
        self.verdicts: dict[tuple, list[bool]] = {}

    def run(self, expressions: Mapping[str, SX]) -> Switched:
        equations = list(self.flat.equations)
        for s in self.flat.signals:
            value = add(s.number, s.value)
            if s.path in expressions:
                value += expressions[s.path]
            elif s.expression is not None and s.uses is not None:
                value += casadi.if_else(s.uses, s.expression, 0)
            equations.append(Equation(subtract(s.variable, value), s.origin, "input"))
        special = _special(equations)
        for i in special:
            equations[i] = equations[i]._replace(
                residual=self._with_lookups(equations[i].residual, equations[i].origin)
            )
        self.before_holding = list(equations)
        for i in special:
            equation = equations[i]
            held = self._held(equation.residual, equation.origin) if equation.switches else equation.residual
            held = with_safe_branches(held)
            if equation.switches and not self.smooth:
                self._note_features(held, equation.origin)
            equations[i] = equation._replace(residual=kept_finite(held))
        equations += [self._table_equation(lookup) for lookup in self.lookups]
        events = [e._replace(condition=self._held(e.condition, e.origin, every=True)) for e in self.events]
        return Switched(
            unknowns=tuple(self.unknowns),
            equations=tuple(equations),
            events=tuple(events),
            switches=tuple(self.switches),
            peaks=tuple(self.peaks),
            bumps=tuple(self.bumps),
            bends=tuple(self.bends),
            replaced=dict(expressions),
            kinks=self.kinks,
        )

    def _with_lookups(self, expression: SX, origin: Origin) -> SX:
        """Turn tables that were called outside equations into lookups."""
        if not (self.flat.tables or called_tables):
            return expression

        def visit(node: SX, arguments: Sequence[SX]) -> SX | None:
            name = node.dep(0).which_function().name() if node.is_output() else ""
            table = self.flat.tables.get(name) or called_tables.get(name)
            if table is None:
                return None
            result = SX.sym("table")
            self.unknowns.append(Unknown(join(origin.path, "table.value"), origin.path, (result,), "helper"))
            self.lookups.append(Lookup(table, tuple(arguments), result, origin))
            return result

        return rewrite(expression, visit)

    @functools.cached_property
    def timed(self) -> set[int]:
        """Time, and the unknowns that are functions of it and of parameters alone."""
        equations, timed = self.before_holding, {self.flat.time.element_hash()}
        symbols = [self.flat.time, *(s for u in self.unknowns for s in u.chain)]
        symbols += [f.force for f in self.flat.frictions]
        residuals = [e.residual for e in equations] + [sum(x.arguments, x.result) for x in self.lookups]
        rows = [set(row) for row in dependencies(column(residuals), column(symbols))]
        users: dict[int, list[set[int]]] = {}
        for row in rows:
            for position in row:
                users.setdefault(position, []).append(row)
        plain = {u.chain[0].element_hash() for u in self.unknowns}
        known = [0]
        for position in known:
            for row in users.get(position, ()):
                row.discard(position)
                if len(row) == 1:
                    key = symbols[min(row)].element_hash()
                    if key in plain and key not in timed:
                        timed.add(key)
                        known.append(min(row))
        return timed

    def _varies(self, node: SX) -> Literal["not", "with time", "freely"]:
        keys = {s.element_hash() for s in symbols_in(node)}
        keys = {key for key in keys if key not in self.typical and key not in self.whole}
        return "not" if not keys else "with time" if keys <= self.timed else "freely"

    def _held(self, expression: SX, origin: Origin, every: bool = False) -> SX:
        if self.smooth:
            return expression
        graph = list(every_node(expression))
        chosen, doubtful = set(), []
        for node in graph:
            operation = node.op()
            if operation in _JUMPS or operation in KINKS or operation in _PEAKS:
                varies = self._varies(node)
                if operation in _PEAKS:
                    self.peaks += _factors(node.dep(0)) if varies == "with time" else []
                elif varies == "with time" or varies == "freely" and every:
                    chosen.add(node.element_hash())
                elif varies == "freely":
                    doubtful.append(node)
        if doubtful:
            verdicts = self._once(origin, graph, doubtful, lambda: self._judged(expression, doubtful))
            for node in itertools.compress(doubtful, verdicts):
                inner = (n for n in every_node(node) if n.op() in _JUMPS or n.op() in KINKS)
                chosen.update(n.element_hash() for n in inner if self._varies(n) != "not")

        def visit(node: SX, arguments: Sequence[SX]) -> SX | None:
            key = node.element_hash()
            if key in chosen and key not in self.held:
                self.held[key] = node, self._hold(node.op(), origin, *arguments)
            return self.held[key][1] if key in chosen else None

        return rewrite(expression, visit) if chosen else expression

    def _note_features(self, expression: SX, origin: Origin) -> None:
        """Collect the bends and bumps of an equation whose switches are held."""
        graph = list(every_node(expression))
        self.bends += [_surface(node) for node in graph if node.op() in _BENDS]
        curves = [node for node in graph if node.op() in _PEAKS and self._varies(node) == "freely"]
        if curves:
            arguments = [node.dep(0) for node in curves]
            judge = functools.partial(centre_bumps, expression, arguments, self.typical, self.whole)
            self.bumps += itertools.compress(arguments, self._once(origin, graph, curves, judge))

    def _once(
        self, origin: Origin, graph: list[SX], asked: list[SX], judge: Callable[[], list[bool]]
    ) -> list[bool]:
        """Verdicts on the `asked` nodes. Equations of one line and one shape share them."""
        keys = {node.element_hash() for node in asked}
        shape = ((float(n),) if n.is_constant() else (n.op(), n.element_hash() in keys) for n in graph)
        key = origin.file, origin.line, *shape
        if key not in self.verdicts:
            self.verdicts[key] = judge()
        return self.verdicts[key]

    def _judged(self, expression: SX, doubtful: list[SX]) -> list[bool]:
        """Whether each node makes the expression jump, or bounds a patch that a step could pass unseen."""
        verdicts = bound_patches(expression, [_surface(node) for node in doubtful], self.typical, self.whole)
        tried = [k for k, node in enumerate(doubtful) if self.kinks or node.op() in _JUMPS]
        if self.kinks:  # a corner is a jump in the slope, or any change of law, as where a contact begins
            verdicts = [v or node.op() in _ONE_SIDED for v, node in zip(verdicts, doubtful, strict=True)]
            symbols = column(symbols_in(expression))
            expression = expression + rate(expression, symbols, SX(np.linspace(1, 2, symbols.numel())))
        if tried:
            found = jumps(expression, [_surface(doubtful[k]) for k in tried], self.typical, self.whole)
            for k, jump in zip(tried, found, strict=True):
                verdicts[k] |= jump
        return verdicts

    def _switch(
        self,
        origin: Origin,
        kind: Literal["comparison", "cell"],
        argument: SX,
        size: SX,
        locate: Callable[[SX], SX],
        margin: Callable[[SX, SX], SX],
    ) -> SX:
        symbol, probe = SX.sym("switch"), SX.sym("probe")
        argument, size = (kept_finite(with_safe_branches(e)) for e in (argument, size))
        size = size * (1e-3 if self._varies(argument) == "with time" else 1)  # time carries no solver error
        self.switches.append(
            Switch(symbol, argument, probe, locate(probe), margin(probe, symbol), size, origin, kind)
        )
        self.whole.add(symbol.element_hash())
        return symbol

    def _hold(self, operation: int, origin: Origin, a: SX, b: SX = None) -> SX:  # type: ignore[assignment]
        def below(low: SX, high: SX, strictly: bool = True) -> SX:
            low, high = (  # a limit that is an infinite parameter must still give a finite indicator
                casadi.fmin(casadi.fmax(side, -1e30), 1e30) if self._varies(side) == "not" else side
                for side in (low, high)
            )
            size = casadi.fabs(low) + casadi.fabs(high)
            return self._switch(
                origin,
                "comparison",
                high - low,
                size,
                lambda d: d > 0 if strictly else d >= 0,
                lambda d, k: (2 * k - 1) * d,
            )

        def floor(x: SX) -> SX:
            return self._switch(
                origin, "cell", x, casadi.fabs(x), casadi.floor, lambda d, k: casadi.fmin(d - k, k + 1 - d)
            )

        if operation in (casadi.OP_LT, casadi.OP_LE):
            return below(a, b, strictly=operation == casadi.OP_LT)
        if operation == casadi.OP_SIGN:
            return self._switch(
                origin,
                "comparison",
                a,
                SX(0),
                casadi.sign,
                lambda d, k: casadi.if_else(k, k * d, -casadi.fabs(d)),
            )
        if operation == casadi.OP_FABS:
            return casadi.if_else(below(a, SX(0)), -a, a)
        if operation == casadi.OP_COPYSIGN:
            return (1 - 2 * below(b, SX(0))) * casadi.fabs(a)
        if operation == casadi.OP_ATAN2:  # each half plane's formula goes on smoothly past its edge
            side = 1 - 2 * below(a, SX(0))
            return side * (np.pi / 2 - casadi.atan2(b, side * a))
        if operation in KINKS:
            return casadi.if_else(below(a, b), *((a, b) if operation == casadi.OP_FMIN else (b, a)))
        if operation in (casadi.OP_FLOOR, casadi.OP_CEIL):
            return floor(a) if operation == casadi.OP_FLOOR else -floor(-a)
        if operation == casadi.OP_REMAINDER:
            return a - b * floor(a / b + 0.5)
        whole = floor(a / b)
        return a - b * (whole + (whole < 0))  # fmod rounds towards zero

    def _cell(self, table: Table, axis: int, x: SX, origin: Origin) -> SX:
        def margin(d: SX, cell: SX) -> SX:
            low, high = table.bounds(cell, axis)
            return casadi.fmin(d - low, high - d)

        return self._switch(origin, "cell", x, casadi.fabs(x), lambda d: table.cell(d, axis), margin)

    def _table_equation(self, lookup: Lookup) -> Equation:
        table, origin = lookup.table, lookup.origin
        arguments = [self._held(a, origin) if lookup.switches else a for a in lookup.arguments]
        cells = [
            self._cell(table, k, x, origin)
            if lookup.switches and not self.smooth and self._varies(x) != "not"
            else table.cell(x, k)
            for k, x in enumerate(arguments)
        ]
        value = table.piece(cells, [kept_finite(with_safe_branches(x)) for x in arguments])
        for axis, x in zip(table.axes, lookup.arguments, strict=True) if table.outside == "error" else ():
            slack = 1e-9 * (axis[-1] - axis[0])
            inside = casadi.logic_and(x >= axis[0] - slack, x <= axis[-1] + slack)
            name = join(origin.path, table.name) if table.name else "a table"
            message = f"{name} covers {axis[0]:g} to {axis[-1]:g}, and is left at"
            self.events.append(requirement(inside, message, origin, shown=x))
        return Equation(subtract(lookup.result, value), origin, "helper")


def _special(equations: Sequence[Equation]) -> list[int]:
    """The positions of the equations that may need work here. Most are plain, and are passed over in bulk."""
    written = [i for i, equation in enumerate(equations) if equation.kind != "connection"]
    wanted = {casadi.OP_CALL, casadi.OP_IF_ELSE_ZERO, *ROOTS, *_JUMPS, *KINKS, *_PEAKS}
    return [written[k] for k in rows_with(column(equations[i].residual for i in written), wanted)]


def _factors(argument: SX) -> list[SX]:
    """An argument and its factors, at whose zeros a pulse such as exp(-k (t - a) (t - a)) peaks."""
    products = (node for node in every_node(argument) if node.is_op(casadi.OP_MUL))
    pairs = (operands(node) for node in products)
    return [argument, *(factor for pair in pairs if all(map(symbols_in, pair)) for factor in pair)]


def _surface(node: SX) -> SX:
    """A function that is zero where a jumping operation switches."""
    operation, (a, *rest) = node.op(), operands(node)
    if operation == casadi.OP_ATAN2:
        return a
    if operation in _ROUNDING:
        x = (a / rest[0] if rest else a) + (0.5 if operation == casadi.OP_REMAINDER else 0)
        return x - casadi.floor(x + 0.5)
    return rest[0] if operation == casadi.OP_COPYSIGN else rest[0] - a if rest else a
