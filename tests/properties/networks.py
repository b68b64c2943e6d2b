"""Random networks of library parts, as plain lists that can be built in any order and under any names."""

from typing import NamedTuple

import casadi
import numpy as np

from acausal import Series, System, Table, assemble, time
from components import rotational as r

STOP = 3.0


class Item(NamedTuple):
    """A part: its class, its values, and the node that each of its ports joins."""

    kind: type
    values: dict
    nodes: dict


def build(items, order=None, name="p{}".format):
    rig, nodes = System(), {}
    for k in range(len(items)) if order is None else order:
        part = rig.add(name(k), items[k].kind(**items[k].values))
        for port, node in items[k].nodes.items():
            nodes.setdefault(node, []).append(getattr(part, port))
    for ports in nodes.values():
        if len(ports) > 1:
            rig.connect(*ports)
    return assemble(rig)


class Dice:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.round = seed % 2  # Round numbers make ties and simultaneous events.

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def size(self, usual=1.0):
        return usual * (
            self.pick([0.5, 1, 1, 2]) if self.round else float(10 ** self.random.uniform(-0.7, 0.7))
        )

    def signed(self, usual=1.0):
        return self.pick([-1, 1]) * self.size(usual)

    def signal(self, usual):
        size, moment = self.signed(usual), min(self.size(), 2.5)
        return self.pick(
            [
                size,
                size * casadi.sin(self.size(5) * time),
                size * (time > moment),
                Series([0, moment, STOP], [0, size, -size]),
                Series([0, moment, moment + 0.25], [size, -size, 0], hold=True),
            ]
        )

    def limit(self):
        size = self.size(5)
        return self.pick([size, size, Series([0, 1, 2], [0, size, size / 2]), size * (time < 2)])

    def values(self, kind):
        size, signed = self.size, self.signed
        elastic = {"stiffness": size(50), "damping": size(0.5)}
        return {
            r.Inertia: {"inertia": size()},
            r.Spring: {"stiffness": size(50), "start": {"deflection": signed(0.1)}},
            r.SpringDamper: elastic,
            r.Damper: {"damping": size()},
            r.HardStop: {**elastic, "gap": size(0.1)},
            r.Backlash: {**elastic, "play": size(0.1)},
            r.IdealGear: {"ratio": signed(1.5)},
            r.VariableGear: {"ratio": 2 + casadi.sin(size() * time)},
            r.LossyGear: {"ratio": signed(1.5), "efficiency": 0.9, "drag": self.pick([0, size()])},
            r.Gearbox: {
                "ratios": [3, 1.5],
                "gear": Series([0, 1, 2], self.random.integers(0, 3, 3), hold=True),
                "synchroniser": size(20),
            },
            r.Planetary: {"ratio": 1 + size()},
            r.Differential: {"ratio": size(2)},
            r.LimitedSlipDifferential: {"preload": size(2), "locking": 0.3},
            r.TorqueSource: {"torque": self.signal(10)},
            r.SpeedSource: {"speed": signed(2) * casadi.sin(size(3) * time)},
            r.QuadraticLoad: {"nominal_load": size(0.1)},
            r.ConstantLoad: {"load": size(), "low_speed": 0.1},
            r.TableLoad: {"curve": Table([-2, 0, 1, 3], [-size(), 0, size(), size()])},
            r.Friction: {"sliding": size(2), "static": self.pick([0, size(4)])},
            r.Brake: {"limit": self.limit(), "static_ratio": self.pick([1, 1, 1.25])},
            r.Clutch: {"limit": self.limit(), "static_ratio": self.pick([1, 1, 1.25])},
            r.EndStops: {"lower": -size(), "upper": size(), "restitution": self.pick([0, 0.5])},
        }.get(kind, {})

    def item(self, kind, nodes):
        ports = next(names for names in _PORTS if all(name in kind.declarations for name in names))
        return Item(kind, self.values(kind), dict(zip(ports, map(int, nodes), strict=False)))

    def network(self, links, others, bare=0.0):
        """A tree of `links` with some `others` anywhere. The share `bare` of the nodes has no inertia."""
        count = int(self.random.integers(3, 7))
        items = [self.item(r.Inertia, [k]) for k in range(count) if self.random.random() >= bare]
        items += [self.item(self.pick(links), [self.random.integers(k), k]) for k in range(1, count)]
        kinds = [r.TorqueSource, *(self.pick(others) for _ in range(self.random.integers(1, 5)))]
        return items + [self.item(kind, self.random.permutation(count)) for kind in kinds]


_PORTS = [("port",), ("a", "b"), ("sun", "carrier", "ring"), ("drive", "left", "right")]
_LINEAR = [r.Spring, r.SpringDamper, r.Damper, r.IdealGear]
_ROUGH = [r.Clutch, r.OneWayClutch, r.HardStop, r.Backlash, r.Gearbox, r.VariableGear]
_LOADS = [r.TorqueSource, r.QuadraticLoad, r.ConstantLoad, r.TableLoad, r.Friction, r.Brake]
_RIGID = [r.Planetary, r.Differential, r.SpeedSource, r.Fixed, r.EndStops]


def linear(seed):
    dice = Dice(seed)
    items = dice.network(_LINEAR, [r.Spring, r.Damper, r.TorqueSource, r.Planetary])
    return [i._replace(values={"torque": dice.signed(10)}) if i.kind is r.TorqueSource else i for i in items]


def sticking(seed):
    """Clutches, brakes and bearings, often redundant, on moving inertias."""
    dice = Dice(seed)
    items = dice.network(
        [r.Clutch, r.Clutch, r.SpringDamper], [r.Clutch, r.Brake, r.Friction, r.TorqueSource]
    )
    for item in items:
        if item.kind is r.Inertia:
            item.values["start"] = {"speed": dice.pick([0, dice.signed(3)])}
    return items


def mixed(seed):
    """Any parts in any place, so that many of these make no model."""
    return Dice(seed).network(_LINEAR + _ROUGH, _LINEAR + _ROUGH + 2 * _LOADS + _RIGID, bare=0.1)


def meshed(seed):
    """Friction that grows with its load, in closed loops too."""
    others = [r.LossyGear, r.LimitedSlipDifferential, r.Brake, r.TorqueSource, r.Clutch]
    return Dice(seed).network([r.LossyGear, r.IdealGear, r.SpringDamper, r.Clutch], others)


def driveline(seed):
    """Friction that grows with its load, in a chain that always makes a model."""
    dice = Dice(seed)
    items = dice.network([r.LossyGear, r.LossyGear, r.SpringDamper, r.Clutch], [r.TorqueSource, r.Brake])
    left = sum(item.kind is r.Inertia for item in items)
    items += [
        dice.item(kind, [node]) for kind, node in [(r.Inertia, left), (r.Inertia, left + 1), (r.Brake, left)]
    ]
    return [*items, dice.item(r.LimitedSlipDifferential, [left - 1, left, left + 1])]
