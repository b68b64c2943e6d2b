"""Works out why a run failed, in the user's own names."""

import itertools

import numpy as np
from casadi import SX

from acausal.assembly.numeric import evaluate
from acausal.errors import ModelError, SimulationError, listing
from acausal.language.expressions import column, dependencies
from acausal.simulation.case import Case
from acausal.simulation.hybrid import STRAINED, UNSETTLED
from acausal.simulation.march import Node, Stalled
from acausal.simulation.settle import MAX_RESETS
from acausal.simulation.simulator import building
from acausal.simulation.start import Started


def _error(case: Case, elapsed: float, cause: str) -> SimulationError:
    error = SimulationError(f"The run failed at t = {case.origin + elapsed:.9g} s: {cause}")
    error.time = case.origin + elapsed
    return error


def _values(case: Case, expressions: list, elapsed: float, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    hybrid, w = case.simulator.hybrid, case.signals.at(np.array([elapsed]))[0]
    with building:
        function = hybrid.function("values", [hybrid.dae.resolve(column(expressions))])
    return evaluate(function, case.origin + elapsed, y, z, case.choice.values, w)[0]


def _not_finite(case: Case, elapsed: float, y: np.ndarray, z: np.ndarray) -> str:
    """The first equation, among those that the states need, whose result is not a finite number."""
    dae = case.simulator.dae
    symbols = column(d.symbol for d in dae.definitions)
    needs = dependencies(column(d.value for d in dae.definitions), symbols)
    roots = column([*(s.derivative for s in dae.states), *(loop.residual for loop in dae.loops)])
    bad = ~np.isfinite(_values(case, [symbols], elapsed, y, z))
    trail = [k for row in dependencies(roots, symbols) for k in row if bad[k]][:1]
    while trail and (causes := [k for k in needs[trail[-1]] if bad[k] and k not in trail]):
        trail.append(causes[0])
    if not trail:
        return ""
    culprit = dae.definitions[trail[-1]]
    zeros = [
        dae.flat.constants[k].path
        for k in dependencies(culprit.value, dae.p)[0]
        if case.choice.values[k] == 0
    ]
    return (
        f"{culprit.path} is not a finite number in the equation of {culprit.origin}"
        f"{f', with {listing(zeros)} at zero' if zeros else ''}. "
        "Look for a division by zero, an overflow, or the root or logarithm of a negative number."
    )


def _unsolved_loops(case: Case, elapsed: float, y: np.ndarray, z: np.ndarray) -> str:
    loops = case.simulator.dae.loops
    residuals = (
        np.abs(_values(case, [loop.residual for loop in loops], elapsed, y, z)) if loops else np.zeros(0)
    )
    unsolved = [
        loop for loop, r, value in zip(loops, residuals, z, strict=True) if not r <= 1e-6 * (1 + abs(value))
    ]
    if not unsolved:
        return ""
    return (
        f"no solution was found for {listing(loop.path for loop in unsolved)} in the loop through "
        f"{unsolved[0].parts}. Check that there is one, and give the variable a guess near it."
    )


def _strained(case: Case, elapsed: float, y: np.ndarray, z: np.ndarray) -> str:
    hybrid = case.simulator.hybrid
    strained = _values(case, [hybrid.strains], elapsed, y, z) > STRAINED
    names = listing(str(c.friction.origin) for c in itertools.compress(hybrid.dae.contacts, strained))
    return names and (
        f"the load on {names} cannot be resolved. Either a lock jams a rigid path whose ratio is nearly the "
        "same, or an inertia beside it is under a millionth of the others. Put a spring in series, or raise "
        "that inertia."
    )


def check_start(case: Case, started: Started, node: Node) -> None:
    """Refuse a start at which the equations cannot be evaluated."""
    simulator, hybrid = case.simulator, case.simulator.hybrid
    dae = simulator.dae
    function = simulator.kept("rates", lambda: hybrid.function("rates", [dae.ode, dae.alg]))
    settled = np.isfinite(node.y[0]).all() and np.isfinite(node.z[0]).all()
    y, z = (node.y[0], node.z[0]) if settled else started
    ode, alg = evaluate(function, case.origin, y, z, case.choice.values, case.signals.at(np.zeros(1))[0])
    if not (settled and np.isfinite(ode).all() and np.all(np.abs(alg) <= 1e-6 * (1 + np.abs(z)))):
        cause = _not_finite(case, 0.0, *started) or _unsolved_loops(case, 0.0, y, z)
        cause = (
            cause
            or f"the equations are singular there{_loop_hint(case)}. Give other start values or guesses."
        )
        raise ModelError(f"The model cannot start: {cause}")
    count = len(dae.states)
    stopped = np.abs(y[:count] - started.y[:count]) > 1e-3 * (1 + np.abs(y[:count]))
    if stopped.any() and not y[hybrid.counters].any():
        raise ModelError(
            f"The start values move {listing(dae.states[i].path for i in np.flatnonzero(stopped))} in a "
            "direction that friction blocks. Give values that it allows."
        )


def _loop_hint(case: Case) -> str:
    loops = case.simulator.dae.loops
    return f", perhaps in the loop through {loops[0].parts}" if loops else ""


def _at_threshold(case: Case, node: Node) -> str:
    """The friction elements and comparisons that are about to change."""
    hybrid = case.simulator.hybrid
    origins = [c.friction.origin for c in hybrid.dae.contacts] + [s.origin for s in hybrid.dae.switches]
    margins = np.abs(_values(case, [hybrid.margins], node.elapsed, node.y[0], node.z[0]))
    near = margins <= max(1e3 * np.nanmin(margins, initial=np.inf), 1e-6)
    return listing(str(origin) for origin, close in zip(origins, near, strict=True) if close) or "its events"


def jump(case: Case, which: int, elapsed: float) -> SimulationError:
    hybrid = case.simulator.hybrid
    cause = (
        "An input or a mode that sets a speed or a ratio jumps there. Make it a ramp, or put a spring or a "
        "clutch between."
    )
    if any(hybrid.resets_states) and which >= len(hybrid.steady) - len(hybrid.dae.invariants):
        resets = listing(str(e.origin) for e in itertools.compress(hybrid.dae.events, hybrid.resets_states))
        cause += f" Or the reset in {resets} leaves out a state that the constraint ties to those it sets."
    return _error(
        case, elapsed, f"{hybrid.steady[which][0]} would have to jump, which takes an infinite force. {cause}"
    )


def halted(case: Case, node: Node) -> SimulationError | None:
    """The error behind a status other than 0, or None for a stop condition."""
    hybrid = case.simulator.hybrid
    status = round(node.y[0, hybrid.status])
    if status < UNSETTLED:
        return jump(case, UNSETTLED - 1 - status, node.elapsed)
    if status == UNSETTLED:
        point = node.elapsed, node.y[0], node.z[0]
        cause = _not_finite(case, *point) or _unsolved_loops(case, *point) or _strained(case, *point)
        circle = (
            f"no choice of modes is consistent for {_at_threshold(case, node)}. Look for conditions that "
            f"undo each other, a lock that jams a rigid path, or more than {MAX_RESETS} resets that set each "
            "other off."
        )
        return _error(case, node.elapsed, cause or circle)
    event = hybrid.dae.events[status - 1]
    if not event.message:
        return None
    shown = (
        ""
        if event.shown is None
        else f" {_values(case, [event.shown], node.elapsed, node.y[0], node.z[0])[0]:.6g}"
    )
    return _error(case, node.elapsed, f"{event.message.removesuffix('.')}{shown}, in {event.origin}.")


def _in_next_event(case: Case, node: Node) -> str:
    """What goes wrong in an event that is a moment away."""
    hybrid, dae, elapsed = case.simulator.hybrid, case.simulator.dae, node.elapsed
    if not hybrid.has_events:
        return ""
    w, span = case.signals.at(np.array([elapsed]))[0], case.times[-1] - case.origin
    point = case.origin + elapsed, node.y[0], node.z[0], case.choice.values, w
    y, z = evaluate(case.simulator.settler.function, *point, span, 1, elapsed)
    holds = _values(case, [hold for c in dae.contacts for hold in c.friction.sliding], elapsed, y, z)
    for contact, mode, (forward, backward) in zip(
        dae.contacts, y[hybrid.contacts], holds.reshape(-1, 2), strict=True
    ):
        if mode and np.isinf(forward if mode > 0 else backward):
            return (
                f"an impact or a jump in speed drives {contact.friction.origin} in the direction that it "
                "blocks, which takes an infinite force. Put a spring in series, or use an elastic stop."
            )
    return _unsolved_loops(case, elapsed, y, z) if y[hybrid.status] == UNSETTLED else ""


def stalled(case: Case, stall: Stalled) -> SimulationError:
    hybrid, dae, node = case.simulator.hybrid, case.simulator.dae, stall.node
    y, z, nx = node.y[0], node.z[0], len(dae.states)
    if stall.missed or hybrid.has_events and y[hybrid.count] - stall.earlier.y[0, hybrid.count] > 100:
        return _error(
            case,
            node.elapsed,
            f"events follow each other without end at {_at_threshold(case, node)}. For dry friction use "
            "friction() and not sign(); give a switch some hysteresis; let a bounce end in a mode of rest.",
        )
    if cause := _in_next_event(case, node) or stall.at_jump and _unsolved_loops(case, node.elapsed, y, z):
        return _error(case, node.elapsed, cause)
    rates = _values(case, [dae.ode], node.elapsed, y, z)
    if case.varied and np.isfinite(rates).all():
        with building:
            slopes = dae.along(dae.ode, dae.x, SX.ones(nx))
        for i in np.flatnonzero(~np.isfinite(_values(case, [slopes], node.elapsed, y, z))).tolist():
            return _error(
                case,
                node.elapsed,
                f"the rate of {dae.states[i].path} has no finite derivative there, as a root has none at "
                "zero. Start a little away from that point, or leave out sensitivities.",
            )
    for step in (0, *(case.times[-1] - case.origin) * 10.0 ** np.arange(-12, -2, 3)):
        ahead = np.r_[y[:nx] + step * np.nan_to_num(rates), y[nx:]]
        cause = cause or _not_finite(case, node.elapsed + step, ahead, z)
    speeds = np.abs(rates) / (np.abs(y[:nx]) + [s.nominal for s in dae.states])
    if not cause and nx:
        i = int(np.nanargmax(np.nan_to_num(speeds)))
        if abs(y[i]) > 1e6 * dae.states[i].nominal:
            cause = f"{dae.states[i].path} grows without bound; it has reached {y[i]:.3g}."
        else:
            cause = (
                f"the solver's steps became too small. {dae.states[i].path} changes fastest there. Look "
                f"for a singularity or a value that switches back and forth{_loop_hint(case)}."
            )
    return _error(
        case, node.elapsed, cause or f"the equations have no solution from there{_loop_hint(case)}."
    )
