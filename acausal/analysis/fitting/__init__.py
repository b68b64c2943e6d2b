"""Fits a model's parameters and start values to measurements."""

from acausal.analysis.fitting.fit import fit
from acausal.analysis.fitting.result import Fit
from acausal.analysis.fitting.runs import Run

__all__ = ["Fit", "Run", "fit"]
