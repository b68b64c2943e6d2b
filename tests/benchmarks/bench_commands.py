"""Each `acausal` command as a new process: with an empty cache and again, on a usual input and ten times it.

A command whose input has no size, such as a vehicle file, has one row.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from systems import drive_cycle
from tests.benchmarks.timing import print_table
from tests.campaigns import MASS, Day
from tests.systems.driving.test_files import CAMRY

ROOT = Path(__file__).parents[2]
COMMANDS = [
    "--help",
    "new car.toml --force",
    "new car.toml --force --epa {cars} --row 2",
    "drive --cycle {cycle}",
    "drive --cycle {cycle} --level rigid",
    "drive --cycle {cycle} --rank",
    "drive combustion --cycle {cycle}",
    "drive combustion --cycle {cycle} --level rigid",
    "performance",
    "performance combustion",
    "coastdown {log} --mass {mass}",
    "coastdown {log} --mass {mass} --html report.html",
    "export electric --c code --cycle {cycle}",
    "export electric --fmu car.fmu --cycle {cycle}",
]


def inputs(folder, size):
    """That many WLTCs, eights of coasts at 10 Hz, and years of the Test Car List."""
    speed = np.tile(drive_cycle("wltc").speed[:-1], size)
    day = Day()
    for _ in range(8 * size):
        day.run()
    names = {name: f"{name}{size}.csv" for name in ("cycle", "log", "cars")}
    for name, columns in ("cycle", [np.arange(len(speed)), speed]), ("log", day.log().values()):
        np.savetxt(folder / names[name], np.transpose([*columns]), "%.4f", ",", header="t (s),v (m/s)")
    (folder / names["cars"]).write_text("\n".join(map(",".join, [CAMRY, *[CAMRY.values()] * 4000 * size])))
    return {**names, "mass": MASS}


def timed(command, folder, cache):
    """Wall seconds, then CPU seconds with the compiler's."""
    environment = os.environ | {"ACAUSAL_CACHE": cache, "PYTHONPATH": str(ROOT)}
    began, used = time.perf_counter(), sum(os.times()[2:4])
    arguments = [sys.executable, "-m", "systems", *command.split()]
    subprocess.run(arguments, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began, sum(os.times()[2:4]) - used


def rows(commands):
    with tempfile.TemporaryDirectory() as folder:
        sizes = {size: inputs(Path(folder), size) for size in (1, 10)}
        for command in commands:
            for size in sizes if "{" in command else [1]:
                with tempfile.TemporaryDirectory() as cache:
                    cold, warm = (timed(command.format(**sizes[size]), folder, cache) for _ in range(2))
                yield command, size, *cold, *warm


def main(commands=COMMANDS):
    print_table(["acausal", "size", "empty cache, s", "its CPU s", "again, s", "its CPU s"], rows(commands))


if __name__ == "__main__":
    main(sys.argv[1:] or COMMANDS)
