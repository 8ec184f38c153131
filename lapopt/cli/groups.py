"""Options that several commands share, declared once as the fields of a dataclass."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """A command whose dataclass arguments Typer sees as their fields. Typer has no such groups."""
    declared = inspect.signature(command).parameters.values()
    groups = {x.name: x.annotation for x in declared if is_dataclass(x.annotation)}

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{x.name: values.pop(x.name) for x in fields(group)})
        command(**values)

    flat = [x.replace(kind=x.KEYWORD_ONLY) for each in declared for x in _members(each)]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {x.name: x.annotation for x in flat}
    return run


def _members(parameter: inspect.Parameter) -> list[inspect.Parameter]:
    kind: Any = parameter.annotation
    return [*inspect.signature(kind).parameters.values()] if is_dataclass(kind) else [parameter]
