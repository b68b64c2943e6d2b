"""`acausal new`: write a commented vehicle file to start from."""

import argparse
from pathlib import Path
from typing import Any

from acausal import DataError
from systems.cli._vehicle import plain_warnings
from systems.driving import Car, epa_vehicle, save_vehicle
from systems.driving.file_keys import POWERTRAINS


def register(commands: Any) -> None:
    parser = commands.add_parser("new", help="write a vehicle file", description=__doc__)
    parser.add_argument(
        "file", nargs="?", type=Path, default=Path("vehicle.toml"), help="default: vehicle.toml"
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--powertrain", choices=POWERTRAINS, help="default: electric")
    source.add_argument("--epa", metavar="LIST", help="start from a vehicle of this EPA Test Car List")
    parser.add_argument("--model", help="the make and model to take from the list")
    parser.add_argument("--row", type=int, help="or its row in the list")
    parser.add_argument("--drive", choices=Car.drive.choices, help="the driven axles")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    if options.file.exists() and not options.force:
        raise DataError(f"{options.file} exists already. Choose another name, or replace it with --force.")
    if (options.model or options.row is not None) and not options.epa:
        raise DataError("--model and --row choose from a Test Car List. Name its file with --epa.")
    with plain_warnings():
        if options.epa:
            car = epa_vehicle(options.epa, options.model, row=options.row)
        else:
            car = POWERTRAINS[options.powertrain or "electric"]()
    save_vehicle(car.copy(drive=options.drive or car.drive), options.file)
    print(f"Wrote {options.file}. Edit it, then give it to `acausal drive` or `acausal performance`.")
