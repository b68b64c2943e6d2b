"""Optimal and predictive control of an assembled model."""

from acausal.analysis.control.closed_loop import ClosedLoop
from acausal.analysis.control.predictive import PredictiveController
from acausal.analysis.control.problem import OptimalControl
from acausal.analysis.control.solution import Solution
from acausal.analysis.control.statement import Phase

__all__ = ["ClosedLoop", "OptimalControl", "Phase", "PredictiveController", "Solution"]
