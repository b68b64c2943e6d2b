"""The layout of a tire property file: sections of `KEY = value` lines, in the file's own units."""

import math
import os
import re
from typing import NamedTuple

from acausal import DataError
from components.units import BAR, MILE, POUND, POUND_FORCE

MAX_BYTES = 5_000_000
_SMALLEST, _LARGEST = 1e-30, 1e20  # Within these, products and quotients of values stay finite.
_SECTION = re.compile(r"\[\s*(\w+)\s*\]")
_ENTRY = re.compile(r"""(\w+)\s*=\s*('[^']*'|"[^"]*"|[^$!]*)\s*(?:[$!].*)?""")
_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[ed][-+]?\d+)?", re.IGNORECASE)
_ROW = re.compile(r"[-+.\d][-+.\deEdD\s,]*(?:[$!].*)?")

_UNITS = {
    "LENGTH": {
        "m meter metre": 1.0,
        "mm millimeter millimetre": 1e-3,
        "cm centimeter centimetre": 1e-2,
        "km kilometer kilometre": 1e3,
        "in inch inches": 0.0254,
        "ft foot feet": 0.3048,
        "mile": MILE,
    },
    "FORCE": {
        "n newton": 1.0,
        "kn knewton kilonewton": 1e3,
        "millinewton": 1e-3,
        "dyne": 1e-5,
        "kgf kg_force kilogram_force": 9.80665,
        "lbf pound_force": POUND_FORCE,
        "kpound_force": 1e3 * POUND_FORCE,
        "ounce_force": POUND_FORCE / 16,
    },
    "ANGLE": {"rad radian": 1.0, "deg degree": math.pi / 180},
    "MASS": {
        "kg kilogram": 1.0,
        "g gram": 1e-3,
        "megagram tonne": 1e3,
        "lbm pound_mass": POUND,
        "kpound_mass": 1e3 * POUND,
        "slug": 14.59390294,
    },
    "TIME": {"s sec second": 1.0, "ms millisecond": 1e-3, "min minute": 60.0, "hour": 3600.0},
    "PRESSURE": {
        "pa pascal": 1.0,
        "kpa kilopascal": 1e3,
        "mpa megapascal": 1e6,
        "bar": BAR,
        "psi": 6894.757293168,
    },
}


class Entry(NamedTuple):
    text: str
    line: int


class TirFile:
    """A file's entries by key, in upper case. `units` holds the SI size of each of the file's units."""

    def __init__(self, path: str | os.PathLike) -> None:
        self.name = os.fspath(path)
        self._entries: dict[str, list[Entry]] = {}
        try:
            with open(path, encoding="utf-8-sig", errors="replace") as stream:
                text = stream.read(MAX_BYTES + 1)
        except OSError as error:
            raise DataError(f"Cannot read {self.name}: {error.strerror}.") from None
        if len(text) > MAX_BYTES:
            raise self.error(
                f"it is over {MAX_BYTES // 10**6} MB, which is too large for a tire property file."
            )
        if "\0" in text:
            raise self.error("it is not UTF-8 or ASCII text. Save it as UTF-8.")
        self._parse(text)
        self.units = {kind: self._unit(kind) for kind in _UNITS}
        if "UNITS.PRESSURE" not in self:
            self.units["PRESSURE"] = self.units["FORCE"] / self.units["LENGTH"] ** 2

    def _parse(self, text: str) -> None:
        section, keyed = "", False
        for number, raw in enumerate(text.split("\n"), 1):
            line = raw.strip()
            if heading := _SECTION.match(line):
                section, keyed = heading[1].upper(), False
            elif entry := _ENTRY.fullmatch(line):
                key, keyed = entry[1].upper(), True
                found = Entry(entry[2].strip().strip("'\"").strip(), number)
                self._entries.setdefault(f"UNITS.{key}" if section == "UNITS" else key, []).append(found)
            elif line.startswith(("(", "{")):  # a sub-block or a table, which run to the next section
                section, keyed = "", False
            elif section and line and line[0] not in "$!#'" and (keyed or not _ROW.fullmatch(line)):
                raise self.error(f"expected KEY = value or [SECTION], not {line[:60]!r}.", number)
        if not self._entries:
            raise self.error("it has no KEY = value lines, so it is not a tire property file.")

    def _unit(self, kind: str) -> float:
        entry = self.entry(f"UNITS.{kind}")
        if entry is None:
            return 1.0
        sizes = {word: size for words, size in _UNITS[kind].items() for word in words.split()}
        word = entry.text.lower()
        size = sizes.get(word) or sizes.get(word.removesuffix("s"))
        if size is None:
            raise self.error(f"{kind} is one of {', '.join(sizes)}, not {entry.text[:60]!r}.", entry.line)
        return size

    def error(self, message: str, line: int | None = None) -> DataError:
        return DataError(f"{self.name}{f', line {line}' if line else ''}: {message}")

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def entry(self, key: str) -> Entry | None:
        first, *others = self._entries.get(key, [None])
        for other in others:
            if first and other and other.text != first.text:
                raise self.error(f"{key} was given another value in line {first.line}.", other.line)
        return first

    def word(self, key: str) -> str:
        entry = self.entry(key)
        return entry.text.upper() if entry else ""

    def number(self, key: str, default: float | None = None, **powers: int) -> float:
        """A value in SI units, for its dimension such as `force=1, length=-1`. `default` is in SI units."""
        entry = self.entry(key)
        if entry is None:
            if default is None:
                raise self.error(f"{key} is missing.")
            return default
        if not _NUMBER.fullmatch(entry.text):
            hint = " Use a decimal point, and no commas." if "," in entry.text else ""
            raise self.error(f"{key} must be a number, not {entry.text[:60]!r}.{hint}", entry.line)
        value = float(entry.text.lower().replace("d", "e"))
        if abs(value) > _LARGEST:
            raise self.error(f"{key} must be finite, and at most {_LARGEST:g} in size.", entry.line)
        value *= abs(value) >= _SMALLEST
        return value * math.prod(self.units[kind.upper()] ** n for kind, n in powers.items())
