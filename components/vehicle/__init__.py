"""Bodies, roads, axles, wheels, brakes and tires."""

from components.vehicle.road_load import KinematicBody, RoadLoadBody, TractivePower

__all__ = ["KinematicBody", "RoadLoadBody", "TractivePower"]
