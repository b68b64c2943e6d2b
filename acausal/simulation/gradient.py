"""The gradient of a final value, by a reverse sweep through a finished run."""

import dataclasses
from collections.abc import Sequence

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.dae import Dae
from acausal.assembly.numeric import evaluate, pull_back
from acausal.assembly.switches import KINKS
from acausal.errors import ModelError
from acausal.language.expressions import column, every_node, operands, operations
from acausal.simulation import outputs
from acausal.simulation.hybrid import Hybrid
from acausal.simulation.integrator import LENGTH
from acausal.simulation.run import Trajectory, for_derivatives, run
from acausal.simulation.simulator import building
from acausal.simulation.stepper import BackStepper

_CORNERS = {casadi.OP_LT, casadi.OP_LE, *KINKS}
MAX_CORNERS = 100
"""Locating a corner costs as much as hundreds of steps, and in a long run their errors largely cancel."""


def gradient(trajectory: Trajectory, varied: Sequence[str], path: str) -> np.ndarray:
    given, trajectory = trajectory, for_derivatives(_with_corners(trajectory), varied)
    if trajectory is not given and trajectory.error:
        raise trajectory.error
    case = trajectory.case.varying(varied)
    simulator, hybrid, legs = case.simulator, case.simulator.hybrid, trajectory.legs
    problem, p = simulator.kept("problem", lambda: simulator.problem), trajectory.p[0]
    final = simulator.kept(("final", path), lambda: _final(hybrid, path))
    w = case.signals.at(trajectory.elapsed[-1:])[0]
    of_time, of_y, of_p = evaluate(
        final, trajectory.times[-1], trajectory.y[-1, 0], trajectory.z[-1, 0], p, w
    )
    if trajectory.stopped:
        of_y[hybrid.event_time] += of_time[0]

    hoisted = evaluate(problem.parameters, p, case.origin)[0]
    of_hoisted = np.zeros(len(hoisted))
    for k, leg in reversed(list(enumerate(legs))):
        settings = leg.solver, case.tolerance
        stepper = simulator.kept(("back", *settings), lambda s=settings: BackStepper(problem, *s))  # type: ignore[misc]
        of_y, more = stepper.retreat(leg, hoisted, of_y, case.native, k + 1)
        of_hoisted += more

    length = float(legs[0].controls[0, LENGTH]) if legs else 1.0
    beginning, arguments = case.beginning(case.started(length), length)
    with building:
        of_p += pull_back(problem.parameters, [p, case.origin], [of_hoisted])[0]
        return pull_back(beginning, [np.zeros(len(case.varied)), *arguments], [of_p, of_y, None])[0]


def _with_corners(trajectory: Trajectory) -> Trajectory:
    """The run, repeated with its corners located, unless it crosses too many or slides along one."""
    simulator = trajectory.case.simulator
    if simulator.dae.kinks or not (corners := simulator.kept("sides", lambda: _sides(simulator.dae))).numel():
        return trajectory
    sides = outputs.values(trajectory, "sides", lambda: corners)
    if np.count_nonzero(np.diff(sides, axis=0)) > MAX_CORNERS:
        return trajectory
    case = trajectory.case.varying(()).located()
    if case.simulator is simulator:
        return trajectory
    try:
        repeated = run(
            dataclasses.replace(case, times=case.times if trajectory.stopped else trajectory.times)
        )
    except ModelError:
        return trajectory
    return trajectory if repeated.error else repeated


def _sides(dae: Dae) -> SX:
    """For each corner in the equations of motion, which side of it the state is on."""
    equations = column([dae.ode, dae.alg])
    if not operations(equations) & _CORNERS:
        return SX(0, 1)
    corners = [operands(node) for node in every_node(casadi.sum1(equations)) if node.op() in _CORNERS]
    return column(a > sum(b) for a, *b in corners)


def _final(hybrid: Hybrid, path: str) -> casadi.Function:
    """A quantity's derivatives by time, y and p, with the loop unknowns following them."""
    dae, count = hybrid.dae, len(hybrid.dae.flat.signals)
    value = dae.t if path == "time" and path not in dae.quantities else dae.expressions([path])
    known = column([dae.t, hybrid.y, dae.p, dae.w])
    slopes = casadi.gradient(value, known)
    if dae.loops:
        multipliers = casadi.solve(casadi.jacobian(dae.alg, dae.z).T, casadi.gradient(value, dae.z))
        slopes -= casadi.jtimes(dae.alg, known, multipliers, True)
    cuts = np.cumsum([0, 1, hybrid.size, dae.p.numel(), count, count]).tolist()
    of_time, of_y, of_p, of_signals, _ = casadi.vertsplit(slopes, cuts)
    return hybrid.function("final", [of_time + casadi.dot(of_signals, SX(dae.w[count:, 0])), of_y, of_p])
