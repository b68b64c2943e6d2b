"""Components made of components."""

import inspect
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from acausal.errors import ModelError, listing, near_matches
from acausal.language.class_body import check_names
from acausal.language.component import Component
from acausal.language.connection import Connection, check_kinds
from acausal.language.declarations import Declaration, Option
from acausal.language.formula import Copies
from acausal.language.origin import called_by, caller, inside, join, moment
from acausal.language.part_list import PartList
from acausal.language.ports import Port
from acausal.language.symbols import reference_of
from acausal.language.tree import Holder, expanded, find, walk

MAX_DEPTH = 100
_NAME = re.compile(r"[^.()_][^.()]*")


class Part(Declaration):
    """A slot in a system that users can fill with their own part of the given kind.

    `default` makes the part that fills it otherwise, or is a part to copy.
    A slot with no default may stay empty (None).
    """

    def __init__(
        self,
        kind: Any = Component,
        default: Callable[[], Component] | Component | None = None,
        *,
        description: str = "",
    ) -> None:
        if isinstance(kind, Component):
            raise ModelError(f"Part() takes a class first: Part({type(kind).__name__}, default).")
        self.kind, self.description = kind, description
        self.default = default.copy if isinstance(default, Component) else default

    def __get__(self, system: System | None, owner: type | None = None) -> Any:
        return self if system is None else self._holder(system)._parts.get(self.name)

    def __set__(self, system: Any, part: Any) -> None:
        if part is None:
            self._holder(system)._edit("_remove", self.name)
        else:
            self._holder(system).add(self.name, part)

    def _holder(self, system: Component) -> System:
        if not isinstance(system, System):
            raise ModelError(
                f"{type(system).__name__} cannot hold the part {self.name!r}. Derive it from System."
            )
        return system


class System(Component, Holder):
    """A component that holds parts and their connections, and may have ports and equations of its own.

    Assign parts as attributes, or subclass it and add them in `build`. Connections are kept by path,
    so they outlive the replacement of a part.
    """

    _building = False

    if TYPE_CHECKING:
        _lists: dict[str, int]
        _paths: dict[int, str]
        _preview: System | None

    def __init_subclass__(cls) -> None:
        check_names(cls, {*dir(System), *vars(System()), "_kept"})
        super().__init_subclass__()
        if inspect.isgeneratorfunction(cls.build):
            raise ModelError(f"{cls.__name__}.build() cannot yield. Equations belong in equations().")

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        vars(self).update(_parts={}, _lists={}, _connections={}, _edits=[], _paths={}, _preview=None)
        for name, slot in cls.declarations.items():
            if isinstance(slot, Part) and slot.default and name not in kwargs:
                self._place(name, slot.default())
        return self

    def build(self) -> None:
        """Add and connect parts. It runs at each assembly, where declared names are symbols."""

    def add[T: Component](self, name: str, part: T) -> T:
        """Add a part under a computed name, or replace the part of that name."""
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise ModelError(f"{name!r} cannot name a part: use text with no dots, parentheses or leading _.")
        slot = self.declarations.get(name)
        kind = slot.kind if isinstance(slot, Part) else Component
        if not isinstance(part, kind):
            hint = " Call the class to make a part." if isinstance(part, type) else ""
            raise ModelError(f"{name!r} takes a {getattr(kind, '__name__', kind)}, not {part!r}.{hint}")
        if not isinstance(slot, Part):
            self._check_free(name)
        if part._built_by:
            raise ModelError(f"The part for {name!r} belongs to another system. Add part.copy() instead.")
        other = self._known_path(part)
        if other not in (None, name) or any(inner is self for _, inner in walk(part)):
            where = f"as {other!r}" if other else "around this system"
            raise ModelError(f"The part for {name!r} is already there {where}. Add part.copy() instead.")
        self._edit("_place", name, part)
        return part

    def connect(self, *ends: Any) -> None:
        """Join two or more ports, or an output and the inputs that it feeds."""
        if len(ends) < 2:
            raise ModelError("connect() takes two or more ports, or an output and its inputs.")
        paths, origin = tuple(map(self._end_path, ends)), caller()
        check_kinds(paths, ends, origin)
        self._edit("_join", paths, Connection(origin, moment()))

    def disconnect(self, *ends: Any) -> None:
        """Take ports or inputs out of every connection that this system makes."""
        self._edit("_unjoin", tuple(self._end_path(end) for end in ends))

    @property
    def parts(self) -> dict[str, Component]:
        """The parts by name, with those that `build` adds."""
        preview = self._built()
        return {**(preview._parts if preview else {}), **self._parts}

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or name in self.declarations:
            super().__setattr__(name, value)
        elif isinstance(value, Component) or isinstance(value, type) and issubclass(value, Component):
            if name in self._lists and not self._building:
                self._edit("_remove", name)
            self.add(name, value)  # type: ignore[type-var]
        elif isinstance(value, PartList) and value.is_at(self, name):
            return  # `+=` has done its work already
        elif _is_parts(value) and (value or self._is_kept(name) or not called_by(self)):
            self._assign_list(name, list(value))
        else:
            super().__setattr__(name, value)

    def _assign_list(self, name: str, parts: list[Component]) -> None:
        self._check_free(name)
        vars(self).pop(name, None)
        if self._is_kept(name):
            for i, part in enumerate(parts):
                self._stand_down(f"{name}[{i}]", part)
            return
        self._edit("_remove", name)
        for i, part in enumerate(parts):
            self.add(f"{name}[{i}]", part)
        self._edit("_list", name, len(parts))

    def _adopt_lists(self) -> None:
        """An empty list in the class's own code is plain data, until it turns out to be filled with parts."""
        for name, value in list(vars(self).items()):
            filled = name[0] != "_" and isinstance(value, list) and value and _is_parts(value)
            if filled and not any(part._placed for part in value):
                self._assign_list(name, value)

    def _check_free(self, name: str) -> None:
        if hasattr(type(self), name):
            raise ModelError(f"{name!r} cannot name a part: {type(self).__name__} uses that name already.")

    def _unknown(self, name: str) -> ModelError:
        return ModelError(
            f"{super()._unknown(name)} To add parts, assign a part or a flat list of them as an attribute."
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._parts:
            return self._parts[name]
        if hasattr(type(self), name):
            return object.__getattribute__(self, name)  # A property failed, so let it say why.
        if name in self._lists:
            return PartList(self, name)
        if preview := self._built():
            if name in preview._lists:
                return PartList(self, name)
            if name in preview._parts:
                return preview._parts[name]
        known = [*self.parts, *self.declarations]
        raise AttributeError(f"{type(self).__name__} has no part {name!r}.{near_matches(name, known)}")

    def __delattr__(self, name: str) -> None:
        getattr(self, name)
        self._edit("_remove", name)
        self._edit("_unjoin", (name,))

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self.parts), *self._lists]

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_paths": {}, "_preview": None}

    def __getnewargs_ex__(self) -> tuple[tuple, dict[str, None]]:
        return (), dict.fromkeys(self.declarations)  # so that unpickling makes no default parts

    # Edits. Each changes this system alone, and can be replayed on a fresh build.

    def _edit(self, method: str, *arguments: Any) -> None:
        name = arguments[0]
        if self._has_build():
            if inside(self, "build"):  # Its parts would hold numbers, and no longer follow the parameters.
                raise ModelError("Do not call build(). It runs by itself whenever the parts are needed.")
            self._preview = None
            if method in ("_place", "_list", "_remove"):  # a part's earlier edits go with it
                removal = ("", "_remove", (name,))
                self._edits = [e for e in self._edits if not _within(e[0], name) and e != removal]
            if method in ("_join", "_unjoin", "_remove") and name not in self.declarations:
                self._edits.append(("", method, arguments))
            if method == "_join":
                return
        elif (
            isinstance(self.declarations.get(name), Option)
            and "_kept" in vars(self)
            and not (self._built_by or self._building)
        ):
            raise ModelError(f"This {type(self).__name__} is built already. Make a new one to set {name}.")
        super()._edit(method, *arguments)

    def _place(self, name: str, part: Component) -> None:
        if self._is_kept(name):
            self._stand_down(name, part)
            return
        self._parts[name] = part
        for path, inner in walk(part, name):
            self._paths[id(inner)] = path
            if part._placed:
                inner._shared = True
        part._placed = True

    def _is_kept(self, name: str) -> bool:
        """Whether the user's own part stands in for the one that `build` is making."""
        return self._building and name in self._kept

    def _stand_down(self, name: str, part: Component) -> None:
        """Whatever `build` goes on to do with a part that is not used, it does to the user's."""
        for path, inner in walk(part, name):
            if inner._assembly == self._assembly:
                inner._built_by = self, path

    def _length(self, name: str) -> int:
        return (self if name in self._lists else self._built() or self)._lists.get(name, 0)

    def _list(self, name: str, length: int) -> None:
        self._lists[name] = length

    def _remove(self, name: str) -> None:
        gone = [name, *(f"{name}[{i}]" for i in range(self._lists.pop(name, 0)))]
        for key in gone:
            self._parts.pop(key, None)

    def _join(self, paths: tuple[str, ...], connection: Connection) -> None:
        self._connections[paths] = connection

    def _unjoin(self, names: tuple[str, ...]) -> None:
        kept = {
            tuple(path for path in paths if not any(_within(path, name) for name in names)): connection
            for paths, connection in self._connections.items()
        }
        self._connections = {paths: connection for paths, connection in kept.items() if len(paths) > 1}

    # Building.

    def _has_build(self) -> bool:
        """Whether `build` has yet to run on this very object."""
        return type(self).build is not System.build and "_kept" not in vars(self)

    def _expand(self, depth: int = 0) -> None:
        """Run `build` here and in all parts, then replay the user's edits. Only for throwaway copies."""
        if depth > MAX_DEPTH:
            raise ModelError(f"{type(self).__name__} is nested more than {MAX_DEPTH} systems deep.")
        if self._has_build():
            self._kept, self._building = {*self._parts, *self._lists} - {*self.declarations}, True
            self.build()
            self._adopt_lists()
            self._building = False
            self._take_ownership()
            edits, self._edits = self._edits, []
            for path, method, arguments in edits:
                self._replay(path, method, arguments)
        for part in list(self._parts.values()):
            if isinstance(part, System):
                part._expand(depth + 1)

    def _take_ownership(self) -> None:
        """Put copies in place of parts that `build` took from elsewhere, or put in two places."""
        copies, seen = Copies(), set()
        for _, system in walk(self):
            for name, part in system._parts.items() if isinstance(system, System) else ():
                if id(part) in seen:
                    for _, inner in walk(part):
                        copies.note(inner, inner)
                if id(part) in seen or part._assembly != self._assembly:
                    system._parts[name] = part._clone(copies)  # type: ignore[attr-defined]
                else:
                    seen.add(id(part))
        for _, part in walk(self) if copies.made else ():
            part._move_formulas(copies)

    def _replay(self, path: str, method: str, arguments: tuple) -> None:
        name, _, rest = path.partition(".")
        part = self._parts.get(name) if name else self
        if part is None or rest and not isinstance(part, System):
            raise ModelError(f"{type(self).__name__} has no part {path!r}, which was changed from outside.")
        if isinstance(part, System) and rest:
            if part._has_build() and rest.partition(".")[0] not in part._parts:
                part._edits.append((rest, method, arguments))
            else:
                part._replay(rest, method, arguments)
        else:
            part._edit(method, *arguments)

    def _built(self) -> System | None:
        """A built copy in which users can read and change the parts that `build` makes."""
        if not self._has_build():
            return None
        if self._preview is None:
            preview = expanded(self)
            for path, part in walk(preview):
                part._built_by, part._references = (self, path), {}
            self._preview = preview
        return self._preview

    def _clone(self, copies: Copies) -> Self:
        def cloned(value: Any) -> Any:
            return value._clone(copies) if isinstance(value, Component) else value

        self._adopt_lists()
        clone = super()._clone(copies)
        vars(clone).pop("_building", None)
        clone._parts = {name: cloned(part) for name, part in self._parts.items()}
        clone._edits = [(path, method, tuple(map(cloned, args))) for path, method, args in self._edits]
        return clone

    def _move_formulas(self, copies: Copies) -> None:
        super()._move_formulas(copies)
        self._edits = [(p, m, tuple(map(copies.moved, args))) for p, m, args in self._edits]

    # Paths.

    def _known_path(self, part: Component) -> str | None:
        path = self._paths.get(id(part))
        return path if path is not None and find(self, path) is part else None

    def _end_path(self, end: Any) -> str:
        source = end if isinstance(end, Port) else reference_of(end)
        if source is None or not hasattr(source, "owner"):
            hint = " Name one of its ports." if isinstance(end, Component) else ""
            raise ModelError(f"connect() takes ports, inputs and outputs of parts, not {end!r}.{hint}")
        owner, name = source.owner._home(source.name)
        holder, prefix = self._home("")
        if owner is holder and (not prefix or name.startswith(prefix + ".")):
            return name.removeprefix(prefix).lstrip(".")
        path = None if owner._shared else self._known_path(owner)
        return join(self._search(owner, name) if path is None else path, name)

    def _search(self, owner: Component, name: str) -> str:
        """The one path of a part at the end of a connection."""
        self._adopt_lists()
        parts = list(walk(self))
        self._paths = {id(part): path for path, part in parts}
        paths = [path for path, part in parts if part is owner]
        if len(paths) == 1:
            return paths[0]
        whose = f"{name!r} belongs to a {type(owner).__name__} (made at {owner._origin.place}) that is"
        if paths:
            raise ModelError(f"{whose} in this system as {listing(paths)}. Give one of them part.copy().")
        raise ModelError(f"{whose} not in this system. Add the part before connecting it.")


def _is_parts(value: Any) -> bool:
    return isinstance(value, list | tuple | PartList) and all(isinstance(part, Component) for part in value)


def _within(path: str, name: str) -> bool:
    return path == name or path.startswith((name + ".", name + "["))
