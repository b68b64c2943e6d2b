"""Judges a sampled trajectory by the problem as the user wrote it, with nothing smoothed."""

from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.analysis.control.plan import Plan
from acausal.analysis.control.statement import ELAPSED, SPAN, Limit, Statement, summands
from acausal.assembly.numeric import evaluate, evaluate_rows
from acausal.language import symbols
from acausal.language.expressions import column


class Sizes(NamedTuple):
    """The usual size of each atom, each constraint along the way, each other constraint, and the cost."""

    atoms: np.ndarray
    along: np.ndarray
    once: np.ndarray
    cost: np.ndarray


class Measured(NamedTuple):
    """`along` (interval x point x constraint) and `once` are excesses, as shares of each limit."""

    cost: float
    atoms: np.ndarray
    along: np.ndarray
    once: np.ndarray
    room: np.ndarray  # The mean distance from each limit, as interval x constraint, in its own unit.
    factors: np.ndarray  # The cost's derivative by each atom.
    sizes: Sizes

    @property
    def violations(self) -> np.ndarray:
        return np.nan_to_num(np.r_[self.along.max(axis=(0, 1), initial=0), self.once], nan=np.inf)


def _sides(limits: tuple[Limit, ...]) -> list[SX]:
    """The two sides of each constraint, and its largest term."""
    terms = ([*summands(limit.low), *summands(limit.high)] for limit in limits)
    bulk = column(casadi.mmax(casadi.fabs(column(own))) for own in terms)
    return [column(limit.low for limit in limits), column(limit.high for limit in limits), bulk]


def _excess(limits: tuple[Limit, ...], low: np.ndarray, high: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Relative to the limit itself, or to the quantity's `size` where the limit is zero or nearly so."""
    excess = np.where([limit.equal for limit in limits], np.abs(low - high), low - high)
    zero = [limit.low.is_zero() or limit.high.is_zero() for limit in limits]
    return excess / np.where(zero, size, np.maximum(np.minimum(np.abs(low), np.abs(high)), 0.1 * size))


class Measure:
    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        leaves, extras = column(statement.leaves.values()), column(statement.extras.values())
        atoms, objective = statement.atom_symbols, statement.objective
        self._along = casadi.Function(
            "along",
            [column([symbols.time, ELAPSED, SPAN]), leaves, extras],
            [column(atom.expression for atom in statement.atoms), *_sides(statement.along)],
        )
        terms = casadi.mmax(casadi.fabs(column(summands(objective))))
        self._once = casadi.Function(
            "once",
            [atoms, leaves, extras],
            [*_sides(statement.once), objective, terms, column([casadi.gradient(objective, atoms)])],
        )

    @np.errstate(all="ignore")  # A guess may be far from finite.
    def __call__(
        self,
        plan: Plan,
        clock: np.ndarray,
        leaves: np.ndarray,
        extras: np.ndarray,
        weights: np.ndarray,
        least: Sizes | None = None,
    ) -> Measured:
        """`clock` and `leaves` have a row for each point of each interval. `weights` integrate over one."""
        statement, shape = self.statement, (len(plan.u), len(weights))
        least = least or Sizes(*[np.array(1e-300)] * 4)
        values, low, high, bulk = (
            a.reshape(*shape, a.shape[1]) for a in evaluate_rows(self._along, clock, leaves, extras)
        )
        edges = np.r_[0, np.cumsum(plan.counts)]
        atoms, peaks, ranges = np.zeros((3, len(statement.atoms)))
        for i, atom in enumerate(statement.atoms):
            own = slice(edges[atom.first], edges[atom.last + 1])
            if atom.kind == "integral":
                atoms[i] = plan.lengths[own] @ values[own, :, i] @ weights
                peaks[i] = ranges[i] = plan.lengths[own] @ np.abs(values[own, :, i]) @ weights
            else:
                atoms[i] = values[own, :, i].flat[0 if atom.kind == "initial" else -1]
                peaks[i] = np.abs(values[: own.stop, :, i]).max()
                ranges[i] = (
                    max(np.ptp(values[..., i]), 0.01 * peaks[i]) if np.ptp(values[own, :, i]) else peaks[i]
                )
        active = np.zeros((shape[0], 1, len(statement.along)), dtype=bool)
        for k, limit in enumerate(statement.along):
            active[edges[limit.phases.start] : edges[limit.phases.stop], 0, k] = True
        *sides, largest, cost, terms, factors = evaluate(self._once, atoms, leaves[-1], extras)
        size = np.abs(np.nan_to_num(factors, posinf=0, neginf=0)) @ np.nan_to_num(ranges)
        sizes = Sizes(
            np.fmax(peaks, least.atoms),
            np.fmax(np.where(np.isfinite(bulk), bulk, 0).max(axis=(0, 1)), least.along),
            np.fmax(np.fmax(largest, evaluate(self._once, peaks, leaves[-1], extras)[2]), least.once),
            np.fmax(np.clip(np.abs(cost), 0.1 * size, size) if size else terms, least.cost),
        )
        along = np.where(active, _excess(statement.along, low, high, sizes.along), -np.inf)
        once = _excess(statement.once, sides[0], sides[1], sizes.once)
        room = np.einsum("ijk,j->ik", np.clip(high - low, 0, sizes.along), weights)
        return Measured(float(cost[0]), atoms, along, np.maximum(once, 0), room, factors, sizes)
