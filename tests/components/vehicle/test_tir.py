import csv
import math
import re
import warnings

import numpy as np
import pytest

from acausal import DataError, ModelWarning, assemble
from components import Chassis, DiscBrake, FreeAxle, LongitudinalBody, Wheel, read_tir
from tests.components.vehicle.rigs import instant, on_drum, thrown_back

FIALA = """[UNITS]
LENGTH = 'mm'
FORCE = 'kN'
ANGLE = 'degrees'
[MODEL]
PROPERTY_FILE_FORMAT = 'FIALA'
[DIMENSION]
UNLOADED_RADIUS = 320  $ free radius
WIDTH = 200
[SHAPE]
{radial width}
1.0 0.0
[PARAMETER]
CSLIP = 90
CALPHA = 1
UMIN = 0.7
UMAX = 0.9
ROLLING_RESISTANCE = 3.2
"""
MAGIC = ["pac2002_185_80R14", "pac2002_citybus", "mf5_335_65R22_5_95psi", "mf52_sample", "mf61_sample"]


@pytest.fixture
def written(tmp_path):
    def write(text, **changes):
        for key, value in changes.items():
            text, count = re.subn(
                rf"(?m)^\s*{key}\s*=.*", "" if value is None else f"{key} = {value}", text, count=1
            )
            assert count
        (tmp_path / "tire.tir").write_text(text, encoding="utf-8")
        return tmp_path / "tire.tir"

    return write


@pytest.fixture
def sample(reference):
    return lambda name: reference / "data" / "tires" / f"{name}.tir"


@pytest.mark.parametrize("name", MAGIC)
def test_files_match_the_reference_forces(sample, name):
    with sample(name).with_name("fx0_reference.csv").open() as stream:
        rows = [list(row.values())[1:] for row in csv.DictReader(stream) if row["file"] == f"{name}.tir"]
    load, slip, expected = np.array(rows, dtype=float).T
    with warnings.catch_warnings(action="error"):
        tire = read_tir(sample(name))
    assert len(rows) == 33
    assert tire.forces(slip=slip, load=load).fx == pytest.approx(expected, abs=1e-3)


def test_fiala_file(sample):
    tire = read_tir(sample("fiala_offroad_rewritten"))
    assert (tire.radius, tire.longitudinal_stiffness, tire.peak_friction) == (0.464, 436568.1694, 0.8385875)


@pytest.mark.parametrize("name", [*MAGIC, "fiala_offroad_rewritten"])
def test_each_files_wheel_skids_to_rest_and_holds_a_grade(sample, name):
    wheel = Wheel.from_tir(sample(name), brake=DiscBrake(), brake_pressure=1e9)
    mass = 4 * getattr(wheel.tire, "nominal_load", 8000) / 9.81
    axles = {end: FreeAxle(wheel=wheel.copy(), lumped=True) for end in ("front", "rear")}
    chassis = Chassis(body=LongitudinalBody(mass=mass, grade=-math.atan(0.2)), **axles)
    times = np.r_[np.linspace(0, 4, 401), 20, 620]
    position = assemble(chassis).simulate(times, start={"body.speed": 10}, native=False)["body.position"]
    assert thrown_back(position) < 0.05
    assert abs(position[-1] - position[-2]) < 1e-3


def test_units_of_a_fiala_file(written):
    wheel = Wheel.from_tir(written("\ufeffMy tire\n\n" + FIALA.lower().replace("\n", "\r\n")))
    tire = wheel.tire
    found = tire.radius, tire.width, tire.longitudinal_stiffness, tire.cornering_stiffness
    assert found == pytest.approx((0.32, 0.2, 9e4, 1000 * 180 / math.pi))
    assert wheel.rolling.coefficient == pytest.approx(0.01)


def test_units_of_a_magic_formula_file(sample, written):
    text = sample("mf61_sample").read_text()
    converted = {
        "LENGTH": "'mm'",
        "FORCE": "'kN'",
        "UNLOADED_RADIUS": 394.3,
        "FNOMIN": 6.752,
        "LONGVL": 16600,
    }
    converted |= {"VXLOW": 1000, "NOMPRES": 2.6e-4, "INFLPRES": 2.6e-4, "IYY": 7e5}
    converted |= {"VERTICAL_STIFFNESS": 0.3149312969, "LONGITUDINAL_STIFFNESS": 0.3912198116}
    converted |= {"LATERAL_STIFFNESS": 0.189871776}
    ours, theirs = (assemble(Wheel.from_tir(p)) for p in (written(text, **converted), sample("mf61_sample")))
    assert ours.parameters == pytest.approx(theirs.parameters)


def test_scale_factors(sample, written):
    text, plain = sample("pac2002_185_80R14").read_text(), read_tir(sample("pac2002_185_80R14"))
    scaled = read_tir(written(text, LMUX=0.5, LKX=0.5, LMUY=0.5, LKY=0.5))
    point = {"slip": 0.07, "load": 3000, "slip_angle": 0.04}
    assert scaled.forces(**point)[:2] == pytest.approx(np.array(plain.forces(**point)[:2]) / 2)
    doubled = read_tir(written(text, LFZO=2)).forces(**point | {"load": 6000})
    assert doubled[:3] == pytest.approx(2 * np.array(plain.forces(**point)[:3]))


def test_version_5_side_force_with_camber(sample):
    t, g, load = read_tir(sample("mf52_sample")), math.sin(0.04), 9416.6
    slip = math.tan(0.03) + t.phy1 + t.phy3 * g
    peak, curvature = load * t.pdy1 * (1 - t.pdy3 * g**2), t.pey1 * (1 - t.pey3 - t.pey4 * g)
    x = slip * t.pky1 * load * math.sin(2 * math.atan(1 / t.pky2)) * (1 - t.pky3 * g) / (t.pcy1 * peak)
    expected = peak * math.sin(t.pcy1 * math.atan(x - curvature * (x - math.atan(x)))) + load * (
        t.pvy1 + t.pvy3 * g
    )
    assert t.forces(0, load, 0.03, 0.04).fy == pytest.approx(expected)


def test_rolling_moment_of_a_pac2002_file_follows_the_load(sample):
    result = instant(on_drum(Wheel.from_tir(sample("pac2002_citybus"), load=20000), 10))
    assert result["wheel.my"][0] == pytest.approx(-0.008 * 20000 * 0.548)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"CSLIP": None}, "CSLIP is missing"),
        ({"CSLIP": "9O"}, "line 14: CSLIP must be a number, not '9O'"),
        ({"CSLIP": ""}, "line 14: CSLIP must be a number"),
        ({"CSLIP": "1e999"}, "line 14: CSLIP must be finite"),
        ({"CSLIP": "-90"}, "line 14: CSLIP is out of range"),
        ({"UMIN": "0,7"}, "line 16: .* decimal point"),
        ({"UMIN": "1.7"}, "UMIN must not be above UMAX"),
        ({"UMIN": "0.7\nUMIN = 0.6"}, "line 17: UMIN was given another value in line 16"),
        ({"UMIN": "0.7\nCGAMMA 3"}, "line 17: expected KEY = value"),
        ({"LENGTH": "'furlong'"}, "line 2: LENGTH is one of"),
        ({"PROPERTY_FILE_FORMAT": "'FTIRE'"}, "line 6: PROPERTY_FILE_FORMAT = FTIRE is not supported"),
        ({"PROPERTY_FILE_FORMAT": "'USER'\nFITTYP = 70"}, "line 7: FITTYP = 70 is not supported"),
        ({"PROPERTY_FILE_FORMAT": "'USER'\nFITTYP = 62"}, "FNOMIN is missing"),
        ({"PROPERTY_FILE_FORMAT": None}, "neither FITTYP nor"),
    ],
)
def test_damaged_files_are_refused_by_line_or_key(written, changes, message):
    with pytest.raises(DataError, match=f"tire.tir.*{message}"):
        read_tir(written(FIALA, **changes))


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no KEY"), ("a\0b", "UTF-8"), ("x" * 6_000_000, "too large")],
    ids=["empty", "binary", "huge"],
)
def test_other_files_are_refused(written, text, message):
    with pytest.raises(DataError, match=message):
        read_tir(written(text))


def test_truncated_and_missing_files(sample, written, tmp_path):
    text = sample("mf52_sample").read_text()
    with pytest.raises(DataError, match="PCY1 is missing"):
        read_tir(written(text[: text.index("PCY1")]))
    with pytest.warns(ModelWarning, match="lacks QHZ3, QHZ4"):
        read_tir(written(text[: text.index("QHZ3")]))
    with pytest.raises(DataError, match="Cannot read"):
        read_tir(tmp_path / "none.tir")
