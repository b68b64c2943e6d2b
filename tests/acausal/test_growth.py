"""Expressions grow no faster than the model."""

import casadi

from acausal import (
    Variable,
    assemble,
    der,
)
from tests.acausal.parts import (
    component,
)
from tests.benchmarks.bench_scaling import gears


def test_the_equations_of_a_rigid_train_grow_no_faster_than_it():
    def size(parts):
        return casadi.n_nodes(assemble(gears(parts)[0])._simulator.dae.values)

    assert size(240) < 5 * size(60)


def test_nested_choices_stay_small():
    def equations(self):
        y = self.x
        for k in range(12):
            y = casadi.if_else(y > k, (y - k) / (1 + y), 0) + y
        yield der(self.x) == y

    assert casadi.n_nodes(assemble(component(equations, x=Variable())).dae["ode"]) < 300
