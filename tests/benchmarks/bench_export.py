"""Exported code and saved results: time to export, time for a step, and FMPy's runs beside `simulate`."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from acausal import assemble, load_result
from acausal.simulation.native import compiler
from tests.benchmarks.models import CASES
from tests.benchmarks.timing import median_seconds, print_table

STEPS = """
#include <stdio.h>
#include <time.h>
#include "m.h"
int main(void) {
  static m_instance m;
  long steps = 10000;
  clock_t began = clock();
  m_defaults(&m);
  if (m_init(&m)) return 1;
  for (long k = 0; k < steps; k++) if (m_step(&m, 0.001)) return 1;
  printf("%g", 1e6 * (clock() - began) / CLOCKS_PER_SEC / steps);
  return 0;
}
"""


def row(name, folder):
    import fmpy

    case = CASES[name]
    model, stop, path = assemble(case.system()), float(case.times[-1]), next(iter(case.columns.values()))
    writing = median_seconds(lambda: model.export_c(folder, name="m", outputs=[path]), 1)
    (folder / "main.c").write_text(STEPS)
    subprocess.run([*compiler(), "-O2", *folder.glob("*.c"), "-o", folder / "steps", "-lm"], check=True)
    step = float(subprocess.run([folder / "steps"], capture_output=True, check=True).stdout)
    packing = median_seconds(lambda: model.export_fmu(folder / "m.fmu", outputs=[path], stop_time=stop), 1)
    unit, interval = str(fmpy.extract(folder / "m.fmu", folder / "unit")), np.diff(case.times)[0]
    stepped = median_seconds(lambda: fmpy.simulate_fmu(unit, output_interval=interval, validate=False), 3)
    result, file = model.simulate(case.times, native=True), folder / "run.parquet"
    direct = median_seconds(lambda: model.simulate(case.times, native=True)[path], 3)
    files = [median_seconds(job, 3) for job in (lambda: result.save(file), lambda: load_result(file))]
    return name, writing, step, packing, stepped, direct, *files


def main():
    header = ["Model", "export_c (s)", "1 ms step (us)", "export_fmu (s)", "FMPy co-simulation (s)"]
    header += ["simulate (s)", "save (s)", "load_result (s)"]
    with tempfile.TemporaryDirectory() as folder:
        names = "CoastDown", "HardStop", "DriveCycle", "Chain100"
        print_table(header, (row(name, Path(folder, name)) for name in names))


if __name__ == "__main__":
    main()
