"""Parameter values for a run: what users give, what follows from it, and what is allowed."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.flat import Flat
from acausal.assembly.graphs import decompose
from acausal.assembly.numeric import evaluate
from acausal.errors import ModelError, listing, near_matches
from acausal.language.expressions import column, dependencies, inline
from acausal.language.table import MAX_TUNABLE, Table
from acausal.language.units import magnitude, magnitudes


class Choice(NamedTuple):
    """Each parameter is `given`, plus its formula where it `follows` one. `values` is the result."""

    given: np.ndarray
    follows: np.ndarray
    values: np.ndarray


class ParameterSet:
    def __init__(self, flat: Flat) -> None:
        self.flat, constants = flat, flat.constants
        self.index = {constant.path: i for i, constant in enumerate(constants)}
        self.bounds = np.array([constant.range.bounds for constant in constants]).reshape(-1, 2).T
        self.hidden = np.array([constant.hidden for constant in constants], dtype=bool)
        self.function = self._resolver()
        failures = column(check.condition for check in flat.checks)
        self._failures = casadi.Function("checks", [flat.parameters], [failures])
        self._given = np.array([constant.value for constant in constants])
        self._follows = np.array([constant.formula is not None for constant in constants], dtype=float)

    def _resolver(self) -> casadi.Function:
        """(given, follows) -> values"""
        constants, symbols = self.flat.constants, self.flat.parameters
        given, follows = SX.sym("given", len(constants)), SX.sym("follows", len(constants))
        derived = [i for i, constant in enumerate(constants) if constant.formula is not None]
        values = SX(given)
        if derived:
            formulas = column(constants[i].formula for i in derived)
            order = self._in_order(derived, dependencies(formulas, symbols[derived]))
            values[derived] = given[derived] + SX.binary(casadi.OP_IF_ELSE_ZERO, follows[derived], formulas)
            order = [i for i, constant in enumerate(constants) if constant.formula is None] + order
            values[order] = inline(symbols[order], values[order])
        return casadi.Function("parameters", [given, follows], [values])

    def _in_order(self, derived: list[int], needs: list[list[int]]) -> list[int]:
        """The parameters with formulas, each after those of them that it `needs`."""
        blocks = decompose([{k, *row} for k, row in enumerate(needs)], len(derived)).blocks
        for rows, _ in blocks:
            if len(rows) > 1 or rows[0] in needs[rows[0]]:
                circle = listing(self.flat.constants[derived[k]].path for k in rows)
                raise ModelError(f"The values of {circle} depend on each other. Give one of them a number.")
        return [derived[block.rows[0]] for block in blocks]

    def position(self, path: str) -> int:
        if path in self.index:
            return self.index[path]
        unknown = next((u for u in self.flat.unknowns if u.path == path), None)
        if unknown and unknown.role == "input":
            raise ModelError(f"{path} is a connected input, so it cannot be set. Set what feeds it.")
        if unknown:
            raise ModelError(
                f"{path} is a variable, not a parameter. To set how it starts, use start={{...}}."
            )
        if path in self.flat.groups:
            raise ModelError(
                f"{path} has several entries. Name them: {listing(self.flat.groups[path][0], most=3)}."
            )
        known = [c.path for c in self.flat.constants if not c.hidden]
        raise ModelError(f"The model has no parameter {path!r}.{near_matches(path, known)}")

    def numbers(self, changes: Mapping[str, Any]) -> dict[int, float]:
        """What users give by path, as numbers by position."""
        found = {}
        for path, value in changes.items():
            if path in self.flat.groups:
                found.update(self._group(path, value))
            else:
                i = self.position(path)
                found[i] = magnitude(value, self.flat.constants[i].range.unit, path)
                self.flat.constants[i].range.check(found[i], path)
        return found

    def _group(self, path: str, value: Any) -> dict[int, float]:
        paths, table = self.flat.groups[path]
        if not paths:
            raise ModelError(
                f"{path} has over {MAX_TUNABLE} entries, so it is fixed. Assemble again to change it."
            )
        allowed = self.flat.constants[self.index[paths[0]]].range
        if isinstance(value, Table):
            if not (table and table.same_grid(value)):
                raise ModelError(
                    f"The new table for {path} has another grid or rule. Assemble again to use it."
                )
            value = value.in_unit(allowed.unit, path).values
        numbers = np.asarray(magnitudes(value, allowed.unit, path))
        if numbers.size != len(paths) or table and numbers.ndim > 1 and numbers.shape != table.values.shape:
            raise ModelError(f"{path} has {len(paths)} entries, and cannot take the shape {numbers.shape}.")
        return {
            self.index[entry]: number for entry, number in zip(paths, numbers.ravel().tolist(), strict=True)
        }

    def choose(self, numbers: Mapping[int, float], unused: Sequence[int] = ()) -> Choice:
        """Check and complete `numbers`. The `unused` are those of inputs that get a series or expression."""
        given, follows = self._given.copy(), self._follows.copy()
        given[list(numbers)], follows[list(numbers)] = list(numbers.values()), 0
        given[list(unused)] = follows[list(unused)] = 0
        values = evaluate(self.function, given, follows)[0]
        allowed = (values >= self.bounds[0]) & (values <= self.bounds[1])
        allowed[list(unused)] = True
        for i in np.flatnonzero(~allowed & ~self.hidden):
            self.flat.constants[i].range.check(values[i], self.flat.constants[i].path)
        for k in np.flatnonzero(evaluate(self._failures, values)[0]) if self.flat.checks else ():
            raise ModelError(f"{self.flat.checks[k].origin}: {self.flat.checks[k].message}")
        return Choice(given, follows, values)
