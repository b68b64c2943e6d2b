"""Numbers and clock times from cells, however they are written."""

import contextlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
lazy import pandas

from systems.logs.clock import DAY

_DIGITS = r"[-+−]?(?:\d[\d.,'’\u00a0\u202f]*+(?: \d{3}(?!\d)[\d.,]*+)*+|[.,]\d++)(?:[eEdD][-+]?\d++)?"
_NUMBER = re.compile(rf"'?({_DIGITS})\s*+((?:[^\W\d]|[%°])[^\W\d]{{0,5}}(?:/[a-zA-Z]{{1,3}})?)?")
_GROUPED = {mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ",."}
_CLOCK = re.compile(
    r"(?:([\w./, -]{6,30}?)[ T_])??(?:(\d{1,4}):)?(\d{1,4}):(\d\d(?:[.,]\d+)?)"
    r"\s?([ap]m)?\s?(?:z|utc|gmt|[-+][\d:]{2,5})?",
    re.IGNORECASE,
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_MISSING = {"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>"}
_TIDY = str.maketrans({"−": "-", "d": "e", "D": "e"} | dict.fromkeys("'’ \u00a0\u202f"))


def is_missing(cell: Any) -> bool:
    return str(cell).strip().casefold() in _MISSING


def _tidied(cell: Any) -> str:
    """With ordinary digits, and with a leading minus for (1.5) and 1.5-."""
    text = str(cell).strip()[:100]
    text = text if text.isascii() else unicodedata.normalize("NFKC", text)
    return re.sub(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", text) if text.endswith(("-", ")")) else text


def is_value(cell: Any) -> bool:
    """Whether a cell holds a number or a clock time."""
    text = _tidied(cell)
    return len(text) < 60 and bool(_NUMBER.fullmatch(text) or _CLOCK.fullmatch(text))


def is_clock(cells: Sequence[Any]) -> bool:
    filled = [text for cell in cells[:200] if not is_missing(text := str(cell).strip())]
    return 2 * sum(bool(_CLOCK.fullmatch(text[:60])) for text in filled) > len(filled)


def _written(cells: Iterable[Any]) -> list[re.Match]:
    return [m for cell in cells if isinstance(cell, str) and (m := _NUMBER.fullmatch(cell.strip()))]


def suffixes(cells: Sequence[Any]) -> set[str]:
    """The units that follow numbers in their cells, as in "12.5 km/h"."""
    return {match[2] for match in _written(cells[:1000]) if match[2]}


def decimal_marks(cells: Sequence[Any], small: bool = False) -> set[str]:
    """The marks that are certainly decimal ones. `small` numbers have no thousands to group."""
    found = set()
    for match in _written([*cells[:300], *cells[:: len(cells) // 300 + 1]]):
        mark = re.sub(r"[^.,]", "", match[1])[-1:]
        if mark and (small or not _GROUPED[mark].fullmatch(match[1])):
            found.add(mark)
    return found


def first_grouped(cells: Sequence[Any]) -> int | None:
    """The first of the leading cells that is written like 1,234, or like 1.234 among such as 900."""
    texts = [cell.strip() if isinstance(cell, str) else "" for cell in cells[:2000]]
    marks = ",." if any(len(text) == 3 and text.isdecimal() for text in texts) else ","
    return next((i for i, text in enumerate(texts) if any(_GROUPED[m].fullmatch(text) for m in marks)), None)


def to_numbers(cells: Sequence[Any], marks: set[str]) -> np.ndarray:
    """NaN stands for what is not a finite number. `marks` are the decimal marks in use."""
    values = None
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if "," not in marks:
            values = np.array(cells, dtype=float)
        elif not any("." in cell for cell in cells):
            values = np.array([cell.replace(",", ".") for cell in cells], dtype=float)
    if values is None or values.ndim != 1:
        units = suffixes(cells)
        values = np.array([_number(cell, marks or {"."}, units) for cell in cells], dtype=float)
    return np.where(np.abs(values) < 1e30, values, np.nan)


def _number(cell: Any, marks: set[str], units: set[str]) -> float:
    if isinstance(cell, float):
        return cell
    match = _NUMBER.fullmatch(_tidied(cell))
    if not match or match[2] and match[2] not in units:
        return np.nan
    text = match[1].translate(_TIDY)
    for group, decimal in (",.", ".,"):
        whole, point, _ = text.partition(decimal)
        if group in whole and (point or group not in marks) and _GROUPED[group].fullmatch(whole):
            text = text.replace(group, "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return np.nan


def clock_seconds(cells: Sequence[Any]) -> np.ndarray:
    """Seconds from dates with times, or from h:mm:ss or mm:ss. Only their differences have a meaning."""
    texts = [str(cell).strip()[:60] for cell in cells]
    if any(_ISO.match(text) for text in texts[:20]):
        stamps = pandas.to_datetime(
            [text.replace(",", ".") for text in texts], format="ISO8601", utc=True, errors="coerce"
        )
        if stamps.notna().mean() > 0.5:
            return np.array((stamps - stamps.dropna()[0]).total_seconds())
    # Other dates are only compared, so that the order of day and month does not matter.
    seconds, dates, period = np.full(len(texts), np.nan), dict[str, int](), 3600.0
    for i, text in enumerate(texts):
        if match := _CLOCK.fullmatch(text):
            date, hours, minutes, rest, half = match.groups()
            hour = int(hours or 0) % 12 + 12 * (half.lower() == "pm") if half else int(hours or 0)
            seconds[i] = 3600 * hour + 60 * int(minutes) + float(rest.replace(",", "."))
            seconds[i] += DAY * dates.setdefault(date, len(dates)) if date else 0
            period = DAY if hours else period
    known = np.isfinite(seconds)
    seconds[known] += period * np.cumsum(np.diff(seconds[known], prepend=0) < -0.95 * period)
    return seconds
