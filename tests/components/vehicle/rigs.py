"""Test stands, and the parts that the tests choose from."""

from decimal import Decimal

import numpy as np
import pytest

from acausal import System, Table, assemble, time
from components import (
    Chassis,
    CombinedSlipTire,
    ConstantRolling,
    DiscBrake,
    DrivenAxle,
    DrivingResistance,
    DrumBrake,
    FialaTire,
    FourWheelBody,
    FreeAxle,
    ISO28580Rolling,
    J2452Rolling,
    LongitudinalBody,
    MagicFormulaRolling,
    MagicFormulaTire,
    MappedBrake,
    MappedRolling,
    MappedTire,
    NoSlipTire,
    PureSlipTire,
    RoadLoadBody,
    SuspendedBody,
    Wheel,
)
from components.rotational import TorqueSource
from components.translational import ForceSource, Mass, SpeedSource

_SLIPS, _LOADS = np.array([0, 0.05, 0.1, 0.2, 1]), np.array([2000, 9000])
FORCE_MAP = Table((_SLIPS, _LOADS), np.outer([0, 0.7, 0.95, 1, 0.75], _LOADS))
TORQUE_MAP = Table(([0, 200], [0, 1000]), [[0, 0], [4000, 3000]])
MOMENT_MAP = Table(([0, 40], [0, 8000]), [[0, 24], [0, 32]])
J2452 = {"a": 8.4e-3, "b": 6.2e-4, "c": 1.6e-4, "pressure_exponent": -0.003, "load_exponent": 0.97}

BODIES = [FourWheelBody(), LongitudinalBody(), SuspendedBody(), RoadLoadBody(), DrivingResistance()]
BRAKES = [None, DiscBrake(), DrumBrake(), MappedBrake(torque_map=TORQUE_MAP)]
SLIP_TIRES = [
    FialaTire(),
    MagicFormulaTire(),
    PureSlipTire(),
    CombinedSlipTire(),
    MappedTire(force_map=FORCE_MAP),
]
TIRES = [NoSlipTire(), *SLIP_TIRES]
ROLLING = [
    None,
    ConstantRolling(),
    J2452Rolling(**J2452),
    ISO28580Rolling(),
    MagicFormulaRolling(),
    MappedRolling(moment_map=MOMENT_MAP),
    ConstantRolling(relaxation_length=0.5),
]


def kind(part):
    return type(part).__name__


def shown(text):
    """Printed figures, each good to one unit in its last digit. Whole numbers are exact."""
    units = [10.0 ** Decimal(word).as_tuple().exponent if "." in word else 1e-6 for word in text.split()]
    return [
        pytest.approx(float(word), abs=unit, rel=0) for word, unit in zip(text.split(), units, strict=True)
    ]


def near(value):
    """A simulated figure."""
    return pytest.approx(value, rel=1e-4)


def first(result, paths, prefix=""):
    return [result[prefix + path][0] for path in paths.split()]


def thrown_back(position):
    """How far a car springs back from the furthest point of its stop."""
    return position.max() - position[position.argmax() :].min()


def instant(system, **start):
    """A very short run, for the values at its start."""
    return assemble(system).simulate([0, 1e-6], start=start)


def driven(body, speed, acceleration=0):
    rig = System()
    rig.body, rig.source = body, SpeedSource(speed=speed + acceleration * time)
    rig.connect(rig.body.port, rig.source.port)
    return rig


def pushed(body, front=0, rear=0):
    rig = System()
    rig.body, rig.front, rig.rear = body, ForceSource(force=front), ForceSource(force=rear)
    rig.connect(rig.body.front, rig.front.port)
    rig.connect(rig.body.rear, rig.rear.port)
    return rig


def on_drum(wheel, speed, torque=0):
    """A wheel whose hub keeps a speed."""
    rig = System()
    rig.wheel, rig.road, rig.motor = wheel, SpeedSource(speed=speed), TorqueSource(torque=torque)
    rig.connect(rig.wheel.hub, rig.road.port)
    rig.connect(rig.wheel.shaft, rig.motor.port)
    return rig


def corner(wheel, grade=0.0):
    """400 kg on one wheel."""
    rig = System()
    rig.wheel = wheel.copy(load=400 * 9.81 * np.cos(grade))
    rig.mass, rig.slope = Mass(mass=400), ForceSource(force=-400 * 9.81 * np.sin(grade))
    rig.connect(rig.wheel.hub, rig.mass.port, rig.slope.port)
    return rig


def car(body, lumped=True, road=None, **parts):
    """A front-driven car with the inputs `motor.torque` and `chassis.brake_pressure`."""
    wheel = Wheel(**{name: part and part.copy() for name, part in parts.items()})
    rig = System()
    rig.chassis = Chassis(
        body=body.copy(),
        front=DrivenAxle(wheel=wheel, lumped=lumped),
        rear=FreeAxle(wheel=wheel.copy(), lumped=lumped),
        road=road,
    )
    rig.motor = TorqueSource(torque=0)
    rig.connect(rig.motor.port, rig.chassis.front.shaft)
    return rig


def assert_energy_closes(result):
    audit = result.energy()
    assert audit["residual"].abs().max() < 1e-5 * audit[["in", "lost", "stored"]].abs().max().max()
