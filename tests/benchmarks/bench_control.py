"""Optimal control beside rockit and a plain CasADi script, and the step of a predictive controller.

The problem is the least traction energy over 1 km in 60 s. Each time covers building and solving it.
"""

import importlib.util

import casadi
import numpy as np

from acausal import Table, assemble
from components.vehicle import Road
from systems import least_energy_drive, predictive_cruise
from systems.control.vehicles import pushed_body
from tests.benchmarks.timing import median_seconds, print_table

QUIET = {"ipopt.print_level": 0, "ipopt.sb": "yes", "print_time": False}
HILLS = Road(grade_percent=Table([0, 400, 700, 1100, 1500, 2000, 2400], [0, 0, 6, 6, -7, -7, 0]))


def acceleration(speed, drive, brake):
    return (drive - brake - 196 - 2.232 * speed - 0.389 * speed**2) / 1200


def ours(intervals, **options):
    """With assembly, the first guess, refinement and the replay on the exact model."""
    return least_energy_drive(1000, 60).solve(intervals, **options).cost


def with_rockit(intervals, expand=False):
    import rockit

    ocp = rockit.Ocp(T=60)
    position, speed, drive, brake = ocp.state(), ocp.state(), ocp.control(), ocp.control()
    ocp.set_der(position, speed)
    ocp.set_der(speed, acceleration(speed, drive, brake))
    ocp.add_objective(ocp.integral(drive * speed) / 1e5)
    ends = ocp.at_t0(position) == 0, ocp.at_t0(speed) == 0, ocp.at_tf(position) == 1000, ocp.at_tf(speed) == 0
    for constraint in (0 <= (drive <= 4000), 0 <= (brake <= 8000), drive * speed <= 60e3, speed >= 0, *ends):
        ocp.subject_to(constraint)
    ocp.solver("ipopt", {**QUIET, "expand": expand})
    ocp.method(rockit.MultipleShooting(N=intervals, intg="rk"))
    return 1e5 * ocp.solve().value(ocp.objective)


def by_hand(intervals):
    """Multiple shooting in a Python loop, with `Opti`, expanded to scalar expressions."""
    opti, h, work = casadi.Opti(), 60 / intervals, 0
    states, forces = opti.variable(2, intervals + 1), opti.variable(2, intervals)
    x, u = casadi.SX.sym("x", 2), casadi.SX.sym("u", 2)

    def rates(x):
        return casadi.vertcat(x[1], acceleration(x[1], u[0], u[1]))

    a = rates(x)
    b = rates(x + h / 2 * a)
    c = rates(x + h / 2 * b)
    step = casadi.Function("step", [x, u], [x + h / 6 * (a + 2 * b + 2 * c + rates(x + h * c))])
    for k in range(intervals):
        after = step(states[:, k], forces[:, k])
        opti.subject_to(states[:, k + 1] == after)
        work += forces[0, k] * (after[0] - states[0, k])
    opti.subject_to([opti.bounded(0, forces[0, :], 4000), opti.bounded(0, forces[1, :], 8000)])
    opti.subject_to([forces[0, :] * states[1, 1:] <= 60e3, states[1, :] >= 0])
    opti.subject_to([states[:, 0] == 0, states[:, -1] == casadi.vertcat(1000, 0)])
    opti.minimize(work / 1e5)
    opti.solver("ipopt", {**QUIET, "expand": True})
    return opti.solve().value(work)


def solving_rows():
    for intervals in (100, 1000):
        jobs = {
            "acausal": lambda n=intervals: ours(n),
            "acausal, tolerance=5e-4": lambda n=intervals: ours(n, tolerance=5e-4),
            "CasADi and IPOPT by hand": lambda n=intervals: by_hand(n),
        }
        if importlib.util.find_spec("rockit") and intervals == 100:
            jobs["rockit"] = lambda n=intervals: with_rockit(n)
            jobs["rockit, expand=True"] = lambda n=intervals: with_rockit(n, expand=True)
        own = None
        for name, job in jobs.items():
            energy, seconds = job(), median_seconds(job, 5 if intervals == 100 else 3)
            own = own or seconds
            yield intervals, name, f"{energy / 1e3:.2f}", seconds, seconds / own


def cruise_rows():
    plant = assemble(pushed_body(road=HILLS))
    for intervals in (20, 50, 100):
        controller = predictive_cruise(25, road=HILLS, intervals=intervals, horizon=intervals / 2)
        steps = (
            1e3 * controller.run(plant, 100, start={"body.speed": 22}, parameters={"body.mass": 1400}).seconds
        )
        yield intervals, float(np.median(steps)), float(np.quantile(steps, 0.95)), float(steps[0])


def main():
    print_table(["Intervals", "Tool", "Energy (kJ)", "Seconds", "Over acausal"], solving_rows())
    problem = least_energy_drive(1000, 60)
    problem.solve()
    masses = iter(range(1210, 1300, 10))
    seconds = median_seconds(lambda: problem.solve(parameters={"body.mass": next(masses)}))
    print_table(["Another solve with a new mass (s)"], [[seconds]])
    print_table(
        ["Cruise intervals", "Median step (ms)", "95th percentile (ms)", "First step (ms)"], cruise_rows()
    )
