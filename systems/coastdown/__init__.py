"""Road-load coefficients from coast-down logs."""

from systems.coastdown.bands import SpeedBand, speed_band
from systems.coastdown.coefficients import Coefficients
from systems.coastdown.result import Coastdown
from systems.coastdown.study import EXAMPLE_COASTDOWN, fit_coastdown

__all__ = ["EXAMPLE_COASTDOWN", "Coastdown", "Coefficients", "SpeedBand", "fit_coastdown", "speed_band"]
