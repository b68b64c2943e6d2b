"""The vehicles of the optimal driving studies, with their drive and brakes left open."""

from typing import Any

from acausal import Component, ModelError, Series, System
from components import rotational, translational
from components.vehicle import (
    Chassis,
    DiscBrake,
    DrivenAxle,
    FreeAxle,
    MagicFormulaTire,
    Road,
    RoadLoadBody,
    Tire,
    Wheel,
)


def pushed_body(body: Component | None = None, road: Road | None = None) -> System:
    """A body on a road under two forward forces, `drive.force` and `brake.force`. The second is negative."""
    car = _on_road(body, road)
    car.drive, car.brake = translational.ForceSource(), translational.ForceSource()
    car.connect(car.body.port, car.drive.port, car.brake.port)
    return car


def geared_body(body: Component | None = None, *, ratio: Any, radius: Any, inertia: Any) -> System:
    """A body driven by `motor.torque` on a rotor, through a gear and wheels that do not slip."""
    car = _on_road(body, None)
    car.motor, car.rotor = rotational.TorqueSource(), rotational.Inertia(inertia=inertia)
    car.gear, car.wheels = rotational.IdealGear(ratio=ratio), rotational.RollingWheel(radius=radius)
    car.connect(car.motor.port, car.rotor.port, car.gear.a)
    car.connect(car.gear.b, car.wheels.a)
    car.connect(car.wheels.b, car.body.port)
    return car


def _copied(part: Any, name: str) -> Any:
    if not isinstance(part, Component):
        raise ModelError(f"{name} must be a part from components.vehicle, not {part!r}.")
    return part.copy()


def _on_road(body: Component | None, road: Road | None) -> System:
    car = System()
    car.body = RoadLoadBody() if body is None else _copied(body, "body")
    if "port" not in car.body.declarations:
        raise ModelError(
            f"This study needs a body with one port, such as RoadLoadBody, not a {type(body).__name__}."
        )
    if road is not None:
        car.road = _copied(road, "road")
        car.connect(car.body.position, car.road.position)
        car.connect(car.road.angle, car.body.grade)
    return car


def slipping_car(tire: Tire | None = None, body: Component | None = None, driven: str = "rear") -> Chassis:
    """A body on two axles with slipping tires and disc brakes. `motor.torque` acts on the `driven` axle."""
    if driven not in ("front", "rear"):
        raise ModelError(f"driven is 'front' or 'rear', not {driven!r}.")
    car = Chassis() if body is None else Chassis(body=_copied(body, "body"))
    for end in "front", "rear":
        wheel = Wheel(tire=MagicFormulaTire() if tire is None else _copied(tire, "tire"), brake=DiscBrake())
        axle = (DrivenAxle if end == driven else FreeAxle)(wheel=wheel, lumped=True)
        axle.brake_pressure = Series([0], [0])  # Its own input, not the chassis's line.
        setattr(car, end, axle)
    car.motor = rotational.TorqueSource(torque=0.0)
    car.connect(car.motor.port, getattr(car, driven).shaft)
    return car
