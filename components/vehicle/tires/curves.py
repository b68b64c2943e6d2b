"""A slip tire's steady forces on arrays, and their plot."""

from typing import Any

import casadi
import numpy as np
lazy import matplotlib.pyplot as plt

from acausal import ModelError
from components.vehicle.tires.contact import Contact, TireForces
lazy from components.vehicle.tires.slip import SlipTire

_CHUNK = 1024


def steady_forces(tire: SlipTire, given: dict[str, Any]) -> TireForces:
    arrays = {name: _numbers(tire, name, value) for name, value in given.items()}
    try:
        columns = np.broadcast_arrays(*arrays.values())
    except ValueError:
        shapes = ", ".join(f"{name} {a.shape}" for name, a in arrays.items() if a.ndim)
        raise ModelError(f"forces() needs arrays that broadcast together, not {shapes}.") from None
    # Single numbers go in as constants, so that whatever depends on them alone is computed once.
    symbols = {name: casadi.SX.sym(name) for name, a in arrays.items() if a.ndim}
    x = {name: symbols[name] if a.ndim else casadi.SX(float(a)) for name, a in arrays.items()}
    load = casadi.fmax(x["load"], 0)
    contact = Contact(
        slip=x["slip"],
        lateral_slip=casadi.tan(x["slip_angle"]),
        load=load,
        camber=x["camber"],
        speed=x["speed"],
        sliding_speed=x["slip"] * casadi.fabs(x["speed"]),
        pressure=x["pressure"],
        friction_scale=x["friction_scale"],
        radius=tire.effective_radius(load, 0, x["pressure"]),
    )
    forces = casadi.densify(casadi.SX(casadi.vertcat(*tire.law(contact))))
    if not symbols:
        return TireForces(*casadi.Function("tire", [], [forces]).call([])[0].full().ravel().tolist())
    function = casadi.Function("tire", [casadi.vertcat(*symbols.values())], [forces], {"cse": True})
    points = np.column_stack([c.ravel() for name, c in zip(arrays, columns, strict=True) if name in symbols])
    return TireForces(*(values.reshape(columns[0].shape) for values in _evaluate(function, points).T))


def _evaluate(function: casadi.Function, points: np.ndarray) -> np.ndarray:
    """A row of results for each row of points, written straight into NumPy memory."""
    count = len(points)
    size = min(max(count, 1), _CHUNK)
    padded = np.pad(points, ((0, -count % size), (0, 0)))
    results = np.empty((len(padded), function.numel_out(0)))
    mapped: Any = function.map(size)
    buffer, run = mapped.buffer()
    for first in range(0, count, size):
        buffer.set_arg(0, padded[first : first + size].data)
        buffer.set_res(0, results[first : first + size].data)
        run()
    return results[:count]


def _numbers(tire: SlipTire, name: str, value: Any) -> np.ndarray:
    if value is None:
        value = tire.given(name)
        if not isinstance(value, float) or (name == "load" and value == 0):
            raise ModelError(f"forces() needs {name}=, as the tire has no fixed value for it.")
    if hasattr(value, "magnitude"):
        value = value.to_base_units().magnitude
    try:
        array = np.asarray(value, dtype=float)
    except TypeError, ValueError:
        raise ModelError(f"forces() takes numbers in SI units for {name}, not {value!r}.") from None
    if not np.isfinite(array).all():
        raise ModelError(f"forces() takes finite numbers for {name}.")
    if name == "slip_angle" and (np.abs(array) > np.pi / 2).any():
        raise ModelError("forces() takes slip_angle in radians, between -pi/2 and pi/2.")
    if name in ("pressure", "friction_scale"):
        tire.declarations[name].range.check(array, name)  # type: ignore[attr-defined]
    return array


def plot(tire: SlipTire, loads: Any, axes: Any, conditions: dict[str, Any]) -> Any:
    loads = conditions.pop("load", loads)
    if loads is None:
        loads = getattr(tire, "nominal_load", 4000.0) * np.array([0.5, 1, 1.5])
    loads = np.ravel(loads)
    slips, angles = np.linspace(-1, 1, 801), np.linspace(-0.4, 0.4, 401)
    driving = tire.forces(**{**conditions, "slip": slips[:, None]}, load=loads)
    curves = [(slips, driving.fx, "slip", "longitudinal force (N)")]
    if "fy" in tire.declarations:
        cornering = tire.forces(**{**conditions, "slip_angle": angles[:, None]}, load=loads)
        curves.append((np.degrees(angles), cornering.fy, "slip angle (deg)", "side force (N)"))
        curves.append((np.degrees(angles), cornering.mz, "slip angle (deg)", "aligning moment (N m)"))
    if axes is None:
        axes = plt.subplots(1, len(curves), figsize=(1.5 + 3.5 * len(curves), 3.6), layout="constrained")[1]
    panels = np.ravel(axes)
    if len(panels) != len(curves):
        raise ModelError(
            f"This tire has {len(curves)} curve(s), so it needs as many axes, not {len(panels)}."
        )
    for panel, (x, y, across, up) in zip(panels, curves, strict=True):
        for load, line in zip(loads, y.T, strict=True):
            panel.plot(x, line, label=f"{load:g} N")
        panel.set(xlabel=across, ylabel=up)
        panel.grid(visible=True, alpha=0.3)
    panels[0].legend(title="load", frameon=False)
    return axes
