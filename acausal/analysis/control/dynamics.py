"""The smooth model as an optimiser sees it: only the states that matter, with controls and a design."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.analysis.control.rounding import KINK_WIDTH, Corner, Rounder, smooth_model
from acausal.analysis.control.setting import Setting
from acausal.analysis.control.statement import ELAPSED, SPAN
from acausal.analysis.shared import needed
from acausal.errors import ModelError
from acausal.language import symbols
from acausal.language.expressions import column, dependencies, entries, replace, symbols_in, total_jacobian
from acausal.simulation.case import Case


class Point(NamedTuple):
    """Everything that varies. `clock` is the time, the time since the start, and the phase's duration."""

    clock: SX
    x: SX
    z: SX
    u: SX
    w: SX


class Dynamics:
    """A control whose rate matters is in `ramps`: it is one of the last states, and its rate is in `u`.

    `w` holds the values and rates of the inputs in `sampled`. `choice` is as `Setting.chosen`, and then
    the first value of each ramp. `known` holds the parameters, modes, extras, softness and corners' sizes.

    After the loops' unknowns, `z` holds the size y of each of `kinks`. The optimiser keeps it between
    |kink| and a hyperbola, which lets a control rest on the kink as it would on a bound.
    """

    def __init__(self, setting: Setting, case: Case, all_ramps: bool) -> None:
        self.statement = statement = setting.statement
        exact = case.simulator.dae
        smooth = case.simulator.kept(
            "smooth", lambda: smooth_model(exact.flat, case.choice.values, exact.replaced)
        )
        self.dae = dae = smooth.dae
        self.steps = False
        self.count = len(case.choice.values)
        rounder = Rounder(smooth.softness)
        groups = [
            column(rounder(atom.expression) for atom in statement.atoms),
            column(rounder(limit.low, 1) - rounder(limit.high, -1) for limit in statement.along),
            column(rounder(limit.low) - rounder(limit.high) for limit in statement.once),
            rounder(statement.objective),
        ]
        leaves = dae.expressions(list(statement.leaves))
        self.states, self.loops = needed(dae, leaves)
        groups = [dae.ode[self.states, 0], dae.alg[self.loops, 0], leaves, *groups]
        named = column([*statement.leaves.values(), symbols.time]), column([leaves, dae.t])
        edges, used = np.cumsum([0, *(group.numel() for group in groups)]), replace(column(groups), *named)
        inputs, design = self._inputs(setting, case, used, rounder, all_ramps), self._design(setting, case)
        corners = smooth.corners + rounder.corners
        watched = dae.resolve(column([*(c.argument for c in corners), *(c.result for c in corners)]))
        both = column([used, replace(watched, *named)])
        idle = column(signal.number for signal in dae.flat.signals if signal.path in statement.controls)
        both = replace(both, column([dae.w, design[0]]), column([inputs, design[1]]))
        both = replace(both, idle, SX.zeros(idle.numel()))
        groups = casadi.vertsplit(
            self._sort(corners, both, smooth.softness, case.choice.values), edges.tolist()
        )
        self.ode, self.alg, self.leaves, self.atoms, self.along, self.once, self.objective = groups
        self.ode = column([self.ode, self.point.u[self.ramps, 0]])
        self.extras = [name for name in statement.extras if name not in statement.design]
        self.known = column(
            [
                dae.p[: self.count, 0],
                *(mode.symbol for mode in dae.flat.modes),
                *(statement.extras[name] for name in self.extras),
                smooth.softness,
                *self.sizes,
            ]
        )
        self.soft = casadi.depends_on(column([*groups, self.widths]), smooth.softness)
        if self.depends(column([self.once, self.objective]), *self.point):
            raise ModelError(
                "An input that varies in time stands in the objective or in a constraint beside ocp.final() "
                "or ocp.integral(). Put it inside one of them."
            )

    def _inputs(self, setting: Setting, case: Case, used: SX, rounder: Rounder, all_ramps: bool) -> SX:
        """Make `point`, and return the DAE's signals in its terms."""
        dae, statement = self.dae, self.statement
        signals = dae.flat.signals
        place = {signal.path: i for i, signal in enumerate(signals)}
        wanted = {i for row in dependencies(used, dae.w) for i in row}
        self.ramps = [
            k
            for k, path in enumerate(statement.controls)
            if all_ramps or len(signals) + place[path] in wanted
        ]
        u, levels = SX.sym("u", len(statement.controls)), SX.sym("level", len(self.ramps))
        values, rates = [SX(0)] * len(signals), [SX(0)] * len(signals)
        for k, path in enumerate(statement.controls):
            values[place[path]] = levels[self.ramps.index(k)] if k in self.ramps else u[k]
            rates[place[path]] = u[k] if k in self.ramps else SX(0)
        self.sampled: list[int] = []
        for i, (signal, series) in enumerate(zip(signals, case.signals.series, strict=True)):
            if series is None or signal.path in statement.controls or not {i, len(signals) + i} & wanted:
                continue
            if statement.free_time and signal.path not in statement.held:
                values[i] = rounder.lookup(series, [ELAPSED])
                rates[i] = casadi.densify(casadi.jacobian(values[i], ELAPSED))
            else:
                self.sampled.append(i)
                values[i], rates[i] = signal.value, signal.rate
        w = column([*(values[i] for i in self.sampled), *(rates[i] for i in self.sampled)])
        x = column([dae.x[self.states, 0], levels])
        self.point = Point(column([dae.t, ELAPSED, SPAN]), x, dae.z[self.loops, 0], u, w)
        return column([*values, *rates])

    def _design(self, setting: Setting, case: Case) -> tuple[SX, SX]:
        """Make `choice`, and return the parameters that follow from it, with their expressions."""
        table, extras = setting.base.parameters, self.statement.extras
        picks = [extras[name] if name in extras else SX.sym(name) for name in setting.chosen]
        self.choice = column([*picks, SX.sym("first", len(self.ramps))])
        p = self.dae.p[: self.count, 0]
        own = {
            table.index[n]: s for n, s in zip(self.statement.design, picks, strict=False) if n not in extras
        }
        if not own:
            return SX(0, 1), SX(0, 1)
        follows = case.choice.follows
        given = column(own.get(i, 0 if follows[i] else symbol) for i, symbol in enumerate(entries(p)))
        values = table.function(given, follows)
        moved = [i for i, row in enumerate(dependencies(casadi.densify(values), self.choice)) if row]
        return p[moved, 0], values[moved, 0]

    def _sort(self, corners: list[Corner], both: SX, softness: SX, values: np.ndarray) -> SX:
        """Finish the expressions. In `both` they are followed by the corners' arguments, then their results.

        A corner that the optimiser cannot move across stays exact. A kink that a control acts on at once
        is lifted.
        """
        count, (clock, x, z, u, _) = both.numel() - 2 * len(corners), self.point
        present, driven, totals = _hashes(both[:count, 0]), _hashes(u), _hashes(self.statement.atom_symbols)
        moving = totals | _hashes(column([x, z, u, self.choice, *[clock] * self.statement.free_time]))
        infinite = _hashes(self.dae.p[np.flatnonzero(np.isinf(values)).tolist(), 0])
        self.sizes, lifted, zeros, rows, measured, sided = [], [], [], [], [], []
        for k, (corner, argument) in enumerate(zip(corners, entries(both[count:, 0]), strict=False)):
            used = _hashes(argument) if corner.size.element_hash() in present else set()
            if corner.lift is not None and used and used <= driven and (side := self._side(argument)):
                sided.append((corner.lift, side * argument - casadi.fabs(argument)))
                zeros.append(corner.size)
                continue
            lift = (
                corner.lift is not None
                and used & driven
                and not used & infinite
                and "inf" not in str(argument)
            )
            if used & moving:
                self.sizes.append(corner.size)
                self.steps |= corner.steps
                measured.append(count + k if corner.measured and not used & totals else None)
            if lift:
                lifted.append(corner)
                rows.append(count + k)
            zeros += [corner.size] if lift or not used & moving else []
            zeros += [] if lift or corner.lift is None else [corner.lift]
        known = [*sided, *((symbol, 0) for symbol in zeros)]
        both = replace(both, column(old for old, _ in known), column(new for _, new in known))
        y, lifts = SX.sym("kink", len(lifted)), column(corner.lift for corner in lifted)
        for _ in lifted:  # One kink may stand in another's argument.
            if self.depends(both, lifts):
                both = replace(both, lifts, y - casadi.fabs(both[rows, 0]))
        self.point = self.point._replace(z=column([z, y]))
        self.kinks, self.widths = both[rows, 0], KINK_WIDTH * softness * column(c.size for c in lifted)
        self._watched = [
            column(1 if k is None else both[k + shift] for k in measured) for shift in (0, len(corners))
        ]
        return both[:count, 0]

    def _side(self, argument: SX) -> int:
        """The sign that the bounds of the controls give to a linear function of them, or 0."""
        u, statement = self.point.u, self.statement
        slopes = casadi.gradient(argument, u)
        if self.depends(slopes, u) or self.depends(argument, u[self.ramps, 0]):
            return 0
        factors, offset = (casadi.evalf(e).full().ravel() for e in (slopes, replace(argument, u, 0 * u)))
        bounds = np.array(
            [[phase.controls[path] for path in statement.controls] for phase in statement.phases]
        )
        ends = bounds[:, factors != 0] * factors[factors != 0, None]
        least, most = offset + ends.min(axis=2).sum(axis=1).min(), offset + ends.max(axis=2).sum(axis=1).max()
        return 1 if least >= 0 else -1 if most <= 0 else 0

    @staticmethod
    def depends(expression: SX, *groups: SX) -> bool:
        return any(dependencies(expression, column(groups)))

    @functools.cached_property
    def paths(self) -> list[str]:
        """The paths of the states, ramps included."""
        ramps = [self.statement.controls[k] for k in self.ramps]
        return [self.dae.states[i].path for i in self.states] + ramps

    def function(self, name: str, outputs: Sequence[SX]) -> casadi.Function:
        """A function of the parts of `point`, then `choice` and `known`."""
        return casadi.Function(
            name, [*self.point, self.choice, self.known], [casadi.densify(o) for o in outputs]
        )

    @functools.cached_property
    def _closed(self) -> SX:
        """An equation for each of z."""
        return column([self.alg, self.point.z[len(self.loops) :, 0] - casadi.fabs(self.kinks)])

    @functools.cached_property
    def linearised(self) -> casadi.Function:
        """The rates and the loops' residuals, and their Jacobian row by row."""
        residuals, unknowns = column([self.ode, self._closed]), column([self.point.x, self.point.z])
        return self.function("linearised", [residuals, casadi.jacobian(residuals, unknowns).T])

    @functools.cached_property
    def observed(self) -> casadi.Function:
        """The leaves, and the arguments and the results of the corners."""
        return self.function("observed", [self.leaves, *self._watched])

    @functools.cached_property
    def pull(self) -> casadi.Function:
        """By the controls: the derivatives of the rates and of the atoms' expressions."""
        slopes = total_jacobian(column([self.ode, self.atoms]), self.point.u, self._closed, self.point.z)
        return self.function("pull", [slopes])


def _hashes(expression: SX) -> set[int]:
    return {symbol.element_hash() for symbol in symbols_in(expression)}


def structure(setting: Setting, case: Case) -> tuple:
    """Settings with the same structure share their `Dynamics`."""
    statement, signals = setting.statement, case.simulator.dae.flat.signals
    data = [
        None if series is None else (series.times.tobytes(), series.values.tobytes(), series.hold)
        if statement.free_time and signal.path not in (*statement.controls, *statement.held)
        else True
        for signal, series in zip(signals, case.signals.series, strict=True)
    ]  # fmt: skip
    follows = case.choice.follows.tobytes() if statement.design else None
    return case.simulator, tuple(setting.chosen), tuple(data), follows, np.isinf(case.choice.values).tobytes()
