"""The DAE as the plain dictionary that CasADi's own tools take."""

import casadi
from casadi import SX

from acausal.assembly.dae import Dae
from acausal.language.expressions import column, replace, symbols_in


def plain_dae(dae: Dae) -> dict[str, SX]:
    flat, both = dae.flat, column([dae.ode, dae.alg])
    hidden = [constant for constant in flat.constants if constant.hidden]
    given = [s for s in flat.signals if not s.open and s.series is None]
    old = column([*(c.symbol for c in hidden), *(symbol for s in given for symbol in (s.value, s.rate))])
    both = replace(both, old, column([*(c.value for c in hidden), SX.zeros(2 * len(given))]))
    used = {symbol.element_hash() for symbol in symbols_in(both)}
    controls = [(s.path, s.value) for s in flat.signals] + [(f"der({s.path})", s.rate) for s in flat.signals]
    controls += [(f"{f.path}.mode", f.mode) for f in flat.frictions] + [
        (m.path, m.symbol) for m in flat.modes
    ]
    controls += [(f"switch at {switch.origin}", switch.symbol) for switch in dae.switches]
    groups = {
        "t": [("time", dae.t)],
        "x": [(state.path, state.symbol) for state in dae.states],
        "z": [(loop.path, loop.symbol) for loop in dae.loops],
        "p": [(constant.path, constant.symbol) for constant in flat.constants if not constant.hidden],
        "u": [(path, symbol) for path, symbol in controls if symbol.element_hash() in used],
    }
    named = {key: column(SX.sym(path) for path, _ in pairs) for key, pairs in groups.items()}
    both = replace(
        both, column(symbol for pairs in groups.values() for _, symbol in pairs), column(named.values())
    )
    ode, alg = casadi.vertsplit(both, [0, len(dae.states), both.numel()])
    return {**named, "ode": ode, "alg": alg}
