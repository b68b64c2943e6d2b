"""Optimal driving studies."""

from systems.control.driving import (
    best_gear_ratio,
    fastest_launch,
    least_energy_drive,
    predictive_cruise,
    shortest_stop,
)

__all__ = ["best_gear_ratio", "fastest_launch", "least_energy_drive", "predictive_cruise", "shortest_stop"]
