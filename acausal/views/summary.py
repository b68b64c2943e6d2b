"""A model's structure as text."""

import textwrap

from acausal.assembly.dae import Dae
from acausal.errors import listing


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
        "Open ports": [port.path for port in flat.ports if not port.connected],
        "Open inputs": [signal.path for signal in flat.signals if signal.open],
        "Eliminated, as they follow from the states": [
            path for path, symbol, _ in dae.integrated if symbol.element_hash() not in states
        ],
        "Zero, which shapes the model": [flat.constants[k].path for k in dae.frozen],
    }
    lines = [
        f"{len(flat.parts)} parts, {named} variables, {sum(not c.hidden for c in flat.constants)} "
        f"parameters. {named - len(dae.states) - len(dae.loops)} variables are computed only when asked for."
    ]
    for title, items in sections.items():
        if items or title == "States":
            text = f"{title} ({len(set(items))}): {listing(items, most=40) or 'none'}"
            lines.append(textwrap.fill(text, 100, subsequent_indent="    ", break_long_words=False))
    return "\n".join(lines)
