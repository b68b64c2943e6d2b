"""Solves for the friction forces, given each element's mode.

A sliding element carries its limit. The stuck ones carry whatever keeps their relative speeds v at
zero: a + gain * v = 0, for accelerations a. Elements that lock the same motion make that system
singular. A small compliance then shares the load by capacity, and one step of refinement takes the
compliance's creep out again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.elimination import Entry, Kind, eliminate
from acausal.assembly.flat import Flat, Friction
from acausal.assembly.friction_cases import blocking, immobile
from acausal.assembly.graphs import decompose
from acausal.assembly.solve import Definition, Loop
from acausal.language.expressions import column, dependencies, entries, replace

SMOOTH_SPEED = 0.01
"""The speed over which smooth friction builds up."""
_COMPLIANCE = 1e-8
_SLACK = 1e-9


class Contact(NamedTuple):
    """A friction element as the mode logic sees it. `hold` is the load at which it breaks away."""

    friction: Friction
    group: int  # Elements of one group load each other.
    prescribed: bool  # Its motion does not answer to its force, so it cannot stick.
    hold: tuple[SX, SX]
    load: SX  # The force that it takes to stay stuck.
    mobility: SX  # Acceleration for each unit of its own force.
    unit: SX  # Loads below a billionth of this are round-off: 1, or less where the inertia is.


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
            _Element(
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
        _solve_group(result, group, elements, implicit, gain)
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


class _Element(NamedTuple):
    """A friction element in its group, with resolved expressions."""

    friction: Friction
    speed: SX
    acceleration: SX
    limits: list[SX]  # Sliding forward and backward, then static.
    free: bool  # Its motion answers to its force.
    opened: bool  # A limit is a loop unknown.

    @property
    def blocks(self) -> bool:
        return any(side.is_inf() for side in self.limits[2:])

    @property
    def capacity(self) -> SX:
        sides = [side for side in self.limits[2:] if not side.is_inf()] or [SX(0)]
        return sides[0] if sides[0] is sides[-1] else casadi.fmax(*sides)

    @property
    def sliding(self) -> SX:
        mode, (forward, backward) = self.friction.mode, self.limits[:2]
        if forward is backward:
            return mode * forward
        return casadi.if_else(mode > 0, forward, 0) - casadi.if_else(mode < 0, backward, 0)


class _Lock(NamedTuple):
    stuck: SX
    compliance: SX
    mobility: SX


def _solve_group(result: Contacts, group: int, elements: list[_Element], implicit: bool, gain: SX) -> None:
    forces = column(e.friction.force for e in elements)
    response = -casadi.jacobian(column(e.acceleration for e in elements), forces)
    implicit = implicit or casadi.depends_on(response, forces)
    if implicit:
        response = replace(response, forces, SX.zeros(len(elements)))
    locks = _locks(result, group, elements, entries(casadi.diag(response)), implicit)
    if not implicit:
        solution = _forces(elements, locks, response, gain)
        result.definitions.extend(_defined(e.friction, solution[i]) for i, e in enumerate(elements))
        return
    for e, lock in zip(elements, locks, strict=True):
        z = SX.sym(f"{e.friction.path}.force")
        held = (lock.compliance * z / 10 - e.acceleration - gain * e.speed) / lock.mobility
        residual = casadi.if_else(lock.stuck, held, z - e.sliding)
        result.loops.append(Loop(z, residual, z.name(), 0.0, 1.0, str(e.friction.origin)))
        result.definitions.append(_defined(e.friction, z))


def _locks(
    result: Contacts, group: int, elements: list[_Element], own: list[SX], implicit: bool
) -> list[_Lock]:
    """How each element holds, given the acceleration that its `own` force causes. Also adds its contact."""
    mobilities = [casadi.fabs(m) + 1e-30 if not m.is_zero() else SX(1) for m in own]
    roots, capacities = [casadi.sqrt(m) for m in mobilities], [e.capacity for e in elements]
    total = sum((root * capacity for root, capacity in zip(roots, capacities, strict=True)), SX(0))
    units = [casadi.fmin(1 / m, 1) for m in mobilities]
    total += casadi.mmax(column(root * unit for root, unit in zip(roots, units, strict=True)))
    alone, locks = len(elements) == 1, []
    for e, mobility, root, capacity, unit in zip(elements, mobilities, roots, capacities, units, strict=True):
        f, whole = e.friction, capacity + unit if alone else total / root
        slack = _SLACK * whole
        share = 1 if e.blocks else (capacity + slack) / whole
        holds = [side if side.is_inf() else side + slack for side in e.limits[2:]]
        if all(side.is_inf() for side in holds):
            holds = [SX(1e30)] * 2  # so that the indicator stays finite
        stuck, load = f.mode == 0 if e.free else SX(0), f.force
        if e.free and not (e.blocks or e.opened):
            # Without capacity, or anything to move, it holds nothing. While it has no load, derivatives tell.
            idle = casadi.logic_or(capacity == 0, mobility < 1e-29)
            stuck, load = stuck * (1 - idle), load + casadi.if_else(idle, f.acceleration / mobility, 0)
        result.contacts.append(Contact(f, group, not e.free, (holds[0], holds[1]), load, mobility, unit))
        locks.append(
            _Lock(stuck, SX(0) if alone and not implicit else _COMPLIANCE * mobility / share, mobility)
        )
    return locks


def _forces(elements: list[_Element], locks: list[_Lock], response: SX, gain: SX) -> dict[int, SX]:
    """The forces of a group whose accelerations are linear in them."""
    rows: list[dict[int, Entry]] = [{} for _ in elements]
    terms = zip(*response.sparsity().get_triplet(), entries(casadi.vec(response.nz[:])), strict=True)
    for i, j, term in terms:
        if i != j and elements[i].free:
            rows[i][j] = Entry(casadi.if_else(locks[i].stuck, term, 0), 1.0, Kind.VARYING)
    for i, (term, lock) in enumerate(zip(entries(casadi.diag(response)), locks, strict=True)):
        rows[i][i] = Entry(casadi.if_else(lock.stuck, term + lock.compliance, 1), 1.0, Kind.VARYING)
    forces = column(e.friction.force for e in elements)
    unloaded = entries(replace(column(e.acceleration for e in elements), forces, SX.zeros(len(elements))))
    right = [
        casadi.if_else(lock.stuck, a + gain * e.speed, e.sliding)
        for e, lock, a in zip(elements, locks, unloaded, strict=True)
    ]
    elimination = eliminate(rows, diagonal=True)
    solution = elimination.solve(right)
    if len(elements) == 1:
        return solution
    creep = [casadi.if_else(lock.stuck, lock.compliance * solution[i], 0) for i, lock in enumerate(locks)]
    return elimination.solve([b + c for b, c in zip(right, creep, strict=True)])
