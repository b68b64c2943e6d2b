"""Model-predictive control: an optimal control problem, solved again from each measured state."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from acausal.analysis.control import blame
from acausal.analysis.control.closed_loop import ClosedLoop, run_loop
from acausal.analysis.control.plan import Plan, uniform
from acausal.analysis.control.problem import OptimalControl, instance_of
from acausal.analysis.control.refine import MAX_INTERVALS, SOFTNESS, Demands, Search
from acausal.analysis.control.setting import Values
from acausal.analysis.control.solvers import Answer
from acausal.analysis.control.transcription import Transcription
from acausal.analysis.shared import whole
from acausal.errors import ModelError, OptimizationError, listing
from acausal.language.component import by_path
from acausal.language.units import magnitude
from acausal.model import Model
from acausal.simulation.simulator import building

_PATIENCE = 10.0
_RELAXED = (1.0, 1e6)


class PredictiveController:
    """Solves `problem` over its horizon from now, and applies the first controls for one `period`.

    The period is one interval unless given. `method` and `order` are as in `OptimalControl.solve`. Where
    the constraints cannot be met from the measured state, the controller misses them as little as it can,
    and notes the time in `relaxed`. `seconds` has the time that each step took. With `native`, the model is
    compiled first if there is a C compiler and that takes only seconds.
    """

    def __init__(
        self,
        problem: OptimalControl,
        intervals: int = 50,
        *,
        period: Any = None,
        method: str = "collocation",
        order: int | None = None,
        native: bool = True,
    ) -> None:
        self._instance = instance = instance_of(problem, method, order, Values.of())
        statement = instance.statement
        if statement.free_time or len(statement.phases) > 1:
            raise ModelError("A predictive controller needs one phase with a fixed horizon.")
        if chosen := [path for path in instance.setting.chosen if path not in statement.extras]:
            raise ModelError(f"A predictive controller cannot choose {listing(chosen)}. Give each a value.")
        self.intervals, self.horizon = (
            whole(intervals, "intervals", MAX_INTERVALS),
            statement.phases[0].duration[0],
        )
        self.period = self.horizon / intervals if period is None else magnitude(period, "s", "period")
        if not 0 < self.period <= self.horizon / intervals * (1 + 1e-9):
            raise ModelError(
                f"period must be above 0 and at most one interval, {self.horizon / intervals:g} s."
            )
        self.controls = list(statement.controls)
        self.states = [path for path in instance.dynamics.paths if path not in instance.ramps]
        self._problem, self._method, self._changes = problem, (method, order), Values.of()
        self._units = [instance.dynamics.dae.quantity(path).unit for path in self.states]
        self._native = native
        self.reset()

    def reset(self) -> None:
        """Forget the steps so far."""
        self._prepare(self._changes)
        self._transcription: Transcription | None = None
        self._applied, self._time = self._instance.setting.resting(), 0.0
        self.seconds: list[float] = []
        self.relaxed: list[float] = []

    def update(
        self, *, parameters: Mapping[str, Any] | None = None, inputs: Mapping[str, Any] | None = None
    ) -> None:
        """Replace values for the coming steps, such as a set speed or a forecast of an input."""
        last = self._instance
        self._prepare(self._changes.updated(Values.of(parameters, inputs)))
        if self._transcription and self._instance.built is last.built:
            self._instance.take_over(last)
            self._transcription = Transcription.of(self._instance, self._transcription.read(self._answer))
        else:
            self._transcription = None

    def _prepare(self, changes: Values) -> None:
        instance = instance_of(self._problem, *self._method, changes)
        instance.start_from(instance.first_choice(), slopes=False)
        count = len(instance.ramps)
        if count:
            instance.slopes[-count:, -count:] = np.eye(count)
        instance.softness, self._changes = SOFTNESS, changes
        if self._native:
            with building:
                instance.stages().compile(_PATIENCE)
        self._instance = instance

    def step(self, now: float, state: Any) -> dict[str, float]:
        """The controls to hold for the next period. `state` maps each path in `states` to its value."""
        began, instance = time.perf_counter(), self._instance
        for path in self.states:
            if path not in state:
                raise ModelError(f"The controller needs {path!r}. It measures {listing(self.states)}.")
        now = magnitude(now, "s", "The time")
        values = np.array(
            [magnitude(state[p], unit, p) for p, unit in zip(self.states, self._units, strict=True)]
        )
        if not (np.isfinite(values).all() and np.isfinite(now)):
            raise ModelError(
                f"The time and the measured state must be finite, not {now} and {values.tolist()}."
            )
        levels = [self._applied[path] for path in instance.ramps]
        instance.begin_at(now, np.r_[values, levels])
        answer = self._quick(now) if self._transcription else None
        self._answer = answer if answer and answer.success else self._careful(now)
        assert self._transcription is not None
        first = self._transcription.first_controls(self._answer)
        first[instance.dynamics.ramps] = levels + self.period * first[instance.dynamics.ramps]
        self._applied = dict(
            zip(self.controls, np.clip(first, *instance.control_bounds[0]).tolist(), strict=True)
        )
        self._time = now
        self.seconds.append(time.perf_counter() - began)
        return dict(self._applied)

    def _quick(self, now: float) -> Answer | None:
        """Solve from the last answer, moved along by the time since."""
        transcription = self._transcription
        if transcription is None or transcription.stages.elastic:
            return None
        transcription.move(self._answer, (now - self._time) / self.horizon * self.intervals)
        return transcription.solve("next step")

    def _careful(self, now: float) -> Answer:
        """Solve afresh and, failing that, let the constraints give."""
        instance = self._instance
        search = Search(instance, Demands(self.intervals))
        if self._transcription:
            plan = self._transcription.read(self._answer)
        else:
            plan, instance.softness = search.rough()[0], SOFTNESS
        plan = self._on_mesh(plan)
        instance.scale(plan, cautious=True)
        if solved := search.attempt(plan, "cold"):
            self._transcription = solved.transcription
            return solved.answer
        relaxed = Transcription.of(instance, plan, _RELAXED)
        answer = relaxed.solve("cold")
        if not answer.success:
            raise OptimizationError(f"At {now:g} s: {blame.unconverged(*search.failed[:2])}")
        self._transcription = relaxed
        self.relaxed.append(now)
        return answer

    def _on_mesh(self, plan: Plan) -> Plan:
        return plan.on(uniform(self.intervals, plan.durations, 1), self._instance.scheme.points)

    @property
    def prediction(self) -> dict[str, np.ndarray]:
        """The last step's plan: "time" and each state at the nodes, and each control in the intervals."""
        if self._transcription is None:
            raise ModelError("The controller has made no step yet.")
        plan, instance = self._transcription.read(self._answer), self._instance
        states = zip(instance.dynamics.paths, np.r_[plan.x[:, 0], plan.x[-1:, -1]].T, strict=True)
        return {
            "time": self._time + plan.nodes,
            **dict(zip(self.controls, plan.u.T, strict=True)),
            **dict(states),
        }

    def run(
        self,
        plant: Model,
        duration: Any,
        *,
        paths: Mapping[str, str] | None = None,
        start: Mapping[str, Any] | None = None,
        parameters: Mapping[str, Any] | None = None,
        inputs: Mapping[str, Any] | None = None,
    ) -> ClosedLoop:
        """Control `plant`, which may be another model, from time zero.

        `paths` gives the plant's path for each of `states` and `controls` that it calls otherwise.
        `start`, `parameters` and `inputs` are the plant's; the controller does not see them.
        """
        self.reset()
        given = Values.of(parameters, inputs, start)
        return run_loop(
            self, plant, duration, by_path(paths, "paths"), given.parameters, given.start, given.inputs
        )
