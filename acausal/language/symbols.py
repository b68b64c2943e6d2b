"""The link between CasADi symbols and the declared quantities they stand for."""

from contextvars import ContextVar
from typing import Any, Protocol
from weakref import WeakValueDictionary

from casadi import SX

from acausal.errors import ModelError

time: Any = SX.sym("time")
"""Time in seconds."""

_references: WeakValueDictionary[int, Reference] = WeakValueDictionary()


class Reference:
    """The quantity `name` of the component `owner`, with its symbol and that symbol's hash."""

    __slots__ = ("__weakref__", "key", "name", "owner", "symbol")

    def __init__(self, owner: Any, name: str) -> None:
        self.owner, self.name, self.symbol = owner, name, SX.sym(name)
        self.key = self.symbol.element_hash()
        _references[self.key] = self


def reference_of(value: Any) -> Reference | None:
    """The quantity behind a declared name's symbol, or behind the value read from an input."""
    if hasattr(value, "reference"):
        return value.reference
    if isinstance(value, SX) and value.is_scalar() and value.is_symbolic():
        return _references.get(value.element_hash())
    return None


class Recorder(Protocol):
    """Takes down the operators that equations use. The assembler provides it."""

    def derivative(self, expression: SX) -> SX: ...
    def friction(self, speed: SX, sliding: tuple[SX, SX], static: tuple[SX, SX], name: str) -> SX: ...
    def lookup(self, table: Any, arguments: list[SX]) -> SX: ...
    def no_event(self, expression: SX) -> SX: ...


assembling: ContextVar[int] = ContextVar("assembling", default=0)
"""The number of the assembly whose `build` or `equations` is running, or 0. There names read as symbols."""

recording: ContextVar[Recorder | None] = ContextVar("recording", default=None)


def recorder(operator: str) -> Recorder:
    active = recording.get()
    if active is None:
        raise ModelError(f"{operator}() can only be used inside a component's equations().")
    return active
