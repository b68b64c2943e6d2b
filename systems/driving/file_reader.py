"""Reads vehicle files."""

import os
import re
import tomllib
from collections.abc import Collection
from typing import Any

import numpy as np

from acausal import AcausalError, Component, DataError, Parameter, Table
from acausal.errors import listing, near_matches
from acausal.language.units import convert, magnitude
from systems.driving.car import Car
from systems.driving.file_keys import (
    AXES,
    EVERYDAY,
    FOLLOWING,
    FORMAT,
    OPTIONS,
    POWERTRAINS,
    ROAD_LOAD,
    SECTIONS,
)

MAX_BYTES = 2_000_000
MAX_GEARS = 24
_REPLACED_BY_ROAD_LOAD = ("rolling_resistance", "linear_resistance", "drag_coefficient")


def load_vehicle(file: str | os.PathLike, **changes: Any) -> Car:
    """The car that a TOML file describes. `changes`, such as `level="detailed"`, win over the file."""
    try:
        with open(file, "rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise DataError(f"{file} cannot be read: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise DataError(f"{file} has over {MAX_BYTES:,} bytes, so it is not a vehicle file.")
    try:
        car = _car(tomllib.loads(content.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise DataError(f"{file} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except RecursionError:
        raise DataError(f"{file} nests its lists or tables too deeply.") from None
    except (ValueError, OverflowError) as error:
        raise DataError(f"{file} is not valid TOML: {error}.{_hint(content, str(error))}") from None
    except AcausalError as error:
        raise DataError(f"{file}: {error}") from None
    return car.copy(**changes)


def _hint(content: bytes, complaint: str) -> str:
    """The line that tomllib complains of, with any unseen character spelt out."""
    place = re.search(r"at line (\d+)", complaint)
    line = content.split(b"\n")[int(place[1]) - 1].decode("utf-8-sig").strip(" \r") if place else ""
    shown = f" The line is {line[:80]!r}." if line else ""
    return f'{shown} Write numbers like 0.5, and quote any with a unit: mass = "1540.5 kg".'


def keys_of(part: Component, section: str = "") -> dict[str, Parameter]:
    """The parameters that a file can set in a section."""
    declared = part.declarations.items()
    return {n: d for n, d in declared if isinstance(d, Parameter) and f"{section}.{n}" not in FOLLOWING}


def _car(data: dict[str, Any]) -> Car:
    every = [name for kind in POWERTRAINS.values() for name in keys_of(kind())]
    sections = [name for names in SECTIONS.values() for name in names]
    _check_keys(data, [*every, *OPTIONS, *sections, "format", "powertrain", "road_load"], "")
    version = data.pop("format", None)
    if version is None:
        raise DataError(f"The format version is missing. Start the file with the line: format = {FORMAT}")
    if str(version) != str(FORMAT):
        raise DataError(f"Its format is {version!r}, but this version of acausal reads format = {FORMAT}.")
    powertrain = data.pop("powertrain", "combustion" if "engine" in data else "electric")
    if powertrain not in list(POWERTRAINS):
        raise DataError(f"powertrain is {listing(map(repr, POWERTRAINS), 'or')}, not {powertrain!r}.")
    car = POWERTRAINS[powertrain]()
    for key, value in data.items():
        if key in OPTIONS:
            if key == "name" and (not isinstance(value, str) or re.search(r"[\x00-\x1f\x7f-\x9f]", value)):
                raise DataError(f"name must be one line of text in quotes, not {value!r}.")
            setattr(car, key, value)
        elif key in keys_of(car):
            _set(car, "", key, value)
        elif key not in (*SECTIONS[powertrain], "road_load"):
            raise DataError(f'{key} does not go with powertrain = "{powertrain}".')
    for section in (name for name in SECTIONS[powertrain] if name in data):
        part = getattr(car, section)
        _check_keys(data[section], keys_of(part, section), section)
        for key, value in data[section].items():
            _set(part, section, key, value)
    if "road_load" in data:
        _set_road_load(car, data)
    return car


def _check_keys(table: Any, known: Collection[str], section: str) -> None:
    if not isinstance(table, dict):
        raise DataError(f"{section} must be a section, headed [{section}], not {table!r}.")
    for key in (key for key in table if key not in known):
        homes = [f"under [{name}]" for name, keys in _all_keys().items() if key in keys and name != section]
        homes = [home.replace("under []", "above the first section") for home in homes]
        hint = f" It belongs {listing(homes, 'or')}." if homes else near_matches(key[:100].lower(), known)
        raise DataError(f"{f'[{section}]' if section else 'A vehicle'} has no key {key[:100]!r}.{hint}")


def _all_keys() -> dict[str, list[str]]:
    found = {"": [*OPTIONS], "road_load": [*ROAD_LOAD]}
    for powertrain, kind in POWERTRAINS.items():
        car = kind()
        found[""] += keys_of(car)
        found.update({name: [*keys_of(getattr(car, name), name)] for name in SECTIONS[powertrain]})
    return found


def _set(part: Component, section: str, key: str, value: Any) -> None:
    path, declared = f"{section}.{key}".lstrip("."), keys_of(part, section)[key]
    if isinstance(value, dict) and path in AXES:
        value = _table(path, value, declared.unit)
    elif key == "ratios":
        if not (isinstance(value, list) and 0 < len(value) <= MAX_GEARS):
            raise DataError(f"{path} must be a list of 1 to {MAX_GEARS} numbers.")
        value = [_number(path, item, "") for item in value]
    else:
        value = _number(path, value, declared.unit)
    setattr(part, key, declared.accept(value, path))


def _number(path: str, value: Any, unit: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise DataError(f"{path} must be a number, or text with a number and its unit, not {value!r:.100}.")
    bare = not isinstance(value, str) or re.fullmatch(r"[-+.\deE\s]*", value)
    if bare and value not in (0, np.inf) and unit in EVERYDAY:
        raise DataError(f'{path} needs a unit, as in "{value} {EVERYDAY[unit]}" or "{value} {unit}".')
    return magnitude(value, unit, path)


def _table(path: str, data: dict[str, Any], unit: str) -> Table:
    """From keys such as "speed (rpm)" and "values (N*m)"."""
    units, lists = {**dict(AXES[path]), "values": unit}, {}
    for key, numbers in data.items():
        name, _, given = (text.strip(" )") for text in key.partition("("))
        _check_keys({name: None}, units, path)
        if name in lists:
            raise DataError(f"[{path}] has {name} twice.")
        if not given and units[name] in EVERYDAY:
            raise DataError(
                f'[{path}] {name} needs a unit, as in "{name} ({EVERYDAY[units[name]]})" = [...].'
            )
        try:
            lists[name] = convert(np.array(numbers, dtype=float), given or units[name], units[name])
        except TypeError, ValueError:
            raise DataError(f"[{path}] {name} must be plain numbers, in rows of equal length.") from None
    if lists.get("soc", np.zeros(1)).max(initial=0) > 1:
        raise DataError(f'[{path}] soc runs from 0 to 1. For percent, write "soc (%)" = [...].')
    if len(lists) < len(units):
        raise DataError(f"[{path}] lacks {listing(name for name in units if name not in lists)}.")
    *axes, values = (lists[name] for name in units)
    try:
        if values.ndim != len(axes):
            raise DataError(
                f"values must be {'a list' if len(axes) == 1 else 'a list of rows, one for each speed'}."
            )
        return Table(axes if len(axes) > 1 else axes[0], values)
    except DataError as error:
        raise DataError(f"[{path}] {error}") from None


def _set_road_load(car: Car, data: dict[str, Any]) -> None:
    given = data["road_load"]
    _check_keys(given, ROAD_LOAD, "road_load")
    if twice := [key for key in _REPLACED_BY_ROAD_LOAD if key in data]:
        raise DataError(f"[road_load] replaces {listing(twice)}. Give one or the other.")
    if missing := [key for key in "ac" if key not in given]:
        raise DataError(f"[road_load] lacks {listing(missing)}.")
    for key in "bc":
        if given.get(key) and not isinstance(given[key], str):
            example = "N/(km/h)" + "^2" * (key == "c")
            raise DataError(f'road_load.{key} needs a unit, as in "{given[key]} {example}".')
    car.set_road_load(*(_number(f"road_load.{key}", given.get(key, 0), u) for key, u in ROAD_LOAD.items()))
