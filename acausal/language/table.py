"""Look-up tables in one or two dimensions."""

import copy
import functools
import hashlib
from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal, Self

import casadi
import numpy as np
from casadi import SX

from acausal.errors import DataError
from acausal.language.expressions import Expression, as_function, column, entries
from acausal.language.operators import scalar
from acausal.language.symbols import recording
from acausal.language.units import floats, magnitudes

MAX_TUNABLE = 400
"""Tables with more entries than this are constant data rather than parameters."""
_MAX_INLINE = 64  # Longer constant data is indexed through a function call instead of a chain of choices.

called_tables: dict[str, Table] = {}
"""Tables that were called outside equations, by the name of the function that stands for them."""


def tables_in(expressions: SX) -> dict[str, Table]:
    """The part of `called_tables` that expressions use, which must go with them to another process."""
    calls = as_function(expressions).find_functions(0)
    return {call.name(): called_tables[call.name()] for call in calls if call.name() in called_tables}


def _in_si(data: Any, what: str) -> np.ndarray:
    if any(isinstance(item, SX) for item in (data if isinstance(data, list | tuple) else [data])):
        raise DataError(f"The {what} must be numbers, not symbols. Scale its result instead: k * table(x).")
    try:
        return floats(data.to_base_units().magnitude if hasattr(data, "magnitude") else data)
    except (TypeError, ValueError) as error:
        raise DataError(f"The {what} must be numbers in rows of equal length: {error}") from None


def checked_numbers(data: Any, what: str) -> np.ndarray:
    """A read-only array of finite numbers, or an error that names the row."""
    array = _in_si(data, what)
    if array.ndim == 0 or array.size == 0:
        raise DataError(f"The {what} must be a list with at least one row.")
    bad = np.argwhere(~np.isfinite(array))
    if len(bad):
        row = bad[0][0]
        raise DataError(
            f"The {what} must be finite, but row {row + 1} (index {row}) is {array[tuple(bad[0])]}."
        )
    array.flags.writeable = False
    return array


def checked_axis(data: Any, what: str, repeats: bool = False) -> np.ndarray:
    axis = checked_numbers(data, what)
    if axis.ndim != 1:
        raise DataError(f"The {what} must be a flat list.")
    steps = np.diff(axis)
    bad = np.flatnonzero(steps < 0 if repeats else steps <= 0) + 1
    if len(bad):
        row = bad[0]
        raise DataError(
            f"The {what} must increase, but row {row + 1} (index {row}) has {axis[row]:.12g} "
            f"after {axis[row - 1]:.12g}. Sort the rows and drop repeats."
        )
    return axis


class Table:
    """Values on a grid, called like a function: `Table([0, 100], [200, 150])(speed)`.

    A 2-D table is `Table((rows, columns), values)`, with `values[i][j]` at `rows[i]`, `columns[j]`.
    `method` is "linear", "hold" (steps) or "pchip" (smooth and shape-preserving); 2-D tables are linear.
    Past its ends a table holds its end values; `outside="extend"` continues the end slopes, and
    `outside="error"` stops the run. Called with numbers or arrays, it returns numbers.

    Given as a component's `Parameter`, a table's entries are parameters: `motor.curve[2]`, `map[1,3]`.
    """

    name = ""
    quantity: Any = None  # The values as given, if they came with a unit.
    symbols: SX | None = None
    source: Any = None  # The formula for the entries of a table that a system passes down to a part.

    def __init__(
        self,
        grid: Any,
        values: Any,
        *,
        method: Literal["linear", "hold", "pchip"] = "linear",
        outside: Literal["hold", "extend", "error"] = "hold",
    ) -> None:
        self.quantity = values if hasattr(values, "magnitude") else None
        self.values = checked_numbers(values, "table's values")
        axes = list(grid) if self.values.ndim > 1 and np.iterable(grid) else [grid]
        if len(axes) != self.values.ndim or len(axes) > 2 or any(isinstance(a, Real) for a in axes):
            raise DataError("A table takes one grid and a list of values, or two grids and a matrix.")
        self.axes = tuple(checked_axis(axis, "table's grid") for axis in axes)
        shape = tuple(len(axis) for axis in self.axes)
        if shape != self.values.shape:
            raise DataError(f"The table's grid has the shape {shape}, but its values {self.values.shape}.")
        methods = ("linear", "hold", "pchip") if len(axes) == 1 else ("linear",)
        if method not in methods:
            raise DataError(f"The method of a {len(axes)}-D table is one of {methods}, not {method!r}.")
        if outside not in ("hold", "extend", "error"):
            raise DataError(f"outside is 'hold', 'extend' or 'error', not {outside!r}.")
        self.method, self.outside = method, outside

    @property
    def grid(self) -> Any:
        return self.axes[0] if len(self.axes) == 1 else self.axes

    def __repr__(self) -> str:
        ranges = " by ".join(f"{len(axis)} points from {axis[0]:g} to {axis[-1]:g}" for axis in self.axes)
        return f"<{type(self).__name__}: {ranges}>"

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("reference", "_function")}

    def same_grid(self, other: Table) -> bool:
        """Whether only the values differ."""
        rules = ((table.method, table.outside, len(table.axes)) for table in (self, other))
        return len(set(rules)) == 1 and all(map(np.array_equal, self.axes, other.axes, strict=True))

    def in_unit(self, unit: str, what: str) -> Self:
        """This table for a name declared in `unit`. Plain numbers are taken to be in it."""
        if self.quantity is None or not unit:
            return self
        table = copy.copy(self)
        table.values = checked_numbers(magnitudes(self.quantity, unit, what), f"values of {what}")
        return table

    def bound(self, name: str, symbols: SX | None) -> Table:
        """This table under a name, with symbols for its entries in row-major order."""
        table = copy.copy(self)
        table.name, table.symbols = name, symbols
        return table

    def __call__(self, *arguments: Expression) -> Expression:
        if len(arguments) != len(self.axes):
            raise DataError(
                f"{self.name or self!r} takes {len(self.axes)} argument(s), not {len(arguments)}."
            )
        active = recording.get()
        if self.symbols is None and not any(isinstance(argument, SX) for argument in arguments):
            return self._numbers([_in_si(argument, "table's arguments") for argument in arguments])
        points = [scalar(argument, "A table's argument") for argument in arguments]
        if active:
            return active.lookup(self, points)
        if self.symbols is not None:
            return self.expression(points)
        called_tables[self._function.name()] = self
        return self._function(*points)

    @functools.cached_property
    def _function(self) -> casadi.Function:
        points = [SX.sym("x") for _ in self.axes]
        content = [repr((self.method, self.outside, self.values.shape)).encode(), *self.axes, self.values]
        name = "table_" + hashlib.sha256(b"".join(map(bytes, content))).hexdigest()[:24]
        return casadi.Function(name, points, [self.expression(points)], {"never_inline": True})

    def _numbers(self, points: Sequence[np.ndarray]) -> Any:
        try:
            points = np.broadcast_arrays(*points)
        except ValueError:
            raise DataError(f"The table's arguments differ in shape: {[x.shape for x in points]}.") from None
        for axis, x in zip(self.axes, points, strict=True):
            beyond = x[(x < axis[0]) | (x > axis[-1])]
            if self.outside == "error" and beyond.size:
                raise DataError(f"{beyond[0]:g} is outside the table's range, {axis[0]:g} to {axis[-1]:g}.")
        if not points[0].size:
            return np.empty(points[0].shape)
        values = self._function(*(x.reshape(1, -1) for x in points)).full().reshape(points[0].shape)
        values[np.isnan(points).any(axis=0)] = np.nan
        return values if values.ndim else float(values)

    def expression(self, points: Sequence[SX]) -> SX:
        """The table's value as a plain expression."""
        return self.piece([self.cell(x, k) for k, x in enumerate(points)], points)

    def piece(self, cells: Sequence[SX], points: Sequence[SX]) -> SX:
        """One cell's polynomial at the points, continued past the cell's ends."""
        if len(points) == 1:
            start, *coefficients = pick(cells[0], self.polynomials())
            value = coefficients.pop()
            for coefficient in reversed(coefficients):
                value = coefficient + (points[0] - start) * value
            return value
        corners = [self._between(*along) for along in zip(self.axes, cells, points, strict=True)]
        (i, below, s), (j, right, t) = corners
        width, data = self.values.shape[1], self._data()
        if self.symbols is None:
            a, b, c, d = (pick(row * width + col, data)[0] for row in (i, below) for col in (j, right))
        else:
            matrix = casadi.reshape(data, width, -1).T
            (a, c), (b, d) = (
                pick(col, casadi.hcat([column(pick(row, matrix)) for row in (i, below)]))
                for col in (j, right)
            )
        return (1 - s) * (a + t * (b - a)) + s * (c + t * (d - c))

    def _between(self, axis: np.ndarray, cell: SX, x: SX) -> tuple[SX, SX, SX]:
        """The grid points around `x`, and how far it is from the first to the second."""
        if len(axis) == 1:
            return SX(0), SX(0), SX(0)
        index = casadi.fmin(casadi.fmax(cell - 1, 0), len(axis) - 2)
        start, width = pick(index, casadi.DM(np.c_[axis[:-1], np.diff(axis)]))
        share = (x - start) / width
        if self.outside != "extend":
            share = casadi.if_else(cell == 0, 0, casadi.if_else(cell == len(axis), 1, share))
        return index, index + 1, share

    def cell(self, x: SX, axis: int) -> SX:
        """The cell along an axis that holds `x`: 0 before the first grid point, n from the last."""
        return _count_up_to(self.axes[axis], x)

    def bounds(self, cell: SX, axis: int) -> list[SX]:
        return pick(cell, casadi.DM(np.c_[np.r_[-1e300, self.axes[axis]], np.r_[self.axes[axis], 1e300]]))

    def _data(self) -> Any:
        return casadi.DM(self.values.ravel()) if self.symbols is None else self.symbols

    def polynomials(self) -> Any:
        """A row for each cell: its start, then its coefficients by rising power."""
        grid, y = self.axes[0], self._data()
        columns = [casadi.DM(np.r_[grid[0], grid]), casadi.vertcat(y[0], y)]
        if self.method == "hold" or len(grid) == 1:
            return casadi.hcat(columns)
        widths = casadi.DM(np.where(np.diff(grid) > 0, np.diff(grid), np.inf))
        secants = casadi.diff(y) / widths
        ends = 1 if self.outside == "extend" else 0
        if self.method == "linear" or len(grid) == 2:
            return casadi.hcat([*columns, casadi.vertcat(ends * secants[0], secants, ends * secants[-1])])
        slopes = _monotone_slopes(widths, secants)
        left, right = slopes[:-1], slopes[1:]
        higher = (3 * secants - 2 * left - right) / widths, (left + right - 2 * secants) / widths**2
        columns.append(casadi.vertcat(ends * slopes[0], left, ends * slopes[-1]))
        return casadi.hcat([*columns, *(casadi.vertcat(0, c, 0) for c in higher)])


def _monotone_slopes(widths: Any, secants: Any) -> Any:
    """Slopes at the grid points that keep a cubic within its data (Fritsch and Butland)."""

    def end(near: int, far: int) -> Any:
        slope = secants[near] + widths[near] * (secants[near] - secants[far]) / (widths[near] + widths[far])
        most = 3 * secants[near]
        return casadi.fmin(casadi.fmax(slope, casadi.fmin(most, 0)), casadi.fmax(most, 0))

    a, b = secants[:-1], secants[1:]
    wa, wb = 2 * widths[1:] + widths[:-1], widths[1:] + 2 * widths[:-1]
    agree = a * b > 0
    inner = agree * (wa + wb) * a * b / (agree * (wa * b + wb * a) + (1 - agree))
    return casadi.vertcat(end(0, 1), inner, end(-1, -2))


def pick(index: SX, rows: Any) -> list[SX]:
    """Row `index` of a matrix, for a whole-number index within range."""
    count = rows.size1()
    if isinstance(rows, casadi.DM) and count > _MAX_INLINE:
        options = {"lookup_mode": ["exact"]}
        padded = np.r_[rows.full().ravel(), np.zeros(rows.size2())]  # so that the last row starts a cell too
        return entries(_constant_call(np.arange(count + 1.0), padded, options, index))
    choices = column(index == i for i in range(count))
    return [casadi.sum1(SX.binary(casadi.OP_IF_ELSE_ZERO, choices, c)) for c in casadi.horzsplit(SX(rows))]


def _count_up_to(axis: np.ndarray, x: SX) -> SX:
    """How many points of `axis` are at or below `x`."""
    points, repeats = np.unique(axis, return_counts=True)
    if len(points) <= _MAX_INLINE:
        return casadi.dot(SX(repeats.astype(float)), SX(points) <= x)
    inside = casadi.fmin(casadi.fmax(x, points[0]), points[-1])
    position = _constant_call(
        points, np.arange(len(points), dtype=float), {"lookup_mode": ["binary"]}, inside
    )
    nearest = casadi.floor(position + 0.5)
    counts = np.cumsum(repeats)
    point, before, after = pick(nearest, casadi.DM(np.c_[points, counts - repeats, counts]))
    return casadi.if_else(point <= x, after, before)


def _constant_call(grid: np.ndarray, values: np.ndarray, options: dict[str, Any], x: SX) -> SX:
    """Interpolate data in a call that has no derivative, for callers that round or index with it."""
    point = casadi.MX.sym("x")
    value = casadi.interpolant("data", "linear", [grid], values, options)(point)
    # In SX, a call that is marked as having no derivative gets NaN for one. So the mark goes on an inner
    # function, and the outer one is handed derivatives that are plain zeros.
    fixed = casadi.Function("fixed", [point], [value], {"is_diff_in": [False], "is_diff_out": [False]})
    count, zeros = value.numel(), {}
    for name, seeds, results in (("fwd1_indexed", 1, count), ("adj1_indexed", count, 1)):
        zeros[name] = casadi.Function(
            name, [SX.sym("x"), SX(count, 1), SX.sym("seed", seeds)], [SX.zeros(results)]
        )
    return casadi.Function("indexed", [point], [fixed(point)], {"never_inline": True, "cache": zeros})(x)
