"""Columns under headings, and how to find them among the rows of a file."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from acausal import DataError
from systems.logs import names
from systems.logs.numbers import is_missing, is_value

MAX_COLUMNS = 5000
MAX_ROWS = 20_000_000
HEAD = 1000
"""The data must begin within this many rows that are not empty."""
_HEAD_CELLS = 100_000

Rows = Iterator[tuple[int, Sequence[Any]]]
"""Each row's number, from 1, and its cells."""


@dataclass(frozen=True)
class Sheet:
    """`headings` are empty where there is none. `filled` lists the columns that hold values.

    `read` takes column positions, and gives each row's number and those columns' cells.
    """

    name: str
    headings: list[str]
    filled: list[int]
    read: Callable[[Sequence[int]], tuple[np.ndarray, list[Sequence[Any]]]]
    row: str = "row"
    short: bool = False  # Whether it is known to have under HEAD rows.
    percent_format: bool = False  # Whether some cells may show 2 % where they hold 0.02.

    def label(self, column: int) -> str:
        return repr(self.headings[column][:60]) if self.headings[column] else f"column {column + 1}"


def from_columns(name: str, columns: Sequence[tuple[str, Any]]) -> Sheet:
    """A sheet of arrays, which must be equally long only where they are read together."""
    headings, arrays = [heading for heading, _ in columns], [np.asarray(array) for _, array in columns]

    def read(chosen: Sequence[int]) -> tuple[np.ndarray, list[Any]]:
        if len({len(arrays[i]) for i in chosen}) > 1:
            lengths = ", ".join(f"{sheet.label(i)} has {len(arrays[i])} values" for i in chosen)
            raise DataError(f"{name}: the columns must be equally long, but {lengths}.")
        return np.arange(1, len(arrays[chosen[0]]) + 1), [arrays[i] for i in chosen]

    filled = [i for i, a in enumerate(arrays) if a.dtype.kind in "fiumM" or any(map(is_value, a[:HEAD]))]
    sheet = Sheet(name, headings, filled, read, short=all(len(array) < HEAD for array in arrays))
    return sheet


def trimmed(cells: Sequence[Any]) -> list[str]:
    """Cells as text, without the empty ones at the end."""
    texts = [str(cell).strip() for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def from_rows(
    name: str,
    rows: Callable[[], Rows],
    row: str = "row",
    regroup: Callable[[int, int], list[str]] | None = None,
) -> Sheet:
    """`regroup` splits the row of a given number anew, into a given count of headings if it can."""
    head = _head(name, rows())
    values = [{i for i, cell in enumerate(cells) if is_value(cell)} for _, cells in head]
    bulk = [k for k, found in enumerate(values) if found]
    if not bulk:
        raise DataError(f"{name} has no numbers in its first {HEAD} {row}s.")
    bulk = bulk[len(bulk) // 2 :]
    counts = Counter(i for k in bulk for i in values[k])
    texts = Counter(i for k in bulk for i, cell in enumerate(head[k][1]) if not is_missing(cell))
    filled = sorted(i for i, count in counts.items() if 2 * count > texts[i]) or sorted(counts)
    usual = {i for i in filled if 2 * counts[i] > len(bulk)} or set(filled)
    is_data = [
        bool(found & usual) and all(i in found or is_missing(cells[i]) for i in usual if i < len(cells))
        for found, (_, cells) in zip(values, head, strict=True)
    ]
    steady = next((k for k in range(len(head)) if all(is_data[k : k + 3])), len(head))
    width = Counter(len(head[k][1]) for k in bulk).most_common(1)[0][0]
    above = [(k, head[k][1]) for k in range(steady) if not values[k] & usual or not is_data[k]]
    if regroup:
        above = [(k, regroup(head[k][0], width)) for k, _ in above]
    last, headings = _header([(k, c) for k, c in above if _all_text(c, usual)], usual)
    if headings and len(headings) <= max(usual) or regroup and len(headings) > width:
        if sum(any(names.rank(h, q) for h in headings) for q in ("time", "speed")) == 2 and not regroup:
            raise DataError(
                f"{name}, {row} {head[last][0]}: the header has {len(headings)} names, but the {row}s below "
                f"have {width} values. If the numbers have decimal commas, separate columns with semicolons."
            )
        headings = []
    start = last + 1 if headings else is_data.index(True) if any(is_data) else bulk[0]
    first = head[start][0] if start < len(head) else head[-1][0] + 1
    width = max(width, len(headings), filled[-1] + 1 if not headings else 0)
    headings += [""] * (width - len(headings))
    # A channel may begin long after the first rows.
    late = [i for i in range(width) if headings[i] and not texts[i]] if len(head) >= HEAD // 2 else []
    filled = sorted(i for i in {*filled, *late} if i < width)

    def read(chosen: Sequence[int]) -> tuple[np.ndarray, list[Any]]:
        numbers: list[int] = []
        columns: list[list[Any]] = [[] for _ in chosen]
        targets = list(zip(chosen, columns, strict=True))
        for number, cells in itertools.islice(rows(), MAX_ROWS):
            if number < first or not cells:
                continue
            if len(cells) != width:
                if len(cells) > width and any(map(is_value, cells[width:])) and is_value(cells[chosen[0]]):
                    raise DataError(
                        f"{name}, {row} {number} has {len(trimmed(cells))} values, but the table has "
                        f"{width} columns."
                    )
                # Between spaces, nothing tells which value is the missing one.
                cells = [""] * width if regroup and len(cells) < width else [*cells, *[""] * width]
            numbers.append(number)
            for i, column in targets:
                column.append(cells[i])
        if numbers and numbers[-1] >= MAX_ROWS:
            raise DataError(f"{name} has over {MAX_ROWS:,} {row}s. Split it.")
        return np.array(numbers, dtype=int), columns

    return Sheet(name, headings, filled, read, row, len(head) < HEAD // 2)


def _head(name: str, rows: Rows) -> list[tuple[int, list[str]]]:
    head, size = [], 0
    for number, cells in rows:
        if len(cells) > MAX_COLUMNS:
            raise DataError(f"{name} has over {MAX_COLUMNS} columns. A log has a row for each time.")
        if texts := trimmed(cells):
            head.append((number, texts))
            size += len(texts)
        if len(head) == HEAD or size > _HEAD_CELLS:
            break
    return head


def _all_text(cells: list[str], columns: set[int]) -> bool:
    return not any(is_value(cells[i]) for i in columns if i < len(cells))


def _header(candidates: list[tuple[int, list[str]]], columns: set[int]) -> tuple[int, list[str]]:
    """The last row of the header, and its headings with any units from the row below them."""

    def covered(cells: list[str]) -> int:
        return sum(bool(cells[i]) for i in columns if i < len(cells))

    def is_units(cells: list[str]) -> bool:
        return any(map(names.is_unit, cells)) and not any(names.rank(c, "time") == 2 for c in cells)

    def merit(candidate: tuple[int, list[str]]) -> tuple:
        k, cells = candidate
        named = sum(any(names.rank(c, q) for c in cells if not names.is_unit(c)) for q in ("time", "speed"))
        return named, covered(cells), not is_units(cells), k

    wide = [(k, cells) for k, cells in candidates[-20:] if 2 * covered(cells) > len(columns) - (k == 0)]
    if not wide:
        return -1, []
    last, headings = max(wide, key=merit)
    if covered(headings) == 1 < len(columns) and len(headings) == 1:
        return -1, []
    headings = [re.sub(r"^(#+|%|//)\s*(?=\w)", "", heading) for heading in headings]
    for k, cells in candidates:
        if last < k <= last + 2 and is_units(cells):
            pairs = itertools.zip_longest(headings, cells, fillvalue="")
            return k, [f"{h} [{unit.strip('[]()')}]".strip() if unit else h for h, unit in pairs]
    return last, headings
