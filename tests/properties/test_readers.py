"""A damaged tire or vehicle file gives a usable result or a `DataError`, quickly."""

import random
import re
import time

import pytest

from acausal import DataError
from components import Wheel
from systems.driving import CombustionCar, ElectricCar, load_vehicle, save_vehicle
from tests.components.vehicle.test_tir import FIALA
from tests.properties.seeds import seeds

pytestmark = pytest.mark.filterwarnings("ignore::acausal.ModelWarning")
VALUES = [
    *[
        "",
        "0",
        "-1",
        "1e308",
        "1e-320",
        "1e999",
        "nan",
        "inf",
        "1,5",
        "9" * 400,
        "true",
        "1979-05-27",
        "'mm'",
    ],
    *['""', '"0 kg"', '"1 km^9"', '"1e308 km"', '"5 degC"', '"1 dB"', '"detailed"', '"\\u0000"', '"1 m/"'],
    *[
        "[]",
        "[[]]",
        "[1, 2]",
        '[1, "2 m"]',
        "[[1], [1, 2]]",
        "[{}]",
        "{}",
        "{ grid = 1, values = 2 }",
        "[" * 3000,
    ],
]


def damaged(content, dice):
    lines = content.splitlines()
    for _ in range(dice.choice([1, 1, 2, 5])):
        k, other = (
            dice.choice([k for k, line in enumerate(lines) if re.match(rb"\s*[\w\[]", line)]),
            dice.choice(lines),
        )
        line, cut = lines[k], dice.randrange(len(lines[k]))
        lines[k] = dice.choice(
            [
                *[line.partition(b"=")[0] + b"= " + dice.choice(VALUES).encode()] * 6,
                line.partition(b"=")[0] + b"=" + other.partition(b"=")[2],
                line[:cut] + dice.randbytes(1) + line[cut + 1 :],
                line[:cut],
                line + b"\n" + other,
                b"",
            ]
        )
    return b"\n".join(lines)


def campaign(content, read, file, seed):
    dice, refused = random.Random(seed), 0
    file.write_bytes(content)
    read(file)
    for _ in range(40):
        file.write_bytes(damaged(content, dice))
        began = time.process_time()
        try:
            read(file)
        except DataError as error:
            assert file.name in str(error)
            refused += 1
        assert time.process_time() - began < 5
    assert refused


@seeds(2, also=[30])
def test_fiala_files(seed, tmp_path):
    campaign(FIALA.encode(), Wheel.from_tir, tmp_path / "tire.tir", seed)


@seeds(1, also=[12])
@pytest.mark.parametrize("name", ["pac2002_185_80R14", "mf52_sample", "mf61_sample"])
def test_magic_formula_files(name, seed, reference, tmp_path):
    content = (reference / "data" / "tires" / f"{name}.tir").read_bytes()
    campaign(content, Wheel.from_tir, tmp_path / "tire.tir", seed)


@seeds(1)
@pytest.mark.parametrize("car", [ElectricCar, CombustionCar])
def test_vehicle_files(car, seed, tmp_path):
    save_vehicle(car(), tmp_path / "car.toml")
    campaign((tmp_path / "car.toml").read_bytes(), load_vehicle, tmp_path / "car.toml", seed)
