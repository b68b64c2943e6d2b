"""Stacks a diagram's boxes in their columns, and routes its nets between them.

Joined ports always face one gutter, where their net is a vertical line on a track of its own. A signal
that touches several gutters crosses in a lane below.
"""

import bisect
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from acausal.views.columns import assign_columns
from acausal.views.wiring import SIGNAL, Net, Pin, Wiring

ROW, HEAD, MARGIN = 16, 36, 12
_TRACK, _GAP, _APART = 10, 18, 7
LEFT, RIGHT = 0, 1
Point = tuple[float, float]
Spans = list[tuple[float, float]]  # In order, and apart.


@dataclass
class Box:
    name: str
    kind: str
    column: int
    sides: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))
    x: float = 0.0
    y: float = 0.0

    @property
    def width(self) -> float:
        pins = sum(max(map(len, side), default=0) for side in self.sides)
        return math.ceil(max(7.6 * len(self.name), 6.2 * len(self.kind), 5.8 * pins + 8)) + 18

    @property
    def height(self) -> float:
        return HEAD + ROW * max(map(len, self.sides)) if self.kind else 20

    def at(self, side: int, pin: str) -> Point:
        down = HEAD + ROW * self.sides[side].index(pin) + 4 if self.kind else 10
        return self.x + side * self.width, self.y + down


class End(NamedTuple):
    """Where a net meets a box."""

    box: Box
    side: int
    pin: str

    @property
    def point(self) -> Point:
        return self.box.at(self.side, self.pin)

    @property
    def gutter(self) -> int:
        return self.box.column + self.side


class Route(NamedTuple):
    domain: str
    ends: list[End]
    lines: list[tuple[Point, Point]]
    junctions: list[Point]


class Layout(NamedTuple):
    boxes: list[Box]
    routes: list[Route]
    width: float
    height: float


def lay_out(wiring: Wiring) -> Layout:
    kinds = wiring.boxes
    boxes = {name: Box(name, kinds[name], column) for name, column in assign_columns(wiring).items()}
    nets = sorted(wiring.nets, key=lambda net: (net.domain == SIGNAL, len(net.pins) == 1))
    routes = [Route(net.domain, _ends(net, boxes), [], []) for net in nets]
    _stack(list(boxes.values()), routes)
    return _route(list(boxes.values()), routes)


def _ends(net: Net, boxes: dict[str, Box]) -> list[End]:
    columns = [boxes[pin.box].column for pin in net.pins]
    first = min(columns)

    def side(k: int, pin: Pin) -> int:
        if net.domain == SIGNAL:
            return LEFT if k else RIGHT
        if len(columns) == 1:
            return int(len(boxes[pin.box].sides[RIGHT]) <= len(boxes[pin.box].sides[LEFT]))
        return RIGHT if columns[k] == first else LEFT

    ends = [End(boxes[pin.box], side(k, pin), pin.name) for k, pin in enumerate(net.pins)]
    for end in ends:
        if end.pin not in end.box.sides[end.side]:
            end.box.sides[end.side].append(end.pin)
    return ends


def _stack(boxes: list[Box], routes: list[Route]) -> None:
    """Set each box level with the one that it hangs from, or as little below as there is room."""
    met: dict[str, list[tuple[End, Route]]] = defaultdict(list)
    for route in routes:
        for end in route.ends:
            met[end.box.name].append((end, route))
    placed: set[str] = set()
    filled: dict[int, Spans] = defaultdict(list)
    # Two nets that face each other at one height would seem to be one.
    heights: dict[tuple[int, int, float], list[Route]] = defaultdict(list)
    for box in boxes:
        spans = filled[box.column]
        levels = (
            other.point[1] - end.point[1]
            for end, route in met[box.name]
            for other in route.ends
            if other.box.name in placed and other.gutter == end.gutter and other.side != end.side
        )
        box.y = _room(spans, next(levels, spans[-1][1] if spans else 0), box.height + _GAP)
        while any(
            facing is not route
            for end, route in met[box.name]
            for y in range(int(end.point[1]) - _APART + 1, int(end.point[1]) + _APART)
            for facing in heights.get((end.gutter, 1 - end.side, y), ())
        ):
            box.y = _room(spans, box.y + 1, box.height + _GAP)
        for end, route in met[box.name]:
            heights[end.gutter, end.side, end.point[1]].append(route)
        placed.add(box.name)
        _fill(spans, box.y, box.y + box.height + _GAP)
    top = min((box.y for box in boxes), default=0)
    for box in boxes:
        box.y += MARGIN - top


def _room(spans: Spans, low: float, length: float) -> float:
    """The first place from `low` on that has `length` free."""
    k = bisect.bisect_right(spans, low, key=lambda span: span[1])
    while k < len(spans) and spans[k][0] < low + length:
        low, k = spans[k][1], k + 1
    return low


def _fill(spans: Spans, low: float, high: float) -> None:
    k = bisect.bisect_left(spans, (low, high))
    if k and spans[k - 1][1] == low:
        spans[k - 1] = spans[k - 1][0], high
    else:
        spans.insert(k, (low, high))


def _track(tracks: list[Spans], low: float, high: float) -> int:
    """The first track that is free from `low` to `high`, both included, which it then takes."""
    free = (k for k, spans in enumerate(tracks) if _room(spans, low, high + 1 - low) == low)
    k = next(free, len(tracks))
    if k == len(tracks):
        tracks.append([])
    _fill(tracks[k], low, high + 1)
    return k


def _spread(boxes: list[Box], tracks: dict[int, list[Spans]]) -> tuple[list[float], float]:
    """Set the columns side by side. Returns where each gutter's first track is, and the whole width."""
    columns: dict[int, list[Box]] = defaultdict(list)
    for box in boxes:
        columns[box.column].append(box)
    x, starts = 0.0, []
    for column in range(max(columns, default=0) + 2):
        starts.append(x + _GAP)
        x += 2 * _GAP + _TRACK * (len(tracks[column]) - 1) if tracks[column] else MARGIN
        width = max((box.width for box in columns[column]), default=0)
        for box in columns[column]:
            box.x = x + (width - box.width) // 2
        x += width
    return starts, x


def _route(boxes: list[Box], routes: list[Route]) -> Layout:
    floor = max((box.y + box.height for box in boxes), default=0) + _GAP
    lanes: list[Spans] = []
    tracks: dict[int, list[Spans]] = defaultdict(list)
    plans = []
    for route in routes:
        gutters = sorted({end.gutter for end in route.ends}) if len(route.ends) > 1 else []
        lane = [floor + _TRACK * _track(lanes, gutters[0], gutters[-1])] if len(gutters) > 1 else []
        for gutter in gutters:
            levels = [end.point[1] for end in route.ends if end.gutter == gutter] + lane
            track = _track(tracks[gutter], min(levels) - 4, max(levels) + 4)
            plans.append((route, gutter, track, levels, lane))

    starts, width = _spread(boxes, tracks)
    feet: dict[int, list[Point]] = defaultdict(list)
    for route, gutter, track, levels, lane in plans:
        across, low, high = starts[gutter] + _TRACK * track, min(levels), max(levels)
        route.lines.extend((end.point, (across, end.point[1])) for end in route.ends if end.gutter == gutter)
        route.lines.append(((across, low), (across, high)))
        forks = [y for y, count in Counter(levels).items() if low < y < high or (count > 1 and low < high)]
        route.junctions.extend((across, y) for y in forks)
        feet[id(route)] += [(across, y) for y in lane]
    for route in routes:
        if points := feet[id(route)]:
            route.lines.append((points[0], points[-1]))
            route.junctions.extend(points[1:-1])
    return Layout(boxes, routes, width, floor + _TRACK * len(lanes))
