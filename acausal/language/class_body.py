"""Reads the declarations in a component's class body, and refuses what would be passed over in silence."""

import copy
import inspect
from collections.abc import Collection
from typing import Any

from acausal.errors import ModelError
from acausal.language.declarations import Declaration, Option, Parameter, Setting
from acausal.language.table import Table


def members(cls: type, kind: type) -> dict[str, Any]:
    """A class's attributes of one kind, with the inherited ones first."""
    every = {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}
    return {name: member for name, member in every.items() if isinstance(member, kind)}


def check_names(cls: type, reserved: Collection[str]) -> None:
    for name, member in vars(cls).items():
        if isinstance(member, Declaration) and name in reserved:
            raise ModelError(f"{cls.__name__} cannot declare {name!r}: the name has a meaning already.")
        if _holds(member, Declaration):
            raise ModelError(
                f"{cls.__name__}.{name} is a {type(member).__name__} of declarations. Give each a name of "
                "its own, with no comma after it."
            )


def check_no_instances(cls: type, part: type) -> None:
    for name, member in vars(cls).items():
        if isinstance(member, part) or _holds(member, part):
            raise ModelError(
                f"{cls.__name__}.{name} is a part in the class body, where it would not count. Add it in a "
                "System's build(), or declare a slot for it with Part(...)."
            )


def _holds(member: Any, kind: type) -> bool:
    return isinstance(member, list | tuple) and any(isinstance(item, kind) for item in member)


def take_defaults(cls: type, inherited: dict[str, Declaration]) -> None:
    """A plain value is a new default for an inherited name, and a bare table is a parameter."""
    for name, member in list(vars(cls).items()):
        declaration = inherited.get(name)
        if isinstance(declaration, Setting | Option) and not isinstance(member, Declaration):
            declaration = copy.copy(declaration)
            declaration.default = declaration.accept(member, f"{cls.__name__}.{name}")
            setattr(cls, name, declaration)
        elif isinstance(member, Table):
            declaration = Parameter()
            declaration.name, declaration.default = name, declaration.accept(member, f"{cls.__name__}.{name}")
            setattr(cls, name, declaration)


def signature(declarations: dict[str, Declaration]) -> inspect.Signature:
    """What `help` and notebooks show for the constructor."""
    defaults = {name: d.default for name, d in declarations.items() if hasattr(d, "default")}
    return inspect.Signature(
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in {**defaults, "start": None}.items()
        ]
    )
