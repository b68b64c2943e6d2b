"""Rounds off the corners and steps of expressions and tables, at which Newton's method would cycle.

Each corner's width is `softness` times a size of its own, so that a solve can narrow them all without
building anything. A size of zero leaves the corner exact.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.dae import Dae
from acausal.assembly.flat import Constant, Equation, Flat
from acausal.assembly.passes import build_dae
from acausal.language.declarations import Range
from acausal.language.expressions import every_node, rewrite, symbols_in
from acausal.language.table import Table, called_tables, pick

FRICTION_WIDTH = 0.1
"""The speed over which friction builds up, at a softness of 1."""
KINK_WIDTH = 0.03  # As a share of the argument's usual size.
_SHARES = {casadi.OP_FABS: 1.0, casadi.OP_FMAX: 0.5, casadi.OP_FMIN: -0.5}
_PARTIAL = {
    casadi.OP_DIV,
    casadi.OP_INV,
    casadi.OP_SQRT,
    casadi.OP_LOG,
    casadi.OP_POW,
    casadi.OP_CONSTPOW,
    casadi.OP_ASIN,
    casadi.OP_ACOS,
}
_PRINTED = ("fabs(", "fmin(", "fmax(", "sign(", "?", "table_")


class Corner(NamedTuple):
    """`size` is the usual size of `argument`, but at most that of `result`. If not `measured`, it is 1.

    A kink also has a symbol `lift`, which adds to its |argument|.
    """

    size: SX
    argument: SX
    result: SX
    measured: bool
    lift: SX | None = None
    steps: bool = False  # Whether it stands for the steps of a table in the model.


class Rounder:
    def __init__(self, softness: SX) -> None:
        self.softness = softness
        self.corners: list[Corner] = []
        self._kinks: dict[tuple, tuple[SX, Sequence[SX]]] = {}  # The arguments keep their hashes taken.

    def _size(self, argument: SX, measured: bool = True, lift: SX | None = None, result: Any = 0) -> SX:
        self.corners.append(Corner(SX.sym("size"), argument, SX(result), measured, lift))
        return self.corners[-1].size

    def __call__(self, expression: SX, side: int = 0) -> SX:
        """With a `side` of -1 or 1, the steps of tables are rounded from below or from above."""
        text = str(expression)  # Printing is many times quicker than a walk in Python.
        if not any(mark in text for mark in _PRINTED):
            return expression
        blend = "?" in text and not _guards(expression)

        def visit(node: SX, arguments: Sequence[SX]) -> SX | None:
            operation = node.op()
            if node.is_output():
                table = called_tables.get(node.dep(0).which_function().name())
                return None if table is None else self.lookup(table, arguments, side)
            if operation in _SHARES:
                return self._kink(operation, arguments)
            if operation == casadi.OP_SIGN:
                return self._step(arguments[0], arguments[0] > 0) - self._step(
                    -arguments[0], arguments[0] < 0
                )
            if operation == casadi.OP_IF_ELSE_ZERO and blend:
                return self._blended(*arguments)
            return None

        return rewrite(expression, visit)

    def _kink(self, operation: int, arguments: Sequence[SX]) -> SX:
        """fabs, fmin or fmax, with |d| turned into a hyperbola. An infinite d changes nothing."""
        key = operation, *(float(a) if a.is_constant() else (a.element_hash(),) for a in arguments)
        if key not in self._kinks:
            single, lift = len(arguments) == 1, SX.sym("lift")
            exact = casadi.fabs(*arguments) if single else SX.binary(operation, *arguments)
            d = arguments[0] if single else arguments[0] - arguments[1]
            size, d = self._size(d, lift=lift, result=exact), casadi.fmin(casadi.fmax(d, -1e100), 1e100)
            bulge = (size > 0) * (casadi.sqrt(d**2 + (self._width(size) ** 2)) - casadi.fabs(d))
            self._kinks[key] = exact + _SHARES[operation] * (lift + bulge), arguments
        return self._kinks[key][0]

    def _width(self, size: SX) -> SX:
        return KINK_WIDTH * self.softness * size + 1e-50

    def _step(self, d: SX, exact: SX) -> SX:
        size = self._size(d)
        return (size > 0) * _ramp(d / (3 * self._width(size))) + (size <= 0) * exact

    def _blended(self, condition: SX, branch: SX) -> SX | None:
        negated = condition.is_op(casadi.OP_NOT)
        test = condition.dep(0) if negated else condition
        if test.op() not in (casadi.OP_LT, casadi.OP_LE):
            return None
        share = self._step((test.dep(1) - test.dep(0)) * (-1 if negated else 1), condition)
        return share * casadi.if_else(share, branch, 0)

    def lookup(self, table: Table, points: Sequence[SX], side: int = 0) -> SX:
        """A table's value, with the corner or step at the nearest grid point rounded."""
        exact, grid = table.expression(points), np.unique(table.axes[0])
        if len(points) > 1 or table.method == "pchip" or len(grid) < 2:
            return exact
        x, gaps, axis = points[0], np.diff(grid), table.axes[0]
        rows = table.polynomials()
        before, after = (np.searchsorted(axis, grid, way).tolist() for way in ("left", "right"))
        slopes = rows[:, 2] if rows.size2() > 2 else 0 * rows[:, 0]
        jumps = rows[after, 1] - rows[before, 1] - slopes[before] * (grid - rows[before, 0])
        reach = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]]) / 2
        nearest = Table((grid[1:] + grid[:-1]) / 2, gaps).cell(x, 0)
        point, room, jump, bend = pick(
            nearest, casadi.horzcat(grid, reach, jumps, slopes[after] - slopes[before])
        )
        size = self._size(x, measured=False)
        width, d = self.softness * room, x - point
        change = bend * width * casadi.fmax(1 - casadi.fabs(d) / width, 0) ** 3 / 6
        if (table.method == "hold" or len(grid) < len(axis)) and side:
            change += jump * (_ramp(4 * d / width + side * casadi.sign(jump)) - (d >= 0))
        elif table.method == "hold" or len(grid) < len(axis):
            change += self._steps(grid, jumps, nearest, x)
            self.corners[-1] = self.corners[-1]._replace(steps=True)
        return exact + (size > 0) * change

    def _steps(self, grid: np.ndarray, jumps: Any, nearest: SX, x: SX) -> SX:
        """Rounds the three nearest steps. They overlap, so that many close ones make a line, not ripples."""
        gaps = np.r_[np.inf, np.inf, np.diff(grid), np.inf, np.inf]
        reach = np.minimum(gaps[1:-2] + gaps[:-3] / 2, gaps[2:-1] + gaps[3:] / 2)
        jumps = jumps * casadi.DM(grid != 0)  # A run from zero would miss half of a rounded step there.
        rows = casadi.vertcat(casadi.DM([[0, 1, 0]]), casadi.horzcat(grid, np.minimum(reach, 1e100), jumps))
        rows, change = casadi.vertcat(rows, casadi.DM([[0, 1, 0]])), SX(0)
        for shift in range(3):
            point, room, jump = pick(nearest, rows[shift : shift + len(grid), :])
            width = casadi.fmin(room, 0.2 * self.softness * np.ptp(grid))
            change += jump * (_ramp((x - point) / width) - (x >= point))
        return change


def _ramp(x: SX) -> SX:
    """Rises from 0 at -1 to 1 at 1: the integral of a quadratic B-spline."""
    t = 1.5 * casadi.fmin(casadi.fmax(x, -1), 1)
    return ((t + 1.5) ** 3 - 3 * casadi.fmax(t + 0.5, 0) ** 3 + 3 * casadi.fmax(t - 0.5, 0) ** 3) / 6


def _guards(expression: SX) -> bool:
    """Whether a condition may be what keeps its branch defined, as in if_else(x > 0, sqrt(x), 0)."""
    for node in every_node(expression):
        if node.is_op(casadi.OP_IF_ELSE_ZERO):
            tested = {symbol.element_hash() for symbol in symbols_in(node.dep(0))}
            for inner in every_node(node.dep(1)):
                if inner.op() in _PARTIAL:
                    operand = inner.dep(int(inner.is_op(casadi.OP_DIV)))
                    if any(symbol.element_hash() in tested for symbol in symbols_in(operand)):
                        return True
    return False


class Smooth(NamedTuple):
    """A DAE whose parameters are the model's, then `softness`, then the corners' sizes and lifts."""

    dae: Dae
    softness: SX
    corners: list[Corner]


def smooth_model(flat: Flat, values: np.ndarray, expressions: Mapping[str, SX]) -> Smooth:
    rounder = Rounder(SX.sym("softness"))
    equations = [
        e if e.kind == "connection" else e._replace(residual=rounder(e.residual)) for e in flat.equations
    ]
    signals = [
        s if s.expression is None else s._replace(expression=rounder(s.expression)) for s in flat.signals
    ]
    for lookup in flat.lookups:
        value = rounder.lookup(lookup.table, [rounder(argument) for argument in lookup.arguments])
        equations.append(Equation(lookup.result - value, lookup.origin, "helper"))
    expressions = {path: rounder(expression) for path, expression in expressions.items()}
    added = [rounder.softness, *(s for c in rounder.corners for s in (c.size, c.lift) if s is not None)]
    flat = dataclasses.replace(
        flat,
        equations=tuple(equations),
        signals=tuple(signals),
        lookups=(),
        constants=(*flat.constants, *(Constant("", s, 1.0, None, Range(), hidden=True) for s in added)),
    )
    dae = build_dae(flat, np.r_[values, np.ones(len(added))], expressions, smooth=True)
    known = casadi.substitute(dae.values, dae.gain, FRICTION_WIDTH * rounder.softness)
    return Smooth(dataclasses.replace(dae, values=known), rounder.softness, rounder.corners)
