"""The numeric keys of a problem, which sensitivities and tuning work on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from lapopt.errors import InputError, suggest
from lapopt.problem import Problem
from lapopt.vehicle.car import Car
from lapopt.vehicle.sections import AXLES


@dataclass(frozen=True)
class Number:
    key: str
    value: float
    parameters: tuple[str, ...] = ()
    """The vehicle's parameters that the key sets: two for `.both`, and none for a setting."""


def all_numbers(problem: Problem) -> list[Number]:
    """Every number of the vehicle, and the margin."""
    numbers = [Number(f"vehicle.{k}", x, (k,)) for k, x in problem.vehicle.numbers().items()]
    return [*numbers, Number("margin", problem.settings.margin)]


def find_number(problem: Problem, key: str) -> Number:
    """Raises InputError if the lap time has no derivative by this key."""
    known, folded = _by_key(problem), key.strip().lower()
    if found := known.get(key.strip()) or known.get(folded):
        return found
    pair = [known.get(folded.replace(".both", f".{axle}")) for axle in AXLES]
    if pair[0] and pair[1]:
        mean = float(np.mean([pair[0].value, pair[1].value]))
        return Number(folded, mean, pair[0].parameters + pair[1].parameters)
    if folded.startswith("track."):
        cause = "this key changes the road itself, so sweep it; `margin` gives the worth of width"
        raise InputError(cause, place=key)
    if _could_be_set(problem, folded):
        raise InputError("this is not set; give it a value with --set", place=key)
    hint = suggest(f"vehicle.{folded}" if f"vehicle.{folded}" in known else folded, known)
    raise InputError(f"not a continuous number of this problem. {hint}", place=key)


def shifted(
    problem: Problem, values: Mapping[str, float], steps: Mapping[Number, float]
) -> Problem:
    """The problem, whose vehicle has the numbers `values`, with small steps added to some."""
    if settings := {x.key: x.value + step for x, step in steps.items() if not x.parameters}:
        problem = problem.changed(settings)
    changes = {name: values[name] + step for x, step in steps.items() for name in x.parameters}
    if isinstance(problem.vehicle, Car):
        # Validation would take longer than all the rest of a sensitivity.
        return replace(problem, vehicle=problem.vehicle.with_symbols(changes))
    return replace(problem, vehicle=problem.vehicle.changed(changes))


def _by_key(problem: Problem) -> dict[str, Number]:
    """In lower case and as spelled, since an FMU may have both `m` and `M`."""
    numbers = (*all_numbers(problem), *_setting_numbers(problem))
    return {x.key.lower(): x for x in numbers} | {x.key: x for x in numbers}


def _could_be_set(problem: Problem, key: str) -> bool:
    try:
        return key in _by_key(problem.changed({key: 1.0}))
    except InputError:
        return False


def _setting_numbers(problem: Problem) -> list[Number]:
    settings = problem.settings
    values = {"start_speed": settings.start_speed or None}
    for key in ("margin_left", "margin_right"):
        own = getattr(settings, key)
        values[key] = settings.margin if own is None else own
    for index, section in enumerate(settings.sections):
        values |= {
            f"sections.{index}.{k}": getattr(section, k) for k in ("margin", "left", "right")
        }
    return [Number(key, value) for key, value in values.items() if value is not None]
