import numpy as np
import pytest

from acausal import DataError
from systems import fit_coastdown, speed_band
from tests.campaigns import MASS, Day

KMH = np.arange(130, 10, -10)
LEVEL, SLOPED = (196.3271, 2.194749, 0.389394), (196.3174, 2.194287, 0.389412)


def seconds(grade=0.0):
    a, b, c = 196 + MASS * 9.81 * np.sin(np.arctan(grade)), 2.232, 0.389
    root = np.sqrt(4 * a * c - b * b)
    high, low = (np.arctan((2 * c * v / 3.6 + b) / root) for v in (KMH + 5, KMH - 5))
    return 2 * MASS / root * (high - low)


OUT, BACK = seconds(0.005), seconds(-0.005)


def lines(header, layout):
    return "\n".join(
        [
            header,
            *(
                layout.format(v=v, hi=v + 5, lo=v - 5, a=a, b=b)
                for v, a, b in zip(KMH, OUT, BACK, strict=True)
            ),
        ]
    )


TABLES = {
    "pairs": lines("speed_kmh,run1_a,run1_b,run2_a,run2_b", "{v},{a},{b},{a},{b}"),
    "grouped": lines("v (km/h),ta1,ta2,tb1,tb2", "{v},{a},{a},{b},{b}"),
    "in order": lines("Speed (km/h);Run 1;Run 2", "{v};{a};{b}").replace(".", ","),
    "ranges": lines("Coast-down\n\nband (km/h),north,south", "{hi}-{lo},{a},{b}"),
    "ends": lines("from_kmh,to_kmh,t1,t2", "{hi},{lo},{a},{b}"),
    "long": lines("run,direction,speed_kmh,seconds", "1,A,{v},{a}\n2,B,{v},{b}"),
    "across": "run,"
    + ",".join(f"{v + 5}-{v - 5} km/h" for v in KMH)
    + "".join(f"\n{k}," + ",".join(map(str, t)) for k, t in enumerate([OUT, BACK], 1)),
}


def test_precision_criterion():
    good = speed_band("100 km/h", [10.1, 10.2, 10.0], [11.0, 11.1, 11.1], 1545)
    assert (good.time, good.precision, good.force) == pytest.approx((10.56081, 0.014284, 406.377), rel=4e-5)
    bad = speed_band("100 km/h", [10.1, 10.3, 9.9], [11.0, 11.2, 11.1], 1545)
    assert (bad.time, bad.precision) == pytest.approx((10.57469, 0.032482), rel=2e-5)
    assert good.passes and not bad.passes


@pytest.mark.parametrize("name", TABLES)
def test_tables_of_seconds_per_band(name, tmp_path):
    (tmp_path / "bands.csv").write_text(TABLES[name])
    found = fit_coastdown(tmp_path / "bands.csv", MASS)
    assert found.coefficients == pytest.approx(SLOPED, rel=2e-6) and found.method == "window"
    assert found.intervals["b"][0] < 2.232 < found.intervals["b"][1]
    assert "precision criterion" in found.warnings[0] and "fails" in found.to_html()


def test_one_column_of_times_is_ambiguous():
    table = {"speed_kmh": KMH, "time_s": seconds()}
    with pytest.raises(DataError, match="--method"):
        fit_coastdown(table, MASS)
    assert fit_coastdown(table, MASS, method="window").coefficients == pytest.approx(LEVEL, rel=2e-6)
    passed = {"speed_kmh": np.r_[135, KMH - 5], "time_s": np.r_[0, np.cumsum(seconds())]}
    assert fit_coastdown(passed, MASS).coefficients == pytest.approx((196, 2.232, 0.389), rel=1e-4)


def test_faults_in_a_table_are_named():
    with pytest.raises(DataError, match="--band-width"):
        fit_coastdown({"speed_kmh": KMH[::2], "ta": OUT[::2], "tb": BACK[::2]}, MASS)
    with pytest.raises(DataError, match="row 3.*'tb'"):
        fit_coastdown(
            {"from_kmh": KMH + 5, "to_kmh": KMH - 5, "ta": OUT, "tb": np.where(KMH == 110, 0, BACK)}, MASS
        )


def test_a_bands_only_time_is_not_dropped_for_being_unreadable():
    bands = [f"{v + 5}-{v - 5}" for v in KMH]
    with pytest.raises(DataError, match="row 2: '#DIV/0!'"):
        fit_coastdown({"band (km/h)": bands, "time (s)": [OUT[0], "#DIV/0!", *OUT[2:]]}, MASS)


def test_the_window_method_on_a_log():
    day = Day()
    for k in range(6):
        day.run(40, 3, grade=0.005 * (-1) ** k)
    found = fit_coastdown(day.log(0), MASS, method="window", wind=2)
    assert found.coefficients == pytest.approx(SLOPED, rel=1e-3) and found.warnings == []
    assert len(found.bands) == 12 and all(band.passes for band in found.bands)
    assert found.corrected.a == pytest.approx(found.a - 4 * found.c)
