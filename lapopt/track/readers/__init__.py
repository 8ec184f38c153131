"""One module for each track format.

A module is a reader if it has `recognises(request) -> bool` and `read(request) -> Survey`. It is
found by being in this folder. It imports heavy libraries only inside its functions.
"""

import pkgutil
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType

from lapopt.errors import InputError
from lapopt.track.readers.table import Table, read_table

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", "")


@dataclass(frozen=True)
class Request:
    """The files to read, and what the user has said about them."""

    paths: tuple[Path, ...]
    width: float | None = None
    closed: bool | None = None
    used: set[str] = field(default_factory=set)

    @property
    def path(self) -> Path:
        return self.paths[0]

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def table(self) -> Table:
        return read_table(self.path)

    def has_column(self, *names: str) -> bool:
        """Whether the file is a table with a column that goes by one of `names`."""
        return self.suffix in TABLE_SUFFIXES and self.table.has(*names)


def find_reader(request: Request) -> ModuleType:
    """The reader of the request's first file. Raises InputError if there is none."""
    for entry in pkgutil.iter_modules(__path__):
        module = import_module(f"{__name__}.{entry.name}")
        if hasattr(module, "recognises") and module.recognises(request):
            return module
    if request.suffix in TABLE_SUFFIXES:
        raise InputError(
            f"cannot tell what the columns are: {request.table.describe()}. "
            "A centre line needs the header x_m,y_m,w_tr_right_m,w_tr_left_m"
        )
    raise InputError(f"'{request.suffix}' is not a track format that lapopt reads")
