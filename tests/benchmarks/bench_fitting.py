"""Fitting beside SciPy, the coverage of intervals in gusts, and coast-down logs of growing size."""

# ruff: noqa: B023 (each job runs within its own turn of the loop)

import tempfile
from pathlib import Path

import numpy as np
import pandas
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

from acausal import Run, assemble, fit
from components.vehicle import RoadLoadBody
from systems import fit_coastdown, read_log
from tests.benchmarks.models import CoastDown
from tests.benchmarks.timing import median_seconds, print_table
from tests.campaigns import MASS, TRUTH, Day, gusty_runs, noisy_runs

GUESS = {"a": 100.0, "b": 1.0, "c": 0.2}
CAMPAIGNS = 200


def with_scipy(time, speeds, tolerance):
    def residuals(x):
        def rate(_, v):
            return -(x[0] + x[1] * v + x[2] * v * v) / MASS

        options = {"t_eval": time, "rtol": tolerance, "atol": tolerance / 100}
        return (
            np.array([solve_ivp(rate, time[[0, -1]], [v], **options).y[0] for v in x[3:]]) - speeds
        ).ravel()

    return least_squares(residuals, [*GUESS.values(), *speeds[:, 0]], x_scale="jac").x[:3]


def with_fit(model, time, speeds, speed="speed", prefix=""):
    runs = [Run(time, {speed: measured}) for measured in speeds]
    return fit(model, runs, {prefix + name: guess for name, guess in GUESS.items()}, [speed])


def speed_rows():
    for count, rate in ((10, 10), (1, 10), (30, 10), (10, 100)):
        time, _, speeds = noisy_runs(0, count, rate=rate)
        peers = [median_seconds(lambda: with_scipy(time, speeds, t), 3) for t in (1e-6, 1e-8)]
        reference = with_scipy(time, speeds, 1e-8)
        for part, paths in ((CoastDown, ("body.port.speed", "load.")), (RoadLoadBody, ())):
            found = list(with_fit(assemble(part()), time, speeds, *paths).values.values())[:3]
            assert np.allclose(found, reference, rtol=5e-3)
            own = median_seconds(lambda: with_fit(assemble(part()), time, speeds, *paths), 9)
            yield part.__name__, count, rate, own, *peers, *(peer / own for peer in peers)


def coverage_rows():
    model = assemble(RoadLoadBody())
    jobs = {
        "fit": lambda time, speeds: with_fit(model, time, speeds),
        "fit_coastdown": lambda time, speeds: fit_coastdown(
            [(time, v) for v in speeds], MASS, speed_unit="m/s"
        ),
    }
    for name, job in jobs.items():
        for count in (8, 1):
            intervals = [job(*gusty_runs(seed, count)[::2]).intervals for seed in range(CAMPAIGNS)]
            shares = (np.mean([i[k][0] <= truth <= i[k][1] for i in intervals]) for k, truth in TRUTH.items())
            yield name, count, *(f"{share:.1%}" for share in shares)


def driving_day(rows):
    """Town and country driving at 10 Hz, with four coasts."""
    day = Day()
    while len(day.rows) < rows:
        day.reach(day.random.uniform(0, 33), day.random.uniform(0.2, 2)).hold(day.random.uniform(1, 40))
        if len(day.rows) > 0.22 * rows * (1 + len(day.coasts)):
            day.run()
    return pandas.DataFrame(day.log()).round(3)


def size_rows():
    with tempfile.TemporaryDirectory() as folder:
        for rows, suffix in ((200_000, "csv"), (2_000_000, "csv"), (200_000, "xlsx")):
            file, frame = Path(folder, f"day.{suffix}"), driving_day(rows)
            (frame.to_csv if suffix == "csv" else frame.to_excel)(file, index=False)
            found = fit_coastdown(file, MASS)
            times = [
                median_seconds(job, 3) for job in (lambda: read_log(file), lambda: fit_coastdown(file, MASS))
            ]
            yield f"{rows:,}", suffix, *times, len(found.runs), found.a, found.b, found.c


def main():
    header = ["model", "runs", "Hz", "fit with assembly (s)", "SciPy, rtol 1e-6 (s)", "SciPy, rtol 1e-8 (s)"]
    print_table([*header, "ratio, 1e-6", "ratio, 1e-8"], speed_rows())
    print_table(
        [f"95 % intervals, {CAMPAIGNS} gusty campaigns", "runs", "cover a", "cover b", "cover c"],
        coverage_rows(),
    )
    print_table(["rows", "format", "read (s)", "read and fit (s)", "coasts", "a", "b", "c"], size_rows())
