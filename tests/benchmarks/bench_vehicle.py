"""A car on wheels over the UDDS with each kind of tire, and the tires' steady forces on arrays."""

import os
from pathlib import Path

import casadi
import numpy as np

from acausal import Series, assemble
from components import ConstantRolling, DiscBrake, FourWheelBody, NoSlipTire
from components.signals import Gain
from tests.benchmarks.timing import median_seconds, print_table
from tests.components.vehicle import rigs


def follows(cycle, lumped, tire, rolling):
    rig = rigs.car(
        FourWheelBody(rolling_coefficient=0 if rolling else 0.01),
        lumped,
        tire=tire,
        brake=DiscBrake(),
        rolling=rolling,
    )
    rig.target = Gain(input=cycle, gain=1)
    wanted = 1500 * (rig.target.output - rig.chassis.body.speed)
    rig.motor.torque, rig.chassis.brake_pressure = casadi.fmax(wanted, 0), 2000 * casadi.fmax(-wanted, 0)
    return assemble(rig)


def cycle_rows():
    file = Path(os.environ["ACAUSAL_REFERENCE"], "data", "cycles", "udds.csv")
    times, mph = np.loadtxt(file, delimiter=",", skiprows=1, unpack=True)
    cases = [(True, NoSlipTire(), None), *((True, tire, ConstantRolling()) for tire in rigs.TIRES)]
    for lumped, tire, rolling in [*cases, (False, rigs.SLIP_TIRES[0], ConstantRolling())]:
        model = follows(Series(times, 0.44704 * mph), lumped, tire, rolling)
        model.simulate(times, native=True)
        seconds = median_seconds(lambda model=model: model.simulate(times, native=True))
        yield rigs.kind(tire), 2 if lumped else 4, "wheels" if rolling else "body", len(model.states), seconds


def force_rows():
    slips = np.linspace(-1, 1, 10**6)
    for tire in rigs.SLIP_TIRES:
        yield rigs.kind(tire), *(median_seconds(lambda t=tire, s=s: t.forces(s, 4000)) for s in (0.1, slips))


def main():
    print_table(["tire", "forces at 1 point (s)", "at 1,000,000 (s)"], force_rows())
    if "ACAUSAL_REFERENCE" in os.environ:
        print_table(
            ["tire", "wheels modelled", "rolling resistance on", "states", "UDDS, native (s)"], cycle_rows()
        )
