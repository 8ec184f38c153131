"""Validated TOML input: the base of every settings class, and errors that name the key."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from lapopt.errors import BACKSLASH_HINT, InputError, blaming, suggest
from lapopt.files import PathLike, read_text

MAX_TOML_BYTES = 5_000_000
MAX_DEPTH = 32
_TOO_DEEP = f"arrays or tables are nested more than {MAX_DEPTH} deep"
_TWICE = "a key is given twice, in different letter case"


class Section(BaseModel):
    """An immutable table of settings that refuses unknown keys and non-finite numbers."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __setstate__(self, state: dict[Any, Any]) -> None:
        # A worker gets its sections unpickled, and pydantic 2.12 cannot yet dump an unbuilt class.
        type(self).model_rebuild()
        super().__setstate__(state)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        folded = {str(key).lower(): value for key, value in data.items()}
        if len(folded) < len(data):
            raise ValueError(_TWICE)
        for key in folded:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggest(key, cls.model_fields)}")
        return folded

    @field_validator("*", mode="wrap")
    @classmethod
    def _no_truth_as_number(cls, value: Any, handler: Any) -> Any:
        result = handler(value)
        if isinstance(value, bool) and not isinstance(result, bool):
            raise ValueError("expected a number, not true or false")
        return result


def any_case(*fields: str) -> Any:
    """A validator with which the words of these fields may be in any letter case."""
    return field_validator(*fields, mode="before")(lambda x: x.lower() if isinstance(x, str) else x)


SectionT = TypeVar("SectionT", bound=Section)


def read_toml(path: PathLike) -> dict[str, Any]:
    """The tables of a TOML file. Raises InputError with the line of a syntax error."""
    text = read_text(path, MAX_TOML_BYTES)
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"not valid TOML: {error}; {_hint(str(error), path)}", path) from error
    except RecursionError as error:
        raise InputError(_TOO_DEEP, path) from error
    level: list[Any] = [table]
    for _ in range(MAX_DEPTH):
        inner = (node.values() if isinstance(node, dict) else node for node in level)
        level = [x for items in inner for x in items if isinstance(x, dict | list)]
    if level:
        raise InputError(_TOO_DEEP, path)
    return table


def _hint(complaint: str, path: PathLike) -> str:
    if (suffix := Path(path).suffix.lower()) not in ("", ".toml", ".txt"):
        return f"a {suffix} file does not belong here"
    if complaint.startswith(("Invalid hex", "Unescaped '\\'", "Escaped character")):
        return BACKSLASH_HINT
    if complaint.startswith(("Cannot overwrite", "Cannot declare", "Duplicate")):
        return "this key or table is given twice"
    return "text needs quotes, and numbers a decimal point and no unit"


def lower_keys(table: Mapping[str, Any], file: PathLike | None = None) -> dict[str, Any]:
    """The table with its keys in lower case. Raises InputError if two become one."""
    lowered = {str(key).lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise InputError(_TWICE, file)
    return lowered


def validate(kind: type[SectionT], data: Any, file: PathLike | None = None) -> SectionT:
    """`data` as a `kind`. Raises InputError naming the file, the dotted key and the cause."""
    try:
        with blaming(file):
            return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            cause = "this key is required"
        elif first["type"] in ("model_type", "dict_type"):
            cause = f"expected a table of keys (got {first['input']!r:.60})"
        elif not isinstance(first["input"], dict):
            cause += f" (got {first['input']!r:.60})"
        raise InputError(cause, file, ".".join(map(str, first["loc"]))) from error


def flattened(node: Any, prefix: str = "", lists: bool = False) -> dict[str, Any]:
    """Nested tables as one, with dotted keys. Lists stay whole, unless `lists` is true."""
    if not (isinstance(node, Mapping) or (lists and isinstance(node, list | tuple))):
        return {prefix[:-1]: node}
    items = node.items() if isinstance(node, Mapping) else enumerate(node)
    inner = (flattened(child, f"{prefix}{key}.", lists) for key, child in items)
    return {key: value for each in inner for key, value in each.items()}


def with_changes(data: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of nested tables with new values at dotted keys. A number indexes a list."""
    for key, value in changes.items():
        if key.count(".") >= MAX_DEPTH:
            raise InputError(f"a key has at most {MAX_DEPTH} parts", place=f"{key:.40}...")
        data = _changed(data, key.strip().lower().split("."), value, key)
    return data


def _changed(node: Any, path: list[str], value: Any, key: str) -> Any:
    if not path:
        return value
    head, *rest = path
    if isinstance(node, list | tuple):
        if not head.isdecimal() or int(head) >= len(node):
            known = f"an index from 0 to {len(node) - 1}" if node else "in the list, which is empty"
            raise InputError(f"'{head}' is not {known}", place=key)
        return [_changed(x, rest, value, key) if k == int(head) else x for k, x in enumerate(node)]
    table = node if isinstance(node, dict) else {}
    return {**table, head: _changed(table.get(head), rest, value, key)}
