"""A wheel: spin inertia with a tire, a brake, rolling resistance and a vertical model."""

import os
from difflib import get_close_matches
from typing import Any, Self

from acausal import (
    Equations,
    Input,
    ModelError,
    Output,
    Parameter,
    Part,
    RotationalPort,
    System,
    TranslationalPort,
    der,
    lost,
    report,
    stored,
)
from components.vehicle.brakes import WheelBrake
from components.vehicle.dry_friction import Lock, PerWheel
from components.vehicle.laws import feed, is_zero
from components.vehicle.rolling import MagicFormulaRolling, RollingResistance
from components.vehicle.tires.base import NoSlipTire, Tire
from components.vehicle.tires.combined import CombinedSlipTire
from components.vehicle.tires.fiala import FialaTire
from components.vehicle.tires.longitudinal import MagicFormulaTire
from components.vehicle.tires.slip import CorneringTire
from components.vehicle.tires.tir import read_wheel
from components.vehicle.vertical import RigidVertical, Vertical


class Rim(PerWheel):
    """A wheel's spin inertia and the viscous loss in its bearing."""

    shaft = RotationalPort("The wheel's spin")
    inertia = Parameter(0.8, unit="kg*m^2", min=0, description="Spin inertia")
    damping = Parameter(0.001, unit="N*m*s/rad", min=0, description="Viscous loss in the bearing")

    def equations(self) -> Equations:
        speed = self.shaft.speed
        yield self.shaft.torque == self.count * (self.inertia * der(speed) + self.damping * speed)
        yield stored(self.count * self.inertia * speed**2 / 2)
        yield lost(self.count * self.damping * speed**2)


class Wheel(System):
    """J dw/dt = shaft torque - damping w - brake torque - radius fx - rolling moment.

    The load comes through `support`, or from the input `load`. An input that is set on one of the four
    parts takes the place of the wheel's. With `count=2` it stands for two like wheels.
    The constructor also takes the tire's parameters and inputs, such as `radius`.
    """

    shaft = RotationalPort("The drive shaft; positive rolls forward")
    hub = TranslationalPort("Where the wheel pushes the body")
    support = TranslationalPort("The hub's vertical motion, up; the body's load comes through it")
    tire = Part(Tire, NoSlipTire, description="The tire")
    brake = Part(WheelBrake, description="The brake, if any")
    rolling = Part(RollingResistance, description="The rolling resistance, if any")
    vertical = Part(Vertical, RigidVertical, description="The vertical model")
    inertia = Parameter(0.8, unit="kg*m^2", min=0, description="Spin inertia")
    damping = Parameter(0.001, unit="N*m*s/rad", min=0, description="Viscous loss in the bearing")
    count = Parameter(1.0, above=0, description="Number of like wheels that it stands for")
    brake_pressure = Input(0.0, unit="Pa", description="Pressure in the brake line")
    friction_scale = Input(1.0, min=0, description="The road's friction relative to that of the tire's data")
    ground_height = Input(0.0, unit="m", description="Height of the ground")
    load = Input(0.0, unit="N", description="Downward force on the hub beside that through the support")
    speed = Output(unit="rad/s", description="Spin")
    slip = Output(description="Longitudinal slip")
    fx = Output(unit="N", description="Forward force on the axle")
    fz = Output(unit="N", description="Normal force")

    def __init__(self, **values: Any) -> None:
        tire = values.get("tire", self.tire)
        theirs = tire.declarations if isinstance(tire, Tire) else {}
        passed = {
            name: values.pop(name) for name in list(values) if name not in (*self.declarations, "start")
        }
        for name in passed.keys() - theirs.keys():
            close = get_close_matches(name, [*self.declarations, *theirs], n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise ModelError(f"Neither {type(self).__name__} nor its tire has a parameter {name!r}.{hint}")
        super().__init__(**values)
        if passed:
            self.tire = tire.copy(**passed)

    @classmethod
    def from_tir(cls, path: str | os.PathLike, **values: Any) -> Self:
        """A wheel with the tire, the rolling resistance and the inertia that a property file gives."""
        return cls(**read_wheel(path) | values)

    def build(self) -> None:
        if self.tire is None:
            raise ModelError("A wheel needs a tire. For one that does not slip, use NoSlipTire().")
        if self.vertical is None:
            self.vertical = RigidVertical()
        tire, vertical = self.tire, self.vertical
        self.rim = Rim(inertia=self.inertia, damping=self.damping)
        self.connect(self.shaft, self.rim.shaft, tire.shaft)
        self.connect(self.hub, tire.hub)
        self.connect(self.support, vertical.port)
        feed(tire, load=vertical.load, deflection=vertical.deflection, friction_scale=self.friction_scale)
        feed(vertical, extra_load=self.load, ground_height=self.ground_height, pressure=tire.pressure)
        if self.brake or self.rolling:
            self._build_lock()
        for part in self.parts.values():
            if isinstance(part, PerWheel):
                part.count = self.count

    def _build_lock(self) -> None:
        tire, brake, rolling = self.tire, self.brake, self.rolling
        self.lock = lock = Lock()
        self.connect(self.shaft, lock.shaft)
        for part, share in (brake, lock.brake_torque), (rolling, lock.rolling_torque):
            if part:
                part.pooled, part.allotted = True, share
                self.connect(lock.members, part.shaft)
        if brake:
            feed(brake, pressure=self.brake_pressure)
            feed(lock, brake_sliding=brake.sliding, brake_static=brake.static)
        if rolling:
            feed(rolling, load=tire.load, speed=tire.hub.speed, radius=tire.rolling_radius)
            feed(rolling, pressure=tire.pressure, traction=tire.fx, camber=tire.camber)
            feed(lock, rolling_limit=rolling.sliding)
            if isinstance(rolling, MagicFormulaRolling) and is_zero(rolling, "unloaded_radius"):
                rolling.unloaded_radius = tire.radius

    def equations(self) -> Equations:
        tire = self.tire
        yield self.speed == self.shaft.speed
        yield self.slip == tire.slip
        yield self.fx == tire.fx
        yield self.fz == tire.load
        yield report("torque", self.shaft.torque / self.count, "N*m", "Drive torque")
        yield report("acceleration", der(self.speed), "rad/s^2", "Rate of spin")
        yield report("brake_torque", self.brake.torque if self.brake else 0, "N*m", "Torque of the brake")
        yield report("my", -self.rolling.torque if self.rolling else 0, "N*m", "Rolling resistance moment")
        if isinstance(tire, CorneringTire):
            for name in "fy", "mx", "mz", "slip_angle":
                declared = getattr(CorneringTire, name)
                yield report(name, getattr(tire, name), declared.unit, declared.description)


class LongitudinalWheel(Wheel):
    """A wheel with a `MagicFormulaTire`, for a `surface` if one is named."""

    tire = Part(Tire, MagicFormulaTire, description="The tire")

    def __init__(self, surface: str | None = None, **values: Any) -> None:
        if surface is not None and "tire" in values:
            raise ModelError("LongitudinalWheel takes a surface or a tire, not both.")
        super().__init__(**{"tire": MagicFormulaTire(surface), **values})


class FialaWheel(Wheel):
    """A wheel with a `FialaTire`."""

    tire = Part(Tire, FialaTire, description="The tire")
    inertia = 0.740634


class CombinedSlipWheel(Wheel):
    """A wheel with a `CombinedSlipTire` and its rolling resistance."""

    tire = Part(Tire, CombinedSlipTire, description="The tire")
    rolling = Part(
        RollingResistance,
        lambda: MagicFormulaRolling(
            nominal_load=4000, nominal_speed=16.7, qsy1=0.01, qsy3=4e-4, qsy4=4e-5, qsy7=0.85
        ),
        description="The rolling resistance, if any",
    )
    inertia = 0.736
