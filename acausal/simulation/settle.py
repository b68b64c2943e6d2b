"""The transition at an event: discrete decisions, with the jumps of the states between them."""

import casadi
from casadi import MX, SX

from acausal.language.expressions import column, entries, replace
from acausal.simulation.decide import Memory, after_resets, decide, memory_sizes, newton_step
from acausal.simulation.hybrid import STRAINED, UNSETTLED, Hybrid, jumped

MAX_RESETS = 3
"""How many resets of continuous states may set each other off in one instant."""


class Settler:
    """`function` maps (t, y, z, p, w, length, look, elapsed, fired) to y and z after a transition.

    The derivatives of the states are exact. z has none: the integrator makes it consistent.
    """

    def __init__(self, hybrid: Hybrid) -> None:
        self.hybrid, dae = hybrid, hybrid.dae
        self._newton = hybrid.function("newton", [dae.z + newton_step(hybrid)])
        t, y, z, p, w = (MX.sym(name, s.numel()) for name, s in zip("tyzpw", hybrid.point, strict=True))
        length, look, elapsed = (MX.sym(name) for name in ("length", "look", "elapsed"))
        fired = MX.sym("fired", len(dae.switches))
        inputs = [t, y, z, p, w, length, look, elapsed, fired]
        results = self._transition(*inputs) if hybrid.has_events else [y, z]
        self.function = casadi.Function("settle", inputs, results)

        after, z_after = self.function(*inputs[:-1], MX.zeros(fired.numel()))
        arguments = [t, y, z, p, w, length, elapsed]
        after, z_after = casadi.substitute([after, z_after], [look], [MX(1)])
        self.ahead = casadi.Function("ahead", arguments, [after, self._consistent(t, after, z_after, p, w)])
        """(t, y, z, p, w, length, elapsed) -> y and z a moment later, both with derivatives."""

    def _consistent(self, t: MX, y: MX, z: MX, p: MX, w: MX) -> MX:
        """At a solution, two Newton steps give z its first and second derivatives."""
        for _ in range(2 if z.numel() else 0):
            z = self._newton(t, y, z, p, w)
        return z

    def _transition(
        self, t: MX, y: MX, z: MX, p: MX, w: MX, length: MX, look: MX, elapsed: MX, fired: MX
    ) -> list[MX]:
        hybrid, dae = self.hybrid, self.hybrid.dae
        sizes, nx, choose = memory_sizes(hybrid), len(dae.states), decide(hybrid)
        memory = Memory(*(MX.zeros(n) for n in sizes))._replace(fired=fired, speeds=MX.ones(sizes[5]) * 1e300)
        before, z_before = y, z

        def decided(y: MX, z: MX, memory: Memory) -> tuple[MX, MX, Memory]:
            carried = casadi.vcat(list(memory._replace(active=MX(1), nearly=MX(0))))
            chosen, z, carried = choose(t, y, z, p, w, length, look, carried)
            parts = casadi.vertsplit(carried, [sum(sizes[:k]) for k in range(len(sizes) + 1)])
            return casadi.vertcat(y[:nx, 0], chosen[nx:, 0]), z, Memory(*parts)

        y, z, memory = decided(y, z, memory)
        status = MX(0)
        if hybrid.steady:
            watch = hybrid.function("steady", [column(value for _, value in hybrid.steady)])
            flags = jumped(watch(t, before, z_before, p, w), watch(t, y, z, p, w)) * (1 - look)
            status = -casadi.mmax(flags * casadi.DM(range(2, 2 + flags.numel())))
        resetting = any(hybrid.resets_states)
        jump, unreset, jammed = self._jump(), (y, z), MX(0)
        for _ in range(MAX_RESETS if resetting else int(any(not c.prescribed for c in dae.contacts))):
            exact = self._consistent(t, y, z, p, w) if resetting else z
            was_reset, old = casadi.sum1(MX(memory.pending)) > 0, y[:nx, 0]
            y = jump(t, y, exact, p, w, memory.pending)
            # An impulse beyond round-off means that a lock has jammed a rigid path.
            jammed += (1 - was_reset) * casadi.sum1(
                casadi.fabs(y[:nx, 0] - old) > 0.01 * (1 + casadi.fabs(old))
            )
            y, z, memory = decided(y, z, memory._replace(was_reset=was_reset))
        if resetting and dae.invariants:
            broken = self._broken(t, unreset, (y, z), p, w)
            places = casadi.DM(range(2 + len(hybrid.steady) - broken.numel(), 2 + len(hybrid.steady)))
            status = casadi.fmin(status, -casadi.mmax(broken * places))
        if not all(strain.is_zero() for strain in entries(hybrid.strains)):
            jammed += hybrid.function("strained", [casadi.sum1(hybrid.strains > STRAINED)])(t, y, z, p, w)
        jammed *= y[hybrid.status] == 0  # A part's own requirement says it better.
        status = casadi.if_else(memory.active + casadi.sum1(memory.pending) + jammed > 0, UNSETTLED, status)

        def differs(rows: slice) -> MX:
            return casadi.sumsqr(casadi.floor(y[rows, 0] - before[rows, 0] + 0.5)) > 0

        reported = slice(nx, hybrid.counters.stop)
        log = [
            before[hybrid.count] + differs(hybrid.discrete),
            casadi.if_else(casadi.logic_or(differs(reported), status), elapsed, before[hybrid.event_time]),
            casadi.if_else(status, status, y[hybrid.status]),
        ]
        return [casadi.vertcat(y[: hybrid.count, 0], *log), z]

    def _broken(self, t: MX, before: tuple[MX, MX], after: tuple[MX, MX], p: MX, w: MX) -> MX:
        """For each invariant, whether resets took the state off it by more than the solver's drift."""
        hybrid, dae = self.hybrid, self.hybrid.dae
        drift = dae.resolve(column(e.residual for e in dae.invariants))
        watch = hybrid.function("drift", [casadi.fabs(drift), casadi.fabs(dae.by_states(drift))])
        (old, _), (new, slopes) = watch(t, *before, p, w), watch(t, *after, p, w)
        moved = casadi.fabs(after[0] - before[0])[: len(dae.states)]
        return new > 10 * old + 1e-3 * slopes @ moved + 1e-9

    def _jump(self) -> casadi.Function:
        """y after the pending resets or, without any, after the impulse that stops stuck elements dead.

        The impulse removes speeds of the size of round-off. Its worth is in the derivatives: when two
        elements stick together, it gives the second one's stop its own sensitivity.
        """
        hybrid, dae = self.hybrid, self.hybrid.dae
        pending = SX.sym("pending", len(dae.events))
        y = after_resets(hybrid, pending, states_too=True)
        if dae.contacts and dae.states:
            rates = dae.resolve(column(state.derivative for state in dae.states), keep_gain=True)
            impulse = replace(casadi.jacobian(rates, dae.gain), dae.gain, SX(1))
            y[: len(dae.states)] += casadi.if_else(casadi.sum1(pending) > 0, 0, impulse)
        return hybrid.function("jump", [y], (pending,))
