"""`acausal export`: write a vehicle as C99 or as an FMI 3.0 unit."""

import argparse
import dataclasses
from typing import Any

from acausal import DataError, assemble
from systems.cli._vehicle import chosen_car
from systems.driving import drive_cycle
from systems.driving.car import LEVELS


def register(commands: Any) -> None:
    parser = commands.add_parser("export", help="write a vehicle as C code or an FMU", description=__doc__)
    parser.add_argument(
        "vehicle", metavar="VEHICLE", help="a TOML file from `acausal new`, or electric or combustion"
    )
    parser.add_argument("--c", metavar="DIR", help="the folder for the C files")
    parser.add_argument("--fmu", metavar="FILE", help="the FMU to write")
    parser.add_argument(
        "--level", choices=LEVELS, default="detailed", help="level of detail (default: detailed)"
    )
    parser.add_argument("--cycle", metavar="NAME|FILE", help="build in a driver who follows this cycle")
    parser.add_argument("--name", help="what begins the C names; by default the folder's or the FMU's name")
    parser.add_argument("--sources-only", action="store_true", help="leave the binary out of the FMU")
    parser.set_defaults(run=run, plot=None)


def run(options: argparse.Namespace) -> None:
    if not (options.c or options.fmu):
        raise DataError("Say what to write: --c DIR, --fmu FILE, or both.")
    car = chosen_car(options)
    settings: dict[str, Any] = {"name": options.name, "start": {"speed": 0.0}}
    if options.cycle:
        cycle = drive_cycle(options.cycle)
        cycle = dataclasses.replace(cycle, time=cycle.time - cycle.time[0])
        car = car.with_driver()
        settings.update(inputs=cycle.inputs, start={"speed": cycle.speed[0]})
    model = assemble(car)
    if options.c:
        print(f"Wrote {model.export_c(options.c, **settings)}, its sources and an example.")
    if options.fmu:
        print(f"Wrote {model.export_fmu(options.fmu, binary=not options.sources_only, **settings)}.")
