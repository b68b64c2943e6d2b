"""The Bode plot. matplotlib loads on first use."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import matplotlib.pyplot as plt

from acausal.errors import ModelError


def plot_bode(frequencies: np.ndarray, lines: Mapping[str, np.ndarray], axes: Any = None) -> Any:
    """Draw complex gains (label -> values) against Hz, and return the axes of gain and of phase."""
    if axes is None:
        axes = plt.subplots(2, sharex=True, figsize=(8, 5.5), layout="constrained")[1]
    if np.size(axes) != 2:
        raise ModelError(f"A Bode plot needs two axes, not {np.size(axes)}.")
    gain, phase = np.ravel(axes)
    for label, values in lines.items():
        sizes = np.where(values == 0, np.nan, np.abs(values))
        gain.semilogx(frequencies, 20 * np.log10(sizes), label=label.replace("$", r"\$"))
        phase.semilogx(frequencies, np.degrees(np.unwrap(np.angle(values))) + 0 * sizes)
    gain.set_ylabel("gain (dB)")
    gain.legend(frameon=False)
    phase.set(xlabel="frequency (Hz)", ylabel="phase (degrees)")
    for panel in gain, phase:
        panel.grid(visible=True, which="both", alpha=0.3)
    return axes
