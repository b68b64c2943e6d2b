import casadi
import numpy as np

from acausal.assembly.numeric import evaluate_rows


def test_many_rows_are_evaluated_in_blocks():
    x, gain = casadi.SX.sym("x", 2), casadi.SX.sym("gain")
    function = casadi.Function("f", [x, gain], [gain * x, x[0] - x[1]])
    rows = np.arange(200_006.0).reshape(2, -1).T
    scaled, difference = evaluate_rows(function, rows, np.array([3.0]))
    assert np.array_equal(scaled, 3 * rows)
    assert np.array_equal(difference, np.full((len(rows), 1), -len(rows)))
