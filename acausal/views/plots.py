"""Plots of quantities against time. matplotlib loads on first use."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
lazy import matplotlib.pyplot as plt

from acausal.errors import ModelError, near_matches
from acausal.language.units import convert, parse
from acausal.simulation.events import Event

Units = Mapping[str, str] | None
"""The units to show, by a quantity's path or by its own unit: {"m/s": "km/h", "battery.used": "kWh"}."""
Marks = bool | str | Sequence[str]
"""The events to mark: all, none, or those of some parts or paths."""

_DASHES = ("-", "--", ":", "-.")
_MOST_NAMED = 12  # More events than this are ticks along the top, without names.


class Run(Protocol):
    """What a plot needs of a result."""

    @property
    def time(self) -> np.ndarray: ...
    @property
    def events(self) -> list[Event]: ...
    def unit(self, path: str) -> str: ...
    def __getitem__(self, path: str) -> np.ndarray: ...
    def __iter__(self) -> Iterator[str]: ...


class Curve(NamedTuple):
    values: np.ndarray
    unit: str


class _Showing(NamedTuple):
    """What a panel holds, noted on it for plots that are added later."""

    across: str
    unit: str
    names: set[str]


def literal(text: Any) -> str:
    """Text that matplotlib shows as it is: not as a formula, nor hidden from a legend by a leading _."""
    text = str(text).replace("$", r"\$")
    return "\u200b" + text if text.startswith("_") else text


def titled(name: str, unit: str) -> str:
    unit = unit.replace("*", "·").replace("^2", "²").replace("^3", "³")
    return literal(f"{name} ({unit})" if name and unit else name or unit)


def shown(path: str, values: np.ndarray, unit: str, units: Units) -> Curve:
    """A quantity in the unit that the user asks for."""
    if not isinstance(units, Mapping | None):
        raise ModelError(f"units maps paths or units to units, like {{'m/s': 'km/h'}}, not {units!r}.")
    target = (units or {}).get(path, (units or {}).get(unit, unit))
    try:
        return Curve(convert(values, unit, target), target)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None


def curve(run: Run, path: str, units: Units) -> Curve:
    values, unit = (run.time, "s") if path == "time" else (run[path], run.unit(path))
    return shown(path, values, unit, units)


def panel_size(count: int) -> tuple[float, float]:
    return 8, 1.2 + 1.7 * count


def panels_for(units: Mapping[str, str], across: str, axes: Any) -> tuple[Any, dict[str, Any]]:
    """Labelled axes, new unless given, with one panel for each unit, and the panel of each path."""
    groups: dict[str, list[str]] = {}
    for path, unit in units.items():
        groups.setdefault(unit, []).append(path)
    if not groups:
        raise ModelError("There is nothing to plot. Name some paths.")
    if axes is None:
        _, axes = plt.subplots(
            len(groups), sharex=True, figsize=panel_size(len(groups)), layout="constrained"
        )
    panels = np.ravel(axes)
    if not all(hasattr(panel, "plot") for panel in panels):
        raise ModelError(f"axes takes matplotlib axes, one or a list, not {axes!r}.")
    if len(panels) != len(groups):
        raise ModelError(
            f"These quantities have {len(groups)} unit(s), so they need as many axes, not {len(panels)}."
        )
    for panel, (unit, paths) in zip(panels, groups.items(), strict=True):
        fresh = _Showing(across, unit, set())
        panel._acausal = showing = getattr(panel, "_acausal", fresh) if panel.has_data() else fresh
        if showing.unit != unit:
            raise ModelError(f"{paths[0]} is in {unit!r}, but its axes already show {showing.unit!r}.")
        if showing.across != across:
            raise ModelError(f"This plot is against {across}, but its axes already have {showing.across}.")
        names = showing.names
        names.update(path.rpartition(".")[2] for path in paths)
        shared = names if len(names) == 1 else {name.rpartition("_")[2] for name in names}
        panel.set_ylabel(titled(next(iter(shared)) if len(shared) == 1 else "", unit))
        panel.grid(visible=True, alpha=0.3)
    panels[-1].set_xlabel(across)
    return axes, {path: panel for panel, paths in zip(panels, groups.values(), strict=True) for path in paths}


def add_legends(axes: Any) -> None:
    for panel in np.ravel(axes):
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")


def plot_run(
    run: Run, paths: Sequence[str], axes: Any, x: str, units: Units, events: Marks, label: str | None
) -> Any:
    """The work of `Result.plot`."""
    paths = _flat(paths)
    names = {
        path: path if label is None else label if len(paths) == 1 else f"{label}: {path}" for path in paths
    }
    axes = _draw(run, names, axes, x, units, {})
    _mark(run, axes, curve(run, x, units).values, events, None)
    add_legends(axes)
    return axes


def overlay(
    runs: Mapping[Any, Run] | Sequence[Run],
    *paths: str,
    axes: Any = None,
    x: str = "time",
    units: Units = None,
    events: Marks = False,
) -> Any:
    """Plot the same quantities of several results, {label: result}, with a colour for each result.

    The other arguments are those of `Result.plot`. Returns the matplotlib axes.
    """
    named = {f"run {k + 1}": run for k, run in enumerate(runs)} if isinstance(runs, Sequence) else runs
    if not (isinstance(named, Mapping) and named and all(hasattr(run, "unit") for run in named.values())):
        raise ModelError("overlay() takes results as {label: result} or as a list, and then the paths.")
    for k, (label, run) in enumerate(named.items()):
        own = {path: curve(run, path, units).unit for path in _flat(paths)}
        names, styles = {}, {}
        for path, unit in own.items():
            sharing = [other for other in own if own[other] == unit]
            names[path] = f"{label}: {path}" if len(sharing) > 1 else label
            styles[path] = {"color": f"C{k}", "linestyle": _DASHES[sharing.index(path) % len(_DASHES)]}
        axes = _draw(run, names, axes, x, units, styles)
        _mark(run, axes, curve(run, x, units).values, events, f"C{k}")
    add_legends(axes)
    return axes


def _flat(paths: Sequence[Any]) -> list[str]:
    """Paths may come one by one, or as a list."""
    return [path for item in paths for path in (item if isinstance(item, list | tuple) else [item])]


def _draw(
    run: Run, names: Mapping[str, str], axes: Any, x: str, units: Units, styles: Mapping[str, dict]
) -> Any:
    across, curves = curve(run, x, units), {path: curve(run, path, units) for path in names}
    for key in units or ():
        if key != "time" and not _is_unit(key):
            run.unit(key)  # a path, which must exist even if it is not plotted
    axes, panels = panels_for({path: c.unit for path, c in curves.items()}, titled(x, across.unit), axes)
    for path, name in names.items():
        style = styles.get(path, {})
        panels[path].plot(across.values, curves[path].values, label=literal(name), gid=path, **style)
    return axes


def _is_unit(text: str) -> bool:
    try:
        parse(text)
    except ModelError:
        return False
    return True


def _chosen(run: Run, wanted: Marks) -> list[Event]:
    if isinstance(wanted, bool | None):
        return run.events if wanted else []
    names = [wanted] if isinstance(wanted, str) else list(wanted)
    paths = [*run, *(event.path for event in run.events)]
    parts = {path.rsplit(".", k)[0] for path in paths for k in range(path.count(".") + 1)}
    for name in names:
        if name not in parts and name.rpartition(".")[0] not in parts:  # it may be an event that never came
            raise ModelError(
                f"There is no part or event {name!r} to mark.{near_matches(name, sorted(parts))}"
            )
    return [event for event in run.events if any(f"{event.path}.".startswith(f"{name}.") for name in names)]


def caption(event: Event) -> str:
    if event.kind != "mode":
        return event.path
    part, _, last = event.path.rpartition(".")
    if last == "mode" and part.rpartition(".")[2].startswith("friction"):
        change = "sticks" if event.after == 0 else "slips" if event.before == 0 else "reverses"
        return f"{part.removesuffix('.friction')} {change}"
    return f"{event.path} → {event.after}"


def _mark(run: Run, axes: Any, across: np.ndarray, wanted: Marks, colour: str | None) -> None:
    """A line through all panels at each event. Captions go above the first, unless they would collide."""
    events = _chosen(run, wanted)
    if not events:
        return
    panels, colour = np.ravel(axes), colour or "0.35"
    places = np.interp([event.time for event in events], run.time, across)
    few = len(events) <= _MOST_NAMED
    for panel in panels:
        lines = {"linestyles": ":" if few else "-", "linewidths": 1 if few else 0.6, "gid": "events"}
        panel.vlines(places, 0 if few else 0.94, 1, colour, transform=panel.get_xaxis_transform(), **lines)
    taken = [text.xy[0] for text in panels[0].texts if text.get_gid() == "events"]
    for event, place in zip(events, places, strict=True) if few else ():
        if all(abs(place - other) > 0.04 * np.ptp(across) for other in taken):
            taken.append(place)
            style = {"rotation": 25, "rotation_mode": "anchor", "fontsize": "x-small", "color": colour}
            spot = {"xycoords": ("data", "axes fraction"), "xytext": (0, 3), "textcoords": "offset points"}
            panels[0].annotate(literal(caption(event)), (place, 1), gid="events", **spot, **style)
