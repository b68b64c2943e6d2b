"""What the benchmarks share."""

import re
import statistics
import time
from pathlib import Path


def median_seconds(job, repeats=5):
    def once():
        began = time.perf_counter()
        job()
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(repeats))


def megabytes(key="VmHWM"):
    """This process's peak memory, or another of Linux's figures. `getrusage` would count the parent's."""
    return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def print_table(header, rows):
    """A Markdown table, printed row by row. Numbers get three significant digits."""

    def line(cells):
        print(
            "| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |",
            flush=True,
        )

    line(header)
    line("---" for _ in header)
    for row in rows:
        line(row)
    print()
