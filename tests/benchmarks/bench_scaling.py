"""CPU time and memory at the usual size and at ten times that. Each model has a process of its own.

`python -m tests.benchmarks.bench_scaling NAME SIZE` prints one model's figures as they come.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from acausal import Series, System, assemble
from components import rotational as r
from components import translational as t
from tests.benchmarks.timing import megabytes, print_table


def trace(hours):
    """A braked mass under a force logged at 10 Hz, which stops again and again."""
    times = np.arange(hours * 36_000) / 10
    force = 600 * np.sin(times / 20) + np.random.default_rng(0).normal(0, 20, len(times))
    rig = System()
    rig.body, rig.push = t.Mass(mass=1500), t.ForceSource(force=Series(times, force))
    rig.rolling, rig.drag = t.Friction(sliding=180), t.QuadraticLoad(nominal_load=0.4)
    rig.connect(rig.body.port, rig.push.port, rig.rolling.port, rig.drag.port)
    return rig, times, "body.speed"


def driven(count):
    rig = System()
    rig.motor = r.TorqueSource(torque=Series([0, 5, 10], [0, 50, -50]))
    rig.rotors = rotors = [r.Inertia(inertia=1 + k % 3) for k in range(count)]
    rig.connect(rig.motor.port, rotors[0].port)
    return rig, rotors


def link(rig, part, a, b):
    rig.connect(a.port, part.a)
    rig.connect(part.b, b.port)


def gears(parts):
    rig, rotors = driven(parts // 2)
    for k in range(1, len(rotors)):
        link(rig, rig.add(f"gear{k}", r.IdealGear(ratio=(1.25, -0.8)[k % 2])), rotors[k - 1], rotors[k])
    return rig, 10, "rotors[0].speed"


def branched(differentials):
    """A tree of differentials, each behind a flexible shaft."""
    rig, rotors = driven(2 * differentials + 1)
    for k in range(differentials):
        shaft = rig.add(f"shaft{k}", r.SpringDamper(stiffness=1e3, damping=5))
        split = rig.add(f"split{k}", r.Differential(ratio=1.5))
        rig.connect(rotors[k].port, shaft.a)
        rig.connect(shaft.b, split.drive)
        rig.connect(split.left, rotors[2 * k + 1].port)
        rig.connect(split.right, rotors[2 * k + 2].port)
    return rig, 10, "rotors[0].speed"


def clutches(count):
    rig, rotors = driven(count + 1)
    for k in range(count):
        link(rig, rig.add(f"clutch{k}", r.Clutch(limit=30 * (1 - k / count) ** 2)), rotors[k], rotors[k + 1])
    return rig, 10, "rotors[0].speed"


def train(count):
    """The brakes come on one after another, and stop it."""
    rig = System()
    rig.wagons = wagons = [t.Mass(mass=4e4 + 1e4 * (k % 5), start={"speed": 20}) for k in range(count)]
    for k, wagon in enumerate(wagons):
        brake = rig.add(f"brake{k}", t.Brake(limit=Series([1 + k / 20, 5 + k / 20], [0, 4e4])))
        rig.connect(brake.port, wagon.port)
        if k:
            link(
                rig, rig.add(f"coupler{k}", t.SpringDamper(stiffness=5e6, damping=2e5)), wagons[k - 1], wagon
            )
    return rig, 60, "wagons[0].speed"


MODELS = {"trace": 1, "gears": 200, "branched": 20, "clutches": 3, "train": 10}


def stages(name, size, folder):
    """Does each stage, and then yields its name."""
    import pandas  # noqa: F401
    import pyarrow.parquet  # noqa: F401

    yield None
    rig, times, path = globals()[name](size)
    model = assemble(rig)
    yield "assemble"
    model.simulate(times, native=False)
    yield "first run"
    result = model.simulate(times, native=False)
    yield "re-run"
    result[path]
    yield "read 1"
    result.to_dataframe()
    yield "read all"
    len(result.events)
    yield "events"
    result.save(folder / "run.parquet")
    yield "save"
    result.energy()
    yield "energy"
    model.export_c(folder / "exported")
    yield "export C"


def measure(name, size):
    with tempfile.TemporaryDirectory() as folder:
        began = 0.0
        for stage in stages(name, size, Path(folder)):
            if stage:
                print(f"{stage}: {time.process_time() - began:.3g}", flush=True)
            began = time.process_time()
    print(f"peak, MB: {megabytes()}")


def printed(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True).stdout


def main():
    rows = {}
    for name, size in ((name, usual * scale) for name, usual in MODELS.items() for scale in (1, 10)):
        lines = printed("-m", __spec__.name, name, str(size)).splitlines()
        figures = rows[f"{name} {size}"] = dict(line.split(": ") for line in lines)
    print("CPU seconds, interpreted.\n")
    print_table(["Model", *figures], ([label, *row.values()] for label, row in rows.items()))
    script = "import time, acausal, components, systems; print(round(time.process_time(), 2))"
    print(f"Starting Python and importing all three packages: {printed('-c', script).strip()} s.")


if __name__ == "__main__":
    measure(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else main()
