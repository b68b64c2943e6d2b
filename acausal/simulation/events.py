"""Lists a run's events.

The state holds the time of the last event only. An interval with several is integrated again in
finer pieces until each piece has one, which costs nothing unless the events are asked for.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from acausal.simulation.case import require_varied
from acausal.simulation.march import Marcher, Node, Stalled
from acausal.simulation.plan import Plan
from acausal.simulation.run import Passage, Trajectory

_PIECES, _SPLITS = 12, 8  # Events closer than 12^-8 of an interval count as simultaneous.


@dataclass(frozen=True)
class Event:
    """A change of mode from `before` to `after`, a `when` that fired, or a stop condition."""

    time: float
    path: str
    kind: Literal["mode", "when", "stop"]
    before: int | None
    after: int | None
    derivatives: Mapping[str, float]

    def derivative(self, parameter: str) -> float:
        """The derivative of the event's time by one of the run's `sensitivities`."""
        require_varied(parameter, self.derivatives)
        return self.derivatives[parameter]

    def __repr__(self) -> str:
        change = f"{self.before} -> {self.after}" if self.kind == "mode" else self.kind
        return f"<Event at {self.time:.9g} s: {self.path} {change}>"


def list_events(trajectory: Trajectory) -> list[Event]:
    case, hybrid = trajectory.case, trajectory.case.simulator.hybrid
    if not trajectory.passages:
        return []
    dae, marcher = hybrid.dae, Marcher(case, trajectory.p)
    marcher.solver = trajectory.solver
    paths = [f"{c.friction.path}.mode" for c in dae.contacts] + [mode.path for mode in dae.flat.modes]
    modes, found = slice(hybrid.contacts.start, hybrid.modes.stop), []
    for before, after in (
        single for passage in trajectory.passages for single in _singles(marcher, passage, 0)
    ):
        time, *slopes = after.y[:, hybrid.event_time].tolist()
        when = case.origin + time
        derivatives = dict(zip(case.varied, slopes, strict=True))
        counters = np.rint([before.y[0, hybrid.counters], after.y[0, hybrid.counters]])
        for event, times in zip(
            dae.events, np.diff(np.ceil(counters / 2), axis=0)[0].astype(int), strict=True
        ):
            if not event.message:
                found += [
                    Event(when, event.path, "stop" if event.stops else "when", None, None, derivatives)
                ] * times
        for path, old, new in zip(
            paths, np.rint(before.y[0, modes]), np.rint(after.y[0, modes]), strict=True
        ):
            if old != new:
                found.append(Event(when, path, "mode", int(old), int(new), derivatives))
    return found


def _singles(marcher: Marcher, passage: Passage, depth: int) -> Iterator[Passage]:
    hybrid, (before, after) = marcher.problem.hybrid, passage
    transitions = after.y[0, hybrid.count] - before.y[0, hybrid.count]
    if (
        transitions < 1.5
        or depth == _SPLITS
        or after.elapsed - before.elapsed < _PIECES * np.spacing(after.elapsed)
    ):
        yield passage
        return
    plan = Plan.finer(before.elapsed, after.elapsed, _PIECES, marcher.case.signals, settle=False)
    nodes = [before._replace(q=before.q[:, :0])]
    try:
        for k, _, chunk in marcher.march(plan, nodes[0]):
            nodes += map(Node, plan.ends[k:], chunk.y, chunk.z, chunk.q, strict=False)
    except Stalled:
        nodes = nodes[:1]
    # The repeat can differ by the solver's tolerance, so it ends on the run's own state.
    nodes = [*nodes[: max(len(nodes) - 1, 1)], after] if not _same(marcher, nodes[-1], after) else nodes
    for a, b in zip(nodes, nodes[1:], strict=False):
        if not _same(marcher, a, b) or a.y[0, hybrid.event_time] != b.y[0, hybrid.event_time]:
            yield from _singles(marcher, Passage(a, b), depth + 1 if b is not after else _SPLITS)


def _same(marcher: Marcher, a: Node, b: Node) -> bool:
    hybrid = marcher.problem.hybrid
    reported = slice(hybrid.contacts.start, hybrid.counters.stop)
    return np.array_equal(a.y[0, reported], b.y[0, reported])
