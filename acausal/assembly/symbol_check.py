"""Refuses NaN constants, and symbols that belong to no part of the system."""

import math
from collections.abc import Iterator

import casadi
from casadi import SX

from acausal.assembly.flat import Flat
from acausal.errors import ModelError
from acausal.language.expressions import column, every_node
from acausal.language.origin import Origin


def check_symbols(flat: Flat) -> None:
    known = [flat.time, flat.parameters, *(symbol for u in flat.unknowns for symbol in u.chain)]
    known += [*(m.symbol for m in flat.modes), *(f.force for f in flat.frictions)]
    checked = list(_written(flat))
    expressions = column(expression for expression, _ in checked)
    function = casadi.Function("check", [column(known)], [expressions], {"allow_free": True})
    # CasADi has one node for NaN, so it is there already if adding it makes no more nodes.
    if not function.has_free() and casadi.n_nodes(column([expressions, math.nan])) > function.n_nodes():
        return
    foreign = {symbol.element_hash() for symbol in function.free_sx()}
    for expression, origin in checked:
        for node in every_node(expression):
            if node.element_hash() in foreign:
                raise ModelError(
                    f"{origin} uses the symbol '{node}', which is not declared in this system. "
                    "Declare it on the component and reach it through self."
                )
            if node.is_constant() and math.isnan(float(node)):
                raise ModelError(
                    f"{origin} has a NaN in it. The math module's functions and float() turn a symbol "
                    "into NaN: use CasADi's, such as casadi.sin."
                )


def _written(flat: Flat) -> Iterator[tuple[SX, Origin]]:
    """Every expression that comes from a user's code."""
    energies = (e for part in flat.parts.values() for e in (*part.stored, *part.lost, *part.supplied))
    equations = (*flat.equations, *flat.preferences, *energies)
    yield from ((e.residual, e.origin) for e in equations if e.kind != "connection")
    yield from ((argument, lookup.origin) for lookup in flat.lookups for argument in lookup.arguments)
    yield from ((limit, f.origin) for f in flat.frictions for limit in (*f.sliding, *f.static))
    yield from ((s.expression, s.origin) for s in flat.signals if s.expression is not None)
    for event in (*flat.events, *flat.checks):
        yield event.condition, event.origin
        yield from ((side, event.origin) for pair in event.resets for side in pair)
