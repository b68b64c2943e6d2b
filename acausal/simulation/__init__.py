"""Runs an assembled model: start values, modes, integrators and native code."""
