"""The forces in one group of friction elements that load each other.

A sliding element carries its limit. The stuck ones carry whatever keeps their relative speeds v at
zero: a + gain * v = 0, for accelerations a. Elements that can lock the same motion make that system
singular. A small compliance then shares the load by capacity, and one step of refinement takes the
compliance's creep out again.
"""

from typing import NamedTuple

import casadi
from casadi import SX

from acausal.assembly.elimination import Entry, Kind, eliminate
from acausal.assembly.flat import Friction
from acausal.language.expressions import column, entries, replace

_COMPLIANCE = 1e-8
_SLACK = 1e-9
_AMPLE = 1e4  # More capacity than this many times the load counts for nothing, or it would soften the others.
_FIRM = 1e-5  # From this share of the capacity on, the compliance is too small to show in an impulse.


class Element(NamedTuple):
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


class Lock(NamedTuple):
    """How an element holds."""

    stuck: SX
    compliance: SX
    hold: tuple[SX, SX]  # The loads, forward and backward, at which it breaks away.
    load: SX  # The force that it takes to stay stuck.
    mobility: SX  # Acceleration for each unit of its own force.
    unit: SX  # Loads below a billionth of this are round-off: 1, or less where the inertia is.
    firmness: SX  # Above 1 if it has the capacity to stop a speed dead.
    strain: SX  # Above 1 if its compliance gives way by more than refinement takes out.


class Group:
    """`response` is the accelerations' answer to the forces. It is `implicit` if that is not all of it."""

    def __init__(self, elements: list[Element], through_loops: bool, gain: SX) -> None:
        self.elements, self.gain = elements, gain
        self.forces, zeros = column(e.friction.force for e in elements), SX.zeros(len(elements))
        accelerations = column(e.acceleration for e in elements)
        response = -casadi.jacobian(accelerations, self.forces)
        self.implicit = through_loops or casadi.depends_on(response, self.forces)
        self.response = replace(response, self.forces, zeros) if self.implicit else response
        self.unloaded = entries(replace(accelerations, self.forces, zeros))
        own = entries(casadi.diag(self.response))
        self.mobilities = [SX(1) if m.is_zero() else casadi.fabs(m) + 1e-30 for m in own]
        self.units = [casadi.fmin(1 / m, 1) for m in self.mobilities]

    def locks(self, shared: bool) -> list[Lock]:
        """With `shared`, the elements may lock the same motion."""
        capacities = [e.capacity for e in self.elements]
        if not shared:
            return [self._lock(i, c, c + self.units[i], self.implicit) for i, c in enumerate(capacities)]
        # Forces times these roots are alike in their unit, and do not change with a gear ratio.
        roots = column(casadi.sqrt(m) for m in self.mobilities)
        least = casadi.mmax(roots * column(self.units))
        loads = casadi.fabs(self.forces if self.implicit else column(e.sliding for e in self.elements))
        load = casadi.sum1(roots * loads + casadi.fabs(column(self.unloaded)) / roots)
        counted = casadi.fmin(column(capacities), _AMPLE * (without_derivative(load) + least) / roots)
        wholes = entries((casadi.dot(roots, counted) + least) / roots)
        return [self._lock(i, c, wholes[i], True) for i, c in enumerate(entries(counted))]

    def _lock(self, i: int, capacity: SX, whole: SX, compliant: bool) -> Lock:
        """`capacity` is what the element counts for in the `whole`."""
        e, mobility, slack = self.elements[i], self.mobilities[i], _SLACK * whole
        f, share = e.friction, SX(1) if e.blocks else (capacity + slack) / whole
        forward, backward = (side if side.is_inf() else side + slack for side in e.limits[2:])
        if forward.is_inf() and backward.is_inf():
            forward = backward = SX(1e30)  # so that the indicator stays finite
        stuck, load, firmness = f.mode == 0 if e.free else SX(0), f.force, SX(1)
        if e.free and not (e.blocks or e.opened):
            # Without capacity, or anything to move, it holds nothing. While it has no load, derivatives tell.
            idle = casadi.logic_or(e.capacity == 0, mobility < 1e-29)
            stuck, load = stuck * (1 - idle), load + casadi.if_else(idle, f.acceleration / mobility, 0)
            firmness = share / _FIRM
        compliance, strain = _COMPLIANCE * mobility / share if compliant else SX(0), SX(0)
        if compliant and not self.implicit:
            # What is left is the compliance times the refinement's step, whose square is about the error.
            allowed = 1e-4 + compliance * (0.03 * casadi.fabs(f.force) + 1e-6 * whole)
            strain = stuck * casadi.fabs(e.acceleration + self.gain * e.speed) / allowed
        return Lock(stuck, compliance, (forward, backward), load, mobility, self.units[i], firmness, strain)

    def residual(self, i: int, lock: Lock, force: SX) -> SX:
        """For a force of an implicit group."""
        e = self.elements[i]
        held = (lock.compliance * force / 10 - e.acceleration - self.gain * e.speed) / lock.mobility
        return casadi.if_else(lock.stuck, held, force - e.sliding)

    def solve(self, locks: list[Lock]) -> dict[int, SX]:
        """The forces of a group whose accelerations are linear in them."""
        elements, response = self.elements, self.response
        rows: list[dict[int, Entry]] = [{} for _ in elements]
        terms = zip(*response.sparsity().get_triplet(), entries(casadi.vec(response.nz[:])), strict=True)
        for i, j, term in terms:
            if i != j and elements[i].free:
                rows[i][j] = Entry(casadi.if_else(locks[i].stuck, term, 0), 1.0, Kind.VARYING)
        for i, (term, lock) in enumerate(zip(entries(casadi.diag(response)), locks, strict=True)):
            rows[i][i] = Entry(casadi.if_else(lock.stuck, term + lock.compliance, 1), 1.0, Kind.VARYING)
        right = [
            casadi.if_else(lock.stuck, a + self.gain * e.speed, e.sliding)
            for e, lock, a in zip(elements, locks, self.unloaded, strict=True)
        ]
        elimination = eliminate(rows, diagonal=True)
        solution = elimination.solve(right)
        if all(lock.compliance.is_zero() for lock in locks):
            return solution
        creep = [casadi.if_else(lock.stuck, lock.compliance * solution[i], 0) for i, lock in enumerate(locks)]
        return elimination.solve([b + c for b, c in zip(right, creep, strict=True)])


def without_derivative(value: SX) -> SX:
    return casadi.floor(value * 2.0**100) / 2.0**100
