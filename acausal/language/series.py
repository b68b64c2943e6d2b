"""Input data against time."""

from typing import Any

import numpy as np

from acausal.errors import DataError
from acausal.language.table import Table, checked_axis, checked_numbers
from acausal.language.units import magnitudes


class Series(Table):
    """Values against time for an `Input`: linear between rows, or steps with `hold=True`.

    A repeated time is a jump. The first and last values hold before and after the rows. Every row
    ends a solver step, so no pulse is too short.
    """

    def __init__(self, times: Any, values: Any, hold: bool = False) -> None:
        if isinstance(hold, str):
            raise DataError(f"hold is True or False, not {hold!r}.")
        if hasattr(times, "magnitude"):
            times = magnitudes(times, "s", "The series' times")
        self.quantity = values if hasattr(values, "magnitude") else None
        self.times = checked_axis(times, "series' times", repeats=True)
        self.values = checked_numbers(values, "series' values")
        if self.values.shape != self.times.shape:
            raise DataError(f"The series has {len(self.times)} times but {self.values.size} values.")
        self.axes, self.hold = (self.times,), bool(hold)
        self.method, self.outside = "hold" if hold else "linear", "hold"

    def segments(self, times: np.ndarray, origin: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """The value and the slope just after each of `times`, which count from `origin`."""
        own = self.times - origin
        widths = np.diff(own)
        slopes = np.zeros(len(own) + 1)
        if not self.hold:
            np.divide(np.diff(self.values), widths, out=slopes[1:-1], where=widths > 0)
        cell = np.searchsorted(own, times, side="right")
        row = np.maximum(cell - 1, 0)
        return self.values[row] + slopes[cell] * (times - own[row]), slopes[cell]

    def jumps(self) -> np.ndarray:
        """The times at which the value jumps."""
        sudden = np.diff(self.values) != 0
        return self.times[1:][sudden if self.hold else sudden & (np.diff(self.times) == 0)]
