"""A system's list of parts, as its users see it."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from acausal.errors import ModelError
from acausal.language.component import Component
lazy from acausal.language.system import System


class PartList(Sequence):
    """A live view: it reads the parts from the system, and passes changes on to it."""

    def __init__(self, system: System, name: str) -> None:
        self._system, self._name = system, name

    def __len__(self) -> int:
        return self._system._length(self._name)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        return getattr(self._system, self._path(index))

    def __setitem__(self, index: Any, part: Any) -> None:
        if isinstance(index, slice):
            self._refuse()
        self._system.add(self._path(index), part)

    def append(self, part: Component) -> None:
        if self._name not in self._system._lists:
            raise ModelError(
                f"build() decides how many parts {self._name} has. Add the part under a name of its own, or "
                f"assign a whole list: system.{self._name} = [...]."
            )
        length = len(self)
        self._system.add(f"{self._name}[{length}]", part)
        self._system._edit("_list", self._name, length + 1)

    def extend(self, parts: Iterable[Component]) -> None:
        for part in list(parts):
            self.append(part)

    def __iadd__(self, parts: Iterable[Component]) -> Self:
        self.extend(parts)
        return self

    def __add__(self, other: Iterable[Component]) -> list[Component]:
        return [*self, *other]

    def __radd__(self, other: Iterable[Component]) -> list[Component]:
        return [*other, *self]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | PartList) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    def is_at(self, system: System, name: str) -> bool:
        return self._system is system and self._name == name

    def _path(self, index: int) -> str:
        length = len(self)
        if not -length <= index < length:
            raise IndexError(f"{self._name} has {length} parts, so there is none at {index}.")
        return f"{self._name}[{index % length}]"

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise ModelError(
            f"Connections to {self._name} go by position, so its parts cannot move or leave. "
            f"Assign a new list: system.{self._name} = [...]."
        )

    insert = pop = remove = clear = reverse = sort = __delitem__ = _refuse
