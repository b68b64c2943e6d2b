"""The vehicle parts for the shared test of the library, under load."""

import casadi

from acausal import System, Table, time
from components import (
    Chassis,
    CombinedSlipWheel,
    CorneringTire,
    DrivenAxle,
    FialaWheel,
    FreeAxle,
    LongitudinalBody,
    LongitudinalTire,
    LongitudinalWheel,
    MappedVertical,
    RigidVertical,
    Road,
    RollingResistance,
    SlipTire,
    SuspendedBody,
    Tire,
    Vertical,
    Wheel,
    WheelBrake,
)
from tests.components.library import Shaker
from tests.components.vehicle import rigs


def shaken(part, *ports):
    """A stand that shakes the named ports only, and leaves the supports to the part."""
    stand = System()
    stand.part = part
    for k, path in enumerate(ports):
        owner, _, name = path.rpartition(".")
        shaker = stand.add(f"shaker{k}", Shaker(pace=3.0 + 1.9 * k, strength=(-0.8) ** k))
        port = getattr(getattr(part, owner) if owner else part, name)
        stand.connect(port, shaker.shaft if name == "shaft" else shaker.slide)
    return stand


BUMPS = 0.01 * casadi.sin(5 * time) ** 2
LOADED = {"load": 2000, "brake_pressure": 2e5, "brake": rigs.BRAKES[1]}
BASES = [Tire, SlipTire, LongitudinalTire, CorneringTire, WheelBrake, RollingResistance, Vertical]
ELASTIC_LOSS = [SlipTire]
EXAMPLES = [
    *(brake.copy(pressure=3e5) for brake in rigs.BRAKES[1:]),
    *(rolling.copy(load=3000, speed=5) for rolling in rigs.ROLLING[1:]),
    *(tire.copy(load=2000) for tire in rigs.TIRES),
    *(kind(extra_load=2000, ground_height=BUMPS) for kind in (RigidVertical, MappedVertical)),
    *(
        shaken(kind(**LOADED).copy(), "shaft", "hub")
        for kind in (Wheel, FialaWheel, LongitudinalWheel, CombinedSlipWheel)
    ),
    shaken(FreeAxle(wheel=Wheel(**LOADED).copy()), "hub"),
    shaken(DrivenAxle(wheel=FialaWheel(), load=4000, lumped=True, ratio=3), "shaft", "hub"),
    shaken(LongitudinalBody(wind=3, grade=0.02, lift_coefficient=0.1), "front"),
    shaken(SuspendedBody(wind=3, front_ground=BUMPS), "front", "rear"),
    shaken(Chassis(road=Road(grade=Table([0, 5], [0, 0.05]))), "front.shaft"),
]
