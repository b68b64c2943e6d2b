"""`fit_coastdown`: from logs or tables to a result."""

import dataclasses
import functools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from acausal import DataError, ModelError
from acausal.errors import listing
from acausal.language.units import magnitude
from components.units import KMH
from systems.coastdown import bands as window
from systems.coastdown.band_table import paired_bands, read_timings
from systems.coastdown.coast import Coast, cleaned, scatter
from systems.coastdown.coefficients import Conditions, checked_air
from systems.coastdown.estimate import choose
from systems.coastdown.finding import LEAST_SECONDS, LEAST_SPEED, find_coasts
from systems.coastdown.result import Coastdown
from systems.coastdown.selection import Selection, select
from systems.coastdown.simulated import simulated_estimate
from systems.coastdown.terrain import with_usable_channels
from systems.logs import Log, read_log
from systems.logs.columns import option
from systems.logs.log import CHANNELS, positive
from systems.logs.sources import open_sheet

EXAMPLE_COASTDOWN = Path(__file__).with_name("synthetic_coastdown.csv")
"""A made-up log of six coasts and a braked run by a car of 1500 kg."""
_PERCENT = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*%\s*"
_FASTEST = 200.0  # m/s


def fit_coastdown(
    logs: Any,
    mass: Any,
    *,
    rotating_mass: Any = 0.0,
    windows: Any = None,
    directions: str | Sequence[int] | None = None,
    terms: int | None = None,
    method: str | None = None,
    band_width: Any = None,
    grade: Any = None,
    wind: Any = None,
    temperature: Any = None,
    pressure: Any = None,
    test_mass: Any = None,
    channels: Mapping[str, str | int | bool | None] | None = None,
    sheet: str | int | None = None,
    **reading: Any,
) -> Coastdown:
    """The road load from one log or a list of them: files, data frames, or arrays as (time, speed).

    `rotating_mass` is in kg, or like "3 %". `windows` are (start, end) in seconds, or (log, start, end)
    with logs counted from 1. `directions` is "alternate", "same", or 1 and -1 for each run. `terms` is 2 or
    3 to overrule the choice. `method` is "simulation" or "window"; a table of seconds per band takes the
    second. `grade` (rad) and `wind` (a headwind) are the first run's, if known. `temperature`, `pressure`
    and `test_mass` give `.corrected`. `channels` maps grade, elevation, air_speed and heading to columns,
    or to False to ignore them. Other arguments go to `read_log`: time, speed, their units, rate and so on.
    """
    conditions = _conditions(mass, rotating_mass, test_mass, temperature, pressure, wind, grade)
    if terms not in (None, 2, 3) or method not in (None, "simulation", "window"):
        raise DataError(
            f"terms is 2 or 3, and method 'simulation' or 'window', not {terms!r} and {method!r}."
        )
    windows = [] if windows is None else [windows] if _is_flat(windows) else list(windows)
    width = None if band_width is None else positive(band_width, "m/s", "The band's width")
    sources = [s if isinstance(s, Log) else open_sheet(s, sheet) for s in _sources(logs)]
    if method != "simulation" and not (windows or reading.get("rate") or reading.get("time")):
        speed, unit = reading.get("speed"), reading.get("speed_unit")
        tables = [
            [] if isinstance(s, Log) else read_timings(s, speed, unit, width, bool(method)) for s in sources
        ]
        if any(tables) and not all(tables):
            raise DataError("Some of these are logs and some are tables of times per band. Give one kind.")
        if any(tables):
            same = isinstance(directions, str) and directions == "same"
            bands, warnings = paired_bands([t for table in tables for t in table], conditions.inertia, same)
            return _by_window(bands, conditions, terms, Selection([], [], warnings), [])

    wanted: dict[str, Any] = {
        k: v for k, v in (dict.fromkeys(CHANNELS) | dict(channels or {})).items() if v is not False
    }
    read = [s if isinstance(s, Log) else read_log(s, channels=wanted, **reading) for s in sources]
    if len({log.name for log in read}) < len(read):
        read = [dataclasses.replace(log, name=f"{log.name} ({k})") for k, log in enumerate(read, 1)]
    usable, notes = _prepared(read, [name for name, column in wanted.items() if column is not None])
    coasts = _given(usable, windows) if windows else _found(usable, conditions.mass)
    if method == "window" and directions is None and len(coasts) > 1:
        directions = "alternate"
    chosen = select(coasts, directions, len(read), conditions, bool(windows))
    chosen = chosen._replace(warnings=chosen.warnings + notes)
    if method == "window":
        bands = window.timed_bands(chosen.runs, conditions.inertia, width or window.WIDTH)
        return _by_window(bands, conditions, terms, chosen, read)
    return _by_simulation(conditions, terms, chosen, read)


def _conditions(
    mass: Any, rotating: Any, test_mass: Any, temperature: Any, pressure: Any, wind: Any, grade: Any
) -> Conditions:
    def within(value: Any, unit: str, what: str, low: float, high: float) -> Any:
        if value is None:
            return None
        share = re.fullmatch(_PERCENT, value) if isinstance(value, str) else None
        try:
            if share and unit in ("kg", "rad"):
                number = float(share[1]) / 100 * mass if unit == "kg" else math.atan(float(share[1]) / 100)
            else:
                number = magnitude(value, unit, what)
        except ModelError as error:
            raise DataError(str(error)) from None
        if not low <= number <= high:
            raise DataError(f"{what} must be from {low:g} to {high:g} {unit}, not {number:g} {unit}.")
        return number

    mass = positive(mass, "kg", "The mass")
    kelvin, pascal = checked_air(temperature, pressure)
    return Conditions(
        mass,
        within(rotating, "kg", "The rotating mass", 0, mass) or 0.0,
        within(test_mass, "kg", "The test mass", mass / 2, mass * 2),
        None if temperature is None else kelvin,
        None if pressure is None else pascal,
        within(wind, "m/s", "The wind", -30, 30),
        within(grade, "rad", "The grade", -0.15, 0.15),
    )


def _sources(logs: Any) -> list[Any]:
    """A list or tuple holds several logs, unless it holds plain columns or rows."""
    if isinstance(logs, Iterator) and not hasattr(logs, "read"):  # such as Path.glob gives
        logs = list(logs)
    if not isinstance(logs, list | tuple):
        return [logs]
    if not logs:
        raise DataError("There are no logs.")
    first = logs[0]
    if isinstance(first, int | float) or not isinstance(first, str | Mapping) and _is_flat(first):
        return [tuple(logs) if len(logs) == 2 and np.ndim(first) else logs]
    return list(logs)


def _is_flat(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return bool(item) and np.isscalar(item[0])
    return getattr(item, "ndim", 0) == 1 and not getattr(item.dtype, "names", None)


def _prepared(logs: Sequence[Log], demanded: Sequence[str]) -> tuple[list[Log], list[str]]:
    """Cleaned logs that all have the same channels, and what was done to them."""
    usable, notes = [], []
    for log in logs:
        clean, spikes = cleaned(log)
        if np.quantile(clean.speed, 0.99) > _FASTEST:
            raise DataError(
                f"{log.name} has speeds of over {_FASTEST / KMH:.0f} km/h. Check the column and its unit."
            )
        usable.append(with_usable_channels(clean, demanded))
        notes += usable[-1].notes + [f"{log.name}: dropped {spikes} spike(s)."] * bool(spikes)
    for name in ("grade", "air_speed"):
        if 0 < sum(name in log.channels for log in usable) < len(usable):
            notes.append(f"Only some logs have the {name.replace('_', ' ')}, so it is not used.")
            for log in usable:
                log.channels.pop(name, None)
    return usable, notes


def _found(logs: Sequence[Log], mass: float) -> list[Coast]:
    coasts = [coast for k, log in enumerate(logs) for coast in find_coasts(log, k, mass)]
    if not coasts:
        top, seconds = max(log.speed.max() for log in logs), sum(np.ptp(log.time) for log in logs)
        raise DataError(
            f"No coast was found in {listing(log.name for log in logs)} ({seconds:.4g} s, up to "
            f"{top / KMH:.4g} km/h). A coast slows gently and smoothly for over {LEAST_SECONDS:g} s; down a "
            "slope it may not slow at all. Check the units of speed and time, "
            f"or give the coasts with {option('windows')}."
        )
    return coasts


def _given(logs: Sequence[Log], windows: Sequence[Sequence[float]]) -> list[Coast]:
    coasts: list[Coast] = []
    for given in windows:
        try:
            *place, start, end = map(float, given)
            (number,) = place if place or len(logs) > 1 else [1]
            log = logs[range(1, len(logs) + 1).index(number)]  # type: ignore[arg-type]
        except TypeError, ValueError:
            raise DataError(
                f"The window {given!r} must be a start and an end in seconds. With several logs, put the "
                f"log's number, 1 to {len(logs)}, first."
            ) from None
        coast = Coast.of(log, int(number) - 1, start, end)
        if len(moving := coast.time[coast.speed > LEAST_SPEED]) < 5 or not start < end:
            raise DataError(
                f"The window {start:g} to {end:g} s has fewer than 5 samples in motion. "
                f"{log.name} runs from {log.time[0]:g} to {log.time[-1]:g} s."
            )
        coast = Coast.of(log, coast.source, moving[0], moving[-1])
        if any(c.source == coast.source and c.start < coast.end and coast.start < c.end for c in coasts):
            raise DataError(f"The window {start:g} to {end:g} s overlaps another.")
        coasts.append(coast)
    return coasts


def _by_simulation(
    conditions: Conditions, terms: int | None, chosen: Selection, logs: Sequence[Log]
) -> Coastdown:
    runs = chosen.runs
    levelled = (
        conditions.grade is not None or "grade" in runs[0].channels or len({r.direction for r in runs}) > 1
    )
    estimates, warnings = choose(
        functools.partial(simulated_estimate, runs, conditions), terms, conditions, levelled
    )
    runs = [dataclasses.replace(run, fitted=v) for run, v in zip(runs, estimates[0].fitted, strict=True)]
    for run, fitted in zip(runs, estimates[0].fitted, strict=True):
        miss, noise = np.std(run.speed - fitted), scatter(np.diff(run.speed, 2)) / 6**0.5
        if miss > 3 * noise + 0.025 * np.ptp(run.speed):
            warnings.append(
                f"The fit misses {run} by {miss:.2g} m/s. Look for a slope, a wind or a pedal there."
            )
    return Coastdown(
        "simulation", conditions, estimates, warnings + chosen.warnings, runs, chosen.dropped, (), logs
    )


def _by_window(
    bands: Sequence[window.SpeedBand],
    conditions: Conditions,
    terms: int | None,
    chosen: Selection,
    logs: Sequence[Log],
) -> Coastdown:
    both = len({run.direction for run in chosen.runs}) > 1
    if not both and conditions.grade:
        raise DataError("The window method takes no grade: it cancels one by pairs of opposite runs.")
    if not both and any({"grade", "air_speed"} & set(run.channels) for run in chosen.runs):
        chosen.warnings.append(
            "The window method uses no elevation or air speed, only pairs of opposite runs."
        )
    estimates, warnings = choose(
        functools.partial(window.band_estimate, bands), terms, conditions, both, free=True
    )
    if failed := [f"{band.speed / KMH:.4g}" for band in bands if not band.passes]:
        warnings.append(
            f"The precision criterion (3 %, from three pairs or more) is not met at {listing(failed)} km/h."
        )
    return Coastdown(
        "window", conditions, estimates, warnings + chosen.warnings, chosen.runs, chosen.dropped, bands, logs
    )
