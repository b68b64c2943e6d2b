"""A whole run as one `casadi.Function`, for forward, reverse and second derivatives."""

import itertools
from collections.abc import Sequence

import casadi
import numpy as np
from casadi import MX

from acausal.simulation.case import Case
from acausal.simulation.integrator import INDEX, LENGTH, SETTLE, START
from acausal.simulation.plan import Plan
from acausal.simulation.run import Trajectory, nominal_values

_MAX_STEPS = 100_000
_MAX_EVENTS = 1_000_000
_FEW_OUTPUTS = 16
_FAILED = (
    "The run failed for these values. simulate() with them says why; "
    "if that works, make the function with them, or with more output times."
)


def as_function(case: Case, nominal: Trajectory, outputs: Sequence[str]) -> casadi.Function:
    """The values of `case.varied` -> outputs x times. The solver and intervals are those of `nominal`."""
    simulator, plan = case.simulator, case.plan()
    hybrid, dae = simulator.hybrid, simulator.dae
    length = plan.first_length
    elapsed = case.times - case.origin
    if len(plan.ends):
        plan = plan.with_cuts([leg.controls for leg in nominal.legs], elapsed, case.signals)
    started = case.started(length)
    beginning, arguments = case.beginning(started, length)
    # A parameter that is an argument takes that value, whatever formula it had.
    arguments[1:3] = _detached(case)
    values = MX.sym("parameters", len(case.varied))
    changes = values - casadi.DM(nominal_values(case, nominal))
    p, y, z = beginning(changes, *(casadi.DM(np.reshape(a, (-1, 1))) for a in arguments))

    y, z, healthy = _integrated(case, nominal, plan, p, y, z) if len(plan.ends) else (y, z, MX(1))

    nodes, w = plan.outputs.tolist(), case.signals.at(elapsed).T
    y, z, t = y[:, nodes], z[:, nodes], MX(casadi.DM(case.times).T)
    # Where something switches at an output time, the output is the value just after it.
    for i in nominal.due:
        span = plan.controls[nodes[i] - 1, [LENGTH, SETTLE]].sum()
        y[:, i], z[:, i] = simulator.settler.ahead(
            t[i], y[:, i], z[:, i], p, casadi.DM(w[:, i]), span, elapsed[i]
        )
    if any(event.stops for event in dae.events):
        t = casadi.if_else(y[hybrid.status, :] > 0.5, case.origin + y[hybrid.event_time, :], t)
    read = hybrid.function("outputs", [dae.expressions(list(outputs))])
    result = read.map(len(nodes), [False, False, False, True, False], [False])(t, y, z, p, casadi.DM(w))
    if hybrid.has_events:
        # As a factor, because derivatives pass by an assertion on the result itself.
        result *= MX(1).attachAssert(healthy, _FAILED)
    # Through events CasADi has forward-over-reverse derivatives but not forward-over-forward ones. So a
    # gradient must be a true reverse sweep, and a few outputs get their Jacobian from reverse sweeps too.
    few = hybrid.has_events and result.numel() <= _FEW_OUTPUTS
    modes = {"enable_forward": False, "ad_weight": 1.0} if few else {"jac_penalty": -1.0}
    return casadi.Function("simulation", [values], [result], ["parameters"], ["outputs"], modes)


def _integrated(case: Case, nominal: Trajectory, plan: Plan, p: MX, y: MX, z: MX) -> tuple[MX, MX, MX]:
    """y and z at every node, from those at the start, and whether the run went well."""
    hybrid, problem = case.simulator.hybrid, case.simulator.problem
    hoisted, options = (
        problem.parameters(p, case.origin),
        {"max_num_steps": _MAX_STEPS, "max_events": _MAX_EVENTS},
    )
    y_scale, z_scale = casadi.DM(problem.y_scale), casadi.DM(problem.z_scale.reshape(-1, 1))
    # The run is cut where the nominal one needed a new guess for its loops.
    guesses = {
        k: casadi.DM(nominal.guesses[start])
        for k, (start, settle) in enumerate(plan.controls[:, [START, SETTLE]].tolist())
        if settle and start in nominal.guesses
    }
    x, healthy = casadi.vertcat(y, MX.zeros(problem.size - hybrid.size)) / y_scale, MX(1)
    for first, end in itertools.pairwise(sorted({0, *guesses, len(plan.ends)})):
        u, count = plan.controls[first:end].copy(), end - first
        u[:, INDEX] = np.arange(count)
        integrate = problem.integrator(nominal.solver, case.tolerance, count, **options)
        ends = integrate(x0=x, z0=guesses.get(first, z[:, -1]) / z_scale, p=hoisted, u=u.T)
        x = ends["xf"][:, -1]
        y = casadi.horzcat(y, (ends["xf"] * casadi.repmat(y_scale, 1, count))[: hybrid.size, :])
        z = (
            casadi.horzcat(z, ends["zf"] * casadi.repmat(z_scale, 1, count))
            if z_scale.numel()
            else MX(0, end + 1)
        )
        if problem.guard is not None:
            checks = problem.guards(count)(
                casadi.DM(range(1, count + 1)).T, ends["xf"], ends["zf"], hoisted, u.T
            )
            healthy *= casadi.mmin(checks[0, :]) >= 0
    if hybrid.has_events:
        failed = casadi.DM([0, *(float(bool(event.message)) for event in hybrid.dae.events)])
        status = casadi.floor(y[hybrid.status, -1] + 0.5)
        healthy *= (status >= 0) * (1 - casadi.dot(failed, status == casadi.DM(range(failed.numel()))))
    return y, z, healthy


def _detached(case: Case) -> list[np.ndarray]:
    """`given` and `follows`, with the varied parameters at their values and free of their formulas."""
    given, follows, values = case.choice
    varied = np.isin(np.arange(len(given)), case.positions())
    return [np.where(varied, values, given), np.where(varied, 0, follows)]
