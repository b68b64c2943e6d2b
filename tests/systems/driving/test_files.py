import csv
import re

import numpy as np
import pytest

from acausal import DataError, ModelError, ModelWarning, Table, assemble
from components.vehicle import DrumBrake
from systems import CombustionCar, ElectricCar, epa_vehicle, load_vehicle, save_vehicle

CAMRY = {
    "Represented Test Veh Make": "TOYOTA",
    "Represented Test Veh Model": "CAMRY LE/SE",
    "Test Veh Displacement (L)": "2.487",
    "Rated Horsepower": "203",
    "# of Gears": "8",
    "Drive System Code": "F",
    "Equivalent Test Weight (lbs.)": "3625",
    "Axle Ratio": "2.80",
    "N/V Ratio": "25.1",
    "Test Fuel Type Description": "Tier 2 Cert Gasoline",
    "Target Coef A (lbf)": "25.587",
    "Target Coef B (lbf/mph)": "0.19688",
    "Target Coef C (lbf/mph**2)": "0.016371",
}


@pytest.fixture
def loaded(tmp_path):
    def load(text, **changes):
        file = tmp_path / "car.toml"
        file.write_text(text, encoding="utf-8-sig")
        return load_vehicle(file, **changes)

    return load


def test_units_tables_and_road_load(loaded):
    car = loaded(
        """format = 1
        mass = "3400 lb"
        drive = "rear"
        [road_load]
        a = "30 lbf"
        b = "-0.1 N/(km/h)"
        c = "0.03 N/(km/h)^2"
        [motor]
        max_power = "200 hp"
        [motor.efficiency]
        "speed (rpm)" = [0, 6000]
        torque = [0, 100, 200]
        "values (%)" = [[70, 75, 72], [90, 95, 93]]
        """,
        level="detailed",
    )
    assert (car.level, car.drive, car.mass) == ("detailed", "rear", pytest.approx(1542.214))
    assert car.road_load == pytest.approx((133.4466, -0.36, 0.3888))
    assert car.motor.max_power == pytest.approx(149140)
    assert car.motor.efficiency(100 * np.pi, 100) == pytest.approx(0.85)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mass = 1", "format version is missing"),
        ("format = 2", "Its format is 2"),
        ("format = 1\nmas = 1", "no key 'mas'. Did you mean 'mass'"),
        ("format = 1\n[motr]", "Did you mean 'motor'"),
        ("format = 1\n[motor]\nmax_torq = 1", r"\[motor\] has no key 'max_torq'. Did you mean 'max_torque'"),
        ("format = 1\n[motor]\nmass = 1", "belongs above the first section"),
        ("format = 1\ncapacity = 1", r"belongs under \[battery\]"),
        ("format = 1\nmotor = 3", "must be a section"),
        ("format = 1\nmass = 1540 kg", "line 2.*'mass = 1540 kg'.*quote any"),
        ("format = 1\nmass\xa0= 1540", r"mass\\xa0= 1540"),
        ('format = 1\nmass = "1540 m"', "mass cannot be '1540 m'"),
        ('format = 1\nmass = "1,540 kg"', "decimal point"),
        ('format = 1\nmass = "-3 kg"', "mass must be above 0"),
        ("format = 1\nmass = [1, 2]", "mass must be a number"),
        ("format = 1\nmass = true", "mass must be a number"),
        ('format = 1\ndrive = "back"', "one of"),
        ('format = 1\npowertrain = "steam"', "'electric' or 'combustion'"),
        ('format = 1\npowertrain = "electric"\n[engine]', "engine does not go with"),
        ("format = 1\n[battery]\ncapacity = 60", 'needs a unit, as in "60 kWh"'),
        ("format = 1\n[motor]\nefficiency = 93", "motor.efficiency must be .* at most 1"),
        (
            "format = 1\n[battery.voltage]\nsoc = [1, 0]\nvalues = [3, 4]",
            r"\[battery.voltage\].*must increase",
        ),
        ("format = 1\n[battery.voltage]\nsoc = [0, 50, 100]\nvalues = [3, 4, 5]", r"soc \(%\)"),
        ("format = 1\n[engine.full_load]\nspeed = [1, 2]\nvalues = [3, 4]", r"speed \(rpm\)"),
        ("format = 1\ndrag_coefficient = 0.3\n[road_load]\na = 1", "replaces drag_coefficient"),
        ("format = 1\n[road_load]\na = 100\nc = 0.03", "road_load.c needs a unit"),
        ("format = 1\nmass = " + "[" * 5000, "too deeply"),
        ("#" * 2_000_001, "over 2,000,000 bytes"),
    ],
    ids=lambda text: text[-20:],
)
def test_mistakes_are_named(loaded, text, message):
    with pytest.raises(DataError, match=f"car.toml.*{message}"):
        loaded(text)


@pytest.mark.parametrize("kind", [ElectricCar, CombustionCar])
def test_each_commented_line_is_the_default(kind, tmp_path, loaded):
    save_vehicle(kind(), tmp_path / "new.toml")
    text = re.sub(r'^# (\w+ = (?!"\.\.\.))', r"\1", (tmp_path / "new.toml").read_text(), flags=re.MULTILINE)
    assert assemble(loaded(text)).parameters == pytest.approx(assemble(kind()).parameters, rel=1e-9)


def test_a_changed_car_comes_back_the_same(tmp_path):
    car = CombustionCar(name='"Fast"\\ one\' = é', drive="all", anti_lock=False, cg_height=0.41)
    car.engine.fuel_map = Table(([80, 600], [0, 250]), [[2e-4, 2e-3], [1e-3, 1e-2]])
    car.transmission.ratios, car.schedule.low_speed = [3, 2, 1], "1300 rpm"
    save_vehicle(car, tmp_path / "car.toml")
    again = load_vehicle(tmp_path / "car.toml")
    assert (again.name, again.drive, again.anti_lock) == (car.name, "all", False)
    assert assemble(again).parameters == pytest.approx(assemble(car).parameters, rel=1e-9)


def test_a_car_that_a_file_would_not_describe_is_refused(tmp_path):
    car = ElectricCar()
    car.wheels.brake = DrumBrake()
    with pytest.raises(ModelError, match="own wheels"):
        save_vehicle(car, tmp_path / "car.toml")
    assert not list(tmp_path.iterdir())


def test_a_row_of_the_test_car_list():
    car = epa_vehicle(CAMRY)
    assert isinstance(car, CombustionCar) and car.mass == pytest.approx(1644.272)
    assert car.road_load == pytest.approx((113.8166, 1.959032, 0.364392), rel=1e-6)
    rpm_per_mph = car.transmission.ratios[7] * car.final_drive * 0.44704 / 0.32 * 30 / np.pi
    assert rpm_per_mph == pytest.approx(25.1, rel=1e-4)
    with pytest.warns(ModelWarning, match="37 hp is too little"):
        car = epa_vehicle(CAMRY | {"Test Fuel Type Description": "Electricity", "Rated Horsepower": 37})
    assert isinstance(car, ElectricCar)


def test_choosing_from_a_list(tmp_path):
    file, heavier = tmp_path / "list.csv", CAMRY | {"Equivalent Test Weight (lbs.)": "3875"}
    other = CAMRY | {"Represented Test Veh Model": "COROLLA, 4DR"}
    with open(file, "w", newline="", encoding="utf-8-sig") as stream:
        writer = csv.DictWriter(stream, CAMRY)
        writer.writeheader()
        writer.writerows([CAMRY, CAMRY, heavier, other, other])
    assert epa_vehicle(file, "toyota corolla").name == "TOYOTA COROLLA, 4DR"
    assert epa_vehicle(file, row=4).mass == pytest.approx(1757.67)
    with pytest.raises(DataError, match=r"row 2 \(.*3625 lb.* or row 4 \(.*3875 lb"):
        epa_vehicle(file, "camry")
    with pytest.raises(DataError, match="Did you mean 'toyota camry le/se'"):
        epa_vehicle(file, "toyota camri")


def test_rows_that_differ_only_in_fuel_are_different_cars(tmp_path):
    rows = [CAMRY | {"Test Fuel Type Description": f} for f in ("Tier 2 Gasoline", "Cold CO", "Electricity")]
    lines = [",".join(CAMRY).replace("(", "（").replace(")", "）"), *(",".join(row.values()) for row in rows)]
    (tmp_path / "list.csv").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(DataError, match=r"row 2 \(petrol\) or row 4 \(electric\)"):
        epa_vehicle(tmp_path / "list.csv", "camry")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match="absent.toml cannot be read"):
        load_vehicle(tmp_path / "absent.toml")


@pytest.mark.filterwarnings("ignore::acausal.ModelWarning")
def test_every_vehicle_of_the_real_list(reference):
    folder = reference / "data" / "epa"
    with open(folder / "vehicles_2022.csv") as stream:
        rows = [row for row in csv.DictReader(stream) if row["powertrain"] != "fuel cell"]
    assert len(rows) == 32
    for row in rows:
        car = epa_vehicle(folder / "test_car_list_2022_extract.csv", row["model"])
        expected = [float(row[key]) for key in ("mass_kg", "a_N", "b_N_per_mps", "c_N_per_mps2")]
        assert (car.mass, *car.road_load) == pytest.approx(expected, rel=1e-5)
        assert isinstance(car, ElectricCar) == (row["powertrain"] == "battery")
