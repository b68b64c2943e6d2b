"""Fills the C templates for one model."""

import itertools
import string
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import casadi
import numpy as np

from acausal.assembly.nearest import nudges
from acausal.export import text
from acausal.export.interface import Entry, Interface
from acausal.export.kernels import MAX_STEPS, Kernels
from acausal.simulation.plan import MIN_INTERVALS

_TEMPLATES = Path(__file__).parent / "templates"
_SHOWN = 6
_TOP = "the model"


def fill(template: str, values: dict[str, Any]) -> str:
    return string.Template((_TEMPLATES / template).read_text(encoding="utf-8")).substitute(values)


def table(declaration: str, rows: Iterable[str], spare: str = "0") -> str:
    return "\n".join([f"static const {declaration} = {{", *(f"  {row}," for row in rows), f"  {spare}", "};"])


def duration(interface: Interface) -> float:
    """A length of run for examples: that of the series, but at least 10 s."""
    return max([10.0, *(float(s.times[-1]) for s in interface.case.signals.series if s is not None)])


def c_sources(interface: Interface, name: str) -> dict[str, str]:
    """The text of each file by its name, the example `main.c` among them."""
    kernels = Kernels(interface, name)
    search_sizes, search_tables = _start_search(interface)
    values = {
        "name": name,
        "NAME": name.upper(),
        **_sizes(interface, kernels),
        **_structures(interface),
        **_example(interface),
        **search_sizes,
        "tables": "\n".join([*_tables(interface, kernels), *search_tables]),
        "kernels": "\n".join(f"Kernel {function.name()};" for function in kernels.functions.values()),
    }
    instance, kind = fill("instance.h", values), "function" if interface.is_function else "stepping"
    values["private"] = instance if interface.is_function else ""
    values["interface"] = ("" if interface.is_function else instance) + fill(f"{kind}.h", values)
    values["summary"] = (
        "a model as a plain function." if interface.is_function else "a model that runs in steps."
    )
    return {
        f"{name}.h": fill("model.h", values),
        f"{name}.c": "".join(fill(f"{part}.c", values) for part in ("core", "levels", "start", kind)),
        f"{name}_equations.c": fill("equations.c", values) + kernels.source(),
        "main.c": fill(f"main_{kind}.c", values),
    }


def _sizes(interface: Interface, kernels: Kernels) -> dict[str, int]:
    dae, hybrid = interface.dae, kernels.hybrid
    return {
        "y": hybrid.size,
        "z": len(dae.loops),
        "p": kernels.parameter_count,
        "states": len(dae.states),
        "signals": len(dae.flat.signals),
        "peaks": kernels.functions["peaks"].nnz_out(0),
        "steady": len(hybrid.steady),
        "parameters": len(interface.parameters),
        "starts": len(interface.starts),
        "inputs": len(interface.inputs) + len(interface.rates),
        "outputs": len(interface.variables),
        "limit_count": len(_limited(interface)),
        "contacts": len(dae.contacts),
        "modes": len(dae.flat.modes),
        "switches": len(dae.switches),
        "first_switch": hybrid.switches.start,
        "event_time": hybrid.event_time if hybrid.has_events else 0,
        "status": hybrid.status if hybrid.has_events else 0,
        "has_events": int(hybrid.has_events),
        "arguments": kernels.work("arg"),
        "results": kernels.work("res"),
        "integers": kernels.work("iw"),
        "work": kernels.work("w"),
        "max_steps": MAX_STEPS,
        "min_intervals": MIN_INTERVALS,
    }


def _start_search(interface: Interface) -> tuple[dict[str, int], list[str]]:
    """The sizes and the tables with which the C repeats the engine's search for a start."""
    problem, loops = interface.case.start_problem, interface.dae.loops
    free, tied = len(problem.free), len(loops) * problem.with_loops
    shifts, ends = np.r_[np.zeros((1, free)), problem.shifts], np.cumsum([*map(len, problem.levels)])
    sizes = {
        "free": free,
        "tied_loops": tied,
        "levels": len(ends),
        "shifts": len(shifts),
        "nudges": len(nudges(0)),
        "most_unknowns": max(free + tied, len(loops)),
        "most_rows": max(ends[-1], len(loops)),
        "start_needs_modes": int(problem.with_modes),
    }
    numbers = {
        "start_shifts": shifts,
        "start_nudges": nudges(free + tied),
        "loop_nudges": nudges(len(loops)),
        "loop_guesses": np.array([loop.guess for loop in loops]),
    }
    return sizes, [
        table("long free_states[]", map(str, problem.free)),
        table("long level_ends[]", map(str, ends)),
        *(table(f"double {name}[]", map(text.number, values.flat)) for name, values in numbers.items()),
    ]


def _structures(interface: Interface) -> dict[str, str]:
    ramped = {e.path for e in interface.inputs if e.place in interface.differentiated and not interface.rates}
    inputs = [
        e._replace(description=f"{e.description} (ramped: reached at the end of the step)".strip())
        if e.path in ramped
        else e
        for e in (*interface.inputs, *interface.rates)
    ]
    groups = {
        "parameters": interface.parameters,
        "start": [entry._replace(path=f"start({entry.path})") for entry in interface.starts],
        "inputs": inputs,
        "outputs": interface.variables,
    }
    places = [
        f"{{{text.string(entry.path)}, offsetof(Model, {member}) + {k} * sizeof(double)}},"
        for member, group in groups.items()
        for k, entry in enumerate(group)
    ]
    arrays = {name: paths for name, (paths, _) in interface.dae.flat.groups.items()}
    return {
        "parameter_fields": _fields(interface.parameters, arrays),
        "start_fields": _fields(interface.starts),
        "input_fields": _fields(inputs),
        "output_fields": _fields(interface.variables, with_values=False),
        "places": "\n".join(f"    {place}" for place in (*places, '{"time", offsetof(Model, time)}')),
    }


def _fields(
    members: Sequence[Entry], arrays: dict[str, list[str]] | None = None, with_values: bool = True
) -> str:
    """A structure's fields. The entries of a list or table make one array, row by row."""
    owners = {path: name for name, paths in (arrays or {}).items() for path in paths}
    groups = [
        (path, list(g)) for path, g in itertools.groupby(members, lambda e: owners.get(e.path) or e.path)
    ]
    lines = []
    for name, (path, group) in zip(text.field_names(path for path, _ in groups), groups, strict=True):
        first, is_array = group[0], group[0].path != path
        shown = f"{first.path} to {group[-1].path}" if is_array else path
        value = f" = {first.value:.12g}" if with_values and not is_array else ""
        note = (
            f"[{first.range.unit or 1}] {shown}{value}{f': {first.description}' if first.description else ''}"
        )
        lines.append(f"  double {name}{f'[{len(group)}]' if is_array else ''}; {text.comment(note)}")
    return "\n".join(lines) or "  double none; /* C has no empty structures. */"


def _example(interface: Interface) -> dict[str, Any]:
    dae, paths = interface.dae, [entry.path for entry in interface.variables]
    names = dict(zip(paths, text.field_names(paths), strict=True))
    wanted = interface.chosen or [state.path for state in dae.states if state.path in names] or paths
    shown = [names[path] for path in wanted if path in names][:_SHOWN]
    timed = casadi.depends_on(interface.watched, dae.t) or any(
        s is not None for s in interface.case.signals.series
    )
    return {
        "shown_names": "".join(f",{name}" for name in shown),
        "shown_formats": ",%.9g" * len(shown),
        "shown_values": "".join(f",\n        m.outputs.{name}" for name in shown),
        "shown_lines": "\n".join(f'  printf("{name} = %.9g\\n", outputs.{name});' for name in shown),
        "example_steps": round(min(duration(interface), 3600) * 100),
        "time_argument": "double time, " * timed,
        "time_value": "time" if timed else "0",
        "time_example": "0.0, " * timed,
    }


def _limited(interface: Interface) -> list[Entry]:
    """Every parameter with a range to check, those that can be set first."""
    dae, follows = interface.dae, interface.case.choice.follows
    following = [Entry(c.path, c.range, "", place=i) for i, c in enumerate(dae.flat.constants) if follows[i]]
    return [*interface.parameters, *following]


def _limit(index: int, entry: Entry, prefix: str = "") -> str:
    allowed = entry.range
    words = {"at least": allowed.min, "above": allowed.above, "at most": allowed.max, "below": allowed.below}
    rule = " and".join(f" {word} {limit:g}" for word, limit in words.items() if limit is not None)
    kind = "whole number" if entry.whole else "number" if allowed.infinite else "finite number"
    message = text.string(f"{prefix}{entry.path} must be a {kind}{rule}.")
    return f"{{{index}, {', '.join(map(text.number, allowed.bounds))}, {int(entry.whole)}, {message}}}"


def _tables(interface: Interface, kernels: Kernels) -> list[str]:
    inputs, spare = [*interface.inputs, *interface.rates], "{0, 0, 0, 0, 0}"
    presets = {"parameter": interface.parameters, "start": interface.starts, "input": inputs}
    limits = {
        "parameter": [_limit(e.place, e) for e in _limited(interface)],
        "start": [_limit(k, e, "The start value of ") for k, e in enumerate(interface.starts)],
        "input": [_limit(k, e) for k, e in enumerate(inputs)],
    }
    endings = [
        f"{{FAILED, {text.string(f'{event.message}, in {event.path or _TOP}.')}}}"
        if event.message
        else f"{{STOPPED, {text.string(f'Stopped by {event.path}.')}}}"
        for event in interface.dae.events
    ]
    # The names of constraints hold source files, which are not for others to see.
    steady = [
        path if path in interface.dae.quantities else "A constraint" for path, _ in kernels.hybrid.steady
    ]
    jumps = [text.string(f"{path} would have to jump, which takes an infinite force.") for path in steady]
    return [
        *(
            table(f"double {kind}_presets[]", (text.number(e.value) for e in v))
            for kind, v in presets.items()
        ),
        *(table(f"Limit {kind}_limits[]", rows, spare) for kind, rows in limits.items()),
        table(
            "char *const parameter_faults[]", (text.string(message) for _, message in kernels.faults), '""'
        ),
        table("struct { int status; const char *message; } endings[]", endings, '{0, ""}'),
        table("char *const jumps[]", jumps, '""'),
        *_signals(interface),
    ]


def _signals(interface: Interface) -> list[str]:
    values = {entry.place: k for k, entry in enumerate(interface.inputs)}
    rates = {entry.place: len(values) + k for k, entry in enumerate(interface.rates)}
    found, rows = [], []
    for i, series in enumerate(interface.case.signals.series):
        data = "0, 0"
        if series is not None:
            segments = np.c_[series.times, series.values, series.segments(series.times)[1]].tolist()
            lines = (f"{{{', '.join(map(text.number, segment))}}}" for segment in segments)
            found.append(table(f"double series_{i}[][3]", lines, "{0, 0, 0}"))
            data = f"{len(segments)}, series_{i}"
        flags = int(i in interface.differentiated), int(interface.case.simulator.sensitive[i] > 0)
        rows.append(f"{{{values.get(i, -1)}, {rates.get(i, -1)}, {flags[0]}, {flags[1]}, {data}}}")
    return [*found, table("Signal signals[]", rows, "{-1, -1, 0, 0, 0, 0}")]
