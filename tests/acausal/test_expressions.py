"""The short cuts through CasADi give what its usual ways give."""

import operator

import casadi
import numpy as np
import pytest
from casadi import SX

from acausal import ModelError, Parameter, Variable, assemble, der
from acausal.language.expressions import column, entries, every_node, inline, rows_with
from acausal.language.tracing import direct_operators
from tests.acausal.parts import component


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "eq", "lt", "le", "gt", "ge"])
def test_direct_operators_build_the_same_expressions(name):
    x, apply = SX.sym("x"), getattr(operator, name)
    others = x, x + 1, SX.sym("v", 2), SX(2, 1), 0, 1, 2, -1, 0.5, 2.5, True, np.float64(3), casadi.DM([1, 2])

    def built():
        return [repr(apply(*pair)) for other in others for pair in ((x, other), (other, x))]

    with direct_operators():
        direct = built()
    assert direct == built()


def test_casadi_is_as_it_was_after_a_failed_assembly():
    before = dict(vars(SX))
    with pytest.raises(ModelError, match=r"test_expressions.py:\d+.*self.given"):
        assemble(component(lambda self: [der(self.x) == (float(self.k) > 1)], x=Variable(), k=Parameter(2.0)))
    assert dict(vars(SX)) == before


def test_rows_with_an_operation_that_others_share():
    random, x = np.random.default_rng(0), SX.sym("x")
    call = casadi.Function("call", [x], [x + 1, 2 * x], {"never_inline": True})
    steps = [casadi.fmax, *[operator.add, operator.mul] * 6, lambda a, b: call(a)[1] - b]
    pool = entries(SX.sym("x", 30))
    for _ in range(100):
        pool.append(
            steps[random.integers(len(steps))](*(pool[k] for k in random.integers(len(pool), size=2)))
        )
    rows = [pool[k] for k in random.permutation(len(pool))]
    for wanted, has in (casadi.OP_FMAX, lambda n: n.is_op(casadi.OP_FMAX)), (casadi.OP_CALL, SX.is_output):
        expected = [k for k, row in enumerate(rows) if any(map(has, every_node(row)))]
        assert 0 < len(expected) < 80
        assert rows_with(column(rows), {wanted}) == expected


@pytest.mark.parametrize("never_inline", [False, True])
def test_definitions_are_inlined_in_order(never_inline):
    x, y = SX.sym("x"), SX.sym("y", 4)
    square = casadi.Function("square", [x], [x * x], {"never_inline": never_inline})
    values = inline(y, column([x + 1, square(y[0]), y[1] - y[0], square(y[2])]))
    assert casadi.Function("values", [x], [values])(2).elements() == [3, 9, 6, 36]
