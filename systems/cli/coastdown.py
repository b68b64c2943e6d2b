"""`acausal coastdown`: road-load coefficients from logs."""

import argparse
import json
import os
import re
from typing import Any

from acausal import DataError
from systems.coastdown import EXAMPLE_COASTDOWN, fit_coastdown
from systems.logs.log import CHANNELS

_PASSED = (
    "mass rotating_mass directions terms method band_width grade wind temperature pressure test_mass "
    "time speed time_unit speed_unit rate wheel_radius sheet windows"
)


def _in(unit: str) -> Any:
    """An argument's type: a plain number is in `unit`."""
    return lambda text: (
        f"{text} {unit}" if re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", text.strip()) else text
    )


def _directions(text: str) -> str | list[int]:
    if text in ("alternate", "same"):
        return text
    ways = {"+": 1, "1": 1, "+1": 1, "out": 1, "-": -1, "-1": -1, "back": -1}
    words = list(text) if set(text) <= set("+-") else text.lower().replace(" ", "").split(",")
    if not set(words) <= set(ways):
        raise argparse.ArgumentTypeError("write alternate, same, or a list like out,back,back")
    return [ways[word] for word in words]


def _window(text: str) -> tuple[float, ...]:
    if not re.fullmatch(r"(\d+:)?-?\d+\.?\d*:-?\d+\.?\d*", text):
        raise argparse.ArgumentTypeError("write START:END in seconds, or LOG:START:END")
    return tuple(map(float, text.split(":")))


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "coastdown",
        help="fit road-load coefficients to coast-down logs",
        description="Find the coasts in speed logs and fit the road load F = a + b v + c v^2.",
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add(
        "logs",
        nargs="*",
        metavar="LOG",
        help="text, xlsx, MATLAB or MDF files, or tables of seconds per band",
    )
    add("--mass", required=True, metavar="KG", help="the vehicle as weighed, with its driver")
    add(
        "--rotating-mass",
        default=0.0,
        metavar="KG",
        help="equivalent mass of the wheels, or like 3%%; default 0",
    )
    add("--example", action="store_true", help="use a synthetic log of a 1500 kg car")
    add("--json", action="store_true", help="print JSON in SI units")
    add("--html", metavar="FILE", help="also write the report, with plots, as one page")

    add = parser.add_argument_group("reading the logs").add_argument
    for name in ("time", "speed"):
        add(f"--{name}", metavar="COLUMN", help="a name, or a number from 1")
    add("--time-unit", metavar="UNIT", help="s, ms, us, ns, min, h or days")
    add("--speed-unit", metavar="UNIT", help="km/h, mph, m/s, knots, rpm and others")
    add("--rate", metavar="HZ", help="rows per second, where there is no time column")
    add("--wheel-radius", metavar="M", help="for a wheel's speed in rpm")
    add("--sheet", help="a workbook's sheet: a name, or a number from 1")
    for name in CHANNELS:
        flag = "--grade-column" if name == "grade" else f"--{name.replace('_', '-')}"
        add(
            flag,
            dest=f"{name}_column",
            metavar="COLUMN",
            help="if the header does not name it; 'none' ignores it",
        )

    add = parser.add_argument_group("runs and method").add_argument
    add(
        "--windows",
        "--window",
        type=_window,
        nargs="+",
        action="extend",
        metavar="START:END",
        help="the coasts, in seconds; with several logs, LOG:START:END, counting logs from 1",
    )
    add("--directions", type=_directions, help="alternate, same, or a list like out,back,back")
    add("--terms", type=int, choices=(2, 3), help="2 holds b at zero; by default the data decide")
    add("--method", choices=("simulation", "window"), help="window times the runs through bands of speed")
    add("--band-width", type=_in("km/h"), metavar="KM/H", help="of the window method; default 10")

    add = parser.add_argument_group("conditions").add_argument
    add("--grade", type=_in("%"), metavar="PERCENT", help="a known slope, uphill for the first run")
    add("--wind", metavar="M/S", help="a known wind along the track, a headwind for the first run")
    add("--temperature", type=_in("degC"), metavar="CELSIUS", help="of the air, to correct to 20 degrees")
    add("--pressure", type=_in("kPa"), metavar="KPA", help="of the air, to correct to 100 kPa")
    add("--test-mass", metavar="KG", help="the mass to correct to")


def run(options: argparse.Namespace) -> None:
    if bool(options.logs) == options.example:
        raise DataError("Give one or more logs, or --example.")
    logs = options.logs or [EXAMPLE_COASTDOWN]
    if options.html and os.path.exists(options.html) and not options.html.lower().endswith((".html", ".htm")):
        raise DataError(
            f"--html would overwrite {options.html}, which is not an HTML file. Choose another name."
        )
    columns = {name: getattr(options, f"{name}_column") for name in CHANNELS}
    result = fit_coastdown(
        logs,
        channels={name: False if column == "none" else column for name, column in columns.items()},
        **{name: getattr(options, name) for name in _PASSED.split()},
    )
    if options.html:
        result.to_html(options.html)
    print(json.dumps(result.to_dict(), indent=2) if options.json else result)
