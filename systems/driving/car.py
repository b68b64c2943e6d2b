"""What all ready cars share: the description, and a chassis at either level of detail."""

import math
from typing import Any, Self

from casadi import cos, fabs, fmax, fmin, sin

from acausal import (
    Component,
    Equations,
    Expression,
    Input,
    ModelError,
    Option,
    Output,
    Parameter,
    Part,
    System,
    TranslationalPort,
    lost,
    prefer,
    report,
)
from components import rotational
from components.powertrain import AntiLock, Driver, FinalDrive, TorqueSplit
from components.units import GRAVITY
from components.vehicle import (
    ConstantRolling,
    DiscBrake,
    DrivenAxle,
    FialaTire,
    FourWheelBody,
    FreeAxle,
    NoSlipTire,
    Tire,
    Wheel,
)

LEVELS = ("rigid", "detailed")
USABLE_GRIP = 0.85
"""The share of the peak friction that traction control, and the rigid level's brakes, make use of."""
_TORQUE_PER_PRESSURE = DiscBrake().limits(1.0, 0.0)[0]
_PASSED_TO_BODY = ("mass", "grade", "drag_coefficient", "frontal_area", "air_density", "cg_height")


class _LinearDrag(Component):
    """The term of a measured road load that is linear in speed. Unlike a damper's, it may be negative."""

    port = TranslationalPort("What is resisted")
    coefficient = Parameter(unit="N*s/m", description="Force for each unit of speed")

    def equations(self) -> Equations:
        yield self.port.force == self.coefficient * self.port.speed
        yield lost(self.port.power())


class Car(System):
    """Base of the ready cars. A subclass adds its powertrain in `build_powertrain`.

    The rigid level is one mass on wheels that cannot slip. The detailed level has load transfer, two axles
    with Fiala tires and disc brakes, and elastic drive shafts. At both, traction control keeps the force
    asked of the powertrain within the driven axles' grip. A `driver` sets `traction` and `braking`.
    """

    name = Option("Car", description="What reports call it")
    level = Option("rigid", choices=LEVELS, description="Level of detail")
    drive = Option("front", choices=("front", "rear", "all"), description="Driven axles: front, rear or all")
    anti_lock = Option(True, choices=(True, False), description="Whether the detailed level has anti-lock")
    driver = Part(description="Follows a target speed")

    mass = Parameter(1540.0, unit="kg", above=0, description="Mass as driven, with load")
    drag_coefficient = Parameter(0.27, min=0, description="Aerodynamic drag coefficient")
    frontal_area = Parameter(2.4, unit="m^2", above=0, description="Frontal area")
    air_density = Parameter(1.2, unit="kg/m^3", above=0, description="Density of the air")
    rolling_resistance = Parameter(0.009, min=0, below=1, description="Rolling resistance over weight")
    linear_resistance = Parameter(0.0, unit="N*s/m", description="Further resistance for each unit of speed")
    wheel_radius = Parameter(0.32, unit="m", above=0, description="Rolling radius")
    wheel_inertia = Parameter(0.8, unit="kg*m^2", above=0, description="Inertia of one wheel")
    final_drive = Parameter(above=0, description="Ratio of the fixed gear ahead of the wheels")
    driveline_efficiency = Parameter(above=0, max=1, description="Efficiency of all gears and shafts")
    front_share = Parameter(0.4, above=0, below=1, description="Front axle's torque with all-wheel drive")
    wheelbase = Parameter(2.7, unit="m", above=0, description="Distance between the axles")
    front_weight = Parameter(0.52, above=0, below=1, description="Share of the weight on the front axle")
    cg_height = Parameter(0.5, unit="m", min=0, description="Height of the centre of gravity")
    tire_friction = Parameter(1.0, above=0, description="Peak friction coefficient on a dry road")
    tire_stiffness = Parameter(22.0, above=0, description="Force over static load for each unit of slip")
    brake_bias = Parameter(0.7, above=0, below=1, description="Front axle's share of the friction braking")
    shaft_stiffness = Parameter(15e3, unit="N*m/rad", above=0, description="Of one axle's drive shafts")
    shaft_damping = Parameter(150.0, unit="N*m*s/rad", above=0, description="Of one axle's drive shafts")

    traction = Input(0.0, unit="N", description="Force asked of the powertrain; a negative one retards")
    braking = Input(0.0, unit="N", min=0, description="Force asked of the friction brakes")
    grade = Input(0.0, unit="rad", above=-math.pi / 2, below=math.pi / 2, description="Road angle, uphill")
    grip = Input(1.0, min=0, description="The road's friction over that of a dry one")
    speed = Output(unit="m/s", description="Speed along the road")
    position = Output(unit="m", description="Position along the road")
    wheel_force = Output(unit="N", description="The motor's or engine's torque, as a force at the road")
    energy = Output(unit="J", description="Energy taken from the battery's cells or from fuel")

    def with_driver(self) -> Self:
        """A copy that follows `driver.target`."""
        return self.copy() if self.driver else self.copy(driver=Driver())

    def set_road_load(self, a: float, b: float, c: float) -> None:
        """Set the resistances so that, at the present mass, they sum to a + b v + c v^2 (SI)."""
        self.rolling_resistance, self.linear_resistance = a / (self.mass * GRAVITY), b
        self.drag_coefficient = 2 * c / (self.air_density * self.frontal_area)

    def build_powertrain(self, torque: Expression) -> Any:
        """Add parts that give `torque` at the input of `gear`, the final drive. Set its `load`, and return
        the port that drives it and the inertia felt there."""
        raise NotImplementedError

    def build(self) -> None:
        for name, slot in self.declarations.items():
            if isinstance(slot, Part) and slot.default and getattr(self, name) is None:
                raise ModelError(f"This {type(self).__name__} has no {name}, and cannot do without.")
        radius, driver = self.wheel_radius, self.driver
        if driver:
            self.traction, self.braking = driver.force, driver.braking
        self.gear = FinalDrive(ratio=self.final_drive, efficiency=self.driveline_efficiency)
        limit = self.traction_limit
        force = fmin(fmax(self.traction, -limit / 2), limit)
        loss = 1 - self.driveline_efficiency
        asked = fmax(force, 0) / (1 - loss) + fmin(force, 0) / (1 + loss)
        shaft, inertia = self.build_powertrain(asked * radius / self.final_drive)
        self.connect(shaft, self.gear.a)
        self.body = FourWheelBody(
            **{name: getattr(self, name) for name in _PASSED_TO_BODY},
            front_distance=(1 - self.front_weight) * self.wheelbase,
            rear_distance=self.front_weight * self.wheelbase,
            rolling_coefficient=0,
        )
        self.linear_drag = _LinearDrag(coefficient=self.linear_resistance)
        self.connect(self.linear_drag.port, self.body.front)
        if self.level == "rigid":
            self._build_rigid()
        else:
            self._build_detailed()
        if driver:
            driver.speed, driver.retarding = self.speed, fmax(-self.wheel_force, 0)
            driver.mass = self.mass + (4 * self.wheel_inertia + inertia * self.final_drive**2) / radius**2
            a, b, c = self.road_load
            driver.resistance = a + b * self.speed + c * self.speed**2 + self.mass * GRAVITY * sin(self.grade)

    def equations(self) -> Equations:
        load, loss = self.gear.load, 1 - self.driveline_efficiency
        yield self.speed == self.body.speed
        yield self.position == self.body.position
        yield self.wheel_force == (load - loss * fabs(load)) * self.final_drive / self.wheel_radius
        for shaft in (part for part in self.parts.values() if isinstance(part, rotational.SpringDamper)):
            yield prefer(shaft.a.speed == shaft.b.speed)
        yield report(
            "consumption", self.energy / fmax(self.position, 1), "J/m", "Energy over distance so far"
        )
        yield report("traction_limit", self.traction_limit, "N", "Most force that traction control allows")
        for name, value, unit in zip("abc", self.road_load, ("N", "N*s/m", "N*s^2/m^2"), strict=True):
            yield report(f"road_load.{name}", value, unit, "Coefficient of the resistance a + b v + c v^2")

    @property
    def road_load(self) -> tuple[Expression, Expression, Expression]:
        """a, b and c of the resistance a + b v + c v^2."""
        air = self.air_density * self.drag_coefficient * self.frontal_area / 2
        return self.rolling_resistance * self.mass * GRAVITY, self.linear_resistance, air

    @property
    def traction_limit(self) -> Expression:
        """The force at which a driven axle runs out of grip, given the load that this force shifts."""
        share = {"front": 1, "rear": 0, "all": self.front_share}[self.drive]
        friction, weight = USABLE_GRIP * self.tire_friction * self.grip, self.mass * GRAVITY * cos(self.grade)
        shift = friction * self.cg_height / self.wheelbase
        front = self.front_weight / fmax(share + shift, 1e-3)
        rear = (1 - self.front_weight) / fmax(1 - share - shift, 1e-3)
        return friction * weight * fmin(front, rear)

    def _pressure(self, force: Expression) -> Expression:
        """The line pressure at which one disc brake retards with `force`."""
        return force * self.wheel_radius / _TORQUE_PER_PRESSURE

    def _wheel(self, tire: Tire, **values: Any) -> Wheel:
        rolling = ConstantRolling(coefficient=self.rolling_resistance)
        return Wheel(
            tire=tire, brake=DiscBrake(), rolling=rolling, inertia=self.wheel_inertia, damping=0, **values
        )

    def _build_rigid(self) -> None:
        weight = self.mass * GRAVITY * cos(self.grade)
        braking = fmin(self.braking, USABLE_GRIP * self.tire_friction * self.grip * weight)
        tire = NoSlipTire(radius=self.wheel_radius)
        self.wheels = self._wheel(tire, count=4, load=weight / 4, brake_pressure=self._pressure(braking / 4))
        self.connect(self.gear.b, self.wheels.shaft)
        self.connect(self.wheels.hub, self.body.front)

    def _build_detailed(self) -> None:
        ends = {"front": self.gear.b, "rear": self.gear.b}
        if self.drive == "all":
            self.split = TorqueSplit(front_share=self.front_share)
            self.connect(self.gear.b, self.split.drive)
            ends = {"front": self.split.front, "rear": self.split.rear}
        for end, weight, bias in (
            ("front", self.front_weight, self.brake_bias),
            ("rear", 1 - self.front_weight, 1 - self.brake_bias),
        ):
            driven = self.drive in (end, "all")
            tire = FialaTire(
                radius=self.wheel_radius,
                longitudinal_stiffness=self.tire_stiffness * weight * self.mass * GRAVITY / 2,
                peak_friction=self.tire_friction,
                sliding_friction=0.8 * self.tire_friction,
            )
            kind = DrivenAxle if driven else FreeAxle
            axle = self.add(end, kind(wheel=self._wheel(tire), lumped=True, friction_scale=self.grip))
            self.connect(getattr(self.body, end), axle.hub)
            self.connect(getattr(self.body, f"{end}_support"), axle.support)
            pressure = self._pressure(bias * self.braking / 2)
            if self.anti_lock:
                control = AntiLock(
                    demand=pressure, speed=self.speed, rolling_speed=axle.speed * self.wheel_radius
                )
                pressure = self.add(f"{end}_anti_lock", control).pressure
            axle.brake_pressure = pressure
            if driven:
                shaft = rotational.SpringDamper(stiffness=self.shaft_stiffness, damping=self.shaft_damping)
                shaft = self.add(f"{end}_shaft", shaft)
                self.connect(ends[end], shaft.a)
                self.connect(shaft.b, axle.shaft)
