"""Damages logs at random. `python -m tests.systems.logs.fuzz COUNT [KIND...]` runs a long campaign."""

import io
import os
import random
import re
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas
import scipy.io

from acausal import DataError
from systems import read_log

TIME = np.arange(40) / 2
SPEED = 100 - 1.37 * TIME
PIECES = [
    b'"',
    b",",
    b";",
    b"\t",
    b" ",
    b"\n",
    b"\r",
    b"\0",
    b"-",
    b":",
    b"e999",
    b"9" * 40,
    b"nan",
    b"(",
    b"\xff",
]
PIECES += [b"time", b"speed", b"km/h", b"rpm", b"12:00:01", b"2024-01-01T", b"1,234", b"\xff\xff\xff\x7f"]
DATE = re.compile(rb"\d{4}-\d\d-\d\dT[\d:]+Z")
KINDS = ("csv", "txt", "xlsx", "mat", "mf4")


def repacked(workbook, change):
    """With `change(name, content)` in place of each member, and no time stamps."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(stream, "w") as new:
        for name in old.namelist():
            new.writestr(zipfile.ZipInfo(name), change(name, old.read(name)), zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def sample(kind):
    """An intact log. Workbooks and MATLAB files lose their dates, so that a seed fixes the damage."""
    frame, stream = (
        pandas.DataFrame({"time_s": TIME, "speed_kmh": SPEED, "grade_pct": TIME / 9}),
        io.BytesIO(),
    )
    if kind == "csv":
        frame.to_csv(stream, index=False)
    elif kind == "txt":
        frame["time_s"] = [f"12:00:{t:04.1f}" for t in TIME]
        stream.write(b"Test 3\n\n" + frame.to_string(index=False, decimal=",").encode())
    elif kind == "xlsx":
        frame.to_excel(stream, index=False)
        return repacked(stream.getvalue(), lambda _, part: DATE.sub(b"2024-01-01T00:00:00Z", part))
    elif kind == "mat":
        scipy.io.savemat(stream, {"log": {name: values.to_numpy() for name, values in frame.items()}})
        return b"MATLAB 5.0 MAT-file".ljust(116) + stream.getvalue()[116:]
    else:
        from asammdf import MDF, Signal

        with MDF() as file:
            file.append(
                [Signal(SPEED, TIME, "km/h", "VehicleSpeed"), Signal(TIME, TIME, "rpm", "EngineSpeed")]
            )
            file.save(stream)
    return stream.getvalue()


def damaged(content, chance, shifts):
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 5, 20])):
        at = chance.randrange(min(len(content), chance.choice([60, 400, 10**6])) + 1)
        piece = chance.choice([*PIECES, *[chance.randbytes(1)] * 9, b""])
        content[at : at + (chance.choice([0, 1, 5, 30]) if shifts else len(piece))] = piece
    return bytes(content[: chance.randrange(len(content) + 1)] if chance.random() < 0.1 else content)


def variants(kind, count, seed=0):
    content, chance = sample(kind), random.Random(seed)
    for _ in range(count):
        if kind != "xlsx" or chance.random() < 0.2:
            yield damaged(content, chance, kind in ("csv", "txt"))
        else:
            yield repacked(
                content, lambda name, part: damaged(part, chance, True) if "sheet1" in name else part
            )


def campaign(kind, count, folder, seed=0):
    """How many variants were read, and the longest time that one took. Only DataError may be raised."""
    file, read, longest = Path(folder, f"log.{kind}"), 0, 0.0
    for k, content in enumerate(variants(kind, count, seed)):
        file.write_bytes(content)
        began = sum(os.times()[:4])
        try:
            log = read_log(file, channels={"grade": None}, strict=k % 4 == 0)
            assert (np.diff(log.time) > 0).all() and np.isfinite([log.time, log.speed]).all()
            read += 1
        except DataError:
            pass
        longest = max(longest, sum(os.times()[:4]) - began)
    return read, longest


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
    for kind in sys.argv[2:] or KINDS:
        with tempfile.TemporaryDirectory() as folder:
            read, longest = campaign(kind, int(sys.argv[1]), folder, seed=1)
        peak = (
            max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
            // 1024
        )
        print(f"{kind}: {read} read, the rest refused; at most {longest:.2f} s and {peak} MB", flush=True)
