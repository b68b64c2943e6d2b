"""A speed log in SI units, and `read_log`, which makes one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from acausal import DataError, ModelError
from acausal.errors import near_matches
from acausal.language.units import magnitude
from systems.logs import clock, columns, names, numbers
from systems.logs.columns import Choice, option
from systems.logs.sheet import Sheet
from systems.logs.sources import open_sheet

CHANNELS = ("grade", "elevation", "air_speed", "heading")


@dataclass(frozen=True, eq=False)
class Log:
    """`time` (s) rises strictly and `speed` (m/s) is finite. Dates and Unix times count from the first row.

    `channels` has those of grade (an angle, rad), elevation (m), air_speed (m/s) and heading (rad) that
    were asked for and found. `notes` says what was skipped, repaired or assumed.
    """

    name: str
    time: np.ndarray = field(repr=False)
    speed: np.ndarray = field(repr=False)
    channels: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    notes: list[str] = field(default_factory=list)


def read_log(
    source: Any,
    *,
    time: Choice = None,
    speed: Choice = None,
    time_unit: str | None = None,
    speed_unit: str | None = None,
    rate: Any = None,
    wheel_radius: Any = None,
    channels: Mapping[str, Choice] | None = None,
    units: Mapping[str, str | None] | None = None,
    sheet: str | int | None = None,
    strict: bool = False,
) -> Log:
    """Read a text, xlsx, MATLAB or MDF file, a data frame, a dict of columns, (time, speed) or a matrix.

    `time` and `speed` are headings or numbers from 1; by default they and their units come from the
    header. A speed unit is never guessed. `rate` (Hz) stands in for a time column, and `wheel_radius`
    converts a wheel's rpm. `channels` maps further quantities to their columns, or to None to take one
    only if the header names it: `{"grade": None}`. `units` gives their units. With `strict`, as for a drive
    cycle, a row that would be skipped or repaired is an error.
    """
    wanted = {"speed": speed, "time": time, **(channels or {})}
    given = {"speed": speed_unit, "time": time_unit, **(units or {})}
    for quantity in (*wanted, *given):
        if quantity not in names.QUANTITIES:
            raise DataError(f"A log has no channel {quantity!r}.{near_matches(quantity, CHANNELS)}")
    if rate is not None:
        if wanted.pop("time") is not None:
            raise DataError("Give either a time column or a rate, not both.")
        rate = positive(rate, "Hz", "The rate")
    reader = _Reader(
        open_sheet(source, sheet),
        wanted,
        {quantity: columns.checked_unit(unit, quantity) for quantity, unit in given.items() if unit},
        strict,
    )
    return reader.log(rate, None if wheel_radius is None else positive(wheel_radius, "m", "The wheel radius"))


def positive(value: Any, unit: str, what: str) -> float:
    try:
        number = magnitude(value, unit, what)
    except ModelError as error:
        raise DataError(str(error)) from None
    if not 1e-9 < number < 1e12:
        raise DataError(f"{what} must be positive and finite, not {number:g} {unit}.")
    return number


def _choose(sheet: Sheet, wanted: Mapping[str, Choice], strict: bool, notes: list[str]) -> dict[str, int]:
    """Each quantity's column, speed first: as given, as named in the header, or as the only one left."""
    found = {q: columns.chosen(sheet, choice, q) for q, choice in wanted.items() if choice is not None}
    if len(set(found.values())) < len(found):
        raise DataError(f"{sheet.name}: one column is given for two of {', '.join(found)}.")

    def free() -> list[int]:
        return [i for i in sheet.filled if i not in found.values()]

    for quantity in [q for q in (*CHANNELS, "speed", "time") if q in wanted and q not in found]:
        candidates = columns.named(sheet, quantity, free())
        if quantity == "time" and len(candidates) > 1:
            stated = [i for i in candidates if names.unit_in(sheet.headings[i], "time")]
            candidates = stated[:1] or columns.rising(sheet, candidates)[:1] or candidates
        if len(candidates) > 1 and quantity in CHANNELS and not strict:
            notes.append(str(columns.ambiguous(sheet, candidates, quantity)))
            continue
        if len(candidates) > 1:
            raise columns.ambiguous(sheet, candidates, quantity)
        if candidates:
            found[quantity] = candidates[0]
    if "time" in wanted and "time" not in found:
        candidates = columns.rising(sheet, free()) if len(sheet.filled) > 1 and free() else []
        # A row counter or a distance rises too, so a column with another name must be chosen by the user.
        if len(candidates) > 1 or candidates and sheet.headings[candidates[0]]:
            error = columns.ambiguous(sheet, candidates, "time")
            raise DataError(f"{error} If there is none, give the rows per second with {option('rate')}.")
        if not candidates:
            raise DataError(
                f"{sheet.name} has no time column. Give the rows per second with {option('rate')}, "
                f"or choose a column with {option('time')}."
            )
        found["time"] = candidates[0]
    if "speed" not in found:
        if len(free()) != 1:
            raise columns.ambiguous(sheet, free(), "speed")
        found["speed"] = free()[0]
    return {"speed": found.pop("speed"), **found}


class _Reader:
    def __init__(
        self, sheet: Sheet, wanted: Mapping[str, Choice], units: dict[str, str], strict: bool
    ) -> None:
        self.sheet, self.given, self.strict = sheet, units, strict
        self.notes: list[str] = []
        self.columns = _choose(sheet, wanted, strict, self.notes)
        self.optional = {q for q, choice in wanted.items() if choice is None and not strict}
        self.rows, cells = sheet.read(list(self.columns.values()))
        self.cells = dict(zip(self.columns, cells, strict=True))
        small = self._unit("speed", note=False) not in names.TURNING
        self.marks = {q: numbers.decimal_marks(c, q == "speed" and small) for q, c in self.cells.items()}

    def _at(self, index: int) -> str:
        return f"{self.sheet.name}, {self.sheet.row} {self.rows[index]}"

    def _unreadable(self, quantity: str, index: int) -> str:
        return f"{self._at(index)}: the {quantity} {str(self.cells[quantity][index])[:40]!r} is not a number"

    def _unit(self, quantity: str, note: bool = True) -> str | None:
        column, given = self.columns[quantity], self.given.get(quantity)
        stated = columns.stated_unit(self.sheet, column, self.cells[quantity], quantity)
        if note and given and stated and given != stated:
            self.notes.append(
                f"{self.sheet.name}: {self.sheet.label(column)} is read in {given}, not {stated}."
            )
        return given or stated

    def _numbers(self, quantity: str) -> np.ndarray:
        cells = self.cells[quantity]
        marks = self.marks[quantity] or set().union(*self.marks.values())
        if len(marks) != 1 and not self.marks[quantity] and (i := numbers.first_grouped(cells)) is not None:
            raise DataError(
                f"{self._at(i)}: the {'comma' if ',' in cells[i] else 'point'} in {cells[i]!r} could mark "
                "decimals or thousands. Save the numbers without thousands separators, and any "
                "decimals with a point."
            )
        return numbers.to_numbers(cells, marks)

    def _scaled(self, quantity: str, values: np.ndarray, radius: float | None = None) -> np.ndarray:
        unit, column = self._unit(quantity), self.columns[quantity]
        if unit is None and quantity == "grade" and not values.any():
            return values
        if unit is None:
            raise columns.unit_needed(self.sheet, column, quantity, f" (up to {np.abs(values).max():.4g})")
        if unit == "%" and self.sheet.percent_format and 0 < np.abs(values).max() < 0.5:
            raise DataError(
                f"{self.sheet.name} has cells formatted as percentages, so 0.02 in "
                f"{self.sheet.label(column)} could be 2 % or 0.02 %. Head it 'grade (ratio)' for the first, "
                "or use no such format."
            )
        values = values * names.QUANTITIES[quantity].units[unit][1]
        if unit in names.TURNING:
            if radius is None:
                raise DataError(
                    f"{self.sheet.name}: {self.sheet.label(column)} is in {unit}. If it is a wheel's speed, "
                    f"give the rolling radius with {option('wheel_radius')}."
                )
            return values * radius
        return np.arctan(values) if unit in ("%", "ratio") else values

    def _stamps(self) -> tuple[np.ndarray, bool]:
        """The time column as numbers, and whether they are seconds on a clock."""
        cells: Any = self.cells["time"]
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "mM":
            return (cells - cells[np.argmin(np.isnat(cells))]) / np.timedelta64(1, "s"), True
        return (
            (numbers.clock_seconds(cells), True)
            if numbers.is_clock(cells)
            else (self._numbers("time"), False)
        )

    def _seconds(self, stamps: np.ndarray) -> np.ndarray:
        dated, step, column = clock.date_unit(stamps), clock.usual_step(stamps), self.columns["time"]
        unit = self._unit("time") or dated
        if unit is None and (packed := clock.packed_seconds(stamps)) is not None:
            self.notes.append(f"{self.sheet.name}: the time is taken to be written as hhmmss.")
            return packed
        # A step under a millisecond is more likely one of hours or days.
        if unit is None and step <= (60 if self.strict else 2) and not 0 < step < 9e-4:
            unit = "s"
        elif unit is None and 10 <= step <= 2000 and len(stamps) >= 50 and not self.strict:
            unit = "ms"
            self.notes.append(f"{self.sheet.name}: the time, in steps of {step:g}, is taken to be in ms.")
        elif unit is None:
            raise columns.unit_needed(self.sheet, column, "time", f" (steps of {step:g})")
        return (stamps - stamps[0] if dated else stamps) * names.QUANTITIES["time"].units[unit][1]

    def _usable(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        """The rows that have all of `values`. Empty rows, and lines of words, are no loss."""
        known: Any = np.array([np.isfinite(v) for v in values.values()])
        usable = known.all(axis=0)
        lost = np.flatnonzero(~usable & known.any(axis=0)).tolist()
        if "time" not in values:
            lost = [
                i for i in np.flatnonzero(~usable).tolist() if not numbers.is_missing(self.cells["speed"][i])
            ]
        elif lost and lost[-1] > np.flatnonzero(known[1]).max(initial=-1):  # a line of totals
            lost = [
                i
                for i in lost
                if known[1, i] or usable[i:].any() or numbers.is_missing(self.cells["time"][i])
            ]
        if lost:
            quantity = list(values)[known[:, lost[0]].argmin()]
            fault = self._unreadable(quantity, lost[0])
            if self.strict or usable.sum() < 2:
                raise DataError(f"{fault}.")
            self.notes.append(f"{fault}; skipped {len(lost)} such {self.sheet.row}(s).")
        if usable.sum() < 2:
            raise DataError(f"{self.sheet.name} has fewer than two {self.sheet.row}s of data.")
        return np.flatnonzero(usable)

    def log(self, rate: float | None, radius: float | None) -> Log:
        if not len(self.rows):
            raise DataError(f"{self.sheet.name} has no {self.sheet.row}s of data.")
        values = {"speed": self._numbers("speed")}
        if rate is None:
            values["time"], on_clock = self._stamps()
        kept = self._usable(values)
        speed = self._scaled("speed", values["speed"][kept], radius)
        if rate is None:
            time = (
                values["time"][kept] - values["time"][kept[0]]
                if on_clock
                else self._seconds(values["time"][kept])
            )
        else:
            time = self._counted(kept) / rate
        if self.strict and (back := np.flatnonzero(np.diff(time) <= 0)).size:
            raise DataError(
                f"{self._at(kept[back[0] + 1])}: the time must rise, but {time[back[0] + 1]:g} s "
                f"follows {time[back[0]]:g} s."
            )
        order, time, repairs = clock.in_order(time, speed)
        self.notes += [f"{self._at(kept[i])}: {what}." for i, what in repairs]
        if len(time) < 2 or not (np.diff(time) > 0).all():
            raise DataError(
                f"{self.sheet.name}: the time does not advance. Use {option('rate')} in its place."
            )
        found = {q: self._channel(q, kept[order], time) for q in self.columns if q in CHANNELS}
        return Log(
            self.sheet.name, time, speed[order], {q: v for q, v in found.items() if v is not None}, self.notes
        )

    def _counted(self, kept: np.ndarray) -> np.ndarray:
        """Each row's place in the sampling. A missing value takes a place, and an empty row does not."""
        cells: Sequence[Any] = self.cells["speed"]
        skipped = np.setdiff1d(np.arange(len(cells)), kept)
        places = np.ones(len(cells))
        if len(skipped):
            others = self.sheet.read(self.sheet.filled)[1]
            places[skipped] = [any(str(column[i]).strip() for column in (cells, *others)) for i in skipped]
        counted = np.cumsum(places)[kept]
        return counted - counted[0]

    def _channel(self, quantity: str, kept: np.ndarray, time: np.ndarray) -> np.ndarray | None:
        """A further channel, with its gaps bridged."""
        values = self._numbers(quantity)[kept]
        known = np.isfinite(values)
        if bad := [i for i in kept[~known] if not numbers.is_missing(self.cells[quantity][i])]:
            if self.strict:
                raise DataError(f"{self._unreadable(quantity, bad[0])}.")
            self.notes.append(f"{self._unreadable(quantity, bad[0])}; bridged {len(bad)} such value(s).")
        if not known.any():
            self.notes.append(
                f"{self.sheet.name}: {self.sheet.label(self.columns[quantity])} has no numbers."
            )
            return None
        if quantity == "heading":
            self.given.setdefault(
                quantity, self._unit(quantity) or ("deg" if values[known].max() > 7 else "rad")
            )
        try:
            values = self._scaled(quantity, values[known])
        except DataError as error:
            if quantity not in self.optional:
                raise
            self.notes.append(f"{error} Until then it is not used.")
            return None
        return np.interp(time, time[known], np.unwrap(values) if quantity == "heading" else values)
