"""What solving an optimal control problem gives back."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
lazy import pandas

from acausal.analysis.control import blame
from acausal.analysis.control.instance import Instance
from acausal.analysis.control.refine import Outcome
from acausal.assembly.numeric import evaluate_rows
from acausal.assembly.parameters import Choice
from acausal.language.series import Series
from acausal.result import Result
from acausal.simulation.events import Event
from acausal.simulation.outputs import columns
from acausal.simulation.run import Trajectory
from acausal.simulation.simulator import Simulator
from acausal.views.markup import display, table
from acausal.views.tables import course


class Violation(NamedTuple):
    """By what `share` of its limit a constraint is missed, and when."""

    share: float
    constraint: str
    time: float


class Solution(Result):
    """The optimal trajectory at the nodes of its mesh. It reads and plots like any result.

    `replay` is the exact model's run under `inputs`, with `replay_cost`. `gap` is the largest distance
    between the two in any state that matters, as a share of its range. `violation` is the share by which
    the replay misses a constraint, also between nodes, and `worst` says which and when.
    """

    def __init__(self, instance: Instance, outcome: Outcome, log: list[tuple[str, int, int]]) -> None:
        plan, replay = outcome.solved.plan, outcome.replay
        super().__init__(_trajectory(instance, outcome))
        self.cost, self.replay_cost = outcome.cost, replay.measured.cost
        self.replay, self.gap = Result(replay.run), replay.gap
        found = blame.worst(instance, plan, outcome.measured)
        self.worst = Violation(*found) if found and found[0] > 0 else None
        self.violation = self.worst.share if self.worst else 0.0
        self.duration, self.durations = float(plan.nodes[-1]), plan.durations.tolist()
        self.design: dict[str, float] = dict(zip(instance.setting.chosen, plan.choice.tolist(), strict=False))
        self.inputs: dict[str, Series] = instance.decided(plan)
        self.intervals, self.log = len(plan.u), log
        self._shown = list(dict.fromkeys([*instance.dynamics.paths[:8], *self.inputs]))

    @property
    def events(self) -> list[Event]:
        """Those of the replay."""
        return self.replay.events

    def energy(self) -> pandas.DataFrame:
        """The energy audit of the replay."""
        return self.replay.energy()

    def gradient(self, path: str, parameters: Sequence[str]) -> dict[str, float]:
        """Derivatives of the replay, with the controls held as they are."""
        return self.replay.gradient(path, parameters)

    def plot(self, *paths: str, **options: Any) -> Any:
        """As `Result.plot`, by default with the states that matter and the controls."""
        axes = super().plot(*(paths or self._shown), **options)
        held = {path for path, series in self.inputs.items() if series.hold}
        for line in (line for panel in np.ravel(axes) for line in panel.get_lines()):
            if line.get_gid() in held and len(line.get_xdata()) == len(self.time):
                line.set_drawstyle("steps-post")
        return axes

    def __repr__(self) -> str:
        return (
            f"<Solution: cost {self.cost:.6g} over {self.duration:.6g} s, {self.intervals} intervals, "
            f"gap {100 * self.gap:.2g} %, violation {100 * self.violation:.2g} %>"
        )

    def _repr_html_(self) -> str:
        figures = [
            ("cost", self.cost),
            ("cost of the exact replay", self.replay_cost),
            ("gap to the replay (%)", round(100 * self.gap, 3)),
            ("violation (%)", round(100 * self.violation, 3)),
            *self.design.items(),
        ]
        return display(
            "Solution",
            f"{self.duration:.6g} s in {self.intervals} intervals",
            table(("figure", "value"), figures),
            course(self, self._shown),
        )


def _trajectory(instance: Instance, outcome: Outcome) -> Trajectory:
    """The plan in the smooth model. States that the problem does not depend on come from the replay."""
    dynamics, plan, replay = instance.dynamics, outcome.solved.plan, outcome.replay
    dae, case, count = dynamics.dae, replay.run.case, len(plan.nodes)
    simulator = case.simulator.kept(("smooth", dae), lambda: Simulator(dae))
    p = np.zeros(dae.p.numel())
    p[: dynamics.count + 1] = *case.choice.values, instance.softness
    x = columns(replay.run, [state.path for state in dae.states])[replay.rows]
    x[:, dynamics.states] = np.r_[plan.x[:, 0], plan.x[-1:, -1]][:, : len(dynamics.states)]
    y, times = np.c_[x, np.tile(instance.modes, (count, 1))], plan.nodes
    z = np.tile([loop.guess for loop in dae.loops], (count, 1))
    if dae.loops:
        z[:, dynamics.loops] = np.r_[plan.z[:, 0], plan.z[-1:, -1]][:, : len(dynamics.loops)]
        ahead = simulator.kept("ahead", lambda: simulator.settler.ahead)
        w = case.signals.at(plan.nodes)
        z = evaluate_rows(ahead, times[:, None], y, z, p, w, np.ones(1), plan.nodes[:, None])[1]
    case = dataclasses.replace(case, simulator=simulator, times=times, choice=Choice(p, np.zeros(len(p)), p))
    solver = outcome.solved.answer.solver
    return Trajectory(
        case, p[None], times, plan.nodes, y[:, None], z[:, None], np.zeros((count, 1, 0)), solver=solver
    )
