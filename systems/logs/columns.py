"""Chooses a sheet's columns and their units, or says what it needs to know."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from acausal import DataError
from acausal.errors import listing, near_matches
from systems.logs import names, numbers
from systems.logs.sheet import Sheet

Choice = str | int | None
"""A column's heading, its number from 1, or None to find it."""


def option(name: str) -> str:
    """How a setting is given, on the command line and in Python."""
    return f"--{name.replace('_', '-')} ({name}= in Python)"


def chosen(sheet: Sheet, choice: str | int, quantity: str) -> int:
    for form in (str, names.plain, names.bare):
        found = [i for i, heading in enumerate(sheet.headings) if form(heading) == names.plain(choice)]
        found = [i for i, heading in enumerate(sheet.headings) if heading == choice] or found
        if len(found) == 1:
            return found[0]
        if found:
            raise ambiguous(sheet, found, quantity)
    if not (str(choice).isdecimal() and len(str(choice)) < 9):
        hint = near_matches(str(choice), filter(None, sheet.headings)) or " Give its number, from 1."
        raise DataError(f"{sheet.name} has no column {choice!r}.{hint}")
    if not 1 <= int(choice) <= len(sheet.headings):
        raise DataError(f"{sheet.name} has the columns 1 to {len(sheet.headings)}, and no column {choice}.")
    return int(choice) - 1


def named(sheet: Sheet, quantity: str, free: Sequence[int]) -> list[int]:
    """The columns whose headings name the quantity best."""
    ranks = {i: names.rank(sheet.headings[i], quantity) for i in free}
    best = max(ranks.values(), default=0)
    return [i for i in free if ranks[i] == best > 0]


def ambiguous(sheet: Sheet, candidates: Sequence[int], quantity: str) -> DataError:
    offered = listing(
        [f"{sheet.label(i)} ({i + 1})" if sheet.headings[i] else sheet.label(i) for i in candidates], "or"
    )
    what = quantity.replace("_", " ")
    if not candidates:
        return DataError(f"{sheet.name} has no column of numbers left for the {what}.")
    return DataError(
        f"{sheet.name}: the {what} could be {offered}. Give its name or number with {option(quantity)}."
    )


def rising(sheet: Sheet, candidates: Sequence[int]) -> list[int]:
    """The columns that could be a clock."""
    found = []
    for i, cells in zip(candidates, sheet.read(candidates)[1], strict=True):
        cells = cells[:: len(cells) // 2000 + 1]
        clock = numbers.is_clock(cells)
        values = (
            numbers.clock_seconds(cells) if clock else numbers.to_numbers(cells, numbers.decimal_marks(cells))
        )
        steps = np.diff(values[np.isfinite(values)])
        if clock or (steps > 0).sum() > max(9 * (steps < 0).sum(), len(steps) / 200):
            found.append(i)
    return found


def checked_unit(unit: str, quantity: str) -> str:
    found = names.unit_named(unit, quantity)
    if found is None:
        known = listing(names.QUANTITIES[quantity].units, "or")
        raise DataError(f"{unit!r} is not a unit of {quantity.replace('_', ' ')}. Use {known}.")
    return found


def stated_unit(sheet: Sheet, column: int, cells: Sequence[Any], quantity: str) -> str | None:
    """The unit in the column's cells or in its heading."""
    found = {names.unit_named(suffix, quantity) for suffix in numbers.suffixes(cells)}
    found = (found | {names.unit_in(sheet.headings[column], quantity)}) - {None}
    if len(found) > 1:
        raise DataError(f"{sheet.name}: {sheet.label(column)} mixes {listing(sorted(map(str, found)))}.")
    return found.pop() if found else None


def unit_needed(sheet: Sheet, column: int, quantity: str, evidence: str = "") -> DataError:
    known = listing(names.QUANTITIES[quantity].units, "or")
    main = quantity in ("time", "speed")
    fix = f"with {option(quantity + '_unit')}" if main else "in brackets in the heading"
    return DataError(
        f"{sheet.name} does not state the {quantity.replace('_', ' ')} unit of {sheet.label(column)}"
        f"{evidence}. Give it {fix}: {known}."
    )
