"""Text files with any usual separator."""

import csv
import io
import itertools
import re
from collections.abc import Iterable

lazy import charset_normalizer

from acausal import DataError
from systems.logs.numbers import is_value
from systems.logs.sheet import HEAD, Rows, Sheet, from_rows

MAX_LINE = 200_000
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "cp1252"]
_SPACES = " "
_COMMA_NUMBER = re.compile(r"[-+]?\d+(,\d+)?")
_SPACED_VALUE = re.compile(r"[-+−]?(?:[^,]*,\d|\d{1,3}(?:,\d{3})+(?:\.\d*)?)[^,]*")


def read_text(name: str, content: bytes) -> Sheet:
    text = str(charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best() or "")
    if not text.strip() or text.count("\0", 0, 1000) > 100:
        raise DataError(f"{name} is empty, or is not text, xlsx, MATLAB or MDF.")
    lines = io.StringIO(text.replace("\0", ""), newline=None).readlines()
    if max(map(len, lines)) > MAX_LINE:
        raise DataError(f"{name} has a line of over {MAX_LINE:,} characters. A log has a line for each time.")
    separator = _separator([line.strip("\n ") for line in itertools.islice(filter(str.strip, lines), HEAD)])

    def rows() -> Rows:
        return _split(name, lines, separator)

    def regroup(number: int, count: int) -> list[str]:
        return _spaced_headings(lines[number - 1].strip().lstrip("#%/ "), count)

    return from_rows(name, rows, "line", regroup if separator == _SPACES else None)


def _split(name: str, lines: Iterable[str], separator: str) -> Rows:
    if separator == _SPACES:
        yield from enumerate((line.replace('"', "").split() for line in lines), 1)
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            if reader.line_num - number > 20:
                raise csv.Error
            yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        raise DataError(f"{name}, line {number} opens a quotation mark that is not closed.") from None


def _separator(head: list[str]) -> str:
    """The one that leaves the least text outside numbers."""
    numeric = [line for line in head if re.search(r"\d", line)]
    sample = [line[:2000] for line in numeric[len(numeric) // 2 :][:40]]

    def leftover(separator: str) -> int:
        rows = (cells for line in sample for _, cells in _split("", [line], separator))
        return sum(len(cell.strip()) for cells in rows for cell in cells if not is_value(cell))

    present = [s for s in "\t;|," if 2 * sum(s in line for line in sample) > len(sample)]
    if sample and all(map(_COMMA_NUMBER.fullmatch, sample)) and _is_one_column(head, sample):
        return ";"
    # Between spaces, a comma can only be part of a number.
    words = [line.split() for line in sample]
    spaced = all(
        _SPACED_VALUE.fullmatch(word) and is_value(word) for line in words for word in line if "," in word
    )
    if present in ([], [","]) and spaced and max(map(len, words), default=1) > 1:
        return _SPACES if not present or leftover(_SPACES) < leftover(",") else ","
    best = min(present, key=leftover, default=";")
    if best == "\t" and all("\t\t" in line for line in sample) and not any(" " in line for line in sample):
        aligned = {len(line.split()) for line in [head[0], *sample]}
        return _SPACES if len(aligned) == 1 and len({line.count("\t") for line in head}) > 1 else best
    return best


def _is_one_column(head: list[str], sample: list[str]) -> bool:
    """Whether lines like 27,5 are one number: neither a header nor a rising column says there are two."""
    if any("," in line and not _COMMA_NUMBER.fullmatch(line) for line in head):
        return False
    pairs = [[float(part) for part in line.split(",")] for line in sample if "," in line]
    rising = (all(a[i] < b[i] for a, b in itertools.pairwise(pairs)) for i in (0, 1))
    return len(pairs) < len(sample) or not any(rising)


def _spaced_headings(line: str, count: int) -> list[str]:
    """Headings may hold spaces themselves: try quotes, wide gaps, and ends of brackets."""
    line = line[:20_000]
    ways = [
        [a or b for a, b in re.findall(r'"([^"]*)"|([^\s"]+(?:\s[\[(][^\])]{0,20}[\])])?)', line)],
        line.split(),
        re.split(r"\s{2,}|\t", line),
        re.split(r"(?<=[\])])\s+", line),
        re.split(r"\s*[,;]\s*", line),
    ]
    return next((way for way in ways if len(way) == count), ways[0])
