"""The gradient of a final value, by a reverse sweep through a finished run."""

from collections.abc import Sequence

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.numeric import evaluate, pull_back
from acausal.language.expressions import column
from acausal.simulation.hybrid import Hybrid
from acausal.simulation.integrator import LENGTH
from acausal.simulation.run import Trajectory, for_derivatives
from acausal.simulation.simulator import building
from acausal.simulation.stepper import BackStepper


def gradient(trajectory: Trajectory, varied: Sequence[str], path: str) -> np.ndarray:
    given, trajectory = trajectory, for_derivatives(trajectory, varied)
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
