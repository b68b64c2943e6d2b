"""The receding-horizon controller."""

import numpy as np
import pytest
from scipy import linalg

from acausal import Input, Mode, ModelError, Series, Variable, assemble, der, stop_when, time, when
from acausal.analysis.control import OptimalControl, PredictiveController
from tests.acausal.control.problems import Point, fastest, in_wind
from tests.acausal.parts import Force, Mass, Slider, component, rig


def regulator(bounds=(None, None), horizon=10):
    ocp = OptimalControl(assemble(Point()), {"u": bounds}, horizon, start={"x": 1})
    ocp.minimize(ocp.integral((ocp["x"] - ocp.parameter("target", 0)) ** 2 + ocp["u"] ** 2))
    return ocp


@pytest.mark.parametrize("method", ["collocation", "shooting"])
def test_without_limits_it_is_the_sampled_quadratic_regulator(method):
    h, motion = 0.2, np.diag([1.0, 1.0], 1)
    both = linalg.expm(h * np.block([[-motion.T, np.diag([1.0, 0, 1])], [np.zeros((3, 3)), motion]]))
    step, cost = both[3:, 3:], both[3:, 3:].T @ both[:3, 3:]
    a, b, q, r, s = step[:2, :2], step[:2, 2:], cost[:2, :2], cost[2:, 2:], cost[:2, 2:]
    p = linalg.solve_discrete_are(a, b, (q + q.T) / 2, r, s=s)
    gain = np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a + s.T)[0]
    controller = PredictiveController(regulator(), 50, method=method)
    for k, state in enumerate([(1, 0), (0.9, -0.3), (-2, 1)]):
        found = controller.step(k * h, dict(zip(controller.states, state, strict=True)))
        assert found["u"] == pytest.approx(-gain @ state, rel=1e-3)
    assert controller.prediction["time"][[0, -1]] == pytest.approx([0.4, 10.4])


def test_it_controls_another_plant_with_friction():
    plant = assemble(
        rig("body.port drive.port pad.port", body=Mass(mass=1.2), drive=Force(), pad=Slider(limit=0.05))
    )
    controller = PredictiveController(regulator((-0.5, 0.5)), 25)
    paths = {"x": "body.position", "der(x)": "body.speed", "u": "drive.force"}
    result = controller.run(plant, 15, paths=paths, start={"body.position": 2})
    assert abs(result["body.position"][-1]) < 0.1 and 0 < abs(result["drive.force"][-1]) <= 0.05
    assert result["body.speed"][-1] == pytest.approx(0, abs=1e-8)
    assert np.abs(result["drive.force"]).max() == pytest.approx(0.5, rel=1e-3)
    again = plant.simulate(result.time, inputs=result.inputs, start={"body.position": 2})
    assert result["body.position"] == pytest.approx(again["body.position"], abs=1e-5)
    assert [e.time for e in result.events] == pytest.approx([e.time for e in again.events], abs=1e-4)
    assert len(result.seconds) == 38 and not result.relaxed


def test_the_plant_keeps_its_modes_and_stops():
    def equations(self):
        yield der(der(self.x)) == self.u
        yield when(self.x < 0.8, {self.count: self.count + 1}, name="passed")
        yield stop_when(self.x < 0.1)

    plant = assemble(component(equations, u=Input(), x=Variable(), count=Mode()))
    result = PredictiveController(regulator(), 25).run(plant, 10, start={"x": 1})
    assert result.stopped and result["x"][-1] == pytest.approx(0.1) and result["count"][-1] == 1
    assert np.interp(result.events[0].time, result.time, result["x"]) == pytest.approx(0.8, abs=1e-3)


def test_it_sees_an_input_coming_and_takes_new_values():
    model = in_wind()
    gust = {"wind.force": Series([0, 3], [0, -1], hold=True)}
    ocp = OptimalControl(model, {"drive.force": (-2, 2)}, 2, inputs=gust)
    ocp.minimize(ocp.integral((ocp["body.speed"] - ocp.parameter("slope", 0.1) * time) ** 2))
    controller = PredictiveController(ocp, 10)
    result = controller.run(model, 6, inputs=gust)
    assert result["body.speed"] == pytest.approx(0.1 * result.time, abs=2e-3)
    controller.update(parameters={"slope": 0}, inputs={"wind.force": Series([0], [0.5])})
    assert controller.step("6 s", {"body.speed": "0 km/h"})["drive.force"] == pytest.approx(-0.5, abs=0.01)


def test_rate_limits_hold_from_step_to_step():
    ocp = regulator()
    ocp.subject_to(ocp.rate("u") <= 0.5, ocp.rate("u") >= -0.5)
    result = PredictiveController(ocp, 25, period=0.1).run(ocp.model, 12, start={"x": 1})
    assert np.abs(np.diff(result.inputs["u"].values, prepend=0)).max() == pytest.approx(0.05, rel=1e-3)
    assert abs(result["x"][-1]) < 0.01


def test_constraints_give_where_they_cannot_hold():
    ocp = regulator((-1, 1))
    ocp.subject_to(ocp["der(x)"] >= -0.5)
    result = PredictiveController(ocp, 25).run(ocp.model, 8, start={"x": 4, "der(x)": -1.5})
    assert result.relaxed == pytest.approx([0, 0.4, 0.8])
    assert result["u"][result.time < 0.8] == pytest.approx(1, rel=1e-3)
    assert result["der(x)"][result.time > 1.3].min() > -0.501


def test_bad_use():
    with pytest.raises(ModelError, match="fixed horizon"):
        PredictiveController(fastest())
    with pytest.raises(ModelError, match="at most one interval"):
        PredictiveController(regulator(), 10, period=2)
    with pytest.raises(ModelError, match="from an OptimalControl"):
        PredictiveController(assemble(Point()))
    controller = PredictiveController(regulator(), 10, native=False)
    with pytest.raises(ModelError, match="x must be a single number"):
        controller.step(0, assemble(Point(u=0)).simulate(1))
    with pytest.raises(ModelError, match="needs 'der.x.'"):
        controller.step(0, {"x": 0})
    with pytest.raises(ModelError, match="must be finite"):
        controller.step(0, {"x": np.nan, "der(x)": 0})
    with pytest.raises(ModelError, match="In the plant.*paths="):
        controller.run(assemble(Mass()), 1)
