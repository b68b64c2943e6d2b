"""Expressions given as values, kept as plain data."""

import copy
from collections.abc import Callable
from typing import Any

import casadi
from casadi import SX

from acausal.errors import ModelError
from acausal.language.expressions import column, entries, replace, symbols_in
from acausal.language.operators import scalar
from acausal.language.symbols import reference_of, time
from acausal.language.table import Table, called_tables, tables_in


class Formula:
    """An expression of time and of declared quantities, each named by its owner. It pickles."""

    def __init__(self, expression: SX, what: str, vector: bool = False) -> None:
        many = vector and not expression.is_scalar()
        self.expression = casadi.densify(casadi.vec(expression)) if many else scalar(expression, what)
        self.symbols = [s for s in symbols_in(self.expression) if s.element_hash() != time.element_hash()]
        self.sources: list[tuple[Any, str]] = []
        for symbol in self.symbols:
            reference = reference_of(symbol)
            if reference is None:
                raise ModelError(f"{what} uses the symbol '{symbol}', which is not time or a declared name.")
            self.sources.append((reference.owner, reference.name))

    def __repr__(self) -> str:
        return str(self.expression)

    def over(self, symbol_for: Callable[[Any, str], SX]) -> SX:
        """The expression, in the symbols that `symbol_for` gives each owner's quantity."""
        new = [symbol_for(*source) for source in self.sources]
        if all(a.element_hash() == b.element_hash() for a, b in zip(self.symbols, new, strict=True)):
            return self.expression
        return replace(self.expression, column(self.symbols), column(new))

    def current(self) -> Any:
        """The formula's number if all its quantities have one, and an expression otherwise."""

        def plain(owner: Any, name: str) -> SX:
            value = getattr(owner, name, None)
            return SX(value) if isinstance(value, float | SX) else owner._reference(name).symbol

        value = self.over(plain)
        return float(value) if value.is_scalar() and value.is_constant() else SX(value)

    def __getstate__(self) -> dict[str, Any]:
        return {
            "function": casadi.Function("formula", [time, column(self.symbols)], [self.expression]),
            "sources": self.sources,
            "tables": tables_in(self.expression),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        called_tables.update(state["tables"])
        symbols = state["function"].sx_in(1)
        self.symbols, self.sources = entries(symbols), state["sources"]
        self.expression = state["function"](time, symbols)


class Copies:
    """Components and their copies, so that formulas can follow their owners."""

    def __init__(self) -> None:
        self.made: list[Any] = []
        self._by_id: dict[int, tuple[Any, Any]] = {}
        self._twice: set[int] = set()

    def note(self, original: Any, copy: Any) -> None:
        if id(original) in self._by_id:
            self._twice.add(id(original))
        self._by_id[id(original)] = original, copy
        self.made.append(copy)

    def moved(self, value: Any) -> Any:
        """A value whose formulas follow the copies."""
        if isinstance(value, dict):
            return {key: self.moved(item) for key, item in value.items()}
        if isinstance(value, Table) and value.source:
            value = copy.copy(value)
            value.source = self.moved(value.source)
        elif isinstance(value, Formula):
            original, value = value, object.__new__(Formula)
            vars(value).update(vars(original), sources=[self._source(*s) for s in original.sources])
        return value

    def _source(self, owner: Any, name: str) -> tuple[Any, str]:
        if id(owner) in self._twice:
            raise ModelError(
                f"An expression uses {name!r} of a {type(owner).__name__} (made at {owner._origin.place}) "
                "that is in the system twice. Give one of the places part.copy()."
            )
        return self._by_id.get(id(owner), (owner, owner))[1], name
