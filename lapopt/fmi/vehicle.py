"""An FMU with its mapping, as a vehicle."""

from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from lapopt.errors import InputError, blaming
from lapopt.files import PathLike
from lapopt.fmi.archive import Archive
from lapopt.fmi.binding import Binding
from lapopt.fmi.mapping import FORMAT_VERSION, CarMapping
from lapopt.fmi.model import FmuModel
from lapopt.fmi.own_mapping import Table, merged, own_mapping
from lapopt.schema import flattened, validate
from lapopt.stored import refuse_newer
from lapopt.vehicle.car import Car

RUN_COPY = "vehicle.fmu"
_BY_NAME = ("states", "controls", "algebraics", "residuals", "limits", "budgets", "outputs")


class FmuVehicle:
    """`table` is the user's mapping, which is laid over any that the FMU carries itself.

    Raises InputError, naming `file`, if the FMU cannot be used or the mapping does not fit it.
    """

    def __init__(self, archive: Archive, table: Table, file: PathLike | None = None) -> None:
        self.archive, self.file, self._table = archive, file or archive.path, table
        description, own = archive.description, own_mapping(archive)
        archive.require_binary()
        if not own.table and not table.keys() & {"planar", "joint", "controls"}:
            cause = "this FMU needs a mapping of its variables; `lapopt fmu check` drafts one"
            raise InputError(cause, self.file)
        with blaming(self.file):
            base, self._car = own.with_parameters(table.get("parameters", {}))
            rest = {key: x for key, x in table.items() if key != "parameters"}
            self.binding = Binding(description, validate(CarMapping, merged(base, rest)))

    def __reduce__(self) -> tuple:
        return FmuVehicle, (self.archive, self._table, self.file)

    def __repr__(self) -> str:
        return f"<FmuVehicle {self.name!r} of {self.archive.path.name}>"

    @property
    def name(self) -> str:
        return self.binding.mapping.name or self.archive.path.stem

    def build(self, model: str | None = None) -> FmuModel:
        """An FMU is one model. Its name is `fmu`, or that of the model it was exported from."""
        if model and model.lower() not in (FmuModel.name, own_mapping(self.archive).model):
            raise InputError(f"an FMU is a model itself, so it has no '{model}'", place="model")
        return FmuModel(self)

    def numbers(self) -> dict[str, float]:
        if self._car:
            return self._car.numbers()
        mapping, parameters = self.binding.mapping, self.binding.parameters.numbers()
        outline = {key: getattr(mapping, key) for key in ("width", "length")}
        return {
            f"parameters.{name}" if name.lower() in CarMapping.model_fields else name: value
            for name, value in parameters.items()
        } | {key: value for key, value in outline.items() if isinstance(value, float)}

    def is_parameter(self, key: str) -> bool:
        """Whether a key goes into the FMU, and not to the mapping."""
        head = key.lower().partition(".")[0]
        if self._car and head in Car.model_fields:
            return head != "name"
        if head == "parameters" or head not in CarMapping.model_fields:
            return True
        return "." in key and self.binding.description.find(key) is not None

    def changed(self, changes: Mapping[str, Any]) -> "FmuVehicle":
        """Keys are the FMU's parameters, or those of the mapping such as `controls.steer.upper`."""
        table = self._table
        for key, value in changes.items():
            path = self._path(key.strip())
            table = merged(table, reduce(lambda inner, name: {name: inner}, path[::-1], value))
        try:
            return FmuVehicle(self.archive, table, self.file)
        except InputError as error:
            raise InputError(error.cause, place=error.place) from error

    def to_table(self) -> dict[str, Any]:
        origin = {"fmu": str(self.archive.path), "sha256": self.archive.sha256}
        return origin | self._table | {"name": self.name}

    def _path(self, key: str) -> list[str]:
        """The tables on the way to a dotted key. The FMU's own names may hold dots."""
        head, _, rest = key.partition(".")
        head = head.lower()
        if self.is_parameter(key):
            name = rest if head == "parameters" else key
            scalar = None if self._car else self.binding.description.find(name)
            return ["parameters", scalar.name if scalar else name]
        if head in _BY_NAME and "." in rest:
            name, _, last = rest.rpartition(".")
            return [head, self._entry(head, name), last.lower()]
        if head in _BY_NAME and rest:
            return [head, self._entry(head, rest)]
        return key.lower().split(".")

    def _entry(self, table: str, name: str) -> str:
        """The entry's own spelling. A second limit beside it would leave the first in force."""
        entries, find = getattr(self.binding.mapping, table), self.binding.description.find
        alike = (x for x in entries if x.lower() == name.lower() and find(x) is find(name))
        return name if name in entries else next(alike, name)


def load_fmu(table: Mapping[str, Any], file: PathLike | None = None) -> FmuVehicle:
    """The vehicle of a mapping, whose key `fmu` counts from the folder of `file`."""
    table = dict(table)
    refuse_newer(table.get("format_version", 1), FORMAT_VERSION, file)
    archive = _archive(table.pop("fmu"), table.pop("sha256", None), file)
    if not isinstance(parameters := table.get("parameters", {}), Mapping):
        raise InputError("expected a table", file, "parameters")
    if own_mapping(archive).car:
        # An exported car is changed with the keys of a vehicle file.
        keys = table.keys() & Car.model_fields.keys() - {"name"}
        parameters = {**parameters, **{key: table.pop(key) for key in sorted(keys)}}
    flat = {"parameters": flattened(parameters, lists=True)} if parameters else {}
    return FmuVehicle(archive, table | flat, file)


def _archive(name: Any, sha256: Any, file: PathLike | None) -> Archive:
    """A run records its FMU's hash. If the FMU has changed since, the run's own copy serves."""
    if not isinstance(name, str | Path):
        raise InputError("expected the FMU's file name", file, "fmu")
    folder = Path(file or "_").parent
    if sha256 is None:
        return Archive.read(folder / name)
    for path in (folder / name, folder / RUN_COPY):
        if path.is_file() and (archive := Archive.read(path)).sha256 == sha256:
            return archive
    cause = f"{name} is gone or has changed since this run; delete this key to use it as it is now"
    raise InputError(cause, file, "sha256")
