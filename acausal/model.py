"""An assembled model, and `assemble`, which makes one. Exports and displays load on first use."""

import functools
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import casadi
from casadi import SX

from acausal.assembly.collector import collector_paused
from acausal.assembly.flatten import flatten
from acausal.assembly.parameters import ParameterSet
from acausal.assembly.passes import build_dae
from acausal.assembly.plain import plain_dae
from acausal.errors import ModelError
from acausal.language.component import Component
from acausal.result import Result
from acausal.simulation.case import Case, prepare, with_corners
from acausal.simulation.confirm import with_confirmed_sensitivities
from acausal.simulation.energy import run_with_powers
from acausal.simulation.function import as_function
from acausal.simulation.run import Trajectory, for_derivatives, run
from acausal.simulation.simulator import Simulator, building
lazy from acausal.assembly.unit_check import check_units
lazy from acausal.export.c_folder import export_c
lazy from acausal.export.fmu import export_fmu
lazy from acausal.export.interface import Settings
lazy from acausal.views.summary import summary
lazy from acausal.views.tables import model_html


def assemble(system: Component) -> Model:
    """Turn a system, or a single component, into a model. Later changes to the system do not reach it."""
    with building, collector_paused():
        flat = flatten(system)
        parameters = ParameterSet(flat)
        simulator = Simulator(build_dae(flat, parameters.choose({}).values))
        simulator.parameters = parameters
        for path in flat.starts:
            simulator.dae.quantity(path)
    return Model(simulator)


class Model:
    """A system's equations, ready to run. Nothing changes it, and it pickles."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator

    @property
    def states(self) -> list[str]:
        """The paths of the continuous states."""
        return [state.path for state in self._simulator.dae.states]

    @property
    def parameters(self) -> dict[str, float]:
        """Each parameter's value by path. An input that is a number is one of them."""
        pairs = zip(
            self._simulator.dae.flat.constants,
            self._simulator.parameters.choose({}).values.tolist(),
            strict=True,
        )
        return {constant.path: value for constant, value in pairs if not constant.hidden}

    @property
    def inputs(self) -> list[str]:
        """The paths of the inputs that are not connected, which a run can replace."""
        return [signal.path for signal in self._simulator.dae.flat.signals]

    @property
    def dae(self) -> dict[str, SX]:
        """The plain CasADi dictionary: t, x, z, p, u, ode and alg, with each symbol named by its path.

        `x` follows `states` and `p` follows `parameters`. `u` holds the inputs that are open or series,
        and the modes and switches, which the caller must then decide.
        """
        return dict(self._simulator.kept("plain", lambda: plain_dae(self._simulator.dae)))

    def summary(self) -> str:
        """The states, loops, friction elements, open ports and what was eliminated."""
        return _Text(summary(self._simulator.dae))

    def check(self) -> None:
        """Check units. A `ModelError` names each line that, for example, adds newtons to metres."""
        with building:
            check_units(self._simulator.dae.flat)

    def simulate(
        self,
        times: Any,
        *,
        parameters: Mapping[str, Any] | None = None,
        start: Mapping[str, Any] | None = None,
        inputs: Mapping[str, Any] | None = None,
        sensitivities: Sequence[str] = (),
        tolerance: float = 1e-6,
        solver: str | None = None,
        native: bool | None = None,
        energy: bool = False,
    ) -> Result:
        """Run the model.

        `times` is a stop time (501 points from 0) or an array, whose first entry is the start.
        `parameters`, `start` and `inputs` replace values by path; a start value of None frees it.
        `sensitivities` lists parameters, or variables with a start value, for `Result.derivative`.
        `solver` is "erk", "rosenbrock" or None to choose. `native` is True to compile first, False never
        to, and None to compile in the background once that pays. With `energy`, the run integrates the
        powers too, at its own tolerance, so `Result.energy` needs no second run and no second build.
        """
        varied = () if sensitivities is None else sensitivities
        if not isinstance(varied, Collection):
            raise ModelError(f"sensitivities takes a list of paths, not {varied!r}.")
        arguments = times, parameters, start, inputs, varied, tolerance, solver, native
        case = prepare(self._simulator, *arguments)
        finished = functools.partial(_finished, runner=run_with_powers if energy else run)
        return Result(
            with_confirmed_sensitivities(with_corners(case, finished)) if len(varied) else finished(case)
        )

    def function(
        self,
        times: Any,
        outputs: Sequence[str],
        parameters: Sequence[str] = (),
        *,
        values: Mapping[str, Any] | None = None,
        start: Mapping[str, Any] | None = None,
        inputs: Mapping[str, Any] | None = None,
        tolerance: float = 1e-6,
        solver: str | None = None,
    ) -> casadi.Function:
        """A run as a twice differentiable function from a vector of `parameters` to a row for each output.

        `parameters` may name variables with a start value too. `values` replaces parameter values, as
        `parameters` does in `simulate`. After a stop condition the states keep their last values.
        """

        def convert(case: Case) -> casadi.Function:
            if case.varied and case.is_rough:
                nominal = with_confirmed_sensitivities(_finished(case))
            else:
                nominal = _finished(case.varying(()), case.varied)
            case = nominal.case.varying(case.varied)
            with building:
                return as_function(case, nominal, [outputs] if isinstance(outputs, str) else outputs)

        arguments = times, values, start, inputs, parameters, tolerance, solver
        return with_corners(prepare(self._simulator, *arguments), convert)

    def export_c(
        self,
        folder: str | os.PathLike,
        *,
        name: str | None = None,
        outputs: Sequence[str] | None = None,
        parameters: Mapping[str, Any] | None = None,
        start: Mapping[str, Any] | None = None,
        inputs: Mapping[str, Any] | None = None,
        tolerance: float = 1e-6,
    ) -> Path:
        """Write the model as C99 with an example `main.c`, and return the header's path.

        `name`, by default the folder's, begins every file and C name. `outputs` are by default all
        variables. The rest is as in `simulate`, and sets the defaults. Inputs that are open or numbers
        become inputs in C; series and expressions are built in.
        """
        settings = Settings(outputs, parameters, start, inputs, tolerance)
        return export_c(self._simulator, folder, name, settings)

    def export_fmu(
        self,
        path: str | os.PathLike,
        *,
        name: str | None = None,
        outputs: Sequence[str] | None = None,
        parameters: Mapping[str, Any] | None = None,
        start: Mapping[str, Any] | None = None,
        inputs: Mapping[str, Any] | None = None,
        tolerance: float = 1e-6,
        stop_time: Any = None,
        binary: bool = True,
    ) -> Path:
        """Write an FMI 3.0 unit for model exchange and co-simulation, and return its path.

        The arguments are those of `export_c`. Every variable can be read, and `outputs` are by default the
        states and the top level's variables. Without `binary` it holds only sources, and needs no compiler.
        """
        settings = Settings(outputs, parameters, start, inputs, tolerance)
        return export_fmu(self._simulator, path, name, settings, stop_time, binary)

    def __repr__(self) -> str:
        dae = self._simulator.dae
        return (
            f"<Model: {len(dae.flat.parts) - dae.flat.parts[''].is_system} parts, {len(dae.states)} states>"
        )

    def _repr_html_(self) -> str:
        return model_html(self._simulator.dae, self.parameters)


def simulator_of(model: Any, user: str) -> Simulator:
    """For the analyses that build on a model. `user` names the call, for the message."""
    if not isinstance(model, Model):
        raise ModelError(f"{user} takes a model, not a {type(model).__name__}. Call assemble() on it first.")
    return model._simulator


def _finished(
    case: Case, to_vary: Sequence[str] = (), runner: Callable[[Case], Trajectory] = run
) -> Trajectory:
    trajectory = for_derivatives(runner(case), to_vary) if to_vary else runner(case)
    error, trajectory.error = trajectory.error, None
    if error:
        error.result = Result(trajectory)
        raise error
    return trajectory


class _Text(str):
    """Text that a notebook shows as it is."""

    def __repr__(self) -> str:
        return str(self)
