"""The file format of saved results: Parquet, with a column for each quantity and JSON in its metadata."""

import dataclasses
import json
import os
from typing import Any

import numpy as np
lazy import pyarrow
lazy import pyarrow.parquet

from acausal.errors import DataError
from acausal.export.record import Record
from acausal.export.text import distinct
from acausal.files import replacing
from acausal.simulation.events import Event

FORMAT_VERSION = 1
MAX_VALUES = 1_000_000_000
"""Rows times columns, which is 8 GB in memory."""
_KEY = b"acausal"
_MALFORMED = OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError


def write_record(file: str | os.PathLike, record: Record) -> None:
    columns: list[tuple[str, np.ndarray, dict[str, str]]] = [("time", record.time, {"unit": "s"})]
    columns += [(path, v, {"path": path, "unit": record.units[path]}) for path, v in record.values.items()]
    for by, slopes in record.derivatives.items():
        for path, values in slopes.items():
            unit = f"({record.units[path] or 1})/({record.units[by] or 1})"
            columns.append((f"d({path})/d({by})", values, {"path": path, "by": by, "unit": unit}))
    _check_size(file, len(record.time) * len(columns), " Save fewer paths.")
    names = distinct(name for name, _, _ in columns)
    notes = {
        "format_version": FORMAT_VERSION,
        "columns": {name: about for name, (_, _, about) in zip(names, columns, strict=True)},
        "parameters": {
            path: {"value": _plain(value), "unit": record.units[path]}
            for path, value in record.parameters.items()
        },
        "sensitivities": {by: {"unit": record.units[by]} for by in record.derivatives},
        "events": [
            {**dataclasses.asdict(event), "derivatives": {p: _plain(v) for p, v in event.derivatives.items()}}
            for event in record.events
        ],
        **{key: getattr(record, key) for key in ("states", "stopped", "solver", "native")},
    }
    fields = [
        pyarrow.field(name, pyarrow.float64(), nullable=False, metadata={"unit": about["unit"]})
        for name, about in notes["columns"].items()
    ]
    schema = pyarrow.schema(fields, {_KEY: json.dumps(notes, allow_nan=False)})
    table = pyarrow.Table.from_arrays([pyarrow.array(values) for _, values, _ in columns], schema=schema)
    with replacing(file) as scratch, open(scratch, "wb") as stream:
        pyarrow.parquet.write_table(table, stream, use_dictionary=False, write_page_checksum=True)
        stream.flush()
        os.fsync(stream.fileno())


def read_record(file: str | os.PathLike) -> Record:
    # Given a name, pyarrow would follow URLs. Given a Python file, its threads can abort Python's exit.
    with pyarrow.OSFile(os.fspath(file)) as stream:
        try:
            source = pyarrow.parquet.ParquetFile(stream, pre_buffer=False, page_checksum_verification=True)
            notes, schema = _notes(file, source.metadata.metadata or {}), source.schema_arrow
            _check_size(file, source.metadata.num_rows * source.metadata.num_columns)
            for name in notes["columns"]:
                if schema.field(name).type != pyarrow.float64():
                    raise TypeError(f"the column {name!r} does not hold doubles")
            table = source.read(columns=list(notes["columns"]), use_threads=False)
            columns = zip(table.column_names, table.columns, strict=True)
            return _record(notes, {name: column.to_numpy() for name, column in columns})
        except (pyarrow.ArrowException, *_MALFORMED) as error:
            raise DataError(f"{file} is damaged, or is not a saved result: {error}") from None


def _notes(file: str | os.PathLike, metadata: dict[bytes, bytes]) -> dict[str, Any]:
    if _KEY not in metadata:
        raise DataError(f"{file} is a Parquet file, but not a saved result. pandas.read_parquet reads it.")
    notes = json.loads(metadata[_KEY])
    if notes["format_version"] != FORMAT_VERSION:
        raise DataError(
            f"{file} has format version {notes['format_version']!r}, and this acausal reads version "
            f"{FORMAT_VERSION}. Upgrade acausal."
        )
    return notes


def _record(notes: dict[str, Any], arrays: dict[str, np.ndarray]) -> Record:
    values, derivatives = {}, {by: dict[str, np.ndarray]() for by in notes["sensitivities"]}
    units = {
        path: str(about["unit"])
        for key in ("parameters", "sensitivities")
        for path, about in notes[key].items()
    }
    for name, about in notes["columns"].items():
        if "by" in about:
            derivatives[about["by"]][about["path"]] = arrays[name]
        elif "path" in about:
            values[about["path"]], units[about["path"]] = arrays[name], str(about["unit"])
    events = [
        Event(**{**event, "derivatives": {path: float(v) for path, v in event["derivatives"].items()}})
        for event in notes["events"]
    ]
    return Record(
        time=arrays["time"],
        values=values,
        derivatives=derivatives,
        parameters={path: float(about["value"]) for path, about in notes["parameters"].items()},
        units=units,
        states=list(notes["states"]),
        events=events,
        stopped=bool(notes["stopped"]),
        solver=str(notes["solver"]),
        native=bool(notes["native"]),
    )


def _plain(value: float) -> float | str:
    """JSON has no infinity and no NaN, so those are the texts "inf", "-inf" and "nan"."""
    return value if np.isfinite(value) else str(value)


def _check_size(file: str | os.PathLike, count: int, advice: str = "") -> None:
    if count > MAX_VALUES:
        raise DataError(f"{file} would hold {count:,} values, and the limit is {MAX_VALUES:,}.{advice}")
