import math
import sys

import pytest

from acausal import Input, ModelError, Variable, assemble, der, explore, require
from tests.acausal.parts import component
from tests.acausal.views.rigs import MARKUP, braked_rotor

pytestmark = pytest.mark.usefixtures("native_only_on_request")


def test_moving_a_slider_runs_and_draws_again(model):
    sliders = {"brake.limit": (0, 40), "rotor.speed": ("60 rpm", "600 rpm")}
    view = explore(
        model, 1, sliders, ["rotor.speed"], units={"rad/s": "rpm"}, parameters={"rotor.inertia": 4}
    )
    assert view.values == pytest.approx({"brake.limit": 20, "rotor.speed": 600 / math.pi})
    before = view._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in before
    view.sliders["brake.limit"].value = 8
    view["rotor.speed"] = 300
    assert view.result["rotor.speed"][-1] == pytest.approx(10 * math.pi - 2)
    now, first = (line.get_ydata()[-1] * math.pi / 30 for line in view.axes.lines)
    assert (now, first) == pytest.approx((10 * math.pi - 2, 15))
    assert view.axes.get_ylim()[1] > 300 and view._repr_mimebundle_()["image/png"] != before["image/png"]


def test_a_listed_path_runs_from_half_to_twice_within_its_limits(model):
    sliders = explore(model, 1, ["rotor.inertia", "brake.static_ratio"]).sliders.values()
    assert [(slider.min, slider.max) for slider in sliders] == [(1, 4), (1, 2)]


def test_a_failed_run_is_told_and_the_next_one_recovers():
    def equations(self):
        yield der(self.x) == self.rate
        yield require(self.x < 2, MARKUP)

    view = explore(assemble(component(equations, x=Variable(), rate=Input())), 1, {"rate": (1, 5)})
    view["rate"] = 4
    assert MARKUP in view.error and "<b" not in view.widget.children[-2].value
    assert view.result["x"][-1] == pytest.approx(1)
    view["rate"] = 1.5
    assert not view.error and view.result["x"][-1] == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("sliders", "message"),
    [
        (["rotor.inertai"], "Did you mean 'rotor.inertia'"),
        (["rotor.angle"], "needs a range"),
        ({"brake.limit": (-1, 1)}, "at least 0"),
        ({"brake.limit": (2, 1)}, "from low to high"),
        ({"brake.limit": 3}, r"takes \(low, high\)"),
        ([], "at least one"),
    ],
)
def test_wrong_sliders_are_named(model, sliders, message):
    with pytest.raises(ModelError, match=message):
        explore(model, 1, sliders)


def test_without_ipywidgets_it_says_what_to_install(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    with pytest.raises(ImportError, match=r"acausal\[explore\]"):
        explore(model, 1, ["brake.limit"])


def test_a_connected_input_takes_no_slider():
    rig = braked_rotor()
    rig.brake.limit = rig.rotor.speed
    with pytest.raises(ModelError, match="something else feeds"):
        explore(assemble(rig), 1, ["brake.limit"])
