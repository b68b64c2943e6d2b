"""Ready vehicles, drive cycles, and the studies of consumption and performance."""

from systems.driving.car import Car
from systems.driving.cars import CombustionCar, ElectricCar
from systems.driving.consumption import Drive, drive
from systems.driving.cycles import CYCLES, Cycle, drive_cycle
from systems.driving.demand import road_load_energy
from systems.driving.epa import epa_vehicle
from systems.driving.file_reader import load_vehicle
from systems.driving.file_writer import save_vehicle
from systems.driving.performance import Performance
from systems.driving.ratings import trace_ratings

__all__ = [
    "CYCLES",
    "Car",
    "CombustionCar",
    "Cycle",
    "Drive",
    "ElectricCar",
    "Performance",
    "drive",
    "drive_cycle",
    "epa_vehicle",
    "load_vehicle",
    "road_load_energy",
    "save_vehicle",
    "trace_ratings",
]
