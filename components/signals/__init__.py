"""Signal sources and blocks. A signal takes the unit of whatever it is connected to."""

from components.signals.blocks import PID, Gain, Integrator, Lag, Limiter, SecondOrder
from components.signals.sources import Constant, Pulse, Ramp, Sine, Step

__all__ = [
    "Constant",
    "Gain",
    "Integrator",
    "Lag",
    "Limiter",
    "PID",
    "Pulse",
    "Ramp",
    "SecondOrder",
    "Sine",
    "Step",
]
