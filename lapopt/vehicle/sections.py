"""Two kinds of table that vehicle files use more than once.

A float of a car, also inside a tuple, is a symbolic parameter of its models. Bulk data is kept in
lists and dictionaries, which are constants of the equations.
"""

from pathlib import Path
from typing import Any, ClassVar

from pydantic import model_validator

from lapopt.errors import InputError
from lapopt.schema import Section, lower_keys

AXLES = ("front", "rear")


class PerAxle(Section):
    """A table with `front` and `rear`. In a file, `both` holds the keys that they share."""

    @model_validator(mode="before")
    @classmethod
    def _share_between_axles(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        tables = lower_keys(data)
        if not isinstance(shared := tables.pop("both", None), dict):
            return data
        for axle in AXLES:
            own = tables.get(axle, {})
            tables[axle] = lower_keys(shared) | lower_keys(own) if isinstance(own, dict) else own
        return tables


class FileBacked(Section):
    """A table in which a key that names a file is replaced by what the file holds.

    So a car never depends on another file once it is loaded.
    """

    file_keys: ClassVar[tuple[str, ...]] = ("file",)

    @classmethod
    def read(cls, key: str, path: Path, table: dict[str, Any]) -> dict[str, Any]:
        """The keys to set in `table` from the file under `key`. Raises InputError."""
        raise NotImplementedError

    @model_validator(mode="before")
    @classmethod
    def _inline_files(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not set(cls.file_keys) & set(table := lower_keys(data)):
            return data
        paths = {key: Path(str(table.pop(key))) for key in cls.file_keys if key in table}
        try:
            for key, path in paths.items():
                table |= cls.read(key, path, table)
        except InputError as error:
            raise ValueError(str(error)) from error
        return table
