"""Sorts the friction elements into groups that load each other, and defines their forces for given modes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.flat import Flat, Friction
from acausal.assembly.friction_cases import blocking, immobile, redundant
from acausal.assembly.graphs import decompose
from acausal.assembly.locks import Element, Group, Lock
from acausal.assembly.solve import Definition, Loop
from acausal.language.expressions import column, dependencies, entries

SMOOTH_SPEED = 0.01
"""The speed over which smooth friction builds up."""


class Contact(NamedTuple):
    """A friction element as the mode logic sees it."""

    friction: Friction
    group: int  # Elements of one group load each other.
    prescribed: bool  # Its motion does not answer to its force, so it cannot stick.
    lock: Lock


@dataclass(frozen=True, eq=False)
class Contacts:
    contacts: list[Contact] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    limits: list[SX] = field(default_factory=list)  # The loop unknowns that are limits.
    divisors: list[SX] = field(default_factory=list)  # Zero for parameter values that need a new assembly.


def solve_friction(
    flat: Flat,
    values: np.ndarray,
    resolve: Callable[[SX], SX],
    states: SX,
    loops: Sequence[Loop],
    gain: SX,
    width: SX | None,
) -> Contacts:
    """`resolve` writes expressions in states, loop unknowns and friction forces. A `width` smooths."""
    result, frictions, count = Contacts(), flat.frictions, len(flat.frictions)
    if not count:
        return result
    forces = column(f.force for f in frictions)
    parts = resolve(column(e for f in frictions for e in (f.speed, f.acceleration, *f.sliding, *f.static)))
    bounds, unbounded = blocking(column(parts[k::6] for k in range(2, 6)), flat, values)
    still, cancelled = immobile(parts[::6], states, flat.parameters, values)
    result.divisors.extend([*unbounded, *cancelled])
    speeds, accelerations = entries(parts[::6]), entries(parts[1::6])
    limits = [entries(bounds[k * count : (k + 1) * count]) for k in range(4)]
    direct = dependencies(column(accelerations), forces)
    needs = [dependencies(column(limit), forces) for limit in limits]
    through_loops = _through_loops(column(accelerations), forces, loops)
    rows = [sorted({i, *direct[i], *(k for need in needs for k in need[i])}) for i in range(count)]
    for group, block in enumerate(decompose(rows, count).blocks):
        members = sorted(block.rows)
        own = [
            _opened(result, frictions[i], [(limits[k][i], needs[k][i]) for k in range(4)], members)
            for i in members
        ]
        if width is not None:
            for i, sides in zip(members, own, strict=True):
                result.definitions.append(_defined(frictions[i], _smooth(speeds[i] / width, *sides[:2])))
            continue
        elements = [
            Element(
                frictions[i],
                speeds[i],
                accelerations[i],
                sides,
                free=i in direct[i] and i not in still or i in through_loops[i],
                opened=any(not set(need[i]).isdisjoint(members) for need in needs),
            )
            for i, sides in zip(members, own, strict=True)
        ]
        implicit = any(set(through_loops[i]) & set(members) and i not in direct[i] for i in members)
        _solve_group(result, group, Group(elements, implicit, gain), flat, values)
    order = {f.path: i for i, f in enumerate(frictions)}
    result.contacts.sort(key=lambda contact: order[contact.friction.path])
    return result


def _defined(friction: Friction, value: SX) -> Definition:
    return Definition(friction.force, value, f"{friction.path}.force", friction.origin)


def _through_loops(accelerations: SX, forces: SX, loops: Sequence[Loop]) -> list[set[int]]:
    """For each acceleration, the forces that reach it by way of loop unknowns."""
    unknowns, residuals = column(x.symbol for x in loops), column(x.residual for x in loops)
    links, felt = dependencies(residuals, unknowns), dependencies(residuals, forces)
    reach: dict[int, set[int]] = {}
    for block in decompose(links, len(loops)).blocks:
        found = {k for i in block.rows for k in felt[i]}
        found.update(k for i in block.rows for j in links[i] for k in reach.get(j, ()))
        reach.update(dict.fromkeys(block.columns, found))
    return [set().union(*(reach[j] for j in row)) for row in dependencies(accelerations, unknowns)]


def _opened(
    result: Contacts, friction: Friction, limits: list[tuple[SX, list[int]]], members: list[int]
) -> list[SX]:
    """The four limits. One that depends on its own group's forces becomes a loop unknown."""
    done: dict[int, SX] = {}
    for limit, needs in limits:
        if limit.element_hash() not in done:
            value = limit
            if set(needs) & set(members):
                value = SX.sym(f"{friction.path}.limit")
                result.loops.append(Loop(value, value - limit, value.name(), 0.0, 1.0, str(friction.origin)))
                result.limits.append(value)
                value = casadi.fmax(value, 0)  # The solver's error may take it below zero.
            done[limit.element_hash()] = value
    forward, backward, *static = (done[limit.element_hash()] for limit, _ in limits)
    return [
        forward,
        backward,
        *(
            b if a is b or b.is_inf() else casadi.if_else(b < a, a, b)
            for a, b in zip((forward, backward), static, strict=True)
        ),
    ]


def _smooth(speed: SX, forward: SX, backward: SX) -> SX:
    if forward.is_inf() or backward.is_inf():
        # A blocked direction has no limit to saturate at, so it becomes a stiff damper.
        sign, limit = (-1, backward) if forward.is_inf() else (1, forward)
        x = sign * speed
        return sign * (limit * casadi.tanh(casadi.fmax(x, 0)) + 1e3 * casadi.fmin(x, 0))
    share = casadi.tanh(speed)
    return share * (forward if forward is backward else casadi.if_else(speed > 0, forward, backward))


def _solve_group(result: Contacts, number: int, group: Group, flat: Flat, values: np.ndarray) -> None:
    free = [i for i, e in enumerate(group.elements) if e.free]
    shared = len(free) > 1
    if shared and not group.implicit:
        shared, conditions = redundant(group.response[free, free], flat.parameters, values)
        result.divisors.extend(conditions)
    locks = group.locks(shared)
    solution = {} if group.implicit else group.solve(locks)
    for i, (e, lock) in enumerate(zip(group.elements, locks, strict=True)):
        if group.implicit:
            z = solution[i] = SX.sym(f"{e.friction.path}.force")
            result.loops.append(
                Loop(z, group.residual(i, lock, z), z.name(), 0.0, 1.0, str(e.friction.origin))
            )
        result.definitions.append(_defined(e.friction, solution[i]))
        result.contacts.append(Contact(e.friction, number, not e.free, lock))
