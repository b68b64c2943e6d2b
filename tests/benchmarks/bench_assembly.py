"""CPU time to import the package, and to assemble small and large models."""

import time

from acausal import assemble
from components import ConstantRolling, DiscBrake, FourWheelBody, RoadLoadBody
from tests.benchmarks import bench_scaling
from tests.benchmarks.models import CASES
from tests.benchmarks.timing import print_table
from tests.components.vehicle import rigs


def detailed_car():
    body = FourWheelBody(rolling_coefficient=0)
    return rigs.car(body, False, tire=rigs.SLIP_TIRES[0], brake=DiscBrake(), rolling=ConstantRolling())


SYSTEMS = {
    **{name: CASES[name].system for name in ("CoastDown", "DriveCycle", "Chain1000", "Chain5000")},
    "RoadLoadBody": RoadLoadBody,
    "car on four wheels": detailed_car,
    "gears 2000": lambda: bench_scaling.gears(2000)[0],
    "branched 200": lambda: bench_scaling.branched(200)[0],
    "clutches 30": lambda: bench_scaling.clutches(30)[0],
    "train 100": lambda: bench_scaling.train(100)[0],
}


def seconds(system):
    began = time.process_time()
    model = assemble(system)  # noqa: F841 (held, so that freeing it is not timed)
    return time.process_time() - began


def main():
    rows = ((name, min(seconds(make()) for _ in range(3))) for name, make in SYSTEMS.items())
    print_table(["Model", "Assembly, s"], rows)
    script = "import time; began = time.process_time(); import acausal; print(time.process_time() - began)"
    print(f"import acausal: {min(float(bench_scaling.printed('-c', script)) for _ in range(5)):.3g} s.")
