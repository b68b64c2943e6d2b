"""The gradient of a final value, by a reverse sweep through a finished run."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.dae import Dae
from acausal.assembly.numeric import evaluate, pull_back
from acausal.assembly.switches import KINKS
from acausal.language.expressions import column, every_node, operands, operations
from acausal.simulation import outputs
from acausal.simulation.case import Case, with_corners
from acausal.simulation.confirm import Check, finer_runs, whole
from acausal.simulation.hybrid import Hybrid
from acausal.simulation.integrator import LENGTH
from acausal.simulation.run import Trajectory, for_derivatives, run
from acausal.simulation.simulator import building
from acausal.simulation.stepper import BackStepper

_CORNERS = {casadi.OP_LT, casadi.OP_LE, *KINKS}
MANY_CORNERS = 100
"""Locating a corner costs as much as hundreds of steps, so past this many the sweep first tries without."""


def gradient(trajectory: Trajectory, varied: Sequence[str], path: str) -> np.ndarray:
    case = trajectory.case.varying(())
    if not trajectory.stopped:  # A failed run ends early.
        case = dataclasses.replace(case, times=trajectory.times)

    def fitted(found: Trajectory, checked: bool = False) -> Trajectory:
        fit = for_derivatives(found, varied, checked)
        return fit if fit is trajectory else whole(fit)

    def located(variant: Case) -> Trajectory:
        return fitted(trajectory if variant.simulator is case.simulator else whole(run(variant)))

    def read(found: Trajectory) -> np.ndarray:
        return found.times[:, None] if _is_clock(case.simulator.dae, path) else outputs.columns(found, [path])

    if not case.is_rough:
        return _swept(fitted(trajectory), varied, path)
    sizes = 1 + np.abs(np.nan_to_num(read(trajectory), posinf=0, neginf=0)).max(axis=0)
    check = Check(case.varying(varied), trajectory, lambda found: read(found)[-1:], sizes)

    def runs() -> Iterator[Trajectory]:
        if check.values.any() and _crossings(trajectory) > MANY_CORNERS:
            yield fitted(trajectory, checked=True)
        yield with_corners(case, located)
        yield from finer_runs(case, varied)

    attempts = (_swept(found, varied, path) for found in runs())
    return check.first_confirmed((slopes, slopes[:, None, None]) for slopes in attempts)


def _swept(trajectory: Trajectory, varied: Sequence[str], path: str) -> np.ndarray:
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
    for solver, backwards in itertools.groupby(reversed(legs), lambda leg: leg.solver):
        settings = solver, case.tolerance
        stepper = simulator.kept(("back", *settings), lambda s=settings: BackStepper(problem, *s))  # type: ignore[misc]
        of_y, more = stepper.retreat(list(backwards)[::-1], hoisted, of_y, case.native)
        of_hoisted += more

    length = float(legs[0].controls[0, LENGTH]) if legs else 1.0
    beginning, arguments = case.beginning(case.started(length), length)
    with building:
        of_p += pull_back(problem.parameters, [p, case.origin], [of_hoisted])[0]
        return pull_back(beginning, [np.zeros(len(case.varied)), *arguments], [of_p, of_y, None])[0]


def _crossings(trajectory: Trajectory) -> int:
    """How often the outputs show the run to cross a corner that it did not locate."""
    simulator = trajectory.case.simulator
    if simulator.dae.kinks or not (corners := simulator.kept("sides", lambda: _sides(simulator.dae))).numel():
        return 0
    return int(np.count_nonzero(np.diff(outputs.values(trajectory, "sides", lambda: corners), axis=0)))


def _is_clock(dae: Dae, path: str) -> bool:
    return path == "time" and path not in dae.quantities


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
    value = dae.t if _is_clock(dae, path) else dae.expressions([path])
    known = column([dae.t, hybrid.y, dae.p, dae.w])
    slopes = casadi.gradient(value, known)
    if dae.loops:
        multipliers = casadi.solve(casadi.jacobian(dae.alg, dae.z).T, casadi.gradient(value, dae.z))
        slopes -= casadi.jtimes(dae.alg, known, multipliers, True)
    cuts = np.cumsum([0, 1, hybrid.size, dae.p.numel(), count, count]).tolist()
    of_time, of_y, of_p, of_signals, _ = casadi.vertsplit(slopes, cuts)
    return hybrid.function("final", [of_time + casadi.dot(of_signals, SX(dae.w[count:, 0])), of_y, of_p])
