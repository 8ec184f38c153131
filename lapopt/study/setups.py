"""Setups as users give them, and their names in tables."""

import math
import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from lapopt.errors import InputError

Changes: TypeAlias = Mapping[str, Any]
Setups: TypeAlias = Sequence[Changes] | Mapping[str, Changes]


def named_setups(setups: Setups) -> list[tuple[str, dict[str, Any]]]:
    """Each setup's name and changes. The name is its key, its `name`, or else its changes."""
    pairs = setups.items() if isinstance(setups, Mapping) else [(None, x) for x in setups]
    named = []
    for name, setup in pairs:
        if not isinstance(setup, Mapping):
            cause = "each setup is a mapping of keys to values, such as {'vehicle.mass': 700}"
            raise InputError(cause, place="setups")
        changes = {key: value for key, value in setup.items() if key.lower() != "name"}
        own = [value for key, value in setup.items() if key.lower() == "name"]
        named.append((str(name or (own[0] if own else describe(changes))), changes))
    return named


def with_common(setup: Changes, common: Changes) -> dict[str, Any]:
    """A setup that replaces the vehicle or the track, with the study's changes to that part."""
    parts = tuple(f"{key.strip().lower()}." for key in setup)
    kept = {key: x for key, x in common.items() if key.strip().lower().startswith(parts)}
    return {**kept, **setup}


def describe(changes: Changes) -> str:
    shown = {key: label(value) for key, value in changes.items()}
    words = (f"{k}={x:.10g}" if isinstance(x, float) else f"{k}={x}" for k, x in shown.items())
    return ", ".join(words) or "unchanged"


def label(value: Any) -> Any:
    """A value as JSON can hold it. A track or a vehicle goes by its name."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [label(item) for item in value]
    if isinstance(value, str | int) or value is None or is_number(value):
        return value
    return str(value if isinstance(value, os.PathLike) else getattr(value, "name", value))


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def refuse_repeats(keys: Sequence[str], place: str, exact: Collection[str] = ()) -> None:
    """Letter case counts only in the keys `exact`, since an FMU may have both `m` and `M`."""
    folded = [key if key in exact else key.strip().lower() for key in keys]
    for key, fold in zip(keys, folded, strict=True):
        if folded.count(fold) > 1:
            raise InputError(f"'{key}' is given twice", place=place)
