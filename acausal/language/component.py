"""The base class of everything that has equations."""

import copy
import inspect
import time as clock
from collections.abc import Collection, Iterable, Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from casadi import SX

from acausal.errors import ModelError, near_matches
from acausal.language.declarations import Declaration, Option, Parameter, Setting
from acausal.language.formula import Formula, moved
from acausal.language.origin import Origin, called_by, caller, join
from acausal.language.symbols import Reference, assembling
from acausal.language.table import Table

if TYPE_CHECKING:
    from acausal.language.system import System


class Component:
    """A part with ports, declared quantities and equations.

    The constructor takes each parameter, input and option by name, and `start={path: value}`.
    """

    declarations: ClassVar[dict[str, Declaration]] = {}
    _built_by: "tuple[System, str] | None" = None  # For a part that `build` makes: who holds its edits.
    _joined: Collection[str] = ()  # During assembly: the ports that are connected from outside.

    def __init_subclass__(cls) -> None:
        for name, member in list(vars(cls).items()):
            inherited = cls.declarations.get(name)
            if isinstance(inherited, Setting | Option) and not isinstance(member, Declaration):
                declaration = copy.copy(inherited)  # a subclass gives a new default
                declaration.default = inherited.accept(member, f"{cls.__name__}.{name}")
                setattr(cls, name, declaration)
            elif isinstance(member, Table):
                setattr(cls, name, Parameter(member))
                vars(cls)[name].name = name
            elif isinstance(member, Declaration) and name in (
                "start",
                "equations",
                "build",
                "connect",
                "add",
            ):
                raise ModelError(f"{cls.__name__} cannot declare {name!r}: the name has a meaning already.")
        members = {name: m for base in reversed(cls.__mro__) for name, m in vars(base).items()}
        cls.declarations = {name: m for name, m in members.items() if isinstance(m, Declaration)}
        if cls.__init__ is Component.__init__:
            defaults = {name: d.default for name, d in cls.declarations.items() if hasattr(d, "default")}
            cls.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
                [
                    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
                    for name, default in {**defaults, "start": None}.items()
                ]
            )
        else:
            cls.__signature__ = None  # type: ignore[attr-defined]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        vars(self).update(_values={}, _set_at={}, _start={}, _references={}, _ports={}, _origin=caller())
        return self

    def __init__(self, *, start: Mapping[str, Any] | None = None, **values: Any) -> None:
        for name, value in values.items():
            if name not in self.declarations:
                raise self._unknown(name)
            setattr(self, name, value)
        if start:
            self.start = start

    if TYPE_CHECKING:
        _values: dict[str, Any]
        _set_at: dict[str, int]
        _start: dict[str, Any]
        _references: dict[str, Reference]
        _ports: dict[str, Any]
        _origin: Origin

    def equations(self) -> Iterable[Any]:
        """Yield the part's equations, written with `==`, and statements such as `when(...)`."""
        return ()

    @property
    def start(self) -> MutableMapping[str, Any]:
        """Start values by path, relative to this part."""
        return _Start(self)

    @start.setter
    def start(self, values: Mapping[str, Any]) -> None:
        self._assign("start", values)

    def given(self, name: str) -> Any:
        """The plain value of a parameter or input, also during assembly. None if it has none."""
        declaration = self.declarations.get(name)
        if not isinstance(declaration, Setting | Option):
            raise self._unknown(name)
        return self._values.get(name, declaration.default)

    def is_set(self, name: str) -> bool:
        """Whether a parameter, input or option was given a value, even one that equals its default."""
        self.given(name)  # refuses other names
        return name in self._values

    def copy(self, **values: Any) -> Self:
        """An independent copy, with some values changed."""
        copies: dict[int, Any] = {}
        clone = self._clone(copies)
        for part in copies.values():
            part._move_formulas(copies)
        Component.__init__(clone, **values)
        return clone

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or hasattr(type(self), name):
            super().__setattr__(name, value)
        elif isinstance(value, Component):
            raise ModelError(f"{type(self).__name__} cannot hold the part {name!r}. Derive it from System.")
        elif called_by(self):
            super().__setattr__(name, value)  # the class's own code may keep what it likes
        else:
            raise self._unknown(name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self._values.items())})"

    def _repr_html_(self) -> str:
        from acausal.views.component import component_html

        return component_html(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_references": {}, "_ports": {}, "_built_by": None}

    def _unknown(self, name: str) -> ModelError:
        known = [n for n, d in self.declarations.items() if hasattr(d, "default")]
        return ModelError(f"{type(self).__name__} has no parameter {name!r}.{near_matches(name, known)}")

    def _assign(self, name: str, value: Any) -> None:
        what = f"{type(self).__name__}.{name}"
        if name == "start":
            value = {p: Formula(v, what) if isinstance(v, SX) else v for p, v in by_path(value, what).items()}
        else:
            value = self.declarations[name].accept(value, what)
        # What `build` passes down to an input is only its default: a connection from outside replaces it.
        self._edit("_store", name, value, 0 if assembling.get() else clock.time_ns())

    def _store(self, name: str, value: Any, moment: int) -> None:
        if name == "start":
            self._start = dict(value)
        else:
            self._values[name], self._set_at[name] = value, moment

    def _edit(self, method: str, *arguments: Any) -> None:
        """Make a change. A part that `build` makes is made anew at assembly, so its holder keeps a note."""
        getattr(self, method)(*arguments)
        if self._built_by:
            holder, path = self._built_by
            holder._edits.append((path, method, arguments))

    def _home(self, name: str) -> "tuple[Component, str]":
        """The lasting owner of one of this part's names, and the path from there."""
        return (self._built_by[0], join(self._built_by[1], name)) if self._built_by else (self, name)

    def _reference(self, name: str) -> Reference:
        reference = self._references.get(name)
        if reference is None:
            owner, path = self._home(name)
            reference = Reference(self, name) if owner is self else owner._reference(path)
            self._references[name] = reference
        return reference

    def _clone(self, copies: dict[int, Any]) -> Self:
        clone = copies[id(self)] = object.__new__(type(self))
        state = {k: v.copy() if type(v) in (dict, list) else v for k, v in self.__getstate__().items()}
        vars(clone).update(state)
        return clone

    def _move_formulas(self, copies: dict[int, Any]) -> None:
        self._values, self._start = moved(self._values, copies), moved(self._start, copies)


class _Start(MutableMapping[str, Any]):
    """A part's start values. A change goes through the part, so that it outlives a new `build`."""

    def __init__(self, part: Component) -> None:
        self._part = part

    def __getitem__(self, path: str) -> Any:
        return self._part._start[path]

    def __setitem__(self, path: str, value: Any) -> None:
        self._part.start = {**self, path: value}

    def __delitem__(self, path: str) -> None:
        values = dict(self)
        del values[path]
        self._part.start = values

    def __iter__(self) -> Iterator[str]:
        return iter(self._part._start)

    def __len__(self) -> int:
        return len(self._part._start)

    def __repr__(self) -> str:
        return repr(self._part._start)


def by_path(values: Any, what: str) -> dict[str, Any]:
    """A copy of what should be a dictionary of values by path."""
    if values is not None and not hasattr(values, "keys"):
        raise ModelError(f"{what} takes a dictionary, {{path: value}}, not {values!r}.")
    return {} if values is None else dict(values)
