"""An FMU's variables, and the XML that describes them."""

import math
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from acausal.errors import ModelError
from acausal.export import text
from acausal.export.interface import Entry, Interface
from acausal.language.declarations import Range
from acausal.language.units import parse, registry

_WORD = r"[A-Za-z_][A-Za-z0-9_]*(?:\[[0-9]+(?:,[0-9]+)*\])?"
_STRUCTURED = re.compile(rf"{_WORD}(?:\.{_WORD})*|der\({_WORD}(?:\.{_WORD})*\)")
_TINY = 1e-307
_BASE_UNITS = {
    "kilogram": "kg",
    "meter": "m",
    "second": "s",
    "ampere": "A",
    "kelvin": "K",
    "mole": "mol",
    "candela": "cd",
    "radian": "rad",
}


class Variable(NamedTuple):
    """Its place in the list is its value reference. `place` is its position in the C array of its `kind`,
    and `start` the place of its start value, if that can be set."""

    entry: Entry
    kind: Literal["TIME", "PARAMETER", "CALCULATED", "INPUT", "VARIABLE", "INDICATOR"]
    place: int
    start: int = -1


def list_variables(interface: Interface) -> list[Variable]:
    dae, starts = interface.dae, {entry.path: k for k, entry in enumerate(interface.starts)}
    origins = [c.friction.path for c in dae.contacts] + [switch.origin.path for switch in dae.switches]
    indicators = [
        Entry(f"_indicator[{k + 1}]", Range(), f"Event of {p or 'the model'}") for k, p in enumerate(origins)
    ]
    shown = {entry.path for entry in interface.variables}
    return [
        Variable(Entry("_time" if "time" in dae.quantities else "time", Range("s"), "Time"), "TIME", 0),
        *(Variable(entry, "PARAMETER", k) for k, entry in enumerate(interface.parameters)),
        *(
            Variable(entry, "CALCULATED", entry.place)
            for entry in interface.calculated
            if entry.path not in shown
        ),
        *(Variable(entry, "INPUT", k) for k, entry in enumerate((*interface.inputs, *interface.rates))),
        *(
            Variable(entry, "VARIABLE", k, starts.get(entry.path, -1))
            for k, entry in enumerate(interface.variables)
        ),
        *(Variable(entry, "INDICATOR", k) for k, entry in enumerate(indicators)),
    ]


def _outputs(interface: Interface) -> set[str]:
    """Those chosen or else the states, the top level's own variables and those with start values."""
    if interface.chosen is not None:
        return set(interface.chosen)
    paths, states = [entry.path for entry in interface.variables], interface.dae.states
    own = [path for path in paths if not states or "." not in path and not path.startswith("der(")]
    return {*own, *(state.path for state in states), *(entry.path for entry in interface.starts)}


def model_description(
    interface: Interface, variables: Sequence[Variable], name: str, token: str, stop_time: float
) -> bytes:
    dae, outputs = interface.dae, _outputs(interface)
    names = text.distinct(text.printable(v.entry.path) for v in variables)
    root = Element(
        "fmiModelDescription",
        fmiVersion="3.0",
        modelName=name,
        instantiationToken=token,
        generationTool="acausal",
        variableNamingConvention="structured" if all(map(_STRUCTURED.fullmatch, names)) else "flat",
    )
    both = {"modelIdentifier": name, "canGetAndSetFMUState": "true"}
    SubElement(root, "ModelExchange", both, needsCompletedIntegratorStep="true")
    SubElement(
        root,
        "CoSimulation",
        both,
        canHandleVariableCommunicationStepSize="true",
        mightReturnEarlyFromDoStep="true",
    )
    units = SubElement(root, "UnitDefinitions")
    for unit in sorted({text.printable(v.entry.range.unit) for v in variables} - {""}):
        element, base = SubElement(units, "Unit", name=unit), _base_unit(unit)
        if base is not None:
            SubElement(element, "BaseUnit", base)
    SubElement(SubElement(root, "LogCategories"), "Category", name="logStatusError")
    SubElement(
        root,
        "DefaultExperiment",
        startTime="0",
        stopTime=repr(stop_time),
        tolerance=repr(interface.case.tolerance),
    )

    listed, structure = SubElement(root, "ModelVariables"), SubElement(root, "ModelStructure")
    elements = [
        _element(listed, v, k, names[k], v.entry.path in outputs, interface) for k, v in enumerate(variables)
    ]
    computed = {v.entry.path: k for k, v in enumerate(variables) if v.kind == "VARIABLE"}
    states = [(computed[state.path], computed[f"der({state.path})"]) for state in dae.states]
    for (k, rate), state in zip(states, dae.states, strict=True):
        elements[rate].set("derivative", str(k))
        elements[k].set("nominal", repr(float(state.nominal)))
        if interface.case.simulator.hybrid.has_events:
            elements[k].set("reinit", "true")
    shown = [k for k, element in enumerate(elements) if element.get("causality") == "output"]
    unknown = {*shown, *(k for pair in states for k in pair)}
    unknown |= {k for k, v in enumerate(variables) if v.kind == "CALCULATED"}
    for tag, references in {
        "Output": shown,
        "ContinuousStateDerivative": [rate for _, rate in states],
        "InitialUnknown": sorted(k for k in unknown if variables[k].start < 0),
        "EventIndicator": [k for k, v in enumerate(variables) if v.kind == "INDICATOR"],
    }.items():
        for k in references:
            SubElement(structure, tag, valueReference=str(k))
    return _written(root)


def _element(
    parent: Element, variable: Variable, reference: int, name: str, is_output: bool, interface: Interface
) -> Element:
    entry, kind = variable.entry, variable.kind
    causality, variability = {
        "TIME": ("independent", "continuous"),
        "PARAMETER": ("parameter", "tunable"),
        "CALCULATED": ("calculatedParameter", "tunable"),
        "INPUT": ("input", "continuous"),
        "VARIABLE": ("output" if is_output else "local", "discrete" if entry.whole else "continuous"),
        "INDICATOR": ("local", "continuous"),
    }[kind]
    found = {
        "name": name,
        "valueReference": str(reference),
        "causality": causality,
        "variability": variability,
    }
    found |= {"description": text.printable(entry.description), "unit": text.printable(entry.range.unit)}
    if kind in ("PARAMETER", "INPUT"):
        found["start"] = _number(entry.value)
        limits = zip(("min", "max"), entry.range.bounds, strict=True)
        found |= {key: _number(limit) for key, limit in limits if abs(limit) < 1e308}
    elif variable.start >= 0:
        value = interface.starts[variable.start].value
        found |= {"initial": "exact", "start": str(round(value)) if entry.whole else _number(value)}
    return SubElement(parent, "Int32" if entry.whole else "Float64", {k: v for k, v in found.items() if v})


def _number(value: float) -> str:
    if 0 < abs(value) < _TINY:  # Importers refuse subnormal numbers, such as the least one above 0.
        value = math.copysign(_TINY, value)
    return repr(float(value)).replace("inf", "INF")


def _base_unit(unit: str) -> dict[str, str] | None:
    """The unit in SI base units, if it is known and has whole exponents."""
    try:
        zero, one = (registry().Quantity(value, parse(unit)).to_base_units() for value in (0.0, 1.0))
    except ModelError, TypeError:
        return None
    powers = dict(one.unit_items())
    if not all(base in _BASE_UNITS and power == round(power) for base, power in powers.items()):
        return None
    found = {_BASE_UNITS[base]: str(round(power)) for base, power in powers.items()}
    factor = one.magnitude - zero.magnitude
    if not math.isclose(factor, 1, rel_tol=1e-12):
        found["factor"] = f"{factor:.15g}"
    return found | ({"offset": f"{zero.magnitude:.15g}"} if zero.magnitude else {})


def build_description(name: str, files: Sequence[str]) -> bytes:
    root = Element("fmiBuildDescription", fmiVersion="3.0")
    configuration = SubElement(root, "BuildConfiguration", modelIdentifier=name)
    sources = SubElement(configuration, "SourceFileSet", language="C99")
    for file in files:
        SubElement(sources, "SourceFile", name=file)
    return _written(root)


def _written(root: Element) -> bytes:
    indent(root)
    return tostring(root, encoding="UTF-8", xml_declaration=True)
