"""One DAE with everything that is built from it to run it, made on first use and kept."""

import functools
import pickle
import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.dae import Dae
from acausal.assembly.numeric import evaluate
from acausal.assembly.parameters import ParameterSet
from acausal.language.expressions import column, dependencies, entries, replace
from acausal.language.tracing import direct_operators
from acausal.simulation.features import curves
from acausal.simulation.hybrid import Hybrid
from acausal.simulation.integrator import Problem
from acausal.simulation.settle import Settler
from acausal.simulation.start import StartProblem

_MAX_KEPT = 256

building = threading.RLock()
"""Held while expressions are built, which is not safe from several threads at once. Runs are."""


class Simulator:
    def __init__(self, dae: Dae) -> None:
        self.dae, self.hybrid = dae, Hybrid(dae)
        self._kept: dict[Hashable, Any] = {}

    def kept[T](self, key: Hashable, make: Callable[[], T]) -> T:
        with building:
            if key in self._kept:
                made = self._kept.pop(key)
            else:
                with direct_operators():
                    made = make()
            self._kept[key] = made
            if len(self._kept) > _MAX_KEPT:
                del self._kept[next(iter(self._kept))]
            return made

    @functools.cached_property
    def parameters(self) -> ParameterSet:
        return ParameterSet(self.dae.flat)

    @functools.cached_property
    def settler(self) -> Settler:
        return Settler(self.hybrid)

    @functools.cached_property
    def problem(self) -> Problem:
        return Problem(self.hybrid, self.settler)

    def start_problem(self, given: Mapping[str, SX | None]) -> StartProblem:
        key = "start", *((path, e is None) for path, e in given.items())
        return self.kept(key, lambda: StartProblem(self.hybrid, self.settler, given))

    def fits(self, values: np.ndarray) -> bool:
        """Whether this DAE's structure holds for these parameter values."""
        function = self.kept(
            "divisors", lambda: casadi.Function("divisors", [self.dae.p], [self.dae.divisors])
        )
        divisors = evaluate(function, values)[0]
        return not values[list(self.dae.frozen)].any() and bool(
            np.all((divisors != 0) & np.isfinite(divisors))
        )

    @property
    def curves(self) -> casadi.Function:
        return self.kept("curves", lambda: self.hybrid.function("curves", [curves(self.dae)]))

    @functools.cached_property
    def steady(self) -> casadi.Function:
        return self.hybrid.function("steady", [column(value for _, value in self.hybrid.steady)])

    @functools.cached_property
    def sensitive(self) -> list[int]:
        """For each input, which of its corners need the modes or loops to settle; see `Plan.for_run`."""
        hybrid, dae, count = self.hybrid, self.dae, len(self.dae.flat.signals)

        def inputs_of(*expressions: SX) -> set[int]:
            return {k for row in dependencies(column(expressions), dae.w) for k in row}

        conditions = dae.resolve(column(event.condition for event in dae.events))
        compared = inputs_of(hybrid.arguments, hybrid.speeds, conditions)
        used = compared | inputs_of(hybrid.margins, dae.alg, *(v for _, v in hybrid.steady))
        return [3 if count + i in used else 2 if i in compared else int(i in used) for i in range(count)]

    @functools.cached_property
    def peaks(self) -> casadi.Function:
        """p -> the times at which smooth pulses may rise, peak and fall."""
        dae = self.dae
        arguments = replace(dae.resolve(column(dae.peaks)), dae.w, SX.zeros(dae.w.numel()))
        moving = dependencies(arguments, column([self.hybrid.y, dae.z]))
        linear = column(
            e for e, m in zip(entries(arguments), moving, strict=True) if not m and self.hybrid.is_linear(e)
        )
        slopes = casadi.jacobian(linear, dae.t) if linear.numel() else linear
        zeros = column((level - linear) / slopes for level in (-8, -3, 0, 3, 8))
        return casadi.Function("peaks", [dae.p], [casadi.densify(replace(zeros, dae.t, SX(0)))])

    def __reduce__(self) -> tuple:
        with building, casadi.global_pickle_context():
            return _unpickled, (pickle.dumps(self.dae),)

    def __deepcopy__(self, memo: dict) -> Simulator:
        return self


def _unpickled(content: bytes) -> Simulator:
    with building, casadi.global_unpickle_context():
        return Simulator(pickle.loads(content))
