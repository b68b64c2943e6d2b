"""What the benchmarks share."""

import statistics
import time


def median_seconds(job, repeats=5):
    def once():
        began = time.perf_counter()
        job()
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(repeats))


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
