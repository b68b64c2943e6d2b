"""Steady states and linear models."""

from acausal.analysis.linear.linearize import linearize
from acausal.analysis.linear.model import LinearModel
from acausal.analysis.linear.point import OperatingPoint
from acausal.analysis.linear.steady import steady_state

__all__ = ["LinearModel", "OperatingPoint", "linearize", "steady_state"]
