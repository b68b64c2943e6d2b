"""Runs the models of modelica/Bench.mo in OpenModelica, with gbode, its fastest solver on them."""

import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tests.benchmarks.models import CASES, reference
from tests.benchmarks.timing import median_seconds


class Timings(NamedTuple):
    first: float
    again: float
    solver: float
    error: float


def installed():
    return shutil.which("omc") is not None


def measure(name):
    case = CASES[name]
    with tempfile.TemporaryDirectory() as folder:

        def run(*command):
            return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout

        shutil.copy(Path(__file__).parent / "modelica" / "Bench.mo", folder)
        Path(folder, "run.mos").write_text(
            f'loadFile("Bench.mo"); simulate(Bench.{name}, simflags="-s=gbode");'
        )
        first = median_seconds(lambda: run("omc", "run.mos"), repeats=1 if name == "Chain1000" else 3)
        command = f"./Bench.{name}", "-s=gbode", f"-override={case.change[1]}={case.change[2]}"
        again = median_seconds(lambda: run(*command), repeats=9)
        solver = statistics.median(_solver_seconds(run(*command, "-lv=LOG_STATS")) for _ in range(9))
        run(*command[:2], "-outputFormat=csv", "-r=result.csv")
        column, path = next(iter(case.columns.items()))
        table = pd.read_csv(Path(folder, "result.csv"), usecols=["time", column])
    error = np.abs(np.interp(case.times, table["time"], table[column]) - reference(name)[path]).max()
    return Timings(first, again, solver, float(error))


def _solver_seconds(log):
    def seconds(label):
        return float(re.search(rf"([\d.e+-]+)s \[[^]]*\] {label}", log)[1])

    return seconds("total") - seconds("pre-initialization") - seconds("creating output-file")
