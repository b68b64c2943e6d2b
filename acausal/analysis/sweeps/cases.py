"""Lists of cases for `sweep`."""

import itertools
import math
import numbers
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from acausal.errors import ModelError
from acausal.language.component import by_path
from acausal.language.units import magnitude

MAX_CASES = 10_000_000


def grid_cases(axes: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """Every combination of the values given for each path. The last path varies fastest."""
    axes = by_path(axes, "grid_cases")
    for path, values in axes.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ModelError(f"The grid needs a list of values for {path}, not {values!r}.")
    lists = [list(itertools.islice(values, MAX_CASES + 1)) for values in axes.values()]
    check_count(math.prod(map(len, lists)))
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*lists)]


def random_cases(ranges: Mapping[str, Any], count: int, *, seed: int | None = 0) -> list[dict[str, Any]]:
    """A Latin hypercube sample: each path has one value in each of `count` equally likely slices.

    A range is (low, high), drawn evenly, or a distribution from `scipy.stats`. The same seed gives the
    same cases, and None gives new ones.
    """
    check_count(count)
    ranges, random = by_path(ranges, "random_cases"), np.random.default_rng(seed)
    columns = [
        _drawn(path, spread, (random.permutation(count) + random.random(count)) / count)
        for path, spread in ranges.items()
    ]
    return [{path: column[k] for path, column in zip(ranges, columns, strict=True)} for k in range(count)]


def _drawn(path: str, spread: Any, shares: np.ndarray) -> list[Any]:
    if quantile := getattr(spread, "ppf", None) or getattr(spread, "icdf", None):
        return quantile(shares).tolist()
    if not isinstance(spread, tuple | list) or len(spread) != 2:
        raise ModelError(f"The range of {path} is (low, high) or a scipy.stats distribution, not {spread!r}.")
    units = [_unit(end) for end in spread]
    if bool(units[0]) != bool(units[1]):
        raise ModelError(f"Give both ends of the range of {path} a unit, or neither: {spread!r}.")
    low, high = (magnitude(end, units[0], f"The range of {path}") for end in spread)
    if not -math.inf < low <= high < math.inf:
        raise ModelError(f"The range of {path} must be finite and run from low to high, not {spread!r}.")
    values = (low + shares * (high - low)).tolist()
    return [f"{value!r} {units[0]}" for value in values] if units[0] else values


def _unit(value: Any) -> str:
    if isinstance(value, str):
        return re.sub(r"^[-+\s]*[\d.]*([eE][-+]?\d+)?", "", value).strip()
    return str(getattr(value, "units", ""))


def check_count(count: Any) -> None:
    if not isinstance(count, numbers.Integral) or not 0 < int(count) <= MAX_CASES:
        raise ModelError(f"A sweep takes from 1 to {MAX_CASES:,} cases, not {count!r}.")
