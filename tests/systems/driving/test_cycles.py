import csv

import numpy as np
import pytest

from acausal import DataError, ModelWarning
from systems import CYCLES, Cycle, drive_cycle, road_load_energy, trace_ratings

# The last second, km, top speed and sum of the speeds, in the regulation's unit.
CHECKSUMS = {
    "udds": (1369, 11.990, 56.7, 26821.4),
    "ftp75": (1874, 17.769, 56.7, 39749.1),
    "hwfet": (765, 16.506, 59.9, 36924.1),
    "us06": (600, 12.888, 80.3, 28828.7),
    "wltc_class1": (1611, 11.428, 64.4, 41139.6),
    "wltc_class2": (1800, 22.649, 123.1, 81536.9),
    "wltc_class3a": (1800, 23.194, 131.3, 83496.9),
    "wltc_class3b": (1800, 23.266, 131.3, 83758.6),
    "nedc": (1180, 11.013, 120.0, 39647.5),
}
PHASES = {
    "wltc_class1": [11988.4, 17162.8, 11988.4],
    "wltc_class2": [11162.2, 17054.3, 24450.6, 28869.8],
    "wltc_class3a": [11140.3, 16995.7, 25646.0, 29714.9],
    "wltc_class3b": [11140.3, 17121.2, 25782.2, 29714.9],
}
CAR = {"mass": 1200, "a": 196, "b": 2.232, "c": 0.389}
TRAPEZOID = Cycle([0, 5, 15, 35, 45, 50], [0, 0, 15, 15, 0, 0])


@pytest.mark.parametrize("name", CYCLES)
def test_checksums(name):
    cycle, (last, km, top, total) = drive_cycle(name), CHECKSUMS[name]
    speed = cycle.speed / CYCLES[name][1]
    assert cycle.time.tolist() == list(range(last + 1))
    assert cycle.distance / 1e3 == pytest.approx(km, abs=1e-3)
    assert (speed.max(), speed.sum()) == pytest.approx((top, total), abs=0.02)
    if name in PHASES:
        starts = [0, 590, 1023, 1478][: len(PHASES[name])]
        assert np.add.reduceat(speed, starts) == pytest.approx(PHASES[name], abs=1e-6)


@pytest.mark.parametrize("name", CYCLES)
def test_each_second_equals_the_reference_file(name, reference):
    file = drive_cycle(reference / "data" / "cycles" / f"{name}.csv")
    np.testing.assert_allclose(drive_cycle(name).speed, file.speed, atol=5e-4)


def test_names_are_forgiving_and_a_wrong_one_gets_near_matches():
    assert drive_cycle("FTP-75") is drive_cycle("ftp75")
    assert drive_cycle("WLTC") is drive_cycle("WLTC class 3b") is drive_cycle("wltc3b")
    with pytest.raises(DataError, match="Did you mean 'hwfet'"):
        drive_cycle("hwfe")


def test_a_file_with_a_grade(tmp_path):
    file = tmp_path / "hill.csv"
    file.write_text("Time (s);Speed (km/h);Grade (%)\n0;36,0;10\n10;36,0;10\n20;36,0;10\n")
    energy = road_load_energy(file, mass=1000, a=100, b=0, c=0)
    assert energy.road_load == pytest.approx(200 * (100 + 9810 * np.sin(np.arctan(0.1))))
    file.write_text("Time (s);Speed (km/h)\n0;0\n10;-5\n20;0\n")
    with pytest.raises(DataError, match="at 10 s is -5 km/h"):
        drive_cycle(file)


@pytest.mark.parametrize(
    "cycle", [drive_cycle("us06"), TRAPEZOID, Cycle([0, 3, 3.1, 5, 9], [20, 20, 19.1, 2, 2])]
)
def test_the_foreseen_acceleration_is_continuous_and_keeps_close_to_the_trace(cycle):
    series, fine = cycle.acceleration, np.linspace(0, cycle.duration, 60_001)
    slopes = np.interp(fine, series.times, series.values)
    speed = cycle.speed[0] + np.r_[0, np.cumsum(slopes[1:] + slopes[:-1])] * fine[1] / 2
    assert not len(series.jumps())
    assert np.abs(speed - np.interp(fine, cycle.time, cycle.speed)).max() < 0.5


def test_cycle_energies_of_a_camry_and_of_a_closed_form():
    energy = road_load_energy("udds", mass="3625 lb", a=113.8166, b=1.959032, c=0.364392)
    assert energy == pytest.approx((2643.7e3, 5216.0e3), abs=100)
    assert road_load_energy(TRAPEZOID, mass=1000, a=100, b=0, c=0) == pytest.approx((45e3, 112_500 + 37_500))


def test_cycle_energies_of_all_the_epa_vehicles(reference):
    with open(reference / "data" / "epa" / "vehicles_2022.csv") as stream:
        rows = list(csv.DictReader(stream))
    assert len(rows) == 33
    for row in rows:
        car = {"mass": row["mass_kg"], "a": row["a_N"], "b": row["b_N_per_mps"], "c": row["c_N_per_mps2"]}
        for cycle in "udds", "hwfet", "us06":
            expected = [1e3 * float(row[f"{cycle}_{kind}_kJ"]) for kind in ("roadload", "positive")]
            assert road_load_energy(cycle, **car) == pytest.approx(expected, rel=1e-4), row["model"]


def test_j2951_ratings():
    fast = trace_ratings(TRAPEZOID, TRAPEZOID.time, 1.02 * TRAPEZOID.speed, **CAR)
    assert fast.target.distance == pytest.approx(449.994, abs=1e-3)
    assert fast.target.energy == pytest.approx(250309.7, abs=0.1)
    assert fast[:5] == pytest.approx((2, 3.6897, 1.6296, 4.04, 2), abs=1e-4)
    assert fast.rmsse * 3.6 == pytest.approx(0.78782, abs=1e-5)
    late = trace_ratings(TRAPEZOID, [0, 5.5, 15.5, 35.5, 45.5, 50], TRAPEZOID.speed, **CAR)
    assert late[:5] == pytest.approx([0] * 5, abs=1e-9)
    assert late.rmsse * 3.6 == pytest.approx(1.6825, abs=1e-5)


def test_ratings_at_the_edges():
    assert np.isnan(trace_ratings(Cycle([0, 9], [0, 0]), [0, 9], [0, 0], **CAR)[:5]).all()
    with pytest.warns(ModelWarning, match="start and end at rest"):
        trace_ratings(Cycle([0, 9], [5, 5]), [0, 9], [5, 5], **CAR)
    with pytest.raises(DataError, match="runs from 0 to 20 s"):
        trace_ratings(TRAPEZOID, [0, 20], [0, 0], **CAR)
