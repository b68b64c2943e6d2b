"""The linear model about an operating point: its matrices, modes and frequency response."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.analysis.linear_plot import plot_bode
from acausal.analysis.linear_point import OperatingPoint, as_paths, beginning, shifted
from acausal.assembly.nearest import independent
from acausal.assembly.numeric import evaluate
from acausal.errors import ModelError, listing, near_matches
from acausal.language.expressions import column, replace
from acausal.language.units import magnitude, magnitudes
from acausal.model import Model
from acausal.result import Result
from acausal.simulation.run import Trajectory
from acausal.simulation.simulator import building


class NaturalMode(NamedTuple):
    """`frequency` is the undamped one in Hz, and `state` the one that takes the greatest part."""

    frequency: float
    damping_ratio: float
    eigenvalue: complex
    state: str


@dataclass(frozen=True, eq=False, repr=False)
class LinearModel:
    """dx/dt = A x + B u and y = C x + D u, for small changes. It unpacks: `control.ss(*linear)`."""

    A: np.ndarray
    B: np.ndarray
    C: np.ndarray
    D: np.ndarray
    states: list[str]
    inputs: list[str]
    outputs: list[str]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.A, self.B, self.C, self.D))

    def to_scipy(self) -> Any:
        """A `scipy.signal.StateSpace`."""
        from scipy import signal

        return signal.StateSpace(*self)

    def to_control(self) -> Any:
        """A python-control system. That package allows no dots in names, so they become underscores."""
        import control

        names = {k: [p.replace(".", "_") for p in getattr(self, k)] for k in ("states", "inputs", "outputs")}
        return control.ss(*self, **names)

    @property
    def eigenvalues(self) -> np.ndarray:
        return np.linalg.eigvals(self.A)

    @functools.cached_property
    def modes(self) -> list[NaturalMode]:
        """Oscillations and decays by rising frequency. Free motion, whose eigenvalue is zero, is left out."""
        kept = np.ones(len(self.A), dtype=bool)
        while not (used := np.any(self.A[kept], axis=0) & np.any(self.A[:, kept], axis=1))[kept].all():
            kept &= used
        values, vectors = np.linalg.eig(self.A[kept][:, kept])
        shares, sizes = np.abs(vectors * np.linalg.pinv(vectors).T), np.abs(values)
        states = np.array(self.states)[kept]
        return [
            NaturalMode(
                float(sizes[k] / (2 * np.pi)),
                float(-values[k].real / sizes[k]),
                complex(values[k]),
                str(states[shares[:, k].argmax()]),
            )
            for k in np.argsort(sizes)
            if values[k].imag >= 0 and sizes[k] > 3e-8 * sizes.max()
        ]

    @property
    def frequencies(self) -> np.ndarray:
        """The undamped natural frequencies of the oscillating modes, in Hz."""
        return np.array([mode.frequency for mode in self.modes if mode.eigenvalue.imag > 0])

    def response(self, frequencies: Any) -> np.ndarray:
        """The complex gain at frequencies in Hz, as frequency x output x input."""
        from scipy import linalg

        given = np.ravel(magnitudes(frequencies, "Hz", "frequencies"))
        if not (np.isfinite(given) & (given >= 0)).all():
            raise ModelError("frequencies must be finite and not negative.")
        found = np.tile(self.D.astype(complex), (len(given), 1, 1))
        if not self.A.size:
            return found
        # One reduction to triangular form serves all frequencies.
        balanced, (scale, _) = linalg.matrix_balance(self.A, permute=False, separate=True)
        triangle, basis = linalg.schur(balanced, output="complex")
        b, c, poles = (
            basis.conj().T @ (self.B / scale[:, None]),
            self.C * scale @ basis,
            triangle.diagonal().copy(),
        )
        for gain, frequency in zip(found, given, strict=True):
            np.fill_diagonal(triangle, poles - 2j * np.pi * frequency)
            if not triangle.diagonal().all():
                raise ModelError(
                    f"The model has a pole at exactly {frequency:g} Hz. Ask for a frequency near it."
                )
            gain -= c @ linalg.solve_triangular(triangle, b, check_finite=False)
        return found

    def bode(
        self,
        input: str | None = None,
        output: str | None = None,
        *,
        frequencies: Any = None,
        axes: Any = None,
    ) -> Any:
        """Plot gain and phase against Hz, by default for all pairs. Returns the two matplotlib axes."""
        columns, rows = _chosen(input, self.inputs, "input"), _chosen(output, self.outputs, "output")
        if frequencies is None:
            own = [mode.frequency for mode in self.modes] or [1.0]
            peaks = [
                m.frequency * (1 + 1e-4 + abs(m.damping_ratio) * np.linspace(-0.9, 0.9, 11))
                for m in self.modes
            ]
            frequencies = np.unique(np.concatenate([np.geomspace(own[0] / 20, own[-1] * 20, 400), *peaks]))
            frequencies = frequencies[frequencies > 0]
        gains = self.response(frequencies)
        lines = {f"{self.inputs[j]} → {self.outputs[i]}": gains[:, i, j] for j in columns for i in rows}
        return plot_bode(np.ravel(magnitudes(frequencies, "Hz", "frequencies")), lines, axes)

    def __repr__(self) -> str:
        (outputs, inputs), states = self.D.shape, len(self.states)
        return f"<LinearModel: {states} states, {inputs} inputs, {outputs} outputs>"


def _chosen(path: str | None, paths: list[str], kind: str) -> list[int]:
    if not paths:
        raise ModelError(f"The linear model has no {kind}s. List some: linearize(model, {kind}s=[...]).")
    if path is not None and path not in paths:
        raise ModelError(f"The linear model has no {kind} {path!r}.{near_matches(path, paths)}")
    return list(range(len(paths))) if path is None else [paths.index(path)]


def linearize(
    model: Model,
    inputs: Sequence[str] | Mapping[str, Any] | None = None,
    outputs: Sequence[str] | None = None,
    *,
    at: OperatingPoint | Result | None = None,
    time: Any = None,
    parameters: Mapping[str, Any] | None = None,
    start: Mapping[str, Any] | None = None,
) -> LinearModel:
    """The linear model, with friction and all other modes held as they are.

    `inputs` are paths of inputs or parameters, by default the open inputs; a mapping also gives their
    values. `outputs` are any paths, by default the states. The point is the model's start, with
    `parameters` and `start` as in `simulate`. Or it is `at`: a steady state, or a result at its last
    time or at the output nearest to `time`.
    """
    if not isinstance(model, Model):
        raise ModelError(f"linearize takes assemble(system), not a {type(model).__name__}.")
    flat = model._simulator.dae.flat
    paths = [s.path for s in flat.signals if s.open] if inputs is None else as_paths(inputs)  # type: ignore[arg-type]
    values = inputs if isinstance(inputs, Mapping) else {}
    if at is None:
        trajectory, row = beginning(model, time or 0.0, {**(parameters or {}), **values}, start, {}, paths), 0
    else:
        result = at._result if isinstance(at, OperatingPoint) else at
        trajectory = getattr(result, "_trajectory", None)  # type: ignore[assignment]
        if trajectory is None or trajectory.case.simulator.dae.flat is not flat:
            raise ModelError(
                "at must be a steady state or a simulation of this model, or a solution's replay."
            )
        if parameters or start or values:
            raise ModelError(
                "at fixes the parameters, the inputs and the state, so give no values beside it."
            )
        times = trajectory.times
        wanted = times[-1] if time is None else magnitude(time, "s", "time")
        if not times[0] <= wanted <= times[-1]:
            raise ModelError(f"time must be from {times[0]:g} to {times[-1]:g} s, not {wanted:g}.")
        row = int(np.abs(times - wanted).argmin())
    states = [state.path for state in trajectory.case.simulator.dae.states]
    outputs = states if outputs is None else as_paths(outputs)
    with building:
        slopes = _slopes(trajectory, row, paths, outputs)
    return _reduced(slopes, states, paths, outputs)


def _slopes(trajectory: Trajectory, row: int, inputs: list[str], outputs: list[str]) -> np.ndarray:
    """The derivatives of the rates, outputs and invariants, by the states, the inputs and their rates."""
    case = trajectory.case
    hybrid, dae = case.simulator.hybrid, case.simulator.dae
    changes, p = shifted(case, inputs)
    rates = {signal.path: signal.rate for signal in dae.flat.signals}
    flat = [state.derivative for state in dae.states] + [dae.quantity(path).symbol for path in outputs]
    flat += [e.residual for e in dae.invariants] + [loop.residual for loop in dae.loops]
    # Without the gain, what is stuck has no pull back to rest that would show as a mode.
    rows = replace(dae.resolve(column(flat), keep_gain=True), column([dae.gain, dae.p]), column([0, p]))
    varied = column(
        [dae.x, changes, *(rates[path] if path in rates else SX.sym("none") for path in inputs), dae.z]
    )
    jacobian = casadi.jacobian(rows, varied)
    function = casadi.Function("slopes", [dae.t, hybrid.y, dae.z, dae.w, changes], [jacobian])
    w = case.signals.at(trajectory.elapsed[row : row + 1])[0]
    point = trajectory.times[row], trajectory.y[row, 0], trajectory.z[row, 0], w, np.zeros(len(inputs))
    found = np.zeros(jacobian.shape)
    found[jacobian.sparsity().get_triplet()] = evaluate(function, *point)[0]
    height, width = np.subtract(found.shape, len(dae.loops))
    if not np.isfinite(found).all():
        names = [*(f"der({state.path})" for state in dae.states), *outputs]
        bad = [names[i] for i in np.flatnonzero(~np.isfinite(found).all(axis=1)) if i < len(names)]
        raise ModelError(
            f"{listing(bad) or 'A loop'} has no finite derivative at this point. Choose one near it."
        )
    try:
        response = np.linalg.solve(found[height:, width:], found[height:, :width])
    except np.linalg.LinAlgError:
        raise ModelError(
            f"The loop in {listing(x.parts for x in dae.loops)} is singular at this point."
        ) from None
    return found[:height, :width] - found[:height, width:] @ response


def _reduced(slopes: np.ndarray, states: list[str], inputs: list[str], outputs: list[str]) -> LinearModel:
    nx, nu, ny = len(states), len(inputs), len(outputs)
    slopes, ties = slopes[: nx + ny], slopes[nx + ny :]
    if len(ties):  # A constraint that stays in the model takes away a state.
        rows, tied = map(list, independent(ties[:, :nx], [list(range(len(ties)))])[0])
        slopes = slopes - slopes[:, tied] @ np.linalg.solve(ties[rows][:, tied], ties[rows])
        slopes = np.delete(np.delete(slopes, tied, axis=0), tied, axis=1)
        states, nx = [path for i, path in enumerate(states) if i not in tied], nx - len(tied)
    by_state, by_input, by_rate = np.split(slopes, [nx, nx + nu], axis=1)
    for i, j in np.argwhere(
        np.abs(by_rate[nx:]) > 1e-12 * np.abs(slopes[nx:]).max(axis=1, keepdims=True, initial=0)
    ):
        raise ModelError(
            f"{outputs[i]} follows the rate of {inputs[j]}, which A, B, C and D cannot express. "
            "Choose another output, or feed that input through a lag."
        )
    # Where an input's rate drives a state, the state less that input's share takes its place.
    by_input = by_input + by_state @ by_rate[:nx]
    return LinearModel(by_state[:nx], by_input[:nx], by_state[nx:], by_input[nx:], states, inputs, outputs)
