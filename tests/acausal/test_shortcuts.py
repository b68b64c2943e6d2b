"""What makes imports and assembly fast changes no answer, and leaves CasADi and Python as they were."""

import subprocess
import sys
from pathlib import Path

import casadi
import numpy as np
import pytest
from casadi import SX

from acausal import Component, Variable, assemble, der
from acausal.language.expressions import column, operations
from acausal.language.tracing import direct_operators


def test_nodes_answer_the_same_and_get_their_methods_back():
    a, b = SX.sym("a"), SX.sym("b")
    total, before = a + b, dict(vars(SX))

    def answers():
        found = [a.name(), total.dep(1).name(), SX(1, 1).is_scalar(), SX(1, 1).is_scalar(True)]
        for node in (a, total, SX(2)):
            found += [node.element_hash(), node.op(), node.is_op(casadi.OP_ADD), node.n_dep()]
            found += [node.is_constant(), node.is_leaf(), node.is_output(), node.is_symbolic()]
        return found

    with direct_operators():
        direct = answers()
    assert direct == answers()
    assert dict(vars(SX)) == before


def test_a_column_takes_symbols_beside_numbers():
    a = SX.sym("a")
    joined = column([a, 2, np.array([3.0, 4.0]), casadi.DM(5), SX(1, 1), *(k * a for k in (6, 7))])
    assert casadi.Function("f", [a], [joined])(10).nonzeros() == [10, 2, 3, 4, 5, 0, 60, 70]


def test_a_difference_is_solved_without_a_negation():
    class Pair(Component):
        x, y = Variable(guess=1), Variable()

        def equations(self):
            yield der(self.x) + self.x - self.y == 0
            yield der(self.y) == 0

    model = assemble(Pair())
    assert casadi.OP_NEG not in operations(model.dae["ode"])
    assert model.simulate(1)["x"][-1] == pytest.approx(np.exp(-1), rel=1e-5)


@pytest.mark.parametrize("setting", ["enable", "disable"])
def test_importing_leaves_the_collector_as_it_was(setting):
    script = f"import gc; gc.{setting}(); import acausal; print(gc.isenabled())"
    root = Path(__file__).parents[2]
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=root)
    assert printed.strip() == str(setting == "enable")
