"""Writes the component reference from the declarations: `python -m tests.reference`."""

import importlib
import re
import textwrap
from pathlib import Path

from acausal import Component
from acausal.files import replacing
from acausal.views import declared

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
LIBRARIES = {
    "components.rotational": "Rotational parts",
    "components.translational": "Translational parts",
    "components.signals": "Signal blocks",
    "components.vehicle": "Bodies, wheels, brakes and tires",
    "components.powertrain": "Powertrain",
    "systems.driving": "Ready cars",
}
INTRODUCTION = """\
# Component reference

Generated from the declarations by `python -m tests.reference`. In a [notebook](notebooks.md), a part also
shows its equations.

A parameter, input or option is an argument of the constructor. An input that is "open" must be given a
value or be connected. A port lists its variables and their units. A class that extends another on this page
lists only what it adds or changes."""


def text(words):
    """Plain text in Markdown. What is between backticks is code already."""
    pieces = words.split("`")
    pieces[::2] = (re.sub(r"[\\*<\[|$]|(?<!\w)_", r"\\\g<0>", piece) for piece in pieces[::2])
    return "`".join(pieces)


def classes():
    """Each public component's name and library."""
    modules = {name: importlib.import_module(name) for name in LIBRARIES}
    public = [
        (getattr(module, name), library) for library, module in modules.items() for name in module.__all__
    ]
    return {
        kind: library for kind, library in public if isinstance(kind, type) and issubclass(kind, Component)
    }


def title(kind, library):
    """The name as users write it."""
    short = library.rpartition(".")[2]
    return (
        f"{short}.{kind.__name__}" if short in ("rotational", "translational", "signals") else kind.__name__
    )


def link(kind, library):
    return f"[{kind.__name__}](#{title(kind, library).lower().replace('.', '')})"


def section(kind, found):
    base = next((base for base in kind.__mro__[1:] if base in found), None)
    inherited = set(declared.rows(base)) if base else set()
    rows = [row for row in declared.rows(kind) if row not in inherited]
    yield f"### {title(kind, found[kind])}"
    yield text(declared.docstring(kind))
    if base:
        yield f"Extends {link(base, found[base])}."
    if rows:
        lines = [f"| `{row.name}` | {' | '.join(map(text, row[1:]))} |" for row in rows]
        yield "\n".join(
            ["| Name | Kind | Default | Unit | Allowed | Description |", "|---" * 6 + "|", *lines]
        )


def page():
    found = classes()
    members = {library: [kind for kind in found if found[kind] == library] for library in LIBRARIES}
    blocks = [INTRODUCTION]
    for library, heading in LIBRARIES.items():
        links = ", ".join(link(kind, library) for kind in members[library])
        blocks.append(textwrap.fill(f"**{heading}** (`{library}`): {links}", 110, break_long_words=False))
    for library, heading in LIBRARIES.items():
        blocks += [f"## {heading}", *(block for kind in members[library] for block in section(kind, found))]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    with replacing(PAGE) as scratch:
        scratch.write_text(page(), encoding="utf-8", newline="\n")
