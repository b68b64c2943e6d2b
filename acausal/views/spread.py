"""Plots of many cases: bands against time, and a heat map over two parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import matplotlib.pyplot as plt

from acausal.errors import ModelError
from acausal.views.plots import Curve, add_legends, literal, panels_for, titled

_MOST_WRITTEN = 10  # A heat map with no more rows and columns than this has its numbers in the cells.


def plot_bands(time: Curve, curves: Mapping[str, Curve], axes: Any) -> Any:
    """The median, middle half and whole range of `curves`, which have a row for each case."""
    units = {name: curve.unit for name, curve in curves.items()}
    axes, panels = panels_for(units, titled("time", time.unit), axes)
    for name, (values, _) in curves.items():
        least, lower, median, upper, most = np.percentile(values, [0, 25, 50, 75, 100], axis=0)
        panel, first = panels[name], not panels[name].collections
        colour = panel.plot(time.values, median, label=literal(f"{name}, median"))[0].get_color()
        for low, high, alpha, label in (lower, upper, 0.3, "middle half"), (least, most, 0.15, "all cases"):
            panel.fill_between(time.values, low, high, color=colour, alpha=alpha, lw=0, label=label * first)
    add_legends(axes)
    return axes


def plot_heat_map(
    across: tuple[str, Curve], up: tuple[str, Curve], cells: tuple[str, Curve], axes: Any
) -> Any:
    """Each argument is a name with a value for each case. Cells with no case, or a NaN, stay blank."""
    xs, columns = np.unique(across[1].values, return_inverse=True)
    ys, rows = np.unique(up[1].values, return_inverse=True)
    if len(set(zip(rows, columns, strict=True))) < len(rows):
        raise ModelError(
            f"Several cases share their {across[0]} and {up[0]}. A heat map takes one for a cell."
        )
    if len(xs) * len(ys) > 2 * len(rows):
        raise ModelError(
            f"The cases are not a grid over {across[0]} and {up[0]}. Make them with grid_cases()."
        )
    grid = np.full((len(ys), len(xs)), np.nan)
    grid[rows, columns] = cells[1].values
    if axes is None:
        axes = plt.subplots(figsize=(7, 4.2), layout="constrained")[1]
    mesh = axes.pcolormesh(np.arange(len(xs)), np.arange(len(ys)), grid, shading="nearest")
    axes.figure.colorbar(mesh, ax=axes, label=titled(cells[0], cells[1].unit))
    for axis, (name, curve), values in (axes.xaxis, across, xs), (axes.yaxis, up, ys):
        ticks = range(0, len(values), -(-len(values) // _MOST_WRITTEN))
        axis.set_ticks(ticks, [f"{values[k]:.4g}" for k in ticks])
        axis.set_label_text(titled(name, curve.unit))
    if max(grid.shape) <= _MOST_WRITTEN:
        for row, column in np.argwhere(np.isfinite(grid)):
            colour = "black" if mesh.norm(grid[row, column]) > 0.55 else "white"
            axes.text(
                column, row, f"{grid[row, column]:.4g}", ha="center", va="center", color=colour, size="small"
            )
    return axes
