"""Sliders that run a model again as they move."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from acausal.analysis.shared import as_paths
from acausal.errors import ModelError
from acausal.language.component import by_path
from acausal.language.declarations import Range
from acausal.language.units import convert, magnitude
from acausal.model import Model, simulator_of
from acausal.result import Result, plotted
from acausal.views.explorer import Explorer, Slider
from acausal.views.plots import Units, shown


def explore(
    model: Model,
    times: Any,
    sliders: Sequence[str] | Mapping[str, Any],
    outputs: Sequence[str] = (),
    *,
    x: str = "time",
    units: Units = None,
    parameters: Mapping[str, Any] | None = None,
    start: Mapping[str, Any] | None = None,
    **options: Any,
) -> Explorer:
    """In a notebook, show sliders above a plot of `outputs`. The first run stays as a faint line.

    `sliders` maps paths to (low, high), or lists paths, which then run from half to twice their value.
    A path names a parameter, an input, or a variable for its start value. `x` and `units` are as in
    `Result.plot`, and `units` holds for the sliders too. The rest goes to `simulate`.
    """
    flat = simulator_of(model, "explore()").dae.flat
    spans = dict(sliders) if isinstance(sliders, Mapping) else dict.fromkeys(as_paths(sliders, "sliders"))
    if not spans:
        raise ModelError("explore() needs at least one path in sliders.")
    ranges = {constant.path: constant.range for constant in flat.constants}
    for connected in {u.path for u in flat.unknowns if u.role == "input"} & (spans.keys() - ranges.keys()):
        raise ModelError(f"{connected} is an input that something else feeds, so no slider can set it.")
    parameters, start = by_path(parameters, "parameters"), by_path(start, "start")
    inputs = by_path(options.pop("inputs", None), "inputs")
    given = {**parameters, **inputs}
    unset = [s.path for s in flat.signals if s.open and s.path in spans and s.path not in given]
    lows = {path: _ends(path, spans[path], ranges[path])[0] for path in unset}
    first = model.simulate(times, parameters=parameters | lows, start=start, inputs=inputs, **options)
    made = {path: _slider(first, path, span, ranges.get(path), units) for path, span in spans.items()}
    inputs = {path: value for path, value in inputs.items() if path not in made}

    def simulate(values: Mapping[str, float]) -> Result:
        changed, begun = dict(parameters), dict(start)
        for path, value in values.items():
            (changed if path in ranges else begun)[path] = convert(value, made[path].unit, first.unit(path))
        return model.simulate(times, parameters=changed, start=begun, inputs=inputs, **options)

    return Explorer(simulate, made, plotted(first, as_paths(outputs, "outputs")), x, units)


def _ends(path: str, span: Any, allowed: Range) -> tuple[float, float]:
    if not (isinstance(span, tuple | list) and len(span) == 2):
        raise ModelError(f"The slider for {path} takes (low, high), not {span!r}.")
    low, high = (magnitude(end, allowed.unit, f"An end of the slider for {path}") for end in span)
    for end in low, high:
        allowed.check(end, path)
    if not -math.inf < low < high < math.inf:
        raise ModelError(f"The slider for {path} must run from low to high, not from {low:g} to {high:g}.")
    return low, high


def _slider(first: Result, path: str, span: Any, allowed: Range | None, units: Units) -> Slider:
    value, allowed = float(first[path][0]), allowed or Range(first.unit(path))
    if span is None:
        if not 0 < abs(value) < math.inf:
            raise ModelError(f"{path} is {value:g}, so its slider needs a range: {{{path!r}: (low, high)}}.")
        span = np.clip(sorted([value / 2, 2 * value]), *allowed.bounds).tolist()
    low, high = _ends(path, span, allowed)
    numbers, unit = shown(path, np.clip([low, high, value], low, high), allowed.unit, units)
    return Slider(numbers[0], numbers[1], numbers[2], unit)
