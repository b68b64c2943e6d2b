"""The notebook display of a component or system."""

from acausal.errors import AcausalError
from acausal.language.component import Component
from acausal.language.system import System
from acausal.views import declared
from acausal.views.diagram import diagram
from acausal.views.equations import written
from acausal.views.markup import MOST_ROWS, Markup, display, folded, joined, table, tag

_SECTIONS = {
    "Ports": (("port",), "variables"),
    "Parameters and inputs": (("option", "parameter", "input"), "value"),
    "Outputs and variables": (("output", "mode", "variable"), ""),
}
_OPEN = 20
_MOST_DRAWN = 100


def component_html(component: Component) -> str:
    """Ports, parameters and equations. A system leads with its diagram, and folds the rest away."""
    is_system = isinstance(component, System)
    rows, open_up_to = list(declared.rows(component)), 0 if is_system else _OPEN
    content = []
    for title, (kinds, value) in _SECTIONS.items():
        own = [
            (row.name, row.kind * (len(kinds) > 1), row.value, row.unit, row.allowed, row.description)
            for row in rows
            if row.kind in kinds
        ]
        listed = table(("name", "kind", value, "unit", "allowed", "description"), own)
        content.append(folded(title, len(own), listed, open_up_to=open_up_to))
    try:
        if isinstance(component, System):
            content.insert(0, _parts(component))
        lines, reports = written(component)
        typeset = joined(tag("div", line, class_="wide") for line in lines[:MOST_ROWS])
        rest = tag("p", f"and {len(lines) - MOST_ROWS} more") if len(lines) > MOST_ROWS else ""
        content.append(folded("Equations", len(lines), joined([typeset, rest]), open_up_to=2 * open_up_to))
        listed = table(("name", "unit", "description"), ((r.name, r.unit, r.description) for r in reports))
        content.append(folded("Also readable from results", len(reports), listed))
    except Exception as error:  # a part that is still being written, or lacks a value, shows what it has
        cause = error if isinstance(error, AcausalError) else f"{type(error).__name__}: {error}"
        content.append(tag("p", f"The rest cannot be shown yet; assemble() says more. {cause}"))
    summary = declared.docstring(type(component)).partition("\n\n")[0]
    pieces = (tag("code", piece) if k % 2 else piece for k, piece in enumerate(summary.split("`")))
    return display(type(component).__name__, joined(pieces), *content)


def _parts(system: System) -> Markup:
    parts = system.parts
    rows = (
        (name, type(p).__name__, declared.docstring(type(p)).partition("\n")[0]) for name, p in parts.items()
    )
    picture = diagram(system).image() if 0 < len(parts) <= _MOST_DRAWN else ""
    return joined([picture, folded("Parts", len(parts), table(("name", "class", "description"), rows))])
