"""Runs each component's `equations` and takes down what it yields."""

import itertools
import math
from collections.abc import Collection, Iterator
from types import GeneratorType
from typing import Any

import casadi
from casadi import SX

from acausal.assembly.flat import Equation, Event, Friction, Lookup, Unknown
from acausal.errors import ModelError
from acausal.language.component import Component
from acausal.language.expressions import entries, is_scalar, subtract, symbols_in
from acausal.language.origin import Origin, caller, join
from acausal.language.statements import Energy, Prefer, Report, Require, When, unyielded
from acausal.language.table import Table
from acausal.language.tracing import explained


class EquationRecorder:
    """Collects unknowns and equations, with the helpers that operators need."""

    def __init__(self) -> None:
        self.unknowns: list[Unknown] = []
        self.places: dict[int, tuple[int, int]] = {}  # symbol -> unknown, order of derivative
        self.equations: list[Equation] = []
        self.frictions: list[Friction] = []
        self.lookups: list[Lookup] = []
        self.events: list[Event] = []
        self.preferences: list[Equation] = []
        self.waivers: list[tuple[SX, ...]] = []
        self.energy: dict[str, dict[str, tuple[Equation, ...]]] = {}  # By part, then by kind.
        self.part = ""
        self._declared: Collection[str] = ()  # The current part's own names.
        self._names: set[str] = set()
        self._derivatives: dict[int, tuple[SX, SX]] = {}

    def declare(self, unknown: Unknown, key: int | None = None) -> SX:
        """`key` is the hash of its symbol, if that is at hand."""
        self.places[key or unknown.chain[0].element_hash()] = len(self.unknowns), 0
        self.unknowns.append(unknown)
        self._names.add(unknown.path)
        return unknown.chain[0]

    def record(self, path: str, component: Component) -> None:
        self.part, self._declared = path, component.declarations
        made: dict[Any, tuple[str, Origin]] = {}
        token = unyielded.set(made)
        try:
            items = list(_with_origins(path, component))
        except Exception as error:
            raise explained(error, path) from error
        finally:
            unyielded.reset(token)
        for item, origin in items:
            self._take(item, origin)
            if made and not isinstance(item, SX):
                made.pop(item, None)
        for function, origin in made.values():
            raise ModelError(
                f"{origin.of(path)} calls {function}() to no effect. Write `yield {function}(...)`."
            )

    def _take(self, item: Any, origin: Origin) -> None:
        if is_scalar(item):
            self.equations.append(Equation(_residual(item, origin), origin))
        elif isinstance(item, Prefer):
            self.preferences += [Equation(r, origin) for r in _residuals(item.equation, origin)]
            self.waivers += [item.unless] * (len(self.preferences) - len(self.waivers))
        elif isinstance(item, Energy):
            terms = self.energy.setdefault(origin.path, {})
            terms[item.kind] = (*terms.get(item.kind, ()), Equation(item.value, origin))
        elif isinstance(item, Report):
            path = join(origin.path, item.name)
            if self._taken(item.name):
                raise ModelError(f"{origin} reports {item.name!r}, a name that is already taken.")
            unknown = Unknown(path, origin.path, (SX.sym(path),), "variable", item.unit, item.description)
            self.equations.append(Equation(subtract(self.declare(unknown), item.value), origin))
        elif isinstance(item, When):
            path = self._fresh(item.name)
            self.events.append(Event(path, origin, item.condition, SX.sym(path), item.resets, item.stops))
        elif isinstance(item, Require):
            self.events.append(requirement(item.condition, item.message, origin))
        else:
            self.equations += [Equation(residual, origin) for residual in _residuals(item, origin)]

    def _taken(self, name: str) -> bool:
        return name in self._declared or join(self.part, name) in self._names

    def _fresh(self, name: str) -> str:
        """A path in the current part that nothing else has: `name`, then `name2`, and so on."""
        numbered = (f"{name}{count}" for count in itertools.count(2))
        path = join(self.part, next(n for n in itertools.chain([name], numbered) if not self._taken(n)))
        self._names.add(path)
        return path

    def _here(self) -> Origin:
        return caller().of(self.part)

    def _helper(self, path: str, value: SX | None = None, switches: bool = True) -> SX:
        symbol = self.declare(Unknown(path, self.part, (SX.sym(path),), "helper"))
        if value is not None:
            self.equations.append(Equation(subtract(symbol, value), self._here(), "helper", switches))
        return symbol

    def _next_in_chain(self, key: int, by_user: bool) -> SX:
        index, order = self.places[key]
        unknown = self.unknowns[index]
        if len(unknown.chain) == order + 1:
            unknown = unknown.lengthened(order + 2)
            self.places[unknown.chain[-1].element_hash()] = index, order + 1
        if by_user and unknown.order <= order:
            unknown = unknown._replace(order=order + 1, integrated=unknown.role != "helper")
        self.unknowns[index] = unknown
        return unknown.chain[order + 1]

    def derivative(self, expression: SX) -> SX:
        key = expression.element_hash()
        if key in self.places:
            return self._next_in_chain(key, by_user=True)
        if key not in self._derivatives:
            for symbol in symbols_in(expression):
                index, order = self.places.get(symbol.element_hash(), (0, -1))
                if order == 0 and self.unknowns[index].role != "helper":
                    self.unknowns[index] = self.unknowns[index]._replace(integrated=True)
            helper = self._helper(self._fresh("differentiated"), expression)
            self._derivatives[key] = expression, self._next_in_chain(helper.element_hash(), by_user=True)
        return self._derivatives[key][1]

    def friction(self, speed: SX, sliding: tuple[SX, SX], static: tuple[SX, SX], name: str) -> SX:
        path = self._fresh(name)
        limits: dict[int, SX] = {}
        for limit in (*sliding, *static):
            if limit.element_hash() not in limits:
                # Clipped in an equation, so that the corner is located where the limit follows time.
                clipped = casadi.if_else(limit < 0, 0, limit)
                limits[limit.element_hash()] = (
                    clipped if limit.is_constant() else self._helper(self._fresh(f"{name}.limit"), clipped)
                )
        a, b, c, d = (limits[limit.element_hash()] for limit in (*sliding, *static))
        speed = self._helper(f"{path}.speed", speed)
        acceleration = self._helper(
            f"{path}.acceleration", self._next_in_chain(speed.element_hash(), by_user=False)
        )
        force, mode = SX.sym(f"{path}.force"), SX.sym(f"{path}.mode")
        self.frictions.append(Friction(path, self._here(), force, mode, speed, acceleration, (a, b), (c, d)))
        return force

    def lookup(self, table: Table, arguments: list[SX]) -> SX:
        result = self._helper(self._fresh(f"{table.name or 'table'}.value"))
        self.lookups.append(Lookup(table, tuple(arguments), result, self._here()))
        return result

    def no_event(self, expression: SX) -> SX:
        inside = {symbol.element_hash() for symbol in symbols_in(expression)}
        for i in range(len(self.lookups) - 1, -1, -1):
            if self.lookups[i].origin.path != self.part:
                break
            if self.lookups[i].result.element_hash() in inside:
                self.lookups[i] = self.lookups[i]._replace(switches=False)
        return self._helper(self._fresh("no_event"), expression, switches=False)


def requirement(condition: SX, message: str, origin: Origin, shown: SX | None = None) -> Event:
    failure = casadi.logic_not(condition)
    return Event(origin.path, origin, failure, SX.sym("failed"), stops=True, message=message, shown=shown)


def _with_origins(path: str, component: Component) -> Iterator[tuple[Any, Origin]]:
    items = component.equations()
    if isinstance(items, GeneratorType):
        for item in items:
            inner: Any = items
            while isinstance(inner.gi_yieldfrom, GeneratorType):
                inner = inner.gi_yieldfrom
            yield item, Origin(path, inner.gi_code.co_filename, inner.gi_frame.f_lineno)
        return
    code = type(component).equations.__code__
    origin = Origin(path, code.co_filename, code.co_firstlineno)
    if items is None or isinstance(items, SX):
        raise ModelError(f"equations() of {origin} must yield each equation: `yield a == b`.")
    yield from ((item, origin) for item in items)


def _residuals(item: Any, origin: Origin) -> list[SX]:
    if item is False:
        raise ModelError(
            f"The equation of {origin} is never true. Each side must be a number or an expression, such as "
            "self.port.speed or self.table(x), and one of them must have a declared name in it."
        )
    if not isinstance(item, SX | bool):
        fix = "Use `yield from`." if hasattr(item, "__iter__") else "Write `yield a == b`."
        raise ModelError(f"{origin} yields a {type(item).__name__}, which is not an equation. {fix}")
    return [_residual(equation, origin) for equation in entries(SX(item))]


def _residual(equation: SX, origin: Origin) -> SX:
    if equation.op() == casadi.OP_EQ:
        return subtract(equation.dep(0), equation.dep(1))
    if not equation.is_constant():
        raise ModelError(f"{origin} yields an expression, not an equation. Write `yield a == b`.")
    truth = "always true" if float(equation) and not math.isnan(float(equation)) else "never true"
    raise ModelError(f"The equation of {origin} is {truth}, so it determines nothing. Check its names.")
