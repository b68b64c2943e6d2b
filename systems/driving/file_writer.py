"""Writes commented vehicle files."""

import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from acausal import Component, ModelError, Table
from acausal.files import replacing
from acausal.language.tree import changed_parts
from acausal.language.units import convert
from systems.driving.car import Car
from systems.driving.file_keys import AXES, EVERYDAY, FORMAT, OPTIONS, POWERTRAINS, SECTIONS
from systems.driving.file_reader import keys_of

_MAIN = {
    *("mass", "drag_coefficient", "frontal_area", "rolling_resistance", "wheel_radius", "final_drive"),
    *("max_torque", "max_power", "efficiency", "capacity", "ratios"),
}
_HEAD = """\
# A vehicle for `acausal drive` and `acausal performance`. Any unit that fits will do: "3400 lb", "200 hp".
# A line that starts with # shows a default.
"""


def save_vehicle(car: Car, file: str | os.PathLike) -> None:
    """Write a car's description as a commented TOML file. Its level, driver and inputs are not part of it."""
    powertrain = next((name for name, kind in POWERTRAINS.items() if type(car) is kind), None)
    if powertrain is None:
        raise ModelError(
            f"A vehicle file describes an ElectricCar or a CombustionCar, not a {type(car).__name__}."
        )
    plain = POWERTRAINS[powertrain](drive=car.drive, level=car.level, anti_lock=car.anti_lock)
    _check_describable(car, plain, SECTIONS[powertrain])
    lines = [_HEAD, f"format = {FORMAT}", f'powertrain = "{powertrain}"']
    lines += [_line(key, _text(getattr(car, key)), car.declarations[key].description) for key in OPTIONS]
    lines += ["", *_section(car, plain, "")]
    for name in SECTIONS[powertrain]:
        lines += ["", f"[{name}]", *_section(getattr(car, name), getattr(plain, name), name)]
    with replacing(file) as scratch:
        scratch.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _check_describable(car: Car, plain: Car, sections: tuple[str, ...]) -> None:
    """Refuse a car with changes that its file would lose."""
    kinds = {name: type(part) for name, part in plain.parts.items()}
    changed = [
        name for name, part in car.parts.items() if name != "driver" and type(part) is not kinds.get(name)
    ]
    changed += [path or "connections" for path in changed_parts(car) if path not in (*sections, "driver")]
    if changed:
        raise ModelError(
            f"A vehicle file cannot describe this car's own {changed[0]}. Keep the car as Python code."
        )


def _section(part: Component, plain: Component, section: str) -> Iterator[str]:
    main, rest, tables = [], [], []
    for key, declared in keys_of(part, section).items():
        value, default = part.given(key), plain.given(key)
        unit = declared.unit
        if isinstance(value, Table):
            tables += _table(f"{section}.{key}", value, unit)
        elif not isinstance(value, float | np.ndarray):
            if isinstance(default, float | np.ndarray):
                raise ModelError(f"A vehicle file cannot hold the expression for {key}. Give it a number.")
            rest.append(_line(f"# {key}", f'"... {EVERYDAY.get(unit, unit)}"', declared.description))
        elif key in _MAIN or not np.array_equal(value, default):
            main.append(_line(key, _quantity(value, unit), declared.description))
        else:
            rest.append(_line(f"# {key}", _quantity(value, unit), declared.description))
    yield from (*main, *rest, *tables)


def _table(path: str, table: Table, unit: str) -> list[str]:
    if len(AXES.get(path, ())) != len(table.axes) or (table.method, table.outside) != ("linear", "hold"):
        raise ModelError(f"A vehicle file cannot hold this table for {path}.")
    lines = ["", f"[{path}]"]
    for (name, own), numbers in zip(
        (*AXES[path], ("values", unit)), (*table.axes, table.values), strict=True
    ):
        shown = EVERYDAY.get(own, own)
        lines.append(
            f"{_text(f'{name} ({shown})') if shown else name} = {_numbers(convert(numbers, own, shown))}"
        )
    return lines


def _line(key: str, value: str, description: str) -> str:
    return f"{f'{key} = {value}':<42} # {description}"


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _numbers(value: Any) -> str:
    return f"[{', '.join(map(_numbers, value))}]" if np.ndim(value) else f"{value:.10g}"


def _quantity(value: Any, unit: str) -> str:
    shown = EVERYDAY.get(unit, unit)
    return (
        f'"{_numbers(convert(value, unit, shown))} {shown}"'
        if unit and 0 < abs(value) < np.inf
        else _numbers(value)
    )
