"""Drive cycles beside FASTSim 3, sweeps on one core and on all, and predicted against measured consumption.

FASTSim is optional: install `fastsim>=3` here, or name another Python that has it in $FASTSIM_PYTHON.
The measurements need $ACAUSAL_REFERENCE.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import loky
import numpy as np

from acausal import assemble, random_cases, sweep
from systems import CombustionCar, ElectricCar, drive, drive_cycle
from systems.driving.consumption import TOLERANCE
from tests.benchmarks.timing import median_seconds, print_table
from tests.systems.driving import measured

FASTSIM = """
import statistics, sys, timeit, fastsim
car, cycle = fastsim.Vehicle.from_resource(sys.argv[1]), fastsim.Cycle.from_resource(sys.argv[2])
car.set_save_interval(1)
print(statistics.median(timeit.repeat(lambda: fastsim.SimDrive(car, cycle).run(), number=1, repeat=21)))
"""
PEERS = {ElectricCar: "2022_Renault_Zoe_ZE50_R135.yaml", CombustionCar: "2012_Ford_Fusion.yaml"}


def fastsim_seconds(kind, cycle):
    command = [os.environ.get("FASTSIM_PYTHON", sys.executable), "-c", FASTSIM, PEERS[kind], f"{cycle}.csv"]
    done = subprocess.run(command, capture_output=True, text=True)
    return np.nan if done.returncode else float(done.stdout)


def cycle_row(kind, level, name):
    model, cycle = assemble(kind(level=level).with_driver()), drive_cycle(name)
    options = {"inputs": cycle.inputs, "tolerance": TOLERANCE, "native": True}
    energy, converged = (drive(model, cycle, tolerance=t, native=True).energy for t in (TOLERANCE, 1e-7))
    repeats = 21 if level == "rigid" else 3
    run = median_seconds(lambda: model.simulate(cycle.time, **options), repeats)
    study = median_seconds(lambda: drive(model, cycle, native=True), repeats)
    peer = fastsim_seconds(kind, name) if level == "rigid" else np.nan
    return (
        kind.__name__,
        level,
        name,
        1e3 * run,
        1e3 * study,
        abs(energy / converged - 1),
        1e3 * peer,
        peer / run,
    )


def sweep_rows(count=1000):
    model, cycle = assemble(ElectricCar().with_driver()), drive_cycle("udds")
    cases = random_cases({"mass": (1200, 2400), "drag_coefficient": (0.2, 0.4)}, count)
    options = {"inputs": cycle.inputs, "tolerance": TOLERANCE, "native": True}
    model.simulate(cycle.time, **options)
    alone = None
    for label, workers in ("one core", 1), ("all cores, new pool", None), ("all cores, pool running", None):
        began = time.perf_counter()
        found = sweep(model, cycle.time, cases, ["energy"], workers=workers, **options)["energy"]
        seconds = time.perf_counter() - began
        alone = alone or (seconds, found)
        yield label, workers or loky.cpu_count(), seconds, alone[0] / seconds, np.array_equal(found, alone[1])


def main():
    runs = [(kind, "rigid", name) for kind in PEERS for name in ("udds", "hwfet")]
    print_table(
        [
            "car",
            "level",
            "cycle",
            "simulate, ms",
            "drive, ms",
            "energy error",
            "FASTSim, ms",
            "FASTSim / simulate",
        ],
        (cycle_row(*run) for run in [*runs, (ElectricCar, "detailed", "wltc")]),
    )
    print_table(["1,000 cases of the UDDS", "workers", "s", "speed-up", "identical"], sweep_rows())
    if root := os.environ.get("ACAUSAL_REFERENCE"):
        for source, unit in (measured.battery_cars, "Wh/km"), (measured.camry, "cm^3"):
            rows = measured.with_errors(source(Path(root, "data", "epa")))
            print_table(["car", "cycle", f"measured, {unit}", f"predicted, {unit}", "error, %"], rows)
            print(f"Median error: {measured.median_error(rows):.1f} %\n")
