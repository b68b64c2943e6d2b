"""Ports: where components exchange power."""

import functools
from typing import Any, Self

from acausal.errors import ModelError
from acausal.language.class_body import check_names, members
from acausal.language.declarations import Declaration, Variable
from acausal.language.expressions import Expression, add, multiply
lazy from acausal.language.component import Component


class _PortVariable(Variable):
    def __get__(self, port: Any, owner: type | None = None) -> Expression:
        return self if port is None else port.owner._reference(f"{port.name}.{self.name}").symbol

    def __set__(self, port: Any, value: Any) -> None:
        self.accept(value, f"{port.name}.{self.name}")


class Potential(_PortVariable):
    """A port variable that connected ports share, such as a speed or a voltage."""


class Flow(_PortVariable):
    """A port variable that sums to zero over connected ports. It is positive into the component."""


class Port(Declaration):
    """Base of all ports. A new domain declares as many `Flow`s as `Potential`s:

    class Pin(Port):
        voltage = Potential(unit="V")
        current = Flow(unit="A")
    """

    owner: Component

    def __init_subclass__(cls) -> None:
        check_names(cls, {*dir(Port), "name", "owner"})
        for name in members(cls, Declaration).keys() - cls.variables():
            raise ModelError(f"{cls.__name__}.{name} must be a Potential or a Flow.")

    def __init__(self, description: str = "") -> None:
        self.description = description
        if not self.potentials() or len(self.potentials()) != len(self.flows()):
            raise ModelError(f"{type(self).__name__} must declare one Flow for each Potential.")

    @classmethod
    @functools.cache
    def variables(cls) -> dict[str, Variable]:
        return members(cls, _PortVariable)

    @classmethod
    @functools.cache
    def potentials(cls) -> list[str]:
        return [name for name, v in cls.variables().items() if isinstance(v, Potential)]

    @classmethod
    @functools.cache
    def flows(cls) -> list[str]:
        return [name for name, v in cls.variables().items() if isinstance(v, Flow)]

    @property
    def connected(self) -> bool:
        """In `equations`: whether the port is joined to anything from outside its component."""
        return self.name in (self.owner._joined or ())

    def power(self) -> Expression:
        """Power into the component: each potential times its flow. A thermal port overrides this."""
        pairs = zip(self.potentials(), self.flows(), strict=True)
        return functools.reduce(add, (multiply(getattr(self, a), getattr(self, b)) for a, b in pairs))

    def __get__(self, component: Component | None, owner: type | None = None) -> Self:
        if component is None:
            return self
        port: Any = component._ports.get(self.name)
        if port is None:
            port = component._ports[self.name] = object.__new__(type(self))
            vars(port).update(vars(self), owner=component)
        return port

    def __setattr__(self, name: str, value: Any) -> None:
        if "owner" in vars(self) and name not in self.variables():
            raise ModelError(
                f"{self.name} is a port, and has no {name!r} to set. Use the part's start={{...}}."
            )
        super().__setattr__(name, value)

    def accept(self, value: Any, what: str) -> Any:
        raise ModelError(f"{what} is a port. Join it with connect().")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {getattr(self, 'name', '')}>"


class RotationalPort(Port):
    """A shaft end."""

    speed = Potential(unit="rad/s", description="Angular speed")
    torque = Flow(unit="N*m", description="Torque applied to the component")


class TranslationalPort(Port):
    """A point that moves along a line."""

    speed = Potential(unit="m/s", description="Speed")
    force = Flow(unit="N", description="Force applied to the component")
