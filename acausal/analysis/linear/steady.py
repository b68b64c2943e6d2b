"""`steady_state`: the state at which nothing changes any more."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import casadi
import numpy as np

from acausal.analysis.linear.point import OperatingPoint, beginning, shifted
from acausal.analysis.shared import as_paths
from acausal.assembly.dae import Dae
from acausal.assembly.nearest import solve_levels
from acausal.assembly.numeric import evaluate
from acausal.errors import ModelError, listing, near_matches
from acausal.language.component import by_path
from acausal.language.expressions import column, dependencies, replace
from acausal.language.units import magnitude
from acausal.model import Model, simulator_of
from acausal.simulation.run import Trajectory
from acausal.simulation.simulator import building

_ROUNDS = 30


def _drifting(dae: Dae) -> set[int]:
    """The states that only add something up, such as a position. No rate or port depends on them."""
    ports = dae.resolve(column(u.chain[0] for u in dae.flat.unknowns if u.role == "port"))
    used = {i for row in dependencies(column([dae.ode, dae.alg, ports]), dae.x) for i in row}
    return set(range(len(dae.states))) - used


def steady_state(
    model: Model,
    *,
    parameters: Mapping[str, Any] | None = None,
    inputs: Mapping[str, Any] | None = None,
    start: Mapping[str, Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    free: Sequence[str] = (),
    moving: Sequence[str] = (),
    time: Any = 0.0,
) -> OperatingPoint:
    """The steady state nearest to the start, stable or not, with the inputs held as they are at `time`.

    `fixed` gives values that any variables must have, and `free` lists the inputs or parameters that may
    change to bring that about. States that only add something up, such as a position, keep their start
    values and go on changing; so do those listed in `moving`.
    """
    simulator, free = simulator_of(model, "steady_state()"), as_paths(free, "free")
    parameters, inputs = by_path(parameters, "parameters"), by_path(inputs, "inputs")
    trajectory = beginning(simulator, time, parameters, start, inputs, free)
    with building:
        search = _Search(trajectory, by_path(fixed, "fixed"), free, as_paths(moving, "moving"))
    changes, y, z = search.solve()
    case, table = trajectory.case, trajectory.case.simulator.parameters
    positions, given = [table.index[path] for path in free], case.choice.given.copy()
    given[positions] += changes
    values = evaluate(table.function, given, case.choice.follows)[0]
    found = dataclasses.replace(
        trajectory,
        case=dataclasses.replace(case, choice=case.choice._replace(given=given, values=values)),
        p=values[None],
        y=y[None, None],
        z=z[None, None],
        passages=[],
    )
    point = OperatingPoint(found, {})
    for path, position in zip(free, positions, strict=True):
        point.free[path] = point[path]
        table.flat.constants[position].range.check(point[path], f"{path}, which this steady state needs,")
    return point


class _Search:
    """Solves with the modes held, lets them settle, and repeats until they stay."""

    def __init__(
        self, trajectory: Trajectory, fixed: dict[str, Any], free: list[str], moving: list[str]
    ) -> None:
        self.trajectory, case = trajectory, trajectory.case
        self.hybrid = hybrid = case.simulator.hybrid
        dae, paths = hybrid.dae, [state.path for state in hybrid.dae.states]
        for path in set(moving) - set(paths):
            raise ModelError(
                f"{path!r} is not a state, so it cannot be in moving.{near_matches(path, paths)}"
            )
        drifting = _drifting(dae) | {paths.index(path) for path in moving}
        steady = [i for i in range(len(paths)) if i not in drifting]
        targets = [magnitude(value, dae.quantity(path).unit, path) for path, value in fixed.items()]
        misses = dae.expressions(list(fixed)) - column(targets)
        invariants = dae.resolve(column(e.residual for e in dae.invariants))
        self.names = [f"{paths[i]} keeps changing" for i in steady]
        self.names += [f"{path} is not {value:g}" for path, value in zip(fixed, targets, strict=True)]
        changes, p = shifted(case, free)
        hard = column([dae.ode[steady, 0], misses, dae.alg, invariants])
        y0 = trajectory.y[0, 0, : len(paths)]
        held = sorted(drifting)
        residuals = replace(
            column([hard, dae.x[held, 0] - y0[held], dae.x[steady, 0] - y0[steady], changes]), dae.p, p
        )
        unknowns = column([dae.x, dae.z, changes])
        self.levels = np.split(np.arange(residuals.numel()), np.cumsum([hard.numel(), len(held)]))
        self.count = len(free)
        arguments = [dae.t, hybrid.y, dae.z, changes, dae.w]
        outputs = [residuals, casadi.jacobian(residuals, unknowns).T, replace(hybrid.speeds, dae.p, p), p]
        outputs.append(replace(hybrid.at([s.locate for s in dae.switches], hybrid.arguments), dae.p, p))
        self.function = casadi.Function("steady", arguments, [casadi.densify(output) for output in outputs])
        self.ahead = case.simulator.settler.ahead
        self.w = case.signals.at(np.zeros(1))[0] * np.repeat([1, 0], len(dae.flat.signals))

    def _at(self, y: np.ndarray, unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        nx = len(self.hybrid.dae.states)
        x, z, changes = np.split(unknowns, [nx, len(unknowns) - self.count])
        return np.r_[x, y[nx:]], z, changes

    def solve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        hybrid, t = self.hybrid, self.trajectory.case.origin
        y, z, changes = self.trajectory.y[0, 0].copy(), self.trajectory.z[0, 0], np.zeros(self.count)
        decided = np.r_[hybrid.contacts, hybrid.modes, hybrid.switches].astype(int)

        def linearise(unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            for _ in range(_ROUNDS):  # Switches and the cells of tables follow at once.
                residuals, jacobian, *_, located = evaluate(self.function, t, *self._at(y, unknowns), self.w)
                if np.array_equal(located, y[hybrid.switches]) or not np.isfinite(located).all():
                    break
                y[hybrid.switches] = located
            return residuals, jacobian.reshape(len(residuals), len(unknowns))

        for _ in range(_ROUNDS):
            unknowns = np.r_[y[: len(hybrid.dae.states)], z, changes]
            unknowns, unmet = solve_levels(linearise, [level.tolist() for level in self.levels], unknowns)
            linearise(unknowns)
            y, z, changes = self._at(y, unknowns)
            speeds, p = evaluate(self.function, t, y, z, changes, self.w)[2:4]
            # What would have to reverse comes to rest first.
            if (reversing := y[hybrid.contacts] * speeds < 0).any():
                y[hybrid.contacts] *= ~reversing
                continue
            settled = evaluate(self.ahead, t, y, z, p, self.w, 1.0, 0.0)[0]
            if np.array_equal(np.rint(settled[decided]), np.rint(y[decided])):
                if not unmet:
                    return changes, y, z
                break
            y[hybrid.discrete] = settled[hybrid.discrete]
        faults = listing(self.names[k] for k in unmet if k < len(self.names)) or "the modes keep changing"
        raise ModelError(
            f"No steady state was found: {faults}. Start nearer to one, free an input with free=[...], "
            "or list in moving=[...] the states that may go on changing."
        )
