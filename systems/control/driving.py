"""Optimal driving. Each study returns its problem, to be solved as it is or extended first."""

from typing import Any

import numpy as np

from acausal import Component, ModelError, OptimalControl, Phase, PredictiveController, Table, assemble
from acausal.language.units import magnitude
from components.vehicle import MagicFormulaTire, Road, SlipTire, Tire
from systems.control.vehicles import geared_body, pushed_body, slipping_car

_NEAR_PEAK = 0.999


def _positive(value: Any, unit: str, name: str) -> float:
    number = magnitude(value, unit, name)
    if not 0 < number < np.inf:
        raise ModelError(f"{name} must be above zero and finite, not {number:g} {unit}.")
    return number


def _forces(max_force: Any, max_brake: Any) -> dict[str, tuple[float, float]]:
    drive, brake = _positive(max_force, "N", "max_force"), _positive(max_brake, "N", "max_brake")
    return {"drive.force": (0, drive), "brake.force": (-brake, 0)}


def _zones(speed_limits: dict[Any, Any], distance: float) -> list[tuple[float, float, float]]:
    """The start, the end and the limit of each stretch of the route."""
    signs = {0.0: np.inf}
    limits = {magnitude(place, "m", "A speed limit's place"): v for place, v in speed_limits.items()}
    if len(limits) < len(speed_limits):
        raise ModelError(f"Two speed limits begin at the same place: {list(speed_limits)}.")
    for place, limit in sorted(limits.items()):
        if place < distance:
            signs[max(place, 0.0)] = np.inf if limit is None else _positive(limit, "m/s", "A speed limit")
    return list(zip(signs, [*list(signs)[1:], distance], signs.values(), strict=True))


def least_energy_drive(
    distance: Any,
    duration: Any,
    *,
    body: Component | None = None,
    road: Road | None = None,
    speed_limits: dict[Any, Any] | None = None,
    max_force: Any = 4000.0,
    max_power: Any = 60e3,
    max_brake: Any = 8000.0,
    recovery: float = 0.0,
) -> OptimalControl:
    """From rest to rest on the least traction energy, less the share `recovery` of the braking energy.

    `speed_limits` maps the place of each sign to its limit, or to None where limits end.
    """
    distance, duration = _positive(distance, "m", "distance"), _positive(duration, "s", "duration")
    if not 0 <= (recovery := magnitude(recovery, "", "recovery")) < 1:
        raise ModelError(f"recovery must be at least 0 and below 1, not {recovery}.")
    if not isinstance(speed_limits or {}, dict):
        raise ModelError("speed_limits maps each sign's place to its limit: {0: '50 km/h', 800: '80 km/h'}.")
    zones = _zones(speed_limits or {}, distance)
    phases = [Phase((min((end - start) / limit, duration), duration)) for start, end, limit in zones]
    ocp = OptimalControl(
        assemble(pushed_body(body, road)), _forces(max_force, max_brake), phases if zones[1:] else duration
    )
    speed, position = ocp["body.speed"], ocp["body.position"]
    power = ocp["drive.force"] * speed
    ocp.minimize(ocp.integral(power + recovery * ocp["brake.force"] * speed))
    ocp.subject_to(power <= _positive(max_power, "W", "max_power"), speed >= 0, ocp.final(speed) == 0)
    for k, (_, end, limit) in enumerate(zones):
        ocp.subject_to(speed <= limit, ocp.final(position, phase=k) == end, phase=k)
    if zones[1:]:
        ocp.subject_to(ocp.duration == duration)
    return ocp


def _keep_grip(ocp: OptimalControl, tire: Tire | None, axle: str, direction: int) -> None:
    """Keep an axle just short of its force peak. Past it, a wheel without feedback spins up or locks."""
    tire = MagicFormulaTire() if tire is None else tire
    if not isinstance(tire, SlipTire):
        raise ModelError(f"This study needs a tire that slips, not a {type(tire).__name__}.")
    slips, loads = np.geomspace(1e-5, 1, 600), ocp.model.parameters["body.mass"] * np.linspace(0.25, 5, 8)
    limits = []
    for force in direction * tire.forces(direction * slips, loads[:, None]).fx:
        rising = force[: force.argmax() + 1]
        limits.append(np.interp(_NEAR_PEAK * rising[-1], rising, slips[: len(rising)]))
    limit = (
        Table(loads, limits, method="pchip")(ocp[f"{axle}.wheel.fz"]) if np.ptp(limits) > 1e-6 else limits[0]
    )
    ocp.subject_to(direction * ocp[f"{axle}.slip"] <= limit, name=f"the {axle} tires' grip")


def fastest_launch(
    speed: Any = "100 km/h",
    *,
    tire: Tire | None = None,
    body: Component | None = None,
    driven: str = "rear",
    max_torque: Any = 4000.0,
    max_power: Any = 150e3,
) -> OptimalControl:
    """From rest to `speed` in the least time, on slipping tires. `max_torque` is that at the axle."""
    torque = {"motor.torque": (0, _positive(max_torque, "N*m", "max_torque"))}
    ocp = OptimalControl(assemble(slipping_car(tire, body, driven)), torque, horizon=(0.1, 100))
    ocp.minimize(ocp.duration)
    ocp.subject_to(ocp["motor.torque"] * ocp[f"{driven}.speed"] <= _positive(max_power, "W", "max_power"))
    ocp.subject_to(ocp.final("body.speed") == _positive(speed, "m/s", "speed"))
    _keep_grip(ocp, tire, driven, 1)
    return ocp


def shortest_stop(
    speed: Any = "100 km/h",
    *,
    tire: Tire | None = None,
    body: Component | None = None,
    max_pressure: Any = 20e6,
    final_speed: Any = 1.0,
) -> OptimalControl:
    """From `speed` down to `final_speed` in the least distance, with a brake pressure for each axle."""
    speed, final_speed = _positive(speed, "m/s", "speed"), _positive(final_speed, "m/s", "final_speed")
    if speed <= final_speed:
        raise ModelError(f"speed must be above final_speed, {final_speed:g} m/s.")
    most = _positive(max_pressure, "Pa", "max_pressure")
    pressures = {"front.brake_pressure": (0, most), "rear.brake_pressure": (0, most)}
    ocp = OptimalControl(
        assemble(slipping_car(tire, body)), pressures, (0.01, 100), start={"body.speed": speed}
    )
    ocp.minimize(ocp.final("body.position"))
    ocp.subject_to(ocp.final("body.speed") == final_speed)
    for axle in "front", "rear":
        _keep_grip(ocp, tire, axle, -1)
    return ocp


def best_gear_ratio(
    distance: Any = 400.0,
    *,
    body: Component | None = None,
    ratios: tuple[float, float] = (2.0, 20.0),
    max_torque: Any = 300.0,
    max_power: Any = 150e3,
    max_speed: Any = 1500.0,
    inertia: Any = 0.05,
    radius: Any = 0.3,
) -> OptimalControl:
    """The one gear and the torque that cover `distance` soonest. Limits and `inertia` are the motor's."""
    if np.shape(ratios) != (2,):
        raise ModelError(f"ratios must be a pair (least, most), not {ratios!r}.")
    model = assemble(geared_body(body, ratio=sum(ratios) / 2, radius=radius, inertia=inertia))
    torque = {"motor.torque": (0, _positive(max_torque, "N*m", "max_torque"))}
    ocp = OptimalControl(model, torque, horizon=(0.1, 1000), design={"gear.ratio": ratios})
    spin = ocp["rotor.port.speed"]
    ocp.minimize(ocp.duration)
    ocp.subject_to(ocp["motor.torque"] * spin <= _positive(max_power, "W", "max_power"))
    ocp.subject_to(spin <= _positive(max_speed, "rad/s", "max_speed"))
    ocp.subject_to(ocp.final("body.position") == _positive(distance, "m", "distance"))
    return ocp


def predictive_cruise(
    speed: Any,
    *,
    body: Component | None = None,
    road: Road | None = None,
    band: Any = "10 km/h",
    horizon: Any = 25.0,
    intervals: int = 50,
    max_force: Any = 4000.0,
    max_power: Any = 60e3,
    max_brake: Any = 8000.0,
) -> PredictiveController:
    """Cruise control that sees the road ahead. It lets the speed drift to save braking, up to `band` above.

    The set speed is the parameter "set_speed". A speed error of `band` costs as much as 10 kW.
    """
    speed, band = _positive(speed, "m/s", "speed"), _positive(band, "m/s", "band")
    model = assemble(pushed_body(body, road))
    ocp = OptimalControl(model, _forces(max_force, max_brake), horizon, start={"body.speed": speed})
    now, drive, brake = ocp["body.speed"], ocp["drive.force"], ocp["brake.force"]
    error = (now - ocp.parameter("set_speed", speed)) / band
    # Road load and height cost the same whenever they are paid for, so what can be saved is the braking.
    ocp.minimize(ocp.integral(1e4 * error**2 - brake * now + 1e-4 * (drive**2 + brake**2)))
    ocp.subject_to(drive * now <= _positive(max_power, "W", "max_power"), error <= 1)
    return PredictiveController(ocp, intervals, method="shooting", order=1)
