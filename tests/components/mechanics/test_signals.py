"""Signal sources and blocks against closed forms."""

import numpy as np
import pytest
from casadi import sin
from pytest import approx

from acausal import ModelError, Series, assemble, time
from components import signals
from components import translational as lin
from tests.components.mechanics.rigs import model_of


@pytest.mark.parametrize(
    ("source", "area"),
    [
        (signals.Step(height=2, start_time=99.99, offset=1), 100.02),
        (signals.Ramp(height=2, start_time=50, duration=0.01), 99.99),
        (signals.Pulse(height=5, start_time=50.02, width=0.01), 0.05),
        (signals.Pulse(height=5, start_time=0.5, width=0.001, period=7), 15 * 0.005),
        (signals.Sine(frequency=1, start_time=99.5), 1 / np.pi),
    ],
)
@pytest.mark.parametrize("times", [[0, 100], 100])
def test_no_corner_is_stepped_over(source, area, times):
    model = model_of("source.output sum.input", source=source, sum=signals.Integrator())
    assert model.simulate(times)["sum.output"][-1] == approx(area, rel=1e-5)


def test_results_hold_the_value_after_a_jump():
    result = assemble(signals.Pulse(width=1, period=2, start_time=1)).simulate(np.arange(6.0))
    assert list(result["output"]) == [0, 1, 0, 1, 0, 1]


def test_a_pulse_wider_than_its_period_is_refused():
    with pytest.raises(ModelError, match="in seconds"):
        assemble(signals.Pulse(width=50, period=1)).simulate(1)


def test_a_lag_starts_settled_unless_told_otherwise():
    model = assemble(signals.Lag(time_constant=0.5, input=3))
    assert model.simulate(1)["output"] == approx(3)
    result = model.simulate(1, start={"output": 0})
    assert result["output"] == approx(3 * (1 - np.exp(-2 * result.time)), abs=1e-6)


def test_a_second_order_filter_lets_a_position_source_take_a_step():
    model = model_of(
        "step.output smooth.input",
        "smooth.output source.position",
        "source mass",
        step=signals.Step(start_time=1),
        smooth=signals.SecondOrder(frequency=1),
        source=lin.PositionSource(),
        mass=lin.Mass(mass=1),
    )
    result = model.simulate(3)
    x = 2 * np.pi * np.maximum(result.time - 1, 0)
    assert result["mass.position"] == approx(1 - (1 + x) * np.exp(-x), abs=1e-6)


def test_a_limiter_clips():
    result = assemble(signals.Limiter(input=sin(time), upper=0.5)).simulate(6)
    assert result["output"] == approx(np.minimum(np.sin(result.time), 0.5))


def test_the_three_terms_of_a_pid():
    pid = signals.PID(gain=2, integral_time=4, derivative_time=0.5, target=1, measured=-time)
    result = assemble(pid).simulate(2)
    t = result.time
    assert result["output"] == approx(
        2 * (1 + t + (t + t**2 / 2) / 4 + 0.5 * (1 - np.exp(-20 * t))), rel=1e-5
    )


def test_a_proportional_controller_takes_a_jump_in_what_it_measures():
    pid = signals.PID(gain=2, target=0, measured=Series([0, 1], [0, 3], hold=True))
    assert assemble(pid).simulate(2)["output"][[0, -1]] == approx([0, -6])


def test_anti_windup_keeps_a_saturated_loop_from_overshooting():
    model = model_of(
        "push mass",
        "mass.speed pid.measured",
        "pid.output push.force",
        pid=signals.PID(gain=20, integral_time=1, target=10, lower=-1, upper=1),
        push=lin.ForceSource(),
        mass=lin.Mass(mass=1),
    )
    kept, wound = (model.simulate(30, parameters={"pid.tracking_ratio": r})["mass.speed"] for r in (0.9, 1e9))
    assert kept.max() < 10.1
    assert kept[-1] == approx(10)
    assert wound.max() > 15
