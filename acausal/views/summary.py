"""A model's structure as text."""

import textwrap

from acausal.assembly.dae import Dae
from acausal.errors import listing
from acausal.language.expressions import column, entries
from acausal.simulation.simulator import building


def summary(dae: Dae) -> str:
    flat = dae.flat
    states = {state.symbol.element_hash() for state in dae.states}
    named = sum(unknown.role != "helper" for unknown in flat.unknowns)
    sections = {
        "States": [state.path for state in dae.states],
        "Nonlinear loops, solved for": [loop.path for loop in dae.loops],
        "Constraints that are stabilised": [str(equation.origin) for equation in dae.invariants],
        "Friction": [c.friction.path + " (prescribed motion)" * c.prescribed for c in dae.contacts],
        "Modes": [mode.path for mode in flat.modes],
        "Events": [event.path for event in dae.events if not event.message],
        "Located switches": [str(switch.origin) for switch in dae.switches],
        "Open ports": _open_ports(dae),
        "Open inputs": [signal.path for signal in flat.signals if signal.open],
        "Eliminated, as they follow from the states": [
            path for path, symbol, _ in dae.integrated if symbol.element_hash() not in states
        ],
        "Zero, which shapes the model": [flat.constants[k].path for k in dae.frozen],
    }
    counts = {
        "part": len(flat.parts) - flat.parts[""].is_system,
        "variable": named,
        "parameter": sum(not c.hidden for c in flat.constants),
    }
    sizes = ", ".join(f"{count} {word}{'s' * (count != 1)}" for word, count in counts.items())
    lines = [
        f"{sizes}. {named - len(dae.states) - len(dae.loops)} variables are computed only when asked for."
    ]
    for title, items in sections.items():
        if items or title == "States":
            text = f"{title} ({len(set(items))}): {listing(items, most=40) or 'none'}"
            lines.append(textwrap.fill(text, 100, subsequent_indent="    ", break_long_words=False))
    return "\n".join(lines)


def _open_ports(dae: Dae) -> list[str]:
    """Those that nothing connects, unless their part then holds them still, as it does a housing."""
    ports = dict.fromkeys(port.path for port in dae.flat.ports if not port.connected)
    members = [u for u in dae.flat.unknowns if u.role == "port" and u.path.rpartition(".")[0] in ports]
    with building:
        values = entries(dae.resolve(column(u.chain[0] for u in members)))
        free = {u.path.rpartition(".")[0] for u, v in zip(members, values, strict=True) if not v.is_zero()}
    return [path for path in ports if path in free]
