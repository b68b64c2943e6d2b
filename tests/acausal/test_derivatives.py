"""Derivatives of a run, against closed forms."""

import casadi
import pytest
from pytest import approx

from acausal import (
    Parameter,
    SimulationError,
    Variable,
    assemble,
    der,
)
from tests.acausal.parts import Drag, Force, Mass, Slider, component, rig
from tests.checks import close


def braked():
    return assemble(rig("body.port brake.port", body=Mass(start={"speed": 20}), brake=Slider(limit=6000)))


def test_derivatives_across_a_stop(native):
    result = braked().simulate(10, sensitivities=["brake.limit"], native=native)
    assert result["body.position"][-1] == close(50)
    assert result.derivative("body.position", "brake.limit")[-1] == close(-1 / 120)
    assert result.derivative("body.speed", "brake.limit")[-1] == close(0)
    assert result.events[0].derivative("brake.limit") == close(-1 / 1200)


@pytest.mark.parametrize("solver", ["erk", "rosenbrock"])
def test_forward_reverse_and_second_derivatives_across_a_stop(solver, capsys):
    run, limit = (
        braked().function([0, 10], ["body.position"], ["brake.limit"], solver=solver),
        casadi.MX.sym("limit"),
    )
    distance = run(limit)[-1]
    derivatives = [casadi.jtimes(distance, limit, 1, reverse) for reverse in (False, True)] + [
        casadi.hessian(distance, limit)[0]
    ]
    derivatives.append(casadi.jacobian(casadi.jacobian(distance, limit), limit))
    found = casadi.Function("found", [limit], derivatives)(5000)
    assert [float(value) for value in found] == approx([-3e5 / 5000**2] * 2 + [6e5 / 5000**3] * 2, rel=1e-6)
    assert capsys.readouterr() == ("", "")


def test_derivatives_at_rest(native):
    model = assemble(rig("body.port drag.port push.port", body=Mass(), drag=Drag(), push=Force(force=0)))
    result = model.simulate(10, sensitivities=["push.force", "drag.area"], native=native)
    assert result.derivative("body.speed", "push.force")[-1] == close(1 / 150)
    assert result.derivative("body.speed", "drag.area")[-1] == 0


def test_a_derivative_that_is_not_finite():
    def equations(self):
        yield der(self.x) == 1 - self.k * casadi.sqrt(self.x)

    filling = assemble(component(equations, x=Variable(), k=Parameter(1.0)))
    with pytest.raises(SimulationError, match="x has no finite derivative"):
        filling.simulate(5, sensitivities=["k"])
