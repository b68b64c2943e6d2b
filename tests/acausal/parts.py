"""Small parts and rigs for testing the engine without the library."""

import random

import casadi

from acausal import (
    Component,
    Flow,
    Input,
    Parameter,
    Port,
    Potential,
    RotationalPort,
    System,
    TranslationalPort,
    Variable,
    assemble,
    der,
    friction,
    prefer,
)

G = 9.81


class Pin(Port):
    voltage = Potential(unit="V")
    current = Flow(unit="A")


class Rotor(Component):
    shaft = RotationalPort()
    inertia = Parameter(1.0, unit="kg*m^2", min=0)
    angle = Variable(unit="rad")

    def equations(self):
        yield der(self.angle) == self.shaft.speed
        yield self.inertia * der(self.shaft.speed) == self.shaft.torque


class Torque(Component):
    shaft = RotationalPort()
    torque = Input(unit="N*m")

    def equations(self):
        yield self.shaft.torque == -self.torque


class Speed(Component):
    shaft = RotationalPort()
    speed = Input(unit="rad/s")

    def equations(self):
        yield self.shaft.speed == self.speed


class Pad(Component):
    shaft = RotationalPort()
    limit = Input(unit="N*m")
    peak = Parameter(1.0)
    heat = Variable(unit="J")

    def equations(self):
        yield self.shaft.torque == friction(self.shaft.speed, self.limit, self.peak * self.limit)
        yield der(self.heat) == self.shaft.torque * self.shaft.speed


class Clutch(Component):
    a = RotationalPort()
    b = RotationalPort()
    limit = Input(unit="N*m")
    heat = Variable(unit="J")

    def equations(self):
        slip = self.a.speed - self.b.speed
        yield self.a.torque == friction(slip, self.limit)
        yield self.a.torque + self.b.torque == 0
        yield der(self.heat) == self.a.torque * slip


class Spring(Component):
    a = RotationalPort()
    b = RotationalPort()
    stiffness = Parameter(unit="N*m/rad")
    damping = Parameter(0.0, unit="N*m*s/rad")
    twist = Variable(unit="rad")

    def equations(self):
        yield der(self.twist) == self.a.speed - self.b.speed
        yield self.a.torque == self.stiffness * self.twist + self.damping * der(self.twist)
        yield self.a.torque + self.b.torque == 0


class Gear(Component):
    a = RotationalPort()
    b = RotationalPort()
    ratio = Input()

    def equations(self):
        yield self.a.speed == self.ratio * self.b.speed
        yield self.b.torque == -self.ratio * self.a.torque


class Wheel(Component):
    shaft = RotationalPort()
    hub = TranslationalPort()
    radius = Parameter(0.3, unit="m", above=0)

    def equations(self):
        yield self.hub.speed == self.radius * self.shaft.speed
        yield self.shaft.torque == -self.radius * self.hub.force


class SlipTire(Component):
    shaft = RotationalPort()
    hub = TranslationalPort()
    radius = Parameter(0.3, unit="m", above=0)
    stiffness = Parameter(10 * 1500 * G, unit="N")
    slip = Variable()

    def equations(self):
        sliding = self.radius * self.shaft.speed - self.hub.speed
        yield 0.2 * der(self.slip) == sliding - casadi.fabs(self.hub.speed) * self.slip
        yield self.hub.force == -self.stiffness * self.slip
        yield self.shaft.torque == -self.radius * self.hub.force
        yield prefer(sliding == 0)


class Mass(Component):
    port = TranslationalPort()
    mass = Parameter(1500.0, unit="kg", above=0)
    grade = Parameter(0.0)
    speed = Variable(unit="m/s")
    position = Variable(unit="m")

    def equations(self):
        yield self.speed == self.port.speed
        yield der(self.position) == self.speed
        yield self.mass * der(self.speed) == self.port.force - self.mass * G * casadi.sin(
            casadi.atan(self.grade)
        )


class Force(Component):
    port = TranslationalPort()
    force = Input(unit="N")

    def equations(self):
        yield self.port.force == -self.force


class Drag(Component):
    port = TranslationalPort()
    area = Parameter(0.7, unit="m^2", min=0)
    wind = Input(0.0, unit="m/s")

    def equations(self):
        air = self.port.speed - self.wind
        yield self.port.force == 0.6 * self.area * air * casadi.fabs(air)


class Slider(Component):
    port = TranslationalPort()
    limit = Input(unit="N")

    def equations(self):
        yield self.port.force == friction(self.port.speed, self.limit)


class Pendulum(Component):
    """In Cartesian coordinates, so of index three."""

    x = Variable(guess=1)
    y = Variable()
    tension = Variable()
    length = Parameter(1.0)

    def equations(self):
        yield der(der(self.x)) == -self.tension * self.x
        yield der(der(self.y)) == -self.tension * self.y - G
        yield self.x**2 + self.y**2 == self.length**2


class Coaster(System):
    """A body under road load."""

    port = TranslationalPort()
    mass = Parameter(1500.0, unit="kg", above=0)
    rolling = Parameter(0.012, min=0)
    push = Input(0.0, unit="N")

    def build(self):
        self.body = Mass(mass=self.mass)
        self.drag = Drag()
        self.tires = Slider(limit=self.rolling * self.mass * G)
        self.engine = Force(force=self.push)
        self.connect(self.port, self.body.port, self.drag.port, self.tires.port, self.engine.port)


def rig(*connections, **parts):
    """A system of `parts`. Each connection lists ends, such as "a.shaft b". A bare name means its `port`."""
    system = System()
    for name, part in parts.items():
        system.add(name, part)
    for connection in connections:
        ends = (end.partition(".") for end in connection.split())
        system.connect(*(getattr(parts[name], port or "port") for name, _, port in ends))
    return system


def component(equations, **declarations):
    """A one-off component from a generator function and its declarations."""
    return type("Custom", (Component,), {**declarations, "equations": equations})()


def built(build, **declarations):
    """A one-off system from a build function and its declarations."""
    return type("Built", (System,), {"build": build, **declarations})()


def driveline(seed=0):
    """A motor, a gear and four wheels, all rigid. `seed` shuffles the parts and the connections."""
    parts = {
        "motor": Rotor(inertia=0.05),
        "source": Torque(torque=100),
        "gear": Gear(ratio=9),
        "body": Mass(),
    }
    joints = ["motor.shaft source.shaft gear.a", "gear.b rim0.shaft"]
    for i in range(4):
        parts |= {f"rim{i}": Rotor(), f"tire{i}": Wheel()}
        joints += [f"tire{i}.shaft rim{i}.shaft", f"tire{i}.hub body.port"]
    shuffler = random.Random(seed)
    return rig(
        *shuffler.sample(joints, len(joints)), **dict(shuffler.sample(list(parts.items()), len(parts)))
    )


def final(system, path, **options):
    """The value after one second."""
    return assemble(system).simulate(1, native=False, **options)[path][-1]
