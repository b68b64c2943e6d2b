"""Runs the passes that lead from a flat model to its DAE."""

import dataclasses
from collections.abc import Mapping

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.aliases import merge_aliases
from acausal.assembly.dae import Dae
from acausal.assembly.diagnose import check_balance, undetermined
from acausal.assembly.event_check import check_events
from acausal.assembly.flat import Equation, Flat, derivative_path
from acausal.assembly.friction import solve_friction
from acausal.assembly.index import Degenerate, reduce_index
from acausal.assembly.solve import Definition, inlined, solve
from acausal.assembly.switches import Switched, hold_switches
from acausal.language.expressions import (
    column,
    dependencies,
    entries,
    operations,
    replace,
)
from acausal.language.tracing import direct_operators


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
    frozen: list[int] = []
    while True:
        try:
            dae = _build(flat, switched, values, frozen, smooth)
            break
        except Degenerate as fault:
            # A coefficient that zero parameters take away drops out of the structure.
            involved = dependencies(column(fault.vanished), flat.parameters)
            zeros = sorted({k for row in involved for k in row if values[k] == 0})
            if not zeros:
                raise undetermined(fault.equations, [flat.constants[k].path for k in frozen]) from None
            frozen += zeros
            switched = _without(switched, flat.parameters[zeros])
    check_events(dae)
    if smooth or kinks or not _hides_jumps(dae):
        return dae
    return build_dae(flat, values, expressions, kinks=True)


def _without(switched: Switched, parameters: SX) -> Switched:
    """The equations with some parameters at zero."""
    residuals = column(e.residual for e in switched.equations)
    residuals = replace(residuals, parameters, SX.zeros(parameters.numel()))
    equations = map(Equation.with_residual, switched.equations, entries(residuals), strict=True)
    return dataclasses.replace(switched, equations=tuple(equations))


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
        defined, known = _extended(defined, known, forces, force_values)

    orders = list(zip(reduced.variables, reduced.highest, strict=True))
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
        bends=switched.bends,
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
    # A derivative that only conditions, preferences or vanished terms take has no equation of its own.
    unused = [(v.chain, k) for v, highest in orders for k in range(highest + 1, len(v.chain))]
    for order in sorted({k for _, k in unused}):
        chains = [chain for chain, k in unused if k == order]
        rates = dae.rate(dae.resolve(column(chain[order - 1] for chain in chains)))
        defined, known = _extended(defined, known, column(chain[order] for chain in chains), rates)
        dae = dataclasses.replace(dae, defined=defined, values=known)
    return dae


def _extended(defined: SX, known: SX, symbols: SX, values: SX) -> tuple[SX, SX]:
    """Definitions with further ones, which the first may use."""
    return column([defined, symbols]), column([replace(known, symbols, values), values])


def _hides_jumps(dae: Dae) -> bool:
    """Whether something that cannot jump follows a comparison that is not held, such as a corner's slope."""
    states = {state.symbol.element_hash() for state in dae.states}
    others = column(symbol for _, symbol in dae.continuous if symbol.element_hash() not in states)
    return bool(
        others.numel() and operations(dae.resolve(others)) & {casadi.OP_LE, casadi.OP_LT, casadi.OP_SIGN}
    )
