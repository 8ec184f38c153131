"""One module for each track format. It is found by being in this folder:

    NAME = "TRK"  # For the message that lists the formats.

    def recognises(request: Request) -> bool:
        return request.suffix == ".trk"

    def read(request: Request) -> Survey:
        x, y, width = (request.table.column(name) for name in ("east", "north", "span"))
        return survey_centreline(x, y, width / 2, width / 2, closed=request.closed)

`Request` gives the file as a table or as YAML. For other files there are `files.read_text`, and
`documents.read_json` and `parse_xml`. A `Survey`, in metres, comes from one of:

- `survey.survey_centreline`, for a line with widths;
- `survey.survey_edge_pairs`, for facing points of the two edges;
- `pairing.survey_traced_edges`, for two edges whose points do not face each other;
- `readers.lines.survey_lines`, for a line or two edges in longitude and latitude.

A reader raises InputError for a bad file; the file's name is added for it. It imports heavy
libraries only inside its functions. It may also have:

- `OPTIONS`, the fields of `options.TrackOptions` that it takes beyond `anchor`, `heights` and the
  EDITS, such as `("closed", "width")`. Any other is refused;
- `GENERAL = True`, if it takes files that another format may share, and is to be asked last;
- `MAX_FILES`, if it takes more than one;
- `slow_inputs(request)`, the files by whose content its fit is to be cached.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from lapopt.errors import InputError
from lapopt.track.readers.documents import read_yaml
from lapopt.track.readers.table import Table, read_table

# The options that change a track after its fit.
EDITS = ("direction", "reverse", "start", "section")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", "")


@dataclass(frozen=True)
class Request:
    """The files to read, and what the user has said about them."""

    paths: tuple[Path, ...]
    options: Mapping[str, Any]

    @property
    def closed(self) -> bool | None:
        return self.options.get("closed")

    @property
    def width(self) -> float:
        """The width that the user gave. Raises InputError, asking for one, if there is none."""
        if "width" not in self.options:
            raise InputError(f"the file has a line but no widths; {ask_for('width', 'METRES')}")
        return self.options["width"]

    @property
    def path(self) -> Path:
        return self.paths[0]

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def table(self) -> Table:
        table, names = read_table(self.path), self.options.get("columns")
        if names and len(names) != table.width:
            raise InputError(f"the file has {table.width} columns, but {len(names)} are named")
        return replace(table, headers=[names]) if names else table

    @cached_property
    def yaml(self) -> dict[str, Any]:
        """The top mapping of a YAML file, with keys in lower case; empty for any other file."""
        return read_yaml(self.path) if self.suffix in (".yaml", ".yml") else {}

    def has_column(self, *names: str) -> bool:
        """Whether the file is a table with a column that goes by one of `names`."""
        return self.suffix in TABLE_SUFFIXES and self.table.has(*names)


def ask_for(option: str, value: str) -> str:
    return f"give --{option} {value} (when solving, --set track.{option}={value})"


def find_reader(request: Request) -> ModuleType:
    """The reader of the request's first file. Raises InputError if none can do what is asked."""
    for reader in _readers():
        if reader.recognises(request):
            _refuse_unused(request, reader)
            return reader
    if request.suffix in TABLE_SUFFIXES:
        raise InputError(
            f"cannot tell what the columns are: {request.table.describe()}. Name them in a header "
            f"row, or {ask_for('columns', 'x,y,right,left')}"
        )
    names = dict.fromkeys(reader.NAME for reader in _readers())
    raise InputError(f"this is no track format; lapopt reads {', '.join(names)} and its own NPZ")


def _readers() -> list[ModuleType]:
    modules = [import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)]
    readers = [module for module in modules if hasattr(module, "recognises")]
    return sorted(readers, key=lambda reader: getattr(reader, "GENERAL", False))


def _refuse_unused(request: Request, reader: ModuleType) -> None:
    taken = {"anchor", "heights", *EDITS, *getattr(reader, "OPTIONS", ())}
    if unused := sorted(request.options.keys() - taken):
        raise InputError(f"the option {unused[0]} does not apply to this kind of file")
    if extra := request.paths[getattr(reader, "MAX_FILES", 1) :]:
        raise InputError(f"has no use beside {request.path.name}", extra[0])
