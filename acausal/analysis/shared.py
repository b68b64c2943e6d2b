"""Small things that several analyses need."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np
from casadi import SX

from acausal.assembly.dae import Dae
from acausal.assembly.flat import Flat
from acausal.errors import ModelError
from acausal.language.expressions import column, dependencies


def as_paths(given: Any, what: str) -> list[str]:
    """One path, several or None, as a list without repeats."""
    if given is None:
        return []
    paths = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for path in paths:
        if not isinstance(path, str):
            raise ModelError(f"{what} takes paths, such as 'body.mass', not {path!r}.")
    return list(dict.fromkeys(paths))


def whole(value: Any, name: str, most: int) -> int:
    if isinstance(value, bool) or not (isinstance(value, numbers.Integral) and 1 <= int(value) <= most):
        raise ModelError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")
    return int(value)


def resting_inputs(flat: Flat) -> dict[str, float]:
    """For each input, the value nearest to zero that it may have."""
    return {signal.path: float(np.clip(0, *signal.range.bounds)) for signal in flat.signals}


def needed(dae: Dae, expressions: SX) -> tuple[list[int], list[int]]:
    """The states and loop unknowns that the expressions depend on, directly or through others."""
    unknowns, nx = column([dae.x, dae.z]), len(dae.states)
    links = dependencies(column([dae.ode, dae.alg]), unknowns)
    found = list({i for row in dependencies(expressions, unknowns) for i in row})
    seen = set(found)
    for i in found:
        found += [j for j in links[i] if j not in seen]
        seen.update(links[i])
    return sorted(i for i in seen if i < nx), sorted(i - nx for i in seen if i >= nx)
