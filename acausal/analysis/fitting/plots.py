"""Measured against fitted values. matplotlib loads on first use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy import matplotlib.pyplot as plt

from acausal.analysis.fitting.runs import Samples
from acausal.errors import ModelError

_MOST_NAMED = 12


def plot_runs(
    runs: Sequence[Samples], fitted: Sequence[Mapping[str, np.ndarray]], units: Mapping[str, str], axes: Any
) -> Any:
    """A column for each signal, with the residuals in the second row."""
    size = 2 + 5 * len(units), 5.5
    if axes is None:
        options: dict[str, Any] = {"sharex": True, "layout": "constrained", "height_ratios": [2, 1]}
        axes = plt.subplots(2, len(units), squeeze=False, figsize=size, **options)[1]
    if np.size(axes) != 2 * len(units):
        raise ModelError(f"This plot needs 2 rows of {len(units)} axes, not {np.size(axes)} in all.")
    handles = {}
    for (path, unit), (top, bottom) in zip(units.items(), np.reshape(axes, (2, -1)).T, strict=True):
        for k, (run, curves) in enumerate(zip(runs, fitted, strict=True)):
            if path in curves:
                time, measured = run.time - run.time[0], run.values[run.paths.index(path)]
                top.plot(time, measured, ".", color=f"C{k}", markersize=3, alpha=0.3)
                handles[k] = top.plot(time, curves[path], color=f"C{k}", linewidth=1)[0]
                bottom.plot(time, measured - curves[path], ".", color=f"C{k}", markersize=2)
        top.set(title=path.replace("$", r"\$"), ylabel=unit or "1")
        bottom.set(xlabel="time in the run (s)", ylabel="measured − fitted")
        bottom.axhline(0, color="black", linewidth=0.8)
        for panel in (top, bottom):
            panel.grid(visible=True, alpha=0.3)
    if 1 < len(runs) <= _MOST_NAMED:
        names = [runs[k].name.replace("$", r"\$") for k in handles]
        top.legend(list(handles.values()), names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return axes
