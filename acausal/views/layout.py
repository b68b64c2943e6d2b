"""Places a diagram's boxes in columns, and routes its nets between them.

Columns follow a breadth-first search over the ports, so joined ports always face one gutter, where their
net is a vertical line on a track of its own. A signal that touches several gutters crosses in a lane below.
"""

import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from acausal.views.wiring import SIGNAL, Net, Pin, Wiring

ROW, HEAD, MARGIN = 16, 36, 12
_TRACK, _GAP, _APART = 10, 18, 7
LEFT, RIGHT = 0, 1
Point = tuple[float, float]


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
    boxes = {name: Box(name, kinds[name], column) for name, column in _columns(kinds, wiring.nets).items()}
    nets = sorted(wiring.nets, key=lambda net: (net.domain == SIGNAL, len(net.pins) == 1))
    routes = [Route(net.domain, _ends(net, boxes), [], []) for net in nets]
    _stack(list(boxes.values()), routes)
    return _route(list(boxes.values()), routes)


def _search(start: str, neighbours: dict[str, list[list[str]]]) -> dict[str, int]:
    depths, waiting = {start: 0}, deque([start])
    while waiting:
        box = waiting.popleft()
        for other in (other for group in neighbours[box] for other in group if other not in depths):
            depths[other] = depths[box] + 1
            waiting.append(other)
    return depths


def _longest_first(depths: dict[str, int], neighbours: dict[str, list[list[str]]]) -> dict[str, int]:
    """Each column with the boxes first that lead furthest, so that the main chain stays straight."""
    reach: dict[str, int] = {}
    for box, depth in reversed(depths.items()):
        onward = (reach[other] for group in neighbours[box] for other in group if depths[other] > depth)
        reach[box] = max(onward, default=depth)
    return dict(sorted(depths.items(), key=lambda item: (item[1], -reach[item[0]])))


def _columns(kinds: dict[str, str], nets: list[Net]) -> dict[str, int]:
    """Each box's column, in the order of placing: groups joined by ports, then what signals tie to them."""
    neighbours: dict[str, list[list[str]]] = defaultdict(list)
    ties: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for net in nets:
        names = [pin.box for pin in net.pins]
        for k, name in enumerate(names):
            if net.domain != SIGNAL:
                neighbours[name].append(names)
            elif k:
                ties[name].append((names[0], 1))
                ties[names[0]].append((name, -1))
    order, groups, grouped = {name: k for k, name in enumerate(kinds)}, [], set[str]()
    for name in kinds:
        if name not in grouped:  # start from an end of the longest chain, the one that was added first
            near = _search(name, neighbours)
            far = _search(max(near, key=near.__getitem__), neighbours)
            ends = next(iter(far)), max(far, key=far.__getitem__)
            groups.append(_longest_first(_search(min(ends, key=order.__getitem__), neighbours), neighbours))
            grouped.update(near)
    groups.sort(key=lambda group: (-len(group), not kinds[next(iter(group))]))
    columns: dict[str, int] = {}
    while groups:
        shifts = (
            (k, columns[other] + step - depth)
            for k, group in enumerate(groups)
            for name, depth in group.items()
            for other, step in ties[name]
            if other in columns
        )
        counts = Counter(columns.values()) if len(groups[0]) == 1 else Counter()
        k, shift = next(shifts, (0, min(counts, key=counts.__getitem__, default=0)))  # a lone box fills a gap
        columns.update({name: depth + shift for name, depth in groups.pop(k).items()})
    first = min(columns.values(), default=0)
    return {name: column - first for name, column in columns.items()}


def _ends(net: Net, boxes: dict[str, Box]) -> list[End]:
    columns = [boxes[pin.box].column for pin in net.pins]

    def side(k: int, pin: Pin) -> int:
        if net.domain == SIGNAL:
            return LEFT if k else RIGHT
        if len(columns) == 1:
            return int(len(boxes[pin.box].sides[RIGHT]) <= len(boxes[pin.box].sides[LEFT]))
        return RIGHT if columns[k] == min(columns) else LEFT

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
    placed: dict[str, Box] = {}
    by_column: dict[int, list[Box]] = defaultdict(list)
    # Two nets that face each other at one height would seem to be one.
    heights: dict[tuple[int, int], list[tuple[float, Route]]] = defaultdict(list)
    for box in boxes:
        levels = (
            other.point[1] - end.point[1]
            for end, route in met[box.name]
            for other in route.ends
            if other.box.name in placed and other.gutter == end.gutter and other.side != end.side
        )
        box.y = next(
            levels, max((other.y + other.height + _GAP for other in by_column[box.column]), default=0)
        )
        while True:
            for other in sorted(by_column[box.column], key=lambda other: other.y):
                if other.y - box.height - _GAP < box.y < other.y + other.height + _GAP:
                    box.y = other.y + other.height + _GAP
            if not any(
                abs(y - end.point[1]) < _APART and facing is not route
                for end, route in met[box.name]
                for y, facing in heights[end.gutter, 1 - end.side]
            ):
                break
            box.y += 1
        for end, route in met[box.name]:
            heights[end.gutter, end.side].append((end.point[1], route))
        placed[box.name] = box
        by_column[box.column].append(box)
    top = min((box.y for box in boxes), default=0)
    for box in boxes:
        box.y += MARGIN - top


def _track(tracks: list[list[tuple[float, float]]], low: float, high: float) -> int:
    """The first track that is free from `low` to `high`, which it then takes."""
    free = (k for k, spans in enumerate(tracks) if all(high < a or low > b for a, b in spans))
    k = next(free, len(tracks))
    if k == len(tracks):
        tracks.append([])
    tracks[k].append((low, high))
    return k


def _route(boxes: list[Box], routes: list[Route]) -> Layout:
    floor = max((box.y + box.height for box in boxes), default=0) + _GAP
    lanes: list[list[tuple[float, float]]] = []
    tracks: dict[int, list[list[tuple[float, float]]]] = defaultdict(list)
    plans = []
    for route in routes:
        gutters = sorted({end.gutter for end in route.ends}) if len(route.ends) > 1 else []
        lane = [floor + _TRACK * _track(lanes, gutters[0], gutters[-1])] if len(gutters) > 1 else []
        for gutter in gutters:
            levels = [end.point[1] for end in route.ends if end.gutter == gutter] + lane
            track = _track(tracks[gutter], min(levels) - 4, max(levels) + 4)
            plans.append((route, gutter, track, levels, lane))

    x, starts = 0.0, {}
    for column in range(max((box.column for box in boxes), default=0) + 2):
        starts[column] = x + _GAP
        x += 2 * _GAP + _TRACK * (len(tracks[column]) - 1) if tracks[column] else MARGIN
        own = [box for box in boxes if box.column == column]
        width = max((box.width for box in own), default=0)
        for box in own:
            box.x = x + (width - box.width) // 2
        x += width

    feet: dict[int, list[Point]] = defaultdict(list)
    for route, gutter, track, levels, lane in plans:
        across, low, high = starts[gutter] + _TRACK * track, min(levels), max(levels)
        route.lines.extend((end.point, (across, end.point[1])) for end in route.ends if end.gutter == gutter)
        route.lines.append(((across, low), (across, high)))
        forks = [y for y in levels if low < y < high or (levels.count(y) > 1 and low < high)]
        route.junctions.extend((across, y) for y in dict.fromkeys(forks))
        feet[id(route)] += [(across, y) for y in lane]
    for route in routes:
        if points := feet[id(route)]:
            route.lines.append((points[0], points[-1]))
            route.junctions.extend(points[1:-1])
    return Layout(boxes, routes, x, floor + _TRACK * len(lanes))
