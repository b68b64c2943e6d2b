"""Reads a table of seconds per speed band, and tells it from a log."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from acausal import DataError
from systems.coastdown.bands import WIDTH, SpeedBand, speed_band
from systems.logs import columns, names, numbers
from systems.logs.columns import option
from systems.logs.sheet import Sheet

_RANGE = re.compile(
    r"[^\d]{0,12}(\d{1,3}(?:[.,]\d+)?)\s*(?:[-–—_]|->|→|to|\.\.)\s*(\d{1,3}(?:[.,]\d+)?)[^\d]{0,16}"
)
_ENDS = {"from", "start", "high", "upper", "initial", "hi"}, {"to", "end", "low", "lower", "final", "lo"}
_WAYS = (
    {"a", "ta", "forward", "fwd", "out", "north", "n", "east", "e", "up"},
    {"b", "tb", "backward", "bwd", "back", "reverse", "rev", "return", "south", "west", "w", "down"},
)
_LABELS = {"run", "pair", "direction", "dir", "no", "nr", "index", "band", "id"}
_DERIVED = {"mean", "average", "avg", "force", "precision", "std", "sigma", "mass", "temperature", "wind"}
_SPANS = {"duration", "delta", "dt", "δt", "band"}
_MOST_BANDS = 40


class Timing(NamedTuple):
    """One run's seconds across one band, whose speeds are in the table's unit. `way` is a label, if any."""

    high: float
    low: float
    seconds: float
    way: str


def _words(heading: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", names.plain(heading)))


def _range(cell: Any) -> tuple[float, float] | None:
    match = _RANGE.fullmatch(str(cell).strip()[:60])
    ends = sorted(float(end.replace(",", ".")) for end in match.groups()) if match else [0, 0]
    return (ends[1], ends[0]) if ends[1] > ends[0] else None


def _way(heading: str) -> str:
    found = [label for label, words in zip("ab", _WAYS, strict=True) if _words(heading) & words]
    return found[0] if len(found) == 1 else ""


class _Table:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.headings = sheet, sheet.headings
        rows, cells = sheet.read(range(len(sheet.headings)))
        marks = set().union(*(numbers.decimal_marks(column, small=True) for column in cells))
        values = np.array([numbers.to_numbers(column, marks) for column in cells])
        banded = np.array([[bool(_range(cell)) for cell in column] for column in cells])
        used = np.flatnonzero((np.isfinite(values) | banded).any(axis=0))
        self.rows, self.values = rows[used], values[:, used]
        self.cells = [[column[i] for i in used.tolist()] for column in cells]
        labelled = [i for i, heading in enumerate(self.headings) if _words(heading) & {"direction", "dir"}]
        self.ways = [names.plain(cell) for cell in self.cells[labelled[0]]] if labelled else [""] * len(used)
        self.speed_columns: list[int] = []

    def time_columns(self) -> list[int]:
        """Those that are not speeds, labels or derived. "run" alone numbers the runs, and "run 1" is one."""
        found = []
        for i in set(self.sheet.filled) - set(self.speed_columns):
            heading, words = self.headings[i], _words(self.headings[i])
            unnamed = any(self.headings) and not heading
            label = bool(words) and words <= _LABELS and not re.search(r"\d", heading)
            speed = names.unit_in(heading, "speed") and not names.unit_in(heading, "time")
            if not (unnamed or label or speed or words & _DERIVED):
                found.append(i)
        return sorted(found)

    def timing(self, column: int, row: int, band: tuple[float, float], way: str) -> list[Timing]:
        cell, seconds = self.cells[column][row], self.values[column, row]
        if numbers.is_missing(cell):
            return []
        if not seconds > 0:
            raise DataError(
                f"{self.sheet.name}, {self.sheet.row} {self.rows[row]}: {str(cell)[:40]!r} in "
                f"{self.sheet.label(column)} is not a positive time."
            )
        unit = names.unit_in(self.headings[column], "time") or "s"
        return [Timing(*band, seconds * names.QUANTITIES["time"].units[unit][1], way)]

    def across(self) -> list[Timing]:
        """A column for each band, and a row for each run."""
        bands = {i: band for i, heading in enumerate(self.headings) if (band := _range(heading))}
        if len(bands) < 3 or any(
            _words(heading) & {"speed", "band"} for heading in self.headings[: min(bands)]
        ):
            return []
        self.speed_columns = list(range(len(self.headings)))
        return [
            t
            for i, band in bands.items()
            for k, way in enumerate(self.ways)
            for t in self.timing(i, k, band, way)
        ]

    def stated_bands(self) -> list[Any]:
        """Each row's band, from cells like 130-120 or from two columns."""
        for i, cells in enumerate(self.cells):
            bands = [_range(cell) for cell in cells]
            if sum(map(bool, bands)) >= max(3, len(bands) - 1) and i not in self.sheet.filled:
                self.speed_columns = [i, *columns.named(self.sheet, "speed", self.sheet.filled)]
                return bands
        ends = [[i for i in self.sheet.filled if _words(self.headings[i]) & words][:1] for words in _ENDS]
        if all(ends) and ends[0] != ends[1] and not names.rank(self.headings[ends[0][0]], "time"):
            self.speed_columns = [*ends[0], *ends[1]]
            pairs = self.values[self.speed_columns].T
            return [(pair.max(), pair.min()) if np.ptp(pair) > 0 else None for pair in pairs]
        return []

    def even_speeds(self, chosen: Any) -> float:
        """The spacing of the speed column if it holds a few evenly spaced values, or else 0."""
        found = columns.named(self.sheet, "speed", self.sheet.filled) or self.sheet.filled[:1]
        self.speed_columns = found[:1] if chosen is None else [columns.chosen(self.sheet, chosen, "speed")]
        speeds = self.values[self.speed_columns].ravel()
        steps = np.diff(np.unique(speeds[np.isfinite(speeds)]))
        named = chosen is not None or not any(self.headings) or names.rank(self.headings[found[0]], "speed")
        even = 2 <= len(steps) < _MOST_BANDS and np.ptp(steps) < 0.01 * steps[0] and steps[0] >= 1
        return float(steps.mean()) if even and named and np.nanmin(speeds) > 0 else 0.0

    def down(self, bands: Sequence[Any]) -> list[Timing]:
        """A row for each band, or for each band of each run."""
        found = []
        for i in self.time_columns():
            for k, band in enumerate(bands):
                found += self.timing(i, k, band, self.ways[k] or _way(self.headings[i])) if band else []
        return found

    def speed_size(self, unit: str | None) -> float:
        texts = [self.headings[i] for i in self.speed_columns] + [str(self.cells[self.speed_columns[0]][0])]
        stated = (names.unit_in(re.sub(r"\d", " ", text), "speed") for text in texts)
        found = columns.checked_unit(unit, "speed") if unit else next(filter(None, stated), None)
        if found is None or found in names.TURNING:
            raise columns.unit_needed(self.sheet, self.speed_columns[0], "speed")
        return names.QUANTITIES["speed"].units[found][1]


def read_timings(
    sheet: Sheet, speed: Any, unit: str | None, width: float | None, expected: bool
) -> list[Timing]:
    """Timings in SI, or none if the sheet is a log. With `expected`, a doubtful one is a table."""
    if not (sheet.short and sheet.filled):
        return []
    table = _Table(sheet)
    found = table.across() or table.down(table.stated_bands())
    if not found and (spacing := table.even_speeds(speed)):
        times = table.values[table.time_columns()]
        if not times.size or not (times[np.isfinite(times)] > 0).all():
            return []
        middles = table.values[table.speed_columns[0]]
        if len(times) == 1 and (np.diff(times) > 0).all() and not expected:
            if len(set(middles)) < len(middles) or not any(sheet.headings):
                return []
            if not _words(sheet.headings[table.time_columns()[0]]) & _SPANS:
                raise DataError(
                    f"{sheet.name} could hold the seconds across each band of speed, or the time at which "
                    "each speed was passed. Give 'window' for the first or 'simulation' for the second "
                    f"with {option('method')}."
                )
        size = table.speed_size(unit)
        if width is None and abs(spacing * size / WIDTH - 1) > 0.01:
            raise DataError(f"{sheet.name} does not say how wide its bands are. Give {option('band_width')}.")
        half = (width or WIDTH) / size / 2
        found = table.down([(v + half, v - half) if np.isfinite(v) else None for v in middles])
    size = table.speed_size(unit) if found else 1
    return [timing._replace(high=timing.high * size, low=timing.low * size) for timing in found]


def paired_bands(timings: Sequence[Timing], mass: float, same: bool) -> tuple[list[SpeedBand], list[str]]:
    """Runs pair by their labels, or else in order. With `same`, or alone, a run pairs with itself."""
    bands, unpaired, ways = [], False, list(dict.fromkeys(timing.way for timing in timings))
    for high, low in sorted({timing[:2] for timing in timings}):
        own = [timing for timing in timings if timing[:2] == (high, low)]
        seconds = [timing.seconds for timing in own]
        if same or len(ways) != 2 and len(own) == 1 or len(ways) == 1 and ways[0]:
            forward = backward = seconds
        elif len(ways) == 2:
            forward, backward = ([timing.seconds for timing in own if timing.way == way] for way in ways)
        else:
            forward, backward = seconds[::2], seconds[1::2]
        unpaired |= len(forward) != len(backward)
        if count := min(len(forward), len(backward)):
            bands.append(speed_band((high + low) / 2, forward[:count], backward[:count], mass, high - low))
    return bands, ["Times without a partner in the opposite direction are left out."] * unpaired
