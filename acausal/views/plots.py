"""Plots of quantities against time. matplotlib loads on first use."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from acausal.errors import ModelError


def plot_lines(time: np.ndarray, lines: Mapping[str, tuple[np.ndarray, str]], axes: Any = None) -> Any:
    """Draw `lines` (label -> values, unit), one panel for each unit, and return the panels' axes."""
    import matplotlib.pyplot as plt

    units = list(dict.fromkeys(unit for _, unit in lines.values()))
    if axes is None:
        size = 8, 1.2 + 1.9 * len(units)
        axes = plt.subplots(len(units), sharex=True, figsize=size, layout="constrained")[1]
    panels = np.ravel(axes)
    if len(panels) != len(units):
        raise ModelError(
            f"These quantities have {len(units)} unit(s), so they need as many axes, not {len(panels)}."
        )
    for label, (values, unit) in lines.items():
        panels[units.index(unit)].plot(time, values, label=label.replace("$", r"\$"))
    for panel, unit in zip(panels, units, strict=True):
        panel.set_ylabel(unit or "1")
        panel.grid(visible=True, alpha=0.3)
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    panels[-1].set_xlabel("time (s)")
    return axes
