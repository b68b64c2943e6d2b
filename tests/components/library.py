"""Finds every library part, and puts each on a test stand.

A part is any component in an `__all__` under `components`. One that needs no arguments needs nothing here.
For the others, any `examples.py` under tests/components lists:

    EXAMPLES = [Spring(stiffness=100), ...]    # instances; several of one class are all tested
    BASES = [Tire]                             # classes that are only for deriving from
    ELASTIC_LOSS = [SlipTire]                  # classes whose loss includes elastic energy, to save a state

On the stand, each shaft and each translational port is shaken both ways through an inertia, a port of
another domain is left open, and an open input gets a wave from 0.1 to 0.9. Where that does not suit, list a
plain `System` instead: it counts for the library parts in it, and runs as it is, with a `Shaker` wherever
you put one. With the shakers still, it should start at rest.
"""

import importlib
import pkgutil
from pathlib import Path

import casadi

import components
from acausal import (
    Component,
    Input,
    Parameter,
    Port,
    RotationalPort,
    System,
    TranslationalPort,
    der,
    time,
)
from acausal.language.tree import walk


class Shaker(Component):
    """A damped body under a sine load. Join one of its two ports."""

    shaft = RotationalPort()
    slide = TranslationalPort()
    strength = Parameter(1.0)
    pace = Parameter(3.0, unit="1/s")

    def equations(self):
        port, load, inertia = (self.shaft, self.shaft.torque, 0.7)
        other = self.slide
        if self.slide.connected:
            port, load, inertia, other = self.slide, self.slide.force, 30.0, self.shaft
        drive = 150.0 * self.strength * casadi.sin(self.pace * time)
        yield inertia * (der(port.speed) + 3.0 * port.speed - 1.1 * drive) == load
        yield other.speed == 0


def _found():
    names = [module.name for module in pkgutil.walk_packages(components.__path__, "components.")]
    modules = map(importlib.import_module, ["components", *names])
    public = (getattr(module, name) for module in modules for name in getattr(module, "__all__", ()))
    return list(dict.fromkeys(x for x in public if isinstance(x, type) and issubclass(x, Component)))


def _listed(name):
    here = Path(__file__).parent
    paths = (".".join(file.relative_to(here).with_suffix("").parts) for file in here.rglob("examples.py"))
    modules = [importlib.import_module(f"{__package__}.{path}") for path in sorted(paths)]
    return [item for module in modules for item in getattr(module, name, ())]


def label(kind):
    return f"{kind.__module__.split('.')[1]}.{kind.__name__}"


def on_stand(part, with_housing):
    stand = System()
    stand.part = part = part.copy()
    for k, (name, declared) in enumerate(part.declarations.items()):
        if isinstance(declared, Input) and part.given(name) is None:
            setattr(part, name, 0.5 + 0.4 * casadi.sin(1.7 * time + k))
    ports = [name for name, declared in part.declarations.items() if isinstance(declared, Port)]
    for k, name in enumerate(name for name in ports if with_housing or name != "housing"):
        port = getattr(part, name)
        if isinstance(port, RotationalPort | TranslationalPort):
            shaker = stand.add(f"shaker_{name}", Shaker(pace=3.0 + 1.9 * k, strength=(-0.8) ** k))
            stand.connect(port, shaker.shaft if isinstance(port, RotationalPort) else shaker.slide)
    return stand


def stands():
    """Functions that make a stand, by name. For a part that lacks an example, assembly says so."""
    found, covered = {}, set(_listed("BASES"))

    def add(name, make):
        found[name if name not in found else f"{name}-{sum(n.startswith(name) for n in found) + 1}"] = make

    def add_part(kind, make):
        add(label(kind), lambda: on_stand(make(), with_housing=False))
        if "housing" in kind.declarations:
            add(f"{label(kind)}+housing", lambda: on_stand(make(), with_housing=True))

    for example in _listed("EXAMPLES"):
        if type(example) is System:
            inside = [type(part) for _, part in walk(example) if type(part) in PARTS]
            covered.update(inside)
            add(f"{label(inside[0])}+rig", example.copy)
        else:
            covered.add(type(example))
            add_part(type(example), example.copy)
    for kind in PARTS:
        if kind not in covered:
            add_part(kind, kind)
    return found


PARTS = _found()
ELASTIC_LOSS = {kind.__name__ for kind in PARTS if issubclass(kind, tuple(_listed("ELASTIC_LOSS")))}
