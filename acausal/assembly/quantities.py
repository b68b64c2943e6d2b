"""What can be read from a flat model by path."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from casadi import SX

from acausal.assembly.flat import Constant, Flat, Unknown, derivative_path


class Quantity(NamedTuple):
    """Something readable by path, as a flat expression."""

    symbol: SX
    unit: str
    description: str
    role: str


class Quantities(Mapping[str, Quantity]):
    """Each is made when it is asked for, as most uses read a few of many."""

    def __init__(self, flat: Flat) -> None:
        found: dict[str, Constant | Unknown | Quantity] = {c.path: c for c in flat.constants if not c.hidden}
        for u in flat.unknowns:
            found[u.path] = u
            for order in range(1, len(u.chain)):
                unit = per_second(u.unit, order)
                found[derivative_path(u.path, order)] = Quantity(
                    u.chain[order], unit, u.description, "helper"
                )
        found.update({m.path: Quantity(m.symbol, "", m.description, "mode") for m in flat.modes})
        for f in flat.frictions:
            found[f"{f.path}.force"] = Quantity(f.force, "", "Friction force or torque", "helper")
            found[f"{f.path}.mode"] = Quantity(f.mode, "", "-1 backward, 0 stuck, 1 forward", "mode")
        self._found = found

    def __getitem__(self, path: str) -> Quantity:
        found = self._found[path]
        if isinstance(found, Unknown):
            return Quantity(found.chain[0], found.unit, found.description, found.role)
        if isinstance(found, Constant):
            return Quantity(found.symbol, found.range.unit, found.description, "parameter")
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)


def per_second(unit: str, order: int) -> str:
    return f"{unit or 1}{'/s' * order}" if order else unit
