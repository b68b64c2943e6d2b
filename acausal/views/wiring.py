"""What a diagram shows of a system: its parts, and the nets that join their pins."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from acausal.assembly.graphs import Sets
from acausal.language.component import Component
from acausal.language.declarations import Input, Output, Parameter
from acausal.language.formula import Formula
from acausal.language.origin import join
from acausal.language.ports import Port
from acausal.language.system import System
from acausal.language.tree import connections, expanded, located, own_parts, walk
from acausal.simulation.simulator import building

SIGNAL = "signal"


class Pin(NamedTuple):
    """A port or signal of a box. The system's own are boxes too, whose one pin has no name."""

    box: str
    name: str


class Net(NamedTuple):
    """Joined ports of one `domain`, or a signal from the first pin to the others."""

    domain: str
    pins: list[Pin]


class Wiring(NamedTuple):
    parts: dict[str, str]  # Each part's class by its name.
    nets: list[Net]  # An open port is a net of one pin.

    @property
    def boxes(self) -> dict[str, str]:
        """The parts, after the system's own ports and signals, which have no class."""
        return {pin.box: "" for net in self.nets for pin in net.pins if not pin.name} | self.parts


def wiring(system: System) -> Wiring:
    with building:
        root = expanded(system)
    parts = dict(walk(root))
    ports, domains, feeds = Sets[str](), dict[str, str](), list[tuple[str, str]]()
    for paths in connections(root):
        ends = {path: _declaration(parts, path) for path in paths}
        for path, declared in ends.items():
            if isinstance(declared, Port):
                domains[path] = type(declared).__name__
                ports.join(paths[0], path)
        sinks = [path for path, d in ends.items() if isinstance(d, Input if "." in path else Output)]
        feeds += [(source, sink) for source in paths if source not in sinks for sink in sinks]
    for name, part in (("", root), *own_parts(root).items()):
        for port, declared in part.declarations.items():
            if isinstance(declared, Port):
                domains.setdefault(join(name, port), type(declared).__name__)
    fed = {sink for _, sink in feeds}
    feeds += [(source, sink) for source, sink in _formulas(parts) if sink not in fed]

    nets: dict[tuple[str, str], Net] = {}
    for path, domain in domains.items():
        nets.setdefault(("", ports.find(path)[0]), Net(domain, [])).pins.append(_pin(path))
    for source, sink in dict.fromkeys(feeds):
        if _pin(source).box != _pin(sink).box:
            nets.setdefault((SIGNAL, source), Net(SIGNAL, [_pin(source)])).pins.append(_pin(sink))
    return Wiring({name: type(part).__name__ for name, part in own_parts(root).items()}, list(nets.values()))


def _pin(path: str) -> Pin:
    box, _, name = path.partition(".")
    return Pin(box, name)


def _declaration(parts: dict[str, Component], path: str) -> Any:
    owner, _, name = path.rpartition(".")
    return parts[owner].declarations.get(name) if owner in parts else None


def _formulas(parts: dict[str, Component]) -> Iterator[tuple[str, str]]:
    """Each quantity that can vary, with an input whose expression uses it."""
    paths = {id(part): path for path, part in parts.items()}
    for path, part in parts.items():
        for name, declaration in part.declarations.items():
            if isinstance(declaration, Input) and isinstance(value := part.given(name), Formula):
                for owner, used in (located(*source) for source in value.sources):
                    source = join(paths.get(id(owner), ""), used)
                    declared = _declaration(parts, re.sub(r"\[[\d,]+\]$", "", source))
                    if id(owner) in paths and not isinstance(declared, Parameter):
                        yield source, join(path, name)
