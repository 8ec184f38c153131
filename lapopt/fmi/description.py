"""An FMU's modelDescription.xml, as scalars by name."""

import io
import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import fmpy
import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError, suggest
from lapopt.fmi.host.messages import Binary
from lapopt.fmi.units import BASES, si_powers

MAX_STATES = 300
# A larger array is a table: it can be set as a whole, but its elements have no names.
MAX_NAMED_ELEMENTS = 1000
_REAL = ("Real", "Float64")


@dataclass(frozen=True, eq=False)
class Scalar:
    """A variable, or one element of an array variable. `whole` is fmpy's record of it."""

    name: str
    whole: Any
    element: int = 0

    @property
    def key(self) -> tuple[int, int]:
        """Equal for real variables that are aliases of each other."""
        return self.whole.valueReference, self.element

    @property
    def is_real(self) -> bool:
        return self.whole.type in _REAL

    @property
    def unit(self) -> str:
        return self._attribute("unit") or ""

    @property
    def start(self) -> float:
        return float(start_values(self.whole)[self.element])

    def number(self, attribute: str, default: float) -> float:
        """Its `min`, `max` or `nominal`. Some tools write the largest double for no bound."""
        value = self._attribute(attribute)
        return default if value is None or not abs(float(value)) < 1e30 else float(value)

    def _attribute(self, name: str) -> Any:
        own = getattr(self.whole, name)
        return getattr(self.whole.declaredType, name, None) if own is None else own


class Description:
    """Raises InputError unless `xml` describes an FMI 2 or 3 Model Exchange FMU."""

    def __init__(self, xml: bytes, archive: bytes, path: Path) -> None:
        self.path = path
        try:
            self._read(xml, archive)
        except InputError:
            raise
        except Exception as error:  # fmpy raises whatever the damage happens to cause.
            raise InputError(f"this is damaged ({error})", path, "modelDescription.xml") from error
        if not 0 < (count := self.model.numberOfContinuousStates) <= MAX_STATES:
            cause = f"the FMU has {count} continuous states; a car may have 1 to {MAX_STATES}"
            raise InputError(cause, path)

    def find(self, name: str) -> Scalar | None:
        """The variable of this name, in any letter case if that leaves no doubt."""
        matches = self._by_folded_name.get(name.lower(), [])
        return self.scalars.get(name, matches[0] if len(matches) == 1 else None)

    def real(self, name: str, place: str) -> Scalar:
        """Raises InputError for the mapping's key `place` unless the FMU has this real variable."""
        if (scalar := self.find(name)) is None:
            hint = suggest(name, self.scalars)[:300]
            raise InputError(f"the FMU has no variable '{name}'. {hint}", place=place)
        if not scalar.is_real:
            cause = f"'{name}' is of type {scalar.whole.type}, not a double-precision real"
            raise InputError(cause, place=place)
        return scalar

    def with_causality(self, causality: str) -> list[Scalar]:
        return [x for x in self.scalars.values() if x.whole.causality == causality and x.is_real]

    def has_unit(self, scalar: Scalar, unit: str) -> bool:
        """Whether the variable is in this SI unit, or declares none."""
        base = self._base_units.get(scalar.unit)
        if base is not None and (base.factor, base.offset) != (1, 0):
            return False
        own = si_powers(scalar.unit)
        if own is None and base is not None:
            own = {name: getattr(base, name) for name in BASES if getattr(base, name)}
        return own == {} or (own is not None and own | {"rad": 0} == si_powers(unit) | {"rad": 0})  # type: ignore[operator]

    def dependencies(self, unknown: Scalar) -> set[int] | None:
        """The value references that an output or a derivative depends on. None means all."""
        return self._dependencies.get(unknown.whole.valueReference)

    def is_differentiable(self, unknown: Scalar) -> bool:
        """Whether the standard lets one ask the FMU for this variable's derivatives."""
        return unknown.whole.valueReference in self._dependencies

    def _read(self, xml: bytes, archive: bytes) -> None:
        root = ElementTree.fromstring(xml)
        self.fmi_version = root.attrib["fmiVersion"]
        if not self.fmi_version.startswith(("2.", "3.")):
            cause = f"this is FMI {self.fmi_version}; export it as FMI 2.0 or 3.0"
            raise InputError(cause, self.path)
        if (interface := root.find("ModelExchange")) is None:
            cause = (
                "this FMU is for Co-Simulation only, which hides its states and their derivatives "
                "from the optimiser; export it for Model Exchange"
            )
            raise InputError(cause, self.path)
        # fmpy misses these flags in FMI 3, where they are plural.
        flags = {key.removesuffix("s") for key, x in interface.items() if x in ("true", "1")}
        self.offers = [
            x for x in ("directional", "adjoint") if f"provides{x.title()}Derivative" in flags
        ]
        # Tools get harmless details wrong, so the schema is not enforced.
        self.model = model = fmpy.read_model_description(io.BytesIO(archive), validate=False)
        self.binary = Binary(model.fmiMajorVersion, model.modelExchange.modelIdentifier, model.guid)
        self.scalars = {x.name: x for whole in model.modelVariables for x in elements(whole)}
        self.derivatives = [x for u in model.derivatives for x in elements(u.variable)]
        self.states = [x for u in model.derivatives for x in elements(u.variable.derivative)]
        self._base_units = {unit.name: unit.baseUnit for unit in model.unitDefinitions}
        self._dependencies = {
            u.variable.valueReference: None
            if u.dependencies is None
            else {known.valueReference for known in u.dependencies}
            for u in model.derivatives + model.outputs
            if u.variable.type in _REAL
        }
        for scalar in filter(lambda x: x.is_real and not x.element, self.scalars.values()):
            # A malformed number is to be reported here, as damage.
            _ = scalar.start, *(scalar.number(name, 0) for name in ("min", "max", "nominal"))

    @cached_property
    def _by_folded_name(self) -> dict[str, list[Scalar]]:
        groups: dict[str, list[Scalar]] = {}
        for name, scalar in self.scalars.items():
            groups.setdefault(name.lower(), []).append(scalar)
        return groups


def elements(whole: Any) -> list[Scalar]:
    """A variable's scalars. Those of an array are named as in `gain[1,2]`, counting from 1."""
    if not whole.shape:
        return [Scalar(whole.name, whole)]
    if math.prod(whole.shape) > MAX_NAMED_ELEMENTS:
        return []
    indices = itertools.product(*(range(1, size + 1) for size in whole.shape))
    names = (f"{whole.name}[{','.join(map(str, index))}]" for index in indices)
    return [Scalar(name, whole, element) for element, name in enumerate(names)]


def start_values(whole: Any) -> Array:
    """A numeric variable's start value for each element, zero if it has none."""
    words = (whole.start or "0").replace("true", "1").replace("false", "0").split()
    return np.resize(np.array(words, dtype=float), math.prod(whole.shape or ()))
