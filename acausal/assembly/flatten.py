"""The first pass: a tree of components becomes one flat model. The user's objects are never changed."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from casadi import SX

from acausal.assembly.connections import wire
from acausal.assembly.flat import (
    Constant,
    Discrete,
    Equation,
    Event,
    Flat,
    PartInfo,
    PortInfo,
    Signal,
    Unknown,
)
from acausal.assembly.recorder import EquationRecorder
from acausal.assembly.symbol_check import check_symbols
from acausal.errors import ModelError, ModelWarning, listing
from acausal.language.component import Component
from acausal.language.declarations import Input, Mode, Parameter, Range, Variable, entry_names
from acausal.language.expressions import column, entries, subtract, symbols_in
from acausal.language.formula import Formula
from acausal.language.operators import scalar
from acausal.language.origin import Origin, join
from acausal.language.ports import Port
from acausal.language.series import Series
from acausal.language.symbols import Reference, recording, time
from acausal.language.system import System
from acausal.language.table import Table, tables_in
from acausal.language.tracing import explained, symbolic
from acausal.language.tree import (
    check_symbols_untouched,
    expanded,
    given_after,
    located,
    made_at,
    own_parts,
    ports_of,
    reference,
    seal,
    unit_of,
    walk,
)
from acausal.language.units import check_scale


def flatten(system: Component) -> Flat:
    if not isinstance(system, Component):
        hint = " Call the class to make one." if isinstance(system, type) else ""
        raise ModelError(f"assemble() takes a System or a Component, not {system!r}.{hint}")
    with symbolic():
        flattener = _Flattener(system)
        flat = flattener.flat()
    check_symbols(flat)
    if loose := flattener.loose():
        parts = listing(map(str, loose))
        warnings.warn(f"Joined to nothing: {parts}. Is a connect() missing?", ModelWarning, stacklevel=3)
    return flat


class _Flattener:
    def __init__(self, system: Component) -> None:
        self.parts = dict(walk(expanded(system)))
        for path, part in (*walk(system), *self.parts.items()):
            check_symbols_untouched(part, path)
        self.paths = {id(part): path for path, part in self.parts.items()}
        self.ports = {path: ports_of(part) for path, part in self.parts.items()}
        self.recorder = EquationRecorder()
        self.constants: list[Constant] = []
        self.groups: dict[str, tuple[list[str], Any]] = {}
        self.signals: list[Signal] = []
        self.modes: list[Discrete] = []
        self.fixed: set[int] = set()  # The hashes of the parameters' symbols.
        self.wiring = wire(self.parts)

    def flat(self) -> Flat:
        recorder = self.recorder
        for path, part in self.parts.items():
            self._declare(path, part)
        self._check_formulas()
        token = recording.set(recorder)
        try:
            for path, part in self.parts.items():
                recorder.record(path, part)
        finally:
            recording.reset(token)
        for path, part in self.parts.items():
            for name, declaration in part.declarations.items():
                if isinstance(declaration, Input):
                    self._bind_input(path, part, name, declaration)
        events, checks = list[Event](), list[Event]()
        for event in recorder.events:
            (checks if event.message and not self._varying(event.condition) else events).append(event)
        given = [s.expression for s in self.signals if s.expression is not None]
        given += [e.residual for e in recorder.equations if e.kind == "input"]
        return Flat(
            time=time,
            parts={path: self._info(path, part) for path, part in self.parts.items()},
            ports=tuple(self._ports()),
            unknowns=tuple(recorder.unknowns),
            equations=(*recorder.equations, *self.wiring.equations),
            constants=tuple(self.constants),
            groups=self.groups,
            signals=tuple(self.signals),
            modes=tuple(self.modes),
            frictions=tuple(recorder.frictions),
            lookups=tuple(recorder.lookups),
            tables=tables_in(column(given)),
            events=tuple(events),
            checks=tuple(checks),
            preferences=tuple(recorder.preferences),
            waivers=tuple(recorder.waivers),
            starts=self._starts(),
        )

    def loose(self) -> list[Origin]:
        """The parts with ports that no connection reaches, though they have siblings."""
        return [
            made_at(part, path)
            for path, part in self.parts.items()
            if path
            and path not in self.wiring.reached
            and self.ports[path]
            and len(own_parts(self.parts[path.rpartition(".")[0]])) > 1
        ]

    def _info(self, path: str, part: Component) -> PartInfo:
        kind, energy = type(part), self.recorder.energy.get(path)
        flows = sum(len(port.flows()) for port in self.ports[path])
        info = PartInfo(made_at(part, path), kind.__name__, isinstance(part, System), flows)
        return info._replace(**energy) if energy else info  # type: ignore[arg-type]

    def _ports(self) -> Iterator[PortInfo]:
        joined, passed = self.wiring.joined, self.wiring.passed
        for path, ports in self.ports.items():
            for port in ports:
                full = join(path, port.name)
                try:
                    power = scalar(port.power(), f"The power of {full}")
                except Exception as error:
                    raise explained(error, full) from error
                yield PortInfo(full, path, type(port).__name__, power, full in joined, full in passed)

    def _starts(self) -> dict[str, Any]:
        return {
            _prefixed(path, name): self._resolved(value) if isinstance(value, Formula) else value
            for path, part in reversed(self.parts.items())  # so that a system's values win over its parts'
            for name, value in part.start.items()
        }

    def _varying(self, expression: SX | None) -> list[SX]:
        """The symbols in an expression that are not parameters."""
        return [symbol for symbol in symbols_in(expression) if symbol.element_hash() not in self.fixed]

    def _resolved(self, formula: Formula, target: str = "", unit: str = "") -> SX:
        """A formula in this system's symbols. It is the value of `target`, which is declared in `unit`."""

        def symbol(owner: Component, name: str) -> SX:
            owner, name = located(owner, name)
            if id(owner) not in self.paths:
                raise ModelError(
                    f"The expression {formula} uses {name!r} of a {type(owner).__name__} (made at "
                    f"{made_at(owner).place}) that is not in this system. Was that part replaced?"
                )
            if unit and (other := unit_of(owner, name)) != unit and formula.expression.is_symbolic():
                check_scale(join(self.paths[id(owner)], name), other, target, unit)
            return reference(owner, name).symbol

        return formula.over(symbol)

    def _declare(self, path: str, part: Component) -> None:
        for name, declaration in part.declarations.items():
            if isinstance(declaration, Parameter):
                self._declare_parameter(path, part, name, declaration)
            elif isinstance(declaration, Port):
                for member, variable in declaration.variables().items():
                    self._declare_unknown(path, reference(part, f"{name}.{member}"), "port", variable)
            elif isinstance(declaration, Mode):
                symbol = reference(part, name).symbol
                self.modes.append(
                    Discrete(join(path, name), symbol, declaration.guess, declaration.description)
                )
            elif isinstance(declaration, Variable):
                self._declare_unknown(path, reference(part, name), "variable", declaration)
            elif isinstance(declaration, Input):
                self._declare_unknown(path, reference(part, name), "input", declaration)
        seal(part, [p.name for p in self.ports[path] if join(path, p.name) in self.wiring.joined])

    def _declare_unknown(self, path: str, own: Reference, role: Any, v: Variable | Input) -> None:
        guess, nominal = (v.guess, v.nominal) if isinstance(v, Variable) else (0.0, 1.0)
        unknown = Unknown(
            join(path, own.name), path, (own.symbol,), role, v.unit, v.description, guess, nominal
        )
        self.recorder.declare(unknown, own.key)

    def _declare_parameter(self, path: str, part: Component, name: str, declaration: Parameter) -> None:
        value = part.given(name)
        if value is None:
            raise ModelError(
                f"{join(path, name)} has no value. Give one where the part is made, at "
                f"{made_at(part).place}: {type(part).__name__}({name}=...)."
            )
        names = entry_names(name, value)
        formula = value.source if isinstance(value, Table) else value if isinstance(value, Formula) else None
        if formula:
            resolved = self._resolved(formula, join(path, name), declaration.unit)
            values: Any = [(0.0, entry) for entry in (entries(resolved) if names[1:] else [resolved])]
        else:
            numbers = (
                [value] if isinstance(value, float) else np.ravel(getattr(value, "values", value)).tolist()
            )
            values = [(number, None) for number in numbers]
        for entry, (number, follows) in zip(names, values, strict=False):  # A large table has no names.
            own = reference(part, entry)
            self.fixed.add(own.key)
            self.constants.append(
                Constant(
                    join(path, entry), own.symbol, number, follows, declaration.range, declaration.description
                )
            )
        if names != [name]:
            data = value.bound("", None) if isinstance(value, Table) else None
            self.groups[join(path, name)] = [join(path, entry) for entry in names], data
            if data:
                data.source = None

    def _check_formulas(self) -> None:
        following = [constant for constant in self.constants if constant.formula is not None]
        for constant in following if self._varying(column(c.formula for c in following)) else ():
            if varying := [symbol.name() for symbol in self._varying(constant.formula)]:
                raise ModelError(
                    f"{constant.path} is a parameter, so it cannot follow {listing(varying)}, which may "
                    "change in a run. Declare it as an Input, or compute it from parameters alone."
                )

    def _bind_input(self, path: str, part: Component, name: str, declaration: Input) -> None:
        full, origin, variable = join(path, name), made_at(part, path), reference(part, name).symbol
        value, feed = part.given(name), self.wiring.fed.get(full)
        if feed:
            if given_after(part, name, feed):
                raise ModelError(
                    f"{full} was given a value, but the connection at {feed.origin.place} feeds it. "
                    "Drop the value, or disconnect() the input."
                )
            return
        formula = self._resolved(value, full, declaration.unit) if isinstance(value, Formula) else None
        varying = self._varying(formula)
        if formula is not None and any(symbol.element_hash() != time.element_hash() for symbol in varying):
            self.recorder.equations.append(Equation(subtract(variable, formula), origin, "input"))
            return
        # The rest can be replaced in a run: a number, a formula of parameters, one of time, or a series.
        follows, expression = (None, formula) if varying else (formula, None)
        given = value if isinstance(value, float) else None
        hidden = given is None and follows is None
        allowed, number, uses = declaration.range, SX.sym(full), SX.sym("uses") if varying else None
        self.constants.append(
            Constant(full, number, given or 0.0, follows, allowed, declaration.description, hidden)
        )
        if uses is not None:
            self.constants.append(
                Constant(f"{full} uses its expression", uses, 1.0, None, Range(), hidden=True)
            )
        series = value if isinstance(value, Series) else None
        data = SX.sym(full), SX.sym(f"der({full})")
        self.signals.append(
            Signal(full, origin, allowed, variable, number, *data, uses, expression, series, value is None)
        )


def _prefixed(path: str, name: str) -> str:
    """A start value's full path: `der(speed)` in `body` is `der(body.speed)`."""
    if name.startswith("der(") and name.endswith(")"):
        return f"der({_prefixed(path, name[4:-1])})"
    return join(path, name)
