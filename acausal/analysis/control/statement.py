"""An optimal control problem as plain records, in symbols that stand for the model's paths."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import casadi
import numpy as np
from casadi import SX

from acausal.language.expressions import column, symbols_in

Bounds = tuple[float, float]

ELAPSED, SPAN = SX.sym("duration"), SX.sym("phase_duration")
"""The time since the start, and the length of the current phase."""


@dataclass(frozen=True)
class Phase:
    """A stretch of the horizon, whose `duration` is a time or a pair (least, most).

    `controls` gives some controls other bounds here. `inputs` holds inputs at a number, such as a gear.
    """

    duration: Any
    controls: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, Any] = field(default_factory=dict)


class Atom(NamedTuple):
    """One number of a whole trajectory, taken from `expression` over the phases `first` to `last`."""

    symbol: SX
    kind: Literal["initial", "final", "integral"]
    expression: SX
    first: int
    last: int

    @property
    def place(self) -> int:
        """The boundary between phases at which it is known: 0 is the start."""
        return self.first if self.kind == "initial" else self.last + 1


class Limit(NamedTuple):
    """`low` <= `high`, or == if `equal`. It holds all through `phases`, or once if there are none."""

    low: SX
    high: SX
    equal: bool
    phases: range
    name: str


@dataclass(frozen=True, eq=False)
class Statement:
    """Expressions along the way use `leaves`, `extras`, time, ELAPSED and SPAN. The others use atoms,
    `extras` and those leaves that are parameters."""

    phases: tuple[Phase, ...]  # With bounds for the duration and for every control.
    controls: tuple[str, ...]
    design: Mapping[str, Bounds]  # Parameters of the model, and `extras` that the optimiser chooses.
    leaves: Mapping[str, SX]
    extras: Mapping[str, SX]
    atoms: tuple[Atom, ...]
    along: tuple[Limit, ...]
    once: tuple[Limit, ...]
    objective: SX

    @property
    def durations(self) -> np.ndarray:
        """(least, most) x phase"""
        return np.array([phase.duration for phase in self.phases]).T

    @property
    def free_time(self) -> bool:
        return any(low < high for low, high in (phase.duration for phase in self.phases))

    @property
    def held(self) -> list[str]:
        """The inputs that phases set."""
        return list(self.phases[0].inputs)

    @property
    def atom_symbols(self) -> SX:
        return column(atom.symbol for atom in self.atoms)

    def atoms_in(self, expression: SX) -> list[int]:
        used = {symbol.element_hash() for symbol in symbols_in(expression)}
        return [i for i, atom in enumerate(self.atoms) if atom.symbol.element_hash() in used]

    def place(self, expression: SX) -> int:
        """The first boundary at which an expression of atoms is known."""
        return max((self.atoms[i].place for i in self.atoms_in(expression)), default=len(self.phases))


def summands(expression: SX) -> Iterator[SX]:
    stack = [expression]
    while stack:
        node = stack.pop()
        if node.op() in (casadi.OP_ADD, casadi.OP_SUB, casadi.OP_NEG):
            stack += [node.dep(i) for i in range(node.n_dep())]
        else:
            yield node
