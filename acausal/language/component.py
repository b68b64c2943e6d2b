"""The base class of everything that has equations."""

from collections.abc import Collection, Iterable, Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from casadi import SX

from acausal.errors import ModelError, near_matches
from acausal.language.class_body import check_names, check_no_instances, members, signature, take_defaults
from acausal.language.declarations import Declaration, Option, Setting
from acausal.language.formula import Copies, Formula
from acausal.language.origin import Origin, called_by, caller, join, moment
from acausal.language.symbols import Reference, assembling
lazy from acausal.language.system import System
lazy from acausal.views.component import component_html


class Component:
    """A part with ports, declared quantities and equations.

    The constructor takes each parameter, input and option by name, and `start={path: value}`.
    """

    declarations: ClassVar[dict[str, Declaration]] = {}
    _built_by: tuple[System, str] | None = None  # For a part that `build` makes: who holds its edits.
    _joined: Collection[str] | None = None  # Once wired for assembly: the ports connected from outside.
    _assembly = 0  # The assembly that made this object, and so may change it.
    _placed = _shared = False  # Whether it was put in a system, and whether it may be in more than one.

    def __init_subclass__(cls) -> None:
        check_names(cls, {*dir(Component), *vars(Component()), "add", "build", "connect"})
        take_defaults(cls, cls.declarations)
        cls.declarations = members(cls, Declaration)
        usual = cls.__init__ is Component.__init__
        cls.__signature__ = signature(cls.declarations) if usual else None  # type: ignore[attr-defined]
        check_no_instances(cls, Component)
        if hasattr(cls, "build") and not hasattr(cls, "connect"):
            raise ModelError(f"{cls.__name__} has a build(), which would never run. Derive it from System.")

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        vars(self).update(_values={}, _set_at={}, _start={}, _references={}, _ports={}, _origin=caller())
        vars(self)["_assembly"] = assembling.get()
        return self

    def __init__(self, *, start: Mapping[str, Any] | None = None, **values: Any) -> None:
        for name, value in values.items():
            if name not in self.declarations:
                raise self._unknown(name)
            setattr(self, name, value)
        if start is not None:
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
        copies = Copies()
        clone = self._clone(copies)
        for part in copies.made:
            part._move_formulas(copies)
        Component.__init__(clone, **values)
        return clone

    def __copy__(self) -> Self:
        return self.copy()

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or hasattr(type(self), name):
            super().__setattr__(name, value)
        elif isinstance(value, Component):
            raise ModelError(f"{type(self).__name__} cannot hold the part {name!r}. Derive it from System.")
        elif isinstance(value, Declaration):
            raise ModelError(
                f"Declare {name!r} in the class body of {type(self).__name__}, not on an instance."
            )
        elif called_by(self):
            super().__setattr__(name, value)  # the class's own code may keep what it likes
        else:
            raise self._unknown(name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self._values.items())})"

    def _repr_html_(self) -> str:
        return component_html(self)

    def __getstate__(self) -> dict[str, Any]:
        passing = "_built_by", "_joined", "_assembly", "_placed", "_shared"
        return {**{k: v for k, v in vars(self).items() if k not in passing}, "_references": {}, "_ports": {}}

    def _unknown(self, name: str) -> ModelError:
        known = [n for n, d in self.declarations.items() if hasattr(d, "default")]
        return ModelError(f"{type(self).__name__} has no parameter {name!r}.{near_matches(name, known)}")

    def _assign(self, name: str, value: Any) -> None:
        what = f"{type(self).__name__}.{name}"
        if name == "start":
            value = {p: Formula(v, what) if isinstance(v, SX) else v for p, v in by_path(value, what).items()}
            for path in (path for path in value if not isinstance(path, str)):
                raise ModelError(f"{what} takes paths as text, such as 'speed', not {path!r}.")
        else:
            value = self.declarations[name].accept(value, what)
        # What `build` passes down to an input is only its default: a connection from outside replaces it.
        self._edit("_store", name, value, 0 if assembling.get() else moment())

    def _store(self, name: str, value: Any, when: int) -> None:
        if name == "start":
            self._start = dict(value)
        else:
            self._values[name], self._set_at[name] = value, when

    def _edit(self, method: str, *arguments: Any) -> None:
        """Make a change. A part that `build` makes is made anew at assembly, so its holder keeps a note."""
        if self._joined is not None:
            raise ModelError(
                "equations() cannot set values, add parts or connect them. Do that in a System's build(), "
                "and write an equation as `yield a == b`."
            )
        getattr(self, method)(*arguments)
        if self._built_by:
            holder, path = self._built_by
            holder._edits.append((path, method, arguments))

    def _home(self, name: str) -> tuple[Component, str]:
        """The lasting owner of one of this part's names, and the path from there."""
        return (self._built_by[0], join(self._built_by[1], name)) if self._built_by else (self, name)

    def _reference(self, name: str) -> Reference:
        reference = self._references.get(name)
        if reference is None:
            if self._built_by:
                holder, path = self._home(name)
                reference = holder._reference(path)
            else:
                reference = Reference(self, name)
            self._references[name] = reference
        return reference

    def _clone(self, copies: Copies) -> Self:
        clone = object.__new__(type(self))
        copies.note(self, clone)
        state = {k: v.copy() if type(v) in (dict, list) else v for k, v in self.__getstate__().items()}
        vars(clone).update(state, _assembly=assembling.get())
        return clone

    def _move_formulas(self, copies: Copies) -> None:
        self._values, self._start = copies.moved(self._values), copies.moved(self._start)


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
