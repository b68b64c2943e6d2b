"""Cars from the rows of the US EPA's Test Car List."""

import math
import os
import unicodedata
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from acausal import DataError, ModelWarning
from acausal.errors import listing, near_matches
from components.units import HORSEPOWER, MPH, RPM
from components.vehicle import RoadLoadBody
from systems.driving.car import Car
from systems.driving.cars import CombustionCar, ElectricCar
from systems.logs import numbers
from systems.logs.names import plain
from systems.logs.sources import open_sheet

_TEXTS = {
    "make": "Represented Test Veh Make",
    "model": "Represented Test Veh Model",
    "fuel": "Test Fuel Type Description",
    "drive": "Drive System Code",
}
_NUMBERS = {
    "weight": "Equivalent Test Weight (lbs.)",
    "a": "Target Coef A (lbf)",
    "b": "Target Coef B (lbf/mph)",
    "c": "Target Coef C (lbf/mph**2)",
    "power": "Rated Horsepower",
    "litres": "Test Veh Displacement (L)",
    "gears": "# of Gears",
    "axle": "Axle Ratio",
    "n_over_v": "N/V Ratio",
}
_SHOWN = {
    "power": "{:g} hp",
    "weight": "{:g} lb",
    "a": "A {:g} lbf",
    "b": "B {:g} lbf/mph",
    "c": "C {:g} lbf/mph^2",
    "litres": "{:g} L",
    "gears": "{:g} gears",
    "axle": "axle {:g}",
    "n_over_v": "N/V {:g}",
}
_COLUMNS = _TEXTS | _NUMBERS
_LEAST_POWER, _USUAL_POWER = 25.0, 80.0  # W/kg


def epa_vehicle(source: Any, model: str | None = None, *, row: int | None = None) -> Car:
    """A car from a Test Car List (CSV or xlsx), by make and model or by its `row` in the file.

    `source` may also be one row, keyed by the list's headings. The list gives weight, road load, power,
    drive, fuel and gearing. All else is the ready car's default, including the battery's capacity.
    """
    if not isinstance(source, str | os.PathLike):
        cells = dict(source)
        places = _places([*map(str, cells)], "The row")
        return _car(_records([[[*cells.values()][i]] for i in places])[0], "The row")
    sheet = open_sheet(source)
    rows, columns = sheet.read(_places(sheet.headings, sheet.name))
    records = dict(zip(rows.tolist(), _records(columns), strict=True))
    if row is None:
        row = _find(records, model, sheet.name)
    if row not in records:
        raise DataError(f"{sheet.name} has vehicles in rows {rows[0]} to {rows[-1]}, and none in row {row}.")
    return _car(records[row], f"{sheet.name}, row {row}")


def _places(headings: list[str], where: str) -> list[int]:
    def key(heading: str) -> str:
        return plain(unicodedata.normalize("NFKC", heading).lstrip("\ufeff# "))

    found = [key(heading) for heading in headings]
    if missing := [repr(heading) for heading in _COLUMNS.values() if key(heading) not in found]:
        raise DataError(f"{where} lacks the Test Car List's {listing(missing, most=4)}.")
    return [found.index(key(heading)) for heading in _COLUMNS.values()]


def _records(columns: list[Any]) -> list[dict[str, Any]]:
    texts = [[" ".join(str(cell).split()) for cell in cells] for cells in columns[: len(_TEXTS)]]
    figures = [[str(cell) for cell in cells] for cells in columns[len(_TEXTS) :]]
    marks = numbers.decimal_marks(figures[list(_NUMBERS).index("c")])
    values = [numbers.to_numbers(cells, marks).tolist() for cells in figures]
    return [dict(zip(_COLUMNS, cells, strict=True)) for cells in zip(*texts, *values, strict=True)]


def _find(records: Mapping[int, Mapping[str, Any]], model: str | None, where: str) -> int:
    if not model:
        raise DataError(f"Say which vehicle of {where} is meant, by its model or its row.")
    names = {k: plain(f"{record['make']} {record['model']}") for k, record in records.items()}
    found = [k for k in records if plain(model) in (names[k], plain(records[k]["model"]))]
    found = found or [k for k in records if all(word in names[k] for word in plain(model).split())]
    if not found:
        raise DataError(f"{where} has no vehicle {model!r}.{near_matches(plain(model), set(names.values()))}")
    # A vehicle has a row for each of its tests.
    distinct = {_traits(records[k]): k for k in reversed(found)}
    if len(distinct) > 1:
        differing = [i for i, values in enumerate(zip(*distinct, strict=True)) if len(set(values)) > 1]
        offers = [
            f"row {k} ({', '.join(traits[i] for i in differing)})"
            for traits, k in sorted(distinct.items(), key=lambda item: item[1])
        ]
        raise DataError(
            f"In {where}, {model!r} could be {listing(offers, 'or')}. Choose with --row (row= in Python)."
        )
    return found[0]


def _traits(record: Mapping[str, Any]) -> tuple[str, ...]:
    """All that goes into the car, in words."""
    figures = (form.format(record[key]) for key, form in _SHOWN.items())
    return f"{record['make']} {record['model']}".upper(), _fuel(record), f"drive {record['drive']}", *figures


def _fuel(record: Mapping[str, Any]) -> str:
    kinds = "hydrogen", "electric", "diesel", "e85"
    return next((kind for kind in kinds if kind in record["fuel"].lower()), "petrol")


def _car(record: Mapping[str, Any], where: str) -> Car:
    name, fuel = f"{record['make']} {record['model']}", _fuel(record)
    for key in ("weight", "a", "b", "c"):
        if not math.isfinite(record[key]):
            raise DataError(f"{where} has no number for {_NUMBERS[key]!r}.")
    if fuel == "hydrogen":
        raise DataError(f"{where}: the {name} runs on hydrogen, and there is no ready fuel-cell car.")
    body = RoadLoadBody.from_epa(record["a"], record["b"], record["c"], weight=record["weight"])
    drive = {"F": "front", "R": "rear", "A": "all", "4": "all", "P": "all"}.get(record["drive"].upper()[:1])
    if drive is None:
        raise DataError(f"{where} has the unknown drive system code {record['drive']!r}.")
    car = (ElectricCar if fuel == "electric" else CombustionCar)(name=name, drive=drive, mass=body.mass)
    car.set_road_load(body.a, body.b, body.c)
    if drive == "rear":
        car.front_weight = 0.5
    power = record["power"] * HORSEPOWER
    if not power >= _LEAST_POWER * body.mass:
        power = _USUAL_POWER * body.mass
        _warn(
            f"{where}: {record['power']:g} hp is too little for the {name}, so it gets {power / 1e3:.0f} kW."
        )
    top_ratio = record["n_over_v"] * RPM / MPH * car.wheel_radius
    if isinstance(car, ElectricCar):
        if 4 < top_ratio < 16:  # makers also enter 0, 1 or 999.9
            car.final_drive = top_ratio
        car.motor.max_power, car.motor.max_torque = power, power / 480
        car.battery.resistance *= min(1, 150e3 / power)
    else:
        _set_engine(car, record, power, top_ratio)
    return car


def _set_engine(car: Car, record: Mapping[str, Any], power: float, top_ratio: float) -> None:
    engine, fuel = car.engine, _fuel(record)
    if fuel == "diesel":
        engine.max_speed, engine.indicated_efficiency = 4600 * RPM, 0.48
        engine.heating_value, engine.fuel_density = 42.7e6, 845
    elif fuel == "e85":
        engine.heating_value, engine.fuel_density = 29.2e6, 783
    # Friction goes with displacement, at 100 N*m for each litre without a turbocharger.
    unboosted = 100 * record["litres"] if 0.5 < record["litres"] < 20 else power / 600
    engine.max_power, engine.max_torque = power, max(unboosted, power / (0.8 * engine.max_speed))
    engine.friction *= unboosted / engine.max_torque
    engine.inertia *= unboosted / 250
    car.final_drive = record["axle"] if 2 <= record["axle"] < 7 else car.final_drive
    if "hybrid" in record["model"].lower() or not record["gears"] >= 4:
        _warn(f"The {car.name} may be a hybrid or have a CVT. It gets a plain engine and eight gears.")
    count = int(record["gears"]) if 4 <= record["gears"] <= 12 else 8
    first, top = 14.0, top_ratio if 1 < top_ratio < 6 else 2.0
    steps = np.linspace(0, 1, count) ** 0.8  # closer together towards the top gear
    car.transmission.ratios = np.round(first * (top / first) ** steps / car.final_drive, 4)


def _warn(message: str) -> None:
    warnings.warn(message, ModelWarning, stacklevel=4)
