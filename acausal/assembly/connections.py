"""Connections become equations: joined ports share their potentials, and their flows sum to zero."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from casadi import SX

from acausal.assembly.flat import Equation
from acausal.assembly.graphs import Sets
from acausal.errors import ModelError, listing
from acausal.language.component import Component
from acausal.language.declarations import Input, Output, Variable
from acausal.language.expressions import add, subtract
from acausal.language.origin import Origin, join
from acausal.language.ports import Port
from acausal.language.system import Connection, System, check_kinds

_ZERO = SX(0)
Side = tuple[str, bool]  # A port's path, and whether it is seen from inside its own system.


@dataclass
class Wiring:
    equations: list[Equation] = field(default_factory=list)
    joined: set[str] = field(default_factory=set)  # Ports connected from outside.
    passed: set[str] = field(default_factory=set)  # Systems' own ports that are connected inside.
    reached: set[str] = field(default_factory=set)  # Parts that a connection from outside reaches into.
    fed: dict[str, Connection] = field(default_factory=dict)  # Signals that a connection drives.


def wire(parts: Mapping[str, Component]) -> Wiring:
    wiring, nodes = Wiring(), Sets[Side]()
    sources: dict[str, str] = {}
    ports: dict[Side, tuple[Port, Origin]] = {}
    for path, part in parts.items():
        for name, declaration in part.declarations.items():
            if isinstance(declaration, Port):
                ports[join(path, name), False] = getattr(part, name), part._origin._replace(path=path)
    for path, system in parts.items():
        for names, connection in system._connections.items() if isinstance(system, System) else ():
            origin = connection.origin._replace(path=path)
            ends = {join(path, name): _end(parts, path, name, origin, wiring) for name in names}
            check_kinds({full: end for full, (end, _, _) in ends.items()}, origin)
            if isinstance(next(iter(ends.values()))[0], Port):
                sides = [(full, inside) for full, (_, _, inside) in ends.items()]
                for side in sides:
                    ports[side] = ends[side[0]][0], origin
                    nodes.join(sides[0], side)
                wiring.joined.update(full for full, inside in sides if not inside)
                wiring.passed.update(full for full, inside in sides if inside)
            else:
                _feed(ends, Connection(origin, connection.moment), sources, wiring)
    members: dict[Side, list[Side]] = {}
    for side in ports:
        members.setdefault(nodes.find(side)[0], []).append(side)
    for sides in members.values():
        first, origin = ports[sides[0]]
        for name in first.potentials():
            shared, *others = (getattr(ports[side][0], name) for side in sides)
            for side, other in zip(sides[1:], others, strict=True):
                alias = other, shared, 1
                wiring.equations.append(
                    Equation(subtract(other, shared), ports[side][1], "connection", alias=alias)
                )
        for name in first.flows():
            flows, total = [getattr(ports[side][0], name) for side in sides], _ZERO
            for side, flow in zip(sides, flows, strict=True):
                total = (subtract if side[1] else add)(total, flow)
            pair = (flows[0], flows[1], -1 if sides[0][1] == sides[1][1] else 1) if len(sides) == 2 else None
            wiring.equations.append(Equation(total, origin, "connection", alias=pair))
    return wiring


def _end(parts: Mapping[str, Component], system: str, name: str, origin: Origin, wiring: Wiring) -> tuple:
    """The port or symbol at one end of a connection, its declaration, and whether it is the system's own."""
    steps, owner = name.split("."), system
    while len(steps) > 1 and join(owner, steps[0]) in parts:
        owner = join(owner, steps.pop(0))
        wiring.reached.add(owner)
    declaration = parts[owner].declarations.get(steps[0])
    end: Any = getattr(parts[owner], steps[0]) if isinstance(declaration, Port | Variable | Input) else None
    if isinstance(declaration, Port) and steps[1:]:
        declaration, end = declaration.variables().get(steps[1]), getattr(end, steps[1], None)
    if end is None:
        raise ModelError(
            f"The connection at {origin.place} names {join(system, name)}, which is not a port or signal of "
            "the system. If its part was replaced or removed, disconnect() the old part first."
        )
    return end, declaration, owner == system


def _feed(ends: dict[str, tuple], connection: Connection, sources: dict[str, str], wiring: Wiring) -> None:
    # Seen from inside, a system's own input is a source and its own output takes a signal.
    sinks = [
        path for path, (_, kind, inside) in ends.items() if isinstance(kind, Output if inside else Input)
    ]
    drivers = [path for path in ends if path not in sinks]
    place = connection.origin.place
    if len(drivers) != 1:
        found = f"{listing(drivers)} are all sources" if drivers else f"{listing(sinks)} are all inputs"
        raise ModelError(f"The connection at {place} needs exactly one output, but {found}.")
    for sink in sinks:
        if sources.setdefault(sink, drivers[0]) != drivers[0]:
            raise ModelError(
                f"{sink} is fed by both {sources[sink]} ({wiring.fed[sink].origin.place}) and {drivers[0]} "
                f"({place}). Use disconnect() on the input before connecting it anew."
            )
        if sink not in wiring.fed:
            residual = subtract(ends[sink][0], ends[drivers[0]][0])
            wiring.equations.append(Equation(residual, connection.origin, "connection"))
        wiring.fed[sink] = max(connection, wiring.fed.get(sink, connection), key=lambda c: c.moment)
