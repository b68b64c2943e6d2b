import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas
import pytest

from acausal import DataError, ModelError, OptimizationError, assemble
from systems import EXAMPLE_COASTDOWN, Coefficients, fit_coastdown
from systems.cli import main
from tests.campaigns import MASS, TRUTH, Day, exact_speed, gusty_runs

pytestmark = pytest.mark.usefixtures("native_only_on_request")

SPEED = "speed (m/s)"


def day_of(count, each=lambda k: {}, **vehicle):
    day = Day(**vehicle)
    for k in range(count):
        day.run(**each(k))
    return day


def both_ways(grade, wind=0.0, **others):
    return lambda k: {"grade": grade * (-1) ** k, "wind": wind * (-1) ** k, **others}


def check(day, log=None, runs=None, error=0.005, **options):
    """The force is right at every speed, and only true coasting was used."""
    found = fit_coastdown(day.log() if log is None else log, day.mass, **options)
    speeds = np.linspace(*found.speed_range, 9)
    assert found.force(speeds) == pytest.approx(Coefficients(**day.load).force(speeds), rel=error)
    assert len(found.runs) == (runs or len(day.coasts))
    assert all(any(a - 0.01 <= run.start < run.end <= b + 0.01 for a, b in day.coasts) for run in found.runs)
    return found


@pytest.fixture
def day():
    """New for each test, since each log draws its noise from the day's generator."""
    return day_of(4)


def test_coasts_are_found_among_standstill_acceleration_and_braking(day):
    found = check(day, day.log(0), error=1e-4)
    assert found.coefficients._asdict() == pytest.approx(TRUTH, rel=1e-3) and found.warnings == []
    assert found.rolling_coefficient == pytest.approx(196 / 1200 / 9.81, rel=1e-4)
    assert found.drag_area == pytest.approx(2 * 0.389 / 1.18837, rel=1e-3)
    coast = assemble(found.body(start={"speed": 30})).simulate([0, 62.5393])
    assert coast["speed"][-1] == pytest.approx(10, abs=1e-3)


@pytest.mark.parametrize("fault", ["held", "coarse", "ripple", "spikes", "frozen", "dropouts"])
def test_sensor_faults(day, fault):
    time, speed = day.log().values()
    rows = np.arange(len(time))
    faulty = {
        "held": speed[rows // 10 * 10],
        "coarse": np.round(speed * 3.6) / 3.6,
        "ripple": speed + 0.15 * np.sin(3 * time) * (speed > 0),
        "spikes": speed + 7 * (rows % 97 == 0) - speed * (rows % 501 < 2),
        "frozen": np.where((rows > 500) & (rows < 530), speed[500], speed),
        "dropouts": np.where(rows % 200 < 30, np.nan, speed),
    }[fault]
    found = check(day, (time, faulty), error=0.008, speed_unit="m/s")
    assert any("spike" in warning for warning in found.warnings) == (fault == "spikes")


@pytest.mark.parametrize("force", [40, 400])
def test_a_braked_run_is_dropped(force):
    day = day_of(4, lambda k: {"brake": force * (k == 1)})
    found = check(day, runs=3, error=0.008)
    assert float(re.search(r"(\d+\.?\d*) N more", found.dropped[0].reason)[1]) == pytest.approx(
        force, rel=0.05
    )


def test_a_tap_on_the_brake_is_cut_out():
    day = day_of(3, lambda k: {"brake": lambda t: 200 * (k == 1) * (30 < t < 34)})
    assert not any(run.start < day.coasts[1][0] + 32 < run.end for run in check(day, runs=4).runs)


@pytest.mark.parametrize("driving", ["waves", "ramps", "wltc_class3b", "udds"])
def test_ordinary_driving_is_not_taken_for_coasting(driving, request):
    day, time = Day(), np.arange(10_000) / 10
    for _ in range(3):
        if driving == "waves":
            day.reach(20).follow(20 + 6 * np.sin(time / 30) + 3 * np.sin(time / 71))
        elif driving == "ramps":
            for _ in range(20):
                day.reach(day.random.uniform(0, 33), day.random.uniform(0.1, 1.5)).hold(9)
        else:
            file = request.getfixturevalue("reference") / "data" / "cycles" / f"{driving}.csv"
            speed = np.loadtxt(file, delimiter=",", skiprows=1)[:, 1] * (
                0.44704 if driving == "udds" else 1 / 3.6
            )
            day.follow(np.interp(np.arange(10 * len(speed)) / 10, np.arange(len(speed)), speed))
        day.run(30, 8)
    check(day)


@pytest.mark.parametrize(("count", "directions"), [(4, None), (3, None), (2, "alternate"), (2, [1, -1])])
def test_grade_and_wind_from_both_directions(count, directions):
    day = day_of(count, both_ways(0.005, 2), rotating=36)
    found = check(day, directions=directions, rotating_mass="3 %")
    assert (found.grade, found.wind) == pytest.approx((0.005, 2), rel=0.05)


def test_two_runs_that_differ_need_their_directions():
    day = day_of(2, both_ways(0.005))
    with pytest.raises(DataError, match="opposite directions.*braked"):
        fit_coastdown(day.log(), MASS)
    log = day.log()
    check(day, log | {"Heading (deg)": np.where(log["time (s)"] < day.coasts[0][1] + 5, 350, 172)})


def test_a_slope_steeper_than_a_bicycles_rolling_resistance():
    day = day_of(6, both_ways(0.006, top=11, until=3, most=60), mass=85, a=4, b=0, c=0.25)
    assert check(day, error=0.02).grade == pytest.approx(0.006, rel=0.05)


def test_a_slope_on_which_one_direction_takes_five_times_as_long():
    assert check(day_of(4, both_ways(0.022, until=10))).grade == pytest.approx(0.022, rel=0.01)


def test_known_grade_and_wind():
    check(day_of(2, lambda k: {"grade": 0.01, "wind": 3}), grade="1 %", wind=3, error=0.008)


def test_elevation_and_air_speed_channels():
    day = day_of(3, lambda k: {"grade": lambda t: 0.004 + 0.012 * np.sin(t / 9 + k), "wind": 3}, gust=1.5)
    _, height, air = np.transpose(day.rows) + day.random.normal(0, 0.05, (3, len(day.rows)))
    check(day, day.log() | {"Altitude (m)": 100 + height, "Air speed (m/s)": air}, error=0.01)


def test_a_column_that_is_no_elevation_is_left_alone(day):
    log = day.log()
    found = check(day, log | {"altitude (m)": day.random.uniform(0, 100, len(day.rows))})
    assert "not used" in found.warnings[0]


def test_an_unresolved_b_is_held_at_zero_and_the_intervals_allow_for_it():
    time, _, speeds = gusty_runs(1, 1)
    found = fit_coastdown((time[:400], speeds[0, :400]), MASS, speed_unit="m/s")
    assert found.b == 0 and found.terms == 2 and "b is held at zero" in found.warnings[0]
    assert all(found.intervals[name][0] <= value <= found.intervals[name][1] for name, value in TRUTH.items())


def test_a_resolved_negative_b_is_kept():
    assert check(day_of(4, b=-2, c=0.5)).b == pytest.approx(-2, rel=0.1)


@pytest.mark.parametrize(("grade", "cause"), [(-0.02, "slopes downhill"), (0.09, "slopes uphill")])
def test_an_unknown_slope_fails_with_its_cause(grade, cause):
    day = day_of(2, lambda k: {"grade": grade, "until": 12})
    with pytest.raises(OptimizationError, match=cause):
        fit_coastdown(day.log(), MASS, windows=day.coasts)


def test_frames_arrays_windows_and_several_logs_agree():
    time = np.arange(0, 90, 0.5)
    speeds = [exact_speed(time, start) for start in (30, 35)]
    frames = [pandas.DataFrame({"t": time, "v_kmh": speed * 3.6}) for speed in speeds]
    for found in (
        fit_coastdown(frames, "1.2 t"),
        fit_coastdown([(time, speed) for speed in speeds], MASS, speed_unit="m/s"),
        fit_coastdown([time, speeds[0]], MASS, speed_unit="m/s"),
        fit_coastdown(frames, MASS, windows=[(1, 0, 60), (2, 10, 80)]),
        fit_coastdown(iter(frames), MASS, windows=np.array([(1, 0, 60), (2, 10, 80)])),
        fit_coastdown(frames[0], MASS, windows=(0, 60)),
    ):
        assert found.coefficients._asdict() == pytest.approx(TRUTH, rel=1e-4)


def test_units_and_correction():
    assert Coefficients(4.448222, 9.950388, 22.258385).epa == pytest.approx((1, 1, 1), rel=1e-6)
    corrected = Coefficients(150, 0.5 * 3.6, 0.035 * 12.96).at_reference("10 degC", "98 kPa", 2, 1500 / 1520)
    assert corrected.wltp == pytest.approx((133.6377, 0.457, 0.0345137), rel=2e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mass": -1}, "mass must be positive"),
        ({"temperature": 20}, "20 K"),
        ({"windows": [(5000, 6000)]}, "fewer than 5 samples"),
        ({"windows": [(30, 90), (80, 100)]}, "overlaps"),
        ({"windows": [(2, 30, 90)]}, "log's number"),
        ({"directions": [1, -1]}, "2 directions for 4 coasts"),
        ({"time_unit": "ms"}, "No coast was found.*units"),
    ],
)
def test_bad_input_is_named(day, options, message):
    with pytest.raises(DataError, match=message):
        fit_coastdown(day.log(), **{"mass": MASS} | options)


def test_the_command_prints_json_and_writes_one_page(tmp_path, capsys):
    log, page = tmp_path / "<b>$x_$.csv", tmp_path / "report.html"
    log.write_bytes(EXAMPLE_COASTDOWN.read_bytes())
    assert main(["coastdown", str(log), "--mass", "1500", "--json", "--html", str(page)]) == 0
    found = json.loads(capsys.readouterr().out)
    for name, truth in {"a": 150, "b": 1.8, "c": 0.42, "grade": 0.003, "wind": 1}.items():
        assert found["intervals"][name][0] < truth < found["intervals"][name][1]
    assert [run["direction"] for run in found["runs"]] == [1, -1] * 3 and len(found["dropped"]) == 1
    html = page.read_text(encoding="utf-8")
    assert "<b>" not in html and "&lt;b&gt;" in html and re.findall(r'src="(\w+)', html) == ["data"]


def test_the_command_reports_as_text_and_spares_other_files(tmp_path, capsys):
    options = "--mass 1500 --windows 30:130 180:330 --directions out,back --temperature 10 --pressure 98"
    assert main(["coastdown", "--example", *options.split()]) == 0
    text = capsys.readouterr().out
    assert all(
        part in text for part in ("N/(km/h)²", "lbf/mph", "drag area", "Corrected to", "180.0 to 330.0")
    )
    (log := tmp_path / "log.csv").write_text("precious")
    assert main(["coastdown", "--example", "--mass", "1500", "--html", str(log)]) == 1
    assert log.read_text() == "precious"


def test_the_plot_has_the_force_the_log_and_each_run(day):
    found, own = fit_coastdown(day.log(), MASS), plt.subplots()[1]
    assert len(found.plot()) == 2 + 2 * 4
    assert found.plot(own) is own and own.lines[0].get_ydata()[0] == found.force(found.speed_range[0])
    with pytest.raises(ModelError, match="1, 2 or 10 axes, not 3"):
        found.plot(plt.subplots(3)[1])
