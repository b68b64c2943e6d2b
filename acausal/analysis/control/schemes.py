"""How one interval is integrated: by Radau collocation, or by Runge-Kutta steps for multiple shooting."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX


@functools.cache
def radau(degree: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points with 0 before them, the matrix from values there to slopes, and the quadrature weights."""
    points = casadi.collocation_points(degree, "radau")
    slopes, _, weights = casadi.collocation_coeff(points)
    return np.r_[0, points], slopes.full().T, weights.full().ravel()


class Sample(NamedTuple):
    """The model at one point. `rates` and `integrands` are for each whole interval, not each second."""

    x: SX
    z: SX
    rates: SX
    integrands: SX
    atoms: SX
    along: SX


class Stepped(NamedTuple):
    """A sample at each point of the scheme, the integrals, and the equations that must hold."""

    samples: list[Sample]
    integrals: SX
    defects: list[SX]


Sampler = Callable[[float, SX], Sample]
"""Evaluates the model at a share of the interval, with new unknowns for its loops."""


@dataclass(frozen=True)
class Collocation:
    order: int = 3

    @property
    def points(self) -> np.ndarray:
        return radau(self.order)[0]

    @property
    def readings(self) -> np.ndarray:
        """The shares of an interval at which inputs are read."""
        return self.points

    def step(self, x: SX, state: Callable[[float], SX], sample: Sampler, with_start: bool) -> Stepped:
        """`state` makes an unknown state for a point. Without `with_start`, the first sample is left out."""
        points, slopes, weights = radau(self.order)
        first = [sample(0.0, x)] if with_start else []
        samples = [sample(point, state(point)) for point in points[1:]]
        polynomial = casadi.hcat([x, *(s.x for s in samples)]) @ casadi.DM(slopes.T)
        defects = [polynomial[:, k] - s.rates for k, s in enumerate(samples)]
        return Stepped(
            first + samples, casadi.hcat([s.integrands for s in samples]) @ casadi.DM(weights), defects
        )


@dataclass(frozen=True)
class Shooting:
    order: int = 2  # The number of classical Runge-Kutta steps.

    @property
    def points(self) -> np.ndarray:
        return np.linspace(0, 1, self.order + 1)

    @property
    def readings(self) -> np.ndarray:
        return np.linspace(0, 1, 2 * self.order + 1)

    def step(self, x: SX, state: Callable[[float], SX], sample: Sampler, with_start: bool) -> Stepped:
        h, samples, integrals = 1 / self.order, [sample(0.0, x)], SX(0)
        for point in self.points[:-1]:
            a = samples[-1]
            b = sample(point + h / 2, a.x + h / 2 * a.rates)
            c = sample(point + h / 2, a.x + h / 2 * b.rates)
            d = sample(point + h, a.x + h * c.rates)
            integrals = integrals + h / 6 * (a.integrands + 2 * (b.integrands + c.integrands) + d.integrands)
            samples.append(sample(point + h, a.x + h / 6 * (a.rates + 2 * (b.rates + c.rates) + d.rates)))
        return Stepped(samples if with_start else samples[1:], integrals, [])


Scheme = Collocation | Shooting
