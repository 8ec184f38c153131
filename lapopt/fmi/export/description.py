"""The modelDescription.xml of an exported FMU."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

import lapopt
from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.fmi.export.source import Source
from lapopt.fmi.own_mapping import TRIAL
from lapopt.fmi.spline_parameters import PREFIX, track_parameters
from lapopt.fmi.units import si_powers
from lapopt.track.track import Track

IDENTIFIER, SWITCH = "lapopt_car", "for_optimiser"
_TUNABLE = {"causality": "parameter", "variability": "tunable"}


def model_description(
    source: Source, name: str, track: Track, capacity: int, start: Array
) -> bytes:
    """`start` holds the start value of s and of each variable. Raises InputError if names clash."""
    variables = Element("ModelVariables")
    _add(variables, "Float64", name="time", valueReference=0, causality="independent", unit="s")
    _add_knowns(variables, source, start)
    for k, (key, value) in enumerate(
        source.model.parameters.items(), source.references["PARAMETERS"]
    ):
        _add(variables, "Float64", name=key, valueReference=k, **_TUNABLE, start=float(value))
    _add_rows(variables, source)
    _add_track(variables, source.references, track, capacity)
    if clashes := [x for x, n in Counter(v.attrib["name"] for v in variables).items() if n > 1]:
        raise InputError(
            f"two of the FMU's variables would be called '{clashes[0]}'", place="model"
        )

    root = Element("fmiModelDescription", fmiVersion="3.0", modelName=_printable(name))
    root.set("instantiationToken", source.token)
    root.set("description", _printable(f"The {source.model.name} model on {track.name}"))
    root.set("generationTool", f"lapopt {lapopt.__version__}")
    offers = {"providesDirectionalDerivatives": True, "providesAdjointDerivatives": True}
    _add(root, "ModelExchange", modelIdentifier=IDENTIFIER, **offers)
    root.append(_units(variables))
    _add(root, "DefaultExperiment", startTime=0.0, stopTime=1.0, tolerance=1e-6)
    root.extend([variables, _structure(source, variables)])
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def build_description(source_file: str) -> bytes:
    root = Element("fmiBuildDescription", fmiVersion="3.0")
    configuration = SubElement(root, "BuildConfiguration", modelIdentifier=IDENTIFIER)
    files = SubElement(configuration, "SourceFileSet", language="C99")
    SubElement(files, "SourceFile", name=source_file)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def _add_knowns(parent: Element, source: Source, start: Array) -> None:
    model, state = source.model, {"causality": "output", "initial": "exact"}
    _add(parent, "Float64", name="s", valueReference=1, **state, unit="m", start=float(start[0]))
    for k, variable in enumerate(model.variables, 1):
        # A state's bounds are the optimiser's business: a simulated car may stop or spin.
        role: dict[str, Any] = state
        if variable in model.controls:
            role = {"causality": "input", "min": variable.lower, "max": variable.upper}
        elif variable in model.algebraics:
            role = {"causality": "input", "description": f"Used only with {SWITCH}"}
        name = (TRIAL if variable in model.algebraics else "") + variable.name
        sizes = {"unit": variable.unit, "nominal": variable.nominal, "start": float(start[k])}
        _add(parent, "Float64", name=name, valueReference=1 + k, **role, **sizes)


def _add_rows(parent: Element, source: Source) -> None:
    for k, row in enumerate(source.exact.rows):
        is_rate = k <= len(source.model.states)
        role = {"derivative": 1 + k} if is_rate else {"causality": "output"}
        reference = source.references["ROWS"] + k
        _add(parent, "Float64", name=row.name, valueReference=reference, unit=row.unit, **role)


def _add_track(parent: Element, references: dict[str, int], track: Track, capacity: int) -> None:
    meaning = "Leave the tyres unsaturated, and take the algebraic variables from the trial inputs"
    fixed = {"causality": "parameter", "variability": "fixed", "description": meaning}
    _add(
        parent,
        "Boolean",
        name=SWITCH,
        valueReference=references["FOR_OPTIMISER"],
        **fixed,
        start=False,
    )
    size = references["CAPACITY"]
    structural = {"causality": "structuralParameter", "variability": "tunable", "min": 1}
    _add(
        parent,
        "UInt64",
        name=f"{PREFIX}.capacity",
        valueReference=size,
        **structural,
        start=capacity,
    )
    for k, (name, value) in enumerate(track_parameters(track, capacity).items(), size + 1):
        kind = {bool: "Boolean", int: "UInt64"}.get(type(value), "Float64")
        element = _add(parent, kind, name=name, valueReference=k, **_TUNABLE, start=value)
        if np.ndim(value):
            _add(element, "Dimension", valueReference=size)
        if np.size(value) > capacity:
            _add(element, "Dimension", start=np.size(value) // capacity)


def _structure(source: Source, variables: Element) -> Element:
    structure, states = Element("ModelStructure"), 1 + len(source.model.states)
    fixed = [
        int(x.attrib["valueReference"]) for x in variables if "arameter" in x.get("causality", "")
    ]
    rows = [
        {
            "valueReference": source.references["ROWS"] + k,
            "dependencies": [1, *(2 + np.flatnonzero(row)), *fixed],
        }
        for k, row in enumerate(_pattern(source))
    ]
    for k in range(1, 1 + states):
        _add(structure, "Output", valueReference=k, dependencies=[k])
    for tag, group in (
        ("Output", rows[states:]),
        ("ContinuousStateDerivative", rows[:states]),
        ("InitialUnknown", rows),
    ):
        for row in group:
            _add(structure, tag, **row)
    return structure


def _pattern(source: Source) -> Array:
    """What each row may depend on in either form. Solved for, the algebraic variables link rows."""
    model, saturating = source.model, source.saturating.pattern
    first, count = 1 + len(model.states), len(model.algebraics)
    linked = saturating[:, len(model.variables) - count :].any(axis=1)
    through_loops = np.outer(linked, saturating[first : first + count].any(axis=0))
    return source.exact.pattern | saturating | through_loops


def _units(variables: Element) -> Element:
    definitions = Element("UnitDefinitions")
    for name in sorted({x.attrib["unit"] for x in variables if "unit" in x.attrib}):
        unit = SubElement(definitions, "Unit", name=name)
        if (powers := si_powers(name)) is not None:
            _add(unit, "BaseUnit", **powers)
    return definitions


def _add(parent: Element, tag: str, **attributes: Any) -> Element:
    """An element without those attributes that are empty or infinite."""
    texts = {key: _text(value) for key, value in attributes.items()}
    return SubElement(parent, tag, {key: text for key, text in texts.items() if text})


def _text(value: Any) -> str:
    if isinstance(value, str):
        return _printable(value)
    if isinstance(value, Iterable):
        return " ".join(repr(x) if x else "0" for x in np.asarray(value).tolist())
    return "" if math.isinf(value) else str(value).lower()


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))
