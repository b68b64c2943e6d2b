"""Connections become equations: joined ports share their potentials, and their flows sum to zero."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from acausal.assembly.flat import Equation
from acausal.assembly.graphs import Sets
from acausal.errors import ModelError, listing
from acausal.language.component import Component
from acausal.language.connection import Connection, check_kinds
from acausal.language.declarations import Input, Mode, Output, Parameter, Variable
from acausal.language.expressions import add, negate, subtract
from acausal.language.origin import Origin, join
from acausal.language.ports import Port
from acausal.language.tree import connections, made_at, ports_of
from acausal.language.units import check_scale

Side = tuple[str, bool]  # A port's path, and whether it is seen from inside its own system.


@dataclass
class Wiring:
    equations: list[Equation] = field(default_factory=list)
    joined: set[str] = field(default_factory=set)  # Ports connected from outside.
    passed: set[str] = field(default_factory=set)  # Systems' own ports that are connected inside.
    reached: set[str] = field(default_factory=set)  # Parts that a connection from outside reaches into.
    fed: dict[str, Connection] = field(default_factory=dict)  # Signals that a connection drives.


class _End(NamedTuple):
    """One end of a connection. It is `inside` if it is the connecting system's own."""

    path: str
    value: Any  # A port or a symbol.
    declaration: Any
    inside: bool


def wire(parts: Mapping[str, Component]) -> Wiring:
    wiring, nodes = Wiring(), Sets[Side]()
    sources: dict[str, str] = {}
    ports: dict[Side, tuple[Port, Origin]] = {}
    for path, part in parts.items():
        origin = made_at(part, path)
        for port in ports_of(part):
            ports[join(path, port.name), False] = port, origin
    for path, system in parts.items():
        for names, connection in connections(system).items():
            origin = connection.origin.of(path)
            ends = [_end(parts, path, name, origin, wiring) for name in dict.fromkeys(names)]
            check_kinds([end.path for end in ends], [end.value for end in ends], origin)
            if not isinstance(ends[0].value, Port):
                _feed(ends, Connection(origin, connection.moment), sources, wiring)
                continue
            first = ends[0].path, ends[0].inside
            for full, port, _, inside in ends:
                ports[full, inside] = port, origin
                nodes.join(first, (full, inside))
                (wiring.passed if inside else wiring.joined).add(full)
    members: dict[Side, list[tuple[str, bool, Port, Origin]]] = {}
    for side, found in ports.items():
        members.setdefault(nodes.find(side)[0], []).append((*side, *found))
    for node in members.values():
        wiring.equations += _node_equations(node)
    return wiring


def _node_equations(node: list[tuple[str, bool, Port, Origin]]) -> Iterator[Equation]:
    """The laws of joined ports, each given with its side and the connection that names it."""
    (first_path, first_inside, first, first_origin), *others = node
    for name in first.potentials():
        shared = getattr(first, name)
        for path, _, port, origin in others:
            alias = f"{path}.{name}", f"{first_path}.{name}", 1
            yield Equation(subtract(getattr(port, name), shared), origin, "connection", True, alias)
    for name in first.flows():
        total, pair = negate(getattr(first, name)) if first_inside else getattr(first, name), None
        for path, inside, port, _ in others:
            total = (subtract if inside else add)(total, getattr(port, name))
            if len(others) == 1:
                pair = f"{first_path}.{name}", f"{path}.{name}", -1 if inside == first_inside else 1
        yield Equation(total, first_origin, "connection", True, pair)


def _end(parts: Mapping[str, Component], system: str, name: str, origin: Origin, wiring: Wiring) -> _End:
    steps, owner = name.split("."), system
    while len(steps) > 1 and (inner := join(owner, steps[0])) in parts:
        owner, steps = inner, steps[1:]
        wiring.reached.add(owner)
    declaration = parts[owner].declarations.get(steps[0])
    end: Any = getattr(parts[owner], steps[0]) if isinstance(declaration, (Port, Variable, Input)) else None
    if isinstance(declaration, Port) and steps[1:]:
        declaration, end = declaration.variables().get(steps[1]), getattr(end, steps[1], None)
    if isinstance(declaration, Parameter):
        raise ModelError(
            f"The connection at {origin.place} names {join(system, name)}, which is a parameter. Assign it "
            "to the input instead."
        )
    if end is None:
        raise ModelError(
            f"The connection at {origin.place} names {join(system, name)}, which is not a port or signal of "
            "the system. If its part was replaced or removed, disconnect() the old part first."
        )
    return _End(join(system, name), end, declaration, owner == system)


def _feed(ends: list[_End], connection: Connection, sources: dict[str, str], wiring: Wiring) -> None:
    # Seen from inside, a system's own input is a source and its own output takes a signal.
    sinks = {e.path: e for e in ends if isinstance(e.declaration, Output if e.inside else Input)}
    drivers = {e.path: e for e in ends if e.path not in sinks}
    place = connection.origin.place
    if len(drivers) != 1:
        found = f"{listing(drivers)} are all sources" if drivers else f"{listing(sinks)} are all inputs"
        raise ModelError(f"The connection at {place} needs exactly one output, but {found}.")
    (driver,) = drivers.values()
    for sink, end in sinks.items():
        if sources.setdefault(sink, driver.path) != driver.path:
            raise ModelError(
                f"{sink} is fed by both {sources[sink]} ({wiring.fed[sink].origin.place}) and {driver.path} "
                f"({place}). Use disconnect() on the input before connecting it anew."
            )
        if sink not in wiring.fed:
            check_scale(driver.path, driver.declaration.unit, sink, end.declaration.unit)
            alias = None if isinstance(driver.declaration, Mode) else (sink, driver.path, 1)
            residual = subtract(end.value, driver.value)
            wiring.equations.append(Equation(residual, connection.origin, "connection", True, alias))
        wiring.fed[sink] = max(connection, wiring.fed.get(sink, connection), key=lambda c: c.moment)
