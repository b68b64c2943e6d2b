"""The energy-flow diagram: where a run's energy came from, and where it went."""

from collections import defaultdict
from typing import Any

import numpy as np
lazy import matplotlib.pyplot as plt
lazy import pandas

from acausal.errors import ModelError
from acausal.language.units import convert
from acausal.simulation.energy import TOTAL
from acausal.views.plots import literal

# For each column of the audit: the sign that makes it a source, and its words as a source and as a sink.
_COLUMNS = {
    "supplied": (1, "supplied", "taken back"),
    "stored": (-1, "from store", "stored"),
    "lost": (-1, "gained", "lost"),
    "residual": (-1, "undeclared", "undeclared"),
}
_COLOURS = {"supplied": "C2", "taken back": "C2", "from store": "C0", "stored": "C0", "lost": "C3"}
_SMALL, _NOTHING = 0.005, 1e-5  # Shares of the whole: pooled as "others", and left out.
_MOST_BANDS = 14
Flows = dict[tuple[str, str], float]


def flows(audit: pandas.DataFrame, depth: int | None = None) -> tuple[Flows, Flows]:
    """The sources and the sinks in joules by (part, kind), the largest first. Their sums are equal."""
    sums: Flows = defaultdict(float)
    for path, row in zip(audit.index, audit[list(_COLUMNS)].to_numpy(), strict=True):
        steps = [] if path == TOTAL else path.split(".")
        for column, value in zip(_COLUMNS, row, strict=True):
            sums[".".join(steps[:depth]), column] += value
            if steps:  # a system's row includes those of its parts
                sums[".".join(steps[:-1][:depth]), column] -= value
    sources, sinks = Flows(), Flows()
    for (part, column), value in sorted(sums.items(), key=lambda item: -abs(item[1])):
        sign, giving, taking = _COLUMNS[column]
        if value:
            side, kind = (sources, giving) if sign * value > 0 else (sinks, taking)
            side[part or "the system", kind] = abs(value)
    return sources, sinks


def _pooled(side: Flows, total: float) -> Flows:
    visible = {key: value for key, value in side.items() if value > _NOTHING * total}
    large = dict([item for item in visible.items() if item[1] >= _SMALL * total][:_MOST_BANDS])
    rest = [value for key, value in visible.items() if key not in large]
    return large | {(f"{len(rest)} others", ""): sum(rest)} if len(rest) > 1 else visible


def plot_flow(audit: pandas.DataFrame, unit: str | None, depth: int | None, axes: Any) -> Any:
    """The work of `Result.plot_energy`."""
    if depth is not None and not (isinstance(depth, int) and depth >= 1):
        raise ModelError(f"depth must be a whole number from 1, not {depth!r}.")
    sources, sinks = flows(audit, depth)
    total = sum(sources.values())
    if not total > 0:
        raise ModelError("No energy flows in this run, or no part declares stored(), lost() or supplied().")
    unit = unit or ("MJ" if total >= 1e6 else "kJ" if total >= 1e3 else "J")
    scale = convert(1.0, "J", unit)
    sides = _pooled(sources, total), _pooled(sinks, total)
    bands = max(map(len, sides))
    if axes is None:
        axes = plt.subplots(figsize=(9, 2.2 + 0.25 * bands), layout="constrained")[1]
    along, gap = np.linspace(0, 1, 40), 0.12
    bend = along**2 * (3 - 2 * along)
    for direction, side in zip((-1, 1), sides, strict=True):
        inner, outer = 0.5, 0.5 + gap * (len(side) - 1) / 2
        for (part, kind), value in side.items():
            share, top = value / total, inner + (outer - inner) * bend
            colour = _COLOURS.get(kind, "0.5")
            axes.fill_between(direction * along, top - share, top, color=colour, alpha=0.55, linewidth=0.4)
            percent = f"{100 * share:.1f}" if share >= 0.001 else "< 0.1"
            text = f"{part}{', ' * bool(kind)}{kind}: {_rounded(value * scale)} {unit} ({percent} %)"
            align = "left" if direction > 0 else "right"
            axes.text(direction * 1.03, outer - share / 2, literal(text), ha=align, va="center", size="small")
            inner, outer = inner - share, outer - share - gap
    axes.plot([0, 0], [-0.5, 0.5], color="0.25", linewidth=3, solid_capstyle="butt")
    axes.text(0, 0.53, literal(f"{_rounded(total * scale)} {unit}"), ha="center", va="bottom")
    axes.set_xlim(-1, 1)
    axes.margins(y=0.08)
    axes.set_axis_off()
    return axes


def _rounded(value: float) -> str:
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")
