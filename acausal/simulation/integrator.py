"""CasADi integrators in normalised time: interval k runs from k to k + 1, and its length is a control.

One integrator, and so one native build, then serves every time grid and all input data.
"""

import functools
from collections.abc import Sequence
from typing import Any

import casadi
import numpy as np
from casadi import MX, SX

from acausal.assembly.finite import ROOTS
from acausal.assembly.locks import without_derivative
from acausal.language.expressions import column, operations, replace
from acausal.simulation.features import approaches
from acausal.simulation.hybrid import LOOK_AHEAD, Hybrid
from acausal.simulation.quiet import hide_event_messages
from acausal.simulation.settle import Settler

INDEX, START, LENGTH, SETTLE, SIGNALS = range(5)
"""The controls of an interval. One of no length in which the modes settle has the length of the
next under SETTLE. The signals' values at its start follow, then their slopes."""

ABSOLUTE = {"erk": 0.01, "rosenbrock": 1.0}
"""The absolute tolerance, as a share of the relative one times a state's nominal size. The stiff
method's error estimate is the more cautious of the two."""
_LOOP_SCALE = 100.0  # Loop unknowns follow from the states, so their own error control can be looser.

# At an event CasADi solves the loops to a residual of 1e-14, which round-off in newtons never meets.
_RESIDUAL_SCALE = 2.0**-23


class Problem:
    """The DAE as the integrator takes it: scaled, with the parameters' own subexpressions computed once.

    Its parameter vector comes from `parameters(p, origin)`. The quadratures are `integrands`, resolved
    expressions, and then some that only guide the step size.
    """

    def __init__(self, hybrid: Hybrid, settler: Settler, integrands: Sequence[SX] = ()) -> None:
        self.hybrid, dae = hybrid, hybrid.dae
        nx, signals = len(dae.states), len(dae.flat.signals)
        self.size = max(hybrid.size, 1)  # CasADi needs a state.
        self.y_scale = np.r_[[s.nominal for s in dae.states], np.ones(self.size - nx)]
        self.z_scale = np.array([_LOOP_SCALE * loop.nominal for loop in dae.loops])
        tau, origin, u = SX.sym("tau"), SX.sym("origin"), SX.sym("u", SIGNALS + 2 * signals)
        x, z = SX.sym("x", self.size), SX.sym("z", len(dae.loops))
        since = u[LENGTH] * (tau - u[INDEX])
        slopes, span = u[SIGNALS + signals :, 0], u[LENGTH] + u[SETTLE]
        y = (x * casadi.DM(self.y_scale))[: hybrid.size, 0]
        whole = [
            *range(hybrid.size)[hybrid.discrete],
            *([hybrid.count, hybrid.status] if hybrid.has_events else []),
        ]
        if whole:
            y[whole] = casadi.floor(y[whole] + 0.5)  # which also keeps them out of the Jacobian
        elapsed = u[START] + since
        point = [
            origin + elapsed,
            y,
            z * casadi.DM(self.z_scale),
            dae.p,
            column([u[SIGNALS : SIGNALS + signals, 0] + slopes * since, slopes]),
        ]
        old = column([dae.t, hybrid.y, dae.z, dae.w])
        new = column([point[0], y, point[2], point[4]])

        running, zero, timing, followed = SX(1), SX(0, 1), SX(0, 1), SX(0, 1)
        if hybrid.has_events:
            running = casadi.logic_not(hybrid.y[hybrid.status])
            requested = casadi.if_else(u[SETTLE], u[INDEX] + 0.5 - tau, _here(tau))
            needed = casadi.if_else(hybrid.undisturbed(), 1, requested)
            needed = casadi.if_else(u[SETTLE], needed, hybrid.unchanged_grip)
            zero = casadi.if_else(running, column([hybrid.indicators(u[LENGTH]), needed]), 1)
            timing = column([_timing(hybrid, tau, u[LENGTH]), requested])
            followed = hybrid.followed()
        pace = u[LENGTH] * running
        ode = column([pace * dae.ode / casadi.DM(self.y_scale[:nx]), SX.zeros(self.size - nx)])
        quad = column([pace * column(integrands), (pace > 0) * followed, pace * approaches(dae, origin)])
        parts = [ode, _RESIDUAL_SCALE * dae.alg, quad, timing, zero]
        parts = [replace(casadi.densify(part), old, new) for part in parts]
        self.integrands, self.quadratures = len(integrands), quad.numel()
        self.moving = nx + z.numel() + quad.numel()

        symbols, hoisted = SX(0, 1), SX(0, 1)
        if dae.p.numel():
            # Indicators repeat much of the equations. Without them a search for repeats finds little.
            joined = casadi.cse(column(parts)) if hybrid.has_events else column(parts)
            joined, found, values = casadi.extract_parametric(joined, dae.p)
            parts = casadi.vertsplit(joined, np.cumsum([0, *(part.numel() for part in parts)]).tolist())
            symbols, hoisted = column(found), column(values)
        p = column([dae.p, origin, symbols])
        self.parameters = casadi.Function("hoist", [dae.p, origin], [column([dae.p, origin, hoisted])])
        inputs = [tau, x, z, p, u]
        self.dae = casadi.Function("dae", inputs, parts[:4], casadi.dyn_in(), casadi.dyn_out())
        self._zero = parts[4]
        self.transition = self.guard = None
        if hybrid.has_events:
            unpack = casadi.Function("unpack", inputs, [*point, span, elapsed])
            self.transition = self._transition(unpack, settler)
            soon = hybrid.margins + LOOK_AHEAD * span * hybrid.margin_rates
            least = [
                casadi.mmin(column([1, e]))
                for e in (
                    column([hybrid.margins + hybrid.offsets, hybrid.unchanged_grip]),
                    soon[len(dae.contacts) :, 0],
                )
            ]
            self.guard = casadi.Function(
                "guard", inputs, [casadi.cse(replace(casadi.if_else(running, column(least), 1), old, new))]
            )
            """Negative where an event was missed, and where one is a moment away."""

    def guards(self, count: int) -> casadi.Function:
        """`guard` at the ends of `count` intervals, with one parameter vector."""
        assert self.guard is not None
        return self.guard.map(count, [False, False, False, True, False], [False])

    def _transition(self, unpack: casadi.Function, settler: Settler) -> casadi.Function:
        hybrid = self.hybrid
        index, inputs = MX.sym("index"), unpack.mx_in()
        t, y, z, p, w, span, elapsed = unpack(*inputs)
        rows = range(len(hybrid.dae.contacts), hybrid.offsets.numel())
        seconds = {row: hybrid.offsets.numel() + k for k, row in enumerate(hybrid.turning)}
        fired = casadi.vertcat(MX(0, 1), *((index == r) + (index == seconds.get(r, -1)) for r in rows))
        y, z = settler.function(t, y, z, p, w, span, 0, elapsed, fired)
        results = [y / casadi.DM(self.y_scale), z / casadi.DM(self.z_scale) if z.numel() else z]
        return casadi.Function("transition", [index, *inputs], results, casadi.event_in(), casadi.event_out())

    @functools.cached_property
    def _indicators(self) -> casadi.Function:
        """Their rates are never negative at an interval's start, so the search places no event just there.

        At such an event CasADi's reverse sweep would lose the whole adjoint.
        """
        definition = "zeroF", self.dae.sx_in(), [self._zero], casadi.dyn_in(), ["zero"]
        options = {"is_diff_in": [True, True, True, False, False]}  # Derivatives go through `timing`.
        true = casadi.Function(*definition, options).forward(1)
        inputs = true.sx_in()
        at_start = inputs[0] == inputs[4][INDEX]
        # A moment later, since a corner at the very start would hide a rate.
        ahead = [e + at_start * LOOK_AHEAD * rate for e, rate in zip(inputs[:3], inputs[6:], strict=False)]
        (rates,) = true.call([*ahead, *inputs[3:]])
        rates = casadi.if_else(at_start, casadi.fabs(rates), rates)
        rising = casadi.Function(true.name(), inputs, [rates], true.name_in(), true.name_out())
        return casadi.Function(*definition, {**options, "cache": {true.name(): rising}})

    @functools.cached_property
    def _jacobian(self) -> casadi.Function:
        """The integrator's own keeps zero columns for the discrete variables, through which its
        factorisation does needless work and spreads round-off to them."""
        tau, x, z, *_ = inputs = self.dae.sx_in()
        equations = dict(zip(("ode", "alg", "quad"), self.dae.call(inputs), strict=False))
        steep = not operations(column(equations.values())).isdisjoint(ROOTS)
        blocks = {
            f"jac_{row}_{name}": _flushed(casadi.sparsify(casadi.jacobian(expression, symbols)), steep)
            for name, symbols in (("x", x), ("z", z), ("t", tau))
            for row, expression in equations.items()
        }
        return casadi.Function(
            "jacF", inputs, list(blocks.values()), casadi.dyn_in(), list(blocks), {"cse": True}
        )

    def integrator(self, solver: str, tolerance: float, intervals: int, **options: Any) -> casadi.Function:
        # The error norm is a mean over all states, and the discrete ones have no error.
        tolerance *= np.sqrt(max(self.moving, 1) / (self.size + self.moving - len(self.hybrid.dae.states)))
        options.update(reltol=tolerance, abstol=tolerance * ABSOLUTE[solver], show_eval_warnings=False)
        options.setdefault("step0", 0.1)
        own: dict[str, casadi.Function] = options.setdefault("cache", {})  # stand-ins for the integrator's
        if solver == "rosenbrock":
            options.update(init_tol=0.1, init_max_iter=50)
            own["jacF"] = self._jacobian
        if self.transition is not None:
            hide_event_messages()
            own["zeroF"] = self._indicators
            options.update(transition=self.transition, event_tol=LOOK_AHEAD / 100, max_event_iter=60)
        return casadi.integrator("integrate", solver, self.dae, 0.0, list(range(1, intervals + 1)), options)


def _flushed(matrix: SX, steep: bool) -> SX:
    """Entries below 1e-28 rounded to zero, with their derivatives kept.

    Terms in a speed that dies away would otherwise underflow in the factorisation, and give NaN. With
    `steep`, so is the infinite slope of a root at zero: the error control then gets the step past it.
    """
    if steep:
        matrix = SX.binary(casadi.OP_IF_ELSE_ZERO, casadi.fabs(matrix) < 1e300, matrix)
    half = SX(matrix.sparsity(), 2.0**-41)
    return matrix + 2 * half - half - half  # in two halves, which CasADi does not simplify away


def _timing(hybrid: Hybrid, tau: SX, length: SX) -> SX:
    """For each indicator, the function whose root CasADi takes the event's time, and its derivatives, from.

    CasADi moves the state to that root by Newton's method. An indicator that jumped through zero, or
    fired at a margin's minimum, has no root nearby: its event stays at the time where it was found. So does
    one of a rising margin, whose root lies in the past, perhaps before the last event.
    """
    first, rates = hybrid.margins + hybrid.offsets, length * hybrid.margin_rates
    late = without_derivative(2.0**-46 * (tau + 64) * rates)  # so that no rounding leaves it before the root
    timing = casadi.if_else(casadi.fabs(first) < -1e-3 * rates, first - late, _here(tau))
    return column([timing, timing[hybrid.turning, 0]])


def _here(tau: SX) -> SX:
    """Zero, with a rate of one."""
    return tau - without_derivative(tau)
