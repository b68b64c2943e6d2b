"""The models of Bench.mo, rebuilt from components. `CASES` holds each one's runs and reference columns."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import casadi
import numpy as np

from acausal import (
    Component,
    Input,
    Option,
    Output,
    Parameter,
    RotationalPort,
    Series,
    System,
    TranslationalPort,
    Variable,
    der,
    friction,
    prefer,
    time,
)

G = 9.81


class Inertia(Component):
    port = RotationalPort()
    inertia = Parameter(1.0, unit="kg*m^2")

    def equations(self):
        yield self.inertia * der(self.port.speed) == self.port.torque


class Angle(Component):
    port = RotationalPort()
    angle = Variable(unit="rad")

    def equations(self):
        yield der(self.angle) == self.port.speed
        yield self.port.torque == 0


class SpringDamper(Component):
    a = RotationalPort()
    b = RotationalPort()
    stiffness = Parameter(unit="N*m/rad")
    damping = Parameter(unit="N*m*s/rad")
    twist = Variable(unit="rad")

    def equations(self):
        yield der(self.twist) == self.a.speed - self.b.speed
        yield self.a.torque == self.stiffness * self.twist + self.damping * der(self.twist)
        yield self.b.torque == -self.a.torque


class Gear(Component):
    a = RotationalPort()
    b = RotationalPort()
    ratio = Parameter()

    def equations(self):
        yield self.a.speed == self.ratio * self.b.speed
        yield self.b.torque == -self.ratio * self.a.torque


class Torque(Component):
    port = RotationalPort()
    torque = Input(unit="N*m")

    def equations(self):
        yield self.port.torque == -self.torque


class Brake(Component):
    port = RotationalPort()
    limit = Input(unit="N*m")
    peak = Parameter(1.1)

    def equations(self):
        yield self.port.torque == friction(self.port.speed, self.limit, self.peak * self.limit + 1e-3)


class Tire(Component):
    hub = RotationalPort()
    axle = TranslationalPort()
    load = Input(unit="N")
    radius = Parameter(0.3, unit="m")
    stiffness = Parameter(1e5, unit="N")
    relaxation = Parameter(0.2, unit="m")
    peak = Parameter(1.0)
    sliding = Parameter(0.8)
    damping = Parameter(2e4, unit="N*s/m")
    slip = Variable()
    force = Variable(unit="N")

    def equations(self):
        v, k, stiffness = self.axle.speed, self.slip, self.stiffness
        slip_speed = self.radius * self.hub.speed - v
        fade = (1 + casadi.cos(np.pi * casadi.fmin(casadi.fabs(v) / 2, 1))) / 2
        bleed = fade * 20 * (k - casadi.fmax(-0.1, casadi.fmin(0.1, k)))
        yield self.relaxation * der(k) == slip_speed - casadi.fabs(v) * k - bleed
        effective = k + fade * self.damping * slip_speed / stiffness
        size = casadi.fabs(effective)
        grip = (self.peak - (self.peak - self.sliding) * casadi.fmin(size, 1)) * self.load
        saturated = casadi.sign(effective) * (grip - grip**2 / (4 * stiffness * size))
        yield self.force == casadi.if_else(2 * stiffness * size <= grip, stiffness * effective, saturated)
        yield self.axle.force == -self.force
        yield self.hub.torque == self.radius * self.force
        yield prefer(slip_speed == 0)


class Mass(Component):
    port = TranslationalPort()
    mass = Parameter(unit="kg")
    position = Variable(unit="m")

    def equations(self):
        yield der(self.position) == self.port.speed
        yield self.mass * der(self.port.speed) == self.port.force


class RoadLoad(Component):
    port = TranslationalPort()
    a = Parameter(196.0, unit="N")
    b = Parameter(2.232, unit="N*s/m")
    c = Parameter(0.389, unit="N*s^2/m^2")

    def equations(self):
        v = self.port.speed
        yield self.port.force == self.a * casadi.tanh(v / 0.1) + self.b * v + self.c * v * casadi.fabs(v)


class Body(Component):
    port = TranslationalPort()
    front = TranslationalPort()
    rear = TranslationalPort()
    mass = Parameter(unit="kg")
    grade = Parameter(0.0)
    wheelbase = Parameter(2.7, unit="m")
    to_front = Parameter(1.2, unit="m")
    height = Parameter(0.4, unit="m")
    position = Variable(unit="m")
    speed = Output(unit="m/s")
    front_load = Output(unit="N")
    rear_load = Output(unit="N")

    def equations(self):
        angle, traction = casadi.atan(self.grade), self.front.force + self.rear.force
        for port in (self.port, self.front, self.rear):
            yield port.speed == self.speed
        yield der(self.position) == self.speed
        yield self.mass * der(self.speed) == traction + self.port.force - self.mass * G * casadi.sin(angle)
        yield self.front_load + self.rear_load == self.mass * G * casadi.cos(angle)
        yield (
            self.to_front * self.front_load + self.height * traction
            == (self.wheelbase - self.to_front) * self.rear_load
        )


class Car(System):
    mass = Parameter(1540.0, unit="kg")
    grade = Parameter(0.0)
    drive = Input(0.0, unit="N*m")
    braking = Input(unit="N*m")

    def build(self):
        self.body, self.load = Body(mass=self.mass, grade=self.grade), RoadLoad()
        self.motor, self.rotor, self.gear = Torque(torque=self.drive), Inertia(inertia=0.05), Gear(ratio=9)
        self.shaft = SpringDamper(stiffness=8000, damping=40)
        for end, share in (("front", 0.65), ("rear", 0.35)):
            tire, wheel = self.add(f"{end}_tire", Tire()), self.add(f"{end}_wheel", Inertia(inertia=2))
            brake = self.add(f"{end}_brake", Brake(limit=share * self.braking))
            self.connect(wheel.port, brake.port, tire.hub)
            self.connect(tire.axle, getattr(self.body, end))
            self.connect(getattr(self.body, f"{end}_load"), tire.load)
        self.connect(self.motor.port, self.rotor.port, self.gear.a)
        self.connect(self.gear.b, self.shaft.a)
        self.connect(self.shaft.b, self.front_wheel.port)
        self.connect(self.load.port, self.body.port)

    def equations(self):
        yield prefer(self.shaft.a.speed == self.shaft.b.speed)


class CoastDown(System):
    mass = Parameter(1200.0, unit="kg")

    def build(self):
        self.body, self.load = Mass(mass=self.mass, start={"port.speed": 36}), RoadLoad()
        self.connect(self.body.port, self.load.port)


class Chain(System):
    count = Option(10)
    stiffness = Parameter(1e4, unit="N*m/rad")

    def build(self):
        self.source, self.sensor = Torque(torque=10 * casadi.sin(2 * np.pi * time)), Angle()
        self.discs = discs = [Inertia() for _ in range(self.count)]
        self.links = links = [SpringDamper(stiffness=self.stiffness, damping=10) for _ in discs[1:]]
        self.connect(self.source.port, self.sensor.port, discs[0].port)
        for left, link, right in zip(discs, links, discs[1:], strict=False):
            self.connect(left.port, link.a)
            self.connect(link.b, right.port)


def speed_table():
    t, v = np.arange(1801.0), np.zeros(1801)
    trips = (
        (11, 99, 12),
        (137, 386, 15),
        (391, 445, 8),
        (511, 567, 6),
        (600, 986, 21),
        (1026, 1452, 27),
        (1478, 1795, 36),
    )
    ripple = 0.83 + 0.14 * np.sin(2 * np.pi * t / 47) + 0.03 * np.sin(2 * np.pi * t / 17)
    for start, end, top in trips:
        v = np.where(
            (t > start) & (t < end),
            top * np.tanh(2.5 * np.sin(np.pi * (t - start) / (end - start))) * ripple,
            v,
        )
    return Series(t, v)


class DriveCycle(System):
    mass = Parameter(1540.0, unit="kg")
    proportional = Parameter(3000.0, unit="N*s/m")
    integrating = Parameter(600.0, unit="N/m")
    target = Input(speed_table(), unit="m/s")
    demand = Variable(unit="N")
    integral = Variable(unit="N")

    def build(self):
        drive, braking = casadi.fmax(self.demand, 0) * 0.3 / 9, casadi.fmax(-self.demand, 0) * 0.3
        self.car = Car(mass=self.mass, drive=drive, braking=braking)

    def equations(self):
        error, parked = self.target - self.car.body.speed, casadi.fmax(0, 1 - self.target / 0.5)
        yield self.demand == self.proportional * error + self.integral - 1500 * parked
        yield der(self.integral) == self.integrating * error - parked * self.integral


class HardStop(System):
    mass = Parameter(1540.0, unit="kg")

    def build(self):
        braking = Series([0.5, 0.7], [0, 9000])
        self.car = Car(mass=self.mass, grade=0.1, braking=braking, start={"body.speed": 30})


class Case(NamedTuple):
    system: Callable[[], System]
    times: np.ndarray
    change: tuple[str, str, float]  # A parameter's path, its name in Bench.mo, and another value.
    columns: dict[str, str]  # Paths by the reference file's column names, the main one first.


def _chain(count, last):
    columns = {
        "disc[1].w": "discs[0].port.speed",
        "disc[1].p.phi": "sensor.angle",
        f"disc[{last}].w": f"discs[{last - 1}].port.speed",
    }
    return Case(lambda: Chain(count=count), np.linspace(0, 10, 501), ("stiffness", "c", 1.1e4), columns)


_MASS = "mass", "m", 1600.0
_CAR = {
    "car.body.v": "car.body.speed",
    "car.body.s": "car.body.position",
    "car.wheelF.w": "car.front_wheel.port.speed",
    "car.tireF.Fz": "car.front_tire.load",
}
CASES = {
    "CoastDown": Case(
        CoastDown, np.linspace(0, 100, 501), _MASS, {"body.v": "body.port.speed", "body.p.s": "body.position"}
    ),
    "HardStop": Case(
        HardStop,
        np.linspace(0, 20, 2001),
        _MASS,
        {**_CAR, "car.wheelR.w": "car.rear_wheel.port.speed", "car.tireF.Fx": "car.front_tire.force"},
    ),
    "DriveCycle": Case(
        DriveCycle,
        np.arange(1801.0),
        _MASS,
        {**_CAR, "vRef": "target", "car.shaft.tau": "car.shaft.a.torque"},
    ),
    "Chain10": _chain(10, 10),
    "Chain100": _chain(100, 100),
    "Chain1000": _chain(1000, 500),
    "Chain5000": _chain(5000, 500),
}


def reference(name):
    """OpenModelica's trajectories at tolerance 1e-10, by path."""
    file = Path(__file__).parent / "modelica" / "reference" / f"{name}.csv"
    header, *rows = file.read_text().splitlines()
    columns = dict(zip(header.split(","), np.loadtxt(rows, delimiter=",").T, strict=True))
    return {path: columns[column] for column, path in CASES[name].columns.items()}
