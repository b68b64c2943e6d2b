"""Bodies, roads, axles, wheels, brakes and tires."""

from components.vehicle.axles import DrivenAxle, FreeAxle
from components.vehicle.brakes import DiscBrake, DrumBrake, MappedBrake, WheelBrake
from components.vehicle.chassis import Chassis
from components.vehicle.driving_resistance import DrivingResistance
from components.vehicle.longitudinal import LongitudinalBody, SuspendedBody
from components.vehicle.road import Road, percent_grade
from components.vehicle.road_load import KinematicBody, RoadLoadBody, TractivePower
from components.vehicle.rolling import (
    ConstantRolling,
    ISO28580Rolling,
    J2452Rolling,
    MagicFormulaRolling,
    MappedRolling,
    RollingResistance,
)
from components.vehicle.tires.base import NoSlipTire, Tire
from components.vehicle.tires.combined import CombinedSlipTire
from components.vehicle.tires.contact import Contact, TireForces
from components.vehicle.tires.fiala import FialaTire
from components.vehicle.tires.longitudinal import MagicFormulaTire, MappedTire, PureSlipTire
from components.vehicle.tires.slip import CorneringTire, LongitudinalTire, SlipTire
from components.vehicle.tires.tir import read_tir
from components.vehicle.two_axle import FourWheelBody
from components.vehicle.vertical import MappedVertical, RigidVertical, Vertical
from components.vehicle.wheel import CombinedSlipWheel, FialaWheel, LongitudinalWheel, Wheel

__all__ = [
    "Chassis",
    "CombinedSlipTire",
    "CombinedSlipWheel",
    "ConstantRolling",
    "Contact",
    "CorneringTire",
    "DiscBrake",
    "DrivenAxle",
    "DrivingResistance",
    "DrumBrake",
    "FialaTire",
    "FialaWheel",
    "FourWheelBody",
    "FreeAxle",
    "ISO28580Rolling",
    "J2452Rolling",
    "KinematicBody",
    "LongitudinalBody",
    "LongitudinalTire",
    "LongitudinalWheel",
    "MagicFormulaRolling",
    "MagicFormulaTire",
    "MappedBrake",
    "MappedRolling",
    "MappedTire",
    "MappedVertical",
    "NoSlipTire",
    "PureSlipTire",
    "RigidVertical",
    "Road",
    "RoadLoadBody",
    "RollingResistance",
    "SlipTire",
    "SuspendedBody",
    "Tire",
    "TireForces",
    "TractivePower",
    "Vertical",
    "Wheel",
    "WheelBrake",
    "percent_grade",
    "read_tir",
]
