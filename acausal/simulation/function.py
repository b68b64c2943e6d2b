"""A whole run as one `casadi.Function`, for forward, reverse and second derivatives."""

from collections.abc import Sequence

import casadi
import numpy as np
from casadi import MX

from acausal.assembly.numeric import evaluate
from acausal.simulation.case import Case
from acausal.simulation.integrator import INDEX, LENGTH, SETTLE
from acausal.simulation.run import Trajectory

_MAX_STEPS = 100_000
_MAX_EVENTS = 1_000_000
_FEW_OUTPUTS = 16


def as_function(case: Case, nominal: Trajectory, outputs: Sequence[str]) -> casadi.Function:
    """The values of `case.varied` -> outputs x times. The run `nominal` picks the solver."""
    simulator, plan = case.simulator, case.plan()
    hybrid, problem, dae = simulator.hybrid, simulator.problem, simulator.dae
    count, length = len(plan.ends), plan.first_length
    started = case.started(length)
    beginning, arguments = case.beginning(started, length)
    # A parameter that is an argument takes that value, whatever formula it had.
    arguments[1:3] = _detached(case)
    values = MX.sym("parameters", len(case.varied))
    changes = values - casadi.DM(_nominal_values(case, nominal))
    p, y, z = beginning(changes, *(casadi.DM(np.reshape(a, (-1, 1))) for a in arguments))

    healthy = MX(1)
    if count:
        u, hoisted = plan.controls.copy(), problem.parameters(p, case.origin)
        u[:, INDEX] = np.arange(count)
        options = {"max_num_steps": _MAX_STEPS, "max_events": _MAX_EVENTS}
        integrate = problem.integrator(nominal.solver, case.tolerance, count, **options)
        y_scale, z_scale = casadi.DM(problem.y_scale), casadi.DM(problem.z_scale.reshape(-1, 1))
        x0 = casadi.vertcat(y, MX.zeros(problem.size - hybrid.size)) / y_scale
        ends = integrate(x0=x0, z0=z / z_scale, p=hoisted, u=u.T)
        y = casadi.horzcat(y, (ends["xf"] * casadi.repmat(y_scale, 1, count))[: hybrid.size, :])
        z = (
            casadi.horzcat(z, ends["zf"] * casadi.repmat(z_scale, 1, count))
            if dae.loops
            else MX(0, count + 1)
        )
        if problem.guard is not None:
            guard = problem.guard.map(count, [False, False, False, True, False], [False])
            checks = guard(casadi.DM(range(1, count + 1)).T, ends["xf"], ends["zf"], hoisted, u.T)
            failed = casadi.DM([0, *(float(bool(event.message)) for event in dae.events)])
            status = casadi.floor(y[hybrid.status, -1] + 0.5)
            refused = casadi.dot(failed, status == casadi.DM(range(failed.numel())))
            healthy = (casadi.mmin(checks[0, :]) >= 0) * (status >= 0) * (1 - refused)

    elapsed = case.times - case.origin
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
    if problem.guard is not None:
        result = result.attachAssert(
            healthy, "The run failed for these values; simulate() with them says why."
        )
    # Through events CasADi has forward-over-reverse derivatives but not forward-over-forward ones. So a
    # gradient must be a true reverse sweep, and a few outputs get their Jacobian from reverse sweeps too.
    few = hybrid.has_events and result.numel() <= _FEW_OUTPUTS
    modes = {"enable_forward": False, "ad_weight": 1.0} if few else {"jac_penalty": -1.0}
    return casadi.Function("simulation", [values], [result], ["parameters"], ["outputs"], modes)


def _nominal_values(case: Case, nominal: Trajectory) -> np.ndarray:
    problem, hybrid = case.start_problem, case.simulator.hybrid
    targets = hybrid.function("targets", [problem.targets], (problem.numbers,))
    point = case.origin, nominal.y[0, 0], nominal.z[0, 0], case.choice.values, case.signals.at(np.zeros(1))[0]
    both = np.r_[case.choice.values, evaluate(targets, *point, case.start_numbers)[0]]
    return both[case.positions()]


def _detached(case: Case) -> list[np.ndarray]:
    """`given` and `follows`, with the varied parameters at their values and free of their formulas."""
    given, follows, values = case.choice
    varied = np.isin(np.arange(len(given)), case.positions())
    return [np.where(varied, values, given), np.where(varied, 0, follows)]
