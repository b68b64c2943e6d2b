"""Checks that the equations can determine the unknowns, and says which parts are at fault if not."""

from collections import Counter
from collections.abc import Iterable, Sequence

from acausal.assembly.aliases import Merged, orders
from acausal.assembly.flat import Equation, Flat, Unknown
from acausal.assembly.graphs import Decomposition, decompose
from acausal.assembly.switches import Switched
from acausal.errors import ModelError, listing
from acausal.language.expressions import column


def origins(equations: Iterable[Equation]) -> str:
    """The parts and lines behind some equations. Connections are named only if nothing else is there."""
    found = list(equations)
    written = [e for e in found if e.kind in ("own", "helper")] or found
    return listing(
        f"the connection at {e.origin.place}" if e.kind == "connection" else str(e.origin) for e in written
    )


def check_balance(flat: Flat, switched: Switched, merged: Merged, frozen: Sequence[str]) -> None:
    if decompose(merged.orders, len(merged.unknowns)).regular:
        return
    unknowns, equations = switched.unknowns, switched.equations
    parts = _decomposed(unknowns, equations)
    if parts.regular:  # The fault shows only once equal unknowns are merged, as in `a - b` with `a == b`.
        unknowns, equations = merged.unknowns, merged.equations
        parts = _decomposed(unknowns, equations)
    free = [unknowns[i] for i in parts.under.columns]
    surplus = [equations[i] for i in parts.over.rows]
    excess = _excess_by_part(flat, switched)
    faults = []
    for path in dict.fromkeys(u.part for u in free if excess[u.part] < 0):
        names = listing(u.path for u in free if u.part == path and u.role != "helper")
        faults.append(
            f"{flat.parts[path].origin}, a {flat.parts[path].kind}, has {-excess[path]} equation(s) too few, "
            f"which leaves {names} free. A part needs one equation for each variable and each port."
        )
    short = bool(faults)
    blamed = list(
        dict.fromkeys(e.origin.path for e in surplus if e.kind == "own" and excess[e.origin.path] > 0)
    )
    for path in blamed:
        lines = origins(e for e in surplus if e.origin.path == path and e.kind == "own")
        faults.append(
            f"{path or 'The system'}, a {flat.parts[path].kind}, has {excess[path]} equation(s) too many, "
            f"among {lines}. Remove one, or declare the variable that it should determine."
        )
    if surplus and not blamed:
        names = listing(
            (unknowns[i].path for i in parts.over.columns if unknowns[i].role != "helper"), most=6
        )
        faults.append(
            f"These equations compete to determine {names or 'nothing'}: {origins(surplus)}. "
            "Remove one of them, or put something between the parts that can give way, such as a spring, "
            "or take up load, such as an inertia."
        )
    if free and not short:
        names = listing(u.path for u in free if u.role != "helper")
        cause = (
            "That follows from the fault above." if surplus else "Look for a missing connection or equation."
        )
        faults.append(f"Nothing determines {names}. {cause}")
    if frozen:
        faults.append(f"This is with {listing(frozen)} at zero.")
    raise ModelError("\n- ".join(["The model's equations do not match its unknowns.", *faults]))


def undetermined(equations: Iterable[Equation], frozen: Sequence[str]) -> ModelError:
    """The error for equations that are singular although their number is right."""
    zeros = f" This is with {listing(frozen)} at zero." if frozen else ""
    return ModelError(
        "These equations repeat or contradict each other, so the load between their parts is not "
        f"determined: {origins(equations)}. Remove one of the parallel parts, or put a spring in series "
        f"with it.{zeros}"
    )


def _decomposed(unknowns: Sequence[Unknown], equations: Sequence[Equation]) -> Decomposition:
    residuals = column(e.residual for e in equations)
    return decompose(orders(unknowns, residuals), len(unknowns))


def _excess_by_part(flat: Flat, switched: Switched) -> Counter[str]:
    """How many equations each component has beyond its share. Systems share theirs with connections."""
    excess = Counter(e.origin.path for e in switched.equations if e.kind in ("own", "helper"))
    excess.subtract(u.part for u in switched.unknowns if u.role != "input")
    excess.update({path: part.flows for path, part in flat.parts.items()})
    return Counter({path: count for path, count in excess.items() if not flat.parts[path].is_system})
