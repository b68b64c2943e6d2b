"""Refuses events that could not do what they say."""

import casadi
from casadi import SX

from acausal.assembly.dae import Dae
from acausal.errors import ModelError, listing
from acausal.language.expressions import column, dependencies, entries, every_node


def check_events(dae: Dae) -> None:
    _check_resets(dae)
    _check_impacts(dae)
    _check_conditions(dae)


def _check_resets(dae: Dae) -> None:
    resets = [(event.origin, *reset) for event in dae.events for reset in event.resets]
    if not resets:
        return
    modes = {mode.symbol.element_hash() for mode in dae.flat.modes}
    settable = modes | {state.symbol.element_hash() for state in dae.states}
    targets = entries(dae.resolve(column(target for _, target, _ in resets)))
    for (origin, target, value), resolved in zip(resets, targets, strict=True):
        key = (resolved.dep(0) if resolved.is_op(casadi.OP_NEG) else resolved).element_hash()
        if key not in settable:
            follows = listing(dae.states[k].path for k in dependencies(resolved, dae.x)[0])
            raise ModelError(
                f"{origin} resets {target}, which is not a state or a Mode"
                f"{follows and f': it follows from {follows}'}. "
                "Reset a variable that has a der() and can move on its own."
            )
        if key in modes and value.is_constant() and not value.is_integer():
            raise ModelError(
                f"{origin} resets the Mode {target} to {value}, which is not a whole number. To hold any "
                "number between events, use a Variable whose der() is 0."
            )


def _check_impacts(dae: Dae) -> None:
    """A reset of one speed, whose inertia is shared with another, would make or destroy energy."""
    if not any(event.resets for event in dae.events):
        return
    ports = {u.chain[0].element_hash() for u in dae.flat.unknowns if u.role == "port"}
    impacts = [e for e in dae.events if any(target.element_hash() in ports for target, _ in e.resets)]
    if not impacts:
        return
    energy = dae.resolve(column(e.residual for part in dae.flat.parts.values() for e in part.stored))
    slopes = casadi.gradient(casadi.sum1(column([0, energy])), dae.x)
    for event in impacts:
        rows = dependencies(dae.resolve(column(target for target, _ in event.resets)), dae.x)
        reset = sorted({i for row in rows for i in row})
        coupled = {k for row in dependencies(slopes[reset], dae.x) for k in row} - set(reset)
        for k in sorted(coupled):
            shared = casadi.jacobian(slopes[reset], dae.x[k])
            if shared.nnz() and not casadi.depends_on(shared, dae.x):
                raise ModelError(
                    f"{event.origin} resets a speed that is geared to {dae.states[k].path}, as through a "
                    "differential, so the impact would have to change that too. Use an elastic stop there."
                )


def _check_conditions(dae: Dae) -> None:
    """A quantity that moves is equal to a value for no time at all, and is other than zero all the time."""
    suspects: list[tuple[SX, str]] = []
    for event in (event for event in dae.events if not event.message):
        start = f"The condition of {event.origin}"
        suspects.append((event.condition, f"{start} is not a comparison. Write it as in `a >= b`."))
        suspects += [
            (
                node.dep(0) - node.dep(1),
                f"{start} uses == on a quantity that changes continuously, so no step would find it true. "
                "Use >= or <=.",
            )
            for node in every_node(event.condition)
            if node.is_op(casadi.OP_EQ)
        ]
    if suspects:
        resolved = dae.resolve(column(expression for expression, _ in suspects))
        rates = dae.along(resolved, column([dae.t, dae.x]), column([1, dae.ode]))
        for (_, message), rate in zip(suspects, entries(rates), strict=True):
            if not rate.is_zero():
                raise ModelError(message)
