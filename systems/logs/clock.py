"""Turns a log's time stamps into seconds that rise."""

import numpy as np

RESTART_GAP = 60.0
"""Where the clock starts again, the rows that follow are placed this many seconds after those before."""
_UNIX = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SERIAL_2000 = 36_526, 730_486  # The day's number in a spreadsheet, and in MATLAB.
DAY = 86_400.0


def usual_step(stamps: np.ndarray) -> float:
    steps = np.abs(np.diff(stamps))
    steps = steps[steps > 0]
    return float(np.median(steps)) if len(steps) else 0.0


def date_unit(stamps: np.ndarray) -> str | None:
    """The unit in which the stamps are dates of this century, close together: Unix times or serial days."""
    middle, step = np.median(stamps), usual_step(stamps)
    if 0 < step <= 10 / DAY and any(0 <= middle - first < 36_525 for first in _SERIAL_2000):
        return "days"
    return next((u for u, size in _UNIX.items() if 1e9 <= middle / size < 4e9 and step <= 60 * size), None)


def packed_seconds(stamps: np.ndarray) -> np.ndarray | None:
    """Seconds from times of day written hhmmss.s, as by GPS loggers, if the stamps skip from 59 to 100."""
    hours, minutes, rest = stamps // 10_000, stamps // 100 % 100, stamps % 100
    step = usual_step(stamps)
    if step > 1 or stamps.min() < 0 or hours.max() > 23 or max(minutes.max(), rest.max()) >= 60:
        return None
    seconds = np.unwrap(3600 * hours + 60 * minutes + rest, period=DAY)
    skips = (np.abs(np.diff(stamps)) > 40) & (np.abs(np.diff(seconds)) < 1.5 * step)
    return seconds - seconds[0] if skips.any() else None


def in_order(time: np.ndarray, speed: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[tuple[int, str]]]:
    """The rows to keep, their times, which rise, and each kind of repair with its first row."""
    rows, repairs = np.arange(len(time)), []
    steps = np.diff(time)
    if (steps > 0).all():
        return rows, time, []
    if (steps < 0).sum() > 4 * (steps > 0).sum():
        rows, time = rows[::-1], time[::-1]
    if (np.diff(time) < 0).mean() < 0.2:
        far = 5 * usual_step(time)
        before, after = time[1:-1] - time[:-2], time[2:] - time[1:-1]
        lone = (
            (before * after < 0) & (np.minimum(abs(before), abs(after)) > far) & (abs(before + after) <= far)
        )
        stray = np.r_[False, lone, False]
        if stray.any():
            repairs.append((rows[stray][0], f"dropped {stray.sum()} row(s) with a stray time"))
            rows, time = rows[~stray], time[~stray]
        steps = np.diff(time, prepend=time[0])
        restarts = steps < -far
        if restarts.any():
            what = (
                f"the clock goes back {restarts.sum()} time(s); the rows after that count as a later stretch"
            )
            repairs.append((rows[restarts][0], what))
            time = time + np.cumsum(np.where(restarts, RESTART_GAP - steps, 0))
    if (back := np.diff(time) < 0).any():
        repairs.append((rows[1:][back][0], f"sorted {back.sum()} row(s) that were out of order"))
        order = np.argsort(time, kind="stable")
        rows, time = rows[order], time[order]
    stamps, first, counts = np.unique(time, return_index=True, return_counts=True)
    if len(stamps) == len(time):
        return rows, time, repairs
    repeated = int(rows[first[counts > 1][0] + 1])
    varies = np.maximum.reduceat(speed[rows], first) > np.minimum.reduceat(speed[rows], first)
    if np.median(counts) < 2 or not varies.any() or len(stamps) < 3:
        dropped = f"dropped {len(time) - len(stamps)} row(s) that repeat a time"
        return rows[first], stamps, [*repairs, (repeated, dropped)]
    # The clock is coarser than the sampling. The log may begin and end in the middle of a tick.
    slots = counts.astype(float)
    slots[[0, -1]] = np.maximum(slots[[0, -1]], np.median(counts))
    place = np.arange(len(time)) - np.repeat(first, counts)
    place[: counts[0]] += int(slots[0] - counts[0])
    ticks = np.minimum(np.diff(stamps, append=np.inf), usual_step(stamps))
    time = time + place * np.repeat(ticks / slots, counts)
    return rows, time, [*repairs, (repeated, "spread rows that share a time evenly up to the next time")]
