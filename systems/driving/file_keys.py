"""What vehicle files can hold beyond what the parts declare: sections, table axes and everyday units."""

from systems.driving.car import Car
from systems.driving.cars import CombustionCar, ElectricCar

FORMAT = 1
POWERTRAINS: dict[str, type[Car]] = {"electric": ElectricCar, "combustion": CombustionCar}
SECTIONS = {"electric": ("motor", "battery"), "combustion": ("engine", "transmission", "schedule")}
OPTIONS = ("name", "drive", "anti_lock")
ROAD_LOAD = {"a": "N", "b": "N*s/m", "c": "N*s^2/m^2"}
FOLLOWING = {"transmission.max_torque", "transmission.open_speed", "schedule.ratios"}
"""These follow from other keys."""

_SPEED, _TORQUE, _SOC = ("speed", "rad/s"), ("torque", "N*m"), ("soc", "")
AXES = {
    "motor.efficiency": (_SPEED, _TORQUE),
    "battery.voltage": (_SOC,),
    "battery.resistance": (_SOC,),
    "engine.full_load": (_SPEED,),
    "engine.fuel_map": (_SPEED, _TORQUE),
}
"""The keys that can be tables, with the name and the unit of each axis."""

EVERYDAY = {"J": "kWh", "W": "kW", "rad/s": "rpm", "m^3": "L", "J/kg": "MJ/kg", "kg/s": "g/s"}
"""Units in which people think, where they are not the SI ones. A bare number would be ambiguous there."""
