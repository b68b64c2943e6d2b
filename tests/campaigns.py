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


class Day:
    """Builds a log from phases of driving. `coasts` lists the start and end of each true coast."""

    def __init__(self, seed=0, rate=10, mass=MASS, rotating=0.0, gust=0.0, **coefficients):
        self.random, self.step, self.gust = np.random.default_rng(seed), 1 / rate, gust
        self.mass, self.inertia, self.load = mass, mass + rotating, TRUTH | coefficients
        self.rows, self.coasts = [(0.0, 0.0, 0.0)], []  # speed, height, air speed

    @property
    def now(self):
        return (len(self.rows) - 1) * self.step

    def follow(self, speeds):
        height = self.rows[-1][1]
        self.rows += [(v, height, v) for v in speeds]
        return self

    def hold(self, seconds):
        return self.follow([self.rows[-1][0]] * round(seconds / self.step))

    def reach(self, target, rate=2.0):
        speed = self.rows[-1][0]
        return self.follow(np.linspace(speed, target, round(abs(target - speed) / rate / self.step) + 2)[1:])

    def coast(self, until, grade=0.0, wind=0.0, brake=0.0, most=200):
        """`grade`, `wind` and `brake` (a force) are numbers or functions of the time in the coast."""
        (v, height, _), began, gust = self.rows[-1], self.now, self.random.normal(0, self.gust)
        (a, b, c), keep = self.load.values(), np.exp(-self.step / 10)

        def rate(t, v):
            slope, air, force = (x(t) if callable(x) else x for x in (grade, wind, brake))
            air += v + gust
            return (
                -(a + b * v + c * air * abs(air) + self.mass * 9.81 * slope + force) / self.inertia,
                slope,
                air,
            )

        while v > until and (t := self.now - began) < most:
            middle = v + self.step / 2 * rate(t, v)[0]
            change, slope, _ = rate(t + self.step / 2, middle)
            v, height = v + self.step * change, height + self.step * middle * slope
            gust = keep * gust + self.random.normal(0, self.gust * (1 - keep**2) ** 0.5)
            self.rows.append((v, height, rate(t + self.step, v)[2]))
        self.coasts.append((began, self.now))
        return self

    def run(self, top=35.0, until=5.0, **conditions):
        return self.hold(5).reach(top).hold(3).coast(until, **conditions).reach(0, 2.5).hold(5)

    def log(self, noise=0.05):
        speed = np.array(self.rows)[:, 0]
        noisy = np.abs(speed + (speed > 0) * self.random.normal(0, noise, len(speed)))
        return {"time (s)": np.arange(len(speed)) * self.step, "speed (m/s)": noisy}
