"""Motors, batteries, engines, transmissions and their controls."""

from components.powertrain.controls import AntiLock, Driver
from components.powertrain.electric import Battery, ElectricLoad, Motor, PowerPort, PowerSupply
from components.powertrain.engine import Engine
from components.powertrain.transmission import FinalDrive, ShiftSchedule, TorqueSplit, Transmission

__all__ = [
    "AntiLock",
    "Battery",
    "Driver",
    "ElectricLoad",
    "Engine",
    "FinalDrive",
    "Motor",
    "PowerPort",
    "PowerSupply",
    "ShiftSchedule",
    "TorqueSplit",
    "Transmission",
]
