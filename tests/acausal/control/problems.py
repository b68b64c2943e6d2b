"""Optimal control problems with known answers, built as components."""

import casadi

from acausal import Component, Input, Parameter, Variable, assemble, der
from acausal.analysis.control import OptimalControl
from tests.acausal.parts import Force, Mass, Slider, rig


class Rocket(Component):
    thrust = Input(min=0)
    height = Variable(guess=1)
    speed = Variable()
    mass = Variable(guess=1)

    def equations(self):
        drag = 310 * self.speed**2 * casadi.exp(-500 * (self.height - 1))
        yield der(self.height) == self.speed
        yield self.mass * der(self.speed) == self.thrust - drag - self.mass / self.height**2
        yield der(self.mass) == -2 * self.thrust


class Point(Component):
    u = Input()
    gain = Parameter(1.0)
    x = Variable()

    def equations(self):
        yield der(der(self.x)) == self.gain * self.u


class Air(Force):
    force = Variable()

    def equations(self):
        yield self.force == -0.4 * self.port.speed * casadi.fabs(self.port.speed)
        yield from super().equations()


def in_wind():
    """The model of 1 kg under `drive.force` and `wind.force`."""
    return assemble(rig("body.port drive.port wind.port", body=Mass(mass=1), drive=Force(), wind=Force()))


def goddard():
    ocp = OptimalControl(assemble(Rocket()), {"thrust": (0, 3.5)}, horizon=(0, None))
    ocp.minimize(-ocp.final(ocp["height"]))
    ocp.subject_to(ocp["height"] >= 1, ocp["speed"] >= 0, ocp["mass"] >= 0.6, ocp.final(ocp["mass"]) == 0.6)
    return ocp


def bryson_denham(limit):
    ocp = OptimalControl(assemble(Point()), {"u": (None, None)}, horizon=1, start={"der(x)": 1})
    ocp.minimize(ocp.integral(ocp["u"] ** 2 / 2))
    ocp.subject_to(ocp["x"] <= ocp.parameter("limit", limit))
    ocp.subject_to(ocp.final(ocp["x"]) == 0, ocp.final(ocp["der(x)"]) == -1)
    return ocp


def move(bounds=(-1, 1), horizon=(0.1, 20), distance=1, **options):
    """From rest to rest, without an objective."""
    ocp = OptimalControl(assemble(Point()), {"u": bounds}, horizon, **options)
    ocp.subject_to(ocp.final(ocp["x"]) == distance, ocp.final(ocp["der(x)"]) == 0)
    return ocp


def fastest(*arguments, **options):
    ocp = move(*arguments, **options)
    ocp.minimize(ocp.duration)
    return ocp


def smoothest(**options):
    ocp = move((None, None), 2, 3, **options)
    ocp.minimize(ocp.integral(ocp["u"] ** 2))
    return ocp


def car(horizon, distance):
    parts = {"body": Mass(), "drive": Force(), "rolling": Slider(limit=150), "air": Air()}
    model = assemble(rig("body.port drive.port rolling.port air.port", **parts))
    ocp = OptimalControl(model, {"drive.force": (-6000, 3000)}, horizon)
    ocp.subject_to(ocp.final(ocp["body.position"]) == distance, ocp.final(ocp["body.speed"]) == 0)
    return ocp


def fastest_car():
    ocp = car((1, 200), 1000)
    ocp.minimize(ocp.duration)
    return ocp


def thrifty_car():
    ocp = car(300, 5000)
    ocp.minimize(ocp.integral(casadi.fmax(ocp["drive.force"], 0) * ocp["body.speed"]))
    ocp.subject_to(ocp["body.speed"] >= 0)
    return ocp


def speed_limited():
    ocp = fastest((-2, 1), distance=10)
    ocp.subject_to(ocp["der(x)"] <= 2)
    return ocp


KNOWN = {
    "Goddard rocket": (goddard, -1.0128366),
    "Bryson-Denham, arc": (lambda: bryson_denham(1 / 9), 4.0),
    "Bryson-Denham, touch": (lambda: bryson_denham(0.2), 2.24),
    "least time": (fastest, 2.0),
    "least time, unequal bounds": (lambda: fastest((-3, 1.3), distance=5), (2 * 5 * 4.3 / 3.9) ** 0.5),
    "least time, speed limit": (speed_limited, 10 / 2 + 2 / 2 + 2 / 4),
    "least effort": (smoothest, 12 * 3**2 / 2**3),
    "car, least time": (fastest_car, 39.968384),
    "car, least work": (thrifty_car, 1410734.0),
}
