"""Opens whatever holds a log: a file of any known format, a data frame, or arrays."""

import contextlib
import dataclasses
import importlib.util
import io
import itertools
import os
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
lazy from python_calamine import CalamineWorkbook

from acausal import DataError
from acausal.errors import listing, near_matches
from systems.logs import names
from systems.logs.sheet import MAX_COLUMNS, Sheet, from_columns, from_rows
from systems.logs.text import read_text

MAX_BYTES = 1_000_000_000
"""For a file, and for what it unpacks to."""
MAX_CELLS = 50_000_000


def open_sheet(source: Any, sheet: str | int | None = None) -> Sheet:
    if isinstance(source, Sheet):
        return source
    if isinstance(source, str | os.PathLike):
        return _file(Path(source), sheet)
    if hasattr(source, "columns") and hasattr(source, "index"):
        return _frame(source)
    if getattr(getattr(source, "dtype", None), "names", None):
        source = {name: source[name] for name in source.dtype.names}
    try:
        if isinstance(source, Mapping):
            columns = [(str(name), values) for name, values in source.items()]
        elif isinstance(source, tuple) and len(source) == 2:
            columns = list(zip(("time", "speed"), source, strict=True))
        else:
            columns = [("", column) for column in _matrix_columns(np.asarray(source, dtype=float))]
        columns = [
            (f"{name} [{v.units:~C}]", v.magnitude) if hasattr(v, "magnitude") else (name, np.asarray(v))
            for name, v in columns
        ]
        if not columns or any(np.ndim(values) != 1 for _, values in columns):
            raise ValueError
    except TypeError, ValueError:
        raise DataError(
            "A log is a file's path, a data frame, a dictionary of columns, a pair (time, speed) or a "
            f"matrix, with a flat list in each column. This {type(source).__name__} is none of them."
        ) from None
    return from_columns("The data", columns)


def _matrix_columns(matrix: np.ndarray) -> list[np.ndarray]:
    if matrix.ndim not in (1, 2) or not matrix.size:
        return []
    matrix = np.atleast_2d(matrix)
    return list(matrix.T if matrix.shape[0] >= matrix.shape[1] else matrix)[:MAX_COLUMNS]


def _frame(frame: Any) -> Sheet:
    units = frame.attrs.get("units", {})

    def heading(name: Any) -> str:
        text = " ".join(map(str, name)) if isinstance(name, tuple) else name if isinstance(name, str) else ""
        return f"{text} [{units[name]}]" if units.get(name) else text

    columns = [(heading(name), values.to_numpy()) for name, values in frame.items()]
    if frame.index.name or frame.index.dtype.kind in "fmM":
        timed = any(names.rank(name, "time") for name, _ in columns)
        columns.append((heading(frame.index.name) or ("" if timed else "time"), frame.index.to_numpy()))
    return from_columns("The data frame", columns)


def _file(path: Path, sheet: str | int | None) -> Sheet:
    name = str(path)
    try:
        _check_size(name, path.stat().st_size)
        with path.open("rb") as stream:
            content = stream.read(path.stat().st_size or MAX_BYTES + 1)
    except OSError as error:
        raise DataError(f"{name} cannot be read: {error.strerror}.") from None
    _check_size(name, len(content))
    if content.startswith(b"PK\x03\x04"):
        return _workbook(name, content, sheet)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{name} is an old or encrypted Excel file. Save it as plain xlsx or as CSV.")
    if content.startswith((b"MDF     ", b"UnFinMF ")):
        return _mdf(name, content)
    if path.suffix.lower() == ".mat" or re.match(rb"MATLAB \d\.\d MAT-file", content):
        return _matlab(name, content)
    return read_text(name, content)


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"{name} holds over {MAX_BYTES / 1e9:g} GB. Save the columns that are needed.")


@contextlib.contextmanager
def _reading(name: str, kind: str) -> Iterator[None]:
    """Libraries fail on a damaged file in many ways; a panic in Rust is not even an Exception."""
    try:
        yield
    except DataError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:
        raise DataError(f"{name} cannot be read as {kind}: {str(error)[:200]}") from None


def _workbook(name: str, content: bytes, wanted: str | int | None) -> Sheet:
    with _reading(name, "an xlsx workbook"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        _check_extent(name, archive)
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        titles = book.sheet_names
        if wanted is not None:
            titles = [t for t in titles if names.plain(t) == names.plain(wanted)] or [
                t for k, t in enumerate(titles, 1) if str(k) == str(wanted)
            ]
            if not titles:
                raise DataError(
                    f"{name} has no sheet {wanted!r}.{near_matches(str(wanted), book.sheet_names)}"
                )
        tables = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in titles
        }
    found, failure = {}, DataError(f"{name} has no sheets.")
    for title, cells in tables.items():
        try:
            found[title] = from_rows(name, lambda cells=cells: enumerate(cells, 1))  # type: ignore[misc]
        except DataError as error:
            failure = error
    found = {t: s for t, s in found.items() if any(names.rank(h, "speed") for h in s.headings)} or found
    if len(found) > 1:
        raise DataError(
            f"{name} has data on the sheets {listing(map(repr, found))}. Choose one with --sheet."
        )
    if not found:
        raise failure
    return dataclasses.replace(found.popitem()[1], percent_format=_has_percent_format(styles))


def _has_percent_format(styles: bytes) -> bool:
    """Formats 9 and 10 are the built-in percentages."""
    own = re.findall(rb'numFmtId="(\d+)" formatCode="[^"]{0,99}[0#] ?%', styles)
    used = re.findall(rb'numFmtId="(\d+)"', styles.partition(b"<cellXfs")[2].partition(b"</cellXfs")[0])
    return not {b"9", b"10", *own}.isdisjoint(used)


def _check_extent(name: str, archive: zipfile.ZipFile) -> None:
    """A sheet is read into a full rectangle, so one stray cell could ask for all memory."""
    _check_size(name, sum(member.file_size for member in archive.infolist()))
    if "xl/workbook.xml" not in archive.namelist():
        raise DataError(
            f"{name} is an archive but not an xlsx workbook. Unpack it, or save it as xlsx or CSV."
        )
    cells = 0
    for member in archive.infolist():
        xml = archive.read(member)
        letters = {m[1].upper() for m in re.finditer(rb"""\sr\s*=\s*["']([A-Za-z]+)\d""", xml)}
        rows = max((float(m) for m in re.findall(rb"""\sr\s*=\s*["'][A-Za-z]*(\d+)""", xml)), default=0)
        widths = (sum((c - 64) * 26**k for k, c in enumerate(word[::-1][:9])) for word in letters)
        cells += int(min(rows, 1e18)) * max(widths, default=1)
    if cells > MAX_CELLS:
        raise DataError(f"{name} spans over {MAX_CELLS:,} cells. Delete stray cells, or save the log as CSV.")


def _unpacked(name: str, kind: str, content: bytes, *arguments: int) -> list[tuple[str, np.ndarray]]:
    """See `_unpack`. Its time and memory grow with the file's size."""
    script, memory = Path(__file__).with_name("_unpack.py"), 2 * MAX_BYTES + 50 * len(content)
    command = [sys.executable, "-P", str(script), kind, *map(str, (memory, *arguments))]
    environment, seconds = os.environ | {"OPENBLAS_NUM_THREADS": "1"}, 30 + len(content) / 1e6
    try:
        done = subprocess.run(command, input=content, capture_output=True, timeout=seconds, env=environment)
    except subprocess.TimeoutExpired:
        raise DataError(
            f"{name} cannot be read as {kind} within {seconds:.0f} s. It may be damaged."
        ) from None
    if done.returncode:
        cause = done.stdout[:200].decode(errors="replace") or "it is damaged"
        raise DataError(f"{name} cannot be read as {kind}: {cause}")
    _check_size(name, len(done.stdout))
    stream = io.BytesIO(done.stdout)
    return [(heading, np.load(stream)) for heading in np.load(stream).tolist()]


def _matlab(name: str, content: bytes) -> Sheet:
    if content.startswith(b"MATLAB 7.3"):
        raise DataError(f"{name} is in MATLAB's format 7.3. Save it with save(..., '-v7'), or as CSV.")
    columns = []
    for heading, array in _unpacked(name, "MATLAB", content):
        found = _matrix_columns(np.squeeze(array))
        columns += [(heading if len(found) == 1 else "", column) for column in found]
    if not columns:
        raise DataError(
            f"{name} has no numeric vectors. Save a table or timetable as plain arrays, or as CSV."
        )
    levels = zip(*(heading.split(".")[:-1] for heading, _ in columns if heading), strict=False)
    structure = ".".join(
        names[0] for names in itertools.takewhile(lambda names: len(set(names)) == 1, levels)
    )
    columns = [(heading.removeprefix(f"{structure}."), column) for heading, column in columns]
    return from_columns(name, columns[:MAX_COLUMNS])


def _mdf(name: str, content: bytes) -> Sheet:
    """Every channel has its own clock: the others are interpolated to that of the first one read."""
    if not importlib.util.find_spec("asammdf"):
        raise DataError(f"{name} is an MDF file. To read it: pip install 'acausal[mdf]'.")

    def read(chosen: Sequence[int]) -> tuple[np.ndarray, list[Any]]:
        channels = [i for i in chosen if i] or [1]
        arrays = [array for _, array in _unpacked(name, "MDF", content, *(i - 1 for i in channels))]
        found = dict(zip([0, *channels], arrays, strict=True))
        return np.arange(1, len(arrays[0]) + 1), [found[i] for i in chosen]

    headings = ["time [s]", *(heading for heading, _ in _unpacked(name, "MDF", content))]
    return Sheet(name, headings, list(range(len(headings))), read, "sample")
