"""What the model predicts for one run, with derivatives by that run's unknowns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from acausal.analysis.fitting.runs import Run, Samples
from acausal.analysis.fitting.unknowns import Unknown
from acausal.analysis.fitting.unswitched import Unswitched
from acausal.assembly.numeric import evaluate
from acausal.errors import SimulationError
from acausal.simulation import outputs
from acausal.simulation.case import Case, prepare, with_corners
from acausal.simulation.confirm import whole, with_confirmed_sensitivities
from acausal.simulation.run import Trajectory
from acausal.simulation.run import run as simulate
from acausal.simulation.simulator import Simulator, building


class Predictor:
    """`columns` are the positions, among all unknowns, of those that this run depends on."""

    def __init__(
        self,
        simulator: Simulator,
        run: Run,
        samples: Samples,
        unknowns: Sequence[Unknown],
        number: int,
        settings: Mapping[str, Any],
    ) -> None:
        self.samples, self._simulator, self._run, self._settings = samples, simulator, run, settings
        self.columns = np.array([i for i, u in enumerate(unknowns) if u.run in (None, number)])
        self._unknowns = [unknowns[i] for i in self.columns.tolist()]
        case = self.case(np.array([u.guess for u in unknowns]))
        with building:
            self._unswitched = Unswitched.of(case, samples.paths)
        self._constants = np.concatenate([case.choice.given, case.start_numbers, [case.origin]])
        self._places = case.positions()
        self._follows = case.choice.follows
        self._needed_simulator = self._careful = False

    def arguments(self, x: np.ndarray) -> dict[str, Any]:
        """`parameters`, `start` and `inputs` for the unknowns `x`."""
        run, fitted = self._run, list(zip(self._unknowns, x[self.columns].tolist(), strict=True))
        keys = {u.key for u in self._unknowns}
        found = {
            name: {path: value for path, value in (getattr(run, name) or {}).items() if path not in keys}
            for name in ("parameters", "start", "inputs")
        }
        for unknown, value in fitted:
            found["start" if unknown.is_start else "parameters"][unknown.path] = value
        return found

    def case(self, x: np.ndarray) -> Case:
        varied = [u.path for u in self._unknowns]
        return prepare(
            self._simulator,
            self.samples.time,
            varied=varied,
            **self.arguments(x),
            **self._settings,
        )

    def _surely_allowed(self, given: np.ndarray) -> bool:
        """Whether the parameters that follow others are in range, and no requirement needs a look."""
        table = self._simulator.parameters
        if table.flat.checks or not self._follows.any():
            return not table.flat.checks
        values = evaluate(table.function, given, self._follows)[0]
        return bool(((table.bounds[0] <= values) & (values <= table.bounds[1]))[self._follows > 0].all())

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """(1 + unknowns) x signal x time. After a stop condition, the last values hold."""
        if self._unswitched:
            constants = self._constants.copy()
            constants[self._places] = x[self.columns]
            if not self._surely_allowed(constants[: len(self._follows)]):
                self.case(x)  # raises, with the cause
            if (found := self._unswitched(constants)) is not None:
                return found
        self._needed_simulator = True
        return with_corners(self.case(x), self._simulated)

    def doubts(self, x: np.ndarray) -> bool:
        """Whether the derivatives at `x` fail their check. If so, all later ones are checked and refined."""
        if self._needed_simulator and (case := self.case(x)).is_rough:
            trajectory = with_corners(case, self._trajectory)
            try:
                self._careful = with_confirmed_sensitivities(trajectory) is not trajectory
            except SimulationError:
                self._careful = True
        return self._careful

    def _trajectory(self, case: Case) -> Trajectory:
        trajectory = whole(simulate(case))
        return with_confirmed_sensitivities(trajectory) if self._careful else trajectory

    def _simulated(self, case: Case) -> np.ndarray:
        trajectory, paths = self._trajectory(case), self.samples.paths
        dae = trajectory.case.simulator.dae

        def expressions() -> Any:
            return dae.expressions(list(paths))

        rows = [outputs.values(trajectory, paths, expressions)]
        rows += [outputs.derivatives(trajectory, paths, expressions, k) for k in range(len(self.columns))]
        held = np.minimum(np.arange(len(self.samples.time)), len(trajectory.times) - 1)
        found = np.where(self.samples.weights > 0, np.transpose(rows, (0, 2, 1))[:, :, held], 0)
        for row, signal, i in np.argwhere(~np.isfinite(found))[:1]:
            what = (
                f"the derivative of {paths[signal]} by {self._unknowns[row - 1].path}"
                if row
                else paths[signal]
            )
            raise SimulationError(f"At {self.samples.time[i]:g} s, {what} is not finite.")
        found[0] = np.transpose(rows[0])[:, held]
        return found
