"""A linear model: its matrices, modes and frequency response."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
lazy import control
lazy from scipy import linalg, signal

from acausal.analysis.linear.plot import plot_bode
from acausal.errors import ModelError, near_matches
from acausal.language.units import magnitudes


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
        return signal.StateSpace(*self)

    def to_control(self) -> Any:
        """A python-control system. That package allows no dots in names, so they become underscores."""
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
