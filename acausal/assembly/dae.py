"""The assembled model: a semi-explicit DAE with discrete variables, and the passes that lead to it."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.aliases import merge_aliases
from acausal.assembly.diagnose import check_balance, origins
from acausal.assembly.flat import Equation, Event, Flat, derivative_path
from acausal.assembly.friction import SMOOTH_SPEED, Contact, solve_friction
from acausal.assembly.index import Degenerate, State, reduce_index
from acausal.assembly.quantities import Quantities, Quantity, per_second
from acausal.assembly.solve import Definition, Loop, inlined, solve
from acausal.assembly.switches import Switch, Switched, hold_switches
from acausal.errors import ModelError, listing, near_matches
from acausal.language.expressions import (
    column,
    dependencies,
    entries,
    every_node,
    operations,
    rate,
    replace,
    symbols_in,
)
from acausal.language.tracing import direct_operators


@dataclass(frozen=True, eq=False)
class Dae:
    """dx/dt = ode and 0 = alg, in `t`, `x`, `z`, parameters `p`, signals `w` and discrete variables `d`.

    The records held here (contacts, switches, events and the rest) are in the flat model's symbols;
    `resolve` writes any such expression in the DAE's own.
    """

    flat: Flat
    states: tuple[State, ...]
    loops: tuple[Loop, ...]
    limits: tuple[SX, ...]  # The loop unknowns that are friction limits.
    contacts: tuple[Contact, ...]
    switches: tuple[Switch, ...]
    events: tuple[Event, ...]
    invariants: tuple[Equation, ...]
    peaks: tuple[SX, ...]
    bumps: tuple[SX, ...]
    replaced: Mapping[str, SX]  # The inputs that were given another expression of time.
    integrated: tuple[tuple[str, SX, float], ...]  # Every path under a der(), its symbol and its guess.
    continuous: tuple[tuple[str, SX], ...]  # What has a der() of its own, and so cannot jump.
    definitions: tuple[Definition, ...]  # In the order of solving.
    defined: SX
    values: SX
    gain: SX  # Stabilises stuck friction: 1/s in a run. In a smooth model, friction's width instead.
    divisors: SX
    frozen: tuple[int, ...]  # Parameters whose being zero shapes the model.
    smooth: bool
    kinks: bool  # Whether corners are switches.

    @property
    def t(self) -> SX:
        return self.flat.time

    @functools.cached_property
    def x(self) -> SX:
        return column(state.symbol for state in self.states)

    @functools.cached_property
    def z(self) -> SX:
        return column(loop.symbol for loop in self.loops)

    @property
    def p(self) -> SX:
        return self.flat.parameters

    @functools.cached_property
    def w(self) -> SX:
        """The values of the inputs' series, then their rates."""
        return column([*(s.value for s in self.flat.signals), *(s.rate for s in self.flat.signals)])

    @functools.cached_property
    def d(self) -> SX:
        """Friction modes, users' modes, event counters, then switches."""
        reported = [c.friction.mode for c in self.contacts] + [m.symbol for m in self.flat.modes]
        return column([*reported, *(e.counter for e in self.events), *(s.symbol for s in self.switches)])

    def resolve(self, expression: SX, keep_gain: bool = False) -> SX:
        resolved = replace(expression, self.defined, self.values)
        if keep_gain or not self.flat.frictions:
            return resolved
        return replace(resolved, self.gain, SX(SMOOTH_SPEED if self.smooth else 1))

    @functools.cached_property
    def alg(self) -> SX:
        return self.resolve(column(loop.residual for loop in self.loops))

    @functools.cached_property
    def ode(self) -> SX:
        """The states' rates, with a pull back onto the invariants at about the motion's own rate."""
        ode = self.resolve(column(state.derivative for state in self.states))
        if not self.invariants:
            return ode
        drift = self.resolve(column(e.residual for e in self.invariants))
        gradient = self.by_states(drift)
        moved = sorted(set(gradient.sparsity().get_col()))
        pace = casadi.sqrt((casadi.sumsqr(ode[moved]) + 1e-12) / (casadi.sumsqr(self.x[moved]) + 1e-4))
        multipliers = casadi.ldl_solve(drift, *casadi.ldl(gradient @ gradient.T, True))
        return casadi.densify(ode - pace * (gradient.T @ multipliers))

    def by_states(self, expressions: SX) -> SX:
        """The Jacobian of resolved expressions in the states, with the loop unknowns following."""
        jacobian = casadi.jacobian(expressions, self.x)
        if self.loops and casadi.depends_on(expressions, self.z):
            response = casadi.solve(casadi.jacobian(self.alg, self.z), casadi.jacobian(self.alg, self.x))
            jacobian -= casadi.jacobian(expressions, self.z) @ response
        return jacobian

    def rate(self, expressions: SX) -> SX:
        """The time derivative of resolved expressions."""
        count = len(self.flat.signals)
        symbols = column([self.t, self.x, self.w[:count, 0]])
        return self.along(expressions, symbols, column([1, self.ode, self.w[count:, 0]]))

    def along(self, expressions: SX, symbols: SX, rates: SX) -> SX:
        """How resolved expressions change when `symbols` do, with the loop unknowns following."""
        if self.loops and expressions.numel() and casadi.depends_on(expressions, self.z):
            loop_rates = -casadi.solve(casadi.jacobian(self.alg, self.z), rate(self.alg, symbols, rates))
            symbols, rates = column([symbols, self.z]), column([rates, loop_rates])
        return rate(expressions, symbols, rates)

    @functools.cached_property
    def quantities(self) -> Quantities:
        return Quantities(self.flat)

    def quantity(self, path: str) -> Quantity:
        """What a path names. `der(path)` works on any variable."""
        if path in self.quantities:
            return self.quantities[path]
        if isinstance(path, str) and path.startswith("der(") and path.endswith(")"):
            inner = self.quantity(path[4:-1])
            return Quantity(self.rate(self.resolve(inner.symbol)), per_second(inner.unit, 1), "", "helper")
        known = (name for name, quantity in self.quantities.items() if quantity.role != "helper")
        raise ModelError(f"The model has nothing at {path!r}.{near_matches(path, known)}")

    def expressions(self, paths: list[str]) -> SX:
        """The resolved expression for each path."""
        return self.resolve(column(self.quantity(path).symbol for path in paths))

    def __getstate__(self) -> dict:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


@direct_operators()
def build_dae(
    flat: Flat,
    values: np.ndarray,
    expressions: Mapping[str, SX] | None = None,
    smooth: bool = False,
    kinks: bool = False,
) -> Dae:
    """Run the passes for the parameters' `values`, with `expressions` of time for some inputs.

    A `smooth` DAE has no friction modes and no switches; optimisers need that. With `kinks`, the
    corners of continuous functions are switches too; second derivatives need that.
    """
    switched = hold_switches(flat, values.tolist(), expressions or {}, smooth, kinks)
    parameters = flat.parameters
    frozen: list[int] = []
    while True:
        try:
            dae = _build(flat, switched, values, frozen, smooth)
            if smooth or kinks or not _hides_jumps(dae):
                return dae
            return build_dae(flat, values, expressions, kinks=True)
        except Degenerate as fault:
            # A coefficient that zero parameters take away drops out of the structure.
            found = {
                k for row in dependencies(column(fault.vanished), parameters) for k in row if values[k] == 0
            }
            if not found:
                zeros = (
                    f" This is with {listing(flat.constants[k].path for k in frozen)} at zero."
                    if frozen
                    else ""
                )
                raise ModelError(
                    "These equations repeat or contradict each other, so the load between their parts "
                    f"is not determined: {origins(fault.equations)}. Remove one of the parallel parts, or "
                    f"put a spring in series with it.{zeros}"
                ) from None
            frozen += sorted(found)
            residuals = column(e.residual for e in switched.equations)
            residuals = replace(residuals, parameters[sorted(found)], SX.zeros(len(found)))
            equations = (
                e._replace(residual=r) for e, r in zip(switched.equations, entries(residuals), strict=True)
            )
            switched = dataclasses.replace(switched, equations=tuple(equations))


def _build(flat: Flat, switched: Switched, values: np.ndarray, frozen: list[int], smooth: bool) -> Dae:
    merged = merge_aliases(switched.unknowns, switched.equations)
    check_balance(flat, switched, merged, [flat.constants[k].path for k in frozen])
    reduced = reduce_index(flat, merged, values)
    solved = solve(reduced, flat.parameters, values)
    solved_symbols, solved_values = inlined(solved.definitions)
    defined = column([solved_symbols, merged.removed])
    known = column([solved_values, replace(merged.aliases, solved_symbols, solved_values)])

    residuals = entries(replace(column(loop.residual for loop in solved.loops), defined, known))
    loops = [loop._replace(residual=residual) for loop, residual in zip(solved.loops, residuals, strict=True)]
    gain = SX.sym("gain")
    states, width = column(s.symbol for s in reduced.states if flat.frictions), gain if smooth else None
    friction = solve_friction(flat, values, lambda e: replace(e, defined, known), states, loops, gain, width)
    if flat.frictions:
        extra = list(friction.definitions)
        for f in flat.frictions if smooth else ():
            extra.append(Definition(f.mode, casadi.sign(replace(f.speed, defined, known)), f.path, f.origin))
        forces, force_values = inlined(extra)
        defined, known = (
            column([defined, forces]),
            column([replace(known, forces, force_values), force_values]),
        )

    # A derivative that only conditions, preferences or vanished terms take has no equation of its own.
    orders = list(zip(reduced.variables, reduced.highest, strict=True))
    unused = [(v, k) for v, highest in orders for k in range(highest + 1, len(v.chain))]
    dae = Dae(
        flat=flat,
        states=tuple(reduced.states),
        loops=(*loops, *friction.loops),
        limits=tuple(friction.limits),
        contacts=tuple(friction.contacts),
        switches=switched.switches,
        events=() if smooth else switched.events,
        invariants=tuple(reduced.invariants),
        peaks=switched.peaks,
        bumps=switched.bumps,
        replaced=switched.replaced,
        integrated=tuple(
            (derivative_path(v.path, k), v.chain[k], 0.0 if k else v.guess)
            for v in reduced.variables
            if v.integrated
            for k in range(max(v.order, 1))
        ),
        continuous=tuple(
            (derivative_path(v.path, k), v.chain[k])
            for v, highest in orders
            for k in range(min(v.order, highest))  # a parameter at zero can take a der() away
        ),
        definitions=(*solved.definitions, *friction.definitions),
        defined=defined,
        values=known,
        gain=gain,
        divisors=column([*reduced.divisors, *solved.divisors, *friction.divisors]),
        frozen=tuple(frozen),
        smooth=smooth,
        kinks=switched.kinks,
    )
    for order in sorted({k for _, k in unused}):
        chains = [variable.chain for variable, k in unused if k == order]
        symbols = column(chain[order] for chain in chains)
        rates = dae.rate(dae.resolve(column(chain[order - 1] for chain in chains)))
        known = column([replace(dae.values, symbols, rates), rates])
        dae = dataclasses.replace(dae, defined=column([dae.defined, symbols]), values=known)
    _check_resets(dae)
    _check_conditions(dae)
    return dae


def _hides_jumps(dae: Dae) -> bool:
    """Whether something that cannot jump follows a comparison that is not held, such as a corner's slope."""
    states = {state.symbol.element_hash() for state in dae.states}
    others = column(symbol for _, symbol in dae.continuous if symbol.element_hash() not in states)
    return bool(
        others.numel() and operations(dae.resolve(others)) & {casadi.OP_LE, casadi.OP_LT, casadi.OP_SIGN}
    )


def _check_resets(dae: Dae) -> None:
    settable = {
        s.element_hash() for s in (*(s.symbol for s in dae.states), *(m.symbol for m in dae.flat.modes))
    }
    for event in dae.events:
        for target, _ in event.resets:
            resolved = dae.resolve(target)
            plain = resolved.dep(0) if resolved.is_op(casadi.OP_NEG) else resolved
            if plain.element_hash() not in settable:
                follows = [
                    s.path
                    for s in dae.states
                    if any(casadi.is_equal(s.symbol, o) for o in symbols_in(resolved))
                ]
                raise ModelError(
                    f"{event.origin} resets {target}, which is not a state or a Mode"
                    f"{f': it follows from {listing(follows)}' if follows else ''}. "
                    "Reset a variable that has a der() and can move on its own."
                )


def _check_conditions(dae: Dae) -> None:
    """A quantity that moves is equal to a value for no time at all, so such an event would be missed."""
    for event in dae.events:
        tests = [node for node in every_node(event.condition) if node.is_op(casadi.OP_EQ)]
        if tests and not event.message:
            gaps = dae.resolve(column(node.dep(0) - node.dep(1) for node in tests))
            if not dae.along(gaps, column([dae.t, dae.x]), column([1, dae.ode])).is_zero():
                raise ModelError(
                    f"The condition of {event.origin} uses == on a quantity that changes continuously, so "
                    "no step would find it true. Use >= or <=."
                )
