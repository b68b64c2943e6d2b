"""The integrator's view of a DAE: one state vector with the discrete variables, and the event indicators."""

import functools
import itertools

import casadi
from casadi import SX

from acausal.assembly.dae import Dae
from acausal.language.expressions import Expression, column, dependencies, entries, replace, symbols_beside

LOOK_AHEAD = 1e-9
"""As a share of an interval: a hundred times the accuracy to which events are located."""
REST_SPEED = 1e-8
STRAINED = 0.5
"""The strain of a lock that fails a run: clearly less than the 1 at which its indicator fires."""
UNSETTLED = -1
"""The status of a run whose modes have no consistent choice. Lower ones name a quantity that jumped."""


class Hybrid:
    """The state `y` holds the continuous states, the discrete variables, an offset for each indicator,
    the number of transitions, the time of the last reported event, and the status.

    The status is 0 in a run, k + 1 once event k has stopped it, and negative after a fault.

    An indicator is its margin plus its offset. Each transition sets the offsets so that every indicator
    is positive and clear of zero, because CasADi sees only crossings from positive to negative.

    A minus sign on an offset marks an element that rests with next to no capacity. Opening and closing are
    events though no mode changes, so that the impulse at the closing stops its speed's derivatives.
    """

    def __init__(self, dae: Dae) -> None:
        self.dae = dae
        nx, contacts, modes = len(dae.states), len(dae.contacts), len(dae.flat.modes)
        self.discrete = slice(nx, nx + dae.d.numel())
        self.contacts = slice(nx, nx + contacts)
        self.modes = slice(self.contacts.stop, self.contacts.stop + modes)
        self.counters = slice(self.modes.stop, self.modes.stop + len(dae.events))
        self.switches = slice(self.counters.stop, self.discrete.stop)
        self.has_events = bool(dae.contacts or dae.switches or dae.events)
        self.signed_offsets = SX.sym("offset", contacts + len(dae.switches))
        self.offsets = column(
            [casadi.fabs(self.signed_offsets[:contacts, 0]), self.signed_offsets[contacts:, 0]]
        )
        self.log = SX.sym("log", 3 if self.has_events else 0)
        self.y = column([dae.x, dae.d, self.signed_offsets, self.log])
        self.size = self.y.numel()
        self.count, self.event_time, self.status = range(self.size - 3, self.size)
        self.point = [dae.t, self.y, dae.z, dae.p, dae.w]

    def function(self, name: str, outputs: list[SX], extra: tuple[SX, ...] = ()) -> casadi.Function:
        """A function of (t, y, z, p, w) and any `extra` arguments."""
        return casadi.Function(name, [*self.point, *extra], [casadi.densify(output) for output in outputs])

    def _resolved(self, items: list) -> SX:
        return self.dae.resolve(column(items))

    @functools.cached_property
    def speeds(self) -> SX:
        return self._resolved([c.friction.speed for c in self.dae.contacts])

    @functools.cached_property
    def units(self) -> SX:
        return self._resolved([c.lock.unit for c in self.dae.contacts])

    @functools.cached_property
    def arguments(self) -> SX:
        return self._resolved([switch.argument for switch in self.dae.switches])

    def at(self, expressions: list[SX], arguments: SX) -> SX:
        """The switches' own expressions, such as their margins, at the given arguments."""
        return replace(column(expressions), column(switch.probe for switch in self.dae.switches), arguments)

    @functools.cached_property
    def reserves(self) -> tuple[SX, SX]:
        """For each friction element, how much more load it holds forward, and backward."""
        locks = [contact.lock for contact in self.dae.contacts]
        both = self._resolved([x.hold[0] - x.load for x in locks] + [x.hold[1] + x.load for x in locks])
        return both[: len(locks), 0], both[len(locks) :, 0]

    @functools.cached_property
    def strains(self) -> SX:
        return self._resolved([c.lock.strain for c in self.dae.contacts])

    @functools.cached_property
    def firmness(self) -> SX:
        """That of each friction element, or 1 where it is the same throughout a run."""
        found = self._resolved([c.lock.firmness for c in self.dae.contacts])
        varying = dependencies(found, symbols_beside(found, self.dae.p))
        return column(e if row else 1 for e, row in zip(entries(found), varying, strict=True))

    @functools.cached_property
    def unchanged_grip(self) -> SX:
        """An indicator that is negative once an element at rest has opened or closed."""
        found = [SX(1)]
        for i, (contact, firmness) in enumerate(zip(self.dae.contacts, entries(self.firmness), strict=True)):
            if not firmness.is_constant():
                margin = casadi.if_else(self.signed_offsets[i] < 0, 2 - firmness, 2 * firmness - 1)
                found.append(casadi.if_else(contact.friction.mode, 1, margin))
        return casadi.fmax(casadi.mmin(column(found)), -1)

    @functools.cached_property
    def margins(self) -> SX:
        """How far each friction element, then each switch, is from changing."""
        reserves, found = entries(casadi.fmin(*self.reserves)), []
        rows = zip(self.dae.contacts, entries(self.speeds), reserves, entries(self.strains), strict=True)
        for contact, speed, reserve, strain in rows:
            mode, reserve = contact.friction.mode, casadi.if_else(strain > 1, -1, reserve)
            found.append(
                casadi.if_else(mode, mode * speed, -casadi.fabs(speed) if contact.prescribed else reserve)
            )
        return column([*found, self.at([switch.margin for switch in self.dae.switches], self.arguments)])

    @functools.cached_property
    def margin_rates(self) -> SX:
        return self.dae.rate(self.margins)

    @functools.cached_property
    def turning(self) -> list[int]:
        """The margins that could dip below zero and return within one step."""
        count = len(self.dae.contacts)
        moving = dependencies(self.arguments, column([self.dae.x, self.dae.z]))
        switches = zip(self.dae.switches, entries(self.arguments), moving, strict=True)
        return [*range(count)] + [
            count + k
            for k, (switch, argument, moves) in enumerate(switches)
            if switch.kind == "comparison" and (moves or not self.is_linear(argument))
        ]

    def is_linear(self, expression: SX) -> bool:
        variables = column([self.dae.t, self.dae.x, self.dae.z, self.dae.w])
        return not casadi.depends_on(casadi.jacobian(expression, variables), variables)

    def indicators(self, length: SX) -> SX:
        """An indicator for each margin, then a second one for each of `turning`.

        The second is also negative while the margin rises so fast that it may have been negative earlier
        in the interval. So it is negative after a step with a dip, and the search finds the dip's beginning.
        """
        first, rows = self.margins + self.offsets, self.turning
        if not rows:
            return first
        return column([first, first[rows] - length * casadi.fmax(self.margin_rates[rows], 0)])

    def undisturbed(self) -> SX:
        """Whether every mode clearly still holds, so that a jump of an input needs no transition."""
        dae = self.dae
        conditions = self._resolved([event.condition for event in dae.events])
        if dae.w.numel() and conditions.numel() and casadi.depends_on(conditions, column([dae.w, dae.z])):
            return SX(0)
        pairs = zip(dae.contacts, entries(self.speeds), strict=True)
        still = [casadi.logic_or(c.friction.mode, casadi.fabs(v) < REST_SPEED) for c, v in pairs]
        clear = (margin > 1e-4 for margin in (*entries(self.margins), self.unchanged_grip))
        return casadi.logic_all(column([*clear, *still]))

    def followed(self) -> SX:
        """Integrands that make the solver's steps follow what the indicators watch, though no state moves."""
        loads, prescribed = [], []
        for i, contact in enumerate(self.dae.contacts):
            sides, unit = zip(self.reserves, contact.lock.hold, (1, 0.4), strict=True), self.units[i]
            shares = [w * r[i] / (self.dae.resolve(hold) + unit) for r, hold, w in sides if not hold.is_inf()]
            if contact.prescribed:
                prescribed.append(self.speeds[i])
            else:  # The weights differ so that no two loads cancel.
                loads.append(casadi.if_else(contact.friction.mode, 0, (1 + i % 7 / 7) * sum(shares)))
        curved = [e for e in (*entries(self.arguments), *prescribed) if not self.is_linear(e)]
        return column([*([sum(loads)] if loads else []), *curved])

    @functools.cached_property
    def steady(self) -> list[tuple[str, SX]]:
        """What must not jump: variables under a der() that are not states, and last the invariants."""
        dae = self.dae
        states = {state.symbol.element_hash() for state in dae.states}
        named = [(path, symbol) for path, symbol in dae.continuous if symbol.element_hash() not in states]
        named += [(f"the constraint of {e.origin}", e.residual) for e in dae.invariants]
        values = self._resolved([symbol for _, symbol in named])
        causes = column([dae.w, dae.z, self.y[self.modes, 0], self.y[self.switches, 0]])
        exposed = [bool(row) for row in dependencies(values, causes)]
        if any(self.resets_states):
            exposed[len(named) - len(dae.invariants) :] = [True] * len(dae.invariants)
        return list(
            itertools.compress(zip((path for path, _ in named), entries(values), strict=True), exposed)
        )

    @functools.cached_property
    def resets_states(self) -> list[bool]:
        """For each event, whether it resets a continuous state."""
        modes = {mode.symbol.element_hash() for mode in self.dae.flat.modes}
        return [any(t.element_hash() not in modes for t, _ in event.resets) for event in self.dae.events]


def jumped(before: Expression, after: Expression) -> Expression:
    """For expressions and arrays alike."""
    return (after - before) ** 2 > 1e-12 * (1 + before**2)
