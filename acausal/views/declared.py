"""A component's declarations as rows of text, for its display and for the component reference."""

import inspect
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from acausal.language.component import Component
from acausal.language.declarations import (
    Declaration,
    Input,
    Mode,
    Option,
    Output,
    Parameter,
    Setting,
    Variable,
)
from acausal.language.formula import Formula
from acausal.language.ports import Port
from acausal.language.system import Part, System
from acausal.views.markup import number

_KINDS = {
    Port: "port",
    Part: "part",
    Option: "option",
    Parameter: "parameter",
    Input: "input",
    Output: "output",
    Mode: "mode",
    Variable: "variable",
}
_LONGEST = 70


class Row(NamedTuple):
    name: str
    kind: str
    value: str
    unit: str
    allowed: str
    description: str


def docstring(kind: type) -> str:
    """The class's own description, or that of its nearest base outside the engine."""
    bases = [base for base in kind.__mro__ if issubclass(base, Component) and base not in (Component, System)]
    return inspect.cleandoc(next((base.__doc__ for base in bases if base.__doc__), ""))


def rows(component: Component | type[Component]) -> Iterator[Row]:
    """A row for each declaration, grouped by kind. A class has its defaults, and an instance its values."""
    by_kind: dict[str, list[Row]] = {kind: [] for kind in _KINDS.values()}
    for name, declared in component.declarations.items():
        kind = next((kind for base, kind in _KINDS.items() if isinstance(declared, base)), "variable")
        unit = getattr(declared, "unit", "")
        if isinstance(declared, Port):
            unit = ", ".join(variable.unit for variable in declared.variables().values())
        value = _value(component, name, declared)
        by_kind[kind].append(Row(name, kind, value, unit, _allowed(declared), declared.description))
    return (row for group in by_kind.values() for row in group)


def _value(component: Any, name: str, declared: Declaration) -> str:
    is_class = isinstance(component, type)
    if isinstance(declared, Port):
        return ", ".join(declared.variables())
    if isinstance(declared, Part):
        part = (declared.default and declared.default()) if is_class else getattr(component, name)
        return type(part).__name__ if part else "none"
    if not isinstance(declared, Setting | Option):
        return ""
    value = declared.default if is_class else component.given(name)
    if value is None and not isinstance(declared, Option):
        return "open" if isinstance(declared, Input) else "required"
    text = _text(value)
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"


def _text(value: Any) -> str:
    if isinstance(value, Formula):  # printing a large expression can take very long
        sources = ", ".join(dict.fromkeys(name for _, name in value.sources))
        return f"follows {sources or 'time'}"
    if isinstance(value, np.ndarray):
        return f"[{', '.join(map(number, value.flat[:_LONGEST]))}]"
    return number(value) if isinstance(value, float) else str(value).strip("<>")


def _allowed(declared: Declaration) -> str:
    if isinstance(declared, Option):
        return ", ".join(map(str, declared.choices or ()))
    if isinstance(declared, Part):
        return getattr(declared.kind, "__name__", "") if declared.kind is not Component else ""
    if isinstance(declared, Setting):
        span = declared.range
        limits = {"≥": span.min, ">": span.above, "≤": span.max, "<": span.below}
        return ", ".join(f"{sign} {number(limit)}" for sign, limit in limits.items() if limit is not None)
    return ""
