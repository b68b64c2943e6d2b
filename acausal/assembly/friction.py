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
from casadi import SX

from acausal.assembly.elimination import Entry, Kind, eliminate
from acausal.assembly.flat import Friction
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
    mobility: SX  # Acceleration for each unit of its own force.


@dataclass(frozen=True, eq=False)
class Contacts:
    contacts: list[Contact] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)


def solve_friction(
    frictions: Sequence[Friction],
    resolve: Callable[[SX], SX],
    loops: Sequence[Loop],
    gain: SX,
    width: SX | None,
) -> Contacts:
    """`resolve` writes expressions in states, loop unknowns and friction forces. A `width` smooths."""
    result, count = Contacts(), len(frictions)
    if not count:
        return result
    forces = column(f.force for f in frictions)
    parts = resolve(column(e for f in frictions for e in (f.speed, f.acceleration, *f.sliding, *f.static)))
    speeds, accelerations, *limits = (entries(parts[k::6]) for k in range(6))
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
        chosen = [frictions[i] for i in members]
        if width is not None:
            for f, i, (forward, backward, _, _) in zip(chosen, members, own, strict=True):
                result.definitions.append(_defined(f, _smooth(speeds[i] / width, forward, backward)))
            continue
        free = [i in direct[i] or i in through_loops[i] for i in members]
        implicit = any(set(through_loops[i]) & set(members) and i not in direct[i] for i in members)
        motion = [(speeds[i], accelerations[i]) for i in members]
        _solve_group(result, group, chosen, motion, own, free, implicit, gain)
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


def _solve_group(
    result: Contacts,
    group: int,
    frictions: list[Friction],
    motion: list[tuple[SX, SX]],
    limits: list[list[SX]],
    free: list[bool],
    implicit: bool,
    gain: SX,
) -> None:
    count, forces = len(frictions), column(f.force for f in frictions)
    accelerations = column(a for _, a in motion)
    response = -casadi.jacobian(accelerations, forces)
    implicit = implicit or casadi.depends_on(response, forces)
    if implicit:
        response = replace(response, forces, SX.zeros(count))
    mobility = [casadi.fabs(m) + 1e-30 if not m.is_zero() else SX(1) for m in entries(casadi.diag(response))]
    roots = [casadi.sqrt(m) for m in mobility]
    finite = [[side for side in sides[2:] if not side.is_inf()] or [SX(0)] for sides in limits]
    capacities = [sides[0] if sides[0] is sides[-1] else casadi.fmax(*sides) for sides in finite]
    total = sum((root * capacity for root, capacity in zip(roots, capacities, strict=True)), SX(0))
    stuck, sliding, compliances = [], [], []
    for i, f in enumerate(frictions):
        forward, backward, *static = limits[i]
        whole = (total / roots[i] if count > 1 else capacities[i]) + 1
        slack = _SLACK * whole
        share = 1 if any(side.is_inf() for side in static) else (capacities[i] + slack) / whole
        compliances.append(_COMPLIANCE * mobility[i] / share if count > 1 or implicit else SX(0))
        stuck.append(f.mode == 0 if free[i] else SX(0))
        sliding.append(
            f.mode * forward
            if forward is backward
            else casadi.if_else(f.mode > 0, forward, 0) - casadi.if_else(f.mode < 0, backward, 0)
        )
        holds = [side if side.is_inf() else side + slack for side in static]
        if all(side.is_inf() for side in holds):
            holds = [SX(1e30)] * 2  # so that the indicator stays finite
        result.contacts.append(Contact(f, group, not free[i], (holds[0], holds[1]), mobility[i]))
    if implicit:
        unknowns = [SX.sym(f"{f.path}.force") for f in frictions]
        for i, (f, z, (v, a)) in enumerate(zip(frictions, unknowns, motion, strict=True)):
            residual = casadi.if_else(
                stuck[i], (compliances[i] * z / 10 - a - gain * v) / mobility[i], z - sliding[i]
            )
            result.loops.append(Loop(z, residual, z.name(), 0.0, 1.0, str(f.origin)))
            result.definitions.append(_defined(f, z))
        return
    rows: list[dict[int, Entry]] = [{} for _ in frictions]
    for i, j, term in zip(
        *response.sparsity().get_triplet(), entries(casadi.vec(response.nz[:])), strict=True
    ):
        if i != j and free[i]:
            rows[i][j] = Entry(casadi.if_else(stuck[i], term, 0), 1.0, Kind.VARYING)
    for i, term in enumerate(entries(casadi.diag(response))):
        rows[i][i] = Entry(casadi.if_else(stuck[i], term + compliances[i], 1), 1.0, Kind.VARYING)
    unloaded = entries(replace(accelerations, forces, SX.zeros(count)))
    right = [casadi.if_else(stuck[i], unloaded[i] + gain * motion[i][0], sliding[i]) for i in range(count)]
    elimination = eliminate(rows, diagonal=True)
    solution = elimination.solve(right)
    if count > 1:
        creep = [casadi.if_else(stuck[i], compliances[i] * solution[i], 0) for i in range(count)]
        solution = elimination.solve([b + c for b, c in zip(right, creep, strict=True)])
    result.definitions.extend(_defined(f, solution[i]) for i, f in enumerate(frictions))
