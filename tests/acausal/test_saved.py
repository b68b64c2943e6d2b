"""Saved results: they read back exactly, other tools open them, and bad files are refused."""

import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pandas
import pyarrow.parquet
import pytest
from pytest import approx

from acausal import DataError, ModelError, Parameter, Variable, assemble, der, load_result
from acausal.export import parquet
from tests.acausal.export.models import AWKWARD, Ball, awkward
from tests.acausal.parts import component


@pytest.fixture(scope="module")
def result():
    return assemble(Ball()).simulate(
        5, parameters={"ceiling": 50}, sensitivities=["restitution"], native=False
    )


@pytest.fixture
def file(result, tmp_path):
    result.save(tmp_path / "run.parquet")
    return tmp_path / "run.parquet"


def rewrite(file, change):
    table = pyarrow.parquet.read_table(file)
    notes = json.loads(table.schema.metadata[b"acausal"])
    change(notes)
    pyarrow.parquet.write_table(table.replace_schema_metadata({"acausal": json.dumps(notes)}), file)


def test_a_result_reads_back_exactly(result, file):
    loaded = pickle.loads(pickle.dumps(load_result(file)))
    for name in ("paths", "parameters", "events", "stopped", "solver", "native"):
        assert getattr(loaded, name) == getattr(result, name)
    assert loaded.to_dataframe().equals(result.to_dataframe())
    assert np.array_equal(
        loaded.derivative("height", "restitution"), result.derivative("height", "restitution")
    )
    assert loaded.to("speed", "km/h") == approx(3.6 * result["speed"])
    assert (loaded["ceiling"][-1], loaded.unit("ceiling"), repr(loaded)) == (50, "m", repr(result))
    assert len(loaded.plot()) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_loading_and_saving_start_no_thread(file):
    """One of pyarrow's that still holds a Python object when Python exits aborts the process."""
    script = """if True:
        import os, sys, acausal, pandas, pyarrow.parquet
        before = set(os.listdir("/proc/self/task"))
        result = acausal.load_result(sys.argv[1])
        result.save(sys.argv[1])
        result.to_csv(sys.argv[1] + ".csv")
        assert set(os.listdir("/proc/self/task")) <= before"""
    subprocess.run([sys.executable, "-c", script, file], check=True)


def test_other_tools_open_it(result, file):
    frame, schema = pandas.read_parquet(file), pyarrow.parquet.read_schema(file)
    assert np.array_equal(frame[["time", "height"]].T, [result.time, result["height"]])
    assert schema.field("speed").metadata == {b"unit": b"m/s"}
    notes = json.loads(schema.metadata[b"acausal"])
    assert (notes["format_version"], notes["parameters"]["ceiling"]) == (1, {"value": 50, "unit": "m"})


def test_chosen_paths_and_saving_again(result, file):
    result.save(file, ["height", "der(speed)"])
    load_result(file).save(file, "der(speed)")
    loaded = load_result(file)
    assert (loaded.paths, loaded["der(speed)"][0], loaded.unit("der(speed)")) == (
        ["der(speed)"],
        -10,
        "m/s/s",
    )
    with pytest.raises(ModelError, match="saved result has nothing at 'height'"):
        loaded["height"]
    with pytest.raises(ModelError, match="no derivative of der.speed. by 'ceiling'"):
        loaded.derivative("der(speed)", "ceiling")
    with pytest.raises(ModelError, match="needs the model"):
        loaded.energy()


def test_awkward_names_and_values(tmp_path):
    assemble(awkward()).simulate(1).save(tmp_path / "a")
    assert [load_result(tmp_path / "a")[f"{name}.größe"][-1] for name in AWKWARD] == approx(
        [4] * len(AWKWARD)
    )

    def equations(self):
        yield der(self.time) == 2

    assemble(component(equations, time=Variable(), limit=Parameter(math.inf))).simulate(1).save(
        tmp_path / "b"
    )
    loaded = load_result(tmp_path / "b")
    assert (loaded.time[-1], loaded["time"][-1], loaded.parameters) == (1, approx(2), {"limit": math.inf})


def test_an_interrupted_write_leaves_the_old_file(result, file, monkeypatch):
    def interrupted(table, stream, **options):
        stream.write(b"PAR1 and no more")
        raise KeyboardInterrupt

    before = file.read_bytes()
    monkeypatch.setattr(pyarrow.parquet, "write_table", interrupted)
    with pytest.raises(KeyboardInterrupt):
        result.save(file)
    assert (file.read_bytes(), list(file.parent.iterdir())) == (before, [file])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: b"",
        lambda content: content[:-100],
        lambda content: content[:300] + bytes([content[300] ^ 1]) + content[301:],
        lambda content: b"time,speed\n0,1\n",
        lambda content: pickle.dumps({"time": [0]}),
    ],
)
def test_damaged_and_foreign_files_are_refused(file, spoil):
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(DataError, match="run.parquet is damaged, or is not a saved result"):
        load_result(file)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda notes: notes.update(format_version=2), "has format version 2.*Upgrade"),
        (lambda notes: notes.pop("events"), "damaged"),
        (lambda notes: notes["columns"].update(gone={"path": "gone", "unit": ""}), "damaged"),
    ],
)
def test_other_metadata_is_refused(file, change, message):
    rewrite(file, change)
    with pytest.raises(DataError, match=message):
        load_result(file)


def test_a_plain_table_and_an_oversized_one_are_refused(file, monkeypatch):
    monkeypatch.setattr(parquet, "MAX_VALUES", 100)
    with pytest.raises(DataError, match="the limit is 100"):
        load_result(file)
    pandas.DataFrame({"time": [0.0]}).to_parquet(file)
    with pytest.raises(DataError, match="not a saved result"):
        load_result(file)
