"""A script that unpacks a MATLAB or MDF file from standard input to NumPy arrays on standard output.

It runs in a process of its own, because a damaged file can crash these formats' libraries, or make
them loop or ask for all memory. The first array holds the others' names.
"""

import contextlib
import io
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
lazy import scipy.io
lazy from asammdf import MDF

MAX_NESTING = 16
Named = Iterator[tuple[str, Any]]


def matlab(stream: io.BytesIO) -> Named:
    def arrays(path: str, value: Any, depth: int) -> Named:
        if path.startswith("__"):
            return
        if isinstance(value, dict) and depth < MAX_NESTING:
            for key, inner in value.items():
                yield from arrays(f"{path}.{key}".lstrip("."), inner, depth + 1)
        elif isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.size > 1:
            yield path, value

    return arrays("", scipy.io.loadmat(stream, simplify_cells=True), 0)


def mdf(stream: io.BytesIO, *chosen: str) -> Named:
    """The channels' headings; or the clock of the first of `chosen`, and their values on that clock."""
    file: Any = MDF(stream)
    places = [
        (g, c)
        for g, group in enumerate(file.groups)
        for c in range(len(group.channels))
        if c != file.masters_db.get(g)
    ]
    signals = [file.get(None, *places[int(i)]) for i in chosen]
    if signals:
        clock = signals[0].timestamps
        yield "time", clock
        yield from (
            (s.name, np.interp(clock, s.timestamps, s.samples) if k else s.samples)
            for k, s in enumerate(signals)
        )
    for g, c in () if signals else places:
        name, unit = file.groups[g].channels[c].name, file.get_channel_unit(None, g, c)
        yield f"{name} [{unit}]" if unit else name, 0


if __name__ == "__main__":
    kind, memory, *arguments = sys.argv[1:]
    with contextlib.suppress(ImportError, ValueError, OSError):  # Not every system has this limit.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            content = io.BytesIO(sys.stdin.buffer.read())
            found = list(mdf(content, *arguments) if kind == "MDF" else matlab(content))
        packed = io.BytesIO()
        for array in (np.array([name[:200] for name, _ in found], dtype=str), *(v for _, v in found)):
            np.save(packed, array, allow_pickle=False)
        sys.stdout.buffer.write(packed.getbuffer())
    except Exception as error:
        print(str(error)[:200] or type(error).__name__, end="")
        sys.exit(1)
