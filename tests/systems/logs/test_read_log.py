import datetime
import io
import tracemalloc

import numpy as np
import openpyxl
import pandas
import pint
import pytest
import scipy.io

from acausal import DataError
from systems import read_log
from tests.systems.logs import fuzz

TIME = np.arange(120) / 4
KMH = np.round(110 - 2.1 * TIME + np.sin(3 * TIME), 2)
NOON = datetime.datetime(2024, 3, 5, 23, 59, 50)


def rows(layout, header="", time=TIME):
    stamps = (NOON + datetime.timedelta(seconds=t) for t in time)
    lines = (
        layout.format(t=t, v=v, ms=round(t * 1000), at=at, ns=1_700_000_000 * 10**9 + round(t * 1e9))
        for t, v, at in zip(time, KMH, stamps, strict=True)
    )
    return header + "\n".join(lines) + "\n"


CLEAN = rows("{t},{v}", "time_s,speed_kmh\n")
KNOWN = {"speed_unit": "km/h"}


@pytest.fixture
def read(tmp_path):
    def saved(content, name="log.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_log(tmp_path / name, **options)

    return saved


def assert_clean(log):
    assert log.time == pytest.approx(TIME, abs=1e-6) and log.speed == pytest.approx(KMH / 3.6)


VARIANTS = {
    "clean": (CLEAN, {}),
    "byte-order mark, CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "UTF-16": (CLEAN.replace(",", "\t").encode("utf-16"), {}),
    "Windows-1252": (rows("{t};{v};7", "Zeit [s];Geschwindigkeit [km/h];Öl °C\n").encode("cp1252"), {}),
    "decimal comma": (CLEAN.replace(",", ";").replace(".", ","), {}),
    "quoted decimal comma": (rows('"{t}"|"{v}"', "t (s)|v (km/h)\n").replace(".", ",").replace("|", ","), {}),
    "spaces and decimal comma": (rows("{t:8}  {v}", "# Time (s) Speed (km/h)\n").replace(".", ","), {}),
    "names with spaces": (rows("{t} {v}", "Elapsed time (s) Vehicle speed (km/h)\n"), {}),
    "preamble": ("Coast-down, north\nMass,1500\n12,3\n\n" + CLEAN, {}),
    "junk line, no header": ("@#! logger v2\n" + rows("{t} {v}"), KNOWN),
    "units row": (rows("{t},{v}", "TIME,SPEED\ns,KM/H\n"), {}),
    "empty rows and a footer": (CLEAN.replace("\n", "\n,\n\n") + "Total,9000\nend of log\n", {}),
    "repeated header": (CLEAN.replace("10.0,", "time_s,speed_kmh\n10.0,"), {}),
    "commas in names": (rows("{v},{t}", '"Speed, GPS (km/h)","Time, s"\n'), {}),
    "speed first, no header": (rows("{v}\t{t}"), KNOWN),
    "unrelated": (rows("OK,{ms},3,{v},{t},12", "state,odo,Engine speed (rpm),vKmh,t,Wind speed (m/s)\n"), {}),
    "by number": (rows("1,{v},{t},{ms}"), {"time": 3, "speed": "2", **KNOWN}),
    "by name": (rows("{t},{v},1", "Uhr,GPS (kph),OBD (kph)\n"), {"time": "uhr", "speed": "gps"}),
    "milliseconds": (rows("{ms},{v}", "time_ms,speed_kph\n"), {}),
    "unstated milliseconds": (rows("{ms},{v}"), KNOWN),
    "thousands": (rows('"{ms:,}",{v}', "time (ms),speed (km/h)\n"), {}),
    "Unix seconds": (rows("{t},{v}", time=TIME + 1.7e9), KNOWN),
    "Unix nanoseconds": (rows("{ns},{v}", "timestamp,speed\n"), KNOWN),
    "ISO dates": (rows("{at:%Y-%m-%dT%H:%M:%S.%f}Z,{v}", "time,km/h\n"), {}),
    "local dates": (rows("{at:%d/%m/%Y %I:%M:%S.%f %p},{v}", "time,km/h\n"), {}),
    "clock past midnight": (rows("{at:%d %b %Y},{at:%H:%M:%S.%f},{v}", "Date,Time,km/h\n"), {}),
    "whole seconds": (rows("{at:%H:%M:%S},{v}", "time,km/h\n"), {}),
    "spreadsheet days": (rows("{t:.11f},{v}", "time,km/h\n", 45356.5 + TIME / 86400), {}),
    "hhmmss": (rows("{at:%H%M%S.%f},{v}", "time,km/h\n"), {}),
    "a remark with a space": (rows("{t},{v},run one", "time,km/h,remark\n"), {}),
    "no time": (rows("{v}"), {"rate": 4, **KNOWN}),
    "no time, decimal comma": (rows("{v}").replace(".", ","), {"rate": "4 Hz", **KNOWN}),
    "units in cells": (rows("{t} s,{v} km/h", "time,speed\n"), {}),
    "doubled rows": (rows("{t},{v}\n{t},{v}"), KNOWN),
    "newest first": ("time_s,speed_kmh\n" + "\n".join(CLEAN.split()[:0:-1]), {}),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_ordinary_variants_read_alike(read, name):
    assert_clean(read(VARIANTS[name][0], **VARIANTS[name][1]))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (rows("{t},{v}", "time,speed\n"), {}, "speed unit of 'speed'.*--speed-unit"),
        (rows("{t},{v}", "time,speed (0.01 km/h)\n"), {}, "--speed-unit"),
        (rows("{t},{v},1", "time,GPS speed (mph),OBD speed (mph)\n"), {}, "could be 'GPS.*--speed"),
        (rows("{v}", "speed_kmh\n"), {}, "--rate"),
        (rows("{ms},{v}", "distance,speed_kmh\n"), {}, "'distance'.*--rate"),
        (rows("{t},{v}", time=TIME * 20), KNOWN, "--time-unit"),
        (rows("{t},{v}", time=12 + TIME / 3600), KNOWN, "--time-unit"),
        (rows("{ms:,};{v:.0f}", "ms;km/h\n").replace(",", "."), {}, "line 6: the point in '1.000'"),
        (rows("{t},{v}", "time,wheel rpm\n"), {}, "--wheel-radius"),
        (CLEAN.replace(".", ","), {}, "line 1: the header has 2 names"),
        (CLEAN.replace("5.0,", "5,0,", 1), {}, "line 22 has 3 values"),
        (CLEAN.replace("5.0,", '"5.0,', 1), {}, "line 22 opens a quotation"),
        (CLEAN, {"speed": "sped_kmh"}, "Did you mean 'speed_kmh'"),
        (CLEAN, {"speed": 3}, "columns 1 to 2"),
        (CLEAN, {"speed_unit": "furlongs"}, "not a unit of speed"),
        (CLEAN, {"rate": 0}, "rate must be positive"),
        (CLEAN.replace("5.0,", "5.0,x", 1), {"strict": True}, "line 22: the speed 'x"),
        (CLEAN.replace("5.0,", "4.0,", 1), {"strict": True}, "line 22: the time must rise"),
        ("time_s,speed_kmh\n", {}, "no numbers"),
        ("", {}, "empty"),
        ("1," * 200_000, {}, "line of over"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else None,
)
def test_what_is_unclear_is_named(read, content, options, message):
    with pytest.raises(DataError, match=message):
        read(content, **options)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match="absent.csv cannot be read"):
        read_log(tmp_path / "absent.csv")


def test_bad_cells_are_skipped_with_a_note(read):
    log = read(CLEAN.replace("5.0,", "5.0,ERR", 1))
    assert log.time == pytest.approx(np.delete(TIME, 20)) and "line 22" in log.notes[0]
    counted = read(rows("{v}").replace(f"\n{KMH[20]}\n", "\nNaN\n\n"), rate=4, **KNOWN)
    assert counted.time == pytest.approx(np.delete(TIME, 20))


def test_clocks_are_repaired():
    swapped = np.r_[0:10, 11, 10, 12:120]
    assert_clean(read_log((TIME[swapped], KMH[swapped]), **KNOWN))
    stray = read_log((np.where(TIME == 20, 0, TIME), KMH), **KNOWN)
    assert stray.time == pytest.approx(np.delete(TIME, 80)) and "row 81" in stray.notes[0]
    twice = read_log((np.r_[TIME, TIME], np.r_[KMH, KMH]), **KNOWN)
    assert twice.speed[120:] == pytest.approx(KMH / 3.6) and twice.time[120] - twice.time[119] == 60


def test_wheel_speed_and_further_channels(read):
    text = rows("{t},{v},5,100", "time,wheel_rpm,Grade (%),alt [ft]\n")
    log = read(text, wheel_radius="30 cm", channels=dict.fromkeys(["grade", "elevation", "heading"]))
    assert log.speed == pytest.approx(KMH * np.pi / 100)
    assert {k: v[0] for k, v in log.channels.items()} == pytest.approx(
        {"grade": np.arctan(0.05), "elevation": 30.48}
    )
    with pytest.raises(DataError, match="grade unit"):
        read(rows("{t},{v},5", "time,km/h,grade\n"), channels={"grade": None}, strict=True)


def test_frames_and_arrays():
    frame = pandas.DataFrame(
        {"Speed (km/h)": KMH, "note": "x"}, pandas.Timestamp(NOON, tz="UTC") + pandas.to_timedelta(TIME, "s")
    )
    assert_clean(read_log(frame))
    assert_clean(read_log(frame.tz_localize(None).reset_index(names="time")))
    assert_clean(read_log(np.c_[KMH, TIME], **KNOWN))
    assert_clean(read_log((TIME, pint.Quantity(KMH, "km/h"))))
    with pytest.raises(DataError, match="equally long"):
        read_log((TIME, KMH[1:]), **KNOWN)


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Driver", 7])
    for title, lines in sheets.items():
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append(line)
    book.save(stream)
    return stream.getvalue()


def test_workbooks(read):
    lines = [
        ["Coast-down"],
        [],
        [None, "Time (s)", "Speed (km/h)"],
        *([None, t, v] for t, v in zip(TIME, KMH, strict=True)),
    ]
    assert_clean(read(workbook(north=lines), "log.xlsx"))
    both = workbook(north=lines[:9], south=lines)
    assert_clean(read(both, "log.xlsx", sheet="South"))
    with pytest.raises(DataError, match="'north' and 'south'.*--sheet"):
        read(both, "log.xlsx")


def test_a_grade_in_percent_format_is_not_read_a_hundred_times_too_small(read):
    def saved(heading, form):
        book, stream = openpyxl.Workbook(), io.BytesIO()
        for line in ["time", "km/h", heading], [0, 10, 0.02], [1, 10, 0.02], [2, 10, 0.02]:
            book.active.append(line)
        book.active["C2"].number_format = form
        book.save(stream)
        return read(stream.getvalue(), "log.xlsx", channels={"grade": None}, strict=True).channels["grade"]

    for form in "0%", "0.0%":
        with pytest.raises(DataError, match="2 % or 0.02 %"):
            saved("grade (%)", form)
    assert saved("grade (ratio)", "0%") == pytest.approx(np.arctan(0.02))
    assert saved("grade (%)", "0.00") == pytest.approx(0.0002)


def test_a_stray_cell_cannot_ask_for_all_memory(read):
    stray = fuzz.repacked(workbook(), lambda _, part: part.replace(b'r="B1"', b'r="XFD1048576"'))
    with pytest.raises(DataError, match="stray cells"):
        read(stray, "log.xlsx")


def test_matlab_files(tmp_path):
    scipy.io.savemat(
        tmp_path / "a.mat", {"run": {"t": TIME, "speed_kmh": KMH, "mass": 1500}}, do_compression=True
    )
    assert_clean(read_log(tmp_path / "a.mat"))
    scipy.io.savemat(tmp_path / "b.mat", {"data": np.c_[TIME, KMH]})
    assert_clean(read_log(tmp_path / "b.mat", **KNOWN))


def test_mdf_files(read):
    pytest.importorskip("asammdf")
    log = read(fuzz.sample("mf4"), "log.mf4")
    assert log.time == pytest.approx(fuzz.TIME) and log.speed == pytest.approx(fuzz.SPEED / 3.6)


def test_public_cycles(reference):
    for name, metres in (("udds", 11990), ("wltc_class3b", 23266)):
        log = read_log(reference / "data" / "cycles" / f"{name}.csv", strict=True)
        assert log.speed.sum() == pytest.approx(metres, abs=1) and log.notes == []


@pytest.mark.parametrize(("kind", "count"), [("csv", 100), ("txt", 100), ("xlsx", 60), ("mat", 4)])
def test_damaged_files_give_a_log_or_a_data_error(kind, count, tmp_path):
    tracemalloc.start()
    try:
        read, longest = fuzz.campaign(kind, count, tmp_path)
        assert read < count and longest < 10 and tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
