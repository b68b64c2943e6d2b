"""The Modelica Standard Library's examples, and what the energy audit and the unit check cost."""

import os
from pathlib import Path

import casadi

from acausal import System, assemble, time
from components import rotational
from tests.benchmarks.timing import median_seconds, print_table
from tests.components.mechanics.modelica_examples import EXAMPLES, gaps


def example_row(reference, name):
    worst = max(gaps(reference, name, native=False).values())
    return name, float(worst), median_seconds(lambda: gaps(reference, name, native=False), 3)


def chain_row(count):
    chain = System()
    chain.motor = rotational.TorqueSource(torque=casadi.sin(time))
    chain.rotors = rotors = [rotational.Inertia(inertia=1) for _ in range(count)]
    chain.shafts = shafts = [rotational.SpringDamper(stiffness=1e3, damping=1) for _ in range(count - 1)]
    chain.connect(chain.motor.port, rotors[0].port)
    for before, shaft, after in zip(rotors, shafts, rotors[1:], strict=False):
        chain.connect(before.port, shaft.a)
        chain.connect(shaft.b, after.port)
    model = assemble(chain)
    jobs = lambda: model.simulate(5, native=False), model.simulate(5, native=False).energy, model.check
    return count, *(median_seconds(job, 3) for job in jobs)


def main():
    if folder := os.environ.get("ACAUSAL_REFERENCE"):
        rows = (example_row(Path(folder), name) for name in EXAMPLES)
        print_table(["Example", "Largest gap / peak", "Assemble, check and run (s)"], rows)
    print_table(
        ["Inertias", "Run (s)", "Energy audit (s)", "Unit check (s)"], map(chain_row, (10, 100, 1000))
    )


if __name__ == "__main__":
    main()
