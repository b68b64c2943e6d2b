import json
from pathlib import Path

import pytest

from acausal.simulation.native import compiler
from systems.cli import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def hop():
    Path("hop.csv").write_text("t,v\n0,0\n2,0\n12,50\n22,50\n30,0\n32,0\n")
    return ["--cycle", "hop.csv", "--speed-unit", "km/h"]


def test_plain_drive_follows_the_wltc_in_native_code(capsys):
    assert main(["drive", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["cycle"], figures["level"], figures["native"]) == (
        "WLTC class 3b",
        "detailed",
        bool(compiler()),
    )
    assert figures["distance_km"] == pytest.approx(23.266, abs=0.01) and figures["max_speed_error_kmh"] < 2
    assert sum(figures["breakdown_kwh"].values()) == pytest.approx(
        figures["energy_wh_per_km"] * 23.266e-3, rel=1e-3
    )
    assert Path(figures["plot"]).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("command", ["no-such-compiler", "false"], ids=["missing", "broken"])
def test_drive_works_without_a_compiler(command, empty_cache, monkeypatch, capsys):
    monkeypatch.setenv("CC", command)
    Path("long.csv").write_text("time (s),speed (km/h)\n0,0\n10,36\n50,36\n100,36\n150,36\n200,36\n210,0\n")
    assert main(["drive", "--cycle", "long.csv", "--json", "--no-plot"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert not figures["native"] and figures["distance_km"] == pytest.approx(2, rel=1e-3)


def test_a_new_file_is_driven_ranked_and_never_overwritten(hop, capsys):
    Path("drive.png").write_text("mine")
    assert main(["new", "car.toml", "--powertrain", "combustion", "--drive", "rear"]) == 0
    written = Path("car.toml").read_text()
    assert main(["new", "car.toml"]) == 1 and Path("car.toml").read_text() == written
    assert main(["drive", "car.toml", "--level", "rigid", "--rank", *hop]) == 0
    out, error = capsys.readouterr()
    assert "exists already" in error and Path("drive.png").read_text() == "mine"
    for text in (
        "L/100 km",
        "Range",
        "Clutch",
        "IWR",
        "engine.friction",
        "drive-2.png and drive-2-ranking.png",
    ):
        assert text in out


def test_a_weak_car_is_reported(hop, capsys):
    Path("weak.toml").write_text('format = 1\n[motor]\nmax_power = "8 kW"\n')
    assert main(["drive", "weak.toml", "--level", "rigid", "--json", "--no-plot", *hop]) == 0
    out, error = capsys.readouterr()
    assert "km/h too slow" in error and json.loads(out)["misses"][0]["error_kmh"] < -10
    assert main(["performance", "weak.toml", "--level", "rigid", "--json", "--plot", "curves.svg"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["time_0_100_kmh_s"] is None and 80 < figures["top_speed_kmh"] < 100
    assert "resistance" in Path("curves.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["drive", "car.toml"], "no file car.toml"),
        (["drive", "--cycle", "uds"], "Did you mean 'udds'"),
        (["drive", "--cycle", "none.csv"], "none.csv"),
        (["performance", "--plot", "car.toml"], "must end in .png"),
        (["new", "--model", "Leaf"], "--epa"),
    ],
)
def test_mistakes_get_a_message(arguments, message, capsys):
    assert main(arguments) == 1 and message in capsys.readouterr().err
