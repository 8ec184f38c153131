"""The values that an FMU is given before it starts."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError, suggest
from lapopt.fmi.description import Description, Scalar, start_values
from lapopt.fmi.host.messages import Assignment


class Parameters:
    """Checked values of parameters, and of the inputs and states that are held constant."""

    def __init__(self, description: Description, values: Mapping[str, Any]) -> None:
        self._description = description
        self._states = {state.key for state in description.states}
        self.given: dict[Scalar, Any] = {}
        for name, value in values.items():
            scalar = self._settable(name)
            self.given[scalar] = _checked(scalar, value, f"parameters.{name}")
        self.reals = {x.key: value for x, value in self.given.items() if x.is_real}

    def value(self, scalar: Scalar) -> float:
        return self.reals.get(scalar.key, scalar.start)

    def numbers(self) -> dict[str, float]:
        """Every real parameter, and every real that is held at a given value."""
        scalars = [*self._description.with_causality("parameter"), *self.given]
        return {x.name: self.value(x) for x in scalars if x.is_real}

    def assignments(self) -> list[Assignment]:
        """A held state is not among them, because it is set at every point.

        Every input is, so that none keeps a value that another mapping of this FMU gave it.
        """
        inputs = {x.whole for x in self._description.with_causality("input")}
        arrays = {x: start_values(x) for x in sorted(inputs, key=lambda x: x.valueReference)}
        for scalar, value in self.given.items():
            whole = scalar.whole
            if whole.type == "String":
                arrays[whole] = np.array([value])
            elif not (scalar.is_real and scalar.key in self._states):
                arrays.setdefault(whole, start_values(whole))[scalar.element] = value
        return [self._undoable(whole, values) for whole, values in arrays.items()]

    def _undoable(self, whole: Any, values: Array) -> Assignment:
        start = [whole.start or ""] if whole.type == "String" else start_values(whole)
        before = assignment(self._description, whole, start).values
        return assignment(self._description, whole, values)._replace(start=before)

    def _settable(self, name: str) -> Scalar:
        scalar, place = self._description.find(name), f"parameters.{name}"
        if scalar is None:
            known = [x.name for x in self._description.with_causality("parameter")]
            raise InputError(
                f"the FMU has no such parameter. {suggest(name, known)[:300]}", None, place
            )
        is_state = scalar.is_real and scalar.key in self._states
        if not (is_state or scalar.whole.causality in ("parameter", "input")):
            raise InputError(
                f"this is a {scalar.whole.causality}, which cannot be set", None, place
            )
        return scalar


def assignment(description: Description, whole: Any, values: Any) -> Assignment:
    kind = whole.type
    if kind == "Enumeration":
        kind = "Integer" if description.binary.version == 2 else "Int64"
    numbers = float if kind.startswith(("Real", "Float")) else str if kind == "String" else np.int64
    flat = np.ascontiguousarray(np.ravel(values), numbers)
    return Assignment(kind, whole.valueReference, flat, whole.causality == "structuralParameter")


def _checked(scalar: Scalar, value: Any, place: str) -> Any:
    kind = scalar.whole.type
    if kind in ("String", "Boolean"):
        if not isinstance(value, str if kind == "String" else bool):
            expected = "text" if kind == "String" else "true or false"
            raise InputError(f"expected {expected} (got {value!r:.60})", place=place)
        return value
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
    is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    if kind in ("Binary", "Clock") or not (is_number and abs(value) < math.inf):
        raise InputError(f"expected a finite number (got {value!r:.60})", place=place)
    if not kind.startswith(("Real", "Float")) and (value % 1 or abs(value) >= 2**31):
        raise InputError(f"expected a whole number of 32 bits (got {value!r:.60})", place=place)
    lower, upper = scalar.number("min", -math.inf), scalar.number("max", math.inf)
    if not lower <= value <= upper:
        raise InputError(f"the FMU allows {lower:g} to {upper:g} (got {value:g})", place=place)
    return float(value)
