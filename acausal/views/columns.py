"""Gives each box of a diagram its column, by a breadth-first search over the ports."""

import heapq
from collections import Counter, defaultdict, deque

from acausal.views.wiring import SIGNAL, Wiring

Neighbours = dict[str, list[list[str]]]
"""For each box, the boxes of each net that one of its ports is on."""
Depths = dict[str, int]


def assign_columns(wiring: Wiring) -> dict[str, int]:
    """Each box's column, in the order of placing: groups joined by ports, then what signals tie to them."""
    groups = _groups(wiring)
    group_of = {name: k for k, group in enumerate(groups) for name in group}
    ties: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for source, *sinks in (net.pins for net in wiring.nets if net.domain == SIGNAL):
        for sink in sinks:
            ties[sink.box].append((source.box, 1))
            ties[source.box].append((sink.box, -1))
    columns, counts = dict[str, int](), Counter[int]()
    waiting = [(True, k) for k in range(len(groups))]  # Whether nothing placed is tied to it, and the group.
    while waiting:
        group = groups[heapq.heappop(waiting)[1]]
        if next(iter(group)) in columns:
            continue
        shifts = (
            columns[other] + step - depth
            for name, depth in group.items()
            for other, step in ties[name]
            if other in columns
        )
        shift = next(shifts, None)
        if shift is None:  # a lone box fills a gap
            shift = min(counts, key=counts.__getitem__, default=0) if len(group) == 1 else 0
        for name, depth in group.items():
            columns[name] = depth + shift
            counts[depth + shift] += 1
            for other, _ in ties[name]:
                heapq.heappush(waiting, (False, group_of[other]))
    first = min(counts, default=0)
    return {name: column - first for name, column in columns.items()}


def _groups(wiring: Wiring) -> list[Depths]:
    """The sets of boxes that ports join, the largest first."""
    kinds, neighbours = wiring.boxes, defaultdict[str, list[list[str]]](list)
    for net in wiring.nets:
        names = [pin.box for pin in net.pins]
        for name in names if net.domain != SIGNAL else ():
            neighbours[name].append(names)
    order, groups, grouped = {name: k for k, name in enumerate(kinds)}, [], set[str]()
    for name in kinds:
        if name not in grouped:  # start from an end of the longest chain, the one that was added first
            near = _search(name, neighbours)
            far = _search(max(near, key=near.__getitem__), neighbours)
            ends = next(iter(far)), max(far, key=far.__getitem__)
            groups.append(_longest_first(_search(min(ends, key=order.__getitem__), neighbours), neighbours))
            grouped.update(near)
    return sorted(groups, key=lambda group: (-len(group), not kinds[next(iter(group))]))


def _search(start: str, neighbours: Neighbours) -> Depths:
    depths, waiting, crossed = {start: 0}, deque([start]), set[int]()
    while waiting:
        box = waiting.popleft()
        for net in (net for net in neighbours[box] if id(net) not in crossed):
            crossed.add(id(net))
            for other in (other for other in net if other not in depths):
                depths[other] = depths[box] + 1
                waiting.append(other)
    return depths


def _longest_first(depths: Depths, neighbours: Neighbours) -> Depths:
    """Each column with the boxes first that lead furthest, so that the main chain stays straight."""
    reach: Depths = {}
    beyond: dict[tuple[int, int], int] = defaultdict(int)  # The reach of a net's boxes at one depth.
    for box, depth in reversed(depths.items()):
        reach[box] = max([depth, *(beyond[id(net), depth + 1] for net in neighbours[box])])
        for net in neighbours[box]:
            beyond[id(net), depth] = max(beyond[id(net), depth], reach[box])
    return dict(sorted(depths.items(), key=lambda item: (item[1], -reach[item[0]])))
