"""What a column's heading says: which quantity it holds, and in which unit."""

import math
import re
from typing import NamedTuple

from components.units import KMH, MPH, RPM


class Quantity(NamedTuple):
    """`units` maps a unit to its spellings (a pattern) and its size in SI.

    A heading names the quantity if it has one of `words`, or one of `letters` and nothing else but
    a unit, and has none of `unless`.
    """

    units: dict[str, tuple[str, float]]
    words: str
    letters: str = ""
    unless: str = ""


_SPEEDS = {
    "km/h": (r"km ?[/_]? ?hr?|kph|kmph|km[ _.]?h-1|(km|kilomet(er|re)s?)[ _]per[ _]h(our)?", KMH),
    "mph": (r"mph|mi(les?)? ?/ ?hr?|miles?[ _]per[ _]hour", MPH),
    "m/s": (r"m ?[/_]? ?s(ec)?|mps|m[ _.]?s-1|(m|met(er|re)s?)[ _]per[ _]s(ec|econd)?", 1.0),
    "ft/s": (r"ft ?[/_] ?s|fps", 0.3048),
    "cm/s": (r"cm ?[/_] ?s", 0.01),
    "mm/s": (r"mm ?[/_] ?s", 0.001),
    "knots": (r"knots?|kn|kts?", 1852 / 3600),
}
TURNING = {"rpm": (r"rpm|(1|r|u|rev)/min", RPM), "rad/s": (r"rad ?[/_] ?s", 1.0)}
_ANGLES = {"deg": (r"deg(rees?)?|°", math.pi / 180), "rad": (r"rad(ians?)?", 1.0)}
_SPEED_WORDS = "speed velocity vel spd geschwindigkeit vitesse velocidad velocità velocita vcar"

QUANTITIES = {
    "time": Quantity(
        {
            "s": (r"s|secs?|seconds?", 1.0),
            "ms": (r"ms|msecs?|millis(ec(ond)?s?)?", 1e-3),
            "us": (r"[uµμ]s|usecs?|micros(ec(ond)?s?)?", 1e-6),
            "ns": (r"ns|nsecs?|nanos(ec(ond)?s?)?", 1e-9),
            "min": (r"mins?|minutes?", 60.0),
            "h": (r"h|hrs?|hours?", 3600.0),
            "days": (r"days", 86_400.0),
        },
        "time times timestamp timestamps stamp datetime elapsed zeit temps tiempo "
        "epoch utc secs seconds millis",
        "t ts date sec second ms",
        "zone lap delta step",
    ),
    "speed": Quantity(
        _SPEEDS | TURNING,
        f"{_SPEED_WORDS} mph kph kmh mps",
        "v vx u",
        "engine motor wind air airspeed fan vertical lateral limit accuracy error shaft turbine",
    ),
    "grade": Quantity(
        {"%": (r"%|percent|pct", 0.01), "ratio": (r"ratio|fraction|m/m", 1.0)} | _ANGLES,
        "grade gradient slope incline inclination steigung",
    ),
    "elevation": Quantity(
        {"m": (r"m|met(er|re)s?", 1.0), "ft": (r"ft|feet", 0.3048)},
        "elevation altitude height alt ele höhe",
        "z h",
        "accuracy error ride",
    ),
    "air_speed": Quantity(_SPEEDS, "airspeed air pitot", unless="temperature temp pressure density flow"),
    "heading": Quantity(_ANGLES, "heading course bearing", unless="wind accuracy error"),
}

_SCALED = re.compile(r"(?<![a-z])[x×*/] ?10|10+ ?[x×*]|0[.,]0*1|1e-?\d|(\^|/s)2|²")


def plain(text: object) -> str:
    """Text without case, and with single spaces."""
    return " ".join(str(text).split()).casefold()


def _spaced(heading: str) -> str:
    return plain(re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=\b[vt])(?=[A-Z])", " ", heading[:200]))


def unit_named(text: str, quantity: str) -> str | None:
    """The unit that all of `text` spells."""
    units = QUANTITIES[quantity].units.items()
    return next((u for u, (spelt, _) in units if re.fullmatch(spelt, plain(text).strip("[]() "))), None)


def is_unit(text: str) -> bool:
    return any(unit_named(text, quantity) for quantity in QUANTITIES)


def _split(heading: str, quantity: str) -> tuple[str, str | None]:
    """A heading without its unit, and the unit. Two units, or one with a factor, count as none."""
    rest, found = _spaced(heading), []
    for unit, (spelt, _) in QUANTITIES[quantity].units.items():
        rest, count = re.subn(rf"(?<![^\W_])(?<![/:])(?:{spelt})(?![^\W_]|[/:])", " ", rest)
        found += [unit] * bool(count)
    return rest, found[0] if len(found) == 1 and not _SCALED.search(plain(heading)) else None


def unit_in(heading: str, quantity: str) -> str | None:
    return _split(re.sub(r"^(\w{4,}) ?/ ?", r"\1 ", heading), quantity)[1]


def bare(heading: str) -> str:
    """A heading without the bracket at its end."""
    return re.sub(r"\s*[\[(][^\[(]*$", "", plain(heading))


def rank(heading: str, quantity: str) -> int:
    """0 if the heading does not name the quantity, 2 if it names nothing else, and otherwise 1."""
    known = QUANTITIES[quantity]
    rest, unit = _split(heading, quantity)
    words, left = (set(re.findall(r"[^\W\d_]+", text)) for text in (_spaced(heading), rest))
    left -= {"in", "vehicle", "veh", "car", "cyc", "s"}
    if words & set(known.unless.split()) or unit in TURNING and not words & {"wheel", "speed"}:
        return 0
    if quantity == "air_speed" and words & {"air"} and not (unit or words & set(_SPEED_WORDS.split())):
        return 0
    if words & set(known.words.split()):
        return (2 if left <= set(known.words.split()) else 1) if unit not in TURNING else 1
    if len(left) <= 1 and (left or words) & set(known.letters.split()):
        return 1 if quantity != "elevation" or unit else 0
    return int(quantity == "speed" and unit is not None and unit not in TURNING and "ms" not in words)
