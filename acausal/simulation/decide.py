"""Decides every discrete variable from the continuous state, in rounds, until all agree.

One round does the first of these that is due: a Newton step on the loop unknowns; updating
switches, and restarting friction elements whose speed is new; releasing or re-sticking one friction
element of each group; firing events.
"""

from collections import Counter
from typing import NamedTuple

import casadi
from casadi import MX, SX

from acausal.language.expressions import Expression, column, entries
from acausal.simulation.hybrid import LOOK_AHEAD, REST_SPEED, Hybrid
from acausal.simulation.roundoff import term_sizes

_FAN = 4
_FAIR_PIVOTS = 16


class Memory(NamedTuple):
    """What one round hands to the next, beside y and z."""

    active: Expression  # 1 while more rounds are needed.
    nearly: Expression  # 1 if the last Newton step was small enough to make this one's start exact.
    pivots: Expression
    was_reset: Expression
    fired: Expression  # For each switch: 1 if its indicator caused this transition.
    speeds: Expression  # For each friction element: its speed when it was last restarted.
    resting: Expression
    step: Expression  # The last Newton step, if it may still be taken back.
    misfit: Expression  # The size of the loops' residuals before that step.
    pending: Expression  # For each event: 1 if it has fired and its resets are yet to be made.


def memory_sizes(hybrid: Hybrid) -> list[int]:
    dae = hybrid.dae
    contacts = len(dae.contacts)
    return [1, 1, 1, 1, len(dae.switches), contacts, contacts, len(dae.loops), 1, len(dae.events)]


def newton_step(hybrid: Hybrid) -> SX:
    dae = hybrid.dae
    return -casadi.solve(casadi.jacobian(dae.alg, dae.z), dae.alg) if dae.loops else SX(0, 1)


def after_resets(hybrid: Hybrid, pending: SX, states_too: bool) -> SX:
    """y after the pending events' resets, each computed from the values before any of them."""
    dae, y = hybrid.dae, entries(hybrid.y)
    places = {symbol.element_hash(): i for i, symbol in enumerate(y)}
    resets = [(k, *pair) for k, event in enumerate(dae.events) for pair in event.resets]
    resolved = entries(dae.resolve(column(e for _, *pair in resets for e in pair)))
    for (k, _, _), target, value in zip(resets, resolved[::2], resolved[1::2], strict=True):
        if target.is_op(casadi.OP_NEG):
            target, value = target.dep(0), -value
        i = places[target.element_hash()]
        if i >= len(dae.states):
            y[i] = casadi.if_else(pending[k], casadi.floor(value + 0.5), y[i])
        elif states_too:
            y[i] = casadi.if_else(pending[k], value, y[i])
    for k, event in enumerate(dae.events):
        if event.stops:
            y[hybrid.status] = casadi.if_else(pending[k], k + 1, y[hybrid.status])
    return column(y)


def decide(hybrid: Hybrid) -> casadi.Function:
    """(t, y, z, p, w, length, look, memory) -> (y, z, memory). It has no derivatives.

    `length` is the interval's. With `look` set, switches take the values they will have in a moment.
    """
    dae = hybrid.dae
    length, look = SX.sym("length"), SX.sym("look")
    memory = Memory(*(SX.sym(name, n) for name, n in zip(Memory._fields, memory_sizes(hybrid), strict=True)))
    y, z, following = _Round(hybrid, length, look, memory).result()
    changing, fixed = column([*memory, hybrid.y, dae.z]), column([dae.t, dae.p, dae.w, length, look])
    loop = casadi.Function("round", [changing, fixed], [casadi.cse(column([*following, y, z]))])
    group = max(Counter(contact.group for contact in dae.contacts).values(), default=0)
    state, constants = MX.sym("state", changing.numel()), MX.sym("constants", fixed.numel())
    idle = casadi.Function("idle", [state, constants], [state])
    rounds = 1
    while rounds < (60 + 8 * group + 2 * len(dae.events)) * (4 if dae.loops else 1):
        # A loop that ends early: each level runs the one below a few times, unless the work is done.
        guarded, result = casadi.Function.if_else("guarded", loop, idle), state
        for _ in range(_FAN):
            result = guarded(result[0], result, constants)
        loop, rounds = casadi.Function("rounds", [state, constants], [result]), rounds * _FAN
    inputs = [MX.sym("input", s.numel()) for s in (*hybrid.point, length, look, column(memory))]
    t, y0, z0, p, w, span, ahead, carried = inputs
    result = loop(casadi.vertcat(carried, y0, z0), casadi.vertcat(t, p, w, span, ahead))
    cuts = [0, carried.numel(), carried.numel() + hybrid.size, result.numel()]
    carried, y0, z0 = casadi.vertsplit(result, cuts)
    options = {"is_diff_in": [False] * len(inputs), "is_diff_out": [False] * 3}
    return casadi.Function("decide", inputs, [y0, z0, carried], options)


def _either(flags: SX) -> SX:
    return casadi.sum1(flags) > 0 if flags.numel() else SX(0)


def _where(condition: SX, a: Expression, b: Expression) -> SX:
    """An entry-by-entry choice that also takes empty columns."""
    empty = any(isinstance(e, SX) and not e.numel() for e in (condition, a, b))
    return SX(0, 1) if empty else casadi.if_else(condition, a, b)


class _Round:
    def __init__(self, hybrid: Hybrid, length: SX, look: SX, memory: Memory) -> None:
        self.hybrid, self.dae, self.memory, self.look = hybrid, hybrid.dae, memory, look
        self.moment = LOOK_AHEAD * length
        dae = hybrid.dae
        frictions = [c.friction for c in dae.contacts]
        self.modes = column(f.mode for f in frictions)
        self.accelerations = dae.resolve(column(f.acceleration for f in frictions))
        self.forces = dae.resolve(column(f.force for f in frictions))
        count = len(frictions)
        # Elements that share a load do so through a small compliance, which magnifies round-off.
        groups = Counter(contact.group for contact in dae.contacts)
        noise = column(1e-7 if groups[contact.group] > 1 else 1e-9 for contact in dae.contacts)
        sizes = dae.resolve(column(switch.size for switch in dae.switches))
        # A run can rest on a corner, where the stiff method's noise must not count as crossing it.
        least = (100 if dae.kinks else 1) * column(
            [*(s.nominal for s in dae.states), *(z.nominal for z in dae.loops)]
        )
        sizes += 0.01 * term_sizes(hybrid.arguments, column([dae.x, dae.z]), least)
        self.floors = floors = column(
            [
                _where(self.modes, REST_SPEED, noise * casadi.fabs(self.forces) + 1e-9 * hybrid.units),
                1e-12 * (sizes + 1e-3),
            ]
        )
        floors[[i for i, c in enumerate(dae.contacts) if c.prescribed], 0] = REST_SPEED
        speed = casadi.fabs(hybrid.margin_rates)
        self.bands = floors + self.moment * _where(speed < 1e100, speed, 0)
        self.of_switches = slice(count, count + len(dae.switches))

    def result(self) -> tuple[SX, SX, Memory]:
        hybrid, dae, memory = self.hybrid, self.dae, self.memory
        error, step, revocable, misfit = self._loop_step()
        ready = casadi.logic_or(error <= 1e-13, casadi.logic_and(memory.nearly, error <= 1e-7))

        switches, old_switches = self._switches(), hybrid.y[hybrid.switches, 0]
        fresh, resting, restarted = self._restarts()
        # A switch can also make the loops solvable, so it need not wait for a Newton step that failed.
        stuck_on_nan = casadi.logic_not(casadi.logic_or(error < 1e100, _either(revocable != 0)))
        switching = casadi.logic_and(casadi.logic_or(ready, stuck_on_nan), _either(switches != old_switches))
        restarting = casadi.logic_and(ready, _either(restarted != self.modes))
        calm = ready * casadi.logic_not(casadi.logic_or(switching, restarting))
        pivoted = self._pivots(resting)
        pivoting = calm * _either(pivoted != self.modes)
        calm = calm * casadi.logic_not(pivoting)

        counters = hybrid.y[hybrid.counters, 0]
        holds, held = dae.resolve(column(e.condition for e in dae.events)) != 0, casadi.fmod(counters, 2)
        pending = _where(calm, holds * (1 - held), 0 * counters)
        leaving = _either(pending * column(map(float, hybrid.resets_states)))
        firing = _either(pending) * (1 - leaving)

        y = after_resets(hybrid, _where(firing, pending, 0 * pending), states_too=False)
        y[hybrid.switches, 0] = _where(switching, switches, old_switches)
        y[hybrid.contacts, 0] = _where(pivoting, pivoted, _where(ready, restarted, self.modes))
        y[hybrid.counters, 0] = counters + _where(calm, holds != held, 0 * counters)
        least = self.floors + self.bands / 1000
        offsets = casadi.fmax(_where(hybrid.margin_rates < 0, self.bands, least) - hybrid.margins, least)
        offsets[: len(dae.contacts), 0] *= _where((self.modes == 0) * (hybrid.firmness < 1), -1, 1)
        # Offsets change only at the end: until then they tell a crossing from what was let pass before.
        y[hybrid.discrete.stop : hybrid.count, 0] = _where(
            calm * (1 - _either(pending)), offsets, hybrid.signed_offsets
        )
        changed = switching + restarting + pivoting + firing > 0
        following = Memory(
            active=1 - calm * (1 - firing),
            nearly=casadi.logic_and(error <= 1e-7, casadi.logic_not(changed)),
            pivots=memory.pivots + pivoting,
            was_reset=memory.was_reset * (1 - ready),
            fired=memory.fired * (1 - ready),
            speeds=_where(ready * fresh, hybrid.speeds, memory.speeds),
            resting=_where(ready, resting, memory.resting),
            step=_where(changed, 0 * dae.z, revocable),
            misfit=misfit,
            pending=pending * leaving,
        )
        return y, dae.z + _where(stuck_on_nan, 0 * dae.z, step), following

    def _loop_step(self) -> tuple[SX, SX, SX, SX]:
        """How far z is from the solution, the step to take, and the next round's `step` and `misfit`.

        A Newton step that made the residuals worse is halved. A friction limit that raises its own load
        would send Newton's method the wrong way, so there the limits take the values that they ask for.
        """
        dae, memory = self.dae, self.memory
        if not dae.loops:
            return SX(0), SX(0, 1), SX(0, 1), SX(0)
        newton, misfit = newton_step(self.hybrid), casadi.sumsqr(dae.alg)
        scale = casadi.fabs(dae.z) + column(loop.nominal for loop in dae.loops)
        limits = {symbol.element_hash() for symbol in dae.limits}
        is_limit = column(float(loop.symbol.element_hash() in limits) for loop in dae.loops)
        asked = _where(is_limit, -dae.alg, 0)
        # Limits that share a load in proportion to themselves have many solutions, so residuals count there.
        error = casadi.sum1(casadi.fabs(_where(is_limit, asked, newton)) / scale)
        far = casadi.logic_not(error <= 1e-7)
        misled = far * (casadi.dot(asked, newton) < 0)
        worse = (
            far
            * casadi.logic_not(misfit <= memory.misfit)
            * (casadi.sum1(casadi.fabs(memory.step) / scale) > 1e-2)
        )
        step = _where(worse, -memory.step / 2, _where(misled, asked, newton))
        revocable = _where(worse, -step, _where((error < 1e100) * (1 - misled), newton, 0 * dae.z))
        return error, step, revocable, _where(worse, memory.misfit, misfit)

    def _switches(self) -> SX:
        hybrid, memory, rows = self.hybrid, self.memory, self.of_switches
        switches, arguments = self.dae.switches, hybrid.arguments
        if not switches:
            return SX(0, 1)
        margins, offsets, bands = hybrid.margins[rows], hybrid.offsets[rows], self.bands[rows]
        rates = self.dae.rate(arguments)
        outward = -casadi.sign(hybrid.at([casadi.gradient(s.margin, s.probe) for s in switches], arguments))
        fired = memory.fired * (margins + offsets <= bands)
        # After a reset, such as a bounce, an argument that is still at its threshold may be heading back.
        turned = memory.was_reset * (casadi.fabs(margins) <= offsets + 2 * bands) * (outward * rates > 0)
        pushed = casadi.logic_or(fired, turned)
        # One that merely crosses at the same time as another waits for its own event, and own derivative.
        due = pushed + self.look * (1 - memory.was_reset) + (margins + offsets < -bands) + (rates == 0) > 0
        ahead = _where(self.look * (casadi.fabs(rates) < 1e100), self.moment * rates, 0)
        probes = arguments + _where(pushed, outward * (casadi.fabs(margins) + bands), ahead)
        due = due * (casadi.fabs(probes) < 1e300)
        return _where(due, hybrid.at([s.locate for s in switches], probes), hybrid.y[hybrid.switches, 0])

    def _restarts(self) -> tuple[SX, SX, SX]:
        """Which elements have a new speed, which are at rest, and the modes to start from."""
        speeds, count = self.hybrid.speeds, len(self.dae.contacts)
        size = casadi.fabs(speeds)
        fresh = casadi.fabs(speeds - self.memory.speeds) > 1e-9 * (1 + size)
        near = (
            10 * REST_SPEED
            + 2 * self.hybrid.offsets[:count, 0]
            + self.moment * casadi.fabs(self.accelerations)
        )
        band = _where(self.modes, near, 1e-5 * (1 - self.look) + 10 * REST_SPEED)
        prescribed = column(float(c.prescribed) for c in self.dae.contacts)
        resting = _where(fresh, size < _where(prescribed, REST_SPEED / 2, band), self.memory.resting)
        return fresh, resting, _where(fresh, (1 - resting) * casadi.sign(speeds), self.modes)

    def _pivots(self, resting: SX) -> SX:
        """The modes with one violation of each group put right: the worst at first, which does not depend
        on the parts' order, and then the first, which is sure to end."""
        dae, modes = self.dae, entries(self.modes)
        forward, backward = self.hybrid.reserves
        mobilities = dae.resolve(column(c.lock.mobility for c in dae.contacts))
        loads = mobilities * casadi.fabs(self.forces)
        # Stopping what is left of the speed is the impulse's job, and no reason to slide on.
        reserves = casadi.fmin(forward, backward) + 2 * casadi.fabs(self.hybrid.speeds) / mobilities
        groups: dict[int, list[tuple[int, SX, SX]]] = {}
        for i, contact in enumerate(dae.contacts):
            if not contact.prescribed:
                overload = -reserves[i] / (casadi.fabs(self.forces[i]) + 1e-300)
                against = -modes[i] * self.accelerations[i] > 1e-8 * loads[i] + 1e-9
                violation = resting[i] * casadi.if_else(modes[i], against, casadi.fmax(overload, 0))
                violation = casadi.if_else(self.memory.pivots < _FAIR_PIVOTS, violation, violation > 0)
                better = casadi.if_else(modes[i], 0, casadi.if_else(forward[i] < backward[i], 1, -1))
                groups.setdefault(contact.group, []).append((i, violation, better))
        for members in groups.values():
            worst, open_ = casadi.mmax(column(v for _, v, _ in members)), SX(1)
            for i, violation, better in members:
                chosen = open_ * (violation > 0) * (violation >= worst)
                modes[i], open_ = casadi.if_else(chosen, better, modes[i]), open_ - chosen
        return column(modes)
