"""Many runs of one model."""

from acausal.analysis.sweeps.cases import grid_cases, random_cases
from acausal.analysis.sweeps.result import Sweep
from acausal.analysis.sweeps.sweep import sweep

__all__ = ["Sweep", "grid_cases", "random_cases", "sweep"]
