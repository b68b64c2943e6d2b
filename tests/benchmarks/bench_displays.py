"""Displays and result files on the models of `bench_scaling`, at a tenth of their size and at full size.

`python -m tests.benchmarks.bench_displays NAME SIZE` prints one model's figures as they come. It needs Linux.
"""

import io
import sys
import tempfile
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from acausal import assemble, diagram, load_result
from tests.benchmarks import bench_scaling
from tests.benchmarks.timing import megabytes, print_table


def drawn(axes):
    figure = np.ravel(axes)[0].figure
    figure.savefig(io.BytesIO(), format="png")
    plt.close(figure)


def jobs(name, size, folder):
    rig, times, _ = getattr(bench_scaling, name)(size)
    model, file = assemble(rig), folder / "run.parquet"
    result = model.simulate(times, native=False)
    return {
        "component": next(iter(rig.parts.values()))._repr_html_,
        "system": rig._repr_html_,
        "diagram": lambda: diagram(rig),
        "model": model._repr_html_,
        "result": result._repr_html_,
        "plot": lambda: drawn(result.plot()),
        "energy flow": lambda: drawn(result.plot_energy()),
        "events": lambda: result.events,
        "read all": result.to_dataframe,
        "save": lambda: result.save(file),
        "load": lambda: load_result(file),
        "CSV": lambda: result.to_csv(folder / "run.csv"),
    }


def measure(name, size):
    with tempfile.TemporaryDirectory() as folder:
        for job in jobs("clutches", 1, Path(folder)).values():  # so that imports do not count
            job()
        for label, job in jobs(name, size, Path(folder)).items():
            Path("/proc/self/clear_refs").write_text("5")  # starts the peak anew
            held, began = megabytes("VmRSS"), time.process_time()
            job()
            seconds, added = time.process_time() - began, max(megabytes("VmHWM") - held, 0)
            print(f"{label}: {seconds:.3f} ({added:.0f})", flush=True)


def main():
    rows = {}
    for name, usual in bench_scaling.MODELS.items():
        for size in usual, 10 * usual:
            lines = bench_scaling.printed("-m", __spec__.name, name, str(size)).splitlines()
            figures = rows[f"{name} {size}"] = dict(line.split(": ") for line in lines)
    print(
        "CPU seconds, and in brackets the peak of added memory in MB. The energy flow includes its audit.\n"
    )
    print_table(["Model", *figures], ([label, *row.values()] for label, row in rows.items()))


if __name__ == "__main__":
    measure(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else main()
