import numpy as np
import pytest

from acausal import (
    Component,
    Input,
    ModelError,
    Parameter,
    SimulationError,
    Variable,
    assemble,
    der,
    time,
    when,
)
from acausal.analysis.ranking import rank
from tests.acausal.parts import component

pytestmark = pytest.mark.usefixtures("native_only_on_request")


class Rocket(Component):
    thrust = Parameter(30.0, unit="N")
    mass = Parameter(2.0, unit="kg")
    gravity = Parameter(10.0, unit="m/s^2")
    drift = Parameter(0.0, unit="m/s")
    speed = Variable(unit="m/s")
    height = Variable(unit="m")

    def equations(self):
        yield der(self.speed) == self.thrust / self.mass - self.gravity
        yield der(self.height) == self.speed + self.drift
        yield when(self.height > 10, name="cleared")


@pytest.fixture(scope="module")
def rocket():
    return assemble(Rocket())


def test_a_final_value_is_ranked_by_equal_shares_of_each_parameter(rocket):
    ranking = rank(rocket, 4, "height")
    assert ranking.value == pytest.approx(40) and ranking.rows[-1].path == "gravity"
    effects = {row.path: row.effect for row in ranking}
    assert effects == pytest.approx({"thrust": 12, "mass": -12, "gravity": -8})
    assert "height = 40 m" in str(ranking) and ranking.to_dataframe()["step"]["mass"] == pytest.approx(0.2)


def test_an_event_time_with_steps_of_ones_own_and_a_start_value(rocket):
    ranking = rank(rocket, 4, "cleared", {"gravity": 0.1, "height": 2}, start={"height": 0})
    assert ranking.value == pytest.approx(2) and [row.path for row in ranking.rows] == ["height", "gravity"]
    assert [row.effect for row in ranking.rows] == pytest.approx([-0.2, 0.02], rel=1e-5)
    axes = ranking.plot()
    np.testing.assert_allclose([bar.get_width() for bar in axes.patches], [0.02, -0.2, -0.02, 0.2], rtol=1e-5)


def test_a_figure_that_is_not_there(rocket):
    with pytest.raises(SimulationError, match="cleared did not happen by 1 s"):
        rank(rocket, 1, "cleared")
    with pytest.raises(ModelError, match="Did you mean 'height'"):
        rank(rocket, 1, "heigth")


def test_the_run_decides_what_is_ranked_and_steps_may_have_units():
    def equations(self):
        yield der(self.x) == self.feed + self.gain * self.heat

    part = component(
        equations,
        feed=Input(0.0, unit="m/s"),
        gain=Parameter(1.0),
        heat=Parameter(3.0, unit="K"),
        x=Variable(),
    )
    model = assemble(part)

    def ranked(**options):
        return {row.path for row in rank(model, 2, "x", **options).rows}

    assert ranked(parameters=None) == ranked(inputs={"feed": time}) == {"gain", "heat"}
    assert ranked(inputs={"feed": 1}, parameters={"heat": "0 K"}) == {"feed", "gain"}
    assert rank(model, 2, "x", {"feed": "36 km/h"})["feed"].effect == pytest.approx(20)
    with pytest.raises(ModelError, match="plain number of kelvins"):
        rank(model, 2, "x", {"heat": "5 degC"})
    with pytest.raises(ModelError, match="Call assemble"):
        rank(part, 2, "x")
