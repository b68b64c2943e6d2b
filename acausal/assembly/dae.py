"""The assembled model: a semi-explicit DAE with discrete variables."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass

import casadi
from casadi import SX

from acausal.assembly.flat import Equation, Event, Flat
from acausal.assembly.friction import SMOOTH_SPEED, Contact
from acausal.assembly.index import State
from acausal.assembly.quantities import Quantities, Quantity, per_second
from acausal.assembly.solve import Definition, Loop
from acausal.assembly.switches import Switch
from acausal.errors import ModelError, near_matches
from acausal.language.expressions import column, rate, replace, total_jacobian


@dataclass(frozen=True, eq=False)
class Dae:
    """dx/dt = ode and 0 = alg, in `t`, `x`, `z`, parameters `p`, signals `w` and discrete variables `d`.

    The records held here (contacts, switches, events and the rest) are in the flat model's symbols;
    `resolve` writes any such expression in the DAE's own.
    """

    flat: Flat
    states: tuple[State, ...]
    loops: tuple[Loop, ...]
    limits: tuple[SX, ...]  # The loop unknowns that are friction limits.
    contacts: tuple[Contact, ...]
    switches: tuple[Switch, ...]
    events: tuple[Event, ...]
    invariants: tuple[Equation, ...]
    peaks: tuple[SX, ...]
    bumps: tuple[SX, ...]
    bends: tuple[SX, ...]
    replaced: Mapping[str, SX]  # The inputs that were given another expression of time.
    integrated: tuple[tuple[str, SX, float], ...]  # Every path under a der(), its symbol and its guess.
    continuous: tuple[tuple[str, SX], ...]  # What has a der() of its own, and so cannot jump.
    definitions: tuple[Definition, ...]  # In the order of solving.
    defined: SX
    values: SX
    gain: SX  # Stabilises stuck friction: 1/s in a run. In a smooth model, friction's width instead.
    divisors: SX
    frozen: tuple[int, ...]  # Parameters whose being zero shapes the model.
    smooth: bool
    kinks: bool  # Whether corners are switches.

    @property
    def t(self) -> SX:
        return self.flat.time

    @functools.cached_property
    def x(self) -> SX:
        return column(state.symbol for state in self.states)

    @functools.cached_property
    def z(self) -> SX:
        return column(loop.symbol for loop in self.loops)

    @property
    def p(self) -> SX:
        return self.flat.parameters

    @functools.cached_property
    def w(self) -> SX:
        """The values of the inputs' series, then their rates."""
        return column([*(s.value for s in self.flat.signals), *(s.rate for s in self.flat.signals)])

    @functools.cached_property
    def d(self) -> SX:
        """Friction modes, users' modes, event counters, then switches."""
        reported = [c.friction.mode for c in self.contacts] + [m.symbol for m in self.flat.modes]
        return column([*reported, *(e.counter for e in self.events), *(s.symbol for s in self.switches)])

    def resolve(self, expression: SX, keep_gain: bool = False) -> SX:
        resolved = replace(expression, self.defined, self.values)
        if keep_gain or not self.flat.frictions:
            return resolved
        return replace(resolved, self.gain, SX(SMOOTH_SPEED if self.smooth else 1))

    @functools.cached_property
    def alg(self) -> SX:
        return self.resolve(column(loop.residual for loop in self.loops))

    @functools.cached_property
    def ode(self) -> SX:
        """The states' rates, with a pull back onto the invariants at about the motion's own rate."""
        ode = self.resolve(column(state.derivative for state in self.states))
        if not self.invariants:
            return ode
        drift = self.resolve(column(e.residual for e in self.invariants))
        gradient = self.by_states(drift)
        moved = sorted(set(gradient.sparsity().get_col()))
        pace = casadi.sqrt((casadi.sumsqr(ode[moved]) + 1e-12) / (casadi.sumsqr(self.x[moved]) + 1e-4))
        multipliers = casadi.ldl_solve(drift, *casadi.ldl(gradient @ gradient.T, True))
        return casadi.densify(ode - pace * (gradient.T @ multipliers))

    def by_states(self, expressions: SX) -> SX:
        """The Jacobian of resolved expressions in the states, with the loop unknowns following."""
        return total_jacobian(expressions, self.x, self.alg, self.z)

    def rate(self, expressions: SX) -> SX:
        """The time derivative of resolved expressions."""
        count = len(self.flat.signals)
        symbols = column([self.t, self.x, self.w[:count, 0]])
        return self.along(expressions, symbols, column([1, self.ode, self.w[count:, 0]]))

    def along(self, expressions: SX, symbols: SX, rates: SX) -> SX:
        """How resolved expressions change when `symbols` do, with the loop unknowns following."""
        if self.loops and expressions.numel() and casadi.depends_on(expressions, self.z):
            loop_rates = -casadi.solve(casadi.jacobian(self.alg, self.z), rate(self.alg, symbols, rates))
            symbols, rates = column([symbols, self.z]), column([rates, loop_rates])
        return rate(expressions, symbols, rates)

    @functools.cached_property
    def quantities(self) -> Quantities:
        return Quantities(self.flat)

    def quantity(self, path: str) -> Quantity:
        """What a path names. `der(path)` works on any variable."""
        if path in self.quantities:
            return self.quantities[path]
        if isinstance(path, str) and path.startswith("der(") and path.endswith(")"):
            inner = self.quantity(path[4:-1])
            return Quantity(self.rate(self.resolve(inner.symbol)), per_second(inner.unit, 1), "", "helper")
        known = (name for name, quantity in self.quantities.items() if quantity.role != "helper")
        raise ModelError(f"The model has nothing at {path!r}.{near_matches(path, known)}")

    def expressions(self, paths: list[str]) -> SX:
        """The resolved expression for each path."""
        return self.resolve(column(self.quantity(path).symbol for path in paths))

    def __getstate__(self) -> dict:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
