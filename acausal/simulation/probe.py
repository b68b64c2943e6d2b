"""Makes the solver's steps fit the derivatives too.

Steps follow the run's own motion. A fast mode that the run leaves unexcited, at rest or by symmetry, still
moves in the derivatives, and long steps get it wrong. So does a narrow smooth step. Where a run has either,
it is repeated with a probe: a small disturbance that follows the linearised equations, as further states.
"""

import dataclasses
from collections.abc import Sequence

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.dae import Dae
from acausal.assembly.finite import ROOTS
from acausal.assembly.index import State
from acausal.assembly.numeric import evaluate_rows, push_forward
from acausal.language.expressions import column, dependencies, entries, every_node, operations
from acausal.simulation.case import Case
from acausal.simulation.features import curves
from acausal.simulation.integrator import LENGTH
from acausal.simulation.simulator import Simulator, building
from acausal.simulation.stepper import Leg

_SIZE = 0.1  # As a share of the states' nominal sizes and of the parameters.
_SAMPLES = 8
_FEW_OUTPUTS = 50  # Fewer do not show where a run goes.
_MAX_STATES = 100  # For more, the eigenvalues cost more than the probe.


def has_resting_modes(case: Case, legs: Sequence[Leg], y: np.ndarray, z: np.ndarray) -> bool:
    """Whether a mode rests that one step across an interval gets wrong, judged at the outputs y and z."""
    simulator, dae, count = case.simulator, case.simulator.dae, len(case.simulator.dae.states)
    if not (legs and count):
        return False
    if count > _MAX_STATES:
        return True
    # The stiff method is stable at any step, so a mode that has come to rest stays so in the derivatives.
    stiff = legs[0].solver == "rosenbrock"
    rows = np.unique(
        np.r_[0, min(1, len(y) - 1), np.linspace(0, len(y) - 1, 0 if stiff else _SAMPLES)].astype(int)
    )
    function = simulator.kept(
        "modes", lambda: simulator.hybrid.function("modes", [dae.by_states(dae.ode), dae.ode])
    )
    times, y = case.times[rows], y[rows, 0]
    point = times[:, None], y, z[rows, 0], case.choice.values, case.signals.at(times - case.origin)
    transposed, rates = (np.where(np.isfinite(a), a, 0) for a in evaluate_rows(function, *point))
    sizes = np.abs(y[:, :count]) + [state.nominal for state in dae.states]
    roots, shapes = np.linalg.eig(transposed.reshape(-1, count, count) * sizes[:, :, None] / sizes[:, None])
    limit = 100 * case.tolerance
    found = np.abs(np.einsum("ki,kij->kj", rates / sizes, shapes)) < limit * np.abs(roots)
    steps = roots * max(leg.controls[:, LENGTH].max() for leg in legs)
    lasting = 1 / np.maximum(np.abs(steps.real), 1 / sum(len(leg.controls) for leg in legs))
    found &= lasting * np.abs(steps) ** 6 / 3600 > limit  # the error of a fifth-order method
    if stiff:  # What dies away in one swing or one interval does so in its steps too.
        return bool((found & (-steps.real < np.minimum(np.abs(steps.imag), 2))).any(axis=1).all())
    return bool(found.any())


def hides_forcing(case: Case, paths: Sequence[str]) -> bool:
    """Whether one of `paths` is zero, and so may switch off a function of time that its derivative sees."""
    dae, index = case.simulator.dae, case.simulator.parameters.index
    if all(case.choice.values[index[path]] for path in paths if path in index) or not dae.states:
        return False
    return case.simulator.kept("timed", lambda: casadi.depends_on(column([dae.ode, dae.alg]), dae.t))


def has_steep_contact(case: Case) -> bool:
    """Whether a root begins at a switch, as in a Hertz contact. Derivatives need short steps there."""
    dae = case.simulator.dae

    def found() -> bool:
        equations, switches = column([dae.ode, dae.alg]), column(switch.symbol for switch in dae.switches)
        if not dae.switches or operations(equations).isdisjoint(ROOTS):
            return False
        bases = column(node.dep(0) for node in every_node(casadi.sum1(equations)) if node.op() in ROOTS)
        return any(
            map(all, zip(*(map(bool, dependencies(bases, s)) for s in (switches, dae.x)), strict=True))
        )

    return case.simulator.kept("steep", found)


def passes_steep_curve(case: Case, y: np.ndarray, z: np.ndarray) -> bool:
    """Whether the run, judged at the outputs y and z, may pass a smooth step that is narrow for its range."""
    function = case.simulator.curves
    if not function.nnz_out(0):
        return False
    times = case.times[: len(y)]
    point = times[:, None], y[:, 0], z[:, 0], case.choice.values, case.signals.at(times - case.origin)
    (found,) = evaluate_rows(function, *point)
    reach = np.abs(found).max(axis=0)
    passed = np.maximum(found.min(axis=0), -found.max(axis=0)) < reach / 20
    narrow = (reach > 0.5 / np.sqrt(case.tolerance)) & (reach < np.inf)  # In its own widths.
    return bool((narrow & (passed | (len(y) < _FEW_OUTPUTS))).any())


def probed(case: Case, paths: Sequence[str]) -> Case:
    """The same run, with a probe that disturbs all states and the parameters that follow from `paths`."""
    simulator, (given, follows, values) = case.unprobed or case.simulator, case.choice
    seed = np.isin(np.arange(len(values)), case.varying(paths).positions()) * np.linspace(1, 2, len(values))
    with building:
        moved = push_forward(simulator.parameters.function, [given, follows], [seed[None], None])[0][0]
    nudged = tuple((k, values[k] == 0) for k in np.flatnonzero((moved != 0) & np.isfinite(values)).tolist())
    variant = simulator.kept(("probed", nudged), lambda: Simulator(_with_probe(simulator.dae, nudged)))
    return dataclasses.replace(case, simulator=variant, unprobed=simulator)


def _with_probe(dae: Dae, nudged: Sequence[tuple[int, bool]]) -> Dae:
    random, probe, constants = np.random.default_rng(0), SX.sym("probe", len(dae.states)), entries(dae.p)
    symbols = column([dae.x, *(constants[k] for k, _ in nudged)])
    nudges = (_SIZE * random.uniform(0.5, 1) * (1 if zero else constants[k]) for k, zero in nudged)
    rates = dae.along(dae.ode, symbols, column([probe, *nudges]))
    added = [
        State(f"a small change in {state.path}", symbol, derivative, state.nominal)
        for state, symbol, derivative in zip(dae.states, entries(probe), entries(rates), strict=True)
    ]
    starts = [(s.path, s.symbol, _SIZE * s.nominal * random.uniform(0.5, 1)) for s in added]
    return dataclasses.replace(
        dae,
        states=(*dae.states, *added),
        integrated=(*dae.integrated, *starts),
        bumps=(*dae.bumps, *entries(curves(dae))),
    )
