"""The notebook displays of models and results."""

import math
from collections.abc import Mapping, Sequence

from acausal.assembly.dae import Dae
from acausal.simulation.events import Event
from acausal.views.markup import Markup, display, folded, table, tag
from acausal.views.plots import Run, caption
from acausal.views.summary import summary

_OPEN = 12


def model_html(dae: Dae, parameters: Mapping[str, float]) -> str:
    def described(path: str) -> tuple[str, str]:
        quantity = dae.quantities.get(path)
        return (quantity.unit, quantity.description) if quantity else ("", "")

    states = table(("state", "unit", "description"), ((s.path, *described(s.path)) for s in dae.states))
    values = ((path, value, *described(path)) for path, value in parameters.items())
    counts, _, structure = summary(dae).partition("\n")
    return display(
        "Model",
        counts,
        folded("States", len(dae.states), states, open_up_to=_OPEN),
        folded("Parameters", len(parameters), table(("parameter", "value", "unit", "description"), values)),
        tag("details", tag("summary", "Structure"), tag("pre", structure)),
    )


def course(run: Run, paths: Sequence[str]) -> Markup:
    """Each quantity's first, last, least and greatest value."""
    columns = {path: run[path] for path in paths[:_OPEN]} if len(run.time) else {}
    rows = ((path, run.unit(path), *_rounded(v[0], v[-1], v.min(), v.max())) for path, v in columns.items())
    listed = table(("quantity", "unit", "start", "end", "min", "max"), rows)
    return Markup(listed + tag("p", f"and {len(paths) - _OPEN} more")) if len(paths) > _OPEN else listed


def _rounded(*values: float) -> list[float]:
    """To six digits of the largest, so that the round-off of a part at rest reads as 0."""
    largest = max(map(abs, filter(math.isfinite, values)), default=0)
    digits = 5 - math.floor(math.log10(largest)) if largest else 0
    return [round(float(value), digits) for value in values]


def event_table(events: Sequence[Event]) -> Markup:
    rows = ((event.time, caption(event), "stop" * (event.kind == "stop")) for event in events)
    return folded("Events", len(events), table(("time (s)", "event", ""), rows), open_up_to=6)
