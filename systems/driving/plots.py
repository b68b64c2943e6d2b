"""The plots of a driven cycle and of traction against resistance."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from acausal import ModelError
from components.units import KMH, KWH
lazy from systems.driving.consumption import Drive
lazy from systems.driving.performance import Performance


def plot_drive(drive: Drive, given: Any = None) -> np.ndarray:
    if given is None:
        layout: Any = [["speed"] * 2, ["error"] * 2, ["energy", "sinks"]]
        axes = plt.subplot_mosaic(layout, figsize=(10, 8), height_ratios=[3, 1.3, 3], layout="constrained")[1]
        axes["error"].sharex(axes["speed"])
    elif np.size(given) == 4:
        axes = dict(zip(("speed", "error", "energy", "sinks"), np.ravel(given), strict=True))
    else:
        raise ModelError(f"A drive's plot needs four axes, not {np.size(given)}.")
    time, result, sinks = drive.result.time, drive.result, drive.breakdown
    axes["speed"].plot(drive.cycle.time, drive.cycle.speed / KMH, color="0.75", linewidth=3, label="target")
    axes["speed"].plot(time, result["speed"] / KMH, linewidth=1, label="driven")
    axes["speed"].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    axes["speed"].set_title(drive.cycle.name, loc="left", parse_math=False)
    axes["error"].axhspan(-2, 2, color="C2", alpha=0.1)
    axes["error"].plot(time, drive.error / KMH, linewidth=1)
    axes["energy"].plot(time, result["energy"] / KWH)
    for name, label in ("speed", "speed (km/h)"), ("error", "error (km/h)"), ("energy", "energy used (kWh)"):
        axes[name].set(xlabel="time (s)" * (name != "speed"), ylabel=label)
        axes[name].grid(alpha=0.3)
    bars = axes["sinks"].barh(list(sinks)[::-1], np.array(list(sinks.values()))[::-1] / KWH)
    axes["sinks"].bar_label(bars, fmt="%.3f", padding=3)
    axes["sinks"].margins(x=0.15)
    axes["sinks"].set_xlabel("where it went (kWh)")
    return np.array(list(axes.values()))


def plot_traction(tests: Performance, axes: Any = None) -> Any:
    if axes is None:
        axes = plt.subplots(figsize=(9, 5.5), layout="constrained")[1]
    curves = tests.traction_curves
    for gear, curve in enumerate(curves, 1):
        axes.plot(curve.speed / KMH, curve.force / 1e3, label=f"gear {gear}" if len(curves) > 1 else "motor")
    axes.axhline(tests.grip_limit / 1e3, color="black", linestyle="--", linewidth=1, label="grip")
    speed = np.linspace(0, axes.get_xlim()[1] * KMH, 100)
    axes.set(
        xlim=(0, speed[-1] / KMH), ylim=(0, axes.get_ylim()[1]), xlabel="speed (km/h)", ylabel="force (kN)"
    )
    for percent in 0, 5, 10, 20, 30:
        force = tests.resistance(speed, percent / 100) / 1e3
        axes.plot(speed / KMH, force, color="0.5", linewidth=0.8, label="resistance" * (percent == 0))
        axes.annotate(f" {percent} %", (speed[-1] / KMH, force[-1]), color="0.35", va="center")
    axes.set_title(tests.car.name, loc="left", parse_math=False)
    axes.grid(alpha=0.3)
    axes.legend(loc="upper right")
    return axes
