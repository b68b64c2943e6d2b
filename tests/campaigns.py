"""Synthetic coast-downs, integrated apart from the package."""

import numpy as np

MASS, TRUTH = 1200.0, {"a": 196.0, "b": 2.232, "c": 0.389}


def exact_speed(time, start, a=196.0, b=2.232, c=0.389, mass=MASS):
    root = np.sqrt(4 * a * c - b * b)
    angle = np.arctan((2 * c * start + b) / root) - root * time / (2 * mass)
    return np.maximum((root * np.tan(np.maximum(angle, -1)) - b) / (2 * c), 0)


def noisy_runs(seed, count=10, seconds=100, rate=10, noise=0.05):
    """Times, start speeds, and a row of measured speeds for each run."""
    random, time = np.random.default_rng(seed), np.arange(seconds * rate) / rate
    starts = random.uniform(30, 36, count)
    return time, starts, exact_speed(time, starts[:, None]) + random.normal(0, noise, (count, len(time)))


def gusty_runs(seed, count, gust=0.5, memory=10.0, noise=0.05):
    """As `noisy_runs`, in a wind that the fitted model does not know of."""
    random, time = np.random.default_rng(seed), np.arange(1000) / 10
    starts, keep = random.uniform(30, 36, count), np.exp(-0.1 / memory)
    kicks = random.normal(0, gust * np.sqrt(1 - keep**2), (len(time), count))
    speed, wind, rows = starts, random.normal(0, gust, count), []

    def rate(v):
        return -(TRUTH["a"] + TRUTH["b"] * v + TRUTH["c"] * (v + wind) ** 2) / MASS

    for kick in kicks:
        rows.append(speed)
        speed, wind = speed + 0.1 * rate(speed + 0.05 * rate(speed)), keep * wind + kick
    return time, starts, np.transpose(rows) + random.normal(0, noise, (count, len(time)))
