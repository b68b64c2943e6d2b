"""`acausal drive`: consumption, range and tracking over a cycle."""

import argparse
import sys
from typing import Any

from acausal import SimulationError
from acausal.simulation.native import compiler
from components.units import GALLON, KMH, KWH, MILE, WH
from systems.cli._vehicle import (
    add_vehicle_options,
    chosen_car,
    conclude,
    plain_warnings,
    print_row,
)
from systems.driving import CYCLES, Car, Cycle, Drive, drive, drive_cycle

_ROWS = (
    ("distance_km", "Distance", ".3f", "km"),
    ("energy_kwh", "Energy", ".3f", "kWh"),
    ("energy_wh_per_km", "Consumption", ".1f", "Wh/km"),
    ("wall_wh_per_km", "  with charging loss", ".1f", "Wh/km"),
    ("fuel_l_per_100km", "  as fuel", ".2f", "L/100 km"),
    ("fuel_mpg", "  as economy", ".1f", "mpg (US)"),
    ("range_km", "Range", ".0f", "km"),
    ("max_speed_error_kmh", "Largest speed error", ".2f", "km/h"),
)
_RATINGS = {
    "dr": "Distance",
    "er": "Energy",
    "eer": "Energy economy",
    "iwr": "Inertial work",
    "ascr": "Absolute speed change",
}
_READING = ("time", "speed", "time_unit", "speed_unit", "rate", "sheet")


def register(commands: Any) -> None:
    parser = commands.add_parser("drive", help="drive a car over a cycle", description=__doc__)
    add_vehicle_options(parser, "drive.png")
    names = ", ".join(CYCLES)
    parser.add_argument(
        "--cycle",
        default="wltc_class3b",
        metavar="NAME|FILE",
        help=f"a file, or one of {names} (default: wltc_class3b)",
    )
    group = parser.add_argument_group("for a cycle file whose header does not say")
    group.add_argument("--time", metavar="COLUMN", help="the time column's name or number")
    group.add_argument("--speed", metavar="COLUMN", help="the speed column's name or number")
    group.add_argument("--time-unit", metavar="UNIT", help="such as s or ms")
    group.add_argument("--speed-unit", metavar="UNIT", help="such as km/h, mph or m/s")
    group.add_argument("--rate", metavar="HZ", help="rows per second, if there is no time column")
    group.add_argument("--sheet", help="the sheet of a workbook")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    with plain_warnings():
        car = chosen_car(options)
        reading = {name: getattr(options, name) for name in _READING if getattr(options, name) is not None}
        cycle = drive_cycle(options.cycle, **reading)
        driven = _driven(car, cycle)
        figures = {"vehicle": car.name, "level": car.level, **_figures(driven)}
        if not options.json:
            _print_summary(figures)
            _print_details(figures)
        conclude(options, figures, driven.plot, driven.ranking)


def _driven(car: Car, cycle: Cycle) -> Drive:
    """In native code where that pays and the compiler works."""
    if car.level == "detailed" and cycle.duration > 200 and compiler():
        if sys.stderr.isatty():
            print("The first run of a new kind of car compiles it, which takes a while.", file=sys.stderr)
        try:
            return drive(car, cycle, native=True, audit=True)
        except SimulationError as error:
            if error.time is not None:
                raise
    return drive(car, cycle, audit=True)


def _figures(driven: Drive) -> dict[str, Any]:
    found: dict[str, Any] = {
        "cycle": driven.cycle.name,
        "native": driven.result.native,
        "duration_s": driven.cycle.duration,
        "distance_km": driven.distance / 1e3,
        "energy_kwh": driven.energy / KWH,
        "energy_wh_per_km": driven.consumption * 1e3 / WH,
    }
    if driven.wall_consumption is not None:
        found["wall_wh_per_km"] = driven.wall_consumption * 1e3 / WH
    if driven.fuel and driven.distance > 0.01:
        found["fuel_l_per_100km"] = driven.fuel * 1e8 / driven.distance
        found["fuel_mpg"] = driven.distance / MILE / (driven.fuel / GALLON)
    ratings = {f"{name}_percent": getattr(driven.ratings, name) for name in _RATINGS}
    return found | {
        "range_km": driven.range / 1e3,
        "max_speed_error_kmh": driven.max_speed_error / KMH,
        "misses": [{"start_s": m.start, "end_s": m.end, "error_kmh": m.error / KMH} for m in driven.misses],
        "j2951": ratings | {"rmsse_kmh": driven.ratings.rmsse / KMH},
        "notes": list(driven.cycle.notes),
        "breakdown_kwh": {label: joules / KWH for label, joules in driven.breakdown.items()},
    }


def _print_summary(figures: dict[str, Any]) -> None:
    code = "native code" if figures["native"] else "interpreted"
    print(
        f"{figures['vehicle']} on {figures['cycle']} ({figures['level']}, {code})",
        *figures["notes"],
        sep="\n",
    )
    for key, label, form, unit in _ROWS:
        if key in figures:
            print_row(label, figures[key], form, unit)


def _print_details(figures: dict[str, Any]) -> None:
    print("\nWhere the energy went")
    total = figures["energy_kwh"]
    for label, energy in figures["breakdown_kwh"].items():
        print_row(
            label.capitalize(), energy, ".3f", "kWh", f"{100 * energy / total:5.1f} %" if total > 0 else ""
        )
    print("\nDriven against target (SAE J2951)")
    for name, label in _RATINGS.items():
        print_row(label, figures["j2951"][f"{name}_percent"], "+.2f", "%", name.upper())
    print_row("RMS speed error", figures["j2951"]["rmsse_kmh"], ".2f", "km/h", "RMSSE")
