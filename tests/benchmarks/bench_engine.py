"""First results and re-runs beside OpenModelica, at its accuracy or better. `omc` must be on the PATH."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

from acausal import assemble
from tests.benchmarks import openmodelica
from tests.benchmarks.models import CASES, reference
from tests.benchmarks.timing import median_seconds, print_table

TOLERANCES = 1e-4, 5e-5, 3e-5, 2e-5, 1e-5, 5e-6, 1e-6, 1e-7, 1e-8
FIRST_RESULT = """
import sys
from acausal import assemble
from tests.benchmarks.models import CASES
case = CASES[sys.argv[1]]
assemble(case.system()).simulate(case.times, tolerance=float(sys.argv[2]))[next(iter(case.columns.values()))]
print(flush=True)
from tests.benchmarks.timing import megabytes
print(megabytes())
"""


def first_result(name, tolerance):
    """Seconds and peak megabytes of a new process, with bytecode but an empty native cache."""

    def once():
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", FIRST_RESULT, name, str(tolerance)]
            settings = {**os.environ, "ACAUSAL_CACHE": cache, "PYTHONDONTWRITEBYTECODE": ""}
            began = time.perf_counter()
            with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE) as process:
                process.stdout.readline()
                return time.perf_counter() - began, int(process.stdout.readline())

    return sorted(once() for _ in range(3))[1]


def rerun(model, case, tolerance):
    path, _, value = case.change
    output = next(iter(case.columns.values()))

    def run():
        return model.simulate(case.times, parameters={path: value}, tolerance=tolerance, native=True)[output]

    run()
    return median_seconds(run, repeats=9)


def compare(name):
    case, model = CASES[name], assemble(CASES[name].system())
    peer = openmodelica.measure(name) if openmodelica.installed() else openmodelica.Timings(*[np.nan] * 4)
    path, expected = next(iter(reference(name).items()))
    for tolerance in TOLERANCES if openmodelica.installed() else [1e-6]:
        error = float(
            np.abs(model.simulate(case.times, tolerance=tolerance, native=False)[path] - expected).max()
        )
        if error <= peer.error:
            break
    first, again = first_result(name, tolerance)[0], rerun(model, case, tolerance)
    return (
        [name, tolerance, error, peer.error, first, peer.first, peer.first / first],
        [name, again, peer.again, peer.again / again, peer.solver / again, rerun(model, case, 1e-6)],
    )


def gradient():
    case, model = CASES["DriveCycle"], assemble(CASES["DriveCycle"].system())
    paths = list(model.parameters)[:20]

    def run():
        return model.simulate(case.times, native=True)

    def both():
        return run().gradient("car.body.position", paths)

    both()
    return median_seconds(both) / median_seconds(run)


def main():
    firsts, reruns = zip(*(compare(name) for name in CASES if name != "Chain5000"), strict=True)
    print_table(
        ["Model", "Tolerance", "Error", "Peer's error", "First result, s", "Peer, s", "Times as fast"], firsts
    )
    header = ["Model", "Re-run, s", "Peer, s", "Times as fast", "Against its solver alone", "At 1e-6, s"]
    print_table(header, reruns)
    print("Chain5000: first result in {:.3g} s and {} MB.".format(*first_result("Chain5000", 1e-6)))
    print(f"DriveCycle: a run with its gradient in 20 parameters takes {gradient():.2g} runs' time.")
