"""Options that several commands share, declared once as the fields of a dataclass."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """A command whose dataclass arguments Typer sees as their fields. Typer has no such groups."""
    declared = _parameters(command)
    groups: dict[str, Any] = {x.name: x.annotation for x in declared if is_dataclass(x.annotation)}

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{x.name: values.pop(x.name) for x in fields(group)})
        command(**values)

    members = (_parameters(groups[x.name]) if x.name in groups else [x] for x in declared)
    flat = [x.replace(kind=x.KEYWORD_ONLY) for each in members for x in each]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {x.name: x.annotation for x in flat}
    return run


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())
