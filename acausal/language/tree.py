"""Walks a tree of components, and reads from them what the assembler and the views need.

These are functions because a component's own public names all belong to its author.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from acausal.errors import ModelError
from acausal.language.component import Component
from acausal.language.connection import Connection
from acausal.language.origin import Origin, join
from acausal.language.ports import Port
from acausal.language.symbols import Reference
from acausal.language.tracing import explained, symbolic


class Holder:
    """The side of a `System` that these functions see. It stands apart so that `System` can use them."""

    if TYPE_CHECKING:
        _parts: dict[str, Component]
        _connections: dict[tuple[str, ...], Connection]
        _edits: list[tuple[str, str, tuple]]

        def _expand(self) -> None: ...


def walk(part: Component, path: str = "") -> Iterator[tuple[str, Component]]:
    """A part and everything in it, by path, parents first."""
    stack = [(path, part)]
    while stack:
        path, part = stack.pop()
        yield path, part
        if isinstance(part, Holder):
            stack.extend((join(path, name), inner) for name, inner in reversed(part._parts.items()))


def find(part: Any, path: str) -> Component | None:
    for name in path.split(".") if path else ():
        part = part._parts.get(name) if isinstance(part, Holder) else None
    return part


def expanded[T: Component](component: T) -> T:
    """A copy in which every `build` has run."""
    with symbolic():
        copy = component.copy()
        if isinstance(copy, Holder):
            try:
                copy._expand()
            except Exception as error:
                raise explained(error, f"{type(component).__name__}.build") from error
    return copy


def ports_of(part: Component) -> list[Port]:
    return [getattr(part, name) for name, found in part.declarations.items() if isinstance(found, Port)]


def made_at(part: Component, path: str = "") -> Origin:
    return part._origin.of(path)


def own_parts(part: Component) -> Mapping[str, Component]:
    """The parts that are there without running `build`, which are all of them in an `expanded` copy."""
    return part._parts if isinstance(part, Holder) else {}


def changed_parts(system: Holder) -> list[str]:
    """The paths of the parts that were added or changed from outside. "" is for connections and removals."""
    return [*system._parts, *(path for path, _, _ in system._edits)]


def connections(part: Component) -> Mapping[tuple[str, ...], Connection]:
    """The connections that a system makes, by the paths of their ends."""
    return part._connections if isinstance(part, Holder) else {}


def reference(part: Component, name: str) -> Reference:
    """One of a part's scalars, such as `mass`, `port.speed` or `curve[2]`."""
    return part._reference(name)


def located(owner: Component, name: str) -> tuple[Component, str]:
    """The part that declares a formula's source, and the name there."""
    owner, name = owner._home(name)
    while "." in name and (inner := find(owner, name.partition(".")[0])):
        owner, name = inner, name.partition(".")[2]
    return owner, name


def unit_of(part: Component, name: str) -> str:
    """The declared unit of one of a part's scalars."""
    head, _, member = name.partition("[")[0].partition(".")
    declaration = part.declarations.get(head)
    return getattr(
        declaration.variables()[member] if isinstance(declaration, Port) else declaration, "unit", ""
    )


def given_after(part: Component, name: str, connection: Connection) -> bool:
    """Whether an input was given a value later than a connection was made."""
    return part._values.get(name) is not None and part._set_at[name] > connection.moment


def check_symbols_untouched(part: Component, path: str) -> None:
    """CasADi lets anyone set an attribute on a symbol, as in `part.speed.start = 3`, to no effect."""
    for name, found in part._references.items():
        for attribute in vars(found.symbol).keys() - {"this"}:
            full = join(path, name)
            raise ModelError(
                f"{full}.{attribute} was set, which has no effect. Remove that line and make the part anew. "
                f"To set how it starts, use start={{{name!r}: ...}}."
            )


def seal(part: Component, names: Collection[str]) -> None:
    """Refuse further changes to a part of an `expanded` copy, and name its ports that are `connected`."""
    part._joined = names
