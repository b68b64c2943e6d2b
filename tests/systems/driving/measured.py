"""Predicted against measured consumption, with the ready cars' defaults and no tuning for any car."""

import csv
import warnings

import numpy as np

from acausal import ModelWarning, assemble
from components.units import KWH, MILE
from systems import drive, drive_cycle, epa_vehicle

GALLON_EQUIVALENT = 33.705 * KWH


def battery_cars(folder):
    """Rows of car, cycle, and measured and predicted Wh/km at the wall."""
    with open(folder / "vehicles_2022.csv") as stream:
        rows = [row for row in csv.DictReader(stream) if row["powertrain"] == "battery"]
    for row in rows:
        with warnings.catch_warnings(action="ignore", category=ModelWarning):  # one rated power is wrong
            car = epa_vehicle(folder / "test_car_list_2022_extract.csv", row["model"])
        model = assemble(car.with_driver())
        for cycle, column in ("UDDS", "city"), ("HWFET", "highway"):
            listed = float(row[column])
            per_mile = GALLON_EQUIVALENT / listed if row["economy_unit"] == "MPGe" else listed * KWH / 100
            yield (
                row["model"],
                cycle,
                per_mile / MILE / 3.6,
                drive(model, cycle, native=False).wall_consumption / 3.6,
            )


def camry(folder):
    """Rows of car, trace, and measured and predicted cm^3 of fuel."""
    model = assemble(epa_vehicle(folder / "test_car_list_2022_extract.csv", "camry").with_driver())
    for name, trace in ("udds", "UDDS"), ("hwfet_x2", "HWFET twice"):
        file = folder / f"dyno_camry2018_{name}.csv"
        flow = np.loadtxt(file, delimiter=",", skiprows=1, usecols=1)
        yield "Camry", trace, flow.sum(), drive(model, drive_cycle(file), native=False).fuel * 1e6


def with_errors(rows):
    return [(*row, 100 * (row[3] / row[2] - 1)) for row in rows]


def median_error(rows):
    return float(np.median([abs(row[4]) for row in rows]))
