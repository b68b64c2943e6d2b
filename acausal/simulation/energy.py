"""The energy audit: a run is repeated with each part's powers as quadratures of the solver."""

import dataclasses
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX
lazy import pandas

from acausal.assembly.dae import Dae
from acausal.language.expressions import column, dependencies, entries, symbols_in
from acausal.simulation import outputs
from acausal.simulation.case import Case
from acausal.simulation.run import Trajectory, run

TOTAL = "(total)"
"""The row of the whole model. No part can have this name."""
_TIGHTER = 0.01  # A residual is a difference of large energies, so the audit runs more finely than its run.
_FINEST = 1e-10


class _Books(NamedTuple):
    """For each of `paths`: what it stores, and where its powers are among `integrands`."""

    paths: list[str]
    stored: SX
    integrands: list[SX]
    places: np.ndarray  # 5 x paths, in the order of `_powers`; -1 for a power that is zero.
    resettable: np.ndarray  # Whether a reset can change what it stores.


def run_with_powers(case: Case) -> Trajectory:
    """A run that integrates the powers as it goes, so that its audit need not repeat it."""
    return run(case, ("energy", _books_of(case).integrands))


def _books_of(case: Case) -> _Books:
    return case.simulator.kept("energy", lambda: _books(case.simulator.dae))


def audit(trajectory: Trajectory) -> pandas.DataFrame:
    """Joules by part, from the start of the run to its end. A system's row includes its parts."""
    case = trajectory.case.varying(())
    books, repeated = _books_of(case), trajectory
    if not trajectory.q.shape[-1]:
        tolerance = min(case.tolerance, max(case.tolerance * _TIGHTER, _FINEST))
        times = case.times if trajectory.stopped else case.times[: max(len(trajectory.times), 1)]
        repeated = run_with_powers(
            dataclasses.replace(case, times=times, tolerance=tolerance, solver=trajectory.solver)
        )
        if repeated.error:
            raise repeated.error
    entering, net, supplied, lost, gradual = np.r_[repeated.q[-1, 0], 0.0][books.places]
    held = outputs.values(repeated, "stored energy", lambda: books.stored)
    stored = held[-1] - held[0]
    lost += books.resettable * np.maximum(gradual - stored, 0)  # what resets, such as impacts, took away

    sums, rows = np.c_[net, supplied, stored, lost], {path: i for i, path in enumerate(books.paths)}
    for path in reversed(books.paths[1:]):
        sums[rows[_parent(path)]] += sums[rows[path]]
    net, supplied, stored, lost = sums.T
    table = pandas.DataFrame(
        {
            "in": entering,
            "out": np.maximum(entering - net, 0),
            "supplied": supplied,
            "stored": stored,
            "lost": lost,
            "residual": net + supplied - stored - lost,
        },
        pandas.Index([path or TOTAL for path in books.paths], name="part"),
    )
    table = table.iloc[[*range(1, len(table)), 0]] + 0.0  # no negative zeros
    table.attrs["units"] = dict.fromkeys(table.columns, "J")
    return table


def _parent(path: str) -> str:
    return path.rpartition(".")[0]


def _books(dae: Dae) -> _Books:
    flat = dae.flat
    needed = {"", *(port.part for port in flat.ports)}
    for path, part in reversed(list(flat.parts.items())):
        if path in needed or part.stored or part.lost or part.supplied:
            needed.update((path, _parent(path)))
    paths = [path for path in flat.parts if path in needed]
    stored = dae.resolve(column(sum(e.residual for e in flat.parts[path].stored) for path in paths))
    targets = dae.resolve(column(target for event in dae.events for target, _ in event.resets))
    states = {state.symbol.element_hash() for state in dae.states}
    reset = column(s for s in symbols_in(targets) if s.element_hash() in states)
    resettable = np.array([bool(row) for row in dependencies(stored, reset)])
    gradual = SX.zeros(len(paths))
    if chosen := np.flatnonzero(resettable).tolist():
        gradual[chosen] = dae.rate(stored[chosen])
    powers = entries(column([dae.resolve(_powers(dae, paths)), gradual]))
    used = np.array([not power.is_zero() for power in powers])
    places = np.where(used, np.cumsum(used) - 1, -1).reshape(-1, len(paths))
    return _Books(paths, stored, [power for power in powers if not power.is_zero()], places, resettable)


def _powers(dae: Dae, paths: list[str]) -> SX:
    """For all parts: the power that enters; then, of each part itself, the net, supplied and lost power."""
    parts = dae.flat.parts
    ports: dict[str, list[SX]] = {path: [] for path in paths}
    net = dict.fromkeys(paths, SX(0))
    for port in dae.flat.ports:
        ports[port.part] += [port.power] if port.connected else []
        if port.connected and not port.passed:
            net[port.part] = net[port.part] + port.power
    within = dict(net)
    for path in reversed(paths[1:]):
        within[_parent(path)] = within[_parent(path)] + within[path]
        if parts[path].is_system:  # connections may also reach past its own ports to those of its parts
            ports[path].append(within[path] - sum(ports[path]))
    return column(
        [
            *(sum(casadi.fmax(power, 0) for power in ports[path]) for path in paths),
            *net.values(),
            *(sum(e.residual for e in parts[path].supplied) for path in paths),
            *(sum(e.residual for e in parts[path].lost) for path in paths),
        ]
    )
