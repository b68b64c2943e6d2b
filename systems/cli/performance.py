"""`acausal performance`: acceleration, top speed, gradeability and stopping distance."""

import argparse
import math
from typing import Any

from components.units import KMH, MPH
from systems.cli._vehicle import (
    add_vehicle_options,
    chosen_car,
    conclude,
    plain_warnings,
    print_row,
)
from systems.driving import Performance
from systems.driving.performance import SURFACES


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "performance", help="test a car's acceleration and braking", description=__doc__
    )
    add_vehicle_options(parser, "performance.png")
    parser.add_argument("--surface", choices=SURFACES, default="dry", help="the road (default: dry)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    with plain_warnings():
        tests = Performance(chosen_car(options), surface=options.surface)
        time, car = tests.acceleration_time, tests.car
        sprint = time(100 * KMH)
        grades = {v: 100 * tests.gradeability(v * KMH) for v in (20, 100)}
        rows = [
            ("time_0_50_kmh_s", "0 to 50 km/h", time(50 * KMH).value, ".2f", "s"),
            ("time_0_60_mph_s", "0 to 60 mph", time(60 * MPH).value, ".2f", "s"),
            ("time_0_100_kmh_s", "0 to 100 km/h", sprint.value, ".2f", "s"),
            ("time_80_120_kmh_s", "80 to 120 km/h", time(120 * KMH, 80 * KMH).value, ".2f", "s"),
            ("top_speed_kmh", "Top speed", tests.top_speed().value / KMH, ".1f", "km/h"),
            *((f"grade_{v}_kmh_percent", f"Steepest grade, {v} km/h", grades[v], ".1f", "%") for v in grades),
            ("stopping_distance_m", "Stop from 100 km/h", tests.stopping_distance().value, ".1f", "m"),
        ]
        figures = {"vehicle": car.name, "level": car.level, "surface": options.surface}
        figures |= {key: value for key, _, value, *_ in rows}
        if not options.json:
            print(f"{car.name} ({car.level}), {options.surface} road")
            for _, label, value, form, unit in rows:
                print_row(label, value, form, unit, "out of reach" * math.isnan(value))
        conclude(options, figures, tests.plot, sprint.ranking)
