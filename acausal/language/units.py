"""Unit conversion at the edges. pint loads only when a value comes with a unit."""

import functools
import math
import numbers
import re
from typing import Any

import numpy as np
from casadi import SX
lazy import pint

from acausal.errors import ModelError

_NUMBER_AND_UNIT = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*)", re.DOTALL)
# Names, products and small powers only, so that no text can ask pint for arithmetic.
_FACTOR = r"(?:[^\W\d]|[%°])[\w°]*"
_UNIT = re.compile(rf"(?:(?>{_FACTOR})|1(?=\s*(?:/|$))|[\s*/·()]|(?:\^|\*\*)-?\d(?:\.\d+)?(?![\d^]|\*\*))*+")
_COHERENT = re.compile(r"(?:\b(?:kg|m|s|A|K|rad|N|Pa|J|W|C|V|ohm|F|H)\b|[-\d\s*/^()])*")  # All of one scale.
# As engineers write them. To pint, Nm is a yarn count and PS is petasiemens.
_SHORTHAND = re.compile(
    r"\b(?:(?P<force>[kMm]?N)(?P<times>ms?|s)(?!\^|\*\*)|(?P<base>[kcdm]?m|s|ft|in)(?P<power>[2-4])|PS)\b"
)


def _spelled(match: re.Match) -> str:
    if match["force"]:
        return f"({'*'.join([match['force'], *match['times']])})"
    return f"{match['base']}^{match['power']}" if match["base"] else "metric_horsepower"


@functools.cache
def registry() -> Any:
    """The shared pint registry."""
    return pint.get_application_registry()


@functools.cache
def parse(unit: str) -> Any:
    """A pint unit from text such as "N*m" or "km/h"."""
    try:
        if len(unit) > 100 or not _UNIT.fullmatch(unit):
            raise ValueError(unit)
        return registry().Unit(_SHORTHAND.sub(_spelled, unit))
    except Exception:  # pint's parser raises many unrelated types
        raise ModelError(f"{unit!r} is not a known unit. Write units like 'km/h' or 'kg*m^2'.") from None


@functools.cache
def _scale(source: str, target: str) -> str:
    """How a number changes between two units of one kind, as a phrase. Empty if it does not."""
    if source == target or not (source and target) or _COHERENT.fullmatch(f"{source} {target}"):
        return ""
    try:
        one, zero = (convert(number, source, target) for number in (1.0, 0.0))
    except ModelError:  # Unknown or unrelated units are for `Model.check` to judge.
        return ""
    return "" if math.isclose(one, 1) and not zero else f"1 {source} is {one:.12g} {target}"


def check_scale(source: str, source_unit: str, target: str, target_unit: str) -> None:
    """Refuse to pass a number on as it is between units such as km/h and m/s."""
    if difference := _scale(source_unit, target_unit):
        raise ModelError(
            f"{target} takes its number straight from {source}, but {difference}. Declare both in one unit, "
            "or convert it in an expression."
        )


def convert(values: Any, source: str, target: str) -> Any:
    """Numbers in the `source` unit, expressed in `target`."""
    return values if source == target else _expressed(registry().Quantity(values, parse(source)), target)


def _expressed(quantity: Any, unit: str) -> Any:
    target = parse(unit)
    if not quantity.is_compatible_with(str(target)):
        raise ModelError(f"'{quantity.units:~}' cannot be converted to '{unit or 'a plain number'}'.")
    # pint treats the radian as 1, which would turn 50 Hz into 50 rad/s and a 10 % grade into 0.1 rad.
    names = [str(quantity.units), str(target)]
    angular = ["radian" in str(registry().get_root_units(name)[1]) for name in names]
    if angular[0] != angular[1] and re.search("hertz|percent|^1 / minute", names[angular[0]]):
        raise ModelError(f"'{quantity.units:~}' to '{unit}' is ambiguous, as only one of them has an angle.")
    return quantity.to(str(target)).magnitude


def _is_time(data: Any) -> bool:
    return getattr(getattr(data, "dtype", None), "kind", "") in ("m", "M")


def floats(data: Any) -> np.ndarray:
    """A new array. Durations are in seconds, dates in Unix seconds, and masked entries are NaN."""
    if _is_time(data):
        spans = np.asarray(data, dtype=f"{data.dtype.kind}8[ns]").view("m8[ns]")
        return np.asarray(spans / np.timedelta64(1, "s"))
    given = np.asanyarray(data)
    if given.dtype.kind in "cmM":
        if _is_time(given):
            return floats(given)
        raise TypeError("they are complex")
    return given.astype(float).filled(np.nan) if hasattr(given, "filled") else np.array(given, dtype=float)


def magnitudes(value: Any, unit: str, what: str) -> Any:
    """A number or array in `unit`, from numbers, pint quantities or text such as "100 km/h"."""
    try:
        if type(value) in (float, int):
            return float(value)
        if isinstance(value, SX) and not value.is_constant():
            raise ModelError("Only an input can be an expression.")
        if _is_time(value):
            value = convert(floats(value), "s", unit)
        if isinstance(value, numbers.Real):
            return float(value)
        if isinstance(value, str):
            match = _NUMBER_AND_UNIT.fullmatch(value)
            if not match or match[2].startswith(","):
                raise ModelError(
                    f"Write a number with a decimal point, then its unit, like '1.5 {unit or 'm'}'."
                )
            return convert(float(match[1]), match[2].strip() or unit, unit)
        if hasattr(value, "magnitude") and hasattr(value, "units"):
            value = _expressed(value, unit)
        elif isinstance(value, list | tuple) and not all(isinstance(v, numbers.Real) for v in value):
            value = [magnitudes(item, unit, what) for item in value]
        if value is None:
            raise TypeError
        array = floats(value)
    except ModelError as error:
        raise ModelError(f"{what} cannot be {value!r}. {error}") from None
    except TypeError, ValueError, OverflowError:
        raise ModelError(f"{what} must be a number, not {value!r}.") from None
    return array if array.ndim else float(array)


def magnitude(value: Any, unit: str, what: str) -> float:
    """One number in `unit`."""
    number = magnitudes(value, unit, what)
    if np.size(number) != 1:
        raise ModelError(f"{what} must be a single number, not {np.size(number)} of them.")
    return number if isinstance(number, float) else float(number.item())
