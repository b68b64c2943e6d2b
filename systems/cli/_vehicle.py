"""What the commands that study a vehicle share."""

import argparse
import contextlib
import json
import math
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
lazy import matplotlib
lazy from matplotlib.backend_bases import FigureCanvasBase

from acausal import DataError, Ranking
from acausal.errors import listing
from acausal.files import replacing
from systems.driving import Car, load_vehicle
from systems.driving.car import LEVELS
from systems.driving.file_keys import POWERTRAINS


def add_vehicle_options(parser: argparse.ArgumentParser, plot: str) -> None:
    parser.add_argument(
        "vehicle",
        nargs="?",
        default="electric",
        metavar="VEHICLE",
        help="a TOML file from `acausal new`, or a ready car: electric (the default) or combustion",
    )
    parser.add_argument(
        "--level", choices=LEVELS, default="detailed", help="level of detail (default: detailed)"
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help=f"where to save the plot (default: a new {plot})"
    )
    parser.add_argument("--no-plot", action="store_true", help="save no plot")
    parser.add_argument("--rank", action="store_true", help="also rank the parameters by their effect")
    parser.set_defaults(default_plot=Path(plot))


def chosen_car(options: argparse.Namespace) -> Car:
    """The car, once the options have been found usable."""
    if options.plot:
        if options.plot.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
            raise DataError(f"The plot's name must end in .png, .svg or .pdf, unlike {options.plot}.")
        if not options.plot.parent.is_dir():
            raise DataError(f"There is no folder {options.plot.parent} for the plot.")
    if options.vehicle in POWERTRAINS:
        return POWERTRAINS[options.vehicle](level=options.level)
    if not Path(options.vehicle).is_file():
        raise DataError(
            f"There is no file {options.vehicle}. Run `acausal new`, or name {listing(POWERTRAINS, 'or')}."
        )
    return load_vehicle(options.vehicle, level=options.level)


@contextlib.contextmanager
def plain_warnings() -> Iterator[None]:
    """Print warnings as the command's own messages."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"acausal: {message}", file=sys.stderr)
        yield


def conclude(
    options: argparse.Namespace, figures: dict[str, Any], plot: Callable[[], Any], rank: Callable[[], Ranking]
) -> None:
    """Rank and plot as the options ask, and print what is left to print."""
    sys.stdout.flush()  # The figures need not wait for these.
    drawings = {"plot": plot}
    if options.rank:
        ranking = rank()
        drawings["ranking_plot"] = ranking.plot
        figures["ranking_percent"] = {row.path: ranking.percent(row.path) for row in ranking.rows}
        if not options.json:
            print(f"\n{ranking}")
    saved = _save_plots(options, drawings)
    if options.json:
        _print_json(figures | saved)
    elif saved:
        print(f"\nSaved {' and '.join(saved.values())}")


def _save_plots(options: argparse.Namespace, drawings: Mapping[str, Any]) -> dict[str, str]:
    """Call each drawing, and save its figure. Only a name that the user gave replaces a file."""
    if options.no_plot:
        return {}
    matplotlib.use("Agg")
    saved, first = dict[str, str](), options.plot or _unused(options.default_plot)
    for key, draw in drawings.items():
        path = _unused(first.with_stem(f"{first.stem}-ranking")) if saved else first
        figure = np.ravel(draw())[0].figure
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=120)
        matplotlib.pyplot.close(figure)
        saved[key] = str(path)
    return saved


def _unused(path: Path) -> Path:
    free, count = path, 1
    while free.exists():
        count += 1
        free = path.with_stem(f"{path.stem}-{count}")
    return free


def _print_json(figures: Mapping[str, Any]) -> None:
    def valid(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: valid(item) for key, item in value.items()}
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(valid(figures), indent=2))


def print_row(label: str, value: float, form: str, unit: str, note: str = "") -> None:
    shown = f"{format(value, form):>9} {unit}" if math.isfinite(value) else f"{'-':>9}"
    print(f"  {label:<26}{shown:<19}{note}".rstrip())
