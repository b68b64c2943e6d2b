"""Writes a result's columns as CSV."""

import csv
import os
from collections.abc import Sequence

import numpy as np
lazy import pyarrow
lazy import pyarrow.csv

from acausal.files import replacing


def write_csv(file: str | os.PathLike, time: np.ndarray, paths: Sequence[str], table: np.ndarray) -> None:
    # A spreadsheet would run a name that starts like a formula.
    names = ["time", *(f"'{path}" if path.lstrip().startswith(tuple("=+-@")) else path for path in paths)]
    with replacing(file) as scratch, open(scratch, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, lineterminator="\n").writerow(names)
        stream.flush()
        columns = pyarrow.table([time, *table.T], names)
        pyarrow.csv.write_csv(columns, stream.buffer, pyarrow.csv.WriteOptions(include_header=False))
