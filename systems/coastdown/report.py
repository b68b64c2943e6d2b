"""A coast-down result as text and as an HTML page, from the same sections."""

import base64
import html
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy from matplotlib.figure import Figure

from components.units import KMH
from systems.coastdown.coefficients import Coefficients
from systems.coastdown.plots import draw, panels
lazy from systems.coastdown.result import Coastdown

_STYLE = """body{font:15px/1.45 system-ui,sans-serif;max-width:62em;margin:2em auto;padding:0 1em;color:#222}
table{border-collapse:collapse;font-variant-numeric:tabular-nums}img{max-width:100%}
td,th{padding:.2em 1.4em .2em 0;text-align:left;border-bottom:1px solid #ddd}
h2{font-size:1.1em;margin-top:1.6em}"""


class Section(NamedTuple):
    """The first of `rows` is their header."""

    title: str
    rows: list[list[str]]
    lines: list[str]


def _in_all_units(found: Coefficients) -> list[list[str]]:
    (f0, f1, f2), (big_a, big_b, big_c) = found.wltp, found.epa
    return [
        ["", "SI", "WLTP", "EPA"],
        ["a", f"{found.a:.4g} N", f"{f0:.1f} N", f"{big_a:.3f} lbf"],
        ["b", f"{found.b:.4g} N/(m/s)", f"{f1:.3f} N/(km/h)", f"{big_b:.5f} lbf/mph"],
        ["c", f"{found.c:.4g} N/(m/s)²", f"{f2:.5f} N/(km/h)²", f"{big_c:.6f} lbf/mph²"],
    ]


def _coefficients(result: Coastdown) -> Section:
    given, rows = result.conditions, _in_all_units(result.coefficients)
    spans = [f"{low:.4g} to {high:.4g}" for low, high in list(result.intervals.values())[:3]]
    for row, span in zip(rows, ["95 % interval", *spans], strict=True):
        row.insert(2, span)
    lines = []
    if len(result.estimates) > 1:
        low, high = result.estimates[0].interval(np.eye(3))
        lines.append(
            f"The intervals allow for the unknown b. If b is zero, a is {low[0]:.4g} to {high[0]:.4g} "
            f"and c is {low[2]:.4g} to {high[2]:.4g}."
        )
    lines += [
        f"Rolling coefficient {result.rolling_coefficient:.4f}; drag area {result.drag_area:.3f} m² "
        f"in air of {given.air_density:.3f} kg/m³.",
        f"Mass {given.mass:g} kg, and {given.rotating_mass:g} kg more for rotating parts.",
    ]
    channels = result.runs[0].channels if result.runs else {}
    for name, channel, size, unit, sense in (
        ("grade", "grade", 100, "%", "uphill"),
        ("wind", "air_speed", 1, "m/s", "a headwind"),
    ):
        if result.method == "window":
            break
        if name in result.estimates[0].others:
            value, margin = result.estimates[0].others[name]
            how = f"{value * size:.2f} ± {margin * size:.2f} {unit} as fitted (+ is {sense} on run 1)"
        elif channel in channels:
            how = "from the log"
        elif getattr(given, name) is not None:
            how = f"{getattr(given, name) * size:.2f} {unit} as given"
        else:
            how = "taken as zero; runs in both directions would check that"
        lines.append(f"{name.capitalize()}: {how}.")
    return Section("Road load F = a + b v + c v²", rows, lines)


def _runs(result: Coastdown) -> Section:
    rows = [["run", "log", "seconds", "km/h", "direction", "residual"]]
    numbered = [*enumerate(result.runs, 1), *(("dropped", coast) for coast in result.dropped)]
    for number, coast in numbered:
        left = "" if coast.fitted is None else f"{np.std(coast.speed - coast.fitted):.3f} m/s"
        speeds = f"{coast.speed[0] / KMH:.0f} to {coast.speed[-1] / KMH:.0f}"
        way = {1: "out", -1: "back", 0: "unknown"}[coast.direction]
        rows.append([str(number), coast.log, f"{coast.start:.1f} to {coast.end:.1f}", speeds, way, left])
    return Section("Runs", rows, [])


def sections(result: Coastdown) -> Iterator[Section]:
    yield _coefficients(result)
    if result.warnings:
        yield Section("Warnings", [], result.warnings)
    if result.corrected:
        mass = result.conditions.test_mass or result.conditions.mass
        yield Section(
            f"Corrected to 20 °C, 100 kPa, no wind and {mass:g} kg", _in_all_units(result.corrected), []
        )
    low, high = np.array(result.speed_range) / KMH
    step = 20 if high - low > 90 else 10 if high - low > 30 else 5
    speeds = np.arange(np.ceil(low / step - 1e-6) * step, high + 1e-6, step)[:30]
    table = zip(speeds, result.force(speeds * KMH), *result.force_band(speeds * KMH), strict=True)
    rows = [[f"{v:.0f}", f"{force:.1f}", f"{least:.1f} to {most:.1f}"] for v, force, least, most in table]
    yield Section("Force", [["km/h", "N", "95 % interval"], *rows], [])
    if result.bands:
        rows = [["km/h", "pairs", "seconds", "N", "precision", ""]]
        for band in result.bands:
            precision = f"{band.precision:.1%}" if len(band.pairs) > 1 else ""
            numbers = f"{band.speed / KMH:.4g}", str(len(band.pairs)), f"{band.time:.2f}", f"{band.force:.1f}"
            rows.append([*numbers, precision, "passes" if band.passes else "fails"])
        yield Section("Speed bands", rows, [])
    if result.runs:
        yield _runs(result)


def as_text(result: Coastdown) -> str:
    blocks = []
    for title, rows, lines in sections(result):
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
        # A file's name must not steer the terminal.
        body = [re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "?", line) for line in table + lines]
        blocks.append("\n  ".join([title, *body]))
    return "\n\n".join(blocks)


def as_html(result: Coastdown) -> str:
    parts = []
    for title, rows, lines in sections(result):
        cells = [
            "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
            for tag, row in zip(["th", *["td"] * len(rows)], rows, strict=False)
        ]
        parts.append(f"<h2>{html.escape(title)}</h2>")
        parts += ["<table>", *(f"<tr>{row}</tr>" for row in cells), "</table>"] * bool(rows)
        parts += [f"<p>{html.escape(line)}</p>" for line in lines]
    image, figure = io.BytesIO(), Figure()
    draw(result, panels(result, figure))
    figure.savefig(image, format="png", dpi=110)
    source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
    head = '<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8"><title>Coast-down</title>'
    head += f"<style>{_STYLE}</style>"
    plots = f'<h2>Plots</h2><img alt="The force against speed, the logs, and each run" src="{source}">'
    return (
        "\n".join([head, "<h1>Coast-down</h1>", *parts, plots, "</html>"]).encode(errors="replace").decode()
    )
