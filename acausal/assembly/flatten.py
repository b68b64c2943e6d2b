"""The first pass: a tree of components becomes one flat model. The user's objects are never changed."""

import math
import warnings
from typing import Any

import casadi
import numpy as np
from casadi import SX

from acausal.assembly.connections import Wiring, wire
from acausal.assembly.flat import Constant, Discrete, Equation, Flat, PartInfo, PortInfo, Signal, Unknown
from acausal.assembly.recorder import EquationRecorder, explained, strict_numpy
from acausal.errors import ModelError, ModelWarning, listing
from acausal.language.component import Component
from acausal.language.declarations import Input, Mode, Parameter, Range, Variable, entry_names
from acausal.language.expressions import column, entries, every_node, subtract, symbols_in
from acausal.language.formula import Formula
from acausal.language.origin import Origin, join
from acausal.language.ports import Port
from acausal.language.series import Series
from acausal.language.symbols import assembling, recording, time
from acausal.language.system import System, find, walk
from acausal.language.table import Table, tables_in


def flatten(system: Component) -> Flat:
    if not isinstance(system, Component):
        hint = " Call the class to make one." if isinstance(system, type) else ""
        raise ModelError(f"assemble() takes a System or a Component, not {system!r}.{hint}")
    token = assembling.set(True)
    try:
        with strict_numpy():
            flattener = _Flattener(system)
            flat = flattener.flat()
    finally:
        assembling.reset(token)
    _check_symbols(flat)
    if flattener.loose:
        parts = listing(map(str, flattener.loose))
        warnings.warn(f"Joined to nothing: {parts}. Is a connect() missing?", ModelWarning, stacklevel=3)
    return flat


class _Flattener:
    def __init__(self, system: Component) -> None:
        self.root = system.copy()
        if isinstance(self.root, System):
            try:
                self.root._expand()
            except Exception as error:
                raise explained(error, f"{type(system).__name__}.build") from error
        self.parts = dict(walk(self.root))
        self.paths = {id(part): path for path, part in self.parts.items()}
        self.recorder = EquationRecorder()
        self.constants: list[Constant] = []
        self.groups: dict[str, tuple[list[str], Any]] = {}
        self.signals: list[Signal] = []
        self.modes: list[Discrete] = []
        self.loose: list[Origin] = []

    def flat(self) -> Flat:
        recorder, wiring = self.recorder, wire(self.parts)
        for path, part in self.parts.items():
            self._declare(path, part)
            part._joined = {name for name in part.declarations if join(path, name) in wiring.joined}
        self.fixed = {constant.symbol.element_hash() for constant in self.constants}
        self._check_formulas()
        token = recording.set(recorder)
        try:
            for path, part in self.parts.items():
                recorder.record(path, part)
        finally:
            recording.reset(token)
        ports, infos, starts = [], {}, {}
        for path, part in self.parts.items():
            own = {n: getattr(part, n) for n, d in part.declarations.items() if isinstance(d, Port)}
            for name, port in own.items():
                full = join(path, name)
                joins = full in wiring.joined, full in wiring.passed
                ports.append(PortInfo(full, path, type(port).__name__, port.power(), *joins))
            for name, declaration in part.declarations.items():
                if isinstance(declaration, Input):
                    self._bind_input(path, part, name, declaration, wiring)
            energy = (tuple(recorder.energy.get((path, kind), ())) for kind in ("stored", "lost", "supplied"))
            flows = sum(len(port.flows()) for port in own.values())
            is_system = isinstance(part, System)
            infos[path] = PartInfo(self._origin(path), type(part).__name__, is_system, flows, *energy)
            if own and path not in wiring.reached and len(self.parts) > 2 and path:
                self._note_if_loose(path)
        for path, part in reversed(self.parts.items()):  # so that a system's start values win over its parts'
            for name, value in part.start.items():
                starts[_prefixed(path, name)] = self._resolved(value) if isinstance(value, Formula) else value
        on_parameters = [
            bool(e.message) and self.fixed.issuperset(s.element_hash() for s in symbols_in(e.condition))
            for e in recorder.events
        ]
        given = [s.expression for s in self.signals if s.expression is not None]
        given += [e.residual for e in recorder.equations if e.kind == "input"]
        return Flat(
            time=time,
            parts=infos,
            ports=tuple(ports),
            unknowns=tuple(recorder.unknowns),
            equations=(*recorder.equations, *wiring.equations),
            constants=tuple(self.constants),
            groups=self.groups,
            signals=tuple(self.signals),
            modes=tuple(self.modes),
            frictions=tuple(recorder.frictions),
            lookups=tuple(recorder.lookups),
            tables=tables_in(column(given)),
            events=tuple(e for e, fixed in zip(recorder.events, on_parameters, strict=True) if not fixed),
            checks=tuple(e for e, fixed in zip(recorder.events, on_parameters, strict=True) if fixed),
            preferences=tuple(recorder.preferences),
            waivers=tuple(recorder.waivers),
            starts=starts,
        )

    def _origin(self, path: str) -> Origin:
        return self.parts[path]._origin._replace(path=path)

    def _note_if_loose(self, path: str) -> None:
        siblings = self.parts[path.rpartition(".")[0]]._parts  # type: ignore[attr-defined]
        if len(siblings) > 1:
            self.loose.append(self._origin(path))

    def _resolved(self, formula: Formula) -> SX:
        def symbol(owner: Component, name: str) -> SX:
            owner, name = owner._home(name)
            if id(owner) not in self.paths:
                raise ModelError(
                    f"The expression {formula} uses {name!r} of a {type(owner).__name__} (made at "
                    f"{owner._origin.place}) that is not in this system. Was that part replaced?"
                )
            while "." in name and (inner := find(owner, name.partition(".")[0])):
                owner, name = inner, name.partition(".")[2]
            return owner._reference(name).symbol

        return formula.over(symbol)

    def _declare(self, path: str, part: Component) -> None:
        def unknown(name: str, role: Any, v: Variable | Input) -> None:
            guess, nominal = (v.guess, v.nominal) if isinstance(v, Variable) else (0.0, 1.0)
            chain = (part._reference(name).symbol,)
            self.recorder.declare(
                Unknown(join(path, name), path, chain, role, v.unit, v.description, guess, nominal)
            )

        for name, declaration in part.declarations.items():
            if isinstance(declaration, Port):
                for member, variable in declaration.variables().items():
                    unknown(f"{name}.{member}", "port", variable)
            elif isinstance(declaration, Mode):
                symbol = part._reference(name).symbol
                self.modes.append(
                    Discrete(join(path, name), symbol, declaration.guess, declaration.description)
                )
            elif isinstance(declaration, Variable):
                unknown(name, "variable", declaration)
            elif isinstance(declaration, Input):
                unknown(name, "input", declaration)
            elif isinstance(declaration, Parameter):
                self._declare_parameter(path, part, name, declaration)

    def _declare_parameter(self, path: str, part: Component, name: str, declaration: Parameter) -> None:
        value = part.given(name)
        if value is None:
            raise ModelError(
                f"{join(path, name)} has no value. Give one where the part is made, at {part._origin.place}: "
                f"{type(part).__name__}({name}=...)."
            )
        names = entry_names(name, value)
        formula = value.source if isinstance(value, Table) else value if isinstance(value, Formula) else None
        formulas: list[Any] = entries(self._resolved(formula)) if formula else [None] * len(names)
        numbers = np.zeros(len(names)) if formula else np.ravel(getattr(value, "values", value)).tolist()
        for entry, number, follows in zip(names, numbers, formulas, strict=False):
            symbol = part._reference(entry).symbol
            self.constants.append(
                Constant(
                    join(path, entry), symbol, number, follows, declaration.range, declaration.description
                )
            )
        if names != [name]:
            data = value.bound("", None) if isinstance(value, Table) else None
            self.groups[join(path, name)] = [join(path, entry) for entry in names], data
            if data:
                data.source = None

    def _check_formulas(self) -> None:
        for constant in self.constants:
            varying = [s.name() for s in symbols_in(constant.formula) if s.element_hash() not in self.fixed]
            if varying:
                raise ModelError(
                    f"{constant.path} is a parameter, so it cannot follow {listing(varying)}, which may "
                    "change in a run. Declare it as an Input, or compute it from parameters alone."
                )

    def _bind_input(self, path: str, part: Component, name: str, declared: Input, wiring: Wiring) -> None:
        full, origin, variable = join(path, name), self._origin(path), part._reference(name).symbol
        value = part.given(name)
        if full in wiring.fed:
            if part._values.get(name) is not None and part._set_at[name] > wiring.fed[full].moment:
                raise ModelError(
                    f"{full} was given a value, but the connection at {wiring.fed[full].origin.place} feeds "
                    "it. Drop the value, or disconnect() the input."
                )
            return
        formula = expression = None
        if isinstance(value, Formula):
            formula = self._resolved(value)
            varying = {s.element_hash() for s in symbols_in(formula)} - self.fixed
            if varying - {time.element_hash()}:
                self.recorder.equations.append(Equation(subtract(variable, formula), origin, "input"))
                return
            if varying:
                formula, expression = None, formula
        number, uses = SX.sym(full), None if expression is None else SX.sym("uses")
        is_number = isinstance(value, float) or formula is not None
        start = value if isinstance(value, float) else 0.0
        self.constants.append(
            Constant(full, number, start, formula, declared.range, declared.description, hidden=not is_number)
        )
        if uses is not None:
            self.constants.append(
                Constant(f"{full} uses its expression", uses, 1.0, None, Range(), hidden=True)
            )
        series = value if isinstance(value, Series) else None
        symbols = SX.sym(full), SX.sym(f"der({full})")
        self.signals.append(
            Signal(
                full,
                origin,
                declared.range,
                variable,
                number,
                *symbols,
                uses,
                expression,
                series,
                value is None,
            )
        )


def _prefixed(path: str, name: str) -> str:
    """A start value's full path: `der(speed)` in `body` is `der(body.speed)`."""
    if name.startswith("der(") and name.endswith(")"):
        return f"der({_prefixed(path, name[4:-1])})"
    return join(path, name)


def _check_symbols(flat: Flat) -> None:
    """Refuse NaN constants, and symbols that belong to no part of the system."""
    known = [flat.time, *(symbol for u in flat.unknowns for symbol in u.chain)]
    known += (
        [c.symbol for c in flat.constants]
        + [m.symbol for m in flat.modes]
        + [f.force for f in flat.frictions]
    )
    checked = [(e.residual, e.origin) for e in (*flat.equations, *flat.preferences) if e.kind != "connection"]
    checked += [(argument, lookup.origin) for lookup in flat.lookups for argument in lookup.arguments]
    checked += [(limit, f.origin) for f in flat.frictions for limit in (*f.sliding, *f.static)]
    for event in flat.events:
        checked += [(e, event.origin) for e in (event.condition, *(s for pair in event.resets for s in pair))]
    checked += [(s.expression, s.origin) for s in flat.signals if s.expression is not None]
    function = casadi.Function(
        "check", [column(known)], [column(e for e, _ in checked)], {"allow_free": True}
    )
    constants = [k for k in range(function.n_instructions()) if function.instruction_id(k) == casadi.OP_CONST]
    if not function.has_free() and not any(math.isnan(function.instruction_constant(k)) for k in constants):
        return
    foreign = {symbol.element_hash() for symbol in function.free_sx()}
    for expression, origin in checked:
        for node in every_node(expression):
            if node.element_hash() in foreign:
                raise ModelError(
                    f"{origin} uses the symbol '{node}', which is not declared in this system. "
                    "Declare it on the component and reach it through self."
                )
            if node.is_constant() and math.isnan(float(node)):
                raise ModelError(
                    f"{origin} has a NaN in it. The math module's functions and float() turn a symbol "
                    "into NaN: use CasADi's, such as casadi.sin."
                )
